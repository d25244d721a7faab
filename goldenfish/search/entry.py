"""A record as the catalog knows it: its revisions, resolved to a current state, and whether that is valid."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from goldenfish.core.records.kinds import Decision, Note, Record, Scope, Tombstone, is_ended_task
from goldenfish.core.records.revisions import (
    Revision,
    by_id,
    distinct,
    heads,
    name_of,
    with_progress_joined,
    without_second_readings,
)
from goldenfish.core.records.time import seconds
from goldenfish.core.text.analyzer import analyze
from goldenfish.search.origin import THIS_STORE, Origin
from goldenfish.store.config import Config
from goldenfish.store.state import BUBBLES, JOURNAL

# How `Entry.age` packs a time and a place into 64 bits. The times run from 1900 to 2178, in milliseconds.
_MILLISECONDS_BEFORE_1970 = 2_208_988_800_000
_LAST_MILLISECOND = 2**43 - 1
_PLACE_BITS = 21
_LAST_PLACE = 2 ** (_PLACE_BITS - 1) - 1

_MOST_FILES_SEARCHED = 3
INVALID_FLAGS = ("forgotten", "superseded", "expired")


class Entry:
    """`revisions` has every copy in every file. `heads` are the current ones: one, or several that conflict."""

    # The revisions that a file holds but that must not be served, because they repeat what was erased.
    withheld: Sequence[Revision] = ()

    def __init__(self, revisions: list[Revision], origin: Origin = THIS_STORE) -> None:
        self.id = revisions[0].id
        self.revisions = revisions
        self.origin = origin
        self.heads = heads(revisions)
        if len(self.heads) > 1:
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
        if not withheld:
            return self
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
    def is_from_another_checkout(self) -> bool:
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
    def history(self) -> list[Revision]:
        """Each revision once, the oldest first."""
        return sorted(distinct(self.revisions), key=lambda each: each.record.rev)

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
    def source(self) -> str:
        """Whether it is a `section` of a page, a `commit`, or a turn of a `session`. It is empty for all else."""
        if self.record.kind == "turn":
            return "session"
        if self.document and self.record.kind == "fact":
            return "section"
        return "commit" if _is_commit(self.record) else ""

    @cached_property
    def document(self) -> str:
        """The path of the document that it was read from, or else an empty string."""
        format, _, place = (self.record.ref or "").partition(":")
        return place.partition("#")[0] if format in ("markdown", "adr") else ""

    @cached_property
    def terms(self) -> tuple[str, str]:
        """The title and the rest, analysed."""
        record = self.record
        title, parts = title_and_parts(record)
        files = record.files
        if _is_commit(record):  # the paths of many files would outweigh its message, and say little of any one
            files = [path.rpartition("/")[2] for path in files] if len(files) <= _MOST_FILES_SEARCHED else []
        body = "\n".join([text for _, text in parts] + record.tags + record.entities + files)
        return analyze(title) if title else "", analyze(body)

    @cached_property
    def word_pairs(self) -> set[tuple[str, str]]:
        return set(pairwise(" ".join(self.terms).split()))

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


def entries_from(revisions: list[Revision], origin: Origin) -> list[Entry]:
    return [Entry(named_first(group), origin) for group in by_id(revisions).values()]


def _is_commit(record: Record) -> bool:
    return (record.ref or "").startswith("git:")


def title_and_parts(record: Record) -> tuple[str, list[tuple[str, str]]]:
    """Split off a record's title, if it has one. A section's is its headings, and a commit's its subject."""
    parts, ref = record.parts(), record.ref or ""
    if parts and parts[0][0] == "title":
        return parts[0][1], parts[1:]
    if parts and record.kind == "fact" and (_is_commit(record) or (ref.startswith("markdown:") and "#" in ref)):
        title, _, text = parts[0][1].partition("\n\n")
        return title, [("text", text), *parts[1:]]
    return "", parts


def why_invalid(record: Record, now: float) -> str | None:
    """The flag of a record that is no longer valid: `forgotten`, `superseded` or `expired`."""
    if record.forgotten_at:
        return "forgotten"
    is_replaced = record.superseded_by or (isinstance(record, Decision) and record.status == "superseded")
    if record.valid_until:
        if now < seconds(record.valid_until):
            return None
        return "superseded" if is_replaced else "expired"
    if isinstance(record, Scope) and record.expires_at and seconds(record.expires_at) <= now:
        return "expired"
    return "superseded" if is_replaced else None


def is_valid(record: Record, now: float) -> bool:
    if is_ended_task(record):
        return False
    return not why_invalid(record, now) and (not record.valid_from or seconds(record.valid_from) <= now)


def was_valid(record: Record, moment: float) -> bool:
    """A record with no `valid_from` holds from when it was made, unless it had ended by then."""
    ends = [record.valid_until, record.forgotten_at]
    # These say that they have ended, but not when, so it was by their last change.
    if getattr(record, "status", None) in ("done", "dropped", "superseded") and not record.valid_until:
        ends.append(record.updated_at or "0002-01-01T00:00Z")
    is_backdated = record.valid_until and seconds(record.valid_until) < seconds(record.created_at)
    start = record.valid_from or (None if is_backdated else record.created_at)
    return (not start or seconds(start) <= moment) and all(moment < seconds(end) for end in ends if end)


def without_supersession(record: Record, revisions: list[Revision]) -> Record:
    """A record with the validity and status that it last had before it was superseded."""
    earlier = [each.record for each in revisions if not each.record.superseded_by]
    before = max(earlier, key=lambda each: each.rev, default=None)
    record = record.but(superseded_by=None, valid_until=before.valid_until if before else None)
    if not isinstance(record, Decision):
        return record
    if isinstance(before, Decision) and before.status != "superseded":
        return record.but(status=before.status)
    return record.but(status="accepted")


def is_due(note: Note, now: float) -> bool:
    return bool(note.expires_at) and seconds(note.expires_at) <= now


def is_expired_note(record: Record, now: float, config: Config) -> bool:
    return isinstance(record, Note) and is_due(record, now) and not config.keeps_note(record)
