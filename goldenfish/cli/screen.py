"""Printing on a terminal: colours, wrapped lines, and the pager for whatever is taller than the screen."""

import math
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import TextIO

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from goldenfish.cli.output import Line, Unwritable, warn, write_text
from goldenfish.core.text.fitting import one_line

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_MARGIN = re.compile(r" *(?:(?:[-*+>]|\d+[.)]) )?")
_UNDER_FIELDS = 4
_USUAL_COLUMNS = 80
# How a pager ends when it has shown nothing: 1 is a plain failure, and a shell gives 126 or 127 for a program that it
# cannot run or find. Any other status comes from the user's own way of leaving it, such as Ctrl-C.
_FAILED = (1, 126, 127)


def show_lines(lines: Iterable[Line], stream: TextIO, *, may_page: bool = True) -> None:
    console = _console(stream)
    blocks = (_laid_out(line, console) for line in lines)
    if may_page and stream is sys.stdout and not console.legacy_windows:
        _show((_with_colour_codes(block, console) for block in blocks), console)
        return
    # An old Windows console takes its colours by system calls, which only Rich's own printing makes.
    try:
        for block in blocks:
            console.print(block)
    except OSError as error:
        raise Unwritable(stream, error) from error


def show_text(pieces: Iterator[str]) -> None:
    """Show whole lines on standard output just as they are."""
    _show(pieces, _console(sys.stdout))


def _console(stream: TextIO) -> Console:
    """It is only ever given a `Text`, in which Rich looks for no markup."""
    return Console(file=stream, color_system=None if os.environ.get("NO_COLOR") else "auto")


def _laid_out(line: Line, console: Console) -> Text:
    """Wrap a long line so that its later rows are indented, unless the indent would take half the screen."""
    text = Text.assemble(*line)
    text.expand_tabs()
    indent = _hanging_indent(line, text.plain)
    if text.cell_len <= console.width or not 0 < indent < console.width // 2:
        return text
    rows = text[indent:].wrap(console, console.width - indent)
    return text[:indent] + Text("\n" + " " * indent).join(rows)


def _hanging_indent(line: Line, plain: str) -> int:
    """Rows hang under a line's second column, or its indent and bullet. A line of several fields hangs a little."""
    if len(line) == 2 and line[0][0].strip() and line[0][0].startswith("  ") and line[0][0].endswith("  "):
        return len(line[0][0])
    if (margin := _MARGIN.match(plain)) and margin.end():
        return margin.end()
    return _UNDER_FIELDS if len(line) > 1 and plain[:_UNDER_FIELDS].isascii() else 0


def _with_colour_codes(block: Text, console: Console) -> str:
    with console.capture() as capture:
        console.print(block)
    return capture.get()


def _show(pieces: Iterator[str], console: Console) -> None:
    """Only the first screenful is laid out before anything is shown, so a long list starts at once."""
    first, rows = [], 0
    for piece in pieces:
        first.append(piece)
        for line in _COLOUR_CODE.sub("", piece).split("\n")[:-1]:
            rows += max(1, math.ceil(cell_len(line) / console.width))
        if rows >= console.height:  # the shell's prompt needs a row too
            _page(chain(first, pieces))
            return
    write_text("".join(first), sys.stdout)


def _page(pieces: Iterator[str]) -> None:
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


def redraw(before: str, now: str) -> None:
    """Write one line of progress over another. It needs no escape codes, so it suits every terminal."""
    with suppress(OSError):  # the work matters more than the report on it
        # A line that touched the last column could wrap, and could then not be taken back.
        room = (os.get_terminal_size(sys.stderr.fileno()).columns or _USUAL_COLUMNS) - 1
        text = one_line(now)
        width = min(room, max(cell_len(one_line(before)), cell_len(text)))
        sys.stderr.write(f"\r{set_cell_size(text, width)}\r")
        sys.stderr.flush()
