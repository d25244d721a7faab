import inspect
import re
import shlex
import shutil
import sys
from functools import reduce
from io import BytesIO, TextIOWrapper

import pytest

from goldenfish.cli import parsing, running
from goldenfish.cli.help import FIRST_STEPS, examples, page
from goldenfish.cli.parsing import parameters
from goldenfish.cli.table import COMMANDS, PLUMBING, TOPICS
from goldenfish.core.records.values import Value, to_plain
from tests.agents.lessons.sessions import put_proposal
from tests.cli.terminals import on_a_terminal
from tests.project import Project

EXAMPLES = {name: examples(name) for name in COMMANDS}


def test_every_command_has_an_example_unless_it_is_plumbing():
    assert [name for name, examples in EXAMPLES.items() if not examples] == list(TOPICS[PLUMBING])


def test_help_is_grouped_with_everyday_commands_first_and_plumbing_hidden(project):
    text = project.run("--help").out
    assert re.findall(r"(?m)^(\w.*):$", text) == [*list(TOPICS)[:-1], "Options", "Examples"]
    listed = re.findall(r"(?m)^  ([a-z-]+)  ", text)
    assert (listed[:2], set(listed) & set(TOPICS[PLUMBING])) == (["recall", "learn"], set())
    assert "merge-driver BASE OURS THEIRS" in project.run("merge-driver", "-h").out
    assert '  goldenfish learn "Use uv, not pip"' in project.run("learn", "--help").out


def test_a_terminal_gets_the_same_words_fitted_to_its_width(project):
    shown = on_a_terminal(project, "--help", columns=60, NO_COLOR="1")
    assert shown.split() == project.run("--help").out.split()
    assert max(map(len, shown.split("\n"))) <= 60


def test_each_page_has_every_flag_and_example_and_no_python_type():
    for name in COMMANDS:
        text = "\n".join("".join(text for text, _ in line) for line in page("fish", name))
        wanted = [*EXAMPLES.get(name, ()), *(flag for each in parameters(name) for flag in each.flags)]
        assert ([each for each in wanted if each not in text], re.findall(r"<\w+>", text)) == ([], []), name


def furnish(project):
    """Give a repository all that the examples name."""
    project.write("src/billing.py", "CENTS = 100\n")
    project.write("CLAUDE.md", "# Rules\n\n- Always run the linter before a commit.\n")
    project.write("docs/adr/0001-postgres.md", "# Use Postgres\n\n## Status\n\nAccepted\n\n## Decision\n\nUse it.\n")
    records = [
        {"id": "7c41d09be2a5", "kind": "fix", "title": "PyYAML is missing", "scope": "backend"},
        {"id": "e3082bf548ae", "kind": "fact", "text": "Gone", "forgotten_at": "2026-01-01T00:00:00Z"},
        {"id": "5925b6e3c2cb", "kind": "task", "title": "Export invoices"},
        {"id": "3f2a00c1d2e3", "kind": "note", "content": "Scratch"},
        {"kind": "fact", "subject": "checkout", "relation": "depends_on", "object": "ledger"},
    ]
    memory = project.open()
    memory.import_file(project.write("rows.jsonl", records))
    for scope in ("backend", "billing"):
        memory.scopes.new(scope)
    memory.tasks.start(memory.tasks.add("In hand").id)
    memory.sessions.save(next="Carry on")
    project.open(agent="reviewer").sessions.save(next="Review")
    put_proposal(project, "b81d5f0c7a21")
    project.commit()


@pytest.mark.slow
def test_every_example_runs_and_shows_its_own_command(repo, tmp_path, monkeypatch, capsys):
    furnish(repo)
    Project(tmp_path / "lessons").init()
    repo.open().stores.add("api", Project(tmp_path / "api").init().path)
    results = []
    print_result = running._print_result
    monkeypatch.setattr(
        running,
        "_print_result",
        lambda name, result, **how: (results.append(result), print_result(name, result, **how)),
    )
    # `tests/live` runs those that need a server.
    offline = [(name, example) for name, some in EXAMPLES.items() for example in some if not name.startswith("live")]
    for number, (name, example) in enumerate([*offline, *((None, step) for step in FIRST_STEPS)]):
        program, *arguments = shlex.split(example.rpartition(" | ")[2].partition(" > ")[0])
        call = parsing.parse(arguments)
        assert (program, call.name) == ("fish", name or call.name), example
        copy = Project(shutil.copytree(repo.path, tmp_path / str(number)))
        if "--private" in arguments:  # which is refused where git tracks a store
            copy.git("rm", "-rq", ".memory")
            copy.git("commit", "-qm", "Start again")
        monkeypatch.chdir(copy.path)
        monkeypatch.setattr(sys, "stdin", TextIOWrapper(BytesIO(b"KeyError: 'user'\n")))
        assert running.run(call) == (1 if name == "ui" else 0), (example, capsys.readouterr())  # `ui` needs a terminal
    assert len(results) > len(COMMANDS)
    assert list(keys_unlike_attributes(results)) == []


def keys_unlike_attributes(value):
    """The JSON keys, at any depth, that a result lacks as an attribute or has with another value."""
    if isinstance(value, list):
        for item in value:
            yield from keys_unlike_attributes(item)
    elif isinstance(value, Value):
        for key, item in value.as_json().items():
            if to_plain(getattr(value, key, "missing")) != to_plain(item):
                yield type(value).__name__, key
            yield from keys_unlike_attributes(item)


def test_what_a_program_reads_has_the_keys_of_its_json_as_attributes(repo):
    furnish(repo)
    memory = repo.open()
    memory.turns.add("Hello")
    results = [memory.brief(), memory.list(), memory.browse("", 50), memory.overview(50), memory.attention(50)]
    assert list(keys_unlike_attributes(results)) == []
    assert memory.brief().conversation_history == memory.context().conversation_history != []
    assert {each.branch for each in memory.list(kind="snapshot").records} == {memory.status().branch}


def test_each_command_is_a_method_and_each_option_a_keyword_as_the_docs_say(memory):
    groups = {name: f"{name}s" for name in ("task", "turn", "session", "note", "scope", "store")}
    groups |= {"summary": "summaries", "entity": "entities"}
    renamed = {"import": "import_file", "backlog list": "tasks backlog", "context": "brief"}
    keywords = {"tag": "tags", "file": "files", "entity": "entities", "step": "steps", "pin": "pinned"}
    exceptions = {*keywords.items(), ("for", "level"), ("for", "for_folder")}
    exceptions |= {("from", "from_agent"), ("from", "from_failure")}
    for name in COMMANDS.keys() - {"ui", "review each", *TOPICS[PLUMBING]}:
        method = reduce(getattr, [groups.get(word, word) for word in renamed.get(name, name).split()], memory)
        taken = set()
        for each in inspect.signature(method).parameters.values():
            taken.update(each.annotation.__args__[0].__annotations__ if each.kind is each.VAR_KEYWORD else [each.name])
        for option in (each for each in parameters(name) if each.flags and each.name not in parsing.COMMON):
            word = option.flags[-1].removeprefix("--").replace("-", "_")
            assert option.name in taken, (name, word)
            assert word == option.name or (word, option.name) in exceptions, (name, word)


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [(["task"], "one of: add, list, next"), (["recal", "x"], "Did you mean 'recall'"), (["show"], "'IDS'")],
)
def test_a_usage_error_says_what_was_wanted(capsys, arguments, saying):
    assert running.main("fish", arguments) == 2
    assert saying in capsys.readouterr().err
