"""A task's progress, its failed attempts and finished subtasks, adds up over revisions that stand side by side.

That settles work done on one task in two places at once. It also lets a journal file hold only what is new, where a
whole revision would repeat every earlier attempt.
"""

from collections.abc import Container

from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import UNHELD, Task
from goldenfish.records.revisions import Revision, heads
from goldenfish.records.values import Json

_PROGRESS = ("attempts", "finished")
_NOT_WORDING = (*_PROGRESS, *UNHELD, "status", "links_in_bubble", "imported", "rev", "updated_at")


def with_progress_joined(rivals: list[Revision]) -> list[Revision]:
    """The rivals, with those that are one task but for its progress made one, unless two agents hold it."""
    alike: dict[str, list[Revision]] = {}
    for rival in rivals:
        alike.setdefault(_wording(rival.record) if isinstance(rival.record, Task) else rival.sum, []).append(rival)
    return [head for group in alike.values() for head in _joined(group)]


def _joined(group: list[Revision]) -> list[Revision]:
    """`group` has the newest first."""
    tasks = [revision.record for revision in group if isinstance(revision.record, Task)]
    if len(tasks) < 2:
        return group
    holding: dict[object, Revision] = {}
    for revision, task in zip(group, tasks, strict=True):
        if task.holder:
            holding.setdefault((task.holder, task.holder_worktree), revision)
    progress = {
        name: list({short_hash(item): item for task in reversed(tasks) for item in getattr(task, name)}.values())
        for name in _PROGRESS
    }
    rev = max(task.rev for task in tasks)
    return [chosen.showing(chosen.record.but(**progress, rev=rev)) for chosen in holding.values() or group[:1]]


def with_only_new_progress(
    task: Task, earlier: list[Revision], stored_here: Container[tuple[str, str]]
) -> list[Revision]:
    """Revisions that make `task` the current state without repeating the progress that is stored already.

    The revisions that carry that progress are left standing beside the new ones. A carrier has no holder, so that it
    can stay when the task changes hands.
    """
    carriers = [head for head in heads(earlier) if head.key in stored_here and _can_carry(head, task)]
    carried = {short_hash(item) for carrier in carriers for item in _items(carrier.record)}
    standing = {carrier.key for carrier in carriers}
    replaced = [revision for revision in earlier if revision.key not in standing]
    new = {name: [item for item in getattr(task, name) if short_hash(item) not in carried] for name in _PROGRESS}
    task = task.but(rev=max(task.rev, *(revision.record.rev + 1 for revision in earlier)))
    if task.holder and any(new.values()):
        states = [task.but(attempts=[], finished=[]), task.but(**new, **UNHELD, status="pending")]
    else:
        states = [task.but(**new)]
    revisions = [Revision.of(state, replaced) for state in states]
    # Progress that was reordered or repeated by hand does not add up again, and is written whole.
    adds_up = [head.record for head in with_progress_joined(heads([*earlier, *revisions]))] == [task]
    return revisions if adds_up else [Revision.of(task, earlier)]


def _can_carry(head: Revision, task: Task) -> bool:
    other = head.record
    if not isinstance(other, Task) or other.holder or not _items(other) or _wording(other) != _wording(task):
        return False
    current = _items(task)
    return all(item in current for item in _items(other))


def _items(task: object) -> list[Json]:
    return [item for name in _PROGRESS for item in getattr(task, name)]


def _wording(task: Task) -> str:
    return short_hash({name: value for name, value in task.as_json().items() if name not in _NOT_WORDING})
