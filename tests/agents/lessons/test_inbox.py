import json
from datetime import UTC, datetime, timedelta

import pytest

from goldenfish.store.state import PROPOSALS
from tests.agents.hooks.hooked import SECRET
from tests.agents.lessons.sessions import INSTALLING, MISSING, WRAPPING, WRONG_FLAG, Session, failed, ran
from tests.project import fails, holders, ids, one


def proposals(project):
    return project.open().review.list().proposals


def learned(project, steps=INSTALLING, session="s1"):
    Session(project, session).records(*steps)
    return proposals(project)[-1]


def in_days(project, days):
    return project.open(clock=lambda: datetime.now(UTC) + timedelta(days=days))


def test_a_lesson_reaches_the_next_session_and_after_review_a_teammate(repo):
    proposal = learned(repo)
    assert (proposal.title, proposal.sure) == ("npm test: Error: Cannot find module 'left-pad'", True)
    assert repo.git("status", "--porcelain") == ""
    assert "1 proposal in the inbox" in repo.run("status").out
    hint = Session(repo, "s2").fails("npm test")
    assert ("npm install" in hint, "unreviewed" in hint) == (True, True)
    (hit,) = repo.json("recall", "--error", MISSING)["hits"]
    assert (hit["id"], hit["flags"]) == (proposal.id, ["unreviewed"])
    assert (hit["layer"], hit["origin"]["type"]) == ("castle", "inbox")

    assert repo.json("review", "accept", proposal.id[:5])["accepted"] == [proposal.id]
    assert (proposals(repo), one(repo.open(), proposal.id).flags) == ([], [])
    repo.commit()
    teammate = repo.clone("teammate")
    session = Session(teammate, "s3")
    hint = session.fails("npm test")
    assert ("npm install" in hint, "unreviewed" in hint) == (True, False)
    session.records(*INSTALLING[1:])
    assert proposals(teammate) == []


def test_the_list_has_each_record_with_its_action_and_evidence(project):
    learned(project)
    (listed,) = project.json("review")["proposals"]
    assert (listed["kind"], listed["action"], listed["sure"], listed["error"]) == (
        "fix",
        "add",
        True,
        MISSING.splitlines()[0],
    )
    assert [(each["session"], "`npm test` failed" in each["quote"]) for each in listed["evidence"]] == [("s1", True)]
    assert "solution  Run `npm install`" in project.run("review").out


def test_a_repeat_adds_evidence_once_for_each_session(project):
    Session(project).records(*INSTALLING, *INSTALLING)
    Session(project, "s2").records(*INSTALLING)
    assert [[each.session for each in proposal.evidence] for proposal in proposals(project)] == [["s1", "s2"]]


def test_a_weaker_lesson_is_hidden_until_a_second_session_repeats_it(project, memory):
    Session(project).records(*WRONG_FLAG, *WRONG_FLAG)
    assert (proposals(project), memory.recall("stat", kind="fix", strict=True).hits) == ([], [])
    assert learned(project, WRONG_FLAG, "s2").sure


def test_a_rejected_lesson_never_comes_back(project):
    project.run("review", "reject", learned(project).id)
    session = Session(project, "s2")
    assert session.fails("npm test") is None
    session.records(*INSTALLING[1:])
    assert proposals(project) == []


def test_nothing_is_proposed_that_a_stored_fix_says(project, memory):
    memory.learn.fix("Install first", error=MISSING, solution="npm ci")
    Session(project).records(*INSTALLING)
    assert proposals(project) == []


def test_a_proposal_expires_unless_it_is_used(project):
    unused, used = learned(project), learned(project, WRAPPING, "s2")
    assert ids(in_days(project, 29).review.list().proposals) == [unused.id, used.id]
    in_days(project, 20).feedback(used.id, "worked")
    later = in_days(project, 31)
    assert ids(later.review.list().proposals) == [used.id]
    assert later.recall(error=MISSING, kind="fix").hits == []
    assert ids(later.recall(error=used.error, kind="fix").hits) == [used.id]


def test_a_proposal_is_changed_by_review_alone(project):
    proposal, memory = learned(project), project.open()
    with fails("refused", "has not been reviewed"):
        memory.forget(proposal.id)
    with fails("not_found"):
        memory.review.accept(proposal.id, "ffffffffffff")
    with fails("invalid_value", "colour"):
        memory.review.accept(proposal.id, set={"colour": "red"})
    project.run("review", "accept", proposal.id, "--set", f"solution=npm ci {SECRET}")
    assert (one(memory, proposal.id).solution.startswith("npm ci [RED"), holders(project, SECRET)) == (True, [])


