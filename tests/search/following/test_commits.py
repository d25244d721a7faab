"""Commits are followed from HEAD."""

import os
import sys
import time

import pytest

from goldenfish.search import following
from goldenfish.search.following import reading
from tests.project import fails, ids, one


def explain(repo, subject):
    repo.git("commit", "-q", "--allow-empty", "-m", subject, "-m", "The reason is long enough to explain something.")


def subjects(memory):
    """Those of the commits that explain something."""
    return sorted(each.record.headline() for each in memory.list().records if "reason" in each.record.body_text())


@pytest.fixture
def memory(repo):
    explain(repo, "First")
    memory = repo.open()
    assert memory.follow().commits == 2
    repo.commit()
    return memory


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_new_commit_is_seen_on_a_branch_whose_name_is_not_utf8(repo, memory):
    repo.git("checkout", "-qb", os.fsdecode("修正".encode("shift_jis")))
    time.sleep(0.03)  # so that the time of HEAD's last move is old enough to be trusted
    assert subjects(memory) == ["First"]
    explain(repo, "Side")
    assert subjects(memory) == ["First", "Side"]


def test_the_history_of_head_is_served_as_it_moves(repo, memory):
    repo.git("checkout", "-qb", "side")
    explain(repo, "Side")
    assert subjects(memory) == ["First", "Side"]
    repo.git("checkout", "-q", "main")
    explain(repo, "Typo")
    assert subjects(memory) == ["First", "Typo"]
    repo.git("reset", "-q", "--hard", "HEAD~")
    explain(repo, "Main")
    repo.git("merge", "-q", "side", "-m", "Merge")
    repo.git("pack-refs", "--all")
    assert subjects(memory) == ["First", "Main", "Side"]
    repo.git("checkout", "-q", "--detach", "side")
    assert subjects(memory) == subjects(repo.worktree("other").open()) == ["First", "Side"]


def test_a_commit_with_only_a_subject_is_found_and_is_no_fix(repo, memory):
    repo.git("commit", "-q", "--allow-empty", "-m", "Fix the walrus feeder")
    assert [(hit.kind, hit.title) for hit in memory.recall("walrus").hits] == [("fact", "Fix the walrus feeder")]


def test_only_a_new_commit_is_read(repo, memory, monkeypatch):
    asked, read_commits = [], reading.read_commits
    memory.list()
    monkeypatch.setattr(reading, "read_commits", lambda *given: asked.append(given[1]) or read_commits(*given))
    explain(repo, "Second")
    assert (subjects(memory), asked) == (["First", "Second"], [[repo.git("rev-parse", "HEAD")]])


def test_a_commit_is_cited_takes_feedback_and_is_not_changed_or_served_twice(repo, memory):
    (id,) = ids(memory.recall("reason").hits)
    memory.feedback(id, "worked")
    shown = one(memory, id)
    assert (shown.path, shown.line, shown.worked) == (f"git:{repo.git('rev-parse', 'HEAD~')[:12]}", None, 1)
    with fails("read_only"):
        memory.forget(id)
    memory.import_file(repo.path, format="git")
    assert ids(memory.recall("reason").hits) == [id]


def test_commits_stay_left_out_until_they_are_asked_for_again(repo, memory):
    for name in ("a.md", "b.md"):
        repo.write(name, "Text\n")
    assert [memory.follow("a.md", no_commits=True).commits, memory.follow("b.md").commits] == [0, 0]
    assert [memory.follow().commits, memory.unfollow(commits=True).commits] == [3, 0]


def test_a_long_history_is_cut_at_its_start(repo, memory, monkeypatch):
    monkeypatch.setattr(following, "MOST_COMMITS", 2)
    monkeypatch.setattr(following, "_START_OF_LOG", "")
    for subject in "ABC":
        explain(repo, subject)
    assert subjects(memory) == ["B", "C"]


def test_a_repository_with_no_commit_yet_can_be_followed(project):
    project.git("init", "-q")
    project.write("README.md", "The walrus.\n")
    result = project.open().follow()
    assert (result.records, result.skipped) == (1, [])


def test_without_git_nothing_is_guessed_and_all_comes_back_with_it(repo, memory, monkeypatch):
    repo.write("README.md", "The walrus.\n")
    memory.follow()
    repo.write(".gitignore", "*.log\n")
    explain(repo, "Second")
    time.sleep(0.03)  # so that the time of HEAD's last move is old enough to be trusted
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert (subjects(memory), "git cannot be run" in memory.warnings[0]) == (["First"], True)
    assert subjects(memory) == ["First", "Second"]
    assert memory.recall("walrus").hits
