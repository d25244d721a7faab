"""Reading JSON Lines as people, editors and merges leave them."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

import orjson

from goldenfish.text.decoding import NOT_UTF8, to_utf8, wide_encoding

CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
_DEEPEST_INDENT = 32
CONFLICT = "git conflict marker; both sides are read"


class Line(NamedTuple):
    """One JSON value and its bytes, or the reason that the bytes are none."""

    number: int
    raw: bytes
    value: Any = None
    problem: str | None = None


def read_lines(stream: BinaryIO, first_number: int = 1) -> Iterator[Line]:
    """Each value in a stream: one a line, the items of one array, or indented objects one after another."""
    start = stream.read(4)
    start += stream.readline()
    if wide_encoding(start) or b"\r" in start.rstrip().replace(b"\r\n", b""):
        data = to_utf8(start + stream.read())
        start, stream = b"", io.BytesIO(data if b"\n" in data else data.replace(b"\r", b"\n"))
    lines = chain(io.BytesIO(to_utf8(start)), stream)
    opening = [next(lines, b"")]
    while opening[-1].isspace():
        opening.append(next(lines, b""))
    if is_appendable(opening[-1]):
        yield from _one_a_line(chain(opening, lines), first_number)
    else:
        data = b"".join(chain(opening, lines))
        yield from _spread_values(data, first_number) or _one_a_line(io.BytesIO(data), first_number)


def is_appendable(start: bytes) -> bool:
    """Whether a file that starts so is plain JSON Lines, which can be streamed and appended to."""
    line = to_utf8(start).lstrip().partition(b"\n")[0].rstrip()
    return not (wide_encoding(start) or line.startswith(b"[") or line == b"{" or b"\r" in line)


def _one_a_line(lines: Iterable[bytes], first_number: int) -> Iterator[Line]:
    for number, text in _pieces(lines, first_number):
        raw = text.strip().removeprefix(b"\xef\xbb\xbf")
        if raw in (b"", b"[", b"]", b"[]"):
            continue
        try:
            value = orjson.loads(raw.removesuffix(b","))
        except orjson.JSONDecodeError as error:
            yield Line(number, text.rstrip() if b"\n" in raw else raw, problem=_cause(raw, error))
        else:
            yield Line(number, _on_one_line(raw.removesuffix(b",")), value)


def _pieces(lines: Iterable[bytes], first_number: int) -> Iterator[tuple[int, bytes]]:
    """Each line, or the lines of an indented object together, so that one slip in it spoils only that object."""
    block: list[bytes] = []
    start = indent = 0
    # Lines end at the byte \n alone: str.splitlines() would also cut valid JSON at U+2028.
    for number, line in enumerate(lines, first_number):
        if block:
            is_inside = line[: indent + 1].isspace()
            if is_inside or line.lstrip().startswith(b"}"):
                block.append(line)
                if is_inside:
                    continue
                line = b""
            yield start, b"".join(block)
            block = []
        if len(line) < _DEEPEST_INDENT and line.strip() == b"{":
            block, start, indent = [line], number, line.index(b"{")
        else:
            yield number, line
    if block:
        yield start, b"".join(block)


def _on_one_line(raw: bytes) -> bytes:
    """A line break inside JSON is never part of a string."""
    return b" ".join(part.strip() for part in raw.split(b"\n")) if b"\n" in raw else raw


def _cause(raw: bytes, error: orjson.JSONDecodeError) -> str:
    if raw.startswith(CONFLICT_MARKERS):
        return CONFLICT
    try:
        raw.decode()
    except UnicodeDecodeError as bad:
        if bad.end < len(raw):  # a character cut at the very end is a torn line, not another encoding
            return NOT_UTF8
        return "not valid JSON: the line is cut short"
    place = f"line {error.lineno} of this object" if b"\n" in raw else f"column {error.colno}"
    return f"not valid JSON: {error.msg} at {place}"


def _spread_values(data: bytes, number: int) -> list[Line] | None:
    """The values of a document whose values span lines, or None unless all of it parses."""
    import json

    decoder = json.JSONDecoder()
    lines = []
    try:
        text = data.decode().rstrip()
        position = counted = 0
        if text.lstrip().startswith("[") and text.endswith("]"):
            position, text = text.index("[") + 1, text[:-1]
        while position < len(text):
            if text[position] in " \t\r\n,":
                position += 1
                continue
            number += text.count("\n", counted, position)
            counted, position = position, decoder.raw_decode(text, position)[1]
            raw = text[counted:position].encode()
            lines.append(Line(number, _on_one_line(raw), orjson.loads(raw)))
    except (ValueError, RecursionError):
        return None
    return lines
