"""Sessions: saving the Bubble with a handoff, ending it, and carrying on from a snapshot."""

from datetime import UTC, datetime
from itertools import chain

import orjson

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import new_id
from goldenfish.core.records.kinds import SESSIONS, Note, Record, Snapshot, Task
from goldenfish.core.records.revisions import name_of
from goldenfish.core.records.time import seconds, stamp
from goldenfish.core.records.values import Json, to_json
from goldenfish.protocol.bubble import Plan
from goldenfish.protocol.flows.forgetting import store_pages
from goldenfish.protocol.flows.input import admit
from goldenfish.protocol.flows.overflow import settle, sweep_notes
from goldenfish.protocol.gravel.handoff import Handoff, newest_first
from goldenfish.protocol.gravel.pages import into_pages
from goldenfish.protocol.gravel.summaries import Summarizer, extract
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.search.keys import ERASED, GONE, Selection, key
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
        private = {entry.id for entry in personal[0].ask(lambda reader: reader.get_many(bubble.loaded))}
        kept = Bubble(**vars(bubble))
        kept.loaded = {id: until for id, until in bubble.loaded.items() if id not in private}
    focus = bubble.task(bubble.current) or next(
        (task for task in bubble.tasks if task.status == "active" or task.finished), None
    )
    title = [focus, *plan.ancestors(focus)][-1].title[:_LONGEST_TITLE] if focus else f"Session of {workspace.agent}"
    saved = {"task_ids": [task.id for task in bubble.tasks], "bubble": orjson.loads(to_json(kept))}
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


def _says_something(snapshot: Record) -> bool:
    """Whether it has a recorded handoff that says more than hello."""
    return isinstance(snapshot, Snapshot) and not Handoff.from_json(snapshot.recorded).is_trivial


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
    groups: dict[tuple[str, bool, bool], list[Entry]] = {}
    stored = workspace.stored.find(Selection(having=[[key("kind", "snapshot")]], without=[ERASED, GONE]))
    for entry in sorted(stored, key=lambda entry: -seconds(entry.record.created_at)):
        each, is_private = entry.record, entry.head.path.startswith(PRIVATE)
        if not isinstance(each, Snapshot) or SESSIONS not in entry.head.path:
            continue
        if not is_private or (
            workspace.store.can_write_private and workspace.store.answers_for(each.worktree or MAIN_WORKTREE)
        ):
            groups.setdefault((each.agent, each.is_automatic, entry.is_from_another_checkout), []).append(entry)
    old = []
    for entries in groups.values():
        kept = [entry for entry in entries if _says_something(entry.record)][:1]
        last_on = {
            each.record.branch: each
            for each in reversed(entries)
            if isinstance(each.record, Snapshot) and _has_work(each.record)
        }
        kept += [entry for entry in entries if entry in last_on.values()][:_MOST_BRANCHES]
        old += [entry for entry in entries[workspace.config.retention_snapshots :] if entry not in kept]
    return old


def _has_work(snapshot: Record) -> bool:
    """Whether it has a handoff written by hand, or a recorded one in which something was done."""
    return isinstance(snapshot, Snapshot) and (snapshot.has_handoff or Handoff.from_json(snapshot.recorded).has_work)


def prune(workspace: Workspace) -> None:
    old = prunable(workspace)
    ids = {entry.id for entry in old}
    workspace.store.delete_revisions({entry.head.path for entry in old}, lambda revision: revision.id in ids)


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
    full = (entry for entry in fitting if not _is_empty_and_automatic(entry.record))
    return next(chain(full, (entry for entry in fitting if _says_something(entry.record)), fitting))


def last_recorded(workspace: Workspace, entry: Entry) -> Json:
    """Give the latest recorded handoff of a snapshot's agent. A snapshot that was saved by hand has none itself."""
    agent = getattr(entry.record, "agent", None)
    records = () if entry.is_from_another_checkout else (each.record for each in newest_first(workspace))
    ours = (each for each in records if isinstance(each, Snapshot) and each.agent == agent)
    return next((each.recorded for each in ours if _says_something(each)), {})


def _of_agent(workspace: Workspace, agent: str) -> list[Entry]:
    """`agent@branch` names an agent in another worktree, or on another machine."""
    fitting = []
    # The copy of one that was resumed before has the same time, and must come after the one that it was made from.
    for entry in sorted(newest_first(workspace, with_siblings=True), key=_age_and_nearness):
        each = entry.record
        if isinstance(each, Snapshot) and agent in (each.agent, f"{each.agent}@{entry.branch or each.branch}"):
            fitting.append(entry)
    # Every worktree has a `default`, and asking for one's own name means another's.
    return sorted(fitting, key=lambda entry: agent == workspace.agent and not entry.is_from_another_checkout)


def _age_and_nearness(entry: Entry) -> tuple[float, bool]:
    return -seconds(entry.record.created_at), not entry.is_from_another_checkout


def _own_or_shared(workspace: Workspace) -> list[Entry]:
    entries = newest_first(workspace)
    own = [entry for entry in entries if getattr(entry.record, "agent", None) == workspace.agent]
    return own or [entry for entry in entries if getattr(entry.record, "shared", False)]


def _is_empty_and_automatic(snapshot: Record) -> bool:
    return isinstance(snapshot, Snapshot) and snapshot.is_automatic and not snapshot.task_ids


def resume(plan: Plan, entry: Entry) -> tuple[list[Task], list[Task]]:
    """Add a snapshot to the live Bubble. Gives the tasks that came back, and those that overflowed."""
    workspace, bubble, snapshot = plan.workspace, plan.bubble, entry.record
    assert isinstance(snapshot, Snapshot)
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
        stored = plan.stored(task.id, with_siblings=True)
        if holder := plan.claims.holder(task.id, stored):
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
