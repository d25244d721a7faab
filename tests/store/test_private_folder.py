"""What hooks gather is the clone's, and stays out of git, of packages and of other projects."""

import json
import os
import shutil
import stat

import pytest

from goldenfish.core.caller import Caller
from goldenfish.protocol.workspace import Workspace
from goldenfish.store import disk
from goldenfish.store.erasures import note_erasure
from goldenfish.store.state import KINDS
from tests.agents.hooks.transcribed import Agent, section
from tests.project import Project, fails, found, holders, ids, kind_of, one
from tests.store.sandbox import in_sandbox

SAID = "Export the payroll of the Osaka branch for the auditors"
MISSING = "Error: Cannot find module 'left-pad'"


def work(project, request=SAID, session="s1"):
    agent = Agent(project, session)
    agent.start()
    agent.say(request)
    agent.shell("npm test", MISSING, failed=True)
    agent.shell("npm install", "added 1 package")
    agent.shell("npm test", "12 passed")
    agent.reply("It is exported.")
    agent.end()
    return agent


def in_checkout(project, text):
    files = (path for path in project.path.rglob("*") if path.is_file() and ".git" not in path.parts)
    return [path for path in files if text.encode() in path.read_bytes()]


def test_it_outlives_its_worktree_and_a_clean_and_is_in_no_checkout(repo):
    linked = repo.worktree("topic")
    work(linked)
    assert found(linked.open(), "payroll")
    assert in_checkout(linked, "Osaka") == []
    repo.git("worktree", "remove", linked.path)
    repo.git("clean", "-fdx")
    hit = repo.open().recall("payroll auditors").hits[0]
    assert SAID in (repo.store / hit.path).read_text() == (repo.path / hit.origin.path).read_text()
    assert "npm install" in Agent(repo, "s2").fail(MISSING)
    assert in_checkout(repo, "Osaka") == []


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_only_its_owner_can_read_it(repo):
    work(repo)
    assert stat.S_IMODE(repo.private.stat().st_mode) == 0o700
    repo.private.chmod(0o755)
    assert [each.code for each in repo.open().doctor(fix=True).fixed] == ["private"]
    assert stat.S_IMODE(repo.private.stat().st_mode) == 0o700


def test_a_branch_from_before_the_store_uncovers_nothing(tmp_path):
    repo = Project(tmp_path / "repo")
    repo.git("init", "-q")
    repo.commit()
    repo.git("branch", "older")
    repo.init().commit()
    use_every_kind_of_file(repo)
    repo.commit()
    repo.git("switch", "-q", "older")
    assert repo.git("status", "--porcelain", "-uall") == ""


def use_every_kind_of_file(project):
    memory = project.open()
    work(project, "Remember this: staging is reset every Monday.")
    running = Agent(project, "s2")
    running.say(SAID)
    running.fail("OSError: the disk of the build machine is full")
    running.send("Stop")
    memory.tasks.add("Export")
    memory.tasks.next(take=True)
    memory.tasks.done()
    memory.scopes.new("billing")
    memory.turns.add("A turn that a program added")
    memory.notes.add("A note")
    memory.sessions.end(next="Round the totals")
    memory.consolidate()
    memory.import_file(project.write("notes.md", "# Ports\n\nThey start at 8000.\n"))
    memory.erase(memory.learn.fact("A slip of the pen").id)
    memory.review.reject(memory.review.list().proposals[0].id)
    memory.recall("payroll")
    project.append("castle/facts.jsonl", "torn\n")
    project.run("hook", "claude-code", feed="[]")
    memory.doctor(fix=True)


def test_every_file_is_of_a_declared_kind(repo):
    use_every_kind_of_file(repo)
    repo.open().off()
    names = repo.files(cache=True)
    assert [name for name in names if not kind_of(name)] == []
    assert len({kind_of(name) for name in names}) > 0.75 * sum(kind.place != "user" for kind in KINDS)
    tracked = set(repo.git("ls-files", "-co", "--exclude-standard", ".memory").replace(".memory/", "").split("\n"))
    assert tracked == {name for name in names if kind_of(name).place == "tracked"}


def test_a_running_session_in_another_worktree_is_neither_the_last_nor_a_neighbour(repo):
    other = Agent(repo.worktree("topic"), "other")
    other.start()
    other.say(SAID)
    other.send("Stop")
    assert "Osaka" not in Agent(repo).start()


def test_each_store_of_a_monorepo_has_its_own(repo):
    package = Project(repo.path / "packages" / "billing").init()
    work(package)
    assert (bool(found(package.open(), "Osaka")), found(repo.open(), "Osaka")) == (True, [])


