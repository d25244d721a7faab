import pytest

from goldenfish.core.failures.reading import Log
from tests.core.failures.error_samples import SAMPLES, java_trace, level, match, python_trace, sample

NPE = "java.lang.NullPointerException"
PROSE = "Since the upgrade the nightly build stops now and then, and nobody knows why.\n" * 10


@pytest.mark.parametrize("tool", SAMPLES)
def test_the_same_error_with_other_paths_and_numbers_is_exact(tool):
    again = sample(tool, dir="/opt/ci/job-77/src", n=3456)
    assert level(again, sample(tool)) == "exact"
    assert level(again, PROSE + sample("shell", "other") + sample(tool) + PROSE) == "exact"


@pytest.mark.parametrize("tool", SAMPLES)
@pytest.mark.parametrize("line", ["2031-03-04T05:06:07.1234567Z {}\n", "web-1  | {}\n", "\x1b[31m{}\x1b[0m\r\n"])
def test_log_prefixes_colours_and_line_ends_are_ignored(tool, line):
    dressed = "".join(map(line.format, sample(tool).splitlines()))
    assert level(dressed, sample(tool)) == level(sample(tool), dressed) == "exact"


@pytest.mark.parametrize("tool", SAMPLES)
def test_the_same_error_about_something_else_is_at_most_similar(tool):
    """Only rustc's message says enough besides the name, and is not about something absent."""
    assert level(sample(tool, "alpha"), sample(tool, "beta")) == ("similar" if tool == "rustc" else None)


@pytest.mark.parametrize("tool", SAMPLES)
def test_errors_of_different_tools_do_not_match(tool):
    others = [other for other in SAMPLES if other != tool and level(sample(tool), sample(other))]
    assert {tool, *others} in ({tool}, {"python", "python chained"})


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("No module named 'yaml'", "No module named 'requests'"),
        ("ImportError: No module named yaml", "ImportError: No module named requests"),
        ("KeyError: 'a'", "KeyError: 'b'"),
        ("KeyError: 0", "KeyError: 1"),
        ("ld.lld: error: undefined symbol: foo", "ld.lld: error: undefined symbol: bar"),
        ("a.c:3:5: error: expected ';' before 'return'", "a.c:3:5: error: expected ')' before 'return'"),
        ("ERROR: No version satisfies the requirement torch", "ERROR: No version satisfies the requirement numpy"),
        ("undefined symbol foo", "undefined symbol bar"),
        ("error[E0382]: cannot use `x` here", "error[E0499]: cannot use `x` here"),
        ("request to the billing service failed: HTTP 404", "request to the billing service failed: HTTP 500"),
        ("E       assert 404 == 200", "E       assert 500 == 200"),
        ("connection refused on port 5432", "connection refused on port 6379"),
        ("connect ECONNREFUSED 127.0.0.1:5432", "connect ECONNREFUSED 127.0.0.1:6379"),
        ("upload to the mirror: connection refused", "upload to the mirror: connection reset"),
        ("Cannot find module '@shop/core'", "Cannot find module '@blog/core'"),
        ("設定ファイルが見つかりません", "画像ファイルが見つかりません"),
        (java_trace(NPE, "Cart.total", "Shop.pay"), java_trace(NPE, "Mail.send", "Shop.pay")),
        (java_trace(NPE, "Cart.total", "Shop.pay"), "NullPointerException"),
        (python_trace("AssertionError", "check_cart"), python_trace("AssertionError", "check_mail")),
        (python_trace("KeyError: 'id'", "check_cart"), python_trace("KeyError: 'id'", "check_mail")),
        (
            python_trace("AttributeError: 'NoneType' object has no attribute 'get'", "check_cart"),
            python_trace("AttributeError: 'NoneType' object has no attribute 'get'", "check_mail"),
        ),
    ],
)
def test_what_matters_is_kept(one, other):
    assert level(one, other) is None
    assert level(other, one) is None


@pytest.mark.parametrize(
    "message",
    [
        "OSError: cannot lock /tmp/tmp{0}x_k/state.db for pid {1}",
        "TimeoutError: job {0}-4e5f-4a6b-8c7d-{0}abcd gave up after {1} ms",
        "ConnectionError: lost the replica at 10.0.0.{2}:4{1}",
        "ValueError: <shop.Cart object at 0x{0}> was sealed at 2031-03-{2} 05:{2}:07",
    ],
)
def test_ids_times_and_temporary_names_are_ignored(message):
    assert level(message.format("9f3a27c1", 1234, 11), message.format("0b44e8d2", 8765, 25)) == "exact"


