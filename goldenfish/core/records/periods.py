"""Times that a question names: a period counted from today, such as "last week" or 「先週」, or a date.

Periods follow the local calendar.
"""

import re
from datetime import date, datetime, time, timedelta
from unicodedata import normalize

from goldenfish.core.records.time import MONTHS
from goldenfish.core.records.values import Value

# Each is put into English first.
_JAPANESE = {
    "一昨日|おととい": "2 days ago", "昨日|きのう": "yesterday", "今日|本日": "today", "先々週": "2 weeks ago",
    "先週": "last week", "今週": "this week", "先々月": "2 months ago", "先月": "last month", "今月": "this month",
    "去年|昨年": "last year", "今年": "this year",
    r"(\d{1,3})日前": r"\1 days ago", r"(\d{1,3})週間前": r"\1 weeks ago",
    r"(\d{1,3})[かヶカヵケ]月前": r"\1 months ago",
    r"(?:過去|直近|ここ)(\d{1,3})日間?": r"past \1 days", r"(?:過去|直近|ここ)(\d{1,3})週間": r"past \1 weeks",
    r"(?:過去|直近|ここ)(\d{1,3})[かヶカヵケ]月間?": r"past \1 months",
}  # fmt: skip
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "couple of": 2, "few": 4}
_COUNT = rf"\d{{1,3}}|{'|'.join(_COUNTS)}"
_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}
_UNIT = "|".join(_DAYS)
# "The last week of a trial" is no date, and nor is a name in code or a word in quotes.
_PERIOD = (
    r"(?ia)(?<![\w.`\"/-])(?:(?P<since>since) |(?:from|in|during|over) )?(?:(?P<day>today|yesterday)"
    rf"|(?P<which>this|last) (?P<unit>week|month|year)|(?P<ago>{_COUNT}) (?P<ago_unit>{_UNIT})s? ago"
    rf"|(?:the last|(?:the )?past|last(?= (?:{_COUNT}) )) (?:(?P<past>{_COUNT}) )?(?P<past_unit>(?!day\b){_UNIT})s?)"
    r"(?![\w(`\"/-]| of )(?:'s)?(?P<onward> ?(?:から|以降))?"
)
# Compiling those takes a millisecond for each language, which a query with none of these is spared.
_SIGNS, _JAPANESE_SIGNS = ("day", "week", "month", "year"), (*"日週月年", "おととい", "きのう")
_LONGEST_QUESTION = 200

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


class Period(Value):
    """From `since` to `until`, in seconds. `words` named it, and `rest` is the text without them."""

    since: float
    until: float
    words: str
    rest: str


def named_period(text: str, now: datetime) -> Period | None:
    """A longer text than a question may well have such words for other reasons."""
    if len(text) > _LONGEST_QUESTION or "\n" in text.strip():
        return None
    words = None
    text = normalize("NFKC", text)
    if any(sign in text for sign in _JAPANESE_SIGNS):
        for japanese, english in _JAPANESE.items():
            if not words and (named := re.search(japanese, text)):
                words, text = named[0], text.replace(named[0], f" {named.expand(english)} ", 1)
    found = re.search(_PERIOD, text) if any(sign in text.lower() for sign in _SIGNS) else None
    if not found:
        return None
    first, after = _days(found, now.astimezone().date())
    since, until = (datetime.combine(day, time()).timestamp() for day in (first, after))
    until = now.timestamp() if found["since"] or found["onward"] else until - 0.001
    rest = f"{text[: found.start()]} {text[found.end() :]}".strip()
    return Period(since=since, until=until, words=words or found[0], rest=rest)


def _days(found: re.Match[str], today: date) -> tuple[date, date]:
    """Give the first day, and the day after the last."""
    if found["past_unit"]:
        days = _count(found["past"] or "1") * _DAYS[found["past_unit"].lower()]
        return today - timedelta(days=days), today + timedelta(days=1)
    unit = (found["unit"] or found["ago_unit"] or "day").lower()
    is_previous = (found["day"] or found["which"] or "").lower() in ("yesterday", "last")
    back = _count(found["ago"]) if found["ago"] else int(is_previous)
    if unit == "day":
        return today - timedelta(days=back), today - timedelta(days=back - 1)
    if unit == "week":  # some begin a week on Monday and some on Sunday, so it covers both
        starts = [today - timedelta(weeks=back, days=days) for days in (today.weekday(), today.isoweekday() % 7)]
        return min(starts), max(starts) + timedelta(weeks=1)
    if unit == "year":
        return date(today.year - back, 1, 1), date(today.year - back + 1, 1, 1)
    month = 12 * today.year + today.month - 1 - back
    return date(month // 12, month % 12 + 1, 1), date((month + 1) // 12, (month + 1) % 12 + 1, 1)


def _count(word: str) -> int:
    return _COUNTS.get(word.lower()) or int(word)


class NamedDate(Value):
    """A zero stands for a part that was not given. `words` named it, and `rest` is the line without them."""

    year: int
    month: int
    day: int
    words: str
    rest: str

    def covers(self, day: date) -> bool:
        return self.year in (0, day.year) and self.month in (0, day.month) and self.day in (0, day.day)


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
            return NamedDate(year=year, month=month, day=day, words=found[0], rest=line.replace(found[0], " ", 1))
    return None
