"""Flow 2, overflow: past the Bubble's capacity, the least important tasks and notes move to the Gravel Cache."""

from goldenfish.core.errors import refused
from goldenfish.core.records.kinds import UNHELD, Note, Task
from goldenfish.core.records.time import seconds
from goldenfish.protocol.bubble import Plan
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import is_due


def make_room(plan: Plan, *, keeping: str | None = None) -> list[Task]:
    """Take tasks out of the Bubble until it fits, and give them. Nothing is written yet."""
    bubble, capacity = plan.bubble, plan.workspace.config.bubble_capacity
    anchored = [task for task in (bubble.task(bubble.current), bubble.task(keeping)) if task]
    staying = {each.id for task in anchored for each in (task, *plan.ancestors(task))}
    moved: list[Task] = []
    while len(bubble.tasks) > capacity:
        # Reversed, so that the newest comes first where the clock cannot tell.
        movable = [task for task in reversed(bubble.tasks) if task.id not in staying]
        if not movable:
            message = f"no room: the Bubble holds {capacity} tasks, and the current task and its ancestors never move"
            raise refused(message, "Finish or defer a task, or raise bubble.capacity in config.toml.")
        moved += lift_out(plan, min(movable, key=lambda task: (task.priority, -seconds(task.created_at))))
    return moved


def lift_out(plan: Plan, task: Task) -> list[Task]:
    """Take a task and its subtasks out of the Bubble."""
    leaving = [each for each in plan.subtree(task) if plan.bubble.task(each.id)]
    plan.bubble.remove(*(each.id for each in leaving))
    return leaving


def settle(plan: Plan, leaving: list[Task], taken: list[Task] | None = None) -> str:
    """Store the tasks that leave the Bubble, and the leases of those that were taken into it.

    Gives the path of the tasks that went to the backlog, or else the Bubble's.
    """
    workspace = plan.workspace
    records = [released(workspace, task) for task in leaving] + (taken or [])
    saved = plan.save(records) if records else []
    workspace.bubble.active_at = workspace.stamp  # this renews the agent's leases, even where no task has moved
    return saved[0].path if leaving else workspace.bubble_path


def released(workspace: Workspace, task: Task) -> Task:
    """A task as it waits in the backlog."""
    return workspace.revise(task, **UNHELD, status="pending")


def sweep_notes(workspace: Workspace) -> tuple[list[Note], list[Note]]:
    """Let due notes expire or promote them, and move those over the cap to Gravel. Gives the expired and the moved."""
    bubble = workspace.bubble
    due = [note for note in bubble.notes if is_due(note, workspace.now)]
    expired = [note for note in due if not workspace.config.keeps_note(note)]
    moved = [workspace.revise(note, expires_at=None) for note in due if note not in expired]
    bubble.remove(*(note.id for note in due))
    excess = max(0, len(bubble.notes) - workspace.config.bubble_notes)
    moved += sorted(bubble.notes, key=lambda note: note.priority)[:excess]
    if moved or expired:
        # An expired note is served no more, but is kept, since the clock may be wrong.
        workspace.save([*moved, *map(workspace.revise, expired)])
        bubble.remove(*(note.id for note in moved))
    bubble.loaded = {id: until for id, until in bubble.loaded.items() if workspace.now < seconds(until)}
    return expired, moved
