"""Sessions: saving the Bubble with a handoff, ending it, and carrying on from a snapshot."""

from datetime import datetime, timedelta

import orjson

from goldenfish.bubble.notes import sweep_notes
from goldenfish.bubble.plan import Plan
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import ERASED, GONE, Selection, key
from goldenfish.errors import GoldenfishError
from goldenfish.flows.forgetting import page_out, roll_up, store_pages
from goldenfish.flows.input import admit
from goldenfish.flows.overflow import settle
from goldenfish.gravel.summarizer import Summarizer, extract
from goldenfish.records.kinds import SESSIONS, Note, Record, Snapshot, Task
from goldenfish.records.time import seconds, stamp
from goldenfish.records.values import to_json
from goldenfish.store.bubbles import Bubble
from goldenfish.tank import Tank


def save(plan: Plan, draft: Snapshot) -> tuple[Snapshot, str]:
    """Write a snapshot, and give it with its path."""
    tank, bubble = plan.tank, plan.bubble
    # What travels through git is the plan and the handoff. Dialogue and notes stay on this machine.
    kept = (
        Bubble(agent=tank.agent, tasks=bubble.tasks, current=bubble.current, scope=bubble.scope)
        if draft.shared
        else bubble
    )
    focus = bubble.task(bubble.current) or next(iter(bubble.tasks), None)
    title = [focus, *plan.ancestors(focus)][-1].title if focus else f"Session of {tank.agent}"
    saved = {"task_ids": [task.id for task in bubble.tasks], "bubble": orjson.loads(to_json(kept))}
    snapshot = tank.new(draft.but(title=title, agent=tank.agent, branch=tank.store.branch, **saved))
    taken = {entry.record.created_at for entry in newest_first(tank)}
    while snapshot.created_at in taken:  # two saves within one tick of the clock must still have an order
        snapshot.created_at = stamp(datetime.fromisoformat(snapshot.created_at or "") + timedelta(milliseconds=1))
    path = tank.save([snapshot])[0].path
    bubble.snapshot = snapshot.id if snapshot.has_handoff else bubble.snapshot
    return snapshot, path


def end(tank: Tank, draft: Snapshot) -> tuple[Snapshot, str, list[str], list[str]]:
    """Save, and empty the Bubble into Gravel. Gives the snapshot, its path, the pages and the deferred tasks."""
    summarize = Summarizer(tank)
    if summarize.command:
        page_out(tank.bubble, tank.bubble.turns, summarize)
    with tank.writing():
        plan = Plan(tank)
        tank.cleaned(draft)  # a bad handoff is refused before anything moves
        pages = store_pages(tank, plan.bubble.turns, summarize)
        sweep_notes(tank)
        snapshot, path = save(plan, draft)
        prune(tank)
        tank.save(plan.bubble.notes)
        tasks = plan.bubble.tasks
        tank.bubble = Bubble(agent=tank.agent, snapshot=plan.bubble.snapshot)
        settle(plan, tasks)
    return snapshot, path, [page.id for page in pages], [task.id for task in tasks]


def newest_first(tank: Tank, *, with_siblings: bool = False) -> list[Entry]:
    """Newest first."""
    catalog = tank.everywhere if with_siblings else tank.stored
    found = catalog.find(Selection(having=[[key("kind", "snapshot")]], without=[ERASED, GONE]))
    return sorted(found, key=lambda entry: seconds(entry.record.created_at), reverse=True)


def prunable(tank: Tank) -> list[Entry]:
    """Each agent's snapshots past `retention.snapshots`, but for its last handoff and the shared ones."""
    agents: dict[str, list[Entry]] = {}
    for entry in newest_first(tank):
        if isinstance(entry.record, Snapshot) and entry.head.path.startswith(SESSIONS):
            agents.setdefault(entry.record.agent, []).append(entry)
    old = []
    for entries in agents.values():
        handoff = next((entry for entry in entries if getattr(entry.record, "has_handoff", False)), None)
        old += [entry for entry in entries[tank.config.retention_snapshots :] if entry is not handoff]
    return old


