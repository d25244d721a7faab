"""The backlog: tasks that wait, and the leases on those that an agent has taken."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

from goldenfish.catalog.entry import Entry
from goldenfish.records.kinds import FILES, Task, is_ended_task
from goldenfish.records.revisions import Revision, by_id
from goldenfish.records.time import parse_duration, seconds, stamp
from goldenfish.store import disk
from goldenfish.store.bubbles import Bubble, all_bubbles
from goldenfish.store.folder import JOURNAL
from goldenfish.tank import Tank


@contextmanager
def taking(tank: Tank) -> Iterator[None]:
    """Like `tank.writing()`, and no other worktree takes a task meanwhile."""
    with ExitStack() as locks:
        if worktree := tank.store.worktree:
            locks.enter_context(disk.locked(worktree.common_dir, folder=True))
        locks.enter_context(tank.writing())
        yield


class Claims:
    """Who has which task, going by this worktree and its siblings."""

    def __init__(self, tank: Tank) -> None:
        self._tank = tank
        self._lease = parse_duration(tank.config.bubble_lease, "bubble.lease")

    def revisions_elsewhere(self, ids: Iterable[str]) -> list[Revision]:
        return [revision for id in ids for revision in self._elsewhere.get(id, [])]

    def latest(self, id: str, stored: Entry | None) -> Entry | None:
        """A task with what siblings have done to it."""
        elsewhere = self._elsewhere.get(id)
        return Entry([*(stored.revisions if stored else []), *elsewhere]) if elsewhere else stored

    def has_ended_elsewhere(self, id: str) -> bool:
        return any(is_ended_task(revision.record) for revision in self._elsewhere.get(id, []))

    def holder(self, id: str, entry: Entry | None) -> str | None:
        """The other agent that has a task, unless it has been silent past its lease."""
        tasks = [head.record for head in entry.heads if isinstance(head.record, Task)] if entry else []
        for task in tasks:
            if task.holder and not self._tank.holds(task) and self._tank.now < seconds(task.lease_until):
                return _with_branch(task.holder, task.holder_branch)
        if entry and not any(task.holder for task in tasks):
            return None
        for branch, bubble in self._other_bubbles:
            if bubble.task(id) and self._tank.now < seconds(bubble.active_at) + self._lease.total_seconds():
                return _with_branch(bubble.agent, branch)
        return None

    def in_another_bubble(self, id: str) -> bool:
        return any(bubble.task(id) for _, bubble in self._other_bubbles)

    def leased(self, task: Task) -> Task:
        tank = self._tank
        place = {"holder_branch": tank.store.branch, "holder_worktree": tank.store.identity}
        return tank.revise(task, holder=tank.agent, **place, lease_until=stamp(tank.time + self._lease))

    @cached_property
    def _elsewhere(self) -> dict[str, list[Revision]]:
        siblings = self._tank.store.siblings()
        if not siblings:
            return {}
        from goldenfish.catalog.siblings import sibling_revisions

        found = sibling_revisions(self._tank.store, siblings, only=_may_hold_tasks)
        return by_id(revision for _, revision in found if revision.record.kind == "task")

    @cached_property
    def _other_bubbles(self) -> list[tuple[str | None, Bubble]]:
        store = self._tank.store
        here = [(store.branch, bubble) for bubble in all_bubbles(store) if bubble.agent != self._tank.agent]
        return here + [(branch, bubble) for branch, sibling in store.siblings() for bubble in all_bubbles(sibling)]


def released(tank: Tank, task: Task) -> Task:
    """A task as it waits in the backlog."""
    unheld = dict.fromkeys(("holder", "holder_branch", "holder_worktree", "lease_until"))
    return tank.revise(task, **unheld, status="pending")


def _may_hold_tasks(path: str) -> bool:
    return path == FILES["task"] or (path.startswith(JOURNAL) and "-task-" in path)


def _with_branch(agent: str, branch: str | None) -> str:
    return f"{agent}@{branch}" if branch else agent
