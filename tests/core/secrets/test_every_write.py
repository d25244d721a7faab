from tests.project import holders, one

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" * 2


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


def test_structured_content_is_judged_by_its_keys(memory):
    content = {"password": 123456, "port": 5432, "max_tokens": 100, "token": 7, "secret": True}
    content["env"] = [{"name": "DB_PASSWORD", "value": "tiger"}, {"name": "DB_HOST", "value": "db1"}]
    stored = one(memory, memory.notes.add(content).id).content
    content["password"] = content["env"][0]["value"] = "[REDACTED:secret]"
    assert stored == content


def test_a_token_in_a_coloured_log_is_not_stored(project):
    done = project.run("learn", "fix", "Leak", "--error", "-", feed=f"found \x1b[01;31m\x1b[K{SECRET}\x1b[m\x1b[K")
    assert ("github-token" in done.err, holders(project, SECRET[4:])) == (True, [])


def test_a_triple_whose_relation_names_a_secret_is_redacted(project, memory):
    memory.learn.fact(subject="db", relation="password", object="S3cretPw9")
    assert holders(project, "S3cretPw9") == []
