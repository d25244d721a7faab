"""Dates and durations: read as people type them, stored as UTC."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta

from goldenfish.errors import GoldenfishError, invalid

Clock = Callable[[], datetime]
When = str | date
Duration = str | timedelta

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_LONGEST = timedelta(days=365 * 100)
_DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}
_LAST_MOMENT_OF_DAY = timedelta(days=1, milliseconds=-1)

_YEAR_FIRST = r"(?P<year>\d{4})\s?[-/.年]\s?(?P<month>\d\d?)\s?[-/.月]\s?(?P<day>\d\d?)日?"
_YEAR_LAST = r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{4})"
_DAY_MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?[ -](?P<name>[a-z]{3,9})\.?,?[ -](?P<year>\d{4})"
_MONTH_DAY = r"(?P<name>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_TIME = (
    r"(?: ?\(\w{1,3}\))?(?:(?:t|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d(?:\.\d{1,9})?))?"
    r" ?(?P<half>am|pm)? ?(?P<zone>z|utc|gmt|[+-]\d\d:?\d\d)?)?"
)


def system_clock() -> datetime:
    return datetime.now(UTC)


def stamp(moment: datetime) -> str:
    """The stored form: UTC, to the millisecond."""
    moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="milliseconds" if moment.microsecond >= 1000 else "seconds") + "Z"


def seconds(stored: str | None) -> float:
    """A stored time as seconds since 1970, for comparing. An undated record counts as the oldest."""
    return datetime.fromisoformat(stored).timestamp() if stored else 0.0


def local_day(stored: str | None) -> str:
    return datetime.fromisoformat(stored).astimezone().date().isoformat() if stored else "undated"


def parse_duration(value: Duration, field: str) -> timedelta:
    span = value if isinstance(value, timedelta) else _duration(str(value))
    if span is None or not timedelta(0) < span <= _LONGEST:
        raise invalid(f"{field}: {value!r} is not a duration above zero", "Write it as 90s, 30m, 2h or 7d.")
    return span


def _duration(text: str) -> timedelta | None:
    text = text.strip().lower()
    number, unit = text[:-1].strip(), text[-1:]
    if unit in _UNIT_SECONDS and len(number) < 9 and number.replace(".", "", 1).isdecimal():
        return timedelta(seconds=float(number) * _UNIT_SECONDS[unit])
    return None


def parse_when(value: When, field: str, now: datetime | None = None, *, end_of_day: bool = False) -> datetime:
    """A moment in UTC. Local time is assumed unless a zone is given; `yesterday` and `3d` need `now`.

    A day with no time means its start, or with `end_of_day` its end, so that `--until today` includes today.
    """
    try:
        moment = _parse(value, field, now) if isinstance(value, str) else value
        if not isinstance(moment, date):
            raise _not_a_date(value, field)
        if not isinstance(moment, datetime):
            moment = datetime(moment.year, moment.month, moment.day)
            moment += _LAST_MOMENT_OF_DAY if end_of_day else timedelta(0)
        if not 1 < moment.year < 9999:  # the first and last years have no local time in some zones
            raise _not_a_date(value, field)
        return moment.astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise _not_a_date(value, field) from None


def _not_a_date(value: When, field: str) -> GoldenfishError:
    return invalid(
        f"{field}: {str(value)[:60]!r} is not a date", "Write it as 2026-03-01, 2026-03-01T09:30Z, yesterday or 3d."
    )


def _parse(text: str, field: str, now: datetime | None) -> date:
    if len(text) > 64:
        raise ValueError(text)
    try:
        return date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
    except ValueError:
        from unicodedata import normalize

        text = " ".join(normalize("NFKC", text).lower().split())
    if now is not None:
        if text == "now":
            return now
        if text in _DAYS_FROM_TODAY:
            return now.astimezone().date() + timedelta(days=_DAYS_FROM_TODAY[text])
        if (ago := _duration(text.removesuffix(" ago"))) is not None:
            return now - ago
    for pattern in (_YEAR_FIRST, _YEAR_LAST, _DAY_MONTH, _MONTH_DAY):
        if found := re.fullmatch(_WEEKDAY + pattern + _TIME, text):
            parts = found.groupdict()
            return _with_time(_day(parts, text, field), parts)
    raise ValueError(text)


def _day(parts: dict[str, str], text: str, field: str) -> date:
    year = int(parts["year"])
    if "name" in parts:
        return date(year, [month.startswith(parts["name"]) for month in MONTHS].index(True) + 1, int(parts["day"]))
    if "month" in parts:
        return date(year, int(parts["month"]), int(parts["day"]))
    low, high = sorted((int(parts["first"]), int(parts["second"])))
    if low != high <= 12:
        raise invalid(
            f"{field}: {text!r} is ambiguous: the day and the month can be read either way",
            f"Write {date(year, low, high)} or {date(year, high, low)}.",
        )
    return date(year, low, high)


def _with_time(day: date, parts: dict[str, str]) -> date:
    if not parts["hour"]:
        return day
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"] == "pm" else 0)
    zone = "Z" if parts["zone"] in ("z", "utc", "gmt") else parts["zone"] or ""
    return datetime.fromisoformat(f"{day}T{hour:02}:{parts['minute']}:{parts['seconds'] or '00'}{zone}")
