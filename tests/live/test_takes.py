import shutil

from tests.live.servers import eventually
from tests.live.team import pull
from tests.project import Project, fails, ids


def test_a_task_taken_on_one_machine_is_refused_on_another_until_it_is_deferred(pair):
    alice, bob = pair
    alice.tasks.take("t000")
    with fails("taken", "held by alice@topic"):
        bob.tasks.take("t000")
    with fails("taken"):
        bob.tasks.done("t000")
    assert ids(bob.tasks.backlog().tasks) == ["t001", "t002"]
    assert bob.status().gravel["task"] == 2
    assert bob.tasks.next(take=True).task.id == "t001"
    alice.tasks.defer("t000")
    assert bob.tasks.take("t000").id == "t000"


def test_a_task_that_ended_elsewhere_is_not_taken_before_the_merge_or_after(pair):
    alice, bob = pair
    alice.tasks.start("t000")
    alice.tasks.done()
    alice.tasks.drop("t001")
    for id, status in (("t000", "done"), ("t001", "dropped")):
        with fails("refused", f"already {status}"):
            bob.tasks.take(id)
    assert bob.tasks.next(take=True).task.id == "t002"
    pull(bob, alice)
    assert (bob.tasks.backlog().tasks, bob.doctor().ok) == ([], True)


def test_an_end_holds_after_the_stream_has_dropped_it(pair, server):
    alice, bob = pair
    alice.tasks.done("t000")
    server.client.xtrim(server.names("lessons")[0], 0, approximate=False)
    assert bob.tasks.next(take=True).task.id == "t001"


def test_a_take_gets_a_task_with_its_subtasks_and_leaves_those_that_another_has(team, server):
    planner = team.repo.open()
    parent = planner.tasks.add("Export", backlog=True).id
    first, second = (planner.tasks.add(title, parent=parent).id for title in ("Write it", "Test it"))
    team.repo.commit()
    team.use(server.url())
    alice, bob = team.member("alice"), team.member("bob")
    alice.tasks.take(first)
    bob.tasks.take(parent)
    assert ids(bob.tasks.list().tasks) == [parent, second]
    with fails("taken", "bob@main"):
        alice.tasks.take(second)


def test_any_command_of_the_holder_renews_its_lease_and_a_viewer_does_not(team, server, clock):
    team.configure('[bubble]\nlease = "1h"', max_age="1d")
    team.add_tasks(1)
    team.use(server.url())
    alice = team.member("alice", clock=clock)
    alice.tasks.start("t000")
    (lease,) = server.names("lease:")
    for work in (lambda: alice.turns.add("Working"), lambda: alice.recall("anything")):
        server.client.pexpire(lease, 60_000)
        clock.advance(minutes=20)
        alice.browse()
        alice.live.status()
        assert server.client.pttl(lease) <= 60_000
        work()
        assert server.client.pttl(lease) > 3_000_000


def test_a_holder_that_lost_its_lease_is_told_and_the_next_one_gets_its_attempts(team, server):
    team.configure('[bubble]\nlease = "0.3s"')
    team.add_tasks(1)
    team.use(server.url())
    alice, bob = team.member("alice", branch="topic"), team.member("bob")
    bob.project.configure('[bubble]\nlease = "1h"')
    alice.tasks.start("t000")
    alice.tasks.fail(error="KeyError: 'user'", tried="a default")
    eventually(lambda: not server.names("lease:"))
    assert [each["tried"] for each in bob.tasks.next(take=True).task.attempts] == ["a default"]
    assert "now held by bob@main" in alice.brief().text
    with fails("taken", "was lost, and it is now held by bob@main"):
        alice.tasks.done()
    assert alice.tasks.list().tasks == []
    bob.tasks.done()


def test_a_holder_is_told_of_a_task_that_was_finished_behind_its_back(pair, server):
    alice, bob = pair
    alice.tasks.start("t000")
    server.client.delete(*server.names("lease:"))
    bob.tasks.start("t000")
    bob.tasks.done()
    listed = alice.tasks.list()
    assert (listed.tasks, ["already done elsewhere" in each for each in listed.warnings]) == ([], [True])


def test_a_copied_checkout_is_another_holder(pair, tmp_path):
    alice, _ = pair
    alice.live.sync()
    twin = Project(shutil.copytree(alice.project.path, tmp_path / "twin")).open(agent="alice")
    alice.tasks.take("t000")
    with fails("taken"):
        twin.tasks.take("t000")


def test_an_end_that_a_crash_kept_out_of_the_outbox_is_sent_before_the_lease_is_given_back(pair, team, server):
    alice, bob = pair
    alice.tasks.start("t000")
    team.use("")
    alice.tasks.done()
    team.use(server.url())
    alice.live.sync()
    with fails("refused", "already done"):
        bob.tasks.take("t000")


def test_status_and_the_overview_show_who_works_on_what(pair):
    alice, bob = pair
    alice.tasks.take("t001")
    alice.tasks.start("t002")
    bob.live.sync()
    status = bob.project.json("live", "status")
    seen = {(each["agent"], each["branch"], each["task"] and each["task"]["id"]) for each in status["agents"]}
    assert (status["connected"], status["outbox"]) == (True, 0)
    assert seen == {("alice", "topic", "t002"), ("bob", "main", None)}
    assert "alice@topic  t002  Task 2" in bob.project.run("live", "status").out
    assert [each.task.title for each in bob.overview().remote_agents] == ["Task 2"]


def test_an_agent_carries_on_from_one_on_another_machine(pair, server):
    alice, bob = pair
    alice.tasks.start("t000")
    own = alice.tasks.add("Only in her Bubble").id
    alice.turns.add("A private remark")
    alice.notes.add("A private note")
    alice.sessions.save(next="Write the tests")
    held = bob.sessions.resume(from_agent="alice")
    assert (held.next, held.restored, len(held.warnings)) == ("Write the tests", [], 2)
    alice.sessions.end(next="Document it")
    assert "private" not in server.values()
    assert "Document it" in [each.next for each in bob.sessions.list().sessions]
    resumed = bob.sessions.resume(from_agent="alice@topic")
    assert (resumed.next, resumed.restored) == ("Document it", ["t000", own])
    with fails("taken", "bob@main"):
        alice.tasks.take(own)
    server.kill()
    assert "Next: Document it" in bob.brief().text


def test_the_tasks_of_an_agent_that_died_without_saving_can_be_resumed(pair, server):
    alice, bob = pair
    task = alice.tasks.add("Never stored").id
    alice.tasks.start(task)
    server.client.delete(*server.names("lease:"))
    assert bob.sessions.resume(from_agent="alice").restored == [task]
    assert bob.tasks.list().current == task
    assert "was lost" in alice.tasks.list().warnings[0]
    assert alice.show(task).records[0].layer == "gravel"


def test_a_task_that_was_never_stored_and_has_ended_is_not_resumed(pair):
    alice, bob = pair
    task = alice.tasks.add("Never stored").id
    assert bob.sessions.resume(from_agent="alice").restored == []
    alice.tasks.done(task)
    assert bob.sessions.resume(from_agent="alice@topic").restored == []


def test_a_lease_outlives_an_erasure_elsewhere_and_a_move_of_the_folder(pair, team, tmp_path):
    alice, bob = pair
    alice.tasks.start("t000")
    bob.erase("t000")
    moved = Project(alice.project.path.rename(tmp_path / "moved")).open(agent="alice")
    assert (moved.tasks.list().current, moved.warnings) == ("t000", [])
    with fails("taken", "alice@topic"):
        team.member("carol").tasks.take("t000")
