"""One command's live store: when it syncs, and what a sync sends.

Nothing that can do without the server fails because that does. The command gets one warning, and goes on.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from goldenfish.core.errors import GoldenfishError, OutdatedError, from_os_error
from goldenfish.core.records.kinds import Note, Scope, Snapshot, folded
from goldenfish.core.records.results import Presence
from goldenfish.core.records.time import stamp
from goldenfish.live import values
from goldenfish.live.presence import Announcement, Announcer, Announcing, ServerLeases
from goldenfish.live.replica import Replica, is_later
from goldenfish.live.values import ABSENT, AGENT, LEASE, LEAVING, NOTE, SCOPE, Change, Erasures, Item, name_for
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry, is_due
from goldenfish.search.keys import ERASED, Selection, key
from goldenfish.search.origin import Origin
from goldenfish.store.renewals import start_sync
from goldenfish.store.store import Store

# How long a command waits for the server in all, before it does its work and after it has written.
READ_SECONDS, WRITE_SECONDS = 0.5, 2.0
# A server that is emptied or given a new key during a sync makes it start again.
_MOST_TRIES = 3
# Whoever took a note out of the shared notes has died, if it is still waiting to be collected after this long.
_ABANDONED_SECONDS = 60


class Live(Replica):
    def __init__(self, store: Store, url: str) -> None:
        super().__init__(store, url)
        self.leases = ServerLeases(self)

    def handoffs(self) -> list[Entry]:
        """They change too often to index."""
        items = [item for item in self.cache.items(AGENT) if item.mark != self.mark_of(item.post.sender[0])]
        return [Entry([item.post.revision], _Agents()) for item in items if _has_something(item.record)]

    def agents_at_work(self) -> list[Presence]:
        """List those that were active within a lease's time, the latest first."""
        holders = {lease.record.id: lease.mark for lease in self.cache.items(LEASE)}
        items = [
            item for item in self.cache.items(AGENT) if self.now() - item.post.at < self.store.config.lease_seconds
        ]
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
        if not self.has_news and (not announcer.has_new_tasks() or self._announce_tasks(announcer)):
            return
        self._sync_unless_paused(workspace, WRITE_SECONDS)
        if self.contact.is_reader and self.outbox.has_posts:
            workspace.warn("this user may only read the live store, so what it changes stays here and in the outbox")

    def _announce_tasks(self, announcer: Announcer) -> bool:
        """After a sync, and then work on tasks alone, one more round trip will do. Says whether that was so."""
        if not self.has_synced or self.contact.is_reader or not (announcement := announcer.of_new_tasks()):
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
        if self.is_paused:
            self.warn_of(self.contact.problem)
        else:
            self.try_to_sync(workspace, timeout, announcing)

    def try_to_sync(self, workspace: Workspace, timeout: float | None, announcing: Announcing) -> None:
        try:
            self.sync(workspace, timeout, announcing)
        except values.TooSlowError:
            if timeout is not None:
                self.sync_in_background(workspace.agent)
            self.warn_of(self.contact.problem)
        except GoldenfishError as error:
            if error.code != "busy":  # another process is syncing this cache
                self.warn_of(error.message)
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
        if names := [name_for(NOTE, id) for id in whole_ids if self.has_note(id)]:
            self._fetch(workspace, lambda: self.pull_notes(names))

    def fetch_passing(self, workspace: Workspace, criteria: Criteria) -> None:
        if self.has_synced or not ("note" in criteria.kind or criteria.type or "shared" in criteria.flag):
            return
        any_of = [[f"type:{each}" for each in criteria.type], [f"scope:{each}" for each in criteria.scope]]
        labels = [*filter(None, any_of), *([f"tag:{folded(tag)}"] for tag in criteria.tag)]
        self._fetch(workspace, lambda: self.pull_notes_with(labels, criteria.min_priority or 0))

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
                self.warn_of(error.message)
            return
        except (OutdatedError, OSError):
            pass
        self.refresh(workspace)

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
        self.has_synced, self.has_news, self.has_new_handoff = True, False, False
        self.contact.synced_at = self.now()
        self.cache.save_contact()
        if announcing != "nobody" and not workspace.caller.has_deadline:
            self._collect_notes(workspace)

    def _exchange(self, workspace: Workspace, announcing: Announcing) -> None:
        self.pull()
        announcer = Announcer(workspace, self)
        announcements = announcer.announcements(announcing)
        try:
            self._push(workspace, announcer, announcements)
        except GoldenfishError as error:
            if error.code != "read_only":
                raise
            self.contact.is_reader = True
            self.outbox.remove([*self.outbox.reads()])
        for each in announcements:
            announcer.note_made(each)

    def _push(self, workspace: Workspace, announcer: Announcer, announcements: list[Announcement]) -> None:
        """The ends of tasks go before their leases are given back, so that nobody can take one in between.

        A file leaves the outbox only once the cache has its posts, from where they can be sent to the server again.
        """
        server, writes_before = self.server, self.server.writes
        if server.rotate_key_if_due():
            self.pull()
        self._share_stored_tombstones(workspace)
        releases = announcer.releases(announcements)
        changes = [*self._repairs(), *releases, *(change for each in announcements for change in each.changes)]
        changes += [*self._settled_notes(workspace), *self._newer_scopes(workspace)]
        try:
            delivered = self._send_posts()
            if changes:
                server.change_items(changes)
        except values.FullError:
            server.change_items([change for change in changes if change.action == "remove"])
            raise
        if server.writes > writes_before:
            self.contact.is_reader = False
            self.pull()
        self.outbox.remove(delivered)

    def _share_stored_tombstones(self, workspace: Workspace) -> None:
        """Send those that erase something on the server: they came by a merge, or were made with no live store."""
        selection = Selection(having=[[ERASED]], without=[])
        count = workspace.stored.count(selection)
        if not count or self.contact.erasures_checked == (state := f"{self.cache.state.generation} {count}"):
            return
        tombstones = {entry.id: entry.head for entry in workspace.stored.find(selection)}
        erasures = Erasures(each.record for each in tombstones.values())
        records = [post.record for post in self.cache.posts()] + [item.record for item in self.cache.items(NOTE)]
        self.share([tombstones[id] for id in {*map(erasures.eraser_of, records)} if id], workspace.agent)
        self.contact.erasures_checked = state

    def _send_posts(self) -> list[str]:
        """Send the outbox, and any posts that the server has lost. Gives the names of the outbox's files."""
        server, seen = self.server, self.cache.state
        waiting, reads = self.outbox.posts(), self.outbox.reads()
        posts = [post for post in self.cache.posts() if not post.entry] if seen.has_lost_posts else []
        posts += [post for each in waiting.values() for post in each]
        if erased := seen.erased_entries:  # first, because even a full server allows it
            server.delete_entries(erased)
            with self.cache.changing() as latest:
                latest.erased_entries = [entry for entry in latest.erased_entries if entry not in erased]
        erasures, now = self.cache.erasures(seen), self.now()
        server.send_posts([post for post in posts if not erasures.cover(post.record) and not post.has_expired(now)])
        if counted := [each for each in reads.values() if each]:
            server.count_reads(counted, self.store.config.notes_promote_accesses)
        return [*waiting, *reads]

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
            item = self.item(SCOPE, entry.id)
            is_news = is_later(entry.record, item.record if item and item.body else None)
            if is_news and isinstance(entry.record, Scope) and not self.has_erased([entry.id]):
                changes.append(self.putting(entry.record, workspace.agent, is_required=False))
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


class _Agents(Origin):
    type = "live"
    is_writable = False


def _has_something(snapshot: object) -> bool:
    return isinstance(snapshot, Snapshot) and bool(snapshot.has_handoff or snapshot.recorded or snapshot.task_ids)
