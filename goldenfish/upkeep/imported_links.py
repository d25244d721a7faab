"""The links between imported records, which can be followed only when all have been read."""

from collections.abc import Iterable

from goldenfish.bubble.plan import describe_cycle
from goldenfish.catalog.keys import key
from goldenfish.records.cycles import find_cycles
from goldenfish.records.kinds import KNOWLEDGE, Record, Task
from goldenfish.tank import Tank
from goldenfish.text.printable import one_line

_MOST_CYCLES_NAMED = 5


def forerunner_ids(tank: Tank, wanted: dict[str, list[str]], drafts: Iterable[Record]) -> dict[str, list[str]]:
    """For each successor's id in `wanted`, turn the refs that it names into the ids of drafts or of stored records.

    Such a ref is `TOOL:PLACE:KEY`, and its place may be `*`.
    """
    if not wanted:
        return {}
    tools = {ref.partition(":")[0] for refs in wanted.values() for ref in refs}
    stored_refs = [key("ref", f"{tool}:{rest}") for tool in tools for rest in tank.stored.values(key("ref", tool))]
    known: dict[str, dict[str, None]] = {}
    for record in (*drafts, *(entry.record for entry in tank.stored.having(*stored_refs))):
        if record.ref and record.kind in KNOWLEDGE:
            anywhere = f"{record.ref.partition(':')[0]}:*:{record.ref.rpartition(':')[2]}"
            for ref in (record.ref, anywhere):
                known.setdefault(ref, {})[record.id] = None
    return {id: [old for ref in refs for old in known.get(ref, ()) if old != id] for id, refs in wanted.items()}


def warn_of_cycles(tank: Tank, drafts: Iterable[Record]) -> None:
    """Name the circles of imported tasks that wait for each other."""
    tasks = {task.id: task for task in drafts if isinstance(task, Task) and task.is_open}
    waits = {id: [other for each in _lineage(task, tasks) for other in each.after] for id, task in tasks.items()}
    for task in tasks.values():
        if task.parent in waits:
            waits[task.parent].append(task.id)
    cycles = find_cycles(waits)
    for cycle in cycles[:_MOST_CYCLES_NAMED]:
        titles = ", ".join(f'"{one_line(tasks[id].headline())}"' for id in cycle)
        tank.warn(f"{describe_cycle(cycle)} ({titles}); see `fish doctor`")
    if len(cycles) > _MOST_CYCLES_NAMED:
        tank.warn(f"the tasks have {len(cycles) - _MOST_CYCLES_NAMED} more cycles; `fish doctor` lists them all")


def _lineage(task: Task, tasks: dict[str, Task]) -> Iterable[Task]:
    found = {task.id: task}
    while task.parent in tasks and task.parent not in found:
        task = tasks[task.parent]
        found[task.id] = task
    return found.values()
