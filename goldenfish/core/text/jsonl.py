"""Reading JSON Lines as people, editors and merges leave them."""

import codecs
import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

import orjson

from goldenfish.core.text.decoding import NOT_UTF8, is_wide, to_utf8, without_half_characters

CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
CONFLICT = "git conflict marker; both sides are read"

_ARRAY_PUNCTUATION = (b"", b"[", b"]", b"[]")


class Line(NamedTuple):
    """One JSON value with its bytes. If the bytes are not JSON, `problem` says why."""

    number: int
    raw: bytes
    value: Any = None
    problem: str | None = None


def read_lines(stream: BinaryIO, first_number: int = 1) -> Iterator[Line]:
    """Yield each value in a stream: one a line, the items of one array, or indented objects one after another.

    A line that cannot be read comes with its `problem`, and spoils no other.
    """
    lines = _utf8_lines(stream)
    opening = [next(lines, b"")]
    while opening[-1].isspace():
        opening.append(next(lines, b""))
    if is_appendable(opening[-1]):
        yield from _one_a_line(chain(opening, lines), first_number)
    else:
        data = b"".join(chain(opening, lines))
        yield from _spread_values(data, first_number) or _one_a_line(io.BytesIO(data), first_number)


def is_appendable(start: bytes) -> bool:
    """Tell whether a file that starts with these bytes is plain JSON Lines, which can be streamed and appended to."""
    line = to_utf8(start).lstrip().partition(b"\n")[0].rstrip()
    return not (is_wide(start) or line.startswith(b"[") or line == b"{" or b"\r" in line)


def _utf8_lines(stream: BinaryIO) -> Iterator[bytes]:
    """Cut a stream into lines of UTF-8. It is read whole only if its lines do not end in a newline byte."""
    start = stream.read(4) + stream.readline()
    has_bare_return = b"\r" in start.rstrip().replace(b"\r\n", b"")
    if is_wide(start) or has_bare_return:
        data = to_utf8(start + stream.read())
        return io.BytesIO(data if b"\n" in data else data.replace(b"\r", b"\n"))
    return chain(io.BytesIO(to_utf8(start)), stream)


def _one_a_line(lines: Iterable[bytes], first_number: int) -> Iterator[Line]:
    for number, text in _pieces(lines, first_number):
        raw = text.strip().removeprefix(codecs.BOM_UTF8)  # joining two files leaves a mark in the middle
        if raw in _ARRAY_PUNCTUATION:
            continue
        try:
            value = orjson.loads(without_half_characters(raw.removesuffix(b",")))
        except orjson.JSONDecodeError as error:
            yield Line(number, text.rstrip() if b"\n" in raw else raw, problem=_cause(raw, error))
        else:
            yield Line(number, _on_one_line(raw.removesuffix(b",")), value)


def _pieces(lines: Iterable[bytes], first_number: int) -> Iterator[tuple[int, bytes]]:
    """Yield each line, or an indented object's lines together, so that a slip in it spoils only that object."""
    block: list[bytes] = []
    start = indent = 0
    # Lines end at the byte \n alone: str.splitlines() would also cut valid JSON at U+2028.
    for number, line in enumerate(lines, first_number):
        if block:
            if line[: indent + 1].isspace():
                block.append(line)
                continue
            if line.lstrip().startswith(b"}"):
                yield start, b"".join([*block, line])
                block = []
                continue
            yield start, b"".join(block)  # the object was never closed
            block = []
        if line.strip() == b"{":
            block, start, indent = [line], number, line.index(b"{")
        else:
            yield number, line
    if block:
        yield start, b"".join(block)


def _on_one_line(raw: bytes) -> bytes:
    """Join the lines of a JSON value. This is safe, since a JSON string never holds a raw line break."""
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
    """Read a document whose values span lines. Returns None unless all of it parses."""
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
