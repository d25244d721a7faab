"""Bringing an index up to date with its files. A missing, broken or outdated index has one cure: a rebuild."""

import os
from collections.abc import Callable, Iterable, Iterator

import tantivy

from goldenfish.core.limits import MEGABYTE
from goldenfish.core.records.ids import new_id
from goldenfish.core.records.revisions import Revision, by_id
from goldenfish.core.text.analyzer import forget_words
from goldenfish.search.entry import Entry, named_first
from goldenfish.search.index.cache import TIMEOUT, Manifest, cache_folder, clear, holding_cache, load_manifest, too_slow
from goldenfish.search.index.changes import Changes, FileMovedError, Update, in_batches
from goldenfish.search.index.reading import Index, document, schema
from goldenfish.search.keys import Selection, piece_key
from goldenfish.search.origin import READING, Origin, reading_signature
from goldenfish.store import disk
from goldenfish.store.store import Store

# Parsed records take about seven times the memory of their bytes.
_BATCH_BYTES, _BATCH_BLOCKS = 3 * MEGABYTE, 5000
_RECORDS_A_BEAT = 1000
_SMALLEST_HEAP, _BULK_HEAP = 15_000_000, 64_000_000
# Deleted documents still count in term statistics, so past this share the index is built anew.
_MOST_DELETED = 0.25
# The work between two commits, which is the most that a kill can undo. Smaller steps would make segments of under
# about 17,000 records, which tantivy merges with the tiny ones that everyday writes leave.
STEP_BYTES, STEP_BLOCKS = 36 * MEGABYTE, 35_000
# The most that a hook indexes by itself: about a third of a second's work.
HOOK_BYTES, HOOK_BLOCKS = MEGABYTE, 2000


class _CacheVanishedError(Exception):
    """The cache was deleted while we held its lock, so another process may be building a new one."""


def refreshed(store: Store, origin: Origin, *, rebuild: bool = False) -> Index:
    """Raises `busy` for a caller with a deadline if there is much to do, or another process is at it."""
    while True:
        try:
            with holding_cache(store, origin, _timeout(store)) as holds_lock:
                return _Refresh(store, origin, cache_folder(store, origin), holds_lock).run(rebuild)
        except (FileMovedError, _CacheVanishedError):
            rebuild = False


def borrowed(store: Store, origin: Origin, manifest: Manifest) -> Index:
    """Open an index whose folder is read-only, which tantivy refuses to do, through a temporary folder of links.

    What the index lacks is added there, so only that part of the files is read. The open index outlasts the folder.
    """
    import tempfile

    real = os.path.join(cache_folder(store, origin), manifest.generation)
    folder = tempfile.mkdtemp(prefix="goldenfish-")
    try:
        os.mkdir(links := os.path.join(folder, manifest.generation))
        for name in manifest.index_files:
            os.symlink(os.path.join(real, name), os.path.join(links, name))
        return _Refresh(store, origin, folder, lambda: True).add_to(manifest)
    finally:
        disk.remove_folder(folder)


def _timeout(store: Store) -> float:
    if store.caller.timeout is None:
        return TIMEOUT
    return 0.0 if store.heartbeat.is_recent() else store.caller.timeout  # a hook does not wait for a long build


