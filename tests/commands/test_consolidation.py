import pytest

from tests.project import found, ids, one


def test_near_duplicates_merge_into_the_oldest_and_nothing_is_discarded(project, memory):
    kept = memory.learn.fact("Run the tests with make check.", tags=["ci"]).id
    repeat = memory.learn.fact("run tests with `make check`", tags=["make"]).id
    before = project.files()
    assert memory.consolidate(dry_run=True).merged == [{"kept": kept, "duplicates": [repeat]}]
    assert project.files() == before
    memory.consolidate()
    assert (found(memory, "make check", kind="fact"), one(memory, kept).tags, one(memory, repeat).flags) == (
        [kept],
        ["ci", "make"],
        ["superseded"],
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *[("8080", "8081"), ("1.5", "15"), ("redis", "valkey"), ("-v", "-V"), ("x > 5", "x < 5"), ("plan A", "plan")],
        *[("✅", "❌"), ("x ≤ y", "x ≥ y"), ("€5", "£5"), ("5 MB", "5 Mb"), ("10²", "102"), ("add .", "add ..")],
        *[("~=1.2", "=1.2"), ("No, deploy", "No deploy"), ("just logs", "logs"), ("$dir", '"$dir"')],
        *[("enabled", "not enabled"), ("a calls b", "b calls a"), ("金曜日に行う", "金曜日に行わない")],
    ],
)
def test_records_that_differ_in_a_number_name_or_negation_never_merge(memory, first, second):
    for ending in (first, second):
        memory.learn.fact(f"In every environment that we operate, the shared staging service is set up with {ending}")
    assert memory.consolidate().merged == []


def test_summaries_are_written_once_those_set_by_hand_stay_and_a_second_run_changes_nothing(project, memory, clock):
    memory.summaries.set("By hand", level="workspace", term="short")
    memory.learn.decision("Use walrus", scope="backend/bug")
    clock.advance(days=1)
    memory.learn.fix("Feed the badger", scope="backend")
    memory.consolidate()
    context = memory.context(scope="backend/bug")
    assert context.workspace_short_term_memory == "By hand"
    assert context.channel_long_term_memory == "2026-10-01 Decided: Use walrus · 2026-10-02 Fixed: Feed the badger"
    assert context.thread_memory == "Decided: Use walrus"
    before = project.files()
    clock.advance(days=1)
    assert (memory.consolidate().summaries, project.files()) == ([], before)


def test_dialogue_never_reaches_a_tracked_summary(repo):
    memory = repo.open()
    memory.turns.add("A private walrus")
    memory.consolidate()
    assert "walrus" in memory.context().workspace_long_term_memory
    assert repo.git("status", "--porcelain") == ""


def test_it_retires_the_expired_applies_retention_and_reports(project, memory, clock):
    project.configure('retention.pages = "30d"\nconsolidate.due_after = 3')
    note, scope = memory.notes.add("soon gone", ttl="1h").id, memory.scopes.new("spike", ttl="1h").id
    memory.turns.add("old talk")
    (page,) = memory.sessions.end().paged
    code = project.write("app.py", "x = 1\n")
    stale = memory.learn.fact("x is one", files=[str(code)]).id
    code.write_text("x = 2\n")
    older, newer = (memory.learn.fact(subject="api", relation="port", object=port).id for port in "12")
    assert memory.status().consolidation_due
    clock.advance(days=31)
    result = memory.consolidate()
    assert (set(result.retired), result.pruned, result.stale, result.contradictions) == (
        {note, scope},
        [page],
        [stale],
        [[newer, older]],
    )
    assert (ids(memory.list(kind=["turn", "note"], all=True).records), memory.status().consolidation_due) == ([], False)
    stats = memory.status(stats=True).stats
    assert sum(stats["growth"].values()) == stats["records"]
    assert stats["recall_latency_ms"] is not None


def test_a_generated_summary_stops_saying_what_is_forgotten_and_crowds_out_no_hit(memory):
    forgotten, kept = memory.learn.fact("Fridays are fine").id, memory.learn.fact("Mondays are slow").id
    memory.consolidate()
    memory.forget(forgotten)
    assert memory.context().workspace_short_term_memory == "Mondays are slow"
    assert ("Fridays" in memory.brief().text, found(memory, "fridays mondays")) == (False, [kept])


def test_the_duplicate_with_feedback_is_kept_and_a_restored_one_is_left_alone(memory):
    older, proven = memory.learn.fact("Use the walrus").id, memory.learn.fact("use walrus.").id
    memory.feedback(proven, "worked")
    assert memory.consolidate().merged == [{"kept": proven, "duplicates": [older]}]
    memory.restore(older)
    assert memory.consolidate().merged == []


def test_a_generated_summary_stops_repeating_a_forgotten_turn(memory):
    id = memory.turns.add("We decided to use the walrus.").id
    memory.consolidate()
    memory.forget(id)
    assert "walrus" not in memory.brief().text
