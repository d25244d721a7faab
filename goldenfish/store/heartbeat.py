"""How those who wait for a lock see that others are getting on: an index is being built, or the lock changes hands."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.state import CACHE

_PROGRESS = f"{CACHE}/progress"
# Longer than the pause between two beats, which is longest at a commit.
_RECENT_SECONDS = 5.0


class _Mark:
    """A small file in the cache, which one process writes and others watch."""

    def __init__(self, folder: Folder, path: str) -> None:
        self._folder = folder
        self._path = path
        self.last_seen: bytes | None = None

    def write(self, text: str) -> None:
        with suppress(OSError, GoldenfishError):
            disk.replace(self._folder.path(self._path), text.encode(), durable=False)

    def has_changed(self) -> bool:
        """Whether it has changed since this was last asked."""
        try:
            seen = self._folder.read(self._path) or b""
        except (OSError, GoldenfishError):
            return False
        has_changed = self.last_seen not in (None, seen)
        self.last_seen = seen
        return has_changed


class Heartbeat:
    """The sign of life of a process that is building an index."""

    def __init__(self, folder: Folder, caller: Caller) -> None:
        self._folder = folder
        self._caller = caller
        self._mark = _Mark(folder, _PROGRESS)

    def beat(self, message: str) -> None:
        self._caller.progress(message)
        self._mark.write(message)

    def is_recent(self) -> bool:
        try:
            return abs(time.time() - os.stat(self._folder.path(_PROGRESS)).st_mtime) < _RECENT_SECONDS
        except (OSError, GoldenfishError):
            return False

    def is_advancing(self) -> bool:
        """Whether another process has beaten since this was last asked. A hurried caller waits for nobody."""
        if self._caller.is_hurried or not self._mark.has_changed():
            return False
        self._caller.progress((self._mark.last_seen or b"").decode(errors="replace"))
        return True


class Turns:
    """One wait for the lock called `name`. `others` gives the other stores whose writers want the same lock.

    A lock has no queue, so among many writers one may be passed over again and again. That is no reason to give up.
    """

    def __init__(self, folder: Folder, name: str, others: Callable[[], Sequence[Folder]] = list) -> None:
        self._path = f"{CACHE}/{name}-turn"
        self._ours = _Mark(folder, self._path)
        self._others = others

    def has_changed_hands(self) -> bool:
        """Whether another waiter has got the lock since this was last asked."""
        changed = [mark for mark in self._marks if mark.has_changed()]
        return bool(changed)

    def note_ours(self) -> None:
        self._ours.write(os.urandom(6).hex())

    @cached_property
    def _marks(self) -> list[_Mark]:
        return [self._ours, *(_Mark(folder, self._path) for folder in self._others())]
