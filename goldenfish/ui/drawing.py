"""Stored text and whole records as they are drawn: a record's fields, where it comes from, and how it has changed.

Each piece becomes a `Text` here, in which nothing is markup, an escape or a link.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from operator import itemgetter

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from goldenfish.commands.review import Proposed
from goldenfish.commands.status import Browsed
from goldenfish.core.records.kinds import Record, Snapshot
from goldenfish.core.records.time import local_day, local_minute
from goldenfish.core.records.values import to_json
from goldenfish.core.text.analyzer import spans
from goldenfish.core.text.fitting import one_line, printable
from goldenfish.protocol.gravel.handoff import Handoff, lines_of

_Field = tuple[str, Text]

# More than this of one field would make moving the cursor slow.
_MOST_CHARACTERS = 4000
_LONGEST_LINE = 300
# Markdown is styled and never taken out, since an agent reads every character, a comment or a link's target too.
_MARKDOWN = (
    (r"(?m)^#{1,6} .*$", "bold"),
    (r"\*\*[^*\n]+\*\*", "bold"),
    (r"(?ms)^```.*?^```|`[^`\n]+`", "green"),
)
_LEAST_MARGIN = 10
_MOST_ITEMS, _MOST_REVISIONS, _MOST_SIDES = 100, 20, 4
_LONGEST_VALUE = 120
# These change with every revision, or mean nothing to a reader.
BOOKKEEPING = ("rev", "updated_at", "anchors", "imported", "relearned", "bubble")
_NOT_COMPARED = ("id", "kind", "created_at", "commit", *BOOKKEEPING)
_LABELS = ("status", "priority", "before", "command", "role", "agent", "holder", "tags", "files", "scope")
_ORIGINS = {
    "store": "this project",
    "inbox": "the inbox",
    "document": "a followed document",
    "commit": "a commit",
    "worktree": "the worktree of",
    "linked": "the store",
    "live": "the live store",
}


def line(text: str, style: str = "") -> Text:
    return Text(one_line(text[:_LONGEST_LINE]), style)


def message(text: str, style: str = "") -> Text:
    return Text(one_line(text), style)


def _prose(text: str, terms: set[str] | None = None) -> Text:
    """Style a field's Markdown, and the words in it that were searched for."""
    drawn = Text(printable(text[:_MOST_CHARACTERS]).expandtabs(4))
    for pattern, style in _MARKDOWN:
        drawn.highlight_regex(pattern, style)
    for start, end in spans(drawn.plain, terms) if terms else ():
        drawn.stylize("bold underline", start, end)
    if len(text) > _MOST_CHARACTERS:
        drawn.append(f"\n… and {len(text) - _MOST_CHARACTERS:,} more characters, which `fish show` prints", "dim")
    return drawn


def of_record(shown: Browsed, terms: set[str] | None = None, *, why: str = "") -> RenderableType:
    """`why` says what has brought the record onto this screen."""
    fields = [("why", message(why, "yellow"))] if why else []
    fields += _content(shown.record, terms)
    if shown.worked or shown.failed:
        fields.append(("reports", Text(f"{shown.worked} worked, {shown.failed} failed")))
    fields += [*_origin(shown), *_history(shown)]
    return _titled(shown.record, fields, terms)


def of_fields(record: Record) -> RenderableType:
    return _titled(record, _content(record))


def of_proposal(proposal: Proposed) -> RenderableType:
    served = "Agents are told it already, as unreviewed." if proposal.sure else "No agent is told it until accepted."
    fields = [] if proposal.action == "retire" else list(_content(proposal.record))
    if target := proposal.target_record:
        fields.append(("retires" if proposal.action == "retire" else "replaces", _prose(as_text(target))))
    for each in proposal.evidence:
        place = line(f"{local_minute(each.at)}, session {each.session[:8]}", "dim")
        fields.append(("evidence", Text("\n").join([place, _prose(each.quote)])))
    expiry = f" Unused, it expires on {local_day(proposal.expires_at)}." if proposal.expires_at else ""
    fields.append(("status", Text(served + expiry)))
    return _titled(proposal.record, fields)


