"""Carrying records from one store to another."""

import shutil

import pytest

from goldenfish.store import disk
from tests.project import Project, fails, found, holders, ids, one
from tests.store import faults


def test_a_record_moves_with_its_revisions_its_forerunners_and_its_feedback(repo, team):
    memory = repo.open()
    old = memory.learn.decision("Use SQLite").id
    new = memory.learn.decision("Use Postgres", supersedes=old).id
    memory.edit(new, {"context": "We need transactions"})
    memory.feedback(new, "worked")
    stays = memory.learn.decision("Use Redis").id
    with fails("refused", f"history of {new}"):
        memory.move(old, store="team")

    assert memory.move(new[:8], store="team").ids == [new, old]
    theirs = team.open()
    assert [each.rev for each in theirs.show(new, history=True).records] == [2, 1]
    assert (one(theirs, new).worked, one(theirs, old).flags) == (1, ["superseded"])
    assert (ids(memory.list(all=True).records), found(memory, "postgres")) == ([stays], [new])
    assert memory.doctor().problems == theirs.doctor().problems == []
    assert "Already there" in repo.run("move", new, "--store", "team").out
    memory.move(new, store="project")
    assert (theirs.list(all=True).records, one(memory, new).worked, one(memory, new).store) == ([], 1, "project")


def test_what_moves_to_the_personal_store_leaves_no_trace_and_no_anchor(repo):
    repo.write("app.py", "port = 1\n")
    id = repo.json("learn", "fact", "I like narwhals", "--file", "app.py")["id"]
    repo.append("castle/facts.jsonl", '{"text": "A narwhal, written by hand"}\n')
    memory = repo.open()
    memory.consolidate()
    moved = memory.move(*found(memory, "narwhal", kind="fact"), store="personal")
    assert (len(moved.ids), "git history" in moved.warnings[0]) == (2, True)
    assert (holders(repo, "narwhal"), one(memory, id).flags, one(memory, id).files) == ([], [], ["app.py"])


def test_nothing_moves_unless_everything_can(repo, team):
    memory = repo.open()
    good, task = memory.learn.fact("A walrus").id, memory.tasks.add("A task", backlog=True).id
    erased, private = memory.learn.fact("A seal").id, memory.learn.fact("For ACME-4412").id
    memory.erase(memory.learn.fact("A seal", store="team").id)
    team.configure("[redact]\npatterns = ['ACME-\\d+']")
    before = repo.files(), team.files()
    for bad, saying in ((task, "is a task"), (erased, "was erased"), (private, "a secret")):
        with fails("refused", saying):
            memory.move(good, bad, store="team")
    assert (repo.files(), team.files()) == before


@pytest.mark.slow
@pytest.mark.parametrize("direction", ["team", "project"])
def test_a_fault_at_any_write_loses_nothing_and_a_second_move_finishes(tmp_path, monkeypatch, capsys, direction):
    scene = tmp_path / "scene"
    project, team = Project(scene / "project").init(), Project(scene / "team").init()
    project.open().stores.add("team", team.path)
    source, destination = (project, team) if direction == "team" else (team, project)
    id = source.open().learn.fact("A walrus").id
    source.open().edit(id, {"text": "A large walrus"})
    shutil.copytree(scene, tmp_path / "saved")

    def move_with_a_fault_at(point, fault):
        monkeypatch.chdir(tmp_path)
        disk.remove_folder(scene)
        shutil.copytree(tmp_path / "saved", scene, ignore=shutil.ignore_patterns(".cache"))
        monkeypatch.chdir(project.path)
        with faults.fault_at(point, fault) as points:
            assert faults.run_command(["move", id, "--store", direction]) in (0, 1)
        return points

    points = move_with_a_fault_at(0, None)
    assert {"write", "fsync"} <= set(points)
    for point in range(1, len(points) + 1):
        move_with_a_fault_at(point, faults.fill_disk)
        assert any(b"A large walrus" in each.files()["castle/facts.jsonl"] for each in (project, team)), point
        project.open().move(id, store=direction)
        kept = [[each["rev"] for each in store.open().export().records] for store in (source, destination)]
        assert kept == [[], [1, 2]], point
