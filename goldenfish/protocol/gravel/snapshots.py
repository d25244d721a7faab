"""Sessions: saving the Bubble with a handoff, ending it, and carrying on from a snapshot."""

from datetime import UTC, datetime
from itertools import chain

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import new_id
from goldenfish.core.records.kinds import SESSIONS, Note, Snapshot, Task
from goldenfish.core.records.revisions import name_of
from goldenfish.core.records.time import seconds, stamp
from goldenfish.core.records.values import Json, to_plain
from goldenfish.protocol.bubble import Plan
from goldenfish.protocol.flows.forgetting import store_pages
from goldenfish.protocol.flows.input import admit
from goldenfish.protocol.flows.overflow import settle, sweep_notes
from goldenfish.protocol.gravel.handoff import Handoff, saved_here, snapshot_of, snapshots_in
from goldenfish.protocol.gravel.pages import into_pages
from goldenfish.protocol.gravel.summaries import Summarizer, extract
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.store.bubbles import Bubble
from goldenfish.store.places import MAIN_WORKTREE
from goldenfish.store.state import PRIVATE

_LONGEST_TITLE = 1000
_MOST_BRANCHES = 30


def save(plan: Plan, draft: Snapshot) -> tuple[Snapshot, str]:
    """Write a snapshot, and give it with its path."""
    workspace, bubble = plan.workspace, plan.bubble
    kept = bubble
    if draft.shared:  # the plan and the handoff travel through git, while dialogue and notes stay on this machine
        kept = Bubble(agent=workspace.agent, tasks=bubble.tasks, current=bubble.current, scope=bubble.scope)
    elif bubble.loaded and (personal := workspace.personal_shards):  # a snapshot may be committed
        private = {entry.id for entry in personal[0].get_many(bubble.loaded)}
        kept = bubble.but(loaded={id: until for id, until in bubble.loaded.items() if id not in private})
    begun = (task for task in bubble.tasks if task.status == "active" or task.finished)
    focus = bubble.task(bubble.current) or next(begun, None)
    title = [focus, *plan.ancestors(focus)][-1].title[:_LONGEST_TITLE] if focus else f"Session of {workspace.agent}"
    saved = {"task_ids": [task.id for task in bubble.tasks], "bubble": to_plain(kept)}
    snapshot = workspace.new(draft.but(title=title, agent=workspace.agent, branch=workspace.store.branch, **saved))
    # The newest comes first and is pruned last, even within one tick of the clock, or after that was set back.
    latest = max((seconds(each.created_at) for each in workspace.stored.live(Snapshot) if not each.shared), default=0.0)
    snapshot.created_at = stamp(max(workspace.time, datetime.fromtimestamp(latest + 0.0015, UTC)))
    replaces_resumed = _says_something(snapshot) and _holds_a_recorded_handoff(workspace)
    path = workspace.save([snapshot], gathered=[snapshot.id] if snapshot.is_automatic else ())[0].path
    if snapshot.has_handoff:
        bubble.snapshot = snapshot.id
    elif replaces_resumed:
        bubble.snapshot = None
    return snapshot, path


def _holds_a_recorded_handoff(workspace: Workspace) -> bool:
    entry = workspace.everywhere.get(workspace.bubble.snapshot) if workspace.bubble.snapshot else None
    return bool(entry and isinstance(entry.record, Snapshot) and entry.record.is_automatic)


def _says_something(snapshot: Snapshot) -> bool:
    """Whether it has a recorded handoff that says more than hello."""
    return not Handoff.from_json(snapshot.recorded).is_trivial


