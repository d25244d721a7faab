"""The open tasks as one tree, whether each is in the Bubble or the backlog."""

from goldenfish import limits
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import ERASED, GONE, Selection, key
from goldenfish.errors import GoldenfishError, refused
from goldenfish.gravel.leases import Claims
from goldenfish.records.kinds import Task
from goldenfish.records.time import seconds
from goldenfish.tank import Tank


class Plan:
    """Made once a command. It first brings the Bubble's tasks up to date with what others have done to them."""

    def __init__(self, tank: Tank) -> None:
        self.tank = tank
        self.bubble = tank.bubble
        self.claims = Claims(tank)
        self._stored: dict[str, Entry | None] = {}
        self._stored_children: dict[str, list[Task]] = {}
        for task in list(self.bubble.tasks):
            if stored := self.stored(task.id, with_siblings=True):
                self._catch_up(task, stored)

    def _catch_up(self, task: Task, stored: Entry) -> None:
        held = [head.record for head in stored.heads if isinstance(head.record, Task) and head.record.holder]
        ours = next((each for each in held if self.tank.holds(each)), None)
        if not _open_task(stored):
            self.bubble.remove(task.id)
        elif ours and ours.rev >= task.rev:
            self.bubble.put(ours.but(status=task.status))
        elif held and not ours:
            self.tank.warn(f"task {task.id} is now held by {held[0].holder}, and has left this Bubble")
            self.bubble.remove(task.id)

    def stored(self, id: str, *, with_siblings: bool = False) -> Entry | None:
        if id not in self._stored:
            self._stored[id] = self.tank.stored.get(id)
        return self.claims.latest(id, self._stored[id]) if with_siblings else self._stored[id]

    def get(self, id: str | None, *, with_siblings: bool = False) -> Task | None:
        """An open task."""
        return (self.bubble.task(id) or _open_task(self.stored(id, with_siblings=with_siblings))) if id else None

    def resolve(self, prefix: str | None) -> Task:
        """The open task that the user named, or else the current one, if no other agent has it."""
        if prefix is None and not self.bubble.current:
            raise refused("there is no current task", "Name a task, or begin one with `fish task start ID`.")
        id = self.bubble.current if prefix is None else self.tank.own(prefix, "task").id
        assert id
        if task := self.bubble.task(id):
            return task
        entry = self.stored(id, with_siblings=True)
        if not (task := _open_task(entry)):
            state = "forgotten" if not entry or entry.record.forgotten_at else getattr(entry.record, "status", "erased")
            raise refused(f"task {id} is already {state}", "Add a new task for any further work.")
        if holder := self.claims.holder(id, entry):
            raise GoldenfishError("taken", f"task {id} is held by {holder}", "`fish task next` finds a free one.")
        return task

    def ancestors(self, task: Task) -> list[Task]:
        """Nearest first."""
        found: dict[str, Task] = {task.id: task}
        while (parent := self.get(task.parent)) and parent.id not in found:
            found[parent.id] = task = parent
        return list(found.values())[1:]

    def children(self, task: Task) -> list[Task]:
        if task.id not in self._stored_children:
            here = self.tank.stored.live(Task, key("parent", task.id))
            self._stored_children[task.id] = [child for child in here if not self.claims.has_ended_elsewhere(child.id)]
        stored = [child for child in self._stored_children[task.id] if not self.bubble.task(child.id)]
        return [child for child in self.bubble.tasks if child.parent == task.id] + sorted(stored, key=by_urgency)

    def subtree(self, task: Task) -> list[Task]:
        """A task and its open descendants, each parent before its children."""
        found, seen = [task], {task.id}
        for parent in found:
            fresh = [child for child in self.children(parent) if child.id not in seen]
            found += fresh
            seen.update(child.id for child in fresh)
        return found

    def blockers(self, task: Task) -> list[str]:
        """The open tasks that it, or an ancestor, comes after."""
        wanted = dict.fromkeys(id for each in (task, *self.ancestors(task)) for id in each.after)
        return [id for id in wanted if self.get(id) or (not self.stored(id) and self.claims.in_another_bubble(id))]

    def is_ready(self, task: Task) -> bool:
        return not self.blockers(task) and not self.children(task)

    def free(self, id: str) -> Task | None:
        """A stored task in its latest state, if it is open everywhere and nobody else has it."""
        entry = self.stored(id, with_siblings=True)
        return None if self.claims.holder(id, entry) else _open_task(entry)

    def backlog(self) -> list[Task]:
        """The tasks that wait to be taken, most urgent first."""
        entries = self.tank.stored.find(Selection(having=[[key("kind", "task")]], without=[ERASED, GONE]))
        self._stored |= {entry.id: entry for entry in entries}
        waiting = (self.free(entry.id) for entry in sorted(entries, key=lambda entry: entry.head.line or 0))
        return sorted((task for task in waiting if task and not self.bubble.task(task.id)), key=by_urgency)

    def check_links(self, task: Task) -> None:
        """Refuse a new or edited task that lies too deep, or that would wait for itself."""
        ancestors = self.ancestors(task)
        if len(ancestors) >= limits.TASK_DEPTH:
            raise limits.too_large("the task's depth", f"{limits.TASK_DEPTH} levels", "Give it a parent higher up.")

        def waits_for(other: Task) -> list[str]:
            line = [other, *self.ancestors(other)]
            children = [child.id for child in self.children(other) if child.id != task.id]
            inherited = [id for each in line for id in (task if each.id == task.id else each).after]
            return inherited + children + ([task.id] if other.id == task.parent else [])

        seen: set[str] = set()
        pending = waits_for(task)
        while pending:
            id = pending.pop()
            if id == task.id:
                raise refused("that makes a cycle: the task would wait for itself", "Change --after or --parent.")
            if id not in seen and (other := self.get(id)):
                seen.add(id)
                pending += waits_for(other)


def by_urgency(task: Task) -> tuple[int, float]:
    return -task.priority, seconds(task.created_at)


def _open_task(entry: Entry | None) -> Task | None:
    task = entry.record if entry else None
    return task if isinstance(task, Task) and not task.has_ended() else None
