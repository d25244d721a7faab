"""Reading a query: which terms to ask the index for, and what each is worth. No query is a syntax error."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from math import log
from string import ascii_letters

from goldenfish.core.records.values import Value
from goldenfish.core.text.analyzer import analyze, analyze_query
from goldenfish.search.catalog import Catalog
from goldenfish.search.keys import Selection
from goldenfish.search.ranking.wording import (
    LONGEST_SIMPLE_WORD,
    Spelling,
    corrections_for,
    default_weight,
    intent_of,
    is_everyday,
    is_framing,
    is_grammar,
    known_spellings,
    synonyms_of,
    term_weights,
    words_in,
)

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


class Query(Value):
    """A query as the two stages of a search need it. `mean_length` is that of the store's records, in terms."""

    text: str
    first_line: str
    # Whether it is short enough to have been typed.
    is_question: bool
    # What it asks for: `how` a thing is done, `why` it is so, what the user `said`, some `work`, or else "".
    intent: str
    # For the first stage, which applies idf itself.
    boosts: dict[str, float]
    # Boost times idf. They sum to 1, so a score means much the same for any query.
    weights: dict[str, float]
    # Terms that stand side by side: their worth, their text, and those of the two that have a weight.
    pairs: list[tuple[float, str, set[str]]]
    # For a term, the weights of the stored terms that mean much the same.
    synonyms: dict[str, dict[str, float]]
    # From a mistyped word to the stored term that was searched for in its place.
    corrections: dict[str, str]
    mean_length: float
    terms_in_store: float
    spellings: list[Spelling]
    # The topics that no record holds, as they were typed, and how much the lack of the gravest word matters.
    unknown: list[str]
    gravest_unknown: float
    # Each term's share of what the query is about. The shares fall short of 1 by what the unknown words have.
    topic: dict[str, float]
    word_count: float
    # Where it was put in several ways, each of them.
    wordings: Sequence["Query"] = ()


def read_query(text: str, catalog: Catalog, *, also: Sequence[str] = (), respell: bool = False) -> Query:
    """Choose a query's weightiest terms. `also` has other wordings, and `respell` tries unknown words as typos."""
    query = _read_wording(text, catalog, respell)
    if not also:
        return query
    wordings = [Query(**vars(query)), *(_read_wording(each, catalog, respell=False) for each in also)]
    # Each wording has an equal say, so a term that several have counts for more. Fusing their rankings did worse.
    weights: dict[str, float] = {}
    boosts: dict[str, float] = {}
    for each in wordings:
        weights |= {term: weights.get(term, 0.0) + share for term, share in _shares(each.weights).items()}
        boosts |= {term: boosts.get(term, 0.0) + share for term, share in _shares(each.boosts).items()}
    query.weights = _shares(_weightiest(weights))
    query.boosts = {term: boosts[term] for term in query.weights}
    query.pairs = [(worth / len(wordings), pair, needs) for each in wordings for worth, pair, needs in each.pairs]
    query.synonyms, query.wordings = {}, wordings
    return query


