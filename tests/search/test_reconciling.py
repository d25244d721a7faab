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
    assert (ids(memory.list(kind="fact").records), problems(memory)) == ([older], [])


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
        memory.edit(finding.id)  # each has conflicting revisions too
    assert problems(memory) == ["cycle"]


@pytest.mark.parametrize("kind", ["fact", "decision"])
def test_erased_text_that_another_branch_learned_is_never_served_and_is_then_removed(repo, kind):
    copies = []

    def learn(memory):
        copies.append(getattr(memory.learn, kind)(ADDRESS, pinned=True).id)
        memory.consolidate()

    memory = on_two_branches(repo, learn, lambda m: m.erase(getattr(m.learn, kind)(ADDRESS).id))
    assert_never_served(repo)
    with fails("not_found", "erased"):
        memory.show(copies[0])
    assert "erased_text" in problems(memory)
    memory.doctor(fix=True)
    assert (holders(repo, "Elm"), problems(memory)) == ([], [])


def assert_never_served(repo, *other_commands):
    reads = (["recall", "customer", "--all"], ["recall", "customer", "--kind", "summary"], ["list", "--all"])
    for command in (
        *reads,
        ["context"],
        ["export"],
        ["diff", "HEAD~1"],
        ["diff", "HEAD"],
        ["diff", "HEAD~1..HEAD"],
        *other_commands,
    ):
        assert "Elm" not in repo.run(*command, "--json").out, command


def erase_the_address(memory):
    memory.erase(memory.learn.fact(ADDRESS).id)


def test_folding_names_a_copy_of_erased_text_and_leaves_it_to_the_doctor(repo):
    memory = on_two_branches(repo, lambda m: m.learn.fact(ADDRESS), erase_the_address)
    (copy,) = [finding.id for finding in memory.doctor().problems]
    memory.consolidate(fold=True)
    assert (copy in memory.warnings[0], "castle/facts.jsonl" in holders(repo, "Elm")) == (True, True)
    assert_never_served(repo)
    again = memory.learn.fact(ADDRESS).id
    assert [finding.id for finding in memory.doctor(fix=True).fixed] == [copy]
    assert (found(memory, "customer"), problems(memory)) == ([again], [])


@pytest.mark.slow
@pytest.mark.parametrize("edits", [True, False])
def test_a_summary_that_another_branch_made_of_an_erased_record_is_not_served_and_folding_removes_it(repo, edits):
    id = repo.open().learn.fact(ADDRESS).id
    memory = on_two_branches(
        repo, lambda m: (edits and m.edit(id, {"tags": ["seen"]}), m.consolidate()), lambda m: m.erase(id)
    )
    assert holders(repo, "Elm")
    assert_never_served(repo)
    memory.consolidate(fold=True)
    assert (holders(repo, "Elm"), problems(memory)) == ([], [])


def test_the_diff_of_an_erasure_does_not_quote_the_summaries_that_it_deleted(repo):
    memory = repo.open()
    id = memory.learn.fact(ADDRESS).id
    memory.consolidate()
    repo.commit()
    memory.erase(id)
    assert_never_served(repo)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "field"), [("fact", "text"), ("decision", "title")])
def test_erased_text_in_the_history_of_a_copy_is_never_served_and_is_then_removed(repo, kind, field):
    copies = []

    def learn_and_edit(memory):
        copies.append(getattr(memory.learn, kind)(ADDRESS).id)
        memory.consolidate()
        memory.edit(copies[0], {field: "customer 4471 has moved"})

    memory = on_two_branches(repo, learn_and_edit, lambda m: m.erase(getattr(m.learn, kind)(ADDRESS).id))
    assert_never_served(repo, ["show", copies[0], "--history"])
    memory.learn.fact("An unrelated walrus")
    memory.consolidate(fold=True)
    assert memory.consolidate().summaries == []
    assert copies[0] in [finding.id for finding in memory.doctor().problems]
    assert memory.doctor(fix=True).ok
    assert (holders(repo, "Elm"), found(memory, "customer")) == ([], copies)


def test_a_rival_edit_that_repeats_erased_text_gives_way_to_the_other(repo):
    id = repo.open().learn.fact("customer unknown").id
    memory = on_two_branches(
        repo,
        lambda m: m.edit(id, {"text": ADDRESS}),
        lambda m: (erase_the_address(m), m.edit(id, {"text": "customer gone"})),
    )
    assert [record.text for record in memory.show(id).records] == ["customer gone"]
    assert memory.doctor(fix=True).ok
    assert (holders(repo, "Elm"), found(memory, "customer")) == ([], [id])


def test_erasing_reaches_the_history_of_a_record_that_once_said_the_same(project, memory):
    edited = memory.learn.fact(ADDRESS).id
    memory.edit(edited, {"text": "customer 4471 has moved"})
    erase_the_address(memory)
    assert edited in memory.warnings[0]
    assert (holders(project, "Elm"), found(memory, "customer"), problems(memory)) == ([], [edited], [])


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
