import subprocess
import sys
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldenfish import GoldenfishError
from goldenfish.core.records.time import local_day, parse_duration, parse_when, stamp
from goldenfish.core.text.fitting import clip, count_tokens
from tests.project import fails

NOW = datetime(2026, 3, 10, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        *[
            (day, "2026-03-01T00:00:00Z")
            for day in ("2026-03-01", "2026/03/01", "2026.3.1", "2026年3月1日", "２０２６/３/１")
        ],
        *[(day, "2026-03-01T00:00:00Z") for day in ("1 March 2026", "Mar 1st, 2026", "1-Mar-2026", " 2026-03-01 ")],
        ("13/03/2026", "2026-03-13T00:00:00Z"),
        ("03/13/2026 1:30 PM", "2026-03-13T13:30:00Z"),
        ("2026-03-01T09:30:00.250+09:00", "2026-03-01T00:30:00.250Z"),
        ("Sun, 01 Mar 2026 09:30:00 GMT", "2026-03-01T09:30:00Z"),
        ("2026年3月1日(日) 9:30", "2026-03-01T09:30:00Z"),
        ("Tues, 3 March 2026 13:30 PM", "2026-03-03T13:30:00Z"),
        ("Sun Mar 1 09:30:00 2026 +0900", "2026-03-01T00:30:00Z"),
        ("Sun Mar 01 2026 09:30:00 GMT+0900", "2026-03-01T00:30:00Z"),
        ("March 1, 2026 at 3pm", "2026-03-01T15:00:00Z"),
        ("03/03/2026", "2026-03-03T00:00:00Z"),
        ("yesterday", "2026-03-09T00:00:00Z"),
        ("3d", "2026-03-07T15:00:00Z"),
    ],
)
def test_dates_are_read_as_people_write_them(text, stored):
    assert stamp(parse_when(text, "since", NOW)) == stored


@pytest.mark.parametrize(
    "text",
    [
        *("March 2026", "2026", "2026-03", "2026年3月", "1 March", "Monday", "09:30", "March 2026 Monday"),
        *("13/03/26", "1 Mar 26", "260301", "202012", "2026/13/01", "30 February 2026"),
        *("1 March 2026 09:30 CST", "2026-03-01 09:30 JST", "1 March 2026 09:30 EST-5"),
        *("1 March 2026 5", "1 March 2026 30m", "1 March 2026 9:00 and 10:00"),
    ],
)
def test_nothing_in_a_date_is_filled_in_or_guessed(text):
    with fails("invalid_value", "is not a date"):
        parse_when(text, "since", NOW)


@given(
    st.dates(date(1000, 1, 1), date(9000, 1, 1)),
    st.sampled_from(["%Y/%m/%d", "%Y年%m月%d日", "%d %B %Y", "%a, %b %d, %Y", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"]),
)
def test_a_day_is_read_rightly_unless_it_reads_two_ways(day, spelling):
    text = day.strftime(spelling)
    if spelling in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y") and day.month != day.day <= 12:
        with fails("invalid_value", "ambiguous"):
            parse_when(text, "since")
    else:
        assert parse_when(text, "since", end_of_day=True) == parse_when(day, "since", end_of_day=True)


def test_iso_and_relative_dates_do_not_load_dateutil():
    code = (
        "import sys; from goldenfish.core.records.time import *;"
        "[parse_when(text, '', system_clock()) for text in ('2026-03-01', '2026-03-01T09:30Z', '3d', 'today')];"
        "sys.exit('dateutil' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_date_with_no_zone_is_local(monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    time.tzset()
    assert stamp(parse_when("2026-03-01", "since")) == "2026-02-28T15:00:00Z"
    assert local_day("2026-02-28T15:00:00Z") == "2026-03-01"


def test_a_date_that_reads_two_ways_is_refused_naming_the_field():
    with fails("invalid_value", "valid_from: '01/02/2026' is ambiguous"):
        parse_when("01/02/2026", "valid_from")


@pytest.mark.parametrize("text", ["", "5", "0s", "-3d", "2 fortnights", "99999999d", "nand"])
def test_a_duration_needs_a_positive_number_and_a_unit(text):
    with fails("invalid_value", "ttl"):
        parse_duration(text, "ttl")


def test_durations():
    assert [parse_duration(text, "ttl") for text in ("90s", "1.5h", "7D")] == [
        timedelta(seconds=90),
        timedelta(minutes=90),
        timedelta(days=7),
    ]


@given(st.text(max_size=30) | st.text("0123456789-/:.TZ+ dmay年月日", max_size=30))
def test_any_text_is_a_date_that_can_be_stored_or_a_clear_error(text):
    with suppress(GoldenfishError):
        assert local_day(stamp(parse_when(text, "since", NOW)))


def test_the_estimate_does_not_undercount_japanese_or_code():
    assert count_tokens("テストは失敗した") >= 8
    assert count_tokens("a[i]={x:1,y:(b|c)};") >= 12
    assert 9 <= count_tokens("the quick brown fox jumps over the lazy dog") <= 12


@given(st.text(), st.integers(0, 50))
def test_clipped_text_fits(text, tokens):
    assert count_tokens(clip(text, tokens)) <= tokens
