import json
import subprocess
import sys

import pytest

from tests.project import Project, fails, found, holders, ids

RACER = """
import json, sys
from goldenfish import Memory
memory, taken = Memory.open(sys.argv[1], agent=sys.argv[2]), []
while task := memory.tasks.next(take=True).task:
    taken.append(task.id)
    memory.tasks.done()
print(json.dumps(taken))
"""


def test_a_siblings_lesson_is_recalled_at_once_and_our_own_word_wins(repo):
    shared = repo.open().learn.fact("shared walrus").id
    repo.commit()
    here, there = repo.open(), repo.worktree("topic").open()
    lesson, on_trunk = there.learn.fix("sibling badger").id, here.learn.decision("trunk otter").id
    there.edit(shared, {"text": "shared narwhal"})
    for _ in range(2):
        assert [(hit.id, hit.branch, hit.flags) for hit in here.recall("badger").hits] == [
            (lesson, "topic", ["unmerged"])
        ]
        assert [(hit.id, hit.branch) for hit in there.recall("otter").hits] == [(on_trunk, "main")]
    assert (found(here, "walrus"), found(here, "narwhal")) == ([shared], [])
    there.turns.add("private seal")
    there.sessions.end()
    assert found(here, "seal", kind="turn") == []
    with fails("refused", "topic"):
        here.forget(lesson)
    here.erase(lesson)
    assert found(here, "badger") == []


def test_a_siblings_append_to_a_long_log_is_seen_with_its_line(repo):
    repo.open().import_file(
        repo.write("rows.jsonl", [{"kind": "fact", "text": f"{n} " + "filler " * 100} for n in range(600)])
    )
    repo.commit()
    there = repo.worktree("topic").open()
    for line, word in enumerate(("walrus", "badger"), 601):
        repo.open().learn.fact(word)
        assert [hit.line for hit in there.recall(word).hits] == [line]


@pytest.mark.slow
def test_eight_processes_across_worktrees_take_each_of_forty_tasks_once(repo):
    tasks = [repo.open().tasks.add(f"Task {n}", backlog=True).id for n in range(40)]
    repo.commit()
    trees = [repo, *(repo.worktree(f"w{n}") for n in range(3))]
    racers = [
        subprocess.Popen([sys.executable, "-c", RACER, tree.path, agent], stdout=subprocess.PIPE)
        for tree in trees
        for agent in ("default", "other")
    ]
    assert sorted(id for racer in racers for id in json.loads(racer.communicate()[0])) == sorted(tasks)


def test_a_task_held_in_a_sibling_names_its_holder_and_comes_back_when_deferred(repo):
    task = repo.open().tasks.add("Shared", backlog=True).id
    repo.commit()
    here, there = repo.open(), repo.worktree("topic").open()
    there.tasks.take(task)
    with fails("taken", "default@topic"):
        here.tasks.take(task)
    there.tasks.defer(task)
    assert ids(here.tasks.backlog().tasks) == [task]


def test_another_agents_handoff_is_read_across_worktrees_and_its_tasks_are_taken_once(repo):
    here, there = repo.open(), repo.worktree("topic").open(agent="night")
    task = there.tasks.add("Half done").id
    there.sessions.save(next="Too early")
    assert here.sessions.resume(from_agent="night").restored == []
    there.sessions.end(next="Finish it")
    resumed = here.sessions.resume(from_agent="night@topic")
    assert (resumed.next, resumed.restored, there.tasks.backlog().tasks) == ("Finish it", [task], [])
    assert "Finish it" in here.brief().text


def test_a_bare_repository_with_worktrees(repo, tmp_path):
    repo.git("clone", "-q", "--bare", ".", tmp_path / "bare.git")
    bare = Project(tmp_path / "bare.git")
    for name in ("one", "two"):
        bare.git("worktree", "add", "-qb", name, tmp_path / name, "main")
    one, two = (Project(tmp_path / name).open() for name in ("one", "two"))
    task = one.tasks.add("walrus", backlog=True).id
    assert [hit.branch for hit in two.recall("walrus").hits] == ["one"]
    assert one.tasks.next(take=True).task.id == task


