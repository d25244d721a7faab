import json

import pytest

from goldenfish import Memory
from tests.project import Project, fails, found, ids, one


def test_learning_what_is_known_gives_that_record_and_what_was_forgotten_a_new_one(memory):
    first = memory.learn.fact("walrus", tags=["a"])
    again = memory.learn.fact("walrus", tags=["b"])
    assert (first.created, again.created, again.id, one(memory, first.id).tags) == (True, False, first.id, ["a", "b"])
    assert memory.learn.fact("walrus", scope="zoo").created
    assert memory.learn.fact("walrus", ref="mine").created
    memory.forget(first.id)
    assert memory.learn.fact("walrus").id != first.id


def test_forget_and_restore_keep_the_history(memory):
    id = memory.learn.decision("Use walrus").id
    memory.forget(id, reason="too big")
    assert found(memory, "walrus") == []
    assert [hit.flags for hit in memory.recall("walrus", all=True).hits] == [["forgotten"]]
    memory.restore(id)
    assert found(memory, "walrus") == [id]
    assert [(each.rev, each.forgotten_reason) for each in memory.show(id, history=True).records] == [
        (3, None),
        (2, "too big"),
        (1, None),
    ]


def test_edit_sets_unsets_and_checks_the_revision(project, memory):
    id = memory.learn.recipe("Release", steps=["tag"], lesson="slowly").id
    project.run(
        "edit",
        id[:6],
        "--set",
        'steps=["test", "tag"]',
        "--set",
        "title=-",
        "--unset",
        "lesson",
        "--if-rev",
        1,
        feed="Ship\n",
    )
    record = one(memory, id)
    assert (record.title, record.steps, record.lesson, record.rev) == ("Ship", ["test", "tag"], None, 2)
    with fails("rev_mismatch"):
        memory.edit(id, {"title": "Late"}, if_rev=1)


@pytest.mark.parametrize(
    "changes", [{"id": "x"}, {"titel": "x"}, {"title": ""}, {"title": None}, {"confidence": "2"}, {"steps": "[oops"}]
)
def test_a_bad_edit_changes_nothing(project, memory, changes):
    id = memory.learn.recipe("Release").id
    before = project.files()
    with fails("invalid_value", next(iter(changes))):
        memory.edit(id, changes)
    assert project.files() == before


def test_edit_opens_the_editor_and_keeps_a_draft_that_it_refuses(project, memory, tmp_path):
    id = memory.learn.fact("walrus").id
    project.run("edit", id, env={"EDITOR": "sed -i.bak s/walrus/badger/", "TMPDIR": str(tmp_path)})
    assert one(memory, id).text == "badger"
    hint = project.json("edit", id, env={"EDITOR": "echo oops >>", "TMPDIR": str(tmp_path)}, status=1)["error"]["hint"]
    assert "oops" in (tmp_path / hint.rpartition("/")[2].rstrip(".")).read_text()


def test_an_ambiguous_prefix_lists_its_candidates(project, memory):
    memory.import_file(project.write("rows.jsonl", [{"kind": "fact", "id": id, "text": id} for id in ("abc1", "abc2")]))
    with fails("ambiguous_id", "abc2"):
        memory.show("abc")
    with fails("not_found"):
        memory.show("abd")


def test_someone_moves_house(memory):
    def home(**when):
        return [hit.text for hit in memory.recall("where does resident live", **when).hits]

    memory.learn.fact(subject="resident", relation="lives_in", object="A", valid_from="2026-01-15")
    moved = memory.learn.fact(
        subject="Resident", relation="lives in", object="B", valid_from="2026-09-01", replace=True
    )
    assert (home(as_of="2026-03-01"), home(), home(as_of="2026-01-01")) == (
        ["resident lives_in A"],
        ["Resident lives in B"],
        [],
    )
    old = one(memory, one(memory, moved.id).supersedes)
    assert (old.flags, old.valid_until) == (["superseded"], "2026-09-01T00:00:00Z")
    assert [fact.object for fact in memory.entities.show("resident", as_of="2026-03-01").facts] == ["A"]


def test_history_told_out_of_order_comes_right(memory):
    memory.learn.fact(subject="resident", relation="lives_in", object="B", valid_from="2026-09-01")
    memory.learn.fact(subject="resident", relation="lives_in", object="A", valid_from="2026-01-15", replace=True)
    assert [[each.object for each in memory.list(as_of=day).records] for day in ("2026-03-01", "today")] == [
        ["A"],
        ["B"],
    ]


