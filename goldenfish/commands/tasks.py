"""The task tree and the backlog."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Unpack

from goldenfish.commands.base import Commands, Id, as_list, command, require_text
from goldenfish.commands.labels import Labels, labelled
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import Task
from goldenfish.core.records.results import Written, written
from goldenfish.core.records.values import PythonOnly, Result
from goldenfish.core.secrets import without_home
from goldenfish.protocol.bubble import Plan
from goldenfish.protocol.flows.input import add_task, next_task, take_task, taking
from goldenfish.protocol.flows.learning import drop, finish
from goldenfish.protocol.flows.overflow import lift_out, settle
from goldenfish.protocol.workspace import Workspace

_IdOrCurrent = Annotated[str | None, "The task, if not the current one."]
_Offline = Annotated[bool, "Take without the live store's word."]


class TaskChange(Written):
    """`overflowed` left the Bubble to make room, `moved` went with the task, and `learned` came of finishing it."""

    overflowed: list[str] = []
    moved: list[str] = []
    learned: list[str] = []
    # What to call each of those ids.
    labels: PythonOnly[dict[str, str]] = {}


class TaskList(Result):
    """The Bubble's open tasks, each followed by its finished subtasks."""

    capacity: int
    current: str | None
    tasks: list[Task]


class NextTask(Result):
    task: Task | None
    overflowed: list[str] = []
    # What to call each of those ids.
    labels: PythonOnly[dict[str, str]] = {}


class Waiting(Result):
    tasks: list[Task]


