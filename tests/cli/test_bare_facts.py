import json

import pytest

from goldenfish.cli import app, parsing, running


@pytest.mark.parametrize(
    "words",
    [
        ["use uv"],
        ["fix the tests first"],
        ["パッケージ管理はuvを使う"],
        ["PORT=8080"],
        ["-"],
        ["use uv", "--tag", "tools", "--pin"],
        ["--tag", "fix", "--pin", "use uv"],
        ["--subject", "api", "--relation", "port", "--object", "80"],
        ["--", "--force is banned"],
    ],
    ids=" ".join,
)
def test_text_after_learn_is_a_fact(words):
    call = app.parse("fish", ["learn", *words])
    assert (call.name, call) == ("learn fact", app.parse("fish", ["learn", "fact", *words]))
    assert parsing.parse(["learn", *words]) == (None if "--" in words else call)


def test_such_a_fact_is_stored(project, memory):
    project.run("learn", "use uv", "--tag", "tools")
    project.run("learn", "-", feed="金曜日はデプロイしない\n")
    stored = [(record.kind, record.text, record.tags) for record in memory.list().records]
    assert stored == [("fact", "use uv", ["tools"]), ("fact", "金曜日はデプロイしない", [])]


@pytest.mark.parametrize(
    ("words", "saying"),
    [
        (["fcat", "x"], "Did you mean 'fact'"),
        (["decison"], "Did you mean 'decision'"),
        (["facts"], "Did you mean 'fact'"),
        (["Fix:"], "one of: rule, recipe, fix, decision, fact"),
        (["ｆａｃｔ"], "one of: rule, recipe, fix, decision, fact"),
        (["décision"], "Did you mean 'decision'"),
        (["pnpm"], "fish learn fact WORD"),
        (["use", "uv"], "in quotes"),
        (["--pin", "fix"], "Options follow the command"),
        (["事実", "x"], "extra argument"),
        (["--json"], "one of: rule, recipe, fix, decision, fact"),
    ],
)
def test_a_mistyped_subcommand_is_a_usage_error_and_stores_nothing(project, memory, monkeypatch, capsys, words, saying):
    monkeypatch.chdir(project.path)
    assert running.main("fish", ["learn", *words, "--json"]) == 2
    assert saying in " ".join(json.loads(capsys.readouterr().out)["error"].values())
    assert memory.list().records == []
