"""Results as lines of styled text, and the pieces that they share. One view serves the terminal and the pipe alike.

Where one file serves commands from several modules, it names their results only for the type checker, so that
no command loads the others.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line, Span, as_typed
from goldenfish.core.records.kinds import Record
from goldenfish.core.records.time import local_day
from goldenfish.core.text.fitting import one_line
from goldenfish.search.entry import with_store
from goldenfish.store.places import PROJECT

if TYPE_CHECKING:
    from goldenfish.commands.records import Shown
    from goldenfish.protocol.hits import Hit

_KIND_STYLES = {"fix": "green", "recipe": "cyan", "decision": "magenta", "fact": "blue", "task": "yellow"}


def advice(text: str, style: str = "dim") -> Line:
    """A line in the program's own words, with no stored text in it."""
    return [(as_typed(text), style)]


def bracketed(notes: Sequence[str], style: str = "yellow") -> Span:
    return f"  [{', '.join(notes)}]" if notes else "", style


def place(path: str, line: int | None = None, store: str = PROJECT) -> str:
    return ("" if store == PROJECT else f"{store}: ") + (f"{path}:{line}" if line else path)


def heading(record: Record, notes: list[str], title: Line, kind: str = "") -> Line:
    """The first line of a record: its id, kind, day and title, and then its marks in brackets."""
    marks = ["pinned"] if record.pinned else []
    status = getattr(record, "status", None)
    if status not in (None, "accepted"):
        marks.append(status)
    marks += [note for note in notes if note != status]
    return [
        (record.id, "dim"),
        (f"  {kind or record.kind}", _KIND_STYLES.get(record.kind, "")),
        (f"  {local_day(record.created_at)}", "dim"),
        ("  " if any(text for text, _ in title) else "", ""),
        *title,
        bracketed([one_line(mark) for mark in marks]),
    ]


def notes_on(found: "Hit | Shown") -> list[str]:
    sender = found.sender or found.branch
    notes = [f"{flag}: {sender}" if flag in ("unmerged", "shared") else flag for flag in found.flags]
    reports = {"worked": found.worked, "failed": found.failed}
    return with_store(notes, found.store) + [f"{outcome} {count}x" for outcome, count in reports.items() if count]
