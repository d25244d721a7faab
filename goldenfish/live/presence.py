"""Who works on what: each agent's leases, and what the server is told of its task tree and handoff."""

from contextlib import suppress
from typing import TYPE_CHECKING, Literal, NamedTuple

from goldenfish.core.errors import GoldenfishError, OutdatedError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Snapshot, Task, is_ended_task
from goldenfish.core.records.revisions import name_of
from goldenfish.core.records.time import parse_duration, seconds
from goldenfish.core.records.values import Json, to_json, to_plain
from goldenfish.core.text.rewriting import with_texts_changed
from goldenfish.live import values
from goldenfish.live.values import ABSENT, AGENT, ENDED, LARGEST_BYTES, LEASE, Change, Item, name_for, unavailable
from goldenfish.protocol.gravel.handoff import Handoff, read_drafts, saved_here
from goldenfish.protocol.live_store import Leases
from goldenfish.protocol.workspace import Workspace
from goldenfish.store.bubbles import Bubble, all_bubbles
from goldenfish.store.renewals import plan_renewal

if TYPE_CHECKING:
    from goldenfish.live.client import Live

# How long an agent's handoff waits for someone to carry on from it.
_HANDOFF_SECONDS = 7 * 24 * 3600
# In characters: the most that is sent of a title, and of each text in a handoff that is too large to send whole.
_LONGEST_TEXT = 1000
# The parts of a Bubble that are sent. Its dialogue and its notes never are.
_TREE = ("tasks", "current", "scope")
# A busy agent renews its leases when this much of their time has passed, if it has not synced anyway.
_RENEWAL_SHARE = 0.25

# Which of this checkout's agents the server is told of. Only the caller's leases are ever extended.
Announcing = Literal["nobody", "caller", "everyone"]


class ServerLeases(Leases):
    """An agent has a lease on each task in its Bubble. Only `claim` asks the server. The rest goes by the cache."""

    def __init__(self, live: "Live") -> None:
        self._live = live
        # The tasks that this command has asked the server for, and has not been refused.
        self._claimed: set[str] = set()

    def holder_of(self, id: str, agent: str) -> str | None:
        lease = self._lease_on(id)
        if not lease or lease.mark in (ENDED, self._live.mark_of(agent)):
            return None
        return name_of(lease.post.sender) if lease.body else "another agent"

    def end_of(self, id: str) -> Task | None:
        status = self._live.cache.state.ended.get(id)
        if not status and (lease := self._lease_on(id)) and lease.mark == ENDED:
            status = "done"
        return Task(id=id).but(status=status) if status else None

    def lost(self, bubble: Bubble) -> dict[str, str]:
        lost = {}
        for task in bubble.tasks:
            if holder := self.holder_of(task.id, bubble.agent):
                lost[task.id] = f"the lease on task {task.id} was lost, and it is now held by {holder}"
            elif ended := self.end_of(task.id):
                lost[task.id] = f"the lease on task {task.id} was lost, and it is already {ended.status} elsewhere"
        return lost

    def _lease_on(self, id: str) -> Item | None:
        seen, name = self._live.cache.state, name_for(LEASE, id)
        lease = seen.lost.get(name) or seen.items.get(name)
        return lease if lease and not lease.has_expired(self._live.now()) else None

    def ids_held_or_ended(self) -> list[str]:
        cache = self._live.cache
        return [*(lease.peek("id") for lease in cache.items(LEASE)), *cache.state.ended]

    def with_progress_of_others(self, task: Task) -> Task:
        for presence in self._live.cache.items(AGENT):
            if task.id in (presence.peek("task_ids") or ()) and (theirs := presence.tasks.task(task.id)):
                attempts = [*task.attempts, *(each for each in theirs.attempts if each not in task.attempts)]
                finished = [*task.finished, *(each for each in theirs.finished if each not in task.finished)]
                task = task.but(attempts=attempts, finished=finished)
        return task

    def leasing(self, id: str, agent: str, seconds: float, *, is_required: bool = False) -> Change:
        """The change that takes or renews a lease, unless another agent has it or the task has ended."""
        # Its holder's presence has the task itself.
        post, mark = self._live.post_of(Task(id=id, title="A lease"), agent), self._live.mark_of(agent)
        lease = Change(action="put", name=name_for(LEASE, id), post=post, mark=mark, seconds=seconds)
        lease.if_marks, lease.is_required = [ABSENT, mark], is_required
        return lease

    def claim(self, ids: list[str], agent: str, seconds: float) -> bool:
        if not self.are_confirmed or not (ids := [id for id in ids if id not in self._claimed]):
            return True
        with self._live.calling() as server:
            self._claimed.update(ids)
            try:
                server.change_items([self.leasing(id, agent, seconds, is_required=True) for id in ids])
                if not server.is_replicated():
                    raise unavailable("no replica confirmed the take, so a failover could give it to another agent too")
            except OutdatedError:
                self._claimed.difference_update(ids)
            # The cache then says who was first, and can put our leases back if the server loses them.
            server.pull_items([name_for(LEASE, id) for id in ids])
        return self._claimed.issuperset(ids)

    def give_back_unsaved(self, bubble: Bubble) -> None:
        """If this fails too, the agent's next sync gives them back."""
        ids, self._claimed = [id for id in self._claimed if not bubble.task(id)], set()
        if ids:
            marks = [self._live.mark_of(bubble.agent)]
            undoing = [Change(action="remove", name=name_for(LEASE, id), if_marks=marks) for id in ids]
            with suppress(GoldenfishError, OutdatedError):
                self._live.server.change_items(undoing)