def test_it_works_where_git_is_not_installed(repo):
    without_git = {"PATH": sys.executable.rpartition("/")[0]}
    for command in (["learn", "fact", "walrus"], ["status"], ["session", "save"], ["context", "--changed"], ["doctor"]):
        repo.run(*command, env=without_git)
    assert "walrus" in repo.run("recall", "walrus", env=without_git).out


CODE = "import os\n\ndef feed():\n    return 1\n\ndef wash():\n    return 2\n"


@pytest.mark.parametrize(
    ("code", "flags"),
    [
        ("# a new first line\n" + CODE.replace("return 2", "return 3"), []),
        (CODE.replace("\n", "\r\n"), []),
        (CODE.replace("return 1", "return 0"), ["stale"]),
        (None, ["stale"]),
    ],
)
def test_an_anchor_is_stale_when_its_code_changes_or_goes_until_it_is_confirmed(repo, code, flags):
    path, memory = repo.write("src/zoo.py", CODE), repo.open()
    id = Project(repo.path / "src").json("learn", "fact", "feed gives one", "--file", "zoo.py:3-4")["id"]
    path.unlink() if code is None else path.write_bytes(code.encode())
    assert [(hit.id, hit.flags) for hit in memory.recall(files=["src"]).hits] == [(id, flags)]
    memory.feedback(id, "worked")
    assert memory.recall("feed").hits[0].flags == []


def test_the_brief_gives_what_is_known_about_the_changed_files(repo):
    for name in ("walrus", "badger"):
        repo.write(f"{name}.py", "x = 1\n")
        repo.open().learn.fact(f"Mind the {name}", files=[f"{name}.py"])
    repo.commit()
    repo.write("walrus.py", "x = 2\n")
    text = repo.run("context", "--changed").out
    assert ("stale) Mind the walrus" in text, "badger" in text) == (True, False)


def test_explanatory_commits_are_recallable_on_day_one(repo):
    repo.write("pool.py", "size = 4\n")
    why = "The database refuses more than five connections for each user, so a larger pool only hides the wait."
    repo.commit(f"Shrink the pool\n\n{why}")
    assert repo.json("import", ".", "--format", "git")["added"] == 1
    assert "Shrink the pool" in repo.run("recall", "why so few connections").out


def test_confirming_follows_code_that_both_moved_and_changed(repo):
    repo.write("zoo.py", CODE)
    memory = repo.open()
    id = memory.learn.fact("wash gives a number", files=["zoo.py:6-7"]).id
    repo.write("zoo.py", "# one\n# two\n# three\n" + CODE.replace("return 2", "return 3"))
    memory.feedback(id, "worked")
    assert memory.show(id).records[0].files == ["zoo.py:9-10"]


def test_a_task_resumed_in_a_sibling_leaves_the_silent_bubble(repo, clock):
    here, there = repo.open(clock=clock), repo.worktree("topic").open(clock=clock)
    task = here.tasks.start(here.tasks.add("Left behind").id).id
    here.sessions.save(next="Go on")
    clock.advance(hours=5)
    assert there.sessions.resume(from_agent="default").restored == [task]
    assert here.tasks.list().tasks == []


def test_finishing_a_subtask_keeps_what_a_sibling_has_done_to_its_parent(repo):
    here = repo.open()
    parent = here.tasks.add("Parent", backlog=True).id
    repo.commit()
    there = repo.worktree("topic").open(agent="other")
    child = here.tasks.add("Child", parent=parent).id
    there.tasks.start(parent)
    there.tasks.fail(error="It jammed")
    here.tasks.done(child)
    with fails("taken"):
        here.tasks.take(parent)
    assert [(len(task.attempts), task.status) for task in there.tasks.list().tasks] == [(1, "active"), (0, "done")]


