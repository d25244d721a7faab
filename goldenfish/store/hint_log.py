"""What the hooks have told agents on this machine, and what came of it. It holds ids and times, and no text."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import short_hash
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.state import HINT_LOG

# A session `met` a record's failure; was `told` the record at that failure; and its command then `passed`, or `failed`
# in the same way after a change. A record may also be said before a `command`, about a `file`, or for a `prompt`.
# A call was `held`, and the agent then `changed` course. These two name the call by a checksum, in place of an id.
Happening = Literal["met", "told", "passed", "failed", "command", "file", "prompt", "held", "changed"]

# Recall reads the whole log, so its older half is dropped at this size, which is about 1,500 lines.
_MOST_BYTES = 64 * 1024
# Of a time, in seconds.
_MOST_DIGITS = 10


class History:
    """For one record: the sessions in which each thing happened, and when the last did."""

    def __init__(self) -> None:
        self.sessions: dict[str, set[str]] = {}
        self.last_at = 0

    def count(self, *happenings: Happening) -> int:
        """Count the sessions in which any of these happened."""
        return len({session for happening in happenings for session in self.sessions.get(happening, ())})


def note(folder: Folder, at: float, session: str, happening: Happening, id: str) -> None:
    """Add a line, with no lock. The log is only a tally, so a line that cannot be written is done without."""
    with suppress(OSError, GoldenfishError):
        path, line = folder.path(HINT_LOG), f"{int(at)} {short_hash(session)} {happening} {id}\n"
        if disk.append_unsynced(path, line.encode()) > _MOST_BYTES:
            newer_half = (folder.read(HINT_LOG) or b"")[-_MOST_BYTES // 2 :].partition(b"\n")[2]
            disk.replace(path, newer_half, durable=False)


def lines(folder: Folder) -> Iterator[tuple[int, str, str, str]]:
    """Yield the time, session, happening and id of each line, oldest first. A damaged one is passed over."""
    with suppress(OSError, GoldenfishError):
        for line in folder.lines(HINT_LOG):
            match line.decode(errors="replace").split():
                case [at, session, happening, id] if at.isdecimal() and len(at) <= _MOST_DIGITS:
                    yield int(at), session, happening, id


def histories(folder: Folder) -> dict[str, History]:
    """Read the log, by the id of each record."""
    found: dict[str, History] = {}
    for at, session, happening, id in lines(folder):
        history = found.setdefault(id, History())
        history.last_at = max(history.last_at, at)
        history.sessions.setdefault(happening, set()).add(session)
    return found
