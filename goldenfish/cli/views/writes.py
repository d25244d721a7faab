"""What a write says: a verb, the id, and whatever else moved."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line
from goldenfish.cli.views import advice, bracketed, heading, place
from goldenfish.core.records.results import Written
from goldenfish.core.text.fitting import counted, first_of, one_line

if TYPE_CHECKING:
    from goldenfish.commands.corrections import Changed
    from goldenfish.commands.tasks import NextTask


# The fields in which a result may list other records, and what to say of those.
_OTHER_RECORDS = {
    "superseded": "superseded",
    "overflowed": "{full} is full; moved to {destination}:",
    "similar": "similar to",
    "moved": "with",
    "learned": "learned",
    "paged": "paged older turns to",
    "deferred": "moved to the backlog:",
    "restored": "back in the Bubble:",
    "erased": "with",
}
# More ids or records than this would bury the outcome. --json has them all, and so does a dry run.
_MOST_NAMED = 10


def written(result: Written, verb: str) -> Iterator[Line]:
    if verb in ("Learned", "Kept") and not result.created:
        verb = "Already known:"
    yield outcome(result, verb)
    yield from _other_records(result, result.id, "the backlog" if result.kind == "task" else "Gravel")


def outcome(result: Written, verb: str) -> Line:
    line = [(f"{verb} {result.kind} ", "green"), (result.id, "bold")] if result.id else [(verb, "green")]
    if result.title:
        line.append((f"  {one_line(result.title)}", ""))
    return [*line, (f"  {place(result.path, store=result.store)}", "dim")]


def _other_records(result: object, own_id: str, destination: str) -> Iterator[Line]:
    """What else the write touched. Records that overflowed, perhaps the new one too, went to `destination`."""
    full = "the live store" if getattr(result, "is_shared", False) else "the Bubble"
    titles = getattr(result, "labels", {})
    for field, wording in _OTHER_RECORDS.items():
        ids = [id for id in getattr(result, field, []) if id != own_id or field == "overflowed"]
        label = (f"  {wording.format(full=full, destination=destination)} ", "yellow")
        if titles:
            for id in ids:
                yield [label, (id, "bold"), (f"  {one_line(titles[id])}", "")]
        elif ids:
            yield [label, (first_of(ids, _MOST_NAMED), "")]


def next_task(result: "NextTask") -> Iterator[Line]:
    if task := result.task:
        yield [(task.id, "bold"), (f"  p{task.priority}  ", "dim"), (task.headline(), ""), bracketed([task.status])]
        yield from _other_records(result, "", "the backlog")
    else:
        yield advice("No task is ready.")


def _changed(command: str, done: str, state: str, result: "Changed") -> Iterator[Line]:
    """Tell of a change to several records. `state` is what one that needed no change already was."""
    count = len(result.records)
    if count + result.unchanged == 1 and not result.dry_run:
        yield outcome(result, done if result.records else f"Already {state}:")
        return
    listed = result.records if result.dry_run else result.records[:_MOST_NAMED]
    for record in listed:
        yield heading(record, [], [(record.headline(), "")])
    if count > len(listed):
        yield [(f"and {count - len(listed):,} more", "dim")]
    already = f"; {result.unchanged:,} already {state}" if result.unchanged else ""
    if not count:
        yield [(f"Nothing to {command}{already}.", "dim")]
        return
    verb = f"Would {command}" if result.dry_run else done
    where = f" to the {result.store} store" if command == "move" else ""
    yield [(f"{verb} {counted(count, 'record')}{where}{already}.", "green")]
    if command == "forget" and not result.dry_run:
        yield advice("`fish restore`, with the same ids or filters, brings them back.")


forgot = partial(_changed, "forget", "Forgot", "forgotten")
restored = partial(_changed, "restore", "Restored", "valid")
pinned = partial(_changed, "pin", "Pinned", "pinned")
unpinned = partial(_changed, "unpin", "Unpinned", "not pinned")
moved = partial(_changed, "move", "Moved", "there")
