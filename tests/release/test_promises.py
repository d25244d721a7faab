"""The two promises. To break the first on purpose, take the name out of contract.json and say so in the changelog."""

import json
import shutil

import pytest

import goldenfish
from goldenfish.core.records.kinds import KINDS
from tests.project import Project, found
from tests.release import scenario


@pytest.mark.executable
@pytest.mark.slow
def test_every_name_flag_and_json_key_that_a_release_documented_is_still_there(tmp_path):
    project = Project(tmp_path / "project")
    current = scenario.play(project) | scenario.names(project.open())
    assert scenario.pinned() - current == set()


def test_only_four_names_are_public():
    assert sorted(goldenfish.__all__) == dir(goldenfish) == ["Context", "GoldenfishError", "Memory", "Message"]


@pytest.mark.parametrize("released", sorted(scenario.HERE.glob("format-?")), ids=lambda path: path.name)
def test_a_released_store_opens_whole(released, tmp_path):
    project = Project(tmp_path / "project")
    shutil.copytree(released / "store", project.store)
    project.write("app.py", "port = 8080\n")
    memory = project.open()
    expected = [json.loads(line) for line in (released / "records.jsonl").read_text(encoding="utf-8").splitlines()]
    assert {record["kind"] for record in expected} == set(KINDS)
    assert sorted(map(canonical, memory.export().records)) == sorted(map(canonical, expected))
    assert memory.warnings == []
    assert [record.flags for record in memory.list().records if record.flags] == []
    assert "Next: Review" in memory.brief().text
    assert len(found(memory, "ログイン", kind="turn")) == 1
    assert memory.tasks.done(lesson="It still works").learned


def canonical(record):
    return json.dumps(record, sort_keys=True)
