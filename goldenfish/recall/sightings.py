"""Where a query's terms stand in a text. For a few terms, this is many times faster than analysing all of it."""

from collections.abc import Iterable, Iterator
from itertools import islice

from goldenfish.text.analyzer import analyze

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
