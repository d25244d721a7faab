import random

import pytest

from tests.live.servers import DURABLE, HOST, eventually, free_port
from tests.project import fails, found, holders, ids

pytestmark = pytest.mark.slow


def test_with_the_server_gone_reads_and_writes_go_on_and_what_needs_agreement_fails(pair, server):
    alice, bob = pair
    theirs = bob.learn.fact("Staging has no CDN").id
    alice.live.sync()
    server.kill()
    ours = alice.learn.fact("Staging has no cache")
    recalled = alice.recall("staging")
    assert ({*ids(recalled.hits)}, len(recalled.warnings), len(ours.warnings)) == ({theirs, ours.id}, 1, 1)
    for needs_server in (
        lambda: alice.tasks.take("t000"),
        lambda: alice.tasks.start("t000"),
        lambda: alice.tasks.next(take=True),
        lambda: alice.notes.add("Hello", shared=True),
        alice.live.sync,
    ):
        with fails("live_unavailable"):
            needs_server()
        assert alice.warnings == []
    assert alice.tasks.list().tasks == []
    assert alice.tasks.next(take=True, offline=True).task.id == "t000"
    alice.tasks.start(alice.tasks.add("Her own").id)
    status = alice.live.status()
    assert (status.connected, status.outbox) == (False, 1)
    server.start()
    assert alice.live.sync().outbox == 0
    assert ours.id in found(bob, "staging")
    with fails("taken"):
        bob.tasks.take("t000")


def test_of_two_offline_takes_the_second_to_come_back_is_told(pair):
    alice, bob = pair
    alice.tasks.start("t000")
    bob.tasks.start("t000", offline=True)
    with fails("taken", "alice@topic"):
        bob.tasks.fail(error="Anything")


def test_the_outbox_is_delivered_once_even_from_another_branch_or_twice_over(pair, servers, team):
    alice, bob = pair
    server = servers.start(*DURABLE)
    team.use(server.url())
    server.kill()
    id = alice.learn.fact("Staging has no CDN").id
    waiting = {path: data for path, data in alice.project.files().items() if "outbox" in path}
    alice.project.commit()
    alice.project.git("switch", "-q", "main")
    server.start()
    for _ in range(2):
        for path, data in waiting.items():
            alice.project.write(f".memory/{path}", data)
        alice.live.sync()
    assert (server.client.xlen(server.names("lessons")[0]), len(waiting)) == (1, 1)
    assert [(hit.id, hit.branch) for hit in bob.recall("staging").hits] == [(id, "topic")]


