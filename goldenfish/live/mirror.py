"""The copy of the live store that commands read. It is in the cache, so any of it may be deleted at any time."""

import os
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import field
from functools import cached_property
from typing import Any

import orjson

from goldenfish.errors import GoldenfishError
from goldenfish.live.items import LEAVING, Item
from goldenfish.live.posts import Post
from goldenfish.records.values import Json, Value, to_json
from goldenfish.store import disk
from goldenfish.store.folder import CACHE, Folder

# The two files that the catalog indexes, a post to a line, and the folders of their indexes.
POSTS, NOTES = "posts.jsonl", "notes.jsonl"
INDEXES = {POSTS: "live-posts", NOTES: "live-notes"}


class Contact(Value):
    """How the last calls to the server went. Every command reads this, so it is kept apart and small."""

    # A hash of the server's address and the keys. With another, none of the rest holds.
    settings: str = ""
    synced_at: float = 0.0
    failed_at: float = 0.0
    problem: str = ""
    is_reader: bool = False
    # The server's generation and the number of this store's tombstones, when those were last held against each other.
    erasures_checked: str = ""
    # This clone's marks, and those of the repositories that the server last said it was for.
    marks: list[str] = field(default_factory=list)
    repositories: list[str] = field(default_factory=list)
    # For each agent of this checkout, when the server was last told of it, and a hash of what it was told.
    announced: dict[str, tuple[float, str]] = field(default_factory=dict)


class Sighting(Value):
    """All that was last seen on the server, but for the text of the lessons."""

    generation: str = ""
    is_sealed: bool = False
    items: dict[str, Item] = field(default_factory=dict)
    # The items that a server which was emptied has yet to get back.
    lost: dict[str, Item] = field(default_factory=dict)
    # The id of the last entry that was read, and the token and the entry of the last post.
    cursor: str = ""
    last_post: tuple[str, str] | None = None
    # Of the file of posts: its size, its number of lines, and when its oldest post was made.
    size: int = 0
    count: int = 0
    oldest: float | None = None
    # What that file says of tasks and of erasures, so that a take need not read it.
    ended: dict[str, str] = field(default_factory=dict)
    tombstones: list[Json] = field(default_factory=list)
    # Whether it has posts that the server has lost, and the entries on the server that hold erased text.
    has_lost_posts: bool = False
    erased_entries: list[str] = field(default_factory=list)


class Mirror:
    def __init__(self, store: Folder, project: str) -> None:
        self._store = store
        self.folder = f"{CACHE}/live-{project}"

    def path(self, file: str) -> str:
        return self._store.path(f"{self.folder}/{file}")

    def locked(self, patience: float) -> AbstractContextManager[object]:
        os.makedirs(folder := self._store.path(self.folder), exist_ok=True)
        return disk.locked(folder, folder=True, patience=patience)

    def contact(self, settings: str) -> Contact:
        body = self._load("contact")
        is_usable = body.get("settings") == settings and body.keys() == Contact.field_names.keys()
        return Contact(**body) if is_usable else Contact(settings=settings)

    def save_contact(self, contact: Contact) -> None:
        with suppress(OSError, GoldenfishError):  # without it, the server is only asked more often
            self._save("contact", contact)

    @cached_property
    def sighting(self) -> Sighting:
        return self.read_sighting()

    def read_sighting(self) -> Sighting:
        body = self._load("sighting")
        try:
            for part in ("items", "lost"):
                body[part] = {name: Item(**item) for name, item in body.get(part, {}).items()}
            return Sighting(**body)
        except TypeError:  # another version wrote it
            return Sighting()

    def save_sighting(self, sighting: Sighting) -> None:
        self._save("sighting", sighting)
        self.sighting = sighting

    def items(self, sort: str, now: float) -> Iterator[Item]:
        """Those of one sort that could be read, and that have neither expired nor stopped being shared."""
        for item in self.sighting.items.values():
            if item.sort == sort and item.body and item.mark != LEAVING and not item.has_expired(now):
                yield item

    def posts(self) -> list[Post]:
        return [post for _, post in posts_in(disk.read(self.path(POSTS)) or b"")]

    def size_of(self, file: str) -> int:
        try:
            return os.path.getsize(self.path(file))
        except (OSError, GoldenfishError):
            return 0

    def _load(self, file: str) -> Any:
        """A file that is missing or damaged counts as empty, and the next sync makes it again."""
        with suppress(OSError, GoldenfishError, ValueError):
            checksum, _, body = (disk.read(self.path(file)) or b"").partition(b" ")
            if checksum == _checksum(body):
                return orjson.loads(body)
        return {}

    def _save(self, file: str, value: Value) -> None:
        body = to_json(value)
        disk.replace(self.path(file), _checksum(body) + b" " + body, durable=False)


def _checksum(body: bytes) -> bytes:
    return b"%08x" % zlib.crc32(body)


def as_lines(posts: list[Post]) -> bytes:
    return b"".join(orjson.dumps(post.as_json() | {"entry": post.entry}) + b"\n" for post in posts)


def posts_in(data: bytes) -> Iterator[tuple[int, Post]]:
    """Yield each post with the number of its line. A line that a writer has not finished is passed over."""
    for number, line in enumerate(data.split(b"\n"), 1):
        with suppress(ValueError):
            yield number, Post.from_json(orjson.loads(line))
