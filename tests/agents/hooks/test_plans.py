"""A harness's own plan, mirrored into the Bubble."""

import json
from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st

from goldenfish.agents.hooks.plans import PlanSync
from goldenfish.core.caller import Caller
from goldenfish.formats.harnesses.steps import PlanItem
from goldenfish.protocol.bubble import Plan
from goldenfish.protocol.workspace import Workspace
from tests.agents.hooks.hooked import SECRET, Harness
from tests.project import Project, holders


def write_todos(harness, fields=None, **statuses):
    todos = [{"content": title, "status": status} for title, status in statuses.items()]
    assert harness.use("TodoWrite", {"todos": todos}, **(fields or {})) is None


def state(project):
    """The titles in the Bubble, the current one, and those that wait."""
    bubble = json.loads(project.files().get("bubble/default.json", '{"tasks": [], "current": null}'))
    titles = {task["id"]: task["title"] for task in bubble["tasks"]}
    waiting = [task.title for task in project.open().tasks.backlog().tasks]
    return sorted(titles.values()), titles.get(bubble["current"]), sorted(waiting)


def test_a_plan_that_overflows_waits_outside_git_and_comes_in_as_there_is_room(repo):
    repo.configure("bubble.capacity = 3")
    repo.commit()
    repo.open().tasks.add("Mine")
    harness = Harness(repo, "claude-code")
    write_todos(harness, A="pending", B="pending", C="in_progress", D="pending")
    assert state(repo) == (["A", "C", "Mine"], "C", ["B", "D"])
    write_todos(harness, B="in_progress", C="completed", D="pending")
    assert state(repo) == (["B", "D", "Mine"], "B", [])
    write_todos(harness, {"agent_id": "helper"}, Other="pending")
    write_todos(harness, B="completed", D="completed")
    assert (state(repo), repo.git("status", "--porcelain")) == ((["Mine"], None, []), "")
    assert repo.open().doctor().problems == []


def test_tasks_with_ids_follow_their_updates_and_hold_no_secret(project, memory):
    harness = Harness(project, "claude-code")
    for id, subject in (("1", "Build"), ("2", "Ship")):
        harness.use("TaskCreate", {"subject": subject, "description": SECRET}, {"task": {"id": id}})
    harness.use("TaskUpdate", {"taskId": "1", "addBlockedBy": ["2"], "subject": "Rebuild"})
    assert (memory.tasks.next().task.title, holders(project, SECRET)) == ("Ship", [])
    harness.use("TaskUpdate", {"taskId": "2", "status": "deleted"})
    harness.use("TaskUpdate", {"taskId": "9", "status": "in_progress"})
    assert state(project) == (["Rebuild"], None, [])


def test_the_next_session_takes_over_the_same_work_and_loses_none_of_the_rest(project):
    first, second = Harness(project, "claude-code", "one"), Harness(project, "claude-code", "two")
    write_todos(first, A="in_progress", B="pending")
    first.send("SessionEnd")
    write_todos(second, A="in_progress", C="pending")
    assert state(project) == (["A", "B", "C"], "A", [])


PLANS = st.dictionaries(st.sampled_from("ABCDE"), st.sampled_from(["pending", "active", "done", "dropped"]))


def test_after_any_run_of_plans_each_open_item_is_in_one_place(tmp_path):
    numbers = count()

    @settings(max_examples=15)
    @given(st.lists(PLANS, min_size=1, max_size=4))
    def check(plans):
        project = Project(tmp_path / str(next(numbers))).init()
        project.configure("bubble.capacity = 2")
        for plan in plans:
            workspace = Workspace(Caller(str(project.store)))
            with workspace.writing():
                items = [PlanItem(title=title, status=status) for title, status in plan.items()]
                PlanSync(Plan(workspace), "session").apply(items, is_whole=True)
        held, _, waiting = state(project)
        open_items = sorted(title for title, status in plans[-1].items() if status in ("pending", "active"))
        assert (sorted(held + waiting), len(held)) == (open_items, min(2, len(open_items)))

    check()
