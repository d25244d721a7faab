"""One command's live store: reading the cache, sharing writes, and when and what it syncs.

Nothing that can do without the server fails because that does. The command gets one warning, and goes on.
"""

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from goldenfish.core import limits
from goldenfish.core.errors import GoldenfishError, OutdatedError, from_os_error
from goldenfish.core.records.ids import new_id, short_hash
from goldenfish.core.records.kinds import Note, Record, Scope, Snapshot
from goldenfish.core.records.results import Presence
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.time import seconds, stamp
from goldenfish.live import Disconnected, values
from goldenfish.live.cache import POSTS, Cache, Contact, Lessons, SharedNotes
from goldenfish.live.presence import Announcement, Announcer, Announcing, ServerLeases
from goldenfish.live.values import ABSENT, AGENT, LEASE, LEAVING, NOTE, SCOPE, Change, Item, Post, is_later, name_for
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry, Origin, is_due
from goldenfish.search.keys import ERASED, Selection, key
from goldenfish.store import disk
from goldenfish.store.renewals import start_sync
from goldenfish.store.state import IDENTITY
from goldenfish.store.store import Store

if TYPE_CHECKING:
    from goldenfish.live.server import Server

# How long a command waits for the server in all, before it does its work and after it has written.
READ_SECONDS, WRITE_SECONDS = 0.5, 2.0
# A server that is emptied or given a new key during a sync makes it start again.
_MOST_TRIES = 3
# Whoever took a note out of the shared notes has died, if it is still waiting to be collected after this long.
_ABANDONED_SECONDS = 60
# After a failure, nothing that can do without the server tries it again for this long.
_PAUSE_SECONDS = 15
# A larger write is an import or a clear-out, which would push everyone's lessons out of the stream.
_MOST_POSTS_A_WRITE = 1000
# How the warning of a failure ends.
_GOING_ON = "; going on with the files and the cache"


