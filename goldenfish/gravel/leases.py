"""Leases: which agent has taken which task from the backlog, in this worktree or another."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

from goldenfish.catalog.entry import Entry
from goldenfish.records.kinds import UNHELD, Task, is_ended_task
from goldenfish.records.revisions import Revision, name_of
from goldenfish.records.time import parse_duration, seconds, stamp
from goldenfish.store.bubbles import Bubble, all_bubbles
from goldenfish.store.heartbeat import Turns
from goldenfish.tank import Tank


@contextmanager
def taking(tank: Tank, *, offline: bool = False) -> Iterator[None]:
    """Like `tank.writing()`, and no other worktree takes a task meanwhile, nor another machine unless `offline`."""
    tank.live.leases.are_confirmed = not offline
    with ExitStack() as locks:
        if worktree := tank.store.worktree:
            turns = Turns(tank.store, "take", others=tank.store.siblings)
            locks.enter_context(tank.store.waiting_for(worktree.common_dir, turns))
        try:
            with tank.writing():
                yield
        except BaseException:
            tank.live.leases.give_back_unsaved(tank.bubble)
            raise


class Claims:
    """Who has which task, going by this worktree, its siblings and the live store."""

    def __init__(self, tank: Tank) -> None:
        self._tank = tank
        self._lease = parse_duration(tank.config.bubble_lease, "bubble.lease")
        self._elsewhere: dict[str, list[Revision]] = {}
        self._live = tank.live.leases

    def revisions_elsewhere(self, ids: Iterable[str]) -> list[Revision]:
        """What other worktrees have done to these tasks, and this one has not merged."""
        ids = list(ids)
        if unasked := [id for id in ids if id not in self._elsewhere]:
            self._elsewhere |= {id: [] for id in unasked}
            for shelf in self._tank.other_shelves:
                for entry in shelf.ask(lambda reader: reader.get_many(unasked)):
                    self._elsewhere[entry.id] += [each for each in entry.revisions if each.record.kind == "task"]
            for ended in filter(None, map(self._live.end_of, unasked)):
                self._elsewhere[ended.id].append(Revision.of(ended))
        return [revision for id in ids for revision in self._elsewhere[id]]

    def latest(self, id: str, stored: Entry | None) -> Entry | None:
        """A task with what other worktrees have done to it."""
        elsewhere = self.revisions_elsewhere([id])
        if not elsewhere:
            return stored
        return Entry([*stored.revisions, *elsewhere] if stored else elsewhere)

    def has_ended_elsewhere(self, id: str) -> bool:
        return any(is_ended_task(revision.record) for revision in self.revisions_elsewhere([id]))

    def holder(self, id: str, entry: Entry | None) -> str | None:
        """The other agent that has a task, unless it has been silent past its lease."""
        if holder := self._live.holder_of(id, self._tank.agent):
            return holder
        tasks = [head.record for head in entry.heads if isinstance(head.record, Task)] if entry else []
        for task in tasks:
            if task.holder and not self._tank.holds(task) and self._tank.now < seconds(task.lease_until):
                return name_of((task.holder, task.holder_branch))
        if entry and not any(task.holder for task in tasks):
            return None
        for branch, bubble in self._other_bubbles:
            if bubble.task(id) and self._tank.now < seconds(bubble.active_at) + self._lease.total_seconds():
                return name_of((bubble.agent, branch))
        return None

    def ids_in_other_bubbles(self) -> list[str]:
        ids = [task.id for _, bubble in self._other_bubbles for task in bubble.tasks]
        return ids + self._live.ids_held_or_ended()

    def in_another_bubble(self, id: str) -> bool:
        return any(bubble.task(id) for _, bubble in self._other_bubbles)

    def leased(self, task: Task) -> Task:
        tank = self._tank
        task = self._live.with_progress_of_others(task)
        place = {"holder_branch": tank.store.branch, "holder_worktree": tank.store.identity}
        return tank.revise(task, holder=tank.agent, **place, lease_until=stamp(tank.time + self._lease))

    def lost(self) -> dict[str, str]:
        """Say what has become of each task in the Bubble that an agent on another machine has taken over."""
        return self._live.lost(self._tank.bubble)

    def wins(self, *ids: str) -> bool:
        """Whether the live store, if there is one to ask, gives this agent all of these tasks."""
        return self._live.claim([*ids], self._tank.agent, self._lease.total_seconds())

    @cached_property
    def _other_bubbles(self) -> list[tuple[str | None, Bubble]]:
        store = self._tank.store
        here = [(store.branch, bubble) for bubble in all_bubbles(store) if bubble.agent != self._tank.agent]
        return here + [(sibling.branch, bubble) for sibling in store.siblings() for bubble in all_bubbles(sibling)]


def released(tank: Tank, task: Task) -> Task:
    """A task as it waits in the backlog."""
    return tank.revise(task, **UNHELD, status="pending")
