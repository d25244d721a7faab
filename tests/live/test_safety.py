import json
import shutil
import zlib

import pytest

from tests.live.servers import HOST, eventually
from tests.live.test_lessons import hook
from tests.project import Project, fails, found


def test_with_no_key_nothing_that_a_hook_heard_is_sent(pair, server, tmp_path):
    alice, bob = pair
    todos = {"todos": [{"content": "Use the quokka login", "status": "in_progress"}]}
    calls = {"Edit": {"file_path": "export.py"}, "Bash": {"command": "pytest -k quokka"}, "TodoWrite": todos}
    said = [("user", "Sign in with quokka, and then export all the invoices")]
    for name, given in calls.items():
        said += [("assistant", [{"type": "tool_use", "id": name, "name": name, "input": given}])]
        said += [("user", [{"type": "tool_result", "tool_use_id": name, "content": "ok"}])]
    said += [("assistant", "I signed in with quokka."), ("user", "quokka!")]
    lines = [
        {"type": role, "uuid": str(number), "sessionId": "one", "message": {"role": role, "content": content}}
        for number, (role, content) in enumerate(said)
    ]
    transcript = str(Project(tmp_path / "transcripts").write("one.jsonl", lines))
    hook(alice, "PostToolUse", tool_name="TodoWrite", tool_input=todos, tool_response={})
    for event in ("Stop", "SessionEnd"):
        hook(alice, event, transcript_path=transcript)
        alice.live.sync()
        assert b"quokka" not in server.dump()
    assert "quokka" in json.dumps(alice.project.json("task", "list"))
    assert bob.sessions.resume(from_agent="default@topic").recorded["files"] == ["export.py"]


def another_repository(path):
    path.mkdir()
    side = Project(path)
    side.git("init", "-q")
    side.run("init")
    return side


@pytest.mark.parametrize("has_commits", [True, False])
def test_another_repository_neither_sends_nor_reads_until_it_is_connected(pair, server, tmp_path, has_commits):
    alice, bob = pair
    ours = alice.learn.fact("The heron is ours").id
    side = another_repository(tmp_path / "side")
    if has_commits:
        side.git("commit", "-q", "--allow-empty", "-m", "Another history")
    theirs = side.open().learn.fact("The heron is theirs")
    assert "belongs to another repository" in theirs.warnings[0]
    assert (found(bob, "heron"), found(side.open(), "heron")) == ([ours], [theirs.id])
    server.client.flushall()
    with fails("bad_config", "another repository"):
        side.open().live.sync()
    alice.live.sync()
    side.open().live.connect(server.url())
    assert {*found(bob, "heron")} == {ours, theirs.id}


def test_a_shallow_clone_and_one_with_no_remote_are_the_same_project(pair, team, tmp_path):
    alice, bob = pair
    id = alice.learn.fact("The heron is ours").id
    team.repo.git("clone", "-q", "--depth", "1", team.repo.path.as_uri(), tmp_path / "shallow")
    bob.project.git("remote", "remove", "origin")
    assert found(Project(tmp_path / "shallow").open(), "heron") == found(bob, "heron") == [id]


def test_a_new_repository_in_a_connected_folder_is_not_connected(team, server, tmp_path):
    for history in ("One", "Two"):
        shutil.rmtree(tmp_path / "side", ignore_errors=True)
        side = another_repository(tmp_path / "side")
        side.git("commit", "-q", "--allow-empty", "-m", history)
        if history == "One":
            side.open().live.connect(server.url())
    with fails("bad_config", "another repository"):
        side.open().live.sync()


def test_a_user_who_is_denied_the_dangerous_commands_can_take(pair, team, server):
    alice, _ = pair
    server.client.execute_command("ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all", "-@dangerous")
    team.use(server.url(login="app:secret@"))
    assert alice.tasks.take("t000").id == "t000"
    assert [each for each in alice.doctor().advice if each.code.startswith("live")] == []


def test_a_take_that_fails_after_the_server_agreed_leaves_no_lease(pair, server, monkeypatch):
    alice, bob = pair

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patches:
        patches.setattr("goldenfish.store.store.Store.write", full_disk)
        with pytest.raises(Exception, match=r"space|full"):
            alice.tasks.take("t000")
    assert (server.names("lease:"), bob.tasks.take("t000").id) == ([], "t000")


def test_a_full_server_is_given_no_more_and_can_still_be_read_and_erased_from(pair, server):
    alice, bob = pair
    kept, slip = (alice.learn.fact(f"The heron {text}").id for text in ("wades", "knows xyzzy"))
    server.client.config_set("maxmemory", 1)
    before = server.values()
    waiting = alice.learn.fact("The heron flies")
    for write in (lambda: bob.tasks.take("t000"), lambda: bob.notes.add("Hello", shared=True)):
        with fails("live_unavailable", "maxmemory"):
            write()
    assert (server.values(), {*found(bob, "heron")}) == (before, {kept, slip})
    alice.erase(slip)
    with fails("live_unavailable", "maxmemory"):
        alice.live.sync()
    assert "xyzzy" not in server.values()
    server.client.config_set("maxmemory", 0)
    for member in pair:
        member.live.sync()
    assert {*found(bob, "heron")} == {kept, waiting.id}


@pytest.mark.parametrize("rights", ["+@all", "-role"])
def test_sentinels_have_their_own_user_and_one_that_names_a_replica_is_passed_over(team, servers, rights):
    primary = servers.start()
    replica = servers.replica_of(primary)
    for each in (primary, replica):
        each.client.execute_command("ACL", "SETUSER", "default", rights)
    stale, right = (
        servers.start(f"sentinel monitor shop {HOST} {each.port} 2", is_sentinel=True) for each in (replica, primary)
    )
    for each in (stale, right):
        each.client.execute_command("ACL", "SETUSER", "finder", "on", ">secret", "+@all")
    options = "/shop?project=shop&sentinel_username=finder&sentinel_password=secret"
    with fails("live_unavailable", "no Sentinel answered with a working primary"):
        team.repo.open().live.connect(f"redis+sentinel://{HOST}:{stale.port}{options}")
    assert team.repo.open().live.connect(f"redis+sentinel://{HOST}:{stale.port},{HOST}:{right.port}{options}").connected
    eventually(lambda: primary.names("meta"))


def test_a_cache_of_the_first_release_still_opens_and_knows_that_it_was_encrypted(pair, team, server):
    alice, _ = pair
    team.use(server.url(), "k" * 32)
    id = alice.notes.add("The heron is ill", shared=True).id
    (state,) = alice.project.store.glob(".cache/live-*/sighting")
    body = state.read_bytes().partition(b" ")[2].replace(b'"is_encrypted"', b'"is_sealed"')
    state.write_bytes(b"%08x %s" % (zlib.crc32(body), body))
    server.client.flushall()
    team.use(server.url())
    with fails("bad_config", "is not set"):
        alice.live.sync()
    assert found(alice, "heron") == [id]
