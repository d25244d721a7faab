"""What is followed, and what never is."""

import json
import os
import re
import shutil
import time

import pytest

from goldenfish.formats.source import TEXT_SUFFIXES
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


def test_what_projects_keep_for_their_agents_is_found_whichever_tool_keeps_it(repo):
    folders = [".claude/skills", ".claude/agent-memory", ".serena/memories", ".specify/memory", ".kiro/specs", "specs"]
    folders += [".github/skills", "openspec", ".learnings", ".unheard-of/notes", "web/.agents/skills"]
    files = ["tasks/lessons.md", ".jules/bolt.md", "api/LESSONS_LEARNED.md", "MEMORY.md"]
    write_all(repo, *files, *(f"{folder}/a/page.md" for folder in folders), "plugin/tides/SKILL.md")
    write_all(repo, ".claude/commands/a.md", ".specify/templates/a.md", ".specstory/history/a.md", "src/memory/a.md")
    write_all(repo, ".github/ISSUE_TEMPLATE/a.md", ".changeset/a.md", ".claude/agent-memory-local/a/b.md")
    old = '{"id": "m1", "type": "convention", "classification": "tactical", "content": "Narwhal"}'
    repo.write(".mulch/expertise/db.jsonl", f"{old}\n" + old.replace('"m1"', '"m2", "supersedes": ["m1"]'))
    memory = repo.open()
    assert sorted(memory.follow().paths) == sorted([*files, *folders, "plugin/tides", ".mulch/expertise"])
    assert [(hit.path, hit.line) for hit in memory.recall("narwhal").hits] == [(".mulch/expertise/db.jsonl", 2)]


def test_every_file_of_a_followed_folder_is_searched_or_named_as_unread(repo):
    markups = {".rst": "Notes\n=====\n\nThe walrus.\n", ".adoc": "= Notes\n\nThe walrus.\n"}
    markups[".ipynb"] = json.dumps({"cells": [{"cell_type": "markdown", "source": TEXT}]})
    searched = {f"docs/page{suffix}": markups.get(suffix, TEXT) for suffix in TEXT_SUFFIXES}
    unread = {f"docs/empty{suffix}": "" for suffix in TEXT_SUFFIXES}
    unread |= {f"docs/legacy{suffix}": "古い文書".encode("cp932") for suffix in TEXT_SUFFIXES}
    unread |= {f"docs/{name}": TEXT for name in ("a.pdf", "a.txt", "a.html", "Makefile", "LICENSE.md", "ignored.md")}
    unread |= {f"docs/img/{number}.png": b"\x89PNG" for number in range(30)}
    unread["docs/title.md"] = "# Only a title\n"
    unread["docs/chat.md"] = "# Conversation\n\nUser: The walrus?\n\nAssistant: Yes.\n"
    unread["docs/task.md"] = "---\nid: task-1\ntitle: Dim it\nstatus: To Do\n---\n"
    unread["docs/adr/template.md"] = "# {title}\n\n## Context\n\nWhy?\n\n## Decision\n\nWhat?\n"
    for name, content in {**searched, **unread, ".gitignore": "ignored.md"}.items():
        repo.write(name, content)
    memory = repo.open()
    for dry_run in (True, False, False):
        assert sorted(skip.path for skip in memory.follow("docs", no_commits=True, dry_run=dry_run).skipped) == sorted(
            unread
        )
    assert {hit.path for hit in memory.list().records} == set(searched)
    assert {each.path[:11] for each in memory.doctor().advice if each.code == "unread_document"} == {"docs/legacy"}


def test_follow_names_a_few_files_of_each_kind_and_status_counts_what_is_followed(repo):
    write_all(repo, "docs/a.md", "docs/plan.pdf", *(f"docs/{number}.png" for number in range(30)))
    assert re.search(
        r"Not read: 31 files\n  docs/plan.pdf: not a kind.*\n  docs/0.png.* and 25 more", repo.run("follow").out
    )
    assert "Follows 1 document, 1 section" in repo.run("status").out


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
    assert sorted(skip.path for skip in memory.follow(".").skipped if skip.is_fault) == ["door", "link.md"]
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
    assert not re.search(r"\| +(subprocess|goldenfish\.formats\.documents)\b", imported())
