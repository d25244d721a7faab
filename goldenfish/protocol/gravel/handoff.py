"""A recorded handoff: what it holds, its words, and where it is kept. Every text is redacted, and on one line.

While its session runs it is a draft, in the private folder. A snapshot takes it over, and the draft goes.
So hooks change no record, even where snapshots are committed, and forgetting a snapshot forgets its handoff.
"""

import re
from collections.abc import Container, Iterator
from typing import Any, Self

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Snapshot, Task
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Json, Value, fitted
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import Catalog
from goldenfish.search.entry import Entry
from goldenfish.search.keys import ERASED, GONE, Selection, key
from goldenfish.store.bubbles import Bubble
from goldenfish.store.folder import Folder
from goldenfish.store.state import DRAFTS

# In bytes, so that Japanese needs fewer characters. A shorter request, such as "yes, go on", names no work.
_SHORTEST_REQUEST = 30
# In characters: the most that is lost by cutting between words.
_LONGEST_LOSS = 30

# The labels of the lines that a brief treats specially.
GOAL, REQUEST, EDITED, FAILING = "First request", "Last request", "Edited", "Still failing"

_MOST_FILES = 12
_PLAN_MARKS = {"done": "done", "active": "in progress"}
_ABSOLUTE = r"[/~]|[A-Za-z]:[/\\]"
# Only sessions that are running have drafts, and those that ended unnoticed.
_MOST_DRAFTS = 50
# The `source` of a task that stands for an item of a harness's own plan starts so.
PLAN_SOURCE = "plan:"


class _Part(Value):
    @classmethod
    def from_json(cls, body: Any) -> Self:
        """Keep the fields that have the right type, since a snapshot may have been edited or come with a clone."""
        return fitted(cls, body) or cls()

    def as_json(self) -> Json:
        return {name: value for name, value in super().as_json().items() if value}


class Run(_Part):
    """A check, or another command that failed."""

    command: str = ""
    # Where it ran, if not at the project's root.
    folder: str = ""
    outcome: str = "unknown"
    # The line that names its failure.
    error: str = ""
    # What it checks, such as "test" or "lint", and the paths or names to which it was narrowed.
    checks: list[str] = []
    targets: list[str] = []
    was_edited_since: bool = False
    passes_since: int = 0

    @property
    def summary(self) -> str:
        name = f"`{self.command}`" + (f" in {self.folder}" if self.folder else "")
        if self.outcome == "failed":
            return f"{name} failed{': ' if self.error else ''}{self.error}"
        outcome = "passed" if self.outcome == "passed" else "has no known result"
        return f"{name} {outcome}{', before later edits' if self.was_edited_since else ''}"


class Item(_Part):
    """One line of the harness's own plan."""

    key: str = ""
    title: str = ""
    status: str = "pending"


class Handoff(_Part):
    harness: str = ""
    session: str = ""
    agent: str = ""
    # The key of the worktree that it ran in.
    worktree: str = ""
    branch: str = ""
    # Of two handoffs the later has the higher one, whatever the clock has done. See `next_order`.
    order: float = 0.0
    # When the session was last at work, in seconds, and how many bytes of its transcript this accounts for.
    active_at: float = 0.0
    offset: int = 0
    # The first and the last request that name some work, and the short ones since.
    goal: str = ""
    request: str = ""
    remarks: list[str] = []
    # The requests before the last, in case that is taken back.
    earlier: list[str] = []
    plan: list[Item] = []
    # Where the harness keeps the plan that the agent wrote out, until work on it begins.
    plan_file: str = ""
    # The latest edited first.
    files: list[str] = []
    runs: list[Run] = []
    last_word: str = ""
    # Whether the user has spoken since the last word.
    awaits_answer: bool = False
    # The tasks that it is about. Once they have all ended, it is no longer shown.
    task_ids: list[str] = []

    @property
    def recency(self) -> float:
        return self.order or self.active_at

    @property
    def has_work(self) -> bool:
        return bool(self.files or self.plan or self.runs)

    @property
    def is_empty(self) -> bool:
        return not (self.has_work or self.request or self.remarks or self.last_word)

    @property
    def is_trivial(self) -> bool:
        """Whether nothing was asked or done, as in a session that only said hello."""
        return not (self.has_work or self.request)

    @property
    def stands_alone(self) -> bool:
        """Whether it says both what was wanted and what was done. "Go on" does not, and nor does a mere question."""
        return bool(self.request) and bool(self.files or self.plan)


