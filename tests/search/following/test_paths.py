"""What is followed, and what never is."""

import os
import re
import shutil
import time

import pytest

from tests.project import Project, fails

TEXT = "# Notes\n\nThe walrus.\n"


def served(memory):
    return sorted({record.path for record in memory.list().records if not record.path.startswith("git:")})


def write_all(project, *names):
    for name in names:
        project.write(name, TEXT)


def test_with_no_path_the_usual_documents_are_found(repo):
    files = ["AGENTS.md", "CONTRIBUTING.md", "README.ja.md", "README.md", ".github/copilot-instructions.md"]
    files += ["api/CLAUDE.md", "ops/TROUBLESHOOTING.md"]
    folders = ["docs", ".claude/rules", ".cursor/rules", "design/adr"]
    write_all(repo, *files, *(f"{folder}/page.md" for folder in folders), "docs/adr/page.md")
    write_all(
        repo, "CHANGELOG.md", "LICENSE.md", "src/README.md", "tests/fixtures/docs/a.md", "node_modules/x/docs/a.md"
    )
    write_all(repo, "build/docs/a.md")
    repo.write(".gitignore", "build/\n")
    before = repo.files(cache=True)
    plan = repo.json("follow", "--dry-run")
    assert (sorted(plan["paths"]), plan["documents"], plan["records"]) == (sorted(files + folders), 12, 13)
    assert repo.files(cache=True) == before
    assert repo.json("follow") == {**plan, "dry_run": False}
    assert re.search(r"(?m)^Following 12 documents(.|\n)*^  docs  2 documents$", repo.run("follow").out)


def test_init_suggests_following(tmp_path):
    assert "fish follow" in Project(tmp_path).run("init").out


def test_a_path_starts_where_the_command_is_run_and_is_kept_from_the_root(repo):
    write_all(repo, "api/notes/a.md", "!odd.md")
    assert Project(repo.path / "api").json("follow", "notes/", "../!odd.md")["paths"] == ["api/notes", "./!odd.md"]
    assert served(repo.open()) == ["!odd.md", "api/notes/a.md"]


def test_a_part_of_a_folder_can_be_left_out_and_taken_back(repo):
    write_all(repo, "docs/a.md", "docs/old/b.md", "docs/old/c.md", "README.md")
    memory = repo.open()
    memory.follow()
    assert memory.unfollow("docs/old").paths == memory.follow().paths == ["README.md", "docs", "!docs/old"]
    assert memory.follow("docs/old/c.md").documents == 3
    assert served(memory) == ["README.md", "docs/a.md", "docs/old/c.md"]
    for unknown in ("src", "docs/typo.md", "docs/old/b.md"):
        with fails("not_found", "is not followed"):
            memory.unfollow(unknown)
    assert (memory.unfollow("docs", dry_run=True).paths, len(served(memory))) == (["README.md"], 3)
    assert (memory.unfollow(".").paths, served(memory)) == ([], [])


def test_the_rest_of_the_config_is_kept(repo):
    write_all(repo, "a.md", "b.md")
    repo.configure('# Ours\nfollow.paths = ["a.md"]\n[bubble]\ncapacity = 3')
    assert repo.open().follow("b.md").documents == 2
    assert ("# Ours" in (repo.store / "config.toml").read_text(), repo.open().status().bubble.capacity) == (True, 3)


def test_outside_git_the_projects_folder_is_followed(project):
    write_all(project, "README.md", "docs/a.md", ".venv/docs/b.md")
    assert (project.open().follow(".").documents, served(project.open())) == (2, ["README.md", "docs/a.md"])


