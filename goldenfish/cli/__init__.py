"""The command line. Process start is the cost that matters, so this loads as little as it can."""

import gc
import os
import sys

from goldenfish.cli.table import FIRST_WORDS


def goldenfish() -> None:
    _exit(_main("goldenfish", sys.argv[1:]))


def fish() -> None:
    """`fish` is also a shell's name, and a call that is not for us goes to the shell."""
    arguments = sys.argv[1:]
    is_ours = (arguments and arguments[0] in FIRST_WORDS) or "_FISH_COMPLETE" in os.environ
    if not is_ours and (shell := _other_fish()):
        from goldenfish.store.system import become

        become(shell, arguments)
    _exit(_main("fish", arguments))


def _other_fish() -> str | None:
    import shutil

    for folder in filter(os.path.isabs, os.get_exec_path()):
        # Handing over to another install of ours would never end.
        if (program := shutil.which("fish", path=folder)) and not _is_goldenfish(program):
            return program
    return None


def _is_goldenfish(program: str) -> bool:
    try:
        with open(program, "rb") as file:
            start = file.read(1 << 17)
    except OSError:
        return False
    is_shim = os.path.basename(os.path.dirname(program)) == "shims" and os.path.exists(program[:-4] + "goldenfish")
    return is_shim or b"goldenfish.cli" in start


def _main(program: str, arguments: list[str]) -> int:
    if arguments[:1] != ["mcp"]:
        gc.disable()  # a command is short and makes few cycles, while a bulk import makes millions of objects
    try:
        if arguments[:1] == ["hook"] and not {"-h", "--help"} & {*arguments}:
            from goldenfish.serve.hook import main

            return main(arguments[1:])
        from goldenfish.cli.fast import parse
        from goldenfish.cli.running import run

        if call := parse(arguments):
            return run(call)
        from goldenfish.cli.app import main as full_main

        return full_main(program, arguments)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `fish list | head`
        return 0


def _exit(status: int) -> None:
    """Leave at once. Every write is durable by now, and tearing the interpreter down takes several milliseconds."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except (OSError, ValueError, AttributeError):
            continue
    os._exit(status)
