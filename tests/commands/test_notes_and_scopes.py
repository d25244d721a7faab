import dataclasses

import pytest

from goldenfish import Context
from tests.project import fails, found, ids, one


def test_a_note_holds_json_counts_its_uses_and_can_be_filtered_and_edited(memory):
    sum_ = memory.notes.add('{"total": 42}', type="calculation", priority=7, source="calc", confidence=0.4).id
    plain = memory.notes.add("42").id
    assert [(note.content, note.access_count) for note in memory.show(sum_, plain).records] == [
        ({"total": 42}, 1),
        ("42", 1),
    ]
    for filters in ({"type": "calculation"}, {"min_priority": 6}, {"source": "calc"}):
        assert ids(memory.list(**filters).records) == [sum_]
    assert ids(memory.list(min_confidence=0.5).records) == [plain]
    memory.edit(sum_, {"content": '{"total": 43}'}, if_rev=1)
    assert (one(memory, sum_).content, one(memory, sum_).layer) == ({"total": 43}, "bubble")


def test_an_expired_note_is_never_served_unless_it_was_extended(memory, clock):
    short, extended = (memory.notes.add(f"walrus {word}", ttl="1h").id for word in ("short", "extended"))
    memory.notes.extend(extended, ttl="2h")
    clock.advance(hours=2.5)
    assert found(memory, "walrus", all=True) == ids(memory.list().records) == [extended]
    assert "short" not in memory.brief().text
    with fails("not_found", "expired"):
        memory.show(short)


def test_an_important_or_much_used_note_is_promoted_instead_of_expiring(memory, clock):
    important, used = memory.notes.add("walrus", ttl="1h", priority=9).id, memory.notes.add("badger", ttl="1h").id
    for _ in range(3):
        memory.recall("badger")
    clock.advance(hours=2)
    assert memory.consolidate().promoted == [important, used]
    assert [(note.layer, note.expires_at) for note in memory.show(important, used).records] == [("gravel", None)] * 2


def test_the_lowest_priority_note_leaves_a_full_bubble_for_gravel(project, memory):
    project.configure("bubble.notes = 2")
    _, low = memory.notes.add("high", priority=7), memory.notes.add("low", priority=2)
    assert memory.notes.add("middle").overflowed == [low.id]
    assert one(memory, low.id).layer == "gravel"


def test_a_note_is_promoted_to_the_castle_under_its_id_or_dropped(memory):
    kept, dropped = memory.notes.add("walrus kept", ttl="1h", tags=["zoo"]).id, memory.notes.add("walrus dropped").id
    memory.notes.promote(kept)
    memory.notes.promote(kept, to="castle")
    memory.notes.drop(dropped)
    assert [(hit.id, hit.kind, hit.layer) for hit in memory.recall("walrus", tags=["zoo"]).hits] == [
        (kept, "fact", "castle")
    ]
    assert found(memory, "dropped") == []


def test_the_current_scope_is_stamped_and_preferred_and_the_filter_takes_children(project, memory):
    memory.scopes.new("backend/login-bug", type="task")
    memory.scopes.switch("backend/login-bug")
    inside, outside = memory.learn.fact("walrus aa").id, memory.learn.fact("walrus bb", scope="frontend").id
    assert (one(memory, inside).scope, found(memory, "walrus")) == ("backend/login-bug", [inside, outside])
    assert found(memory, "walrus", scope=["backend"]) == [inside]
    other = project.open(agent="other")
    assert one(other, other.learn.fact("elsewhere").id).scope is None
    assert [(each.name, each.records) for each in memory.scopes.list().scopes] == [
        ("backend", 1),
        ("backend/login-bug", 1),
        ("frontend", 1),
    ]


@pytest.mark.parametrize("ending", ["pause", "close", "expire"])
def test_a_scope_that_ends_stops_being_stamped_and_loses_no_record(memory, clock, ending):
    memory.scopes.new("spike", ttl="1h")
    memory.scopes.switch("spike")
    id = memory.learn.fact("walrus").id
    clock.advance(hours=2) if ending == "expire" else getattr(memory.scopes, ending)("spike")
    assert (one(memory, memory.learn.fact("later").id).scope, found(memory, "walrus", scope=["spike"])) == (None, [id])
    if ending != "pause":
        with fails("refused"):
            memory.scopes.switch("spike")


def test_link_merge_and_split_lose_no_record(memory):
    for name in ("old/part", "new", "aside"):
        memory.scopes.new(name)
    memory.scopes.link("old", "aside")
    memory.scopes.switch("old/part")
    fact, task = memory.learn.fact("walrus").id, memory.tasks.add("walrus").id
    assert set(memory.scopes.merge("old", "new").moved) == {fact, task}
    scopes = {each.name: each for each in memory.scopes.list().scopes}
    assert (scopes["old"].status, scopes["new"].related, memory.scopes.list().current) == (
        "closed",
        ["aside"],
        "new/part",
    )
    memory.scopes.split("new", "third", task)
    assert [each.scope for each in memory.show(fact, task).records] == ["new/part", "third"]
    with fails("refused"):
        memory.scopes.merge("new", "new/part")


def test_summaries_and_dialogue_fill_the_frozen_context(project, memory):
    project.configure('persona = "A careful engineer"')
    assert memory.context() == Context(persona="A careful engineer")
    memory.scopes.new("backend/bug")
    memory.scopes.switch("backend/bug")
    memory.turns.add("here")
    memory.turns.add("there", scope="frontend/css")
    for level, term in (
        ("workspace", "long"),
        ("workspace", "short"),
        ("channel", "long"),
        ("channel", "short"),
        ("thread", "long"),
    ):
        memory.summaries.set("first draft", level=level, term=term)
        memory.summaries.set(f"{level} {term}", level=level, term=term)
    context = memory.context()
    assert dataclasses.astuple(context)[3:] == (
        "workspace long",
        "workspace short",
        "channel long",
        "channel short",
        "thread long",
    )
    assert [
        message.text for message in (*context.conversation_history, *context.other_channel_messages["frontend"])
    ] == ["here", "there"]
    assert memory.context(scope="frontend").channel_long_term_memory is None
    with pytest.raises(dataclasses.FrozenInstanceError):
        context.persona = ""


@pytest.mark.parametrize("content", [float("nan"), {"n": float("inf")}, ("a",), {1, 2}])
def test_a_note_that_is_not_json_is_refused(memory, content):
    with fails("invalid_value", "content"):
        memory.notes.add(content)


def test_another_agents_scope_follows_merges_to_the_end(project, memory, clock):
    other = project.open(agent="other", clock=clock)
    for name in "abc":
        memory.scopes.new(name)
    other.scopes.switch("a")
    memory.scopes.merge("a", "b")
    memory.scopes.merge("b", "c")
    assert [one(other, other.learn.fact("x", **labels).id).scope for labels in ({}, {"scope": "/"})] == ["c", None]


def test_a_scope_that_is_made_again_takes_the_new_labels_and_keeps_its_end(memory):
    id = memory.scopes.new("spike", ttl="1h").id
    before = one(memory, id)
    memory.scopes.new("spike", tags=["trial"])
    memory.scopes.new("spike", tags=["trial"])
    after = one(memory, id)
    assert (after.tags, after.expires_at, after.rev) == (["trial"], before.expires_at, before.rev + 1)
