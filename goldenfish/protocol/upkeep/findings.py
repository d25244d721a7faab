"""One thing that the doctor found."""

from collections.abc import Callable
from dataclasses import field

from goldenfish.core.records.values import NOT_IN_JSON, Value
from goldenfish.search.entry import Entry


class Finding(Value):
    code: str
    message: str
    path: str | None = None
    line: int | None = None
    id: str | None = None
    hint: str = ""
    fixable: bool = False
    # Findings that one act repairs share one function, which then runs once.
    repair: Callable[[], object] | None = field(default=None, metadata=NOT_IN_JSON)
    is_advice: bool = field(default=False, metadata=NOT_IN_JSON)


def about(entry: Entry, code: str, message: str, hint: str) -> Finding:
    return Finding(code=code, message=message, id=entry.id, path=entry.head.path, line=entry.head.line, hint=hint)
