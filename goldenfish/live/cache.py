"""What this checkout keeps of the live store: the cache that commands read, and the outbox of what waits to be sent.

Any of the cache may be deleted at any time. The outbox has a file for each write, beside the Bubbles.
"""

import os
import re
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import orjson

from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.decode import decode
from goldenfish.core.records.ids import new_id, short_hash
from goldenfish.core.records.kinds import Record, Task, Tombstone
from goldenfish.core.records.values import Json, Value, to_json
from goldenfish.live.values import LEASE, LIFETIME_SECONDS, MOST_POSTS, NOTE, SCOPE, Erasures, Item, Post, name_for
from goldenfish.search.entry import Origin
from goldenfish.search.index.cache import clear
from goldenfish.store import disk
from goldenfish.store.folder import LIVE_PATH, Folder, Signature, signature_at
from goldenfish.store.formats import Contents
from goldenfish.store.state import CACHE, OUTBOXES
from goldenfish.store.store import Store

# The two files that the catalog indexes, a post to a line, and the folders of their indexes.
POSTS, NOTES = "posts.jsonl", "notes.jsonl"
INDEXES = {POSTS: "live-posts", NOTES: "live-notes"}
_CONTACT, _STATE = "contact", "sighting"
# The file of posts is cut back to its cap only once it is this far over, so that most pulls just append.
_SLACK = MOST_POSTS // 10
# How the names of the outbox's files end.
_POSTS, _READS = ".posts", ".reads"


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
    marks: list[str] = []
    repositories: list[str] = []
    # For each agent of this checkout, when the server was last told of it, and a hash of what it was told.
    announced: dict[str, tuple[float, str]] = {}

    def last_announced(self, agent: str) -> tuple[float, str]:
        return self.announced.get(agent, (0, ""))


class ServerState(Value):
    """All that was last seen on the server, but for the text of the lessons."""

    generation: str = ""
    is_encrypted: bool = False
    items: dict[str, Item] = {}
    # The items that a server which was emptied has yet to get back.
    lost: dict[str, Item] = {}
    # The id of the last entry that was read, and the token and the entry of the last post.
    cursor: str = ""
    last_post: tuple[str, str] | None = None
    # Of the file of posts: its size, its number of lines, and when its oldest post was made.
    size: int = 0
    count: int = 0
    oldest: float | None = None
    # What that file says of tasks and of erasures, so that a take need not read it.
    ended: dict[str, str] = {}
    tombstones: list[Json] = []
    # Whether it has posts that the server has lost, and the entries on the server that hold erased text.
    has_lost_posts: bool = False
    erased_entries: list[str] = []


