"""The files are the only truth: whatever happens to them shows in the very next command."""

import os
import time

import pytest

from goldenfish.store import disk
from tests.project import fails, found, ids, one

FACTS, LOG = "castle/facts.jsonl", "castle/architecture_decision_log.md"


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        ("fact", FACTS),
        ("decision", LOG),
        ("fix", "castle/troubleshooting_guide.jsonl"),
        ("recipe", "castle/successful_recipes.jsonl"),
    ],
)
def test_a_hand_edit_of_the_same_size_and_time_shows_at_once(project, memory, kind, path):
    id = getattr(memory.learn, kind)("Deploy with walrus").id
    assert found(memory, "walrus") == [id]
    before = os.stat(project.store / path)
    project.replace(path, "walrus", "badger")
    os.utime(project.store / path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (found(memory, "badger"), found(memory, "walrus")) == ([id], [])
    assert (one(memory, id).rev, one(memory, id).flags) == (2, [])


def test_a_longer_file_is_no_proof_of_an_append(project, memory):
    memory.learn.fact("alpha walrus")
    assert found(memory, "walrus")
    project.replace(FACTS, "walrus", "badger")
    project.append(FACTS, '{"text": "written by hand"}\n')
    assert (found(memory, "walrus"), len(found(memory, "badger hand"))) == ([], 2)


def test_a_deleted_line_is_gone_and_the_lines_below_move_up(project, memory):
    first, second = (memory.learn.fact(f"{word} walrus").id for word in ("one", "two"))
    assert set(found(memory, "walrus")) == {first, second}
    (project.store / FACTS).write_text((project.store / FACTS).read_text().split("\n", 1)[1])
    assert [(hit.id, hit.line) for hit in memory.recall("walrus").hits] == [(second, 1)]


@pytest.mark.parametrize(
    ("path", "text"), [(FACTS, '{"text": "Use walrus"}\n'), (LOG, "\n## Use walrus\n\nIt is big.\n")]
)
def test_a_hand_written_record_gets_its_id_from_the_first_write_that_refers_to_it(project, memory, path, text):
    project.append(path, text)
    (id,) = found(memory, "walrus")
    assert id not in (project.store / path).read_text()
    memory.feedback(id, "worked")
    project.replace(path, "Use walrus", "Use badger")
    assert [(hit.id, hit.worked) for hit in memory.recall("badger").hits] == [(id, 1)]


def test_a_search_and_replace_over_the_decision_log_is_no_conflict(project, memory):
    id = memory.learn.decision("Use walrus").id
    memory.edit(id, {"decision": "It is big"})
    project.replace(LOG, "walrus", "badger")
    assert (one(memory, id).title, one(memory, id).flags) == ("Use badger", [])


def test_a_bad_line_gives_one_warning_and_survives_every_rewrite(project, memory):
    memory.tasks.add("First", backlog=True)
    project.replace("gravel/backlog.json", "[\n", "[\nnot json,\n")
    project.replace("gravel/backlog.json", '"title"', '"mine":1,"title"')
    second = memory.tasks.add("Second", backlog=True)
    memory.tasks.defer(memory.tasks.take(memory.tasks.backlog().tasks[0].id).id)
    assert second.id in ids(memory.tasks.backlog().tasks)
    assert [warning.split(" ")[0] for warning in memory.warnings] == ["gravel/backlog.json:2:"]
    assert all(kept in (project.store / "gravel/backlog.json").read_text() for kept in ("not json", '"mine":1'))


def test_the_index_the_scan_and_a_rebuilt_index_agree(project, memory):
    rows = [{"kind": "fact", "text": f"service {n} " + "walrus " * (n % 7) + "badger " * (n % 3)} for n in range(300)]
    memory.import_file(project.write("rows.jsonl", rows))
    indexed = [hit.score for hit in memory.recall("walrus badger").hits]
    assert indexed == [hit.score for hit in memory.recall("walrus badger", no_index=True).hits]
    disk.remove_folder(project.store / ".cache")
    assert indexed == [hit.score for hit in memory.recall("walrus badger").hits]


def test_reads_change_no_file(project, memory):
    id = memory.learn.fact("walrus").id
    memory.tasks.add("Feed it")
    before = project.files()
    for command in (
        ["recall", "walrus"],
        ["list"],
        ["show", id],
        ["status"],
        ["context"],
        ["export"],
        ["task", "next"],
        ["doctor"],
    ):
        project.run(*command)
    assert project.files() == before


def test_a_newer_format_is_refused_and_an_unknown_key_only_warns(project, memory):
    project.configure("[bubble]\ncapasity = 3")
    memory.list()
    assert memory.warnings == ["config.toml: unknown key 'bubble.capasity' is ignored"]
    project.write(".memory/config.toml", "format = 2\n")
    with fails("newer_format", "format 2"):
        memory.list()


@pytest.mark.parametrize(
    "setting",
    [
        "bubble.capacity = 0",
        'bubble.lease = "soon"',
        'git.journal = "often"',
        "persona = [",
        'redact.patterns = ["(a+"]',
    ],
)
def test_a_bad_setting_names_the_file(project, memory, setting):
    project.configure(setting)
    with fails("bad_config", "config.toml"):
        memory.list()


def test_a_search_and_replace_over_a_log_is_no_conflict(project, memory):
    id = memory.restore(memory.forget(memory.learn.fact("teh walrus").id).id).id
    project.replace(FACTS, "teh", "the")
    assert (one(memory, id).text, one(memory, id).flags) == ("the walrus", [])


def test_a_slip_in_an_indented_backlog_spoils_one_task_and_is_kept_as_it_was(project, memory):
    slip = '  {\n    "title": "Slip",\n  }'
    project.write(".memory/gravel/backlog.json", f'[\n  {{\n    "title": "Whole"\n  }},\n{slip}\n]\n')
    memory.tasks.add("New", backlog=True)
    assert ([task.title for task in memory.tasks.backlog().tasks], len(memory.warnings)) == (["Whole", "New"], 1)
    assert slip in (project.store / "gravel/backlog.json").read_text()


def test_the_decision_log_takes_peoples_own_words_and_keeps_their_day(project, memory, monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    time.tzset()
    sections = [
        "## One\nStatus: Approved\nDate: 2026-03-05\n```",
        "## Two\n### ステータス\n却下",
        "## Three\nStatus: superseded by ADR-7",
    ]
    project.append(LOG, "\n" + "\n".join(sections))
    records = {record.title: record for record in memory.list(all=True).records}
    assert {title: record.status for title, record in records.items()} == {
        "One": "accepted",
        "Two": "rejected",
        "Three": "superseded",
    }
    memory.edit(records["One"].id, {"context": "<!-- TODO -->"})
    assert all(
        line in (project.store / LOG).read_text().split("\n") for line in ("- Date: 2026-03-05", "<!-- TODO -->")
    )
