"""Telling a document from JSON, and handing a stream to the reader of its format."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

from goldenfish import limits
from goldenfish.errors import GoldenfishError
from goldenfish.importers import FormatName, Item, Skip
from goldenfish.importers.json_formats import read_json
from goldenfish.importers.source import Source
from goldenfish.text.decoding import decode_text, is_wide, to_utf8
from goldenfish.text.jsonl import Line, read_lines

TEXT_FORMATS = ("adr", "markdown", "rst", "asciidoc")
MARKUP_SUFFIXES = {
    "markdown": (".md", ".markdown", ".mdown", ".mdx", ".mdc", ".cursorrules", ".windsurfrules", ".clinerules"),
    "rst": (".rst",),
    "asciidoc": (".adoc", ".asciidoc"),
}
TEXT_SUFFIXES = tuple(chain(*MARKUP_SUFFIXES.values()))
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json", ".jsonl.zst")

_HEAD_BYTES = 64 * 1024
_TITLE_LINES = 10
_ZSTANDARD = b"\x28\xb5\x2f\xfd"
_JSON_START = re.compile(rb"[ \t]*(?:\{|\[[ \t]*(?:[{\[\]]|\r?$))")
_MARKDOWN_SIGN = re.compile(rb"(?m)^(?:#{1,6} \S|===+\r?$)")


def read_stream(stream: BinaryIO, source: Source, format: FormatName | None) -> Iterator[Item | Skip]:
    head = stream.read(_HEAD_BYTES)
    if head.startswith(_ZSTANDARD):
        raise GoldenfishError("bad_file", f"{source.path}: compressed with Zstandard; unpack it with `zstd -d` first")
    if is_wide(head):  # it cannot be cut into lines until it has been recoded
        head += stream.read()
    as_saved, head = head, to_utf8(head)
    if not head.strip():
        yield source.skip(None, "the file is empty")
        return
    if _is_text(head, source.path.lower(), format):
        yield from _read_text(as_saved + stream.read(limits.INPUT_BYTES), source, format)
    else:
        yield from read_json(_json_lines(head, stream), source, format)


def _is_text(head: bytes, name: str, format: FormatName | None) -> bool:
    """Tell a document from JSON: by the format that was asked for, or else by the file's name, or else by its start."""
    if format:
        return format in TEXT_FORMATS
    if name.endswith(TEXT_SUFFIXES + JSON_SUFFIXES):
        return name.endswith(TEXT_SUFFIXES)
    return _lines_above_json(head) is None and bool(_MARKDOWN_SIGN.search(head)) and b"\0" not in head


def _read_text(data: bytes, source: Source, format: FormatName | None) -> Iterator[Item | Skip]:
    from goldenfish.importers import documents

    if len(data) > limits.INPUT_BYTES:
        raise limits.too_large(source.path, f"{limits.INPUT_BYTES // limits.MEGABYTE} MB")
    return documents.read(decode_text(data, source.path), _markup_of(source.path.lower(), format), source, format)


def _markup_of(name: str, format: FormatName | None) -> str:
    if format in ("rst", "asciidoc"):
        return format
    return next((markup for markup, suffixes in MARKUP_SUFFIXES.items() if name.endswith(suffixes)), "markdown")


def _lines_above_json(head: bytes) -> int | None:
    """How many lines of title come before JSON starts, or None if it does not start soon."""
    for count, line in enumerate(head.split(b"\n", _TITLE_LINES)[:_TITLE_LINES]):
        if line.startswith((b"```", b"~~~")):
            break
        if _JSON_START.match(line):
            return count
    return None


def _json_lines(head: bytes, rest: BinaryIO) -> Iterator[Line]:
    if head.lstrip().startswith(b"```"):  # pasted from a chat
        head = re.sub(rb"(?m)^```\w*\r?$", b"", head + rest.read(limits.INPUT_BYTES))
    title_lines = _lines_above_json(head) or 0
    # The title is read apart, so that indented JSON below it still parses as a whole.
    *title, head = head.split(b"\n", title_lines)
    above = read_lines(io.BytesIO(b"\n".join(title)))
    return chain(above, read_lines(io.BufferedReader(_Rejoined(head, rest), _HEAD_BYTES), title_lines + 1))


class _Rejoined(io.RawIOBase):
    """The bytes already read, then the rest of their stream: a pipe cannot be rewound."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
