"""Reading a query: which terms to ask the index for, and what each is worth. No query is a syntax error."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from copy import copy
from itertools import groupby, pairwise
from math import log
from string import ascii_letters

from goldenfish.core.text.analyzer import analyze, analyze_query, words_in
from goldenfish.search.catalog import Catalog
from goldenfish.search.keys import Selection
from goldenfish.search.ranking import wording

# More terms than this found no more duplicates of a bug, and cost time.
MOST_TERMS = 32
_MOST_PAIRS = 32
# What comes after this many characters is pasted text, in which unknown words are to be expected.
_OPENING = 300
# A question is typed on one line, in at most so many characters.
_LONGEST_QUESTION = 200
# A query's first line says what it is about, and the rest is evidence. Duplicate bugs hit@10: 0.62 without, 0.67 with.
_HEADLINE_BOOST = 3.0
# What "my dog" is worth beside "guide dog".
_LOOSE_PAIR = 0.5
# What a corrected word, and another spelling of a word, are worth beside one as it was typed.
_RESPELLED, _OTHER_SPELLING = 0.6, 0.5
# The most of a query that a synonym can stand for, where no record has the word itself.
_UNKNOWN_WORDS_SHARE = 0.3
# An everyday word may be rare in a technical store, and still says little of what a question is about.
_EVERYDAY = 0.5
_ONLY_FRAMING = 0.15

# How much it matters that no memory has a word, in units of the store's rarest word.
# A question that names something is nearly always about that.
NAME, TOPIC, _ORDINARY, _EVERYDAY_LACK = 6.0, 2.0, 1.0, 0.5
# A shorter number is a count or part of a version, where a longer one may be a port, a status or an issue.
_SHORTEST_NUMBER = 3
_SHORTEST_WITHOUT_VOWEL = 3
# The record that matches a word's pairs best nearly always has the word, if any has. Only otherwise are more read.
_RECORDS_READ = (1, 40)

_Weights = dict[str, float]


class Query:
    """A query as the two stages of a search need it. With `respell`, unknown words are also tried as typos."""

    # Where it was put in several ways, each of them.
    wordings: Sequence["Query"] = ()

    def __init__(self, text: str, catalog: Catalog, *, respell: bool = False) -> None:
        self.text, self.first_line = text, text.lstrip().partition("\n")[0]
        # Whether it is short enough to have been typed.
        self.is_question = len(text) <= _LONGEST_QUESTION and self.first_line.strip() == text.strip()
        self.intent = wording.intent_of(self.first_line) if self.is_question else "work"
        # The number of records in the store, and of terms in one.
        self.size, self.mean_length = catalog.size_and_mean_length()

        # The start is read word by word, so it does not end in the middle of a Latin word.
        opening = text if len(text) <= _OPENING else text[:_OPENING].rstrip(ascii_letters)
        # In a pasted report, the identifiers are the best evidence. Duplicate bugs are found less if they are damped.
        worded = opening if self.is_question or not opening.isascii() else ""
        by_form = wording.term_weights(worded)
        if self.intent == "said":  # "what did the user say about X" is about X alone
            by_form |= dict.fromkeys(analyze("user agent say tell ask").split(), _ONLY_FRAMING)
        typed = _boosts(text, self.first_line, by_form)
        frequencies = catalog.frequencies(typed)
        unknown = _unknown_words(opening, frequencies, catalog)

        self.spellings = wording.known_spellings(worded, catalog)
        guesses: _Weights = {}
        for word, terms in self.spellings:
            guesses |= _scaled(terms, _OTHER_SPELLING * _HEADLINE_BOOST)
            if unknown.pop(word, None):  # a word that the store spells otherwise is not unknown
                typed = _scaled(terms, _HEADLINE_BOOST) | typed
        # The topics that no record holds, as they were typed, and how much the lack of the gravest word matters.
        self.unknown = [word for word, gravity in unknown.items() if gravity > _EVERYDAY_LACK]
        self.gravest_unknown = max(unknown.values(), default=0.0)
        # From a mistyped word to the stored term that is searched for in its place.
        self.corrections = wording.corrections_for(text, self.unknown, frequencies, catalog) if respell else {}
        boosts = dict.fromkeys(self.corrections.values(), _RESPELLED * _HEADLINE_BOOST) | guesses | typed

        frequencies |= catalog.frequencies(boosts.keys() - frequencies.keys())
        worth = {term: boost * self._idf(frequencies[term]) for term, boost in boosts.items() if frequencies[term]}
        # Boost times idf. They sum to 1, so a score means much the same for any query.
        self.weights = _shares(_weightiest(worth))
        # For the first stage, which applies idf itself.
        self.boosts = {term: boosts[term] for term in self.weights}
        # Terms that stand side by side: their worth, their text, and those of the two that have a weight.
        self.pairs = _adjacent_pairs(analyze(text).split(), self.weights)
        # For a term, the weights of the stored terms that mean much the same.
        self.synonyms = self._synonyms(typed, worth, catalog) if self.is_question and worth else {}

        # A guess at a typo may find the record, but is no evidence: Sentry is one slip from "entry".
        # Nor are the pairs of characters that a short unknown word happens to share with others.
        short = (word for word in unknown if not word.isascii() and len(word) <= wording.LONGEST_SIMPLE_WORD)
        evidence = typed.keys() - {term for word in short for term in analyze_query(word)}
        topical = (term for term in self.weights if term in evidence and not wording.is_grammar(term))
        topic = {term: worth[term] * (_EVERYDAY if wording.is_everyday(term) else 1) for term in topical}
        lacking = sum(unknown.values()) * _HEADLINE_BOOST * self._idf(1)
        # Each term's share of what the query is about. The shares fall short of 1 by what the unknown words have.
        self.topic = _shares(topic, lacking) if topic or unknown else self.weights
        self.word_count = sum(by_form.get(term, 1) for term in topic) + len(unknown)

    def add_wordings(self, others: list["Query"]) -> None:
        """Give each wording an equal say, so a term that several have counts for more. Fusing rankings did worse."""
        self.wordings = wordings = [copy(self), *others]
        weights: _Weights = defaultdict(float)
        boosts: _Weights = defaultdict(float)
        for each in wordings:
            for term, share in _shares(each.boosts).items():
                weights[term] += each.weights[term]
                boosts[term] += share
        self.weights = _shares(_weightiest(weights))
        self.boosts = {term: boosts[term] for term in self.weights}
        self.pairs = [(worth / len(wordings), pair, needs) for each in wordings for worth, pair, needs in each.pairs]
        self.synonyms = {}

    def _synonyms(self, boosts: _Weights, worth: _Weights, catalog: Catalog) -> dict[str, _Weights]:
        """A synonym is weighed as if it had been typed, but never above the word that was."""
        total, found = sum(worth.values()), {}
        for term, boost in boosts.items():
            counts = catalog.frequencies(wording.synonyms_of(term) - boosts.keys())
            most = worth.get(term, _UNKNOWN_WORDS_SHARE * total)
            found[term] = {other: min(most, boost * self._idf(n)) / total for other, n in counts.items() if n}
        return found

    def _idf(self, frequency: int) -> float:
        """Measure a term's rarity. Unlike Okapi's formula, this is positive even in a store of one record."""
        return log(1 + (max(self.size - frequency, 0) + 0.5) / (frequency + 0.5))


def _weightiest(worth: _Weights) -> _Weights:
    return {term: worth[term] for term in sorted(worth, key=worth.__getitem__, reverse=True)[:MOST_TERMS]}


def _scaled(weights: _Weights, factor: float) -> _Weights:
    return {term: weight * factor for term, weight in weights.items()}


def _boosts(text: str, first_line: str, by_form: _Weights) -> _Weights:
    """A term counts for a little more each time that it is repeated, and for much more in the first line."""
    headline = set(analyze_query(first_line))
    boosts = {}
    for term, count in Counter(analyze_query(text)).items():
        weight = by_form.get(term) or (wording.ACROSS_SCRIPTS if wording.is_grammar(term) else 1)
        boosts[term] = weight * (1 + log(count) / 2) * (_HEADLINE_BOOST if term in headline else 1)
    return boosts


def _shares(worth: _Weights, lacking: float = 0.0) -> _Weights:
    total = sum(worth.values()) + lacking
    return {term: value / total for term, value in worth.items()}


def _adjacent_pairs(terms: list[str], weights: _Weights) -> list[tuple[float, str, set[str]]]:
    pairs = []
    for first, second in dict.fromkeys(pairwise(terms)):
        if first in weights or second in weights:
            needs = weights.keys() & (first, second)
            worth = min(weights[term] for term in needs) * (1 if len(needs) == 2 else _LOOSE_PAIR)
            pairs.append((worth, f" {first} {second} ", needs))
    return sorted(pairs, key=lambda pair: pair[0], reverse=True)[:_MOST_PAIRS]


def _unknown_words(text: str, frequencies: dict[str, int], catalog: Catalog) -> _Weights:
    """Give each unknown word as it was typed, with its gravity. `frequencies` has the terms that were sought."""
    if text.isascii() and all(frequencies.values()):
        return {}
    words = list(dict.fromkeys(words_in(text)))
    is_japanese = any(script == "hiragana" for _, script in words)
    found: dict[str, tuple[str, float]] = {}
    for place, (word, script) in enumerate(words):
        for unknown in _unknown_in(word, script, frequencies, catalog):
            if not wording.is_framing(unknown):
                gravity = _gravity(unknown, script, is_first=place == 0, is_japanese=is_japanese)
                found.setdefault(unknown.lower(), (unknown, gravity))
    return dict(found.values())


def _unknown_in(word: str, script: str, frequencies: dict[str, int], catalog: Catalog) -> list[str]:
    """Give the word if it is unknown. A run of kanji may be several words, and gives those of them that are."""
    terms = analyze_query(word)
    if script == "hiragana" or not terms or not frequencies.keys() >= set(terms):  # grammar, or a stop word
        return []
    if script == "kanji":
        return _unknown_kanji(word, frequencies)
    if script == "spaced":
        is_known = _is_known_spaced(word, terms, frequencies)
    elif script == "katakana":
        is_known = _is_known_katakana(word, frequencies, catalog)
    else:  # a Korean word ends in a particle, so one known pair is enough
        is_known = any(frequencies[term] for term in terms if len(term) > 1) or len(word) == 1
    return [] if is_known else [word]


def _unknown_kanji(run: str, frequencies: dict[str, int]) -> list[str]:
    """Find two or more characters in a row that are in no known pair."""
    known_pairs = {at for at in range(len(run) - 1) if frequencies[run[at : at + 2]]}
    groups = groupby(range(len(run)), lambda at: known_pairs.isdisjoint((at - 1, at)))
    stretches = ["".join(run[at] for at in places) for is_unknown, places in groups if is_unknown]
    return [stretch for stretch in stretches if len(stretch) > 1]


def _is_known_katakana(word: str, frequencies: dict[str, int], catalog: Catalog) -> bool:
    """Katakana has few pairs, so a store may have all those of a short word, such as カート, in other words.

    A longer word is often a compound of known ones. A final long vowel, as in サーバー, may be left out.
    """
    stem = word.removesuffix("ー") if len(word) > _SHORTEST_WITHOUT_VOWEL else word
    pairs = analyze_query(stem)
    if not all(frequencies.get(pair) for pair in pairs):
        return False
    if len(pairs) == 1 or len(stem) > wording.LONGEST_SIMPLE_WORD:
        return True
    in_a_row = f" {' '.join(pairs)} "
    for count in _RECORDS_READ:
        entries, has_more = catalog.candidates(dict.fromkeys(pairs, 1.0), Selection(), count)
        if any(in_a_row in f" {terms} " for entry in entries for terms in entry.terms):
            return True
        if not has_more:
            break
    return False


def _is_known_spaced(word: str, terms: list[str], frequencies: dict[str, int]) -> bool:
    whole, *parts = terms
    if frequencies[whole] or (word.isdecimal() and len(word) < _SHORTEST_NUMBER):
        return True
    # `read_block` is known where its parts are, but GitLab is no kind of git.
    is_made_of_words = bool(parts) and ("_" in word or not word[0].isupper())
    return is_made_of_words and all(frequencies[part] and (len(part) > 1 or part.isdecimal()) for part in parts)


def _gravity(word: str, script: str, *, is_first: bool, is_japanese: bool) -> float:
    if script in ("katakana", "kanji"):
        return _EVERYDAY_LACK if wording.is_everyday(word) else TOPIC
    if not word.isascii() or word[0].isdecimal():
        return _ORDINARY
    if wording.is_everyday(analyze_query(word)[0]):
        return _EVERYDAY_LACK
    has_capitals = word[1:] != word[1:].lower() or (word[0].isupper() and not is_first)
    return NAME if has_capitals or is_japanese else TOPIC
