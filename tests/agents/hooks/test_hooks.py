import pytest

from tests.agents.hooks.hooked import ERROR, SECRET, Harness
from tests.project import found


@pytest.mark.slow
@pytest.mark.executable
@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "cursor"])
def test_a_whole_life(repo, name):
    repo.run("setup", name)
    first = Harness(repo, name)
    assert first.send("SessionStart", source="startup") is None
    repo.run("task", "add", "Ship the importer")
    repo.run("task", "add", "Make the tests run", "--priority", 9)
    repo.run("task", "next", "--take")
    first.say(f"We decided to keep the walrus module. The key is {SECRET}")
    assert first.fail(ERROR.format("a", 1)) is None
    repo.run("task", "fail", "--error", ERROR.format("a", 1), "--tried", "pip install yaml")
    repo.run("task", "done", "--result", "pip install pyyaml")
    repo.run("session", "save", "--next", "Wire up the importer")
    repo.commit()
    assert first.send("PreCompress" if name == "gemini" else "PreCompact", trigger="auto") is None
    brief = first.send("SessionStart", source="compact")
    assert ("Ship the importer" in brief, "keep the walrus" in brief) == (True, True)
    first.say(f"Last words. {brief}")
    assert first.send("SessionEnd", reason="other") is None

    second = Harness(repo, name, "s2")
    brief = second.send("SessionStart", source="startup")
    assert ("Wire up the importer" in brief, "Ship the importer" in brief, "--agent" in brief) == (True, True, False)
    hint = second.fail(ERROR.format("b", 7))
    assert ("pip install pyyaml" in hint, "Did not work: pip install yaml" in hint) == (True, True)
    assert second.fail(ERROR.format("b", 7)) is None
    assert Harness(repo, name, "s3").fail(ERROR.format("b", 7).replace("yaml", "requests")) is None
    memory = repo.open()
    assert [turn.text[:10] for turn in memory.list(kind="turn").records] == ["We decided", "Last words"]
    assert found(memory, "importer", kind="turn") == []
    assert (repo.git("status", "--porcelain"), memory.doctor().problems) == ("", [])
    assert not any(SECRET.encode() in data for data in repo.files().values())


def test_two_sessions_in_one_folder_have_a_bubble_each(project, tmp_path):
    first, second = Harness(project, "claude-code", "one"), Harness(project, "claude-code", "two")
    first.send("SessionStart")
    project.run("task", "add", "First's work")
    env_file = tmp_path / "env"
    assert "--agent session-2" in second.send("SessionStart", env={"CLAUDE_ENV_FILE": str(env_file)})
    assert env_file.read_text().strip() == "export GOLDENFISH_AGENT=session-2"
    before = project.files()["bubble/default.json"]
    second.say("Second's talk")
    second.send("SessionEnd")
    assert project.files()["bubble/default.json"] == before
    assert "Second's talk" not in first.send("SessionStart", source="compact")


@pytest.mark.slow
def test_the_brief_stays_within_the_harnesss_cap(project, memory):
    project.configure("context.budget = 100000")
    for number in range(60):
        memory.learn.fact(f"Rule {number} " + "word " * 100, pinned=True)
    assert 5000 < len(Harness(project, "claude-code").send("SessionStart")) < 10_000


def test_a_success_gets_no_fix_and_cursor_gets_one_at_its_next_chance(project, memory):
    memory.learn.fix("No yaml", error=ERROR.format("a", 1), solution="pip install pyyaml")
    shown = f"Process exited with code 0\n{ERROR.format('a', 1)}"
    assert Harness(project, "codex").send("PostToolUse", tool_name="Bash", tool_response=shown) is None
    cursor = Harness(project, "cursor")
    assert cursor.send("PostToolUseFailure", tool_name="Shell", error_message=ERROR.format("a", 1)) is None
    assert "pyyaml" in cursor.send("PostToolUse", tool_name="Shell", tool_output='{"exitCode": 0}')


def test_a_prompt_gets_nothing_unless_a_setting_asks(project, memory):
    memory.learn.fact("The walrus eats at noon")
    harness = Harness(project, "claude-code")
    assert harness.send("UserPromptSubmit", prompt="When does the walrus eat?") is None
    project.configure("hooks.every_prompt = true")
    assert "noon" in harness.send("UserPromptSubmit", prompt="When does the walrus eat?")
    assert Harness(project, "claude-code", "s2").send("UserPromptSubmit", prompt="Lunch is at noon, so hurry") is None


@pytest.mark.parametrize(
    ("arguments", "feed"),
    [
        (["claude-code"], b"\xff\xfe\x00garbage"),
        (["codex"], b"[1]"),
        (["gemini"], b'{"hook_event_name": 7, "cwd": [], "session_id": {}}'),
        (["cursor"], b'{"hook_event_name": "sessionEnd", "transcript_path": "/", "workspace_roots": 3}'),
        (["claude-code", "--nope"], b""),
        (["unknown"], b"{}"),
        ([], b"{}"),
    ],
)
def test_a_hook_exits_0_in_silence_whatever_it_is_given(project, arguments, feed):
    done = project.run("hook", *arguments, feed=feed)
    assert (done.out, done.err) == ("", "")


def test_a_hooks_own_fault_is_shown_by_doctor(project):
    project.configure("bubble.capacity = 0")
    assert Harness(project, "codex").send("Stop") is None
    project.configure("")
    assert "bubble.capacity" in project.run("doctor", status=1).out
    project.run("doctor", "--fix")


def test_the_end_hook_does_not_hide_a_session_that_was_ended_by_hand(project, memory):
    task = memory.tasks.add("Half done").id
    memory.sessions.end(next="Finish it")
    Harness(project, "claude-code").send("SessionEnd")
    assert project.json("session", "resume")["restored"] == [task]


@pytest.mark.parametrize("returning", ["two", "new"])
def test_the_tasks_of_a_second_session_are_not_stranded_when_it_ends(project, returning):
    first, second = Harness(project, "codex", "one"), Harness(project, "codex", "two")
    first.send("SessionStart")
    second.send("SessionStart")
    project.run("task", "add", "Second's work", "--agent", "session-2")
    first.send("SessionEnd")
    second.send("SessionEnd")
    brief = Harness(project, "codex", returning).send("SessionStart")
    assert ("## Goal" in brief, "--agent session-2" in brief) == (True, True)