@pytest.mark.parametrize(
    ("log", "typed", "expected"),
    [
        (sample("python import", "yaml"), "No module named 'yaml'", "exact"),
        (sample("python import", "yaml"), "ImportError: No module named yaml", "similar"),
        (sample("python import", "yaml"), "CI says no module named yaml on Mondays", "similar"),
        (sample("python import", "yaml"), "Upgrade the yaml parser", None),
        (sample("node", "name"), "TypeError: Cannot read property 'name' of undefined", "similar"),
        (python_trace("OSError: [Errno 98] Address already in use", "serve"), "Address already in use", "similar"),
        (sample("rustc"), "E0382", "similar"),
        (sample("shell", "jq"), "zsh: command not found: jq", "exact"),
        ("Error: connect ECONNREFUSED 127.0.0.1:5432", "ECONNREFUSED", "similar"),
        ("connection refused on port 5432", "Connection refused on port 5432", "exact"),
        ("could not acquire the migration lock in time", "Unable to acquire migration lock", "similar"),
        ("設定ファイルが見つかりません", "設定ファイルが見つかりません。", "exact"),
    ],
)
def test_a_line_typed_by_a_person_can_match(log, typed, expected):
    assert level(log, typed) == expected


@pytest.mark.parametrize("trace", [java_trace, python_trace])
@pytest.mark.parametrize("message", ["ledger checksum disagrees with snapshot manifest", "unknown column order_total"])
def test_a_distinctive_message_through_another_call_path_is_similar(trace, message):
    headline = f"StateError: {message}"
    assert level(trace(headline, "Cart.total", "Shop.pay"), trace(headline, "Mail.send", "Job.work")) == "similar"


@pytest.mark.parametrize(
    ("log", "one", "other"),
    [
        (sample("jest matcher").replace("is settled", "{}"), "is settled", "is refunded"),
        (sample("jest matcher").replace('"paid"', "4").replace('"alpha"', "{}"), "3", "7"),
        (sample("rust assert").replace('"paid"', "4").replace('"alpha"', "{}"), "3", "7"),
        (sample("go testify").replace('"paid"', "4").replace('"alpha"', "{}"), "3", "7"),
        ("fatal error: concurrent map writes\n\ngoroutine 1 [running]:\nmain.{}()\n\t/a.go:4 +0x25\n", "fill", "drain"),
    ],
)
def test_stock_words_from_another_test_value_or_function_are_not_exact(log, one, other):
    assert level(log.format(one), log.format(one)) == "exact"
    assert level(log.format(one), log.format(other)) != "exact"


def test_a_generic_exception_from_the_same_code_is_exact():
    trace = java_trace(NPE, "Cart.total", "Shop.pay")
    others = [java_trace(NPE, f"Mail.send{'x' * n}", "Job.work") for n in range(60)]
    assert level(trace, "\n".join([*others[:30], trace, *others[30:]])) == "exact"


def test_a_trace_is_read_behind_a_log_message():
    trace = java_trace(NPE, "Cart.total", "Shop.pay")
    assert level(trace, f"{PROSE}Received an error: {trace}") == "exact"


def test_the_closer_call_path_scores_higher():
    headline = "StateError: unknown column order_total"
    log = Log(java_trace(headline, "A.a", "B.b", "C.c"))
    paths = [("A.a", "B.b", "C.c"), ("A.a", "B.b", "Z.z"), ("X.x", "Y.y", "Z.z")]
    best, near, far = (match(log, java_trace(headline, *path)).score for path in paths)
    assert best > near > far


def test_no_failures_match_nothing():
    assert match(Log(""), sample("python")) is None


def test_a_sentence_that_quotes_an_error_is_found_by_that_error():
    error = "openLedger failed: read /var/till/ledger.db: permission denied"
    assert level(error, f"On Mondays the till stops, and says only this: {error}. Nobody can pay then.") == "similar"


@pytest.mark.parametrize("banner", ["CheckError: The check found some issues:\nERRORS:", "Error: Validation failed"])
def test_a_shared_banner_is_exact_only_above_the_same_problems(banner):
    port, image = (f"{banner}\n{problem}\n" for problem in ("web.port: must be a number", "job.image: needs a tag"))
    assert (level(port, image), level(f"checking\n{port}", port)) == ("similar", "exact")


@pytest.mark.parametrize("message", ["zsh: no matches found: {}", "bash: {}: Permission denied"])
def test_a_short_message_about_another_path_is_similar(message):
    assert level(message.format("app/[id]/page.tsx"), message.format("./bin/run.sh")) == "similar"
