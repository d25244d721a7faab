"""What the server holds, and the ways in which a call to it fails.

Every value is a *post*: one revision of a record, with who sent it and when. Lessons, retirements and tombstones are
posts in one stream. A lease, an agent's presence, a shared note or a scope is an *item*: one hash, which holds a post.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import orjson

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import KNOWLEDGE, Feedback, Record, Task, Tombstone
from goldenfish.core.records.revisions import Revision, Sender, content_key, salted_hash
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Json, Value
from goldenfish.store.bubbles import Bubble
from goldenfish.store.folder import LIVE_PATH

# How long the server and the caches keep a post, and how many they keep.
LIFETIME_SECONDS = 30 * 24 * 3600
MOST_POSTS = 10_000
LARGEST_BYTES = 256 * 1024
LARGEST_SIZE = f"{LARGEST_BYTES // 1024} KB"

LEASE, AGENT, NOTE, SCOPE = "lease", "agent", "note", "scope"
# The kind of record that each sort of item holds.
KIND_HELD = {LEASE: "task", AGENT: "snapshot", NOTE: "note", SCOPE: "scope"}

# The marks that the scripts know. No item has the first. A lease has the second once its task has ended, and a note has
# the third from when it stops being shared until someone has it safely in Gravel.
ABSENT, ENDED, LEAVING = "", "ended", "leaving"

_LONGEST_NAME = 200
_USUAL_HINT = "Check the server, and then run `fish live sync`."


class Post:
    def __init__(self, revision: Revision, sender: Sender, at: float, entry: str = "") -> None:
        self.revision = revision
        self.sender = sender
        self.at = at
        # Its id in the server's stream, while it is known to be there.
        self.entry = entry

    @classmethod
    def from_json(cls, body: Any) -> Self:
        """Raises ValueError for anything that is not a whole post."""
        match body:
            case {"agent": str(agent), "branch": str() | None as branch, "at": float(at) | int(at), "record": record}:
                try:
                    revision = Revision.read(record, None, LIVE_PATH)
                except GoldenfishError as error:
                    raise ValueError(error.message) from None
                if at >= 0 and not revision.anonymous and all(map(_is_name, (agent, branch or agent))):
                    revision.sender = agent, branch
                    return cls(revision, revision.sender, at, str(body.get("entry", "")))
        raise ValueError("it is not a record with its sender")

    def as_json(self) -> Json:
        agent, branch = self.sender
        return {"agent": agent, "branch": branch, "at": self.at, "record": self.revision.as_stored()}

    def as_bytes(self) -> bytes:
        return orjson.dumps(self.as_json())

    @property
    def record(self) -> Record:
        return self.revision.record

    @property
    def token(self) -> str:
        """The same whoever sends this revision, so that the server takes it once."""
        return short_hash(self.revision.key)

    @cached_property
    def is_too_large(self) -> bool:
        return len(self.as_bytes()) > LARGEST_BYTES

    def has_expired(self, now: float) -> bool:
        return self.at + LIFETIME_SECONDS < now


def _is_name(text: str) -> bool:
    return 0 < len(text) <= _LONGEST_NAME and text.isprintable()


def belongs_in_stream(record: Record) -> bool:
    """Lessons, the feedback on them and tombstones do. So does the stub that says that a task has ended."""
    if isinstance(record, Task):
        return not record.is_open and not record.title
    return record.kind in (*KNOWLEDGE, "feedback", "tombstone")


class Erasures:
    """Tells what some tombstones erase: their own records, the feedback on those, and copies of their text."""

    def __init__(self, records: Iterable[Record]) -> None:
        tombstones = [record for record in records if isinstance(record, Tombstone)]
        self.ids = {each.id for each in tombstones}
        self._salts = {each.salt for each in tombstones if each.salt}
        self._by_hash = {hash: each.id for each in tombstones for hash in each.hashes}

    def cover(self, record: Record) -> bool:
        return self.eraser_of(record) is not None

    def eraser_of(self, record: Record) -> str | None:
        """The id of a tombstone that erases a record."""
        if isinstance(record, Tombstone):
            return None
        ids = [record.id, record.target] if isinstance(record, Feedback) else [record.id]
        if record.kind in KNOWLEDGE:
            by_text = (self._by_hash.get(salted_hash(salt, content_key(record))) for salt in self._salts)
            ids += [id for id in by_text if id and id not in record.relearned]
        return next((id for id in ids if id in self.ids), None)


def is_later(record: Record, other: Record | None) -> bool:
    return not other or (record.rev, seconds(record.updated_at)) > (other.rev, seconds(other.updated_at))


def name_for(sort: str, id: str) -> str:
    return f"{sort}:{short_hash(id)}"


def text_of(reply: bytes | None) -> str:
    return (reply or b"").decode(errors="replace")


def fields_of(reply: list[Any]) -> dict[bytes, Any]:
    return dict(zip(reply[::2], reply[1::2], strict=True))


class Item(Value):
    """`version` changes whenever anything in it does. `mark` is what a change can be made to depend on.

    A lease's mark stands for its holder. That of a note or a scope changes with each edit, but not when it is read.
    """

    name: str
    version: str
    mark: str
    # When this version was first seen, and when it expires, by this machine's clock.
    seen_at: float
    until: float | None = None
    reads: int = 0
    # Its post, unless that could not be read or a tombstone covers it.
    body: Json | None = None
    is_erased: bool = False

    @property
    def sort(self) -> str:
        return self.name.partition(":")[0]

    @cached_property
    def post(self) -> Post:
        return Post.from_json(self.body)

    @property
    def record(self) -> Record:
        return self.post.record

    @property
    def tasks(self) -> Bubble:
        """An agent's task tree. One that is damaged counts as empty."""
        try:
            return Bubble.from_json({"tasks": [], **getattr(self.record, "bubble", {}), "agent": "default"})
        except ValueError:
            return Bubble(agent="default")

    def peek(self, field: str) -> Any:
        """One field of its record, or None. This is far cheaper than making the record."""
        return self.body["record"].get(field) if self.body else None

    @property
    def is_shared(self) -> bool:
        return bool(self.body) and self.mark != LEAVING

    def has_expired(self, now: float) -> bool:
        return self.until is not None and self.until <= now

    def putting_back(self, now: float, *, if_mark: str) -> "Change":
        """The change that writes it as it was seen."""
        change = Change(action="put", name=self.name, post=self.post, mark=self.mark, if_marks=[if_mark])
        change.seconds, change.reads = None if self.until is None else self.until - now, self.reads
        return change

    def removal(self) -> "Change":
        return Change(action="remove", name=self.name, if_version=self.version)


