"""A store that can be written: its settings, its lock, and which file each revision goes to.

Our own processes wait for the lock, for as long as they see that others are getting on: an index is being built, or the
lock changes hands. Git and editors take no lock of ours, so a write that one of them crosses is made again.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.ids import new_id
from goldenfish.core.records.kinds import ENDED_TASKS, FILES, KNOWLEDGE, PAGES, SESSIONS, SHARED_SESSIONS
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.time import stamp
from goldenfish.store import disk, formats, safety_copy, state
from goldenfish.store.config import Config, load_config
from goldenfish.store.folder import PRIVATE_RECORD_FOLDERS, Folder, Signature, signature_at
from goldenfish.store.formats import Contents
from goldenfish.store.places import MAIN_WORKTREE, Places, keep_key, key_of, user_file, worktree_keys
from goldenfish.store.safety_copy import SafetyCopy, Uncommitted
from goldenfish.store.worktree import Worktree

USUAL_TRUNKS = ("main", "master")
# A larger write is an import, whose source is still there, so it needs no safety copy.
_MOST_NOTED = 1000
_MOST_TRIES = 10
_SECONDS_BETWEEN_LOOKS = 0.01
_PROGRESS, _TURN = f"{state.CACHE}/progress", f"{state.CACHE}/turn"
# Longer than the pause between two beats, which is longest at a commit.
_RECENT_SECONDS = 5.0
# What version 0.1.0 kept beside the Bubbles, and is now private. Its first builds called the roster `hook-sessions`.
RELEASED_NAMES = {"hook-sessions", *(kind.was.split("/")[1] for kind in state.KINDS if kind.was)}


class Sibling(Folder):
    """The same store in another worktree. We only read it, and its faults are for its own commands to report."""

    def __init__(self, root: str, worktree: Worktree) -> None:
        super().__init__(root)
        self.worktree = worktree

    @property
    def worktree_key(self) -> str:
        return key_of(self.worktree)

    @property
    def branch(self) -> str:
        return self.worktree.branch or os.path.basename(self.worktree.top)


class Store(Folder):
    def __init__(self, root: str, caller: Caller) -> None:
        self.places = Places(root, caller.environment)
        super().__init__(root, caller.warn, self.places.private)
        self.worktree, self.worktree_key = self.places.worktree, self.places.worktree_key
        self.project = self.worktree.top if self.worktree else os.path.dirname(root)
        self.caller = caller
        self.is_private = safety_copy.is_private(root)
        self.config, self.config_warnings = (Config(), []) if caller.ignores_config else load_config(self)
        for warning in self.config_warnings:
            self.warn(warning)
        self.timeout = disk.LOCK_SECONDS if caller.timeout is None else caller.timeout
        self.heartbeat = Heartbeat(self)
        self.is_locked = False
        # It goes up with every change to a record file, so that a view can tell when it is out of date.
        self.changes = 0

    def require_private(self) -> None:
        if not self.can_write_private:
            message = f"this changes what hooks have gathered, and {self.private} cannot be written from here"
            raise refused(message, "Run it outside the sandbox, and with no pipe after it.")

    def answers_for(self, worktree_key: str) -> bool:
        """Whether work that a worktree left is this one's to finish: it is this one, or has been removed."""
        return worktree_key == self.worktree_key or worktree_key not in self._worktree_keys

    @cached_property
    def _worktree_keys(self) -> set[str]:
        return worktree_keys(self.worktree)

    @property
    def place_in_project(self) -> str:
        return os.path.relpath(self.root, self.project).replace(os.sep, "/")

    @property
    def branch(self) -> str | None:
        return self.worktree.branch if self.worktree else None

    @property
    def trunks(self) -> tuple[str, ...]:
        return (self.config.git_trunk,) if self.config.git_trunk else USUAL_TRUNKS

    @property
    def is_on_trunk(self) -> bool:
        return not self.worktree or self.branch in self.trunks

    @property
    def is_journaling(self) -> bool:
        mode = "never" if self.is_private else self.config.git_journal
        return mode == "always" or (mode == "branches" and not self.is_on_trunk)

    def is_tracked(self, path: str) -> bool:
        always = path.startswith(("castle/", state.JOURNAL)) or path in (FILES["task"], SHARED_SESSIONS)
        return always or (self.config.git_commit_sessions and path.startswith(state.SESSION_DATA))

    def every_record_file(self) -> dict[str, Signature]:
        """This worktree's, and the private ones."""
        return self.record_files() | self.record_files(PRIVATE_RECORD_FOLDERS)

    @property
    def _copy(self) -> SafetyCopy:
        return SafetyCopy(self, self.worktree_key, commit_sessions=self.config.git_commit_sessions)

    def keep_local_files(self) -> None:
        """Put back what `git clean` has taken, and see that git ignores it all. A fault only puts that off."""
        if not self.worktree:
            return
        with suppress(OSError, GoldenfishError):
            if self._copy.has_lost_files() or (self.is_private and safety_copy.differs_from_copy(self.places)):
                with self.locked():
                    self._copy.put_back()
                    self.changes += 1
            safety_copy.ignore_local_files(self, commit_sessions=self.config.git_commit_sessions)

    @cached_property
    def identity(self) -> str:
        """What tells this checkout from every other, wherever it is moved to. `keep_identity` makes it last."""
        return (self.read(state.IDENTITY) or b"").decode(errors="replace").strip() or new_id()

    def keep_identity(self) -> None:
        if self.read(state.IDENTITY) != self.identity.encode():
            self.put(state.IDENTITY, self.identity.encode())

    def kept_identity(self) -> str:
        """For a caller that may not hold the lock. Of two that find no identity, only the first makes one."""
        if not self.read(state.IDENTITY):
            with self.locked():
                if kept := self.read(state.IDENTITY):
                    self.identity = kept.decode(errors="replace").strip()
                self.keep_identity()
        return self.identity

    def siblings(self) -> list[Sibling]:
        return [Sibling(root, worktree) for root, worktree in self.places.other_roots().items()]

    @contextmanager
    def locked(self, *, timeout: float | None = None) -> Iterator[None]:
        """Every change is made under this lock. It may be taken again by its holder.

        It is on two folders that `git clean` leaves alone: the private one, which keeps every other worktree's writers
        out, and the store's own, for a writer that has another private folder.
        """
        if self.is_locked:
            yield
            return
        with ExitStack() as locks:
            if self.places.is_in_git and (self.can_write_private or os.path.isdir(self.places.private)):
                disk.make_folder(self.places.private)
                locks.enter_context(self.waiting_for(self.places.private, timeout))
            locks.enter_context(self.waiting_for(self.root, timeout))
            if self.worktree:
                self.worktree.introduce_itself()
                if self.is_private:
                    safety_copy.gather(self.places)
            self.is_locked = True
            self.changes += 1  # others may have written while we waited
            try:
                yield
                with suppress(OSError, GoldenfishError):  # the write itself is done, and the next one catches up
                    self._secure()
            finally:
                self.is_locked = False

    def _secure(self) -> None:
        """See that what has been written outlives a `git clean`, a copy of the clone and a move of the store."""
        if self.worktree:
            if self.is_private:
                safety_copy.hand_out(self.places)
            self._copy.keep()
            keep_key(self.worktree)
        if self.places.is_named_by_path and os.path.isdir(self.places.private) and not self._moved_from():
            self.kept_identity()
            if disk.read(path := self._note_of_place()) != (private := os.fsencode(self.places.private)):
                disk.replace(path, private)

    def has_files_to_move(self) -> bool:
        """Whether `migration` may have work to do. It costs a look at one folder of each worktree."""
        left_behind = self.parts_as_released, self.earlier_private_folders, self.removed_worktrees
        return self.can_write_private and any(find() for find in left_behind)

    def parts_as_released(self) -> "list[Store | Sibling]":
        parts: list[Store | Sibling] = [self, *self.siblings()]
        return [part for part in parts if RELEASED_NAMES.intersection(disk.names_in(f"{part.root}/{state.BUBBLES}"))]

    def earlier_private_folders(self) -> list[str]:
        """The one that it had before its project had git, and the one before it was moved."""
        before_git = self.places.private_without_git
        folders = [before_git] if self.places.is_in_git and os.path.isdir(before_git) else []
        return [*folders, moved] if (moved := self._moved_from()) else folders

    def removed_worktrees(self) -> list[str]:
        """The keys of those that have left a safety copy."""
        others = {*disk.names_in(self.path(f"{state.PRIVATE}worktrees"))} - {self.worktree_key, MAIN_WORKTREE}
        return sorted(others - worktree_keys(self.worktree)) if others else []

    def _moved_from(self) -> str | None:
        """The private folder that this store had before it was moved, until that has been taken over."""
        with suppress(OSError, GoldenfishError):
            private = os.fsdecode(disk.read(self._note_of_place()) or b"")
            near = map(os.path.dirname, (self.places.private, self.places.private_without_git))
            if private != self.private and os.path.dirname(private) in near and os.path.isdir(private):
                return private
        return None

    def _note_of_place(self) -> str:
        """A folder keeps its inode when it is moved, and not when it is copied."""
        key = [self.read(state.IDENTITY), os.stat(self.root).st_ino]
        return user_file(state.STORE_PLACES, key, self.caller.environment)

    @contextmanager
    def waiting_for(self, folder: str, timeout: float | None = None) -> Iterator[None]:
        """Lock a folder. Only a hook gives up while it is changing hands, or an index is being built."""
        has_waited = False

        def is_advancing() -> bool:
            nonlocal has_waited
            has_waited = True
            return timeout is None and self.heartbeat.is_advancing()

        seconds = self.timeout if timeout is None else timeout
        with disk.locked(folder, folder=True, timeout=seconds, is_advancing=is_advancing):
            if has_waited:  # a writer that got the lock at once has met nobody to tell
                self.heartbeat.note_turn()
            yield

    def contents(self, path: str) -> Contents:
        return formats.parse(path, self.read(path) or b"")

    def write(self, revisions: Iterable[Revision]) -> None:
        """Add revisions, file by file in the order given, and set the `path` of each."""
        groups = by_home(revisions)
        if any(home.startswith(state.PRIVATE) for home in groups):
            self.require_private()
        for home, group in groups.items():
            extension = ".md" if home.endswith(".md") else ".jsonl"
            path = self._journal_stem(group[0]) + extension if self._goes_to_journal(home) else home
            self.add(path, group)
            for revision in group:
                revision.path = path
            if self.is_tracked(home):
                with suppress(OSError, GoldenfishError):
                    self.note_uncommitted(group)

    def note_uncommitted(self, revisions: list[Revision]) -> None:
        """Keep the lessons and tasks among these in the private folder, until git has them."""
        if self.worktree and not self.is_private and len(revisions) <= _MOST_NOTED:
            kept = [each for each in revisions if each.record.kind in (*KNOWLEDGE, "task")]
            notes = [Uncommitted(each.body, self.worktree_key, self.worktree.commit) for each in kept]
            safety_copy.add_uncommitted(self, notes)

    def _goes_to_journal(self, home: str) -> bool:
        # A new page or snapshot is a file of its own, which no other branch can have touched.
        is_new_file = home.startswith((PAGES, SESSIONS)) and not os.path.exists(self.path(home))
        return self.is_tracked(home) and self.is_journaling and not is_new_file

    def _journal_stem(self, first: Revision) -> str:
        return f"{state.JOURNAL}/{self._time_for_name()}-{first.record.kind}-{first.id}-{os.urandom(2).hex()}"

    def add(self, path: str, revisions: list[Revision]) -> None:
        """Add revisions to one file: by appending to a plain log, and else by rewriting it."""
        if self.is_plain_log(path):
            self.append(path, b"".join(revision.as_line() + b"\n" for revision in revisions))
        else:
            self.change(path, lambda data: formats.with_added(path, data, revisions))

    def is_plain_log(self, path: str) -> bool:
        with suppress(FileNotFoundError), open(self.path(path), "rb") as file:
            return formats.is_plain_log(path, file.read(formats.HEAD_BYTES))
        return formats.is_plain_log(path, b"")

    def append(self, path: str, lines: bytes) -> None:
        """Add lines, and add them again if git has put another file in the place of the one that got them."""
        file = self.path(path)
        for _ in self._tries(path):
            with suppress(FileNotFoundError, disk.ChangedMeanwhileError):
                if not os.path.exists(file):
                    disk.replace(file, lines, only_if=lambda: not os.path.exists(file))
                    return
                written = disk.append(file, lines)
                self._wait_for_git(path)
                found = os.stat(file)
                if (found.st_ino, found.st_size) == (written.st_ino, written.st_size):
                    return

    def change(self, path: str, edit: Callable[[bytes], bytes]) -> None:
        """Replace a file's bytes with what `edit` makes of them. It runs again if git changes the file meanwhile."""
        if path.startswith(state.JOURNAL):
            self._change_journal_file(path, edit)
            return
        for _ in self._tries(path):
            with suppress(disk.ChangedMeanwhileError):
                self._change_once(path, edit)
                # A git that has just begun may have found the old file clean, and be about to write over ours.
                if not self._is_git_writing(path):
                    return

    def _change_once(self, path: str, edit: Callable[[bytes], bytes]) -> None:
        file = self.path(path)
        as_read, before = signature_at(file), disk.read(file) or b""
        if (after := edit(before)) == before:
            return
        if not after.strip() and path.removeprefix(state.PRIVATE).startswith((PAGES, SESSIONS)):
            disk.remove(file)
        else:
            disk.replace(file, after, only_if=lambda: not self._is_git_writing(path) and signature_at(file) == as_read)

    def _tries(self, path: str) -> Iterator[None]:
        """The turns at a write that can be repeated without harm. After the last, it raises `busy`."""
        self.changes += 1
        for _ in range(_MOST_TRIES):
            self._wait_for_git(path)
            yield
        raise GoldenfishError("busy", f"another program keeps changing {self.path(path)}", "Run the command again.")

    def _is_git_writing(self, path: str) -> bool:
        return bool(self.worktree and self.is_tracked(path) and self.worktree.is_being_written())

    def _wait_for_git(self, path: str) -> None:
        """Git deletes a file and then writes the new one, so what we would read in between is not the file."""
        while self._is_git_writing(path):
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    def edit(self, path: str, edit: Callable[[Contents], bool]) -> None:
        """Like `change`, for an `edit` that changes parsed contents in place and says whether it did."""
        self.change(path, lambda data: formats.with_edited(path, data, edit))

    def delete_revisions(self, paths: Iterable[str], is_doomed: Callable[[Revision], bool]) -> None:
        def delete(contents: Contents) -> bool:
            count = len(contents.revisions)
            contents.revisions = [revision for revision in contents.revisions if not is_doomed(revision)]
            return len(contents.revisions) < count

        for path in sorted(filter(self.can_change, paths)):
            self.edit(path, delete)
        safety_copy.change_uncommitted(self, lambda noted: None if is_doomed(noted) else noted)

    def _change_journal_file(self, path: str, edit: Callable[[bytes], bytes]) -> None:
        """A journal file is never changed, or branches could conflict. What remains of one moves to a new name."""
        self.changes += 1
        before = self.read(path)
        after = edit(before or b"")
        if before is None and after:
            self.put(path, after)
        elif before is not None and after != before:
            if after.strip():
                stem, extension = os.path.splitext(path)
                first = next(formats.revisions_in(path, after), None)
                self.put((self._journal_stem(first) if first else f"{stem}-{os.urandom(2).hex()}") + extension, after)
            self.delete(path)

    def set_aside(self, path: str) -> None:
        disk.move(self.path(path), self.path(self.aside_name(path)))
        if path.startswith(state.BUBBLES):  # or it would be put back
            with suppress(OSError):
                self._copy.folder.delete(path)

    def aside_name(self, path: str) -> str:
        """A new place for something that cannot be read, and so must not be deleted."""
        folder = state.PRIVATE + state.SET_ASIDE if path.startswith(state.PRIVATE) else state.SET_ASIDE
        disk.make_folder(self.path(folder))
        self.keep_local_files()
        return f"{folder}/{self._time_for_name()}-{os.urandom(2).hex()}-{os.path.basename(path)}"

    def _time_for_name(self) -> str:
        return "".join(filter(str.isalnum, stamp(self.caller.clock())[:19])) + "Z"


