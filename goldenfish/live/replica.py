"""This checkout's copy of the live store: reading it, calling the server to bring it up to date, and sharing writes."""

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from goldenfish.core import limits
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import new_id, short_hash
from goldenfish.core.records.kinds import Note, Record, Scope
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.time import seconds
from goldenfish.live import Disconnected, values
from goldenfish.live.cache import POSTS, Cache, Contact, Lessons, ServerState, SharedNotes
from goldenfish.live.values import ABSENT, ENDED, NOTE, SCOPE, Change, Item, Post, TooSlowError, name_for
from goldenfish.search.origin import Origin
from goldenfish.store import disk
from goldenfish.store.state import IDENTITY
from goldenfish.store.store import Store

if TYPE_CHECKING:
    from goldenfish.live.server import Server

# After a failure, nothing that can do without the server tries it again for this long.
_PAUSE_SECONDS = 15
# A larger write is an import or a clear-out, which would push everyone's lessons out of the stream.
_MOST_POSTS_A_WRITE = 1000
# How the warning of a failure ends.
_GOING_ON = "; going on with the files and the cache"


class Replica(Disconnected):
    """The half of a `Live` that needs no workspace. Making one reads nothing, and connects to nothing."""

    is_connected = True

    def __init__(self, store: Store, url: str) -> None:
        super().__init__(store)
        self.url = url
        self.cache = Cache(store, url)
        self.outbox, self.cache_folder, self.now = self.cache.outbox, self.cache.folder, self.cache.now
        # Whether this command has synced, and whether it has since written what the server should hear of.
        self.has_synced = False
        self.has_news = False
        self.has_new_handoff = False
        # Whether the user has just asked for this repository to use the store, whoever else does.
        self.is_joining = False
        # Why the server could not be used, once this command has waited for it as long as it ever will.
        self._failure: GoldenfishError | None = None

    def post_of(self, record: Record, agent: str) -> Post:
        return Post(Revision.of(record), (agent, self.store.branch), self.now())

    def mark_of(self, agent: str) -> str:
        """What tells an agent of this checkout from all others, even in a copy of the folder or of its container."""
        return short_hash(ascii([self._checkout, agent]))

    @cached_property
    def _checkout(self) -> list[object]:
        """A file keeps its inode when its folder is moved, and not when it is copied."""
        identity = self.store.kept_identity()
        return [identity, os.stat(self.store.path(IDENTITY)).st_ino, disk.read("/etc/hostname")]

    # Reading the cache

    @property
    def contact(self) -> Contact:
        return self.cache.contact

    def item(self, sort: str, id: str) -> Item | None:
        return self.cache.state.items.get(name_for(sort, id))

    def origins(self) -> list[Origin]:
        return [origin(self.cache) for origin in (Lessons, SharedNotes) if self.cache.size_of(origin.file)]

    def lesson_files(self) -> list[str]:
        return [self.cache.path(POSTS)]

    def versions(self) -> list[str]:
        return [item.name + item.version for item in self.cache.state.items.values()]

    def has_note(self, id: str) -> bool:
        item = self.item(NOTE, id)
        return item is not None and item.is_shared

    def has_erased(self, ids: Container[str]) -> bool:
        return any(each["id"] in ids for each in self.cache.state.tombstones)

    def with_shared_scopes(self, own: list[Scope], names: Sequence[str]) -> list[Scope]:
        latest = {scope.id: scope for scope in own}
        for scope in (item.record for item in self.cache.items(SCOPE)):
            if (
                isinstance(scope, Scope)
                and (not names or scope.name in names)
                and is_later(scope, latest.get(scope.id))
            ):
                latest[scope.id] = scope
        return [scope for scope in latest.values() if not scope.forgotten_at]

    # Writing

    def share(self, revisions: Iterable[Revision], agent: str) -> None:
        revisions, sender, now = list(revisions), (agent, self.store.branch), self.now()
        self.has_news |= any(each.record.kind in ("snapshot", "scope", "note") for each in revisions)
        self.has_new_handoff |= any(each.record.kind in ("snapshot", "tombstone") for each in revisions)
        posts = [Post(each, sender, now) for each in revisions if values.belongs_in_stream(each.record)]
        if tombstones := [post for post in posts if post.record.kind == "tombstone"]:
            self.outbox.scrub(post.record for post in tombstones)
        if len(posts) - len(tombstones) > _MOST_POSTS_A_WRITE:
            self.store.warn(f"a write of over {_MOST_POSTS_A_WRITE:,} records reaches others only through git")
            posts = tombstones
        if fitting := [post for post in posts if self._fits(post)]:
            self.outbox.add(fitting)
            self.has_news = True
        if tombstones:
            self.cache.scrub()

    def _fits(self, post: Post) -> bool:
        if post.is_too_large:
            self.store.warn(f"{post.record.id} is over {values.LARGEST_SIZE}, and reaches others only through git")
        return not post.is_too_large

    def count_reads(self, ids: Iterable[str], at: str) -> None:
        if names := [name_for(NOTE, id) for id in ids if self.has_note(id)]:
            self.outbox.add_reads(names, at)

    def share_scopes(self, scopes: list[Scope], agent: str) -> None:
        if self.has_synced:
            with suppress(GoldenfishError):
                self.change_notes(agent, scopes, ())

    def change_notes(self, agent: str, put: Iterable[Record], leaving: Iterable[str]) -> list[Note]:
        """The server keeps those that leave or are pushed out, until a sync finds them in our Gravel or Castle.

        Raises OutdatedError, with nothing changed, if another agent changed one of them first.
        """
        changes = [self.putting(record, agent) for record in put if isinstance(record, Note | Scope)]
        changes += [self._depending_on_cache("leave", NOTE, id) for id in leaving]
        has_new_note = any(each.name.startswith(NOTE) and each.if_marks == [ABSENT] for each in changes)
        with self.calling() as server:
            try:
                pushed_out = server.change_items(changes, cap=self.store.config.bubble_notes if has_new_note else None)
            except values.RefusedError:
                self.pull()
                raise
        self.has_news = True
        return [item.record for item in pushed_out if item.body and isinstance(item.record, Note)]

    def putting(self, record: Note | Scope, agent: str, *, is_required: bool = True) -> Change:
        """The change that writes a note or a scope, provided that the server has it as the cache does."""
        change = self._depending_on_cache("put", record.kind, record.id)
        change.post, change.mark, change.is_required = self.post_of(record, agent), new_id(), is_required
        if change.post.is_too_large:
            raise limits.too_large(f"a shared {record.kind}", values.LARGEST_SIZE)
        if isinstance(record, Note):
            known = self.item(NOTE, record.id)
            if record.access_count != (known.reads if known and known.is_shared else 0):
                change.reads = record.access_count
            if record.expires_at and not self.store.config.keeps_note(record):
                change.seconds = seconds(record.expires_at) - self.now()
        return change

    def _depending_on_cache(self, action: str, sort: str, id: str) -> Change:
        mark = known.mark if (known := self.item(sort, id)) else ABSENT
        return Change(action=action, name=name_for(sort, id), if_marks=[mark], is_required=True)

    # Bringing the cache up to date

    def pull(self) -> None:
        with self.cache.changing() as seen:
            server = self.server
            server.greet(was_encrypted=seen.is_encrypted)
            was_emptied = server.generation != seen.generation
            items = server.read_items({} if was_emptied else seen.items, all=True)
            self._pull_posts(seen, anew=was_emptied)
            if was_emptied:
                seen.lost |= {name: item for name, item in seen.items.items() if item.body}
            # The server lists no task that has ended, and a claim that met one has noted it here.
            seen.items = {name: item for name, item in seen.items.items() if item.mark == ENDED} | items
            seen.generation, seen.is_encrypted = server.generation, server.keyring.has_keys

    def _pull_posts(self, seen: ServerState, *, anew: bool) -> None:
        """Read on from the cursor. If the server has lost the last post that was seen, it may have lost any."""
        anew = anew or self.cache.size_of(POSTS) != seen.size
        anew = anew or bool(seen.last_post and not self.server.still_has(*seen.last_post))
        if anew:
            seen.cursor, seen.last_post = "", None
        arrived = []
        for entry, value in self.server.entries_after(seen.cursor):
            seen.cursor = entry
            if post := self.server.post_in(entry, value):
                arrived.append(post)
                seen.last_post = post.token, entry
        self.cache.add_posts(seen, arrived, anew=anew)

    def pull_notes(self, names: list[str]) -> None:
        """Bring just these notes up to date, in one round trip."""
        with self.cache.changing() as seen:
            known = {name: seen.items.pop(name) for name in names if name in seen.items}
            seen.items |= self.server.read_items(known, names=names)

    def pull_notes_with(self, labels: list[list[str]], priority: int) -> None:
        """Fetch the notes that the server's index sets select, and check those that the cache has already."""
        with self.cache.changing() as seen:
            known = {name: seen.items.pop(name) for name, item in list(seen.items.items()) if item.sort == NOTE}
            seen.items |= self.server.read_notes(known, labels, priority)

    # Calling the server

    @cached_property
    def server(self) -> "Server":
        from goldenfish.live.server import Server  # a command with a fresh cache does without it and its libraries

        return Server(self.url, self.cache, is_joining=self.is_joining)

    @property
    def is_paused(self) -> bool:
        return bool(self.contact.problem) and 0 <= self.now() - self.contact.failed_at < _PAUSE_SECONDS

    @contextmanager
    def calling(self, timeout: float | None = None) -> Iterator["Server"]:
        """Use the server, waiting for `timeout` seconds in all if that is given, and remember how that went."""
        if self._failure:
            self._take_back_warning()
            raise self._failure
        try:
            server = self.server
            server.connection.seconds_left = timeout
            self.cache.lock_timeout = disk.LOCK_SECONDS if timeout is None else timeout
            if not server.generation:
                server.greet(was_encrypted=self.cache.state.is_encrypted)
            yield server
        except GoldenfishError as error:
            if error.code in ("live_unavailable", "bad_config", "missing_extra"):
                self._failure = error if timeout is None or not isinstance(error, TooSlowError) else None
                self.contact.failed_at = self.now()
                self._note_problem(error.message)
            raise
        server.report_faults()
        if self.contact.problem:
            self._note_problem("")

    def _note_problem(self, problem: str) -> None:
        self._take_back_warning()
        self.contact.problem = problem
        self.cache.save_contact()

    def warn_of(self, problem: str) -> None:
        self.store.warn(problem + _GOING_ON)

    def raise_any_misconfiguration(self) -> None:
        """A wrong key or URL is no outage, and waiting will not fix it."""
        if self._failure and self._failure.code != "live_unavailable":
            self._take_back_warning()
            raise self._failure

    def _take_back_warning(self) -> None:
        with suppress(ValueError):
            self.store.caller.warnings.remove(self.contact.problem + _GOING_ON)


def is_later(record: Record, other: Record | None) -> bool:
    return not other or (record.rev, seconds(record.updated_at)) > (other.rev, seconds(other.updated_at))
