"""A document that is followed may once have been imported too. Its present text is then served, and not the copy."""

from collections.abc import Iterable

from goldenfish.catalog.catalog import Catalog
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import Selection
from goldenfish.catalog.shelf import Shelf
from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import KNOWLEDGE, OWN_FIELDS


class WithOriginals(Catalog):
    """A catalog in which imported copies give way to the followed `documents`, whether or not it has that shelf.

    A copy whose section has left its document is no longer found, but can still be named by its id.
    """

    def __init__(self, catalog: Catalog, documents: Shelf) -> None:
        super().__init__(catalog.shelves, catalog.overlay.entries.values(), catalog.reconciler)
        self._documents = documents

    def under(self, entries: Iterable[Entry]) -> Catalog:
        return WithOriginals(super().under(entries), self._documents)

    def beside(self, shelves: list[Shelf]) -> Catalog:
        return WithOriginals(super().beside(shelves), self._documents)

    def get_many(self, ids: Iterable[str]) -> dict[str, Entry]:
        found = super().get_many(ids)
        if copies := [id for id, entry in found.items() if self._is_copy(entry)]:
            originals = self._documents.ask(lambda reader: reader.get_many(copies))
            found |= {entry.id: entry for entry in self.reconciler.reconciled(originals, self._documents)}
        return found

    def _served(self, shelf: Shelf, entries: list[Entry], selection: Selection) -> list[Entry]:
        served = super()._served(shelf, entries, selection)
        if shelf is not self._documents:
            return [entry for entry in served if not self._is_copy(entry)]
        kept = {entry.id: entry for entry in served}
        hidden = self.get_many(entry.id for entry in entries if entry.id not in kept)
        kept |= {id: entry for id, entry in hidden.items() if entry.origin is shelf.origin and not entry.is_erased}
        return [kept[entry.id] for entry in entries if entry.id in kept]

    def _is_copy(self, entry: Entry) -> bool:
        """A copy of a document that cannot be read now is better than nothing."""
        source, manifest = entry.record.source, self._documents.manifest
        if entry.origin is self._documents.origin or source not in manifest.pieces or source in manifest.problems:
            return False
        place = (entry.record.ref or "").partition(":")[2]
        is_imported = place == source or place.startswith(f"{source}#")
        return is_imported and entry.record.kind in KNOWLEDGE and not _was_changed_here(entry)


def with_originals(catalog: Catalog, followed: list[Shelf]) -> Catalog:
    documents = next((shelf for shelf in followed if shelf.origin.type == "document"), None)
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
