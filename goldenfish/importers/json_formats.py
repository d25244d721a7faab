"""Telling the JSON formats apart by their keys, and handing the lines to the right reader."""

from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from itertools import chain, islice
from typing import Any, get_args

from goldenfish.errors import GoldenfishError
from goldenfish.harnesses import NAMES, every_harness, harness_named
from goldenfish.importers import FormatName, Item, Skip
from goldenfish.importers.source import Source, as_objects
from goldenfish.records.kinds import KINDS
from goldenfish.text.decoding import NOT_UTF8
from goldenfish.text.jsonl import Line

_SAMPLE_LINES = 200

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


def read_json(lines: Iterator[Line], source: Source, format: str | None) -> Iterator[Item | Skip]:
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