class _Refresh:
    """One attempt, under the lock of the origin's cache folder."""

    def __init__(self, store: Store, origin: Origin, folder: str, holds_lock: Callable[[], bool]) -> None:
        self._store = store
        self._origin = origin
        self._folder = folder
        self._holds_lock = holds_lock
        self._has_deadline = store.caller.has_deadline
        self._written = 0

    def run(self, rebuild: bool) -> Index:
        try:
            self._manifest = self._manifest_to_build_on(rebuild)
            self._catch_up(self._manifest.save)
            return self._index()
        except (OSError, ValueError):
            self._check_lock()
            raise

    def add_to(self, manifest: Manifest) -> Index:
        """Like `run`, for an index that nobody will use again."""
        self._manifest = manifest
        if manifest.signatures != self._origin.signatures() or self._origin.outdated(manifest):
            self._catch_up(lambda _: None)
        return self._index()

    def _manifest_to_build_on(self, rebuild: bool) -> Manifest:
        manifest = None if rebuild else load_manifest(self._folder)
        self._check_lock()
        if manifest and self._is_worth_keeping(manifest):
            return manifest
        clear(self._folder)
        manifest = Manifest(generation=new_id())
        if self._origin.reading:
            manifest.signatures[READING] = reading_signature(self._origin.reading)
        os.mkdir(index := os.path.join(self._folder, manifest.generation))
        tantivy.Index(schema(), index)
        manifest.save(self._folder)
        return manifest

    def _is_worth_keeping(self, manifest: Manifest) -> bool:
        if self._origin.reading and manifest.signatures.get(READING) != reading_signature(self._origin.reading):
            return False
        return self._has_deadline or manifest.deleted <= _MOST_DELETED * manifest.records

    def _catch_up(self, save_manifest: Callable[[str], None]) -> None:
        changes = Changes(self._origin, self._manifest)
        effort = self._origin.effort
        if self._has_deadline and changes.growth() * effort > HOOK_BYTES:
            raise too_slow()
        size = (HOOK_BYTES // effort, HOOK_BLOCKS // effort) if self._has_deadline else (STEP_BYTES, STEP_BLOCKS)
        for step, is_last in in_batches(changes.updates(), *size):
            if self._has_deadline and not is_last:
                raise too_slow()
            self._check_lock()
            if step:
                self._write(step, changes)
            changes.note_progress(is_complete=is_last)
            if self._manifest.is_first_build:
                # A record whose revisions lie far apart is written twice, and a rebuild would do the same again.
                self._manifest.deleted = 0
                self._manifest.is_first_build = not is_last
            self._check_lock()
            save_manifest(self._folder)
        if self._written > STEP_BLOCKS:
            forget_words()

    def _write(self, step: list[Update], changes: Changes) -> None:
        writer = IndexWriter(self._store, self._index(), self._written)
        late = writer.write_step(step, changes)
        writer.commit()
        if late:
            writer = IndexWriter(self._store, self._index(), writer.written)
            writer.add(late)
            writer.commit()
        self._written = writer.written

    def _index(self) -> Index:
        return Index(self._folder, self._manifest, self._origin)

    def _check_lock(self) -> None:
        if not self._holds_lock():
            raise _CacheVanishedError


class IndexWriter:
    """One commit. A record is written anew if it has gained revisions, or had some in a piece that has changed."""

    def __init__(self, store: Store, index: Index, written_before: int) -> None:
        self._store = store
        self._index = index
        self._was_empty = not index.manifest.records
        self._writer: tantivy.IndexWriter | None = None
        self._heap = _SMALLEST_HEAP
        self._dropped: set[tuple[str, int]] = set()
        self._done: set[str] = set()
        self.written = written_before

    def write_step(self, step: list[Update], changes: Changes) -> list[Revision]:
        """Give the revisions that need a second commit, because an earlier batch had written their record already."""
        if sum(update.blocks for update in step) > _RECORDS_A_BEAT:
            self._heap = _BULK_HEAP
        replacing = [update for update in step if update.replaces]
        self._dropped = {(update.file, update.number) for update in replacing}
        late = []
        for batch, _ in in_batches(step, _BATCH_BYTES, _BATCH_BLOCKS):
            arrived = [revision for update in batch for revision in changes.take(update)]
            late += [revision for revision in arrived if revision.id in self._done]
            self.add(revision for revision in arrived if revision.id not in self._done)
        for old in self._with_revisions_in(replacing):
            if old.id not in self._done:
                self._write(old.id, old, [])
        return late

    def add(self, revisions: Iterable[Revision]) -> None:
        arrived = by_id(revisions)
        before = {} if self._was_empty else {entry.id: entry for entry in self._index.get_many(arrived)}
        for id, new in arrived.items():
            self._write(id, before.get(id), new)

    def commit(self) -> None:
        if self._writer:
            self._writer.commit()
            # Without this wait, segments pile up: 143 ms a query against 4.
            self._writer.wait_merging_threads()

    def _with_revisions_in(self, updates: list[Update]) -> Iterator[Entry]:
        for batch, _ in in_batches(updates, _BATCH_BYTES, _BATCH_BLOCKS):
            if keys := [piece_key(update.file, update.number) for update in batch]:
                yield from self._index.find(Selection(having=[keys], without=[]))

    def _write(self, id: str, old: Entry | None, arrived: list[Revision]) -> None:
        self._done.add(id)
        kept = [revision for revision in old.revisions if revision.spot[:2] not in self._dropped] if old else []
        revisions = named_first(kept + arrived)
        if old and _spots(old.revisions) == _spots(revisions):
            return
        self._writer = writer = self._writer or self._index.tantivy.writer(self._heap, 1)
        manifest = self._index.manifest
        if old:
            writer.delete_documents_by_term("id", id)
            manifest.deleted += 1
            manifest.records -= 1
            manifest.terms -= old.length
        if revisions:
            new = self._analysed(Entry(revisions), old)
            writer.add_document(document(new))
            manifest.records += 1
            manifest.terms += new.length
        self.written += 1
        if self.written % _RECORDS_A_BEAT == 0:
            self._store.heartbeat.beat(f"Indexing: {self.written:,} records")

    def _analysed(self, new: Entry, old: Entry | None) -> Entry:
        """The entry, with its terms where those are known already."""
        if old and old.record == new.record:
            new.terms = old.terms
        return new


def _spots(revisions: list[Revision]) -> list[object]:
    return [(revision.spot, revision.anonymous, revision.body) for revision in revisions]
