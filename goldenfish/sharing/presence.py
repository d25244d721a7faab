"""Telling the live store who works on what: each agent's leases, task tree, scope and last handoff."""

from typing import NamedTuple

import orjson

from goldenfish.catalog.keys import key
from goldenfish.live.items import AGENT, LEASE, Change, name_for, removal
from goldenfish.live.link import Live
from goldenfish.live.posts import LARGEST_BYTES, Post
from goldenfish.live.pulling import erasures_known
from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import Snapshot, Task, is_ended_task
from goldenfish.records.revisions import Revision
from goldenfish.records.time import seconds
from goldenfish.records.values import Json, to_json
from goldenfish.session.handoff.drafts import read_drafts
from goldenfish.session.handoff.state import Handoff
from goldenfish.sharing.timing import Announcing, digest_of, lease_seconds
from goldenfish.store.bubbles import Bubble, all_bubbles
from goldenfish.tank import Tank

# How long an agent's handoff waits for someone to carry on from it.
_LIFETIME_SECONDS = 7 * 24 * 3600
# In characters: the most that is sent of a title, and of each text in a handoff that is too large to send whole.
_LONGEST_TEXT = 1000


class Announcement(NamedTuple):
    agent: str
    active_at: float
    digest: str
    task_ids: list[str]
    changes: list[Change]


def announcements(tank: Tank, live: Live, announcing: Announcing) -> list[Announcement]:
    """The caller is at work now. Another agent of this checkout was last at work when it last wrote or synced."""
    if announcing == "nobody":
        return []
    active = {tank.agent: (tank.bubble, live.now())}
    if announcing == "everyone" or live.mirror.sighting.lost:
        for bubble in all_bubbles(tank.store):
            active_at = max(seconds(bubble.active_at), live.contact.announced.get(bubble.agent, (0, ""))[0])
            active.setdefault(bubble.agent, (bubble, active_at))
    return [_announcement(tank, live, bubble, active_at) for bubble, active_at in active.values()]


def _announcement(tank: Tank, live: Live, bubble: Bubble, active_at: float) -> Announcement:
    agent, idle, ids = bubble.agent, live.now() - active_at, [task.id for task in bubble.tasks]
    changes = []
    if idle < lease_seconds(tank):
        ours = [id for id in ids if not live.leases.holder_of(id, agent) and not live.leases.end_of(id)]
        changes += [live.leases.leasing(id, agent, lease_seconds(tank) - idle) for id in ours]
    if idle < _LIFETIME_SECONDS:
        mark = live.mark_of(agent)
        post = Post(Revision.of(_as_snapshot(tank, live, bubble)), live.sender(agent), active_at)
        name = name_for(AGENT, mark)
        changes.append(Change(action="put", name=name, post=post, mark=mark, seconds=_LIFETIME_SECONDS - idle))
    return Announcement(agent, active_at, digest_of(bubble), ids, changes)


def releases(tank: Tank, live: Live, announced: list[Announcement]) -> list[Change]:
    """Give back the leases on tasks that have left their Bubbles.

    Another process may have claimed a task and not yet saved its Bubble. It holds the store's lock for both, so the
    Bubbles are read again under that lock. A crash may also have come between a task's end and the outbox.
    """
    held = {live.mark_of(each.agent): each for each in announced}
    leases = [lease for lease in live.mirror.items(LEASE, live.now()) if lease.mark in held]
    idle = [lease for lease in leases if lease.record.id not in held[lease.mark].task_ids]
    if not idle:
        return []
    with tank.store.locked():
        in_hand = {(each.agent, task.id) for each in all_bubbles(tank.store) for task in each.tasks}
        idle = [lease for lease in idle if (held[lease.mark].agent, lease.record.id) not in in_hand]
        for entry in tank.stored.get_many(lease.record.id for lease in idle).values():
            if stub := next((each for each in entry.revisions if _is_stub(each)), None):
                live.share([stub], tank.agent)
    return [removal(lease) for lease in idle]


def _is_stub(revision: Revision) -> bool:
    return is_ended_task(revision.record) and not revision.record.title


def _as_snapshot(tank: Tank, live: Live, bubble: Bubble) -> Snapshot:
    """All that another agent needs to carry on: the tasks in hand or else those last saved, and the last handoff."""
    erasures, author = erasures_known(live, live.mirror.sighting), getattr(tank.store.worktree, "author", None)
    saved = [each for each in tank.stored.live(Snapshot, key("agent", bubble.agent)) if each.author == author]
    saved = sorted((each for each in saved if not erasures.cover(each)), key=lambda each: -seconds(each.created_at))
    last = next((each for each in saved if each.task_ids or not each.is_automatic), None)
    written = next((each for each in saved if each.has_handoff), Snapshot())
    tree = orjson.loads(to_json({"tasks": bubble.tasks, "current": bubble.current, "scope": bubble.scope}))
    if last and not bubble.tasks:
        tree = {name: last.bubble[name] for name in tree if name in last.bubble}
    draft = Snapshot(
        id=last.id if last else short_hash([live.mark_of(bubble.agent), len(saved)]),
        created_at=bubble.active_at,
        agent=bubble.agent,
        branch=tank.store.branch,
        scope=bubble.scope or "",
        title=(_root_title(bubble) or (last.title if last else f"Session of {bubble.agent}"))[:_LONGEST_TEXT],
        task_ids=[task.id for task in bubble.tasks] or (last.task_ids if last else []),
        bubble=tree,
        recorded=_last_recorded(tank, bubble.agent, saved),
    )
    if not _have_ended(tank, written.task_ids):
        draft = draft.but(done=written.done, next=written.next, unsure=written.unsure)
    return tank.new(_within_limit(draft))


def _root_title(bubble: Bubble) -> str | None:
    task: Task | None = bubble.task(bubble.current) or next(iter(bubble.tasks), None)
    for _ in bubble.tasks:
        task = (task and bubble.task(task.parent)) or task
    return task.title if task else None


def _have_ended(tank: Tank, ids: list[str]) -> bool:
    stored = tank.stored.get_many(ids)
    return bool(ids) and all(id in stored and stored[id].record.has_ended() for id in ids)


def _last_recorded(tank: Tank, agent: str, saved: list[Snapshot]) -> Json:
    """A session that is killed leaves only its draft."""
    handoffs = [*read_drafts(tank.store), *(Handoff.from_json(each.recorded) for each in saved)]
    telling = [each for each in handoffs if each.agent == agent and not each.is_trivial]
    body: Json = orjson.loads(to_json(max(telling, key=lambda each: each.active_at, default={})))
    return body


def _within_limit(snapshot: Snapshot) -> Snapshot:
    """Long logs are cut short. If that is not enough the tasks are left out, and their leases still hold."""
    from goldenfish.text.rewriting import with_texts_changed

    if len(to_json(snapshot)) > LARGEST_BYTES // 2:
        snapshot = with_texts_changed(snapshot, lambda _field, text: text[:_LONGEST_TEXT])
    return snapshot if len(to_json(snapshot)) <= LARGEST_BYTES // 2 else snapshot.but(bubble={}, task_ids=[])
