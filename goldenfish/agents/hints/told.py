"""What one agent or subagent has been told since its context was last emptied. A quiet hook reads this.

Each has a file of its own. Lines are only ever added to it, so hooks that run side by side need no lock.
"""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from zlib import crc32

from goldenfish.core import system
from goldenfish.store import disk
from goldenfish.store.places import Places
from goldenfish.store.state import TOLD

# The file of a session that reported no end is dropped after so long.
_KEPT_SECONDS = 30 * 24 * 3600


def checksum(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')):08x}"


class Told:
    """It maps marks, such as a record's id or `file:PATH`, to a word or two. Only a mark's checksum is stored."""

    def __init__(self, places: Places, session: str, subagent: str = "") -> None:
        self._folder = places.path(TOLD)
        self._session = checksum(session)
        self._path = os.path.join(self._folder, f"{self._session}-{checksum(subagent)}")
        self._values = dict(self._lines())

    def _lines(self) -> list[tuple[str, str]]:
        with suppress(OSError):
            text = (disk.read(self._path) or b"").decode(errors="replace")
            return [line.partition(" ")[::2] for line in text.splitlines()]
        return []

    def __contains__(self, mark: str) -> bool:
        return checksum(mark) in self._values

    def get(self, mark: str) -> str:
        return self._values.get(checksum(mark), "")

    def add(self, marks: Mapping[str, str]) -> bool:
        """Gives whether the next hook will see them."""
        values = {checksum(mark): value for mark, value in marks.items()}
        if not values:
            return True
        self._values |= values
        # The first line break closes whatever a crash has left open.
        data = "".join(f"\n{mark} {value}" for mark, value in values.items()).encode()
        try:
            disk.make_folder(self._folder)
            with open(
                os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT | system.OPEN_FLAGS, 0o666), "ab"
            ) as file:
                file.write(data)
        except OSError:
            return False
        return True

    def claim(self, mark: str) -> bool:
        """Of the hooks that run side by side and are about to say one thing, only the first to ask gets True."""
        claim, ours = f"claim:{mark}", os.urandom(4).hex()
        self.add({claim: ours})
        first_values = dict(reversed(self._lines()))
        return first_values.get(checksum(claim), ours) == ours

    def forget(self) -> None:
        """It has all left the model's context."""
        with suppress(OSError):
            os.unlink(self._path)

    def forget_session(self) -> None:
        """Drop what the session and all its subagents were told."""
        with suppress(OSError), os.scandir(self._folder) as files:
            for file in files:
                if file.name.startswith(self._session) or time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                    os.unlink(file.path)
