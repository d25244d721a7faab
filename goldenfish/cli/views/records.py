"""Hits and records."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line, is_terminal
from goldenfish.recall.passages import passage
from goldenfish.records.kinds import Record
from goldenfish.records.time import local_day
from goldenfish.records.values import to_json
from goldenfish.text.analyzer import spans
from goldenfish.text.printable import one_line

if TYPE_CHECKING:
    from goldenfish.commands.listing import Records, Shown
    from goldenfish.flows.recollection import Hit, Recollection

_KIND_STYLES = {"fix": "green", "recipe": "cyan", "decision": "magenta", "fact": "blue", "task": "yellow"}
# What a reader came for, shown whether or not the query's words are in it.
_ANSWERS = ("steps", "lesson", "cause", "tried", "solution", "decision", "text", "content", "done", "next", "unsure")
_MOST_LINES = 4
_MOST_ITEMS = 8


def heading(record: Record, notes: list[str], title: Line) -> Line:
    status = [status] if (status := getattr(record, "status", None)) not in (None, "accepted") else []
    marks = [*(["pinned"] if record.pinned else []), *dict.fromkeys([*status, *notes])]
    return [
        (record.id, "dim"),
        (f"  {record.kind}", _KIND_STYLES.get(record.kind, "")),
        (f"  {local_day(record.created_at)}  ", "dim"),
        *title,
        (f"  [{one_line(', '.join(marks))}]" if marks else "", "yellow"),
    ]


def _notes(found: "Hit | Shown") -> list[str]:
    flags = [f"unmerged: {found.branch}" if flag == "unmerged" else flag for flag in found.flags]
    return flags + [f"{name} {count}x" for name, count in (("worked", found.worked), ("failed", found.failed)) if count]


def _place(found: "Hit | Shown") -> str:
    return f"{found.path}:{found.line}" if found.line else found.path


def hits(result: "Recollection") -> Iterator[Line]:
    for number, hit in enumerate(result.hits):
        if number:
            yield []
        yield from _hit(hit, result.terms)
    if result.omitted:
        yield [(f"Left out by the budget: {' '.join(result.omitted)}", "dim")]
    # `--error` says nothing in a pipe, so that a script can test for an answer.
    if result.reason and (not result.is_for_error or is_terminal()):
        yield [(result.reason, "dim")]


def _hit(hit: "Hit", terms: set[str]) -> Iterator[Line]:
    record = hit.record
    speaker = getattr(record, "name", None) or getattr(record, "role", None) if record.kind == "turn" else None
    title = [(f"{one_line(speaker)}: " if speaker else "", "dim"), *_highlighted(hit.title, terms, "bold")]
    yield heading(record, [*([f"{hit.match} match"] if hit.match else []), *_notes(hit)], title)
    is_cut = hit.text != (record.body_text() or hit.title)
    parts = [("text", hit.text)] if is_cut else [part for part in record.parts() if part[0] != "title"]
    shown = [(name, text) for name, text in parts if one_line(text[:400]) != hit.title]
    wanted = [(name, text) for name, text in shown if name in _ANSWERS or spans(text[:20_000], terms)] or shown[:1]
    for name, text in wanted if len(wanted) <= _MOST_ITEMS else [*wanted[: _MOST_ITEMS - 2], ("text", "…"), wanted[-1]]:
        # An agent reading a pipe wants more of the answer than a person skimming a screen.
        length = 240 if name not in _ANSWERS else 320 if is_terminal() else 800
        lines = [line.strip() for line in passage(text, terms, length).split("\n") if line.strip()]
        lines = lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 1], " ".join(lines[_MOST_LINES - 1 :])]
        label = (
            "" if name in ("text", "content", "triple") else f"{name.removesuffix('s') if name == 'steps' else name}: "
        )
        for at, line in enumerate(lines):
            yield [("    " + (" " * len(label) if at else label), "dim"), *_highlighted(line, terms, "")]
    if hit.explain:
        added = " + ".join(f"{name} {value:.3f}" for name, value in hit.explain["signals"].items())
        factors = "".join(f" x {name} {value:.2f}" for name, value in hit.explain["factors"].items())
        yield [(f"    score {hit.score:.3f} = ({added or 0}){factors}", "cyan")]
    yield [(f"    {_place(hit)}", "dim")]


def _highlighted(text: str, terms: set[str], style: str) -> Line:
    line, position = [], 0
    for start, end in spans(text, terms) if is_terminal() else []:
        line += [(text[position:start], style), (text[start:end], "bold yellow")]
        position = end
    return [*line, (text[position:], style)]


def listing(result: "Records") -> Iterator[Line]:
    for each in result.records:
        yield heading(each.record, _notes(each), [(each.record.headline(), "")])
    if not result.records:
        yield [("No records.", "dim")]


def whole(result: "Records") -> Iterator[Line]:
    for number, each in enumerate(result.records):
        record = each.record
        if number:
            yield []
        yield heading(record, _notes(each), [(record.headline() if hasattr(record, "title") else "", "bold")])
        body = {
            name: value
            for name, value in record.as_json().items()
            if name not in ("id", "kind", "title", "anchors", "bubble", "imported")
        }
        prose = {name: body.pop(name) for name in record.prose if name in body}
        for name, value in prose.items():
            yield from _field(name, value)
        for name, value in body.items():
            text = ", ".join(map(_text, value)) if isinstance(value, list) else _text(value)
            yield [(f"    {one_line(name)}: {one_line(text)}", "dim")]
        yield [(f"    {_place(each)}", "dim")]


def _field(name: str, value: object) -> Iterator[Line]:
    items = [f"- {_text(item)}" for item in value] if isinstance(value, list) and name != "content" else [_text(value)]
    lines = "\n".join(items).split("\n")
    if len(lines) == 1:
        yield [(f"    {name}: ", "cyan"), (lines[0], "")]
    else:
        yield [(f"    {name}:", "cyan")]
        yield from ([(f"      {line}", "")] for line in lines)


def _text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value).decode()