def of_conflict(sides: list[Browsed]) -> RenderableType:
    """Draw the sides next to each other, with the fields in which they differ marked and first."""
    shown = sides[:_MOST_SIDES]
    layout = [Column(style="cyan", no_wrap=True), *(Column(ratio=1, overflow="fold") for _ in shown)]
    table = Table.grid(*layout, padding=(0, 2), expand=True)
    keys = {0: "[ left", len(sides) - 1: "] right"}
    table.add_row("", *(line(f"{keys.get(at, '')}  {each.id}", "bold") for at, each in enumerate(shown)))
    columns = [{name: _plain(value) for name, value in each.record.as_json().items()} for each in shown]
    names = [name for column in columns for name in column if name not in _NOT_COMPARED]
    rows = {name: [column.get(name, "") for column in columns] for name in names}
    for name, values in sorted(rows.items(), key=lambda row: len(set(row[1])) == 1):
        table.add_row(line(f"{'=' if len(set(values)) == 1 else '≠'} {name}"), *map(_prose, values))
    table.add_row("  written", *(line(local_minute(each.updated_at or each.created_at), "dim") for each in shown))
    return table


def as_text(record: Record) -> str:
    return "\n".join(filter(None, [getattr(record, "title", ""), record.body_text()]))


def _titled(record: Record, fields: Iterable[_Field], terms: set[str] | None = None) -> RenderableType:
    """Texts with their labels in the margin. A label that is repeated, as for a recipe's steps, is written once."""
    table = Table.grid(Column(style="cyan", min_width=_LEAST_MARGIN), Column(overflow="fold", ratio=1), expand=True)
    for label, group in groupby(fields, itemgetter(0)):
        table.add_row(Text(f"{label}  "), Text("\n").join(text for _, text in group))
    title = _prose(getattr(record, "title", ""), terms)
    title.style = "bold"
    return Group(title, table) if title else table


def _content(record: Record, terms: set[str] | None = None) -> Iterator[_Field]:
    parts = [(name, text) for name, text in record.parts() if name != "title"]
    for name, text in parts[:_MOST_ITEMS]:
        is_item = isinstance(getattr(record, name, None), list)
        yield name, _prose(f"• {text}" if is_item else text, terms)
    if parts[_MOST_ITEMS:]:
        yield "", Text(f"… and {len(parts) - _MOST_ITEMS:,} more, which `fish show` prints", "dim")
    if isinstance(record, Snapshot) and record.recorded:
        for label, text in lines_of(Handoff.from_json(record.recorded)):
            yield "recorded", Text.assemble((f"{label}: ", "bold"), _prose(text, terms))
    for name in (*_LABELS, "forgotten_reason"):
        if value := getattr(record, name, None):
            yield name.removeprefix("forgotten_"), message(_plain(value))


def _origin(shown: Browsed) -> Iterator[_Field]:
    origin, record = shown.origin, shown.record
    home = f"{_ORIGINS.get(origin.type, origin.type)} {origin.name or ''}".strip()
    place = ":".join(str(part) for part in (origin.path, origin.line) if part)
    yield "origin", message(", ".join(filter(None, [home, place])))
    marks = {"source": record.source, "by": record.author, "at commit": (record.commit or "")[:8], "ref": record.ref}
    if said := [f"{label} {value}" for label, value in marks.items() if value]:
        yield "origin", message(", ".join(said))


def _history(shown: Browsed) -> Iterator[_Field]:
    revisions = [shown.record, *shown.history]
    for newer, older in pairwise(revisions[:_MOST_REVISIONS]):
        yield "history", Text.assemble((local_minute(newer.updated_at), "dim"), "  ", message(_changes(older, newer)))
    yield "history", Text.assemble((local_minute(revisions[-1].created_at), "dim"), "  made")


def _changes(older: Record, newer: Record) -> str:
    if older.forgotten_at != newer.forgotten_at:
        return "forgotten" if newer.forgotten_at else "restored"
    if older.pinned != newer.pinned:
        return "pinned" if newer.pinned else "unpinned"
    before, after = older.as_json(), newer.as_json()
    names = [name for name in before | after if name not in BOOKKEEPING and before.get(name) != after.get(name)]
    said = [
        f"{name} was “{_plain(before[name])[:_LONGEST_VALUE]}”" if name in before else f"{name} set" for name in names
    ]
    return "; ".join(said) or "confirmed"


def _plain(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_plain, value))
    return value if isinstance(value, str) else to_json(value).decode()
