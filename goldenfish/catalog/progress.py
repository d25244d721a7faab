"""Work done on one task in two places at once is no conflict: the attempts and finished subtasks add up."""

from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import Task
from goldenfish.records.revisions import Revision

_PROGRESS = (
    *("status", "attempts", "finished", "links_in_bubble", "imported", "rev", "updated_at"),
    *("holder", "holder_branch", "holder_worktree", "lease_until"),
)


def with_progress_joined(heads: list[Revision]) -> list[Revision]:
    """One head, if the rivals are tasks that differ only in progress and at most one agent holds them."""
    tasks = [head.record for head in heads if isinstance(head.record, Task)]
    wordings = {short_hash({k: v for k, v in task.as_json().items() if k not in _PROGRESS}) for task in tasks}
    holders = {(task.holder, task.holder_worktree) for task in tasks if task.holder}
    if len(tasks) < len(heads) or len(wordings) > 1 or len(holders) > 1:
        return heads
    first = next((at for at, task in enumerate(tasks) if task.holder), 0)
    joined = Revision(heads[first].body, heads[first].path, heads[first].line)
    progress = {
        name: list({short_hash(item): item for task in reversed(tasks) for item in getattr(task, name)}.values())
        for name in ("attempts", "finished")
    }
    joined.record = tasks[first].but(**progress, rev=max(task.rev for task in tasks))
    return [joined]
