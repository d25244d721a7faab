import os

import pytest

from tests.live.servers import PROGRAM, Servers
from tests.live.team import Team


@pytest.fixture
def servers(tmp_path):
    if not PROGRAM:
        reason = "neither redis-server nor valkey-server is installed"
        pytest.fail(reason) if os.environ.get("REQUIRE_REDIS") else pytest.skip(reason)
    with Servers(tmp_path / "servers") as servers:
        yield servers


@pytest.fixture
def server(servers):
    return servers.start()


@pytest.fixture
def team(repo, monkeypatch):
    """It has no live store until `use` gives it one."""
    # A busy machine must not look like a slow server. The programs that a test starts keep the real limit.
    monkeypatch.setattr("goldenfish.live.client.READ_SECONDS", 10)
    monkeypatch.setattr("goldenfish.live.client.WRITE_SECONDS", 10)
    return Team(repo, monkeypatch)


@pytest.fixture
def pair(team, server):
    """Alice on a branch of one clone and Bob on the trunk of another, with three tasks in the backlog."""
    team.add_tasks(3)
    team.use(server.url())
    return team.member("alice", branch="topic"), team.member("bob")
