"""What followed documents and commits share: their origin, their faults, and their place before imported copies."""

import zlib
from collections.abc import Iterable
from contextlib import suppress

import orjson

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import KINDS, KNOWLEDGE, OWN_FIELDS
from goldenfish.core.records.revisions import Revision
from goldenfish.search.catalog import Catalog
from goldenfish.search.entry import Entry
from goldenfish.search.following.listing import signature_at
from goldenfish.search.index.shard import Shard
from goldenfish.search.keys import Selection
from goldenfish.search.origin import READING, Origin
from goldenfish.store import disk
from goldenfish.store.folder import Signature
from goldenfish.store.state import CACHE
from goldenfish.store.store import Store

# Raise this whenever a reader of documents or commits makes other records of the same input.
_READERS_VERSION = 7
# In place of a line, for a file that was understood and has nothing to search.
PASSED_OVER = -1
_TOLD = f"{CACHE}/followed-faults"
_MOST_WARNINGS = 5

# A path, a line if one is known, and the cause.
Fault = tuple[str, int | None, str]


class Followed(Origin):
    is_writable = False
    is_followed = True
    effort = 8

    def __init__(self, store: Store) -> None:
        self._store = store
        # When a shallow clone is deepened, dates and changed files that were unknown become known.
        depth = signature_at(f"{store.worktree.common_dir}/shallow") if store.worktree else None
        self.reading = zlib.crc32(orjson.dumps([_READERS_VERSION, store.config.redact_patterns, depth]))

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


def faults_of(shards: Iterable[Shard]) -> list[Fault]:
    """Give the faults by path and line."""
    found: list[Fault] = []
    for shard in shards:
        if isinstance(origin := shard.origin, Followed):
            found += [(path, None, cause) for path, cause in origin.unread().items()]
            has_lines = origin.type == "document"
            for file, problems in shard.manifest.problems.items():
                path = origin.path_of(file)
                found += [
                    (path, line if has_lines and line else None, why) for line, why in problems if line != PASSED_OVER
                ]
    return sorted(found, key=lambda fault: (fault[0], fault[1] or 0))


def searched_documents(shard: Shard) -> list[str]:
    """Leave out the documents of which nothing was read. Their problem has no line."""
    problems = shard.manifest.problems
    return [file for file in shard.manifest.pieces if all(line > 0 for line, _ in problems.get(file, ()))]


def warn_of_new_faults(store: Store, shards: Iterable[Shard]) -> None:
    """A fault is in someone's document, and may stay for good. So only the first command to meet it names it."""
    fresh = note_as_told(store, faults_of(shards))
    for message in fresh[:_MOST_WARNINGS]:
        store.warn(message)
    if len(fresh) > _MOST_WARNINGS:
        store.warn(f"{len(fresh) - _MOST_WARNINGS} more followed documents are unread; see `fish doctor`")


def note_as_told(store: Store, faults: list[Fault]) -> list[str]:
    """Remember the present faults, and give a message for each that is new."""
    messages = [f"{path}:{line}: {cause}" if line else f"{path}: {cause}" for path, line, cause in faults]
    told: list[str] = []
    with suppress(OSError, GoldenfishError):
        told = (store.read(_TOLD) or b"").decode(errors="replace").split("\0")[:-1]
        if told != messages:
            disk.replace(store.path(_TOLD), "".join(f"{each}\0" for each in messages).encode(), durable=False)
    return [message for message in messages if message not in told]


class WithOriginals(Catalog):
    """A catalog in which the imported copies of followed `documents` give way to their present text.

    A copy whose section has left its document is no longer found, but can still be named by its id.
    """

    def __init__(self, catalog: Catalog, documents: Shard) -> None:
        super().__init__(catalog.shards, catalog.overlay.entries.values(), catalog.reconciler)
        self._documents = documents

    def under(self, entries: Iterable[Entry]) -> Catalog:
        return WithOriginals(super().under(entries), self._documents)

    def beside(self, shards: list[Shard]) -> Catalog:
        return WithOriginals(super().beside(shards), self._documents)

    def get_many(self, ids: Iterable[str]) -> dict[str, Entry]:
        found = super().get_many(ids)
        if copies := [id for id, entry in found.items() if self._is_copy(entry)]:
            originals = self._documents.ask(lambda reader: reader.get_many(copies))
            found |= {entry.id: entry for entry in self.reconciler.reconciled(originals, self._documents)}
        return found

    def _served(self, shard: Shard, entries: list[Entry], selection: Selection) -> list[Entry]:
        served = super()._served(shard, entries, selection)
        if shard is not self._documents:
            return [entry for entry in served if not self._is_copy(entry)]
        kept = {entry.id: entry for entry in served}
        hidden = self.get_many(entry.id for entry in entries if entry.id not in kept)
        kept |= {id: entry for id, entry in hidden.items() if entry.origin is shard.origin and not entry.is_erased}
        return [kept[entry.id] for entry in entries if entry.id in kept]

    def _is_copy(self, entry: Entry) -> bool:
        """A copy of a document that cannot be read now is better than nothing."""
        source, manifest = entry.record.source, self._documents.manifest
        has_faults = any(line != PASSED_OVER for line, _ in manifest.problems.get(source or "", ()))
        if entry.origin is self._documents.origin or source not in manifest.pieces or has_faults:
            return False
        place = (entry.record.ref or "").partition(":")[2]
        is_imported = place == source or place.startswith(f"{source}#")
        return is_imported and entry.record.kind in KNOWLEDGE and not _was_changed_here(entry)


def with_originals(catalog: Catalog, followed: list[Shard]) -> Catalog:
    documents = next((shard for shard in followed if shard.origin.type == "document"), None)
    return WithOriginals(catalog, documents) if documents else catalog


def _was_changed_here(entry: Entry) -> bool:
    """Tell whether someone has edited, pinned or retired an imported record."""
    record = entry.record
    if record.pinned or record.has_ended() or entry.head.by_hand:
        return True
    first = min((each.record for each in entry.revisions), key=lambda each: each.rev)
    return record is not first and any(
        short_hash(getattr(record, name)) != record.imported.get(name, short_hash(getattr(first, name, None)))
        for name in (*OWN_FIELDS[record.kind], "valid_until")
    )
