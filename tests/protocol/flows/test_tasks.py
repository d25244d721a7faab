import os

from tests.project import Project, fails, found, ids, one


def in_bubble(memory):
    return [task.id for task in memory.tasks.list().tasks if task.status in ("pending", "active")]


def test_the_lowest_priority_overflows_the_newest_among_equals_with_its_subtasks(project, memory):
    project.configure("bubble.capacity = 3")
    tasks = memory.tasks
    old, low = tasks.add("old", priority=3).id, tasks.add("low", priority=3).id
    child = tasks.add("child", parent=low, priority=9, after=[old]).id
    assert tasks.add("urgent", priority=8).overflowed == [low, child]
    tasks.add("fills it")
    added = tasks.add("least", priority=1)
    assert (added.overflowed, added.path) == ([added.id], "gravel/backlog.json")
    project.configure("bubble.capacity = 7")
    tasks.take(low)
    assert (one(memory, child).layer, one(memory, child).parent, one(memory, child).after) == ("bubble", low, [old])
    assert ids(tasks.backlog().tasks) == [added.id]


def test_the_current_task_and_its_ancestors_never_move(project, memory):
    project.configure("bubble.capacity = 2")
    root = memory.tasks.add("root", priority=1).id
    child = memory.tasks.start(memory.tasks.add("child", parent=root, priority=1).id).id
    urgent = memory.tasks.add("urgent", priority=10)
    assert (urgent.overflowed, in_bubble(memory)) == ([urgent.id], [root, child])
    before = project.files()
    with fails("refused", "no room"):
        memory.tasks.take(urgent.id)
    assert project.files() == before


def test_an_impossible_move_says_why_and_changes_nothing(project, memory):
    root = memory.tasks.add("root").id
    first = memory.tasks.add("first", parent=root).id
    second = memory.tasks.add("second", parent=root, after=[first]).id
    before = project.files()
    for code, saying, move in [
        ("refused", "open subtasks", lambda: memory.tasks.done(root)),
        ("refused", "comes after", lambda: memory.tasks.start(second)),
        ("refused", "no current task", lambda: memory.tasks.done()),
        ("refused", "cycle", lambda: memory.tasks.add("third", parent=root, after=[root])),
        ("refused", "cycle", lambda: memory.edit(first, {"after": [second]})),
        ("refused", "cycle", lambda: memory.edit(root, {"parent": first})),
        ("not_found", "nope", lambda: memory.tasks.add("orphan", parent="nope")),
        ("invalid_value", "priority", lambda: memory.tasks.add("x", priority=11)),
    ]:
        with fails(code, saying):
            move()
    assert project.files() == before


def test_next_gives_ready_leaves_from_the_bubble_and_then_the_backlog(memory):
    tasks = memory.tasks
    waiting, root = tasks.add("waiting", priority=10, backlog=True).id, tasks.add("root", priority=9).id
    first = tasks.add("first", parent=root, priority=2).id
    second = tasks.add("second", parent=root, priority=8, after=[first]).id
    assert (tasks.next().task.id, tasks.list().current) == (first, None)
    order = []
    while task := tasks.next(take=True).task:
        order.append(tasks.done().id)
        assert task.status == "active"
    assert order == [first, second, root, waiting]


def test_a_finished_plan_becomes_a_recipe_even_through_the_backlog(memory):
    root = memory.tasks.add("Release", tags=["ship"]).id
    test, tag, skipped = (memory.tasks.add(title, parent=root).id for title in ("Test", "Tag", "Announce"))
    assert memory.tasks.done(test, result="all green").learned == []
    memory.tasks.defer(root)
    memory.tasks.take(root)
    assert {task.id: task.status for task in memory.tasks.list().tasks}[test] == "done"
    memory.tasks.drop(skipped)
    memory.tasks.done(tag)
    (recipe,) = memory.show(*memory.tasks.done(root, lesson="Tag last").learned).records
    assert (recipe.kind, recipe.steps, recipe.lesson, recipe.tags) == (
        "recipe",
        ["Test: all green", "Tag"],
        "Tag last",
        ["ship"],
    )
    assert memory.tasks.list().tasks == memory.tasks.backlog().tasks == []


def test_a_failure_turned_into_success_becomes_a_fix(memory):
    memory.tasks.start(memory.tasks.add("Make the tests run").id)
    memory.tasks.fail(error="ModuleNotFoundError: No module named 'yaml'", tried="pip install yaml")
    (fix,) = memory.tasks.done(result="pip install pyyaml").learned
    assert (one(memory, fix).tried, one(memory, fix).solution) == (["pip install yaml"], "pip install pyyaml")
    assert found(memory, None, error="ModuleNotFoundError: No module named 'yaml'") == [fix]


def test_a_trivial_task_or_no_learn_leaves_nothing_for_git(repo):
    memory = repo.open()
    assert memory.tasks.done(memory.tasks.add("Trivial").id).learned == []
    assert memory.tasks.done(memory.tasks.add("Quiet").id, lesson="x", no_learn=True).learned == []
    assert (repo.git("status", "--porcelain"), memory.list().records) == ("", [])


