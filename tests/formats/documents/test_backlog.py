import pytest

from goldenfish.core.records.ids import id_for_ref

TASK = """---
id: TASK-07
title: 'Dim the screen: at night'
status: {}
assignee: []
created_date: '2026-01-05'
updated_date: '2026-02-01'
labels: [ui]
dependencies:
  - task-3
parent_task_id: task-1
priority: high
---

## Description

<!-- SECTION:DESCRIPTION:BEGIN -->
It dazzles.
<!-- SECTION:DESCRIPTION:END -->

## Implementation Notes

The driver has two levels.
"""
NAME = "task-07 - Dim-the-screen.md"


@pytest.mark.parametrize("status", ["To Do", "In Progress", "Almost done", "Not done"])
def test_unfinished_work_is_a_task_and_never_a_fact(folder, status):
    [body] = folder.bodies(f"backlog/tasks/{NAME}", TASK.format(status))
    assert body == {
        "kind": "task",
        "title": "Dim the screen: at night",
        "status": "pending",
        "priority": 8,
        "description": "It dazzles.\n\nImplementation Notes:\nThe driver has two levels.",
        "parent": id_for_ref("task", "backlog:task-1"),
        "after": [id_for_ref("task", "backlog:task-3")],
        "tags": ["ui"],
        "created_at": "2026-01-05T12:00:00Z",
        "source": f"backlog/tasks/{NAME}",
        "ref": "backlog:task-7",
    }


def test_a_finished_task_keeps_its_ref_and_leaves_its_notes_as_a_fact(folder):
    task, fact = folder.bodies(f"backlog/completed/{NAME}", TASK.format("Done"))
    assert (task["status"], task["ref"], task["updated_at"]) == ("done", "backlog:task-7", "2026-02-01T12:00:00Z")
    assert fact["text"].endswith("It dazzles.\n\nImplementation Notes:\nThe driver has two levels.")


@pytest.mark.parametrize(("place", "status"), [("tasks", "Won't Do"), ("archive/tasks", "To Do")])
def test_abandoned_work_is_dropped_and_leaves_no_fact(folder, place, status):
    assert [body["status"] for body in folder.bodies(f"backlog/{place}/{NAME}", TASK.format(status))] == ["dropped"]


def test_the_tools_decisions_and_documents_are_no_tasks(folder):
    front = "---\nid: {}\ntitle: Files\n{}created_date: '2026-01-05'\n---\n"
    folder.save("decision-1 - Files.md", front.format("decision-1", "status: proposed\n") + "## Decision\nFiles.\n")
    folder.save("doc-1 - Files.md", front.format("doc-1", "") + "They are small.\n")
    folder.save("m-1 - Files.md", front.format("m-1", "") + "We will ship them.\n")
    bodies, [skip] = folder.read(folder.path)
    assert ([body["kind"] for body in bodies], skip.reason) == (["decision", "fact"], "a milestone, not a task")
