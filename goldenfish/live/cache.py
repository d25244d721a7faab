"""What this checkout keeps of the live store: the cache that commands read, and the outbox of what waits to be sent.

Any of the cache may be deleted at any time. The outbox has a file for each write, beside the Bubbles.
"""

import os
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import field
from functools import cached_property
from typing import Any, BinaryIO

import orjson

from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.ids import new_id
from goldenfish.core.records.kinds import Record
from goldenfish.core.records.values import Json, Value, to_json
from goldenfish.live.values import LEAVING, Erasures, Item, Post
from goldenfish.search.origin import Origin
from goldenfish.store import disk
from goldenfish.store.folder import LIVE_PATH, Folder, Signature, signature
from goldenfish.store.formats import Contents
from goldenfish.store.state import CACHE, OUTBOXES

# The two files that the catalog indexes, a post to a line, and the folders of their indexes.
POSTS, NOTES = "posts.jsonl", "notes.jsonl"
INDEXES = {POSTS: "live-posts", NOTES: "live-notes"}
_STATE = "sighting"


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


class ServerState(Value):
    """All that was last seen on the server, but for the text of the lessons."""

    generation: str = ""
    is_encrypted: bool = False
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


class Cache:
    def __init__(self, store: Folder, project: str) -> None:
        self._store = store
        self.folder = f"{CACHE}/live-{project}"

    def path(self, file: str) -> str:
        return self._store.path(f"{self.folder}/{file}")

    def locked(self, timeout: float) -> AbstractContextManager[object]:
        os.makedirs(folder := self._store.path(self.folder), exist_ok=True)
        return disk.locked(folder, folder=True, timeout=timeout)

    def contact(self, settings: str) -> Contact:
        body = self._load("contact")
        is_usable = body.get("settings") == settings and body.keys() == Contact.field_names.keys()
        return Contact(**body) if is_usable else Contact(settings=settings)

    def save_contact(self, contact: Contact) -> None:
        with suppress(OSError, GoldenfishError):  # without it, the server is only asked more often
            self._save("contact", contact)

    @cached_property
    def state(self) -> ServerState:
        return self.read_state()

    def read_state(self) -> ServerState:
        body = self._load(_STATE)
        try:
            for part in ("items", "lost"):
                body[part] = {name: Item(**item) for name, item in body.get(part, {}).items()}
            body.setdefault("is_encrypted", body.pop("is_sealed", False))  # as 0.1.0 named it
            return ServerState(**body)
        except TypeError:  # another version wrote it
            return ServerState()

    def save_state(self, state: ServerState) -> None:
        self._save(_STATE, state)
        self.state = state

    def items(self, sort: str, now: float) -> Iterator[Item]:
        """Those of one sort that could be read, and that have neither expired nor stopped being shared."""
        for item in self.state.items.values():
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


class _CachedFile(Origin):
    """One of the cache's files."""

    type = "live"
    share = 0.15
    file: str

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self.cache_name = INDEXES[self.file]

    @property
    def is_empty(self) -> bool:
        return not self._cache.size_of(self.file)

    def signatures(self) -> dict[str, Signature]:
        try:
            return {self.file: signature(os.stat(self._cache.path(self.file)))}
        except (FileNotFoundError, GoldenfishError):
            return {}

    def open(self, file: str) -> BinaryIO:
        return disk.open_to_read(self._cache.path(file))

    def parse(self, file: str, data: bytes) -> Contents:
        """The end of a task is for the plan to know, and is nothing to recall."""
        contents = Contents(path=LIVE_PATH)
        for line, post in posts_in(data):
            if post.record.kind != "task":
                post.revision.line = line
                contents.revisions.append(post.revision)
        return contents

    def path_of(self, file: str) -> str:
        return LIVE_PATH

    def repository_path(self, path: str, store_place: str) -> None:
        return None


class Lessons(_CachedFile):
    file = POSTS
    is_writable = False
    flag = "unmerged"
    anchor_root = None

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        hint = "Change it there, or merge first. `fish forget` and `fish erase` work from here."
        return refused(f"{id} was learned by {name}, and is not merged here", hint)


class SharedNotes(_CachedFile):
    file = NOTES
    flag = "shared"
    layer = "bubble"


_POSTS, _READS = ".posts", ".reads"


class Outbox:
    """A file's name starts with `project`, so that nothing meant for one project is ever sent to another."""

    def __init__(self, store: Folder, project: str) -> None:
        self._store = store
        self._project = project

    def add(self, posts: list[Post]) -> None:
        self._write(f"{self._project}-{time.time_ns()}-{new_id()}{_POSTS}", posts)

    def add_reads(self, names: list[str], at: str) -> None:
        token = new_id()
        body = orjson.dumps({"token": token, "names": names, "at": at})
        disk.replace(self._path(f"{self._project}-{token}{_READS}"), body, durable=False)

    @property
    def has_posts(self) -> bool:
        return bool(self._files(_POSTS))

    def count(self) -> int:
        return sum(map(len, self.posts().values()))

    def posts(self) -> dict[str, list[Post]]:
        """The posts in each file, oldest first."""
        return {file: self._posts_in(file) for file in self._files(_POSTS)}

    def reads(self) -> dict[str, Json | None]:
        return {file: _reads_from(disk.read(self._path(file))) for file in self._files(_READS)}

    def remove(self, files: list[str]) -> None:
        disk.remove_all(map(self._path, files))

    def scrub(self, tombstones: Iterable[Record]) -> None:
        erasures = Erasures(tombstones)
        for file, posts in self.posts().items():
            if len(kept := [post for post in posts if not erasures.cover(post.record)]) < len(posts):
                self._write(file, kept)

    def _posts_in(self, file: str) -> list[Post]:
        try:
            return [Post.from_json(orjson.loads(line)) for line in (disk.read(self._path(file)) or b"").splitlines()]
        except ValueError:
            self._store.warn(f"{OUTBOXES}/{file} is damaged, so its records will reach others only through git")
            return []

    def _write(self, file: str, posts: list[Post]) -> None:
        disk.replace(self._path(file), b"".join(post.as_bytes() + b"\n" for post in posts))

    def _files(self, ending: str) -> list[str]:
        names = (entry.name for entry in self._store.entries(OUTBOXES))
        return [name for name in names if name.startswith(self._project) and name.endswith(ending)]

    def _path(self, file: str) -> str:
        return os.path.join(self._store.path(OUTBOXES), file)


def _reads_from(data: bytes | None) -> Json | None:
    try:
        body = orjson.loads(data or b"")
        return {"token": str(body["token"]), "names": [*map(str, body["names"])], "at": str(body["at"])}
    except (ValueError, LookupError, TypeError):
        return None
