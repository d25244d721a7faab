"""Running the real executable on a pseudo-terminal."""

import os
import subprocess
from contextlib import suppress

import pytest


def on_a_terminal(project, *arguments, keys=None, columns=80, status=0, **env):
    """Give all that a screen of 24 rows was sent. With `keys`, someone is at the keyboard and has typed those."""
    pty = pytest.importorskip("pty", reason="there is no pseudo-terminal here")
    termios = pytest.importorskip("termios")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    inherited = {name: value for name, value in os.environ.items() if name not in ("PAGER", "LESS", "COLUMNS", "LINES")}
    child = subprocess.Popen(
        ["goldenfish", *map(str, arguments)],
        cwd=project.path,
        stdin=subprocess.DEVNULL if keys is None else theirs,
        stdout=theirs,
        stderr=theirs,
        env={**inherited, "TERM": "xterm", **env},
        start_new_session=True,
    )
    os.close(theirs)
    os.write(ours, (keys or "").encode())
    output = b""
    with suppress(OSError):
        while chunk := os.read(ours, 65536):
            output += chunk
    os.close(ours)
    assert (child.wait(), b"Traceback" in output) == (status, False), output
    return output.decode().replace("\r\n", "\n")