def test_of_an_ended_task_the_backlog_keeps_only_id_and_status(project, memory):
    id = memory.tasks.add("Secret plan", backlog=True).id
    memory.tasks.drop(id)
    assert (
        project.store / "gravel/backlog.json"
    ).read_text() == f'[\n{{"id":"{id}","kind":"task","status":"dropped"}}\n]\n'
    with fails("refused", "already dropped"):
        memory.tasks.take(id)


def test_a_taken_task_is_ready_again_once_its_holder_is_silent_past_the_lease(project, memory, clock):
    other = project.open(agent="other", clock=clock)
    id = memory.tasks.take(memory.tasks.add("Shared", backlog=True).id).id
    clock.advance(hours=3)
    memory.turns.add("still here")
    clock.advance(hours=3)
    assert other.tasks.backlog().tasks == []
    with fails("taken", "default"):
        other.tasks.take(id)
    clock.advance(hours=2)
    assert [problem.code for problem in other.doctor().problems] == ["expired_lease"]
    assert other.tasks.next(take=True).task.id == id
    assert in_bubble(memory) == []


def test_the_tree_and_how_full_it_is_are_drawn(project, memory):
    root = memory.tasks.add("Root").id
    child = memory.tasks.start(memory.tasks.add("Child", parent=root).id).id
    for command in (["task", "list"], ["status"]):
        assert f"██░░░░░ 2/7 tasks\n  ○ {root}  Root  p5\n  └─ ▶ {child}  Child  p5\n" in project.run(*command).out


def test_what_others_do_to_a_taken_task_survives_its_return(project, memory, clock):
    other = project.open(agent="other", clock=clock)
    root = memory.tasks.start(memory.tasks.add("Root", backlog=True).id).id
    other.tasks.done(other.tasks.add("Child", parent=root).id, result="fine")
    other.edit(root, {"title": "Renamed", "priority": 9})
    memory.tasks.defer(root)
    assert (one(memory, root).title, one(memory, root).priority) == ("Renamed", 9)
    assert one(memory, memory.tasks.done(root).learned[0]).steps == ["Child: fine"]


def test_the_next_holder_gets_the_dead_ends_and_a_moved_project_keeps_its_leases(project, memory, clock):
    id = memory.tasks.start(memory.tasks.add("Hard", backlog=True).id).id
    memory.tasks.fail(error="It jammed")
    moved = Project(project.path.rename(project.path.with_name("moved")))
    assert moved.open(clock=clock).tasks.list().current == id
    clock.advance(hours=5)
    assert moved.open(agent="other", clock=clock).tasks.next(take=True).task.attempts[0]["error"] == "It jammed"


def test_a_subtask_that_overflowed_is_still_part_of_its_plan(repo):
    repo.configure("bubble.capacity = 1")
    memory, other = repo.open(), repo.open(agent="other")
    root = memory.tasks.start(memory.tasks.add("Root").id).id
    child = memory.tasks.add("Overflowed", parent=root).id
    repo.commit()
    assert ("Overflowed" in memory.brief().text, repo.clone("clone").open().doctor().problems) == (True, [])
    other.tasks.done(other.tasks.take(child).id)
    assert one(memory, memory.tasks.done(root).learned[0]).steps == ["Overflowed"]


def test_a_more_urgent_task_that_was_begun_and_left_comes_next(memory):
    urgent = memory.tasks.start(memory.tasks.add("Urgent", priority=9).id).id
    memory.tasks.start(memory.tasks.add("Aside").id)
    memory.tasks.add("Least", priority=1)
    assert memory.tasks.next().task.id == urgent


def test_taking_a_large_tree_brings_the_most_urgent_subtasks_that_fit(project, memory):
    children = [
        {"kind": "task", "id": f"c{n}", "title": "Child", "parent": "root", "priority": 9 if n > 493 else 2}
        for n in range(500)
    ]
    memory.import_file(project.write("rows.jsonl", [{"kind": "task", "id": "root", "title": "Root"}, *children]))
    memory.tasks.take("root")
    assert set(in_bubble(memory)) == {"root", *(f"c{n}" for n in range(494, 500))}


def test_a_fix_is_named_after_its_error_and_tied_to_the_files_that_changed(repo):
    memory = repo.open()
    os.utime(repo.write("earlier.txt", "Changed before the failure"), (0, 0))
    memory.tasks.start(memory.tasks.add("Export invoices").id)
    memory.tasks.fail(error="Collecting...\nModuleNotFoundError: No module named 'yaml'")
    repo.write("pyproject.toml", "pyyaml")
    repo.git("add", "pyproject.toml")
    repo.git("commit", "-qm", "Add it")
    repo.write("src/設定.py", "import yaml")
    fix = one(memory, memory.tasks.done(result="Added pyyaml").learned[0])
    assert fix.title == "Export invoices: ModuleNotFoundError: No module named 'yaml'"
    assert sorted(fix.files) == sorted(fix.anchors) == ["pyproject.toml", "src/設定.py"]
