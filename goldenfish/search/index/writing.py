"""Bringing an index up to date with its files. A missing, broken or outdated index has one cure: a rebuild."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count

import orjson
import tantivy

from goldenfish.core.limits import MEGABYTE
from goldenfish.core.records.ids import new_id
from goldenfish.core.records.revisions import Revision, by_id
from goldenfish.core.records.time import seconds
from goldenfish.core.text.analyzer import forget_words
from goldenfish.search.entry import Entry, Origin, named_first
from goldenfish.search.index.cache import TIMEOUT, Manifest, clear, load_manifest
from goldenfish.search.index.changes import Changes, FileMovedError, Update, in_batches
from goldenfish.search.index.reading import Index
from goldenfish.search.keys import Selection, keys_of, piece_key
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
_HOOK_BYTES, _HOOK_BLOCKS = MEGABYTE, 2000


class _CacheVanishedError(Exception):
    """The cache was deleted while we held its lock, so another process may be building a new one."""


def refreshed(store: Store, origin: Origin, *, rebuild: bool = False) -> Index:
    """Raises `busy` for a caller with a deadline if there is much to do, or another process is at it."""
    while True:
        disk.make_folder(folder := origin.cache_folder(store))
        timeout = TIMEOUT if store.caller.timeout is None else store.caller.timeout
        if store.caller.has_deadline and store.heartbeat.is_recent():
            timeout = 0.0  # a hook does not wait for a long build
        lock = disk.locked(folder, folder=True, timeout=timeout, is_advancing=store.heartbeat.is_advancing)
        with suppress(FileMovedError, _CacheVanishedError), lock as holds_lock:
            return _refresh(store, origin, folder, holds_lock, rebuild)
        rebuild = False


def _refresh(store: Store, origin: Origin, folder: str, holds_lock: Callable[[], bool], rebuild: bool) -> Index:
    """A folder can go only once all that it held has gone, so whoever locks a new one shares no file with us."""

    def check_lock() -> None:
        if not holds_lock():
            raise _CacheVanishedError

    try:
        manifest = None if rebuild else load_manifest(folder, origin.reading)
        check_lock()
        if not manifest or (manifest.deleted > _MOST_DELETED * manifest.records and not store.caller.has_deadline):
            clear(folder)
            manifest = Manifest(generation=new_id(), reading=origin.reading)
            os.mkdir(path := os.path.join(folder, manifest.generation))
            tantivy.Index(_schema(), path)
            manifest.save(folder)
        for _ in _steps(store, origin, folder, manifest, check_lock):
            check_lock()
            manifest.save(folder)
        return Index(folder, manifest, origin)
    except (OSError, ValueError):
        check_lock()
        raise


def borrowed(store: Store, origin: Origin, manifest: Manifest) -> Index:
    """Open an index whose folder is read-only, which tantivy refuses to do, through a temporary folder of links.

    What the index lacks is added there, so only that part of the files is read. The open index outlasts the folder.
    """
    import tempfile

    real = os.path.join(origin.cache_folder(store), manifest.generation)
    folder = tempfile.mkdtemp(prefix="goldenfish-")
    try:
        os.mkdir(links := os.path.join(folder, manifest.generation))
        for name in manifest.index_files:
            os.symlink(os.path.join(real, name), os.path.join(links, name))
        if not origin.is_unchanged_since(manifest):
            list(_steps(store, origin, folder, manifest, lambda: None))
        return Index(folder, manifest, origin)
    finally:
        disk.remove_folder(folder)


def _steps(
    store: Store, origin: Origin, folder: str, manifest: Manifest, before_each: Callable[[], None]
) -> Iterator[None]:
    """Add what the index lacks, and yield after each step, when the manifest is true of the index again."""
    changes, written = Changes(origin, manifest), count(1)
    updates = changes.few_updates(_HOOK_BYTES, _HOOK_BLOCKS) if store.caller.has_deadline else changes.updates()
    for step, is_last in in_batches(updates, STEP_BYTES, STEP_BLOCKS):
        before_each()
        if step:
            batches = in_batches(step, _BATCH_BYTES, _BATCH_BLOCKS)
            arriving = ([revision for update in batch for revision in changes.take(update)] for batch, _ in batches)
            if late := _Commit(store, Index(folder, manifest, origin), step, written).write(arriving):
                _Commit(store, Index(folder, manifest, origin), [], written).write([late])
        changes.note_progress(is_complete=is_last)
        if manifest.is_first_build:
            # A record whose revisions lie far apart is written twice, and a rebuild would do the same again.
            manifest.deleted = 0
            manifest.is_first_build = not is_last
        yield
    if next(written) - 1 > STEP_BLOCKS:  # an everyday write leaves the words that the next recall will need
        forget_words()


class _Commit:
    """A record is written anew if it has gained revisions, or had some in a piece that has changed.

    `written` counts the records across commits.
    """

    def __init__(self, store: Store, index: Index, step: list[Update], written: Iterator[int]) -> None:
        self._store = store
        self._index = index
        self._written = written
        self._writer: tantivy.IndexWriter | None = None
        self._heap = _BULK_HEAP if sum(update.blocks for update in step) > _RECORDS_A_BEAT else _SMALLEST_HEAP
        self._replacing = [update for update in step if update.replaces]
        self._dropped = {(update.file, update.replaces.number) for update in step if update.replaces}
        self._done: set[str] = set()

    def write(self, batches: Iterable[list[Revision]]) -> list[Revision]:
        """Give the revisions that need a second commit, because an earlier batch had written their record already."""
        late, was_empty = [], not self._index.manifest.records
        for revisions in batches:
            late += [revision for revision in revisions if revision.id in self._done]
            arrived = by_id(revision for revision in revisions if revision.id not in self._done)
            before = {} if was_empty else {entry.id: entry for entry in self._index.get_many(arrived)}
            for id, new in arrived.items():
                self._write_record(id, before.get(id), new)
        for batch, _ in in_batches(self._replacing, _BATCH_BYTES, _BATCH_BLOCKS):
            keys = [piece_key(update.file, update.replaces.number) for update in batch if update.replaces]
            for old in self._index.find(Selection(having=[keys], without=[])):
                if old.id not in self._done:
                    self._write_record(old.id, old, [])
        if self._writer:
            self._writer.commit()
            # Without this wait, segments pile up: 143 ms a query against 4.
            self._writer.wait_merging_threads()
        return late

    def _write_record(self, id: str, old: Entry | None, arrived: list[Revision]) -> None:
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
            new = Entry(revisions)
            if old and old.record == new.record:
                new.terms = old.terms
            writer.add_document(_document(new))
            manifest.records += 1
            manifest.terms += new.length
        if (written := next(self._written)) % _RECORDS_A_BEAT == 0:
            self._store.heartbeat.beat(f"Indexing: {written:,} records")


def _spots(revisions: list[Revision]) -> list[object]:
    return [(revision.spot, revision.anonymous, revision.body) for revision in revisions]


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("id", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("key", tokenizer_name="raw", index_option="basic")
    # Both hold terms that are analysed already. `text` is the title and then the body.
    builder.add_text_field("title", stored=True, tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("text", stored=True, tokenizer_name="whitespace", index_option="freq")
    builder.add_float_field("created", fast=True)
    builder.add_unsigned_field("age", fast=True)
    builder.add_bytes_field("revisions", stored=True)
    return builder.build()


def _document(entry: Entry) -> tantivy.Document:
    title, body = entry.terms
    result = tantivy.Document()
    result.add_text("id", entry.id)
    for key in keys_of(entry):
        result.add_text("key", key)
    result.add_text("title", title)
    result.add_text("text", f"{title} {body}")
    result.add_float("created", seconds(entry.record.created_at))
    result.add_unsigned("age", entry.age)
    result.add_bytes("revisions", orjson.dumps([(*r.spot, r.anonymous, r.sender, r.body) for r in entry.revisions]))
    return result
