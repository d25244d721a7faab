import pytest

from goldenfish.ui.widgets import PAGE
from tests.project import holders, one
from tests.ui.person import Person, in_a_loop, make_rivals, propose

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def held_until_quitting(monkeypatch):
    monkeypatch.setattr("goldenfish.ui.app.HOLD_SECONDS", 3600)


def texts(memory, **filters):
    return sorted(each.headline() for each in memory.list(**filters).records)


@in_a_loop
async def test_a_bad_import_of_50_records_is_found_and_undone(project, memory):
    memory.learn.fact("Use uv")
    notes = "".join(f"# Topic {number}\n\nThe walrus number {number} is wrong.\n\n" for number in range(50))
    assert memory.import_file(project.write("bad notes.md", notes)).added == 50 > PAGE
    async with Person(memory, "walrus") as person:
        await person.press("enter", "o", "A", "f")
        await person.sees("Forgot 50 records", "Nothing matches")
        assert texts(memory) == ["Use uv"]
        await person.press("u")
        assert len(texts(memory)) == 51


@in_a_loop
async def test_pin_forget_and_restore_are_undone_one_by_one_to_just_how_things_were(memory):
    old = memory.learn.fact("Use pip").id
    memory.forget(old, reason="Slow")
    new = memory.learn.fact("Walruses sleep").id

    def state():
        return [(each.pinned, bool(each.forgotten_at), each.forgotten_reason) for each in memory.show(old, new).records]

    async with Person(memory, "is:all") as person:
        await person.press("enter")
        states = []
        for keys in ("p", "Af", "Ar"):
            states.append(state())
            await person.press(*keys)
        assert state() == [(False, False, None), (True, False, None)]
        assert states[2] == [(False, True, "Slow"), (True, True, None)]
        for earlier in reversed(states):
            await person.press("u")
            assert state() == earlier
        await person.press("u")
        await person.sees("nothing to undo")


@in_a_loop
async def test_undoing_the_restoring_of_a_superseded_record_supersedes_it_again(memory):
    old = memory.learn.decision("Use MySQL").id
    new = memory.learn.decision("Use Postgres", supersedes=old).id
    async with Person(memory, "flag:superseded") as person:
        await person.press("enter", "r")
        assert one(memory, old).flags == []
        await person.press("u")
        assert (one(memory, old).flags, one(memory, old).superseded_by) == (["superseded"], new)


@in_a_loop
async def test_the_form_edits_warns_of_a_change_made_meanwhile_and_is_undone(memory):
    id = memory.learn.fact("uv").id
    async with Person(memory) as person:
        await person.press("enter", "e")
        memory.edit(id, {"tags": ["tools"]})
        await person.press(*"Use ", "ctrl+s")
        await person.sees("changed since you opened it", "Use uv")
        await person.press("ctrl+s")
        await person.sees("Edited")
        assert (one(memory, id).text, one(memory, id).tags) == ("Use uv", ["tools"])
        await person.press("u")
        assert (one(memory, id).text, one(memory, id).tags) == ("uv", ["tools"])


@in_a_loop
async def test_several_records_are_tagged_and_copied_at_once(memory):
    memory.learn.fact("Use uv", tags=["tools"])
    memory.learn.fix("No database", solution="make db")
    async with Person(memory) as person:
        await person.press("enter", "A", "c")
        assert person.app.clipboard == "No database\nSolution: make db\n\nUse uv"
        await person.press("e")
        await person.press(*"ci", "ctrl+s")
        await person.sees("Edited 2 records")
        assert [each.tags for each in memory.list().records] == [["tools", "ci"], ["ci"]]


@in_a_loop
async def test_a_review_is_held_back_while_it_can_be_undone_and_carried_out_on_quitting(project, memory):
    propose(project, "Keep me waiting", "Junk", "No database")
    async with Person(memory) as person:
        await person.press("enter", "3")
        await person.sees("Inbox (3)", "$ make db")
        await person.press("a", "x", "x", "u")
        assert (person.titles, len(memory.review.list().proposals)) == (["Keep me waiting"], 3)
        await person.app.action_quit()
    assert ([each.title for each in memory.review.list().proposals], texts(memory)) == (
        ["Keep me waiting"],
        ["No database"],
    )


@in_a_loop
async def test_a_change_that_was_held_back_is_carried_out_in_time(project, memory, monkeypatch):
    monkeypatch.setattr("goldenfish.ui.app.HOLD_SECONDS", 0.01)
    propose(project, "database", "Junk")
    async with Person(memory) as person:
        await person.press("enter", "3", "x")
        await person.until(lambda: len(memory.review.list().proposals) == 1)
        await person.press("u")
        await person.sees("Too late to undo")
        await person.press("e")
        await person.press(*"No ", "ctrl+s")
        await person.sees("Accepted")
        assert texts(memory) == ["No database"]


