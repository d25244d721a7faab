"""What is drawn as a tree: tasks, scopes and the graph of an entity; and the status, which holds the tasks."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line
from goldenfish.records.kinds import Task
from goldenfish.records.time import local_day
from goldenfish.text.printable import one_line

if TYPE_CHECKING:
    from goldenfish.commands.entities import Entity, EntityList
    from goldenfish.commands.scopes import ScopeList
    from goldenfish.commands.status import BubbleStatus, Status
    from goldenfish.commands.tasks import TaskList, Waiting

_MARKS = {"pending": ("○", ""), "active": ("●", "yellow"), "done": ("✓", "green"), "dropped": ("✗", "dim")}
_GAUGE_WIDTH = 14


def _tree(nodes: list[tuple[str, str | None, Line]], margin: str = "", *, under_a_root: bool = False) -> Iterator[Line]:
    """Each node is an id, its parent's, and its line. One whose parent is not there is a root."""
    ids = {id for id, _, _ in nodes}
    children: dict[str | None, list[tuple[str, Line]]] = {}
    for id, parent, line in nodes:
        children.setdefault(parent if parent in ids else None, []).append((id, line))
    pending = _branches(children.pop(None, []), margin, drawn=under_a_root)
    while pending or children:
        # What is left over once the roots are done is a loop made by hand.
        pending = pending or _branches(children.pop(next(iter(children))), margin, drawn=False)
        id, line, before, below = pending.pop()
        yield [(before, "dim"), *line]
        pending += _branches(children.pop(id, []), below, drawn=True)


def _branches(siblings: list[tuple[str, Line]], margin: str, *, drawn: bool) -> list[tuple[str, Line, str, str]]:
    """Last first, each with what stands before it and before its children."""
    signs = [("└─ ", "   ") if at == 0 else ("├─ ", "│  ") for at in range(len(siblings))]
    return [
        (id, line, margin + before * drawn, margin + below * drawn)
        for (id, line), (before, below) in zip(reversed(siblings), signs, strict=True)
    ]


def _task(task: Task, current: str | None, open_ids: set[str]) -> tuple[str, str | None, Line]:
    mark, style = ("▶", "bold yellow") if task.id == current else _MARKS.get(task.status, ("?", ""))
    notes = [f"p{task.priority}"] if task.is_open else [one_line(task.result or "")[:80]]
    notes += [f"after {' '.join(waits)}"] if (waits := [id for id in task.after if id in open_ids]) else []
    notes += [f"{len(task.attempts)} failed"] if task.attempts else []
    title_style = "bold" if task.id == current else "" if task.is_open else "dim"
    line = [
        (f"{mark} ", style),
        (f"{task.id}  ", "dim"),
        (task.headline(), title_style),
        (f"  {', '.join(notes)}".rstrip(), "dim"),
    ]
    return task.id, task.parent, line


def _task_tree(tasks: list[Task], current: str | None, margin: str) -> Iterator[Line]:
    open_ids = {task.id for task in tasks if task.is_open}
    return _tree([_task(task, current, open_ids) for task in tasks], margin)


