"""Get, find and candidates, over every origin's records and whatever is laid over them."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from goldenfish.core.errors import GoldenfishError, invalid
from goldenfish.core.records.kinds import Record
from goldenfish.core.text.fitting import one_line
from goldenfish.search.entry import Entry
from goldenfish.search.index.manifest import Problems
from goldenfish.search.index.shard import InMemory, Shard
from goldenfish.search.keys import ERASED, GONE, Selection, key, keys_of
from goldenfish.search.reconciling import Reconciler

_Kind = TypeVar("_Kind", bound=Record)

_MOST_IDS_SHOWN = 10
# However small an origin's share, its best match may come after a few that an earlier origin hides.
_FEWEST_CANDIDATES = 10
# A stream starts with a small page, for the caller who wants only a few, and never holds more than a large one.
_FIRST_PAGE, _LARGEST_PAGE = 16, 2048
# An import can give any number of records one time, and a caller who wants a few must not wait for them all.
_LONGEST_RUN = 40


class Catalog:
    """`shards` has one shard an origin, this store's own first. `overlay` holds the Bubble's records.

    Where an id is in several, the overlay's entry is the one, and then that of the earliest shard. Term statistics are
    pooled, so that records of every origin are ranked alike.
    """

    def __init__(
        self, shards: list[Shard], overlay: Iterable[Entry] = (), reconciler: Reconciler | None = None
    ) -> None:
        self.shards = shards
        self.own = shards[0]
        self.overlay = InMemory(overlay)
        self.reconciler = reconciler or Reconciler(shards)
        # For answers that are asked for again and again. It is as short-lived as this view of the store.
        self.remembered: dict[object, Any] = {}

    @property
    def problems(self) -> Problems:
        return {path: found for shard in self.shards for path, found in shard.manifest.problems.items()}

    def under(self, entries: Iterable[Entry]) -> "Catalog":
        """This view with more entries laid over it. They give way to those that it has laid over already."""
        return Catalog(self.shards, (*entries, *self.overlay.entries.values()), self.reconciler)

    def beside(self, shards: list[Shard]) -> "Catalog":
        """This view with more origins."""
        return Catalog([*self.shards, *shards], self.overlay.entries.values(), self.reconciler)

    def get(self, id: str) -> Entry | None:
        """A record by its whole id, an erased one too."""
        return self.get_many([id]).get(id)

    def get_many(self, ids: Iterable[str]) -> dict[str, Entry]:
        wanted = list(ids)
        found: dict[str, Entry] = {}
        for shard in self.shards:
            if missing := [id for id in wanted if id not in found]:
                entries = shard.ask(lambda reader: reader.get_many(missing))
                found |= {entry.id: entry for entry in self.reconciler.reconciled(entries, shard)}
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
        for shard in self.shards:
            ids += shard.ask(lambda reader: reader.ids_starting(prefix))
        return [entry for entry in self.get_many(dict.fromkeys(ids)).values() if not entry.is_erased]

    def find(self, selection: Selection) -> list[Entry]:
        found = []
        for shard in self._shards_for(selection):
            found += self._served(shard, shard.ask(lambda reader: reader.find(selection)), selection)
        return found + self.overlay.find(selection)

    def stream(self, selection: Selection, *, newest_first: bool = False) -> Iterator[Entry]:
        """What `find` gives, in order of age, read a page at a time. Nothing may be written until it ends."""
        laid_over = in_order(self.overlay.find(selection), newest_first)
        stored = [
            with_ties_settled(self._stream(shard, selection, newest_first), newest_first)
            for shard in self._shards_for(selection)
        ]
        return heapq.merge(*stored, laid_over, key=lambda entry: entry.order, reverse=newest_first)

    def _stream(self, shard: Shard, selection: Selection, newest_first: bool) -> Iterator[Entry]:
        start, size = 0, _FIRST_PAGE
        while True:
            page = shard.ask(lambda reader: reader.by_age(selection, newest_first, start, size))  # noqa: B023
            yield from self._served(shard, page, selection)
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

    def values(self, name: str, starting: str = "") -> list[str]:
        """Every value that a key has in some record."""
        prefix = key(name, starting)
        keys = self.overlay.keys_starting(prefix)
        for shard in self.shards:
            keys += shard.ask(lambda reader: reader.keys_starting(prefix))
        return sorted({found.removeprefix(key(name, "")) for found in keys})

    def count(self, selection: Selection) -> int:
        stored = sum(shard.ask(lambda reader: reader.count(selection)) for shard in self._shards_for(selection))
        return stored + self.overlay.count(selection)

    def candidates(self, weights: dict[str, float], selection: Selection, limit: int) -> tuple[list[Entry], bool]:
        """The best `limit` matches of each origin and all the overlay's, and whether an origin may hold more.

        An origin with a smaller `share` gives fewer, as far as those before it have made up the number.
        """
        found: list[Entry] = []
        has_more = False
        for shard in self._shards_for(selection):
            most = max(min(limit, _FEWEST_CANDIDATES), round(limit * shard.origin.share), limit - len(found))
            best = shard.ask(lambda reader: reader.candidates(weights, selection, most))  # noqa: B023
            found += self._served(shard, best, selection)
            has_more |= len(best) == most
        return found + self.overlay.matching(weights, selection), has_more

    def frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        """How many records hold each term."""
        counts = {term: self.overlay.frequency(term) for term in terms}
        for shard in self.shards:
            stored = shard.ask(lambda reader: list(map(reader.frequency, counts)))
            for term, count in zip(list(counts), stored, strict=True):
                counts[term] += count
        return counts

    def terms_starting(self, start: str) -> Counter[str]:
        """The commonest terms that start so, and how many records hold each."""
        counts = Counter(self.overlay.terms_starting(start))
        for shard in self.shards:
            counts.update(shard.ask(lambda reader: reader.terms_starting(start)))
        return counts

    def size_and_mean_length(self) -> tuple[int, float]:
        """The number of records, and the mean number of terms in a body."""
        totals = [self.overlay.totals(), *(shard.ask(lambda reader: reader.totals()) for shard in self.shards)]
        records, terms = map(sum, zip(*totals, strict=True))
        return records, max(1.0, terms / max(1, records))

    def _shards_for(self, selection: Selection) -> list[Shard]:
        return [shard for shard in self.shards if selection.covers(shard.origin)]

    def _served(self, shard: Shard, entries: list[Entry], selection: Selection) -> list[Entry]:
        """Of the entries that a shard has selected, those that nothing before it hides, as they stand after merges."""
        hidden = set(self.overlay.entries)
        ids = [entry.id for entry in entries]
        shards = self._shards_for(selection)
        for earlier in shards[: shards.index(shard)]:
            hidden.update(entry.id for entry in earlier.ask(lambda reader: reader.get_many(ids)))
        served = self.reconciler.reconciled([entry for entry in entries if entry.id not in hidden], shard)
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


def in_order(entries: Iterable[Entry], newest_first: bool) -> list[Entry]:
    """One direction is exactly the reverse of the other, even for entries that tie."""
    ordered = sorted(entries, key=lambda entry: entry.order)
    return ordered[::-1] if newest_first else ordered


def with_ties_settled(entries: Iterable[Entry], newest_first: bool) -> Iterator[Entry]:
    """Entries that an index has sorted by `age`, with each run of those that were made together put in exact order."""
    run: list[Entry] = []
    for entry in entries:
        if run and not _goes_on(run, entry):
            yield from in_order(run, newest_first)
            run = []
        run.append(entry)
    yield from in_order(run, newest_first)


def _goes_on(run: list[Entry], entry: Entry) -> bool:
    """A long run ends where the index can tell two entries apart by their places."""
    if len(run) < _LONGEST_RUN:
        return entry.millisecond == run[-1].millisecond
    return entry.age == run[-1].age