def test_a_server_that_does_not_answer_is_waited_for_once_and_a_process_finishes_the_sync(pair, server):
    alice, bob = pair
    id = bob.learn.fact("Staging has no CDN").id
    server.freeze()
    assert "did not answer in time" in alice.project.run("recall", "staging").err
    again = alice.project.run("recall", "staging", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert (again.count("did not answer in time"), "redis" in again) == (1, False)
    server.thaw()
    eventually(lambda: found(alice, "staging") == [id])


def test_a_fresh_cache_is_read_without_the_client_library_and_no_live_store_loads_nothing(team, server):
    def modules():
        profile = team.repo.run("recall", "staging", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
        return {line.rpartition("|")[2].strip() for line in profile.splitlines()}

    team.configure("", max_age="1h")
    assert not [name for name in modules() if name.startswith(("redis", "goldenfish.live.client"))]
    team.use(server.url(), "k" * 32)
    team.repo.open().learn.fact("Staging has no CDN")
    assert not modules() & {"redis", "cryptography", "socket", "hashlib"}


@pytest.mark.parametrize("lose", ["restart", "flush"])
def test_a_server_that_comes_back_empty_is_refilled_by_any_client(pair, team, server, lose):
    alice, bob = pair
    lesson, note = alice.learn.fact("Staging has no CDN").id, alice.notes.add("Staging is down", shared=True).id
    alice.tasks.done("t000")
    alice.tasks.start("t001")
    alice.sessions.save(next="Write the tests")
    bob.live.sync()
    server.restart() if lose == "restart" else server.client.flushall()
    bob.live.sync()
    carol = team.member("carol")
    assert {*found(carol, "staging")} == {lesson, note}
    assert carol.tasks.next(take=True).task.id == "t002"
    assert carol.sessions.resume(from_agent="alice").next == "Write the tests"
    assert (alice.tasks.list().current, alice.warnings, alice.doctor().ok) == ("t001", [], True)
    assert server.client.xlen(server.names("lessons")[0]) == 2


def test_a_refill_keeps_the_newest_revision_of_a_note_and_does_not_undo_a_drop(pair, server):
    alice, bob = pair
    edited, dropped = (alice.notes.add(text, shared=True).id for text in ("Old", "Dropped"))
    bob.live.sync()
    alice.edit(edited, {"content": "New"})
    alice.notes.drop(dropped)
    server.client.flushall()
    bob.live.sync()
    alice.live.sync()
    assert [each.content for each in bob.list(kind="note").records] == ["New"]


def test_lessons_that_a_restart_from_an_older_dump_lost_are_sent_again(pair, server):
    alice, bob = pair
    first = alice.learn.fact("Staging has no CDN").id
    server.dump()
    second = alice.learn.fact("Staging has no cache").id
    server.restart()
    third = bob.learn.fact("Staging has no queue").id
    assert {*found(alice, "staging")} == {*found(bob, "staging")} == {first, second, third}


@pytest.mark.parametrize("seed", range(8))
def test_malformed_data_is_skipped_with_a_warning(pair, team, server, seed):
    alice, bob = pair
    good = alice.learn.fact("Staging has no CDN").id
    alice.notes.add("Hello", shared=True)
    alice.scopes.new("backend")
    alice.tasks.start("t000")
    post = '{"agent": "x", "branch": null, "at": %s, "record": %s}'
    junk = [
        random.Random(seed).randbytes(40),
        "[]",
        post % (1, '{"id": "../x", "kind": "fact", "text": "Staging"}'),
        post % (1, '{"id": "t001", "kind": "task", "title": "Staging"}'),
        post % (1, '{"id": "a", "kind": "turn", "text": "Staging"}'),
        post % ("-1e99", '{"id": "a", "kind": "fact", "text": "Staging"}'),
        post.replace('"x"', '"\\u001b[2J"') % (1, '{"id": "a", "kind": "fact", "text": "Staging"}'),
        "[" * 5000,
    ][seed]
    server.client.xadd(server.names("lessons")[0], {"value": junk})
    server.client.xadd(server.names("lessons")[0], {"other": junk})
    for key in server.names():
        if server.client.type(key) == b"hash":
            server.client.hset(key, mapping=dict.fromkeys(server.client.hkeys(key), junk))
    recalled = bob.recall("staging")
    assert (ids(recalled.hits), ["malformed" in each for each in recalled.warnings]) == ([good], [True])
    assert (bob.live.status().connected, bob.sessions.list().sessions) == (True, [])
    later = bob.learn.fact("Production has a CDN").id
    assert (bob.tasks.take("t001").id, found(alice, "production")) == ("t001", [later])


def test_keys_of_the_wrong_type_give_a_warning_and_the_files_are_served_until_doctor_repairs_them(pair, server):
    alice, bob = pair
    id = alice.learn.fact("Staging has no CDN").id
    for key in server.names():
        server.client.set(key, "junk")
    recalled = alice.recall("staging")
    assert (ids(recalled.hits), len(recalled.warnings)) == ([id], 1)
    assert [each.code for each in alice.doctor().problems] == ["live_index"]
    assert alice.doctor(fix=True).ok
    assert (alice.tasks.take("t000").id, found(bob, "staging")) == ("t000", [id])


def test_a_damaged_cache_is_fetched_again_and_a_damaged_outbox_is_named(pair, server):
    alice, bob = pair
    id = alice.learn.fact("Staging has no CDN").id
    bob.live.sync()
    for path in bob.project.store.glob(".cache/live-*/*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:20])
    assert found(bob, "staging") == [id]
    server.kill()
    bob.learn.fact("Waiting")
    next(bob.project.store.glob("bubble/outbox/*")).write_text("{")
    server.start()
    assert "is damaged" in bob.live.sync().warnings[0]


@pytest.mark.parametrize("damage", [lambda data: data + b"{", lambda data: data.replace(b'"agent"', b'"who"')])
def test_erasing_reaches_a_damaged_outbox(pair, server, damage):
    _, bob = pair
    server.kill()
    id = bob.learn.fact("The vault opens to xyzzy").id
    (path,) = bob.project.store.glob("bubble/outbox/*")
    path.write_bytes(damage(path.read_bytes()))
    bob.erase(id)
    assert holders(bob.project, "xyzzy") == []


def test_doctor_warns_of_settings_that_can_lose_leases(team, servers):
    def advice(*settings):
        team.use(servers.start(*settings).url())
        return [each.code for each in team.repo.open().doctor().advice]

    assert advice(*DURABLE) == []
    assert advice("maxmemory-policy volatile-lru") == ["live_no_persistence", "live_eviction"]


def test_reading_notes_from_an_emptied_server_puts_them_back(team, server):
    team.configure("", max_age="1d")
    team.use(server.url())
    alice = team.member("alice")
    id = alice.notes.add("Staging is down", shared=True).id
    for read in (lambda: alice.list(kind="note"), lambda: alice.show(id)):
        server.client.flushall()
        assert (ids(read().records), len(server.names("note:"))) == ([id], 1)


def test_a_refill_from_a_stale_cache_does_not_take_a_lease_from_its_holder(pair, team, server):
    alice, bob = pair
    carol = team.member("carol")
    alice.tasks.take("t000")
    carol.live.sync()
    alice.tasks.defer("t000")
    bob.tasks.start("t000")
    server.client.flushall()
    carol.live.sync()
    assert (bob.tasks.list().current, bob.warnings) == ("t000", [])
    with fails("taken", "bob@main"):
        carol.tasks.take("t000")


def test_erasing_with_the_server_gone_keeps_the_rest_of_the_cache(pair, server):
    alice, bob = pair
    theirs, note = bob.learn.fact("The vault opens with xyzzy").id, bob.notes.add("The vault is shut", shared=True).id
    bob.tasks.take("t000")
    assert len(found(alice, "vault")) == 2
    server.kill()
    alice.erase(theirs)
    assert (found(alice, "vault"), holders(alice.project, "xyzzy")) == ([note], [])
    assert alice.tasks.next(take=True, offline=True).task.id == "t001"


def test_an_erasure_that_was_made_with_no_live_store_reaches_it_later(pair, team, server):
    alice, bob = pair
    sent = alice.learn.fact("The vault opens with xyzzy").id
    team.use(f"redis://{HOST}:{free_port()}?project=shop")
    waiting = alice.learn.fact("The safe opens with frobnitz").id
    team.use("")
    for id in (sent, waiting):
        alice.erase(id)
    assert holders(alice.project, "frobnitz") == []
    team.use(server.url())
    alice.live.sync()
    assert (found(bob, "opens"), b"xyzzy" in server.dump(), holders(alice.project, "xyzzy")) == ([], False, [])
