import json
import os
import re
import sys
from pathlib import Path

import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st

from goldenfish import __version__
from goldenfish.cli import app, parsing
from goldenfish.cli.parsing import parameters
from goldenfish.cli.table import COMMANDS
from goldenfish.core.errors import CODES
from tests.cli.terminals import on_a_terminal
from tests.project import Project, one

WORDS = [
    "x",
    "two words",
    "-",
    "--",
    "",
    "3",
    "0",
    "-3",
    "0.5",
    "1e1",
    "０",
    "a=b",
    "-x",
    "--nope",
    "-n3",
    "fix",
    "FIX",
    "worked",
    "castle",
    "codex",
]
TYPER = typer.main.get_command(app.build_app())


@st.composite
def command_lines(draw):
    name = draw(st.sampled_from(sorted(COMMANDS)))
    declared = parameters(name)
    flags = st.sampled_from([flag for parameter in declared for flag in parameter.flags])
    values = st.sampled_from(WORDS + [choice for parameter in declared for choice in parameter.choices])
    pieces = st.one_of(
        st.tuples(values),
        st.tuples(flags),
        st.tuples(flags, values),
        st.tuples(flags, values).map(lambda pair: ("=".join(pair),)),
    )
    return [*name.split(), *(word for piece in draw(st.lists(pieces, max_size=4)) for word in piece)]


@pytest.mark.slow
@settings(max_examples=1500)
@given(command_lines())
def test_whatever_the_fast_route_accepts_typer_reads_the_same_way(arguments):
    if quick := parsing.parse(arguments):
        assert TYPER.main(arguments, "fish", standalone_mode=False) == quick


@pytest.mark.parametrize(
    "arguments",
    [
        ["recall", "walrus tusk"],
        ["recall", "--error", "KeyError: 'x'"],
        ["context"],
        ["learn", "fact", "new"],
        ["learn", "a new fact"],
        ["task", "add", "new"],
        ["turn", "add", "new"],
        ["backlog"],
        ["hook", "codex"],
    ],
)
def test_everyday_commands_import_nothing_heavy(project, memory, arguments):
    memory.learn.fix("walrus", error="KeyError: 'x'")
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s"})
    imported = set(
        re.findall(r"\| +(\w+)", project.run(*arguments, feed=event, env={"PYTHONPROFILEIMPORTTIME": "1"}).err)
    )
    assert "goldenfish" in imported
    assert imported.isdisjoint({"typer", "pydantic", "rich", "numpy", "mcp", "yaml", "tomlkit", "onnxruntime"})


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [
        (["show", "nope"], 1, "not_found"),
        (["learn", "fact", ""], 1, "invalid_value"),
        (["learn", "fix", "t", "--solution", "-"], 1, "invalid_value"),
        (["learn", "fix", "-", "--error", "-"], 2, "usage"),
        (["learn", "fact", "x", "--confidence", "2"], 1, "invalid_value"),
        (["list", "--dir", "nowhere"], 1, "no_store"),
        (["import", "nowhere.jsonl"], 1, "not_found"),
        (["recall", "x", "--nope"], 2, "usage"),
        (["task", "add"], 2, "usage"),
        (["poem"], 2, "usage"),
    ],
)
def test_an_error_gives_its_cause_and_a_status_as_text_or_as_json(project, arguments, status, code):
    error = project.json(*arguments, status=status)["error"]
    assert (list(error), error["code"], code in CODES) == (["code", "message", "hint"], code, True)
    done = project.run(*arguments, status=status)
    assert (done.out, error["message"] in done.err) == ("", True)


def test_the_store_comes_from_the_option_then_the_environment_then_the_nearest(project, tmp_path):
    named, from_env = (Project(tmp_path / name).init() for name in ("named", "env"))
    env = {"GOLDENFISH_DIR": str(from_env.store)}
    stores = [project.json("status", *options, env=env)["store"] for options in (["--dir", named.store], [])]
    assert [*stores, Project(project.path / "below").json("status")["store"]] == [
        str(each.store) for each in (named, from_env, project)
    ]
    assert "fish init" in Project(tmp_path / "bare").run("recall", "x", status=1).err


