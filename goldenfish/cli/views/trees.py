"""What is drawn as a tree: tasks, scopes and the graph of an entity; and the status, which holds the tasks."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line, advice
from goldenfish.core.records.kinds import Task
from goldenfish.core.records.time import local_day
from goldenfish.core.records.values import Json
from goldenfish.core.text.fitting import counted, one_line

if TYPE_CHECKING:
    from goldenfish.commands.entities import Entity, EntityList
    from goldenfish.commands.records import Shown
    from goldenfish.commands.scopes import ScopeInfo, ScopeList
    from goldenfish.commands.status import BubbleStatus, Status
    from goldenfish.commands.tasks import TaskList, Waiting

_MARKS = {"pending": ("○", ""), "active": ("●", "yellow"), "done": ("✓", "green"), "dropped": ("✗", "dim")}
# These widths, in characters, leave room for the text beside them in 80 columns.
_GAUGE_WIDTH = 14
_MOST_DISCARDED = 10
_BAR_WIDTH = 30
_LONGEST_RESULT = 80

# An id, its parent's id, and its line.
_Node = tuple[str, str | None, Line]


def _tree(nodes: list[_Node], margin: str = "", *, under_a_root: bool = False) -> Iterator[Line]:
    """Draw nodes under their parents. One whose parent is not among them stands at the top level."""
    ids = {id for id, _, _ in nodes}
    children: dict[str | None, list[tuple[str, Line]]] = {}
    for id, parent, line in nodes:
        children.setdefault(parent if parent in ids else None, []).append((id, line))
    # A stack and no recursion, since a chain of facts can be of any length.
    stack = _branches(children.pop(None, []), margin, with_signs=under_a_root)
    while stack or children:
        if not stack:  # what the top level does not reach is a loop of parents
            stack = _branches(children.pop(next(iter(children))), margin, with_signs=False)
        id, line, own_margin, margin_below = stack.pop()
        yield [(own_margin, "dim"), *line]
        stack += _branches(children.pop(id, []), margin_below, with_signs=True)


def _branches(siblings: list[tuple[str, Line]], margin: str, *, with_signs: bool) -> list[tuple[str, Line, str, str]]:
    """Give the siblings last first, each with the margin of its own line and that of its children."""
    branches: list[tuple[str, Line, str, str]] = []
    for id, line in reversed(siblings):
        if not with_signs:
            sign, below = "", ""
        elif branches:
            sign, below = "├─ ", "│  "
        else:
            sign, below = "└─ ", "   "
        branches.append((id, line, margin + sign, margin + below))
    return branches


def _task_tree(tasks: list[Task], current: str | None, margin: str) -> Iterator[Line]:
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
    return [
        (f"{mark} ", mark_style),
        (f"{task.id}  ", "dim"),
        (task.headline(), title_style),
        (f"  {', '.join(notes)}".rstrip(), "dim"),
    ]


def _gauge(used: int, capacity: int, what: str) -> Line:
    width = min(capacity, _GAUGE_WIDTH)
    filled = min(width, math.ceil(used * width / capacity))
    return [
        ("█" * filled, "red" if used >= capacity else "cyan"),
        ("░" * (width - filled), "dim"),
        (f" {used}/{capacity} {what}", ""),
    ]


def tasks(result: "TaskList | BubbleStatus") -> Iterator[Line]:
    yield [("Bubble  ", "bold cyan"), *_gauge(sum(task.is_open for task in result.tasks), result.capacity, "tasks")]
    yield from _task_tree(result.tasks, result.current, "  ")


def backlog(result: "Waiting") -> Iterator[Line]:
    yield from _task_tree(result.tasks, None, "")
    if not result.tasks:
        yield [("The backlog is empty.", "dim")]


def status(result: "Status") -> Iterator[Line]:
    about = {"agent": result.agent, "branch": result.branch, "scope": result.scope}
    yield [
        (result.store, "bold"),
        ("".join(f"  {name} {one_line(value)}" for name, value in about.items() if value), "dim"),
    ]
    bubble = result.bubble
    yield from tasks(bubble)
    dialogue = f"{counted(bubble.turns, 'turn')} ({bubble.dialogue_tokens}/{bubble.dialogue_capacity} tokens)"
    yield [(f"  {dialogue}, {counted(bubble.notes, 'note')}", "dim")]
    yield [("Gravel  ", "bold yellow"), (_all_counted(result.gravel), "")]
    yield [("Castle  ", "bold magenta"), (_all_counted(result.castle), "")]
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
        yield from _growth(result.stats)
        if (holds := result.stats["holds"])["held"]:
            outcome = f"the agent then did something else after {holds['changed']}"
            yield [("Holds   ", "bold"), (f"{holds['held']} for a rule: {outcome}", "")]
        if (hints := result.stats["hints"])["told"]:
            outcomes = f"{hints['passed']} then passed, {hints['failed']} failed again"
            yield [("Hints   ", "bold"), (f"{counted(hints['told'], 'fix')} told at a failure: {outcomes}", "")]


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


def _growth(stats: Json) -> Iterator[Line]:
    totals = f"{stats['records']:,} records in {stats['bytes']:,} bytes"
    if latency := stats["recall_latency_ms"]:
        totals += f"; recall latency {latency} ms, beside start-up"
    yield [("Growth  ", "bold"), (totals, "")]
    for month, count in stats["growth"].items():
        bar = "█" * math.ceil(count * _BAR_WIDTH / max(stats["growth"].values()))
        yield [(f"  {month}  ", "dim"), (bar, "cyan"), (f" +{count}", "")]


def _all_counted(counts: dict[str, int]) -> str:
    return ", ".join(counted(count, name) for name, count in counts.items())


def scopes(result: "ScopeList") -> Iterator[Line]:
    yield from _tree(
        [(each.name, each.name.rpartition("/")[0], _scope(each, result.current)) for each in result.scopes]
    )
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
    yield from _tree([(fact.id, result.via[fact.id], _fact(fact)) for fact in result.facts], under_a_root=True)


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
    if fact.flags:
        line.append((f"  [{', '.join(fact.flags)}]", "yellow"))
    return line


def entities(result: "EntityList") -> Iterator[Line]:
    for each in result.entities:
        also = f", also {one_line(', '.join(each.aliases))}" if each.aliases else ""
        yield [(one_line(each.name), "bold"), (f"  {counted(each.records, 'record')}{also}", "dim")]
    if not result.entities:
        yield [("No entities. A fact with --subject, --relation and --object names two.", "dim")]
