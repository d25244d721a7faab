import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from goldenfish.core.records.ids import id_for_ref
from goldenfish.formats.harnesses import NAMES


def issue(id, **fields):
    return {"id": id, "title": f"Issue {id}", "priority": 2, "status": "open", **fields}


def test_open_beads_become_linked_tasks(folder):
    links = [{"depends_on_id": "a", "type": "parent-child"}, {"depends_on_id": "b", "type": "blocks"}]
    child = issue("c", priority=0, labels=["auth"], dependencies=links, comments=[{"author": "ann", "text": "Soon."}])
    a, b, c = folder.bodies("issues.jsonl", [issue("a"), issue("b"), child, issue("d", status="tombstone")])
    assert (c["parent"], c["after"]) == (id_for_ref("task", a["ref"]), [id_for_ref("task", b["ref"])])
    assert (a["priority"], c["priority"], c["tags"], c["description"]) == (5, 10, ["auth"], "ann: Soon.")


@pytest.mark.parametrize(("type", "kind"), [("bug", "fix"), ("decision", "decision"), ("chore", "fact")])
def test_a_closed_bead_ends_its_task_and_leaves_what_it_says(folder, type, kind):
    [opened] = folder.bodies("issues.jsonl", [issue("a")])
    closed = issue("a", status="closed", issue_type=type, close_reason="Pinned the driver")
    task, knowledge = folder.bodies("issues.jsonl", [closed])
    assert (task["ref"], task["status"], knowledge["kind"]) == (opened["ref"], "done", kind)
    assert "Pinned the driver" in str(knowledge)
    assert len(folder.bodies("issues.jsonl", [{**closed, "close_reason": "Done"}])) == 1


def test_a_beads_memory_is_a_fact(folder):
    [fact] = folder.bodies("a.jsonl", [{"_type": "memory", "key": "db", "value": "Needs Postgres"}])
    assert (fact["kind"], fact["text"]) == ("fact", "Needs Postgres")


def test_each_mulch_type_finds_its_kind(folder):
    records = [
        {"type": "failure", "description": "Locks up", "resolution": "Use WAL"},
        {"type": "decision", "title": "SQLite", "rationale": "No server"},
        {"type": "guide", "name": "Migrate", "description": "Run make"},
        {"type": "convention", "content": "Plural tables"},
        {"type": "pattern", "name": "Pool", "description": "One a process", "files": ["db.py"]},
        {"type": "hypothesis", "claim": "Disk bound"},
    ]
    bodies = folder.bodies("database.jsonl", [{**record, "classification": "tactical"} for record in records])
    assert [body["kind"] for body in bodies] == ["fix", "decision", "recipe", "fact", "fact", "fact"]
    assert (bodies[0]["solution"], bodies[0]["tags"]) == ("Use WAL", ["database", "failure"])
    assert (bodies[4]["files"], bodies[5]["text"]) == (["db.py"], "claim: Disk bound")


def test_mem0_is_read_with_or_without_its_wrapper(folder):
    items = [{"id": "9f", "memory": "Prefers tabs", "user_id": "ann", "metadata": None, "categories": ["style"]}]
    [fact] = folder.bodies("a.json", json.dumps({"results": items}, indent=2))
    assert (fact["text"], fact["entities"], fact["tags"], fact["ref"]) == (
        "Prefers tabs",
        ["ann"],
        ["style"],
        "mem0:9f",
    )
    assert folder.bodies("a.json", json.dumps(items)) == [fact]


def test_a_knowledge_graph_becomes_facts_and_triples(folder):
    entity = {"type": "entity", "name": "api", "entityType": "service", "observations": ["Listens on 8080"]}
    relation = {"type": "relation", "from": "api", "to": "db", "relationType": "depends_on"}
    category, observation, link = folder.bodies("memory.json", [entity, relation])
    assert (observation["text"], observation["entities"]) == ("api: Listens on 8080", ["api"])
    assert (category["object"], link["subject"], link["relation"], link["object"]) == (
        "service",
        "api",
        "depends_on",
        "db",
    )


ENTITY = {"type": "entity", "name": "api", "entityType": "service"}
MEMORY = {"id": "9f", "memory": "Prefers tabs"}
RULE = {"type": "convention", "classification": "tactical", "content": "Plural tables"}