class Announcement(NamedTuple):
    bubble: Bubble
    renewed_at: float
    changes: list[Change]


class Announcer:
    """Works out what the server should be told of this checkout's agents."""

    def __init__(self, workspace: Workspace, live: "Live") -> None:
        self._workspace, self._live = workspace, live
        self._lease_seconds = workspace.config.lease_seconds

    def is_fresh(self, moment: float) -> bool:
        """Whether something was done within a cache's lifetime."""
        max_age = parse_duration(self._workspace.config.live_max_age, "live.max_age", may_be_zero=True)
        return 0 <= self._live.now() - moment < max_age.total_seconds()

    def needs_renewal(self) -> bool:
        announced_at, _ = self._live.contact.last_announced(self._workspace.agent)
        return bool(self._workspace.bubble.tasks) and self._until_renewal(announced_at) <= 0

    def _until_renewal(self, announced_at: float) -> float:
        return announced_at + _RENEWAL_SHARE * self._lease_seconds - self._live.now()

    def has_new_tasks(self) -> bool:
        return self._live.contact.last_announced(self._workspace.agent)[1] != _digest_of(self._workspace.bubble)

    def announcements(self, announcing: Announcing) -> list[Announcement]:
        """The caller is at work now. Another agent of this checkout was last at work when it last wrote or synced."""
        workspace, live = self._workspace, self._live
        if announcing == "nobody":
            return []
        if announcing == "caller" and self._is_up_to_date():
            return [Announcement(workspace.bubble, live.contact.last_announced(workspace.agent)[0], [])]
        active = {workspace.agent: (workspace.bubble, live.now())}
        if announcing == "everyone" or live.cache.state.lost:
            for bubble in all_bubbles(workspace.store):
                active_at = max(seconds(bubble.active_at), live.contact.last_announced(bubble.agent)[0])
                active.setdefault(bubble.agent, (bubble, active_at))
        return [self._announcement(bubble, active_at) for bubble, active_at in active.values()]

    def _is_up_to_date(self) -> bool:
        """Every other agent fetches an announcement, so the same one is not made twice within a cache's lifetime."""
        live, agent, tasks = self._live, self._workspace.agent, self._workspace.bubble.tasks
        is_recent = self.is_fresh(live.contact.last_announced(agent)[0]) and not self.needs_renewal()
        is_same = not self.has_new_tasks() and not live.has_new_handoff
        items = [live.cache.item(AGENT, live.mark_of(agent)), *(live.cache.item(LEASE, task.id) for task in tasks)]
        return is_recent and is_same and all(items) and not live.cache.state.lost

    def _announcement(self, bubble: Bubble, active_at: float) -> Announcement:
        idle, changes = self._live.now() - active_at, []
        if idle < self._lease_seconds:
            lost = self._live.leases.lost(bubble)
            ours = [task.id for task in bubble.tasks if task.id not in lost]
            changes += [self._live.leases.leasing(id, bubble.agent, self._lease_seconds - idle) for id in ours]
        if idle < _HANDOFF_SECONDS:
            changes.append(self._putting(self._as_snapshot(bubble), bubble, active_at))
        return Announcement(bubble, active_at, changes)

    def of_new_tasks(self) -> Announcement | None:
        """What to tell of the caller's Bubble, where that has only gained tasks or progress.

        This needs nothing of the store's index, which a write has just made stale. With None, a whole sync is needed.
        """
        live, bubble, agent = self._live, self._workspace.bubble, self._workspace.agent
        earlier = live.cache.item(AGENT, live.mark_of(agent))
        leased = {lease.peek("id") for lease in live.cache.items(LEASE) if lease.mark == live.mark_of(agent)}
        if not (earlier and earlier.body and bubble.tasks and all(map(bubble.task, leased))):
            return None
        assert isinstance(earlier.record, Snapshot)
        new = [task.id for task in bubble.tasks if task.id not in leased]
        changes = [self._live.leases.leasing(id, agent, self._lease_seconds) for id in new]
        changes.append(self._putting(earlier.record, bubble, live.now()))
        return Announcement(bubble, live.contact.last_announced(agent)[0], changes)

    def note_made(self, announcement: Announcement) -> None:
        bubble, at = announcement.bubble, announcement.renewed_at
        self._live.contact.announced[bubble.agent] = at, _digest_of(bubble)
        plan_renewal(self._live.store.root, bubble.agent, self._until_renewal(at) if bubble.tasks else None)

    def releases(self, announced: list[Announcement]) -> list[Change]:
        """Give back the leases on tasks that have left their Bubbles.

        Another process may have claimed a task and not yet saved its Bubble. It holds the store's lock for both, so the
        Bubbles are read again under that lock. A crash may also have come between a task's end and the outbox.
        """
        workspace, live = self._workspace, self._live
        bubbles = {live.mark_of(each.bubble.agent): each.bubble for each in announced}
        leases = [lease for lease in live.cache.items(LEASE) if lease.mark in bubbles]
        idle = [lease for lease in leases if not bubbles[lease.mark].task(lease.record.id)]
        if not idle:
            return []
        with workspace.store.locked():
            in_hand = {(each.agent, task.id) for each in all_bubbles(workspace.store) for task in each.tasks}
            idle = [lease for lease in idle if (bubbles[lease.mark].agent, lease.record.id) not in in_hand]
            stored = workspace.stored.get_many(lease.record.id for lease in idle)
            revisions = [each for entry in stored.values() for each in entry.revisions if each.record.kind == "task"]
            live.share(revisions, workspace.agent)  # which sends only the stubs of those that have ended
        # A task that was never in git has no stub, but another agent may have seen it in a handoff.
        ended = {name_for(LEASE, id) for id, entry in stored.items() if is_ended_task(entry.record)}
        finishing = [Change(action="finish", name=name, seconds=values.LIFETIME_SECONDS) for name in ended]
        return finishing + [lease.removal() for lease in idle if lease.name not in ended]

    def _as_snapshot(self, bubble: Bubble) -> Snapshot:
        """All that another agent needs to carry on, but for the tasks in hand: those last saved, and the handoff."""
        workspace, cache = self._workspace, self._live.cache
        erasures, author = cache.erasures(cache.state), getattr(workspace.store.worktree, "author", None)
        saved = [each for each in saved_here(workspace) if (each.agent, each.author) == (bubble.agent, author)]
        saved = [each for each in saved if not erasures.cover(each)]
        last = next((each for each in saved if each.task_ids or not each.is_automatic), None)
        written = next((each for each in saved if each.has_handoff), Snapshot())
        draft = Snapshot(
            id=last.id if last else short_hash([self._live.mark_of(bubble.agent), len(saved)]),
            agent=bubble.agent,
            title=last.title if last else f"Session of {bubble.agent}",
            task_ids=last.task_ids if last else [],
            bubble={name: value for name, value in last.bubble.items() if name in _TREE} if last else {},
            recorded=_last_recorded(workspace, bubble.agent, saved),
        )
        if _have_ended(workspace, written.task_ids):
            return draft
        return draft.but(done=written.done, next=written.next, unsure=written.unsure)

    def _putting(self, draft: Snapshot, bubble: Bubble, active_at: float) -> Change:
        """The change that sends an agent's snapshot, with any tasks that are in hand, and with no secret."""
        live = self._live
        draft = draft.but(created_at=bubble.active_at, branch=live.store.branch, scope=bubble.scope or "")
        if bubble.tasks:
            tree = to_plain({name: getattr(bubble, name) for name in _TREE})
            title = _root_of(bubble).title[:_LONGEST_TEXT]
            draft = draft.but(title=title, task_ids=[task.id for task in bubble.tasks], bubble=tree)
        post, mark = live.post_of(self._workspace.new(_within_limit(draft)), bubble.agent), live.mark_of(bubble.agent)
        post.at, seconds_left = active_at, active_at + _HANDOFF_SECONDS - live.now()
        return Change(action="put", name=name_for(AGENT, mark), post=post, mark=mark, seconds=seconds_left)