class Cache:
    def __init__(self, store: Store, url: str) -> None:
        self.store = store
        # Reading the whole URL needs imports that a fresh cache does not.
        project = short_hash(ascii(re.findall(r"[?&]project=([^&\s]*)", url)))
        self._host = url.rpartition("@")[2].partition("?")[0]
        self.folder = f"{CACHE}/live-{project}"
        self.outbox = Outbox(store, project)
        self.lock_timeout = disk.LOCK_SECONDS

    def path(self, file: str) -> str:
        return self.store.path(f"{self.folder}/{file}")

    def now(self) -> float:
        return self.store.caller.clock().timestamp()

    @cached_property
    def contact(self) -> Contact:
        settings = short_hash(ascii([self._host, self.store.caller.environment.get("GOLDENFISH_LIVE_KEY")]))
        body = self._load(_CONTACT)
        is_usable = body.get("settings") == settings and body.keys() == Contact.field_names.keys()
        return Contact(**body) if is_usable else Contact(settings=settings)

    def save_contact(self) -> None:
        with suppress(OSError, GoldenfishError):  # without it, the server is only asked more often
            self._save(_CONTACT, self.contact)

    @cached_property
    def state(self) -> ServerState:
        return self._read_state()

    def _read_state(self) -> ServerState:
        body = self._load(_STATE)
        try:
            for part in ("items", "lost"):
                body[part] = {name: Item(**item) for name, item in body.get(part, {}).items()}
            body.setdefault("is_encrypted", body.pop("is_sealed", False))  # as 0.1.0 named it
            return ServerState(**body)
        except TypeError:  # another version wrote it
            return ServerState()

    def item(self, sort: str, id: str) -> Item | None:
        return self.state.items.get(name_for(sort, id))

    def items(self, sort: str) -> list[Item]:
        """Those of one sort that could be read, and that have neither expired nor stopped being shared."""
        now, items = self.now(), self.state.items.values()
        return [item for item in items if item.sort == sort and item.is_shared and not item.has_expired(now)]

    def posts(self) -> list[Post]:
        return [post for _, post in _posts_in(disk.read(self.path(POSTS)) or b"")]

    def erasures(self, seen: ServerState) -> Erasures:
        """A tombstone counts from when it enters the outbox."""
        waiting = [post.record for posts in self.outbox.posts().values() for post in posts]
        return Erasures([*map(decode, seen.tombstones), *waiting])

    def size_of(self, file: str) -> int:
        try:
            return os.path.getsize(self.path(file))
        except (OSError, GoldenfishError):
            return 0

    @contextmanager
    def changing(self) -> Iterator[ServerState]:
        """Give the state as it is now, under the cache's lock, and then tidy and save it."""
        os.makedirs(folder := self.store.path(self.folder), exist_ok=True)
        with disk.locked(folder, folder=True, timeout=self.lock_timeout):
            seen = self._read_state()
            yield seen
            self._drop_expired_and_erased(seen)
            self._save(_STATE, seen)
            self.state = seen
            notes = sorted(self.items(NOTE), key=lambda item: (item.peek("created_at") or "", item.name))
            data = b"".join(orjson.dumps(item.body) + b"\n" for item in notes)
            if data != (disk.read(self.path(NOTES)) or b""):
                disk.replace(self.path(NOTES), data, durable=False)
        self.store.changes += 1

    def _drop_expired_and_erased(self, seen: ServerState) -> None:
        now, erased = self.now(), self.erasures(seen).ids
        seen.items = {name: item for name, item in seen.items.items() if not item.has_expired(now)}
        seen.lost = {
            name: item
            for name, item in seen.lost.items()
            if not item.has_expired(now) and item.peek("id") not in erased and _is_lost(item, seen.items.get(name))
        }
        for item in seen.items.values():
            if item.sort != LEASE and item.peek("id") in erased:
                item.body, item.is_erased = None, True

    def add_posts(self, seen: ServerState, arrived: list[Post], *, anew: bool) -> None:
        """`anew` says that they are all that the server has, so that it has lost any other."""
        has_tombstone = any(isinstance(post.record, Tombstone) for post in arrived)
        is_untidy = seen.count > MOST_POSTS + _SLACK or (seen.oldest or self.now()) + LIFETIME_SECONDS < self.now()
        if anew or has_tombstone or is_untidy or (arrived and seen.has_lost_posts):
            self._rewrite_posts(seen, arrived, anew=anew)
        elif arrived:
            kept = self._take_in(seen, [post for post in arrived if not post.has_expired(self.now())])
            with open(self.path(POSTS), "ab") as file:
                seen.size += file.write(_as_lines(kept))
        if has_tombstone:
            self._discard_indexes()

    def scrub(self) -> None:
        """Take out what the outbox's tombstones erase, which needs no server."""
        with self.changing() as seen:
            self._rewrite_posts(seen, [], anew=False)
            self._discard_indexes()

    def _rewrite_posts(self, seen: ServerState, arrived: list[Post], *, anew: bool) -> None:
        earlier = self.posts()
        if anew:
            for post in earlier:
                post.entry = ""
        latest = {post.token: post for post in (*earlier, *arrived)}
        posts = [post for post in latest.values() if not post.has_expired(self.now())][-MOST_POSTS:]
        seen.count, seen.oldest, seen.ended, seen.tombstones = 0, None, {}, []
        kept = self._take_in(seen, posts)
        seen.has_lost_posts = any(not post.entry for post in kept)
        data = _as_lines(kept)
        disk.replace(self.path(POSTS), data, durable=False)
        seen.size = len(data)

    def _take_in(self, seen: ServerState, posts: list[Post]) -> list[Post]:
        """Note what the posts say of tasks and erasures, and give those that are not erased."""
        seen.tombstones += [post.record.as_json() for post in posts if isinstance(post.record, Tombstone)]
        erasures, kept = self.erasures(seen), []
        for post in posts:
            if not erasures.cover(post.record):
                kept.append(post)
            elif post.entry and post.entry not in seen.erased_entries:
                seen.erased_entries.append(post.entry)
        seen.ended |= {post.record.id: post.record.status for post in kept if isinstance(post.record, Task)}
        seen.count += len(kept)
        seen.oldest = min(filter(None, [seen.oldest, *(post.at for post in kept)]), default=None)
        return kept

    def _discard_indexes(self) -> None:
        """An index keeps the text of what it has deleted. Whoever has one open goes on to read the files."""
        for name in INDEXES.values():
            folder = self.store.path(f"{CACHE}/{name}")
            with suppress(FileNotFoundError), disk.locked(folder, folder=True, timeout=disk.LOCK_SECONDS):
                clear(folder)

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


