"""Leases: which agent has taken which task from the backlog, in this worktree or another."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

from goldenfish.core.records.kinds import UNHELD, Task, is_ended_task
from goldenfish.core.records.revisions import Revision, name_of
from goldenfish.core.records.time import parse_duration, seconds, stamp
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.store.bubbles import Bubble, all_bubbles


@contextmanager
def taking(workspace: Workspace, *, offline: bool = False) -> Iterator[None]:
    """A transaction in which no other worktree takes a task, nor another machine unless `offline`.

    The store's own lock is not enough, since sandboxed worktrees of a new clone have no private folder to lock.
    """
    workspace.live.leases.are_confirmed = not offline
    with ExitStack() as locks:
        if worktree := workspace.store.worktree:
            locks.enter_context(workspace.store.waiting_for(worktree.common_dir))
        try:
            with workspace.writing():
                yield
        except BaseException:
            workspace.live.leases.give_back_unsaved(workspace.bubble)
            raise


class Claims:
    """Who has which task, going by this worktree, its siblings and the live store."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lease = parse_duration(workspace.config.bubble_lease, "bubble.lease")
        self._unmerged: dict[str, list[Revision]] = {}
        self._live = workspace.live.leases

    def unmerged_revisions(self, ids: Iterable[str]) -> list[Revision]:
        """What other worktrees have done to these tasks, and this one has not merged."""
        ids = list(ids)
        if unasked := [id for id in ids if id not in self._unmerged]:
            self._unmerged |= {id: [] for id in unasked}
            for shard in self._workspace.other_shards:
                for entry in shard.ask(lambda reader: reader.get_many(unasked)):
                    self._unmerged[entry.id] += [each for each in entry.revisions if each.record.kind == "task"]
            for ended in filter(None, map(self._live.end_of, unasked)):
                self._unmerged[ended.id].append(Revision.of(ended))
        return [revision for id in ids for revision in self._unmerged[id]]

    def latest(self, id: str, stored: Entry | None) -> Entry | None:
        """A task with what other worktrees have done to it."""
        unmerged = self.unmerged_revisions([id])
        if not unmerged:
            return stored
        return Entry([*stored.revisions, *unmerged] if stored else unmerged)

    def has_unmerged_end(self, id: str) -> bool:
        return any(is_ended_task(revision.record) for revision in self.unmerged_revisions([id]))

    def holder(self, id: str, entry: Entry | None) -> str | None:
        """The other agent that has a task, unless it has been silent past its lease."""
        if holder := self._live.holder_of(id, self._workspace.agent):
            return holder
        tasks = [head.record for head in entry.heads if isinstance(head.record, Task)] if entry else []
        for task in tasks:
            if task.holder and not self._workspace.holds(task) and self._workspace.now < seconds(task.lease_until):
                return name_of((task.holder, task.holder_branch))
        if entry and not any(task.holder for task in tasks):
            return None
        for branch, bubble in self._other_bubbles:
            if bubble.task(id) and self._workspace.now < seconds(bubble.active_at) + self._lease.total_seconds():
                return name_of((bubble.agent, branch))
        return None

    def ids_in_other_bubbles(self) -> list[str]:
        ids = [task.id for _, bubble in self._other_bubbles for task in bubble.tasks]
        return ids + self._live.ids_held_or_ended()

    def in_another_bubble(self, id: str) -> bool:
        return any(bubble.task(id) for _, bubble in self._other_bubbles)

    def leased(self, task: Task) -> Task:
        workspace = self._workspace
        task = self._live.with_progress_of_others(task)
        place = {"holder_branch": workspace.store.branch, "holder_worktree": workspace.store.identity}
        return workspace.revise(task, holder=workspace.agent, **place, lease_until=stamp(workspace.time + self._lease))

    def lost(self) -> dict[str, str]:
        """Say what has become of each task in the Bubble that an agent on another machine has taken over."""
        return self._live.lost(self._workspace.bubble)

    def wins(self, *ids: str) -> bool:
        """Whether the live store, if there is one to ask, gives this agent all of these tasks."""
        return self._live.claim([*ids], self._workspace.agent, self._lease.total_seconds())

    @cached_property
    def _other_bubbles(self) -> list[tuple[str | None, Bubble]]:
        store = self._workspace.store
        here = [(store.branch, bubble) for bubble in all_bubbles(store) if bubble.agent != self._workspace.agent]
        return here + [(sibling.branch, bubble) for sibling in store.siblings() for bubble in all_bubbles(sibling)]


def released(workspace: Workspace, task: Task) -> Task:
    """A task as it waits in the backlog."""
    return workspace.revise(task, **UNHELD, status="pending")
