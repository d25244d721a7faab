"""The ways in which the output of real commands misleads: shared closing lines, logged errors and unknown shapes."""

import pytest

from goldenfish.core.failures.reading import Log
from goldenfish.search.ranking.fixes import matches
from tests.core.failures.error_samples import level, python_trace, sample

GO_LOGGING = """=== RUN   {test}
    setup_test.go:9: opened a scratch ledger with two accounts
    ledger_test.go:31: {message}
--- FAIL: {test} (0.01s)
FAIL
"""
LOGGED = (
    "error: card reader is unplugged\n      at pay (/till/pay.ts:4:9)\n      at <anonymous> (/till/pay.test.ts:8:1)\n"
)


@pytest.mark.parametrize(
    "log",
    [
        "Diff in {dir}/till.rs:{n}:\n fn change() -> u8 {{\n-  2*2\n+    2 * 2\n }}\n",
        "Your branch and 'origin/main' have diverged,\nand have 2 and 3 different commits each.\nnothing to do\nbye\n",
        "B006 Do not use a mutable default\n --> {dir}/till.py:{n}:9\n  |\nFound 1 error.\n",
        "unknown shorthand flag: 'q' in -q\n\nUsage:  till open [flags]\n\nFlags:\n  -h   Show help\n",
        "{dir}/till.ts:{n}:1 lint/style/useConst ━━━━\n  × This let is never reassigned.\nFound 1 error.\n",
        "# example.com/till\n{dir}/till.go:{n}:2: undefined: error\n{dir}/till.go:9{n}:2: undefined: error\n",
        "在庫を確認しています\n棚卸しの途中です\n後でやり直してください\n{dir}/till.log\n",
    ],
)
def test_a_log_of_any_shape_is_found_by_a_later_run(log):
    assert level(log.format(dir="/ci/till", n=7), log.format(dir="/home/till", n=40)) == "exact"


@pytest.mark.parametrize(
    "closing",
    [
        'error: script "check" exited with code 1',
        "error Command failed with exit code 1.",
        "error: Recipe `check` failed on line 3 with exit code 1",
        "make: *** [Makefile:3: check] Error 1",
        "till ERROR Run with --debug for more information",
        "till.go:1: : # example.com/till [example.com/till.test]",
    ],
)
def test_a_closing_line_or_a_header_does_not_say_which_failure_this_is(closing):
    one = f"$ till check\nThe drawer is out of balance by some coins.\nCount it again.\n{closing}\n"
    other = f"$ till check\nNobody has signed the morning report.\nAsk a manager.\n{closing}\n"
    assert level(one, other) is None


def test_a_line_that_many_stored_failures_share_is_boilerplate():
    causes = ["drawer stuck halfway", "paper roll ran dry", "scanner glass looks smudged", "scale needs zeroing"]
    logs = [f"{cause}\n{cause} still\n{cause} again\nerror: shift abandoned\n" for cause in causes]
    assert [match.level for match in matches(Log(logs[0]), logs[1:2], 5)] == ["exact"]
    assert [match.level for match in matches(Log(logs[0]), logs, 5)] == ["exact", "similar", "similar", "similar"]


def test_what_every_test_logs_does_not_match_two_failures():
    one = GO_LOGGING.format(test="TestOpen", message="balance = 3, want 4")
    assert level(one, GO_LOGGING.format(test="TestClose", message="the day was never closed")) is None
    assert level(one, one.replace("0.01s", "0.75s")) == "exact"


def test_an_error_that_a_passing_test_logged_is_no_failure():
    def run(test):
        return f"{LOGGED}(pass) survives a bad reader\n(fail) {test}\n 8 pass\n 1 fail\n"

    assert level(run("gives change"), run("prints a receipt")) is None
    assert level(run("gives change") + "\n[9ms]", run("gives change")) == "exact"


def test_a_logged_error_is_not_exact_when_the_failed_test_was_cut_off():
    assert level(f"{LOGGED} 8 pass\n 1 fail\n", f"{LOGGED} 5 pass\n 3 fail\n") == "similar"


@pytest.mark.parametrize(
    "ending",
    [
        "==== 9 passed, 1 warning in 0.40s ====",
        " 9 pass\n 0 fail\nRan 9 tests across 2 files.",
        "Tests:       9 passed, 9 total",
        "Ran 9 tests in 0.1s\n\nOK",
        "test result: ok. 9 passed; 0 failed",
        "PASS\nok  \texample.com/till\t0.1s",
        "[INFO] BUILD SUCCESS",
    ],
)
def test_a_log_that_ends_in_success_holds_no_failure(ending):
    assert level(sample("python") + ending, sample("python")) is None
    assert level(ending + "\n" + sample("python"), sample("python")) == "exact"


@pytest.mark.parametrize(
    "ending", ["1 failed, 8 passed in 0.4s", " 8 pass\n 1 fail", "Test Files  1 failed\nTests  8 passed"]
)
def test_a_summary_that_counts_a_failure_is_no_success(ending):
    assert level(sample("python") + ending, sample("python")) == "exact"


def test_one_shared_diagnosis_among_others_is_similar_and_a_whole_text_is_exact():
    first, shared, last = (f"till.go:{n}:2: undefined: {name}\n" for n, name in enumerate(["coin", "note", "card"]))
    assert level(first + shared, shared + last) == "similar"
    assert level(first + shared, shared) == level(shared, first + shared) == "exact"


@pytest.mark.parametrize(
    "stored",
    [
        "FAILED /srv/shop/src/test_cart.py::test_totals",
        "return getattr(cart, field)",
        "Since Monday the totals die with 'Cart' object has no attribute 'alpha' on every branch.",
        "A long story.\n" * 9 + "It says `object has no attribute 'alpha'` and stops.\n" + "More of it.\n" * 9,
    ],
)
def test_whatever_a_person_stored_verbatim_is_found(stored):
    assert level(sample("pytest"), stored) is not None


@pytest.mark.parametrize(
    ("message", "one", "other", "expected"),
    [
        ("sqlite3.OperationalError: index {} already exists", "prices", "shards", "similar"),
        ("エラー: テーブル {} への書き込みに失敗しました", "prices", "shards", "similar"),
        ("error: the till requires firmware {} or newer", "3.11", "3.12", "similar"),
        ("OSError: cannot lock the ledger /tmp/{}", "tmp8a2kd9x1", "tmpq71mz0b4", "similar"),
        ("{}.go:4:2: ineffectual assignment to err", "till", "shard", "similar"),
        ("ModuleNotFoundError: No module named '{}'", "tmpdirs", "tmpfs_tools", None),
        ("node: can't open file '/till/{}': No such file or directory", "open.js", "close.js", None),
    ],
)
def test_the_same_message_about_another_object_is_similar_unless_the_object_is_absent(message, one, other, expected):
    assert level(message.format(one), message.format(other)) == expected


def test_a_missing_dependency_is_the_same_whoever_asked_for_it():
    missing = "ModuleNotFoundError: No module named 'yaml'"
    assert level(python_trace(missing, "open_till"), python_trace(missing, "close_day")) == "exact"
    run = '$ {0}\nTill error: Could not locate `counter` here.\nerror: script "{0}" exited with code 126\n'
    assert level(run.format("open"), run.format("close")) == "exact"


def test_a_heading_that_quotes_a_short_message_whole_is_found():
    assert level("bash: till: command not found", "Opening up > `till: command not found`") == "similar"
