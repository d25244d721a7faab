"""The words of a query that no memory has, and how much the lack of each one matters."""

from itertools import groupby

from goldenfish.catalog.catalog import Catalog
from goldenfish.catalog.keys import Selection
from goldenfish.recall.everyday_words import is_everyday, is_everyday_japanese
from goldenfish.recall.wording import LONGEST_SIMPLE_WORD, is_framing, words_in
from goldenfish.text.analyzer import analyze_query

# A word's gravity is in units of the store's rarest word. A question that names something is nearly always about that.
NAME, TOPIC, _ORDINARY, _EVERYDAY = 6.0, 2.0, 1.0, 0.5
# A shorter number is a count or part of a version, where a longer one may be a port, a status or an issue.
_SHORTEST_NUMBER = 3
_SHORTEST_WITHOUT_VOWEL = 3
# The record that matches a word's pairs best nearly always has the word, if any has. Only otherwise are more read.
_RECORDS_READ = (1, 40)


def unknown_words(text: str, frequencies: dict[str, int], catalog: Catalog) -> dict[str, float]:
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
        return _EVERYDAY if is_everyday_japanese(word) else TOPIC
    if not word.isascii() or word[0].isdecimal():
        return _ORDINARY
    if is_everyday(analyze_query(word)[0]):
        return _EVERYDAY
    has_capitals = word[1:] != word[1:].lower() or (word[0].isupper() and not is_first)
    return NAME if has_capitals or is_japanese else TOPIC
