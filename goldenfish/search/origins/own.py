"""This store's own records: its Gravel and Castle, the clone's private folder, and the inbox."""

import os
from typing import BinaryIO

from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.kinds import Record
from goldenfish.core.records.revisions import Revision
from goldenfish.search.origin import Origin
from goldenfish.store import disk
from goldenfish.store.contents import Contents
from goldenfish.store.folder import PRIVATE_RECORD_FOLDERS, Folder, Signature, signature
from goldenfish.store.places import MAIN_WORKTREE
from goldenfish.store.state import PROPOSALS
from goldenfish.store.store import Store


class OwnFiles(Origin):
    def __init__(self, store: Store) -> None:
        self._store = store

    def signatures(self) -> dict[str, Signature]:
        return self._store.record_files()

    def open(self, file: str) -> BinaryIO:
        return disk.open_to_read(self._store.path(file))


class PrivateFiles(OwnFiles):
    """The records in the clone's private folder. They count as this store's own in every worktree."""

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


class SureProposals(Origin):
    """The sure proposals in the inbox, which are served on this machine until someone accepts or rejects them."""

    type = "inbox"
    cache_name = "inbox"
    is_writable = False
    flag = "unreviewed"

    def __init__(self, store: Store) -> None:
        self._store = store
        self.cache = Folder(store.places.private, store.warn)

    def signatures(self) -> dict[str, Signature]:
        try:
            return {PROPOSALS: signature(os.stat(self._store.path(PROPOSALS)))}
        except (FileNotFoundError, GoldenfishError):
            return {}

    def open(self, file: str) -> BinaryIO:
        return disk.open_to_read(self._store.path(file))

    def parse(self, file: str, data: bytes) -> Contents:
        from goldenfish.store.proposals import parse_proposals

        contents = Contents(path=file)
        for line, proposal in parse_proposals(data)[0].items():
            if proposal.sure:
                revision = Revision.of(proposal.record.but(valid_until=proposal.ends_at))
                revision.path, revision.line = file, line
                contents.revisions.append(revision)
        return contents

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        hint = f"Use `fish review accept {id} --set FIELD=VALUE`, or `fish review reject {id}`."
        return refused(f"{id} is a proposal that has not been reviewed", hint)
