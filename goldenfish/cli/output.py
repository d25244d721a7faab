"""Printing: Rich on a terminal, and plain unwrapped text in a pipe. Stored text is never taken for markup."""

import os
import sys
from collections.abc import Iterable
from typing import TextIO

from goldenfish.records.values import to_json
from goldenfish.text.printable import printable

# A piece of text and its Rich style.
Span = tuple[str, str]
Line = list[Span]

_ASCII_LOOKALIKES = str.maketrans("├└│─█░✓✗●○▶…·—", "+`|-#.vx*o>~.-")


def is_terminal() -> bool:
    return bool(sys.stdout) and sys.stdout.isatty()


def print_lines(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    if not stream:
        return
    safe = [[(_encodable(printable(text), stream), style) for text, style in line] for line in lines]
    if stream.isatty():
        _print_rich(safe, stream)
    else:
        text = "".join("".join(text for text, _ in line) + "\n" for line in safe)
        print_bytes(text.encode(_encoding(stream), errors="backslashreplace"), stream)


def _print_rich(lines: list[Line], stream: TextIO) -> None:
    from rich.console import Console
    from rich.padding import Padding
    from rich.text import Text

    if hasattr(stream, "reconfigure"):
        stream.reconfigure(encoding=_encoding(stream), errors="backslashreplace")
    console = Console(
        file=stream,
        markup=False,
        emoji=False,
        highlight=False,
        color_system=None if os.environ.get("NO_COLOR") else "auto",
    )
    with console:
        for line in lines:
            text = Text.assemble(*line)
            indent = len(text.plain) - len(text.plain.lstrip(" "))
            # A wrapped line keeps its indent.
            is_long = 0 < indent < console.width // 2 and text.cell_len > console.width
            console.print(Padding(text[indent:], (0, 0, 0, indent), expand=False) if is_long else text)


def _encoding(stream: TextIO) -> str:
    """The C locale says ASCII only because nobody has said anything."""
    encoding = (stream.encoding or "ascii").lower()
    return "utf-8" if encoding in ("ascii", "ansi_x3.4-1968") else encoding


def _encodable(text: str, stream: TextIO) -> str:
    return text if text.isascii() or _encoding(stream).startswith("utf") else text.translate(_ASCII_LOOKALIKES)


def print_bytes(data: bytes, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    stream.flush()
    rest = memoryview(data)
    while rest:  # unbuffered output may take only a part
        rest = rest[stream.buffer.write(rest) :]
    stream.buffer.flush()


def print_json(*values: object) -> None:
    """One line a value, as UTF-8 in any locale."""
    data = b"".join(to_json(value) + b"\n" for value in values)
    if b"\xc2" in data:  # JSON leaves the C1 controls bare, and a terminal obeys them
        for code in range(0x80, 0xA0):
            data = data.replace(bytes((0xC2, code)), b"\\u%04x" % code)
    print_bytes(data)


def warn(warnings: list[str]) -> None:
    if warnings and sys.stderr:
        print_lines(([("warning: ", "yellow"), (warning, "")] for warning in warnings), sys.stderr)


def print_error(message: str, hint: str) -> None:
    print_lines([[("error: ", "bold red"), (message, "")], *([[(hint, "dim")]] if hint else [])], sys.stderr)
