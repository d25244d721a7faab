"""Keeping the Bubble in step with a harness's own plan, so that nobody keeps two to-do lists.

A hook changes no tracked file. So a plan's task that does not fit waits beside the ended tasks, in the one file of
Gravel that git always ignores, and a plan that ends teaches the Castle nothing.
"""

from collections.abc import Container

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import ENDED_TASKS, Task
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.time import seconds
from goldenfish.formats.harnesses.steps import PlanItem
from goldenfish.protocol.bubble import Plan
from goldenfish.protocol.gravel.handoff import PLAN_SOURCE, is_plan_item
from goldenfish.search.keys import key

_TAG = "plan"


class PlanSync:
    """The tasks of one session's plan. A task's `source` names the session, and its `ref` the item as well."""

    def __init__(self, plan: Plan, session: str) -> None:
        self._plan = plan
        self._workspace = plan.workspace
        self._source = f"{PLAN_SOURCE}{session}"
        stored = self._workspace.stored.live(Task, key("tag", _TAG))
        waiting = [task for task in stored if not task.holder and not plan.in_another_bubble(task.id)]
        known = [*plan.bubble.tasks, *(task for task in waiting if not plan.bubble.task(task.id))]
        known.sort(key=lambda task: seconds(task.created_at))
        self._tasks = {task.id: task for task in known if is_plan_item(task)}
        self._ended: list[Task] = []

    def apply(self, items: list[PlanItem], *, is_whole: bool) -> None:
        listed = [id for item in items if (id := self._apply(item))]
        if is_whole:
            for task in self._own_tasks():
                if task.id not in listed:
                    self._end(task, "dropped")
            self._tasks = {id: self._tasks[id] for id in (*listed, *self._tasks) if id in self._tasks}
        self._store([*self._ended, *self._fill_bubble()])

    def drop_all_but(self, sessions: Container[str], own_titles: Container[str] | None) -> None:
        """Drop the tasks of every other session. With `own_titles`, keep only these of this session's."""
        for task in [task for task in self._tasks.values() if not task.holder]:
            is_stopped = task.source == self._source and own_titles is not None and task.title not in own_titles
            if is_stopped or str(task.source).split(":", 2)[-1] not in sessions:
                self._end(task, "dropped")
        self._store(self._ended)

    def _own_tasks(self) -> list[Task]:
        return [task for task in self._tasks.values() if task.source == self._source]

    def _apply(self, item: PlanItem) -> str | None:
        """Bring one task up to date, and give its id if it is open."""
        ref = f"{self._source}:{item.key or short_hash(item.title)}"
        by_ref = {each.ref: each for each in reversed(self._tasks.values())}
        # A session that carries on lists the same work again, and takes over the tasks that are there.
        left = (each for each in self._tasks.values() if each.source != self._source and each.title == item.title)
        task = by_ref.get(ref) or next(left, None)
        if item.status in ("done", "dropped"):
            if task:
                self._end(task, item.status)
            return None
        if not task and not item.title:
            return None
        task = task or self._workspace.new(Task(title=item.title, tags=[_TAG]))
        blockers = [blocker.id for name in item.after if (blocker := by_ref.get(f"{self._source}:{name}"))]
        changed = task.but(
            title=item.title or task.title,
            description=item.description or task.description,
            status=item.status or task.status,
            after=list(dict.fromkeys([*task.after, *filter(lambda id: id != task.id, blockers)])),
            source=self._source,
            ref=ref,
        )
        self._tasks[task.id] = task if changed == task else self._workspace.revise(changed)
        return task.id

    def _end(self, task: Task, status: str) -> None:
        del self._tasks[task.id]
        self._plan.bubble.remove(task.id)
        self._ended.append(self._workspace.revise(task, status=status, lease_until=None))

    def _fill_bubble(self) -> list[Task]:
        """Give the Bubble's free places to this plan first, and give back the tasks that have to wait."""
        bubble = self._plan.bubble
        own = sorted(self._own_tasks(), key=lambda task: task.status != "active")
        earlier = [task for task in self._tasks.values() if task.source != self._source and bubble.task(task.id)]
        # A task that was taken or given subtasks by hand stays, like every task that was added by hand.
        parents = {task.parent for task in bubble.tasks}
        fixed = {task.id for task in bubble.tasks if task.id not in self._tasks or task.holder or task.id in parents}
        movable = [task for task in (*own, *earlier) if task.id not in fixed]
        waiting = movable[max(0, self._workspace.config.bubble_capacity - len(fixed)) :]
        for task in (*own, *earlier):
            bubble.put(task)
        bubble.remove(*(task.id for task in waiting))
        if own and (bubble.current is None or bubble.current in self._tasks):
            is_begun = own[0].status == "active" and bubble.task(own[0].id)
            bubble.current = own[0].id if is_begun else None
        return [task.but(status="pending") for task in waiting]

    def _store(self, tasks: list[Task]) -> None:
        stored = self._workspace.stored.get_many(task.id for task in tasks)
        changed = (task for task in tasks if task.id not in stored or stored[task.id].record != task)
        if revisions := [Revision.of(task, stored[task.id].revisions if task.id in stored else ()) for task in changed]:
            self._workspace.store.add(ENDED_TASKS, revisions)
