import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.live.servers import eventually
from tests.project import fails, found, holders, ids, one

pytestmark = pytest.mark.slow


def shared(memory, **filters):
    return ids(memory.list(kind="note", flag="shared", **filters).records)


def test_a_shared_note_has_all_that_a_note_has(pair):
    alice, bob = pair
    labels = {"tags": ["Ops"], "scope": "backend/deploy", "confidence": 0.5}
    id = alice.notes.add({"デプロイ": "frozen"}, shared=True, type="system_state", priority=7, ttl="1h", **labels).id
    note = one(bob, id)
    assert (note.content, note.type, note.priority) == ({"デプロイ": "frozen"}, "system_state", 7)
    assert (note.tags, note.scope, note.confidence) == (["Ops"], "backend/deploy", 0.5)
    assert (note.access_count, note.flags, note.sender, note.layer) == (1, ["shared"], "alice@topic", "bubble")
    assert found(bob, "frozen") == [id]
    bob.live.sync()
    assert (one(alice, id).access_count, one(alice, id).rev) == (3, 1)
    assert f"{id} (shared by alice@topic)" in bob.brief().text
    assert [path for path in alice.project.files() if b"frozen" in alice.project.files()[path]] == []


def test_naming_or_listing_notes_asks_the_server_however_fresh_the_cache(team, server):
    team.configure("", max_age="1d")
    team.use(server.url())
    alice, bob = team.member("alice"), team.member("bob")
    bob.live.sync()
    ops = alice.notes.add("One", shared=True, tags=["ops"], scope="backend/login", priority=9).id
    others = [alice.notes.add(f"Other {n}", shared=True, type="calculation").id for n in range(5)]
    assert shared(bob, tags=["OPS"], scope=["backend"], min_priority=8) == [ops]
    assert found(bob, "other") == []
    assert shared(bob, type=["calculation"]) == others
    alice.edit(others[0], {"content": "Changed"})
    alice.notes.drop(others[1])
    assert bob.show(*others[:1], *others[2:]).records[0].content == "Changed"
    assert shared(bob, type=["calculation"]) == [others[0], *others[2:]]
    assert one(bob, alice.notes.add("The newest", shared=True).id[:6]).content == "The newest"


def test_if_rev_is_a_lock_that_loses_no_update(team, server):
    team.use(server.url())
    members = [team.member(f"agent{n}") for n in range(4)]
    id = members[0].notes.add({"count": 0}, shared=True).id

    def add_five(memory):
        added = 0
        while added < 5:
            note = one(memory, id)
            try:
                memory.edit(id, {"content": {"count": note.content["count"] + 1}}, if_rev=note.rev)
                added += 1
            except Exception as error:
                assert error.code == "rev_mismatch"

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_five, members))
    assert (one(members[0], id).content, one(members[0], id).rev) == ({"count": 20}, 21)
    with fails("rev_mismatch", "revision 21"):
        members[1].edit(id, {"priority": 1}, if_rev=1)


def test_a_note_expires_on_the_server_unless_it_is_extended_or_worth_keeping(team, server, clock):
    team.use(server.url())
    alice, bob = team.member("alice", clock=clock), team.member("bob", clock=clock)
    longer = alice.notes.add("Extended", shared=True, ttl="1h").id
    bob.notes.extend(longer, ttl="1h")
    assert 3_600_000 < server.client.pttl(server.names("note:")[0]) <= 7_200_000
    important = alice.notes.add("Important", shared=True, ttl="1m", priority=9).id
    assert min(map(server.client.pttl, server.names("note:"))) == -1  # it has no expiry
    alice.notes.add("Fleeting", shared=True, ttl="0.3s", tags=["ops"])
    eventually(lambda: "Fleeting" not in server.values())
    clock.advance(minutes=2)  # the first agent to sync from now on collects the important one
    assert bob.doctor().ok
    assert (shared(alice), one(bob, important).layer, one(bob, important).expires_at) == ([longer], "gravel", None)


@pytest.mark.parametrize(("to", "kind"), [("gravel", "note"), ("castle", "fact")])
def test_promoting_moves_a_note_into_the_promoters_store(pair, server, to, kind):
    alice, bob = pair
    id = alice.notes.add("Staging has no CDN", shared=True, tags=["ops"]).id
    bob.notes.promote(id, to=to)
    assert (one(bob, id).layer, one(bob, id).kind, one(bob, id).flags) == (to, kind, [])
    assert (shared(alice), server.names("note:"), server.names("index")) == ([], [], [])
    assert found(alice, "staging") == ([id] if to == "castle" else [])


