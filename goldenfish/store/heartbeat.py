"""How those who wait for a lock see that others are getting on: an index is being built, or the lock changes hands."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.state import CACHE

_PROGRESS, _TURN = f"{CACHE}/progress", f"{CACHE}/turn"
# Longer than the pause between two beats, which is longest at a commit.
_RECENT_SECONDS = 5.0


class Heartbeat:
    """Small files in the cache, which one process writes and others watch. `siblings` share this store's lock.

    A lock has no queue, so among many writers one may be passed over again and again. That is no reason to give up.
    """

    def __init__(self, folder: Folder, caller: Caller, siblings: Callable[[], Sequence[Folder]]) -> None:
        self._folder = folder
        self._caller = caller
        self._siblings = cache(siblings)
        self._last_seen: list[bytes] = []

    def beat(self, message: str) -> None:
        """Say how far an index has been built."""
        self._caller.progress(message)
        self._write(_PROGRESS, message)

    def note_turn(self) -> None:
        """Say that one who waited for a lock has got it."""
        self._write(_TURN, os.urandom(6).hex())

    def is_recent(self) -> bool:
        """Whether an index is being built."""
        try:
            return abs(time.time() - os.stat(self._folder.path(_PROGRESS)).st_mtime) < _RECENT_SECONDS
        except (OSError, GoldenfishError):
            return False

    def is_advancing(self) -> bool:
        """Whether another process has got on since this was last asked. A caller with a deadline waits for nobody."""
        if self._caller.has_deadline:
            return False
        turns = (_read(folder, _TURN) for folder in (self._folder, *self._siblings()))
        seen = [_read(self._folder, _PROGRESS), *turns]
        before, self._last_seen = self._last_seen or seen, seen
        if seen[0] != before[0]:
            self._caller.progress(seen[0].decode(errors="replace"))
        return seen != before

    def _write(self, path: str, text: str) -> None:
        with suppress(OSError, GoldenfishError):
            disk.replace(self._folder.path(path), text.encode(), durable=False)


def _read(folder: Folder, path: str) -> bytes:
    with suppress(OSError, GoldenfishError):
        return folder.read(path) or b""
    return b""