class Live(Disconnected):
    """Making one reads nothing, and connects to nothing.

    `is_joining` says that the user has just asked for this repository to use the store, whoever else does.
    """

    leases: ServerLeases

    def __init__(self, store: Store, url: str, *, is_joining: bool = False) -> None:
        self.store, self.url, self._is_joining = store, url, is_joining
        self.cache, self.leases = Cache(store, url), ServerLeases(self)
        self.outbox, self.cache_folder, self.now = self.cache.outbox, self.cache.folder, self.cache.now
        # Whether this command has synced, and whether it has since written what the server should hear of.
        self._has_synced = self._has_news = self.has_new_handoff = False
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

    def origins(self) -> list[Origin]:
        return [origin(self.cache) for origin in (Lessons, SharedNotes) if self.cache.size_of(origin.file)]

    def lesson_files(self) -> list[str]:
        return [self.cache.path(POSTS)]

    def versions(self) -> list[str]:
        return [item.name + item.version for item in self.cache.state.items.values()]

    def has_note(self, id: str) -> bool:
        item = self.cache.item(NOTE, id)
        return item is not None and item.is_shared

    def has_erased(self, ids: Container[str]) -> bool:
        return any(each["id"] in ids for each in self.cache.state.tombstones)

    def with_shared_scopes(self, own: list[Scope], names: Sequence[str]) -> list[Scope]:
        latest = {scope.id: scope for scope in own}
        shared = [item.record for item in self.cache.items(SCOPE) if not names or item.peek("name") in names]
        latest |= {each.id: each for each in shared if isinstance(each, Scope) and is_later(each, latest.get(each.id))}
        return [scope for scope in latest.values() if not scope.forgotten_at]

    def handoffs(self) -> list[Entry]:
        """They change too often to index."""
        items = [item for item in self.cache.items(AGENT) if item.mark != self.mark_of(item.post.sender[0])]
        return [Entry([item.post.revision], _Agents()) for item in items if _has_something(item.record)]

    def agents_at_work(self) -> list[Presence]:
        """List those that were active within a lease's time, the latest first."""
        holders = {lease.record.id: lease.mark for lease in self.cache.items(LEASE)}
        since = self.now() - self.store.config.lease_seconds
        items = [item for item in self.cache.items(AGENT) if item.post.at > since]
        return [self._presence(item, holders) for item in sorted(items, key=lambda item: -item.post.at)]

    def _presence(self, item: Item, holders: dict[str, str]) -> Presence:
        (agent, branch), tree = item.post.sender, item.tasks
        held = [task for task in tree.tasks if holders.get(task.id) == item.mark]
        return Presence(
            agent=agent,
            branch=branch,
            task=next((task for task in held if task.id == tree.current), next(iter(held), None)),
            is_here=item.mark == self.mark_of(agent),
            scope=item.record.scope or None,
            author=item.record.author,
            active_at=stamp(datetime.fromtimestamp(item.post.at, UTC)),
        )

    # Writing

    def share(self, revisions: Iterable[Revision], agent: str) -> None:
        revisions, sender, now = list(revisions), (agent, self.store.branch), self.now()
        self._has_news |= any(each.record.kind in ("snapshot", "scope", "note") for each in revisions)
        self.has_new_handoff |= any(each.record.kind in ("snapshot", "tombstone") for each in revisions)
        posts = [Post(each, sender, now) for each in revisions if values.belongs_in_stream(each.record)]
        if tombstones := [post for post in posts if post.record.kind == "tombstone"]:
            self.outbox.scrub(post.record for post in tombstones)
        if len(posts) - len(tombstones) > _MOST_POSTS_A_WRITE:
            self.store.warn(f"a write of over {_MOST_POSTS_A_WRITE:,} records reaches others only through git")
            posts = tombstones
        for post in posts:
            if post.is_too_large:
                self.store.warn(f"{post.record.id} is over {values.LARGEST_SIZE}, and reaches others only through git")
        if fitting := [post for post in posts if not post.is_too_large]:
            self.outbox.add(fitting)
            self._has_news = True
        if tombstones:
            self.cache.scrub()

    def count_reads(self, ids: Iterable[str], at: str) -> None:
        if names := [name_for(NOTE, id) for id in ids if self.has_note(id)]:
            self.outbox.add_reads(names, at)

    def share_scopes(self, scopes: list[Scope], agent: str) -> None:
        if self._has_synced:
            with suppress(GoldenfishError):
                self.change_notes(agent, scopes, ())

    def change_notes(self, agent: str, put: Iterable[Record], leaving: Iterable[str]) -> list[Note]:
        """The server keeps those that leave or are pushed out, until a sync finds them in our Gravel or Castle.

        Raises OutdatedError, with nothing changed, if another agent changed one of them first.
        """
        changes = [self._putting(record, agent) for record in put if isinstance(record, Note | Scope)]
        changes += [self._depending_on_cache("leave", NOTE, id) for id in leaving]
        has_new_note = any(each.name.startswith(NOTE) and each.if_marks == [ABSENT] for each in changes)
        with self.calling() as server:
            try:
                pushed_out = server.change_items(changes, cap=self.store.config.bubble_notes if has_new_note else None)
            except OutdatedError:
                server.pull()
                raise
        self._has_news = True
        return [item.record for item in pushed_out if item.body and isinstance(item.record, Note)]

    def _putting(self, record: Note | Scope, agent: str, *, is_required: bool = True) -> Change:
        """The change that writes a note or a scope, provided that the server has it as the cache does."""
        change = self._depending_on_cache("put", record.kind, record.id)
        change.post, change.mark, change.is_required = self.post_of(record, agent), new_id(), is_required
        if change.post.is_too_large:
            raise limits.too_large(f"a shared {record.kind}", values.LARGEST_SIZE)
        if isinstance(record, Note):
            known = self.cache.item(NOTE, record.id)
            if record.access_count != (known.reads if known and known.is_shared else 0):
                change.reads = record.access_count
            if record.expires_at and not self.store.config.keeps_note(record):
                change.seconds = seconds(record.expires_at) - self.now()
        return change

    def _depending_on_cache(self, action: str, sort: str, id: str) -> Change:
        mark = known.mark if (known := self.cache.item(sort, id)) else ABSENT
        return Change(action=action, name=name_for(sort, id), if_marks=[mark], is_required=True)

    # Deciding when to sync

    def keep_up(self, workspace: Workspace, *, is_at_work: bool = True) -> None:
        announcer, contact = Announcer(workspace, self), self.contact
        is_fresh = announcer.is_fresh(contact.synced_at) and not contact.problem
        is_waiting = not contact.is_reader and self.outbox.has_posts
        if not is_fresh or is_waiting or (is_at_work and announcer.needs_renewal()):
            self._sync_unless_paused(workspace, READ_SECONDS, "caller" if is_at_work else "nobody")

    def refresh(self, workspace: Workspace, *, needs_server: bool = False) -> None:
        if needs_server:
            self.try_to_sync(workspace, None, "caller")
        else:
            self._sync_unless_paused(workspace, READ_SECONDS)

    def after_writing(self, workspace: Workspace) -> None:
        announcer = Announcer(workspace, self)
        if not self._has_news and (not announcer.has_new_tasks() or self._announce_tasks(announcer)):
            return
        self._sync_unless_paused(workspace, WRITE_SECONDS)
        if self.contact.is_reader and self.outbox.has_posts:
            workspace.warn("this user may only read the live store, so what it changes stays here and in the outbox")

    def _announce_tasks(self, announcer: Announcer) -> bool:
        """After a sync, and then work on tasks alone, one more round trip will do. Says whether that was so."""
        if not self._has_synced or self.contact.is_reader or not (announcement := announcer.of_new_tasks()):
            return False
        try:
            with self.calling(WRITE_SECONDS) as server:
                server.change_items(announcement.changes)
        except (OutdatedError, GoldenfishError):
            return False
        announcer.note_made(announcement)
        self.cache.save_contact()
        return True

    def _sync_unless_paused(self, workspace: Workspace, timeout: float, announcing: Announcing = "caller") -> None:
        if self._is_paused:
            self.store.warn(self.contact.problem + _GOING_ON)
        else:
            self.try_to_sync(workspace, timeout, announcing)

    def try_to_sync(self, workspace: Workspace, timeout: float | None, announcing: Announcing) -> None:
        try:
            self.sync(workspace, timeout, announcing)
        except GoldenfishError as error:
            if isinstance(error, values.TooSlowError) and timeout is not None:
                self.sync_in_background(workspace.agent)
            if error.code != "busy":  # another process is syncing this cache
                self.store.warn(error.message + _GOING_ON)
        except OSError as error:
            workspace.warn(f"the live store's cache cannot be brought up to date: {from_os_error(error).message}")

    def sync_in_background(self, agent: str) -> None:
        start_sync(self.store.root, agent, self.store.caller.environment)

    def fetch_named(self, workspace: Workspace, ids: Sequence[str]) -> None:
        if self._has_synced:
            return
        try:
            may_be_shared = any(self.has_note(workspace.everywhere.resolve(id).id) for id in ids)
        except GoldenfishError as error:
            may_be_shared = error.code == "not_found"  # it may be new on the server
        if may_be_shared:
            self.refresh(workspace)

    def fetch_passing(self, workspace: Workspace, criteria: Criteria) -> None:
        """What an emptied server lacks has been lost, not removed, and only a whole sync can tell and put it back."""
        is_of_notes = "note" in criteria.kind or criteria.type or "shared" in criteria.flag
        if self._has_synced or self._is_paused or not is_of_notes:
            return
        with suppress(OutdatedError, OSError, GoldenfishError), self.calling(READ_SECONDS) as server:
            if server.generation == self.cache.state.generation:
                server.pull_notes(criteria)
                return
        self.refresh(workspace)  # after a failure, this only warns

    # One sync

    def sync(self, workspace: Workspace, timeout: float | None = None, announcing: Announcing = "everyone") -> None:
        """Read the server into the cache, tell it what it lacks, and read back what came of that."""
        with self.calling(timeout):
            for _ in range(_MOST_TRIES):
                with suppress(OutdatedError):
                    self._exchange(workspace, announcing)
                    break
            else:
                raise values.unavailable("it keeps being emptied")
        self._has_synced, self._has_news, self.has_new_handoff = True, False, False
        self.contact.synced_at = self.now()
        self.cache.save_contact()
        if announcing != "nobody" and not workspace.caller.has_deadline:
            self._collect_notes(workspace)

    def _exchange(self, workspace: Workspace, announcing: Announcing) -> None:
        self.server.pull()
        announcer = Announcer(workspace, self)
        announcements = announcer.announcements(announcing)
        try:
            self._push(workspace, announcer, announcements)
        except GoldenfishError as error:
            if error.code != "read_only":
                raise
            self.contact.is_reader = True
            self.store.delete(*self.outbox.reads())
        for each in announcements:
            announcer.note_made(each)

    def _push(self, workspace: Workspace, announcer: Announcer, announcements: list[Announcement]) -> None:
        """The ends of tasks go before their leases are given back, so that nobody can take one in between.

        A file leaves the outbox only once the cache has its posts, from where they can be sent to the server again.
        """
        server, writes_before = self.server, self.server.writes
        if server.rotate_key_if_due():
            server.pull()
        self._share_stored_tombstones(workspace)
        releases = announcer.releases(announcements)
        changes = [*self._repairs(), *releases, *(change for each in announcements for change in each.changes)]
        changes += [*self._settled_notes(workspace), *self._newer_scopes(workspace)]
        try:
            delivered = server.send_outbox()
            if changes:
                server.change_items(changes)
        except values.FullError:
            server.change_items([change for change in changes if change.action == "remove"])
            raise
        if server.writes > writes_before:
            self.contact.is_reader = False
            server.pull()
        self.store.delete(*delivered)

    def _share_stored_tombstones(self, workspace: Workspace) -> None:
        """Send those that erase something on the server: they came by a merge, or were made with no live store."""
        selection = Selection(having=[[ERASED]], without=[])
        count = workspace.stored.count(selection)
        if not count or self.contact.erasures_checked == (state := f"{self.cache.state.generation} {count}"):
            return
        tombstones = {entry.id: entry.head for entry in workspace.stored.find(selection)}
        erasures = values.Erasures(each.record for each in tombstones.values())
        records = [post.record for post in self.cache.posts()] + [item.record for item in self.cache.items(NOTE)]
        self.share([tombstones[id] for id in {*map(erasures.eraser_of, records)} if id], workspace.agent)
        self.contact.erasures_checked = state

    def _repairs(self) -> list[Change]:
        """Give an emptied server back every item that this cache knew, others' leases too, and remove the erased."""
        seen, changes = self.cache.state, []
        for name, item in seen.lost.items():
            present = seen.items.get(name)
            changes.append(item.putting_back(self.now(), if_mark=present.mark if present else ABSENT))
        return changes + [item.removal() for item in seen.items.values() if item.is_erased]

    def _settled_notes(self, workspace: Workspace) -> list[Change]:
        """Remove the notes that are safely in this store: promoted, dropped, or pushed out by the cap."""
        notes = self._notes()
        stored = workspace.stored.get_many(item.peek("id") for item in notes)
        here = [(item, entry.record) for item in notes if (entry := stored.get(item.peek("id")))]
        return [item.removal() for item, record in here if record.rev >= item.record.rev]

    def _newer_scopes(self, workspace: Workspace) -> list[Change]:
        """Send the scopes that were made or changed here while the server was away, or before there was one."""
        changes = []
        for entry in workspace.stored.having(key("kind", "scope")):
            item = self.cache.item(SCOPE, entry.id)
            is_news = is_later(entry.record, item.record if item and item.body else None)
            if is_news and isinstance(entry.record, Scope) and not self.has_erased([entry.id]):
                changes.append(self._putting(entry.record, workspace.agent, is_required=False))
        return changes

    def _collect_notes(self, workspace: Workspace) -> None:
        """Bring into Gravel the shared notes that are worth keeping and have fallen due, and the abandoned ones."""
        now, due, abandoned = self.now(), [], []
        for item in self._notes():
            if item.mark == LEAVING:
                abandoned += [item.record] if now - item.seen_at > _ABANDONED_SECONDS else []
            elif item.peek("expires_at") and isinstance(note := item.record, Note):
                due += [note] if is_due(note, now) and workspace.config.keeps_note(note) else []
        if not (due or abandoned) or self.contact.is_reader:
            return
        with workspace.writing():
            try:
                if due:
                    self.change_notes(workspace.agent, (), leaving=[note.id for note in due])
            except (OutdatedError, GoldenfishError):  # another agent was first, or the next sync will try again
                due = []
            workspace.save([*abandoned, *(workspace.revise(note, expires_at=None) for note in due)])

    def _notes(self) -> list[Item]:
        return [item for item in self.cache.state.items.values() if item.sort == NOTE and item.body]

    # Calling the server

    @cached_property
    def server(self) -> "Server":
        from goldenfish.live.server import Server  # a command with a fresh cache does without it and its libraries

        return Server(self.url, self.cache, is_joining=self._is_joining)

    @property
    def _is_paused(self) -> bool:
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
                self._failure = error if timeout is None or not isinstance(error, values.TooSlowError) else None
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

    def raise_any_misconfiguration(self) -> None:
        """A wrong key or URL is no outage, and waiting will not fix it."""
        if self._failure and self._failure.code != "live_unavailable":
            self._take_back_warning()
            raise self._failure

    def _take_back_warning(self) -> None:
        with suppress(ValueError):
            self.store.caller.warnings.remove(self.contact.problem + _GOING_ON)


class _Agents(Origin):
    type = "live"
    is_writable = False


def _has_something(snapshot: object) -> bool:
    return isinstance(snapshot, Snapshot) and bool(snapshot.has_handoff or snapshot.recorded or snapshot.task_ids)
