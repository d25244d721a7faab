"""This worktree's Gravel and Castle: from the index where one can be used, and else from the files."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from goldenfish.catalog.in_memory import Table, scan
from goldenfish.catalog.manifest import drop_manifest, load_manifest
from goldenfish.errors import GoldenfishError
from goldenfish.store.folder import Folder

if TYPE_CHECKING:
    from goldenfish.catalog.index import Index

_Answer = TypeVar("_Answer")
_MOST_WARNINGS_A_FILE = 5


class Source:
    def __init__(self, folder: Folder, *, use_index: bool = True) -> None:
        self._folder = folder
        # Why there is no index, for `doctor`. Other commands just carry on without.
        self.index_fault: str | None = None
        self._reader: Index | Table = (self._open_index() if use_index else None) or scan(folder)
        self.problems = self._reader.problems
        for path, found in self.problems.items():
            for line, problem in found[:_MOST_WARNINGS_A_FILE]:
                folder.warn(f"{path}:{line}: {problem}")
            if len(found) > _MOST_WARNINGS_A_FILE:
                folder.warn(f"{path}: {len(found) - _MOST_WARNINGS_A_FILE} more lines are unread; see `fish doctor`")

    def ask(self, question: "Callable[[Index | Table], _Answer]") -> _Answer:
        try:
            return question(self._reader)
        except BaseException as error:
            if isinstance(self._reader, Table) or not self._note_fault(error):
                raise
        with suppress(OSError, GoldenfishError):
            drop_manifest(self._folder)
        self._reader = scan(self._folder)
        return question(self._reader)

    def _open_index(self) -> "Index | None":
        from goldenfish.catalog.index import Index

        for rebuild in (False, True):
            try:
                manifest = None if rebuild else load_manifest(self._folder)
                if manifest and manifest.signatures == self._folder.record_files():
                    with suppress(ValueError):  # another process is rebuilding it: wait our turn below
                        return Index(self._folder, manifest)
                from goldenfish.catalog.refresh import refreshed

                index = refreshed(self._folder, rebuild=rebuild)
                self.index_fault = None
                return index
            except BaseException as error:
                if not self._note_fault(error):
                    raise
                if isinstance(error, GoldenfishError):
                    break
        return None

    def _note_fault(self, error: BaseException) -> bool:
        # A corrupt index makes tantivy panic, and pyo3's PanicException is no Exception.
        is_fault = isinstance(error, OSError | ValueError | GoldenfishError) or type(error).__name__ == "PanicException"
        self.index_fault = str(error)
        return is_fault
