import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldenfish.core.failures.lines import excerpt
from goldenfish.core.failures.reading import Log
from goldenfish.search.ranking.fixes import search_text
from tests.core.failures.error_samples import SAMPLES, match, python_trace, sample

NOISE = "".join(f"step {n}: compiled error_pages.py, 0 errors\n" for n in range(2000))


@pytest.mark.parametrize("tool", SAMPLES)
def test_the_failure_is_found_in_the_middle_of_a_long_log(tool):
    assert "alpha" in search_text(Log(NOISE + sample(tool) + NOISE))


@pytest.mark.parametrize("tool", ["pytest", "jest", "maven", "go test", "rustc", "gcc", "linker"])
def test_closing_remarks_and_repeats_are_not_failures(tool):
    assert len(Log(sample(tool)).failures) == 1


@pytest.mark.parametrize(
    ("tool", "frames"),
    [
        ("python", ["read_settings", "app.py"]),
        ("pytest", ["add_up", "test_totals"]),
        ("node", ["greet", "index.js"]),
        ("java", ["App.boot", "App.main"]),
        ("go panic", ["(*Page).Render", "main.main"]),
    ],
)
def test_frames_are_read_innermost_first(tool, frames):
    assert Log(sample(tool)).failures[0].functions == frames


@pytest.mark.parametrize(("tool", "name"), [("go test", "testtotals"), ("pytest", "test_totals")])
def test_failed_tests_are_named(tool, name):
    assert Log(sample(tool)).failed_tests == {name}


@pytest.mark.parametrize("text", ["connection refused on port 5432", "設定ファイルが見つかりません", "it hangs"])
def test_a_short_text_is_itself_the_failure(text):
    assert [failure.message for failure in Log(text + "\n").failures] == [text]


@pytest.mark.parametrize("log", ["", " \n", NOISE, "x" * 1_000_000], ids=len)
def test_a_log_without_a_failure_gives_none(log):
    assert Log(log).failure_line() is None


def test_a_failure_inside_one_endless_line_is_found():
    [failure] = Log("ok " * 300_000 + "ValueError: bad checksum " + "ok " * 300_000).failures
    assert failure.line.type == "ValueError"


def test_a_trace_outranks_logged_complaints():
    complaints = "".join(f"ERROR retry {n} of the upload\n" for n in range(500))
    assert [failure.line.type for failure in Log(complaints + sample("python") + complaints).failures] == ["KeyError"]


def test_many_failures_are_cut_to_the_first_and_last_few():
    names = [a + b for a in "ghijklmnop" for b in "ghijklmnop"]
    log = Log("\n".join(python_trace(f"KeyError: '{name}'", "look_up" * 50) for name in names))
    assert len(log.foremost) == 8
    assert (log.foremost[0].message, log.foremost[-1].message) == ("'gg'", "'pp'")
    assert len(search_text(log)) <= 2001


def test_search_text_leaves_out_what_varies():
    text = search_text(Log(sample("python, any class name", n=4711)))
    assert "DoesNotExist" in text
    assert "show_order" in text
    assert "4711" not in text
    assert "srv" not in text


FRAGMENTS = sorted({piece for tool in SAMPLES for line in sample(tool).split("\n") for piece in (line, *line.split())})
LOGS = st.lists(st.sampled_from(FRAGMENTS) | st.sampled_from("\n\n :'(") | st.text(max_size=4), max_size=25).map(
    "".join
)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=300)
@given(LOGS, LOGS)
def test_no_text_crashes_finding_or_matching(log, stored):
    read = Log(log)
    assert len(search_text(read)) <= 2001
    assert Log(log).failure_line() is None or read.lines
    for text in (stored, NOISE[:500] + log):
        found = match(read, text)
        assert found is None or (0 <= found.score <= 2 and found.lines)
    assert not read.failures or match(read, read.text).level == "exact"


@pytest.mark.parametrize(
    "unit",
    ["Error", "at ", "at a.b(", "[a] ", "\x1b[", "E   \n", "Caused by: ", "error: 1\n", "error: Error:1at ", "\t2"],
)
def test_long_repetitive_logs_are_handled(unit):
    log = "ValueError: " + unit * 20_000
    assert Log(log).failures[0].line.type == "ValueError"
    buried = Log(log + "\n" + sample("python import", "yaml"))
    assert match(buried, "No module named 'yaml'").level == "exact"
    assert match(buried, "No module named 'toml'") is None


def test_no_more_is_read_of_a_log_ten_times_as_long():
    words = [a + b + c for a in "ghijklmnop" for b in "ghijklmnop" for c in "ghijklmnop"]

    def log(times):
        return "".join(f"error: the {word} shard is bent\nchecked shard {n}\n" for n in range(times) for word in words)

    assert len(excerpt(log(20))) <= len(excerpt(log(2))) < 1000


@pytest.mark.parametrize(
    ("log", "line"),
    [
        (sample("python chained"), "KeyError: 'alpha'"),
        (sample("java"), "Caused by: java.lang.ClassNotFoundException: org.alpha.Driver"),
        (sample("rust panic"), 'called `Result::unwrap()` on an `Err` value: Missing("alpha")'),
        ("..F\n--- FAIL: TestTotals (0.01s)\nFAIL\n", "--- FAIL: TestTotals (0.01s)"),
        ("packing\nmake: *** [Makefile:4: pack] Error 2\n", "make: *** [Makefile:4: pack] Error 2"),
        (
            "Till.java:3: エラー: シンボルを見つけられません\nエラー1個\n",
            "Till.java:3: エラー: シンボルを見つけられません",
        ),
        ("[main 4fa31c9] fix: TypeError: no basket\n 1 file changed\n create mode 100644 errors.py\n", None),
        ('till.py:4:    print("error: no basket")\n', None),
        ("till.c:1:9: warning: unused variable 'n'\n", None),
        ("the parser now gives a clear error for bad input\n", None),
        (sample("python") + "12 passed in 0.31s\n", None),
    ],
)
def test_the_line_that_names_a_failure_is_given_and_none_for_a_success(log, line):
    assert Log(log).failure_line() == line


def test_a_run_that_is_known_to_have_failed_is_named_in_any_words():
    assert Log("the till is asleep\n").failure_line() is None
    assert Log("the till is asleep\n", whole=True).failure_line(has_failed=True) == "the till is asleep"