def _is_lost(item: Item, present: Item | None) -> bool:
    """Another client may have put back an older one than ours, such as the lease of a task's previous holder."""
    if not (present and present.body):
        return not present
    return present.record.rev < item.record.rev if item.sort in (NOTE, SCOPE) else present.post.at < item.post.at


def _as_lines(posts: list[Post]) -> bytes:
    return b"".join(orjson.dumps(post.as_json() | {"entry": post.entry}) + b"\n" for post in posts)


def _posts_in(data: bytes) -> Iterator[tuple[int, Post]]:
    """Yield each post with the number of its line. A line that a writer has not finished is passed over."""
    for number, line in enumerate(data.split(b"\n"), 1):
        with suppress(ValueError):
            yield number, Post.from_json(orjson.loads(line))


class _CachedFile(Origin):
    type = "live"
    share = 0.15
    file: str

    def __init__(self, cache: Cache) -> None:
        self.folder, self.cache_name = Folder(cache.store.path(cache.folder)), INDEXES[self.file]

    def signatures(self) -> dict[str, Signature]:
        path = os.path.join(self.folder.root, self.file)
        return {self.file: signature_at(path)} if os.path.isfile(path) else {}

    def parse(self, file: str, data: bytes) -> Contents:
        """The end of a task is for the plan to know, and is nothing to recall."""
        contents = Contents(path=LIVE_PATH)
        for line, post in _posts_in(data):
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


class Reads(Value):
    """Shared notes that were read at one time. By the token, the server counts that once."""

    token: str
    names: list[str]
    at: str


class Outbox:
    """A file's name starts with `project`, so that nothing meant for one project is ever sent to another."""

    def __init__(self, store: Folder, project: str) -> None:
        self._store = store
        self._prefix = f"{OUTBOXES}/{project}"

    def add(self, posts: list[Post]) -> None:
        self._store.put_lines(f"{self._prefix}-{time.time_ns()}-{new_id()}{_POSTS}", map(Post.as_bytes, posts))

    def add_reads(self, names: list[str], at: str) -> None:
        token = new_id()
        self._store.put_document(f"{self._prefix}-{token}{_READS}", Reads(token=token, names=names, at=at))

    @property
    def has_posts(self) -> bool:
        return bool(self._files(_POSTS))

    def count(self) -> int:
        return sum(map(len, self.posts().values()))

    def posts(self) -> dict[str, list[Post]]:
        """The posts in each file, oldest first."""
        return {file: self._posts_in(file) for file in self._files(_POSTS)}

    def reads(self) -> dict[str, Reads | None]:
        return {file: self._store.document(file, Reads) for file in self._files(_READS)}

    def scrub(self, tombstones: Iterable[Record]) -> None:
        """A damaged file goes whole. It would never be sent, and may hold the text."""
        erasures = Erasures(tombstones)
        for file, posts in self.posts().items():
            kept = [post for post in posts if not erasures.cover(post.record)]
            if len(kept) < len(posts) or not posts:
                self._store.put_lines(file, map(Post.as_bytes, kept))

    def _posts_in(self, file: str) -> list[Post]:
        try:
            return [Post.from_json(orjson.loads(line)) for line in self._store.lines(file)]
        except ValueError:
            self._store.warn(f"{file} is damaged, so its records will reach others only through git")
            return []

    def _files(self, ending: str) -> list[str]:
        names = (f"{OUTBOXES}/{entry.name}" for entry in self._store.entries(OUTBOXES))
        return [name for name in names if name.startswith(self._prefix) and name.endswith(ending)]
