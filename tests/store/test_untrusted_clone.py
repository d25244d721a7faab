import json
import os

import pytest


@pytest.mark.parametrize(
    "name",
    ["castle/facts.jsonl", "castle", "journal", "bubble", "gravel", ".cache", ".cache/index", "config.toml"],
)
def test_no_link_leads_a_read_or_a_write_outside_the_store(project, tmp_path, name):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "facts.jsonl").write_text('{"kind": "fact", "text": "outside walrus"}\n')
    link = project.store / name
    link.parent.mkdir(exist_ok=True)
    if link.exists():
        link.rename(tmp_path / "moved")
    link.symlink_to(outside / "facts.jsonl" if link.suffix else outside)
    for command in (
        ["learn", "fact", "new"],
        ["task", "add", "new"],
        ["session", "end"],
        ["recall", "walrus"],
        ["doctor", "--fix"],
        ["init"],
    ):
        assert "outside walrus" not in project.run(*command, status=None).out
    assert {path.name: path.read_text() for path in outside.iterdir()} == {
        "facts.jsonl": '{"kind": "fact", "text": "outside walrus"}\n'
    }


def test_a_store_that_is_itself_a_link_out_of_the_project_is_refused(project, tmp_path):
    project.store.rename(tmp_path / "elsewhere")
    project.store.symlink_to(tmp_path / "elsewhere")
    assert (
        project.json("list", status=1)["error"]["code"]
        == project.json("init", status=1)["error"]["code"]
        == "unsafe_path"
    )


def test_ids_agents_anchors_and_settings_reach_nothing_outside(repo, tmp_path):
    repo.configure(
        f'summarizer = "touch {tmp_path}/ran"\nembeddings = "some/model"\ngit.trunk = "--output={tmp_path}/ran"'
    )
    repo.append("castle/facts.jsonl", json.dumps({"id": "../../x", "text": "bad id"}) + "\n")
    repo.append(
        "castle/facts.jsonl", json.dumps({"text": "walrus", "anchors": {"/dev/zero": "1:1:x", "../x:1-2": 3}}) + "\n"
    )
    repo.append(
        "gravel/shared_sessions.jsonl",
        json.dumps({"kind": "snapshot", "shared": True, "commit": f"--output={tmp_path}/ran"}) + "\n",
    )
    for command in (
        ["turn", "add", "talk"],
        ["context"],
        ["session", "end"],
        ["consolidate"],
        ["diff"],
        ["recall", "walrus"],
    ):
        repo.run(*command, status=None)
    assert repo.json("task", "add", "x", "--agent", "../../x", status=1)["error"]["code"] == "invalid_value"
    assert repo.json("learn", "fact", "x", "--file", "../x", status=1)["error"]["code"] == "invalid_value"
    assert sorted(os.listdir(tmp_path)) == ["repo"]


def test_stored_text_sends_no_escape_to_the_terminal(project, memory):
    text = "walrus \x1b]0;title\x07 \x9b2J [bold red]markup[/] \u202e"
    id = memory.learn.fix(text, solution=text, tags=[text]).id
    memory.tasks.start(memory.tasks.add(text).id)
    memory.learn.fact(subject=text, relation=text, object=text)
    project.append("castle/facts.jsonl", json.dumps({"kind": text}) + "\n")
    for command in (
        ["recall", "walrus"],
        ["show", id],
        ["list"],
        ["status"],
        ["context"],
        ["entity", "list"],
        ["list", "--json"],
    ):
        done = project.run(*command)
        assert not {"\x1b", "\x07", "\x9b"} & set(done.out + done.err)
        assert "[bold red]markup[/]" in done.out
