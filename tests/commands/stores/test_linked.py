"""Searching other stores beside the project's own."""

import json
import os
from pathlib import Path

import pytest

from goldenfish.store import disk
from tests.agents.hooks.hooked import ERROR, Harness
from tests.project import Project, fails, found, holders, ids, one


def user_config():
    return Path.home() / ".config" / "goldenfish" / "config.toml"


@pytest.mark.parametrize("harness", ["claude-code", "codex", "gemini"])
def test_a_fix_learned_in_one_repository_reaches_a_failure_in_another_through_a_team_store(
    repo, team, tmp_path, harness
):
    other = Project(tmp_path / "other").init()
    agent = Harness(other, harness)
    assert agent.fail(ERROR.format("b", 9)) is None
    cure = ("--error", ERROR.format("a", 3), "--solution", "uv add pyyaml")
    learned = repo.json("learn", "fix", "No yaml", *cure, "--store", "team")
    assert (learned["store"], ids(team.open().list().records)) == ("team", [learned["id"]])

    told = agent.fail(ERROR.format("b", 9))
    assert "uv add pyyaml" in told and "from the team store" in told
    (hit,) = other.json("recall", "--error", ERROR.format("c", 1))["hits"]
    path = ".memory/castle/troubleshooting_guide.jsonl"
    assert hit["origin"] == {"type": "linked", "name": "team", "path": path, "line": 1}
    assert holders(repo, "pyyaml") == holders(other, "pyyaml") == []


def test_a_teammate_gets_the_fix_from_a_read_only_clone_in_which_nothing_is_written(repo, team, tmp_path, monkeypatch):
    id = repo.open().learn.fix("No yaml", error=ERROR.format("a", 3), solution="uv add pyyaml", store="team").id
    team.commit()
    clone = team.clone("their-lessons")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "their-config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "their-cache"))
    before, theirs = clone.files(cache=True), Project(tmp_path / "theirs").init()
    theirs.run("store", "add", "lessons", clone.path, "--read-only")
    assert "uv add pyyaml" in Harness(theirs, "claude-code").fail(ERROR.format("b", 9))
    assert list((tmp_path / "their-cache").rglob("meta.json"))
    for command in (
        ["learn", "fact", "New", "--store", "lessons"],
        ["forget", id],
        ["forget", "--store", "lessons", "--yes"],
        ["pin", id],
        ["edit", id, "--set", "title=Other"],
        ["erase", id, "--yes"],
        ["move", id, "--store", "project"],
        ["learn", "fix", "Newer", "--supersedes", id],
    ):
        assert theirs.json(*command, status=1)["error"]["code"] == "read_only", command
    assert clone.files(cache=True) == before


def test_the_quiet_hook_notices_what_another_store_learns(repo, team):
    agent, calm = Harness(repo, "codex"), "Waiting for the quokka gateway"
    assert agent.fail(calm) is None
    assert agent.fail(calm) is None
    repo.open().learn.fix("The gateway hangs", error=calm, solution="Start the tunnel", store="personal")
    assert agent.fail("All is well") is None
    assert "Start the tunnel" in agent.fail(calm)
    assert holders(repo, "quokka") == holders(repo, "gateway") == []


def test_one_ranking_covers_every_store_and_the_projects_own_record_wins_a_tie(repo, team):
    memory = repo.open()
    own = memory.learn.fact("Deploys go through the staging cluster").id
    same = memory.learn.fact("Deploys go through the staging cluster", store="team").id
    best = memory.learn.fact("The staging cluster is rebuilt nightly", store="personal").id
    assert found(memory, "deploys staging")[:2] == [own, same]
    assert found(memory, "when is the staging cluster rebuilt")[0] == best
    assert found(memory, "staging", no_index=True) == found(memory, "staging")
    assert [found(memory, "staging", store=[name]) for name in ("project", "team", "personal")] == [
        [own],
        [same],
        [best],
    ]
    assert "from the team store" in repo.run("recall", "deploys staging").out
    with fails("not_found", "no store here"):
        memory.recall("staging", store=["taem"])


