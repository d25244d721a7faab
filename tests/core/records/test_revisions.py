import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldenfish.core.records.decode import decode
from goldenfish.core.records.kinds import Fact, Task, Tombstone
from goldenfish.core.records.revisions import Revision, heads
from tests.project import fails


def fact(text, *after, **fields):
    return Revision.of(Fact(id="f", text=text, **fields), after)


def texts(revisions):
    return sorted(revision.record.text for revision in heads(revisions))


def test_two_edits_of_one_revision_are_both_heads_until_one_joins_them():
    base = fact("base")
    left, right = fact("left", base), fact("right", base)
    assert texts([base, left, right]) == ["left", "right"]
    assert texts([base, left, right, fact("joined", left, right)]) == ["joined"]


def test_a_forgotten_head_outranks_a_later_live_one():
    base = fact("base")
    forgotten = fact("base", base, forgotten_at="2026-01-01T00:00:00Z")
    edited = fact("again", fact("edited", base), updated_at="2026-06-01T00:00:00Z")
    assert heads([edited, base, forgotten])[0] is forgotten


def test_a_tombstone_and_an_ended_task_beat_every_revision():
    tombstone, stub = Revision.of(Tombstone(id="f")), Revision.of(Task(id="f", status="done"))
    assert heads([fact("later", tombstone), tombstone]) == [tombstone]
    assert heads([Revision.of(Task(id="f", title="revived"), [stub]), stub]) == [stub]


def test_a_hand_edit_is_a_new_revision_on_top_of_the_line_it_changed():
    original = fact("port 80")
    edited = Revision.read({**original.body, "text": "port 81"}, None)
    assert (edited.record.rev, texts([original, edited])) == (2, ["port 81"])
    assert Revision.read(edited.body, None).sum == edited.sum


@given(st.lists(st.integers(0, 100), min_size=1, max_size=12), st.randoms())
def test_order_and_repeats_mean_nothing_and_no_edit_is_lost(parents, random):
    history = [fact("0")]
    for number, parent in enumerate(parents, 1):
        history.append(fact(str(number), history[parent % len(history)]))
    leaves = {str(n) for n in range(len(history))} - {str(parent % n) for n, parent in enumerate(parents, 1)}
    shuffled = random.sample(history * 2, 2 * len(history))
    assert texts(shuffled) == sorted(leaves)
    assert heads(shuffled)[0].sum == heads(history)[0].sum


def test_harmless_spellings_are_accepted_and_unknown_fields_kept():
    task = decode(
        {
            "Kind": "Task",
            "Title": "t",
            "STATUS": "Active",
            "priority": "7",
            "createdAt": "2026/03/01",
            "tags": "ci",
            "mine": [1],
        }
    )
    assert (task.status, task.priority, task.created_at, task.tags) == ("active", 7, "2026-03-01T00:00:00Z", ["ci"])
    assert task.as_json()["mine"] == [1]


@pytest.mark.parametrize(
    ("fields", "saying"),
    [
        ({"confidence": 1.5}, "confidence"),
        ({"confidence": True}, "confidence"),
        ({"text": "  "}, "text: is empty"),
        ({"text": ["a"]}, "text: must be text"),
        ({"subject": "api"}, "relation"),
        ({"id": "../../x"}, "id"),
        ({"kind": "poem"}, "kind"),
        ({"valid_from": "2026-02-01", "valid_until": "2026-01-01"}, "valid_until"),
    ],
)
def test_a_bad_value_is_refused_naming_its_field(fields, saying):
    with fails("invalid_value", saying):
        decode({"kind": "fact", "text": "t", **fields})
