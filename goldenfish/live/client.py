"""One command's live store: what it reads from the cache, and when it calls the server.

Nothing that can do without the server fails because that does. The command gets one warning, and goes on.
"""

import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from goldenfish.core.errors import GoldenfishError, OutdatedError, from_os_error
from goldenfish.core.records.decode import decode
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Note, Record, Scope, folded
from goldenfish.core.records.results import Presence
from goldenfish.core.records.revisions import Revision, Sender
from goldenfish.live import Disconnected, mark_as_remote, marks_of, presence, sync
from goldenfish.live.cache import POSTS, Cache, Contact, Lessons, Outbox, ServerState, SharedNotes
from goldenfish.live.values import (
    LARGEST_BYTES,
    LARGEST_KILOBYTES,
    LEAVING,
    NOTE,
    SCOPE,
    Erasures,
    Item,
    Post,
    TooSlowError,
    belongs_in_stream,
    name_for,
)
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry
from goldenfish.search.origin import Origin
from goldenfish.store import disk
from goldenfish.store.renewals import start_sync
from goldenfish.store.state import IDENTITY
from goldenfish.store.store import Store

if TYPE_CHECKING:
    from goldenfish.live.server import Server

# After a failure, nothing that can do without the server tries it again for this long.
_PAUSE_SECONDS = 15
# A larger write is an import or a clear-out, which would push everyone's lessons out of the stream.
_MOST_POSTS_A_WRITE = 1000
# How long a command waits for the server in all, before it does its work and after it has written.
READ_SECONDS, WRITE_SECONDS = 0.5, 2.0


