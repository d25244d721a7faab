"""What a change to several records says."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line
from goldenfish.cli.views.records import heading
from goldenfish.cli.views.writes import place_written
from goldenfish.text.printable import one_line

if TYPE_CHECKING:
    from goldenfish.commands.corrections import Changed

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
