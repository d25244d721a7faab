"""True near-duplicates: the same words in the same order, but for case, width, spacing, punctuation and filler.

A similarity score cannot tell a harmless extra word from a changed name, number or negation, so none is used.
"""

import re
from unicodedata import normalize

from goldenfish.records.kinds import Record
from goldenfish.records.time import seconds

_FILLER = frozenset(("a", "an", "the", "please", "just", "simply", "really", "actually", "that"))
# A word keeps the punctuation inside it (1.5, a/b, don't), and an operator, flag or sign counts as a word.
_WORD = r"--?\w[\w-]*|[./~]*\w+(?:[.,:/'-]\w+)*/?|[<>=!]=|[<>=+*%&|^$@#/\\]|!(?=\w)"


def duplicate_groups(records: list[Record]) -> list[list[Record]]:
    """Groups of two or more, each with the record to keep first: a pinned one, or else the oldest."""
    groups: dict[object, list[Record]] = {}
    for record in records:
        wording = tuple((name, _wording(text)) for name, text in record.parts())
        setting = (record.kind, record.scope, record.valid_from, record.valid_until, getattr(record, "status", None))
        groups.setdefault((setting, wording), []).append(record)
    # Two keys of the caller's are two records, however alike.
    alike = [group for group in groups.values() if len(group) > 1 and len({each.ref for each in group} - {None}) < 2]
    return [
        sorted(group, key=lambda each: (not each.ref, not each.pinned, seconds(each.created_at), each.id))
        for group in alike
    ]


def _wording(text: str) -> str:
    words = re.findall(_WORD, normalize("NFKC", text))
    # "A" may be a name, and a flag's case is its meaning.
    kept = [
        word if word[0] == "-" else word.casefold() for word in words if word == "A" or word.casefold() not in _FILLER
    ]
    return "".join(f" {word} " if word.isascii() else word for word in kept) or text
