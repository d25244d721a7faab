"""Git takes none of our locks, and may write a file at any moment of our own write."""

import os
import threading
import time

import pytest

from tests.project import fails, found, ids

LOG = "castle/architecture_decision_log.md"


def after_our_next_fsync(monkeypatch, action):
    """That is after a replacement has been written and before it is put in place, or just after an append."""
    real = os.fsync

    def fsync(descriptor):
        monkeypatch.setattr(os, "fsync", real)
        real(descriptor)
        action()

    monkeypatch.setattr(os, "fsync", fsync)


def backlog_task(memory, title):
    return memory.tasks.add(title, backlog=True)


def decision(memory, title):
    return memory.learn.decision(title)


@pytest.mark.parametrize("write", [decision, backlog_task])
@pytest.mark.parametrize("ours", ["add", "edit"])
def test_a_pull_during_a_rewrite_loses_neither_side(repo, monkeypatch, write, ours):
    first = write(repo.open(), "First").id
    repo.commit()
    mate = repo.clone("mate")
    theirs = write(mate.open(), "From a teammate").id
    mate.commit()
    after_our_next_fsync(monkeypatch, lambda: repo.git("pull", "-q", "--ff-only", mate.path))
    mine = write(repo.open(), "Mine").id if ours == "add" else repo.open().edit(first, {"title": "Mine"}).id
    titles = {record.id: record.title for record in repo.open().list().records}
    assert titles == {first: "First", theirs: "From a teammate"} | {mine: "Mine"}
    assert not list(repo.store.rglob(".tmp-*"))


def test_a_pull_during_a_fold_loses_neither_side(repo, monkeypatch):
    repo.git("switch", "-qc", "topic")
    journaled = decision(repo.open(), "On a branch").id
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "topic")
    repo.open().consolidate()
    repo.commit()
    mate = repo.clone("mate")
    theirs = decision(mate.open(), "From a teammate").id
    mate.commit()
    after_our_next_fsync(monkeypatch, lambda: repo.git("pull", "-q", "--ff-only", mate.path))
    assert len(repo.open().consolidate(fold=True).folded) == 1
    assert ids(repo.open().list(kind="decision").records) == [journaled, theirs]


def test_an_append_to_a_file_that_git_then_replaces_is_made_again(repo, monkeypatch):
    after_our_next_fsync(monkeypatch, lambda: repo.git("checkout", "--", ".memory/castle/facts.jsonl"))
    id = repo.open().learn.fact("walrus").id
    assert found(repo.open(), "walrus") == [id]


def test_a_write_waits_while_git_has_deleted_a_file_and_not_yet_written_the_new_one(repo):
    first = decision(repo.open(), "First").id
    whole, lock = (repo.store / LOG).read_bytes(), repo.path / ".git/index.lock"
    lock.touch()
    (repo.store / LOG).unlink()

    def finish_checkout():
        time.sleep(0.2)
        (repo.store / LOG).write_bytes(whole)
        lock.unlink()

    git = threading.Thread(target=finish_checkout)
    git.start()
    second = decision(repo.open(), "Second").id
    git.join()
    assert ids(repo.open().list().records) == [first, second]


def test_a_lock_that_git_left_long_ago_stops_nothing(repo):
    lock = repo.path / ".git/index.lock"
    lock.touch()
    os.utime(lock, (0, 0))
    assert decision(repo.open(), "First").created


def test_a_file_that_never_stops_changing_is_left_as_it_is(project, memory, monkeypatch):
    real = os.fsync

    def fsync(descriptor):
        real(descriptor)
        project.append(LOG, "\nMore by hand.\n")

    monkeypatch.setattr(os, "fsync", fsync)
    with fails("busy", "keeps changing"):
        decision(memory, "Mine")
    assert "Mine" not in (project.store / LOG).read_text()