class Heartbeat:
    """Small files in the cache, which one process writes and others watch.

    A lock has no queue, so among many writers one may be passed over again and again. That is no reason to give up.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._siblings = cache(store.siblings)  # they share its lock
        self._last_seen: list[str | None] = []

    def beat(self, message: str) -> None:
        """Say how far an index has been built."""
        self._store.caller.progress(message)
        self._write(_PROGRESS, message)

    def note_turn(self) -> None:
        """Say that one who waited for a lock has got it."""
        self._write(_TURN, os.urandom(6).hex())

    def is_recent(self) -> bool:
        """Whether an index is being built."""
        try:
            return abs(time.time() - os.stat(self._store.path(_PROGRESS)).st_mtime) < _RECENT_SECONDS
        except (OSError, GoldenfishError):
            return False

    def is_advancing(self) -> bool:
        """Whether another process has got on since this was last asked. A caller with a deadline waits for nobody."""
        if self._store.caller.has_deadline:
            return False
        turns = (folder.document(_TURN, str) for folder in (self._store, *self._siblings()))
        seen = [self._store.document(_PROGRESS, str), *turns]
        before, self._last_seen = self._last_seen or seen, seen
        if seen[0] != before[0]:
            self._store.caller.progress(seen[0] or "")
        return seen != before

    def _write(self, path: str, text: str) -> None:
        with suppress(OSError, GoldenfishError):
            self._store.put_document(path, text)


def by_home(revisions: Iterable[Revision]) -> dict[str, list[Revision]]:
    """A revision whose path is private goes to the same file in the private folder."""
    groups: dict[str, list[Revision]] = {}
    for revision in revisions:
        home = revision.record.home()
        is_private = revision.path.startswith(state.PRIVATE) and home.startswith((*state.SESSION_DATA, ENDED_TASKS))
        groups.setdefault(state.PRIVATE + home if is_private else home, []).append(revision)
    return groups
