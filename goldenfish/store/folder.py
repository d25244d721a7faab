"""A store's folder, as far as reading goes. No name or link leads outside it."""

import os
from collections.abc import Callable

from goldenfish.errors import GoldenfishError
from goldenfish.records.kinds import FILES, PAGES, SESSIONS, Record
from goldenfish.records.revisions import Revision
from goldenfish.store import disk, system

JOURNAL = "journal"
BUBBLES = "bubble"
CACHE = ".cache"
SET_ASIDE = "set_aside"
# Version 0.1 made git ignore all of `bubble/`, so what lies here is ignored in every store.
INBOX = f"{BUBBLES}/inbox"
PROPOSALS = f"{INBOX}/proposals.jsonl"
OUTBOXES = f"{BUBBLES}/outbox"
HOOK_FAULTS = f"{BUBBLES}/hook-faults.log"
# What stands in place of a file's path, for a record that only the live store has.
LIVE_PATH = "live"

# Size, modification time, change time and inode: what a file is known by. Windows has no change time, and gives
# the time of creation.
Signature = list[int]

# The journal comes first: a fold writes the named file before it deletes the journal's, so no reader misses both.
_RECORD_FOLDERS = (JOURNAL, "castle", "gravel", PAGES, SESSIONS)
_NOT_JSONL = (FILES["decision"], FILES["task"])


class Folder:
    def __init__(self, root: str, warn: Callable[[str], None]) -> None:
        self.root = root
        self.warn = warn
        # The revisions that a large write has just appended, by the hash of their lines. They need no parsing again.
        self.appended: dict[int, Revision] = {}
        # Likewise for a record's terms, which a large import works out ahead.
        self.ready_terms: Callable[[Record], tuple[str, str] | None] = lambda _: None

    def path(self, relative: str) -> str:
        """The full path of something in the store."""
        path = self.root
        for part in relative.split("/"):
            if not system.is_plain_name(part):
                message = f"{relative} is not a name that a file can have on this system"
                raise GoldenfishError("unsafe_path", message, "Use another name or id.")
            path = os.path.join(path, part)
            if part in ("", "..") or os.path.islink(path):
                message = f"{relative} is or lies behind a symbolic link, which goldenfish never follows"
                raise GoldenfishError("unsafe_path", message, "Replace the link with a real file or folder.")
        return path

    def read(self, relative: str) -> bytes | None:
        return disk.read(self.path(relative))

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        """The plain files in one of the store's folders, by name, since each file system has an order of its own."""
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

    def record_files(self, folders: tuple[str, ...] = _RECORD_FOLDERS) -> dict[str, Signature]:
        """Every file that holds records."""
        files = {}
        for folder in folders:
            for entry in self.entries(folder):
                if is_record_file(path := f"{folder}/{entry.name}"):
                    try:
                        files[path] = signature(system.status_of(entry))
                    except FileNotFoundError:
                        continue
        return files

    def leftovers(self) -> list[str]:
        """Temporary files that a killed writer left. Only the lock's holder can tell them from a live writer's."""
        files = [
            (folder, entry.name) for folder in (*_RECORD_FOLDERS, BUBBLES, SET_ASIDE) for entry in self.entries(folder)
        ]
        return [f"{folder}/{name}" for folder, name in files if name.startswith(disk.TEMPORARY_PREFIX)]


def is_record_file(path: str) -> bool:
    if path.endswith(".jsonl"):
        return path.isprintable()
    in_journal = path.startswith(JOURNAL) and path.endswith(".md") and not path.endswith("/README.md")
    return (in_journal and path.isprintable()) or path in _NOT_JSONL


def signature(status: os.stat_result) -> Signature:
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino & (2**63 - 1)]
