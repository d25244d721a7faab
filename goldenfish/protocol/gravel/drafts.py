"""Where a session's handoff is kept.

While the session runs it is a draft, in the private folder. A snapshot takes it over, and the draft goes.
So hooks change no record, even where snapshots are committed, and forgetting a snapshot forgets its handoff.
"""

from contextlib import suppress

import orjson

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Snapshot, Task
from goldenfish.core.records.values import to_json
from goldenfish.protocol.bubble.plan import Plan
from goldenfish.protocol.gravel.handoff import Handoff
from goldenfish.protocol.workspace import Workspace
from goldenfish.store import disk
from goldenfish.store.bubbles import Bubble
from goldenfish.store.folder import Folder
from goldenfish.store.state import DRAFTS

# Only sessions that are running have drafts, and those that ended unnoticed.
_MOST_DRAFTS = 50
# The `source` of a task that stands for an item of a harness's own plan starts so.
PLAN_SOURCE = "plan:"


def _path_of(session: str) -> str:
    return f"{DRAFTS}/{short_hash(session)}.json"


def read_drafts(folder: Folder) -> list[Handoff]:
    """A draft is only bookkeeping, so one that is damaged is passed over."""
    paths = [f"{DRAFTS}/{file.name}" for file in folder.entries(DRAFTS) if file.name.endswith(".json")]
    return [draft for path in paths if (draft := _read(folder, path))]


def _read(folder: Folder, path: str) -> Handoff | None:
    with suppress(ValueError, OSError):
        draft = Handoff.from_json(orjson.loads(folder.read(path) or b""))
        return draft if draft.session else None
    return None


def write_draft(folder: Folder, handoff: Handoff) -> None:
    path = _path_of(handoff.session)
    is_new = folder.read(path) is None
    disk.replace(folder.path(path), to_json(handoff), durable=False)
    if is_new:
        for old in sorted(read_drafts(folder), key=lambda draft: draft.recency)[:-_MOST_DRAFTS]:
            remove_draft(folder, old.session)


def remove_draft(folder: Folder, session: str) -> None:
    disk.remove(folder.path(_path_of(session)))


def handoff_so_far(workspace: Workspace, session: str) -> Handoff:
    """Give a session's draft, or else the handoff in its last snapshot, or else an empty one."""
    if draft := _read(workspace.store, _path_of(session)):
        return draft
    saved = [each.recorded for each in workspace.stored.live(Snapshot) if each.recorded.get("session") == session]
    return max(map(Handoff.from_json, saved), key=lambda each: each.recency, default=Handoff(session=session))


def next_order(workspace: Workspace, active_at: float) -> float:
    """Give the time at which a session was at work or, if the clock has been set back, one after every handoff's."""
    saved = (Handoff.from_json(each.recorded) for each in workspace.stored.live(Snapshot))
    latest = max((each.recency for each in (*saved, *read_drafts(workspace.store))), default=0.0)
    return latest + 0.001 if latest > workspace.now else active_at


def tasks_in_hand(bubble: Bubble) -> list[str]:
    """Name the tasks that a handoff made now is about: the current one, or failing that all of them.

    An item of a harness's own plan is only one step of the work, so it never stands for the rest.
    """
    current = bubble.task(bubble.current)
    return [current.id] if current and not is_plan_item(current) else [task.id for task in bubble.tasks]


def is_plan_item(task: Task) -> bool:
    return (task.source or "").startswith(PLAN_SOURCE)


def tasks_of(snapshot: Snapshot) -> list[str]:
    """Name the tasks that a handoff written by hand is about."""
    try:
        return tasks_in_hand(Bubble.from_json({"agent": snapshot.agent, "tasks": [], **snapshot.bubble}))
    except ValueError:
        return snapshot.task_ids


def have_ended(plan: Plan, ids: list[str]) -> bool:
    """Whether there are tasks, and each is known to have ended: here, in a sibling worktree, or by a pull."""
    entries = (plan.stored(id, with_siblings=True) for id in ids)
    return bool(ids) and all(entry and (entry.is_erased or entry.record.has_ended()) for entry in entries)
