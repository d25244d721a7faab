"""The open tasks as one tree, whether each is in the Bubble or the backlog."""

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
from goldenfish.core.records.time import parse_duration, seconds, stamp
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.search.keys import ERASED, GONE, HELD, SUPERSEDED, Selection, key
from goldenfish.store.bubbles import Bubble, all_bubbles

_TASKS = key("kind", "task")


class Plan:
    """Made once a command. It first brings the Bubble's tasks up to date with what others have done to them."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.bubble = workspace.bubble
        self.claims = Claims(workspace)
        self._stored: dict[str, Entry | None] = {}
        self._stored_children: dict[str, list[Task]] = {}
        for task in list(self.bubble.tasks):
            if stored := self.stored(task.id, with_siblings=True):
                self._catch_up(task, stored)

    def _catch_up(self, task: Task, stored: Entry) -> None:
        held = [head.record for head in stored.heads if isinstance(head.record, Task) and head.record.holder]
        ours = next((each for each in held if self.workspace.holds(each)), None)
        if not _open_task(stored):
            self.bubble.remove(task.id)
        elif ours and ours.rev >= task.rev:
            self.bubble.put(ours.but(status=task.status))
        elif held and not ours:
            self.workspace.warn(f"task {task.id} is now held by {held[0].holder}, and has left this Bubble")
            self.bubble.remove(task.id)

    def stored(self, id: str, *, with_siblings: bool = False) -> Entry | None:
        if id not in self._stored:
            self._stored[id] = self.workspace.stored.get(id)
        return self.claims.latest(id, self._stored[id]) if with_siblings else self._stored[id]

    def get(self, id: str | None, *, with_siblings: bool = False) -> Task | None:
        """An open task."""
        return (self.bubble.task(id) or _open_task(self.stored(id, with_siblings=with_siblings))) if id else None

    def resolve(self, prefix: str | None) -> Task:
        """The open task that the user named, or else the current one, if no other agent has it."""
        if prefix is None and not self.bubble.current:
            raise refused("there is no current task", "Name a task, or begin one with `fish task start ID`.")
        id = self.bubble.current if prefix is None else self.workspace.own(prefix, "task").id
        assert id
        if task := self.bubble.task(id):
            return task
        entry = self.stored(id, with_siblings=True)
        if not (task := _open_task(entry)):
            raise refused(f"task {id} is already {_how_it_ended(entry)}", "Add a new task for any further work.")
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
            here = self.workspace.stored.live(Task, key("parent", task.id))
            self._stored_children[task.id] = [child for child in here if not self.claims.has_unmerged_end(child.id)]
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
        """A task that a tracker has deferred is not ready, though it can still be started by its id."""
        return "deferred" not in task.tags and not self.waits_for(task)

    def free(self, id: str) -> Task | None:
        """A stored task in its latest state, if it is open everywhere and nobody else has it."""
        entry = self.stored(id, with_siblings=True)
        return None if self.claims.holder(id, entry) else _open_task(entry)

    def backlog(self) -> list[Task]:
        """The tasks that wait to be taken, most urgent first."""
        entries = sorted(self.workspace.stored.find(_open_tasks()), key=lambda entry: entry.age)
        self.claims.unmerged_revisions(entry.id for entry in entries)  # one search for them all
        return sorted(self._waiting(entries), key=by_urgency)

    def walk_backlog(self) -> Iterator[Task]:
        """The same, read only as far as the caller goes."""
        for priority in range(HIGHEST_PRIORITY, 0, -1):
            yield from self._waiting(self.workspace.stored.stream(_open_tasks([key("priority", priority)])))

    def backlog_size(self) -> int:
        """Only a task that someone may have, or may have ended, needs to be read to tell whether it waits."""
        stored = self.workspace.stored
        ids = [task.id for task in self.bubble.tasks] + self.claims.ids_in_other_bubbles()
        for shard in self.workspace.other_shards:
            ids += [entry.id for entry in shard.ask(lambda reader: reader.find(Selection(having=[[_TASKS]])))]
        found = [*stored.selected(ids, _open_tasks()), *stored.find(_open_tasks([HELD, SUPERSEDED]))]
        doubtful = {entry.id: entry for entry in found}
        return stored.count(_open_tasks()) - len(doubtful) + len(list(self._waiting(doubtful.values())))

    def _waiting(self, entries: Iterable[Entry]) -> Iterator[Task]:
        for entry in entries:
            self._stored[entry.id] = entry
            if not self.bubble.task(entry.id) and (task := self.free(entry.id)):
                yield task

    def waits_for(self, task: Task) -> list[str]:
        """The open tasks that must end before this one is ready."""
        return self.blockers(task) + [child.id for child in self.children(task)]

    def check_links(self, task: Task) -> None:
        """Refuse a new or edited task that lies too deep, or that would wait for itself."""
        ancestors = self.ancestors(task)
        if len(ancestors) >= limits.TASK_DEPTH:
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


def describe_cycle(ids: list[str]) -> str:
    return f"these tasks wait for each other in a cycle, so none can be ready: {' -> '.join([*ids, ids[0]])}"


def _how_it_ended(entry: Entry | None) -> str:
    if not entry or entry.record.forgotten_at:
        return "forgotten"
    return getattr(entry.record, "status", "erased")


def _open_task(entry: Entry | None) -> Task | None:
    task = entry.record if entry else None
    return task if isinstance(task, Task) and not task.has_ended() else None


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


def note_content(text: str) -> Any:
    """A JSON object or array as itself, and anything else as text."""
    try:
        # A number too long for 64 bits would lose digits.
        is_json = text.lstrip().startswith(("{", "[")) and not re.search(r"(?<![\w.\"])\d{20}", text)
        return orjson.loads(text) if is_json else text
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise limits.too_large("content: the nesting", f"{limits.JSON_DEPTH} levels") from None
    return text
