import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from goldenfish.core.records.kinds import FILES, Decision, Fact, Task
from goldenfish.core.records.revisions import Revision, by_id, heads
from goldenfish.store import formats
from goldenfish.store.formats import Contents, merge

LOG = FILES["decision"]
MARKUP = st.sampled_from(
    [
        *(
            "## Heading",
            "### Context",
            "### decision:",
            "### Status",
            "# Top",
            "Status: rejected",
            "- Date: 2020-01-01",
        ),
        *("```", "~~~", "````py", "\\", "\\## x", "\\```", '<!-- fish {"id":"x"} -->', "<!-- fish:was", "-->"),
        *("<<<<<<< HEAD", "=======", ">>>>>>> b", "", " ", "\r", "\u2028", "日本語", "    indented", "text"),
    ]
)
TEXT = (st.lists(MARKUP, min_size=1, max_size=6).map("\n".join) | st.text(min_size=1)).filter(str.strip)


def through(path, revisions):
    parsed = formats.parse(path, formats.render(Contents(path=path, revisions=revisions)))
    assert parsed.unread == []
    return parsed


def sums(contents):
    return {(revision.id, revision.sum) for revision in contents.revisions}


def current(contents):
    return {id: {head.sum for head in heads(group)} for id, group in by_id(contents.revisions).items()}


@pytest.mark.slow
@settings(max_examples=400)
@given(st.lists(st.tuples(TEXT, TEXT, TEXT), min_size=1, max_size=3))
def test_any_text_round_trips_through_the_decision_log(texts):
    revisions = []
    for number, (title, context, decision) in enumerate(texts):
        first = Revision.of(Decision(id=f"d{number}", title=title, context=context, created_at="2026-01-01T00:00:00Z"))
        revisions += [first, Revision.of(first.record.but(decision=decision, tags=[title]), [first])]
    parsed = through(LOG, revisions)
    assert sorted(map(json.dumps, (dict(sorted(r.body.items())) for r in parsed.revisions))) == sorted(
        json.dumps(dict(sorted(r.body.items()))) for r in revisions
    )
    assert formats.render(parsed) == formats.render(Contents(path=LOG, revisions=revisions))


@given(st.lists(TEXT, max_size=4), st.sampled_from([FILES["fact"], FILES["task"]]))
@example(["a\u2028b\x85c"], FILES["fact"])
def test_any_text_round_trips_through_a_log_and_the_backlog(texts, path):
    revisions = [
        Revision.of(Fact(id=f"r{n}", text=t) if "facts" in path else Task(id=f"r{n}", title=t))
        for n, t in enumerate(texts)
    ]
    assert [revision.body for revision in through(path, revisions).revisions] == [
        revision.body for revision in revisions
    ]


@settings(max_examples=300)
@given(
    st.binary(max_size=60)
    | st.lists(MARKUP | st.sampled_from(["[", "]", "{", '{"title":"t"},', "1"])).map("\n".join).map(str.encode),
    st.sampled_from([LOG, FILES["fix"], FILES["task"]]),
)
def test_no_bytes_crash_a_parser_and_a_rewrite_keeps_the_records(data, path):
    parsed = formats.parse(path, data)
    assert {id for id, _ in sums(parsed)} <= {id for id, _ in sums(formats.parse(path, formats.render(parsed)))}


def test_the_backlog_is_valid_json_with_one_task_a_line():
    path = FILES["task"]
    data = formats.render(Contents(path=path, revisions=[Revision.of(Task(id=id, title="作業")) for id in "ab"]))
    assert [task["id"] for task in json.loads(data)] == ["a", "b"]
    assert data.count(b"\n") == 4
    assert "作業".encode() in data


def test_a_hand_written_decision_needs_no_comment():
    text = "# Log\n\n## Use tabs\n\n**Status**: Proposed\n\nTabs it is.\n\n```\n## not a heading\n```\n\n"
    text += "## Two\n### Status\nRejected\n"
    first, second = (revision.record for revision in formats.parse(LOG, text.encode()).revisions)
    assert (first.title, first.status, first.decision) == (
        "Use tabs",
        "proposed",
        "Tabs it is.\n\n```\n## not a heading\n```",
    )
    assert (second.title, second.status) == ("Two", "rejected")


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), max_size=10), st.sampled_from([LOG, FILES["task"]]))
def test_merging_in_any_order_gives_the_same_heads_and_loses_no_edit(edits, path):
    kind = Decision if path == LOG else Task
    base = [Revision.of(kind(id=f"r{number}", title="base")) for number in range(2)]
    clones, last = [list(base) for _ in range(3)], {}
    for step, (clone, number) in enumerate(edits):
        earlier = [revision for revision in clones[clone] if revision.id == f"r{number}"]
        last[clone, number] = Revision.of(kind(id=f"r{number}", title=f"edit {step}"), earlier)
        clones[clone].append(last[clone, number])
    a, b, c = (through(path, revisions) for revisions in clones)
    one = through(path, merge(merge(a, b), c).revisions)
    other = through(path, merge(c, merge(b, merge(a, a))).revisions)
    assert current(one) == current(other)
    assert all(revision.sum in current(one)[revision.id] for revision in last.values())


def test_a_record_deleted_by_hand_stays_deleted_unless_the_other_side_changed_it():
    a, b = (Revision.of(Decision(id=id, title=id)) for id in "ab")
    theirs = through(LOG, [a, b, Revision.of(Decision(id="b", title="changed"), [b])])
    assert set(current(merge(through(LOG, []), theirs, through(LOG, [a, b])))) == {"b"}