@pytest.fixture
def forbidden(repo):
    """Paths that hold a document, each with the error that it gets."""
    outside = repo.write("../outside/private.md", TEXT)
    write_all(repo, "build/out.md", "local.md", "docs/a.md", "nested/a.md", ".git/note.md", ".env")
    repo.write(".gitignore", "build/\nlocal.md\n")
    repo.git("init", "-q", "nested")
    (repo.path / "door").symlink_to(outside.parent)
    (repo.path / "link.md").symlink_to(outside)
    return {
        "unsafe_path": ["../outside", str(outside), "docs/../../outside", "door", "door/private.md", "link.md"],
        "refused": ["build", "build/out.md", "local.md", "nested", "nested/a.md", ".git/note.md", ".memory"],
        "unknown_format": [".env"],
    }


def test_a_path_that_is_not_the_repositorys_own_is_refused(repo, forbidden):
    memory, before = repo.open(), repo.files()
    for code, paths in {**forbidden, "not_found": ["nowhere"], "invalid_value": [""]}.items():
        for path in paths:
            with fails(code):
                memory.follow("docs", path)
    assert repo.files() == before


def test_such_a_path_in_a_cloned_config_is_passed_over_with_a_warning(repo, forbidden):
    for path in [path for paths in forbidden.values() for path in paths]:
        repo.configure(f"[follow]\npaths = ['docs', '{path}']")
        memory = repo.open()
        assert served(memory) == ["docs/a.md"], path
        (warning,) = memory.warnings or memory.doctor().advice[:1]
        assert "not followed" in str(warning)


def test_nothing_forbidden_is_served_from_a_followed_folder(repo, forbidden):
    (repo.path / "alias.md").symlink_to("docs/a.md")
    os.mkfifo(repo.path / "pipe.md")
    memory = repo.open()
    assert sorted(skip.path for skip in memory.follow(".").skipped) == ["door", "link.md"]
    assert served(memory) == ["docs/a.md"]
    (repo.path / "docs/a.md").unlink()
    (repo.path / "docs/a.md").symlink_to("../../outside/private.md")
    assert served(memory) == []


def test_a_new_ignore_rule_holds_at_once_but_not_for_a_tracked_file(repo):
    write_all(repo, "docs/tracked.md")
    repo.commit()
    write_all(repo, "docs/a.md", "docs/b.md", "docs/c.md", "docs/d.md")
    memory = repo.open()
    memory.follow("docs")
    rules = {".gitignore": "a.md\ntracked.md", "docs/.gitignore": "b.md", ".git/info/exclude": "c.md"}
    rules[os.path.expanduser("~/.config/git/ignore")] = "d.md"
    for left, (file, rule) in zip((4, 3, 2, 1), rules.items(), strict=True):
        time.sleep(0.03)  # so that the listing is old enough to be trusted
        served(memory)
        repo.write(file, rule)
        assert len(served(memory)) == left
    assert served(memory) == ["docs/tracked.md"]


def test_a_listing_that_came_with_a_clone_is_not_believed(repo):
    write_all(repo, "docs/a.md", "local.md")
    repo.write(".gitignore", "local.md\n")
    repo.open().follow("docs")
    repo.replace(".cache/followed", '"docs/a.md"', '"local.md"')
    shutil.move(shutil.copy(repo.store / "config.toml", repo.path / "copy"), repo.store / "config.toml")
    assert served(repo.open()) == ["docs/a.md"]


def test_a_warm_call_starts_no_git_and_one_that_follows_nothing_loads_none_of_this(repo):
    def imported():
        return repo.run("recall", "walrus", env={"PYTHONPROFILEIMPORTTIME": "1"}).err

    write_all(repo, "docs/a.md")
    repo.commit()
    repo.git("pack-refs", "--all")
    assert "follow" not in imported()
    repo.run("follow", ".")
    time.sleep(0.03)
    imported()
    repo.write("docs/source.py", "pass\n")
    for _ in range(2):
        time.sleep(0.03)
        assert (
            "docs/a.md" in repo.run("recall", "walrus", env={"PATH": os.path.dirname(shutil.which("goldenfish"))}).out
        )
    assert not re.search(r"\| +(subprocess|goldenfish\.importers)\b", imported())
