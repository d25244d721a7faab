import json

import pytest

from goldenfish.core.records.ids import id_for_ref
from goldenfish.formats.beads import says_not_done
from tests.project import one


def issue(id, **fields):
    return {"id": id, "title": f"Issue {id}", "priority": 2, "status": "open", **fields}


def task_id(key):
    return id_for_ref("task", f"beads:{key}")


@pytest.fixture
def bring(project, memory):
    return lambda *lines, name="issues.jsonl": memory.import_file(project.write(name, list(lines)))


def next_title(memory):
    return memory.tasks.next().task.title


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"dependencies": [{"issue_id": "b", "depends_on_id": "a", "type": "blocks"}]}),
        ({}, {"dependencies": [{"id": "a", "type": "blocks"}]}),
        ({}, {"dependencies": [{"id": "a", "title": "Issue a", "status": "open", "dependency_type": "blocks"}]}),
        ({}, {"dependencies": [{"depends_on_id": "a", "type": "Blocked_By"}]}),
        ({}, {"dependencies": [{"depends_on_id": "a", "type": "waits-for"}]}),
        ({}, {"dependencies": ["a"]}),
        ({}, {"depends_on": {"a": "blocks", "c": "related"}}),
        ({}, {"blockedBy": ["a"]}),
        ({}, {"blocked_by": "a"}),
        ({"blocks": ["b"]}, {}),
        ({"dependents": [{"id": "b", "type": "blocks"}]}, {}),
        ({"dependencies": [{"issue_id": "b", "depends_on_id": "a", "type": "blocks"}]}, {}),
    ],
)
def test_a_blocker_is_read_in_each_spelling(folder, first, second):
    a, b = folder.bodies("issues.jsonl", [issue("a", **first), issue("b", **second)])
    assert (a["after"], b["after"], folder.caller.warnings) == ([], [task_id("a")], [])


def test_a_link_of_an_unknown_type_is_reported(folder):
    [task] = folder.bodies("a.jsonl", [issue("a", dependencies=[{"id": "b", "type": "haunts"}])])
    assert task["after"] == []
    assert "'dependencies.type=haunts'" in folder.caller.warnings[0]


@pytest.mark.parametrize(
    ("written", "meant"), [(1, 8), (1.0, 8), ("P1", 8), ("p1.0", 8), ("HIGH", 8), ("P", 5), (None, 5)]
)
def test_a_priority_is_read_however_it_is_spelled(folder, written, meant):
    [task] = folder.bodies("a.jsonl", [issue("a", priority=written)])
    assert task["priority"] == meant


def test_the_issues_of_seeds_are_read_from_its_listing(folder):
    bug = issue("a", status="closed", type="bug", closeReason="Pinned the driver", createdAt="2025-02-01T09:00:00Z")
    listing = json.dumps({"success": True, "issues": [bug, issue("b", priority="high")], "count": 2}, indent=2)
    _, fix, task = folder.bodies("a.json", listing)
    assert (fix["solution"], fix["created_at"], task["priority"]) == ("Pinned the driver", bug["createdAt"], 8)
    assert folder.caller.warnings == []


@pytest.mark.parametrize("deferral", [{"status": "deferred"}, {"status": "blocked"}, {"defer_until": "2999-01-01"}])
def test_deferred_work_and_its_parts_come_last_until_they_are_taken_up_again(bring, memory, deferral):
    others = issue("part", priority=0, parent="epic"), issue("other", priority=3)
    bring(issue("epic", priority=0, **deferral), *others)
    assert next_title(memory) == "Issue other"
    assert one(memory, task_id("part")).tags == ["deferred"]
    bring(issue("epic", priority=0, defer_until="2001-01-01"), *others)
    assert (next_title(memory), one(memory, task_id("part")).tags) == ("Issue part", [])


def test_a_blocker_that_the_tracker_drops_goes_and_an_edit_made_here_stays(bring, memory):
    bring(issue("a"), issue("b", blocked_by=["a"]))
    memory.edit(task_id("b"), set={"priority": 9})
    bring(issue("a"), issue("b"))
    task = one(memory, task_id("b"))
    assert (task.after, task.priority) == ([], 9)


def test_an_import_names_a_cycle(bring):
    [warning] = bring(issue("a", blocked_by=["b"]), issue("b", blocked_by=["a"]), issue("c", blocked_by=["a"])).warnings
    assert all(part in warning for part in ("cycle", task_id("a"), task_id("b"), '"Issue a"'))
    assert task_id("c") not in warning


