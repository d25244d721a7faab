"""Recording a session in each harness, for the tests in tests/formats/harnesses/ to replay."""

import json

import pytest

from tests.project import ROOT
from tests.real_harnesses.drivers import DRIVERS, PACKAGES
from tests.real_harnesses.model import Move

_TRANSCRIPTS = (".claude/projects/**/*.jsonl", ".codex/sessions/**/*.jsonl", ".gemini/tmp/*/chats/**/*.jsonl")
_KEPT_LINES = (None, "user", "assistant", "gemini", "session_meta", "response_item", "event_msg")
_KEPT_EVENTS = ("item_completed",)
# The harness's own prompts and bookkeeping, which goldenfish does not read.
_DROPPED_KEYS = ("base_instructions", "usage", "tokens", "cost", "thoughts", "snapshot", "permission", "model")
_LONGEST_TEXT = 700


def trimmed(value):
    if isinstance(value, dict):
        dropped = (*_DROPPED_KEYS, "description") if "displayName" in value else _DROPPED_KEYS
        return {key: trimmed(member) for key, member in value.items() if key not in dropped}
    if isinstance(value, list):
        return [trimmed(member) for member in value]
    if isinstance(value, str) and len(value) > _LONGEST_TEXT:
        return value.lstrip().partition("\n")[0][:80] + "\n[trimmed]"
    return value


def is_kept(line):
    payload = line.get("payload", {})
    if line.get("type") == "event_msg":
        return payload["type"] in _KEPT_EVENTS
    is_noise = payload.get("role") == "developer" or list(line.get("$set", ())) == ["lastUpdated"]
    return line.get("type") in _KEPT_LINES and not is_noise


def portable(text, agent):
    """Name the run's folder `/run`, also where Claude Code spells it with dashes."""
    dashed = "".join(letter if letter.isalnum() else "-" for letter in str(agent.folder))
    return text.replace(str(agent.folder), "/run").replace(dashed, "-run")


def lines_of(path, agent):
    return [json.loads(line) for line in portable(path.read_text(), agent).splitlines() if line]


# The replays need a plan tool, so Copilot CLI's payloads are in tests/formats/harnesses/test_copilot.py instead.
@pytest.mark.parametrize("agent", [name for name in DRIVERS if name != "copilot"], indirect=True)
def test_the_recorded_session_is_still_what_the_harness_sends(agent):
    log = agent.folder / "events.jsonl"
    agent.wrap_goldenfish(f'[ "$1" = hook ] && exec <<END\n$({{ cat; echo; }} | tee -a {log})\nEND')
    agent.set_up()
    helper = agent.model.script(agent.shell("echo helping"))
    commands = [agent.shell(line) for line in ("cat notes.txt", "sh build.sh")]
    files = [agent.read("src/app.py"), agent.write("src/new.py")]
    agent.play(*commands, *files, *agent.plan("Look", "Repair"), *agent.delegate(helper), Move("The build fails."))

    recording = [{"event": trimmed(event)} for event in lines_of(log, agent)]
    for path in sorted(path for pattern in _TRANSCRIPTS for path in agent.home.glob(pattern)):
        name = portable(str(path), agent)
        recording += [{"file": name, "line": trimmed(line)} for line in lines_of(path, agent) if is_kept(line)]
    fresh = PACKAGES.parent / "recordings" / f"{agent.name}.jsonl"
    fresh.parent.mkdir(exist_ok=True)
    fresh.write_text("".join(json.dumps(each, separators=(",", ":")) + "\n" for each in recording))

    def outline(path):
        events = (each["event"] for each in lines_of(path, agent) if "event" in each)
        return sorted((event["hook_event_name"], event.get("tool_name", "")) for event in events)

    kept = ROOT / "tests" / "formats" / "harnesses" / "recordings" / fresh.name
    assert outline(fresh) == outline(kept), f"if the harness has changed, copy {fresh} to {kept}"
