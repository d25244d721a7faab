"""Windows neither replaces nor deletes a file that some process has open. Readers and writers must still get on."""

import os
import threading
from contextlib import ExitStack

from goldenfish.search.index.cache import load_manifest
from goldenfish.store import disk
from tests.project import fails, found, holders, ids
from tests.wine import crowd

DECISIONS = "castle/architecture_decision_log.md"
SECRET = "The zanzibarite vault opens at dawn"


def index_folders(project):
    return [path.name for path in (project.store / ".cache/index").iterdir() if path.is_dir()]


def holders_beside_readers(project, text):
    """The readers are building a new index, so a file may have gone by the time that it is read."""
    paths = [os.path.join(folder, name) for folder, _, names in os.walk(project.store) for name in names]
    return [path for path in paths if not path.endswith("lock") and text in (disk.read(path) or b"")]


def test_writers_beside_readers_lose_nothing(project):
    memory = project.open()
    first = memory.learn.fact("The first walrus").id
    with crowd.readers(project), ExitStack() as stack:
        writers = [stack.enter_context(crowd.process("writer", project, name)) for name in ("a", "b", "c")]
        for writer in writers:
            print("go", file=writer.stdin, flush=True)
        written = [id for writer in writers for id in crowd.finish(writer)]
    assert len(written) == 36
    assert sorted(ids(memory.list().records)) == sorted([first, *written])
    assert (memory.doctor().ok, list(project.store.rglob(".tmp-*"))) == (True, [])


def test_the_index_is_rebuilt_beside_readers(project):
    memory = project.open()
    written = []
    with crowd.readers(project):
        for number in range(8):
            written.append(memory.learn.decision(f"walrus {number}").id)
            disk.remove(str(project.store / ".cache/index/meta.json"))
            assert sorted(found(memory, "walrus", limit=100)) == sorted(written)
    assert memory.doctor().ok


def test_erase_beside_readers_leaves_no_copy(project):
    memory = project.open()
    walrus = memory.learn.fact("A walrus").id
    with crowd.readers(project):
        for number, learn in enumerate([memory.learn.fact, memory.learn.decision] * 3):
            id = learn(f"{SECRET} on day {number}").id
            assert found(memory, "zanzibarite") == [id]
            memory.erase(id)
            assert holders_beside_readers(project, b"zanzibar") == []
    assert found(memory, "walrus") == [walrus]


def test_a_process_that_is_between_calls_keeps_nothing_open(project, memory):
    id = memory.learn.fact(SECRET).id
    with crowd.process("idler", project):
        project.run("erase", id, "--yes")
        assert holders(project, "zanzibar") == []


def test_erase_fails_for_as_long_as_a_reader_keeps_the_text_in_the_cache(project, memory, monkeypatch):
    monkeypatch.setattr(disk, "LOCK_SECONDS", 0.2)
    id = memory.learn.fact(SECRET).id
    with crowd.process("index holder", project):
        for _ in range(2):
            with fails("busy", "still holds the old text"):
                memory.erase(id)
        assert (found(memory, "zanzibarite"), holders(project, "zanzibar") != []) == ([], True)
    memory.erase(id)
    assert holders(project, "zanzibar") == []


def test_an_old_index_that_is_still_open_does_not_stop_a_rebuild_and_goes_with_the_next(project, memory):
    id, cache = memory.learn.fact("A walrus").id, project.store / ".cache/index"
    with crowd.process("index holder", project):
        (old,) = index_folders(project)
        (cache / "meta.json").unlink()
        assert found(memory, "walrus") == [id]
        assert load_manifest(str(cache)).generation != old
    (cache / "meta.json").unlink()
    assert (found(memory, "walrus"), len(index_folders(project))) == ([id], 1)


def test_a_rewrite_waits_for_a_reader_and_keeps_what_was_added_meanwhile(project, memory):
    memory.learn.decision("First")
    with open(project.store / DECISIONS, "ab") as editor:

        def add_and_close():
            editor.write(b"\n## By hand\n")
            editor.close()

        threading.Timer(1.0, add_and_close).start()
        memory.learn.decision("Second")
    assert {record.title for record in memory.list().records} == {"First", "By hand", "Second"}


def test_a_file_that_stays_open_is_named_and_stays_whole(project, memory, monkeypatch):
    monkeypatch.setattr(disk, "IN_USE_SECONDS", 0.1)
    memory.learn.decision("First")
    before, path = project.files(), project.store / DECISIONS
    with open(path), fails("io_error", f"{path}: Access denied; another program may have it open"):
        memory.learn.decision("Second")
    assert project.files() == before
