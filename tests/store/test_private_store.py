import pytest

from tests.agents.hooks.hooked import Harness
from tests.project import Project, fails, found, holders
from tests.store.sandbox import in_sandbox


@pytest.fixture
def private(tmp_path):
    repo = Project(tmp_path / "repo")
    repo.git("init", "-q")
    repo.write("README.md", "# Shop\n")
    repo.commit()
    return repo.init(private=True)


def titles(project):
    return sorted(record.headline() for record in project.open().list().records)


def test_git_sees_nothing_and_every_worktree_has_the_same_memory(private):
    private.open().learn.fact("Releases wait for review", pinned=True)
    private.run("setup", "claude-code")
    linked = private.worktree("topic")
    assert "wait for review" in Harness(linked, "claude-code").send("SessionStart")
    linked.open().learn.decision("Use Postgres")
    private.open().learn.decision("Use queues")
    linked.open().learn.fact("Ports start at 8000")
    assert titles(private) == titles(linked)
    for each in (private, linked):
        assert (each.git("status", "--porcelain", "-uall"), each.open().doctor().advice) == ("", [])
    private.git("config", "merge.goldenfish.driver", status=1)
    private.git("worktree", "remove", linked.path)
    assert titles(private) == ["Ports start at 8000", "Releases wait for review", "Use Postgres", "Use queues"]


@pytest.mark.parametrize("first", ["status", "init"])
def test_git_clean_loses_nothing_and_nothing_waits_for_a_commit(private, first):
    private.open().learn.fact("Ports start at 8000")
    private.open().tasks.add("In hand")
    private.git("clean", "-fdx")
    assert not private.store.exists()
    private.run(first)
    assert (titles(private), private.open().doctor().problems) == (["In hand", "Ports start at 8000"], [])
    assert not (private.private / "uncommitted.jsonl").exists()
    assert private.git("status", "--porcelain") == ""


def test_a_hand_edit_and_a_sandboxed_write_outlast_another_worktrees_write(private):
    private.open().learn.decision("Use Postgres")
    linked = private.worktree("topic")
    linked.open()
    log = private.store / "castle/architecture_decision_log.md"
    edited = log.read_text() + "\n## Written by hand\n"
    log.unlink()
    log.write_text(edited)
    linked.open().learn.decision("Use queues")
    in_sandbox(linked, "learn", "decision", "From the sandbox")
    private.open().learn.decision("Use Rust")
    assert titles(private) == ["From the sandbox", "Use Postgres", "Use Rust", "Use queues", "Written by hand"]


def test_an_erasure_reaches_every_copy(private):
    id = private.open().learn.fact("The walrus eats at noon").id
    linked = private.worktree("topic")
    linked.open().erase(id)
    assert holders(private, "eats at noon") + holders(linked, "eats at noon") == []


def test_it_is_shared_only_when_asked_and_then_reaches_a_clone(private):
    id = private.open().learn.fact("The walrus eats at noon").id
    linked = private.worktree("topic")
    linked.open()
    assert (private.json("init")["private"], private.json("init", "--shared")["merge_driver"]) == (True, True)
    private.commit()
    linked.git("merge", "-q", "main")
    assert [found(each.open(), "walrus") for each in (linked, private.clone("teammate"))] == [[id], [id]]
    with fails("refused", "already tracks"):
        private.init(private=True)