def test_the_projects_old_answer_comes_before_the_same_new_one_until_it_fails(repo, team, clock):
    memory, log = repo.open(clock=clock), ERROR.format("a", 3)
    own = [memory.learn.fact("A walrus has tusks").id, memory.learn.fix("Ours", error=log, solution="make deps").id]
    clock.advance(days=900)
    memory.learn.fact("A walrus has tusks", store="team")
    theirs = memory.learn.fix("Theirs", error=log, solution="uv add pyyaml", store="team").id
    assert [found(memory, "walrus")[0], found(memory, None, error=log)[0]] == own
    memory.feedback(own[1], "failed")
    assert found(memory, None, error=log)[0] == theirs


def test_the_projects_own_record_wins_a_contradiction_in_recall_and_in_the_brief(repo):
    memory = repo.open()
    own = memory.learn.fact(subject="tests", relation="run_with", object="unittest").id
    mine = memory.learn.fact(subject="tests", relation="run_with", object="pytest", store="personal", pinned=True).id
    hits = memory.recall("do tests run with pytest").hits
    assert [(hit.id, hit.flags) for hit in hits] == [(own, []), (mine, ["conflict"])]
    assert "pytest" not in memory.brief().text


def test_list_and_export_keep_to_the_project_unless_a_store_is_named(repo, team):
    memory = repo.open()
    own, theirs = memory.learn.fact("Ours").id, memory.learn.fact("Theirs", store="team").id
    assert ids(memory.list().records) == [each["id"] for each in memory.export().records] == [own]
    assert ids(memory.list(store=["team", "project"]).records) == [own, theirs]
    assert [each["id"] for each in memory.export(store=["team"]).records] == [theirs]
    assert [each.get("store") for each in repo.json("show", own, theirs)["records"]] == [None, "team"]


def test_only_knowledge_is_shared_and_a_neighbours_pins_and_files_stay_its_own(repo, team):
    for project in (repo, team):
        project.write("app.py", f"name = '{project.path.name}'\n")
    id = team.json("learn", "decision", "The walrus lives in this file", "--file", "app.py", "--pin")["id"]
    team.run("task", "add", "Feed the walrus", "--backlog")
    team.run("turn", "add", "A walrus said so")
    team.run("session", "end", "--next", "Wash the walrus", "--share")
    memory = repo.open()
    assert [(hit.id, hit.flags) for hit in memory.recall("walrus").hits] == [(id, [])]
    assert "walrus" not in repo.run("context", "--file", "app.py").out
    assert Harness(repo, "claude-code").use("Read", {"file_path": str(repo.path / "app.py")}) is None
    team.write("app.py", "changed = True\n")
    assert one(memory, id).flags == ["stale"]


def test_a_store_is_linked_for_one_folder_and_its_worktrees_or_for_all(tmp_path):
    lessons, home = Project(tmp_path / "lessons").init(), Project(tmp_path / "work-life").init()
    work = Project(tmp_path / "work" / "shop")
    work.git("init", "-q")
    work.init().commit()
    work.git("worktree", "add", "-qb", "topic", tmp_path / "topic")
    id = lessons.open().learn.fact("A walrus").id
    home.run("store", "add", "team", "../lessons", "--for", "../work")
    seen = [found(project.open(), "walrus") for project in (work, Project(tmp_path / "topic"), home, lessons)]
    assert seen == [[id], [id], [], [id]]
    assert "not searched here" in home.run("store", "list").out
    home.run("store", "add", "team", "../lessons")
    assert found(home.open(), "walrus") == found(lessons.open(), "walrus", store=["team"]) == [id]
    home.run("store", "remove", "team")
    assert (found(work.open(), "walrus"), len(lessons.open().list().records)) == ([], 1)


def test_a_projects_own_config_cannot_link_a_store(project, tmp_path):
    other = Project(tmp_path / "other").init()
    other.open().learn.fact("A walrus")
    project.configure(f"[stores.team]\npath = {json.dumps(str(other.store))}")
    assert found(project.open(), "walrus") == []


