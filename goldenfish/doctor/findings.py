"""One thing that the doctor found."""

from collections.abc import Callable

from goldenfish.records.values import Value


class Finding(Value):
    code: str
    message: str
    path: str | None = None
    line: int | None = None
    id: str | None = None
    hint: str = ""
    fixable: bool = False
    # Findings that one act mends share one function, which then runs once.
    _mend: Callable[[], object] | None = None
    _is_advice: bool = False
