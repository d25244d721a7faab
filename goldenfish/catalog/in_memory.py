"""Entries held in memory: the Bubble, or a whole origin where no index can be used. It answers as `Index` does."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import Selection, keys_of
from goldenfish.catalog.manifest import Manifest


class InMemory:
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
        from rank_bm25 import BM25Plus

        # With no delta this is plain BM25, but for an idf that stays positive where Okapi's falls to zero or below.
        bm25 = BM25Plus([self._words[entry.id] for entry in self.entries.values()], k1=1.2, delta=0)
        scores: Any = sum(weight * bm25.get_scores([term]) for term, weight in weights.items())
        score_of = dict(zip(self.entries, scores, strict=True))
        return sorted(matching, key=lambda entry: -score_of[entry.id])[:limit]

    def frequency(self, term: str) -> int:
        return self._frequencies[term]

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
