"""What two branches each did rightly, and is wrong once they are merged."""

import pytest

from tests.project import fails, found, holders, ids

ADDRESS = "customer 4471 lives at 12 Elm Street"


def on_two_branches(repo, on_topic, on_main):
    repo.commit()
    repo.git("switch", "-qc", "topic")
    on_topic(repo.open())
    repo.commit()
    repo.git("switch", "-q", "main")
    on_main(repo.open())
    repo.commit()
    repo.git("merge", "-q", "--no-edit", "topic")
    return repo.open()


def problems(memory):
    return [finding.code for finding in memory.doctor().problems]


def test_a_pair_consolidated_in_opposite_directions_keeps_one_record(repo):
    older = repo.open().learn.fact("Run the migrations before the tests.", pinned=False).id
    newer = repo.open().learn.fact("run migrations before tests").id
    memory = on_two_branches(repo, lambda m: (m.feedback(newer, "worked"), m.consolidate()), lambda m: m.consolidate())
    for options in ({}, {"no_index": True}):
        assert found(memory, "migrations", **options) == [older]
    assert (ids(memory.list(kind="fact").records), problems(memory)) == ([older], ["cycle"])
    assert memory.doctor(fix=True).ok
    assert found(memory, "migrations") == [older]


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("kind", ["fact", "decision"])
def test_of_any_circle_of_successors_the_last_one_chosen_stays_valid(project, memory, size, kind):
    records = [getattr(memory.learn, kind)(f"walrus {n}").id for n in range(size)]
    outsider = getattr(memory.learn, kind)("walrus outside").id
    memory.edit(outsider, {"superseded_by": records[0]})
    for at, id in enumerate(records):
        memory.edit(id, {"superseded_by": records[(at + 1) % size], "valid_until": "now"})
    assert [(hit.id, hit.flags) for hit in memory.recall("walrus").hits] == [(records[0], [])]
    memory.forget(records[0])
    assert found(memory, "walrus") == []


@pytest.mark.parametrize("link", ["after", "parent"])
def test_tasks_that_a_merge_makes_wait_for_each_other_are_named(repo, link):
    one, two = (repo.open().tasks.add(title, backlog=True, priority=9).id for title in "XY")
    other = repo.open().tasks.add("Free", backlog=True).id
    memory = on_two_branches(repo, lambda m: m.edit(one, {link: two}), lambda m: m.edit(two, {link: one}))
    assert memory.tasks.next().task.id == other
    (warning,) = memory.warnings
    assert ("cycle" in warning, one in warning, two in warning, problems(memory)) == (True, True, True, ["cycle"])
    memory.edit(one, unset=[link])
    assert (memory.tasks.next().task.id in (one, two), memory.warnings, problems(memory)) == (True, [], [])


def test_scopes_merged_into_each_other_are_named(repo):
    repo.init(commit_sessions=True)
    for name in "ab":
        repo.open().scopes.new(name)
    memory = on_two_branches(repo, lambda m: m.scopes.merge("a", "b"), lambda m: m.scopes.merge("b", "a"))
    for finding in memory.doctor().problems:
        memory.edit(finding.id)  # each has rival revisions too
    assert problems(memory) == ["cycle"]


@pytest.mark.parametrize("kind", ["fact", "decision"])
@pytest.mark.parametrize("mend", ["doctor", "fold"])
def test_erased_text_that_another_branch_learned_is_never_served_and_is_then_removed(repo, kind, mend):
    copies = []

    def learn(memory):
        copies.append(getattr(memory.learn, kind)(ADDRESS, pinned=True).id)
        memory.consolidate()

    memory = on_two_branches(repo, learn, lambda m: m.erase(getattr(m.learn, kind)(ADDRESS).id))
    for command in (["recall", "customer", "--all"], ["list", "--all", "--kind", kind], ["context"]):
        assert "Elm" not in repo.run(*command).out
    assert ADDRESS not in [record.get("text") or record.get("title") for record in memory.export().records]
    with fails("not_found", "erased"):
        memory.show(copies[0])
    assert "erased_text" in problems(memory)
    memory.doctor(fix=True) if mend == "doctor" else memory.consolidate(fold=True)
    assert (holders(repo, "Elm"), problems(memory)) == ([], [])


def test_erased_text_can_be_learned_again_on_purpose_and_erased_again(project, memory):
    memory.erase(memory.learn.fact(ADDRESS).id)
    again = memory.learn.fact(ADDRESS).id
    memory.edit(again, {"tags": ["checked"]})
    assert (found(memory, "customer"), problems(memory)) == ([again], [])
    memory.erase(again)
    assert holders(project, "Elm") == []


def test_two_stores_keep_different_hashes_of_one_text(project, repo):
    for each in (project, repo):
        each.open().erase(each.open().learn.fact(ADDRESS).id)
    (ours,), (theirs,) = (each.open().export().records for each in (project, repo))
    assert len({*ours["hashes"], *theirs["hashes"]}) == 2
