"""Putting one step's updates into an index, with only a batch of them parsed at any one time."""

from collections.abc import Iterable, Iterator

import tantivy

from goldenfish.catalog.changes import Changes
from goldenfish.catalog.entry import Entry, named_first
from goldenfish.catalog.index import Index, document
from goldenfish.catalog.keys import Selection, piece_key
from goldenfish.catalog.pieces import Update, in_batches
from goldenfish.limits import MEGABYTE
from goldenfish.records.revisions import Revision, by_id
from goldenfish.store.store import Store

# Parsed records take about seven times the memory of their bytes.
_BATCH_BYTES, _BATCH_BLOCKS = 3 * MEGABYTE, 5000
_RECORDS_A_BEAT = 1000
_SMALLEST_HEAP, _BULK_HEAP = 15_000_000, 64_000_000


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
        elif terms := self._store.ready_terms(new.record):
            new.terms = terms
        return new


def _spots(revisions: list[Revision]) -> list[object]:
    return [(revision.spot, revision.anonymous, revision.body) for revision in revisions]