def end(workspace: Workspace, draft: Snapshot) -> tuple[Snapshot, str, list[str], list[str]]:
    """Save, and empty the Bubble into Gravel. Gives the snapshot, its path, the pages and the deferred tasks."""
    summarize = Summarizer(workspace)
    if summarize.command:
        into_pages(workspace.bubble.turns, summarize)
    with workspace.writing():
        plan = Plan(workspace)
        workspace.new(draft)  # a bad handoff is refused before anything moves
        pages = store_pages(workspace, plan.bubble.turns, summarize)
        sweep_notes(workspace)
        snapshot, path = save(plan, draft)
        prune(workspace)
        workspace.save(plan.bubble.notes)
        tasks = plan.bubble.tasks
        workspace.bubble = Bubble(agent=workspace.agent, snapshot=plan.bubble.snapshot)
        settle(plan, tasks)
    return snapshot, path, [page.id for page in pages], [task.id for task in tasks]


def prunable(workspace: Workspace) -> list[Entry]:
    """Each agent's snapshots past `retention.snapshots`, but for each branch's last handoff and the shared ones.

    Those that hooks saved are counted apart, so that they never push out one that was saved by hand. So are
    those of the worktrees that have been removed, all together.
    """
    store, groups = workspace.store, dict[tuple[str, bool, bool], list[Entry]]()
    for entry in snapshots_in(workspace.stored):
        snapshot, path = snapshot_of(entry), entry.head.path
        is_ours = not path.startswith(PRIVATE) or (
            store.can_write_private and store.answers_for(snapshot.worktree or MAIN_WORKTREE)
        )
        if is_ours and SESSIONS in path:
            groups.setdefault((snapshot.agent, snapshot.is_automatic, entry.is_from_another_checkout), []).append(entry)
    old = []
    for entries in groups.values():
        kept = _last_handoffs(list(map(snapshot_of, entries)))
        old += [entry for entry in entries[workspace.config.retention_snapshots :] if entry.id not in kept]
    return old


def _last_handoffs(newest_first: list[Snapshot]) -> list[str]:
    """The ids of the last that says something, and of each branch's last that was written by hand or has work in it."""
    last_on: dict[str | None, str] = {}
    for snapshot in newest_first:
        if snapshot.has_handoff or Handoff.from_json(snapshot.recorded).has_work:
            last_on.setdefault(snapshot.branch, snapshot.id)
    return [each.id for each in newest_first if _says_something(each)][:1] + list(last_on.values())[:_MOST_BRANCHES]


def prune(workspace: Workspace) -> None:
    old = prunable(workspace)
    ids = {entry.id for entry in old}
    workspace.store.delete_revisions({entry.head.path for entry in old}, lambda revision: revision.id in ids)


def every_snapshot(workspace: Workspace) -> list[Entry]:
    """Those of every worktree and machine, newest first."""
    found = snapshots_in(workspace.everywhere)
    ids = {entry.id for entry in found}
    found += [entry for entry in workspace.live.handoffs() if entry.id not in ids]
    return sorted(found, key=lambda entry: -seconds(entry.record.created_at))


def choose(workspace: Workspace, id: str | None, agent: str | None) -> Entry:
    """The snapshot that `id` names, or else the latest of `agent`, or else this agent's own latest."""
    if id is not None:
        elsewhere = [entry for entry in workspace.live.handoffs() if not workspace.everywhere.get(entry.id)]
        return workspace.everywhere.under(elsewhere).resolve(id, "snapshot")
    fitting = _of_agent(workspace, agent) if agent else _own_or_shared(workspace)
    if not fitting:
        message = f"{agent or workspace.agent} has no snapshot to resume"
        raise GoldenfishError("not_found", message, "`fish session list` shows them; `fish session save` makes one.")
    # A hook saves after `session end` too, and its empty snapshot must not hide that one.
    full = (each for each in fitting if snapshot_of(each).task_ids or not snapshot_of(each).is_automatic)
    return next(chain(full, (each for each in fitting if _says_something(snapshot_of(each))), fitting))


def _of_agent(workspace: Workspace, agent: str) -> list[Entry]:
    """`agent@branch` names an agent in another worktree, or on another machine."""

    def is_named(entry: Entry) -> bool:
        snapshot = snapshot_of(entry)
        return agent in (snapshot.agent, f"{snapshot.agent}@{entry.branch or snapshot.branch}")

    def order(entry: Entry) -> tuple[bool, float, bool]:
        # Every worktree has a `default`, and asking for one's own name means another's. The copy of one that was
        # resumed before has the same time, and must come after the one that it was made from.
        is_here = not entry.is_from_another_checkout
        return is_here and agent == workspace.agent, -seconds(entry.record.created_at), is_here

    return sorted(filter(is_named, every_snapshot(workspace)), key=order)


