"""What Claude Code writes to its own memory waits in the inbox."""

import re
from pathlib import Path

from tests.agents.hooks.hooked import SECRET, Harness
from tests.project import Project, found


def write_note(repo, name, type, text, about=None):
    folder = Project(Path.home() / ".claude/projects" / re.sub(r"[\W_]", "-", str(about or repo.path)) / "memory")
    path = folder.write(name, f"---\nname: note\nmetadata:\n  type: {type}\n---\n\n{text}\n")
    Harness(repo, "claude-code").use("Write", {"file_path": str(path)})


def test_a_note_is_proposed_as_it_was_last_written_and_is_not_served(repo):
    write_note(repo, "staging.md", "feedback", "Never migrate staging.")
    write_note(repo, "staging.md", "feedback", f"Never migrate staging by hand. {SECRET} <private>walrus</private>")
    write_note(repo, "freeze.md", "project", "The freeze starts in March.")
    memory = repo.open()
    rule, fact = memory.review.list().proposals
    assert (rule.pinned, fact.pinned, fact.text) == (True, False, "The freeze starts in March.")
    assert ("by hand" in rule.text, SECRET in rule.text, "walrus" in rule.text) == (True, False, False)
    assert (found(memory, "staging", strict=True), repo.git("status", "--porcelain")) == ([], "")


def test_the_index_a_note_on_the_person_and_another_projects_note_are_left_alone(repo):
    write_note(repo, "MEMORY.md", "project", "- [Staging](staging.md)")
    write_note(repo, "me.md", "user", "Is new to Rust.")
    write_note(repo, "other.md", "project", "The other client pays late.", about="/srv/other")
    assert repo.open().review.list().proposals == []
