"""What sibling worktrees hold and this one lacks.

Most of a sibling's store is the same as ours, so its index gets only the revisions that we do not have. The manifest
notes which of our files that leans on, and a sibling's file is read again when one of those loses something.
"""

import io
import os
from contextlib import suppress
from typing import BinaryIO

from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import ENDED_TASKS, SESSIONS
from goldenfish.core.records.revisions import Revision
from goldenfish.search.index.cache import WORKTREES_CACHE
from goldenfish.search.index.manifest import Manifest, Piece
from goldenfish.search.index.shard import Shard
from goldenfish.search.origin import Origin
from goldenfish.store import disk
from goldenfish.store.folder import Folder, Signature, is_record_file, signature
from goldenfish.store.state import JOURNAL
from goldenfish.store.store import Sibling, Store

# Dialogue is a worktree's own, so its context pages are not among these.
_NAMED_FOLDERS = ("castle", "gravel", SESSIONS)
# A sibling may be removed, or change branch, at any moment.
_UNREADABLE = (OSError, GoldenfishError)


class Worktrees(Origin):
    """A file is named `KEY/PATH`, where the key stands for the sibling."""

    type = "worktree"
    cache_name = WORKTREES_CACHE
    is_writable = False
    flag = "unmerged"
    anchor_root = None

    def __init__(self, store: Store, own: Shard, siblings: list[Sibling]) -> None:
        self._store = store
        self._own = own
        self._siblings = {short_hash(ascii(sibling.root)): sibling for sibling in siblings}

    def signatures(self) -> dict[str, Signature]:
        """A journal's files never change, so its folder's signature stands for them all, however many they are."""
        found = {JOURNAL: _journal_signature(self._store)}
        for key, sibling in self._siblings.items():
            found[f"{key}/{JOURNAL}"] = _journal_signature(sibling)
            with suppress(*_UNREADABLE):
                files = sibling.record_files(_NAMED_FOLDERS)
                found |= {f"{key}/{path}": file for path, file in files.items() if path != ENDED_TASKS}
        return found

    def files(self, signatures: dict[str, Signature]) -> list[str]:
        """A journal file has the same name in every worktree, and is read from the first that has it."""
        files = [name for name in signatures if not name.endswith(JOURNAL)]
        seen = _journal_names(self._store)
        for key, sibling in self._siblings.items():
            names = _journal_names(sibling) - seen
            files += [f"{key}/{JOURNAL}/{name}" for name in sorted(names) if is_record_file(f"{JOURNAL}/{name}")]
            seen |= names
        return files

    def open(self, file: str) -> BinaryIO:
        try:
            return disk.open_to_read(self._sibling(file).path(self.path_of(file)))
        except FileNotFoundError:
            raise
        except _UNREADABLE:
            return io.BytesIO()

    def path_of(self, file: str) -> str:
        return file.partition("/")[2]

    def name_of(self, file: str) -> str | None:
        sibling = self._siblings.get(file.partition("/")[0])
        return sibling.branch if sibling else None

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        return refused(f"{id} is on the branch {name}, not here", "Change it there, or merge first.")

    def _sibling(self, file: str) -> Sibling:
        return self._siblings[file.partition("/")[0]]

    def pieces_to_skip(self, file: str, manifest: Manifest) -> list[Piece]:
        path = self.path_of(file)
        self._lean_on(path, file, manifest)
        return self._own.manifest.pieces_of(path)

    def without_known(self, file: str, revisions: list[Revision], manifest: Manifest) -> list[Revision]:
        ids = {revision.id for revision in revisions}
        entries = self._own.ask(lambda reader: reader.get_many(ids))
        ours = {revision.key: revision.path for entry in entries for revision in entry.revisions}
        for path in {ours[revision.key] for revision in revisions if revision.key in ours}:
            self._lean_on(path, file, manifest)
        return [revision for revision in revisions if revision.key not in ours]

    def _lean_on(self, our_path: str, file: str, manifest: Manifest) -> None:
        if edition := self._own.manifest.editions.get(our_path):
            manifest.leans_on.setdefault(our_path, (edition, {}))[1][file] = None

    def outdated(self, manifest: Manifest) -> list[str]:
        editions = self._own.manifest.editions
        return [path for path, (edition, _) in manifest.leans_on.items() if editions.get(path) != edition]


def _journal_signature(folder: Folder) -> Signature:
    try:
        return signature(os.stat(folder.path(JOURNAL)))
    except _UNREADABLE:
        return [0, 1, 0, 0]


def _journal_names(folder: Folder) -> set[str]:
    try:
        return {entry.name for entry in folder.entries(JOURNAL)}
    except OSError:
        return set()
