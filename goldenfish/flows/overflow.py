"""Flow 2, overflow: past the Bubble's capacity, the least important tasks and notes move to Gravel."""

from goldenfish.catalog.validity import is_due, is_worth_keeping
from goldenfish.errors import refused
from goldenfish.gravel.backlog import released
from goldenfish.gravel.plan import Plan
from goldenfish.records.kinds import Note, Task
from goldenfish.records.time import seconds
from goldenfish.tank import Tank


def make_room(plan: Plan, *, keeping: str | None = None) -> list[Task]:
    """Take tasks out of the Bubble until it fits, and give them. Nothing is written yet."""
    bubble, capacity = plan.bubble, plan.tank.config.bubble_capacity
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
    """Write the backlog and then the Bubble, so that a crash leaves a task in both and never in neither.

    Gives the path of the tasks that went to the backlog, or else the Bubble's.
    """
    tank = plan.tank
    records = [released(tank, task) for task in leaving] + (taken or [])
    saved = (
        tank.save(records, also_after=plan.claims.revisions_elsewhere(each.id for each in records)) if records else []
    )
    tank.save_bubble()
    return saved[0].path if leaving else tank.bubble_path


def sweep_notes(tank: Tank) -> tuple[list[Note], list[Note]]:
    """Let due notes expire or promote them, and move those over the cap to Gravel. Gives the expired and the moved.

    The caller saves the Bubble.
    """
    bubble = tank.bubble
    due = [note for note in bubble.notes if is_due(note, tank.now)]
    expired = [note for note in due if not is_worth_keeping(note, tank.config)]
    moved = [tank.revise(note, expires_at=None) for note in due if note not in expired]
    bubble.remove(*(note.id for note in due))
    excess = max(0, len(bubble.notes) - tank.config.bubble_notes)
    moved += sorted(bubble.notes, key=lambda note: note.priority)[:excess]
    if moved:
        tank.save(moved)
        bubble.remove(*(note.id for note in moved))
    bubble.loaded = {id: until for id, until in bubble.loaded.items() if tank.now < seconds(until)}
    return expired, moved
