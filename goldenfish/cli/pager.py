"""Sending long output through the user's pager."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from goldenfish.cli.output import warn, write_text

# How a pager ends when it has shown nothing: 1 is a plain failure, and a shell gives 126 or 127 for a program that it
# cannot run or find. Any other status comes from the user's own way of leaving it, such as Ctrl-C.
_FAILED = (1, 126, 127)


def page(pieces: Iterator[str]) -> None:
    """Show text in the pager. Where there is none, or it does not work, the text is simply printed."""
    sent: list[str] = []
    if command := _pager_command():
        if _run(command, pieces, sent) not in _FAILED:
            return
        warn([f"the pager ({command}) failed; set PAGER to another, or to cat for none"])
    for piece in chain(sent, pieces):
        write_text(piece, sys.stdout)


def _pager_command() -> str | None:
    if "PAGER" in os.environ:
        command = os.environ["PAGER"].strip()
        return None if command in ("", "cat") else command
    # A script or an agent may have a terminal with nobody at its keyboard, and `less` would wait there for ever.
    is_attended = sys.stdin.isatty() and os.environ.get("TERM") != "dumb"
    return "less" if is_attended and shutil.which("less") else None


def _run(command: str, pieces: Iterator[str], sent: list[str]) -> int:
    """Feed the pager until the text ends or the user leaves, and give its exit status. `sent` gains what was fed."""
    pager = subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, bufsize=0, env=_pager_environment())
    assert pager.stdin
    # Ctrl-C belongs to the pager while it runs. If we left first, it would fight the shell for the terminal.
    usual_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        with suppress(OSError), pager.stdin:  # the pipe breaks when the user leaves early
            for piece in pieces:
                sent.append(piece)
                pager.stdin.write(piece.encode(sys.stdout.encoding, errors="backslashreplace"))
    finally:
        status = pager.wait()
        signal.signal(signal.SIGINT, usual_handler)
    return status


def _pager_environment() -> dict[str, str]:
    environment = dict(os.environ)
    # `less` must show colours (R). Unless the user has other wishes, it also quits when all fits on one screen (F),
    # and leaves the text there afterwards (X).
    environment["LESS"] = "-R " + environment.get("LESS", "-FX")
    if sys.stdout.encoding == "utf-8":
        environment.setdefault("LESSCHARSET", "utf-8")
    return environment
