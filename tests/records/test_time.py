import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldenfish import GoldenfishError
from goldenfish.records.time import local_day, parse_duration, parse_when, stamp
from goldenfish.text.tokens import clip, count_tokens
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
        ("yesterday", "2026-03-09T00:00:00Z"),
        ("3d", "2026-03-07T15:00:00Z"),
    ],
)
def test_dates_are_read_as_people_write_them(text, stored):
    assert stamp(parse_when(text, "since", NOW)) == stored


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
