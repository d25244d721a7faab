"""A record as the catalog knows it: where it comes from, its current revision, and whether that is valid."""

import posixpath
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import BinaryIO

from goldenfish.core.errors import GoldenfishError, refused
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
from goldenfish.search.index.cache import Manifest, Piece
from goldenfish.store import disk, formats
from goldenfish.store.config import Config
from goldenfish.store.folder import Folder, Signature
from goldenfish.store.places import PROJECT
from goldenfish.store.state import BUBBLES, CACHE, JOURNAL

# The tag of feedback whose target is in a linked store, which not everyone who has this project can see.
ON_LINKED_RECORD = "linked-store"

# How `Entry.age` packs a time and a place into 64 bits. The times run from 1900 to 2178, in milliseconds.
_MILLISECONDS_BEFORE_1970 = 2_208_988_800_000
_LAST_MILLISECOND = 2**43 - 1
_PLACE_BITS = 21
_LAST_PLACE = 2 ** (_PLACE_BITS - 1) - 1

_MOST_FILES_SEARCHED = 3
INVALID_FLAGS = ("forgotten", "superseded", "expired")


class UnavailableError(Exception):
    """A file cannot be read just now. The index keeps what it has of it, and the next call tries again."""


class Origin:
    """A set of files that hold records. The catalog keeps an index of each origin, and ranks them all together.

    A file's name is the origin's own to choose. The defaults describe records of this store that are in no file yet.
    """

    type = "store"
    # Where its files are, unless it opens them in a way of its own.
    folder: Folder
    # Its folder in the cache.
    cache_name = "index"
    # Whose cache that is, if not this store's.
    cache: Folder | None = None
    # The name of the store that it is part of, as `--store` takes it.
    store_name = PROJECT
    is_writable = True
    # Whether it is the project's own documents or commits, which hold no task and which nothing here can erase.
    is_followed = False
    # The flag that its records are shown with.
    flag: str | None = None
    # The layer that its records are in, if that does not go by their kind.
    layer: str | None = None
    # The folder that its records' anchors start from, relative to this project. None where they cannot be checked.
    anchor_root: str | None = "."
    # Whether a file makes sense only as a whole, and so is parsed again after any change.
    is_read_whole = False
    # How many times slower its files are to take in than the store's own. A hook does that much less by itself.
    effort = 1
    # How many candidates it gives a search, as a part of the usual number. Each costs time to rank.
    share = 1.0
    # Where the same bytes may come to give other records, a number that changes with all that decides them.
    reading = 0

    def cache_folder(self, store: Folder) -> str:
        return (self.cache or store).path(f"{CACHE}/{self.cache_name}")

    def is_unchanged_since(self, manifest: Manifest) -> bool:
        return manifest.signatures == self.signatures() and not self.outdated(manifest)

    def signatures(self) -> dict[str, Signature]:
        """What is asked on every call. While the answer stays the same, nothing is read again."""
        return {}

    def files(self, signatures: dict[str, Signature]) -> list[str]:
        """Every file. One that has no signature is taken never to change."""
        return list(signatures)

    def expect(self, files: list[str]) -> None:
        """Hear which files are about to be read, in case that is cheaper to prepare for all at once."""

    def open(self, file: str) -> BinaryIO:
        return disk.open_to_read(self.folder.path(file))

    def parse(self, file: str, data: bytes) -> formats.Contents:
        """Some whole blocks of a file."""
        return formats.parse(self.path_of(file), data)

    def path_of(self, file: str) -> str:
        """The path that a hit shows."""
        return file

    def finish(self, revision: Revision) -> None:
        """Put any last touch to a revision that has just been parsed, or fetched from the index."""

    def repository_path(self, path: str, store_place: str) -> str | None:
        """Give a revision's path as seen from the repository's root, or None where it is in no file.

        `store_place` is where the store lies in the repository, which is usually `.memory`.
        """
        return posixpath.normpath(posixpath.join(store_place, path))

    def is_from_another_worktree(self, record: Record) -> bool:
        return False

    def name_of(self, file: str) -> str | None:
        """What to call the place that a file is from, such as a worktree's branch."""
        return None

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        """What to tell someone who tries to change one of its records, if it is not writable."""
        return refused(f"{id} is not this store's to change")

    # The rest is for an origin that repeats much of this store, and leaves that part out of its own index.

    def pieces_to_skip(self, file: str, manifest: Manifest) -> list[Piece]:
        return []

    def without_known(self, file: str, revisions: list[Revision], manifest: Manifest) -> list[Revision]:
        return revisions

    def outdated(self, manifest: Manifest) -> list[str]:
        """Those paths in `manifest.leans_on` that may no longer hold what was left out for their sake."""
        return []


_THIS_STORE = Origin()


def from_store(name: str) -> str:
    """How a brief, a hint or a hit says that a record is another store's."""
    return f"from the {name} store"


def with_store(flags: list[str], store: str) -> list[str]:
    """A record's flags, and then which store it is from, if that is not the project's."""
    return flags if store == PROJECT else [*flags, from_store(store)]


class Entry:
    """`revisions` has every copy in every file. `heads` are the current ones: one, or several that conflict."""

    # The revisions that a file holds but that must not be served, because they repeat what was erased.
    withheld: Sequence[Revision] = ()

    def __init__(self, revisions: list[Revision], origin: Origin = _THIS_STORE) -> None:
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