def _read_wording(text: str, catalog: Catalog, respell: bool) -> Query:
    first_line = text.lstrip().partition("\n")[0]
    # The start is read word by word, so it does not end in the middle of a Latin word.
    opening = text if len(text) <= _OPENING else text[:_OPENING].rstrip(ascii_letters)
    is_question = len(text) <= _LONGEST_QUESTION and first_line.strip() == text.strip()
    # In a pasted report, the identifiers are the best evidence. Duplicate bugs are found less often if they are damped.
    is_worded = is_question or not opening.isascii()
    by_form = term_weights(opening) if is_worded else {}
    intent = intent_of(first_line) if is_question else "work"
    if intent == "said":  # "what did the user say about X" is about X alone
        by_form |= dict.fromkeys(analyze("user agent say tell ask").split(), _ONLY_FRAMING)
    typed = _boosts(text, first_line, by_form)
    frequencies = catalog.frequencies(typed)
    unknown = _unknown_words(opening, frequencies, catalog)
    spellings = known_spellings(opening, catalog) if is_worded else []
    corrections = corrections_for(text, catalog) if respell and unknown else {}
    for word, _ in spellings:
        corrections.pop(word.lower(), None)
    # These terms were not typed, but may be what was meant.
    guesses = dict.fromkeys(corrections.values(), _RESPELLED * _HEADLINE_BOOST)
    for word, terms in spellings:
        guesses |= _scaled(terms, _OTHER_SPELLING * _HEADLINE_BOOST)
        if unknown.pop(word, None):  # a word that the store spells otherwise is not unknown
            typed = _scaled(terms, _HEADLINE_BOOST) | typed
    boosts = guesses | typed
    frequencies |= catalog.frequencies(boosts.keys() - frequencies.keys())
    size, mean_length = catalog.size_and_mean_length()
    worth = {term: boost * _idf(frequencies[term], size) for term, boost in boosts.items() if frequencies[term]}
    weights = _shares(_weightiest(worth))
    # A guess at a typo may find the record, but is no evidence: Sentry is one slip from "entry".
    # Nor are the pairs of characters that a short unknown word happens to share with others.
    short = (word for word in unknown if not word.isascii() and len(word) <= LONGEST_SIMPLE_WORD)
    evidence = typed.keys() - {term for word in short for term in analyze_query(word)}
    topical = (term for term in weights if term in evidence and not is_grammar(term))
    topic = {term: worth[term] * (_EVERYDAY if is_everyday(term) else 1) for term in topical}
    lacking = sum(unknown.values()) * _HEADLINE_BOOST * _idf(1, size)
    return Query(
        text=text,
        first_line=first_line,
        is_question=is_question,
        intent=intent,
        boosts={term: boosts[term] for term in weights},
        weights=weights,
        synonyms=_synonyms(typed, worth, size, catalog) if is_question else {},
        pairs=_adjacent_pairs(analyze(text).split(), weights),
        corrections=corrections,
        mean_length=mean_length,
        terms_in_store=size * mean_length,
        spellings=spellings,
        unknown=[word for word, gravity in unknown.items() if gravity > _EVERYDAY_LACK],
        gravest_unknown=max(unknown.values(), default=0.0),
        topic=_shares(topic, lacking) if topic or unknown else weights,
        word_count=sum(by_form.get(term, 1) for term in topic) + len(unknown),
    )


def _synonyms(
    boosts: dict[str, float], worth: dict[str, float], size: int, catalog: Catalog
) -> dict[str, dict[str, float]]:
    """A synonym is weighed as if it had been typed, but never above the word that was."""
    total, found = sum(worth.values()), {}
    for term, boost in boosts.items():
        counts = catalog.frequencies(synonyms_of(term) - boosts.keys())
        most = worth.get(term, _UNKNOWN_WORDS_SHARE * total)
        if stored := {other: min(most, boost * _idf(n, size)) / total for other, n in counts.items() if n and total}:
            found[term] = stored
    return found


def _weightiest(worth: dict[str, float]) -> dict[str, float]:
    return {term: worth[term] for term in sorted(worth, key=worth.__getitem__, reverse=True)[:MOST_TERMS]}


def _scaled(weights: dict[str, float], factor: float) -> dict[str, float]:
    return {term: weight * factor for term, weight in weights.items()}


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


def _idf(frequency: int, size: int) -> float:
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


def _unknown_words(text: str, frequencies: dict[str, int], catalog: Catalog) -> dict[str, float]:
    """Give each unknown word as it was typed, with its gravity. `frequencies` has the terms that were sought."""
    if text.isascii() and all(frequencies.values()):
        return {}
    words = list(dict.fromkeys(words_in(text)))
    is_japanese = any(script == "hiragana" for _, script in words)
    found: dict[str, tuple[str, float]] = {}
    for place, (word, script) in enumerate(words):
        for unknown in _unknown_in(word, script, frequencies, catalog):
            if not is_framing(unknown):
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
    if len(pairs) == 1 or len(stem) > LONGEST_SIMPLE_WORD:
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
        return _EVERYDAY_LACK if is_everyday(word) else TOPIC
    if not word.isascii() or word[0].isdecimal():
        return _ORDINARY
    if is_everyday(analyze_query(word)[0]):
        return _EVERYDAY_LACK
    has_capitals = word[1:] != word[1:].lower() or (word[0].isupper() and not is_first)
    return NAME if has_capitals or is_japanese else TOPIC
