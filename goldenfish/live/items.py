"""An item is a lease, an agent's presence, a shared note or a scope. Each is one hash on the server."""

from functools import cached_property
from typing import Any

from goldenfish.live.posts import Post
from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import Record
from goldenfish.records.values import Json, Value

LEASE, AGENT, NOTE, SCOPE = "lease", "agent", "note", "scope"
# The kind of record that each sort of item holds.
KIND_HELD = {LEASE: "task", AGENT: "snapshot", NOTE: "note", SCOPE: "scope"}

# The marks that the scripts know. No item has the first. A lease has the second once its task has ended, and a note has
# the third from when it stops being shared until someone has it safely in Gravel.
ABSENT, ENDED, LEAVING = "", "ended", "leaving"


def name_for(sort: str, id: str) -> str:
    return f"{sort}:{short_hash(id)}"


def text_of(reply: bytes | None) -> str:
    return (reply or b"").decode(errors="replace")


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

    def peek(self, field: str) -> Any:
        """One field of its record, or None. This is far cheaper than making the record."""
        return self.body["record"].get(field) if self.body else None

    def has_expired(self, now: float) -> bool:
        return self.until is not None and self.until <= now


class Change(Value):
    """What to do to an item: `put`, `remove`, `finish` (a lease's task has ended), `leave` (a note stops being
    shared) or `file` (mend its index sets).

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


def put_back(item: Item, now: float) -> Change:
    """The change that writes an item as it was seen. The caller adds its conditions."""
    seconds = None if item.until is None else item.until - now
    return Change(action="put", name=item.name, post=item.post, mark=item.mark, seconds=seconds, reads=item.reads)


def as_item(put: Change, now: float) -> Item:
    """The item that a `put` has made. It has no version, so the next pull fetches it."""
    assert put.post and put.mark
    until = None if put.seconds is None else now + put.seconds
    return Item(name=put.name, version="", mark=put.mark, seen_at=now, until=until, body=put.post.as_json())


def removal(item: Item) -> Change:
    return Change(action="remove", name=item.name, if_version=item.version)
