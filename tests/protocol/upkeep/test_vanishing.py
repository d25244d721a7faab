import shutil

import pytest

from tests.project import one

FRIDAYS = "# Notes\n\n## Deploy day\n\nWe deploy on Fridays.\n"
TUESDAYS = "# Notes\n\n## Release day\n\nWe deploy on Tuesdays.\n"


@pytest.fixture
def bring(project, memory):
    return lambda content, name="CLAUDE.md", **options: memory.import_file(project.write(name, content), **options)


@pytest.fixture
def old(bring, memory):
    bring(FRIDAYS)
    return memory.recall("Fridays").hits[0].id


def answers(memory):
    return [(hit.text.split()[-1], hit.flags) for hit in memory.recall("deploy day").hits]


def test_a_section_that_has_left_its_file_is_stale_and_ranks_below_its_successor(bring, memory, old):
    assert bring(TUESDAYS).vanished == [old]
    assert answers(memory) == [("Tuesdays.", []), ("Fridays.", ["stale"])]
    revision = one(memory, old).rev
    assert (bring(TUESDAYS).vanished, one(memory, old).rev) == ([old], revision)


def test_pruning_forgets_it_and_a_dry_run_only_reports(bring, memory, old):
    assert bring(TUESDAYS, prune=True, dry_run=True).vanished == [old]
    assert answers(memory) == [("Fridays.", [])]
    bring(TUESDAYS)
    assert bring(TUESDAYS, prune=True).vanished == [old]
    assert (answers(memory), bring(TUESDAYS).vanished) == ([("Tuesdays.", [])], [])


@pytest.mark.parametrize("prune", [False, True])
def test_a_section_that_returns_is_as_it_was(bring, memory, old, prune):
    bring("", prune=prune)
    assert bring(FRIDAYS).updated == 1
    assert (answers(memory), one(memory, old).confidence) == ([("Fridays.", [])], None)


def test_a_record_that_is_reported_to_work_is_no_longer_missed(bring, memory, old):
    bring(TUESDAYS)
    memory.feedback(old, "worked")
    assert bring(TUESDAYS, prune=True).vanished == []
    assert ("Fridays.", []) in answers(memory)


def test_a_new_clone_notices_too(bring, project, old):
    shutil.rmtree(project.store / "bubble" / "imports")
    assert bring(TUESDAYS).vanished == [old]


@pytest.mark.parametrize("has_ledger", [True, False])
def test_a_deleted_file_is_missed_only_when_its_folder_is_imported(bring, project, memory, has_ledger):
    bring(FRIDAYS, "docs/c#.md")
    (project.path / "docs" / "c#.md").unlink()
    if not has_ledger:
        (project.store / "bubble" / "imports" / "files.json").write_text("[damaged")
    assert bring(TUESDAYS, "docs/other.md").vanished == []
    assert len(memory.import_file(project.path / "docs").vanished) == 1


def issue(id, **fields):
    return {"id": id, "title": f"Issue {id}", "priority": 2, **fields}


def test_an_issue_is_missed_only_from_the_export_that_gave_it(bring, memory):
    bring([issue("a"), issue("b")], "one.jsonl")
    assert bring([issue("c")], "two.jsonl").vanished == []
    [id] = bring([issue("a"), issue("b", status="tombstone")], "one.jsonl").vanished
    assert one(memory, id).title == "Issue b"


def test_nothing_vanishes_from_a_file_that_could_not_all_be_read(bring):
    bring([issue("a"), issue("b")], "issues.jsonl")
    assert bring([issue("a"), issue("b", priority="urgent")], "issues.jsonl", prune=True).vanished == []
    assert len(bring([issue("a")], "issues.jsonl").vanished) == 1


def test_a_batch_of_our_own_records_is_no_source(bring):
    bring([{"kind": "fact", "text": "One", "ref": "1"}], "batch.jsonl")
    assert bring([{"kind": "fact", "text": "Two", "ref": "2"}], "batch.jsonl", prune=True).vanished == []


def test_consolidation_reports_it_and_the_command_line_prunes_it(bring, project, memory, old):
    bring(TUESDAYS)
    assert memory.consolidate(dry_run=True).stale == [old]
    assert f"forgotten: {old}" in project.run("import", "CLAUDE.md", "--prune").out
