"""Flow 1, input: an instruction becomes tasks in the Bubble, new or taken from the backlog."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain

from goldenfish.core.errors import OutdatedError, refused
from goldenfish.core.records.kinds import Task
from goldenfish.core.records.time import stamp
from goldenfish.protocol.bubble import Plan, by_urgency, describe_cycle
from goldenfish.protocol.flows.overflow import make_room, settle
from goldenfish.protocol.workspace import Workspace


def add_task(plan: Plan, draft: Task, *, to_backlog: bool) -> tuple[Task, str, list[Task]]:
    """Give the new task, the path of the file that it went to, and the tasks that overflowed."""
    task = linked(plan, plan.workspace.new(draft))
    if to_backlog or (task.parent and not plan.bubble.task(task.parent)):
        return task, plan.workspace.save([task])[0].path, []
    plan.bubble.put(task)
    overflowed = make_room(plan)
    path = settle(plan, overflowed)
    return task, plan.workspace.bubble_path if plan.bubble.task(task.id) else path, overflowed


def linked(plan: Plan, task: Task) -> Task:
    """The task with whole ids for its parent and dependencies, once they are known to make sense."""
    parent = plan.workspace.own(task.parent, "task").id if task.parent else None
    if parent and not plan.get(parent):
        raise refused(f"the parent {parent} has ended", "Add the task with no parent, or under an open one.")
    task = task.but(parent=parent, after=list(dict.fromkeys(plan.workspace.own(id, "task").id for id in task.after)))
    plan.check_links(task)
    return task


@contextmanager
def taking(workspace: Workspace, *, offline: bool = False) -> Iterator[None]:
    """A transaction in which no other worktree takes a task, nor another machine unless `offline`.

    The store's own lock is not enough, since sandboxed worktrees of a new clone have no private folder to lock.
    """
    workspace.live.leases.are_confirmed = not offline
    worktree = workspace.store.worktree
    with workspace.store.waiting_for(worktree.common_dir) if worktree else nullcontext():
        try:
            with workspace.writing():
                yield
        except BaseException:
            workspace.live.leases.give_back_unsaved(workspace.bubble)
            raise


def take_task(plan: Plan, task: Task, *, start: bool) -> list[Task]:
    """Bring a task into the Bubble if it is not there, with the subtasks that fit. Gives the tasks that overflowed."""
    if start and (blockers := plan.blockers(task)):
        raise refused(f"task {task.id} comes after {', '.join(blockers)}, still open", "Finish or drop that first.")
    arriving = [] if plan.bubble.task(task.id) else _as_much_as_fits(plan, task)
    return admit(plan, arriving, keeping=task.id, current=task.id if start else None)


def _as_much_as_fits(plan: Plan, root: Task) -> list[Task]:
    """A stored task and its most urgent free subtasks, each after its parent, up to a Bubble's worth."""
    chosen: dict[str, Task] = {}
    waiting = [root]
    while waiting and len(chosen) < plan.workspace.config.bubble_capacity:
        task = waiting.pop(0)
        if task.id not in chosen and not plan.bubble.task(task.id) and (free := plan.free(task.id)):
            chosen[task.id] = free
            waiting = sorted([*waiting, *plan.children(task)], key=by_urgency)
    return list(chosen.values())


def admit(plan: Plan, arriving: list[Task], *, keeping: str | None, current: str | None) -> list[Task]:
    """Lease stored tasks into the Bubble, and perhaps start one. Gives the tasks that overflowed."""
    bubble = plan.bubble
    for task in arriving:
        bubble.put(_leased(plan, task))
    arrived = {task.id for task in arriving}
    if started := bubble.task(current):
        if started.status != "active":
            bubble.put(plan.workspace.revise(started, status="active"))
        if started.holder:
            arrived.add(started.id)
        bubble.current = current
    # A stored task that does not fit simply stays where it is.
    left = make_room(plan, keeping=keeping)
    overflowed = [task for task in left if task.id not in arrived or not plan.stored(task.id)]
    if not plan.claim([task.id for task in arriving if bubble.task(task.id)]):
        raise OutdatedError
    settle(plan, overflowed, [task for task in bubble.tasks if task.id in arrived])
    return overflowed


def _leased(plan: Plan, task: Task) -> Task:
    workspace = plan.workspace
    task = workspace.live.leases.with_progress_of_others(task)
    place = {"holder_branch": workspace.store.branch, "holder_worktree": workspace.store.identity}
    return workspace.revise(task, holder=workspace.agent, **place, lease_until=stamp(workspace.time + plan.lease))


def next_task(plan: Plan, *, to_take: bool = False) -> Task | None:
    """The most urgent ready task: from the Bubble, or else from the backlog. A cycle that it passes is named.

    One that is wanted `to_take` is passed over if another machine has just taken it.
    """
    passed_over, ready = [], None
    for task in chain(_on_offer(plan), plan.walk_backlog()):
        # A task that a tracker has deferred is not ready, though it can still be started by its id.
        if "deferred" in task.tags or plan.waits_for(task):
            passed_over.append(task)
        elif not to_take or plan.bubble.task(task.id) or plan.claim([task.id]):
            ready = task
            break
    for cycle in plan.cycles_among(passed_over):
        plan.workspace.warn(f"{describe_cycle(cycle)}; see `fish doctor`")
    return ready


def _on_offer(plan: Plan) -> list[Task]:
    """With a task in hand, one begun earlier is offered only if it is more urgent, or now only needs closing."""
    tasks = sorted(plan.bubble.tasks, key=by_urgency)
    current = plan.bubble.task(plan.bubble.current)
    if not current:
        return tasks
    return [task for task in tasks if task.status == "pending" or task.finished or task.priority > current.priority]
