"""Output that cannot be written, and the encoding of a pipe."""

import json
import os
import subprocess
import sys

import pytest

needs_a_full_disk = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
# Naming a file that is not there gives a warning.
WARNS = "learn fact Noted --file nowhere.py"


def shell(project, line, status):
    return project.run("-c", f"goldenfish {line}", program="sh", status=status)


@needs_a_full_disk
@pytest.mark.parametrize(
    "line",
    [
        "export >/dev/full",
        "list --json >/dev/full",
        "--help >/dev/full",
        "--version --json >/dev/full",
        "recall walrus >&-",
        "export >&-",
        "task add --help >&-",
        "--version >&-",
    ],
)
def test_output_that_cannot_be_written_gives_a_message_and_a_failure(project, memory, line):
    memory.learn.fact("A walrus")
    assert "error: standard output could not be written" in shell(project, line, 1).err


@needs_a_full_disk
@pytest.mark.parametrize("sink", ["/dev/full", "&-"])
def test_a_lost_warning_is_a_failure_but_the_write_and_its_result_stay(project, memory, sink):
    out = shell(project, f"{WARNS} 2>{sink}", 1).out
    assert ("Learned fact" in out, "error: standard error could not be written" in out) == (True, True)
    assert json.loads(shell(project, f"{WARNS} --json 2>{sink}", 1).out)["warnings"]
    shell(project, f"{WARNS} >{sink} 2>{sink} <&-", 1)
    assert "Noted" in shell(project, f"list 2>{sink}", 0).out
    assert ([record.text for record in memory.list().records], memory.doctor().ok) == (["Noted"], True)


@needs_a_full_disk
def test_an_error_keeps_its_status_and_takes_the_stream_that_works(project):
    assert "No such command 'poem'" in shell(project, "poem 2>/dev/full", 2).out
    assert "nope" in shell(project, "show nope --json >/dev/full", 1).err
    shell(project, "hook codex >&- 2>/dev/full <&-", 0)


@needs_a_full_disk
def test_the_mcp_server_names_a_full_disk_too(project):
    with open("/dev/full", "wb") as full:
        pipe = subprocess.PIPE
        with subprocess.Popen(["goldenfish", "mcp"], cwd=project.path, stdin=pipe, stdout=full, stderr=pipe) as server:
            _, err = server.communicate(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize"}).encode() + b"\n"
            )
    assert (server.returncode, err.startswith(b"error: No space left")) == (1, True), err


def test_a_reader_that_has_gone_does_not_turn_a_failure_into_success(project):
    script = (
        "import os, subprocess, sys; reading, writing = os.pipe(); os.close(reading);"
        "sys.exit(subprocess.call(['goldenfish', *sys.argv[1:]], stdout=writing, stderr=writing))"
    )
    project.run("-c", script, "show", "nope", program=sys.executable, status=1)
    project.run("-c", script, "--help", program=sys.executable, status=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variable", "encoding"), [("", "utf-8"), (":replace", "utf-8"), ("cp932", "cp932"), ("ascii", "ascii")]
)
def test_a_pipe_gets_utf8_whatever_the_system_prefers_unless_pythonioencoding_says(project, memory, variable, encoding):
    memory.learn.fact("認証はレジで行う")
    # The streams as Python opens them on Windows, where a pipe gets the system's code page.
    script = f"""
import sys
from goldenfish.cli import goldenfish
for stream in (sys.stdout, sys.stderr):
    stream.reconfigure(encoding={variable.partition(":")[0] or "cp1252"!r})
goldenfish()
"""
    for arguments in (["list"], ["entity", "alias", "--help"], ["レジ"]):
        done = project.run(
            "-c", script, *arguments, program=sys.executable, env={"PYTHONIOENCODING": variable}, status=None
        )
        assert "レジ".encode(encoding, "backslashreplace") in done.stdout + done.stderr, arguments


def test_advice_calls_the_program_by_the_name_that_was_typed_and_stored_text_stays(project, memory):
    id = memory.learn.fact("Run `fish doctor` on Fridays").id
    assert "`goldenfish session save`" in project.run("session", "list").out
    assert "`goldenfish list`" in project.run("show", "nothing", status=1).err
    assert "`fish doctor`" in project.run("show", id).out