def test_known_at_gives_what_had_been_recorded_by_then(memory, clock):
    id = memory.learn.fact("The port is 80").id
    clock.advance(days=10)
    memory.edit(id, {"text": "The port is 81"})
    memory.learn.fact("The port was closed", valid_from="2026-01-01")
    assert [hit.text for hit in memory.recall("port", known_at="2026-10-05").hits] == ["The port is 80"]
    assert len(found(memory, "port", as_of="2026-10-05")) == 2


def test_superseding_closes_the_old_decision_and_never_deletes_it(memory):
    old = memory.learn.decision("Use walrus").id
    new = memory.learn.decision("Use badger, not walrus", supersedes=old[:5]).id
    assert found(memory, "walrus") == [new]
    assert (one(memory, old).status, one(memory, old).superseded_by, one(memory, new).supersedes) == (
        "superseded",
        new,
        old,
    )


def test_contradicting_facts_are_flagged_newest_first(memory):
    older = memory.learn.fact(subject="api", relation="port", object="8080").id
    newer = memory.learn.fact(subject="api", relation="port", object="9090").id
    assert [(hit.id, hit.flags) for hit in memory.recall("api port 8080").hits] == [
        (newer, ["conflict"]),
        (older, ["conflict"]),
    ]
    for text in ("Deploys run on Fridays", "Deploys do not run on Fridays"):
        memory.learn.fact(text)
    assert [hit.flags for hit in memory.recall("fridays").hits] == [["conflict"]] * 2
    for thing in ("db", "cache"):
        memory.learn.fact(subject="worker", relation="depends_on", object=thing)
    assert [hit.flags for hit in memory.recall("worker").hits] == [[], []]


def test_entities_have_aliases_and_a_graph_that_recall_follows(project, memory):
    edges = [("checkout", "depends_on", "ledger"), ("ledger", "runs_on", "Postgres"), ("Postgres", "version", "16")]
    first, second, third = (memory.learn.fact(subject=s, relation=r, object=o).id for s, r, o in edges)
    memory.entities.alias("checkout", "レジ")
    entity = memory.entities.show("レジ", hops=2)
    assert (entity.name, entity.aliases, ids(entity.facts)) == ("checkout", ["レジ"], [first, second])
    assert "   └─ ledger runs_on Postgres" in project.run("entity", "show", "checkout", "--hops", 2).out
    for query in ("checkout", "レジの依存先"):
        assert {first, second} <= set(found(memory, query))
        assert third not in found(memory, query)
    assert first in found(memory, None, entities=["レジ"])
    assert [each.name for each in memory.entities.list().entities] == ["ledger", "Postgres", "16", "checkout"]


def test_import_keeps_the_good_lines_reports_the_bad_and_is_safe_to_repeat(project, memory):
    turn = {"kind": "turn", "text": "ok", "session": "s"}
    rows = [{"kind": "fact", "text": "one", "ref": "k"}, {"kind": "fix"}, turn, turn, {"kind": "fact", "text": "two"}]
    path = project.write("rows.jsonl", rows)
    path.write_bytes(path.read_bytes() + b"{torn\n")
    assert memory.import_file(path, dry_run=True).added == 4
    assert memory.list().records == []
    result = memory.import_file(path)
    assert (result.added, [(skip.line, skip.reason[:9]) for skip in result.skipped]) == (
        4,
        [(2, "title: is"), (6, "not valid")],
    )
    before = project.files()
    assert (memory.import_file(path).unchanged, project.files()) == (4, before)
    rows[0]["text"] = "one, revised"
    result = memory.import_file(project.write("rows.jsonl", [*rows, turn]))
    assert (result.added, result.updated, result.unchanged) == (1, 1, 3)
    assert [each.seq for each in memory.list(kind="turn").records] == [1, 2, 3]


def test_import_updates_a_learned_record_by_its_ref_and_keeps_labels_added_here(project, memory):
    id = memory.learn.fact("old", ref="key", pinned=True, tags=["mine"]).id
    assert memory.import_file(project.write("rows.jsonl", [{"kind": "fact", "text": "new", "ref": "key"}])).updated == 1
    assert (one(memory, id).text, one(memory, id).pinned, one(memory, id).tags) == ("new", True, ["mine"])