def test_a_bad_link_is_refused_and_the_users_comments_are_kept(repo, team, tmp_path):
    user_config().write_text(f"# Mine\n{user_config().read_text()}")
    stores, another = repo.open().stores, Project(tmp_path / "another").init()
    for code, name, path in (
        ("invalid_value", "personal", another.path),
        ("invalid_value", "two words", another.path),
        ("no_store", "new", tmp_path),
        ("refused", "team", another.path),
        ("refused", "again", team.path),
    ):
        with fails(code):
            stores.add(name, path)
    with fails("not_found"):
        stores.remove("new")
    stores.add("チーム", another.path, read_only=True)
    assert [store.name for store in stores.list().stores] == ["project", "personal", "team", "チーム"]
    assert user_config().read_text(encoding="utf-8").startswith("# Mine\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("harm", "saying"),
    [
        (lambda team: disk.remove_folder(team.store), "there is no store"),
        (lambda team: team.write(".memory/config.toml", "format = 99"), "format 99"),
        (lambda team: team.write(".memory/config.toml", "= ="), "not valid TOML"),
        (lambda team: team.append("castle/facts.jsonl", b"{bad\n\xff\xfe\n" * 20), "cannot be read"),
        (lambda _: user_config().write_text("[stores.team"), "not valid TOML"),
        (lambda _: user_config().write_text("stores = 3"), "a table"),
        (lambda _: user_config().write_text("[stores.team]\npath = 'lessons'"), "absolute"),
        (lambda _: user_config().write_text(f"{user_config().read_text()}readonly = true\n"), "readonly"),
    ],
)
def test_a_missing_damaged_or_newer_store_gives_one_warning_and_the_rest_is_served(repo, team, harm, saying):
    memory = repo.open()
    served = {memory.learn.fact("A walrus").id, memory.learn.fact("My walrus", store="personal").id}
    harm(team)
    result = memory.recall("walrus")
    assert (set(ids(result.hits)), len(result.warnings), saying in result.warnings[0]) == (served, 1, True)
    diagnosis = memory.doctor()
    assert (diagnosis.ok, [each.message for each in diagnosis.advice]) == (True, result.warnings)


def test_a_record_is_changed_in_the_store_that_has_it(repo, team):
    memory = repo.open()
    own, theirs = memory.learn.fact("A walrus", tags=["x"]).id, memory.learn.fact("A seal", tags=["x"], store="team").id
    assert memory.edit(theirs[:8], {"text": "A grey seal"}).store == "team"
    assert memory.forget(own, theirs).ids == memory.restore(own, theirs).ids == [own, theirs]
    assert memory.forget(tags=["x"], yes=True).ids == [own]
    assert memory.forget(tags=["x"], store=["team"], yes=True).ids == [theirs]
    assert (one(team.open(), theirs).rev, holders(repo, theirs)) == (5, [])
    memory.erase(theirs)
    cached = [path for path in (Path.home() / ".cache").rglob("*") if path.is_file() and b"seal" in path.read_bytes()]
    assert (holders(team, "seal"), holders(repo, theirs), cached) == ([], [], [])


def test_feedback_on_a_teams_record_stays_in_the_project_and_troubles_no_doctor(repo, team):
    memory = repo.open()
    id = memory.learn.fact("A walrus", store="team").id
    before = team.files()
    memory.feedback(id, "worked")
    assert (memory.recall("walrus").hits[0].worked, team.files()) == (1, before)
    memory.stores.remove("team")
    assert memory.doctor().problems == []


def test_the_projects_own_patterns_redact_what_is_written_elsewhere(repo, team):
    repo.configure("[redact]\npatterns = ['ACME-\\d+']")
    repo.open().learn.fact("The customer is ACME-4412", store="team")
    assert (holders(team, "4412"), len(team.open().list().records)) == ([], 1)


def test_with_no_other_store_nothing_is_made_for_them(project):
    project.run("recall", "walrus")
    assert os.listdir(Path.home()) == [".gitconfig"]
