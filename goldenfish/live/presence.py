"""Who works on what: telling the server of each agent's leases, task tree and handoff, and reading those of others."""

from contextlib import suppress
from typing import TYPE_CHECKING, Literal, NamedTuple

import orjson

from goldenfish.core.errors import GoldenfishError, OutdatedError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Snapshot, Task, is_ended_task
from goldenfish.core.records.results import Presence
from goldenfish.core.records.revisions import Revision, name_of
from goldenfish.core.records.time import parse_duration, seconds
from goldenfish.core.records.values import Json, to_json
from goldenfish.core.text.rewriting import with_texts_changed
from goldenfish.live import operations
from goldenfish.live.values import (
    ABSENT,
    AGENT,
    ENDED,
    LARGEST_BYTES,
    LEASE,
    LIFETIME_SECONDS,
    Change,
    Item,
    Post,
    as_item,
    name_for,
    removal,
    unavailable,
)
from goldenfish.protocol.gravel.handoff import Handoff, read_drafts, saved_here
from goldenfish.protocol.live_store import Leases
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.search.origin import Origin
from goldenfish.store.bubbles import Bubble, all_bubbles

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
        # The tasks that this command has asked the server for, and those that it was given.
        self._claimed: list[str] = []
        self._won: set[str] = set()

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

    def are_held(self, bubble: Bubble) -> bool:
        """Whether somebody has a lease on each task in a Bubble."""
        return all(name_for(LEASE, task.id) in self._live.cache.state.items for task in bubble.tasks)

    def _lease_on(self, id: str) -> Item | None:
        seen, name = self._live.cache.state, name_for(LEASE, id)
        lease = seen.lost.get(name) or seen.items.get(name)
        return lease if lease and not lease.has_expired(self._live.now()) else None

    def ids_held_or_ended(self) -> list[str]:
        cache = self._live.cache
        return [*(lease.peek("id") for lease in cache.items(LEASE, self._live.now())), *cache.state.ended]

    def with_progress_of_others(self, task: Task) -> Task:
        for presence in self._live.cache.items(AGENT, self._live.now()):
            if task.id in (presence.peek("task_ids") or ()) and (theirs := presence.tasks.task(task.id)):
                attempts = [*task.attempts, *(each for each in theirs.attempts if each not in task.attempts)]
                finished = [*task.finished, *(each for each in theirs.finished if each not in task.finished)]
                task = task.but(attempts=attempts, finished=finished)
        return task

    def leasing(self, id: str, agent: str, seconds: float, *, is_required: bool = False) -> Change:
        """The change that takes or renews a lease, unless another agent has it or the task has ended."""
        live, mark = self._live, self._live.mark_of(agent)
        # Its holder's presence has the task itself.
        post = Post(Revision.of(Task(id=id, title="A lease")), live.sender(agent), live.now())
        lease = Change(action="put", name=name_for(LEASE, id), post=post, mark=mark, seconds=seconds)
        lease.if_marks, lease.is_required = [ABSENT, mark], is_required
        return lease

    def claim(self, ids: list[str], agent: str, seconds: float) -> bool:
        if not self.are_confirmed or not (ids := [id for id in ids if id not in self._won]):
            return True
        leases = [self.leasing(id, agent, seconds, is_required=True) for id in ids]
        with self._live.calling() as server:
            self._claimed += ids
            try:
                operations.change_items(server, leases)
            except operations.RefusedError as refusal:
                self._live.note_items(refusal.in_the_way)
                return False
            if not server.is_replicated():
                raise unavailable("no replica confirmed the take, so a failover could give it to another agent too")
            # From the cache, they can be put back if the server loses them.
            self._live.note_items([as_item(lease, self._live.now()) for lease in leases])
        self._won.update(ids)
        return True

    def give_back_unsaved(self, bubble: Bubble) -> None:
        """If this fails too, the agent's next sync gives them back."""
        ids, self._claimed = [id for id in self._claimed if not bubble.task(id)], []
        self._won.difference_update(ids)
        if ids:
            marks = [self._live.mark_of(bubble.agent)]
            undoing = [Change(action="remove", name=name_for(LEASE, id), if_marks=marks) for id in ids]
            with suppress(GoldenfishError, OutdatedError):
                operations.change_items(self._live.server, undoing)


class Announcement(NamedTuple):
    agent: str
    active_at: float
    digest: str
    task_ids: list[str]
    changes: list[Change]


