"""A store's folder: reading and replacing its files by their names. No name or link leads outside it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TypeVar, cast

from goldenfish.core import system
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import FILES, PAGES, SESSIONS
from goldenfish.core.records.values import fitted, parse_json, to_json
from goldenfish.store import disk
from goldenfish.store.places import Places, user_cache
from goldenfish.store.state import CACHE, JOURNAL, PRIVATE, PRIVATE_GRAVEL, WORKTREE

_Document = TypeVar("_Document")

# What stands in place of a file's path, for a record that only the live store has.
LIVE_PATH = "live"

# Size, modification time, change time and inode: what a file is known by. Windows has no change time, and gives
# the time of creation.
Signature = list[int]

# The journal comes first: a fold writes the named file before it deletes the journal's, so no reader misses both.
_RECORD_FOLDERS = (JOURNAL, "castle", "gravel", PAGES, SESSIONS)
PRIVATE_RECORD_FOLDERS = (f"{PRIVATE}castle", PRIVATE_GRAVEL, PRIVATE + PAGES, PRIVATE + SESSIONS)
_NOT_JSONL = (FILES["decision"], FILES["task"])


class Folder:
    """Where it has a `private` folder, the names that start with `private/` lead there."""

    def __init__(self, root: str, warn: Callable[[str], None] = lambda _: None, private: str | None = None) -> None:
        self.root = root
        self.private = private
        self.warn = warn

    @staticmethod
    def of(places: Places) -> "Folder":
        """A store with its private folder, for a caller that has nobody to warn."""
        return Folder(places.root, private=places.private)

    @cached_property
    def can_write_private(self) -> bool:
        """False in a sandbox that makes `.git` read-only, as Codex's does."""
        folder = self.private or ""
        while not os.path.lexists(folder) and folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
        return os.access(folder, os.W_OK)

    def can_change(self, path: str) -> bool:
        return self.can_write_private or not path.startswith(PRIVATE)

    def path(self, relative: str) -> str:
        """The full path of something in the store."""
        path, inside = self.root, relative
        if relative.startswith(PRIVATE):
            assert self.private, relative
            path, inside = self.private, relative.removeprefix(PRIVATE)
        for part in inside.split("/"):
            if not system.is_plain_name(part):
                message = f"{relative} is not a name that a file can have on this system"
                raise GoldenfishError("unsafe_path", message, "Use another name or id.")
            path = os.path.join(path, part)
            if part in ("", "..") or os.path.islink(path):
                message = f"{relative} is or lies behind a symbolic link, which goldenfish never follows"
                raise GoldenfishError("unsafe_path", message, "Replace the link with a real file or folder.")
        return path

    def path_from_root(self, relative: str) -> str:
        """The path to show for a file: one that leads to it from the store's folder."""
        if not (self.private and relative.startswith(PRIVATE)):
            return relative
        path = os.path.join(self.private, relative.removeprefix(PRIVATE))
        is_on_one_drive = os.path.splitdrive(path)[0] == os.path.splitdrive(self.root)[0]
        return (os.path.relpath(path, self.root) if is_on_one_drive else path).replace(os.sep, "/")

    def read(self, relative: str) -> bytes | None:
        return None if self._is_closed(relative) else disk.read(self.path(relative))

    def lines(self, name: str) -> list[bytes]:
        return [line for line in (self.read(name) or b"").splitlines() if line.strip()]

    def document(self, name: str, kind: type[_Document]) -> _Document | None:
        """Read a JSON file that is only bookkeeping, and so pass over whatever part of it is damaged."""
        with suppress(OSError, GoldenfishError):
            return cast(_Document, fitted(kind, parse_json(self.read(name))))
        return None

    def put(self, name: str, data: bytes) -> None:
        disk.replace(self.path(name), data)

    def put_document(self, name: str, value: object) -> None:
        """A kill cannot tear it, and bookkeeping need not outlast a power cut."""
        disk.replace(self.path(name), to_json(value), durable=False)

    def put_lines(self, name: str, lines: Iterable[bytes]) -> None:
        """A file that is left with none is deleted."""
        if data := b"".join(line + b"\n" for line in lines):
            self.put(name, data)
        else:
            self.delete(name)

    def delete(self, *names: str) -> None:
        disk.remove_all(map(self.path, names))

    def _is_closed(self, relative: str) -> bool:
        """An account with no home folder of its own may have no private folder either, and reads it as empty."""
        return relative.startswith(PRIVATE) and not os.access(self.private or "", os.X_OK)

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        """The plain files in one of the store's folders, by name, since each file system has an order of its own."""
        if self._is_closed(folder):
            return []
        try:
            with os.scandir(self.path(folder)) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except GoldenfishError as error:
            self.warn(error.message)
            return []
        files = [entry for entry in entries if entry.is_file(follow_symlinks=False)]
        if len(files) < len(entries):
            for link in filter(os.DirEntry.is_symlink, entries):
                self.warn(f"{folder}/{link.name} is a symbolic link, which goldenfish never follows")
        return files

    def documents_in(self, folder: str) -> list[str]:
        return [f"{folder}/{entry.name}" for entry in self.entries(folder) if entry.name.endswith(".json")]

    def record_files(self, folders: tuple[str, ...] = _RECORD_FOLDERS) -> dict[str, Signature]:
        files = {}
        for folder in folders:
            for entry in self.entries(folder):
                if is_record_file(path := f"{folder}/{entry.name}"):
                    with suppress(FileNotFoundError):
                        files[path] = signature(system.status_of(entry))
        return files

    def files_of(self, pattern: str, *, temporary: bool = False) -> dict[str, os.DirEntry[str]]:
        """The plain files that a name from the registry covers, by their names in the store; or the temporary ones."""
        start, prefix = (self.private, PRIVATE) if pattern.startswith(PRIVATE) else (self.root, "")
        if not start or self._is_closed(pattern):
            return {}
        files = _files_in(start, prefix, pattern.removeprefix(prefix).split("/"))
        return {name: entry for name, entry in files if entry.name.startswith(disk.TEMPORARY_PREFIX) == temporary}

    def leftovers(self) -> list[str]:
        """Temporary files that a killed writer left. Only the lock's holder can tell them from a live writer's."""
        names = [*self.files_of("*", temporary=True), *self.files_of(f"{PRIVATE}*", temporary=True)]
        return [name for name in names if "/" in name and CACHE not in name.split("/")]


