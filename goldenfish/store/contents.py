"""What one memory file holds, whichever of the three formats it is in."""

from dataclasses import field
from typing import Any

from goldenfish.errors import GoldenfishError
from goldenfish.records.revisions import Revision
from goldenfish.records.values import Value

# In place of an id: this text follows the last decision, and stays below any that are added.
AT_THE_END = ""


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