def prune(tank: Tank) -> None:
    for entry in prunable(tank):
        tank.store.remove(entry.head.path)


def choose(tank: Tank, id: str | None, agent: str | None) -> Entry:
    """The snapshot named, or an agent's latest. `agent@branch` names an agent in another worktree."""
    if id is not None:
        return tank.everywhere.resolve(id, "snapshot")
    known = [
        (entry, entry.record)
        for entry in newest_first(tank, with_siblings=bool(agent))
        if isinstance(entry.record, Snapshot)
    ]
    if agent:
        fitting = [
            entry for entry, each in known if agent in (each.agent, f"{each.agent}@{entry.branch or each.branch}")
        ]
        # Every worktree has a `default`, and asking for one's own name means another's.
        fitting.sort(key=lambda entry: agent == tank.agent and not entry.branch)
    else:
        fitting = [entry for entry, each in known if each.agent == tank.agent] or [
            entry for entry, each in known if each.shared
        ]
    if not fitting:
        message = f"{agent or tank.agent} has no snapshot to resume"
        raise GoldenfishError("not_found", message, "`fish session list` shows them; `fish session save` makes one.")
    # A hook saves after `session end` too, and its empty snapshot must not hide that one.
    return next((entry for entry in fitting if not _is_empty_and_automatic(entry.record)), fitting[0])


def _is_empty_and_automatic(snapshot: Record) -> bool:
    return (snapshot.source or "").startswith("hook:") and not getattr(snapshot, "task_ids", None)


def resume(plan: Plan, entry: Entry) -> tuple[list[Task], list[Task]]:
    """Add a snapshot to the live Bubble. Gives the tasks that came back, and those that overflowed."""
    tank, bubble, snapshot = plan.tank, plan.bubble, entry.record
    assert isinstance(snapshot, Snapshot)
    try:
        saved = Bubble.from_json({"agent": snapshot.agent, "tasks": [], **snapshot.bubble})
    except ValueError as error:
        raise GoldenfishError(
            "bad_file", f"snapshot {snapshot.id} is damaged: {error}", "Resume an earlier one."
        ) from None
    is_own = snapshot.agent == tank.agent and not entry.branch and not snapshot.shared
    before = {task.id for task in bubble.tasks}
    leasing = []
    for task in saved.tasks:
        stored = plan.stored(task.id, with_siblings=True)
        if task.id in before:
            continue
        if holder := plan.claims.holder(task.id, stored):
            tank.warn(f"task {task.id} stays with {holder}")
        elif not stored and is_own:
            bubble.put(task)
        elif latest := (plan.free(task.id) if stored else task):
            leasing.append(latest.but(status=task.status))
    if is_own:
        _restore_dialogue_and_notes(tank, saved)
    bubble.digests = bubble.digests or ([] if entry.branch else saved.digests)
    bubble.scope = bubble.scope or saved.scope
    bubble.snapshot = snapshot.id
    overflowed = admit(plan, leasing, keeping=None, current=bubble.current or saved.current)
    return [task for task in bubble.tasks if task.id not in before], overflowed


def _restore_dialogue_and_notes(tank: Tank, saved: Bubble) -> None:
    bubble = tank.bubble
    live = {record.id for record in bubble.records()}
    stored = tank.stored.get_many(record.id for record in saved.records())
    unpaged = [turn for turn in saved.turns if turn.id not in live and turn.id not in stored]
    if bubble.turns:
        store_pages(tank, unpaged, extract)
    elif unpaged:
        bubble.turns, bubble.session = unpaged, saved.session
    for note in saved.notes:
        latest = stored[note.id].record if note.id in stored else note
        if note.id not in live and isinstance(latest, Note) and not latest.has_ended():
            bubble.put(latest)
    bubble.loaded = saved.loaded | bubble.loaded
    sweep_notes(tank)
    roll_up(bubble, extract)