def announcements(workspace: Workspace, live: "Live", announcing: Announcing) -> list[Announcement]:
    """The caller is at work now. Another agent of this checkout was last at work when it last wrote or synced."""
    if announcing == "nobody":
        return []
    if announcing == "caller" and _is_up_to_date(workspace, live):
        announced_at, digest = live.contact.announced[workspace.agent]
        return [Announcement(workspace.agent, announced_at, digest, [task.id for task in workspace.bubble.tasks], [])]
    active = {workspace.agent: (workspace.bubble, live.now())}
    if announcing == "everyone" or live.cache.state.lost:
        for bubble in all_bubbles(workspace.store):
            active_at = max(seconds(bubble.active_at), live.contact.announced.get(bubble.agent, (0, ""))[0])
            active.setdefault(bubble.agent, (bubble, active_at))
    return [_announcement(workspace, live, bubble, active_at) for bubble, active_at in active.values()]


def _is_up_to_date(workspace: Workspace, live: "Live") -> bool:
    """Every other agent fetches an announcement, so the same one is not made twice within a cache's lifetime."""
    announced_at, digest = live.contact.announced.get(workspace.agent, (0, ""))
    is_recent = 0 <= live.now() - announced_at < max_age(workspace) and not needs_renewal(workspace, live)
    is_same = digest == digest_of(workspace.bubble) and not live.has_new_handoff
    seen = live.cache.state
    is_there = name_for(AGENT, live.mark_of(workspace.agent)) in seen.items and live.leases.are_held(workspace.bubble)
    return is_recent and is_same and is_there and not seen.lost


def _announcement(workspace: Workspace, live: "Live", bubble: Bubble, active_at: float) -> Announcement:
    agent, idle, ids = bubble.agent, live.now() - active_at, [task.id for task in bubble.tasks]
    changes = []
    if idle < lease_seconds(workspace):
        ours = [id for id in ids if not live.leases.holder_of(id, agent) and not live.leases.end_of(id)]
        changes += [live.leases.leasing(id, agent, lease_seconds(workspace) - idle) for id in ours]
    if idle < _HANDOFF_SECONDS:
        changes.append(_putting(live, agent, _as_snapshot(workspace, live, bubble), active_at))
    return Announcement(agent, active_at, digest_of(bubble), ids, changes)


def _putting(live: "Live", agent: str, snapshot: Snapshot, active_at: float) -> Change:
    mark, post = live.mark_of(agent), Post(Revision.of(snapshot), live.sender(agent), active_at)
    seconds_left = active_at + _HANDOFF_SECONDS - live.now()
    return Change(action="put", name=name_for(AGENT, mark), post=post, mark=mark, seconds=seconds_left)


def with_new_tasks(workspace: Workspace, live: "Live") -> list[Change] | None:
    """The changes that tell the server of the caller's Bubble, where that has only gained tasks or progress.

    This needs nothing of the store's index, which a write has just made stale. None means that a whole sync is needed.
    """
    bubble, mark = workspace.bubble, live.mark_of(workspace.agent)
    earlier = live.cache.state.items.get(name_for(AGENT, mark))
    leased = {lease.peek("id") for lease in live.cache.items(LEASE, live.now()) if lease.mark == mark}
    if not (earlier and earlier.body and bubble.tasks and all(map(bubble.task, leased))):
        return None
    assert isinstance(earlier.record, Snapshot)
    snapshot = _with_tasks(workspace, earlier.record, bubble)
    new = [task.id for task in bubble.tasks if task.id not in leased]
    leases = [live.leases.leasing(id, workspace.agent, lease_seconds(workspace)) for id in new]
    return [*leases, _putting(live, workspace.agent, snapshot, live.now())]


def releases(workspace: Workspace, live: "Live", announced: list[Announcement]) -> list[Change]:
    """Give back the leases on tasks that have left their Bubbles.

    Another process may have claimed a task and not yet saved its Bubble. It holds the store's lock for both, so the
    Bubbles are read again under that lock. A crash may also have come between a task's end and the outbox.
    """
    held = {live.mark_of(each.agent): each for each in announced}
    leases = [lease for lease in live.cache.items(LEASE, live.now()) if lease.mark in held]
    idle = [lease for lease in leases if lease.record.id not in held[lease.mark].task_ids]
    if not idle:
        return []
    with workspace.store.locked():
        in_hand = {(each.agent, task.id) for each in all_bubbles(workspace.store) for task in each.tasks}
        idle = [lease for lease in idle if (held[lease.mark].agent, lease.record.id) not in in_hand]
        stored = workspace.stored.get_many(lease.record.id for lease in idle)
        live.share([each for entry in stored.values() for each in entry.revisions if _is_stub(each)], workspace.agent)
    ended = {id for id, entry in stored.items() if is_ended_task(entry.record)}
    return [_finishing(lease) if lease.record.id in ended else removal(lease) for lease in idle]


def _finishing(lease: Item) -> Change:
    """A task that was never stored has no stub, but another agent may have seen it in a handoff."""
    return Change(action="finish", name=lease.name, seconds=LIFETIME_SECONDS)


def _is_stub(revision: Revision) -> bool:
    return is_ended_task(revision.record) and not revision.record.title


