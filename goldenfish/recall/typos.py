"""A word that no memory holds may be one slip away from a word that some do."""

from goldenfish.catalog.catalog import Catalog
from goldenfish.recall.everyday_words import is_everyday
from goldenfish.text.analyzer import analyze_query, stems

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
# A longer query is pasted text, not typed. Each correction looks up some hundreds of spellings.
_MOST_WORDS = 16
_MOST_CORRECTIONS = 3
# Short words are one slip from too many others (login, logic), so they are respelled only when nothing else matches.
_SAFE_LENGTH, _SHORTEST, _LONGEST = 6, 5, 24


def corrections_for(query: str, catalog: Catalog) -> dict[str, str]:
    """For each unknown word of a short query, find the commonest stored term that is one edit from it."""
    found = {}
    for word in _unknown_words(query, catalog)[:_MOST_CORRECTIONS]:
        counts = catalog.frequencies(term for term in stems(_one_edit_from(word)) if len(term) >= _SHORTEST - 1)
        best = max(sorted(counts), key=counts.__getitem__, default="")
        if counts.get(best):
            found[word] = best
    return found


def _unknown_words(query: str, catalog: Catalog) -> list[str]:
    """List the words of a query that no record holds, and that are plain enough to respell."""
    words = [word.strip("\"'`.,:;!?()[]") for word in query.lower().split(maxsplit=_MOST_WORDS)]
    if len(words) > _MOST_WORDS:
        return []
    searched = analyze_query(query)  # this leaves out the stop words
    known = {term for term, count in catalog.frequencies(searched).items() if count}
    shortest = _SAFE_LENGTH if known else _SHORTEST
    unknown = []
    for word in words:
        if word.isascii() and word.isalpha() and shortest <= len(word) <= _LONGEST:
            terms = analyze_query(word)
            if terms[0] in searched and known.isdisjoint(terms) and not is_everyday(terms[0]):
                unknown.append(word)
    return unknown


def _one_edit_from(word: str) -> set[str]:
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    dropped = {start + rest[1:] for start, rest in cuts}
    swapped = {start + rest[1:2] + rest[:1] + rest[2:] for start, rest in cuts}
    # People seldom get the first letter wrong.
    inserted = {start + letter + rest for start, rest in cuts[1:] for letter in _LETTERS}
    replaced = {start + letter + rest[1:] for start, rest in cuts[1:] for letter in _LETTERS}
    return dropped | swapped | inserted | replaced