def test_review_asks_about_one_proposal_at_a_time(project):
    names = ["left-pad", "is-odd", "chalk", "lodash"]
    for name in names:
        learned(project, [failed("npm test", MISSING.replace("left-pad", name)), *INSTALLING[1:]], name)
    first, second, third, fourth = ids(proposals(project))
    editor = {"EDITOR": "sed -i s/install/ci/"}
    done = project.run("review", "each", "--json", feed="what\ne\nr\ns\nq\n", env=editor)
    outcome = json.loads(done.out)
    assert (outcome["accepted"], outcome["rejected"], ids(proposals(project))) == ([first], [second], [third, fourth])
    assert (done.err.count("[a]ccept"), one(project.open(), first).solution[:12]) == (5, "Run `npm ci`")


def test_a_team_can_have_sure_lessons_accepted_unasked(project, memory):
    project.configure('capture.accept = "sure"')
    Session(project).records(*INSTALLING, *WRONG_FLAG)
    assert ([fix.flags for fix in memory.list(kind="fix").records], proposals(project)) == ([[]], [])


def test_what_the_user_asks_to_remember_is_proposed_and_erased_with_its_turn(project):
    session, memory = Session(project), project.open()
    session.say("Good. Remember this: the heron deploys on Tuesdays. Now go on.")
    session.ends()
    assert [(each.kind, each.text) for each in proposals(project)] == [("fact", "the heron deploys on Tuesdays.")]
    memory.erase(memory.list(kind="turn").records[0].id)
    assert holders(project, "heron deploys") == []


def test_erase_takes_a_proposal_and_its_kept_failure(project):
    session = Session(project)
    session.fails("npm test")
    session.records(*INSTALLING[1:])
    project.run("erase", proposals(project)[0].id, "--yes")
    assert [path for path in holders(project, "node:internal") if "inbox" in path] == []
    assert proposals(project) == []


def test_no_secret_and_no_path_of_this_machine_is_kept(project):
    log = f"Error: Cannot find module '{project.path}/lib/gen.js'\ntoken {SECRET}\n    at /home/ada/.nvm/x.js:1:2"
    session = Session(project)
    session.fails("npm test", log)
    session.records(ran(f"NPM_TOKEN={SECRET} npm run generate"), ran("npm test"))
    (proposal,) = proposals(project)
    assert ("'lib/gen.js'" in proposal.error, ".nvm" in proposal.error, holders(project, SECRET)) == (True, False, [])
    assert ids(project.open().recall(error=log, kind="fix").hits) == []
    project.open().review.accept(proposal.id)
    assert ids(project.open().recall(error=log, kind="fix").hits) == [proposal.id]


def test_a_lesson_about_a_command_is_said_once_before_it_runs(project):
    learned(project, WRAPPING)
    learned(project, INSTALLING, "s2")
    session = Session(project, "s3")
    assert [session.about_to_run(line) for line in ("uv run pytest", "echo pytest", "npm test")] == [None] * 3
    assert "Run `uv run pytest`, not `pytest`" in session.about_to_run("cd api && pytest -x | tail")
    assert session.about_to_run("pytest") is None


@pytest.mark.parametrize("damage", [b"\xff{", b"[]", b'{"record": {"kind": "fact"}}', b'{"evidence": 3}'])
def test_a_damaged_line_is_named_and_kept_while_the_rest_is_served(project, damage):
    first = learned(project)
    project.append(PROPOSALS, damage + b"\n")
    second = learned(project, WRAPPING, "s2")
    done = project.run("review", "list")
    assert (first.id in done.out, second.id in done.out, "not a proposal" in done.err) == (True, True, True)
    assert damage in project.files()[PROPOSALS]


def test_a_lesson_that_two_sessions_needed_is_in_the_brief_before_and_after_review(project):
    def recurring(session):
        return Session(project, session).send("SessionStart").partition("## Recurring lessons")[2].partition("##")[0]

    proposal = learned(project, WRAPPING)
    assert recurring("s2") == ""
    learned(project, WRAPPING, "s2")
    assert f"{proposal.id} (unreviewed) Run `uv run pytest`" in recurring("s3")
    project.open().review.accept(proposal.id)
    assert f"{proposal.id} Run `uv run pytest`" in recurring("s4")
