"""A handoff is about some tasks, and is of no more use once they have ended."""

from goldenfish.bubble.plan import Plan
from goldenfish.records.kinds import Snapshot, Task
from goldenfish.store.bubbles import Bubble


def tasks_in_hand(bubble: Bubble) -> list[str]:
    """Name the tasks that a handoff made now is about: the current one, or failing that all of them.

    An item of a harness's own plan is only one step of the work, so it never stands for the rest.
    """
    current = bubble.task(bubble.current)
    return [current.id] if current and not _is_mirrored(current) else [task.id for task in bubble.tasks]


def _is_mirrored(task: Task) -> bool:
    return (task.source or "").startswith("plan:")


def tasks_of(snapshot: Snapshot) -> list[str]:
    """Name the tasks that a handoff written by hand is about."""
    try:
        return tasks_in_hand(Bubble.from_json({"agent": snapshot.agent, "tasks": [], **snapshot.bubble}))
    except ValueError:
        return snapshot.task_ids


def have_ended(plan: Plan, ids: list[str]) -> bool:
    """Whether there are tasks, and each is known to have ended: here, in a sibling worktree, or by a pull."""
    entries = (plan.stored(id, with_siblings=True) for id in ids)
    return bool(ids) and all(entry and (entry.is_erased or entry.record.has_ended()) for entry in entries)
