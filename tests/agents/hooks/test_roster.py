import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldenfish.agents.hooks import roster
from goldenfish.agents.hooks.roster import Session, changing_roster
from goldenfish.core.caller import Caller
from goldenfish.protocol.workspace import Workspace
from goldenfish.store.state import ROSTER
from tests.agents.hooks.hooked import Harness

on_unix = pytest.mark.skipif(os.name != "posix", reason="processes are followed only on Unix")

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 2**62) | st.floats(-9, 1e12) | st.sampled_from(["", "default", "../x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["", "id", "started", "host"]), inner),
    max_leaves=4,
)
SESSIONS = st.dictionaries(st.sampled_from([*Session.field_names, "unknown"]), VALUES)


@settings(max_examples=60)
@given(VALUES | st.dictionaries(st.sampled_from(["ours", "old"]), SESSIONS.map({"agent": "default"}.__or__) | VALUES))
def test_a_roster_of_any_shape_still_gives_a_session_an_agent(project, body):
    project.write(project.state(ROSTER), json.dumps(body))
    with changing_roster(Workspace(Caller(str(project.store)))) as roster:
        assert set(roster.killed("ours")) <= {"old"}
        assert roster.join("ours", None).agent in ("default", "session-2")


@pytest.mark.parametrize("damage", [b'{"old":{}}', b"\xff\x00", b'{"s1":{"agent":"default","offsets":{"":7}}}'])
def test_a_damaged_roster_silences_no_hook(project, memory, damage):
    memory.learn.fact("A rule", pinned=True)
    project.write(project.state(ROSTER), damage)
    assert "A rule" in Harness(project, "codex").send("SessionStart")
    assert memory.doctor().problems == []


@on_unix
def test_a_session_whose_process_has_gone_is_ended_and_its_dialogue_kept(project, memory, tmp_path):
    first = Harness(project, "codex", "one")
    (tmp_path / "codex").symlink_to(os.path.realpath(sys.executable))
    script = (
        "import subprocess, sys; subprocess.run('goldenfish hook codex; true', shell=True, input=sys.argv[1].encode())"
    )
    command = [
        tmp_path / "codex",
        "-c",
        f"{script}; print(flush=True); input()",
        json.dumps(first.payload("SessionStart")),
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        memory.tasks.start(memory.tasks.add("Export invoices").id)
        first.say("We chose the zebrafish plan")
        assert "--agent session-2" in Harness(project, "codex", "two").send("SessionStart")
        process.kill()
    brief = Harness(project, "codex", "three").send("SessionStart")
    assert ("Current task" in brief, "zebrafish" in brief, "--agent" in brief) == (True, True, False)


@on_unix
def test_a_process_is_gone_only_if_that_can_be_known():
    ours = roster.harness_process("no such program")
    assert not roster.is_gone(ours)
    assert roster.is_gone(roster.Process(id=ours.id, started="earlier", host=ours.host))
    assert not roster.is_gone(roster.Process(id=ours.id, started="earlier", host="a container"))


@pytest.mark.skipif(not os.path.exists("/bin/ps"), reason="needs ps")
def test_ps_stands_in_where_there_is_no_proc():
    with subprocess.Popen(["sleep", "30"]) as process:
        status = roster._status_from_ps(process.pid)
        process.kill()
    assert (status.parent, status.names, roster._status_from_ps(process.pid)) == (os.getpid(), ["sleep"], None)


def test_a_command_finds_its_agent_by_the_session_id_in_its_shell(project):
    Harness(project, "claude-code", "one").send("SessionStart")
    Harness(project, "codex", "two").send("SessionStart")

    def bubble(*flags, **env):
        return project.json("task", "add", "Work", *flags, env=env)["path"]

    assert bubble(CODEX_SESSION_ID="two") == "bubble/session-2.json"
    assert bubble(CODEX_SESSION_ID="two", CLAUDE_CODE_SESSION_ID="one") == "bubble/session-2.json"
    assert bubble("--agent", "named", CODEX_SESSION_ID="two") == "bubble/named.json"
    assert bubble("--agent", "default", CODEX_SESSION_ID="two") == "bubble/default.json"
    assert bubble(XDG_SESSION_ID="two") == "bubble/default.json"
