"""What followed documents and commits have in common."""

import zlib

import orjson

from goldenfish.catalog.origin import READING, Origin
from goldenfish.records.kinds import KINDS
from goldenfish.records.revisions import Revision
from goldenfish.store.folder import Signature
from goldenfish.store.store import Store

# Raise this whenever a reader of documents or commits makes other records of the same input.
_READERS_VERSION = 1


class Followed(Origin):
    is_writable = False
    is_followed = True
    effort = 8

    def __init__(self, store: Store) -> None:
        self._store = store
        self.reading = zlib.crc32(orjson.dumps([_READERS_VERSION, store.config.redact_patterns]))

    def files(self, signatures: dict[str, Signature]) -> list[str]:
        return [name for name in signatures if name != READING]

    def finish(self, revision: Revision) -> None:
        """Build the record unchecked. It was checked when it was read, and a recall fetches far more than it shows."""
        kind = KINDS[revision.body["kind"]]
        fields = {name: value for name, value in revision.body.items() if name not in ("kind", "sum")}
        if fields.keys() <= kind.field_names.keys():
            revision.record = kind(**fields)

    def unread(self) -> dict[str, str]:
        """What could not even be opened, by path, with the cause."""
        return {}
