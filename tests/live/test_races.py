"""Processes in separate clones, all at once."""

import subprocess
import sys

import pytest

from tests.live.servers import DURABLE, HOST, eventually, free_port
from tests.project import fails, found

pytestmark = pytest.mark.long

# It takes tasks until none is left, and prints each take once it has been acknowledged.
WORKER = """
import sys, time
from goldenfish import GoldenfishError, Memory

def patiently(call):
    for _ in range(300):
        try:
            return call()
        except GoldenfishError as error:
            assert error.code in ("busy", "live_unavailable"), error
            time.sleep(0.1)
    sys.exit("the server never came back")

memory = Memory.open(".", agent=sys.argv[1])
while task := patiently(lambda: memory.tasks.next(take=True).task):
    print(task.id, flush=True)
    if sys.argv[2] == "learns":
        patiently(lambda: memory.learn.fact(f"Lesson from {task.id}"))
    patiently(lambda: memory.tasks.done(task.id))
"""


def start_workers(members, each, learns=""):
    return [
        subprocess.Popen(
            [sys.executable, "-c", WORKER, f"worker-{number}", learns], cwd=member.project.path, stdout=subprocess.PIPE
        )
        for member in members
        for number in range(each)
    ]


def takes_of(workers):
    taken = [worker.communicate(timeout=600)[0].decode().split() for worker in workers]
    assert [worker.returncode for worker in workers] == [0] * len(workers)
    return sorted(id for ids in taken for id in ids)


@pytest.mark.parametrize("topology", ["standalone", "cluster"])
def test_sixteen_processes_in_eight_clones_take_each_of_200_tasks_once(team, servers, topology):
    team.configure("", max_age="30s")
    team.add_tasks(200)
    team.use(servers.start().url() if topology == "standalone" else servers.cluster()[1])
    members = [team.member(f"clone{number}") for number in range(8)]
    assert takes_of(start_workers(members, each=2)) == team.tasks


def run_through(team, server, disaster):
    members = [team.member(f"clone{number}") for number in range(3)]
    workers = start_workers(members, each=1, learns="learns")
    eventually(lambda: server.names("lessons") and server.client.xlen(server.names("lessons")[0]) > 10)
    disaster()
    assert takes_of(workers) == team.tasks
    for member in members:
        assert member.live.sync().outbox == 0
    assert len(found(team.member("newcomer"), "lesson", limit=100)) == len(team.tasks)


def test_killing_the_server_mid_run_loses_no_lesson_and_gives_no_take_twice(team, servers):
    server = servers.start(*DURABLE)
    team.add_tasks(30)
    team.use(server.url())
    run_through(team, server, server.restart)


def test_a_failover_under_sentinel_loses_no_lesson_and_gives_no_take_twice(team, servers):
    primary = servers.start()
    replica = servers.replica_of(primary)
    team.add_tasks(30)
    team.use(servers.sentinel_for(primary)[1])
    run_through(team, primary, primary.kill)
    assert replica.client.info("replication")["role"] == "master"


def test_a_take_that_no_replica_confirms_is_refused_and_given_back(team, servers):
    primary = servers.start()
    replica = servers.replica_of(primary)
    team.add_tasks(1)
    team.use(primary.url())
    alice, bob = team.member("alice"), team.member("bob")
    replica.freeze()
    with fails("live_unavailable", "no replica confirmed"):
        alice.tasks.take("t000")
    replica.thaw()
    assert (alice.tasks.list().tasks, bob.tasks.take("t000").id) == ([], "t000")


def test_a_cluster_is_found_through_any_node_by_a_confined_user(team, servers):
    nodes, url = servers.cluster()
    team.use(url)
    alice, bob = team.member("alice"), team.member("bob")
    for node in nodes:
        node.client.execute_command(*alice.live.acl("ci", role="writer").command.split(), ">secret")
    for node in nodes:
        team.use(f"redis+cluster://ci:secret@{HOST}:{node.port}?project=shop")
        id = alice.notes.add(f"Through {node.port}", shared=True, tags=["ops"]).id
        assert found(bob, str(node.port)) == [id]
    team.use(url.replace("://", f"://{HOST}:{free_port()},"))
    assert (bob.live.sync().connected, bob.doctor().ok, sum(bool(node.names()) for node in nodes)) == (True, True, 1)
