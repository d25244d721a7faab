import json
import os

import pytest

from tests.project import fails, found, ids, one

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" * 2


def holders(project, text):
    return [path for path, data in project.files(cache=True).items() if text.encode() in data]


def test_secrets_are_redacted_on_every_write_path_with_a_notice(project, memory, monkeypatch):
    id, task = memory.learn.fact("plain").id, memory.tasks.add("plain").id
    text = f"use {SECRET} here"
    exported = {**memory.export().records[0], "id": "exported", "text": text}
    monkeypatch.setenv("GOLDENFISH_SUMMARIZER", f"echo {SECRET}")
    for write in [
        lambda: memory.learn.decision("Title", context=text, tags=[SECRET], source=text),
        lambda: memory.edit(id, {"text": text}),
        lambda: memory.feedback(id, "failed", note=text),
        lambda: memory.forget(id, reason=text),
        lambda: memory.tasks.fail(task, error=text),
        lambda: memory.tasks.done(task, result=text, lesson=text),
        lambda: memory.turns.add(text),
        lambda: memory.notes.add({"nested": [{"id": text, SECRET: 1}], "password": "hunter2x9"}),
        lambda: memory.summaries.set(text, level="workspace"),
        lambda: memory.sessions.end(next=text),
        lambda: memory.import_file(
            project.write("rows.jsonl", [{"kind": "fix", "title": "t", "mine": text}, exported])
        ),
    ]:
        write()
        assert any("redacted" in warning for warning in memory.warnings)
    memory.consolidate()
    assert holders(project, SECRET) == holders(project, "hunter2x9") == []


def test_settings_add_patterns_and_ordinary_text_is_left_alone(project, memory):
    project.configure("redact.patterns = ['[\\w.]+@[\\w.]+\\.\\w+']")
    kept = "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, token = get_token()"
    assert (
        one(memory, memory.learn.fact(f"Ask dev@example.com about {kept}").id).text
        == f"Ask [REDACTED:custom] about {kept}"
    )


@pytest.mark.parametrize("kind", ["fact", "decision", "turn", "paged turn", "note", "task"])
@pytest.mark.parametrize("branch", ["main", "topic"])
def test_erase_leaves_no_copy_in_any_file(repo, kind, branch):
    repo.git("switch", "-qC", branch)
    memory, text = repo.open(), "We decided the zanzibarite vault opens at dawn. The error word is quokkaquartz."
    bystander = memory.learn.fact("An unrelated walrus").id
    write = {
        "fact": memory.learn.fact,
        "decision": memory.learn.decision,
        "note": memory.notes.add,
        "task": memory.tasks.add,
    }.get(kind, memory.turns.add)
    if kind in ("fact", "decision"):
        memory.forget(write(text).id)
    id = write(text).id
    memory.edit(id, {"tags": ["edited"]})
    memory.feedback(id, "worked")
    other = repo.open(agent="other")
    other.turns.add(f"They said: {text}")
    memory.recall("zanzibarite", load=True)
    memory.sessions.save(share=True)
    memory.sessions.save(next=text)
    other.sessions.end()
    if kind == "paged turn":
        memory.sessions.end()
    memory.consolidate()
    repo.append("castle/facts.jsonl", f'{{"torn": "{text}\n')
    repo.write(".memory/castle/.tmp-left", text)
    assert "git history" in repo.run("erase", id, "--yes").err
    assert (found(memory, "zanzibarite quokkaquartz", all=True), found(memory, "walrus", kind="fact")) == (
        [],
        [bystander],
    )
    assert holders(repo, "zanzibar") == holders(repo, "quokka") == []
    with fails("not_found", "erased"):
        memory.show(id)


def test_erase_needs_yes_and_names_other_knowledge_that_quotes_the_text(project, memory):
    id, quoting = memory.learn.fact("zanzibarite vault").id, memory.learn.fix("Open the zanzibarite vault slowly").id
    project.run("erase", id, status=2)
    assert quoting in project.run("erase", id, "--yes").err
    assert found(memory, "zanzibarite") == [quoting]


def test_an_erased_record_is_not_imported_again(project, memory):
    path = project.write("rows.jsonl", [{"kind": "fact", "text": "zanzibarite vault"}])
    memory.import_file(path)
    memory.erase(found(memory, "zanzibarite")[0])
    assert (memory.import_file(path).added, holders(project, "zanzibar")) == (0, [])


