"""A rule is read just before the action that it is about, once, and never stands in the way."""

import json
import re

import pytest

from goldenfish.formats.harnesses.outcomes import outcome_of
from goldenfish.formats.harnesses.steps import Command
from tests.agents.hooks.hooked import Harness
from tests.project import holders

LINT = "Run make lint before you commit."
MIGRATIONS = "Never edit a merged migration."


class Agent(Harness):
    def before(self, tool, arguments, flags=(), env=None, **fields):
        """Give the reason if the call is refused. No answer may approve it."""
        event = "BeforeTool" if self.name == "gemini" else "PreToolUse"
        payload = self.payload(event, tool_name=tool, tool_input=arguments, **fields)
        self.last = self.project.run("hook", self.name, *flags, feed=json.dumps(payload), env=env)
        answer = json.loads(self.last.out or "{}")
        answer = answer.get("hookSpecificOutput", answer)
        decisions = [answer[name] for name in ("permissionDecision", "decision", "permission") if name in answer]
        assert decisions in ([], ["deny"])
        return next(
            (answer[name] for name in ("permissionDecisionReason", "reason", "agent_message") if name in answer), ""
        )

    def run(self, line, **fields):
        tool = {"gemini": "run_shell_command", "cursor": "Shell"}.get(self.name, "Bash")
        return self.before(tool, {"command": line}, **fields)

    def edit(self, path, **fields):
        return self.before("Write", {"file_path": str(self.project.path / path)}, **fields)


@pytest.fixture
def memory(repo):
    return repo.open()


@pytest.fixture
def agent(repo, memory):
    memory.learn.rule(LINT, before="git commit")
    memory.learn.rule(MIGRATIONS, files=[repo.path.joinpath("db").as_posix()])
    return Agent(repo, "claude-code")


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "cursor", "opencode"])
def test_a_command_is_held_once_with_every_rule_that_applies(repo, agent, memory, name):
    memory.learn.rule("Messages are in English.", before=["git tag", "git commit"])
    agent = Agent(repo, name)
    assert agent.run("git status") == ""
    reason = agent.run("git add -A && git commit -m VAT")
    assert (LINT in reason, "English" in reason, MIGRATIONS in reason, "will run" in reason) == (
        True,
        True,
        False,
        True,
    )
    assert agent.run("git commit -m VAT") == ""


def test_each_subagent_and_each_compaction_is_told_again_and_the_brief_does_not_count(agent):
    assert LINT in agent.send("SessionStart")
    held = [bool(agent.run("git commit", agent_id=id)) for id in (None, "helper", "helper", None)]
    assert held == [True, True, False, False]
    agent.send("SessionStart", source="compact")
    assert [bool(agent.run("git commit", agent_id=id)) for id in ("helper", None, None)] == [False, True, False]


def test_the_users_hook_and_the_projects_hold_once_between_them(agent):
    call = {"tool_use_id": "c1"}
    assert [bool(agent.run("git commit", flags=flags, **call)) for flags in (["--user"], [])] == [True, False]


def test_a_parallel_call_has_not_read_the_rule_either(agent):
    held = []
    for reply in ("first", "second"):
        for id in (f"{reply}-1", f"{reply}-2"):
            message = {"id": reply, "content": [{"type": "tool_use", "id": id}]}
            with agent.transcript.open("a") as file:
                print(json.dumps({"type": "assistant", "message": message}), file=file)
            held.append(bool(agent.edit(f"db/{id}.sql", tool_use_id=id)))
    assert held == [True, True, False, False]


def test_no_call_is_held_twice_even_if_every_reply_looks_the_same(agent, repo):
    stuck = Agent(repo, "opencode")
    calls = enumerate(["git commit -m a", "git commit -m b"] * 2)
    assert [bool(stuck.run(line, reply_id="r", tool_use_id=f"c{n}")) for n, line in calls] == [True, True, False, False]


def test_a_session_from_another_project_is_held_once(agent, project):
    Agent(project, "claude-code").send("SessionStart", source="startup")
    assert [bool(agent.run("git commit")) for _ in range(2)] == [True, False]


def test_where_nothing_can_be_noted_nothing_is_held(agent, repo):
    repo.state("private/hooks/told").write_text("a file in place of the folder")
    assert agent.run("git commit") == ""
    assert LINT in agent.use("Bash", {"command": "git commit"}, {"stdout": ""})


@pytest.mark.parametrize("setting", ["rules.hold = false", "rules.hold = 'nonsense'"])
def test_with_the_hold_off_or_a_broken_config_the_call_runs(agent, repo, setting):
    repo.configure(setting)
    assert agent.run("git commit") == ""
    repo.configure("rules.hold = false")
    heard = [agent.use("Bash", {"command": "git commit"}, {"stdout": ""}) for _ in range(2)]
    assert (LINT in heard[0], heard[1]) == (True, None)


