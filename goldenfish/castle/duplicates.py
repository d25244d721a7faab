"""True near-duplicates: the same words in the same order, but for capitals, width, spacing, stops and filler.

A similarity score cannot tell a harmless extra word from a changed name, number or negation, so none is used.
"""

from collections.abc import Container, Hashable
from unicodedata import normalize

from goldenfish.catalog.keys import NEGATIONS
from goldenfish.records.kinds import Record
from goldenfish.records.time import seconds

_FILLER = frozenset(("a", "an", "the", "please", "really", "actually"))
_FIRST_WIDTH_FORM = "\uff00"
_WIDE_STOPS = str.maketrans("", "", "`、。")


def duplicate_groups(records: list[Record], proven: Container[str]) -> list[list[Record]]:
    """Return the groups of two or more duplicates, each with the record to keep first.

    That is one with a ref, a pin or feedback (its id is in `proven`), or else the oldest.
    """
    groups: dict[object, list[Record]] = {}
    for record in records:
        groups.setdefault(likeness(record), []).append(record)

    def best_first(record: Record) -> tuple[bool, bool, bool, float, str]:
        return not record.ref, not record.pinned, record.id not in proven, seconds(record.created_at), record.id

    return [sorted(group, key=best_first) for group in groups.values() if _can_be_merged(group)]


def _can_be_merged(group: list[Record]) -> bool:
    """Records with two different refs stay apart, however alike: their author means them to be two."""
    return len(group) > 1 and len({record.ref for record in group} - {None}) <= 1


def likeness(record: Record) -> Hashable:
    """Return what two records have in common if they are duplicates."""
    setting = (record.kind, record.scope, record.valid_from, record.valid_until, getattr(record, "status", None))
    return setting, tuple((name, _wording(text)) for name, text in record.parts())


def _wording(text: str) -> str:
    if not text.isascii():
        # Only full-width and half-width forms are folded. NFKC on the rest would make x² into x2.
        text = "".join(normalize("NFKC", sign) if sign >= _FIRST_WIDTH_FORM else sign for sign in text)
    words = [_plain(word) for word in normalize("NFC", text).translate(_WIDE_STOPS).split()]
    return " ".join(word for word in words if word not in _FILLER)


def _plain(word: str) -> str:
    """Drop a word's capital and the stop after it, except where they carry meaning: `MB`, `-V`, `A`, `..`, `No,`."""
    bare = word.rstrip(".,;!")
    if any(map(str.isalnum, bare)) and bare.lower() not in NEGATIONS:
        word = bare
    is_capitalised = word.istitle() and word[0].isalpha() and len(word) > 1
    return word.lower() if is_capitalised else word
