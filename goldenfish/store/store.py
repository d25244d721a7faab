"""A store that can be written: its settings, its lock, and which file each revision goes to."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from goldenfish.caller import Caller
from goldenfish.records.ids import new_id
from goldenfish.records.kinds import ENDED_TASKS, FILES, PAGES, SESSIONS, SHARED_SESSIONS
from goldenfish.records.revisions import Revision
from goldenfish.records.time import stamp
from goldenfish.store import disk
from goldenfish.store.config import Config, load_config
from goldenfish.store.contents import Contents
from goldenfish.store.folder import BUBBLES, JOURNAL, SET_ASIDE, Folder
from goldenfish.store.git import Worktree, find_worktree
from goldenfish.store.heartbeat import Heartbeat, Turns

if TYPE_CHECKING:
    from goldenfish.store.shared_file import SharedFile

USUAL_TRUNKS = ("main", "master")
# From this many revisions on, an append keeps them for the index, which then need not parse them again.
_BULK = 1000
IDENTITY = f"{BUBBLES}/worktree"


class Sibling(Folder):
    """The same store in another worktree. We only read it, and its faults are for its own commands to report."""

    def __init__(self, root: str, worktree: Worktree) -> None:
        super().__init__(root, lambda _: None)
        self._worktree = worktree

    @property
    def branch(self) -> str:
        return self._worktree.branch or os.path.basename(self._worktree.top)


class Store(Folder):
    def __init__(self, root: str, caller: Caller) -> None:
        super().__init__(root, caller.warn)
        self.caller = caller
        self.config, self.config_warnings = (Config(), []) if caller.ignores_config else load_config(self)
        for warning in self.config_warnings:
            self.warn(warning)
        self.patience = disk.LOCK_SECONDS if caller.patience is None else caller.patience
        self.heartbeat = Heartbeat(self, caller)
        self.is_locked = False
        # It goes up with every change to a record file, so that a view can tell when it is out of date.
        self.changes = 0

    @cached_property
    def worktree(self) -> Worktree | None:
        return find_worktree(self.root, self.caller.environment)

    @property
    def project(self) -> str:
        return self.worktree.top if self.worktree else os.path.dirname(self.root)

    @property
    def place_in_project(self) -> str:
        return os.path.relpath(self.root, self.project).replace(os.sep, "/")

    @property
    def branch(self) -> str | None:
        return self.worktree.branch if self.worktree else None

    @property
    def is_on_trunk(self) -> bool:
        return not self.worktree or self.branch in ((self.config.git_trunk,) if self.config.git_trunk else USUAL_TRUNKS)

    @property
    def is_journaling(self) -> bool:
        return self.config.git_journal == "always" or (self.config.git_journal == "branches" and not self.is_on_trunk)

    def is_tracked(self, path: str) -> bool:
        always = path.startswith(("castle/", JOURNAL)) or path in (FILES["task"], SHARED_SESSIONS)
        return always or (self.config.git_commit_sessions and path != ENDED_TASKS)

    @cached_property
    def identity(self) -> str:
        """What tells this checkout from every other, wherever it is moved to. `keep_identity` makes it last."""
        return (self.read(IDENTITY) or b"").decode(errors="replace").strip() or new_id()

    def keep_identity(self) -> None:
        if self.read(IDENTITY) != self.identity.encode():
            disk.replace(self.path(IDENTITY), self.identity.encode())

    def kept_identity(self) -> str:
        """For a caller that may not hold the lock. Of two that find no identity, only the first makes one."""
        if not self.read(IDENTITY):
            with self.locked():
                if kept := self.read(IDENTITY):
                    self.identity = kept.decode(errors="replace").strip()
                self.keep_identity()
        return self.identity

    def siblings(self) -> list[Sibling]:
        """This store as each other worktree has it."""
        if not self.worktree:
            return []
        found = []
        for worktree in self.worktree.siblings():
            root = os.path.normpath(os.path.join(worktree.top, self.place_in_project))
            if os.path.isdir(root) and os.path.realpath(root) == root:
                found.append(Sibling(root, worktree))
        return found

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Every change is made under this lock. It may be taken again by its holder.

        The lock is on the store's own folder, which `git clean` leaves alone.
        """
        if self.is_locked:
            yield
            return
        with self.waiting_for(self.root, Turns(self, "write")):
            if self.worktree:
                self.worktree.introduce_itself()
            self.is_locked = True
            self.changes += 1  # others may have written while we waited
            try:
                yield
            finally:
                self.is_locked = False

    @contextmanager
    def waiting_for(self, folder: str, turns: Turns) -> Iterator[None]:
        """Lock a folder. Only a hurried caller gives up while it is changing hands, or an index is being built."""
        has_waited = False

        def is_advancing() -> bool:
            nonlocal has_waited
            has_waited = True
            return not self.caller.is_hurried and (turns.has_changed_hands() or self.heartbeat.is_advancing())

        with disk.locked(folder, folder=True, patience=self.patience, is_advancing=is_advancing):
            if has_waited:  # a writer that got the lock at once has met nobody to tell
                turns.note_ours()
            yield

    def contents(self, path: str) -> Contents:
        from goldenfish.store import formats

        return formats.parse(path, self.read(path) or b"")

    def write(self, revisions: Iterable[Revision]) -> None:
        """Add revisions, file by file in the order given, and set the `path` of each."""
        for home, group in by_home(revisions).items():
            path = self._journal_name(group[0]) if self._goes_to_journal(home) else home
            self.add(path, group)
            for revision in group:
                revision.path = path

    def _goes_to_journal(self, home: str) -> bool:
        # A new page or snapshot is a file of its own, which no other branch can have touched.
        is_new_file = home.startswith((PAGES, SESSIONS)) and not os.path.exists(self.path(home))
        return self.is_tracked(home) and self.is_journaling and not is_new_file

    def _journal_name(self, first: Revision) -> str:
        kind = first.record.kind
        extension = "md" if kind == "decision" else "jsonl"
        return f"{JOURNAL}/{self._time_for_name()}-{kind}-{first.id}-{os.urandom(2).hex()}.{extension}"

    def add(self, path: str, revisions: list[Revision]) -> None:
        """Add revisions to one file: by appending to a plain log, and else by rewriting it."""
        if not self.is_plain_log(path):
            from goldenfish.store.splicing import with_added

            self.change(path, lambda data: with_added(path, data, revisions))
            return
        lines = bytearray()
        for revision in revisions:
            line = revision.as_line()
            lines += line + b"\n"
            if len(revisions) >= _BULK:
                self.appended[hash(line)] = revision
        self.append(path, lines)

    def is_plain_log(self, path: str) -> bool:
        from goldenfish.store.blocks import HEAD_BYTES, is_plain_log

        try:
            with open(self.path(path), "rb") as file:
                return is_plain_log(path, file.read(HEAD_BYTES))
        except FileNotFoundError:
            return is_plain_log(path, b"")

    def append(self, path: str, lines: bytes | bytearray) -> None:
        self.changes += 1
        self._beside_git(path).append(lines)

    def change(self, path: str, edit: Callable[[bytes], bytes]) -> None:
        """Replace a file's bytes with what `edit` makes of them. It runs again if git changes the file meanwhile."""
        self.changes += 1
        if path.startswith(JOURNAL):
            self._change_journal_file(path, edit)
        else:
            self._beside_git(path).rewrite(edit, remove_if_empty=path.startswith((PAGES, SESSIONS)))

    def edit(self, path: str, edit: Callable[[Contents], bool]) -> None:
        """Like `change`, for an `edit` that changes parsed contents in place and says whether it did."""
        from goldenfish.store.splicing import with_edited

        self.change(path, lambda data: with_edited(path, data, edit))

    def delete_revisions(self, paths: Iterable[str], is_doomed: Callable[[Revision], bool]) -> None:
        def delete(contents: Contents) -> bool:
            count = len(contents.revisions)
            contents.revisions = [revision for revision in contents.revisions if not is_doomed(revision)]
            return len(contents.revisions) < count

        for path in sorted(paths):
            self.edit(path, delete)

    def _change_journal_file(self, path: str, edit: Callable[[bytes], bytes]) -> None:
        """A journal file is never changed, or branches could conflict. What remains of one moves to a new name."""
        before = self.read(path)
        after = edit(before or b"")
        if before is None and after:
            disk.replace(self.path(path), after)
        elif before is not None and after != before:
            if after.strip():
                disk.replace(self.path(self._name_for_remains(path, after)), after)
            disk.remove(self.path(path))

    def _name_for_remains(self, path: str, remains: bytes) -> str:
        from goldenfish.store.splicing import revisions_in

        stem, extension = os.path.splitext(path)
        if first := next(revisions_in(path, remains), None):
            return os.path.splitext(self._journal_name(first))[0] + extension
        return f"{stem}-{os.urandom(2).hex()}{extension}"

    def _beside_git(self, path: str) -> "SharedFile":
        from goldenfish.store.shared_file import SharedFile

        return SharedFile(self.path(path), self.worktree if self.is_tracked(path) else None)

    def remove(self, paths: Iterable[str]) -> None:
        self.changes += 1
        disk.remove_all(map(self.path, paths))

    def set_aside(self, path: str) -> None:
        disk.move(self.path(path), self.path(self.aside_name(path)))

    def aside_name(self, path: str) -> str:
        """A new place for something that cannot be read, and so must not be deleted."""
        return f"{SET_ASIDE}/{self._time_for_name()}-{os.urandom(2).hex()}-{os.path.basename(path)}"

    def _time_for_name(self) -> str:
        return "".join(filter(str.isalnum, stamp(self.caller.clock())[:19])) + "Z"


def by_home(revisions: Iterable[Revision]) -> dict[str, list[Revision]]:
    groups: dict[str, list[Revision]] = {}
    for revision in revisions:
        groups.setdefault(revision.record.home(), []).append(revision)
    return groups