def _own_or_shared(workspace: Workspace) -> list[Entry]:
    entries = [entry for entry in snapshots_in(workspace.stored) if not entry.is_from_another_checkout]
    own = [entry for entry in entries if snapshot_of(entry).agent == workspace.agent]
    return own or [entry for entry in entries if snapshot_of(entry).shared]


def last_recorded(workspace: Workspace, entry: Entry) -> Json:
    """Give the latest recorded handoff of a snapshot's agent. A snapshot that was saved by hand has none itself."""
    saved = [] if entry.is_from_another_checkout else saved_here(workspace)
    ours = (each for each in saved if each.agent == snapshot_of(entry).agent)
    return next((each.recorded for each in ours if _says_something(each)), {})


def resume(plan: Plan, entry: Entry) -> tuple[list[Task], list[Task]]:
    """Add a snapshot to the live Bubble. Gives the tasks that came back, and those that overflowed."""
    workspace, bubble, snapshot = plan.workspace, plan.bubble, snapshot_of(entry)
    saved = _bubble_in(snapshot)
    is_own = snapshot.agent == workspace.agent and not entry.is_from_another_checkout and not snapshot.shared
    before = {task.id for task in bubble.tasks}
    leasing = _restore_tasks(plan, [task for task in saved.tasks if task.id not in before], is_own=is_own)
    # The live store is asked before anything is written.
    overflowed = admit(plan, leasing, keeping=None, current=bubble.current or saved.current)
    if is_own:
        _restore_dialogue_and_notes(workspace, saved)
    bubble.scope = bubble.scope or saved.scope
    bubble.snapshot = snapshot.id
    if entry.origin.type == "live" and entry.head.sender:  # the brief must have it when the server no longer does
        copy = workspace.new(snapshot.but(id=new_id(), agent=name_of(entry.head.sender), branch=None, shared=False))
        bubble.snapshot = workspace.save([copy])[0].id
    return [task for task in bubble.tasks if task.id not in before], overflowed


def _bubble_in(snapshot: Snapshot) -> Bubble:
    try:
        return Bubble.from_json({"agent": snapshot.agent, "tasks": [], **snapshot.bubble})
    except ValueError as error:
        message = f"snapshot {snapshot.id} is damaged: {error}"
        raise GoldenfishError("bad_file", message, "Resume an earlier one.") from None


def _restore_tasks(plan: Plan, tasks: list[Task], *, is_own: bool) -> list[Task]:
    """Put back the tasks that no other agent knows of. Gives the rest that are still free, which need a lease."""
    leasing = []
    for task in tasks:
        stored = plan.latest(task.id)
        if holder := plan.holder(task.id):
            plan.workspace.warn(f"task {task.id} stays with {holder}")
        elif not stored and is_own:
            plan.bubble.put(task)
        elif latest := (plan.free(task.id) if stored else task):
            leasing.append(latest.but(status=task.status))
    return leasing


def _restore_dialogue_and_notes(workspace: Workspace, saved: Bubble) -> None:
    bubble = workspace.bubble
    live = {record.id for record in bubble.records()}
    stored = workspace.stored.get_many(record.id for record in saved.records())
    unpaged = [turn for turn in saved.turns if turn.id not in live and turn.id not in stored]
    if bubble.turns:
        store_pages(workspace, unpaged, extract)
    elif unpaged:
        bubble.turns, bubble.session = unpaged, saved.session
    for note in saved.notes:
        latest = stored[note.id].record if note.id in stored else note
        if note.id not in live and isinstance(latest, Note) and not latest.has_ended():
            bubble.put(latest)
    bubble.loaded = saved.loaded | bubble.loaded
    sweep_notes(workspace)
