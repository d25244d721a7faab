"""Dates as people write them in a document's fields and sentences."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from unicodedata import normalize

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.time import MONTHS, parse_when, stamp

_IN_GERMAN = "januar februar märz april mai juni juli august september oktober november dezember"
_GERMAN_MONTHS = dict(zip(_IN_GERMAN.split(), MONTHS, strict=True))
_MONTH = rf"(?<![a-z])(?:{'|'.join((*MONTHS, 'sept', *(month[:3] for month in MONTHS)))})\.?"
_DAY = r"(?<!\d)\d\d?(?:st|nd|rd|th|\.)?"
_YEAR = r"(?<!\d)[12]\d{3}(?!\d)"
# A whole day. It is searched for in lower-case text.
_DATE = re.compile(
    rf"{_YEAR} ?[-/.年년] ?\d\d? ?[-/.月월] ?\d\d?(?!\d)[日일]?|(?<![\d.])\d\d?[-/.]\d\d?[-/.]{_YEAR}"
    rf"|{_DAY}[ -](?:of )?{_MONTH},?[ -]{_YEAR}|{_MONTH} {_DAY},? {_YEAR}"
)
_NAMED_MONTH = re.compile(rf"({_MONTH}),? ({_YEAR})")
_NUMBERED_MONTH = re.compile(rf"({_YEAR}) ?[-/年년] ?(0?[1-9]|1[0-2])[月월]?")
_DOTTED = re.compile(rf"(?<![\d.])(\d\d?)\.(\d\d?)\.({_YEAR})")
# What starts a remark after a date, as in "2026-03-01 (revised in May)".
_REMARK = re.compile(r"[(;·|→]| [-–—] |,? (?:last )?(?:updated|revised|amended)")
_LONGEST_SEARCHED = 2000


def field_date(wording: str, *, is_german: bool = False) -> str:
    """Read a field's date into the stored form. Raises `invalid_value` for one that would have to be guessed."""
    line = _spelled_plainly(wording.strip().partition("\n")[0], is_german)
    text = _REMARK.split(line, 1)[0].strip(" \t*_`.[]\\-") or wording
    if month := _NAMED_MONTH.fullmatch(text):
        text = f"1 {month[1]} {month[2]}"
    elif month := _NUMBERED_MONTH.fullmatch(text):
        text = f"{month[1]}-{month[2]}-1"
    try:
        return _moment(text)
    except GoldenfishError:
        day = _DATE.search(text)
        if not day or ":" in text[day.end() :]:  # with a time of day, it is the time or its zone that is in doubt
            raise
        return _moment(day[0])


def dates_in(text: str, *, is_german: bool = False) -> Iterator[str]:
    """Yield the days that a text names and that need no guess, in the stored form."""
    for found in _DATE.finditer(_spelled_plainly(text, is_german)):
        with suppress(GoldenfishError):
            yield _moment(found[0])


def date_if_clear(wording: str) -> str | None:
    with suppress(GoldenfishError):
        return field_date(wording) if wording else None
    return None


def _spelled_plainly(text: str, is_german: bool) -> str:
    text = normalize("NFKC", text[:_LONGEST_SEARCHED]).lower()
    text = re.sub(r"\w+", lambda word: _GERMAN_MONTHS.get(word[0], word[0]), text)
    # German always puts the day first.
    return _DOTTED.sub(r"\3-\2-\1", text) if is_german else text


def _moment(text: str) -> str:
    moment = parse_when(text, "date")
    if moment != parse_when(text, "date", end_of_day=True):  # a bare day: noon keeps it the same day in every zone
        day = moment.astimezone()
        moment = datetime(day.year, day.month, day.day, 12, tzinfo=UTC)
    return stamp(moment)
