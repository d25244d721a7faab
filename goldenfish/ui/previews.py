"""What is drawn beside the list, for the row at the cursor: a record, a proposal or the sides of a conflict."""

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from operator import itemgetter

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from goldenfish.cli.views import place
from goldenfish.cli.views.records import as_words, fields_of
from goldenfish.commands.review import Proposed
from goldenfish.commands.status import Browsed
from goldenfish.core.records.kinds import Record, Task
from goldenfish.core.records.time import local_day, local_minute
from goldenfish.core.text.analyzer import spans
from goldenfish.core.text.fitting import printable
from goldenfish.ui.widgets import line

# More than this of one field would make moving the cursor slow.
_MOST_CHARACTERS = 4000
# Markdown is styled and never taken out, since an agent reads every character, a comment or a link's target too.
_MARKDOWN = (
    (r"(?m)^#{1,6} .*$", "bold"),
    (r"\*\*[^*\n]+\*\*", "bold"),
    (r"(?ms)^```.*?^```|`[^`\n]+`", "green"),
)
_LEAST_MARGIN = 10
_MOST_REVISIONS, _MOST_SIDES = 20, 4
_LONGEST_VALUE = 120
# These change with every revision, or mean nothing to a reader.
BOOKKEEPING = ("rev", "updated_at", "anchors", "imported", "relearned", "bubble")
_NOT_COMPARED = ("id", "kind", "created_at", "commit", *BOOKKEEPING)
_ORIGINS = {
    "store": "this project",
    "inbox": "the inbox",
    "document": "a followed document",
    "commit": "a commit",
    "worktree": "the worktree of",
    "linked": "the store",
    "live": "the live store",
}

_Field = tuple[str, Text]


def of_record(shown: Browsed, terms: set[str] | None, why: str) -> RenderableType:
    """`why` says what has brought the record onto this screen."""
    fields = [("why", line(why, "yellow"))] if why else []
    fields += _content(shown.record, terms)
    if shown.worked or shown.failed:
        fields.append(("reports", Text(f"{shown.worked} worked, {shown.failed} failed")))
    origin = shown.origin
    home = f"{_ORIGINS.get(origin.type, origin.type)} {origin.name or ''}".strip()
    fields.append(("origin", line(f"{home}, {place(origin.path, origin.line)}" if origin.path else home)))
    return _titled(shown.record, [*fields, *_history(shown)], terms)


def of_fields(record: Record) -> RenderableType:
    return _titled(record, _content(record))


def of_proposal(proposal: Proposed) -> RenderableType:
    served = "Agents are told it already, as unreviewed." if proposal.sure else "No agent is told it until accepted."
    fields = [] if proposal.action == "retire" else _content(proposal.record)
    if target := proposal.target_record:
        fields.append(("retires" if proposal.action == "retire" else "replaces", _prose(as_text(target))))
    for each in proposal.evidence:
        when = line(f"{local_minute(each.at)}, session {each.session[:8]}", "dim")
        fields.append(("evidence", Text("\n").join([when, _prose(each.quote)])))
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
    columns = [{name: as_words(value) for name, value in each.record.as_json().items()} for each in shown]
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
        table.add_row(line(label).append("  "), Text("\n").join(text for _, text in group))
    title = _prose(getattr(record, "title", ""), terms)
    title.style = "bold"
    return Group(title, table) if title else table


def _content(record: Record, terms: set[str] | None = None) -> list[_Field]:
    if isinstance(record, Task):  # its attempts in words, where `show` has them as JSON
        record = record.but(attempts=[text for name, text in record.parts() if name == "attempts"])
    prose, others = fields_of(record)
    labels = [(name, line(text, "dim")) for name, text in others if name not in (*BOOKKEEPING, "created_at")]
    return [*((name, _prose(text, terms)) for name, text in prose), *labels]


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


def _history(shown: Browsed) -> Iterator[_Field]:
    revisions = [shown.record, *shown.history]
    for newer, older in pairwise(revisions[:_MOST_REVISIONS]):
        yield "history", Text.assemble((local_minute(newer.updated_at), "dim"), "  ", line(_changes(older, newer)))
    yield "history", Text.assemble((local_minute(revisions[-1].created_at), "dim"), "  made")


def _changes(older: Record, newer: Record) -> str:
    if older.forgotten_at != newer.forgotten_at:
        return "forgotten" if newer.forgotten_at else "restored"
    if older.pinned != newer.pinned:
        return "pinned" if newer.pinned else "unpinned"
    before, after = older.as_json(), newer.as_json()
    names = [name for name in before | after if name not in BOOKKEEPING and before.get(name) != after.get(name)]
    said = [
        f"{name} was “{as_words(before[name])[:_LONGEST_VALUE]}”" if name in before else f"{name} set" for name in names
    ]
    return "; ".join(said) or "confirmed"
