"""The brief's sections on the work: the tasks, where the last session stopped, and what has changed in git since."""

from datetime import UTC, datetime
from itertools import islice
from typing import NamedTuple

from goldenfish.core.records.kinds import Snapshot, Task
from goldenfish.core.records.time import local_day, stamp
from goldenfish.core.records.values import Json
from goldenfish.core.text.fitting import clip
from goldenfish.protocol.bubble import Plan, by_urgency, step_text
from goldenfish.protocol.describing import ESSENTIAL, IMPORTANT, IN_HAND, USEFUL, Layout, both_ends
from goldenfish.protocol.flows.forgetting import Forgotten
from goldenfish.protocol.gravel.handoff import EDITED, FAILING, GOAL, REQUEST, Handoff, file_names, lines_of
from goldenfish.protocol.workspace import Workspace
from goldenfish.store.worktree import Worktree

_MOST_RECENT, _MOST_WAITING = 12, 3
# So many of the latest failed attempts come before the optional parts of a brief.
_IMPORTANT_ATTEMPTS = 3
# In characters.
_LONGEST_TRIED = 300
_FEW = 5
_MOST_COMMITS, _MOST_UNCOMMITTED = 10, 12
# The lines of a handoff written by hand have the places before this one in their section.
_FIRST_RECORDED_PLACE = 5
_ESSENTIAL_LINES = (REQUEST, EDITED, FAILING)
# In tokens: a recorded line, those with another limit, and the request of a session that runs beside this one.
_LINE_TOKENS = 200
_OTHER_TOKENS = {GOAL: 110, REQUEST: 240, EDITED: 260}
_PARALLEL_TOKENS = 40


class Recorded(NamedTuple):
    """A recorded handoff, and the id of its snapshot once it has one. `is_own` if the session asking is its own."""

    handoff: Handoff
    snapshot: str | None = None
    is_own: bool = False


class Handoffs(NamedTuple):
    """What earlier sessions have left, what those beside this one are doing, and the latest snapshot."""

    written: Snapshot | None
    recorded: list[Recorded]
    parallel: list[Handoff]
    last_snapshot: Snapshot | None


def offer_work_in_hand(plan: Plan, layout: Layout) -> Task | None:
    """Give the task that the work is about: the current one, or else the most urgent."""
    for id, news in plan.workspace.live.leases.lost(plan.bubble).items():
        layout.offer("Agent", f"Stop work on this: {news}", id, need=ESSENTIAL)
    current = plan.bubble.task(plan.bubble.current)
    focus = current or min(plan.bubble.tasks, key=by_urgency, default=None)
    if not focus:
        return None
    goals = ancestors = plan.ancestors(focus)
    if current:
        layout.offer("Current task", _task_line(current), current.id, tokens=200, need=IN_HAND)
    elif not ancestors:
        goals = [focus]
    for depth, goal in enumerate(reversed(goals)):
        layout.offer("Goal", _task_line(goal), goal.id, need=IMPORTANT if depth else ESSENTIAL if current else IN_HAND)
    _offer_progress(layout, focus.attempts, [step for task in (*ancestors[:1], focus) for step in task.finished])
    return focus


def _offer_progress(layout: Layout, attempts: list[Json], steps: list[Json]) -> None:
    for age, attempt in enumerate(reversed(attempts[-_MOST_RECENT:])):
        tried = f"Tried: {str(attempt['tried'])[:_LONGEST_TRIED]}. " if attempt.get("tried") else ""
        text = f"{tried}Error: {both_ends(str(attempt.get('error')))}"
        need = IMPORTANT if age < _IMPORTANT_ATTEMPTS else USEFUL
        layout.offer("Failed attempts", text, tokens=150, place=-age, need=need if age else ESSENTIAL)
    for age, step in enumerate(reversed(steps[-_MOST_RECENT:])):
        text = f"[{step.get('status')}] {step_text(step)}"
        layout.offer("Finished", text, str(step.get("id")), place=-age, need=IMPORTANT if age < _FEW else USEFUL)


def offer_waiting_tasks(plan: Plan, layout: Layout) -> None:
    """Name the Bubble's other tasks, the subtasks that overflowed from it, and the most urgent of the backlog."""
    for task in sorted(plan.bubble.tasks, key=by_urgency):
        if task.id not in layout.ids:
            waits = f", after {' '.join(blockers)}" if (blockers := plan.blockers(task)) else ""
            layout.offer("Open tasks", f"{task.id} (p{task.priority}{waits}) {task.title}", task.id)
    children = (child for task in plan.bubble.tasks for child in plan.children(task))
    overflowed = islice((child for child in children if not plan.bubble.task(child.id)), _FEW)
    urgent = islice(plan.walk_backlog(), _MOST_WAITING if plan.bubble.tasks else _FEW)
    for task in {task.id: task for task in (*overflowed, *urgent)}.values():
        layout.offer("Backlog", _task_line(task), task.id)


