import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldenfish.core.text.fitting import count_tokens
from tests.project import DATA, fails, found, ids, needs_data

TEXTS = {
    "cpp": "The C++ build needs clang 17",
    "path": "The entry point is src/app.py",
    "camel": "readBlock returns short reads at the end of a file",
    "japanese": "本番環境へのデプロイは金曜日に行わない",
    "chinese": "数据库迁移必须先备份",
    "korean": "배포는 금요일에 하지 않는다",
    "rare": "The cluster runs on Kubernetes",
    "stop": "To be or not to be",
}


@pytest.fixture
def filled(memory):
    for ref, text in TEXTS.items():
        memory.learn.fact(text, ref=ref)
    return memory


@pytest.mark.parametrize("no_index", [False, True])
def test_queries_find_their_record_and_none_is_a_syntax_error(filled, no_index):
    queries = {
        "C++": "cpp",
        "`src/app.py`": "path",
        "read_block": "camel",
        "title:(clang AND": "cpp",
        "kubernets": "rare",
        "ﾃﾞﾌﾟﾛｲは何曜日": "japanese",
        "迁移": "chinese",
        "금요일 배포": "korean",
        "to be or not": "stop",
    }
    assert {query: filled.recall(query, no_index=no_index).hits[0].ref for query in queries} == queries


@settings(max_examples=60)
@given(query=st.text().filter(str.strip))
def test_any_text_is_a_query(filled, query):
    assert filled.recall(query).query == query


def test_bare_words_are_one_query(project, filled):
    assert project.json("recall", "entry", "-n", "1", "point")["query"] == "entry point"


def test_other_wordings_find_what_the_first_does_not(project, filled):
    assert not filled.recall("orchestrator").hits
    assert filled.recall("orchestrator", also="kubernetes cluster").hits[0].ref == "rare"
    answer = project.json("recall", "orchestrator", "--also", "containers", "--also", "kubernetes")
    assert (answer["query"], answer["hits"][0]["ref"]) == ("orchestrator", "rare")
    with fails("invalid_value"):
        filled.recall("orchestrator", also=[" "])


def test_an_empty_result_says_why(memory):
    assert "empty" in memory.recall("walrus").reason
    id = memory.learn.fact("walrus").id
    assert "No memory matches" in memory.recall("badger").reason
    assert "filters" in memory.recall("walrus", kind="fix").reason
    memory.forget(id)
    assert "--all" in memory.recall("walrus").reason


def test_filters_all_hold_a_repeated_one_means_any_and_tags_mean_all(memory, clock):
    old = memory.learn.fact("walrus one", tags=["a", "b"]).id
    clock.advance(days=5)
    fix, recipe = memory.learn.fix("walrus two", tags=["a"]).id, memory.learn.recipe("walrus three").id
    task = memory.tasks.add("walrus four", priority=8).id
    assert found(memory, "walrus", tags=["a", "b"]) == [old]
    assert set(found(memory, "walrus", kind=["fix", "recipe"])) == {fix, recipe}
    assert found(memory, "walrus", tags=["A"], since="2d") == [fix]
    assert found(memory, "walrus", until="2026-10-01") == [old]
    assert found(memory, "walrus", layer="bubble") == found(memory, "walrus", min_priority=8) == [task]


def test_filters_that_leave_nothing_are_relaxed_unless_strict(memory):
    memory.learn.fact("walrus")
    assert [hit.flags for hit in memory.recall("walrus", tags=["absent"]).hits] == [["broadened"]]
    assert found(memory, "walrus", tags=["absent"], strict=True) == found(memory, "walrus", kind="fix") == []


def test_a_valid_hit_is_found_behind_many_that_are_not(project, memory):
    rows = [{"kind": "fact", "text": f"walrus walrus {n}", "valid_until": "2020-01-01"} for n in range(400)]
    memory.import_file(project.write("rows.jsonl", rows))
    id = memory.learn.fact("a long sentence that has the walrus only once in it").id
    assert found(memory, "walrus") == [id]


def test_the_budget_holds_and_names_what_it_cut(memory):
    everything = {memory.learn.fact(f"walrus {n} " + "filler " * 40).id for n in range(4)}
    result = memory.recall("walrus", budget=220)
    assert sum(count_tokens(hit.title) + count_tokens(hit.text) for hit in result.hits) <= 220
    assert result.hits
    assert result.omitted
    assert {*ids(result.hits), *result.omitted} == everything


def test_explain_gives_parts_that_make_the_score(memory):
    memory.learn.fix("Broken walrus build", solution="Feed the walrus", confidence=0.5)
    (hit,) = memory.recall("walrus build", explain=True).hits
    assert set(hit.explain["signals"]) == {"bm25", "coverage", "phrase", "title", "passage", "opening"}
    assert hit.score == pytest.approx(
        sum(hit.explain["signals"].values()) * hit.explain["factors"]["confidence"], abs=1e-3
    )


def test_what_worked_rises_and_what_failed_sinks(memory):
    good, plain, bad = (
        memory.learn.fix(f"Flaky test {word}", error="TimeoutError: no answer from walrus.lock").id
        for word in ("aa", "bb", "cc")
    )
    memory.feedback(good, "worked")
    memory.feedback(bad, "failed", note="no change")
    for hits in (
        memory.recall("flaky test").hits,
        memory.recall(error="TimeoutError: no answer from walrus.lock").hits,
    ):
        assert [(hit.id, hit.worked, hit.failed) for hit in hits] == [(good, 1, 0), (plain, 0, 0), (bad, 0, 1)]


