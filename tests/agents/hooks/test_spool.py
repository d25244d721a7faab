"""A hook loses nothing to a busy store, and pages dialogue in as it goes."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from goldenfish.agents.hooks.spool import Job, add_job
from goldenfish.core.caller import Caller
from goldenfish.protocol.workspace import Workspace
from tests.agents.hooks.hooked import SECRET, Harness, wait_for_spool
from tests.project import found, holders


def store_of(project):
    return Workspace(Caller(str(project.store))).store


def texts(memory):
    return [turn.text for turn in sorted(memory.list(kind="turn").records, key=lambda turn: turn.seq)]


def test_a_session_that_ends_while_the_store_is_locked_is_finished_by_a_process_of_its_own(project, memory):
    first = Harness(project, "claude-code")
    first.send("SessionStart")
    memory.tasks.start(memory.tasks.add("Export invoices").id)
    first.say("We chose the zebrafish plan")
    with store_of(project).locked():
        first.send("SessionEnd")
        assert texts(memory) == []
    wait_for_spool(project)
    assert (len(found(memory, "zebrafish", kind="turn")), len(memory.list(kind="snapshot").records)) == (1, 1)
    brief = Harness(project, "claude-code", "s2").send("SessionStart")
    assert ("Current task" in brief, "--agent" in brief, memory.doctor().problems) == (True, False, [])


def test_the_worker_imports_nothing_from_the_project(project, memory):
    project.write("orjson.py", "open('ran', 'w')")
    harness = Harness(project, "claude-code")
    harness.say("We chose the zebrafish plan")
    with store_of(project).locked():
        harness.send("SessionEnd")
    wait_for_spool(project)
    assert (texts(memory), (project.path / "ran").exists()) == (["We chose the zebrafish plan"], False)


def test_sessions_that_start_together_while_the_store_is_locked_get_a_bubble_each(project):
    with store_of(project).locked(), ThreadPoolExecutor() as pool:
        briefs = pool.map(lambda number: Harness(project, "codex", f"s{number}").send("SessionStart"), range(4))
        agents = [(brief or "").partition("--agent ")[2].partition("`")[0] or "default" for brief in briefs]
    assert sorted(agents) == ["default", "session-2", "session-3", "session-4"]


@pytest.mark.parametrize("finisher", ["a command that writes", "the next hook"])
def test_what_a_killed_hook_left_is_finished_by_the_locks_next_holder(project, memory, finisher):
    harness = Harness(project, "codex")
    harness.say("Left behind")
    project.write(project.state("private/hooks/spool/0-damaged.json"), '{"harness": 7}')
    add_job(store_of(project), Job(harness="codex", session="s1", agent="other", transcript=str(harness.transcript)))
    assert texts(memory) == []
    if finisher == "the next hook":
        Harness(project, "codex", "s2").send("SessionStart")
    else:
        assert memory.tasks.add("Mine").path == "bubble/default.json"
    assert (texts(memory), list(project.private.glob("hooks/spool/*"))) == (["Left behind"], [])
    assert "Left behind" in project.open(agent="other").brief().text
    assert [finding.code for finding in memory.doctor().problems] == ["hook_fault"]


def test_text_that_waits_in_the_spool_is_redacted(repo):
    part = {"id": "p", "type": "text", "text": f"Use {SECRET} for the walrus"}
    with store_of(repo).locked():
        Harness(repo, "opencode").send("SessionEnd", messages=[{"info": {"role": "user"}, "parts": [part]}])
        assert (len(holders(repo, "walrus")), holders(repo, SECRET), repo.git("status", "--porcelain")) == (1, [], "")
    wait_for_spool(repo)
    assert texts(repo.open()) == ["Use [REDACTED:github-token] for the walrus"]


def test_the_end_hook_leaves_a_long_transcript_to_another_process(project, memory):
    harness = Harness(project, "claude-code")
    for number in range(12):
        harness.say(f"Part {number}. " + "Words and words. " * 1500)
    imported = project.run(
        "hook", "claude-code", feed=json.dumps(harness.payload("SessionEnd")), env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    wait_for_spool(project)
    assert ("goldenfish.core.processes" in imported.err, len(texts(memory))) == (True, 12)


def test_each_turn_is_paged_in_as_it_ends_onto_one_page_and_import_finds_it_there(project, memory):
    harness = Harness(project, "claude-code")
    for text in ("First we chose walnuts", "Then we chose pecans"):
        harness.say(text)
        harness.send("Stop")
    assert texts(memory) == ["First we chose walnuts", "Then we chose pecans"]
    [page] = memory.list(kind="page").records
    assert (page.turn_count, "walnuts" in page.summary, "pecans" in page.summary) == (2, True, True)
    assert (
        [name for name in holders(project, "pecans") if not name.startswith("private/")],
        memory.list(kind="snapshot").records,
    ) == ([], [])
    assert memory.import_file(harness.transcript).unchanged == 2
    memory.erase(found(memory, "walnuts", kind="turn")[0])
    assert holders(project, "walnuts") == []


def test_a_committed_page_is_never_added_to(repo):
    repo.init(commit_sessions=True)
    harness = Harness(repo, "claude-code")
    for text in ("One", "Two"):
        repo.commit()
        harness.say(text)
        harness.send("Stop")
    assert (repo.git("diff", "--name-only"), texts(repo.open())) == ("", ["One", "Two"])


def test_geminis_event_before_every_request_saves_no_snapshot(project, memory):
    harness = Harness(project, "gemini")
    harness.send("PreCompress", trigger="auto")
    assert memory.list(kind="snapshot").records == []
    harness.say("<state_snapshot>So far</state_snapshot>")
    for _ in range(2):
        harness.send("AfterAgent")
    assert (len(memory.list(kind="snapshot").records), texts(memory)) == (1, [])


def test_the_users_hook_and_the_projects_do_nothing_twice(project, memory):
    memory.learn.fact("A rule", pinned=True)
    harness = Harness(project, "claude-code")
    for order in ([[], ["--user"]], [["--user"], []]):
        assert [bool(harness.send("SessionStart", flags=flags)) for flags in order] == [True, False]
    for flags in ([], ["--user"]):
        harness.send("SessionEnd", flags=flags)
    assert len(memory.list(kind="snapshot").records) == 1


def test_hooks_keep_no_more_snapshots_than_the_setting_allows(project, memory):
    project.configure("retention.snapshots = 2")
    for _ in range(3):
        Harness(project, "codex").send("PreCompact")
    assert len(memory.list(kind="snapshot").records) == 2


def test_erasing_reaches_text_that_was_waiting_in_the_spool(project, memory):
    text = "The walrus lives behind the third door on the left"
    id = memory.learn.fact(text).id
    turn = {"kind": "turn", "text": f"I heard: {text}", "session": "s1", "ref": "opencode:s1:p:0"}
    add_job(store_of(project), Job(harness="opencode", session="s1", agent="default", turns=[turn]))
    memory.erase(id)
    assert holders(project, "third door") == []
