"""What a person should look at: records that disagree, that have lost their code, or that did not help.

Conflicting revisions have a key of their own. The rest can only be told by reading a record, so the newest are read.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from goldenfish.core.records.kinds import KNOWLEDGE, Feedback
from goldenfish.core.records.time import seconds
from goldenfish.protocol.castle.flags import conflicts_of, flags_of
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry, is_valid
from goldenfish.search.keys import ANCHORED, CONFLICTING, ERASED, GONE, PINNED, Selection, key
from goldenfish.store import hint_log

# How many of the newest records of each sort are read. `consolidate` reads them all.
MOST_CHECKED = 500


def conflicts(workspace: Workspace) -> Iterator[list[Entry]]:
    """Yield each record that has conflicting revisions by itself, and then each group of facts that contradict."""
    for entry in _newest(workspace, CONFLICTING):
        if len(entry.heads) > 1:
            yield [entry]
    seen: set[str] = set()
    for entry in _valid(workspace, [*_newest(workspace, PINNED), *_newest(workspace, key("kind", "fact"))]):
        if entry.id not in seen and (others := {other.id: other for other in conflicts_of(workspace, entry)}):
            seen.update([entry.id, *others])
            yield [entry, *others.values()]


def stale(workspace: Workspace) -> Iterator[Entry]:
    """Yield the records whose code has changed, or whose section has left the file that they were imported from."""
    entries = [*_newest(workspace, ANCHORED), *_newest(workspace, *(key("kind", kind) for kind in KNOWLEDGE))]
    tied = (entry for entry in _valid(workspace, entries) if entry.record.anchors or entry.record.imported)
    return (entry for entry in tied if "stale" in flags_of(workspace, entry))


def failed(workspace: Workspace) -> Iterator[tuple[Entry, str]]:
    """Yield, with the reason, the lessons that have failed and have neither worked nor been changed since."""
    last_reports: dict[str, Feedback] = {}
    for entry in _newest(workspace, key("kind", "feedback")):
        if isinstance(entry.record, Feedback):
            last_reports.setdefault(entry.record.target, entry.record)
    failures = {
        id: (seconds(report.created_at), report.note or "It was reported to have failed.")
        for id, report in last_reports.items()
        if report.outcome == "failed"
    }
    for at, _, happening, id in hint_log.lines(workspace.store):
        is_newest = id not in last_reports or seconds(last_reports[id].created_at) < at
        if happening == "failed" and is_newest:
            failures[id] = (at + 1, "A hook told it, and the command failed in the same way again.")
        elif happening == "passed" and is_newest:
            failures.pop(id, None)
    for entry in _valid(workspace, workspace.everywhere.get_many(failures).values()):
        failed_at, reason = failures[entry.id]
        if entry.record.rev == 1 or seconds(entry.record.updated_at) <= failed_at:
            yield entry, reason


def _newest(workspace: Workspace, *keys: str) -> list[Entry]:
    selection = Selection(having=[list(keys)], without=[ERASED, GONE])
    return list(islice(workspace.stored.stream(selection, newest_first=True), MOST_CHECKED))


def _valid(workspace: Workspace, entries: Iterable[Entry]) -> list[Entry]:
    return list(
        {each.id: each for each in entries if not each.is_erased and is_valid(each.record, workspace.now)}.values()
    )
