from datetime import date, timedelta

import pytest

from goldenfish.core.records.periods import named_period
from tests.protocol.history.past import NOW, ago, commit, edit, session

ERROR = "error: Unknown table 'ledger_rows' on replica"
CURE = "That comes from the load balancer, so the connection is now sticky."


@pytest.fixture
def shop(repo):
    session(repo, "old", 90, ("user", "Draft the newsletter"), ("assistant", "Week 1: design. The last step is print."))
    steps = [("user", "hi"), ("user", "Move the invoices to the new printer queue"), edit(repo.path / "queue.py")]
    session(repo, "new", 7, *steps, ("assistant", "They wait in a queue, because the printer is slow."))
    commit(repo, 6, "Queue the invoices", queue_py="a\n")
    repo.open(clock=lambda: ago(1)).learn.fact("The report shows yesterday's totals")
    return repo.open(clock=lambda: NOW)


def test_the_log_shows_a_glob_whole(repo):
    repo.run("learn", "rule", "Never edit a merged migration", "--file", "db/migrations/**")
    assert "(db/migrations/**)" in repo.run("log").out


def test_the_log_has_sessions_commits_and_records_newest_first(repo, shop):
    assert [(each.type, each.title, each.files) for each in shop.log(until="today").events] == [
        ("record", "The report shows yesterday's totals", []),
        ("commit", "Queue the invoices", ["queue.py"]),
        ("session", "Move the invoices to the new printer queue", ["queue.py"]),
        ("session", "Draft the newsletter", []),
    ]
    for filters in ({"since": "last week", "until": "last week"}, {"file": "queue.py"}):
        assert [each.type for each in shop.log(**filters).events] == ["commit", "session"]
    assert (len(shop.log(limit=1).events), shop.log(limit=1).has_more) == (1, True)
    assert {"at", "type", "id", "title", "files"} <= repo.json("log")["events"][0].keys()
    assert "printer queue  (queue.py)" in repo.run("log").out
    assert "printer queue" in repo.run("session", "list").out


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("what broke last week?", ("09-20", "09-27")),
        ("先週何をした", ("09-20", "09-27")),
        ("Yesterday's deploy", ("09-30", "09-30")),
        ("一昨日の作業", ("09-29", "09-29")),
        ("since last month", ("09-01", "10-01")),
        ("先月から", ("09-01", "10-01")),
        ("in the last 3 days", ("09-28", "10-01")),
        ("３日前", ("09-28", "09-28")),
        ("two months ago", ("08-01", "08-31")),
        ("the last week of a trial", None),
        ("where is date.today() used", None),
        ('the "last week" button', None),
        ("the last day is free", None),
    ],
)
def test_a_period_is_read_from_ordinary_words_alone(text, days):
    period = named_period(text, NOW)
    assert (period and tuple(f"{date.fromtimestamp(each):%m-%d}" for each in (period.since, period.until))) == days


def test_last_week_is_seven_days_ago_on_any_day_of_the_week():
    for now in (NOW + timedelta(days=days) for days in range(7)):
        period = named_period("last week", now)
        assert period.since <= (now - timedelta(days=7)).timestamp() <= period.until < now.timestamp()


def test_a_period_in_a_query_means_that_time_unless_it_is_the_topic(shop):
    for question in ("what did we do last week?", "先週は何をしましたか", "printer last week"):
        result = shop.recall(question)
        assert (result.sure, {hit.session for hit in result.hits} - {None}) == (True, {"new"}), question
    assert not shop.recall("newsletter last week").sure
    assert not shop.recall("what happened 3 weeks ago").hits
    shop.learn.fact("The dashboard compares sales with last year")
    assert shop.recall("does the dashboard compare sales with last year").sure


def test_a_file_finds_the_sessions_that_edited_it(shop):
    assert [hit.role for hit in shop.recall(files=["queue.py"]).hits] == ["assistant", "user"]
    assert {hit.session for hit in shop.recall("printer newsletter", files=["queue.py"]).hits} == {"new"}
    assert not shop.list(files=["queue.py"]).records


def test_an_error_finds_the_session_that_met_it_until_a_fix_is_stored(repo):
    steps = [("user", "Run it"), ("Bash", {"command": "make ledger"}, ERROR), ("assistant", "Let me look:")]
    session(repo, "met", 3, *steps, ("assistant", CURE))
    session(repo, "other", 2, ("Bash", {"command": f'grep "{ERROR}" log'}), ("assistant", "The ledger table is fine."))
    memory = repo.open()
    result = memory.recall(error=f"building\n{ERROR}")
    assert (result.sure, [hit.text for hit in result.hits]) == (True, [CURE, ERROR])
    assert not memory.recall(error="error: Unknown column 'price' in orders").hits
    fix = memory.learn.fix("Replica", error=ERROR, solution="Stick")
    assert [hit.id for hit in memory.recall(error=ERROR).hits] == [fix.id]


@pytest.mark.parametrize(
    "error",
    ["AuthError: token signature has expired", "KeyError: 'SHOP_REGION'", "エラー: データベースに接続できません"],
)
def test_an_error_in_everyday_words_is_found_where_its_whole_line_is_quoted(memory, error):
    fact = memory.learn.fact(f"An old session gives:\n\n```\n{error}\n```")
    memory.learn.fact("A token signature has expired after a day. We once saw KeyError: 'SHOP_REGIONS'.")
    assert [(hit.id, hit.match) for hit in memory.recall(error=error).hits] == [(fact.id, "similar")]


def test_an_error_finds_any_prose_that_quotes_it(memory):
    fact = memory.learn.fact("After a failover you may see **Unknown table `ledger_rows`\non replica**. Wait a minute.")
    assert [(hit.id, hit.match) for hit in memory.recall(error=ERROR).hits] == [(fact.id, "similar")]
