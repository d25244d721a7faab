"""Flow 5, learning: a finished plan becomes a recipe, and a failure turned into success becomes a fix."""

from functools import partial

from goldenfish.core import limits
from goldenfish.core.errors import refused
from goldenfish.core.failures.reading import Log, title_for
from goldenfish.core.records.kinds import Fix, Recipe, Record, Task, is_ended_task
from goldenfish.core.records.results import Written
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Json, to_json
from goldenfish.core.text.rewriting import with_texts_changed
from goldenfish.protocol.bubble import Plan, open_task, step_text
from goldenfish.protocol.castle.anchors import anchor, files_changed_since
from goldenfish.protocol.castle.knowledge import remember
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.keys import key

# In bytes, and in characters.
_ROOM_FOR_ENVELOPE, _SHORTEST_KEPT = 4096, 100


def finish(plan: Plan, task: Task, *, result: str | None, lesson: str | None, learn: bool) -> tuple[str, list[Written]]:
    """Mark a task done. Gives the path of its last revision, and what was learned."""
    if waiting := plan.children(task):
        message = f"task {task.id} has open subtasks: {', '.join(child.id for child in waiting)}"
        raise refused(message, "Finish them, or drop them with `fish task drop ID`.")
    done = plan.workspace.revise(task.but(finished=_steps(plan, task)), status="done", result=result or task.result)
    learned = [remember(plan.workspace, record) for record in _lessons(plan.workspace, done, lesson)] if learn else []
    return _end(plan, [done]), learned


def drop(plan: Plan, task: Task) -> tuple[str, list[Task]]:
    """Give up a task and its subtasks."""
    dropped = [plan.resolve(each.id).but(status="dropped") for each in plan.subtree(task)]
    return _end(plan, dropped), dropped


def _lessons(workspace: Workspace, task: Task, lesson: str | None) -> list[Record]:
    """What a finished task teaches. A lone task that went smoothly teaches nothing."""
    shared: Json = {name: getattr(task, name) for name in ("title", "tags", "scope", "files", "anchors", "entities")}
    shared["source"] = f"task:{task.id}"
    records: list[Record] = []
    steps = [step_text(step) for step in task.finished if step.get("status") == "done"]
    if task.result:
        steps.append(f"Result: {task.result}")
    if lesson or (task.finished and steps and not task.parent):
        records.append(Recipe(**shared, steps=steps, lesson=lesson))
    if task.attempts:
        records.append(_fix(workspace, task, Fix(**shared, solution=task.result or lesson)))
    return [_within_limit(record) for record in records]


def _fix(workspace: Workspace, task: Task, fix: Fix) -> Fix:
    """Name the first error in the fix's title, and tie it to the files that have changed since that was reported."""
    errors = list(dict.fromkeys(str(attempt["error"]) for attempt in task.attempts if attempt.get("error")))
    tried = list(dict.fromkeys(str(attempt["tried"]) for attempt in task.attempts if attempt.get("tried")))
    error = title_for(Log(errors[0]).failure_line() or "") if errors else ""
    changed = files_changed_since(workspace.store, str(task.attempts[0].get("at") or workspace.stamp))
    files, anchors = anchor(workspace.store, changed)
    return fix.but(
        title=f"{task.title}: {error}" if error and error not in task.title else task.title,
        error="\n\n".join(errors),
        tried=tried,
        files=list(dict.fromkeys([*fix.files, *files])),
        anchors=anchors | fix.anchors,
    )


def _within_limit(lesson: Record) -> Record:
    """A lesson joins texts that were each accepted. If together they are too large, the longest lose their middles."""
    longest = limits.RECORD_BYTES
    while len(to_json(lesson)) > limits.RECORD_BYTES - _ROOM_FOR_ENVELOPE and longest > _SHORTEST_KEPT:
        longest //= 2
        lesson = with_texts_changed(lesson, partial(_shortened, longest))
    return lesson


def _shortened(longest: int, _field: str, text: str) -> str:
    return text if len(text) <= longest else f"{text[: longest // 2]}\n[…]\n{text[-longest // 2 :]}"


def _as_step(task: Task) -> Json:
    return {name: value for name in ("id", "title", "status", "parent", "result") if (value := getattr(task, name))}


def _steps(plan: Plan, task: Task) -> list[Json]:
    """Its finished subtasks, with any that ended here while it was out of sight, as in another agent's Bubble."""
    children = [entry.record for entry in plan.workspace.stored.having(key("parent", task.id))]
    ended = sorted(filter(is_ended_task, children), key=lambda child: seconds(child.updated_at))
    steps = list(task.finished)
    if stored := plan.latest(task.id):
        steps += [step for head in stored.heads for step in getattr(head.record, "finished", [])]
    for child in ended:
        steps += [*child.finished, _as_step(child)]
    return list({str(step.get("id")): step for step in steps}.values())


def _end(plan: Plan, ended: list[Task]) -> str:
    """Store the end of a task (first) and its subtasks, note it as a step of the parent, and clear the Bubble."""
    workspace, bubble, task = plan.workspace, plan.bubble, ended[0]
    records = [workspace.revise(each, lease_until=None) for each in ended]
    was_current = bubble.current in {each.id for each in ended}
    bubble.remove(*(each.id for each in ended))
    if task.parent and (parent := bubble.task(task.parent) or open_task(plan.latest(task.parent))):
        parent = workspace.revise(parent.but(finished=[*parent.finished, *task.finished, _as_step(task)]))
        if not bubble.task(parent.id) or parent.holder:
            records.insert(0, parent)
        if bubble.task(parent.id):
            bubble.put(parent)
            if was_current and parent.status == "active":
                bubble.current = parent.id
    return plan.save(records)[-1].path
