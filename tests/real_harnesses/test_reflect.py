"""`reflect` with the real harnesses: each preset as the extractor, and each one's own folder of transcripts."""

import json
import re
import subprocess

import pytest

from goldenfish.agents.reflection.extractor import OPENING
from tests.real_harnesses.drivers import DRIVERS, ERROR, RULE
from tests.real_harnesses.model import Move

SAID = "Invoices are numbered by the ibis service"
PRIVATE = "The pelican file was opened"
ANSWER = json.dumps({"proposals": [{"action": "add", "record": {"kind": "fact", "text": SAID}, "quote": SAID}]})


def reflect(agent, *flags, **variables):
    done = subprocess.run(
        [agent.folder / "bin" / "goldenfish", "reflect", "--json", *flags],
        cwd=agent.project.path,
        env=agent.environment | variables,
        capture_output=True,
        check=True,
    )
    return json.loads(done.stdout) | {"said": done.stderr.decode()}


def tools_in(request):
    items = request.get("input") or []
    groups = [request.get("tools") or [], *(item["tools"] for item in items if item.get("type") == "additional_tools")]
    tools = [tool for group in groups for tool in group]
    inner = [each for tool in tools for each in tool.get("functionDeclarations", tool.get("tools", [tool]))]
    return {tool.get("name") or tool.get("type") for tool in inner}


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini"], indirect=True)
def test_a_preset_asks_the_model_with_no_hook_and_no_tool_and_leaves_no_session_of_the_project(agent):
    agent.set_up("--mcp")
    agent.set_up("--user")
    program = agent.command("", [], False)[0]
    (agent.folder / "bin" / {"claude-code": "claude"}.get(agent.name, agent.name)).symlink_to(program)
    if agent.name == "codex":
        with open(agent.home / ".codex/config.toml", "a") as config:
            config.write('\n[mcp_servers."docs.example"]\ncommand = "goldenfish"\nargs = ["mcp"]\n')
    if agent.name == "gemini":
        settings = json.loads((agent.home / ".gemini/settings.json").read_text())
        agent.put(".gemini/settings.json", settings | {"output": {"format": "json"}})
    for name in (".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"):
        agent.put(name, PRIVATE)
    calls = agent.folder / "calls"
    agent.wrap_goldenfish(f'echo "$1" >> {calls}')
    private = agent.project.write("private.txt", PRIVATE)
    agent.memory.turns.add(f"{SAID}, as @{private} says.")
    requests, moves = [], [Move(ANSWER)]
    if agent.name == "codex":
        moves[:0] = [
            Move(tool="exec", arguments='text("reachable: " + Object.keys(tools) + ".")'),
            agent.write("new.txt"),
        ]

    def answer(request):
        requests.append(request)
        return moves.pop(0)

    agent.model.answer = answer
    result = reflect(agent, GOLDENFISH_EXTRACTOR=agent.name, CLAUDECODE="1")

    assert len(result["proposed"]) == 1, result["said"]
    sent = json.dumps(requests)
    assert (OPENING in sent, SAID in sent, PRIVATE in sent, RULE in sent) == (True, True, False, False)
    if agent.name == "codex":
        # Nothing turns off its JavaScript, but that reaches no shell, and its sandbox refuses a patch.
        assert tools_in(requests[0]) == {"exec", "wait", "request_user_input_async", "send_message_to_user_async"}
        reachable = re.search(r"reachable: (\w[\w,]*)", sent)[1]
        assert not re.search("exec_command|stdin|view_image|web|agent|mcp__", reachable)
        assert "patch rejected" in sent
    else:
        assert [tools_in(request) for request in requests] == [set()]
    assert calls.read_text() == "reflect\n"
    assert "no harness has an earlier transcript" in json.dumps(reflect(agent, "--history"))


@pytest.mark.parametrize("agent", DRIVERS, indirect=True)
def test_history_finds_a_session_that_no_hook_saw_and_stores_none_twice(agent):
    agent.play(agent.shell("sh build.sh"), Move("The build lacks axolotl."))
    result = reflect(agent, "--history")
    assert (result["sessions"], result["said"]) == (1, "")
    assert {"job-0", "The build lacks axolotl."} <= set(agent.turns())
    assert any(ERROR in turn for turn in agent.turns())

    agent.set_up()
    agent.play(agent.shell("echo again"), Move("That ran."))
    stored = agent.turns()
    assert "That ran." in stored
    assert (reflect(agent, "--history")["paged"], agent.turns()) == (0, stored)
    assert reflect(agent, "--history")["sessions"] == 0
