"""Printing. A pipe gets plain, unwrapped text, and a terminal is left to `cli.screen`, which loads Rich."""

import os
import re
import sys
from collections.abc import Iterable
from itertools import islice
from typing import TextIO

from goldenfish.core.records.values import to_json
from goldenfish.core.system import is_broken_pipe
from goldenfish.core.text.fitting import printable

# A piece of text and its Rich style. Stored text is never taken for markup.
Span = tuple[str, str]
Line = list[Span]

_ASCII_LOOKALIKES = str.maketrans("├└│─█░✓✗●○▶…·—", "+`|-#.vx*o>~.-")
# An export is written in pieces of so many records, so that it is never held in memory a second time.
_RECORDS_A_WRITE = 1000


class Unwritable(Exception):
    """Standard output or standard error refused a write, as it does when it is closed or its disk is full."""

    def __init__(self, stream: TextIO, cause: OSError) -> None:
        name = "standard error" if stream is sys.stderr else "standard output"
        super().__init__(f"{name} could not be written: {cause.strerror or cause}")
        self.stream = stream


def prepare_streams() -> None:
    """Make sure that the three standard streams exist, and choose the encoding and line ends of the output."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # The stand-in for a closed stream reads as empty and refuses writes. It also takes the free descriptor,
            # which would otherwise go to one of the store's files.
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDONLY), mode, encoding="utf-8"))
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding=_encoding_for(stream), errors="backslashreplace", newline="\n")


def _encoding_for(stream: TextIO) -> str:
    """UTF-8, unless PYTHONIOENCODING or a terminal's locale names another encoding."""
    if os.environ.get("PYTHONIOENCODING", "").partition(":")[0]:
        return stream.encoding
    # The C locale says ASCII only because nobody has said anything.
    if stream.isatty() and stream.encoding != "ascii":
        return stream.encoding
    return "utf-8"


def is_terminal() -> bool:
    return bool(sys.stdout) and sys.stdout.isatty()


def program() -> str:
    return os.path.splitext(os.path.basename(sys.argv[0]))[0]


def as_typed(advice: str) -> str:
    """Call the program by the name that was typed, since `setup` approves only `goldenfish` for an agent."""
    return re.sub(r"`fish (?=[a-z])", "`goldenfish ", advice) if program() == "goldenfish" else advice


def print_lines(lines: Iterable[Line], stream: TextIO | None = None, *, may_page: bool = True) -> None:
    stream = stream or sys.stdout
    safe_lines = ([(_safe(text, stream), style) for text, style in line] for line in lines)
    if stream.isatty():
        from goldenfish.cli.screen import show_lines  # Rich is slow to import

        show_lines(safe_lines, stream, may_page=may_page)
    else:
        write_text("".join("".join(text for text, _ in line) + "\n" for line in safe_lines), stream)


def _safe(text: str, stream: TextIO) -> str:
    """Spell out control characters, and draw trees and gauges in ASCII where the encoding may lack their signs."""
    text = printable(text)
    if text.isascii() or stream.encoding.lower().startswith("utf"):
        return text
    return text.translate(_ASCII_LOOKALIKES)


def print_json(value: object) -> None:
    """Print one line of JSON. It is UTF-8 whatever the locale or PYTHONIOENCODING says, and is never paged."""
    _write(_json_lines([value]), sys.stdout)


def print_json_lines(values: Iterable[object]) -> None:
    """Print JSONL, which is UTF-8 in every file or pipe."""
    if is_terminal():
        from goldenfish.cli.screen import show_text  # Rich is slow to import

        show_text(_json_lines([value]).decode() for value in values)
        return
    remaining = iter(values)
    while data := _json_lines(islice(remaining, _RECORDS_A_WRITE)):
        _write(data, sys.stdout)


def _json_lines(values: Iterable[object]) -> bytes:
    data = b"".join(to_json(value) + b"\n" for value in values)
    if b"\xc2" in data:  # JSON leaves the C1 controls bare, and a terminal obeys them
        for code in range(0x80, 0xA0):
            data = data.replace(bytes((0xC2, code)), b"\\u%04x" % code)
    return data


def warn(warnings: list[str]) -> None:
    if warnings:
        print_lines(([("warning: ", "yellow"), (as_typed(warning), "")] for warning in warnings), sys.stderr)


def print_error(message: str, hint: str, stream: TextIO) -> None:
    lines = [[("error: ", "bold red"), (message, "")]]
    if hint:
        lines.append([(hint, "dim")])
    print_lines(lines, stream)


def write_text(text: str, stream: TextIO) -> None:
    _write(text.encode(stream.encoding, errors="backslashreplace"), stream)


def _write(data: bytes, stream: TextIO) -> None:
    """Write and flush, so that a failure is known now and not lost at exit."""
    rest = memoryview(data)
    try:
        stream.flush()
        while rest:  # unbuffered output may take only a part
            rest = rest[stream.buffer.write(rest) :]
        stream.buffer.flush()
    except OSError as error:
        if is_broken_pipe(error):
            return  # the reader has all that it wants, as in `fish list | head`
        raise Unwritable(stream, error) from error
