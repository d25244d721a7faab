"""How `recall`, `list` and `show` print hits and records for a person."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line, is_terminal
from goldenfish.recall.passages import passage
from goldenfish.records.kinds import Record, Snapshot, Turn
from goldenfish.records.time import local_day
from goldenfish.records.values import Json, to_json
from goldenfish.text.analyzer import spans
from goldenfish.text.printable import one_line

if TYPE_CHECKING:
    from goldenfish.commands.listing import Records, Shown
    from goldenfish.recall.hits import Hit, Recollection

_KIND_STYLES = {"fix": "green", "recipe": "cyan", "decision": "magenta", "fact": "blue", "task": "yellow"}
# What a reader came for, shown whether or not the query's words are in it.
_ANSWERS = ("steps", "lesson", "cause", "tried", "solution", "decision", "text", "content", "done", "next", "unsure")
# Parts that are the record itself, and so need no label.
_UNLABELLED = ("text", "content", "triple")
# Fields that `show` leaves out, because the heading has them or only the program reads them.
_NOT_SHOWN = ("id", "kind", "title", "anchors", "bubble", "imported")

# A hit shows at most this many parts of its record, and this many lines of each.
_MOST_PARTS = 8
_MOST_LINES = 4
# The characters shown of a part. An agent reading a pipe wants more of an answer than a person skimming a screen.
_CONTEXT_LENGTH = 240
_ANSWER_LENGTH_ON_SCREEN = 320
_ANSWER_LENGTH_IN_PIPE = 800
# A part may be megabytes long, so only its start is compared with the title, or searched for the query's words.
_COMPARED_WITH_TITLE = 400
_SEARCHED_FOR_TERMS = 20_000


def heading(record: Record, notes: list[str], title: Line) -> Line:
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
        (f"  {record.kind}", _KIND_STYLES.get(record.kind, "")),
        (f"  {local_day(record.created_at)}  ", "dim"),
        *title,
        (f"  [{one_line(', '.join(marks))}]" if marks else "", "yellow"),
    ]


def _notes(found: "Hit | Shown") -> list[str]:
    notes = [f"unmerged: {found.branch}" if flag == "unmerged" else flag for flag in found.flags]
    if found.worked:
        notes.append(f"worked {found.worked}x")
    if found.failed:
        notes.append(f"failed {found.failed}x")
    return notes


def _place(found: "Hit | Shown") -> Line:
    place = f"{found.path}:{found.line}" if found.line else found.path
    return [(f"    {place}", "dim")]


def hits(result: "Recollection") -> Iterator[Line]:
    """The answer of `recall`."""
    for number, hit in enumerate(result.hits):
        if number:
            yield []
        yield _hit_heading(hit, result.terms)
        for name, text in _parts_to_show(hit, result.terms):
            yield from _excerpt(name, text, result.terms)
        if hit.explain:
            yield from _explanation(hit.score, hit.explain)
        yield _place(hit)
    if result.omitted:
        yield [(f"Left out by the budget: {' '.join(result.omitted)}", "dim")]
    # `--error` says nothing in a pipe, so that a script can test for an answer.
    if result.reason and (not result.is_for_error or is_terminal()):
        yield [(result.reason, "dim")]


def _hit_heading(hit: "Hit", terms: set[str]) -> Line:
    title = _highlighted(hit.title, terms, "bold")
    if isinstance(hit.record, Turn) and (speaker := hit.record.name or hit.record.role):
        title.insert(0, (f"{one_line(speaker)}: ", "dim"))
    notes = _notes(hit)
    if hit.match:
        notes.insert(0, f"{hit.match} match")
    return heading(hit.record, notes, title)


def _parts_to_show(hit: "Hit", terms: set[str]) -> list[tuple[str, str]]:
    """Choose the record's answers and the parts that hold the query's words, or failing those its first part."""
    was_cut_by_budget = hit.text != (hit.record.body_text() or hit.title)
    parts = [("text", hit.text)] if was_cut_by_budget else hit.record.parts()
    parts = [
        (name, text) for name, text in parts if name != "title" and one_line(text[:_COMPARED_WITH_TITLE]) != hit.title
    ]
    wanted = [(name, text) for name, text in parts if name in _ANSWERS or spans(text[:_SEARCHED_FOR_TERMS], terms)]
    if len(wanted) > _MOST_PARTS:
        return [*wanted[: _MOST_PARTS - 2], ("text", "…"), wanted[-1]]
    return wanted or parts[:1]


def _excerpt(name: str, text: str, terms: set[str]) -> Iterator[Line]:
    """A few lines of one part, from where the query's words are, under the part's label."""
    lines = [line.strip() for line in passage(text, terms, _excerpt_length(name)).split("\n") if line.strip()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [" ".join(lines[_MOST_LINES - 1 :])]
    label = _label(name)
    for line in lines:
        yield [(f"    {label}", "dim"), *_highlighted(line, terms, "")]
        label = " " * len(label)


def _excerpt_length(name: str) -> int:
    if name not in _ANSWERS:
        return _CONTEXT_LENGTH
    return _ANSWER_LENGTH_ON_SCREEN if is_terminal() else _ANSWER_LENGTH_IN_PIPE


def _label(name: str) -> str:
    if name in _UNLABELLED:
        return ""
    return "step: " if name == "steps" else f"{name}: "


def _explanation(score: float, explain: Json) -> Iterator[Line]:
    added = " + ".join(f"{name} {value:.3f}" for name, value in explain["signals"].items())
    factors = "".join(f" x {name} {value:.2f}" for name, value in explain["factors"].items())
    yield [(f"    score {score:.3f} = ({added or 0}){factors}", "cyan")]
    for pair in explain.get("lines", []):
        yield [("    log:    ", "cyan"), (one_line(pair["log"]), "")]
        yield [("    stored: ", "cyan"), (one_line(pair["stored"]), "")]


def _highlighted(text: str, terms: set[str], style: str) -> Line:
    if not is_terminal():
        return [(text, style)]
    line, position = [], 0
    for start, end in spans(text, terms):
        line += [(text[position:start], style), (text[start:end], "bold yellow")]
        position = end
    return [*line, (text[position:], style)]


def listing(result: "Records") -> Iterator[Line]:
    """The answer of `list`: one line for each record."""
    for each in result.records:
        yield heading(each.record, _notes(each), [(each.record.headline(), "")])
    if not result.records:
        yield [("No records.", "dim")]


def whole(result: "Records") -> Iterator[Line]:
    """The answer of `show`: every field of each record."""
    for number, each in enumerate(result.records):
        if number:
            yield []
        title = each.record.headline() if hasattr(each.record, "title") else ""
        yield heading(each.record, _notes(each), [(title, "bold")])
        yield from _fields(each.record)
        yield _place(each)


def _fields(record: Record) -> Iterator[Line]:
    """The record's prose in full, and then its other fields, each on one dim line."""
    fields = {name: value for name, value in record.as_json().items() if name not in _NOT_SHOWN}
    for name in record.prose:
        if name in fields:
            yield from _prose(name, fields.pop(name))
    if isinstance(record, Snapshot) and fields.pop("recorded", None):
        from goldenfish.cli.views.handoffs import recorded_lines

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
