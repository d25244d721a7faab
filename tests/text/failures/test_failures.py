import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldenfish.text.failures.failures import MAX_FAILURES, find_failures, search_text
from goldenfish.text.failures.matching import match
from tests.text.failures.error_samples import SAMPLES, python_trace, sample

NOISE = "".join(f"step {n}: compiled error_pages.py, 0 errors\n" for n in range(2000))


@pytest.mark.parametrize("tool", SAMPLES)
def test_the_failure_is_found_in_the_middle_of_a_long_log(tool):
    assert "alpha" in search_text(find_failures(NOISE + sample(tool) + NOISE))


@pytest.mark.parametrize("tool", ["pytest", "jest", "maven", "go test", "rustc", "gcc", "linker"])
def test_closing_remarks_and_repeats_are_not_failures(tool):
    assert len(find_failures(sample(tool))) == 1


@pytest.mark.parametrize(
    ("tool", "frames"),
    [
        ("python", ["read_settings", "app <module>"]),
        ("pytest", ["add_up", "test_totals"]),
        ("node", ["greet", "index Object.<anonymous>"]),
        ("java", ["App.boot", "App.main"]),
        ("go panic", ["web.(*Page).Render", "main main.main"]),
        ("go test", ["TestTotals"]),
    ],
)
def test_frames_are_read_innermost_first(tool, frames):
    assert find_failures(sample(tool))[0].path.own_frames == frames


@pytest.mark.parametrize("text", ["connection refused on port 5432", "設定ファイルが見つかりません", "it hangs"])
def test_a_short_text_is_itself_the_failure(text):
    assert [failure.message for failure in find_failures(text + "\n")] == [text]


@pytest.mark.parametrize("log", ["", " \n", NOISE, "x" * 1_000_000], ids=len)
def test_a_log_without_a_failure_gives_none(log):
    assert find_failures(log) == []


def test_a_failure_inside_one_endless_line_is_found():
    [failure] = find_failures("ok " * 300_000 + "ValueError: bad checksum " + "ok " * 300_000)
    assert failure.type == "ValueError"


def test_a_trace_outranks_logged_complaints():
    complaints = "".join(f"ERROR retry {n} of the upload\n" for n in range(500))
    assert [failure.type for failure in find_failures(complaints + sample("python") + complaints)] == ["KeyError"]


def test_many_failures_are_cut_to_the_first_and_last_few():
    names = [a + b for a in "ghijklmnop" for b in "ghijklmnop"]
    failures = find_failures("\n".join(python_trace(f"KeyError: '{name}'", "look_up" * 50) for name in names))
    assert len(failures) == MAX_FAILURES
    assert (failures[0].message, failures[-1].message) == ("'gg'", "'pp'")
    assert len(search_text(failures)) <= 1000


def test_search_text_leaves_out_what_varies():
    text = search_text(find_failures(sample("python, any class name", n=4711)))
    assert "DoesNotExist" in text
    assert "show_order" in text
    assert "4711" not in text
    assert "srv" not in text


FRAGMENTS = sorted({piece for tool in SAMPLES for line in sample(tool).split("\n") for piece in (line, *line.split())})
LOGS = st.lists(st.sampled_from(FRAGMENTS) | st.sampled_from("\n\n :'(") | st.text(max_size=4), max_size=25).map(
    "".join
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(LOGS, LOGS)
def test_no_text_crashes_finding_or_matching(log, stored):
    failures = find_failures(log)
    search_text(failures)
    for text in (stored, log, NOISE[:500] + log):
        match(failures, text)


@pytest.mark.parametrize(
    "unit",
    ["Error", "at ", "at a.b(", "[a] ", "\x1b[", "E   \n", "Caused by: ", "error: 1\n", "error: Error:1at ", "\t2"],
)
def test_long_repetitive_logs_are_handled(unit):
    log = "ValueError: " + unit * 20_000
    assert find_failures(log)[0].type == "ValueError"
    buried = find_failures(log + "\n" + sample("python import", "yaml"))
    assert match(buried, "No module named 'yaml'").level == "exact"
    assert match(buried, "No module named 'toml'") is None
