"""Telling a stream's format from its content, and handing it to that format's reader."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from itertools import chain, islice
from typing import Any, BinaryIO, get_args

from goldenfish import limits
from goldenfish.errors import GoldenfishError
from goldenfish.harnesses import NAMES, every_harness, harness_named
from goldenfish.importers import FormatName, Item, Skip
from goldenfish.importers.source import Source, as_objects
from goldenfish.records.kinds import KINDS
from goldenfish.text.decoding import NOT_UTF8, decode_text, is_wide, to_utf8
from goldenfish.text.jsonl import Line, read_lines

TEXT_FORMATS = ("adr", "markdown")
TEXT_SUFFIXES = (".md", ".markdown", ".mdx", ".mdc", ".cursorrules", ".windsurfrules", ".clinerules")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json", ".jsonl.zst")

_HEAD_BYTES = 64 * 1024
_SAMPLE_LINES = 200
_TITLE_LINES = 10
_ZSTANDARD = b"\x28\xb5\x2f\xfd"
_JSON_START = re.compile(rb"[ \t]*(?:\{|\[[ \t]*(?:[{\[\]]|\r?$))")
_MARKDOWN_SIGN = re.compile(rb"(?m)^(?:#{1,6} \S|===+\r?$)")

# Keys that, all together, mark a line of each format. The first that fits is taken.
_SIGNS = (
    *((harness.name, keys) for harness in every_harness() for keys in harness.transcript_signs),
    ("mcp-memory", {"name", "entityType"}),
    ("mcp-memory", {"from", "to", "relationType"}),
    ("mcp-memory", {"entities", "relations"}),
    ("mulch", {"type", "classification"}),
    ("mulch", {"type", "recorded_at"}),
    ("beads", {"id", "title", "priority"}),
    ("beads", {"id", "title", "issue_type"}),
    ("beads", {"_type", "key", "value"}),
    ("mem0", {"id", "memory"}),
    ("messages", {"role", "content"}),
    ("messages", {"role", "tool_calls"}),
)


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
        yield from _read_json(_json_lines(head, stream), source, format)


def _is_text(head: bytes, name: str, format: FormatName | None) -> bool:
    """Tell Markdown from JSON: by the format that was asked for, or else by the file's name, or else by its start."""
    if format:
        return format in TEXT_FORMATS
    if name.endswith(TEXT_SUFFIXES + JSON_SUFFIXES):
        return name.endswith(TEXT_SUFFIXES)
    return _lines_above_json(head) is None and bool(_MARKDOWN_SIGN.search(head)) and b"\0" not in head


def _read_text(data: bytes, source: Source, format: FormatName | None) -> Iterator[Item | Skip]:
    from goldenfish.importers import adr, markdown, outline

    if len(data) > limits.INPUT_BYTES:
        raise limits.too_large(source.path, f"{limits.INPUT_BYTES // limits.MEGABYTE} MB")
    document = outline.parse(decode_text(data, source.path), source.path)
    if format != "markdown" and (reason := adr.why_not_a_record(document, source)):
        return iter([source.skip(None, reason)])
    if format == "adr" or (format is None and adr.recognises(document, source)):
        return adr.read(document, source)
    return markdown.read(document, source)


def _read_json(lines: Iterator[Line], source: Source, format: str | None) -> Iterator[Item | Skip]:
    if format is None:
        sample = list(islice(lines, _SAMPLE_LINES))
        format, lines = _json_format(sample, source), chain(sample, lines)
    if format in NAMES:
        from goldenfish.importers.transcripts import read_transcript

        return read_transcript(lines, source, harness_named(format))
    found: Iterator[Item | Skip] = import_module(f"{__package__}.{format.replace('-', '_')}").read(lines, source)
    return found


def _json_format(sample: list[Line], source: Source) -> str:
    votes = Counter(format for line in sample if (format := _format_of(line.value)))
    if votes:
        return votes.most_common(1)[0][0]
    # An empty list, or records whose kinds are all misspelt: validation has the better message for those.
    if all(isinstance(line.value, dict) and "kind" in line.value for line in sample):
        return "jsonl"
    if garbled := next((line for line in sample if line.problem == NOT_UTF8 and b'":' in line.raw), None):
        raise GoldenfishError("bad_file", f"{source.path}:{garbled.number}: {NOT_UTF8}")
    broken = sample[0].problem if sample[0].raw.startswith((b"{", b"[")) else None
    raise GoldenfishError(
        "unknown_format",
        f"{source.path}: {'its JSON does not parse, so it is ' if broken else ''}in none of the formats that "
        f"goldenfish reads ({', '.join(get_args(FormatName))})",
        "Name the format with --format, or write JSON Lines with a `kind` in each record.",
    )


def _format_of(value: Any) -> str | None:
    if isinstance(value, list):
        value = value[0] if value else None
    if not isinstance(value, dict):
        return None
    if any(key.strip().lower() == "kind" and str(kind).strip().lower() in KINDS for key, kind in value.items()):
        return "jsonl"
    if value.keys() == {"records"}:
        return "jsonl"
    for format, keys in _SIGNS:
        if keys <= value.keys():
            return format
    for format, wrapper, key in (("messages", "messages", "role"), ("mem0", "results", "memory")):
        if value.get(wrapper) == [] or any(key in member for member in as_objects(value.get(wrapper))):
            return format
    return None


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
