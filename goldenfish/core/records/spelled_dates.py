"""Dates that are not in ISO form. dateutil reads them, and whatever it would have to guess is refused here."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo

from goldenfish.core.errors import invalid

# The year first, as in 2026/3/1, 2026年3月1日 and 2026년 3월 1일. The month always comes second there.
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?)(?!\d)[日일]?")
# A weekday says nothing more than the date does. Japanese puts it in brackets: 3月1日(日).
_WEEKDAY = re.compile(r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]{0,6},? |\(\w{1,3}\)(?=,? \d|T\d|$)")
# dateutil reads GMT+9 as POSIX does, nine hours behind. People and JavaScript mean nine hours ahead.
_ZONE_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT|Z) ?(?=[+-]\d)")
_NEEDLESS_PM = re.compile(r"(?<![\d:])((?:1[3-9]|2[0-3]):[\d:.]+) ?PM")
_WHOLE_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_CLOCK_TIME = re.compile(r"(?<![-+:\d])\d\d?(?::\d\d| ?[AP]\.?M)")

# dateutil takes each missing part from a default. A part was written only if it is the same under both of these.
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 15, 1))


def read_date(text: str, field: str) -> date:
    """Read a day, or a `datetime` if the text gives a time of day.

    Raises ValueError for a partial date, a two-digit year or the name of a zone other than UTC, and `invalid_value`
    where the day and the month could be either way round.
    """
    spelling = _as_dateutil_reads_it(text)
    moment = _read_whole(spelling, day_first=False)
    if _YEAR_FIRST.search(spelling):
        return moment
    other = _read_whole(spelling, day_first=True)
    if other != moment:
        raise invalid(
            f"{field}: {text!r} is ambiguous: the day and the month can be read either way",
            "Write {:%Y-%m-%d} or {:%Y-%m-%d}.".format(*sorted((moment, other))),
        )
    return moment


def _as_dateutil_reads_it(text: str) -> str:
    text = _WEEKDAY.sub("", text.upper())
    text = _YEAR_FIRST.sub(r"\1-\2-\3 ", text)
    text = _ZONE_BEFORE_OFFSET.sub("", text).replace("MZ", "M Z")  # as in 1:30PMZ
    return _NEEDLESS_PM.sub(r"\1", text)


def _read_whole(text: str, *, day_first: bool) -> date:
    from dateutil.parser import parse

    one, other = (parse(text, default=default, dayfirst=day_first, tzinfos=_zone) for default in _DEFAULTS)
    if one.date() != other.date():
        raise ValueError("a part of the date is missing")
    if f"{one.year:04}" not in _WHOLE_YEAR.findall(text):
        raise ValueError("the century is missing")
    clock_times = len(_CLOCK_TIME.findall(text))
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
