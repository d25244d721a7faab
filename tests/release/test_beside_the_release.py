"""Teammates upgrade at different times, so what this version writes must mean the same to the released one."""

import io
import json
import subprocess
import sys
import tarfile

import pytest

from tests.project import ROOT, found, holders, ids
from tests.session.transcribed import Agent

RELEASE = "18e4759"


@pytest.fixture
def released(repo, tmp_path):
    """Runs the released command line in `repo`, from its source in this project's history."""
    archive = subprocess.run(["git", "archive", RELEASE, "goldenfish"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout does not have the released commit")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as source:
        source.extractall(tmp_path / "released", filter="data")

    def run(*arguments):
        environment = {"PYTHONPATH": str(tmp_path / "released")}
        done = repo.run("-m", "goldenfish", *arguments, "--json", program=sys.executable, env=environment)
        assert done.err == ""
        return json.loads(done.out)

    return run


def test_both_versions_take_turns_on_one_store_and_one_cache(repo, released):
    repo.git("switch", "-qc", "topic")
    memory = repo.open()
    task = memory.tasks.start(memory.tasks.add("Mend it", backlog=True).id).id
    for error in ("first", "second", "third"):
        memory.tasks.fail(error=error)
    memory.tasks.defer(task)
    memory.erase(memory.learn.fact("walrus").id)
    again = memory.learn.fact("walrus").id

    (shown,) = released("show", task)["records"]
    assert ([each["error"] for each in shown["attempts"]], shown["flags"]) == (["first", "second", "third"], [])
    released("edit", again, "--set", "tags=checked")
    theirs = released("learn", "decision", "Feed the walrus")["id"]
    assert released("doctor")["ok"]
    assert (set(found(memory, "walrus")), ids(memory.tasks.backlog().tasks)) == ({again, theirs}, [task])
    assert len(released("recall", "walrus")["hits"]) == 2


def test_both_versions_hooks_in_one_folder_give_each_session_its_own_bubble(repo, released, tmp_path):
    def start(session, *program, **options):
        event = {"hook_event_name": "SessionStart", "session_id": session, "cwd": str(repo.path)}
        return repo.run(*program, "hook", "claude-code", feed=json.dumps(event), **options).out

    as_released = {"program": sys.executable, "env": {"PYTHONPATH": str(tmp_path / "released")}}
    assert "session-" not in start("first")
    assert "session-2" in start("second", "-m", "goldenfish", **as_released)
    assert "session-3" in start("third")
    assert "session-" not in start("first")


def test_the_release_reads_a_committed_snapshot_with_a_recorded_handoff_and_keeps_it(repo, released):
    repo.init(commit_sessions=True)
    agent = Agent(repo)
    agent.say("Export the invoices as CSV for the accountants")
    agent.edit("src/export.py")
    agent.end()
    repo.commit()
    id = released("session", "resume")["id"]
    released("edit", id, "--set", "tags=checked")
    assert (released("doctor")["ok"], "Edited: src/export.py" in repo.open().brief().text) == (True, True)


def test_the_release_reads_our_decision_as_unedited(repo, released):
    text = "Run this:\n\n# install it first\nthen build"
    (shown,) = released("show", repo.open().learn.decision("Install method", decision=text).id)["records"]
    assert (shown["decision"], shown["rev"]) == (text, 1)


@pytest.mark.parametrize("change", [("feedback", "worked"), ("edit", "--set", "tags=checked")])
def test_a_hand_written_decision_above_an_appendix_is_one_record_to_both(repo, released, change):
    repo.write(
        ".memory/castle/architecture_decision_log.md", "# Log\n\n## Use Postgres\n\nWhy.\n\n# Appendix\n\nNotes.\n"
    )
    repo.commit()
    repo.git("switch", "-qc", "topic")
    (id,) = [record["id"] for record in released("list")["records"]]
    released(change[0], id, *change[1:])
    memory = repo.open()
    for step in (memory.list, lambda: memory.feedback(id, "worked"), lambda: memory.consolidate(fold=True)):
        step()
        assert [(each.id, each.flags) for each in memory.list(kind="decision").records] == [(id, [])]
    assert memory.doctor().ok


def test_neither_version_rebuilds_the_others_index_and_erase_clears_both(repo, released):
    def index_files():
        return {path for path in repo.files(cache=True) if path.startswith(".cache/index")}

    id = repo.open().learn.fact("zanzibarite").id
    seen = []
    for _ in range(2):
        released("list")
        repo.open().list()
        seen.append(index_files())
    assert seen[0] == seen[1]
    repo.open().erase(id)
    assert (holders(repo, "zanzibar"), index_files()) == ([], set())
