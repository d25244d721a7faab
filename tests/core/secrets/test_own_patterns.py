import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldenfish.core.secrets import own_patterns
from goldenfish.core.secrets.own_patterns import pattern_problem
from goldenfish.core.secrets.redaction import Redactor
from tests.core.secrets.made_up import redact
from tests.project import fails, holders

EMAIL = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
# This pattern would take years over this text.
SLOW, TRAP = "(a|aa)+$", "a" * 90 + "!"


def test_extra_patterns_redact_but_never_eat_a_marker():
    once, labels = redact("ann@example.com ABCDEFGH password=hunter2", [EMAIL, "[A-Z]{8}"])
    assert once == "[REDACTED:custom] [REDACTED:custom] password=[REDACTED:password]"
    assert labels == ["custom", "password"]
    assert redact(once, [EMAIL, "[A-Z]{8}"]) == (once, [])


@pytest.mark.parametrize(
    "pattern",
    [
        EMAIL,
        r"\b[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}\b",
        r"\S+@\S+\.\S+",
        r"[\w.]+@(?:[a-z0-9-]+\.)+[a-z]{2,}",
        r"(\+\d{1,3}[- ]?)?\(?\d{2,4}\)?[- ]?\d{2,4}[- ]?\d{4}",
        r"(?:\d{1,3}\.){3}\d{1,3}",
        r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        r"(['\"])acme-\w+\1",
        r"(?i)(?:acme|corp)-\w+",
    ],
)
def test_ordinary_patterns_are_usable(pattern):
    assert pattern_problem(pattern) is None


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("(", "not a valid"),
        ("a{99999999999999999999}", "not a valid"),
        ("a*", "empty"),
        (r"\b", "empty"),
        ("a" * 501, "longer than"),
        ("(a{1000}){1000}", "too large"),
        ("(?x)(a{1000}) {1000}", "too large"),
        ("(" * 30 + "a" + "+)" * 30, "too deeply nested"),
    ],
)
def test_unusable_patterns_are_refused_with_a_reason(pattern, reason):
    assert reason in pattern_problem(pattern)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text("ab()|*+?{2,}\\1.^$=!<:-", max_size=12))
def test_any_pattern_gets_a_verdict(pattern):
    if pattern_problem(pattern) is None:
        cleaned, labels = redact("ab" * 5, [pattern])
        assert labels == (["custom"] if cleaned != "ab" * 5 else [])


def test_a_pattern_sees_through_colour_codes():
    assert redact("\x1b[1mann\x1b[0m@example.com!", [EMAIL])[0] == "\x1b[1m[REDACTED:custom]!"


@pytest.fixture
def short_limit(project, monkeypatch):
    monkeypatch.setattr(own_patterns, "LIMIT_SECONDS", 0.05)
    project.configure(f"redact.patterns = ['{SLOW}']")


def test_a_write_that_reaches_the_limit_is_refused_and_stores_nothing(project, memory, short_limit):
    memory.learn.fact("walrus")
    before = project.files()
    for write in (memory.learn.fact, memory.tasks.add, memory.turns.add, memory.notes.add):
        with fails("refused", f"`{SLOW}` passed its time limit"):
            write(TRAP)
    assert project.files() == before


def test_after_one_time_out_no_other_text_is_tried_or_let_through(short_limit):
    redactor = Redactor([SLOW])
    for text in (TRAP, "harmless"):
        with fails("refused", SLOW):
            redactor("text", text)


def test_texts_that_each_stay_under_the_limit_share_it(short_limit):
    redactor = Redactor([SLOW])
    with fails("refused", SLOW):
        for _ in range(10_000):
            redactor("text", "a" * 19 + "!")


def test_an_import_that_reaches_the_limit_is_refused_whole(project, short_limit):
    rows = [{"kind": "fact", "text": text} for text in ("walrus", *(f"{TRAP} {n}" for n in range(200)))]
    done = project.run("import", project.write("rows.jsonl", rows), "--json", status=1)
    assert (SLOW in done.out, holders(project, TRAP), holders(project, "walrus")) == (True, [], [])


def test_doctor_names_a_pattern_that_reaches_the_limit(project, memory):
    memory.learn.fact(TRAP)
    project.configure(f"redact.patterns = ['{SLOW}']")
    assert SLOW in project.run("doctor", "--json", status=1).out


@pytest.mark.parametrize(
    ("setting", "call"), [("", "learn.fact('walrus')"), ("redact.patterns = ['x+']", "recall('walrus')")]
)
def test_the_regex_package_is_loaded_only_to_run_a_pattern(project, setting, call):
    project.configure(setting)
    script = f"import sys, goldenfish; goldenfish.Memory.open('.').{call}; print('regex' in sys.modules)"
    assert project.run("-c", script, program=sys.executable).out == "False\n"
