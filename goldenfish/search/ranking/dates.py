"""A date that a query names favours what was written then."""

import re
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple
from unicodedata import normalize

from goldenfish.core.records.time import MONTHS
from goldenfish.search.ranking.signals import Scored

# The factor for a record that was written then.
_NAMED_DATE = 3.0
# What happened on a day is often written down some days after.
_DAYS_TOLD_LATE = 7
# A date further into a line than this belongs to pasted text, not to the question.
_SEARCHED = 300

# Each month by its first three letters, its first four ("sept") and its whole name.
_MONTH_NUMBERS = {name[:size]: number for number, name in enumerate(MONTHS, 1) for size in (3, 4, None)}
# Other numbers of four digits are ports, sizes and ids.
_YEAR = r"(?<!\d)(?P<year>19[7-9]\d|20\d\d)(?!\d)"
_MONTH = r"(?<!\d)(?P<month>1[0-2]|0?[1-9])(?!\d)"
_DAY = r"(?<!\d)(?P<day>3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?(?!\d)"
_NAME = rf"\b(?P<month>{'|'.join(_MONTH_NUMBERS)})\b"
# A month's name alone is no date, since "may" and "march" are also verbs, as in "python 3 may fail".
_NOT_THE_VERB = r"(?!(?-i:may)\b(?![ ,]+\d{4}))"
_DATES = (
    rf"{_YEAR}[-/年]{_MONTH}月?(?:[-/]?{_DAY}日?)?",
    rf"{_MONTH}月(?:{_DAY}日)?",
    rf"{_DAY} (?:of )?{_NOT_THE_VERB}{_NAME}(?:,? {_YEAR})?",
    rf"{_NOT_THE_VERB}{_NAME},? {_DAY}(?:,? {_YEAR})?",
    rf"{_NAME},? (?:of )?{_YEAR}",
    rf"\b(?:in|during) {_NAME}",
    rf"(?:\b(?:in|during) |(?=\d{{4}}年)){_YEAR}年?",
)


class NamedDate(NamedTuple):
    """A zero stands for a part that was not given. `words` named it, and `rest` is the line without them."""

    year: int
    month: int
    day: int
    words: str
    rest: str

    def covers(self, day: date) -> bool:
        return self.year in (0, day.year) and self.month in (0, day.month) and self.day in (0, day.day)


def favour_named_date(line: str, hits: Iterable[Scored]) -> None:
    if not (named := named_date(line)):
        return
    for hit in hits:
        written = date.fromisoformat((hit.entry.record.created_at or "0001-01-01")[:10]).toordinal()
        if any(named.covers(date.fromordinal(day)) for day in range(max(1, written - _DAYS_TOLD_LATE), written + 1)):
            hit.factors["date"] = _NAMED_DATE


def named_date(line: str) -> NamedDate | None:
    """Find a date in a line: 2026-03-01, 2026年3月, 3月1日, 8 May 2023, May 8th, in May, in 2023."""
    line = normalize("NFKC", line[:_SEARCHED])
    # Most queries are spared the compiling of the patterns. A date beside a clock time is the stamp on a log line.
    may_have_one = re.search(r"\d{4}|月", line) or _MONTH_NUMBERS.keys() & re.findall("[a-z]+", line.lower())
    if not may_have_one or re.search(r"\d:\d", line):
        return None
    for pattern in _DATES:
        if found := re.search(pattern, line, re.IGNORECASE | re.ASCII):
            parts = (found.groupdict().get(name) or "0" for name in ("year", "month", "day"))
            year, month, day = (_MONTH_NUMBERS.get(part.lower()) or int(part) for part in parts)
            return NamedDate(year, month, day, found[0], line.replace(found[0], " ", 1))
    return None
