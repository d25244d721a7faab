"""One origin's records: from its index where one can be used, and else from its files."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import filterfalse, islice
from typing import TYPE_CHECKING, Any, TypeVar

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import ENDED_TASKS, FILES, PAGES, SESSIONS, SHARED_SESSIONS
from goldenfish.core.records.revisions import Revision
from goldenfish.search.entry import Entry, Origin, entries_from
from goldenfish.search.index.cache import MANIFEST, Manifest, load_manifest, only_builder
from goldenfish.search.keys import Selection, keys_of
from goldenfish.store import disk, formats
from goldenfish.store.folder import Folder
from goldenfish.store.formats import Cutter
from goldenfish.store.state import JOURNAL, PRIVATE
from goldenfish.store.store import Store

if TYPE_CHECKING:
    from goldenfish.search.index.reading import Index

_Answer = TypeVar("_Answer")
Question = Callable[["Index | InMemory"], _Answer]

_READ_WHOLE = (SESSIONS, SHARED_SESSIONS, FILES["scope"], FILES["tombstone"])
_JOURNALED_WHOLE = ("-snapshot-", "-scope-", "-tombstone-")
_NAMED_ID = rb'"(?:id|target)": ?"([^"]*)"'


class Shard:
    """With a deadline, making one raises `busy` where it would take long, and leaves that work to a builder."""

    def __init__(
        self, store: Store, origin: Origin, *, use_index: bool = True, reader: "InMemory | None" = None
    ) -> None:
        self._store = store
        self.origin = origin
        # Why there is no index, for `doctor`. Other commands just carry on without.
        self.index_fault: str | None = None
        self._reader: Index | InMemory = reader or (self._index_if_possible() if use_index else None) or self._scan()

    @property
    def manifest(self) -> Manifest:
        return self._reader.manifest

    def get_many(self, ids: Collection[str]) -> list[Entry]:
        return self.ask(lambda reader: reader.get_many(ids))

    def find(self, selection: Selection) -> list[Entry]:
        return self.ask(lambda reader: reader.find(selection))

    def ask(self, question: Question[_Answer]) -> _Answer:
        """The reader's answer. If the index turns out to be broken, the files give it, and the next call rebuilds."""
        try:
            return question(self._reader)
        except BaseException as error:
            if isinstance(self._reader, InMemory) or not _is_index_fault(error):
                raise
            self.index_fault = str(error)
        with suppress(OSError, GoldenfishError):
            disk.remove(os.path.join(self.origin.cache_folder(self._store), MANIFEST))
        self._reader = self._scan()
        return question(self._reader)

    def _index_if_possible(self) -> "Index | None":
        for rebuild in (False, True):
            self.index_fault = None
            try:
                return self._open_index(rebuild)
            except BaseException as error:
                if not _is_index_fault(error):
                    raise
                self.index_fault = str(error)
                if isinstance(error, GoldenfishError):  # a rebuild would meet the same
                    if error.code == "busy" and self._store.caller.has_deadline:
                        _start_builder(self._store)
                        raise
                    break
        return None

    def _open_index(self, rebuild: bool) -> "Index":
        from goldenfish.search.index.reading import Index  # it loads tantivy

        folder = self.origin.cache_folder(self._store)
        manifest = None if rebuild else load_manifest(folder, self.origin.reading)
        is_writable = os.access(folder, os.W_OK)
        if manifest and is_writable and self.origin.is_unchanged_since(manifest):
            with suppress(ValueError):  # another process has begun to rebuild it
                return Index(folder, manifest, self.origin)
        from goldenfish.search.index.writing import borrowed, refreshed  # most calls find the index up to date

        if manifest and not is_writable:
            return borrowed(self._store, self.origin, manifest)
        return refreshed(self._store, self.origin, rebuild=rebuild)

    def _scan(self) -> "InMemory":
        from goldenfish.search.index.changes import scan  # most calls have an index

        revisions, manifest = scan(self.origin, has_deadline=self._store.caller.has_deadline)
        entries = entries_from(revisions, self.origin)
        manifest.records = len(entries)
        return InMemory(entries, manifest)


def _is_index_fault(error: BaseException) -> bool:
    # A corrupt index makes tantivy panic, and pyo3's PanicException is no Exception.
    return isinstance(error, OSError | ValueError | GoldenfishError) or type(error).__name__ == "PanicException"


def _start_builder(store: Store) -> None:
    """Have every index built in a process of its own, unless one is at it."""
    from goldenfish.core.processes import start_detached  # it loads subprocess

    with suppress(OSError, GoldenfishError):
        with only_builder(store):
            pass
        start_detached("goldenfish.search.origins", store.root, environment=store.caller.environment)