def test_export_then_import_keeps_every_field_and_revision(project, memory, tmp_path):
    project.append("castle/facts.jsonl", '{"text": "by hand", "mine": {"a": [1]}}\n')
    project.append("castle/architecture_decision_log.md", "\n## By hand\n\nToo.\n")
    decision = memory.learn.decision("Use WAL", context=" odd\n## text\r\n", tags=["db"], confidence=0).id
    memory.edit(decision, {"decision": "Yes"})
    memory.forget(memory.learn.fix("Gone", tried=["a"]).id)
    memory.erase(memory.learn.fact("Never again").id)
    memory.tasks.done(memory.tasks.add("Finished", backlog=True).id, result="fine")
    memory.tasks.add("In hand")
    memory.turns.add("Said")
    memory.notes.add({"n": 1})
    memory.sessions.save(next="More")
    exported = project.run("export").out
    other = Project(tmp_path / "other").init()
    assert other.json("import", "-", feed=exported)["skipped"] == []
    assert sorted(map(canonical, other.run("export").out.splitlines())) == sorted(map(canonical, exported.splitlines()))
    for store, feed in ((project, exported), (other, project.run("export", "--json").out)):
        result = store.json("import", "-", feed=feed)
        assert (result["added"], result["updated"], result["unchanged"] > 0) == (0, 0, True)


def canonical(line):
    return json.dumps(json.loads(line), sort_keys=True)


def test_init_is_safe_to_repeat_and_open_stops_at_the_repository_root(project, memory):
    memory.learn.fact("walrus")
    before = project.files()
    project.run("init")
    assert project.files() == before
    (project.path / "deep" / "er").mkdir(parents=True)
    assert Memory.open(project.path / "deep" / "er").path == str(project.store)
    Project(project.path / "deep").git("init", "-q")
    with fails("no_store"):
        Memory.open(project.path / "deep" / "er")


def test_importing_again_keeps_edits_and_still_takes_what_the_source_changes(project, memory):
    def bring(cause):
        return memory.import_file(
            project.write("rows.jsonl", [{"kind": "fix", "title": "T", "cause": cause, "ref": "k"}])
        ).updated

    bring("first")
    (id,) = ids(memory.list().records)
    memory.edit(id, {"solution": "mine"})
    assert [bring(cause) for cause in ("first", "second", "second", "first")] == [0, 1, 0, 1]
    assert (one(memory, id).cause, one(memory, id).solution) == ("first", "mine")


def test_known_at_searches_the_words_and_labels_of_that_time(memory, clock):
    id = memory.learn.fact("walrus").id
    clock.advance(days=10)
    memory.edit(id, {"text": "badger", "tags": ["new"]})
    then = {"known_at": "2026-10-05"}
    assert (
        found(memory, "walrus", **then),
        found(memory, "badger", **then),
        memory.list(tags=["new"], **then).records,
    ) == ([id], [], [])


@pytest.mark.parametrize("options", [{"valid_until": "2020-01-01"}, {"scope": "experiment"}])
def test_replace_leaves_a_fact_of_another_time_or_a_wider_scope(memory, options):
    id = memory.learn.fact(subject="api", relation="port", object="80").id
    memory.learn.fact(subject="api", relation="port", object="81", replace=True, **options)
    assert id in ids(memory.list().records)


@pytest.mark.parametrize("way", ["learn", "edit", "import"])
def test_supersedes_works_on_every_path_and_restore_undoes_only_that(project, memory, way):
    old = memory.learn.decision("Old", status="rejected", valid_until="2030-01-01").id
    if way == "import":
        memory.import_file(project.write("rows.jsonl", [{"kind": "decision", "title": "New", "supersedes": old}]))
    elif way == "edit":
        memory.edit(memory.learn.decision("New").id, {"supersedes": old[:6]})
    else:
        memory.learn.decision("New", supersedes=old)
    assert one(memory, old).flags == ["superseded"]
    memory.restore(old)
    assert (one(memory, old).status, one(memory, old).valid_until) == ("rejected", "2030-01-01T00:00:00Z")


def test_a_fact_that_is_not_valid_yet_is_no_repeat(memory):
    memory.learn.fact("walrus", valid_from="2030-01-01")
    assert memory.learn.fact("walrus").created


def test_importing_again_keeps_edits_to_a_task_and_takes_an_emptied_list(project, memory):
    row = {"kind": "task", "title": "Theirs", "ref": "k", "tags": ["old"]}
    memory.import_file(project.write("rows.jsonl", [row]))
    (id,) = ids(memory.list().records)
    memory.edit(id, {"title": "Mine", "priority": 10})
    memory.import_file(project.write("rows.jsonl", [{**row, "tags": []}]))
    assert (one(memory, id).title, one(memory, id).priority, one(memory, id).tags) == ("Mine", 10, [])


def test_importing_an_earlier_export_of_the_bubble_changes_nothing(project, memory):
    memory.turns.add("Said")
    memory.tasks.add("In hand")
    exported = project.write("export.jsonl", memory.export().records)
    memory.sessions.end()
    assert (memory.import_file(exported).unchanged, memory.doctor().problems) == (2, [])
