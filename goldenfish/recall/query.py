"""Reading a query: which terms to ask the index for, and what each is worth. No query is a syntax error."""

from collections import Counter
from itertools import pairwise
from math import log

from goldenfish.catalog.catalog import Catalog
from goldenfish.recall.everyday_words import is_everyday, is_everyday_japanese
from goldenfish.recall.spellings import Spelling, known_spellings
from goldenfish.recall.unknown import unknown_words
from goldenfish.recall.wording import LONGEST_SIMPLE_WORD, default_weight, is_grammar, term_weights
from goldenfish.records.values import Value
from goldenfish.text.analyzer import analyze, analyze_query

# More terms than this found no more duplicates of a bug, and cost time.
MOST_TERMS = 32
_MOST_PAIRS = 32
# What comes after this many characters is pasted text, in which unknown words are to be expected.
_OPENING = 300
# A question is typed on one line, in at most so many characters.
_LONGEST_QUESTION = 200
_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
# A query's first line says what it is about, and the rest is evidence. Duplicate bugs hit@10: 0.62 without, 0.67 with.
_HEADLINE_BOOST = 3.0
# What "my dog" is worth beside "guide dog".
_LOOSE_PAIR = 0.5
# What a corrected word, and another spelling of a word, are worth beside one as it was typed.
_RESPELLED, _OTHER_SPELLING = 0.6, 0.5
# An everyday word may be rare in a technical store, and still says little of what a question is about.
_EVERYDAY = 0.5


class Query(Value):
    """A query as the two stages of a search need it. `mean_length` is that of the store's records, in terms."""

    text: str
    first_line: str
    # Whether it is short enough to have been typed.
    is_question: bool
    # For the first stage, which applies idf itself.
    boosts: dict[str, float]
    # Boost times idf. They sum to 1, so a score means much the same for any query.
    weights: dict[str, float]
    # Terms that stand side by side: their worth, their text, and those of the two that have a weight.
    pairs: list[tuple[float, str, set[str]]]
    # From a mistyped word to the stored term that was searched for in its place.
    corrections: dict[str, str]
    mean_length: float
    terms_in_store: float
    spellings: list[Spelling]
    # The words that no record holds, as they were typed, and the gravity of the one that matters most.
    unknown: list[str]
    gravest_unknown: float
    # Each term's share of what the query is about. The shares fall short of 1 by what the unknown words have.
    topic: dict[str, float]
    word_count: float


def read_query(text: str, catalog: Catalog, *, respell: bool = False) -> Query:
    """Choose a query's most telling terms, and weigh them. With `respell`, unknown words are tried as typos."""
    first_line, opening = text.lstrip().partition("\n")[0], _opening(text)
    is_question = len(text) <= _LONGEST_QUESTION and first_line.strip() == text.strip()
    # In a pasted report, the identifiers are the best evidence. Duplicate bugs are found less often if they are damped.
    is_worded = is_question or not opening.isascii()
    by_form = term_weights(opening) if is_worded else {}
    typed = _boosts(text, first_line, by_form)
    frequencies = catalog.frequencies(typed)
    unknown = unknown_words(opening, frequencies, catalog)
    spellings = known_spellings(opening, catalog) if is_worded else []
    corrections = _corrections(text, catalog, spellings) if respell and unknown else {}
    # A word that the store spells otherwise is not unknown: that spelling takes its place.
    for spelling in spellings:
        if unknown.pop(spelling.word, None):
            typed = _scaled(spelling.weights, _HEADLINE_BOOST) | typed
    boosts = _guesses(spellings, corrections) | typed
    frequencies |= catalog.frequencies(boosts.keys() - frequencies.keys())
    size, mean_length = catalog.size_and_mean_length()
    worth = {term: boost * idf(frequencies[term], size) for term, boost in boosts.items() if frequencies[term]}
    chosen = sorted(worth, key=worth.__getitem__, reverse=True)[:MOST_TERMS]
    weights = _shares({term: worth[term] for term in chosen})
    # A guess at a typo may find the record, but is no evidence: Sentry is one slip from "entry".
    # Nor are the pairs of characters that a short unknown word happens to share with others.
    by_chance = {
        term
        for word in unknown
        if not word.isascii() and len(word) <= LONGEST_SIMPLE_WORD
        for term in analyze_query(word)
    }
    evidence = typed.keys() - by_chance
    telling = {term: _telling(term) for term in chosen if term in evidence and not is_grammar(term)}
    topic = {term: worth[term] * factor for term, factor in telling.items()}
    lacking = sum(unknown.values()) * _HEADLINE_BOOST * idf(1, size)
    return Query(
        text=text,
        first_line=first_line,
        is_question=is_question,
        boosts={term: boosts[term] for term in chosen},
        weights=weights,
        pairs=_adjacent_pairs(analyze(text).split(), weights),
        corrections=corrections,
        mean_length=mean_length,
        terms_in_store=size * mean_length,
        spellings=spellings,
        unknown=list(unknown),
        gravest_unknown=max(unknown.values(), default=0.0),
        topic=_shares(topic, lacking) if topic or unknown else weights,
        word_count=sum(by_form.get(term, 1) for term in topic) + len(unknown),
    )


def _telling(term: str) -> float:
    return _EVERYDAY if is_everyday(term) or is_everyday_japanese(term) else 1.0


def _corrections(text: str, catalog: Catalog, spellings: list[Spelling]) -> dict[str, str]:
    from goldenfish.recall.typos import corrections_for

    spelled_otherwise = {spelling.word.lower() for spelling in spellings}
    return {word: term for word, term in corrections_for(text, catalog).items() if word not in spelled_otherwise}


def _guesses(spellings: list[Spelling], corrections: dict[str, str]) -> dict[str, float]:
    """Give the boosts of terms that were not typed, but may be what was meant."""
    guesses = dict.fromkeys(corrections.values(), _RESPELLED * _HEADLINE_BOOST)
    for spelling in spellings:
        guesses |= _scaled(spelling.weights, _OTHER_SPELLING * _HEADLINE_BOOST)
    return guesses


def _scaled(weights: dict[str, float], factor: float) -> dict[str, float]:
    return {term: weight * factor for term, weight in weights.items()}


def _opening(text: str) -> str:
    """Give the start of a query, which is read word by word. It does not end in the middle of a Latin word."""
    return text if len(text) <= _OPENING else text[:_OPENING].rstrip(_LETTERS)


def _boosts(text: str, first_line: str, by_form: dict[str, float]) -> dict[str, float]:
    """A term counts for a little more each time that it is repeated, and for much more in the first line."""
    headline = set(analyze_query(first_line))
    return {
        term: (by_form.get(term) or default_weight(term))
        * (1 + log(n) / 2)
        * (_HEADLINE_BOOST if term in headline else 1)
        for term, n in Counter(analyze_query(text)).items()
    }


def _shares(worth: dict[str, float], lacking: float = 0.0) -> dict[str, float]:
    total = sum(worth.values()) + lacking
    return {term: value / total for term, value in worth.items()}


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
