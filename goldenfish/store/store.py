"""A store that can be written: its settings, its lock, and which file each revision goes to."""

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from goldenfish.caller import Caller
from goldenfish.records.ids import new_id
from goldenfish.records.kinds import ENDED_TASKS, FILES, PAGES, SESSIONS, SHARED_SESSIONS
from goldenfish.records.revisions import Revision
from goldenfish.records.time import stamp
from goldenfish.store import disk
from goldenfish.store.config import load_config
from goldenfish.store.contents import Contents
from goldenfish.store.folder import BUBBLES, JOURNAL, SET_ASIDE, Folder
from goldenfish.store.git import Worktree, find_worktree

USUAL_TRUNKS = ("main", "master")
_BULK = 1000
_IDENTITY = f"{BUBBLES}/worktree"


class Store(Folder):
    def __init__(self, root: str, caller: Caller) -> None:
        super().__init__(root, caller.warn)
        self.caller = caller
        self.config, self.config_warnings = load_config(self)
        for warning in self.config_warnings:
            self.warn(warning)
        self.patience = disk.LOCK_SECONDS if caller.patience is None else caller.patience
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
        return (self.read(_IDENTITY) or b"").decode(errors="replace").strip() or new_id()

    def keep_identity(self) -> None:
        if self.read(_IDENTITY) != self.identity.encode():
            disk.replace(self.path(_IDENTITY), self.identity.encode())

    def siblings(self) -> list[tuple[str, Folder]]:
        """This store in each other worktree, with that worktree's branch."""
        found = []
        for worktree in self.worktree.siblings() if self.worktree else []:
            root = os.path.normpath(os.path.join(worktree.top, self.place_in_project))
            if os.path.isdir(root) and os.path.realpath(root) == root:
                found.append((worktree.branch or os.path.basename(worktree.top), Folder(root, lambda _: None)))
        return found

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Every change is made under this lock. It may be taken again by its holder."""
        if self.is_locked:
            yield
            return
        with disk.locked(self.path(".lock"), patience=self.patience):
            self.is_locked = True
            self.changes += 1  # others may have written while we waited
            try:
                yield
            finally:
                self.is_locked = False

    def contents(self, path: str) -> Contents:
        from goldenfish.store import formats

        return formats.parse(path, self.read(path) or b"")

    def write(self, revisions: Iterable[Revision]) -> None:
        """Add revisions, file by file in the order given, and set the `path` of each."""
        for home, group in by_home(revisions).items():
            # A new page or snapshot is a file of its own, which no other branch can have touched.
            is_new_file = home.startswith((PAGES, SESSIONS)) and not os.path.exists(self.path(home))
            path = (
                self.journal_name(group[0])
                if self.is_tracked(home) and self.is_journaling and not is_new_file
                else home
            )
            self.add(path, group)
            for revision in group:
                revision.path = path

    def journal_name(self, first: Revision) -> str:
        kind = first.record.kind
        extension = "md" if kind == "decision" else "jsonl"
        return f"{JOURNAL}/{self._time_for_name()}-{kind}-{first.id}-{os.urandom(2).hex()}.{extension}"

    def add(self, path: str, revisions: list[Revision]) -> None:
        self.changes += 1
        if path.endswith(".jsonl") and self._is_appendable(path):
            lines = bytearray()
            for revision in revisions:
                lines += revision.as_line() + b"\n"
            disk.append(self.path(path), lines)
            if len(revisions) >= _BULK:
                self.appended[path] = (zlib.crc32(lines), revisions)
        else:
            contents = self.contents(path)
            contents.revisions += revisions
            self.rewrite(contents)

    def _is_appendable(self, path: str) -> bool:
        from goldenfish.text.jsonl import is_appendable

        try:
            with open(self.path(path), "rb") as file:
                return is_appendable(file.read(4096))
        except FileNotFoundError:
            return True

    def rewrite(self, contents: Contents) -> None:
        """Replace a file. A journal file is never changed, so what remains of one moves to a new name."""
        from goldenfish.store import formats

        self.changes += 1
        path = self.path(contents.path)
        is_own_file = contents.path.startswith((JOURNAL, PAGES, SESSIONS))
        if is_own_file and not contents.revisions and not contents.unread:
            disk.remove(path)
        elif contents.path.startswith(JOURNAL) and contents.revisions and os.path.exists(path):
            name = os.path.splitext(self.journal_name(contents.revisions[0]))[0] + os.path.splitext(path)[1]
            disk.replace(self.path(name), formats.render(contents))
            disk.remove(path)
        else:
            disk.replace(path, formats.render(contents))

    def remove(self, path: str) -> None:
        self.changes += 1
        disk.remove(self.path(path))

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