def cut(text: str, most: int) -> str:
    """Put a text on one line, and cut it between words unless that would lose much, as in Japanese."""
    text = " ".join(text.split())
    if len(text) <= most:
        return text
    space = text.rfind(" ", most - _LONGEST_LOSS, most)
    return text[: space if space > 0 else most] + "…"


def names_work(request: str) -> bool:
    return len(request.encode()) >= _SHORTEST_REQUEST


def lines_of(handoff: Handoff, listed_tasks: Container[str] = ()) -> Iterator[tuple[str, str]]:
    """Give each line's label and text. Items of the plan whose titles are `listed_tasks` are left out."""
    plan = [item for item in handoff.plan if item.title not in listed_tasks]
    failed = [run for run in reversed(handoff.runs) if run.outcome == "failed"]
    remarks = " / ".join(handoff.remarks)
    lines = [
        (GOAL, handoff.goal if handoff.goal != handoff.request else ""),
        (REQUEST, handoff.request or remarks),
        ("Then the user said", remarks if handoff.request else ""),
        ("Plan", "; ".join(f"[{_PLAN_MARKS.get(item.status, 'to do')}] {item.title}" for item in plan)),
        ("A plan, with no edit since", handoff.plan_file),
        (EDITED, file_names(handoff)),
        ("Checks", "; ".join(run.summary for run in handoff.runs if run.outcome != "failed")),
        *(("Before the last edits" if run.was_edited_since else FAILING, run.summary) for run in failed),
        ("The agent's last word" + (", before that request" if handoff.awaits_answer else ""), handoff.last_word),
    ]
    return ((label, text) for label, text in lines if text)


def file_names(handoff: Handoff, most: int = _MOST_FILES) -> str:
    """The project's files come first. One that lies elsewhere is named by its folder and itself."""
    inside = [path for path in handoff.files if not re.match(_ABSOLUTE, path)]
    outside = ["/".join(["…", *re.split(r"[/\\]", path)[-2:]]) for path in handoff.files if path not in inside]
    names = [*inside, *outside]
    return ", ".join(names[:most]) + (", and more" if names[most:] else "")


def _path_of(session: str) -> str:
    return f"{DRAFTS}/{short_hash(session)}.json"


def read_drafts(folder: Folder) -> list[Handoff]:
    """A draft is only bookkeeping, so one that is damaged is passed over."""
    drafts = (folder.document(path, Handoff) for path in folder.documents_in(DRAFTS))
    return [draft for draft in drafts if draft and draft.session]


def write_draft(folder: Folder, handoff: Handoff) -> None:
    path = _path_of(handoff.session)
    is_new = folder.read(path) is None
    folder.put_document(path, handoff)
    if is_new:
        for old in sorted(read_drafts(folder), key=lambda draft: draft.recency)[:-_MOST_DRAFTS]:
            remove_draft(folder, old.session)


def remove_draft(folder: Folder, session: str) -> None:
    folder.delete(_path_of(session))


def handoff_so_far(workspace: Workspace, session: str) -> Handoff:
    """Give a session's draft, or else the handoff in its last snapshot, or else an empty one."""
    if (draft := workspace.store.document(_path_of(session), Handoff)) and draft.session:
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


def snapshots_in(catalog: Catalog) -> list[Entry]:
    """Newest first."""
    found = catalog.find(Selection(having=[[key("kind", "snapshot")]], without=[ERASED, GONE]))
    return sorted(found, key=lambda entry: -seconds(entry.record.created_at))


def snapshot_of(entry: Entry) -> Snapshot:
    assert isinstance(entry.record, Snapshot)
    return entry.record


def saved_here(workspace: Workspace) -> list[Snapshot]:
    """This worktree's snapshots, newest first."""
    return [snapshot_of(entry) for entry in snapshots_in(workspace.stored) if not entry.is_from_another_checkout]
