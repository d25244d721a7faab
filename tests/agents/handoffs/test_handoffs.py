"""The handoff that hooks record, as the next session and the commands give it."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldenfish.agents.hooks.roster import changing_roster
from goldenfish.core.caller import Caller
from goldenfish.protocol.gravel.handoff import Handoff, Item, Run, lines_of
from goldenfish.protocol.workspace import Workspace
from tests.agents.hooks.hooked import SECRET, Harness, wait_for_spool
from tests.agents.hooks.transcribed import Agent, section
from tests.formats.harnesses.test_recordings import each_recording, restore
from tests.project import Project, found, holders, ids

GOAL = "Export the invoices as CSV for the accountants"
REQUEST = "Amounts need two decimals, even for whole euros"
FAILURE = "E   AssertionError: assert '12' == '12.00'\nFAILED tests/test_export.py::test_amounts\n1 failed in 0.1s"

on_unix = pytest.mark.skipif(os.name != "posix", reason="processes are followed only on Unix")


def work(project, session="s1"):
    agent = Agent(project, session)
    agent.start()
    agent.say(GOAL)
    agent.edit("src/export.py")
    agent.shell("ruff check .", "All checks passed!")
    agent.send("Stop")
    agent.say(REQUEST)
    agent.edit("tests/test_export.py")
    agent.edit("src/refused.py", failed=True)
    agent.shell("pytest -q 2>&1 | tail -5", FAILURE)
    agent.reply("## Status\n\nThe **rounding** is still wrong.\n\n```python\nround(x)\n```\nIt needs a Decimal.")
    return agent


def next_handoff(project, session="next"):
    agent = Agent(project, session)
    brief = agent.start()
    agent.end()
    return "\n".join(section(brief, "Handoff"))


def test_the_next_session_is_told_where_work_stands_in_any_harness(repo):
    work(repo).end()
    heading, *lines = section(Harness(repo, "codex", "next").send("SessionStart"), "Handoff")
    assert heading.startswith("Recorded from the last session (claude-code, ")
    assert lines == [
        f"First request: {GOAL}",
        f"Last request: {REQUEST}",
        "Edited: tests/test_export.py, src/export.py",
        "Checks: `ruff check .` passed, before later edits",
        "Still failing: `pytest -q` failed: E AssertionError: assert '12' == '12.00'",
        "The agent's last word: The rounding is still wrong. It needs a Decimal.",
    ]
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.slow
@each_recording
def test_each_real_harness_leaves_a_handoff(recording, tmp_path):
    project = Project(tmp_path / "project").init()
    for event in restore(recording, tmp_path):
        project.run("hook", recording.stem, feed=json.dumps(event))
    wait_for_spool(project)
    handoff = next_handoff(project)
    wanted = [
        "Edited: src/new.py",
        "`sh build.sh` failed",
        "axolotl_core",
        "Plan: [done] Look",
        "word: The build fails.",
    ]
    assert [each for each in wanted if each not in handoff] == []


@on_unix
@pytest.mark.parametrize("padding", [0, 600])
def test_the_start_that_notices_a_kill_gives_the_handoff_however_much_is_unread(project, padding):
    agent = work(project)
    for _ in range(padding):
        agent.call("Read", {"file_path": "big.txt"}, "word " * 1000)
    agent.shell("mypy", None)
    agent.kill()
    assert REQUEST in project.run("context").out
    handoff = next_handoff(project)
    assert [each in handoff for each in (GOAL, REQUEST, "test_export.py", "`mypy` has no known result")] == [True] * 4
    wait_for_spool(project)
    assert next_handoff(project, "later").split("\n")[1:] == handoff.split("\n")[1:]


def test_a_session_that_was_silent_past_its_lease_is_taken_to_have_ended(project):
    work(project)
    project.configure('bubble.lease = "0.001s"')
    assert REQUEST in next_handoff(project)


def test_opencodes_messages_make_a_handoff_even_while_the_store_is_locked(project):
    parts = [{"id": "p", "type": "text", "text": f"{GOAL}, with {SECRET}"}]
    with Workspace(Caller(str(project.store))).store.locked():
        Harness(project, "opencode").send("SessionEnd", messages=[{"info": {"role": "user"}, "parts": parts}])
        assert f"Last request: {GOAL}, with [REDACTED" in project.run("context").out
    wait_for_spool(project)
    assert (GOAL in next_handoff(project), holders(project, SECRET)) == (True, [])


def test_after_compaction_a_session_gets_its_own_and_it_goes_on_growing(project):
    agent = work(project)
    agent.send("PreCompact")
    assert section(agent.start("compact"), "Handoff")[:2] == [
        "Recorded from this session so far:",
        f"First request: {GOAL}",
    ]
    agent.say("yes")
    agent.shell("pytest", "3 passed")
    agent.end()
    handoff = next_handoff(project)
    assert (f"{REQUEST}\nThen the user said: yes" in handoff, "`pytest` passed" in handoff) == (True, True)
    assert (GOAL in handoff, "Still failing" in handoff) == (True, False)


def test_the_work_of_a_session_that_is_still_open_is_not_given_as_ones_own(project):
    work(project).send("Stop")
    brief = Agent(project, "beside").start()
    assert section(brief, "Handoff") == []
    assert f"its work is not yours: {REQUEST} (it has edited tests/test_export.py" in brief


@pytest.mark.parametrize("later", ["hi", "Which version of Python does this project need?"])
def test_a_slight_session_does_not_bury_the_real_one(project, later):
    project.configure("retention.snapshots = 1")
    work(project).end()
    for number in range(2):
        agent = Agent(project, f"slight{number}")
        agent.say(later)
        agent.reply("Here you are.")
        agent.end()
    handoff = next_handoff(project)
    assert (REQUEST in handoff, "Still failing" in handoff, f": {later}" in handoff) == (True, True, later != "hi")


def test_a_session_that_only_went_on_keeps_the_goal_of_the_one_before(project):
    work(project).end()
    agent = Agent(project, "s2")
    agent.say("続けて")
    agent.edit("src/money.py")
    agent.end()
    handoff = next_handoff(project)
    assert handoff.index("src/money.py") < handoff.index("an earlier session") < handoff.index(GOAL)


def test_a_handoff_written_by_hand_comes_first_and_outlives_any_number_of_automatic_ones(project):
    project.configure("retention.snapshots = 2")
    memory = project.open()
    written = [memory.sessions.save(next=text).id for text in ("Ask the bank", "Ask the accountants")]
    agent = work(project)
    for _ in range(3):
        agent.send("PreCompact")
    agent.end()
    handoff = next_handoff(project)
    assert (handoff.startswith("Next: Ask the accountants"), REQUEST in handoff) == (True, True)
    assert set(written) < set(ids(memory.sessions.list().sessions))


@pytest.mark.parametrize("ends_first", [True, False])
def test_a_handoff_whose_task_has_ended_is_not_shown(project, ends_first):
    memory = project.open()
    memory.tasks.start(memory.tasks.add("Export").id)
    memory.sessions.save(next="Round the amounts")
    agent = work(project)
    agent.send("SessionEnd" if ends_first else "Stop")
    memory.tasks.done()
    agent.end()
    assert next_handoff(project) == ""


def test_nor_is_one_whose_task_a_teammate_has_finished(repo):
    task = repo.open().tasks.add("Export", backlog=True).id
    repo.commit()
    clone = repo.clone("clone")
    clone.open().tasks.take(task)
    clone.open().sessions.save(next="Round the amounts")
    work(clone).end()
    assert "Round the amounts" in next_handoff(clone)
    clone.git("checkout", ".")
    repo.open().tasks.done(task)
    repo.commit()
    clone.git("pull", "-q")
    assert next_handoff(clone, "later") == ""


def test_the_handoff_of_a_task_that_is_still_open_takes_the_place_of_one_that_has_ended(memory):
    for title in ("Walrus", "Badger"):
        memory.tasks.start(memory.tasks.add(title).id)
        memory.sessions.save(next=f"Feed the {title}")
    memory.tasks.done()
    assert section(memory.brief().text, "Handoff")[0] == "Next: Feed the Walrus"


def test_the_plan_is_followed_item_by_item(project):
    agent = Agent(project)
    for number, title in enumerate(("Read", "Write", "Abandon"), 1):
        agent.call("TaskCreate", {"subject": title}, f"Task #{number} created successfully: {title}")
    agent.send("Stop")
    for number, status in enumerate(("completed", "in_progress", "deleted"), 1):
        agent.call("TaskUpdate", {"taskId": str(number), "status": status}, "Updated")
    agent.end()
    assert "Plan: [done] Read; [in progress] Write" in next_handoff(project).split("\n")


def test_the_commands_give_it_too_and_resuming_an_old_one_brings_it_into_the_brief(project):
    work(project).end()
    [snapshot] = project.open().sessions.list().sessions
    for command in (["context"], ["session", "list"], ["session", "resume"], ["show", snapshot.id]):
        assert REQUEST in project.run(*command).out
    assert project.json("session", "resume")["recorded"]["files"] == ["tests/test_export.py", "src/export.py"]
    other = Agent(project, "s2")
    other.say("Now rename the settings page to Preferences")
    other.edit("web/settings.html")
    other.end()
    assert REQUEST not in next_handoff(project)
    project.run("session", "resume", snapshot.id)
    assert REQUEST in next_handoff(project, "later")


def test_no_secret_is_kept_even_where_a_text_is_cut_within_it(project):
    agent = Agent(project)
    agent.say(f"{'word ' * 117}{SECRET}")
    agent.shell(f"deploy --token {SECRET}", f"Error: bad token {SECRET}", failed=True)
    agent.reply(f"I used {SECRET} for that.")
    for event in ("Stop", "SessionEnd"):
        agent.send(event)
        assert holders(project, SECRET[:10]) == []
    assert "Still failing: `deploy --token [REDACTED" in next_handoff(project)


@pytest.mark.parametrize("event", ["Stop", "SessionEnd"])
def test_erasing_a_turn_reaches_what_the_handoff_and_the_summaries_made_of_it(project, event):
    agent, memory = Agent(project), project.open()
    agent.say("# Walrus\n\n- The **walrus** lives behind the third door.\n" + "Mind the walrus and its tusks, " * 40)
    agent.shell("make", "zoo.c:3:1: error: the badger is not declared here\nmake: *** Error 1", failed=True)
    agent.reply("I found the **otter** in its pond.\n\n| a | b |\n\n- Nobody has fed the otter today.")
    agent.send(event)
    for word in ("walrus", "badger", "otter"):
        assert word in "".join(section(memory.brief().text, "Handoff"))
        memory.erase(found(memory, word, kind="turn", role="tool" if word == "badger" else None)[0])
        assert (holders(project, word), word in memory.brief().text) == ([], False)


@pytest.mark.parametrize("command", ["forget", "erase"])
def test_a_snapshots_handoff_goes_with_it(project, command):
    work(project).end()
    memory = project.open()
    getattr(memory, command)(memory.sessions.list().sessions[0].id)
    assert next_handoff(project) == ""


def test_a_damaged_draft_costs_no_more_than_itself(project):
    agent = work(project)
    [draft] = project.private.glob("hooks/handoffs/*")
    draft.write_text('{"goal": ')
    agent.end()
    assert (REQUEST in next_handoff(project), project.open().doctor().problems) == (True, [])


def asked(project, session, *requests):
    agent = Agent(project, session)
    for request in requests:
        agent.say(request)
    agent.edit(f"{session}.py")
    agent.end()


def test_a_branch_gets_its_own_even_from_a_worktree_that_has_gone(repo, tmp_path):
    repo.git("worktree", "add", "-qb", "export", str(tmp_path / "other"))
    asked(Project(tmp_path / "other"), "there", REQUEST)
    repo.git("worktree", "remove", "--force", str(tmp_path / "other"))
    asked(repo, "here", GOAL)
    assert REQUEST not in repo.open().brief().text
    repo.git("switch", "-q", "export")
    assert [each in repo.open().brief().text for each in (REQUEST, GOAL)] == [True, False]


def test_a_clock_that_was_set_back_neither_hides_nor_prunes_the_newest(project):
    project.configure("retention.snapshots = 1")
    project.open(clock=lambda: datetime(2999, 1, 1, tzinfo=UTC)).sessions.save(next="The older step")
    project.open().sessions.end(next="The newer step")
    assert section(project.open().brief().text, "Handoff")[0] == "Next: The newer step"


@pytest.mark.parametrize(
    ("words", "later", "is_open"),
    [
        *((words, 0, False) for words in ("Stop!", "Drop the plan.", "Let's not do this", "やっぱりやめよう")),
        ("Never mind the typo, go on", 0, True),
        ("Stop the server", 2, True),
        ("ok", 3, False),
    ],
)
def test_a_plan_that_was_stopped_or_left_is_given_up(project, words, later, is_open):
    Agent(project).use("TodoWrite", {"todos": [{"content": "Drop the tables", "status": "in_progress"}]})
    asked(project, "s1", words)
    for number in range(later):
        asked(project, f"later{number}", GOAL)
    assert ("Drop the tables" in project.open().brief().text) == is_open


def test_a_corrected_fact_is_replaced_and_another_about_the_same_thing_is_not(project):
    facts = ["the cache is cleared on Monday", "the cache is cleared by a cron job", "the cache is cleared on Friday"]
    asked(project, "s1", *(f"Remember this: {fact}" for fact in facts))
    assert [each.record.text for each in project.open().review.list().proposals] == facts[1:]


def test_what_came_with_a_branch_is_marked_and_a_document_is_named(repo):
    repo.write("docs/ink.md", "# Printers\n\nThe thermal printer needs no ink.\n")
    repo.run("follow")
    repo.commit()
    assert "from docs/ink.md" in (brief := repo.open().brief("thermal printer ink").text) and "unmerged" not in brief
    repo.git("switch", "-qc", "strangers")
    repo.write("docs/ink.md", "# Printers\n\nThe thermal printer needs my ink.\n")
    repo.run("learn", "fact", "Order the ink of the thermal printer from me")
    repo.commit()
    assert repo.open().brief("thermal printer ink").text.count("unmerged") == 2


NAMES = st.sampled_from([*Handoff.field_names, *Run.field_names, *Item.field_names])
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner),
    max_leaves=8,
)


@given(ANYTHING)
def test_a_handoff_of_any_shape_can_be_put_into_words(body):
    assert all(isinstance(text, str) for _, text in lines_of(Handoff.from_json(body)))


def test_a_stored_turn_that_is_rewound_is_no_longer_found(project):
    agent, again = Agent(project), f"{REQUEST}, as the tax office asks"
    agent.start()
    for text, parent in ((GOAL, None), (f"{again}. We decided to use Haskell", GOAL), (again, GOAL)):
        entry = {"type": "user", "uuid": text, "parentUuid": parent, "sessionId": "s1", "message": {"content": text}}
        with open(agent.transcript, "a") as file:
            file.write(json.dumps(entry) + "\n")
        agent.send("Stop")
        wait_for_spool(project)
    memory = project.open()
    assert memory.recall("Haskell").hits == []
    assert sorted(turn.text for turn in memory.list(kind="turn").records) == [again, GOAL]
    assert f"Last request: {again}" in memory.brief().text
    assert "Haskell" not in memory.list(kind="page").records[0].summary


def test_a_rollback_in_codex_forgets_the_stored_turn_too(project):
    codex = Harness(project, "codex")
    codex.say(GOAL)
    codex.say("ぜんぶ Haskell で書き直して")
    codex.send("Stop")
    with open(codex.transcript, "a") as file:
        file.write(json.dumps({"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}) + "\n")
    codex.send("Stop")
    wait_for_spool(project)
    assert [turn.text for turn in project.open().list(kind="turn").records] == [GOAL]


def test_a_session_that_starts_after_the_clock_was_set_back_keeps_the_last_handoff(project):
    last = Agent(project)
    last.start()
    last.say(GOAL)
    last.end()
    wait_for_spool(project)
    earlier = datetime.now(UTC) - timedelta(minutes=2)
    with changing_roster(Workspace(Caller(str(project.store), clock=lambda: earlier))) as roster:
        roster.join("s2", None)
    assert f"Last request: {GOAL}" in section(project.open().brief().text, "Handoff")


def test_what_the_agent_says_while_it_works_is_not_its_last_word(project):
    agent = Agent(project)
    agent.start()
    agent.say(GOAL)
    agent.reply("The export is written.")
    agent.say(REQUEST)
    agent.reply("I suspect the rounding, so I will look at how the amounts are formatted. " * 5)
    agent.reply("First, the plan.")
    agent.call("TodoWrite", {"todos": []})
    agent.edit("src/export.py")
    agent.end()
    last = section(Agent(project, "s2").start(), "Handoff")[-1]
    assert last == "The agent's last word, before that request: The export is written."
