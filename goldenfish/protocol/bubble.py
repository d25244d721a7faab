"""The Bubble: one agent's work in hand, which is small and capped. `store/bubbles.py` has its file.

Its tasks form one tree with the backlog's. An agent that takes a task from there has a lease on it.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import orjson

from goldenfish.core import limits
from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.ids import find_cycles
from goldenfish.core.records.kinds import HIGHEST_PRIORITY, Task, is_ended_task
from goldenfish.core.records.revisions import Revision, name_of
from goldenfish.core.records.time import parse_duration, seconds
from goldenfish.core.records.values import Json
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.search.keys import ERASED, GONE, HELD, SUPERSEDED, Selection, key
from goldenfish.store.bubbles import Bubble, all_bubbles

_TASKS = key("kind", "task")


class Plan:
    """The open tasks, and who has which, going by this worktree, its siblings and the live store.

    It is made once a command, and first brings the Bubble's tasks up to date with what others have done to them.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.bubble = workspace.bubble
        self.lease = parse_duration(workspace.config.bubble_lease, "bubble.lease")
        self._live = workspace.live.leases
        self._stored: dict[str, Entry | None] = {}
        self._stored_children: dict[str, list[Task]] = {}
        self._unmerged: dict[str, list[Revision]] = {}
        for task in list(self.bubble.tasks):
            if latest := self.latest(task.id):
                self._catch_up(task, latest)

    def _catch_up(self, task: Task, latest: Entry) -> None:
        held = [each for each in _states(latest) if each.holder]
        ours = next((each for each in held if self.workspace.holds(each)), None)
        if not open_task(latest):
            self.bubble.remove(task.id)
        elif ours and ours.rev >= task.rev:
            self.bubble.put(ours.but(status=task.status))
        elif held and not ours:
            self.workspace.warn(f"task {task.id} is now held by {held[0].holder}, and has left this Bubble")
            self.bubble.remove(task.id)

    def get(self, id: str | None) -> Task | None:
        """An open task."""
        return (self.bubble.task(id) or open_task(self.stored(id))) if id else None

    def stored(self, id: str) -> Entry | None:
        if id not in self._stored:
            self._stored[id] = self.workspace.stored.get(id)
        return self._stored[id]

    def latest(self, id: str) -> Entry | None:
        """A stored task, with what other worktrees have done to it."""
        stored, unmerged = self.stored(id), self._unmerged_revisions([id])
        return Entry([*(stored.revisions if stored else ()), *unmerged]) if unmerged else stored

    def _unmerged_revisions(self, ids: list[str]) -> list[Revision]:
        if unasked := [id for id in ids if id not in self._unmerged]:
            self._unmerged |= {id: [] for id in unasked}
            for shard in self.workspace.other_shards:
                for entry in shard.get_many(unasked):
                    self._unmerged[entry.id] += [each for each in entry.revisions if each.record.kind == "task"]
            for ended in filter(None, map(self._live.end_of, unasked)):
                self._unmerged[ended.id].append(Revision.of(ended))
        return [revision for id in ids for revision in self._unmerged[id]]

    def save(self, tasks: list[Task]) -> list[Revision]:
        """Store tasks on top of what other worktrees have done to them."""
        return self.workspace.save(tasks, also_after=self._unmerged_revisions([task.id for task in tasks]))

    def have_ended(self, ids: list[str]) -> bool:
        """Whether there are tasks, and each is known to have ended: here, in a sibling worktree, or by a pull."""
        entries = map(self.latest, ids)
        return bool(ids) and all(entry and (entry.is_erased or entry.record.has_ended()) for entry in entries)

    def resolve(self, prefix: str | None) -> Task:
        """The open task that the user named, or else the current one, if no other agent has it."""
        if prefix is None and not self.bubble.current:
            raise refused("there is no current task", "Name a task, or begin one with `fish task start ID`.")
        id = self.bubble.current if prefix is None else self.workspace.own(prefix, "task").id
        assert id
        if task := self.bubble.task(id):
            return task
        if not (task := open_task(entry := self.latest(id))):
            state = "forgotten" if not entry or entry.record.forgotten_at else getattr(entry.record, "status", "erased")
            raise refused(f"task {id} is already {state}", "Add a new task for any further work.")
        if holder := self.holder(id):
            raise GoldenfishError("taken", f"task {id} is held by {holder}", "`fish task next` finds a free one.")
        return task

    def holder(self, id: str) -> str | None:
        """The other agent that has a task, unless it has been silent past its lease."""
        workspace, entry = self.workspace, self.latest(id)
        if holder := self._live.holder_of(id, workspace.agent):
            return holder
        held = [task for task in _states(entry) if task.holder] if entry else []
        for task in held:
            if not workspace.holds(task) and workspace.now < seconds(task.lease_until):
                return name_of((task.holder or "", task.holder_branch))
        if entry and not held:
            return None
        for branch, bubble in self._other_bubbles:
            if bubble.task(id) and workspace.now < seconds(bubble.active_at) + self.lease.total_seconds():
                return name_of((bubble.agent, branch))
        return None

    def free(self, id: str) -> Task | None:
        """A stored task in its latest state, if it is open everywhere and nobody else has it."""
        return None if self.holder(id) else open_task(self.latest(id))

    def claim(self, ids: list[str]) -> bool:
        """Whether the live store, if there is one to ask, gives this agent all of these tasks."""
        return self._live.claim(ids, self.workspace.agent, self.lease.total_seconds())

    def in_another_bubble(self, id: str) -> bool:
        return any(bubble.task(id) for _, bubble in self._other_bubbles)

    @cached_property
    def _other_bubbles(self) -> list[tuple[str | None, Bubble]]:
        """Each with its branch."""
        store = self.workspace.store
        here = [(store.branch, bubble) for bubble in all_bubbles(store) if bubble.agent != self.workspace.agent]
        return here + [(sibling.branch, bubble) for sibling in store.siblings() for bubble in all_bubbles(sibling)]

    def ancestors(self, task: Task) -> list[Task]:
        """Nearest first."""
        found: dict[str, Task] = {task.id: task}
        while (parent := self.get(task.parent)) and parent.id not in found:
            found[parent.id] = task = parent
        return list(found.values())[1:]

    def children(self, task: Task) -> list[Task]:
        if task.id not in self._stored_children:
            here = self.workspace.stored.live(Task, key("parent", task.id))
            self._stored_children[task.id] = [child for child in here if not self._has_unmerged_end(child)]
        stored = [child for child in self._stored_children[task.id] if not self.bubble.task(child.id)]
        return [child for child in self.bubble.tasks if child.parent == task.id] + sorted(stored, key=by_urgency)

    def _has_unmerged_end(self, task: Task) -> bool:
        return any(is_ended_task(revision.record) for revision in self._unmerged_revisions([task.id]))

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
        return [id for id in wanted if self.get(id) or (not self.stored(id) and self.in_another_bubble(id))]

    def waits_for(self, task: Task) -> list[str]:
        """The open tasks that must end before this one is ready."""
        return self.blockers(task) + [child.id for child in self.children(task)]

    def backlog(self) -> list[Task]:
        """The tasks that wait to be taken, most urgent first."""
        entries = sorted(self.workspace.stored.find(_open_tasks()), key=lambda entry: entry.age)
        self._unmerged_revisions([entry.id for entry in entries])  # one search for them all
        return sorted(self._waiting(entries), key=by_urgency)

    def walk_backlog(self) -> Iterator[Task]:
        """The same, read only as far as the caller goes."""
        for priority in range(HIGHEST_PRIORITY, 0, -1):
            yield from self._waiting(self.workspace.stored.stream(_open_tasks([key("priority", priority)])))

    def backlog_size(self) -> int:
        """Only a task that someone may have, or may have ended, needs to be read to tell whether it waits."""
        stored = self.workspace.stored
        bubbles = [self.bubble, *(bubble for _, bubble in self._other_bubbles)]
        ids = [task.id for bubble in bubbles for task in bubble.tasks] + self._live.ids_held_or_ended()
        for shard in self.workspace.other_shards:
            ids += [entry.id for entry in shard.find(Selection(having=[[_TASKS]]))]
        found = [*stored.selected(ids, _open_tasks()), *stored.find(_open_tasks([HELD, SUPERSEDED]))]
        doubtful = {entry.id: entry for entry in found}
        return stored.count(_open_tasks()) - len(doubtful) + len(list(self._waiting(doubtful.values())))

    def _waiting(self, entries: Iterable[Entry]) -> Iterator[Task]:
        for entry in entries:
            self._stored[entry.id] = entry
            if not self.bubble.task(entry.id) and (task := self.free(entry.id)):
                yield task

    def check_links(self, task: Task) -> None:
        """Refuse a new or edited task that lies too deep, or that would wait for itself."""
        if len(self.ancestors(task)) >= limits.TASK_DEPTH:
            raise limits.too_large("the task's depth", f"{limits.TASK_DEPTH} levels", "Give it a parent higher up.")
        seen: set[str] = set()
        pending = self._would_wait_for(task, task)
        while pending:
            id = pending.pop()
            if id == task.id:
                raise refused("that makes a cycle: the task would wait for itself", "Change --after or --parent.")
            if id not in seen and (other := self.get(id)):
                seen.add(id)
                pending += self._would_wait_for(other, task)

    def _would_wait_for(self, task: Task, changed: Task) -> list[str]:
        """What `task` would wait for, once `changed` had taken the place of the stored task with its id."""
        line = [changed if each.id == changed.id else each for each in (task, *self.ancestors(task))]
        children = [child.id for child in self.children(task) if child.id != changed.id]
        if changed.parent == task.id:
            children.append(changed.id)
        return [id for each in line for id in each.after] + children

    def cycles_among(self, tasks: Iterable[Task]) -> list[list[str]]:
        """The circles of tasks that wait for each other. No write makes one, but a merge or an import can."""
        return find_cycles({task.id: self.waits_for(task) for task in tasks})