def test_unconfirmed_knowledge_decays_but_pinned_and_accepted_do_not(memory, clock):
    fading, confirmed = memory.learn.fact("walrus aa").id, memory.learn.fact("walrus bb").id
    pinned, accepted = memory.learn.fact("walrus cc", pinned=True).id, memory.learn.decision("walrus dd").id
    clock.advance(days=720)
    memory.feedback(confirmed, "worked")
    decay = {hit.id: hit.explain["factors"].get("decay", 1) for hit in memory.recall("walrus", explain=True).hits}
    assert 0.8 < decay.pop(fading) < 0.9
    assert decay == {confirmed: 1, pinned: 1, accepted: 1}


def test_a_turn_is_read_with_its_neighbours_its_speaker_and_its_date(project, memory):
    def turn(name, text, session, day):
        return {"kind": "turn", "name": name, "text": text, "session": session, "created_at": day}

    rows = [
        turn("Dev", "Which port should the proxy use?", "a", "2026-03-02"),
        turn("Ops", "8443, as agreed.", "a", "2026-03-02"),
        turn("Dev", "The release slipped.", "b", "2026-05-02"),
        turn("Ops", "The release slipped!", "c", "2026-08-02"),
    ]
    memory.import_file(project.write("rows.jsonl", rows))
    assert [hit.text for hit in memory.recall("proxy port").hits] == [rows[0]["text"], rows[1]["text"]]
    firsts = [
        memory.recall(query).hits[0].session
        for query in ("Ops on the release", "Dev on the release", "release in May", "2026年8月 release")
    ]
    assert firsts == ["c", "b", "b", "c"]


def test_error_finds_the_fix_in_a_long_log_or_says_nothing(project, memory):
    id = memory.learn.fix(
        "No yaml",
        error="ModuleNotFoundError: No module named 'yaml'",
        tried=["pip install yaml"],
        solution="pip install pyyaml",
    ).id
    log = (
        "collecting ...\n" * 5000
        + "\x1b[31mE   ModuleNotFoundError: No module named 'yaml'\x1b[0m\n"
        + "teardown\n" * 5000
    )
    assert [(hit["id"], hit["match"]) for hit in project.json("recall", "--error", "-", feed=log)["hits"]] == [
        (id, "exact")
    ]
    assert "tried: pip install yaml" in project.run("recall", "--error", "-", feed=log).out
    assert project.run("recall", "--error", "-", feed=log.replace("yaml", "requests")).out == ""
    assert project.run("recall", "--error", "-", feed="").out == ""


@pytest.mark.parametrize(
    "options",
    [
        {"query": " "},
        {},
        {"query": "x", "limit": 0},
        {"query": "x", "since": "01/02/2026"},
        {"query": "x", "kind": "poem"},
    ],
)
def test_a_senseless_search_is_refused(memory, options):
    with fails("invalid_value"):
        memory.recall(**options)


@needs_data
@pytest.mark.parametrize(
    ("folder", "count", "question", "title"),
    [
        ("nygard", 38, "why did we drop the proxy in front of elasticsearch", "Elasticsearch proxy"),
        ("madr", 19, "which list marker do we use", "Asterisk"),
        ("single-file", 13, "do we shell out to git or use pygit2", "subprocess"),
        ("japanese", 25, "YAMLの構文に移行しなかった理由は？", "YAML"),
    ],
)
def test_real_decisions_import_once_and_are_found(memory, folder, count, question, title):
    assert memory.import_file(DATA / "adr" / folder).added == len(memory.list(all=True).records) == count
    assert memory.import_file(DATA / "adr" / folder).unchanged == count
    assert title in memory.recall(question).hits[0].title
    assert memory.doctor().ok


@needs_data
def test_a_pasted_stack_trace_finds_its_issue_among_all_the_real_ones(project, memory):
    with gzip.open(DATA / "jira" / "issues.jsonl.gz") as file:
        issues = [json.loads(line) for line in file]
    rows = [
        {"kind": "fix", "title": each["summary"], "error": each["description"], "ref": each["key"]} for each in issues
    ]
    assert memory.import_file(project.write("issues.jsonl", rows)).added == 21_730
    traced = [row for row in rows if 10 < (row["error"] or "").count("\tat ") < 40][:50]
    hits = [
        row["ref"] in [hit.ref for hit in memory.recall(row["error"][row["error"].index("\tat ") - 200 :]).hits]
        for row in traced
        if row["error"].index("\tat ") > 200
    ]
    assert sum(hits) >= 0.9 * len(hits) > 0


def test_words_find_a_tool_only_by_its_role(project, memory):
    said = [("user", "Feed the walrus"), ("tool", "walrus: not found"), ("assistant", 'Edit: {"path": "walrus.py"}')]
    turns = [{"kind": "turn", "session": "a", "role": role, "text": text} for role, text in said]
    memory.import_file(project.write("turns.jsonl", turns))
    (hit,) = project.json("recall", "walrus")["hits"]
    assert (hit["role"], hit["origin"]["type"], hit["origin"]["name"]) == ("user", "session", "a")
    assert [hit.role for hit in memory.recall("walrus", role="tool").hits] == ["tool", "tool"]
