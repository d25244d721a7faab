"""The sure proposals in the inbox, which are served on this machine until someone accepts or rejects them."""

import os
from typing import BinaryIO

from goldenfish.catalog.origin import Origin
from goldenfish.catalog.shelf import Shelf
from goldenfish.errors import GoldenfishError, refused
from goldenfish.records.revisions import Revision
from goldenfish.store import disk
from goldenfish.store.contents import Contents
from goldenfish.store.folder import Folder, Signature, signature
from goldenfish.store.state import PROPOSALS
from goldenfish.store.store import Store


def origin_for(store: Store, _own: Shelf) -> Origin | None:
    return SureProposals(store) if os.path.isfile(store.places.path(PROPOSALS)) else None


class SureProposals(Origin):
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