def test_an_epic_that_depends_on_its_child_is_no_cycle(bring, memory):
    assert bring(issue("epic", blocked_by=["part"]), issue("part", parent="epic")).warnings == []
    assert next_title(memory) == "Issue part"


def test_an_ended_task_keeps_its_dates_labels_and_reason(bring, memory):
    dates = {"created_at": "2025-02-01T09:00:00Z", "closed_at": "2025-02-03T09:00:00Z"}
    bring(issue("a", status="closed", labels=["site"], close_reason="Done", **dates))
    task = one(memory, task_id("a"))
    assert (task.created_at, task.updated_at, task.tags, task.result) == (*dates.values(), ["site"], "Done")


@pytest.mark.parametrize(
    "ending",
    [
        {"status": "closed", "close_reason": "Won't fix: too rare"},
        {"status": "cancelled"},
        {"status": "closed", "dependencies": [{"depends_on_id": "b", "type": "duplicates"}]},
    ],
)
def test_work_that_was_never_done_teaches_nothing(folder, ending):
    [task] = folder.bodies("a.jsonl", [issue("a", description="Sessions move to Redis.", **ending)])
    assert (task["kind"], task["status"], task["description"]) == ("task", "dropped", "Sessions move to Redis.")


@pytest.mark.parametrize(
    "reason",
    [
        *("wontfix", "Won’t do", "Duplicate of kw-3", "dup: kw-3", "Closing as obsolete", "No longer needed"),
        *("Superseded by kw-9", "Cannot reproduce on main", "Not a bug.", "Deferred to v2", "not_planned", "Stale"),
        *("Merged into kw-12", "kw-3と重複のため", "今回は対応しない", "方針変更により中止。"),
    ],
)
def test_a_reason_can_say_that_nothing_was_done(reason):
    assert says_not_done(reason)


@pytest.mark.parametrize(
    "reason",
    [
        *(
            "Duplicate rows are now merged",
            "Stale locks expire after a minute",
            "Dropped the old index",
            "Merged to main",
        ),
        *(
            "Invalid input now gets a 400",
            "Done; the cache is no longer needed",
            "重複した行を削除した",
            "不要なログを削除",
        ),
    ],
)
def test_a_reason_that_only_uses_those_words_is_of_work_done(reason):
    assert not says_not_done(reason)


def rule(id, content, **fields):
    return {"id": id, "type": "convention", "classification": "tactical", "content": content, **fields}


def valid_texts(memory):
    return sorted(each.record.headline() for each in memory.list(kind=["fact", "decision"]).records)


def test_a_mulch_record_supersedes_others_of_any_type_and_domain(project, memory):
    decision = {"id": "mx-3", "type": "decision", "classification": "tactical", "title": "Use npm"}
    project.write("expertise/build.jsonl", [rule("mx-1", "Use pnpm", supersedes=["mx-2", "web:mx-3", "mx-9"])])
    project.write("expertise/web.jsonl", [rule("mx-2", "Use yarn"), decision])
    memory.import_file(project.path / "expertise")
    assert valid_texts(memory) == ["Use pnpm"]
    memory.restore(id_for_ref("fact", "mulch:web:mx-2"))
    assert memory.import_file(project.path / "expertise").unchanged == 3
    assert valid_texts(memory) == ["Use pnpm", "Use yarn"]


def test_a_mulch_record_supersedes_one_that_was_imported_earlier(bring, memory):
    bring(rule("mx-2", "Use yarn"), name="web.jsonl")
    bring(rule("mx-1", "Use pnpm", supersedes=["mx-2"]), name="build.jsonl")
    assert valid_texts(memory) == ["Use pnpm"]


def test_mulchs_anchors_become_files_and_its_outcomes_feedback(bring, memory):
    outcomes = [{"status": status} for status in ("success", "partial", "failure", "success")]
    for _ in range(2):
        bring(rule("mx-1", "Queries name their columns", dir_anchors=["src/db/"], outcomes=outcomes), name="db.jsonl")
    [hit] = memory.recall("queries", files=["src/db"]).hits
    assert (hit.worked, hit.failed) == (2, 1)


def test_deferred_work_is_not_offered_even_when_there_is_no_other(bring, memory):
    bring(issue("a", status="deferred"))
    assert memory.tasks.next().task is None
