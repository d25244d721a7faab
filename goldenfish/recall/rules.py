"""Someone who is about to do a thing needs the rules on it before any description of it."""

from collections.abc import Iterable

from goldenfish.recall.documents import document_of
from goldenfish.recall.signals import Scored
from goldenfish.records.kinds import Record

# The most that a record gains by its wording: half of this for one rule, and three quarters for three.
_RULE = 0.4
# Any long text says "must" somewhere, so its rules are counted for each stretch of this length.
_TERMS_IN_A_SECTION = 200
_AMONG_RULES = 1.2
_RULE_FILES = ("agents.md", "claude.md", "gemini.md", "contributing", "instructions", "rules")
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
_JAPANESE_ORDERS = ("て", "てください")


def favour_rules(line: str, hits: Iterable[Scored]) -> None:
    if not is_order(line):
        return
    for hit in hits:
        if hit.entry.record.kind in ("fact", "decision") and "commit" not in hit.factors:
            factor = _for_wording(hit.entry.terms[1]) * _for_place(hit.entry.record)
            if factor > 1:
                hit.factors["rule"] = factor


def _for_wording(terms: str) -> float:
    spaced = f" {terms} "
    rules = sum(spaced.count(f" {term} ") for term in _RULING_TERMS)
    sections = max(1, spaced.count(" ") / _TERMS_IN_A_SECTION)
    return 1 + _RULE * rules / (rules + sections)


def _for_place(record: Record) -> float:
    """A pinned record is a rule, and so is whatever stands in a file of instructions."""
    path = document_of(record).lower()
    return _AMONG_RULES if record.pinned or any(name in path for name in _RULE_FILES) else 1


def is_order(line: str) -> bool:
    """Tell a sentence that asks for work, such as "add a column to the users table", from a question or keywords."""
    if "?" in line or "？" in line:
        return False
    if not line.isascii():
        return any(sentence.rstrip().endswith(_JAPANESE_ORDERS) for sentence in line.split("。"))
    words = line.lower().split(maxsplit=_SHORTEST_ORDER)
    return len(words) >= _SHORTEST_ORDER and words[0] not in _QUESTION_WORDS