def test_a_files_rule_holds_its_first_edit_unless_it_came_with_a_read(agent, repo):
    assert [MIGRATIONS in agent.edit(path) for path in ("dbx.sql", "db/new.sql", "db/a.sql")] == [False, True, False]
    reader = Agent(repo, "claude-code", "s2")
    assert reader.use("Read", {"file_path": str(repo.write("db/a.sql", ""))}).count(MIGRATIONS) == 1
    assert reader.edit("db/a.sql") == ""
    patch = {"command": "*** Begin Patch\n*** Update File: db/a.sql\n*** End Patch"}
    assert MIGRATIONS in Agent(repo, "codex", "s3").before("apply_patch", patch)


def test_a_change_that_no_hook_saw_brings_its_rule_at_the_commit_in_any_worktree(agent, repo):
    repo.commit()
    other = repo.worktree("vat")
    other.write("db/a.sql", "written by a script")
    assert MIGRATIONS not in agent.run("git commit -am Here")
    assert MIGRATIONS in agent.run(f"cd {other.path} && git commit -am There")
    assert MIGRATIONS in Agent(repo, "claude-code", "s2").edit(other.path / "db/a.sql")


@pytest.mark.parametrize("on_a_branch", [False, True])
@pytest.mark.parametrize("ending", ["forget", "unpin", "erase"])
def test_a_rule_that_has_ended_holds_nothing(repo, memory, ending, on_a_branch):
    if on_a_branch:
        repo.git("switch", "-qc", "work")
    id = memory.learn.rule("Deploy on weekdays only.", before="deploy").id
    assert Agent(repo, "codex").run("deploy")
    getattr(memory, ending)(id)
    assert Agent(repo, "codex", "s2").run("deploy") == ""
    assert ending != "erase" or holders(repo, "weekdays") == []


def test_only_the_rule_in_force_holds(repo, memory):
    old = memory.learn.rule("Deploy on Mondays.", before="deploy").id
    memory.learn.rule("Deploy on Fridays.", before="deploy", supersedes=old)
    memory.learn.rule("Deploy on Sundays.", before="deploy", valid_from="2099-01-01")
    assert re.findall(r"\w+days", Agent(repo, "codex").run("deploy")) == ["Fridays"]


def test_a_personal_rule_holds_and_leaves_no_word_in_the_project(agent, repo):
    repo.run("learn", "rule", "Sign with the walrus key.", "--before", "git commit", "--store", "personal")
    reason = agent.run("git commit")
    assert (LINT in reason, "walrus" in reason, holders(repo, "walrus")) == (True, True, [])


def test_a_lesson_holds_the_wrong_command_until_it_has_failed(repo, memory):
    lesson = {"kind": "fix", "title": "No app", "solution": "Use `uv run pytest`.", "command": "pytest"}
    memory.import_file(repo.write("lesson.jsonl", [lesson]))
    agent = Agent(repo, "claude-code")
    assert [bool(agent.run(line)) for line in ("uv run pytest", "pytest -q", "pytest -q")] == [False, True, False]
    assert agent.last.out == ""
    memory.feedback(memory.list(kind="fix").records[0].id, "failed")
    assert Agent(repo, "claude-code", "s2").run("pytest") == ""


@pytest.mark.parametrize("frame", ["", "PreToolUse:Bash hook error: ", "Tool execution blocked: ", "Script error:\n"])
def test_a_held_call_never_ran(agent, frame):
    step = Command("Bash", None, "git commit")
    step.output, step.passed = frame + agent.run("git commit"), False
    assert outcome_of(step) == "never ran"


def test_status_counts_the_holds_and_what_came_of_them(agent, repo, memory):
    for session, next_line in (("a", "make lint"), ("b", "git commit"), ("c", "make lint")):
        for line in ("git commit", next_line, "ls"):
            Agent(repo, "claude-code", session).run(line)
    assert memory.status(stats=True).stats["holds"] == {"held": 3, "changed": 2}


def test_many_long_rules_are_one_hold_of_a_size_that_a_harness_passes_on(repo, memory):
    rules = [{"kind": "fact", "pinned": True, "text": f"{n} " + "word " * 90, "before": ["ship"]} for n in range(40)]
    memory.import_file(repo.write("rules.jsonl", rules))
    agent = Agent(repo, "codex")
    reason = agent.run("ship")
    assert (len(reason) < 9000, "goldenfish rules" in reason, agent.run("ship")) == (True, True, "")


def test_the_first_hold_in_a_new_clone_needs_no_index(agent, repo):
    repo.commit()
    teammate = Agent(repo.clone("teammate"), "claude-code")
    assert LINT in teammate.run("git commit", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert not re.search(r"tantivy|protocol\.workspace", teammate.last.err)
