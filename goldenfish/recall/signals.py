"""How well a record's own words answer a query. Each signal runs from 0 to about 1, and `--explain` shows it."""

from collections.abc import Iterable
from math import prod

from goldenfish.catalog.entry import Entry
from goldenfish.recall.query import Query

# A word in a title counts as this many in a body.
_TITLE_REPEATS = 2
# BM25's k1 and b.
_SATURATION, _LENGTH_PENALTY = 1.2, 0.75
# Their weights beside BM25's 1.
_COVERAGE, _PHRASE, _TITLE = 0.25, 0.5, 0.2


class Scored:
    """A hit's score is the sum of its `parts` times the product of its `factors`."""

    def __init__(
        self,
        entry: Entry,
        parts: dict[str, float],
        factors: dict[str, float] | None = None,
        *,
        match: str | None = None,
    ) -> None:
        self.entry = entry
        self.parts = parts
        self.factors = factors or {}
        self.match = match
        # What its own words earned, shared out among the query's terms.
        self.by_term: dict[str, float] = {}

    @property
    def score(self) -> float:
        return sum(self.parts.values()) * prod(self.factors.values())


def match(query: Query, entry: Entry) -> Scored:
    title, body = entry.terms
    # Searching the stored string is several times faster than splitting it.
    text = f" {title} " * _TITLE_REPEATS + f" {body} "
    counts = {term: count for term in query.weights if (count := text.count(f" {term} "))}
    if not counts:
        return Scored(entry, {})
    by_term = bm25(query, counts, (body.count(" ") + 1) / query.mean_length)
    parts = {
        "bm25": sum(by_term.values()),
        "coverage": _COVERAGE * coverage(query, counts),
        "phrase": _PHRASE * phrase(query, set(counts), text),
        "title": _TITLE * title_share(query, title.split()),
    }
    hit, scale = Scored(entry, parts), sum(parts.values()) / parts["bm25"]
    hit.by_term = {term: value * scale for term, value in by_term.items()}
    return hit


def bm25(query: Query, counts: dict[str, int], relative_length: float) -> dict[str, float]:
    damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * relative_length)
    return {term: query.weights[term] * count / (count + damping) for term, count in counts.items()}


def coverage(query: Query, found: Iterable[str]) -> float:
    """The share of the query that the record holds, however long the record is."""
    return sum(query.weights[term] for term in found)


def phrase(query: Query, found: set[str], text: str) -> float:
    """The worth of the terms that stand side by side in both query and record."""
    return sum(worth for worth, pair, needs in query.pairs if needs <= found and pair in text)


def title_share(query: Query, title: list[str]) -> float:
    """The share of the record's title that the query holds."""
    return sum(term in query.weights for term in title) / len(title) if title else 0.0
