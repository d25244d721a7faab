import json

import pytest

from goldenfish.core import limits
from goldenfish.store import disk
from tests.project import fails, found

SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-le"),
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
}


def as_array(text):
    rows = json.loads(text) if text.startswith("[") else [json.loads(line) for line in text.splitlines()]
    return json.dumps(rows, indent=2).encode()


@pytest.mark.slow
@pytest.mark.parametrize("saving", [*SAVINGS, "indented array"])
def test_a_store_saved_by_another_program_reads_the_same_and_takes_writes(project, memory, saving):
    def write_all(word):
        memory.learn.fact(f"セイウチ {word}")
        memory.learn.decision(f"決定 {word}", context="One\n\nTwo")
        memory.tasks.add(f"作業 {word}", backlog=True)

    def state():
        return [{**record.as_json(), "line": None} for record in memory.list().records]

    project.configure('persona = "金魚"')
    write_all("first")
    before = state()
    for name in ("castle/facts.jsonl", "gravel/backlog.json", "castle/architecture_decision_log.md", "config.toml"):
        path = project.store / name
        if saving in SAVINGS or ".json" in name:
            path.write_bytes(SAVINGS.get(saving, as_array)(path.read_text()))
    assert (state(), memory.warnings, memory.context().persona) == (before, [], "金魚")
    write_all("second")
    # On Windows, a thread of tantivy's may keep one of the index's files for a moment after the call.
    disk.when_free(lambda: disk.remove_folder(project.store / ".cache"), disk.IN_USE_SECONDS)
    assert (state()[:3], len(state()), memory.warnings) == (before, 6, [])


@pytest.mark.parametrize(("encoding", "word"), [("cp932", "セイウチ"), ("cp1252", "café crème")])
@pytest.mark.parametrize(
    ("name", "line"), [("castle/facts.jsonl", '{"text": "%s"}\n'), ("castle/architecture_decision_log.md", "\n## %s\n")]
)
def test_a_legacy_encoding_is_named_never_garbled_and_never_dropped(project, memory, encoding, word, name, line):
    project.append(name, (line % word).encode(encoding))
    memory.learn.decision("Rewrites the log")
    assert (len(memory.list().records), "not UTF-8" in memory.warnings[0]) == (1, True)
    assert word.encode(encoding) in (project.store / name).read_bytes()
    assert "UTF-8" in project.run("learn", "fact", "-", feed=word.encode(encoding), status=1).err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "encoding"),
    [
        ({"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, "utf-8"),
        ({"PYTHONIOENCODING": "cp932"}, "cp932"),
    ],
)
def test_input_and_output_work_in_any_locale(project, env, encoding):
    project.run("task", "add", "セイウチ 🐟", env=env)
    assert "セイウチ" in project.run("status", env=env).stdout.decode(encoding)
    assert project.json("recall", "-", feed="セイウチ", env=env)["hits"][0]["title"] == "セイウチ 🐟"
    project.run("task", "add", "--help", env=env)


def test_stated_limits_give_a_clear_refusal(project, memory):
    for too_much in [
        lambda: memory.learn.fact("x" * limits.RECORD_BYTES),
        lambda: memory.recall("x" * (limits.QUERY_CHARACTERS + 1)),
        lambda: memory.notes.add("[" * 100 + "]" * 100),
        lambda: memory.notes.add("[" * 100_000 + "]" * 100_000),
    ]:
        with fails("too_large", "limit"):
            too_much()
    parent = None
    with fails("too_large", "depth"):
        for _ in range(limits.TASK_DEPTH + 1):
            parent = memory.tasks.add("Deeper", parent=parent, backlog=True).id
    deep = '{"kind": "note", "content": ' + "[" * 5000 + "]" * 5000 + "}\n"
    assert len(memory.import_file(project.write("deep.jsonl", deep), format="jsonl").skipped) == 1


@pytest.mark.slow
def test_a_50_mb_log_is_handled(project, memory):
    error = "ModuleNotFoundError: No module named 'yaml'"
    id = memory.learn.fix("No yaml", error=error).id
    noise = "2026-01-05 10:00:00 INFO worker 12 finished its batch\n" * 480_000
    assert [hit["id"] for hit in project.json("recall", "--error", "-", feed=f"{noise}{error}\n{noise}")["hits"]] == [
        id
    ]


@pytest.mark.slow
def test_a_record_of_megabytes_is_stored_and_found(memory):
    id = memory.learn.decision("Big", context="## line `\n" * 200_000 + "walrus").id
    assert found(memory, "walrus") == [id]