def _files_in(folder: str, prefix: str, pattern: list[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Where the pattern has run out, everything fits. No link is followed."""
    wanted = pattern[0].replace(WORKTREE, "*") if pattern else "*"
    try:
        with os.scandir(folder) as listing:
            entries = [each for each in listing if _fits(each.name, wanted)]
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in sorted(entries, key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False):
            yield from _files_in(entry.path, f"{prefix}{entry.name}/", pattern[1:])
        elif len(pattern) <= 1 and entry.is_file(follow_symlinks=False):
            yield prefix + entry.name, entry


def _fits(name: str, pattern: str) -> bool:
    return name.endswith(pattern[1:]) if pattern.startswith("*") else name == pattern


def cache_for(root: str, environment: Mapping[str, str]) -> Folder:
    """Where the user's cache keeps what it has of a store, or for it."""
    with suppress(OSError):  # everything works without a cache, only more slowly
        os.makedirs(user_cache(environment), disk.OWNER_ALONE, exist_ok=True)
    return Folder(os.path.join(user_cache(environment), "stores", short_hash(ascii(root))))


def is_record_file(path: str) -> bool:
    if path.endswith(".jsonl"):
        return path.isprintable()
    in_journal = path.startswith(JOURNAL) and path.endswith(".md") and not path.endswith("/README.md")
    return (in_journal and path.isprintable()) or path in _NOT_JSONL


def signature(status: os.stat_result) -> Signature:
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino & (2**63 - 1)]


def signature_at(path: str, *, follow_links: bool = False) -> Signature:
    try:
        return signature(os.stat(path, follow_symlinks=follow_links))
    except OSError:
        return [0, 1, 0, 0]  # that of a file which is not there