class Tasks(Commands):
    """Plan and track the work in the Bubble."""

    @command('fish task add "Export invoices" --priority 8', 'fish task add "Document it" --parent 5925')
    def add(
        self,
        title: Annotated[str, "What is to be done."],
        *,
        parent: Annotated[str | None, "The task that it is part of.", "ID"] = None,
        priority: Annotated[int, "From 1 to 10, and 10 comes first."] = 5,
        after: Annotated[Sequence[str], "A task that must end first.", "ID"] = (),
        backlog: Annotated[bool, "Put it in the backlog, not the Bubble."] = False,
        **labels: Unpack[Labels],
    ) -> TaskChange:
        """Add a task. Past the Bubble's capacity, the least important moves to the backlog."""
        require_text(parent=parent)
        workspace = self._task_workspace()
        draft = labelled(workspace, Task(title=title, parent=parent, priority=priority, after=as_list(after)), labels)
        with workspace.writing():
            task, path, overflowed = add_task(Plan(workspace), draft, to_backlog=backlog)
        return _change(task, path, overflowed=overflowed, created=True)

    @command("fish task start 5925")
    def start(self, id: Id, *, offline: _Offline = False) -> TaskChange:
        """Make a task the current one, taking it from the backlog if it is there."""
        return self._take(id, start=True, offline=offline)

    @command("fish task take 5925")
    def take(self, id: Id, *, offline: _Offline = False) -> TaskChange:
        """Bring a task from the backlog into the Bubble. No other agent can then take it."""
        return self._take(id, start=False, offline=offline)

    def _take(self, id: str, *, start: bool, offline: bool) -> TaskChange:
        workspace = self._task_workspace(taking=id, offline=offline)
        with taking(workspace, offline=offline):
            plan = Plan(workspace)
            task = plan.resolve(id)
            return _change(task, workspace.bubble_path, overflowed=take_task(plan, task, start=start))

    @command("fish task defer 5925")
    def defer(self, id: Id) -> TaskChange:
        """Move a task and its subtasks to the backlog."""
        with self._planning() as plan:
            task = plan.resolve(id)
            leaving = lift_out(plan, task)
            path = settle(plan, leaving)
            stored = plan.workspace.stored.get(task.id)
            return _change(task, stored.head.path if stored else path, moved=leaving)

    @command('pytest 2>&1 | fish task fail --error - --tried "pip install yaml"')
    def fail(
        self,
        id: _IdOrCurrent = None,
        *,
        error: Annotated[str, "What went wrong."],
        tried: Annotated[str | None, "What was tried."] = None,
    ) -> TaskChange:
        """Record a failed attempt. The task stays open."""
        require_text(error=error, tried=tried)
        with self._planning(on_current=id is None) as plan:
            workspace, task = plan.workspace, plan.resolve(id)
            parts = {"error": without_home(error, workspace.caller.home), "tried": tried, "at": workspace.stamp}
            attempt = {name: value for name, value in parts.items() if value}
            return _change(task, workspace.update(workspace.revise(task, attempts=[*task.attempts, attempt])))

    @command('fish task done --result "Added pyyaml to the dependencies"')
    def done(
        self,
        id: _IdOrCurrent = None,
        *,
        result: Annotated[str | None, "What came of it, or what finally worked."] = None,
        lesson: Annotated[str | None, "What to remember next time."] = None,
        no_learn: Annotated[bool, "Write no recipe or fix."] = False,
    ) -> TaskChange:
        """Finish a task. A plan becomes a recipe, and a success after failures becomes a fix."""
        require_text(result=result, lesson=lesson)
        with self._planning(on_current=id is None) as plan:
            task = plan.resolve(id)
            path, learned = finish(plan, task, result=result, lesson=lesson, learn=not no_learn)
        if lesson and no_learn:
            self._caller.warn("--no-learn was given, so the lesson was not kept")
        if learned and task.attempts and not (result or lesson or task.result):
            self._caller.warn(f"the fix has no solution; add one with `fish edit {learned[-1].id} --set solution=...`")
        kinds = {each.id: each.kind for each in learned}
        return _change(task, path).but(learned=[*kinds], labels=kinds)

    @command("fish task drop 5925")
    def drop(self, id: Id) -> TaskChange:
        """Give up a task and its subtasks."""
        with self._planning() as plan:
            task = plan.resolve(id)
            path, dropped = drop(plan, task)
            return _change(task, path, moved=dropped)

    @command("fish task next --take")
    def next(
        self, *, take: Annotated[bool, "Also take it and start it."] = False, offline: _Offline = False
    ) -> NextTask:
        """Give the most urgent ready task, from the Bubble or else the backlog."""
        workspace = self._task_workspace(taking="" if take else None, offline=offline)
        if not take:
            return NextTask(task=next_task(Plan(workspace)))
        with taking(workspace, offline=offline):
            plan = Plan(workspace)
            task = next_task(plan, to_take=True)
            overflowed = take_task(plan, task, start=True) if task else []
            names = {each.id: each.title for each in overflowed}
            return NextTask(task=task and plan.bubble.task(task.id), overflowed=[*names], labels=names)

    @command("fish backlog")
    def backlog(self) -> Waiting:
        """List the tasks that wait in the backlog, most urgent first."""
        return Waiting(tasks=Plan(self._task_workspace()).backlog())

    @command("fish task list")
    def list(self) -> TaskList:
        """Draw the Bubble's task tree, and say how full it is."""
        return task_list(Plan(self._task_workspace()))

    @contextmanager
    def _planning(self, *, on_current: bool = False) -> Iterator[Plan]:
        with self._task_workspace(on_current=on_current).writing() as workspace:
            yield Plan(workspace)

    def _task_workspace(
        self, *, on_current: bool = False, taking: str | None = None, offline: bool = False
    ) -> Workspace:
        """Every task command first tells its agent of any task that another machine has taken over.

        `on_current` is for a command on the current task, which must then not go on. `taking` is the id of a task
        that may have to be taken, or empty for any.
        """
        workspace = self._workspace_as_it_is()
        current = workspace.bubble.current
        is_in_hand = any(task.id.startswith(taking or " ") for task in workspace.bubble.tasks)
        if not offline:
            workspace.live.refresh(workspace, needs_server=taking is not None and not is_in_hand)
        lost = _give_up_lost_tasks(workspace)
        for news in lost.values():
            workspace.warn(f"{news}; it has left this Bubble")
        if on_current and current in lost:
            raise GoldenfishError("taken", lost[current], "`fish task next` finds a free one.")
        return workspace


def task_list(plan: Plan) -> TaskList:
    tasks = []
    for task in plan.bubble.tasks:
        steps = [
            {name: str(step[name]) for name in ("id", "title", "status", "parent", "result") if step.get(name)}
            for step in task.finished
        ]
        tasks += [task, *(Task().but(**step) for step in steps)]
    return TaskList(capacity=plan.workspace.config.bubble_capacity, current=plan.bubble.current, tasks=tasks)


def _change(
    task: Task, path: str, *, overflowed: Sequence[Task] = (), moved: Sequence[Task] = (), created: bool = False
) -> TaskChange:
    return TaskChange(
        **vars(written(task, path, created=created)),
        overflowed=[each.id for each in overflowed],
        moved=[each.id for each in moved if each.id != task.id],
        labels={each.id: each.title for each in (*overflowed, *moved)},
    )


def _give_up_lost_tasks(workspace: Workspace) -> dict[str, str]:
    """Move the tasks that are no longer this agent's to the backlog, which keeps them if nobody else ever pushes."""
    if lost := workspace.live.leases.lost(workspace.bubble):
        with workspace.writing():
            plan = Plan(workspace)
            leaving = [task for task in plan.bubble.tasks if task.id in lost]
            plan.bubble.remove(*lost)
            settle(plan, leaving)
    return lost