def by_urgency(task: Task) -> tuple[int, float]:
    return -task.priority, seconds(task.created_at)


def _open_tasks(*also: list[str]) -> Selection:
    return Selection(having=[[_TASKS], *also], without=[ERASED, GONE])


def step_text(step: Json) -> str:
    """One of a task's finished subtasks, in words."""
    return f"{step.get('title')}: {step['result']}" if step.get("result") else str(step.get("title"))


def describe_cycle(ids: list[str]) -> str:
    return f"these tasks wait for each other in a cycle, so none can be ready: {' -> '.join([*ids, ids[0]])}"


def open_task(entry: Entry | None) -> Task | None:
    task = entry.record if entry else None
    return task if isinstance(task, Task) and not task.has_ended() else None


def _states(entry: Entry) -> list[Task]:
    """A task's current state, or several where they conflict."""
    return [head.record for head in entry.heads if isinstance(head.record, Task)]


def note_content(text: str) -> Any:
    """What a working note holds: a JSON object or array as itself, and anything else as text."""
    try:
        # A number too long for 64 bits would lose digits.
        is_json = text.lstrip().startswith(("{", "[")) and not re.search(r"(?<![\w.\"])\d{20}", text)
        return orjson.loads(text) if is_json else text
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise limits.too_large("content: the nesting", f"{limits.JSON_DEPTH} levels") from None
    return text
