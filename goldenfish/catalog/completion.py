"""Finishing a word that is still being typed, from the terms that records hold."""

from collections import Counter
from typing import TYPE_CHECKING
from unicodedata import combining, normalize

from goldenfish.catalog.catalog import Catalog
from goldenfish.catalog.in_memory import InMemory
from goldenfish.text.analyzer import analyze

if TYPE_CHECKING:
    from goldenfish.catalog.index import Index

_SHORTEST_START = 2
_MOST_COMPLETIONS = 3
# A word that is nearly whole has passed the end of its term: "migrati" is on its way to the term "migrat".
_LONGEST_ENDING, _SHORTEST_STEM = 4, 4
# A term is not always its own term ("releas" gives "relea"), but it is that of itself with one of these.
_ENDINGS = ("", "e", "ed", "ing")


def completed(text: str, catalog: Catalog) -> str:
    """Give a query whose last word is joined by the commoner words that it starts, or replaced if it is unknown."""
    start = _last_word(text)
    if len(start) < _SHORTEST_START:
        return text
    plain = "".join(letter for letter in normalize("NFKD", start.casefold()) if not combining(letter))
    counts = _terms_starting(plain, catalog) or _terms_starting(start.lower(), catalog)
    as_typed = _frequency(analyze(start), catalog)
    terms = [term for term, count in counts.most_common(_MOST_COMPLETIONS) if count > as_typed]
    if as_typed:
        return " ".join([text, *map(_word_for, terms)])
    terms = terms or _stems_within(plain, catalog)
    return text.removesuffix(start) + " ".join(map(_word_for, terms)) if terms else text


def _last_word(text: str) -> str:
    """Give the letters and digits at the very end. Scripts that are written without spaces need no finishing."""
    start = len(text)
    while start and text[start - 1].isalnum() and text[start - 1] < "\u0e00":
        start -= 1
    return text[start:]


def _frequency(term: str, catalog: Catalog) -> int:
    return catalog.frequencies([term])[term]


def _terms_starting(start: str, catalog: Catalog) -> Counter[str]:
    counts: Counter[str] = Counter()
    for shelf in catalog.shelves:
        counts.update(shelf.ask(lambda reader: _counts_in(reader, start)))
    counts.update(_counts_in(catalog.overlay, start))
    return counts


def _counts_in(reader: "Index | InMemory", start: str) -> dict[str, int]:
    if not isinstance(reader, InMemory):
        return dict(reader.tantivy.searcher().terms_with_prefix("text", start, limit=_MOST_COMPLETIONS))
    terms = (term for entry in reader.entries.values() for term in set(" ".join(entry.terms).split()))
    return Counter(term for term in terms if term.startswith(start))


def _stems_within(word: str, catalog: Catalog) -> list[str]:
    stems = [word[:-cut] for cut in range(1, _LONGEST_ENDING + 1) if len(word) - cut >= _SHORTEST_STEM]
    return [stem for stem in stems if _frequency(stem, catalog)][:1]


def _word_for(term: str) -> str:
    return next((term + ending for ending in _ENDINGS if analyze(term + ending) == term), term)
