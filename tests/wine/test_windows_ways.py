"""Pipes, paths, file times and processes, as Windows has them."""

import io
import json
import os
import shutil
import subprocess
import time
import zipfile
from pathlib import Path

import pytest

from goldenfish.search.index.cache import load_manifest
from goldenfish.store.folder import Folder, signature
from tests.project import Project, fails, found, one


def facts(count):
    return "".join(json.dumps({"id": f"r{n}", "text": f"walrus {n} " + "x" * 90}) + "\n" for n in range(count))


@pytest.mark.parametrize("program", ["fish", "goldenfish"])
def test_japanese_goes_in_as_an_argument_and_comes_out_of_a_pipe_as_utf8(tmp_path, program):
    project = Project(tmp_path / "金魚 の 池")
    project.run("init", program=program)
    project.run("learn", "fact", "認証はレジで行う 🐟", program=program)
    assert project.run("list", program=program).stdout.endswith("  認証はレジで行う 🐟\n".encode())
    assert "レジ".encode() in project.run("show", "レジ", program=program, status=1).stderr
    assert [name for name, data in project.files().items() if b"\r" in data] == []


@pytest.mark.parametrize("command", ["list", "export"])
def test_a_reader_that_leaves_early_is_no_error(project, command):
    project.append("castle/facts.jsonl", facts(2000))
    pipe = subprocess.PIPE
    with subprocess.Popen(["fish", command], cwd=project.path, stdout=pipe, stderr=pipe) as fish:
        assert b"walrus" in fish.stdout.readline()
        fish.stdout.close()
        assert (fish.stderr.read(), fish.wait()) == (b"", 0)


def test_a_path_with_backslashes_is_stored_with_slashes(project, memory):
    project.write("src/app/main.py", "print()\r\n")
    id = project.json("learn", "fact", "A walrus", "--file", r"src\app\main.py")["id"]
    assert list(one(memory, id).anchors) == ["src/app/main.py"]
    (hit,) = Project(project.path / "src").json("recall", "--file", r"app\main.py", "--dir", r"..\.memory")["hits"]
    assert (hit["id"], hit["path"]) == (id, "castle/facts.jsonl")


@pytest.mark.parametrize("path", [r"..\outside.py", r"Z:\outside.py"])
def test_a_file_outside_the_project_is_refused_on_any_drive(project, path):
    assert project.json("learn", "fact", "x", "--file", path, status=1)["error"]["code"] == "invalid_value"


@pytest.mark.parametrize("name", [r"castle\..\..\x", "C:x", "castle/facts.jsonl:stream", "bubble/NUL.json", "com1"])
def test_a_name_that_windows_would_take_for_something_else_is_refused(project, name):
    with fails("unsafe_path"):
        Folder(str(project.store), print).path(name)


def test_an_agent_named_like_a_device_is_refused_and_its_task_is_not_silently_lost(project):
    with fails("unsafe_path", "bubble/nul.json"):
        project.open(agent="nul").tasks.add("Feed the walrus")


def test_a_program_that_came_with_a_clone_is_not_taken_for_git(project):
    project.write(".git/HEAD", "ref: refs/heads/main\n")
    # A launcher that pip wrote is a program with a zip file at its end, and runs the Python in that.
    launcher = Path(shutil.which("goldenfish")).read_bytes().rpartition(b"PK\x03\x04")[0]
    script = io.BytesIO()
    with zipfile.ZipFile(script, "w") as archive:
        archive.writestr("__main__.py", "open('ran', 'w')")
    git, trace = project.write("git.exe", launcher + script.getvalue()), project.path / "ran"
    project.run("learn", "fact", "A walrus")
    assert not trace.exists()
    project.run(program=str(git))
    assert trace.exists()


def test_a_script_that_came_with_a_clone_is_not_taken_for_the_fish_shell(project):
    project.write("fish.bat", "@echo planted")
    assert project.run(program="fish.exe").out.startswith("Usage: fish")


def test_a_listed_file_has_its_own_signature_and_a_twin_in_its_place_is_noticed(project, memory):
    project.append("castle/facts.jsonl", '{"id": "a", "text": "walrus"}\n')
    path = project.store / "castle/facts.jsonl"
    before = path.stat()
    assert Folder(str(project.store), print).record_files()["castle/facts.jsonl"] == signature(before)
    time.sleep(0.1)  # a signature is trusted only once the file has been still for a while
    assert found(memory, "walrus") == ["a"]
    twin = project.write("twin", path.read_bytes().replace(b"walrus", b"beluga"))
    os.utime(twin, ns=(before.st_atime_ns, before.st_mtime_ns))
    os.replace(twin, path)
    assert (found(memory, "walrus"), found(memory, "beluga")) == ([], ["a"])


def test_the_builder_that_a_hook_starts_outlives_it(project):
    count = 5000
    project.append("castle/facts.jsonl", facts(count))
    shutil.rmtree(project.store / ".cache", ignore_errors=True)
    event = {"hook_event_name": "SessionStart", "session_id": "s", "source": "startup", "cwd": str(project.path)}
    project.run("hook", "claude-code", feed=json.dumps(event))

    def indexed():
        manifest = load_manifest(str(project.store / ".cache/index"))
        return manifest.records if manifest else 0

    deadline = time.monotonic() + 120
    while indexed() < count and time.monotonic() < deadline:
        time.sleep(0.2)
    assert indexed() == count
