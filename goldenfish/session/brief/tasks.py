"""The brief's sections on tasks: the work in hand, what has been tried, and what waits."""

from collections.abc import Iterable
from itertools import islice

from goldenfish.bubble.plan import Plan, by_urgency
from goldenfish.records.kinds import Task
from goldenfish.records.values import Json
from goldenfish.session.layout import ESSENTIAL, IMPORTANT, USEFUL, Layout, both_ends

_FEW = 5
_MOST_RECENT = 12
# So many of the latest failed attempts come before the optional parts of a brief.
_IMPORTANT_ATTEMPTS = 3
# In characters.
_LONGEST_TRIED = 300


def offer_work_in_hand(plan: Plan, layout: Layout) -> Task | None:
    """Give the task that the work is about: the current one, or else the most urgent."""
    for id, news in plan.claims.lost().items():
        layout.offer("Agent", f"Stop work on this: {news}", id, need=ESSENTIAL)
    current = plan.bubble.task(plan.bubble.current)
    focus = current or min(plan.bubble.tasks, key=by_urgency, default=None)
    if not focus:
        return None
    goals = ancestors = plan.ancestors(focus)
    if current:
        layout.offer("Current task", _task_line(current), current.id, tokens=200, need=ESSENTIAL)
    elif not ancestors:
        goals = [focus]
    for depth, goal in enumerate(reversed(goals)):
        layout.offer("Goal", _task_line(goal), goal.id, need=IMPORTANT if depth else ESSENTIAL)
    _offer_attempts(focus, layout)
    _offer_finished([step for task in (*ancestors[:1], focus) for step in task.finished], layout)
    return focus


def _offer_attempts(task: Task, layout: Layout) -> None:
    for age, attempt in enumerate(reversed(task.attempts[-_MOST_RECENT:])):
        tried = f"Tried: {str(attempt['tried'])[:_LONGEST_TRIED]}. " if attempt.get("tried") else ""
        text = f"{tried}Error: {both_ends(str(attempt.get('error')))}"
        layout.offer("Failed attempts", text, tokens=150, place=-age, need=_need_of_attempt(age))


def _need_of_attempt(age: int) -> int:
    if age == 0:
        return ESSENTIAL
    return IMPORTANT if age < _IMPORTANT_ATTEMPTS else USEFUL


def _offer_finished(steps: list[Json], layout: Layout) -> None:
    for age, step in enumerate(reversed(steps[-_MOST_RECENT:])):
        result = f": {step['result']}" if step.get("result") else ""
        text = f"[{step.get('status')}] {step.get('title')}{result}"
        layout.offer("Finished", text, str(step.get("id")), place=-age, need=IMPORTANT if age < _FEW else USEFUL)


def offer_open_tasks(plan: Plan, layout: Layout) -> None:
    for task in sorted(plan.bubble.tasks, key=by_urgency):
        if task.id not in layout.ids:
            waits = f", after {' '.join(blockers)}" if (blockers := plan.blockers(task)) else ""
            layout.offer("Open tasks", f"{task.id} (p{task.priority}{waits}) {task.title}", task.id)


def offer_backlog(plan: Plan, layout: Layout) -> None:
    """With tasks in hand, only their subtasks that overflowed are worth the room."""
    waiting: Iterable[Task] = plan.walk_backlog()
    if plan.bubble.tasks:
        children = (child for task in plan.bubble.tasks for child in plan.children(task))
        waiting = (child for child in children if not plan.bubble.task(child.id))
    for task in islice(waiting, _FEW):
        layout.offer("Backlog", _task_line(task), task.id)


def _task_line(task: Task) -> str:
    return f"{task.id} {task.title}" + (f" — {task.description}" if task.description else "")
