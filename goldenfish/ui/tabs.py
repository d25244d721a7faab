"""What each tab lists, where it can in the words of the command line's views.

The tabs read the memory, and so run outside the thread that takes the keys.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, get_args

from rich.text import Text

from goldenfish.cli.output import Line
from goldenfish.cli.views import work
from goldenfish.cli.views.upkeep import agent_at_work
from goldenfish.commands.memory import Memory
from goldenfish.commands.status import AgentBubble, Browsed, Hint, Overview
from goldenfish.core.records.kinds import KindName, Record, Task
from goldenfish.core.records.results import Presence
from goldenfish.core.records.time import local_day, local_minute
from goldenfish.core.text.analyzer import analyze_query
from goldenfish.core.text.fitting import counted, printable
from goldenfish.protocol.gravel.handoff import Handoff
from goldenfish.ui import previews
from goldenfish.ui.widgets import Listing, Row, line

KINDS: tuple[str | None, ...] = (None, *get_args(KindName))

_LISTS = {"source": "source", "tag": "tags", "file": "files", "scope": "scope", "flag": "flag"}
_SINGLE = ("since", "until", "why")
_SWITCHES = ("pinned", "all")
_FILTER = re.compile(rf'(?<!\S)({"|".join([*_LISTS, *_SINGLE, "is"])}):(?:"([^"]*)"?|(\S*))(\s|$)')

_MOST_SESSIONS = 5
_BARS = "▁▂▃▄▅▆▇█"
_OCCASIONS = {
    "failure": "A command failed with an error that matches this fix.",
    "command": "The agent ran the command that this is about.",
    "file": "The agent touched a file that this is about.",
    "prompt": "The words of the user's prompt matched it.",
}
_OUTCOMES = {"passed": " The command then passed.", "failed": " The command then failed in the same way."}


@dataclass
class Search:
    """What the search line holds: words, and filters such as `source:mem0`."""

    words: str = ""
    filters: dict[str, Any] = field(default_factory=dict)


def read_search(text: str, kind: str | None = None, store: str | None = None) -> Search:
    """A filter counts once a space has ended it, since half of a name or a date would match nothing."""
    filters: dict[str, Any] = {name: value for name, value in (("kind", kind), ("store", store)) if value}
    for name, quoted, plain, ending in _FILTER.findall(text):
        if not ending or not (value := quoted or plain):
            continue
        if name in _SINGLE:
            filters[name] = value
        elif name == "is" and value in _SWITCHES:
            filters[value] = True
        else:
            filters.setdefault(_LISTS.get(name, "flag"), []).append(value)
    words = _FILTER.sub("", text)
    return Search(words if words.strip() else "", filters)


def finished(text: str) -> str:
    """Give the text with a space after a filter that is at its very end."""
    return f"{text} " if any(not ending for *_, ending in _FILTER.findall(text)) else text


def search(memory: Memory, limit: int, wanted: Search) -> Listing:
    if "why" in wanted.filters:
        return _why(memory, wanted.filters["why"])
    found = memory.browse(wanted.words, limit=limit, **wanted.filters)
    terms = set(analyze_query(wanted.words))
    rows = [_row(each, _dated(each), terms=terms) for each in found.records]
    when_empty = "The memory is empty. `fish learn`, `fish follow` and `fish import` add to it."
    if wanted != Search():
        when_empty = "Nothing matches. Add is:all for what was forgotten or superseded."
    return Listing(rows, when_empty, found.has_more, warning="; ".join(found.warnings))


def _why(memory: Memory, path: str) -> Listing:
    found = memory.why(path)
    rows = [_found(hit.record, hit.role or hit.origin.type, hit.created_at, hit.title) for hit in found.hits]
    return Listing(rows, "No commit, session or record tells of that.", warning="; ".join(found.warnings))


def log(memory: Memory, limit: int) -> Listing:
    found = memory.log(limit=limit)
    rows = [_found(each.record.but(files=each.files), each.type, each.at, each.title) for each in found.events]
    return Listing(rows, "No session, commit or record is known.", found.has_more)


def _found(record: Record, what: str, at: str | None, title: str) -> Row:
    what = record.kind if what in ("store", "record") else what
    label = Text.assemble((f"{local_minute(at):18}", "dim"), line(what, "cyan"), "  ", line(title))
    return Row(record.id, label, partial(previews.of_fields, record), record)


def layers(memory: Memory, limit: int) -> Listing:
    overview = memory.overview(limit=limit)
    busy = [bubble for bubble in overview.bubbles if bubble.tasks or bubble.turns]
    rows = [row for bubble in busy for row in _bubble(bubble, is_ours=bubble.agent == overview.agent)]
    sessions = [_row(each, _session(each)) for each in overview.sessions[:_MOST_SESSIONS]]
    backlog = [_row(each, line(f"P{each.priority} {each.title}")) for each in overview.backlog]
    rows += _section("On other machines", [_presence(at, each) for at, each in enumerate(overview.remote_agents)])
    rows += [*_section("Latest sessions", sessions), *_section("Backlog", backlog)]
    has_more = len(backlog) == limit
    return Listing(rows, "No agent has a task, and no session was saved.", has_more, _glance(overview))


def rules(memory: Memory, limit: int) -> Listing:
    found = memory.rules().rules[::-1]
    rows = []
    for each in found[:limit]:
        triggers = ", ".join([*getattr(each.record, "before", ()), *each.files]) or "always"
        absence = "" if each.in_brief else "(not in the brief) "
        label = Text.assemble(line(triggers, "cyan"), "  ", (absence, "yellow"), line(each.headline()))
        rows.append(Row(each.id, label, partial(previews.of_fields, each.record), each.record, store=each.store))
    return Listing(rows, "There are no rules yet. `fish learn rule` adds one.", len(found) > limit)


def inbox(memory: Memory, limit: int) -> Listing:
    proposals = memory.review.list().proposals[::-1]
    rows = []
    for each in proposals[:limit]:
        label = Text.assemble((f"{each.action:7}{each.kind:9}", "cyan"), line(each.headline()))
        if len(each.evidence) > 1:
            label.append(f"  seen in {len(each.evidence)} sessions", "dim")
        rows.append(Row(each.id, label, partial(previews.of_proposal, each), proposal=each, refusal="Accept it first."))
    return Listing(rows, "No proposal waits for review.", len(proposals) > limit)


def attention(memory: Memory, limit: int) -> Listing:
    found = memory.attention(limit=limit)
    conflicts = [_conflict(sides) for sides in found.conflicts]
    stale = [_row(each, _named(each), key=f"stale {each.id}", why=_why_stale(each)) for each in found.stale]
    failed = [_row(each.record, _named(each.record), why=each.reason) for each in found.failed]
    rows = [*_section("Conflicts", conflicts), *_section("Stale", stale), *_section("Lessons that failed", failed)]
    return Listing(rows, "Nothing needs attention.", limit in map(len, (conflicts, stale, failed)))


def hints(memory: Memory, limit: int) -> Listing:
    rows = [_hint(hint) for hint in memory.hints(limit=limit).hints]
    return Listing(rows, "No hook has told an agent anything lately. `fish setup` installs them.", len(rows) == limit)


def _row(shown: Browsed, label: Text, *, key: str = "", why: str = "", terms: set[str] | None = None) -> Row:
    return Row(key or shown.id, label, partial(previews.of_record, shown, terms, why), shown.record, store=shown.store)


def _conflict(sides: list[Browsed]) -> Row:
    first, preview = sides[0], partial(previews.of_conflict, sides)
    return Row(f"conflict {first.id}", _named(first), preview, first.record, sides=sides, store=first.store)


def _section(title: str, rows: list[Row]) -> list[Row]:
    return [Row(f"heading {title}", Text(title, "bold underline")), *rows] if rows else []


def _named(shown: Browsed) -> Text:
    """The flags come before the title, where no narrow screen cuts them off."""
    flags = [*(["pinned"] if shown.pinned else []), *shown.flags]
    if shown.origin.type == "linked":
        flags.append(shown.store)
    marks = line(f"({', '.join(flags)})", "yellow").append(" ") if flags else ""
    return Text.assemble((f"{shown.kind:9}", "cyan"), marks, line(shown.headline()))


def _dated(shown: Browsed) -> Text:
    return Text.assemble((f"{local_day(shown.created_at):11}", "dim"), _named(shown))


def _timed(at: str | None, *parts: Text | str) -> Text:
    return Text.assemble((f"{local_minute(at)[5:]}  ", "dim"), *parts)


def _why_stale(shown: Browsed) -> str:
    if "vanished" in shown.imported:
        return "The file that it was imported from no longer has it."
    return f"The code that it is tied to has changed: {', '.join(shown.anchors)}"


def _hint(hint: Hint) -> Row:
    occasion = f"{hint.occasion}, {hint.outcome}" if hint.outcome else hint.occasion
    label = _timed(hint.at, f"{occasion:16}", _named(hint.record))
    why = f"{_OCCASIONS[hint.occasion]}{_OUTCOMES.get(hint.outcome or '', '')} (Session {hint.session[:8]}.)"
    return _row(hint.record, label, key=f"{hint.at} {hint.session} {hint.occasion} {hint.record.id}", why=why)


def _session(shown: Browsed) -> Text:
    gist = shown.next or shown.done or Handoff.from_json(shown.recorded).request or shown.headline()
    return _timed(shown.created_at, line(shown.agent, "cyan"), "  ", line(gist))


def _presence(number: int, presence: Presence) -> Row:
    label = _timed(presence.active_at, _drawn(agent_at_work(presence)))
    preview = partial(previews.of_fields, presence.task or Task(title="No task in hand"))
    return Row(f"remote {number}", label, preview, refusal="This is an agent's work on another machine.")


def _bubble(bubble: AgentBubble, *, is_ours: bool) -> Iterator[Row]:
    heading = [(bubble.agent, "bold underline"), ("  ", ""), *work.gauge(bubble), *work.dialogue(bubble)]
    yield Row(f"heading {bubble.agent}", _drawn(heading))
    tasks = {task.id: task for task in bubble.tasks}
    for id, label in work.task_tree(bubble.tasks, bubble.current):
        row = Row(f"{bubble.agent} {id}", _drawn(label), partial(previews.of_fields, tasks[id]))
        if not tasks[id].is_open:
            row.refusal = "A task that has ended is final."
        elif not is_ours:
            row.refusal = f"This is in another agent's Bubble. To change it, run `fish ui --agent {bubble.agent}`."
        else:
            row.record = tasks[id]
        yield row


def _glance(overview: Overview) -> Text:
    open_tasks = sum(task.is_open for bubble in overview.bubbles for task in bubble.tasks)
    at_work = f"{counted(len(overview.bubbles), 'agent')}, {counted(open_tasks, 'open task')}"
    lines = [[("Bubble  ", "bold cyan"), (at_work, "")], *work.stored(overview)]
    if totals := list(overview.growth.values()):
        chart = "".join(_BARS[total * (len(_BARS) - 1) // max(1, *totals)] for total in totals)
        growth = f"{min(overview.growth)} {chart} {counted(totals[-1], 'record')} today"
        lines.append([("Growth  ", "bold"), (growth, "")])
    return Text("\n").join(_drawn([("  ", ""), *each]) for each in lines)


def _drawn(pieces: Line) -> Text:
    return Text.assemble(*((printable(text).replace("\n", " "), style) for text, style in pieces))
