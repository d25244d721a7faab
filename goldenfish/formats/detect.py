"""Telling a file's format by its name, its start or its keys, and handing it to the right reader."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pkgutil import resolve_name
from typing import Any, BinaryIO, get_args

from goldenfish.core import limits
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import KINDS
from goldenfish.core.text.decoding import NOT_UTF8, decode_text, is_wide, to_utf8
from goldenfish.core.text.jsonl import Line, read_lines
from goldenfish.formats import as_object, as_objects
from goldenfish.formats.dialogue import read_transcript
from goldenfish.formats.harnesses import NAMES
from goldenfish.formats.harnesses.transcripts import READERS
from goldenfish.formats.source import EMPTY_FILE, TEXT_SUFFIXES, FormatName, Item, OwnRecord, Skip, Source

TEXT_FORMATS = ("adr", "markdown", "rst", "asciidoc")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json", ".jsonl.zst")

_HEAD_BYTES = 64 * 1024
_TITLE_LINES = 10
_ZSTANDARD = b"\x28\xb5\x2f\xfd"
_ZIP = b"PK\x03\x04"
_JSON_START = re.compile(rb"[ \t]*(?:\{|\[[ \t]*(?:[{\[\]]|\r?$))")
_MARKDOWN_SIGN = re.compile(rb"(?m)^(?:#{1,6} \S|===+\r?$)")

_SAMPLE_LINES = 200
# One of the shapes that `--format gemini` reads.
_GEMINI_CONTENTS = "gemini-contents"

# Each format's module and function. They load pydantic, and so are imported only when needed.
_READERS = {
    "beads": "beads:read",
    "messages": "chats:read_messages",
    "mem0": "memory_tools:read_mem0",
    "mcp-memory": "memory_tools:read_graph",
    "mulch": "memory_tools:read_mulch",
    "claude-ai": "chats:read_claude_ai",
    "chatgpt": "chats:read_chatgpt",
    _GEMINI_CONTENTS: "chats:read_gemini",
}

# Keys that, all together, mark a line of each format. The first that fits is taken.
_SIGNS = (
    (_GEMINI_CONTENTS, {"sessionId", "messageId", "message"}),
    *((harness, keys) for harness, reader in READERS.items() for keys in reader.signs),
    ("mcp-memory", {"name", "entityType"}),
    ("mcp-memory", {"from", "to", "relationType"}),
    ("mcp-memory", {"entities", "relations"}),
    ("mulch", {"type", "classification"}),
    ("mulch", {"type", "recorded_at"}),
    ("beads", {"id", "title", "priority"}),
    ("beads", {"id", "title", "issue_type"}),
    ("beads", {"_type", "key", "value"}),
    ("beads", {"id", "title", "status", "dependencies"}),
    ("mem0", {"id", "memory"}),
    ("claude-ai", {"chat_messages"}),
    ("chatgpt", {"mapping", "title"}),
    ("chatgpt", {"mapping", "current_node"}),
    (_GEMINI_CONTENTS, {"role", "parts"}),
    ("messages", {"role", "content"}),
    ("messages", {"role", "tool_calls"}),
)
# An object is in a format, too, if it holds a list under a certain key, whose members have another.
_WRAPPED_SIGNS = (
    ("messages", "messages", "role"),
    ("claude-ai", "messages", "sender"),
    ("mem0", "results", "memory"),
    ("beads", "issues", "title"),
)
_DIALOGUE_FORMATS = (*NAMES, _GEMINI_CONTENTS, "messages", "claude-ai", "chatgpt")
# A list of dialogue is sought this many levels down in an object that is in no format itself.
_DEEPEST_WRAPPING = 2


def read_stream(stream: BinaryIO, source: Source, format: FormatName | None) -> Iterator[Item | Skip]:
    head = stream.read(_HEAD_BYTES)
    if head.startswith(_ZSTANDARD):
        raise GoldenfishError("bad_file", f"{source.path}: compressed with Zstandard; unpack it with `zstd -d` first")
    if is_wide(head):  # it cannot be cut into lines until it has been recoded
        head += stream.read()
    as_saved, head = head, to_utf8(head)
    if not head.strip():
        yield source.skip(None, EMPTY_FILE)
        return
    if not _is_text(head, source.path.lower(), format):
        yield from _read_json(_json_lines(head, stream), source, format)
        return
    from goldenfish.formats import documents  # it loads yaml and markdown-it

    data = as_saved + stream.read(limits.INPUT_BYTES)
    if len(data) > limits.INPUT_BYTES:
        raise limits.too_large(source.path, f"{limits.INPUT_BYTES // limits.MEGABYTE} MB")
    yield from documents.read(decode_text(data, source.path), source, format)


def _is_text(head: bytes, name: str, format: FormatName | None) -> bool:
    """Tell a document from JSON: by the format that was asked for, or else by the file's name, or else by its start."""
    if format:
        return format in TEXT_FORMATS
    if name.endswith(TEXT_SUFFIXES + JSON_SUFFIXES):
        return name.endswith(TEXT_SUFFIXES)
    return _lines_above_json(head) is None and bool(_MARKDOWN_SIGN.search(head)) and b"\0" not in head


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


