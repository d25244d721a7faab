"""A date that a query names favours what was written then."""

from collections.abc import Iterable
from datetime import date
from itertools import groupby, pairwise
from unicodedata import normalize

from goldenfish.core.records.time import MONTHS
from goldenfish.search.ranking.signals import Scored

# A year, a month and a day. A zero stands for a part that was not given.
Period = tuple[int, int, int]

# The factor for a record that was written in the period.
_NAMED_DATE = 3.0
# What happened on a day is often written down some days after.
_DAYS_TOLD_LATE = 7
# A date further into a line than this belongs to pasted text, not to the question.
_SEARCHED = 300
# Other numbers of four digits are ports, sizes and ids.
_FIRST_YEAR, _LAST_YEAR = 1970, 2099
# The longest date has this many words after its first: 2026 年 3 月 1 日.
_WORDS_AHEAD = 5
_PREPOSITIONS = ("in", "during")
# Each month by its first three letters, its first four ("sept") and its whole name.
_MONTH_NUMBERS = {name[:size]: number for number, name in enumerate(MONTHS, 1) for size in (3, 4, None)}


def favour_named_period(line: str, hits: Iterable[Scored]) -> None:
    if period := named_period(line):
        for hit in hits:
            if (created_at := hit.entry.record.created_at) and is_written_in(period, created_at):
                hit.factors["date"] = _NAMED_DATE


def is_written_in(period: Period, created_at: str) -> bool:
    """Tell whether a record was written in the period, or within a few days after it."""
    written = date.fromisoformat(created_at[:10]).toordinal()
    days = map(date.fromordinal, range(max(1, written - _DAYS_TOLD_LATE), written + 1))
    year, month, day = period
    return any(year in (0, each.year) and month in (0, each.month) and day in (0, each.day) for each in days)


def named_period(line: str) -> Period | None:
    """Find the first date in a line: 2026-03-01, 2026年3月, 3月1日, 8 May 2023, May 8th, in May, in 2023."""
    words = _date_words(line[:_SEARCHED])
    # A date beside a clock time is the stamp on a log line, and says nothing of when the answer was written.
    if any(a.isdecimal() and sign == ":" and b.isdecimal() for (a, sign), (_, b) in pairwise(pairwise(words))):
        return None
    padded = ["", *words, *[""] * _WORDS_AHEAD]
    for at in range(len(words)):
        before, word, *after = padded[at : at + 2 + _WORDS_AHEAD]
        if word in _MONTH_NUMBERS:
            period = _from_month_name(before, word, after, line)
        else:
            period = _from_year(before, word, after) or _from_japanese_month(word, after)
        if period:
            return period
    return None


def _from_year(before: str, word: str, after: list[str]) -> Period | None:
    """Read 2026-03-01, 2026/3, 2026年3月1日, 2026年 or "in 2026"."""
    year = _year(word)
    if not year:
        return None
    if after[0] in ("-", "/", "年") and (month := _month(after[1])):
        has_day = after[2] in ("-", "/") or after[4] == "日"
        return (year, month, _day(after[3]) if has_day else 0)
    return (year, 0, 0) if before in _PREPOSITIONS or after[0] == "年" else None


def _from_japanese_month(word: str, after: list[str]) -> Period | None:
    """Read 3月 or 3月1日."""
    if after[0] == "月" and (month := _month(word)):
        return (0, month, _day(after[1]) if after[2] == "日" else 0)
    return None


def _from_month_name(before: str, word: str, after: list[str], line: str) -> Period | None:
    """Read 8 May 2023, May 8th or "in May". A name alone is no date, since "may" and "march" are also verbs."""
    day = _day(before) or _day(after[0])
    year = _year(after[0]) or _year(after[1])
    is_verb = word == "may" and "May" not in line  # as in "python 3 may fail"
    if year or before in _PREPOSITIONS or (day and not is_verb):
        return (year, _MONTH_NUMBERS[word], day)
    return None


def _date_words(line: str) -> list[str]:
    """Cut a line into runs of digits, letters or other signs, without what only pads a date ("th of", commas)."""
    runs = groupby(normalize("NFKC", line).lower(), _class_of)
    words = ["".join(run) for kind, run in runs if kind not in " ,"]
    return [word for word in words if word not in ("st", "nd", "rd", "th", "of")]


def _class_of(character: str) -> str:
    if "0" <= character <= "9":
        return "0"
    return "a" if "a" <= character <= "z" else character


def _year(word: str) -> int:
    return _number(word, _FIRST_YEAR, _LAST_YEAR)


def _month(word: str) -> int:
    return _number(word, 1, 12)


def _day(word: str) -> int:
    return _number(word, 1, 31)


def _number(word: str, lowest: int, highest: int) -> int:
    """Return the number that a word spells, or 0 if it spells none in the range."""
    return int(word) if word.isdecimal() and lowest <= int(word) <= highest else 0
