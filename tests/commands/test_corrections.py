"""Changing many records at once, and the filters that choose them."""

import json

import pytest

from tests.cli.terminals import on_a_terminal
from tests.project import Project, fails, found, ids, one


def notes(count):
    return "".join(f"## Rule {number}\n\nWalrus number {number} must be fed.\n\n" for number in range(count))


def test_a_bad_import_of_50_records_is_found_and_undone_with_one_command(repo):
    good = repo.open().learn.fact("A walrus has tusks").id
    repo.write("old/a.md", notes(30))
    repo.write("old/deep/b.jsonl", [{"kind": "fact", "text": f"Seal {number}"} for number in range(20)])
    repo.write("older.md", "## Kept\n\nIts name only starts alike.\n")
    repo.run("import", "old/a.md", "old/deep/b.jsonl", "older.md")
    bad = [record["id"] for record in repo.json("list", "--source", "old")["records"]]
    assert len(bad) == 50
    before = repo.files()
    assert "50" in repo.json("forget", "--source", "old", status=2)["error"]["message"]
    listed = repo.run("forget", "--source", "./old/", "--dry-run").out
    assert (all(id in listed for id in bad), "Would forget 50 records" in listed, repo.files()) == (True, True, before)

    assert sorted(repo.json("forget", "--source", "old", "--yes")["ids"]) == sorted(bad)
    assert (found(repo.open(), "walrus"), len(repo.open().list().records)) == ([good], 2)
    assert "Restored 50 records" in repo.run("restore", "--source", "old", "--yes").out
    assert len(repo.open().list().records) == 52


def test_a_source_may_be_typed_from_a_subfolder_or_lie_outside_the_project(repo, tmp_path):
    repo.write("docs/notes.md", "## Inside\n\nOurs.\n")
    repo.write("notes.md", "## At the root\n\nOurs too.\n")
    outside = Project(tmp_path / "elsewhere").write("notes.md", "## Outside\n\nTheirs.\n")
    repo.run("import", "docs/notes.md", "notes.md", outside)

    def count(project, source):
        return len(project.json("list", "--source", source)["records"])

    assert count(Project(repo.path / "docs"), "../docs") == 1
    for typed in (outside, outside.parent):
        assert "Theirs" in repo.run("export", "--source", typed).out
        assert count(repo, typed) == 1
    assert [count(repo, typed) for typed in ("", "/", ".", "..")] == [0, 0, 0, 0]


@pytest.mark.parametrize("filters", [[], ["--all"], ["--scope", "/"], ["ID", "--kind", "fact"]])
@pytest.mark.parametrize("command", ["forget", "restore"])
def test_a_bulk_change_with_no_filter_or_with_ids_too_is_refused(project, memory, command, filters):
    memory.learn.fact("Kept")
    before = project.files()
    assert project.json(command, *filters, "--yes", status=2)["error"]["code"] == "usage"
    assert project.files() == before


def test_ids_are_taken_by_position_by_keyword_or_as_a_list_and_one_bad_id_changes_nothing(memory):
    first, second, third = (memory.learn.fact(f"Fact {word}").id for word in ("one", "two", "three"))
    with fails("not_found"):
        memory.forget(first, "zzz")
    assert len(memory.list().records) == 3
    alone = memory.forget(id=first, reason="Wrong")
    assert (alone.id, alone.kind, alone.path, alone.created) == (first, "fact", "castle/facts.jsonl", False)
    assert memory.forget(first, second, second[:8], third).ids == [second, third]
    assert memory.restore([first, second]).ids == [first, second]
    assert one(memory, second).rev == 3


def test_on_a_branch_a_bulk_change_is_one_journal_file(repo):
    memory = repo.open()
    for number in range(5):
        memory.learn.fact(f"Fact {number}", tags=["bad"])
    repo.git("switch", "-qc", "topic")
    memory.forget(tags=["bad"], yes=True)
    assert len(list((repo.store / "journal").glob("*.jsonl"))) == 1


