"""Taking turns with others who write.

Our own processes wait for a lock, for as long as they see that others are getting on: an index is being built, or the
lock changes hands. Git and editors take no lock of ours, so a write that one of them crosses is made again.
"""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.store import disk
from goldenfish.store.folder import Folder, Signature, signature
from goldenfish.store.git import Worktree
from goldenfish.store.state import CACHE

_PROGRESS, _TURN = f"{CACHE}/progress", f"{CACHE}/turn"
# Longer than the pause between two beats, which is longest at a commit.
_RECENT_SECONDS = 5.0
_MOST_TRIES = 10
_SECONDS_BETWEEN_LOOKS = 0.01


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


class SharedFile:
    """A file that git, or an editor, may write at the same moment. Neither of them takes our lock.

    `worktree` is None for a file that git never writes. Both writes can be repeated without harm.
    """

    def __init__(self, path: str, worktree: Worktree | None) -> None:
        self._path = path
        self._worktree = worktree

    def append(self, lines: bytes) -> None:
        """Add lines, and add them again if git has put another file in the place of the one that got them."""
        for _ in range(_MOST_TRIES):
            self._wait_for_git()
            with suppress(FileNotFoundError, disk.ChangedMeanwhileError):
                if not os.path.exists(self._path):
                    disk.replace(self._path, lines, only_if=lambda: not os.path.exists(self._path))
                    return
                written = disk.append(self._path, lines)
                self._wait_for_git()
                found = os.stat(self._path)
                if (found.st_ino, found.st_size) == (written.st_ino, written.st_size):
                    return
        raise self._keeps_changing()

    def rewrite(self, edit: Callable[[bytes], bytes], *, remove_if_empty: bool) -> None:
        """Read, edit and replace the file, and start again if it has changed since it was read."""
        for _ in range(_MOST_TRIES):
            self._wait_for_git()
            with suppress(disk.ChangedMeanwhileError):
                self._rewrite_once(edit, remove_if_empty)
                # A git that has just begun may have found the old file clean, and be about to write over ours.
                if not self._is_git_writing():
                    return
        raise self._keeps_changing()

    def _rewrite_once(self, edit: Callable[[bytes], bytes], remove_if_empty: bool) -> None:
        as_read = self._signature()
        before = disk.read(self._path) or b""
        after = edit(before)
        if after == before:
            return
        if remove_if_empty and not after.strip():
            disk.remove(self._path)
        else:
            disk.replace(self._path, after, only_if=lambda: not self._is_git_writing() and self._signature() == as_read)

    def _signature(self) -> Signature | None:
        try:
            return signature(os.stat(self._path))
        except FileNotFoundError:
            return None

    def _is_git_writing(self) -> bool:
        return self._worktree is not None and self._worktree.is_being_written()

    def _wait_for_git(self) -> None:
        """Git deletes a file and then writes the new one, so what we would read in between is not the file."""
        while self._is_git_writing():
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    def _keeps_changing(self) -> GoldenfishError:
        return GoldenfishError("busy", f"another program keeps changing {self._path}", "Run the command again.")
