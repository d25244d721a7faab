"""Starting other processes: one of our own modules, or a command of the user's with limits on its time and output."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from goldenfish.core import system
from goldenfish.core.limits import MEGABYTE

_LONGEST_OUTPUT = MEGABYTE
_LONGEST_COMPLAINT = 4096


def start_detached(module: str, *arguments: str, environment: Mapping[str, str]) -> None:
    """Leave slow work to a process that outlives this one and holds none of its pipes. It may fail to start."""
    if not os.path.basename(sys.executable or "").lower().startswith("python"):
        return  # Python is embedded, and its "executable" is some other program
    # With -P, nothing is imported from the working folder, which may hold a stranger's files.
    command, nowhere = [sys.executable, "-P", "-m", module, *arguments], subprocess.DEVNULL
    with suppress(OSError):
        subprocess.Popen(command, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere, **system.DETACHED)


class CommandFailed(ValueError):
    """The command ended with an error. `complaint` is the end of what it said, and may hold a secret."""

    def __init__(self, status: int, complaint: str) -> None:
        super().__init__(f"exit status {status}")
        self.complaint = complaint


def pipe_through(
    command: str | list[str], text: str, environment: Mapping[str, str], seconds: float, folder: str | None = None
) -> str:
    """Give what a command prints when it is fed a text. A string is run by the shell.

    Raises OSError or ValueError if it fails, prints nothing or passes a limit. Then its whole process group is ended.
    """
    with tempfile.TemporaryFile() as feed, tempfile.TemporaryFile() as errors:
        feed.write(text.encode())
        feed.seek(0)
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            env=environment,
            stdin=feed,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
        try:
            output = _output_of(process, seconds)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"no answer in {seconds:g} s") from None
        finally:
            if process.returncode is None:
                with suppress(OSError):
                    system.kill_process_group(process.pid)
                process.wait()
        if process.returncode:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _LONGEST_COMPLAINT))
            complaint = errors.read(_LONGEST_COMPLAINT).strip() or output[-_LONGEST_COMPLAINT:]
            raise CommandFailed(process.returncode, complaint.decode(errors="replace").strip())
    if answer := output.decode().strip():
        return answer
    raise ValueError("it printed nothing")


def _output_of(process: "subprocess.Popen[bytes]", seconds: float) -> bytes:
    """A thread does the reading, since `communicate` would take in any amount."""
    deadline, output = time.monotonic() + seconds, bytearray()

    def read() -> None:
        assert process.stdout
        with process.stdout:
            output.extend(process.stdout.read(_LONGEST_OUTPUT + 1))

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    reader.join(min(seconds, threading.TIMEOUT_MAX))
    if reader.is_alive():
        raise subprocess.TimeoutExpired(process.args, seconds)
    if len(output) > _LONGEST_OUTPUT:
        raise ValueError(f"it printed over {_LONGEST_OUTPUT // MEGABYTE} MB")
    process.wait(deadline - time.monotonic())
    return bytes(output)
