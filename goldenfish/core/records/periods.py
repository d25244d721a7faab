"""Periods that are named from today, such as "last week" or 「先週」. They follow the local calendar."""

import re
from datetime import date, datetime, time, timedelta
from unicodedata import normalize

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