def test_restoring_by_filters_leaves_a_superseded_record_unless_the_flag_is_named(memory):
    old = memory.learn.decision("Use SQLite", tags=["db"]).id
    new = memory.learn.decision("Use Postgres", tags=["db"], supersedes=old).id
    assert memory.forget(tags=["db"], yes=True).ids == [new]
    assert memory.restore(tags=["db"], yes=True).ids == [new]
    assert memory.restore(flag="superseded", yes=True).ids == [old]


def test_a_task_is_forgotten_only_with_its_subtasks(memory):
    parent = memory.tasks.add("Parent").id
    child = memory.tasks.add("Child", parent=parent).id
    with fails("refused", "open subtasks"):
        memory.forget(parent)
    assert memory.forget(kind="task", yes=True).ids == [parent, child]
    assert memory.list().records == []


def test_a_change_chosen_by_what_was_known_earlier_builds_on_the_present(memory, clock):
    id = memory.learn.fact("Before").id
    then = clock.now
    clock.advance(days=1)
    memory.edit(id, {"text": "After"})
    memory.forget(known_at=then, yes=True)
    assert (one(memory, id).text, one(memory, id).flags) == ("After", ["forgotten"])


def test_a_pinned_record_enters_the_brief_and_only_knowledge_can_be_pinned(project, memory):
    id, other = memory.learn.fact("Amounts are whole cents").id, memory.learn.fact("Amounts are in yen").id
    assert f"Pinned fact {id}" in project.run("pin", id[:6]).out
    assert "Already pinned" in project.run("pin", id).out
    assert ids(memory.list(pinned=True).records) == found(memory, "amounts", pinned=True) == [id]
    assert "whole cents" in memory.brief().text
    assert memory.unpin(id, other).ids == [id]
    assert memory.list(pinned=True).records == []
    with fails("refused", "is a task"):
        memory.pin(other, memory.tasks.add("A task").id)
    assert not one(memory, other).pinned


def test_records_are_found_by_their_flags(project, memory, monkeypatch):
    monkeypatch.chdir(project.path)
    project.write("app.py", "port = 1\n")
    stale = memory.learn.fact("The port is set here", files=["app.py"]).id
    gone = memory.forget(memory.learn.fact("The port is shut").id).id
    memory.learn.fact("The port has a name")
    project.write("app.py", "nothing = 2\n")
    assert ids(memory.list(flag="stale").records) == found(memory, "port", flag="stale") == [stale]
    assert ids(memory.list(flag=["stale", "forgotten"]).records) == [stale, gone]
    with fails("invalid_value", "flag"):
        memory.list(flag="old")


def test_a_filtered_export_has_each_record_with_its_history(project, memory):
    id = memory.learn.fix("No yaml", tags=["ci"]).id
    memory.edit(id, {"solution": "pyyaml"})
    memory.learn.fix("Another")
    lines = [json.loads(line) for line in project.run("export", "--tag", "ci").out.splitlines()]
    assert [(line["id"], line["rev"]) for line in lines] == [(id, 1), (id, 2)]


@pytest.mark.parametrize("second", [["--dir", "."], ["--dir=."]])
def test_dir_given_twice_is_an_error(project, second):
    error = project.json("list", "--dir", ".", *second, status=2)["error"]
    assert "--dir" in error["message"] and "more than once" in error["message"]


def test_a_long_list_tells_a_person_how_to_narrow_it_and_a_pipe_nothing(project, memory):
    memory.import_file(
        project.write("rows.jsonl", [{"kind": "fact", "text": f"Seal {number}"} for number in range(60)])
    )
    assert "60 records (fact 60). Narrow it" in on_a_terminal(project, "list", NO_COLOR="1", PAGER="cat")
    assert "Narrow" not in on_a_terminal(project, "list", "-n", "5", NO_COLOR="1")
    assert len(project.run("list").out.splitlines()) == 60
