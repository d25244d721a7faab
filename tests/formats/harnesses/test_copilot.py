import json
import threading
from pathlib import Path

import pytest

from goldenfish.agents.hooks.events import handle
from goldenfish.formats.harnesses import payloads
from tests.agents.hooks.hooked import Harness
from tests.project import Project

ERROR = "ModuleNotFoundError: No module named 'newt_core'"
REPORT = f"{ERROR}\n<shellId: 0 completed with exit code 3>"


def send(project, called_as="copilot", **payload):
    feed = json.dumps({"timestamp": 1, "cwd": str(project.path), **payload})
    return json.loads(project.run("hook", called_as, feed=feed, env={"COPILOT_CLI": "1"}).out or "{}")


def test_it_is_answered_in_its_own_form_through_either_harness_hooks(project):
    memory = project.open()
    memory.learn.rule("Tags are made by the release bot", before=["git tag"])
    memory.learn.fix("No newt", error=ERROR, solution="Install newt-dev")
    assert "release bot" in send(project, sessionId="a", source="new")["additionalContext"]
    call = {"sessionId": "a", "toolName": "bash", "toolArgs": {"command": "git tag v1"}}
    assert send(project, **call)["permissionDecision"] == "deny"
    assert "newt-dev" in send(project, **call, toolResult={"textResultForLlm": REPORT})["additionalContext"]

    call = {"session_id": "b", "tool_name": "Bash", "tool_input": {"command": "git tag v1"}}
    held = send(project, "claude-code", hook_event_name="PreToolUse", **call)
    assert held["hookSpecificOutput"]["permissionDecision"] == "deny"
    result = {"hook_event_name": "PostToolUse", "tool_result": {"text_result_for_llm": REPORT}}
    assert "newt-dev" in send(project, "claude-code", **call, **result)["additionalContext"]


def test_claude_code_that_was_started_from_its_shell_is_still_claude_code(project):
    project.open().learn.rule("Releases wait for review")
    assert "review" in Harness(project, "claude-code").send("SessionStart", env={"COPILOT_CLI": "1", "CLAUDECODE": "1"})


@pytest.mark.parametrize(
    ("line", "is_approved"),
    [
        ("goldenfish recall \"why; and | when?\" --also '$HOME `x`'", True),
        ("goldenfish learn fact 金魚は赤い", True),
        ("goldenfish erase 7c41 --yes", False),
        ("goldenfish off", False),
        ("goldenfish recall x; touch y", False),
        ("goldenfish recall x\ntouch y", False),
        ('goldenfish recall "$(touch y)"', False),
        ("goldenfish recall x > y", False),
        ("goldenfish learn fact x --st'o're personal", False),
        ("PATH=. goldenfish recall x", False),
        ("goldenfish recall 'x", False),
    ],
)
def test_the_hook_approves_one_plain_everyday_command_and_nothing_else(project, line, is_approved):
    answer = send(project, sessionId="a", toolName="bash", toolArgs={"command": line})
    assert answer == ({"permissionDecision": "allow"} if is_approved else {})


def test_its_transcript_is_stored_without_a_subagents_task_or_a_hooks_words(project):
    call = {"toolCallId": "c", "name": "bash", "arguments": {"command": "sh build.sh"}}
    told = f'{REPORT}\n\nTool "bash" succeeded. Additional guidance from postToolUse hooks:\nerror: from a hook'
    entries = [
        {"type": "session.start", "data": {"sessionId": "a", "context": {"cwd": str(project.path)}}},
        {"type": "user.message", "data": {"content": "Mend the build"}},
        {"type": "assistant.message", "data": {"content": "", "toolRequests": [call]}},
        {"type": "tool.execution_complete", "data": {"toolCallId": "c", "result": {"content": told}}},
        {"type": "user.message", "data": {"content": "Help me", "source": "agent-a"}, "agentId": "helper"},
        {"type": "assistant.message", "data": {"content": "It needs newt."}},
    ]
    lines = [{"id": f"e{number}", **entry} for number, entry in enumerate(entries)]
    transcript = Project(Path.home()).write(".copilot/session-state/a/events.jsonl", lines)
    send(project, sessionId="a", reason="complete")
    memory = project.open()
    turns = sorted(memory.list(kind="turn").records, key=lambda turn: turn.seq)
    assert [turn.text for turn in turns] == ["Mend the build", "bash: sh build.sh\n[failed]", ERROR, "It needs newt."]
    assert (memory.reflect(history=True).paged, memory.import_file(transcript).added) == (0, 0)


def test_of_the_projects_the_users_and_the_plugins_hooks_only_the_first_gives_the_brief(project):
    project.open().learn.rule("Releases wait for review")
    session = Harness(project, "claude-code")
    briefs = [session.send("SessionStart", flags=flags) for flags in (["--plugin"], [], ["--user"]) * 2]
    assert [bool(brief) for brief in briefs] == [True, False, False] * 2


def test_edits_that_are_announced_at_one_moment_are_held_together(project):
    project.open().learn.rule("Migrations are never edited", files=[str(project.path / "*.sql")])

    def is_held(name, timestamp):
        edit = {"path": str(project.path / name), "file_text": "new\n"}
        answer = send(project, sessionId="a", timestamp=timestamp, toolName="create", toolArgs=edit)
        return answer.get("permissionDecision") == "deny"

    assert [is_held("a.sql", 1000), is_held("b.sql", 1000), is_held("c.sql", 3000)] == [True, True, False]


def test_the_end_of_a_session_waits_for_a_transcript_that_is_written_late(project, monkeypatch):
    monkeypatch.setattr(payloads, "_LONGEST_LAG_SECONDS", 60)
    event = payloads.event_of("copilot", {"sessionId": "a", "reason": "complete", "cwd": str(project.path)})
    lines = [{"id": "e0", "type": "user.message", "data": {"content": "Mend the build"}}]
    late = Project(Path.home()).write("late.jsonl", lines)

    def write():
        Path(event.transcript).parent.mkdir(parents=True)
        Path(late).touch()
        Path(late).rename(event.transcript)

    threading.Timer(0.3, write).start()
    handle(project.open().path, event, None)
    assert [turn.text for turn in project.open().list(kind="turn").records] == ["Mend the build"]