def _as_snapshot(workspace: Workspace, live: "Live", bubble: Bubble) -> Snapshot:
    """All that another agent needs to carry on: the tasks in hand or else those last saved, and the last handoff."""
    erasures, author = live.erasures(live.cache.state), getattr(workspace.store.worktree, "author", None)
    saved = [each for each in saved_here(workspace) if (each.agent, each.author) == (bubble.agent, author)]
    saved = [each for each in saved if not erasures.cover(each)]
    last = next((each for each in saved if each.task_ids or not each.is_automatic), None)
    written = next((each for each in saved if each.has_handoff), Snapshot())
    draft = Snapshot(
        id=last.id if last else short_hash([live.mark_of(bubble.agent), len(saved)]),
        agent=bubble.agent,
        title=last.title if last else f"Session of {bubble.agent}",
        task_ids=last.task_ids if last else [],
        bubble={name: value for name, value in last.bubble.items() if name in _TREE} if last else {},
        recorded=_last_recorded(workspace, bubble.agent, saved),
    )
    if not _have_ended(workspace, written.task_ids):
        draft = draft.but(done=written.done, next=written.next, unsure=written.unsure)
    return _with_tasks(workspace, draft, bubble)


def _with_tasks(workspace: Workspace, draft: Snapshot, bubble: Bubble) -> Snapshot:
    """Put in the tasks that are in hand, if there are any, and take any secret out."""
    draft = draft.but(created_at=bubble.active_at, branch=workspace.store.branch, scope=bubble.scope or "")
    if bubble.tasks:
        tree = orjson.loads(to_json({name: getattr(bubble, name) for name in _TREE}))
        title = _root_of(bubble).title[:_LONGEST_TEXT]
        draft = draft.but(title=title, task_ids=[task.id for task in bubble.tasks], bubble=tree)
    return workspace.new(_within_limit(draft))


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
    body: Json = orjson.loads(to_json(max(telling, key=lambda each: each.active_at, default={})))
    return body


def _within_limit(snapshot: Snapshot) -> Snapshot:
    """Long logs are cut short. If that is not enough the tasks are left out, and their leases still hold."""
    if len(to_json(snapshot)) > LARGEST_BYTES // 2:
        snapshot = with_texts_changed(snapshot, lambda _field, text: text[:_LONGEST_TEXT])
    return snapshot if len(to_json(snapshot)) <= LARGEST_BYTES // 2 else snapshot.but(bubble={}, task_ids=[])


def needs_renewal(workspace: Workspace, live: "Live") -> bool:
    announced_at = live.contact.announced.get(workspace.agent, (0, ""))[0]
    return bool(workspace.bubble.tasks) and live.now() - announced_at >= renewal_seconds(workspace)


def renewal_seconds(workspace: Workspace) -> float:
    return _RENEWAL_SHARE * lease_seconds(workspace)


def digest_of(bubble: Bubble) -> str:
    return short_hash([bubble.current, bubble.scope, [(task.id, task.rev, task.status) for task in bubble.tasks]])


def max_age(workspace: Workspace) -> float:
    return parse_duration(workspace.config.live_max_age, "live.max_age", may_be_zero=True).total_seconds()


def lease_seconds(workspace: Workspace) -> float:
    return parse_duration(workspace.config.bubble_lease, "bubble.lease").total_seconds()


def agents_at_work(workspace: Workspace, live: "Live") -> list[Presence]:
    """List those that were active within a lease's time, the latest first."""
    now, found = live.now(), []
    holders = {lease.record.id: lease.mark for lease in live.cache.items(LEASE, now)}
    for item in sorted(live.cache.items(AGENT, now), key=lambda item: -item.post.at):
        if now - item.post.at < lease_seconds(workspace):
            agent, branch = item.post.sender
            tree = item.tasks
            held = [task for task in tree.tasks if holders.get(task.id) == item.mark]
            task = next((task for task in held if task.id == tree.current), next(iter(held), None))
            about: Json = {
                "scope": item.record.scope or None,
                "author": item.record.author,
                "active_at": item.post.stamp,
            }
            is_here = item.mark == live.mark_of(agent)
            found.append(Presence(agent=agent, branch=branch, task=task, is_here=is_here, **about))
    return found


class _Agents(Origin):
    type = "live"
    is_writable = False


def handoffs_of_others(live: "Live") -> list[Entry]:
    """Give one for each agent in another checkout that has something to hand over. They change too often to index."""
    items = [item for item in live.cache.items(AGENT, live.now()) if item.mark != live.mark_of(item.post.sender[0])]
    entries = [Entry([item.post.revision], _Agents()) for item in items]
    return [entry for entry in entries if _has_something(entry.record)]


def _has_something(snapshot: object) -> bool:
    return isinstance(snapshot, Snapshot) and bool(snapshot.has_handoff or snapshot.recorded or snapshot.task_ids)
