import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.agents.hooks.hooked import Harness
from tests.project import holders
from tests.store.sandbox import in_sandbox

OFF = {"GOLDENFISH_OFF": "1"}


class Session(Harness):
    """Claude Code, with its transcript where `reflect --history` finds it."""

    def __init__(self, project, session="s1"):
        super().__init__(project, "claude-code", session)
        self.transcript = Path.home() / ".claude" / "projects" / "any" / f"{session}.jsonl"
        self.transcript.parent.mkdir(parents=True, exist_ok=True)

    def say(self, text, **fields):
        line = {"type": "user", "uuid": text, "sessionId": self.session, "cwd": str(self.project.path), **fields}
        with open(self.transcript, "a") as file:
            file.write(json.dumps(line | {"message": {"role": "user", "content": text}}) + "\n")


def stored(project):
    project.open().reflect(history=True)
    assert holders(project, "payroll") == []
    return sorted(turn.text for turn in project.open().list(kind="turn").records)


@pytest.mark.parametrize("events", [(), ("Stop",), ("Stop", "SessionEnd", "SessionStart")])
@pytest.mark.parametrize("has_hooks", [True, False])
def test_a_session_that_spans_off_and_on_loses_only_what_lay_between(repo, events, has_hooks):
    session = Session(repo.worktree("topic"))
    send = session.send if has_hooks else lambda _: None
    send("SessionStart")
    session.say("before")
    assert [repo.open().off().changed for _ in range(2)] == [True, False]
    session.say("the payroll")
    assert [send(event) for event in events] == [None] * len(events)
    assert stored(repo) == ["before"]
    repo.open().on()
    session.say("after")
    send("Stop")
    assert stored(repo) == ["after", "before"]


def test_hooks_say_nothing_while_off_and_the_doctor_says_why(repo):
    repo.open().learn.fact("Releases wait for review", pinned=True)
    session = Harness(repo, "cursor")  # whose transcripts no search finds, and have no times
    repo.run("off")
    session.say("the payroll")
    assert session.send("SessionStart") is None
    assert "off" in [each.code for each in repo.open().doctor().advice]
    repo.run("on")
    session.say("after")
    session.send("Stop")
    assert stored(repo) == ["after"]
    assert "review" in session.send("SessionStart")


@pytest.mark.parametrize("is_resumed", [True, False])
def test_a_session_with_the_variable_is_never_read_though_it_was_killed(repo, is_resumed):
    session, other = Session(repo), Session(repo, "s2")
    assert session.send("SessionStart", env=OFF, source="startup") is None
    session.say("the payroll")
    other.say("beside it")
    if is_resumed:
        session.send("SessionStart", source="resume")
        session.say("resumed")
        session.send("Stop")
    assert stored(repo) == ["beside it", "resumed"][: 1 + is_resumed]


@pytest.mark.parametrize("by_variable", [True, False])
def test_a_fork_does_not_bring_the_words_in(repo, by_variable):
    session, fork = Session(repo), Session(repo, "fork")
    if by_variable:
        session.send("SessionStart", env=OFF)
    else:
        repo.open().off()
    said_at = datetime.now(UTC).isoformat()
    repo.open().on()
    fork.say("the payroll", timestamp=said_at, forkedFrom={"sessionId": "s1"})
    fork.say("its own", timestamp=datetime.now(UTC).isoformat())
    fork.send("Stop")
    assert stored(repo) == ["its own"]


def test_the_words_stay_unread_after_an_uninstall_and_a_new_start(repo):
    repo.open().off()
    Session(repo).say("the payroll")
    repo.open().uninstall(store=True)
    assert stored(repo.init()) == []


def test_it_switches_off_where_git_is_read_only_and_the_next_hook_tells_the_other_worktrees(repo):
    session, linked = Session(repo), repo.worktree("topic")
    session.say("before")
    in_sandbox(repo, "off")
    assert ("Hooks are off" in repo.run("status").out, repo.git("status", "--porcelain")) == (True, "")
    session.say("the payroll")
    session.send("Stop")
    assert "still off" in in_sandbox(repo, "on", status=1).err
    assert linked.open().on().changed
    session.say("after")
    assert stored(repo) == ["after", "before"]