def test_a_session_that_moves_leaves_its_words_behind_and_ends_at_home(repo, tmp_path):
    library = Project(tmp_path / "library").init()
    library.open().learn.fix("Missing module", error=MISSING, solution="Run yarn")
    agent = Agent(repo)
    agent.start()
    agent.say(SAID)
    agent.project = library
    assert "Run yarn" in agent.fail(MISSING)
    agent.send("Stop")
    agent.end()
    assert holders(library, "Osaka") == []
    assert f"Last request: {SAID}" in section(Agent(repo, "s2").start(), "Handoff")


def test_a_session_that_is_resumed_elsewhere_begins_there_anew(repo, tmp_path):
    agent = work(repo)
    agent.project = library = Project(tmp_path / "library").init()
    agent.start("resume")
    agent.say("Which version of the parser is this?")
    agent.end()
    assert [turn.text for turn in library.open().list(kind="turn").records] == ["Which version of the parser is this?"]


def test_nothing_brings_a_removed_worktree_back(repo):
    linked = repo.worktree("topic")
    store = Workspace(Caller(str(linked.store))).store
    repo.git("worktree", "remove", linked.path)
    store.heartbeat.beat("Indexing")
    with pytest.raises(FileNotFoundError):
        disk.replace(store.path(".cache/index/meta.json"), b"")
    assert not linked.path.exists()


def test_a_wish_never_expires_and_a_wrong_clock_deletes_nothing(repo, clock):
    work(repo, "Remember this: staging is reset every Monday.")
    note = repo.open().notes.add("The second dialect works", ttl="1d")
    clock.advance(days=4000)
    later = repo.open(clock=clock)
    assert [(each.kind, each.expires_at) for each in later.review.list().proposals] == [("fact", None)]
    later.review.reject(later.review.list().proposals[0].id)
    later.notes.add("Another")
    later.consolidate()
    assert [each.kind for each in repo.open().review.list().proposals] == ["fix"]
    assert one(repo.open(), note.id).content == "The second dialect works"


# Erasing and forgetting


def test_erasing_reaches_the_other_worktrees(repo):
    fact = repo.open().learn.fact(SAID)
    repo.commit()
    linked = repo.worktree("topic")
    work(linked)
    linked.open().notes.add(f"They said: {SAID}")
    linked.open().sessions.save(next=SAID)
    repo.open().erase(fact.id)
    assert found(linked.open(), "Osaka") == []
    linked.open().doctor(fix=True)
    assert holders(repo, "Osaka") == holders(linked, "Osaka") == []
    assert linked.open().doctor().problems == []


@pytest.mark.parametrize("text", [SAID, "給与の振込先は大阪支店です"])
def test_the_hook_that_ends_the_turn_does_not_store_erased_text(repo, text):
    memory, agent = repo.open(), Agent(repo)
    agent.say(f"Remember this: {text}")
    memory.erase(memory.learn.fact(text).id)
    agent.reply(f"I have erased “{text}”.")
    agent.end()
    assert holders(repo, text) == []
    assert [turn.text for turn in memory.list(kind="turn").records] == [
        "Remember this: [erased]",
        "I have erased “[erased]”.",
    ]
    assert memory.review.list().proposals == []


@pytest.mark.parametrize("is_stored_first", [False, True])
def test_forgotten_text_is_in_no_brief_and_no_proposal(repo, is_stored_first):
    memory, agent = repo.open(), Agent(repo)
    agent.say("Remember this: we always deploy on Fridays after lunch.")
    if is_stored_first:
        agent.send("Stop")
    memory.forget(memory.learn.fact("We always deploy on Fridays").id)
    agent.end()
    assert "Fridays" not in Agent(repo, "s2").start()
    assert memory.review.list().proposals == []


def test_an_erasure_that_came_with_a_branch_is_not_carried_out(repo):
    work(repo)
    note_erasure(repo.folder, [], [SAID])
    repo.git("add", "-f", ".memory/bubble/waiting")
    assert SAID in repo.open().recall("payroll auditors").hits[0].text


def test_a_forgotten_turn_is_gone_from_every_worktree(repo):
    linked = repo.worktree("topic")
    work(repo)
    linked.open().forget(found(linked.open(), "Osaka")[0])
    assert (found(repo.open(), "Osaka"), in_checkout(linked, "Osaka")) == ([], [])
    assert "Osaka" not in Agent(repo, "s2").start()


# Where .git is read-only


