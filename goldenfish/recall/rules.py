"""Someone who is about to do a thing needs the rules on it before any description of it."""

from collections.abc import Iterable

from goldenfish.recall.signals import Scored

# The most that a record gains. It gains half of this for one rule, and three quarters for three.
_RULE = 0.4
# As terms of the index, where "always" is `alway`.
_RULING_TERMS = (
    "must",
    "never",
    "alway",
    "avoid",
    "should",
    "shall",
    "dont",
    "do not",
    "禁止",
    "必須",
    "必ず",
    "こと",
    "しな",
)
_SHORTEST_ORDER = 5
_QUESTION_WORDS = "how what why when where which who is are does do did can should".split()  # noqa: SIM905
_JAPANESE_ORDERS = ("て", "てください", "たい")


def favour_rules(line: str, hits: Iterable[Scored]) -> None:
    if not is_order(line):
        return
    for hit in hits:
        if hit.entry.record.kind in ("fact", "decision"):
            terms = f" {hit.entry.terms[1]} "
            if rules := sum(terms.count(f" {term} ") for term in _RULING_TERMS):
                hit.factors["rule"] = 1 + _RULE * rules / (rules + 1)


def is_order(line: str) -> bool:
    """Tell a sentence that asks for work, such as "add a column to the users table", from a question or keywords."""
    if "?" in line or "？" in line:
        return False
    if not line.isascii():
        return line.rstrip("。 ").endswith(_JAPANESE_ORDERS)
    words = line.lower().split(maxsplit=_SHORTEST_ORDER)
    return len(words) >= _SHORTEST_ORDER and words[0] not in _QUESTION_WORDS
