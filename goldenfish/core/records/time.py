"""Dates and durations: read as people type them, stored as UTC."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from unicodedata import normalize

from goldenfish.core.errors import invalid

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
# No date is longer, and no duration has more digits. Longer text is refused unread.
_LONGEST_DATE = 64
_MOST_DIGITS = 8

# The year first, as in 2026/3/1, 2026年3月1日 and 2026년 3월 1일. The month always comes second there.
_YEAR_FIRST = r"(?<!\d)(\d{4}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?)(?!\d)[日일]?"
# A weekday says nothing more than the date does. Japanese puts it in brackets: 3月1日(日).
_WEEKDAY = r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]{0,6},? |\(\w{1,3}\)(?=,? \d|T\d|$)"
# dateutil reads GMT+9 as POSIX does, nine hours behind. People and JavaScript mean nine hours ahead.
_ZONE_BEFORE_OFFSET = r"(?:UTC|GMT|Z) ?(?=[+-]\d)"
_NEEDLESS_PM = r"(?<![\d:])((?:1[3-9]|2[0-3]):[\d:.]+) ?PM"
_WHOLE_YEAR = r"(?<!\d)\d{4}(?!\d)"
_CLOCK_TIME = r"(?<![-+:\d])\d\d?(?::\d\d| ?[AP]\.?M)"

# dateutil takes each missing part from a default. A part was written only if it is the same under both of these.
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 15, 1))


def system_clock() -> datetime:
    return datetime.now(UTC)


def stamp(moment: datetime) -> str:
    """Write a moment as it is stored: in UTC, to the millisecond."""
    moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="milliseconds" if moment.microsecond >= 1000 else "seconds") + "Z"


def seconds(stored: str | None) -> float:
    """A stored time as seconds since 1970, for comparing. An undated record counts as the oldest."""
    return datetime.fromisoformat(stored).timestamp() if stored else 0.0


def local_day(stored: str | None) -> str:
    return datetime.fromisoformat(stored).astimezone().date().isoformat() if stored else "undated"


def local_minute(stored: str | None) -> str:
    try:
        return datetime.fromtimestamp(seconds(stored)).strftime("%Y-%m-%d %H:%M") if stored else ""
    except (ValueError, OverflowError, OSError):  # a year that this system's clock lacks
        return (stored or "")[:10]


def parse_duration(value: Duration, field: str, *, may_be_zero: bool = False) -> timedelta:
    span = value if isinstance(value, timedelta) else _duration(str(value))
    if may_be_zero and span == timedelta(0):
        return span
    if span is None or not timedelta(0) < span <= _LONGEST:
        raise invalid(f"{field}: {value!r} is not a duration above zero", "Write it as 90s, 30m, 2h or 7d.")
    return span


@lru_cache(maxsize=32)  # recall asks for the half-life once for each candidate
def _duration(text: str) -> timedelta | None:
    text = text.strip().lower()
    number, unit = text[:-1].strip(), text[-1:]
    if unit in _UNIT_SECONDS and len(number) <= _MOST_DIGITS and number.replace(".", "", 1).isdecimal():
        return timedelta(seconds=float(number) * _UNIT_SECONDS[unit])
    return None


def parse_when(value: When, field: str, now: datetime | None = None, *, end_of_day: bool = False) -> datetime:
    """Read a moment, and return it in UTC. It is local time unless it gives a zone. `yesterday` and `3d` need `now`.

    A day with no time means its start, or with `end_of_day` its end, so that `--until today` includes today.
    """
    try:
        moment = _parse(value, field, now) if isinstance(value, str) else value
        if not isinstance(moment, date):
            raise ValueError(value)
        if not isinstance(moment, datetime):
            moment = datetime(moment.year, moment.month, moment.day)
            if end_of_day:
                moment += _LAST_MOMENT_OF_DAY
        if not 1 < moment.year < 9999:  # the first and last years have no local time in some zones
            raise ValueError(value)
        return moment.astimezone(UTC)
    except (ValueError, ArithmeticError, OSError):
        hint = "Write it as 2026-03-01, 2026-03-01T09:30Z, yesterday or 3d."
        raise invalid(f"{field}: {str(value)[:60]!r} is not a date", hint) from None


def _parse(text: str, field: str, now: datetime | None) -> date:
    if len(text) > _LONGEST_DATE:
        raise ValueError(text)
    try:
        return _from_iso(text)
    except ValueError:
        text = " ".join(normalize("NFKC", text).lower().split())
    with suppress(ValueError):
        return _from_iso(text.upper())
    if now and (moment := _from_now(text, now)):
        return moment
    return _spelled_date(text, field)


def _from_iso(text: str) -> date:
    return date.fromisoformat(text) if len(text) <= len("YYYY-MM-DD") else datetime.fromisoformat(text)


def _from_now(text: str, now: datetime) -> date | None:
    if text == "now":
        return now
    if text in _DAYS_FROM_TODAY:
        return now.astimezone().date() + timedelta(days=_DAYS_FROM_TODAY[text])
    ago = _duration(text.removesuffix(" ago"))
    return None if ago is None else now - ago


def _spelled_date(text: str, field: str) -> date:
    """Have dateutil read a day that is not in ISO form, or a `datetime`. What it would have to guess is refused.

    Raises ValueError for a partial date, a two-digit year or the name of a zone other than UTC, and `invalid_value`
    where the day and the month could be either way round.
    """
    spelling = re.sub(_YEAR_FIRST, r"\1-\2-\3 ", re.sub(_WEEKDAY, "", text.upper()))
    spelling = re.sub(_ZONE_BEFORE_OFFSET, "", spelling).replace("MZ", "M Z")  # as in 1:30PMZ
    spelling = re.sub(_NEEDLESS_PM, r"\1", spelling)
    moment = _read_whole(spelling, day_first=False)
    other = moment if re.search(_YEAR_FIRST, spelling) else _read_whole(spelling, day_first=True)
    if other != moment:
        raise invalid(
            f"{field}: {text!r} is ambiguous: the day and the month can be read either way",
            "Write {:%Y-%m-%d} or {:%Y-%m-%d}.".format(*sorted((moment, other))),
        )
    return moment


def _read_whole(text: str, *, day_first: bool) -> date:
    from dateutil.parser import parse

    one, other = (parse(text, default=default, dayfirst=day_first, tzinfos=_zone) for default in _DEFAULTS)
    if one.date() != other.date():
        raise ValueError("a part of the date is missing")
    if f"{one.year:04}" not in re.findall(_WHOLE_YEAR, text):
        raise ValueError("the century is missing")
    clock_times = len(re.findall(_CLOCK_TIME, text))
    if clock_times == 1 and one == other:
        return one
    if clock_times == 0 and (one.timetz(), other.timetz()) == tuple(default.time() for default in _DEFAULTS):
        return one.date()
    raise ValueError("a number is neither part of the date nor one time of day")


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    """Accept an offset or UTC. Other names mean different zones in different places: CST is Chicago and Shanghai."""
    if name in ("UTC", "GMT", "Z") and not offset:
        return UTC
    if name:
        raise ValueError("the zone is unknown")
    return None if offset is None else timezone(timedelta(seconds=offset))
