"""The command line. Process start is the cost that matters, so each route imports only what it needs.

There are three routes. A hook goes straight to `agents.hooks`. Any other call goes to `cli.running`, which has it read
by `cli.parsing` if it is well-formed. The rest, which is help, completion and usage errors, goes to Typer in `cli.app`.
"""

import gc
import os
import sys

# What a shell reports for a program that Ctrl-C ended.
_INTERRUPTED = 130
# A launcher names its entry point within this many bytes, even where it is a Windows executable.
_LAUNCHER_BYTES = 128 * 1024


def goldenfish() -> None:
    _exit(_main("goldenfish", sys.argv[1:]))


def fish() -> None:
    """`fish` is also a shell's name, and a call that is not for us goes to the shell."""
    # This import comes before the search, because on Windows it keeps the working folder out of it.
    from goldenfish.core.system import become

    arguments = sys.argv[1:]
    if not _is_for_us(arguments) and (shell := _other_fish()):
        become(shell, arguments)
    _exit(_main("fish", arguments))


def _is_for_us(arguments: list[str]) -> bool:
    if _is_hook(arguments) or "_FISH_COMPLETE" in os.environ:
        return True
    from goldenfish.cli.table import FIRST_WORDS

    return bool(arguments) and arguments[0] in FIRST_WORDS


def _is_hook(arguments: list[str]) -> bool:
    return arguments[:1] == ["hook"] and "-h" not in arguments and "--help" not in arguments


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
            start = file.read(_LAUNCHER_BYTES)
    except OSError:
        return False
    # A version manager's shim does not name what it starts, but it has a twin under our other name.
    folder = os.path.dirname(program)
    is_our_shim = os.path.basename(folder) == "shims" and os.path.exists(os.path.join(folder, "goldenfish"))
    return is_our_shim or b"goldenfish.cli" in start


def _main(program: str, arguments: list[str]) -> int:
    for name in list(os.environ):  # Gemini CLI hands on `$NAME` itself for a variable that is not set
        if name.startswith("GOLDENFISH_") and os.environ[name] == f"${name}":
            del os.environ[name]
    if arguments[:1] != ["mcp"]:
        gc.disable()  # a command is short and makes few cycles, while a bulk import makes millions of objects
    try:
        if _is_hook(arguments):
            from goldenfish.agents.hooks.entry import main

            return main(arguments[1:])
        from goldenfish.cli import running

        return running.main(program, arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED


def _exit(status: int) -> None:
    """Leave at once. Every write is durable by now, and tearing the interpreter down takes several milliseconds.

    A command has already flushed its output and reported a failure to do so. A hook must exit with 0 in any case.
    """
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except (OSError, ValueError, AttributeError):
            continue
    os._exit(status)