def _read_json(lines: Iterator[Line], source: Source, format: str | None) -> Iterator[Item | Skip]:
    sample = list(islice(lines, _SAMPLE_LINES))
    lines = chain(sample, lines)
    seen = _commonest_format([line.value for line in sample])
    if seen is None and format in (None, *_DIALOGUE_FORMATS) and (seen := _wrapped_format(sample)):
        lines = _unwrapped(lines, seen, source)
    if format is None or (format, seen) == ("gemini", _GEMINI_CONTENTS):
        format = seen or _last_resort(sample, source)
    if format in NAMES:
        return read_transcript(lines, source, format)
    reader = _read_our_own if format == "jsonl" else resolve_name(f"{__package__}.{_READERS[format]}")
    return reader(lines, source)


def _read_our_own(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    for number, _, value, problem in lines:
        is_listing = isinstance(value, dict) and value.keys() == {"records"}  # as `export --json` prints them
        if is_listing and not isinstance(value["records"], list):
            yield source.skip(number, "records: must be a list")
            continue
        for body in value["records"] if is_listing else [value]:
            if isinstance(body, dict):
                yield OwnRecord(body=body, path=source.path, line=number)
            else:
                yield source.skip(number, problem or "not a JSON object")


def _commonest_format(values: list[Any]) -> str | None:
    votes = Counter(filter(None, map(_format_of, values[:_SAMPLE_LINES])))
    return votes.most_common(1)[0][0] if votes else None


def _wrapped_format(sample: list[Line]) -> str | None:
    """Find the format of dialogue that a program has put into an object of its own, under any key."""
    formats = (_commonest_format(members) for line in sample for _, members in _lists_in(line.value))
    return next((format for format in formats if format in _DIALOGUE_FORMATS), None)


def _lists_in(value: Any, depth: int = _DEEPEST_WRAPPING) -> Iterator[tuple[str, list[Any]]]:
    for name, inner in as_object(value).items():
        if isinstance(inner, list) and inner:
            yield name, inner
        elif depth > 1:
            yield from _lists_in(inner, depth - 1)


def _unwrapped(lines: Iterable[Line], format: str, source: Source) -> Iterator[Line]:
    """Put the dialogue that each object holds in the object's place, and warn of any other list of objects in it."""
    from goldenfish.formats.outside import warn_of_unknown  # it loads pydantic

    left_out = set()
    for line in lines:
        lists = dict(_lists_in(line.value))
        wanted = [name for name, members in lists.items() if _commonest_format(members) == format]
        left_out |= {name for name, members in lists.items() if name not in wanted and as_objects(members)}
        for name in wanted:
            holds_conversations = "messages" in as_object(lists[name][0])
            for value in lists[name] if holds_conversations else [lists[name]]:
                yield line._replace(value=value)
        if not wanted:
            yield line
    warn_of_unknown(source, left_out)


def _last_resort(sample: list[Line], source: Source) -> str:
    """Raises an error that says why the file is in no format, unless it may be our own JSON Lines."""
    # An empty list, or records whose kinds are all misspelt: validation has the better message for those.
    if all(isinstance(line.value, dict) and "kind" in line.value for line in sample):
        return "jsonl"
    if sample[0].raw.startswith(_ZIP):
        hint = "Unpack it. The chats of an export are in its `conversations.json`."
        raise GoldenfishError("unknown_format", f"{source.path}: a ZIP archive, which goldenfish does not open", hint)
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
    has_kind = any(key.strip().lower() == "kind" and str(kind).strip().lower() in KINDS for key, kind in value.items())
    if has_kind or value.keys() == {"records"}:
        return "jsonl"
    for format, keys in _SIGNS:
        if keys <= value.keys():
            return format
    if value.get("type") in ("user", "assistant") and "content" in as_object(value.get("message")):
        return "claude-code"  # an entry that a program has stripped of its ids
    for format, wrapper, key in _WRAPPED_SIGNS:
        if value.get(wrapper) == [] or any(key in member for member in as_objects(value.get(wrapper))):
            return format
    return None
