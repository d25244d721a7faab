import pytest

from tests.project import ids

REFUSED = "Error: connect ECONNREFUSED 127.0.0.1:5432"


def test_a_query_orders_the_fixes_that_match_a_log(memory):
    docker = memory.learn.fix("In docker", error=REFUSED, solution="Name the service as the host").id
    laptop = memory.learn.fix("On a laptop", error=REFUSED, solution="Start postgres").id
    assert ids(memory.recall("docker", error=REFUSED).hits) == [docker, laptop]
    assert ids(memory.recall("laptop", error=REFUSED).hits) == [laptop, docker]
    assert set(ids(memory.recall("walrus", error=REFUSED).hits)) == {docker, laptop}


def test_a_query_never_makes_a_match_or_lifts_a_similar_one_over_an_exact_one(memory):
    memory.learn.fix("Docker is out of space", error="write /var/lib/docker/tmp: no space left on device")
    similar = memory.learn.fix("In docker", error="ECONNREFUSED").id
    exact = memory.learn.fix("On a laptop", error=REFUSED).id
    assert ids(memory.recall("docker", error=REFUSED).hits) == [exact, similar]
    assert memory.recall("docker", error="KeyError: 'tusk'").hits == []


def test_a_query_picks_its_fix_out_of_very_many_that_match(project, memory):
    rows = [{"kind": "fix", "title": f"Database {n}", "error": REFUSED} for n in range(100)]
    memory.import_file(project.write("rows.jsonl", rows))
    wanted = memory.learn.fix("Tunnel", error=REFUSED, solution="Open the tunnel to the bastion first. " * 20).id
    assert memory.recall("bastion", error=REFUSED).hits[0].id == wanted


def test_explain_shows_the_lines_that_matched(project, memory):
    memory.learn.fix("No yaml", error="No module named 'yaml'")
    log = "collecting\nE   ModuleNotFoundError: No module named 'yaml'\n"
    (hit,) = project.json("recall", "--error", "-", "--explain", feed=log)["hits"]
    assert list(hit["explain"]) == ["signals", "factors", "lines"]
    assert hit["explain"]["lines"] == [{"log": log.splitlines()[1], "stored": "No module named 'yaml'"}]
    assert "stored: No module named 'yaml'" in project.run("recall", "--error", "-", "--explain", feed=log).out


def test_a_heading_is_found_by_a_log_that_holds_it(memory):
    id = memory.learn.fix("the till drawer is still open", solution="Close it").id
    log = "counting coins\nnotice - the till drawer is still open - giving up\nKeyError: 'float'\n"
    assert ids(memory.recall(error=log).hits) == [id]


@pytest.mark.parametrize("name", ["HTTPError", "httpx.HTTPStatusError", "HttpException"])
def test_an_exception_whose_name_starts_like_a_link_is_a_failure(memory, name):
    memory.learn.fix("Expired token", error="401 Unauthorized", solution="Log in again")
    assert [hit.title for hit in memory.recall(error=f"{name}: 401 Unauthorized").hits] == ["Expired token"]
    assert not memory.recall(error=f"{name}: 403 Forbidden").hits
