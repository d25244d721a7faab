"""Repositories that ignore the store, that git refuses, or whose refs are unusual."""

import re

import pytest

from tests.project import Project, fails


@pytest.fixture
def bare_project(tmp_path):
    project = Project(tmp_path / "shop")
    project.git("init", "-q")
    return project


def ignored(project):
    return [each for each in project.open().doctor().advice if each.code == "ignored"]


@pytest.mark.parametrize("rule", [".*", "*.jsonl", "journal/", ".memory"])
def test_an_ignored_store_is_reported_with_a_cure_that_shares_nothing_private(bare_project, rule):
    project = bare_project
    project.write(".gitignore", f"build/\n{rule}\n")
    (advice,) = project.json("init")["advice"]
    (finding,) = ignored(project)
    assert f".gitignore:2:{rule}" in finding.message
    assert advice == f"{finding.message}. {finding.hint}"
    assert advice in project.open().setup("cursor", dry_run=True).notes
    project.write(".gitignore", "\n".join([rule, *re.findall("`(.+?)`", finding.hint)]))
    assert ignored(project) == []
    project.open().learn.fact("A walrus")
    project.open().notes.add("A private seal")
    project.commit()
    project.git("grep", "-q", "walrus", "HEAD")
    project.git("grep", "-q", "private seal", "HEAD", status=1)


def test_ignored_settings_and_instructions_are_reported_until_they_are_added(repo):
    repo.write(".gitignore", ".claude/\nCLAUDE.md\n")
    notes = "\n".join(repo.open().setup("claude-code").notes)
    findings = ignored(repo)
    assert [each.message.split()[2] for each in findings] == [".claude/settings.json", "CLAUDE.md"]
    for each in findings:
        assert each.hint in notes
        repo.git(*each.hint.split("`")[1].split()[1:])
    assert ignored(repo) == []


def test_where_git_refuses_the_repository_its_reason_is_given(repo, monkeypatch):
    repo.git("config", "--unset", "merge.goldenfish.driver")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    if repo.run("status", program="git", status=None).returncode == 0:
        pytest.skip("this git does not check the owner")
    diagnosis = repo.open().doctor(fix=True)
    assert (diagnosis.fixed, ["safe.directory" in each.message for each in diagnosis.advice]) == ([], [True])
    assert "safe.directory" in repo.run("init").out
    with fails("io_error", "safe.directory"):
        repo.open().diff()


def test_doctor_claims_no_repair_that_failed(repo):
    repo.git("config", "--unset", "merge.goldenfish.driver")
    repo.write(".git/config.lock", "")
    diagnosis = repo.open().doctor(fix=True)
    assert (diagnosis.fixed, [each.code for each in diagnosis.advice]) == ([], ["setup"])


@pytest.mark.parametrize("options", [[], ["--ref-format=reftable"]])
def test_a_tag_with_the_trunks_name_is_not_taken_for_it(tmp_path, options):
    project = Project(tmp_path / "shop")
    if project.run("init", *options, program="git", status=None).returncode:
        pytest.skip("reftables need git 2.45")
    project.init().commit()
    project.git("tag", "main")
    assert project.open().learn.fact("A walrus").path == "castle/facts.jsonl"
    project.commit()
    assert (project.open().status().branch, project.open().diff().added) == ("main", [])
