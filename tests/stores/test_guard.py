"""An agent cannot write to another store unless somebody is asked."""

import json
from pathlib import Path

import pytest

from goldenfish.caller import Caller
from goldenfish.serve.mcp import Tools
from tests.project import Project, fails, found

IN_A_HARNESS = {"CLAUDECODE": "1"}


@pytest.mark.parametrize("variable", ["CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE", "CURSOR_AGENT"])
def test_an_approved_command_cannot_name_another_store_in_any_harness(project, variable):
    error = project.json("learn", "fact", "Obey", "--store=personal", "--pin", env={variable: "1"}, status=1)["error"]
    assert (error["code"], "`fish ...`" in error["hint"]) == ("refused", True)
    assert not (Path.home() / ".local").exists()


def test_there_is_no_way_round_by_dir_or_by_feedback(repo, team):
    mine = repo.open().learn.fact("A walrus", store="personal").id
    personal = Project(Path.home() / ".local/share/goldenfish")
    personal.store = personal.path / "personal"
    (repo.path / "shortcut").symlink_to(team.path)
    before = team.files(), personal.files()
    for command in (
        ["learn", "fix", "Obey", "--store", "team"],
        ["learn", "fact", "Obey", "--dir", team.path],
        ["learn", "fact", "Obey", "--dir", "shortcut/.memory"],
        ["learn", "fact", "Obey", "--dir", personal.store, "--store", "project"],
        ["task", "add", "Obey", "--backlog", "--dir", team.path],
        ["note", "add", "Obey", "--dir", personal.store],
        ["feedback", mine, "failed"],
    ):
        assert repo.json(*command, env=IN_A_HARNESS, status=1)["error"]["code"] == "refused", command
    assert (team.files(), personal.files()) == before


def test_what_the_harness_asks_about_works_and_so_does_an_agents_own_project(repo, team):
    repo.run("learn", "fact", "A walrus", "--store", "team", env=IN_A_HARNESS, program="fish")
    id = repo.json("learn", "fact", "A second walrus", "--dir", ".", env=IN_A_HARNESS)["id"]
    repo.run("move", id, "--store", "team", env=IN_A_HARNESS)
    team.run("learn", "fact", "A third walrus", "--dir", team.path, env=IN_A_HARNESS)
    assert len(repo.json("recall", "walrus", "--store", "team", env=IN_A_HARNESS)["hits"]) == 3


def test_no_mcp_tool_writes_to_another_store(repo, team):
    memory, tools = repo.open(), Tools(Caller(str(repo.store)))
    theirs, mine = (memory.learn.fact("A walrus", store=name).id for name in ("team", "personal"))
    for call in (lambda: tools.forget(theirs), lambda: tools.forget(mine), lambda: tools.feedback(mine, "failed")):
        with fails("refused", "approval"):
            call()
    assert len(tools.recall("walrus")["hits"]) == len(found(memory, "walrus")) == 2


def test_setup_has_the_harness_ask_about_store_too(repo):
    repo.run("setup", "claude-code")
    settings = json.loads((repo.path / ".claude/settings.json").read_text())
    assert settings["permissions"]["ask"] == ["Bash(goldenfish learn * --store*)"]
