import json
import re

import pytest

from goldenfish.agents.hooks.quiet import Told
from goldenfish.core.caller import Caller
from goldenfish.store.store import Store
from tests.agents.hooks.hooked import ERROR, Harness

LOG = ERROR.format("a", 1)


@pytest.fixture
def claude(project, memory):
    memory.learn.fix("No yaml", error=LOG, solution="pip install pyyaml 2>&1")
    return Harness(project, "claude-code")


def run(harness, line, output, **fields):
    return harness.use("Bash", {"command": line}, {"stdout": output}, **fields)


def read(harness, path):
    if not (harness.project.path / path).exists():
        harness.project.write(path, "text\n")
    return harness.use("Read", {"file_path": str(harness.project.path / path)})


def test_a_quoted_error_gets_no_fix_and_one_behind_a_pipe_does(claude):
    assert [run(claude, line, LOG) for line in ("cat log.txt", "python app.py", "fish recall x | head")] == [None] * 3
    assert "pyyaml" in run(claude, "goldenfish task next; python app.py 2>&1 | tail", LOG)


def test_a_hidden_failure_is_found_though_it_does_not_sound_like_one(claude, memory):
    error = "error: the walrus is asleep"
    assert run(claude, "make | tail", "ok") is None
    for text, solution in ((error, "Wake it"), ("bash: line 1: tusk: Connection refused", "Start tusk")):
        memory.learn.fix(solution, error=text, solution=solution)
        assert solution in run(claude, "make | tail", text)


def test_a_subagent_does_not_use_up_its_parents_hint(claude):
    heard = [run(claude, "make | tail", LOG, agent_id=id) for id in ("helper", "helper", None, None)]
    assert [bool(hint) for hint in heard] == [True, False, True, False]


def test_of_hooks_that_read_what_was_told_at_the_same_moment_only_one_may_tell(memory):
    first, second = (Told(Store(memory.path, Caller()).places, "session") for _ in range(2))
    assert [first.claim("a"), second.claim("a"), second.claim("b"), first.claim("b")] == [True, False, True, False]


def test_half_a_surrogate_pair_in_the_output_does_not_cost_the_fix(claude):
    assert "pyyaml" in claude.fail(f"\ud83d\n{LOG}")


def test_gemini_is_given_no_angle_bracket_to_escape(claude, project):
    opening, *body, closing = Harness(project, "gemini").fail(LOG).split("\n")
    assert (opening, closing) == ("<goldenfish-memory>", "</goldenfish-memory>")
    assert ("2＞&1" in body[-2], "ASCII" in body[-1], re.findall("[<>]", "".join(body))) == (True, True, [])


def test_a_file_brings_up_three_short_lines_at_most_and_only_once(claude, project, memory):
    project.write("src/app.py", "text\n")
    for number in range(5):
        memory.learn.fact(f"Fact {number} " + "word " * 300, files=["src/app.py:1-1"])
    memory.forget(memory.learn.fact("Untrue", files=["src/app.py"]).id)
    lines = [line for line in read(claude, "src/app.py").split("\n") if line.startswith("- ")]
    assert [re.search(r"Fact \d", line)[0] for line in lines] == ["Fact 4", "Fact 3", "Fact 2"]
    assert max(map(len, lines)) < 300
    assert (read(claude, "src/app.py"), read(claude, "src/other.py")) == (None, None)
    claude.send("SessionStart", source="compact")
    assert "Fact 4" in run(claude, "cd src && sed -n '1,9p' app.py", "text")


def test_a_rule_comes_with_the_first_file_that_its_glob_covers_as_soon_as_it_is_learned(claude, memory):
    assert read(claude, "db/old.sql") is None
    memory.learn.fact("Queries name their columns", files=["db/**/*.sql"])
    heard = [read(claude, path) for path in ("db/notes.md", "db/new/a.sql", "db/b.sql")]
    assert [bool(hint and "name their columns" in hint) for hint in heard] == [False, True, False]


@pytest.mark.parametrize(
    ("tool", "arguments", "output"),
    [
        ("Bash", {"command": "ls"}, "app.py"),
        ("Bash", {"command": "pytest | tail"}, "12 passed, 0 failed"),
        ("Bash", {"command": "cat other.py"}, LOG),
        ("Edit", {"file_path": "app.py"}, ""),
    ],
)
def test_a_call_with_nothing_to_say_imports_nothing_heavy(claude, memory, tool, arguments, output):
    claude.project.write("other.py", "")
    memory.learn.fact("Said already", files=[claude.project.write("app.py", "")])
    assert "Said already" in read(claude, "app.py")
    event = claude.payload("PostToolUse", tool_name=tool, tool_input=arguments, tool_response={"stdout": output})
    done = claude.project.run("hook", "claude-code", feed=json.dumps(event), env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(re.findall(r"\| +([\w.]+)", done.err))
    assert (done.out, "goldenfish.formats.harnesses.payloads" in imported) == ("", True)
    assert imported.isdisjoint(
        {"orjson", "dataclasses", "goldenfish.protocol.workspace", "goldenfish.formats.harnesses.reader"}
    )


def test_an_exit_code_that_a_file_quotes_is_no_failure_in_gemini(claude, project):
    response = {"llmContent": f"Output: {LOG}\nExit Code: 1\nThat was last week.\nProcess Group PGID: 7"}
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "cat log"}, "tool_response": response}
    assert Harness(project, "gemini").send("AfterTool", **call) is None


@pytest.mark.parametrize("front", ["globs: *.css, src/**/*.{ts,tsx}", 'paths:\n  - "src/**/*.{ts,tsx}"'])
def test_an_imported_rule_comes_with_a_file_that_its_front_matter_covers(claude, project, memory, front):
    memory.import_file(project.write("rules/types.mdc", f"---\n{front}\n---\nUse strict types.\n"))
    assert read(claude, "src/app.py") is None
    assert "Use strict types" in read(claude, "src/ui/page.tsx")
