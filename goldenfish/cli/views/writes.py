"""What a write says: a verb, the id, and whatever else moved."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line
from goldenfish.records.written import Written
from goldenfish.text.printable import one_line

if TYPE_CHECKING:
    from goldenfish.commands.tasks import NextTask

_VERBS = {
    "learn": "Learned", "add": "Added", "new": "Opened", "set": "Set", "alias": "Learned", "feedback": "Recorded",
    "edit": "Edited", "forget": "Forgot", "restore": "Restored", "erase": "Erased", "start": "Started", "take": "Took",
    "defer": "Deferred", "fail": "Recorded a failed attempt at", "done": "Finished", "drop": "Dropped", "save": "Saved",
    "end": "Ended the session with", "resume": "Resumed", "extend": "Extended", "promote": "Promoted", "link": "Linked",
    "switch": "Switched to", "pause": "Paused", "close": "Closed", "merge": "Merged into", "split": "Split off",
}  # fmt: skip
_ALSO = {
    "superseded": "superseded",
    "overflowed": "the Bubble is full; moved to {gravel}:",
    "moved": "with",
    "learned": "learned",
    "paged": "paged older turns to",
    "deferred": "moved to the backlog:",
    "restored": "back in the Bubble:",
    "erased": "with",
}
_MOST_NAMED = 10


def written(command: str, result: Written) -> Iterator[Line]:
    first, _, last = command.partition(" ")
    verb = _VERBS[first if first in _VERBS else last]
    verb = "Already known:" if verb == "Learned" and not result.created else verb
    what = [(f"{verb} {result.kind} ", "green"), (result.id, "bold")] if result.id else [(verb, "green")]
    yield [*what, (f"  {one_line(result.title)}" if result.title else "", ""), (f"  {result.path}", "dim")]
    yield from _also(result, result.id, "the backlog" if result.kind == "task" else "Gravel")
    for name in ("done", "next", "unsure"):
        if text := getattr(result, name, None):
            yield [(f"  {name}: ", "cyan"), (one_line(text), "")]


def _also(result: object, but: str, gravel: str) -> Iterator[Line]:
    names = getattr(result, "labels", {})
    for field, label in _ALSO.items():
        ids = [id for id in getattr(result, field, []) if id != but or field == "overflowed"]
        if ids and names:
            yield from (
                [(f"  {label.format(gravel=gravel)} ", "yellow"), (id, "bold"), (f"  {one_line(names[id])}", "")]
                for id in ids
            )
        elif ids:
            more = f" and {len(ids) - _MOST_NAMED} more" if len(ids) > _MOST_NAMED else ""
            yield [(f"  {label.format(gravel=gravel)} ", "yellow"), (" ".join(ids[:_MOST_NAMED]) + more, "")]


def next_task(result: "NextTask") -> Iterator[Line]:
    if task := result.task:
        yield [
            (task.id, "bold"),
            (f"  p{task.priority}  ", "dim"),
            (task.headline(), ""),
            (f"  [{task.status}]", "yellow"),
        ]
        yield from _also(result, "", "the backlog")
    else:
        yield [("No task is ready.", "dim")]
