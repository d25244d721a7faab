"""Reports on the store as a whole."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line, is_terminal
from goldenfish.records.time import local_day
from goldenfish.text.printable import one_line, printable

if TYPE_CHECKING:
    from goldenfish.commands.context import Brief
    from goldenfish.commands.sessions import Snapshots
    from goldenfish.harnesses.setup import SetupResult
    from goldenfish.store.creation import Initialised
    from goldenfish.upkeep.consolidation import Consolidation
    from goldenfish.upkeep.diff import Changes
    from goldenfish.upkeep.doctor import Diagnosis
    from goldenfish.upkeep.intake import Imported

_MOST_LISTED = 20


def _markdown(text: str) -> Iterator[Line]:
    for line in text.split("\n") if text else []:
        yield [(line, "bold cyan" if line.startswith("#") else "" if line.startswith("-") else "dim")]


def brief(result: "Brief") -> Iterator[Line]:
    yield from _markdown(result.text)
    if not result.text and not result.omitted and is_terminal():
        yield [("Nothing is in hand yet. Begin with `fish task add TITLE`.", "dim")]


def changes(result: "Changes") -> Iterator[Line]:
    return _markdown(result.markdown)


def sessions(result: "Snapshots") -> Iterator[Line]:
    for each in result.sessions:
        agent = f"{each.agent}@{each.branch}" if each.branch else each.agent
        about = f"  {local_day(each.created_at)}  {one_line(agent)}{'  shared' if each.shared else ''}  "
        yield [
            (each.id, "bold"),
            (about, "dim"),
            (each.headline(), ""),
            (f"  next: {one_line(each.next)}" if each.next else "", "cyan"),
        ]
    if not result.sessions:
        yield [("No snapshots. `fish session save` makes one.", "dim")]


def imported(result: "Imported") -> Iterator[Line]:
    counts = (
        f"{result.added} added, {result.updated} updated, {result.unchanged} unchanged, {len(result.skipped)} skipped"
    )
    yield [("Would import: " if result.dry_run else "Imported: ", "green"), (counts, "")]
    for skip in result.skipped[:_MOST_LISTED]:
        yield [
            (f"  {one_line(skip.path)}{f':{skip.line}' if skip.line else ''}: ", "yellow"),
            (one_line(skip.reason), ""),
        ]
    if len(result.skipped) > _MOST_LISTED:
        yield [(f"  and {len(result.skipped) - _MOST_LISTED} more; --json lists them all", "dim")]


def consolidation(result: "Consolidation") -> Iterator[Line]:
    done = {
        "Duplicates merged": [f"{' '.join(group['duplicates'])} into {group['kept']}" for group in result.merged],
        "Expired and retired": result.retired,
        "Notes promoted": result.promoted,
        "Past retention": result.pruned,
        "Summaries refreshed": result.summaries,
        "Journal files folded": result.folded,
    }
    found = {
        "Contradictions, newest first": [" against ".join(ids) for ids in result.contradictions],
        "Stale": result.stale,
    }
    if result.dry_run:
        yield [("The plan; nothing was changed.", "dim")]
    if not any(done.values()):
        yield [("Nothing to consolidate.", "green")]
    for label, items in (done | found).items():
        if items:
            yield [(f"{label} ({len(items)})", "yellow" if label in found else "green")]
            yield from ([(f"  {item}", "")] for item in items[:_MOST_LISTED])


def diagnosis(result: "Diagnosis") -> Iterator[Line]:
    for label, style, findings in (
        ("fixed", "green", result.fixed),
        ("problem", "red", result.problems),
        ("advice", "yellow", result.advice),
    ):
        for each in findings:
            place = f"{each.path}:{each.line}" if each.line else each.path
            yield [
                (f"{label}  ", style),
                (printable("".join(f"{part}: " for part in (place, each.id) if part)), "dim"),
                (one_line(each.message), ""),
            ]
            if each.hint:
                yield [(f"    {one_line(each.hint)}", "dim")]
    if fixable := sum(each.fixable for each in (*result.problems, *result.advice)):
        yield [(f"`fish doctor --fix` mends {fixable} of these.", "bold")]
    if result.ok:
        yield [("The store is healthy.", "green")]


def initialised(result: "Initialised") -> Iterator[Line]:
    yield [("Made the store " if result.created else "The store is ready: ", "green"), (result.path, "bold")]
    if result.created:
        yield [
            (
                "Try `fish learn fact TEXT` and `fish recall QUERY`, or `fish setup claude-code`.",
                "dim",
            )
        ]
    yield from ([(advice, "yellow")] for advice in result.advice)


def setup(result: "SetupResult") -> Iterator[Line]:
    for change in result.changes:
        action = f"would {change.action}" if result.dry_run and change.action != "unchanged" else change.action
        yield [(f"{action}  ", "dim" if change.action == "unchanged" else "green"), (change.path, "")]
        for line in change.diff.rstrip("\n").split("\n") if result.dry_run and change.diff else []:
            yield [(f"  {line}", {"+": "green", "-": "red"}.get(line[:1], "dim"))]
    yield from ([(note, "yellow")] for note in result.notes)