@pytest.mark.parametrize("place", ["worktree", "clone"])
def test_subtasks_finished_in_parallel_all_become_steps_with_no_conflict(repo, place):
    here = repo.open()
    parent = here.tasks.add("Parent", backlog=True).id
    first, second = (here.tasks.add(title, parent=parent).id for title in ("First", "Second"))
    repo.commit()
    other = getattr(repo, place)("other")
    other.open().tasks.done(first)
    here.tasks.done(second)
    if place == "clone":
        for side in (repo, other):
            side.commit()
        repo.git("pull", "-q", "--no-rebase", "--no-edit", other.path)
        assert here.doctor().problems == []
    assert sorted(here.show(*here.tasks.done(parent).learned).records[0].steps) == ["First", "Second"]


def test_an_agent_that_changes_branch_does_not_conflict_with_itself(repo):
    memory = repo.open()
    task = memory.tasks.add("Carried", backlog=True).id
    repo.commit()
    repo.git("switch", "-qc", "topic")
    memory.tasks.start(task)
    for error in ("First", "Second"):
        memory.tasks.fail(error=error)
        repo.commit()
        repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-edit", "topic")
    assert memory.doctor().problems == []
    memory.tasks.defer(task)
    assert len(repo.open(agent="other").tasks.next(take=True).task.attempts) == 2


def test_a_siblings_records_come_and_go_as_this_worktree_loses_and_gains_them(repo):
    repo.git("branch", "empty")
    named = repo.open().learn.fact("named walrus").id
    repo.git("switch", "-qc", "work")
    journaled = repo.open().learn.fact("journaled walrus").id
    repo.commit()
    repo.worktree("topic")

    def branches():
        return {hit.id: hit.branch for hit in repo.open().recall("walrus").hits}

    assert branches() == {named: None, journaled: None}
    repo.open().consolidate(fold=True)
    repo.commit()
    assert branches() == {named: None, journaled: None}
    repo.git("switch", "-q", "empty")
    assert branches() == {named: "topic", journaled: "topic"}
    repo.git("switch", "-q", "work")
    assert branches() == {named: None, journaled: None}


def test_what_a_sibling_shares_with_us_changes_no_score(repo):
    rows = [{"kind": "fact", "text": f"service {n} " + "walrus " * (n % 3)} for n in range(200)]
    repo.open().import_file(repo.write("rows.jsonl", rows))
    repo.commit()
    repo.open().learn.fact("one more")

    def scores(**options):
        return [hit.score for hit in repo.open().recall("walrus service", **options).hits]

    alone = scores()
    repo.worktree("topic")
    assert scores() == scores(no_index=True) == pytest.approx(alone, abs=0.001)


def test_erasing_reaches_the_index_that_a_sibling_keeps_of_our_records(repo):
    there = repo.worktree("topic")
    id = repo.open().learn.fact("zanzibarite").id
    assert found(there.open(), "zanzibarite") == [id]
    assert holders(there, "zanzibar")
    repo.open().erase(id)
    assert (holders(there, "zanzibar"), found(there.open(), "zanzibarite")) == ([], [])


@pytest.mark.parametrize("layout", ["submodule", "separate", "separate, named .git"])
def test_the_main_worktree_is_a_sibling_wherever_its_git_directory_is(repo, tmp_path, layout):
    outer = Project(tmp_path / "outer")
    main = Project(outer.path / "main")
    if layout == "submodule":
        outer.git("init", "-q")
        main.path.rmdir()
        outer.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", repo.path, "main")
        main.append("castle/facts.jsonl", '{"text": "walrus"}\n')
    else:
        outer.git(
            "clone",
            "-q",
            "--separate-git-dir",
            outer.path / (".git" if "named" in layout else "kept"),
            repo.path,
            "main",
        )
        main.open().learn.fact("walrus")
    assert [hit.branch for hit in main.worktree("topic").open().recall("walrus").hits] == ["main"]
