"""How the work in hand prints: the brief and its rules, the status, tasks, sessions, scopes and entities."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line, is_terminal
from goldenfish.cli.views import advice, bracketed
from goldenfish.cli.views.writes import written
from goldenfish.core.records.kinds import Task
from goldenfish.core.records.time import local_day
from goldenfish.core.records.values import Json
from goldenfish.core.text.fitting import clip, counted, one_line
from goldenfish.protocol.describing import describe
from goldenfish.protocol.gravel.handoff import Handoff, lines_of
from goldenfish.search.entry import with_store

if TYPE_CHECKING:
    from goldenfish.commands.context import Brief, Rules
    from goldenfish.commands.entities import Entity, EntityList
    from goldenfish.commands.records import Shown
    from goldenfish.commands.scopes import ScopeInfo, ScopeList
    from goldenfish.commands.sessions import Resumed, Snapshots
    from goldenfish.commands.status import BubbleStatus, Overview, Status
    from goldenfish.commands.tasks import TaskList, Waiting

# The style of a line, by its first character.
_MARKDOWN_STYLES = {"#": "bold cyan", "-": ""}
_GIST_TOKENS = 20
_MOST_DISCARDED = 10
_MARKS = {"pending": ("○", ""), "active": ("●", "yellow"), "done": ("✓", "green"), "dropped": ("✗", "dim")}
# These widths, in characters, leave room for the text beside them in 80 columns.
_GAUGE_WIDTH = 14
_BAR_WIDTH = 30
_LONGEST_RESULT = 80
# The sign before a node of a tree, and the margin below it.
_BRANCH, _LAST_BRANCH = ("├─ ", "│  "), ("└─ ", "   ")

# An id, its parent's id, and its line.
_Node = tuple[str, str | None, Line]


def brief(result: "Brief") -> Iterator[Line]:
    yield from markdown(result.text)
    if not result.text and not result.omitted and is_terminal():
        yield advice("Nothing is in hand yet. Begin with `fish task add TITLE`.")


def markdown(text: str) -> Iterator[Line]:
    for line in text.split("\n") if text else ():
        yield [(line, _MARKDOWN_STYLES.get(line[:1], "dim"))]


def rules(result: "Rules") -> Iterator[Line]:
    """The answer of `rules`: each one whole, with its triggers below it."""
    for rule in result.rules:
        marks = with_store([] if rule.in_brief else ["not in the brief"], rule.store)
        yield [(rule.id, "dim"), (f"  {one_line(describe(rule.record))}", ""), bracketed(marks)]
        for label, triggers in (("before", getattr(rule.record, "before", [])), ("files", rule.files)):
            if triggers:
                yield [(f"    {label}: ", "cyan"), (one_line(", ".join(triggers)), "")]
    if not result.rules:
        yield [('There are no rules yet. `fish learn rule "RULE, AND WHY"` adds one.', "dim")]


def _tree(nodes: Sequence[_Node], margin: str = "", *, under_a_root: bool = False) -> Iterator[tuple[str, Line]]:
    """Draw nodes under their parents, each line with its id. One whose parent is not there stands at the top level."""
    ids = {id for id, _, _ in nodes}
    children: dict[str | None, list[tuple[str, Line]]] = {None: []}
    for id, parent, line in nodes:
        children.setdefault(parent if parent in ids else None, []).append((id, line))
    # Each node still to draw, with its own margin and its children's. A chain of facts may be too long for recursion.
    stack: list[tuple[str, Line, str, str]] = []

    def add_children(parent: str | None, margin: str, *, with_signs: bool) -> None:
        for from_the_end, (id, line) in enumerate(reversed(children.pop(parent, []))):
            sign, below = (_BRANCH if from_the_end else _LAST_BRANCH) if with_signs else ("", "")
            stack.append((id, line, margin + sign, margin + below))

    while children:  # the top level first, and then what it does not reach, which is a loop of parents
        top = next(iter(children))
        add_children(top, margin, with_signs=under_a_root and top is None)
        while stack:
            id, line, own_margin, margin_below = stack.pop()
            yield id, [(own_margin, "dim"), *line]
            add_children(id, margin_below, with_signs=True)


def task_tree(tasks: list[Task], current: str | None, margin: str = "") -> Iterator[tuple[str, Line]]:
    open_ids = {task.id for task in tasks if task.is_open}
    return _tree([(task.id, task.parent, _task(task, current, open_ids)) for task in tasks], margin)


def _task(task: Task, current: str | None, open_ids: set[str]) -> Line:
    if task.id == current:
        mark, mark_style, title_style = "▶", "bold yellow", "bold"
    else:
        mark, mark_style = _MARKS.get(task.status, ("?", ""))
        title_style = "" if task.is_open else "dim"
    notes = [f"p{task.priority}" if task.is_open else one_line(task.result or "")[:_LONGEST_RESULT]]
    if awaited := [id for id in task.after if id in open_ids]:
        notes.append(f"after {' '.join(awaited)}")
    if task.attempts:
        notes.append(f"{len(task.attempts)} failed")
    about = f"  {', '.join(notes)}".rstrip()
    return [(f"{mark} ", mark_style), (f"{task.id}  ", "dim"), (task.headline(), title_style), (about, "dim")]


def gauge(bubble: "TaskList") -> Line:
    used, capacity = sum(task.is_open for task in bubble.tasks), bubble.capacity
    width = min(capacity, _GAUGE_WIDTH)
    filled = min(width, math.ceil(used * width / capacity))
    style = "red" if used >= capacity else "cyan"
    return [("█" * filled, style), ("░" * (width - filled), "dim"), (f" {used}/{capacity} tasks", "")]


def tasks(result: "TaskList") -> Iterator[Line]:
    yield [("Bubble  ", "bold cyan"), *gauge(result)]
    yield from (line for _, line in task_tree(result.tasks, result.current, "  "))


def backlog(result: "Waiting") -> Iterator[Line]:
    yield from (line for _, line in task_tree(result.tasks, None))
    if not result.tasks:
        yield [("The backlog is empty.", "dim")]


def status(result: "Status") -> Iterator[Line]:
    about = {"agent": result.agent, "branch": result.branch, "scope": result.scope}
    named = "".join(f"  {name} {one_line(value)}" for name, value in about.items() if value)
    yield [(result.store, "bold"), (named, "dim")]
    yield from tasks(result.bubble)
    yield dialogue(result.bubble)
    yield from stored(result)
    if followed := {name.removesuffix("s"): count for name, count in result.followed.items() if count}:
        yield [("Follows ", "bold cyan"), (_all_counted(followed), "")]
    if result.discarded:
        count = counted(len(result.discarded), "record")
        ways = "`fish restore ID` brings one back, `fish forget ID` lets it go."
        yield advice(f"{count} left the files uncommitted: {ways}", "yellow")
    for record in result.discarded[-_MOST_DISCARDED:]:
        yield [(f"  {record.id}  {one_line(record.headline())}", "yellow")]
    yield from (advice(reminder, "yellow") for reminder in _reminders(result))
    if result.stats:
        yield from _stats(result.stats)


def dialogue(bubble: "BubbleStatus") -> Line:
    turns = f"{counted(bubble.turns, 'turn')} ({bubble.dialogue_tokens}/{bubble.dialogue_capacity} tokens)"
    return [(f"  {turns}, {counted(bubble.notes, 'note')}", "dim")]


def stored(result: "Status | Overview") -> Iterator[Line]:
    yield [("Gravel  ", "bold yellow"), (_all_counted(result.gravel), "")]
    yield [("Castle  ", "bold magenta"), (_all_counted(result.castle), "")]


def _reminders(result: "Status") -> Iterator[str]:
    if result.hooks_are_off:
        yield "Hooks are off in this clone, until `fish on`."
    if result.proposals:
        yield f"{counted(result.proposals, 'proposal')} in the inbox: see `fish review`."
    if result.uncommitted:
        files = counted(result.uncommitted, "uncommitted memory file")
        yield f"{files}: `git add` the store, as `git commit -a` misses new ones."
    if result.journal:
        yield f"{counted(result.journal, 'journal file')}: `fish consolidate --fold` on the trunk folds them."
    if result.conflicts:
        yield f"{counted(result.conflicts, 'record')} with conflicting revisions: see `fish doctor`."
    if result.consolidation_due:
        yield "Consolidation is due: run `fish consolidate`."


def _stats(stats: Json) -> Iterator[Line]:
    totals = f"{stats['records']:,} records in {stats['bytes']:,} bytes"
    if latency := stats["recall_latency_ms"]:
        totals += f"; recall latency {latency} ms, beside start-up"
    yield [("Growth  ", "bold"), (totals, "")]
    for month, count in stats["growth"].items():
        bar = "█" * math.ceil(count * _BAR_WIDTH / max(stats["growth"].values()))
        yield [(f"  {month}  ", "dim"), (bar, "cyan"), (f" +{count}", "")]
    if (holds := stats["holds"])["held"]:
        outcome = f"the agent then did something else after {holds['changed']}"
        yield [("Holds   ", "bold"), (f"{holds['held']} for a rule: {outcome}", "")]
    if (hints := stats["hints"])["told"]:
        outcomes = f"{hints['passed']} then passed, {hints['failed']} failed again"
        yield [("Hints   ", "bold"), (f"{counted(hints['told'], 'fix')} told at a failure: {outcomes}", "")]


def _all_counted(counts: dict[str, int]) -> str:
    return ", ".join(counted(count, name) for name, count in counts.items())


def sessions(result: "Snapshots") -> Iterator[Line]:
    for each in result.sessions:
        agent = f"{each.agent}@{each.branch}" if each.branch else each.agent
        # The start of the last request tells one session from another.
        handoff = Handoff.from_json(each.recorded)
        asked = clip(one_line(handoff.request or " / ".join(handoff.remarks)), _GIST_TOKENS)
        yield [
            (each.id, "bold"),
            (f"  {local_day(each.created_at)}  {one_line(agent)}{'  shared' if each.shared else ''}  ", "dim"),
            (each.headline(), ""),
            (f"  next: {one_line(each.next)}" if each.next else "", "cyan"),
            (f"  asked: {asked}" if asked else "", "cyan"),
        ]
    if not result.sessions:
        yield advice("No snapshots. `fish session save` makes one.")
    if result.unsaved:
        yield advice("These left only their dialogue, and `fish log` lists more:")
    for event in result.unsaved:
        yield [(event.id, "bold"), (f"  {local_day(event.at)}  ", "dim"), (event.title, "")]


def resumed(result: "Resumed") -> Iterator[Line]:
    yield from written(result, "Resumed")
    told = [(name, text) for name in ("done", "next", "unsure") if (text := getattr(result, name))]
    for label, text in [*told, *lines_of(Handoff.from_json(result.recorded))]:
        yield [(f"  {label.lower()}: ", "cyan"), (one_line(text), "")]


def scopes(result: "ScopeList") -> Iterator[Line]:
    nodes = [(each.name, each.name.rpartition("/")[0], _scope(each, result.current)) for each in result.scopes]
    yield from (line for _, line in _tree(nodes))
    if not result.scopes:
        yield advice("No scopes. Make one with `fish scope new NAME`.")


def _scope(scope: "ScopeInfo", current: str | None) -> Line:
    state = f"merged into {scope.merged_into}" if scope.merged_into else scope.status
    notes = [scope.type, state, counted(scope.records, "record")]
    if scope.expires_at:
        notes.append(f"until {local_day(scope.expires_at)}")
    if scope.related:
        notes.append(f"related: {' '.join(scope.related)}")
    name = one_line(scope.name)
    title = (f"▶ {name}", "bold yellow") if scope.name == current else (name, "")
    return [title, (f"  {one_line(', '.join(notes))}", "dim")]


def entity(result: "Entity") -> Iterator[Line]:
    also = f"  also {one_line(', '.join(result.aliases))}" if result.aliases else ""
    yield [(one_line(result.name), "bold"), (also, "dim")]
    nodes = [(fact.id, result.via[fact.id], _fact(fact)) for fact in result.facts]
    yield from (line for _, line in _tree(nodes, under_a_root=True))


def _fact(fact: "Shown") -> Line:
    if fact.subject:
        line = [(one_line(fact.subject), ""), (f" {one_line(fact.relation)} ", "cyan"), (one_line(fact.object), "")]
    else:
        line = [(fact.headline(), "")]
    line.append((f"  {fact.id}", "dim"))
    if fact.valid_from:
        line.append((f" from {local_day(fact.valid_from)}", "dim"))
    if fact.valid_until:
        line.append((f" until {local_day(fact.valid_until)}", "dim"))
    return [*line, bracketed(fact.flags)]


def entities(result: "EntityList") -> Iterator[Line]:
    for each in result.entities:
        also = f", also {one_line(', '.join(each.aliases))}" if each.aliases else ""
        yield [(one_line(each.name), "bold"), (f"  {counted(each.records, 'record')}{also}", "dim")]
    if not result.entities:
        yield [("No entities. A fact with --subject, --relation and --object names two.", "dim")]
