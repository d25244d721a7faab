"""Dates and changed files are right in any clone, and none is made to fetch."""

import os

import pytest

from goldenfish.core import git
from tests.project import Project

WHY = "The reason is long enough to explain something."


def commit(repo, subject, year):
    repo.git("add", "-A")
    repo.git("commit", "-qm", subject, "-m", WHY, "--date", f"{year}-06-01T12:00:00Z")


def clone(repo, option):
    repo.write("docs/tides.md", "# Tides\n\nThe walrus.\n")
    commit(repo, "Start", 2020)
    repo.open().follow()
    commit(repo, "Follow", 2021)
    repo.write("app.py", "pass\n")
    commit(repo, "Count narwhals", 2022)
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", option, repo.path.as_uri(), str(repo.path.parent / "clone"))
    return Project(repo.path.parent / "clone")


def first(project, query):
    return project.open().recall(query).hits[0]


def test_a_shallow_clones_first_commit_changed_nothing_until_its_parent_is_fetched(repo):
    shallow = clone(repo, "--depth=1")
    assert (first(shallow, "narwhals").record.files, first(shallow, "walrus").created_at) == ([], None)
    assert "The walrus." in shallow.run("recall", "walrus").out
    shallow.git("fetch", "-q", "--unshallow")
    assert (first(shallow, "narwhals").record.files, first(shallow, "walrus").created_at[:4]) == (["app.py"], "2020")


@pytest.mark.parametrize("is_old_git", [False, True])
@pytest.mark.parametrize(("filter", "year"), [("tree:0", ""), ("blob:none", "2020")])
def test_a_partial_clone_is_followed_without_a_fetch(repo, monkeypatch, filter, year, is_old_git):
    partial = clone(repo, f"--filter={filter}")
    partial.git("config", "protocol.file.allow", "always")
    if is_old_git:
        monkeypatch.delitem(git._OFFLINE, "GIT_NO_LAZY_FETCH")
    packs = sorted(os.listdir(partial.path / ".git/objects/pack"))
    assert (first(partial, "narwhals").title, (first(partial, "walrus").created_at or "")[:4]) == (
        "Count narwhals",
        year,
    )
    assert sorted(os.listdir(partial.path / ".git/objects/pack")) == packs


@pytest.mark.parametrize("pages", [1, 10])
def test_a_page_that_a_merge_changed_has_its_date(repo, pages):
    def write_all(first, last, year):
        for number in range(pages):
            repo.write(f"docs/{number}.md", f"{first}\n\nOne.\n\nTwo.\n\n{last}\n")
        commit(repo, "Edit", year)

    write_all("Nine", "Five", 2020)
    repo.git("checkout", "-qb", "side")
    write_all("Nine", "Six", 2021)
    repo.git("checkout", "-q", "main")
    write_all("Eight", "Five", 2022)
    repo.git("merge", "-q", "--no-commit", "side")
    commit(repo, "Merge", 2023)
    memory = repo.open()
    memory.follow("docs", no_commits=True)
    assert [record.created_at[:4] for record in memory.list().records] == ["2023"] * pages
