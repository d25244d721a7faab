"""How `list` and `show` print records for a person."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line, advice, is_terminal
from goldenfish.core.records.kinds import Record, Snapshot
from goldenfish.core.records.time import local_day
from goldenfish.core.records.values import Json, to_json
from goldenfish.core.text.fitting import clip, one_line
from goldenfish.protocol.describing import describe
from goldenfish.protocol.gravel.handoff import Handoff, lines_of
from goldenfish.search.origin import from_store, with_store
from goldenfish.store.places import PROJECT

if TYPE_CHECKING:
    from goldenfish.commands.context import Rules
    from goldenfish.commands.records import Records, Shown
    from goldenfish.protocol.hits import Hit


_KIND_STYLES = {"fix": "green", "recipe": "cyan", "decision": "magenta", "fact": "blue", "task": "yellow"}
# Fields that `show` leaves out, because the heading has them or only the program reads them.
_NOT_SHOWN = ("id", "kind", "title", "anchors", "bubble", "imported")
# More rows than this do not fit on a screen.
_LONG_LIST = 50
_GIST_TOKENS = 20


def heading(record: Record, notes: list[str], title: Line, kind: str = "") -> Line:
    """The first line of a record: its id, kind, day and title, and then its marks in brackets."""
    marks = []
    if record.pinned:
        marks.append("pinned")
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
        (f"  [{one_line(', '.join(marks))}]" if marks else "", "yellow"),
    ]


def notes_on(found: "Hit | Shown") -> list[str]:
    notes = [
        f"{flag}: {found.sender or found.branch}" if flag in ("unmerged", "shared") else flag for flag in found.flags
    ]
    if found.store != PROJECT:
        notes.append(from_store(found.store))
    if found.worked:
        notes.append(f"worked {found.worked}x")
    if found.failed:
        notes.append(f"failed {found.failed}x")
    return notes


def place_of(found: "Hit | Shown") -> Line:
    place = f"{found.path}:{found.line}" if found.line else found.path
    return [(f"    {place}" if found.store == PROJECT else f"    {found.store}: {place}", "dim")]


def rules(result: "Rules") -> Iterator[Line]:
    """The answer of `rules`: each one whole, with its triggers below it."""
    for rule in result.rules:
        marks = with_store([] if rule.in_brief else ["not in the brief"], rule.store)
        text = one_line(describe(rule.record))
        yield [(rule.id, "dim"), (f"  {text}", ""), (f"  [{', '.join(marks)}]" if marks else "", "yellow")]
        for label, triggers in (("before", getattr(rule.record, "before", [])), ("files", rule.files)):
            if triggers:
                yield [(f"    {label}: ", "cyan"), (one_line(", ".join(triggers)), "")]
    if not result.rules:
        yield [('There are no rules yet. `fish learn rule "RULE, AND WHY"` adds one.', "dim")]


def listing(result: "Records") -> Iterator[Line]:
    """The answer of `list`: one line for each record."""
    # A pager shows the start of a long list, and a terminal without one the end.
    narrowing = [_how_to_narrow(result)] if len(result.records) > _LONG_LIST and is_terminal() else []
    yield from narrowing
    for each in result.records:
        yield heading(each.record, notes_on(each), [(each.record.headline(), "")])
    yield from narrowing
    if not result.records:
        yield [("No records.", "dim")]


def _how_to_narrow(result: "Records") -> Line:
    kinds = ", ".join(
        f"{kind} {count:,}" for kind, count in Counter(each.kind for each in result.records).most_common()
    )
    ways = "Narrow it with -n 20, --kind, --since 7d, --source, --pinned or --flag, or search with `fish recall`."
    return advice(f"{len(result.records):,} records ({kinds}). {ways}", "yellow")


def whole(result: "Records") -> Iterator[Line]:
    """The answer of `show`: every field of each record."""
    for number, each in enumerate(result.records):
        if number:
            yield []
        title = each.record.headline() if hasattr(each.record, "title") else ""
        yield heading(each.record, notes_on(each), [(title, "bold")])
        yield from _fields(each.record)
        yield place_of(each)


def _fields(record: Record) -> Iterator[Line]:
    """The record's prose in full, and then its other fields, each on one dim line."""
    fields = {name: value for name, value in record.as_json().items() if name not in _NOT_SHOWN}
    for name in record.prose:
        if name in fields:
            yield from _prose(name, fields.pop(name))
    if isinstance(record, Snapshot) and fields.pop("recorded", None):
        yield from recorded_lines(record.recorded, "    ")
    for name, value in fields.items():
        text = ", ".join(map(_text, value)) if isinstance(value, list) else _text(value)
        yield [(f"    {one_line(name)}: {one_line(text)}", "dim")]


def _prose(name: str, value: object) -> Iterator[Line]:
    # A turn's `content` may be a list of blocks, which is shown as the JSON that it is.
    if isinstance(value, list) and name != "content":
        value = "\n".join(f"- {_text(item)}" for item in value)
    text = _text(value)
    if "\n" not in text:
        yield [(f"    {name}: ", "cyan"), (text, "")]
        return
    yield [(f"    {name}:", "cyan")]
    for line in text.split("\n"):
        yield [(f"      {line}", "")]


def _text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value).decode()


def recorded_lines(recorded: Json, margin: str) -> Iterator[Line]:
    for label, text in lines_of(Handoff.from_json(recorded)):
        yield [(f"{margin}{label.lower()}: ", "cyan"), (one_line(text), "")]


def gist(recorded: Json) -> str:
    """Give the start of the last request, to tell one session from another in a list."""
    handoff = Handoff.from_json(recorded)
    return clip(one_line(handoff.request or " / ".join(handoff.remarks)), _GIST_TOKENS)
