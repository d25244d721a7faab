import re

import pytest

from tests.agents.hooks.hooked import SECRET
from tests.agents.lessons.sessions import RED, REFUSED, Session
from tests.project import fails, holders, one


def struggle(session, **options):
    said = [
        session.fails("make test", REFUSED, **options),
        session.passes(f"TOKEN={SECRET} make start-cache", **options),
    ]
    said += [session.fails("make test", REFUSED, **options), session.edits("settings.ini")]
    said += [session.fails("make test", REFUSED, **options), session.edits("compose.yml")]
    assert said == [None] * 6
    return session.passes("make test", **options)


def failure_in(request):
    return re.search(r"--from (\w+)", request)[1]


def test_a_costly_failure_is_asked_about_once_and_the_answer_needs_only_a_title_and_a_cure(repo):
    session = Session(repo)
    request = struggle(session)
    assert (len(request.splitlines()), "after 3 failed runs" in request) == (2, True)
    assert struggle(session) is None
    assert ".memory" not in repo.git("status", "--porcelain")

    repo.run("learn", "fix", "TITLE", "--from", failure_in(request), "--solution", "THE CURE", status=1)
    id = repo.json("learn", "fix", "No database", "--from", failure_in(request), "--solution", "Map port 5432")["id"]
    fix = one(repo.open(), id)
    assert (fix.error, fix.files, sorted(fix.anchors)) == (REFUSED, ["settings.ini", "compose.yml"], sorted(fix.files))
    assert (fix.tried[0].endswith("make start-cache"), fix.tried[1:]) == (True, ["Editing settings.ini"])
    assert holders(repo, SECRET) == []
    assert "Map port 5432" in Session(repo, "s2").fails("pytest", REFUSED)


def test_a_failure_that_an_earlier_session_met_is_asked_about_in_at_most_three(project):
    def meet(name):
        session = Session(project, name)
        session.fails("make test", REFUSED)
        session.edits("compose.yml")
        assert session.passes("make lint") is None
        return session.passes("make test")

    requests = [meet(name) for name in "abcde"]
    assert [bool(request) for request in requests] == [False, True, True, True, False]
    assert "an earlier session met" in requests[1]


def test_red_green_work_is_not_asked_about_even_if_an_earlier_session_met_it(project):
    for session in (Session(project), Session(project, "s2")):
        for _ in range(3):
            session.fails("pytest", RED)
            session.edits("src/sum.py")
        assert session.passes("pytest") is None


@pytest.mark.parametrize(("runs", "last_edit"), [(5, "src/sum.py"), (3, "pytest.ini")])
def test_a_failed_test_is_costly_if_it_lasts_or_its_cure_is_outside_the_code(project, runs, last_edit):
    session = Session(project)
    for name in ["src/sum.py"] * (runs - 1) + [last_edit]:
        session.fails("pytest", RED)
        session.edits(name)
    assert f"after {runs} failed runs" in session.passes("pytest")


def test_asking_can_be_turned_off(project):
    project.configure("capture.ask = false")
    assert struggle(Session(project)) is None


def test_a_call_that_both_the_users_and_the_projects_hook_report_counts_once(project):
    session = Session(project)
    for flags in ([], ["--user"]) * 2:
        session.fails("make test", REFUSED, flags=flags)
    assert [session.passes("make test", flags=flags) for flags in ([], ["--user"])] == [None, None]


@pytest.mark.parametrize(("id", "code"), [("ffff", "not_found"), ("../../config", "not_found"), (" ", "invalid_value")])
def test_an_unknown_failure_is_an_error(memory, id, code):
    with fails(code):
        memory.learn.fix("Title", from_failure=id, solution="Cure")


def test_a_kept_failure_can_be_learned_into_another_store(repo):
    failure, memory = failure_in(struggle(Session(repo))), repo.open()
    fix = one(memory, memory.learn.fix("No database", from_failure=failure, solution="Map it", store="personal").id)
    assert (fix.store, fix.error, fix.flags, memory.list(kind="fix").records) == ("personal", REFUSED, [], [])


def test_erasing_a_fix_drops_the_failure_that_it_came_from(project):
    failure, memory = failure_in(struggle(Session(project))), project.open()
    memory.erase(memory.learn.fix("No database", from_failure=failure, solution="Map the port").id)
    assert holders(project, "OperationalError") == []


def test_what_follows_a_hint_is_counted_and_moves_its_rank(project):
    memory = project.open()
    older = memory.learn.fix("Database is down", error=REFUSED, solution="make db-up").id
    newer = memory.learn.fix("Database is down", error=REFUSED, solution="make db-start").id
    session = Session(project)
    told, other = (newer, older) if newer in session.fails("make test", REFUSED) else (older, newer)
    session.passes("make db-start")
    session.fails("make test", REFUSED)
    assert [hit.id for hit in memory.recall(error=REFUSED).hits] == [other, told]

    session = Session(project, "s2")
    assert other in session.fails("make test", REFUSED)
    assert [session.passes("make db-up"), session.passes("make test")] == [None, None]
    assert memory.status(stats=True).stats["hints"] == {"told": 2, "passed": 1, "failed": 1}
    assert "2 fixes told at a failure: 1 then passed, 1 failed again" in project.run("status", "--stats").out
