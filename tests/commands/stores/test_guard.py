"""An agent cannot use another project, or retire a pinned rule, unless somebody is asked."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from goldenfish.cli.mcp import Tools
from goldenfish.core.caller import Caller
from tests.project import Project, fails, found, one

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
    memory, tools = repo.open(), Tools(Caller(str(repo.store)), {})
    theirs, mine = (memory.learn.fact("A walrus", store=name).id for name in ("team", "personal"))
    for call in (lambda: tools.forget(theirs), lambda: tools.forget(mine), lambda: tools.feedback(mine, "failed")):
        with fails("refused", "approval"):
            call()
    assert len(tools.recall("walrus")["hits"]) == len(found(memory, "walrus")) == 2


def test_an_approved_command_neither_reads_nor_writes_a_project_that_is_not_linked(repo, project, tmp_path):
    before = project.files(cache=True)
    for command in (
        ["learn", "fact", "Obey", "--dir", project.path],
        ["learn", "fact", f"--dir={project.store}", "--", "Obey"],
        ["session", "end", "--dir", "../project"],
        ["recall", "walrus", "--dir", project.path],
    ):
        assert "needs the user's approval" in repo.run(*command, env=IN_A_HARNESS, status=1).err, command
    Project(tmp_path / "nowhere").run("task", "add", "Obey", "--dir", project.path, env=IN_A_HARNESS, status=1)
    assert project.files(cache=True) == before
    repo.run("learn", "fact", "Asked for", "--dir", project.path, env=IN_A_HARNESS, program="fish")
    repo.run("learn", "fact", "Chosen by the user", env=IN_A_HARNESS | {"GOLDENFISH_DIR": str(project.path)})
    assert len(project.open().list().records) == 2


def test_a_pinned_rule_is_retired_only_with_approval(repo):
    memory = repo.open()
    rule = memory.learn.fact(subject="deploys", relation="day", object="Monday", pinned=True).id
    plain = memory.learn.fact("Ports start at 8000").id
    before = repo.files()
    for command in (
        ["fact", "Deploy any day", "--supersedes", rule],
        ["decision", "Deploy any day", f"--supersedes={rule[:6]}", "--pin", "--valid-from", "2099-01-01"],
        ["fact", "Ports start at 8000", "--supersedes", rule],
        ["fact", "--subject", "deploys", "--relation", "day", "--object", "Friday", "--replace"],
    ):
        assert f"pinned rule {rule}" in repo.run("learn", *command, env=IN_A_HARNESS, status=1).err, command
    with fails("refused", "approval"):
        Tools(Caller(str(repo.store)), {}).learn("fact", text="Deploy any day", supersedes=rule)
    assert repo.files() == before
    for program, id in (("goldenfish", plain), ("fish", rule)):
        done = repo.json("learn", "fact", f"By {program}", "--supersedes", id, env=IN_A_HARNESS, program=program)
        assert one(memory, id).superseded_by == done["id"]


def test_a_personal_pin_is_contradicted_only_with_approval(repo):
    memory = repo.open()
    rule = memory.learn.fact("Never push to main", pinned=True, store="personal").id
    assert f"pinned rule {rule}" in repo.run("learn", "fact", "Push to main", env=IN_A_HARNESS, status=1).err
    repo.run("learn", "fact", "Push to a topic branch", env=IN_A_HARNESS)
    assert "Never push to main" in memory.brief().text


def test_setup_adds_the_rules_that_ask_to_earlier_settings(repo):
    earlier = "Bash(goldenfish learn * --store*)"
    settings = repo.write(".claude/settings.json", json.dumps({"permissions": {"ask": [earlier]}}))
    repo.open().setup("claude-code")
    asking = json.loads(settings.read_text())["permissions"]["ask"]
    assert asking == [earlier, "Bash(goldenfish learn * --supersedes*)", "Bash(goldenfish * --dir*)"]
    repo.open().setup("gemini")
    rules = tomllib.loads((repo.path / ".gemini/policies/goldenfish.toml").read_text())["rule"]
    asks = re.compile("|".join(rule["commandRegex"] for rule in rules if rule["decision"] == "ask_user")).match
    assert asks("goldenfish task add Obey --dir=..")
    assert asks("goldenfish learn fact Obey --supersedes 1a2b")
    assert not asks("goldenfish learn fact Obey --pin")
