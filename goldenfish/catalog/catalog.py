"""Get, find and candidates, over the stored records and whatever is laid over them."""

from collections.abc import Iterable
from typing import Any, TypeVar

from goldenfish.catalog.entry import Entry
from goldenfish.catalog.in_memory import Table
from goldenfish.catalog.keys import ERASED, GONE, Selection, key, keys_of
from goldenfish.catalog.source import Source
from goldenfish.errors import GoldenfishError, invalid
from goldenfish.records.kinds import Record
from goldenfish.text.printable import one_line

_Kind = TypeVar("_Kind", bound=Record)


class Catalog:
    """`overlay` holds the Bubble's records and siblings'. Where an id is in both, the overlay's entry is the one."""

    def __init__(self, source: Source, overlay: Iterable[Entry] = ()) -> None:
        self.source = source
        self.overlay = Table(overlay)
        # For answers that are asked for again and again. It is as short-lived as this view of the store.
        self.remembered: dict[object, Any] = {}

    def under(self, entries: Iterable[Entry]) -> "Catalog":
        """This view with more entries, which give way to those that it has laid over already."""
        return Catalog(self.source, (*entries, *self.overlay.entries.values()))

    def get(self, id: str) -> Entry | None:
        """A record by its whole id, an erased one too."""
        return self.get_many([id]).get(id)

    def get_many(self, ids: Iterable[str]) -> dict[str, Entry]:
        wanted = list(ids)
        stored = self.source.ask(lambda reader: reader.get_many(wanted))
        return {entry.id: entry for entry in (*stored, *self.overlay.get_many(wanted))}

    def resolve(self, prefix: str, kind: str | None = None) -> Entry:
        """The one record that an id, or the start of one, names."""
        prefix = prefix.strip()
        if not prefix:
            raise invalid("id: is empty", "Give an id, or its first few characters.")
        exact = self.get(prefix)
        ids = [] if exact else self.source.ask(lambda r: r.ids_starting(prefix)) + self.overlay.ids_starting(prefix)
        found = [exact] if exact else [entry for entry in self.get_many(ids).values() if not entry.is_erased]
        fitting = [entry for entry in found if not entry.is_erased and kind in (None, entry.record.kind)]
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            shown = "".join(f"\n  {e.id}  {e.record.kind}  {one_line(e.record.headline())}" for e in fitting[:10])
            raise GoldenfishError(
                "ambiguous_id", f"{prefix!r} starts {len(fitting)} ids:{shown}", "Give more of the id."
            )
        if exact and exact.is_erased:
            raise GoldenfishError("not_found", f"{prefix} was erased", "Nothing of it is left to show.")
        cause = (
            f"{prefix} is a {found[0].record.kind}, not a {kind}"
            if found
            else f"no {kind or 'record'} has the id {prefix[:80]!r}"
        )
        raise GoldenfishError("not_found", cause, f"`fish list{f' --kind {kind}' if kind else ''}` shows the ids.")

    def find(self, selection: Selection) -> list[Entry]:
        return self._under_overlay(self.source.ask(lambda reader: reader.find(selection))) + self.overlay.find(
            selection
        )

    def selected(self, ids: Iterable[str], selection: Selection) -> list[Entry]:
        return [entry for entry in self.get_many(ids).values() if selection.holds(keys_of(entry), entry)]

    def having(self, *keys: str) -> list[Entry]:
        """The records with any of these keys, whether or not they are still valid."""
        return self.find(Selection(having=[list(keys)])) if keys else []

    def live(self, kind: type[_Kind], *keys: str) -> list[_Kind]:
        """The records of a kind that are neither forgotten nor ended, with any of the keys if some are given."""
        having = [[key("kind", kind.kind)], *([list(keys)] if keys else [])]
        records = [entry.record for entry in self.find(Selection(having=having, without=[ERASED, GONE]))]
        return [record for record in records if isinstance(record, kind)]

    def values(self, name: str) -> list[str]:
        """Every value that a key has in some record."""
        prefix = key(name, "")
        keys = self.source.ask(lambda reader: reader.keys_starting(prefix)) + self.overlay.keys_starting(prefix)
        return sorted({found.removeprefix(prefix) for found in keys})

    def count(self, selection: Selection) -> int:
        return self.source.ask(lambda reader: reader.count(selection)) + self.overlay.count(selection)

    def candidates(self, weights: dict[str, float], selection: Selection, limit: int) -> tuple[list[Entry], bool]:
        """The best `limit` stored matches and all the overlay's, and whether the store may hold more."""
        stored = self.source.ask(lambda reader: reader.candidates(weights, selection, limit))
        return self._under_overlay(stored) + self.overlay.matching(weights, selection), len(stored) == limit

    def frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        """How many records hold each term."""
        wanted = list(terms)
        stored = self.source.ask(lambda reader: list(map(reader.frequency, wanted)))
        return {term: count + self.overlay.frequency(term) for term, count in zip(wanted, stored, strict=True)}

    def size_and_mean_length(self) -> tuple[int, float]:
        """The number of records, and the mean number of terms in a body."""
        pairs = zip(self.source.ask(lambda reader: reader.totals()), self.overlay.totals(), strict=True)
        records, terms = (stored + laid_over for stored, laid_over in pairs)
        return records, max(1.0, terms / max(1, records))

    def _under_overlay(self, stored: list[Entry]) -> list[Entry]:
        return [entry for entry in stored if entry.id not in self.overlay.entries]
