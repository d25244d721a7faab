import json
import os

from tests.live.servers import eventually
from tests.live.team import pull
from tests.project import Project, fails, found, holders, ids

ERROR = "ModuleNotFoundError: No module named 'yaml'"


def hook(memory, event, **payload):
    body = {"hook_event_name": event, "session_id": "one", "cwd": str(memory.project.path), **payload}
    return memory.project.run("hook", "claude-code", feed=json.dumps(body)).out


def test_a_lesson_is_recalled_elsewhere_at_once_and_gives_way_to_the_merged_record(pair):
    alice, bob = pair
    id = alice.learn.fact("ステージングにはCDNがない").id
    for options in ({}, {"no_index": True}):
        (hit,) = bob.recall("ステージング", **options).hits
        assert (hit.id, hit.flags, hit.branch) == (id, ["unmerged"], "topic")
        assert (hit.origin.type, hit.origin.name, hit.origin.path) == ("live", "alice@topic", None)
    assert "[unmerged: alice@topic]" in bob.project.run("recall", "CDN").out
    assert (ids(bob.list(kind="fact").records), ids(bob.list(flag="unmerged").records)) == ([], [id])
    assert "holds 1 fact." in alice.brief().text
    assert bob.project.git("status", "--porcelain") == ""
    pull(bob, alice)
    assert [(hit.flags, hit.origin.type) for hit in bob.recall("CDN").hits] == [([], "store")]


def test_an_edit_follows_and_a_pin_enters_no_other_brief(pair):
    alice, bob = pair
    id = alice.learn.fact("The port is 80", pinned=True).id
    alice.edit(id, {"text": "The port is 8080"})
    assert [hit.text for hit in bob.recall("port").hits] == ["The port is 8080"]
    assert "Pinned" not in bob.brief().text
    with fails("refused", "alice@topic"):
        bob.edit(id, {"text": "No"})


def test_a_failure_hook_finds_a_fix_from_another_machine(pair):
    alice, bob = pair
    alice.learn.fix("No yaml", error=ERROR, solution="uv add pyyaml")
    bob.live.sync()
    said = hook(bob, "PostToolUseFailure", tool_name="Bash", tool_input={"command": "pytest"}, error=ERROR)
    assert "uv add pyyaml" in said and "unmerged" in said


def test_the_handoff_of_a_session_that_never_ended_reaches_another_machine(pair, team, server, tmp_path):
    alice, bob = pair
    team.use(server.url(), "k" * 32)
    request = "Add a VAT column to the invoice export, please"
    line = {"type": "user", "uuid": "1", "sessionId": "one", "message": {"role": "user", "content": request}}
    transcript = Project(tmp_path / "transcripts").write("one.jsonl", [line])
    hook(alice, "Stop", transcript_path=str(transcript))
    eventually(lambda: bob.sessions.list().sessions)
    assert bob.sessions.resume(from_agent="default@topic").recorded["request"] == request
    assert request in bob.brief().text


def test_a_quiet_hook_renews_its_agents_lease_when_that_is_due(pair, server):
    alice, _ = pair
    alice.project.open().tasks.start("t000")
    (lease,), (due,) = server.names("lease:"), alice.project.store.glob(".cache/live-renewals/*")
    server.client.pexpire(lease, 600_000)
    os.utime(due, (0, 0))
    assert hook(alice, "PostToolUse", tool_name="Bash", tool_input={"command": "ls"}, tool_response={}) == ""
    eventually(lambda: server.client.pttl(lease) > 600_000)


def test_a_lesson_that_is_never_merged_lapses(pair, team, clock):
    alice = team.member("early", clock=clock)
    bob = team.member("late", clock=clock)
    id = alice.learn.fact("Staging has no CDN").id
    assert found(bob, "staging") == [id]
    clock.advance(days=31)
    assert (found(bob, "staging"), found(alice, "staging")) == ([], [id])


def test_forgetting_reaches_every_cache_from_either_side_and_survives_the_merge(pair, team):
    alice, bob = pair
    carol = team.member("carol")
    first, second = (alice.learn.fact(f"Staging has no {what}").id for what in ("CDN", "cache"))
    assert len(found(carol, "staging")) == 2
    alice.forget(first)
    bob.forget(second)
    assert found(carol, "staging") == []
    alice.restore(first)
    assert found(carol, "staging") == [first]
    bob.project.commit()
    pull(bob, alice)
    assert (found(bob, "staging"), bob.doctor().ok) == ([first], True)


def test_erasing_leaves_the_text_neither_on_the_server_nor_in_any_cache(pair, team, server):
    alice, bob = pair
    carol = team.member("carol")
    id = alice.learn.fact("The vault opens with xyzzyplugh").id
    kept = alice.learn.fact("The vault is in Osaka").id
    copy = bob.learn.fact("The vault opens with xyzzyplugh").id
    bob.feedback(id, "worked", note="xyzzyplugh did it")
    assert {*found(carol, "vault")} >= {kept} and holders(carol.project, "xyzzyplugh")
    alice.erase(id)
    assert b"xyzzyplugh" not in server.dump()
    carol.live.sync()
    assert holders(alice.project, "xyzzyplugh") == holders(carol.project, "xyzzyplugh") == []
    assert found(carol, "vault") == [kept] != [copy]
    again = alice.learn.fact("The vault opens with xyzzyplugh").id
    assert found(carol, "xyzzyplugh") == [again]


def test_a_lesson_erased_while_it_waits_is_never_sent_and_a_stale_cache_cannot_bring_one_back(pair, server):
    alice, bob = pair
    sent = alice.learn.fact("The vault opens with xyzzyplugh").id
    bob.live.sync()
    server.kill()
    alice.erase(alice.learn.fact("The safe opens with frobnitz").id)
    alice.erase(sent)
    assert holders(alice.project, "frobnitz") == []
    server.start()
    for member in (bob, alice, bob):
        member.live.sync()
    assert "frobnitz" not in server.values() and "xyzzyplugh" not in server.values()
    assert holders(bob.project, "xyzzyplugh") == []


def test_secrets_and_personal_records_are_never_sent(pair, server):
    alice, bob = pair
    alice.learn.fact("Deploy with password=" + "hunter2hunter2")
    alice.notes.add("Log in with password=" + "hunter2hunter2", shared=True)
    alice.learn.fact("Answer me in haiku", store="personal")
    moved = alice.learn.fact("I prefer limericks").id
    alice.move(moved, store="personal")
    alice.project.run("learn", "My sonnets", "--dir", alice.stores.list().stores[1].path)
    alice.live.sync()
    assert not [word for word in ("hunter2", "haiku", "limericks", "sonnets") if word in server.values()]
    assert len(found(bob, "deploy")) == 1


def test_what_is_too_large_or_too_many_stays_local_with_a_warning(pair):
    alice, bob = pair
    assert "only through git" in alice.learn.fact("zebra " * 50_000).warnings[0]
    many = alice.project.write("many.jsonl", [{"kind": "fact", "text": f"zebra {n}"} for n in range(1001)])
    assert "only through git" in alice.import_file(many).warnings[0]
    assert found(bob, "zebra") == []
    with fails("too_large", "256 KB"):
        alice.notes.add("zebra " * 50_000, shared=True)


def test_two_projects_on_one_server_share_nothing(pair, team, server):
    alice, bob = pair
    alice.learn.fact("Staging has no CDN")
    alice.tasks.take("t000")
    team.use(server.url("other"))
    assert (found(bob, "staging"), bob.tasks.take("t000").id) == ([], "t000")
