"""Reading a query: which terms to ask the index for, and what each is worth. No query is a syntax error."""

from collections import Counter
from itertools import pairwise
from math import log

from goldenfish.catalog.catalog import Catalog
from goldenfish.records.values import Value
from goldenfish.text.analyzer import analyze, analyze_query

# More terms than this found no more duplicates of a bug, and cost time.
MOST_TERMS = 32
_MOST_PAIRS = 32
# A query's first line says what it is about, and the rest is evidence. Duplicate bugs hit@10: 0.62 without, 0.67 with.
_HEADLINE_BOOST = 3.0
# What "my dog" is worth beside "guide dog".
_LOOSE_PAIR = 0.5
# What a corrected word is worth beside one that was typed rightly.
_RESPELLED = 0.6


class Query(Value):
    """A query as the two stages of a search need it. `mean_length` is that of the store's records, in terms."""

    text: str
    first_line: str
    # For the first stage, which applies idf itself.
    boosts: dict[str, float]
    # Boost times idf. They sum to 1, so a score means much the same for any query.
    weights: dict[str, float]
    # Terms that stand side by side: their worth, their text, and those of the two that have a weight.
    pairs: list[tuple[float, str, set[str]]]
    # From a mistyped word to the stored term that was searched for in its place.
    corrections: dict[str, str]
    mean_length: float
    # The words that no record holds, as they were typed, and the share of the query's worth that the rest have.
    unknown: list[str]
    known_share: float


def read_query(text: str, catalog: Catalog, *, respell: bool = False) -> Query:
    """Choose a query's most telling terms, and weigh them. With `respell`, unknown words are tried as typos."""
    first_line = text.lstrip().partition("\n")[0]
    boosts = _boosts(text, first_line)
    frequencies = catalog.frequencies(boosts)
    corrections = {}
    if respell and not all(frequencies.values()):
        from goldenfish.recall.typos import corrections_for

        corrections = corrections_for(text, catalog)
        frequencies |= catalog.frequencies(corrections.values())
        boosts = dict.fromkeys(corrections.values(), _RESPELLED * _HEADLINE_BOOST) | boosts
    size, mean_length = catalog.size_and_mean_length()
    worth = {term: boost * idf(frequencies[term], size) for term, boost in boosts.items() if frequencies[term]}
    chosen = sorted(worth, key=worth.__getitem__, reverse=True)[:MOST_TERMS]
    total = sum(worth[term] for term in chosen)
    weights = {term: worth[term] / total for term in chosen}
    return Query(
        text=text,
        first_line=first_line,
        boosts={term: boosts[term] for term in chosen},
        weights=weights,
        pairs=_adjacent_pairs(analyze(text).split(), weights),
        corrections=corrections,
        mean_length=mean_length,
        unknown=[
            word
            for word in first_line.split()
            if not any(map(frequencies.get, analyze_query(word))) and not boosts.keys().isdisjoint(analyze_query(word))
        ],
        known_share=sum(worth.values()) / (sum(b * idf(frequencies[t] or 1, size) for t, b in boosts.items()) or 1),
    )


def _boosts(text: str, first_line: str) -> dict[str, float]:
    """A term counts for a little more each time that it is repeated, and for much more in the first line."""
    headline = set(analyze_query(first_line))
    counts = Counter(analyze_query(text))
    return {term: (1 + log(n) / 2) * (_HEADLINE_BOOST if term in headline else 1) for term, n in counts.items()}


def idf(frequency: int, size: int) -> float:
    """Measure a term's rarity. Unlike Okapi's formula, this is positive even in a store of one record."""
    return log(1 + (max(size - frequency, 0) + 0.5) / (frequency + 0.5))


def _adjacent_pairs(terms: list[str], weights: dict[str, float]) -> list[tuple[float, str, set[str]]]:
    pairs = []
    for first, second in dict.fromkeys(pairwise(terms)):
        if first in weights or second in weights:
            needs = weights.keys() & (first, second)
            worth = min(weights[term] for term in needs) * (1 if len(needs) == 2 else _LOOSE_PAIR)
            pairs.append((worth, f" {first} {second} ", needs))
    return sorted(pairs, key=lambda pair: pair[0], reverse=True)[:_MOST_PAIRS]
