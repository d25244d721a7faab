"""A store of version 0.1.0 moves what its hooks gathered into the private folder, whole."""

import json
import os
import shutil
from datetime import UTC, datetime
from itertools import count
from unittest.mock import patch

import pytest

from tests.agents.hooks.transcribed import Agent
from tests.project import ROOT, Project, found, kind_of

RELEASED = ROOT / "tests" / "release" / "format-1-hooks"


def on_the_day():
    return datetime(2026, 12, 31, 7, tzinfo=UTC)


def lay_out(project, part):
    shutil.rmtree(project.store, ignore_errors=True)
    shutil.copytree(RELEASED / part, project.store)
    for name in ("gitignore", "gitattributes"):
        (project.store / f"dot-{name}").rename(project.store / f".{name}")


def listed(name):
    return [json.loads(line) for line in (RELEASED / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]


@pytest.fixture
def clone(tmp_path):
    main = Project(tmp_path / "shop")
    main.git("init", "-q")
    main.commit()
    linked = main.worktree("search")
    for project, part in ((main, "store"), (linked, "worktree")):
        lay_out(project, part)
        project.commit()
    return main, linked


def keys(records):
    return {(record["id"], record.get("sum")) for record in records}


def test_first_use_in_either_worktree_moves_every_part(clone):
    main, linked = clone
    memory = linked.open(clock=on_the_day)
    for project, part in ((main, "store"), (linked, "worktree")):
        assert keys(listed(f"{part}-records")) <= keys(project.open(clock=on_the_day).export().records)
        assert project.git("status", "--porcelain") == ""
        assert [name for name in project.files(cache=True) if not kind_of(name)] == [".lock"]
    said = [record["text"] for part in ("store", "worktree") for record in listed(f"{part}-records") if spoken(record)]
    left = b"".join(path.read_bytes() for each in clone for path in each.store.rglob("*") if path.is_file())
    assert [
        text for text in said if len(text) > 40 and json.dumps(text, ensure_ascii=False)[1:-1].encode() in left
    ] == []
    released = {each.get("ref") or each["id"] for part in ("store", "worktree") for each in listed(f"{part}-proposals")}
    assert sorted(each.ref or each.id for each in memory.review.list().proposals) == sorted(released)
    assert memory.warnings == []


def spoken(record):
    return record["kind"] == "turn" and record.get("role") == "user" and record.get("source") == "claude-code"


def test_the_jobs_that_waited_are_done_even_for_a_worktree_that_is_removed(clone):
    main, linked = clone
    jobs = [json.loads(path.read_text()) for path in RELEASED.glob("*/bubble/spool/*.json")]
    memory = main.open(clock=on_the_day)
    main.git("worktree", "remove", "--force", linked.path)
    memory.notes.add("Any write does what waits")
    stored = {turn.text for turn in memory.list(kind="turn", all=True).records}
    assert {turn["text"] for job in jobs for turn in job["turns"]} <= stored


def test_each_worktree_keeps_its_own_handoff(clone):
    briefs = [project.open(clock=on_the_day).brief().text for project in clone]
    requests = [{line for line in brief.splitlines() if "Last request" in line} for brief in briefs]
    assert all(requests) and not requests[0] & requests[1]


class Killed(BaseException):
    pass


def everything(clone):
    """A temporary file is no part of the store, and `doctor --fix` removes it."""
    files = {(each.path.name, name): data for each in clone for name, data in each.files().items()}
    return {name: sorted(data.splitlines()) for name, data in files.items() if ".tmp-" not in name[1]}


@pytest.mark.slow
def test_a_kill_at_any_step_loses_and_doubles_nothing(clone):
    main, linked = clone
    main.open()
    expected = everything(clone)
    for point in count(1):
        shutil.rmtree(main.private)
        lay_out(main, "store")
        lay_out(linked, "worktree")
        if not is_killed_at(point, main.open):
            break
        main.open()
        assert everything(clone) == expected, point
    assert point > 80


def is_killed_at(point, action):
    calls = count(1)

    def killing(real):
        def call(*arguments, **options):
            if next(calls) >= point:
                raise Killed
            return real(*arguments, **options)

        return call

    with patch.multiple(os, **{name: killing(getattr(os, name)) for name in ("replace", "rename", "unlink")}):
        try:
            action()
        except Killed:
            return True
    return False


def test_a_session_that_was_stored_in_two_worktrees_is_there_once(clone):
    main, linked = clone
    turn = next(filter(spoken, listed("store-records")))
    copy = {name: value for name, value in turn.items() if name != "sum"} | {"page": "0a0a0a0a0a0a", "seq": 99}
    linked.write(".memory/gravel/context_pages/0a0a0a0a0a0a.jsonl", [copy])
    (shown,) = main.open().show(turn["id"]).records
    assert (shown.flags, shown.seq) == ([], turn["seq"])


def test_a_job_that_came_with_a_clone_is_never_done(repo):
    stranger = Agent(repo, "elsewhere")
    stranger.say("Draft the announcement of the merger")
    job = {"harness": "claude-code", "session": "x", "agent": "default", "transcript": str(stranger.transcript)}
    repo.write(".memory/bubble/spool/1.json", json.dumps(job))
    repo.git("add", "-f", ".memory/bubble/spool")
    repo.commit()
    clone = repo.clone("clone")
    Agent(clone).start()
    assert (found(clone.open(), "merger"), clone.git("status", "--porcelain")) == ([], "")


def test_what_was_gathered_before_git_init_comes_along(project):
    agent = Agent(project)
    agent.say("Remember this: staging is reset every Monday.")
    agent.end()
    without_git = project.private
    project.git("init", "-q")
    assert len(found(project.open(), "staging reset")) == 2
    assert (project.private, without_git.exists()) == (project.path / ".git" / "goldenfish", False)