def _gauge(used: int, capacity: int, what: str) -> Line:
    width = min(capacity, _GAUGE_WIDTH)
    filled = min(width, -(-used * width // capacity))
    return [
        ("█" * filled, "red" if used >= capacity else "cyan"),
        ("░" * (width - filled), "dim"),
        (f" {used}/{capacity} {what}", ""),
    ]


def tasks(result: "TaskList | BubbleStatus") -> Iterator[Line]:
    yield [("Bubble  ", "bold cyan"), *_gauge(sum(task.is_open for task in result.tasks), result.capacity, "tasks")]
    yield from _task_tree(result.tasks, result.current, "  ")


def backlog(result: "Waiting") -> Iterator[Line]:
    yield from _task_tree(result.tasks, None, "") if result.tasks else [[("The backlog is empty.", "dim")]]


def status(result: "Status") -> Iterator[Line]:
    about = {"agent": result.agent, "branch": result.branch, "scope": result.scope}
    yield [
        (result.store, "bold"),
        ("".join(f"  {name} {one_line(value)}" for name, value in about.items() if value), "dim"),
    ]
    bubble = result.bubble
    yield from tasks(bubble)
    dialogue = f"{_counted({'turn': bubble.turns})} ({bubble.dialogue_tokens}/{bubble.dialogue_capacity} tokens)"
    yield [(f"  {dialogue}, {_counted({'note': bubble.notes})}", "dim")]
    yield [("Gravel  ", "bold yellow"), (_counted(result.gravel), "")]
    yield [("Castle  ", "bold magenta"), (_counted(result.castle), "")]
    counted = (
        ("uncommitted memory file", result.uncommitted, ": `git add` the store, as `git commit -a` misses new ones."),
        ("journal file", result.journal, ": `fish consolidate --fold` on the trunk folds them."),
        ("record", result.conflicts, " with rival revisions: see `fish doctor`."),
    )
    yield from ([(_counted({what: count}) + advice, "yellow")] for what, count, advice in counted if count)
    if result.consolidation_due:
        yield [("Consolidation is due: run `fish consolidate`.", "yellow")]
    if stats := result.stats:
        latency = (
            f"; recall latency {stats['recall_latency_ms']} ms, beside start-up" if stats["recall_latency_ms"] else ""
        )
        yield [("Growth  ", "bold"), (f"{stats['records']:,} records in {stats['bytes']:,} bytes{latency}", "")]
        for month, count in stats["growth"].items():
            yield [
                (f"  {month}  ", "dim"),
                ("█" * -(-count * 30 // max(stats["growth"].values())), "cyan"),
                (f" +{count}", ""),
            ]


def _counted(counts: dict[str, int]) -> str:
    plurals = {"fix": "fixes", "summary": "summaries", "feedback": "feedback reports"}
    return ", ".join(
        f"{count:,} {name if count == 1 else plurals.get(name, name + 's')}" for name, count in counts.items()
    )


def scopes(result: "ScopeList") -> Iterator[Line]:
    nodes: list[tuple[str, str | None, Line]] = []
    for scope in result.scopes:
        notes = [
            scope.type,
            f"merged into {scope.merged_into}" if scope.merged_into else scope.status,
            _counted({"record": scope.records}),
        ]
        notes += [f"until {local_day(scope.expires_at)}"] if scope.expires_at else []
        notes += [f"related: {' '.join(scope.related)}"] if scope.related else []
        name = (
            ("▶ " + one_line(scope.name), "bold yellow") if scope.name == result.current else (one_line(scope.name), "")
        )
        nodes.append((scope.name, scope.name.rpartition("/")[0], [name, (f"  {one_line(', '.join(notes))}", "dim")]))
    yield from _tree(nodes) if nodes else [[("No scopes. Make one with `fish scope new NAME`.", "dim")]]


def entity(result: "Entity") -> Iterator[Line]:
    yield [
        (one_line(result.name), "bold"),
        (f"  also {one_line(', '.join(result.aliases))}" if result.aliases else "", "dim"),
    ]
    nodes = []
    for fact in result.facts:
        dates = [
            f"{word} {local_day(date)}"
            for word, date in (("from", fact.valid_from), ("until", fact.valid_until))
            if date
        ]
        triple = (
            [(one_line(fact.subject), ""), (f" {one_line(fact.relation)} ", "cyan"), (one_line(fact.object), "")]
            if fact.subject
            else []
        )
        flags = f"  [{', '.join(fact.flags)}]" if fact.flags else ""
        line = [*(triple or [(fact.headline(), "")]), ("  " + " ".join([fact.id, *dates]), "dim"), (flags, "yellow")]
        nodes.append((fact.id, result.via[fact.id], line))
    yield from _tree(nodes, under_a_root=True)


def entities(result: "EntityList") -> Iterator[Line]:
    for each in result.entities:
        also = f", also {one_line(', '.join(each.aliases))}" if each.aliases else ""
        yield [(one_line(each.name), "bold"), (f"  {_counted({'record': each.records})}{also}", "dim")]
    if not result.entities:
        yield [("No entities. A fact with --subject, --relation and --object names two.", "dim")]
