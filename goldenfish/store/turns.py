"""How those who wait for a lock see that it is changing hands.

A lock has no queue, so among many writers one may be passed over again and again. That is no reason to give up.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from goldenfish.errors import GoldenfishError
from goldenfish.store import disk
from goldenfish.store.folder import CACHE, Folder


class Turns:
    """One wait for the lock called `name`. `others` gives the other stores whose writers want the same lock."""

    def __init__(self, folder: Folder, name: str, others: Callable[[], Sequence[Folder]] = list) -> None:
        self._folder = folder
        self._mark = f"{CACHE}/{name}-turn"
        self._others = others
        self._last_seen: list[bytes | None] | None = None

    def has_changed_hands(self) -> bool:
        """Whether another waiter has got the lock since this was last asked."""
        seen = [self._mark_in(folder) for folder in self._folders]
        has_changed = self._last_seen not in (None, seen)
        self._last_seen = seen
        return has_changed

    def note_ours(self) -> None:
        """Tell the other waiters. A writer that got the lock at once has met none, and spends nothing on this."""
        if self._last_seen is not None:
            with suppress(OSError, GoldenfishError):
                disk.replace(self._folder.path(self._mark), os.urandom(6).hex().encode(), durable=False)

    @cached_property
    def _folders(self) -> list[Folder]:
        return [self._folder, *self._others()]

    def _mark_in(self, folder: Folder) -> bytes | None:
        try:
            return folder.read(self._mark)
        except (OSError, GoldenfishError):
            return None