def test_a_note_that_is_dropped_or_forgotten_can_be_restored_and_one_that_is_erased_is_gone(pair, server):
    alice, bob = pair
    dropped, forgotten, erased = (alice.notes.add(f"{n} xyzzy{n}", shared=True, tags=[n]).id for n in "abc")
    assert len(found(alice, "xyzzyc")) >= 1
    bob.notes.drop(dropped)
    bob.forget(tags=["b"], yes=True)
    bob.erase(erased)
    assert (shared(alice), "xyzzy" in server.values()) == ([], False)
    assert holders(alice.project, "xyzzyc") == holders(bob.project, "xyzzyc") == []
    assert bob.restore(dropped, forgotten).ids == [dropped, forgotten]


def test_at_the_cap_the_lowest_priority_goes_to_the_writers_gravel(team, server):
    team.configure("[bubble]\nnotes = 2")
    team.use(server.url())
    alice, bob = team.member("alice"), team.member("bob")
    low, high = (alice.notes.add(f"Note {n}", shared=True, priority=n).id for n in (2, 9))
    middle = bob.notes.add("Middle", shared=True)
    lowest = bob.notes.add("Lowest", shared=True, priority=1)
    assert (middle.overflowed, lowest.overflowed, lowest.path) == ([low], [lowest.id], "gravel/notes.jsonl")
    assert (shared(alice), one(bob, low).layer, len(server.names("note:"))) == ([high, middle.id], "gravel", 2)


def test_a_note_whose_remover_died_is_collected_by_another_agent(team, server, clock):
    team.use(server.url())
    alice = team.member("alice", clock=clock)
    id = alice.notes.add("Half way to Gravel", shared=True).id
    server.client.hset(server.names("note:")[0], mapping={"mark": "leaving", "version": "next"})
    assert shared(alice) == []
    clock.advance(minutes=2)
    alice.live.sync()
    assert (one(alice, id).layer, server.names("note:")) == ("gravel", [])


def test_scopes_are_shared_with_their_hierarchy_links_merge_and_split(pair):
    alice, bob = pair

    def scopes(memory):
        return {each.name: (each.status, each.related, each.records) for each in memory.scopes.list().scopes}

    alice.scopes.new("billing/export", type="task")
    bob.scopes.new("backend")
    bob.scopes.link("backend", "billing")
    bob.scopes.switch("billing/export")
    first, second = (bob.notes.add(text, shared=True).id for text in ("One", "Two"))
    assert scopes(alice)["billing"] == ("active", ["backend"], 2)
    assert sorted(alice.scopes.merge("billing", "backend").moved) == sorted([first, second])
    assert (bob.scopes.list().current, one(bob, first).scope) == ("backend/export", "backend/export")
    bob.scopes.split("backend", "docs", second)
    assert (shared(alice, scope=["docs"]), scopes(alice)["docs"]) == ([second], ("active", ["backend"], 1))
    alice.scopes.close("backend")
    assert (scopes(alice), bob.scopes.list().current) == (scopes(bob), None)


def test_a_merge_of_shared_notes_changes_nothing_without_the_server_and_a_new_scope_waits(pair, server):
    alice, bob = pair
    for name in ("billing", "backend"):
        alice.scopes.new(name)
    alice.notes.add("One", shared=True, scope="billing")
    server.kill()
    before = alice.project.files()
    with fails("live_unavailable"):
        alice.scopes.merge("billing", "backend")
    assert alice.project.files() == before
    alice.scopes.new("docs")
    server.start()
    alice.live.sync()
    assert [each.name for each in bob.scopes.list().scopes] == ["backend", "billing", "docs"]


@pytest.mark.parametrize("seed", range(6))
def test_doctor_repairs_index_sets_that_disagree_with_their_items(pair, server, seed):
    alice, _ = pair
    for n in range(4):
        alice.notes.add(f"Note {n}", shared=True, tags=[f"tag{n % 2}"], scope="a/b", priority=n + 1)
    client, chance = server.client, random.Random(seed)
    index, note, ranks = (
        chance.choice(server.names("index:")),
        chance.choice(server.names("note:")),
        server.names("priority")[0],
    )
    name = note.partition(b"}:")[2]

    def filing():
        return {key: client.smembers(key) for key in server.names("index:")}, client.zrange(
            ranks, 0, -1, withscores=True
        )

    right = filing()
    damages = [
        lambda: client.spop(index),
        lambda: client.sadd(index, "note:nothing"),
        lambda: client.delete(*server.names("index"), ranks),
        lambda: client.zadd(ranks, {name: 1}),
        lambda: [client.sadd(key, name) for key in server.names("index:")],
        lambda: client.delete(note),
    ]
    damages[seed]()
    assert [each.code for each in alice.doctor().problems] == ["live_index"]
    assert alice.doctor(fix=True).ok
    assert filing() == right if seed < 5 else name not in repr(filing()).encode()
