"""Leases across machines. An agent has one on each task in its Bubble."""

from contextlib import suppress
from typing import TYPE_CHECKING

from goldenfish.core.errors import GoldenfishError, OutdatedError
from goldenfish.core.records.kinds import Task
from goldenfish.core.records.revisions import Revision, name_of
from goldenfish.live import operations
from goldenfish.live.sync import note_items
from goldenfish.live.values import ABSENT, AGENT, ENDED, LEASE, Change, Item, Post, as_item, name_for, unavailable
from goldenfish.protocol.live_store import Leases
from goldenfish.store.bubbles import Bubble

if TYPE_CHECKING:
    from goldenfish.live.client import Live


class ServerLeases(Leases):
    """Only `claim` asks the server. The rest goes by the cache."""

    def __init__(self, live: "Live") -> None:
        self._live = live
        # The tasks that this command has asked the server for, and those that it was given.
        self._claimed: list[str] = []
        self._won: set[str] = set()

    def holder_of(self, id: str, agent: str) -> str | None:
        lease = self._lease_on(id)
        if not lease or lease.mark in (ENDED, self._live.mark_of(agent)):
            return None
        return name_of(lease.post.sender) if lease.body else "another agent"

    def end_of(self, id: str) -> Task | None:
        status = self._live.cache.state.ended.get(id)
        if not status and (lease := self._lease_on(id)) and lease.mark == ENDED:
            status = "done"
        return Task(id=id).but(status=status) if status else None

    def lost(self, bubble: Bubble) -> dict[str, str]:
        lost = {}
        for task in bubble.tasks:
            if holder := self.holder_of(task.id, bubble.agent):
                lost[task.id] = f"the lease on task {task.id} was lost, and it is now held by {holder}"
            elif ended := self.end_of(task.id):
                lost[task.id] = f"the lease on task {task.id} was lost, and it is already {ended.status} elsewhere"
        return lost

    def are_held(self, bubble: Bubble) -> bool:
        """Whether somebody has a lease on each task in a Bubble."""
        return all(name_for(LEASE, task.id) in self._live.cache.state.items for task in bubble.tasks)

    def _lease_on(self, id: str) -> Item | None:
        seen, name = self._live.cache.state, name_for(LEASE, id)
        lease = seen.lost.get(name) or seen.items.get(name)
        return lease if lease and not lease.has_expired(self._live.now()) else None

    def ids_held_or_ended(self) -> list[str]:
        cache = self._live.cache
        return [*(lease.peek("id") for lease in cache.items(LEASE, self._live.now())), *cache.state.ended]

    def with_progress_of_others(self, task: Task) -> Task:
        for presence in self._live.cache.items(AGENT, self._live.now()):
            if task.id in (presence.peek("task_ids") or ()) and (theirs := presence.tasks.task(task.id)):
                attempts = [*task.attempts, *(each for each in theirs.attempts if each not in task.attempts)]
                finished = [*task.finished, *(each for each in theirs.finished if each not in task.finished)]
                task = task.but(attempts=attempts, finished=finished)
        return task

    def leasing(self, id: str, agent: str, seconds: float, *, is_required: bool = False) -> Change:
        """The change that takes or renews a lease, unless another agent has it or the task has ended."""
        live, mark = self._live, self._live.mark_of(agent)
        # Its holder's presence has the task itself.
        post = Post(Revision.of(Task(id=id, title="A lease")), live.sender(agent), live.now())
        lease = Change(action="put", name=name_for(LEASE, id), post=post, mark=mark, seconds=seconds)
        lease.if_marks, lease.is_required = [ABSENT, mark], is_required
        return lease

    def claim(self, ids: list[str], agent: str, seconds: float) -> bool:
        if not self.are_confirmed or not (ids := [id for id in ids if id not in self._won]):
            return True
        leases = [self.leasing(id, agent, seconds, is_required=True) for id in ids]
        with self._live.calling() as server:
            self._claimed += ids
            try:
                operations.change_items(server, leases)
            except operations.RefusedError as refusal:
                note_items(self._live, refusal.in_the_way)
                return False
            if not server.is_replicated():
                raise unavailable("no replica confirmed the take, so a failover could give it to another agent too")
            # From the cache, they can be put back if the server loses them.
            note_items(self._live, [as_item(lease, self._live.now()) for lease in leases])
        self._won.update(ids)
        return True

    def give_back_unsaved(self, bubble: Bubble) -> None:
        """If this fails too, the agent's next sync gives them back."""
        ids, self._claimed = [id for id in self._claimed if not bubble.task(id)], []
        self._won.difference_update(ids)
        if ids:
            marks = [self._live.mark_of(bubble.agent)]
            undoing = [Change(action="remove", name=name_for(LEASE, id), if_marks=marks) for id in ids]
            with suppress(GoldenfishError, OutdatedError):
                operations.change_items(self._live.server, undoing)