class Change(Value):
    """What to do to an item: `put`, `remove`, `finish` (a lease's task has ended), `leave` (a note stops being
    shared) or `file` (repair its index sets).

    It is made only if the item has one of `if_marks`, and has `if_version`, where these are given. If it does not, a
    change that `is_required` undoes all that were sent with it, and any other is passed over.
    """

    action: str
    name: str
    if_marks: list[str] | None = None
    if_version: str | None = None
    is_required: bool = False
    post: Post | None = None
    mark: str | None = None
    # How long it lives, if not for good.
    seconds: float | None = None
    reads: int | None = None
    # Index sets that hold it and should not, beside those that the server knows it to be in.
    stray_sets: list[str] | None = None


class TooSlowError(GoldenfishError):
    """The server may yet answer someone who can wait longer."""


class FullError(GoldenfishError):
    """The server still answers, and still lets things be deleted."""


def unavailable(cause: str, hint: str = _USUAL_HINT, kind: type[GoldenfishError] = GoldenfishError) -> GoldenfishError:
    return kind("live_unavailable", f"the live store is unavailable: {cause}", hint)


def not_installed(package: str | None) -> GoldenfishError:
    message = f"the live store needs the package {package}, which is not installed"
    return GoldenfishError("missing_extra", message, 'Install goldenfish with its `live` extra, as ".[live]".')