class Live(Disconnected):
    """Making one reads nothing, and connects to nothing."""

    is_connected = True

    def __init__(self, store: Store, url: str) -> None:
        super().__init__(store)
        self.url = url
        # Reading the whole URL needs imports that a fresh cache does not.
        project = short_hash(ascii(re.findall(r"[?&]project=([^&\s]*)", url)))
        self.outbox = Outbox(store, project)
        self.cache = Cache(store, project)
        self.cache_folder = self.cache.folder
        self.leases: presence.ServerLeases = presence.ServerLeases(self)
        # Whether this command has synced, and whether it has since written what the server should hear of.
        self.has_synced = False
        self.has_news = False
        self.has_new_handoff = False
        # Whether the user has just asked for this repository to use the store, whoever else does.
        self.is_joining = False
        # Why the server could not be used, once this command has waited for it as long as it ever will.
        self._failure: GoldenfishError | None = None
        self._timeout: float | None = None

    def now(self) -> float:
        return self.store.caller.clock().timestamp()

    def sender(self, agent: str) -> Sender:
        return agent, self.store.branch

    def mark_of(self, agent: str) -> str:
        """What tells an agent of this checkout from all others, even in a copy of the folder or of its container."""
        return short_hash(ascii([self._checkout, agent]))

    @cached_property
    def _checkout(self) -> list[object]:
        """A file keeps its inode when its folder is moved, and not when it is copied."""
        identity = self.store.kept_identity()
        return [identity, os.stat(self.store.path(IDENTITY)).st_ino, disk.read("/etc/hostname")]

    def erasures(self, seen: ServerState) -> Erasures:
        """A tombstone counts from when it enters the outbox."""
        waiting = [post.record for posts in self.outbox.posts().values() for post in posts]
        return Erasures([*map(decode, seen.tombstones), *waiting])

    def note(self, id: str) -> Item | None:
        item = self.cache.state.items.get(name_for(NOTE, id))
        return item if item and item.body and item.mark != LEAVING else None

    # Reading the cache

    def origins(self) -> list[Origin]:
        return [origin for origin in (Lessons(self.cache), SharedNotes(self.cache)) if not origin.is_empty]

    def lesson_files(self) -> list[str]:
        return [self.cache.path(POSTS)]

    def versions(self) -> list[str]:
        return [item.name + item.version for item in self.cache.state.items.values()]

    def has_note(self, id: str) -> bool:
        return self.note(id) is not None

    def has_erased(self, ids: Container[str]) -> bool:
        return any(each["id"] in ids for each in self.cache.state.tombstones)

    def with_shared_scopes(self, own: list[Scope], names: Sequence[str]) -> list[Scope]:
        latest = {scope.id: scope for scope in own}
        for scope in (item.record for item in self.cache.items(SCOPE, self.now())):
            if not isinstance(scope, Scope) or (names and scope.name not in names):
                continue
            if sync.is_later(scope, latest.get(scope.id)):
                latest[scope.id] = scope
        return [scope for scope in latest.values() if not scope.forgotten_at]

    def handoffs(self) -> list[Entry]:
        return presence.handoffs_of_others(self)

    def agents_at_work(self, workspace: Workspace) -> list[Presence]:
        return presence.agents_at_work(workspace, self)

    # Writing

    def count_reads(self, ids: Iterable[str], at: str) -> None:
        if names := [name_for(NOTE, id) for id in ids if self.note(id)]:
            self.outbox.add_reads(names, at)

    def change_notes(self, agent: str, put: Iterable[Record], leaving: Iterable[str]) -> list[Note]:
        return sync.change_notes(self, agent, put=put, leaving=leaving)

    def note_items(self, items: list[Item]) -> None:
        sync.note_items(self, items)

    def share_scopes(self, scopes: list[Scope], agent: str) -> None:
        if self.has_synced:
            with suppress(GoldenfishError):
                sync.change_notes(self, agent, put=scopes)

    def share(self, revisions: Iterable[Revision], agent: str) -> None:
        revisions, now = list(revisions), self.now()
        self.has_news |= any(each.record.kind in ("snapshot", "scope", "note") for each in revisions)
        self.has_new_handoff |= any(each.record.kind in ("snapshot", "tombstone") for each in revisions)
        posts = [Post(each, self.sender(agent), now) for each in revisions if belongs_in_stream(each.record)]
        if erases := any(post.record.kind == "tombstone" for post in posts):
            self.outbox.scrub(post.record for post in posts)
        if sum(post.record.kind != "tombstone" for post in posts) > _MOST_POSTS_A_WRITE:
            self.store.warn(f"a write of over {_MOST_POSTS_A_WRITE:,} records reaches others only through git")
            posts = [post for post in posts if post.record.kind == "tombstone"]
        if fitting := [post for post in posts if self._fits(post)]:
            self.outbox.add(fitting)
            self.has_news = True
        if erases:
            sync.scrub_cache(self)

    def _fits(self, post: Post) -> bool:
        if len(post.as_bytes()) <= LARGEST_BYTES:
            return True
        self.store.warn(f"{post.record.id} is over {LARGEST_KILOBYTES} KB, and reaches others only through git")
        return False

    # Deciding when to sync

    def keep_up(self, workspace: Workspace, *, is_at_work: bool = True) -> None:
        contact = self.contact
        is_fresh = 0 <= self.now() - contact.synced_at < presence.max_age(workspace) and not contact.problem
        is_waiting = not contact.is_reader and self.outbox.has_posts
        if not is_fresh or is_waiting or (is_at_work and presence.needs_renewal(workspace, self)):
            self.try_to_sync(workspace, READ_SECONDS, "caller" if is_at_work else "nobody")

    def refresh(self, workspace: Workspace, *, needs_server: bool = False) -> None:
        self.try_to_sync(workspace, None if needs_server else READ_SECONDS)

    def after_writing(self, workspace: Workspace) -> None:
        announced = self.contact.announced.get(workspace.agent, (0, ""))[1]
        if not self.has_news and announced == presence.digest_of(workspace.bubble):
            return
        if sync.announce_tasks(workspace, self, WRITE_SECONDS):
            return
        self.try_to_sync(workspace, WRITE_SECONDS)
        if self.contact.is_reader and self.outbox.has_posts:
            workspace.warn("this user may only read the live store, so what it changes stays here and in the outbox")

    def try_to_sync(
        self,
        workspace: Workspace,
        timeout: float | None,
        announcing: presence.Announcing = "caller",
        *,
        even_if_paused: bool = False,
    ) -> None:
        """With no `timeout`, the caller needs the server, and so tries even one that has just failed."""
        if self.is_paused and timeout is not None and not even_if_paused:
            self.warn_of_problem()
            return
        try:
            sync.sync(workspace, self, timeout, announcing)
        except TooSlowError:
            if timeout is not None:
                self.sync_in_background(workspace.agent)
            self.warn_of_problem()
        except GoldenfishError as error:
            if error.code != "busy":  # another process is syncing this cache
                self.warn_of_problem(error)
        except OSError as error:
            workspace.warn(f"the live store's cache cannot be brought up to date: {from_os_error(error).message}")

    def sync_in_background(self, agent: str) -> None:
        start_sync(self.store.root, agent, self.store.caller.environment)

    def fetch_named(self, workspace: Workspace, ids: Sequence[str]) -> None:
        if self.has_synced:
            return
        try:
            whole_ids = [workspace.everywhere.resolve(id).id for id in ids]
        except GoldenfishError as error:
            if error.code == "not_found":  # it may be new on the server
                self.refresh(workspace)
            return
        if names := [name_for(NOTE, id) for id in whole_ids if self.note(id)]:
            self._fetch(workspace, lambda: sync.pull_notes(self, names))

    def fetch_passing(self, workspace: Workspace, criteria: Criteria) -> None:
        if self.has_synced or not ("note" in criteria.kind or criteria.type or "shared" in criteria.flag):
            return
        any_of = [[f"type:{each}" for each in criteria.type], [f"scope:{each}" for each in criteria.scope]]
        labels = [*filter(None, any_of), *([f"tag:{folded(tag)}"] for tag in criteria.tag)]
        self._fetch(workspace, lambda: sync.pull_notes_with(self, labels, criteria.min_priority or 0))

    def _fetch(self, workspace: Workspace, fetch: Callable[[], None]) -> None:
        """What an emptied server lacks has been lost, not removed, and only a whole sync can tell and put it back."""
        if self.is_paused:
            return
        try:
            with self.calling(READ_SECONDS) as server:
                if server.generation == self.cache.state.generation:
                    fetch()
                    return
        except GoldenfishError as error:
            if error.code != "busy":
                self.warn_of_problem(error)
            return
        except (OutdatedError, OSError):
            pass
        self.refresh(workspace)

    # Calling the server

    @cached_property
    def server(self) -> "Server":
        from goldenfish.live.server import Server

        return Server(self.url, self.store.caller, self._admit)

    def _admit(self, on_server: set[str]) -> set[str]:
        """An emptied server is still for the repositories that it was for, and a new one is for the first to come."""
        contact = self.contact
        ours, theirs = marks_of(self.store, contact.marks), on_server or {*contact.repositories}
        contact.marks, contact.repositories = sorted(ours), sorted(theirs)
        if theirs and theirs.isdisjoint(ours) and not self.is_joining:
            message = f"the live store's project {self.server.address.project} belongs to another repository"
            hint = "Unset GOLDENFISH_LIVE here, or name another project. To share it, run `fish live connect URL`."
            raise GoldenfishError("bad_config", message, hint)
        contact.repositories = sorted({*theirs, *ours, mark_as_remote(self.store)})
        return {*contact.repositories}

    @cached_property
    def contact(self) -> Contact:
        host = self.url.rpartition("@")[2].partition("?")[0]
        return self.cache.contact(short_hash(ascii([host, self.store.caller.environment.get("GOLDENFISH_LIVE_KEY")])))

    @property
    def is_paused(self) -> bool:
        return bool(self.contact.problem) and 0 <= self.now() - self.contact.failed_at < _PAUSE_SECONDS

    @property
    def lock_timeout(self) -> float:
        return disk.LOCK_SECONDS if self._timeout is None else self._timeout

    @contextmanager
    def calling(self, timeout: float | None = None) -> Iterator["Server"]:
        """Use the server, waiting for `timeout` seconds in all if that is given, and remember how that went."""
        if self._failure:
            self._take_back_warning()
            raise self._failure
        try:
            server = self.server
            self._timeout = server.connection.seconds_left = timeout
            if not server.generation:
                server.greet(was_encrypted=self.cache.state.is_encrypted)
            yield server
        except OutdatedError:
            raise
        except GoldenfishError as error:
            if error.code in ("live_unavailable", "bad_config", "missing_extra"):
                self._note_failure(error, is_final=timeout is None or not isinstance(error, TooSlowError))
            raise
        server.report_faults()
        if self.contact.problem:
            self._take_back_warning()
            self.contact.problem = ""
            self.cache.save_contact(self.contact)

    def _note_failure(self, error: GoldenfishError, *, is_final: bool) -> None:
        self._take_back_warning()
        self._failure = error if is_final else None
        self.contact.failed_at, self.contact.problem = self.now(), error.message
        self.cache.save_contact(self.contact)

    def warn_of_problem(self, error: GoldenfishError | None = None) -> None:
        self.store.warn(_warning(error.message if error else self.contact.problem))

    def raise_any_misconfiguration(self) -> None:
        """A wrong key or URL is no outage, and waiting will not fix it."""
        if self._failure and self._failure.code != "live_unavailable":
            self._take_back_warning()
            raise self._failure

    def _take_back_warning(self) -> None:
        if (warning := _warning(self.contact.problem)) in self.store.caller.warnings:
            self.store.caller.warnings.remove(warning)


def _warning(problem: str) -> str:
    return f"{problem}; going on with the files and the cache"
