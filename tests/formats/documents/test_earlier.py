"""A section that is now read as another kind of record takes the place of the record that it was."""

import pytest

DECISION = "# Queue\n\n## Kontext\n\nSlow.\n\n## Entscheidung\n\nFiles.\n"
PROBLEMS = "# Troubleshooting\n\nLook here.\n\n## Stuck\n\n### Cause\n\nTwo tills.\n\n### Fix\n\nStop one.\n"
TASK = "---\nid: task-1\ntitle: Dim it\nstatus: To Do\n---\n\n## Description\n\nIt dazzles.\n"


def valid(project):
    return sorted(record["kind"] for record in project.json("list")["records"])


@pytest.mark.parametrize(("text", "kinds"), [(DECISION, ["decision"]), (PROBLEMS, ["fact", "fix"]), (TASK, ["task"])])
def test_facts_give_way_to_what_their_sections_are_now_read_as(project, text, kinds):
    project.write("a.md", text)
    project.json("import", "a.md", "--format", "markdown")
    project.json("import", "a.md")
    assert valid(project) == kinds
    assert project.json("import", "a.md")["unchanged"] == len(kinds)


def test_a_record_ends_each_one_that_it_supersedes(project):
    for number, status in enumerate(("Accepted", "Accepted", "Accepted. Supersedes ADR-1 and ADR-2."), 1):
        project.write(f"adr/000{number}-a.md", f"# Plan {number}\n\nStatus: {status}\n\n## Decision\n\nThis.\n")
    project.json("import", "adr")
    assert [record["title"] for record in project.json("list")["records"]] == ["Plan 3"]


def test_a_fact_that_gave_way_has_not_vanished(project):
    project.write("a.md", PROBLEMS)
    project.json("import", "a.md", "--format", "markdown")
    assert project.json("import", "a.md")["vanished"] == []
