"""The line that shows slow work on a terminal."""

import os
import sys
from contextlib import suppress

from rich.cells import cell_len, set_cell_size

from goldenfish.text.printable import one_line

_USUAL_COLUMNS = 80


def redraw(before: str, now: str) -> None:
    """Write one line over another on standard error. It needs no escape codes, so it suits every terminal."""
    with suppress(OSError):  # the work matters more than the report on it
        # A line that touched the last column could wrap, and could then not be taken back.
        room = (os.get_terminal_size(sys.stderr.fileno()).columns or _USUAL_COLUMNS) - 1
        text = one_line(now)
        width = min(room, max(cell_len(one_line(before)), cell_len(text)))
        sys.stderr.write(f"\r{set_cell_size(text, width)}\r")
        sys.stderr.flush()
