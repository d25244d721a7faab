"""One writer at a time, whatever is deleted, and no writer refused while others are getting on."""

import os
import threading
import time

import pytest

from goldenfish.core.caller import Caller
from goldenfish.protocol.flows.input import taking
from goldenfish.protocol.workspace import Workspace
from goldenfish.store import disk
from tests.project import fails, found


@pytest.fixture(autouse=True)
def short_timeout(monkeypatch):
    monkeypatch.setattr(disk, "LOCK_SECONDS", 0.05)


def test_git_clean_does_not_let_a_second_writer_in(repo):
    with Workspace(Caller(str(repo.store))).writing():
        repo.git("clean", "-fdxq")
        with fails("busy"):
            repo.open().learn.fact("too early")
    assert repo.open().learn.fact("in turn").created


def test_a_waiter_takes_the_lock_file_that_is_there_and_not_a_deleted_one(tmp_path):
    path = str(tmp_path / "lock")
    deletion = threading.Timer(0.05, os.unlink, [path])
    with disk.locked(path) as first_is_there:
        deletion.start()
        with disk.locked(path, timeout=30) as second_is_there:
            assert (first_is_there(), second_is_there()) == (False, True)


@pytest.mark.slow
def test_a_writer_outwaits_its_limit_while_the_holder_is_building_the_index(project, memory, monkeypatch):
    monkeypatch.setattr(disk, "LOCK_SECONDS", 1.0)
    holder, has_lock = Workspace(Caller(str(project.store))), threading.Event()

    def build():
        with holder.writing():
            has_lock.set()
            for count in range(30):
                holder.store.heartbeat.beat(f"Indexing: {count} records")
                time.sleep(0.05)

    builder = threading.Thread(target=build)
    builder.start()
    has_lock.wait()
    id = memory.learn.fact("walrus").id
    builder.join()
    assert found(memory, "walrus") == [id]


@pytest.mark.slow
@pytest.mark.parametrize("lock", ["writing", "taking"])
def test_a_writer_outwaits_its_limit_while_the_lock_keeps_changing_hands(repo, monkeypatch, lock):
    task = repo.open().tasks.add("Shared", backlog=True).id
    repo.commit()
    theirs, holding = (repo, Workspace.writing) if lock == "writing" else (repo.worktree("topic"), taking)
    contested = str(repo.private if lock == "writing" else repo.path / ".git")
    monkeypatch.setattr(disk, "LOCK_SECONDS", 1.0)

    def take_turns():
        for _ in range(10):
            with holding(Workspace(Caller(str(theirs.store)))):
                time.sleep(0.05)
            time.sleep(0.02)

    rivals, try_to_lock = [threading.Thread(target=take_turns) for _ in range(3)], disk._try_to_lock

    def lose_to_the_rivals(path, folder):
        is_ours = threading.current_thread() not in rivals and path == contested
        return None if is_ours and any(rival.is_alive() for rival in rivals) else try_to_lock(path, folder)

    monkeypatch.setattr(disk, "_try_to_lock", lose_to_the_rivals)
    for rival in rivals:
        rival.start()
    assert repo.open().tasks.next(take=True).task.id == task
    assert not any(rival.is_alive() for rival in rivals)
