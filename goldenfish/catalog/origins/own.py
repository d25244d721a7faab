"""This worktree's own Gravel and Castle."""

from typing import BinaryIO

from goldenfish.catalog.origin import Origin
from goldenfish.store import disk
from goldenfish.store.contents import Contents
from goldenfish.store.folder import Signature
from goldenfish.store.store import Store


class OwnFiles(Origin):
    def __init__(self, store: Store) -> None:
        self._store = store

    def signatures(self) -> dict[str, Signature]:
        return self._store.record_files()

    def open(self, file: str) -> BinaryIO:
        return disk.open_to_read(self._store.path(file))

    def parse(self, file: str, data: bytes) -> Contents:
        return self._just_appended(file, data) or super().parse(file, data)

    def _just_appended(self, file: str, data: bytes) -> Contents | None:
        """The revisions that this very process wrote as these lines, if it still has them all."""
        appended = self._store.appended
        if not appended:
            return None
        contents = Contents(path=file)
        for number, line in enumerate(data.splitlines(), 1):
            revision = appended.pop(hash(line), None)
            if revision is None:
                return None
            revision.line = number
            contents.revisions.append(revision)
        return contents