def _root_of(bubble: Bubble) -> Task:
    """The task in hand's furthest ancestor in the Bubble."""
    task = bubble.task(bubble.current) or bubble.tasks[0]
    for _ in bubble.tasks:
        task = bubble.task(task.parent) or task
    return task


def _have_ended(workspace: Workspace, ids: list[str]) -> bool:
    stored = workspace.stored.get_many(ids)
    return bool(ids) and all(id in stored and stored[id].record.has_ended() for id in ids)


def _last_recorded(workspace: Workspace, agent: str, saved: list[Snapshot]) -> Json:
    """A session that is killed leaves only its draft."""
    drafts = [draft for draft in read_drafts(workspace.store) if draft.worktree == workspace.store.worktree_key]
    handoffs = [*drafts, *(Handoff.from_json(each.recorded) for each in saved)]
    telling = [each for each in handoffs if each.agent == agent and not each.is_trivial]
    body: Json = to_plain(max(telling, key=lambda each: each.active_at, default={}))
    return body


def _within_limit(snapshot: Snapshot) -> Snapshot:
    """Long logs are cut short. If that is not enough the tasks are left out, and their leases still hold."""
    if len(to_json(snapshot)) > LARGEST_BYTES // 2:
        snapshot = with_texts_changed(snapshot, lambda _field, text: text[:_LONGEST_TEXT])
    return snapshot if len(to_json(snapshot)) <= LARGEST_BYTES // 2 else snapshot.but(bubble={}, task_ids=[])


def _digest_of(bubble: Bubble) -> str:
    return short_hash([bubble.current, bubble.scope, [(task.id, task.rev, task.status) for task in bubble.tasks]])