def test_recall_in_a_sandbox_uses_the_index_and_sees_what_it_lacks(repo):
    work(repo)
    assert found(repo.open(), "Osaka")
    work(repo, "Round the totals of the Kyoto invoices to whole yen", "s2")
    hits = json.loads(in_sandbox(repo, "recall", "Osaka Kyoto", "--json").out)["hits"]
    assert sorted(hit["session"] for hit in hits[:2]) == ["s1", "s2"]
    shards = "[type(each._reader).__name__ for each in Workspace(Caller()).stored.shards]"
    imports = "from goldenfish.core.caller import Caller; from goldenfish.protocol.workspace import Workspace"
    script = f"{imports}; print({shards})"
    assert in_sandbox(repo, "-c", script, program_inside="python").out == "['Index', 'Index']\n"


def test_the_next_hook_finishes_an_erasure_and_a_safety_copy(repo):
    fact = repo.open().learn.fact(SAID)
    repo.commit()
    agent = work(repo)
    assert "next hook" in in_sandbox(repo, "erase", fact.id, "--yes").err
    for command in ("learn fact Amounts-are-whole-cents", "task add Export", "session save --next Round"):
        in_sandbox(repo, *command.split())
    agent.use("Bash", {"command": "ls"}, {"stdout": ""})
    assert holders(repo, "Osaka") == []
    repo.git("checkout", ".")
    repo.git("clean", "-fdx")
    status = repo.open().status()
    assert [each.headline() for each in (*status.discarded, *status.bubble.tasks)] == [
        "Amounts-are-whole-cents",
        "Export",
    ]
    assert found(repo.open(), "Osaka") == []


def test_a_command_that_exists_to_change_it_says_why_it_cannot(repo):
    work(repo)
    memory = repo.open()
    for command in (["forget", found(memory, "Osaka")[0]], ["review", "reject", *ids(memory.review.list().proposals)]):
        assert "outside the sandbox" in in_sandbox(repo, *command, status=1).err


# The safety copy


def test_what_git_cleans_is_put_back_and_what_a_person_deletes_is_not(repo):
    memory = repo.open()
    memory.turns.add("A turn about herons")
    memory.sessions.end(next="Round the totals")
    memory.tasks.add("Export")
    before = repo.files()
    repo.git("clean", "-fdx")
    assert ([task.title for task in memory.status().bubble.tasks], repo.files()) == (["Export"], before)
    (page,) = (repo.store / "gravel" / "context_pages").iterdir()
    page.unlink()
    memory.notes.add("A note")
    repo.git("clean", "-fdx")
    assert found(memory, "herons", kind="turn") == []


def test_a_removed_worktree_leaves_its_work_and_its_successor_starts_empty(repo):
    linked = repo.worktree("topic")
    linked.open().tasks.add("Export")
    lesson = linked.open().learn.fact("Streaming the export deadlocks")
    assert repo.open().status().discarded == []
    repo.git("worktree", "remove", "--force", linked.path)
    repo.git("worktree", "add", "-q", linked.path, "topic")
    memory = linked.open()
    assert (memory.status().bubble.tasks, ids(memory.status().discarded)) == ([], [lesson.id])
    (snapshot,) = memory.sessions.list().sessions
    assert len(memory.sessions.resume(snapshot.id).restored) == 1


@pytest.mark.parametrize("discard", ["checkout .", "reset --hard", "switch -c topic; clean -fd"])
def test_a_record_that_is_discarded_with_the_code_is_named_until_it_is_settled(repo, discard):
    memory = repo.open()
    old = memory.learn.decision("Amounts are floats")
    repo.commit()
    *first, last = discard.split("; ")
    for command in first:
        repo.git(*command.split())
    kept = memory.learn.decision("Amounts are whole cents", supersedes=old.id)
    dropped = memory.tasks.add("Try streaming", backlog=True)
    repo.git(*last.split())
    assert ids(memory.status().discarded) == ids(memory.list(flag="discarded").records) == [kept.id, dropped.id]
    assert "whole cents" in section(memory.brief().text, "Discarded with uncommitted changes")[0]
    with fails("not_found"):
        memory.edit(kept.id, {"title": "Other"})
    memory.forget(dropped.id)
    memory.restore(kept.id)
    assert [(each.id, each.flags) for each in memory.list().records] == [(kept.id, [])]
    assert (memory.status().discarded, in_checkout(repo, "Try streaming")) == ([], [])


