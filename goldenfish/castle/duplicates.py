"""True near-duplicates: the same words in the same order, but for capitals, width, spacing, stops and filler.

A similarity score cannot tell a harmless extra word from a changed name, number or negation, so none is used.
"""

from collections.abc import Container
from unicodedata import normalize

from goldenfish.catalog.keys import NEGATIONS
from goldenfish.records.kinds import Record
from goldenfish.records.time import seconds

_FILLER = frozenset(("a", "an", "the", "please", "really", "actually"))
_WIDE_STOPS = str.maketrans("", "", "`、。")


def duplicate_groups(records: list[Record], proven: Container[str]) -> list[list[Record]]:
    """Groups of two or more, the one to keep first: one with a ref, a pin or feedback, or else the oldest."""
    groups: dict[object, list[Record]] = {}
    for record in records:
        wording = tuple((name, _wording(text)) for name, text in record.parts())
        setting = (record.kind, record.scope, record.valid_from, record.valid_until, getattr(record, "status", None))
        groups.setdefault((setting, wording), []).append(record)
    # Two keys of the caller's are two records, however alike.
    alike = [group for group in groups.values() if len(group) > 1 and len({each.ref for each in group} - {None}) < 2]
    return [
        sorted(
            group,
            key=lambda each: (not each.ref, not each.pinned, each.id not in proven, seconds(each.created_at), each.id),
        )
        for group in alike
    ]


def _wording(text: str) -> str:
    narrow = (
        "".join(normalize("NFKC", sign) if sign >= "\uff00" else sign for sign in text) if not text.isascii() else text
    )
    words = [_plain(word) for word in normalize("NFC", narrow).translate(_WIDE_STOPS).split()]
    return " ".join(word for word in words if word not in _FILLER)


def _plain(word: str) -> str:
    """A word without its capital or the stop after it. `MB`, `-V`, `plan A`, `..` and `No,` mean what they are."""
    bare = word.rstrip(".,;!")
    bare = bare if any(map(str.isalnum, bare)) and bare.lower() not in NEGATIONS else word
    return bare.lower() if bare.istitle() and bare[0].isalpha() and len(bare) > 1 else bare
