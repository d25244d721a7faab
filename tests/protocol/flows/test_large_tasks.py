"""Whatever a task was allowed to gather, it can be stored in proportion, moved and ended."""

import pytest

from goldenfish.core import limits
from tests.project import Project, fails, found, ids, one

# Each is accepted, and any two together pass the limit on one record.
LARGE = "x" * 55_000


@pytest.fixture(autouse=True)
def smaller_limit(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 100_000)


def journal_bytes(repo):
    return sum(path.stat().st_size for path in (repo.store / "journal").glob("*.jsonl"))


@pytest.mark.slow
@pytest.mark.parametrize("between", ["nothing", "defer"])
def test_attempts_on_a_branch_are_each_stored_once_and_in_order(repo, between):
    repo.git("switch", "-qc", "topic")
    memory = repo.open()
    id = memory.tasks.start(memory.tasks.add("Repair it", backlog=True).id).id
    errors = [f"attempt {n} " + "traceback " * 800 for n in range(12)]
    for error in errors:
        memory.tasks.fail(error=error)
        if between == "defer":
            memory.tasks.start(memory.tasks.defer(id).id)
    assert journal_bytes(repo) < 1.6 * sum(map(len, errors))
    memory.tasks.defer(id)
    memory.edit(id, {"title": "Repair it well"})
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "topic")
    for _ in ("journal", "folded"):
        task = one(memory, id)
        assert (task.title, task.holder, task.flags) == ("Repair it well", None, [])
        assert [attempt["error"] for attempt in task.attempts] == errors
        memory.consolidate(fold=True)


def test_finished_subtasks_on_a_branch_are_each_stored_once_and_survive_an_export(repo, tmp_path):
    repo.git("switch", "-qc", "topic")
    memory = repo.open()
    goal = memory.tasks.take(memory.tasks.add("Goal", backlog=True).id).id
    for n in range(12):
        memory.tasks.done(memory.tasks.add(f"Step {n}", parent=goal).id, result="outcome " * 1000)
    assert journal_bytes(repo) < 1.5 * 12 * 8000
    other = Project(tmp_path / "other").init()
    other.run("import", "-", feed=repo.run("export").out)
    assert [step["title"] for step in one(other.open(), goal).finished] == [f"Step {n}" for n in range(12)]


def test_a_session_with_large_attempts_ends_resumes_and_exports(project, memory, tmp_path):
    tasks = []
    for title in ("One", "Two"):
        tasks.append(memory.tasks.start(memory.tasks.add(title).id).id)
        memory.tasks.fail(error=LARGE)
    with fails("too_large"):
        memory.tasks.fail(error=LARGE)
    assert memory.sessions.end(next="Carry on").deferred == tasks
    assert memory.sessions.resume().restored == tasks
    other = Project(tmp_path / "other").init()
    assert other.open().import_file(project.write("all.jsonl", memory.export().records)).skipped == []


def test_a_plan_whose_results_pass_the_limit_together_is_finished_and_learned(memory):
    goal = memory.tasks.add("Walrus goal").id
    for name in ("first", "second"):
        memory.tasks.done(memory.tasks.add(name, parent=goal).id, result=f"{name} began {LARGE} ended")
    (recipe,) = memory.tasks.done(goal).learned
    assert found(memory, "walrus") == [recipe]
    assert [(step.split()[:3], step[-5:]) for step in one(memory, recipe).steps] == [
        ([f"{name}:", name, "began"], "ended") for name in ("first", "second")
    ]


def test_the_backlog_is_walked_in_the_order_in_which_it_is_listed_and_counted(project, memory):
    rows = [{"kind": "task", "title": f"Task {n}", "priority": 1 + n % 2 * 8} for n in range(40)]
    memory.import_file(project.write("rows.jsonl", rows))
    listed = ids(memory.tasks.backlog().tasks)
    assert [project.open(agent=f"a{n}").tasks.next(take=True).task.id for n in range(22)] == listed[:22]
    assert project.open().status().gravel["task"] == len(project.open().tasks.backlog().tasks) == 18
