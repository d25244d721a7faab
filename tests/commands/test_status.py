import pytest

from goldenfish.core.caller import Caller
from goldenfish.search.index.reading import Index
from goldenfish.store import hint_log
from goldenfish.store.store import Store
from tests.agents.lessons.sessions import put_proposal
from tests.project import ids


@pytest.mark.parametrize("word", ["migrations", "Releases", "PostgreSQL", "dependencies", "Überweisung"])
def test_a_word_is_found_at_every_stage_of_being_typed(memory, word):
    id = memory.learn.fact(f"Mind {word}").id
    memory.learn.fact("Use uv")
    assert [end for end in range(3, len(word) + 1) if ids(memory.browse(word[:end]).records) != [id]] == []


def test_a_start_that_is_a_rare_word_itself_finds_the_commoner_words_too(memory):
    for text in ("Parse it with sta", "Start the broker", "Start the database"):
        memory.learn.fact(text)
    assert (len(memory.browse("sta").records), len(memory.browse("sta ").records)) == (3, 1)


def test_browsing_changes_no_file_and_so_does_not_count_as_the_use_of_a_note(project, memory):
    memory.notes.add("Staging is down")
    before, token = project.files(), memory.change_token()
    assert len(memory.browse("stag").records) == 1
    memory.overview(), memory.attention(), memory.hints()
    assert (project.files(), memory.change_token()) == (before, token)


def test_the_token_changes_with_a_record_a_bubble_a_proposal_a_hint_or_a_sibling(repo):
    memory, sibling = repo.open(), repo.worktree("side")
    changes = [
        lambda: memory.learn.fact("Use uv"),
        lambda: repo.open(agent="other").tasks.add("Work"),
        lambda: put_proposal(repo, "b81d5f0c7a21"),
        lambda: hint_log.note(Store(memory.path, Caller()), 1, "s1", "told", "b81d5f0c7a21"),
        lambda: sibling.open().learn.fact("Walruses sleep"),
    ]
    for change in changes:
        before = memory.change_token()
        change()
        assert memory.change_token() != before


def test_growth_counts_what_had_been_made_by_each_day(memory, clock):
    assert memory.overview().growth == {}
    for text in ("One", "Two"):
        memory.learn.recipe(text)
        clock.advance(days=1)
    last_days = dict(list(memory.overview().growth.items())[-4:])
    assert last_days == {"2026-09-30": 0, "2026-10-01": 1, "2026-10-02": 2, "2026-10-03": 2}
    clock.advance(days=3000)
    growth = list(memory.overview().growth.values())
    assert (len(growth) <= 32, growth[0], growth[-1]) == (True, 0, 2)


def test_a_lesson_has_failed_until_it_works_or_is_edited(memory, clock):
    reported, told = (memory.learn.fix(title).id for title in ("Reported", "Told"))
    memory.feedback(reported, "failed")
    hint_log.note(Store(memory.path, Caller()), clock().timestamp(), "s1", "failed", told)
    assert {each.record.id for each in memory.attention().failed} == {reported, told}
    clock.advance(minutes=1)
    memory.edit(reported, {"solution": "Better"})
    memory.feedback(told, "worked")
    assert memory.attention().failed == []


def test_hints_pass_over_damaged_lines_and_erased_records(project, memory):
    kept, erased = (memory.learn.fix(title).id for title in ("Kept", "Erased"))
    memory.erase(erased)
    lines = f"1 s file {kept}\njunk\n{'9' * 30} s told {kept}\n2 s told {erased}\n3 s told {kept}\n4 s failed {kept}\n"
    project.write(project.state(hint_log.HINT_LOG), lines)
    assert [(each.occasion, each.outcome) for each in memory.hints().hints] == [("failure", "failed"), ("file", None)]


def test_no_view_reads_the_whole_store(project, memory, monkeypatch):
    kinds = [{"kind": kind, "title": f"Walrus {n}"} for n in range(200) for kind in ("task", "recipe")]
    facts = [{"kind": "fact", "text": f"Walrus {n} sleeps"} for n in range(200)]
    memory.import_file(project.write("rows.jsonl", kinds + facts))
    memory.change_token()
    monkeypatch.setattr("goldenfish.commands.status._MOST_CHECKED", 10)
    read, entry = [], Index._entry
    monkeypatch.setattr(Index, "_entry", lambda *given: read.append(1) or entry(*given))
    for view in (memory.browse, memory.overview, memory.attention, lambda limit: memory.browse("wal", limit=limit)):
        read.clear()
        view(limit=10)
        assert 0 < len(read) < 300
