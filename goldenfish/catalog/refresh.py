"""Bringing an index up to date with its files. A missing, broken or outdated index has one cure: a rebuild."""

import os
from collections.abc import Callable, Iterator

import tantivy

from goldenfish.catalog.cache import PATIENCE, cache_folder, clear, holding_cache, too_slow
from goldenfish.catalog.changes import Changes, FileMovedError
from goldenfish.catalog.entry import Entry, named_first
from goldenfish.catalog.index import Index, document, schema
from goldenfish.catalog.keys import Selection, piece_key
from goldenfish.catalog.manifest import Manifest, load_manifest
from goldenfish.catalog.origin import Origin
from goldenfish.catalog.pieces import Update
from goldenfish.limits import MEGABYTE
from goldenfish.records.ids import new_id
from goldenfish.records.revisions import Revision, by_id
from goldenfish.store.store import Store

# Deleted documents still count in term statistics, so past this share the index is built anew.
_MOST_DELETED = 0.25
# The work between two commits. A step bounds the memory that is used, and the work that a kill can undo.
STEP_BYTES, STEP_BLOCKS = 12 * MEGABYTE, 20_000
# The most that a hook indexes by itself: about a third of a second's work.
HURRIED_BYTES, HURRIED_BLOCKS = MEGABYTE, 2000
_RECORDS_A_BEAT = 1000
_SMALLEST_HEAP, _BULK_HEAP = 15_000_000, 64_000_000


class _CacheVanishedError(Exception):
    """The cache was deleted while we held its lock, so another process may be building a new one."""


def refreshed(store: Store, origin: Origin, *, rebuild: bool = False) -> Index:
    """Raises `busy` for a hurried caller if there is much to do, or another process is at it."""
    while True:
        try:
            with holding_cache(store, origin, _patience(store)) as holds_lock:
                return _Refresh(store, origin, cache_folder(store, origin), holds_lock).run(rebuild)
        except (FileMovedError, _CacheVanishedError):
            rebuild = False


def _patience(store: Store) -> float:
    if store.caller.patience is None:
        return PATIENCE
    return 0.0 if store.heartbeat.is_recent() else store.caller.patience  # a hook does not wait for a long build


class _Refresh:
    """One attempt, under the lock of the origin's cache folder."""

    def __init__(self, store: Store, origin: Origin, folder: str, holds_lock: Callable[[], bool]) -> None:
        self._store = store
        self._origin = origin
        self._folder = folder
        self._holds_lock = holds_lock
        self._is_hurried = store.caller.is_hurried
        self._written = 0

    def run(self, rebuild: bool) -> Index:
        try:
            self._manifest = self._manifest_to_build_on(rebuild)
            self._catch_up()
            return self._index()
        except (OSError, ValueError):
            self._check_lock()
            raise

    def _manifest_to_build_on(self, rebuild: bool) -> Manifest:
        manifest = None if rebuild else load_manifest(self._folder)
        self._check_lock()
        if manifest and (self._is_hurried or manifest.deleted <= _MOST_DELETED * manifest.records):
            return manifest
        clear(self._folder)
        manifest = Manifest(generation=new_id())
        os.mkdir(index := os.path.join(self._folder, manifest.generation))
        tantivy.Index(schema(), index)
        manifest.save(self._folder)
        return manifest

    def _catch_up(self) -> None:
        changes = Changes(self._origin, self._manifest)
        if self._is_hurried and changes.growth() > HURRIED_BYTES:
            raise too_slow()
        for step, is_last in self._steps(changes.updates()):
            if self._is_hurried and not is_last:
                raise too_slow()
            self._check_lock()
            self._write(step, changes)
            changes.note_progress(is_complete=is_last)
            self._check_lock()
            self._manifest.save(self._folder)

    def _steps(self, updates: Iterator[Update]) -> Iterator[tuple[list[Update], bool]]:
        """The updates in batches, and whether each is the last. There is always one."""
        most_bytes, most_blocks = (HURRIED_BYTES, HURRIED_BLOCKS) if self._is_hurried else (STEP_BYTES, STEP_BLOCKS)
        step: list[Update] = []
        size = blocks = 0
        for update in updates:
            if size >= most_bytes or blocks >= most_blocks:
                yield step, False
                step, size, blocks = [], 0, 0
            step.append(update)
            size += len(update.data)
            blocks += update.blocks
        yield step, True

    def _write(self, step: list[Update], changes: Changes) -> None:
        """Write each record that has gained revisions, or had some in a piece that has changed."""
        if not step:
            return
        index = self._index()
        dropped = {(update.file, update.number) for update in step if update.replaces}
        arrived = by_id(revision for update in step for revision in changes.take(update))
        before = self._as_indexed(index, dropped, list(arrived))
        ids = list(before | arrived)
        writer = None
        for id in ids:
            old = before.pop(id, None)
            new = self._merged(old, dropped, arrived.pop(id, []))
            if not (old and new and _spots(old) == _spots(new)):
                writer = writer or index.tantivy.writer(_BULK_HEAP if len(ids) > _RECORDS_A_BEAT else _SMALLEST_HEAP, 1)
                self._replace(writer, old, new)
        if writer:
            writer.commit()
            # Without this wait, segments pile up: 143 ms a query against 4.
            writer.wait_merging_threads()

    def _as_indexed(self, index: Index, dropped: set[tuple[str, int]], ids: list[str]) -> dict[str, Entry]:
        found: dict[str, Entry] = {}
        if dropped:
            in_dropped = Selection(having=[[piece_key(*piece) for piece in dropped]], without=[])
            found = {entry.id: entry for entry in index.find(in_dropped)}
        if self._manifest.records:
            found |= {entry.id: entry for entry in index.get_many(id for id in ids if id not in found)}
        return found

    def _merged(self, old: Entry | None, dropped: set[tuple[str, int]], arrived: list[Revision]) -> Entry | None:
        kept = [revision for revision in old.revisions if revision.spot[:2] not in dropped] if old else []
        if not kept and not arrived:
            return None
        new = Entry(named_first(kept + arrived))
        if old and old.record == new.record:
            new.terms = old.terms
        elif terms := self._store.ready_terms(new.record):
            new.terms = terms
        return new

    def _replace(self, writer: tantivy.IndexWriter, old: Entry | None, new: Entry | None) -> None:
        manifest = self._manifest
        if old:
            writer.delete_documents_by_term("id", old.id)
            manifest.deleted += 1
            manifest.records -= 1
            manifest.terms -= old.length
        if new:
            writer.add_document(document(new))
            manifest.records += 1
            manifest.terms += new.length
        self._written += 1
        if self._written % _RECORDS_A_BEAT == 0:
            self._store.heartbeat.beat(f"Indexing: {self._written:,} records")

    def _index(self) -> Index:
        return Index(self._folder, self._manifest, self._origin)

    def _check_lock(self) -> None:
        if not self._holds_lock():
            raise _CacheVanishedError


def _spots(entry: Entry) -> list[object]:
    return [(revision.spot, revision.anonymous, revision.body) for revision in entry.revisions]
