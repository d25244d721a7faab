"""Replays of one session in each real harness, as `make test-harnesses` recorded and trimmed it.

The model prints a file that quotes an error, meets that error, reads a file, writes one, makes a plan, and delegates.
"""

import json
from pathlib import Path

import pytest

from goldenfish.formats.harnesses.reader import read_from
from goldenfish.formats.harnesses.steps import Command, Edit, Reply, Request
from goldenfish.formats.harnesses.transcripts import READERS
from tests.project import Project

RECORDINGS = sorted((Path(__file__).parent / "recordings").glob("*.jsonl"))
ERROR = "ModuleNotFoundError: No module named 'axolotl_core'"
each_recording = pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.stem)


def restore(recording, folder):
    """Put a recording's transcripts where its events expect them, and give the events."""
    lines = [json.loads(line.replace("/run/", f"{folder.as_posix()}/")) for line in recording.read_text().splitlines()]
    # Last the session's own, which is the last that a harness writes to.
    for each in sorted((each for each in lines if "file" in each), key=lambda each: -len(each["file"])):
        Path(each["file"]).parent.mkdir(parents=True, exist_ok=True)
        with open(each["file"], "a") as file:
            file.write(json.dumps(each["line"]) + "\n")
    return [each["event"] for each in lines if "event" in each]


@pytest.mark.slow
@each_recording
def test_the_hooks_answer_a_real_session(recording, tmp_path):
    project = Project(tmp_path / "project").init()
    memory = project.open()
    memory.learn.fix("Axolotl is not vendored", error=ERROR, solution="Vendor it")
    memory.learn.fact("STATE is read by the deploy script", files=[project.write("src/app.py", "")])
    memory.learn.fact("New modules need a test", files=[project.write("src/new.py", "")])
    heard = []
    for event in restore(recording, tmp_path):
        answer = project.run("hook", recording.stem, feed=json.dumps(event)).out
        if event["hook_event_name"] in ("PreToolUse", "BeforeTool"):
            assert answer == ""
        elif "tool_name" in event:
            heard.append([hint for hint in ("Vendor it", "deploy script", "need a test") if hint in answer])
    assert heard[:4] == [[], ["Vendor it"], ["deploy script"], ["need a test"]]
    assert [task.title for task in memory.tasks.list().tasks] == ["Repair"]
    turns = [turn.text for turn in memory.list(kind="turn", limit=100).records]
    assert (sum("echo helping" in text for text in turns), turns.count("The build fails.")) == (1, 1)
    noise = ("tools.exec_command", "untrusted_context", "PGID", "Vendor it", "goldenfish-memory", "[trimmed]")
    assert [word for word in noise if any(word in text for text in turns)] == []
    assert memory.doctor().problems == []


@each_recording
def test_a_real_transcript_becomes_typed_steps(recording, tmp_path):
    events, reader = restore(recording, tmp_path), READERS[recording.stem]()
    read_from(events[-1].get("transcript_path", ""), 0, reader)
    for event in events:
        if not event.get("agent_id"):
            reader.feed({"messages": event.get("messages")}, 0)
    steps = reader.steps
    assert (type(steps[0]), type(steps[-1]), steps[-1].text) == (Request, Reply, "The build fails.")
    commands = [(step.text, step.passed, ERROR in step.output) for step in steps if isinstance(step, Command)]
    assert commands[:2] == [("cat notes.txt", True, True), ("sh build.sh", False, True)]
    assert [path.rpartition("/")[2] for step in steps if isinstance(step, Edit) for path in step.paths] == ["new.py"]
