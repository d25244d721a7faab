"""What one memory file holds, whichever of the three formats it is in.

A file can be cut into blocks: runs of bytes that mean the same when they are parsed alone. A block is usually one line
of a log or the backlog, or one section of the decision log. Blocks let us read, index and rewrite the part of a large
file that matters. A file in any other layout than our own is a single block.
"""

import re
from collections.abc import Iterator
from dataclasses import field
from typing import Any

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.values import Value
from goldenfish.core.text.jsonl import is_appendable

# In place of an id: this text follows the last decision, and stays below any that are added.
AT_THE_END = ""
RECORD_LINE = b'{"'
# Enough of a log to tell its layout by.
HEAD_BYTES = 4096
# Our comment ends any code fence that was left open, so a heading just above it is certainly a heading.
_SECTION = rb"\n(?=## [^\n]*\n\r?\n<!-- fish )"


class Unread(Value):
    """A part of a file that is no record. Every rewrite carries it along, but for a conflict marker (no `raw`)."""

    line: int
    problem: str
    raw: bytes = b""


class Contents(Value):
    path: str
    revisions: list[Revision] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    # The decision log's text above its first decision.
    preamble: bytes = b""
    # Its other text that is part of no decision, such as an appendix, each with the id of the decision above it.
    asides: list[tuple[str, bytes]] = field(default_factory=list)

    def take(self, value: Any, default_kind: str | None, line: int, raw: bytes) -> Revision | None:
        """Add a parsed value as a revision, or as unread with the cause."""
        try:
            revision = Revision.read(value, default_kind, self.path, line)
        except GoldenfishError as error:
            self.unread.append(Unread(line=line, problem=error.message, raw=raw))
            return None
        revision.raw = raw
        self.revisions.append(revision)
        return revision


class Cutter:
    """Finds where blocks end in `data`, which is a whole file, or the rest of a log that `is_plain_log`."""

    def __init__(self, path: str, data: bytes) -> None:
        self._data = data
        self._section = re.compile(_SECTION) if path.endswith(".md") else None
        self.can_cut = _can_cut(path, data)

    def end_of_block(self, position: int) -> int:
        """Where the block that holds the byte at `position` ends."""
        if not self.can_cut:
            return len(self._data)
        if self._section:
            found = self._section.search(self._data, position)
            return found.end() if found else len(self._data)
        return self._data.find(b"\n" + RECORD_LINE, position) + 1 or len(self._data)

    def blocks(self, at_least: int = 1) -> Iterator[bytes]:
        """Each block in turn, or runs of blocks of `at_least` so many bytes."""
        start = 0
        while start < len(self._data):
            end = self.end_of_block(start + at_least - 1)
            yield self._data[start:end]
            start = end


def is_plain_log(path: str, start: bytes) -> bool:
    """Whether a file that starts so is UTF-8 JSON Lines, which can be read from any line and appended to."""
    return path.endswith(".jsonl") and is_appendable(start[:HEAD_BYTES])


def _can_cut(path: str, data: bytes) -> bool:
    if path.endswith(".md"):
        # Git cuts a conflict anywhere, so only the whole file makes sense of one.
        return b"\n<<<<<<<" not in data and not data.startswith(b"<<<<<<<")
    if path.endswith(".json"):
        has_a_task_a_line = data.count(b"\n") == data.count(b'},\n{"') + 3
        return has_a_task_a_line and data.startswith(b'[\n{"') and data.endswith(b"}\n]\n")
    return is_plain_log(path, data)
