"""A word that no memory holds may be one slip away from a word that some do."""

from goldenfish.catalog.catalog import Catalog
from goldenfish.text.analyzer import analyze_query, stems

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_MOST_WORDS = 16
_MOST_CORRECTIONS = 3
# Short words are one slip from too many others (login, logic), so they are respelled only when nothing else matches.
_SAFE_LENGTH, _SHORTEST, _LONGEST = 6, 5, 24


def corrections_for(query: str, catalog: Catalog) -> dict[str, str]:
    """For each unknown word of a short query, the commonest stored term that is one edit from it."""
    words = [word.strip("\"'`.,:;!?()[]") for word in query.lower().split(maxsplit=_MOST_WORDS)]
    if len(words) > _MOST_WORDS:
        return {}
    known = {term for term, count in catalog.frequencies(analyze_query(query)).items() if count}
    shortest = _SAFE_LENGTH if known else _SHORTEST
    spellable = [word for word in words if word.isascii() and word.isalpha() and shortest <= len(word) <= _LONGEST]
    unknown = [
        word
        for word in spellable
        if known.isdisjoint(terms := analyze_query(word)) and terms[0] in analyze_query(query)
    ]
    found = {}
    for word in unknown[:_MOST_CORRECTIONS]:
        counts = catalog.frequencies(term for term in stems(_one_edit_from(word)) if len(term) >= _SHORTEST - 1)
        best = max(sorted(counts), key=counts.__getitem__, default="")
        if counts.get(best):
            found[word] = best
    return found


def _one_edit_from(word: str) -> set[str]:
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    near = {start + rest[1:] for start, rest in cuts} | {
        start + rest[1:2] + rest[:1] + rest[2:] for start, rest in cuts
    }
    # People seldom get the first letter wrong.
    return near | {start + letter + rest[skip:] for start, rest in cuts[1:] for letter in _LETTERS for skip in (0, 1)}
