"""Printing on a terminal: colours, wrapped lines, and the pager for whatever is taller than the screen."""

import math
import os
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.text import Text

from goldenfish.cli.output import Line, Unwritable, write_text

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_MARGIN = re.compile(r" *(?:(?:[-*+>]|\d+[.)]) )?")
_UNDER_FIELDS = 4


def show_lines(lines: Iterable[Line], stream: TextIO) -> None:
    console = _console(stream)
    blocks = (_laid_out(line, console) for line in lines)
    if stream is sys.stdout and not console.legacy_windows:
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
    return Console(
        file=stream,
        markup=False,
        emoji=False,
        highlight=False,
        color_system=None if os.environ.get("NO_COLOR") else "auto",
    )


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
    """Rows hang under a line's own indent and bullet. Those of a line of several fields hang a little way in."""
    if (margin := _MARGIN.match(plain)) and margin.end():
        return margin.end()
    return _UNDER_FIELDS if len(line) > 1 and plain[:_UNDER_FIELDS].isascii() else 0


def _with_colour_codes(block: RenderableType, console: Console) -> str:
    with console.capture() as capture:
        console.print(block)
    return capture.get()


def _show(pieces: Iterator[str], console: Console) -> None:
    """Only the first screenful is laid out before anything is shown, so a long list starts at once."""
    first, rows = [], 0
    for piece in pieces:
        first.append(piece)
        rows += _rows(piece, console.width)
        if rows >= console.height:  # the shell's prompt needs a row too
            from goldenfish.cli.pager import page

            page(chain(first, pieces))
            return
    write_text("".join(first), sys.stdout)


def _rows(piece: str, width: int) -> int:
    """How many rows of the screen some whole lines take."""
    lines = piece.split("\n")[:-1]
    return sum(max(1, math.ceil(_cells(line) / width)) for line in lines)


def _cells(line: str) -> int:
    return cell_len(_COLOUR_CODE.sub("", line))
