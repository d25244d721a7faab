"""What every format's reader yields. A reader is loaded only when it is used."""

from collections.abc import Iterator
from dataclasses import field
from typing import Literal

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import NOT_IN_JSON, Json, Value
from goldenfish.formats.harnesses import HarnessName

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
EMPTY_FILE = "the file is empty"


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

    @staticmethod
    def of_error(path: str, error: GoldenfishError) -> "Skip":
        """The `path:line:` that starts an error's message moves into the skip's own fields."""
        line, _, reason = error.message.removeprefix(f"{path}:").partition(": ")
        if line.isdecimal():
            return Skip(path=path, line=int(line), reason=reason)
        return Skip(path=path, line=None, reason=error.message.removeprefix(f"{path}: "))


def read(path: str, format: FormatName | None, project: str, caller: Caller) -> Iterator[Item | Skip]:
    """What a file, a folder or `-` holds. Refs of files inside `project` are relative to it."""
    from goldenfish.formats.detect import read_path

    return read_path(path, format, project, caller)


class OwnRecord(Item):
    """A line of our own JSON Lines. Such a file is a batch of records, so one that it no longer has is not missed."""


class Spoken(Item):
    """A turn from a harness's transcript, which is kept with what hooks gather."""


class Successor(Item):
    """A record that replaces others, which may lie in other files. In their refs, a `*` stands for any one part."""

    forerunners: list[str]
