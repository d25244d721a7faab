"""Building the index: in steps, beside other processes, and never in a hook's time."""

import time

import pytest

from goldenfish import Memory
from goldenfish.agents.handoffs.choosing import find_handoffs
from goldenfish.core.caller import Caller
from goldenfish.protocol.brief.writing import write_brief
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.index import writing
from goldenfish.search.index.cache import load_manifest
from goldenfish.search.origins import OwnFiles
from goldenfish.store import disk
from tests.project import fails, found, ids

FACTS = "castle/facts.jsonl"


def fill(project, count):
    project.append(FACTS, "".join(f'{{"id":"r{n}","text":"service svc{n}x has port {n}"}}\n' for n in range(count)))


@pytest.mark.slow
def test_a_cache_that_is_deleted_and_rebuilt_during_a_rebuild_does_not_double_the_index(repo):
    fill(repo, 1500)
    repo.commit()
    interruptions = []

    def clean_and_recall(_):
        if not interruptions:
            interruptions.append(repo.git("clean", "-fdxq"))
            assert len(repo.json("recall", "svc7x")["hits"]) > 0

    assert len(Memory(Caller(str(repo.store), progress=clean_and_recall)).list().records) == 1500
    assert (len(interruptions), repo.open().consolidate().merged, len(repo.open().list(kind="fact").records)) == (
        1,
        [],
        1500,
    )


@pytest.mark.slow
def test_a_rebuild_that_is_cut_short_carries_on_from_its_last_step(project, monkeypatch):
    monkeypatch.setattr(writing, "STEP_BLOCKS", 700)
    fill(project, 2300)
    reports = []

    def stop_at_the_second(message):
        reports.append(message)
        if len(reports) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Memory(Caller(str(project.store), progress=stop_at_the_second)).list()
    assert reports == ["Indexing: 1,000 records", "Indexing: 2,000 records"]
    before = load_manifest(str(project.store / ".cache/index"))
    assert 1400 <= before.records < 2000
    assert len(project.open().list().records) == 2300
    assert load_manifest(str(project.store / ".cache/index")).generation == before.generation


def wait_for_builder(project, records):
    deadline = time.monotonic() + 60
    while not (manifest := load_manifest(str(project.store / ".cache/index"))) or manifest.records < records:
        assert time.monotonic() < deadline
        time.sleep(0.02)
    with disk.locked(str(project.store / ".cache/builder.lock"), timeout=60):
        pass


def test_a_hurried_caller_skims_the_essentials_and_leaves_a_large_index_to_another_process(project, memory):
    kept, unpinned, erased = (
        memory.learn.fact(f"Rule {name}", pinned=True).id for name in ("kept", "unpinned", "erased")
    )
    memory.learn.decision("Rule decided", pinned=True)
    memory.erase(erased)
    goal = memory.tasks.add("Export invoices", backlog=True).id
    memory.tasks.start(memory.tasks.add("Write the exporter", parent=goal).id)
    memory.sessions.save(next="Find the package")
    memory.edit(unpinned, {"pinned": False})
    fill(project, 3000)
    disk.remove_folder(project.store / ".cache")

    workspace = Workspace(Caller(str(project.store), timeout=1))
    with fails("busy"):
        write_brief(workspace, find_handoffs(workspace), None, [], 2000)
    workspace.read_essentials_only()
    brief = write_brief(workspace, find_handoffs(workspace), None, [], 2000)[0]
    assert all(
        text in brief for text in (kept, "Rule decided", "Export invoices", "Write the exporter", "Find the package")
    )
    assert not any(text in brief for text in (unpinned, erased))

    wait_for_builder(project, 3000)
    assert Workspace(Caller(str(project.store), timeout=1)).stored.get("r7")


def test_a_hurried_caller_indexes_a_small_store_by_itself(project):
    fill(project, 50)
    assert Workspace(Caller(str(project.store), timeout=1)).stored.get("r7")
    assert not (project.store / ".cache/builder.lock").exists()


def freeze_the_index(project, memory, monkeypatch):
    """From now on the index takes itself to be up to date, whatever happens to the files."""
    time.sleep(0.03)
    memory.list()
    signatures = load_manifest(str(project.store / ".cache/index")).signatures
    monkeypatch.setattr(OwnFiles, "signatures", lambda _: signatures)


@pytest.mark.parametrize("step", ["consolidate", "erase"])
def test_nothing_is_destroyed_on_the_word_of_an_index_that_is_wrong(project, memory, monkeypatch, step):
    first, second = memory.learn.fact("Run the tests first.").id, memory.learn.fact("run tests first").id
    copy = memory.learn.fact("Run the tests first.", scope="other").id
    with monkeypatch.context() as frozen:
        freeze_the_index(project, memory, frozen)
        project.replace(FACTS, "run tests first", "feed the walrus")
        project.replace(
            FACTS,
            'first.","rev":1,"created_at":"' + memory.show(copy).records[0].created_at,
            'last.","rev":1,"created_at":"2026-01-01',
        )
        before = project.files()
        with fails("busy", "no longer agree"):
            memory.consolidate() if step == "consolidate" else memory.erase(first)
    assert project.files() == before
    assert (found(memory, "walrus"), set(ids(memory.list().records))) == ([second], {first, second, copy})


def test_an_index_of_records_whose_revisions_lie_far_apart_is_built_once(project, memory, monkeypatch):
    monkeypatch.setattr(writing, "STEP_BLOCKS", 100)
    for _ in range(2):
        fill(project, 200)
    assert len(memory.list().records) == 200
    generation = load_manifest(str(project.store / ".cache/index")).generation
    assert found(memory, "walrus") == [] and memory.learn.fact("walrus").id in found(memory, "walrus")
    assert load_manifest(str(project.store / ".cache/index")).generation == generation
