"""One origin's records: from its index where one can be used, and else from its files."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from goldenfish.catalog.cache import cache_folder
from goldenfish.catalog.in_memory import InMemory
from goldenfish.catalog.manifest import Manifest, drop_manifest, load_manifest
from goldenfish.catalog.origin import READING, Origin, reading_signature
from goldenfish.errors import GoldenfishError
from goldenfish.store.store import Store

if TYPE_CHECKING:
    from goldenfish.catalog.index import Index

_Answer = TypeVar("_Answer")


class Shelf:
    """For a hurried caller, making one raises `busy` where it would take long, and leaves that work to a builder."""

    def __init__(self, store: Store, origin: Origin, *, use_index: bool = True, reader: InMemory | None = None) -> None:
        self._store = store
        self.origin = origin
        # Why there is no index, for `doctor`. Other commands just carry on without.
        self.index_fault: str | None = None
        if not reader and use_index and (index := self._open_index()):
            self._reader: Index | InMemory = index
        else:
            self._reader = reader or self._scan()

    @property
    def manifest(self) -> Manifest:
        return self._reader.manifest

    def ask(self, question: "Callable[[Index | InMemory], _Answer]") -> _Answer:
        """The reader's answer. If the index turns out to be broken, the files give it, and the next call rebuilds."""
        try:
            return question(self._reader)
        except BaseException as error:
            if isinstance(self._reader, InMemory) or not _is_index_fault(error):
                raise
            self.index_fault = str(error)
        with suppress(OSError, GoldenfishError):
            drop_manifest(cache_folder(self._store, self.origin))
        self._reader = self._scan()
        return question(self._reader)

    def _open_index(self) -> "Index | None":
        for rebuild in (False, True):
            try:
                if index := None if rebuild else self._index_in_read_only_folder():
                    return index
                index = (None if rebuild else self._index_if_current()) or self._refreshed(rebuild)
            except BaseException as error:
                if not _is_index_fault(error):
                    raise
                self.index_fault = str(error)
                if isinstance(error, GoldenfishError):
                    self._leave_to_builder_if_hurried(error)
                    return None
            else:
                self.index_fault = None
                return index
        return None

    def _index_in_read_only_folder(self) -> "Index | None":
        folder = cache_folder(self._store, self.origin)
        if os.access(folder, os.W_OK) or not (manifest := load_manifest(folder)):
            return None
        if self.origin.reading and manifest.signatures.get(READING) != reading_signature(self.origin.reading):
            return None
        from goldenfish.catalog.refresh import borrowed

        return borrowed(self._store, self.origin, manifest)

    def _index_if_current(self) -> "Index | None":
        from goldenfish.catalog.index import Index

        folder = cache_folder(self._store, self.origin)
        manifest = load_manifest(folder)
        if manifest and manifest.signatures == self.origin.signatures() and not self.origin.outdated(manifest):
            with suppress(ValueError):  # another process has begun to rebuild it
                return Index(folder, manifest, self.origin)
        return None

    def _refreshed(self, rebuild: bool) -> "Index":
        from goldenfish.catalog.refresh import refreshed

        return refreshed(self._store, self.origin, rebuild=rebuild)

    def _leave_to_builder_if_hurried(self, error: GoldenfishError) -> None:
        if error.code == "busy" and self._store.caller.is_hurried:
            from goldenfish.catalog.builder import start_builder

            start_builder(self._store)
            raise error

    def _scan(self) -> InMemory:
        from goldenfish.catalog.scan import scan

        return scan(self.origin, is_hurried=self._store.caller.is_hurried)


def _is_index_fault(error: BaseException) -> bool:
    # A corrupt index makes tantivy panic, and pyo3's PanicException is no Exception.
    return isinstance(error, OSError | ValueError | GoldenfishError) or type(error).__name__ == "PanicException"
