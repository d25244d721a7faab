"""A record as the catalog knows it: its revisions, resolved to a current state."""

from collections.abc import Sequence
from functools import cached_property

from goldenfish.catalog.origin import THIS_STORE, Origin
from goldenfish.records.kinds import Record, Tombstone
from goldenfish.records.revisions import Revision, heads, name_of
from goldenfish.records.time import seconds
from goldenfish.store.state import BUBBLES, JOURNAL
from goldenfish.text.analyzer import analyze

# How `Entry.age` packs a time and a place into 64 bits. The times run from 1900 to 2178, in milliseconds.
_MILLISECONDS_BEFORE_1970 = 2_208_988_800_000
_LAST_MILLISECOND = 2**43 - 1
_PLACE_BITS = 21
_LAST_PLACE = 2 ** (_PLACE_BITS - 1) - 1


class Entry:
    """`revisions` has every copy in every file. `heads` are the current ones: one, or several that are rivals."""

    # The revisions that a file holds but that must not be served, because they repeat what was erased.
    withheld: Sequence[Revision] = ()

    def __init__(self, revisions: list[Revision], origin: Origin = THIS_STORE) -> None:
        self.id = revisions[0].id
        self.revisions = revisions
        self.origin = origin
        self.heads = heads(revisions)
        if len(self.heads) > 1:
            from goldenfish.records.progress import with_progress_joined
            from goldenfish.store.decision_log.appendices import without_second_readings

            self.heads = with_progress_joined(without_second_readings(self.heads))
        self.head = self.heads[0]

    def showing(self, record: Record) -> "Entry":
        """This entry with `record` as its current state, though no file says so."""
        entry = Entry(self.revisions, self.origin)
        entry.head = self.head.showing(record)
        entry.heads = [entry.head, *self.heads[1:]]
        entry.withheld = self.withheld
        return entry

    def withholding(self, withheld: list[Revision]) -> "Entry":
        """This entry without some of its revisions. If no current one is left, it reads as erased."""
        keys = {revision.key for revision in withheld}
        if current := [head for head in self.heads if head.key not in keys]:
            entry = Entry([revision for revision in self.revisions if revision.key not in keys], self.origin)
            entry.heads, entry.head = current, current[0]
        else:
            entry = self.showing(Tombstone(id=self.id))
            entry.heads = [entry.head]
        entry.withheld = withheld
        return entry

    def as_filed(self) -> "Entry":
        """The record as its files have it, with nothing withheld."""
        return Entry([*self.revisions, *self.withheld], self.origin) if self.withheld else self

    @property
    def origin_name(self) -> str | None:
        return name_of(self.head.sender) if self.head.sender else self.origin.name_of(self.head.spot[0])

    @property
    def branch(self) -> str | None:
        """The branch of the sibling worktree or the other machine that it comes from, if it does."""
        if self.head.sender:
            return self.head.sender[1]
        return self.origin_name if self.origin.type == "worktree" else None

    @property
    def is_from_elsewhere(self) -> bool:
        """Whether it is another worktree's or another machine's."""
        return self.origin.type in ("worktree", "live") or self.origin.is_from_another_worktree(self.record)

    @property
    def is_linked(self) -> bool:
        """Whether it is another store's, and not this project's."""
        return self.origin.type == "linked"

    @property
    def millisecond(self) -> int:
        """When the record was made."""
        return round(seconds(self.record.created_at) * 1000)

    @property
    def age(self) -> int:
        """A number that sorts records by when they were made, and then by their place in a session or a file."""
        created = self.millisecond + _MILLISECONDS_BEFORE_1970
        if seq := getattr(self.record, "seq", None):
            place: int = _LAST_PLACE + min(seq, _LAST_PLACE)
        else:
            place = min(self.revisions[0].line or 0, _LAST_PLACE)
        return (min(max(created, 0), _LAST_MILLISECOND) << _PLACE_BITS) + place

    @property
    def order(self) -> tuple[float, int, int, str]:
        """Sorts as `age` does, and also tells apart the records that share one, such as two sessions' first turns."""
        first = self.revisions[0]
        return seconds(self.record.created_at), getattr(self.record, "seq", 0) or 0, first.line or 0, first.path

    @property
    def record(self) -> Record:
        return self.head.record

    @property
    def is_erased(self) -> bool:
        return isinstance(self.record, Tombstone)

    @property
    def in_bubble(self) -> bool:
        return self.head.path.startswith(BUBBLES) and self.origin.type == "store"

    @property
    def layer(self) -> str:
        return "bubble" if self.in_bubble else self.origin.layer or self.record.home().partition("/")[0]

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
        return Entry(known, self.origin) if known else None


def named_first(revisions: list[Revision]) -> list[Revision]:
    """A steady order, in which a revision that is both folded and still in the journal shows its named place."""
    if len(revisions) == 1:
        return revisions
    return sorted(revisions, key=lambda each: (each.path.startswith(JOURNAL), each.path, each.line or 0))


def searched_texts(record: Record) -> tuple[str, str]:
    """The title, and the rest."""
    parts = record.parts()
    title = parts.pop(0)[1] if parts and parts[0][0] == "title" else ""
    return title, "\n".join([text for _, text in parts] + record.tags + record.entities + record.files)