def test_text_comes_from_standard_input_or_after_two_dashes(project, memory):
    piped = project.json("learn", "fix", "Title", "--error", "-", feed="行一\r\n  行二\n")["id"]
    dashed = json.loads(project.run("learn", "fact", "--json", "--", "--force is banned").out)["id"]
    assert (one(memory, piped).error, one(memory, dashed).text) == ("行一\n  行二", "--force is banned")


def test_help_version_and_completion(project):
    assert project.run("--version").out == f"goldenfish {__version__}\n"
    assert "recall" in project.run("-h").out == project.run().out
    completing = {"_GOLDENFISH_COMPLETE": "complete_bash", "COMP_WORDS": "goldenfish task de", "COMP_CWORD": "2"}
    assert project.run(env=completing).out == "defer\n"


def test_fish_hands_a_call_that_is_not_ours_to_the_shell(project, tmp_path):
    shell = Project(tmp_path / "bin").write("fish", '#!/bin/sh\necho "shell: $*"\nexit 7\n')
    shell.chmod(0o755)
    ours = str(Path(sys.executable).parent)
    both = {"PATH": f"{ours}{os.pathsep}{shell.parent}"}
    assert project.run("-c", "echo hi", program="fish", env=both, status=7).out == "shell: -c echo hi\n"
    assert project.run(program="fish", env=both, status=7).out == "shell: \n"
    assert "Bubble" in project.run("status", program="fish", env=both).out
    assert "error" in project.run("-c", "x", program="fish", env={"PATH": ours}, status=2).err
    project.run("-c", "x", env=both, status=2)


def test_a_terminal_gets_highlights_and_a_pipe_plain_unwrapped_text(project, memory):
    solution = "Feed the walrus [red]first[/red], " + "and then wait " * 12 + "patiently"
    id = memory.learn.fix("Hungry", solution=solution).id
    assert (
        project.run("recall", "walrus").out
        == f"{id}  fix  2026-10-01  Hungry\n    solution: {solution}\n    castle/troubleshooting_guide.jsonl:1\n"
    )
    styled = on_a_terminal(project, "recall", "walrus")
    assert ("\x1b[1;33mwalrus\x1b[0m" in styled, "[red]first[/red]" in styled) == (True, True)
    assert "\x1b" not in on_a_terminal(project, "recall", "walrus", NO_COLOR="1")
    assert "Indexing" in on_a_terminal(project, "import", project.write("rows.jsonl", [{"kind": "fact", "text": "x"}]))


@pytest.mark.slow
def test_a_closed_pipe_is_no_error(project, memory):
    memory.import_file(project.write("rows.jsonl", [{"kind": "fact", "text": f"{n} " + "x" * 90} for n in range(2000)]))
    assert project.run("-c", "goldenfish list | head -1", program="sh").err == ""


@pytest.mark.parametrize("arguments", [["--version", "--json"], ["--json", "--version"]])
def test_the_version_comes_as_json_too(project, arguments):
    assert json.loads(project.run(*arguments).out) == {"version": __version__}


@pytest.mark.parametrize("program", ["goldenfish", "fish"])
def test_a_hook_loads_nothing_of_the_command_line(project, program):
    done = project.run("hook", "codex", program=program, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert re.findall(r"goldenfish\.cli\S*", done.err) == ["goldenfish.cli"]


def test_a_log_with_a_few_stray_bytes_is_searched_but_one_in_a_legacy_encoding_is_refused(project, memory):
    id = memory.learn.fix("No yaml", error="ModuleNotFoundError: No module named 'yaml'").id
    log = "collecting\r\nModuleNotFoundError: No module named 'yaml'\r\n"
    for data in (b"\x93 \xff\n" + log.encode(), log.encode("utf-16"), log.encode("utf-8-sig")):
        assert [hit["id"] for hit in project.json("recall", "--error", "-", feed=data)["hits"]] == [id]
    legacy = "エラー: モジュールが見つかりません".encode("cp932")
    for arguments in (["recall", "--error", "-"], ["learn", "-"]):
        assert project.json(*arguments, feed=legacy, status=1)["error"]["code"] == "invalid_value"