@pytest.mark.parametrize("damage", [('"kind":"fact"', '"kind":"fish"'), ('"sum"', '"total"'), ('"body"', "")])
def test_a_damaged_note_of_what_is_uncommitted_spoils_no_other(repo, damage):
    memory, log = repo.open(), repo.private / "uncommitted.jsonl"
    memory.learn.fact("Its note is damaged")
    log.write_text(log.read_text().replace(*damage))
    lost = memory.learn.fact("Its note is whole")
    repo.git("checkout", ".")
    memory.learn.fact("It is still in its file")
    assert ids(memory.status().discarded) == [lost.id]
    memory.erase(lost.id)
    assert memory.status().discarded == []


def test_one_that_went_with_a_branch_or_a_stash_is_not_discarded(repo):
    memory = repo.open()
    repo.git("switch", "-qc", "topic")
    memory.learn.fact("Committed on a branch that is deleted")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("branch", "-D", "topic")
    stashed = memory.learn.fact("Stashed")
    repo.git("stash", "-u")
    assert memory.status().discarded == []
    repo.git("stash", "drop")
    assert ids(memory.status().discarded) == [stashed.id]
    memory.erase(stashed.id)
    assert (memory.status().discarded, holders(repo, "Stashed"), holders(repo, "Committed on")) == ([], [], [])


@pytest.mark.parametrize("branch", ["main", "topic"])
def test_a_change_that_is_discarded_is_named_and_settling_it_spares_the_record(repo, branch):
    memory = repo.open()
    repo.git("switch", "-qC", branch)
    edited, pinned, forgotten = (memory.learn.fact(f"The port is {port}").id for port in (1, 2, 3))
    repo.commit()
    memory.edit(edited, {"text": "The port is 8"})
    memory.pin(pinned)
    memory.forget(forgotten)
    repo.git("stash", "-u")
    assert memory.status().discarded == []
    repo.git("stash", "drop")
    edit, pin, forgetting = memory.status().discarded
    assert edit.text == f"A change to {edited} (text): The port is 8"
    memory.restore(edit.id, forgetting.id)
    memory.forget(pin.id)
    assert [(each.text, each.pinned) for each in memory.list().records] == [
        ("The port is 8", False),
        ("The port is 2", False),
    ]
    repo.commit()
    assert (memory.status().discarded, (repo.private / "uncommitted.jsonl").read_text()) == ([], "")


def test_what_a_sibling_has_forgotten_is_not_served_until_it_is_restored(repo):
    rule = repo.open().learn.fact("We always deploy on Fridays")
    repo.open().pin(rule.id)
    repo.commit()
    linked = repo.worktree("topic")
    linked.open().forget(rule.id)
    assert (found(repo.open(), "Fridays"), "Fridays" in repo.open().brief().text) == ([], False)
    linked.open().restore(rule.id)
    assert found(repo.open(), "Fridays") == [rule.id]


def test_an_erased_task_stays_gone_in_a_sibling_and_after_a_checkout(repo):
    task = repo.open().tasks.add(SAID, backlog=True)
    repo.commit()
    linked = repo.worktree("topic")
    repo.open().erase(task.id)
    repo.git("checkout", ".")
    for memory in (repo.open(), linked.open()):
        assert (found(memory, "Osaka"), "Osaka" in memory.brief().text) == ([], False)


# Moving and copying


@pytest.mark.parametrize("has_git", [False, True])
def test_a_store_that_is_moved_keeps_it_and_a_copy_takes_nothing(repo, tmp_path, has_git):
    parent = repo.path if has_git else tmp_path
    work(Project(parent / "billing").init())
    shutil.copytree(parent / "billing", parent / "copy")
    work(Project(parent / "copy"), "Round the totals of the Kyoto invoices", "s2")
    assert found(Project(parent / "copy").open(), "Osaka") == []
    shutil.rmtree(parent / "copy")
    (parent / "billing").rename(parent / "invoices")
    turns = Project(parent / "invoices").open().list(kind="turn").records
    assert [turn.text for turn in turns if turn.role == "user"] == [SAID]


def test_a_worktree_is_the_same_after_a_restored_backup(repo):
    linked = repo.worktree("topic")
    linked.open().tasks.add("Export")
    os.utime(repo.path / ".git" / "worktrees" / linked.path.name / "commondir", (1, 1))
    assert linked.open().sessions.list().sessions == []


def test_a_copied_clone_leaves_the_worktrees_of_the_original_alone(repo, tmp_path):
    linked = repo.worktree("topic")
    note = linked.open().notes.add(f"They said: {SAID}")
    copy = Project(shutil.copytree(repo.path, tmp_path / "copy")).open()
    copy.erase(copy.learn.fact(SAID).id)
    assert SAID in one(linked.open(), note.id).content
