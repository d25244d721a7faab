"""The records in the clone's private folder. They count as this store's own in every worktree."""

import os

from goldenfish.catalog.origins.own import OwnFiles
from goldenfish.records.kinds import Record
from goldenfish.store.folder import PRIVATE_RECORD_FOLDERS, Folder, Signature
from goldenfish.store.places import MAIN_WORKTREE
from goldenfish.store.store import Store


class PrivateFiles(OwnFiles):
    # Every candidate costs time to rank, and a full store has as many of its own.
    share = 0.5

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.cache = Folder(store.places.private, store.warn)

    @property
    def is_there(self) -> bool:
        return any(os.path.isdir(self._store.path(folder)) for folder in PRIVATE_RECORD_FOLDERS[:2])

    def signatures(self) -> dict[str, Signature]:
        return self._store.record_files(PRIVATE_RECORD_FOLDERS)

    def is_from_another_worktree(self, record: Record) -> bool:
        key = getattr(record, "worktree", None) or MAIN_WORKTREE
        return record.kind == "snapshot" and key != self._store.worktree_key
