"""A date that a query names favours what was written then."""

from collections.abc import Iterable
from datetime import date
from itertools import groupby, pairwise
from unicodedata import normalize

from goldenfish.recall.signals import Scored
from goldenfish.records.time import MONTHS

# A year, a month and a day. A zero stands for a part that was not given.
Period = tuple[int, int, int]

_NAMED_DATE = 3.0
# What happened on a day is often written down some days after.
_DAYS_TOLD_LATE = 7
_MONTH_NUMBERS = {name[:size]: number for number, name in enumerate(MONTHS, 1) for size in (3, 4, 9)}


def favour_named_period(line: str, hits: Iterable[Scored]) -> None:
    if period := named_period(line):
        for hit in hits:
            if (created_at := hit.entry.record.created_at) and is_written_in(period, created_at):
                hit.factors["date"] = _NAMED_DATE


def is_written_in(period: Period, created_at: str) -> bool:
    written = date.fromisoformat(created_at[:10]).toordinal()
    days = map(date.fromordinal, range(max(1, written - _DAYS_TOLD_LATE), written + 1))
    year, month, day = period
    return any(year in (0, each.year) and month in (0, each.month) and day in (0, each.day) for each in days)


def named_period(line: str) -> Period | None:
    """The first date in a line: 2026-03-01, 2026年3月, 3月1日, 8 May 2023, May 8th, in May, in 2023."""
    words = _date_words(line[:300])
    # A date beside a clock time is the stamp on a log line, and says nothing of when the answer was written.
    if any(a.isdecimal() and sign == ":" and b.isdecimal() for (a, sign), (_, b) in pairwise(pairwise(words))):
        return None
    for at, word in enumerate(words):
        before, after = words[at - 1] if at else "", [*words[at + 1 : at + 5], "", "", "", ""]
        if (year := _year(word)) and after[0] in ("-", "/", "年") and (month := _number(after[1], 12)):
            has_day = after[2] in ("-", "/") or words[at + 5 : at + 6] == ["日"]
            return (year, month, _number(after[3], 31) if has_day else 0)
        if after[0] == "月" and (month := _number(word, 12)):
            return (0, month, _number(after[1], 31) if after[2] == "日" else 0)
        if month := _MONTH_NUMBERS.get(word, 0):
            day = _number(before, 31) or _number(after[0], 31)
            year = _year(after[0]) or _year(after[1])
            # "May" and "march" are also verbs: "python 3 may fail".
            if year or before in ("in", "during") or (day and (word != "may" or "May" in line)):
                return (year, month, day)
        elif year and (before in ("in", "during") or after[0] == "年"):
            return (year, 0, 0)
    return None


def _date_words(line: str) -> list[str]:
    """Runs of digits, runs of letters and single other signs, without what only pads a date (the "th of", commas)."""
    words: list[str] = []
    for kind, run in groupby(
        normalize("NFKC", line).lower(), lambda c: "0" if "0" <= c <= "9" else "a" if "a" <= c <= "z" else c
    ):
        if kind not in " ,":
            words.append("".join(run))
    return [word for word in words if word not in ("st", "nd", "rd", "th", "of")]


def _number(word: str, highest: int) -> int:
    return int(word) if word.isdecimal() and int(word) <= highest else 0


def _year(word: str) -> int:
    return year if (year := _number(word, 2099)) >= 1970 else 0
