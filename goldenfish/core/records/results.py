"""Answers that several packages share: what a write came to, and what the live store knows of an agent."""

from collections.abc import Callable
from typing import Any, Self

from goldenfish.core.records.kinds import Record, Task
from goldenfish.core.records.values import Json, PythonOnly, Result, Value


class Written(Result):
    id: str
    kind: str
    path: str
    created: bool = False
    title: PythonOnly[str] = ""
    # Records whose validity this write ended.
    superseded: PythonOnly[list[str]] = []
    # The store that was written. JSON names it only if it is another than this project's.
    store: PythonOnly[str] = "project"

    def as_json(self) -> Json:
        body = super().as_json()
        return body if self.store == "project" else body | {"store": self.store}

    def in_store(self, name: str) -> Self:
        self.store = name
        return self


class Learned(Written):
    """`similar` has the ids of the valid records that say nearly the same, or the opposite."""

    similar: list[str] = []
    # The titles of the similar and the superseded, by id.
    labels: PythonOnly[dict[str, str]] = {}


def written(record: Record, path: str, *, created: bool = False) -> Written:
    return Written(id=record.id, kind=record.kind, path=path, created=created, title=record.headline())


class WithRecord(Value):
    """A record, and more about it. The record's own fields are attributes of this too."""

    record: PythonOnly[Record]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "record":
            raise AttributeError(name)
        record = self.record
        return record.extra[name] if name in record.extra else getattr(record, name)

    def as_json(self) -> Json:
        return self.record.as_json() | super().as_json()


class Presence(Value):
    """An agent at work. `task` is its current one, or else the first that it holds."""

    agent: str
    branch: str | None
    task: Task | None
    scope: str | None
    author: str | None
    active_at: str
    # Whether it works in this very checkout.
    is_here: bool


class Finding(Value):
    """One thing that the doctor found."""

    code: str
    message: str
    path: str | None = None
    line: int | None = None
    id: str | None = None
    hint: str = ""
    fixable: bool = False
    # Findings that one act repairs share one function, which then runs once.
    repair: PythonOnly[Callable[[], object] | None] = None
    is_advice: PythonOnly[bool] = False