class InMemory:
    """Entries held in memory: the Bubble, or a whole origin where no index can be used. It answers as `Index` does."""

    def __init__(self, entries: Iterable[Entry], manifest: Manifest | None = None) -> None:
        self.entries = {entry.id: entry for entry in entries}
        self.manifest = manifest or Manifest()

    def get_many(self, ids: Iterable[str]) -> list[Entry]:
        return [self.entries[id] for id in ids if id in self.entries]

    def ids_starting(self, prefix: str) -> list[str]:
        return [id for id in self.entries if id.startswith(prefix)]

    def keys_starting(self, prefix: str) -> list[str]:
        return sorted({key for _, keys in self._keyed for key in keys if key.startswith(prefix)})

    def find(self, selection: Selection) -> list[Entry]:
        return [entry for entry, keys in self._keyed if selection.holds(keys, entry)]

    def by_age(self, selection: Selection, newest_first: bool, start: int, count: int) -> list[Entry]:
        return sorted(self.find(selection), key=lambda entry: entry.order, reverse=newest_first)[start : start + count]

    def count(self, selection: Selection) -> int:
        return len(self.find(selection))

    def matching(self, weights: dict[str, float], selection: Selection) -> list[Entry]:
        """Every selected entry that has one of the terms."""
        return [entry for entry in self.find(selection) if not weights.keys().isdisjoint(self._words[entry.id])]

    def candidates(self, weights: dict[str, float], selection: Selection, limit: int) -> list[Entry]:
        matching = self.matching(weights, selection)
        if len(matching) <= limit:
            return matching
        from rank_bm25 import BM25Plus  # it loads numpy

        # With no delta this is plain BM25, but for an idf that stays positive where Okapi's falls to zero or below.
        bm25 = BM25Plus([self._words[entry.id] for entry in self.entries.values()], k1=1.2, delta=0)
        scores: Any = sum(weight * bm25.get_scores([term]) for term, weight in weights.items())
        score_of = dict(zip(self.entries, scores, strict=True))
        return sorted(matching, key=lambda entry: -score_of[entry.id])[:limit]

    def frequency(self, term: str) -> int:
        return self._frequencies[term]

    def terms_starting(self, start: str) -> dict[str, int]:
        return {term: count for term, count in self._frequencies.items() if term.startswith(start)}

    def totals(self) -> tuple[int, int]:
        """How many records there are, and how many terms their bodies hold."""
        return len(self.entries), sum(entry.length for entry in self.entries.values())

    @cached_property
    def _keyed(self) -> list[tuple[Entry, set[str]]]:
        return [(entry, keys_of(entry)) for entry in self.entries.values()]

    @cached_property
    def _words(self) -> dict[str, list[str]]:
        return {entry.id: " ".join(entry.terms).split() for entry in self.entries.values()}

    @cached_property
    def _frequencies(self) -> Counter[str]:
        return Counter(term for words in self._words.values() for term in set(words))


def read_essentials(folder: Folder, origin: Origin, task_ids: Iterable[str]) -> InMemory:
    """The snapshots, scopes and pinned records, and these tasks and the snapshots', each with all its revisions."""
    paths = [path for path in origin.signatures() if PAGES not in path]
    whole, others = filter(_is_read_whole, paths), filterfalse(_is_read_whole, paths)
    revisions = [each for path in whole for each in formats.parse(path, folder.read(path) or b"").revisions]
    ids = [*task_ids, *(id for each in revisions for id in getattr(each.record, "task_ids", ()))]
    revisions += skim(folder, list(others), lambda data: b'"pinned"' in data, {FILES["task"], ENDED_TASKS}, ids)
    return InMemory(entries_from(revisions, origin))


def _is_read_whole(path: str) -> bool:
    if path.startswith(JOURNAL):
        return any(kind in path for kind in _JOURNALED_WHOLE)
    return path.removeprefix(PRIVATE).startswith(_READ_WHOLE)


def skim(
    folder: Folder, paths: list[str], has_sign: Callable[[bytes], bool], homes: set[str], ids: Iterable[str] = ()
) -> list[Revision]:
    """Search files as bytes, for want of an index, and parse only the blocks that matter.

    Those are the blocks that have a sign, and then any that name their records, or `ids`. These are sought in the
    journal, in those records' own files, and in `homes`.
    """

    def parsed(path: str, data: bytes, matters: Callable[[bytes], bool]) -> list[Revision]:
        blocks = b"".join(block for block in Cutter(path, data).blocks() if matters(block))
        return formats.parse(path, blocks).revisions if blocks else []

    def names_one(block: bytes) -> bool:
        # A record on one line starts with its own id, so that is the only one to look for.
        is_plain = block.find(b"\n") == len(block) - 1 and b'"target"' not in block
        found = islice(pattern.finditer(block), 1 if is_plain else None)
        return any(each[1] in wanted for each in found) and not has_sign(block)

    files = ((path, folder.read(path) or b"") for path in paths)
    revisions = [each for path, data in files if has_sign(data) for each in parsed(path, data, has_sign)]
    pattern, wanted = re.compile(_NAMED_ID), {id.encode() for id in (*ids, *(each.id for each in revisions))}
    homes = homes | {each.record.home() for each in revisions}
    for path in paths:
        if wanted and (path in homes or path.startswith(JOURNAL)):
            revisions += parsed(path, folder.read(path) or b"", names_one)
    return revisions