def _task_line(task: Task) -> str:
    return f"{task.id} {task.title}" + (f" — {task.description}" if task.description else "")


def offer_written(plan: Plan, layout: Layout, snapshot: Snapshot) -> None:
    for place, name in ((2, "next"), (1, "done"), (3, "unsure")):
        if text := getattr(snapshot, name):
            line = f"{name.capitalize()}: {text}"
            layout.offer("Handoff", line, snapshot.id, tokens=400, place=place, need=ESSENTIAL)
    waiting = [id for id in snapshot.task_ids if not plan.bubble.task(id) and plan.free(id)]
    resume = f"; `goldenfish session resume {snapshot.id}` brings back its tasks" if waiting else ""
    line = f"From {snapshot.agent} on {local_day(snapshot.updated_at)}{resume}"
    layout.offer("Handoff", line, place=4, need=IMPORTANT)


def offer_recorded(plan: Plan, layout: Layout, handoffs: list[Recorded]) -> None:
    """The first has the greater claim to room. Each stands under a line that says whose it is."""
    listed_tasks = {task.title for task in plan.bubble.tasks}
    forgotten = Forgotten(plan.workspace) if handoffs else None
    for number, each in enumerate(handoffs):
        place, is_first = _FIRST_RECORDED_PLACE + number, number == 0
        higher, lower = (ESSENTIAL, IMPORTANT) if is_first else (IMPORTANT, USEFUL)
        layout.offer("Handoff", _heading(each, plan.workspace, is_first=is_first), place=place, need=higher)
        for label, text in lines_of(each.handoff, listed_tasks):
            if (forgotten and forgotten.is_quoted_in(text)) or layout.says(f"{label}: {text}"[:_LONGEST_TRIED]):
                continue
            tokens, need = _OTHER_TOKENS.get(label, _LINE_TOKENS), higher if label in _ESSENTIAL_LINES else lower
            layout.offer("Handoff", f"{label}: {text}", each.snapshot, tokens=tokens, place=place, need=need)


def _heading(recorded: Recorded, workspace: Workspace, *, is_first: bool) -> str:
    if recorded.is_own:
        return "Recorded from this session so far:"
    handoff = recorded.handoff
    day = local_day(stamp(datetime.fromtimestamp(max(0.0, min(handoff.active_at, workspace.now)), UTC)))
    branch = handoff.branch and (f"on the branch {handoff.branch}" if handoff.branch != workspace.store.branch else "")
    about = ", ".join(filter(None, (handoff.harness, day, recorded.snapshot, branch)))
    return f"Recorded from {'the last' if is_first else 'an earlier'} session ({about}):"


def offer_parallel(layout: Layout, handoffs: list[Handoff]) -> None:
    for handoff in handoffs[:_FEW]:
        parts = [clip(handoff.request, _PARALLEL_TOKENS)]
        if handoff.files:
            parts.append(f"(it has edited {file_names(handoff, _FEW)})")
        text = f"Another session is still open here, and its work is not yours: {' '.join(parts).strip()}"
        if handoff.request or handoff.files:
            layout.offer("Agent", text, tokens=_LINE_TOKENS, need=IMPORTANT)


def offer_git_changes(workspace: Workspace, layout: Layout, snapshot: Snapshot) -> None:
    worktree, section = workspace.store.worktree, "In git since the snapshot"
    if not worktree:
        return
    if snapshot.branch and snapshot.branch != worktree.branch:
        layout.offer(section, f"The branch was {snapshot.branch}, and is now {worktree.branch or 'detached'}")
    in_store = workspace.store.place_in_project + "/"
    for subject, *paths in _commits_since(worktree, snapshot.commit):
        code = [path for path in paths if not path.startswith(in_store)]
        layout.offer(section, f"{subject} ({', '.join(code[:_FEW])})" if code else subject)
    if changed := [path for path in worktree.changed_files() if not path.startswith(in_store)]:
        layout.offer(section, f"Uncommitted now ({len(changed)}): {', '.join(changed[:_MOST_UNCOMMITTED])}")


def _commits_since(worktree: Worktree, commit: str | None) -> list[list[str]]:
    """For each commit, its hash and subject and then its paths."""
    is_a_hash = not commit or commit.isalnum()  # a snapshot may come with a clone, and must not pass git an option
    if not worktree.commit or commit == worktree.commit or not is_a_hash:
        return []
    options = (f"-{_MOST_COMMITS}", "--no-show-signature", "--format=%x00%h %s", "--name-only")
    log = worktree.ask("log", *options, f"{commit}..HEAD" if commit else "HEAD", "--") or ""
    return [[line for line in each.split("\n") if line] for each in log.split("\0")[1:]]
