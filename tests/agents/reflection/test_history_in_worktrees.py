"""`reflect --history` finds the sessions of every worktree of a clone, and no other project's."""

import hashlib
import shutil
from pathlib import Path

import pytest

from tests.agents.lessons.sessions import failed, ran
from tests.agents.reflection.test_reflection import put_claude, put_codex, put_gemini
from tests.project import Project


@pytest.fixture
def home():
    return Project(Path.home())


def heard(project):
    memory = project.open()
    memory.reflect(history=True)
    return {record.text for record in memory.list(kind=["turn"]).records}


@pytest.mark.parametrize("asking", ["main", "beside", "nested"])
def test_every_worktree_finds_the_sessions_of_all(repo, home, tmp_path, asking):
    ours = {name: tmp_path / name for name in ("beside", "deleted")}
    ours |= {name: repo.path / ".claude/worktrees" / name for name in ("nested", "removed")}
    others = {name: tmp_path / name for name in ("reused", "repo-two", "gone")}
    for name, path in [*ours.items(), ("reused", others["reused"])]:
        repo.git("worktree", "add", "-qb", name, path)
    repo.git("worktree", "remove", ours["removed"])
    shutil.rmtree(ours["deleted"])
    shutil.rmtree(others["reused"])
    others["vendored"] = ours["beside"] / "vendored"
    for name in ("reused", "repo-two", "vendored"):
        Project(others[name]).git("init", "-q")
    others["theirs"] = others["vendored"] / ".claude/worktrees/theirs"
    ours |= {"main": repo.path, "subfolder": ours["beside"] / "src"}
    for name, path in (ours | others).items():
        put_claude(home, name, path, name)
    put_gemini(home, "g1", hashlib.sha256(bytes(ours["beside"])).hexdigest(), "gemini")
    assert heard(Project(ours[asking])) == {*ours, "gemini"}


def test_a_removed_worktree_is_known_by_the_commit_and_remote_that_codex_recorded(repo, home, tmp_path):
    repo.git("remote", "add", "origin", "../shop.git")
    git = {"commit_hash": repo.git("rev-parse", "HEAD"), "repository_url": "../shop.git"}
    put_codex(home, "ours", tmp_path / "gone", "ours", git=git)
    put_codex(home, "fork", tmp_path / "gone", "fork", git=git | {"repository_url": "../fork.git"})
    put_codex(home, "other", tmp_path / "gone", "other", git=git | {"commit_hash": "1a" * 20})
    put_codex(home, "clone", repo.clone("clone").path, "clone", git=git)
    assert heard(repo) == {"ours"}


def test_a_project_in_a_monorepo_finds_only_its_own_sessions(repo, home):
    package = Project(repo.path / "billing").init()
    repo.commit()
    topic = repo.worktree("topic")
    for name, path in {"here": package.path, "topic": topic.path / "billing", "root": topic.path}.items():
        put_claude(home, name, path, name)
    assert heard(package) == {"here", "topic"}


@pytest.mark.parametrize("place", ["../beside", ".claude/worktrees/removed"])
def test_a_lessons_paths_start_at_the_worktree_that_it_was_learned_in(repo, home, place):
    path = (repo.path / place).resolve()
    repo.git("worktree", "add", "-qb", "topic", path)
    if path.name == "removed":
        repo.git("worktree", "remove", path)
    log = f"Error: Cannot find module '{path}/src/left-pad'"
    put_claude(home, "s1", path / "src", failed("npm test", log), ran("npm install"), ran("npm test"))
    memory = repo.open()
    memory.reflect(history=True)
    (proposal,) = memory.review.list().proposals
    assert proposal.error == "Error: Cannot find module 'src/left-pad'"
