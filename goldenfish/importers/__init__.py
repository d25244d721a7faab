"""Readers that turn other people's files into record bodies. They write nothing, and load only when used."""

from collections.abc import Iterator
from dataclasses import field
from typing import Literal

from goldenfish.caller import Caller
from goldenfish.harnesses import HarnessName
from goldenfish.records.values import NOT_IN_JSON, Json, Value

FormatName = Literal[
    "jsonl",
    "adr",
    "markdown",
    "messages",
    HarnessName,
    "git",
    "beads",
    "mulch",
    "mem0",
    "mcp-memory",
    "claude-ai",
    "chatgpt",
    "rst",
    "asciidoc",
]


class Item(Value):
    """One record in our own JSONL shape, not yet validated, and where it was found."""

    body: Json
    path: str
    line: int


class Skip(Value):
    """A file or line that was left out, and why."""

    path: str
    line: int | None
    reason: str
    # False for a file that was understood and holds no record, such as a template. Nobody need be warned of it.
    is_fault: bool = field(default=True, metadata=NOT_IN_JSON)


def read(path: str, format: FormatName | None, project: str, caller: Caller) -> Iterator[Item | Skip]:
    """What a file, a folder or `-` holds. Refs of files inside `project` are relative to it."""
    from goldenfish.importers.walk import read_path

    return read_path(path, format, project, caller)