@in_a_loop
async def test_conflicts_stand_side_by_side_and_one_side_is_kept(repo):
    id, memory = make_rivals(repo), repo.open()
    for host in ("Fly", "Heroku"):
        memory.learn.fact(subject="api", relation="hosted_on", object=host)
    kept = memory.attention().conflicts[0][-1].solution
    async with Person(memory) as person:
        await person.press("enter", "4")
        await person.until(lambda: any("Run make db" in line and "Start docker" in line for line in person.lines))
        await person.press("]")
        await person.until(lambda: any("Heroku" in line and "Fly" in line for line in person.lines))
        await person.press("[")
        await person.sees("Nothing needs attention")
        await person.app.action_quit()
    assert (one(memory, id).solution, texts(memory, kind="fact")) == (kept, ["api hosted_on Heroku"])


@in_a_loop
async def test_a_stale_record_and_a_failed_lesson_are_cleared_by_confirming_them(project, memory):
    code = project.write("app.py", "port = 8080\n")
    memory.learn.fact("The port is fixed", files=[str(code)])
    code.write_text("from os import environ\n")
    memory.feedback(memory.learn.fix("No database").id, "failed", note="Not on macOS")
    async with Person(memory) as person:
        await person.press("enter", "4")
        await person.sees("Stale", "has changed: app.py", "Lessons that failed")
        await person.press("down")
        await person.sees("Not on macOS")
        await person.press("A", "w")
        await person.app.action_quit()
    assert (memory.attention().stale, memory.attention().failed) == ([], [])


@in_a_loop
async def test_erase_asks_first_and_no_undo_brings_the_text_back(project, memory):
    memory.learn.fact("The walrus password")
    async with Person(memory) as person:
        await person.press("enter", "p", "X")
        await person.sees("Erase 1 record for good?")
        await person.press("enter")
        assert len(texts(memory)) == 1
        await person.press("X")
        await person.press("y")
        await person.sees("Erased 1 record")
        await person.press("u")
        await person.sees("nothing to undo")
    assert holders(project, "walrus") == []


@in_a_loop
async def test_a_refusal_is_shown_and_the_ui_goes_on(project, memory):
    project.write("NOTES.md", "# Releases\n\nWe release on Tuesdays.\n")
    memory.follow(str(project.path / "NOTES.md"))
    async with Person(memory) as person:
        await person.press("enter", "f")
        await person.sees("a followed document")
        assert "NOTES.md" in "".join(person.lines[-5:-2])
        assert len(person.titles) == 1


@in_a_loop
async def test_keys_that_arrive_all_at_once_each_mean_what_they_would_have_meant_slowly(memory):
    id = memory.learn.fix("Our proof", solution="db").id
    memory.learn.fact("Use uv")
    async with Person(memory) as person:
        person.send(
            "enter", *"/uv", "ctrl+u", *"our proof", "enter", *"pe", *["tab"] * 4, *"makx", "backspace", *"e ", "ctrl+s"
        )
        await person.sees("Edited")
        assert (one(memory, id).solution, texts(memory, pinned=True), len(texts(memory))) == (
            "make db",
            ["Our proof"],
            2,
        )


@in_a_loop
async def test_a_record_is_moved_to_another_store_seen_there_and_moved_back(memory):
    memory.learn.fact("Use uv")
    id = memory.learn.fact("I like short answers").id
    async with Person(memory) as person:
        await person.until(lambda: person.app.main.stores)
        await person.press("enter", "m")
        await person.sees("Move to which store?", "> personal")
        await person.press("enter")
        await person.sees("(personal) I like short answers", "the store personal")
        await person.press("ctrl+s")
        assert person.titles == ["Use uv"]
        await person.press("ctrl+s")
        assert person.titles == ["I like short answers"]
        await person.press("u")
        assert (person.titles, one(memory, id).store) == ([], "project")


@in_a_loop
async def test_undoing_the_move_of_an_anchored_record_keeps_its_anchor(project, memory):
    id = memory.learn.fact("The port is fixed", files=[str(project.write("app.py", "port = 8080\n"))]).id
    async with Person(memory) as person:
        await person.until(lambda: person.app.main.stores)
        await person.press("enter", "m", "enter")
        await person.sees("Moved")
        await person.press("u")
        await person.app.action_quit()
    assert (one(memory, id).store, list(one(memory, id).anchors)) == ("project", ["app.py"])


@in_a_loop
async def test_the_log_leads_to_why_and_a_key_keeps_what_was_found(repo):
    repo.write("till.py", "CENTS = 100\n")
    repo.commit("Count in cents")
    memory = repo.open()
    async with Person(memory) as person:
        await person.press("enter", "6")
        await person.sees("commit  Count in cents")
        await person.press("y")
        await person.sees("why:till.py", "Count in cents")
        await person.press("s", "q")
    assert [record.text for record in memory.list().records] == ["Count in cents"]


@in_a_loop
async def test_a_row_stays_hidden_while_another_change_of_it_is_held_back(memory):
    memory.learn.fact("Use uv")
    async with Person(memory) as person:
        await person.press("enter")
        rows = list(person.app.main.pane.list.rows)
        for _ in range(2):
            person.app.main._hold("Moved", lambda: None, hiding=rows)
        await person.press("u")
        assert person.titles == []
        await person.press("u")
        assert person.titles == ["Use uv"]
