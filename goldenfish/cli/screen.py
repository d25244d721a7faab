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
from rich.padding import Padding
from rich.text import Text

from goldenfish.cli.output import Line, Unwritable, write_text

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def show_lines(lines: Iterable[Line], stream: TextIO) -> None:
    console = _console(stream)
    blocks = (_laid_out(line, console.width) for line in lines)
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


def _laid_out(line: Line, width: int) -> RenderableType:
    """A line that has to be wrapped keeps its indent, unless the indent would take half the screen."""
    text = Text.assemble(*line)
    indent = len(text.plain) - len(text.plain.lstrip(" "))
    if text.cell_len > width and 0 < indent < width // 2:
        return Padding(text[indent:], (0, 0, 0, indent), expand=False)
    return text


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
