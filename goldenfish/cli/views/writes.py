"""What a write says: a verb, the id, and whatever else moved."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line
from goldenfish.cli.views.records import heading
from goldenfish.core.records.results import Written
from goldenfish.core.text.fitting import one_line
from goldenfish.store.discovery import PROJECT

if TYPE_CHECKING:
    from goldenfish.commands.corrections import Changed
    from goldenfish.commands.tasks import NextTask


# By a command's first word, or else by its last.
_VERBS = {
    "learn": "Learned", "add": "Added", "new": "Opened", "set": "Set", "alias": "Learned", "feedback": "Recorded",
    "edit": "Edited", "erase": "Erased", "start": "Started", "take": "Took",
    "defer": "Deferred", "fail": "Recorded a failed attempt at", "done": "Finished", "drop": "Dropped", "save": "Saved",
    "end": "Ended the session with", "resume": "Resumed", "extend": "Extended", "promote": "Promoted", "link": "Linked",
    "switch": "Switched to", "pause": "Paused", "close": "Closed", "merge": "Merged into", "split": "Split off",
}  # fmt: skip
# The fields in which a result may list other records, and what to say of those.
_OTHER_RECORDS = {
    "superseded": "superseded",
    "overflowed": "{full} is full; moved to {destination}:",
    "moved": "with",
    "learned": "learned",
    "paged": "paged older turns to",
    "deferred": "moved to the backlog:",
    "restored": "back in the Bubble:",
    "erased": "with",
}
# More ids than this would not fit on a line or two, and --json has them all.
_MOST_NAMED = 10


def written(command: str, result: Written) -> Iterator[Line]:
    first, _, last = command.partition(" ")
    verb = _VERBS.get(first) or _VERBS[last]
    if verb == "Learned" and not result.created:
        verb = "Already known:"
    line = [(f"{verb} {result.kind} ", "green"), (result.id, "bold")] if result.id else [(verb, "green")]
    if result.title:
        line.append((f"  {one_line(result.title)}", ""))
    yield [*line, place_written(result)]
    yield from _other_records(result, result.id, "the backlog" if result.kind == "task" else "Gravel")
    for name in ("done", "next", "unsure"):  # the handoff of a resumed session
        if text := getattr(result, name, None):
            yield [(f"  {name}: ", "cyan"), (one_line(text), "")]
    if recorded := getattr(result, "recorded", None):
        from goldenfish.cli.views.records import recorded_lines

        yield from recorded_lines(recorded, "  ")


def place_written(result: Written) -> tuple[str, str]:
    return f"  {result.path}" if result.store == PROJECT else f"  {result.store}: {result.path}", "dim"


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
            more = f" and {len(ids) - _MOST_NAMED} more" if len(ids) > _MOST_NAMED else ""
            yield [label, (" ".join(ids[:_MOST_NAMED]) + more, "")]


def next_task(result: "NextTask") -> Iterator[Line]:
    if task := result.task:
        yield [
            (task.id, "bold"),
            (f"  p{task.priority}  ", "dim"),
            (task.headline(), ""),
            (f"  [{task.status}]", "yellow"),
        ]
        yield from _other_records(result, "", "the backlog")
    else:
        yield [("No task is ready.", "dim")]


# What a change to several records says.


_DONE = {"forget": "Forgot", "restore": "Restored", "pin": "Pinned", "unpin": "Unpinned", "move": "Moved"}
_ALREADY = {"forget": "forgotten", "restore": "valid", "pin": "pinned", "unpin": "not pinned", "move": "there"}
# A dry run lists every record, and a real one only so many.
_MOST_LISTED = 10


def changed(command: str, result: "Changed") -> Iterator[Line]:
    count = len(result.records)
    if count + result.unchanged == 1 and not result.dry_run:
        yield _one(command, result)
        return
    listed = result.records if result.dry_run else result.records[:_MOST_LISTED]
    for record in listed:
        yield heading(record, [], [(record.headline(), "")])
    if count > len(listed):
        yield [(f"and {count - len(listed):,} more", "dim")]
    already = f"; {result.unchanged:,} already {_ALREADY[command]}" if result.unchanged else ""
    if not count:
        yield [(f"Nothing to {command}{already}.", "dim")]
        return
    verb = f"Would {command}" if result.dry_run else _DONE[command]
    where = f" to the {result.store} store" if command == "move" else ""
    yield [(f"{verb} {count:,} {'record' if count == 1 else 'records'}{where}{already}.", "green")]
    if command == "forget" and not result.dry_run:
        yield [("`fish restore`, with the same ids or filters, brings them back.", "dim")]


def _one(command: str, result: "Changed") -> Line:
    verb = _DONE[command] if result.records else f"Already {_ALREADY[command]}:"
    title = f"  {one_line(result.title)}" if result.title else ""
    return [(f"{verb} {result.kind} ", "green"), (result.id, "bold"), (title, ""), place_written(result)]
