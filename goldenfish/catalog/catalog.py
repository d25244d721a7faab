"""Get, find and candidates, over every origin's records and whatever is laid over them."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from goldenfish.catalog.entry import Entry
from goldenfish.catalog.in_memory import InMemory
from goldenfish.catalog.keys import ERASED, GONE, Selection, key, keys_of
from goldenfish.catalog.manifest import Problems
from goldenfish.catalog.ordering import in_order, with_ties_settled
from goldenfish.catalog.reconciling import Reconciler
from goldenfish.catalog.shelf import Shelf
from goldenfish.errors import GoldenfishError, invalid
from goldenfish.records.kinds import Record
from goldenfish.text.printable import one_line

_Kind = TypeVar("_Kind", bound=Record)

_MOST_IDS_SHOWN = 10
# However small an origin's share, its best match may come after a few that an earlier origin hides.
_FEWEST_CANDIDATES = 10
# A stream starts with a small page, for the caller who wants only a few, and never holds more than a large one.
_FIRST_PAGE, _LARGEST_PAGE = 16, 2048


class Catalog:
    """`shelves` has one shelf an origin, this store's own first. `overlay` holds the Bubble's records.

    Where an id is in several, the overlay's entry is the one, and then that of the earliest shelf. Term statistics are
    pooled, so that records of every origin are ranked alike.
    """

    def __init__(
        self, shelves: list[Shelf], overlay: Iterable[Entry] = (), reconciler: Reconciler | None = None
    ) -> None:
        self.shelves = shelves
        self.own = shelves[0]
        self.overlay = InMemory(overlay)
        self.reconciler = reconciler or Reconciler(shelves)
        # For answers that are asked for again and again. It is as short-lived as this view of the store.
        self.remembered: dict[object, Any] = {}

    @property
    def problems(self) -> Problems:
        return {path: found for shelf in self.shelves for path, found in shelf.manifest.problems.items()}

    def under(self, entries: Iterable[Entry]) -> "Catalog":
        """This view with more entries laid over it. They give way to those that it has laid over already."""
        return Catalog(self.shelves, (*entries, *self.overlay.entries.values()), self.reconciler)

    def beside(self, shelves: list[Shelf]) -> "Catalog":
        """This view with more origins."""
        return Catalog([*self.shelves, *shelves], self.overlay.entries.values(), self.reconciler)

    def get(self, id: str) -> Entry | None:
        """A record by its whole id, an erased one too."""
        return self.get_many([id]).get(id)

    def get_many(self, ids: Iterable[str]) -> dict[str, Entry]:
        wanted = list(ids)
        found: dict[str, Entry] = {}
        for shelf in self.shelves:
            if missing := [id for id in wanted if id not in found]:
                entries = shelf.ask(lambda reader: reader.get_many(missing))
                found |= {entry.id: entry for entry in self.reconciler.reconciled(entries, shelf)}
        return found | {entry.id: entry for entry in self.overlay.get_many(wanted)}

    def resolve(self, prefix: str, kind: str | None = None) -> Entry:
        """The one record that an id, or the start of one, names."""
        prefix = prefix.strip()
        if not prefix:
            raise invalid("id: is empty", "Give an id, or its first few characters.")
        exact = self.get(prefix)
        if exact and exact.is_erased:
            raise _erased(exact)
        found = [exact] if exact else self._starting(prefix)
        fitting = [entry for entry in found if kind in (None, entry.record.kind)]
        if len(fitting) == 1:
            return fitting[0]
        raise _ambiguous(prefix, fitting) if fitting else _not_found(prefix, kind, found)

    def _starting(self, prefix: str) -> list[Entry]:
        ids = self.overlay.ids_starting(prefix)
        for shelf in self.shelves:
            ids += shelf.ask(lambda reader: reader.ids_starting(prefix))
        return [entry for entry in self.get_many(dict.fromkeys(ids)).values() if not entry.is_erased]

    def find(self, selection: Selection) -> list[Entry]:
        found = []
        for shelf in self._shelves_for(selection):
            found += self._served(shelf, shelf.ask(lambda reader: reader.find(selection)), selection)
        return found + self.overlay.find(selection)

    def stream(self, selection: Selection, *, newest_first: bool = False) -> Iterator[Entry]:
        """What `find` gives, in order of age, read a page at a time. Nothing may be written until it ends."""
        laid_over = in_order(self.overlay.find(selection), newest_first)
        stored = [
            with_ties_settled(self._stream(shelf, selection, newest_first), newest_first)
            for shelf in self._shelves_for(selection)
        ]
        import heapq

        return heapq.merge(*stored, laid_over, key=lambda entry: entry.order, reverse=newest_first)

    def _stream(self, shelf: Shelf, selection: Selection, newest_first: bool) -> Iterator[Entry]:
        start, size = 0, _FIRST_PAGE
        while True:
            page = shelf.ask(lambda reader: reader.by_age(selection, newest_first, start, size))  # noqa: B023
            yield from self._served(shelf, page, selection)
            if len(page) < size:
                return
            start, size = start + size, min(2 * size, _LARGEST_PAGE)

    def selected(self, ids: Iterable[str], selection: Selection) -> list[Entry]:
        return [entry for entry in self.get_many(ids).values() if selection.holds(keys_of(entry), entry)]

    def having(self, *keys: str) -> list[Entry]:
        """The records with any of these keys, whether or not they are still valid."""
        return self.find(Selection(having=[list(keys)])) if keys else []

    def live(self, kind: type[_Kind], *keys: str) -> list[_Kind]:
        """The records of a kind that are neither forgotten nor ended, with any of the keys if some are given."""
        having = [[key("kind", kind.kind)]]
        if keys:
            having.append(list(keys))
        records = [entry.record for entry in self.find(Selection(having=having, without=[ERASED, GONE]))]
        return [record for record in records if isinstance(record, kind)]

    def values(self, name: str) -> list[str]:
        """Every value that a key has in some record."""
        prefix = key(name, "")
        keys = self.overlay.keys_starting(prefix)
        for shelf in self.shelves:
            keys += shelf.ask(lambda reader: reader.keys_starting(prefix))
        return sorted({found.removeprefix(prefix) for found in keys})

    def count(self, selection: Selection) -> int:
        stored = sum(shelf.ask(lambda reader: reader.count(selection)) for shelf in self._shelves_for(selection))
        return stored + self.overlay.count(selection)

    def candidates(self, weights: dict[str, float], selection: Selection, limit: int) -> tuple[list[Entry], bool]:
        """The best `limit` matches of each origin and all the overlay's, and whether an origin may hold more.

        An origin with a smaller `share` gives fewer, as far as those before it have made up the number.
        """
        found: list[Entry] = []
        has_more = False
        for shelf in self._shelves_for(selection):
            most = max(min(limit, _FEWEST_CANDIDATES), round(limit * shelf.origin.share), limit - len(found))
            best = shelf.ask(lambda reader: reader.candidates(weights, selection, most))  # noqa: B023
            found += self._served(shelf, best, selection)
            has_more |= len(best) == most
        return found + self.overlay.matching(weights, selection), has_more

    def frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        """How many records hold each term."""
        counts = {term: self.overlay.frequency(term) for term in terms}
        for shelf in self.shelves:
            stored = shelf.ask(lambda reader: list(map(reader.frequency, counts)))
            for term, count in zip(list(counts), stored, strict=True):
                counts[term] += count
        return counts

    def size_and_mean_length(self) -> tuple[int, float]:
        """The number of records, and the mean number of terms in a body."""
        totals = [self.overlay.totals(), *(shelf.ask(lambda reader: reader.totals()) for shelf in self.shelves)]
        records, terms = map(sum, zip(*totals, strict=True))
        return records, max(1.0, terms / max(1, records))

    def _shelves_for(self, selection: Selection) -> list[Shelf]:
        return [shelf for shelf in self.shelves if selection.covers(shelf.origin)]

    def _served(self, shelf: Shelf, entries: list[Entry], selection: Selection) -> list[Entry]:
        """Of the entries that a shelf has selected, those that nothing before it hides, as they stand after merges."""
        hidden = set(self.overlay.entries)
        ids = [entry.id for entry in entries]
        shelves = self._shelves_for(selection)
        for earlier in shelves[: shelves.index(shelf)]:
            hidden.update(entry.id for entry in earlier.ask(lambda reader: reader.get_many(ids)))
        served = self.reconciler.reconciled([entry for entry in entries if entry.id not in hidden], shelf)
        return [entry for entry in served if not entry.is_erased] if ERASED in selection.without else served


def _erased(entry: Entry) -> GoldenfishError:
    if entry.withheld:
        hint = "`fish doctor --fix` removes it. If the text is wanted after all, learn it again."
        return GoldenfishError("not_found", f"{entry.id} repeats a text that was erased, and is not served", hint)
    return GoldenfishError("not_found", f"{entry.id} was erased", "Nothing of it is left to show.")


def _ambiguous(prefix: str, entries: list[Entry]) -> GoldenfishError:
    lines = [
        f"\n  {each.id}  {each.record.kind}  {one_line(each.record.headline())}" for each in entries[:_MOST_IDS_SHOWN]
    ]
    return GoldenfishError(
        "ambiguous_id", f"{prefix!r} starts {len(entries)} ids:{''.join(lines)}", "Give more of the id."
    )


def _not_found(prefix: str, kind: str | None, of_other_kinds: list[Entry]) -> GoldenfishError:
    if of_other_kinds:
        cause = f"{prefix} is a {of_other_kinds[0].record.kind}, not a {kind}"
    else:
        cause = f"no {kind or 'record'} has the id {prefix[:80]!r}"
    listing = f"fish list --kind {kind}" if kind else "fish list"
    return GoldenfishError("not_found", cause, f"`{listing}` shows the ids.")
