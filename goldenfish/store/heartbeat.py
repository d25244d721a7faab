"""How a process that is building an index tells those who wait for it that it is getting on."""

import os
import time
from contextlib import suppress

from goldenfish.caller import Caller
from goldenfish.errors import GoldenfishError
from goldenfish.store import disk
from goldenfish.store.folder import CACHE, Folder

_PROGRESS = f"{CACHE}/progress"
# Longer than the pause between two beats, which is longest at a commit.
_RECENT_SECONDS = 5.0


class Heartbeat:
    def __init__(self, folder: Folder, caller: Caller) -> None:
        self._folder = folder
        self._caller = caller
        self._last_seen: bytes | None = None

    def beat(self, message: str) -> None:
        self._caller.progress(message)
        with suppress(OSError, GoldenfishError):
            disk.replace(self._folder.path(_PROGRESS), message.encode(), durable=False)

    def is_recent(self) -> bool:
        try:
            return abs(time.time() - os.stat(self._folder.path(_PROGRESS)).st_mtime) < _RECENT_SECONDS
        except (OSError, GoldenfishError):
            return False

    def is_advancing(self) -> bool:
        """Whether another process has beaten since this was last asked. A hurried caller waits for nobody."""
        if self._caller.is_hurried:
            return False
        try:
            seen = self._folder.read(_PROGRESS) or b""
        except (OSError, GoldenfishError):
            return False
        has_changed = self._last_seen not in (None, seen)
        self._last_seen = seen
        if has_changed:
            self._caller.progress(seen.decode(errors="replace"))
        return has_changed
