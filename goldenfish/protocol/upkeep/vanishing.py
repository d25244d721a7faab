"""Noticing that a record which was imported is no longer in its file.

A document's refs name their file, so any clone can tell. Those of a tracker do not, so each worktree keeps a ledger of
what every file last gave it.
"""

import json  # unlike orjson, it takes a file's name that is not UTF-8
import os
from collections.abc import Collection, Iterable

from goldenfish.core.records.kinds import KNOWLEDGE, Record
from goldenfish.formats.source import EMPTY_FILE, STDIN, Item, OwnRecord, Skip, located, source_for
from goldenfish.protocol.trust import VANISHED, has_vanished
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.search.keys import key
from goldenfish.store import disk
from goldenfish.store.state import IMPORTED_FILES

_KINDS = (*KNOWLEDGE, "task")
# The formats whose refs are `FORMAT:FILE`, or `FORMAT:FILE#PART`.
_DOCUMENT_FORMATS = ("markdown", "adr", "rst", "asciidoc")
_REASON = "no longer in the file that it was imported from"


def marked(record: Record, stamp: str, *, prune: bool) -> Record:
    """Mark a record as vanished. It loses its confidence until it returns, so that its successor ranks above it."""
    if VANISHED not in record.imported:
        record = record.but(confidence=0.0, imported=record.imported | {VANISHED: {"confidence": record.confidence}})
    return record.but(updated_at=stamp, **{"forgotten_at": stamp, "forgotten_reason": _REASON} if prune else {})


def returned(record: Record) -> Record:
    """Undo the mark and the pruning of a record that is in its file again."""
    imported = dict(record.imported)
    mark = imported.pop(VANISHED)
    if record.confidence == 0 and isinstance(mark, dict):
        record = record.but(confidence=mark.get("confidence"))
    if record.forgotten_reason == _REASON:
        record = record.but(forgotten_at=None, forgotten_reason=None)
    return record.but(imported=imported)


class ImportedFiles:
    """The files of one import, and the records that each gave. `named` are the files and folders asked for."""

    def __init__(self, workspace: Workspace, named: Iterable[str]) -> None:
        self._workspace = workspace
        # By each file's path as it was typed.
        self._given: dict[str, set[str]] = {path: set() for path in named}
        self._folders = tuple(os.path.join(self._real(path), "") for path in self._given if path != STDIN)
        self._doubtful: set[str] = set()

    def note(self, item: Item, record: Record) -> None:
        if not isinstance(item, OwnRecord):
            given = self._given.setdefault(item.path, set())
            if record.kind in _KINDS and record.ref:
                given.add(record.id)

    def note_skip(self, skip: Skip) -> None:
        """What is missing from a file that could not all be read may only be in the part that was not."""
        self._given.setdefault(skip.path, set())
        if skip.is_fault and skip.reason != EMPTY_FILE:
            self._doubtful.add(skip.path)

    def vanished(self, present: Collection[Record], *, dry_run: bool) -> list[Entry]:
        """Find the valid records that these files once gave, less those `present` now, and update the ledger."""
        ledger = self._read_ledger()
        # Standard input and a repository's history are no files, and nothing vanishes from them.
        given = {self._real(path): ids for path, ids in self._given.items() if path != STDIN}
        given = {file: ids for file, ids in given.items() if os.path.isfile(file)}
        # All is known of the files that were read whole, and of those that have been deleted.
        settled = (given.keys() - map(self._real, self._doubtful)) | set(filter(self._is_deleted, ledger))
        earlier = self._workspace.stored.get_many(id for file in settled for id in ledger.get(file, ()))
        earlier |= {entry.id: entry for entry in self._of_documents(settled)}
        still_there = {(record.kind, record.ref) for record in present}
        missing = [entry for entry in earlier.values() if (entry.record.kind, entry.record.ref) not in still_there]
        found = sorted(filter(self._is_missed, missing), key=lambda entry: entry.age)
        if not dry_run:
            self._write_ledger(ledger, given, settled, {entry.id for entry in found})
        return found

    def _is_missed(self, entry: Entry) -> bool:
        """A record that has ended is not, and nor is one that was confirmed after it had vanished."""
        if entry.record.kind not in _KINDS or entry.record.has_ended():
            return False
        return VANISHED not in entry.record.imported or has_vanished(self._workspace, entry)

    def _real(self, path: str) -> str:
        return os.path.realpath(located(path, self._workspace.caller))

    def _is_deleted(self, file: str) -> bool:
        return file.startswith(self._folders) and not os.path.lexists(file)

    def _of_documents(self, files: set[str]) -> list[Entry]:
        project = os.path.realpath(self._workspace.store.project)
        names = {source_for(file, project, self._workspace.caller).key for file in files}

        def is_settled(place: str) -> bool:
            pieces = place.split("#")  # both the file and the part may have a `#` of their own
            possible = ["#".join(pieces[:count]) for count in range(1, len(pieces) + 1)]
            is_in_project = not place.startswith(("@", "stdin:"))
            paths = (os.path.normpath(os.path.join(project, name)) for name in possible)
            return (is_in_project and all(map(self._is_deleted, paths))) or not names.isdisjoint(possible)

        stored = self._workspace.stored
        places = ((format, place) for format in _DOCUMENT_FORMATS for place in stored.values(key("ref", format)))
        return stored.having(*(key("ref", f"{format}:{place}") for format, place in places if is_settled(place)))

    def _read_ledger(self) -> dict[str, list[str]]:
        """A ledger that is lost or damaged starts afresh."""
        try:
            ledger = json.loads(self._workspace.store.read(IMPORTED_FILES) or b"{}")
            return {file: list(map(str, ids)) for file, ids in ledger.items()}
        except (ValueError, TypeError, AttributeError):
            return {}

    def _write_ledger(
        self, ledger: dict[str, list[str]], given: dict[str, set[str]], settled: set[str], vanished: set[str]
    ) -> None:
        """A record belongs to the file that last gave it. A vanished one stays there, for a later `--prune`."""
        moved = set[str]().union(*given.values())
        after = {}
        for file in ledger.keys() | given.keys():
            kept = set(ledger.get(file, ())) - moved
            if file in settled:
                kept &= vanished
            if ids := kept | given.get(file, set()):
                after[file] = sorted(ids)
        if after != ledger:
            disk.replace(self._workspace.store.path(IMPORTED_FILES), json.dumps(after).encode(), durable=False)