@pytest.mark.parametrize(
    "name",
    ["castle/facts.jsonl", "castle", "journal", "bubble", "gravel", ".cache", ".cache/index", ".lock", "config.toml"],
)
def test_no_link_leads_a_read_or_a_write_outside_the_store(project, tmp_path, name):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "facts.jsonl").write_text('{"kind": "fact", "text": "outside walrus"}\n')
    link = project.store / name
    link.parent.mkdir(exist_ok=True)
    if link.exists():
        link.rename(tmp_path / "moved")
    link.symlink_to(outside / "facts.jsonl" if link.suffix or name == ".lock" else outside)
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


def test_doctor_finds_what_is_wrong_mends_what_is_safe_and_deletes_nothing(repo):
    memory = repo.open()
    code = repo.write("app.py", "x = 1\n")
    kept = memory.learn.fact("x is one", files=["app.py"]).id
    assert repo.json("doctor")["ok"]
    code.write_text("x = 2\n")
    repo.append(
        "castle/facts.jsonl",
        f'not json\n{{"text": "key {SECRET}"}}\n{{"text": "successor", "supersedes": "nothing"}}\n',
    )
    repo.append(
        "castle/troubleshooting_guide.jsonl",
        '<<<<<<< HEAD\n{"title": "ours"}\n=======\n{"title": "theirs"}\n>>>>>>> b\n',
    )
    repo.write(".memory/bubble/other.json", "{")
    (repo.store / ".gitignore").unlink()
    (repo.store / ".cache/index/meta.json").write_text("garbled")
    report = repo.json("doctor", status=1)
    mendable = {"bad_line", "conflict_marker", "secret", "damaged_bubble", "setup"}
    assert {problem["code"] for problem in report["problems"]} == mendable | {"dangling_link", "stale_anchor"}
    assert [advice["code"] for advice in report["advice"]] == ["index"]
    assert {fixed["code"] for fixed in repo.json("doctor", "--fix", status=1)["fixed"]} == mendable
    assert sorted(data for path, data in repo.files().items() if path.startswith("set_aside")) == [b"not json\n", b"{"]
    assert (holders(repo, SECRET), len(memory.list().records), kept in ids(memory.list().records)) == ([], 5, True)


def test_erase_leaves_the_common_words_of_other_records_alone(project, memory):
    id = memory.learn.fact(subject="api", relation="db", object="PostgreSQL").id
    task = memory.tasks.add("Upgrade PostgreSQL", backlog=True, tags=["PostgreSQL"]).id
    memory.erase(id)
    assert task in memory.warnings[0]
    assert (one(memory, task).title, one(memory, task).tags) == ("Upgrade PostgreSQL", ["PostgreSQL"])


def test_erase_reaches_another_agents_bubble_past_records_of_any_shape(project, memory):
    odd = [
        {"kind": "snapshot", "bubble": bubble}
        for bubble in ({"tasks": [{"finished": 5}]}, {"tasks": [5], "current": []})
    ]
    memory.import_file(project.write("rows.jsonl", [*odd, {"kind": "task", "title": "t", "finished": [{"id": []}]}]))
    memory.erase(project.open(agent="other").notes.add("zanzibarite").id)
    assert holders(project, "zanzibar") == []


def test_a_triple_whose_relation_names_a_secret_is_redacted(project, memory):
    memory.learn.fact(subject="db", relation="password", object="S3cretPw9")
    assert holders(project, "S3cretPw9") == []


def test_importing_again_does_not_bring_back_a_blanked_quote(project, memory):
    path = project.write("rows.jsonl", [{"kind": "turn", "text": "as I said, the zanzibarite vault is open"}])
    memory.import_file(path)
    memory.erase(memory.learn.fact("the zanzibarite vault").id)
    assert (memory.import_file(path).unchanged, holders(project, "zanzibar")) == (1, [])


def test_erasing_a_task_names_another_with_a_like_title_and_leaves_it_whole(memory):
    erased, other = (memory.tasks.add(title).id for title in ("Update the docs", "Update the docs for billing"))
    memory.erase(erased)
    assert other in memory.warnings[0]
    assert one(memory, other).title == "Update the docs for billing"