@pytest.mark.parametrize(
    ("line", "names"),
    [
        (issue("a", mood="grim", comments=[{"text": "Soon.", "votes": 2}]), "'comments.votes', 'mood'"),
        ({**RULE, "rationale": "Habit", "evidence": {"photo": "a.png"}}, "'evidence.photo', 'rationale'"),
        ({"type": "hypothesis", "classification": "tactical", "claim": "Disk bound", "odds": 0.7}, "'odds'"),
        ({"results": [{**MEMORY, "mood": "calm"}], "relations": [{"source": "ann"}]}, "'mood', 'relations'"),
        ({**ENTITY, "createdAt": "2026-01-05"}, "'createdAt'"),
    ],
)
def test_fields_that_are_not_understood_are_named_once_a_file(folder, line, names):
    folder.save("a.jsonl", [line, line])
    bodies, skips = folder.read("a.jsonl")
    assert (len(bodies), skips) == (2, [])
    assert folder.caller.warnings == [f"a.jsonl: fields that goldenfish does not know were left out: {names}"]


@pytest.mark.parametrize(
    "line",
    [
        issue("a", _type="issue", updated_at="2026-01-05", comment_count=1, comments=[{"id": 1, "text": "Soon."}]),
        {**RULE, "id": "mx-1", "relates_to": ["mx-2"], "evidence": {"gh": "12"}},
        {"count": 1, "next": "page 2", "results": [{**MEMORY, "hash": "ab", "score": 0.5, "new_but_empty": None}]},
        {"entities": [ENTITY], "relations": []},
    ],
)
def test_a_tools_own_bookkeeping_brings_no_warning(folder, line):
    assert (len(folder.bodies("a.jsonl", [line])), folder.caller.warnings) == (1, [])


@pytest.mark.parametrize(
    ("good", "change", "reason"),
    [
        (issue("a"), {"description": ["x"]}, "description: must be text, not ['x']"),
        (issue("a"), {"priority": "urgent"}, "priority: must be from 0 to 4, not 'urgent'"),
        (issue("a"), {"comments": ["Soon."]}, "comments: must be an object, not 'Soon.'"),
        (RULE, {"evidence": {"commit": True}}, "evidence.commit: must be text, not True"),
        (MEMORY, {"metadata": "x"}, "metadata: must be an object, not 'x'"),
        (ENTITY, {"observations": [{"text": "x"}]}, "observations: must be text, not {'text': 'x'}"),
    ],
)
def test_a_value_of_the_wrong_type_is_a_skip_that_names_its_field(folder, good, change, reason):
    bodies, skips = folder.read(folder.save("a.jsonl", [good, good | change]))
    assert (len(bodies), [(skip.line, skip.reason) for skip in skips]) == (1, [(2, reason)])


def test_a_value_whose_meaning_is_plain_gives_the_clean_result(folder):
    clean = folder.bodies("a.jsonl", [issue("7", priority=1, labels=["auth"])])
    assert folder.bodies("a.jsonl", [issue(7, priority="P1", labels="auth", notes=None, comments=None)]) == clean


def test_the_warning_comes_with_the_imports_result(project, memory):
    result = memory.import_file(project.write("issues.jsonl", [issue("a", mood="grim")]))
    assert ["'mood'" in warning for warning in result.warnings] == [True]


KEYS = st.sampled_from(
    [
        *("id", "title", "type", "role", "content", "message", "payload", "name", "status", "memory", "text", "input"),
        *(
            "dependencies",
            "messages",
            "results",
            "tool_calls",
            "toolCalls",
            "result",
            "arguments",
            "output",
            "evidence",
            "chat_messages",
            "sender",
            "mapping",
            "parts",
            "blocks",
            "supersedes",
            "outcomes",
        ),
    ]
)
WORDS = st.sampled_from(["user", "assistant", "tool", "tool_use", "response_item", "function_call", "closed", "", " "])
VALUES = st.recursive(
    WORDS | st.none() | st.integers(0, 9), lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner)
)


@pytest.mark.slow
@settings(deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(st.lists(st.dictionaries(KEYS, VALUES), max_size=3))
def test_fields_of_the_wrong_type_crash_no_reader(folder, lines):
    path = folder.save("a.jsonl", lines)
    for format in (*NAMES, "messages", "beads", "mulch", "mem0", "mcp-memory", "claude-ai", "chatgpt"):
        folder.read(path, format)
