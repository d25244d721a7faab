"""Reports on the store as a whole."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line, advice, first_few, is_terminal
from goldenfish.cli.views.records import gist
from goldenfish.core.records.time import local_day
from goldenfish.core.text.fitting import one_line

if TYPE_CHECKING:
    from goldenfish.commands.consolidation import Consolidation
    from goldenfish.commands.context import Brief
    from goldenfish.commands.diff import Changes
    from goldenfish.commands.doctor import Diagnosis
    from goldenfish.commands.sessions import Snapshots
    from goldenfish.core.records.results import Finding
    from goldenfish.formats.source import Skip
    from goldenfish.protocol.upkeep.intake import Imported

# A longer list would push the counts off the screen, and --json has all of it.
_MOST_LISTED = 20
# The style of a line, by its first character.
_MARKDOWN_STYLES = {"#": "bold cyan", "-": ""}

_MOST_ALIKE = 5


def _markdown(text: str) -> Iterator[Line]:
    if not text:
        return
    for line in text.split("\n"):
        yield [(line, _MARKDOWN_STYLES.get(line[:1], "dim"))]


def brief(result: "Brief") -> Iterator[Line]:
    yield from _markdown(result.text)
    if not result.text and not result.omitted and is_terminal():
        yield advice("Nothing is in hand yet. Begin with `fish task add TITLE`.")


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
            (f"  asked: {asked}" if (asked := gist(each.recorded)) else "", "cyan"),
        ]
    if not result.sessions:
        yield advice("No snapshots. `fish session save` makes one.")
    if result.unsaved:
        yield advice("These left only their dialogue, and `fish log` lists more:")
    for event in result.unsaved:
        yield [(event.id, "bold"), (f"  {local_day(event.at)}  ", "dim"), (event.title, "")]


def imported(result: "Imported") -> Iterator[Line]:
    counts = (
        f"{result.added} added, {result.updated} updated, {result.unchanged} unchanged, {len(result.skipped)} skipped"
    )
    yield [("Would import: " if result.dry_run else "Imported: ", "green"), (counts, "")]
    yield from skipped(result.skipped)
    if result.vanished:
        yield from _vanished(result)


def skipped(skips: "list[Skip]") -> list[Line]:
    """Files that are left out for the same harmless reason share a line, so that a hundred pictures hide no PDF."""
    alike: dict[tuple[str, object], list[str]] = {}
    for skip in skips:
        kind = (skip.reason, id(skip) if skip.is_fault else os.path.splitext(skip.path)[1])
        alike.setdefault(kind, []).append(f"{skip.path}:{skip.line}" if skip.line else skip.path)
    lines = []
    for (reason, _), places in sorted(alike.items(), key=lambda group: len(group[1])):
        more = f" and {len(places) - _MOST_ALIKE} more" if len(places) > _MOST_ALIKE else ""
        lines.append([(f"  {one_line(', '.join(places[:_MOST_ALIKE]))}{more}: ", "yellow"), (one_line(reason), "")])
    return first_few(lines)


def _vanished(result: "Imported") -> Iterator[Line]:
    ids = result.vanished
    fate = "forgotten" if result.pruned else "flagged `stale`"
    if result.dry_run:
        fate = f"would be {fate}"
    more = f" and {len(ids) - _MOST_LISTED} more" if len(ids) > _MOST_LISTED else ""
    yield [(f"{len(ids)} vanished from the source, {fate}: ", "yellow"), (" ".join(ids[:_MOST_LISTED]) + more, "")]
    if not result.pruned:
        yield [("  Import again with --prune to forget what has vanished.", "dim")]


def _place(path: str, line: int | None) -> str:
    return f"{path}:{line}" if line else path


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
    yield from _lists(done, "green")
    yield from _lists(found, "yellow")


def _lists(lists: dict[str, list[str]], style: str) -> Iterator[Line]:
    for label, items in lists.items():
        if items:
            yield [(f"{label} ({len(items)})", style)]
        for item in items[:_MOST_LISTED]:
            yield [(f"  {item}", "")]


def _findings(findings: "list[Finding]", label: str, style: str) -> Iterator[Line]:
    for each in findings:
        about = "".join(f"{part}: " for part in (_place(each.path or "", each.line), each.id) if part)
        yield [(f"{label}  ", style), (about, "dim"), (one_line(each.message), "")]
        if each.hint:
            yield advice(f"    {one_line(each.hint)}")


def diagnosis(result: "Diagnosis") -> Iterator[Line]:
    yield from _findings(result.fixed, "fixed", "green")
    yield from _findings(result.problems, "problem", "red")
    yield from _findings(result.advice, "advice", "yellow")
    if fixable := sum(each.fixable for each in (*result.problems, *result.advice)):
        yield advice(f"`fish doctor --fix` repairs {fixable} of these.", "bold")
    if result.ok:
        yield [("The store is healthy.", "green")]
