"""How well a record's own words answer a query. Each signal runs from 0 to about 1, and `--explain` shows it."""

from collections.abc import Iterable, Iterator
from itertools import islice
from math import prod

from goldenfish.core.text.analyzer import analyze
from goldenfish.search.entry import Entry
from goldenfish.search.ranking.query import Query

# A word in a title counts as this many in a body.
_TITLE_REPEATS = 2
# BM25's k1 and b, at their usual values.
_SATURATION = 1.2
_LENGTH_PENALTY = 0.75
# What each of the other signals weighs, where BM25 weighs 1.
_COVERAGE_WEIGHT = 0.25
_PHRASE_WEIGHT = 0.5
_TITLE_WEIGHT = 0.2
_TITLE_COVERAGE_WEIGHT = 0.15
_NUMBER_WEIGHT = 1.0


class Scored:
    """A record that a search found. Its score is the sum of its `parts` times the product of its `factors`.

    `match` is "exact" or "similar" for a fix that was found by a log.
    """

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
        # How often it holds each of the query's terms.
        self.counts: dict[str, int] = {}
        # What its own words earned, shared out among the query's terms.
        self.by_term: dict[str, float] = {}
        # The query's terms that it lacks, and that a record which it is read with holds.
        self.borrowed: set[str] = set()
        # In hybrid recall, how near it is to the query in meaning, from 0 to 1.
        self.nearness = 0.0
        # For a fix that was found by a log: each line of the log that matched, and the stored line that it matched.
        self.matched_lines: list[tuple[str, str]] = []

    @property
    def score(self) -> float:
        return sum(self.parts.values()) * prod(self.factors.values())

    def for_entry(self, entry: Entry) -> "Scored":
        """Give a record, which may be this one's rival, the same score."""
        if entry is self.entry:
            return self
        rival = Scored(entry, self.parts, self.factors)
        rival.by_term, rival.borrowed = self.by_term, self.borrowed
        return rival


def match(query: Query, entry: Entry) -> Scored:
    """Score a record by its own words. One that holds no term of the query gets no parts."""
    title, body = entry.terms
    # Searching the stored string is several times faster than splitting it.
    text = f" {title} " * _TITLE_REPEATS + f" {body} "
    counts = {term: count for term in query.weights if (count := text.count(f" {term} "))}
    if not counts:
        return Scored(entry, {})
    body_length = body.count(" ") + 1
    by_term = bm25(query, counts, body_length / query.mean_length)
    parts = {
        "bm25": sum(by_term.values()),
        "coverage": _COVERAGE_WEIGHT * coverage(query, counts),
        "phrase": _PHRASE_WEIGHT * phrase(query, set(counts), text),
        **title_signals(query, title.split()),
        "number": _NUMBER_WEIGHT * own_number(query, entry),
    }
    hit = Scored(entry, parts)
    hit.counts = counts
    # The other signals are shared out among the terms in the proportions that BM25 gave them.
    scale = sum(parts.values()) / parts["bm25"]
    hit.by_term = {term: value * scale for term, value in by_term.items()}
    return hit


def bm25(query: Query, counts: dict[str, int], relative_length: float) -> dict[str, float]:
    """What each term earns. Repeats add less and less, and count for less in a longer record."""
    damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * relative_length)
    return {term: query.weights[term] * count / (count + damping) for term, count in counts.items()}


def coverage(query: Query, found: Iterable[str]) -> float:
    """The share of the query that the record holds, however long the record is."""
    return sum(query.weights[term] for term in found)


def phrase(query: Query, found: set[str], text: str) -> float:
    """The worth of the terms that stand side by side in both query and record."""
    return sum(worth for worth, pair, needs in query.pairs if needs <= found and pair in text)


def own_number(query: Query, entry: Entry) -> float:
    """The share of the query that is a decision's own number, such as ADR-0007, which others only mention."""
    numbers = [set(analyze(name).split()) for name in entry.record.entities if name.startswith("ADR-")]
    return max((coverage(query, terms) for terms in numbers if terms <= query.weights.keys()), default=0.0)


def title_signals(query: Query, title: list[str]) -> dict[str, float]:
    """Reward a title for being about the query alone, and for holding much of a typed question."""
    found = query.weights.keys() & title
    if not found:
        return {}
    held = coverage(query, found) if query.is_question else 0.0
    return {"title": _TITLE_WEIGHT * title_share(query, title) + _TITLE_COVERAGE_WEIGHT * held}


def title_share(query: Query, title: list[str]) -> float:
    """The share of the record's title that the query holds."""
    return sum(term in query.weights for term in title) / len(title) if title else 0.0


# Where a query's terms stand in a text. For a few terms, this is many times faster than analysing all of it.


_MOST_OF_A_TERM = 100
_LONGEST_WORD = 64
# A longer stem may end otherwise than its word does: policy becomes `polici`.
_LONGEST_WHOLE_STEM = 3


def sightings(text: str, terms: Iterable[str]) -> dict[str, list[int]]:
    """Give the first places of each term that the text holds, in order."""
    lowered = text.lower()
    found = {term: list(islice(_places(text, lowered, term), _MOST_OF_A_TERM)) for term in terms}
    return {term: places for term, places in found.items() if places}


def _places(text: str, lowered: str, term: str) -> Iterator[int]:
    sought = term if len(term) <= _LONGEST_WHOLE_STEM else term[:-1]
    at = lowered.find(sought)
    while at >= 0:
        if not term.isascii() or term in analyze(_word_at(text, at)).split():
            yield at
        at = lowered.find(sought, at + len(sought))


def _word_at(text: str, at: int) -> str:
    start = end = at
    while start > at - _LONGEST_WORD and _is_in_word(text[start - 1 : start]):
        start -= 1
    while end < at + _LONGEST_WORD and _is_in_word(text[end : end + 1]):
        end += 1
    return text[start:end]


def _is_in_word(character: str) -> bool:
    return character.isascii() and (character.isalnum() or character in ("_", "+", "#"))
