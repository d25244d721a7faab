"""A record as the catalog knows it: its revisions, resolved to a current state."""

from functools import cached_property

from goldenfish.records.kinds import Record, Tombstone
from goldenfish.records.revisions import Revision, heads
from goldenfish.records.time import seconds
from goldenfish.store.folder import BUBBLES
from goldenfish.text.analyzer import analyze


class Entry:
    """`revisions` has every copy in every file. `branch` is set where they come from a sibling worktree."""

    def __init__(self, revisions: list[Revision], branch: str | None = None) -> None:
        self.id = revisions[0].id
        self.revisions = revisions
        self.branch = branch
        self.heads = heads(revisions)
        if len(self.heads) > 1:
            from goldenfish.catalog.progress import with_progress_joined

            self.heads = with_progress_joined(self.heads)
        self.head = self.heads[0]

    @property
    def record(self) -> Record:
        return self.head.record

    @property
    def is_erased(self) -> bool:
        return isinstance(self.record, Tombstone)

    @property
    def in_bubble(self) -> bool:
        return self.head.path.startswith(BUBBLES)

    @property
    def layer(self) -> str:
        return "bubble" if self.in_bubble else self.record.home().partition("/")[0]

    @cached_property
    def terms(self) -> tuple[str, str]:
        """The title and the rest, analysed."""
        title, body = searched_texts(self.record)
        return analyze(title) if title else "", analyze(body)

    @property
    def length(self) -> int:
        return self.terms[1].count(" ") + 1

    def as_known_at(self, moment: float) -> "Entry | None":
        """The record with only the revisions written by then."""
        known = [each for each in self.revisions if seconds(each.record.updated_at or each.record.created_at) <= moment]
        if len(known) == len(self.revisions):
            return self
        return Entry(known, self.branch) if known else None


def searched_texts(record: Record) -> tuple[str, str]:
    """The title, and the rest."""
    parts = record.parts()
    title = parts.pop(0)[1] if parts and parts[0][0] == "title" else ""
    return title, "\n".join([text for _, text in parts] + record.tags + record.entities + record.files)
