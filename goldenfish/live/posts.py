"""A post is one revision of a record, with who sent it and when. Every value on the server is one."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Self

import orjson

from goldenfish.errors import GoldenfishError
from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import KNOWLEDGE, Feedback, Record, Task, Tombstone
from goldenfish.records.revisions import Revision, Sender, content_key, salted_hash
from goldenfish.records.time import stamp
from goldenfish.records.values import Json
from goldenfish.store.folder import LIVE_PATH

# How long the server and the mirrors keep a post, and how many they keep.
LIFETIME_DAYS = 30
LIFETIME_SECONDS = LIFETIME_DAYS * 24 * 3600
MOST_POSTS = 10_000
LARGEST_KILOBYTES = 256
LARGEST_BYTES = LARGEST_KILOBYTES * 1024

_LONGEST_NAME = 200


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

    @property
    def stamp(self) -> str:
        return stamp(datetime.fromtimestamp(self.at, UTC))

    def has_lapsed(self, now: float) -> bool:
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
