import pytest

from goldenfish.agents.hooks.spool import Job, add_job
from tests.project import fails, found, holders, one


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["fact", "decision", "turn", "paged turn", "note", "task"])
@pytest.mark.parametrize("branch", ["main", "topic"])
def test_erase_leaves_no_copy_in_any_file(repo, kind, branch):
    repo.git("switch", "-qC", branch)
    memory, text = repo.open(), "We decided the zanzibarite vault opens at dawn. The error word is quokkaquartz."
    bystander = memory.learn.fact("An unrelated walrus").id
    write = {
        "fact": memory.learn.fact,
        "decision": memory.learn.decision,
        "note": memory.notes.add,
        "task": memory.tasks.add,
    }.get(kind, memory.turns.add)
    if kind in ("fact", "decision"):
        memory.forget(write(text).id)
    id = write(text).id
    memory.edit(id, {"tags": ["edited"]})
    memory.feedback(id, "worked")
    other = repo.open(agent="other")
    other.turns.add(f"They said: {text}")
    memory.recall("zanzibarite", load=True)
    memory.sessions.save(share=True)
    memory.sessions.save(next=text)
    other.sessions.end()
    if kind == "paged turn":
        memory.sessions.end()
    memory.consolidate()
    repo.append("castle/facts.jsonl", f'{{"torn": "{text}\n')
    repo.write(".memory/castle/.tmp-left", text)
    assert "git history" in repo.run("erase", id, "--yes").err
    assert (found(memory, "zanzibarite quokkaquartz", all=True), found(memory, "walrus", kind="fact")) == (
        [],
        [bystander],
    )
    assert holders(repo, "zanzibar") == holders(repo, "quokka") == []
    with fails("not_found", "erased"):
        memory.show(id)


def test_erase_needs_yes_and_names_other_knowledge_that_quotes_the_text(project, memory):
    id, quoting = memory.learn.fact("zanzibarite vault").id, memory.learn.fix("Open the zanzibarite vault slowly").id
    project.run("erase", id, status=2)
    assert quoting in project.run("erase", id, "--yes").err
    assert found(memory, "zanzibarite") == [quoting]


def test_an_erased_record_is_not_imported_again(project, memory):
    path = project.write("rows.jsonl", [{"kind": "fact", "text": "zanzibarite vault"}])
    memory.import_file(path)
    memory.erase(found(memory, "zanzibarite")[0])
    assert (memory.import_file(path).added, holders(project, "zanzibar")) == (0, [])


def test_erase_leaves_the_common_words_of_other_records_alone(project, memory):
    id = memory.learn.fact(subject="api", relation="db", object="PostgreSQL").id
    task = memory.tasks.add("Upgrade PostgreSQL", backlog=True, tags=["PostgreSQL"]).id
    memory.erase(id)
    assert task in memory.warnings[0]
    assert (one(memory, task).title, one(memory, task).tags) == ("Upgrade PostgreSQL", ["PostgreSQL"])


def test_erase_reaches_another_agents_bubble_past_records_of_any_shape(project, memory):
    odd = [
        {"kind": "snapshot", "bubble": bubble}
        for bubble in ({"tasks": [{"finished": 5}]}, {"tasks": [5], "current": []})
    ]
    memory.import_file(project.write("rows.jsonl", [*odd, {"kind": "task", "title": "t", "finished": [{"id": []}]}]))
    memory.erase(project.open(agent="other").notes.add("zanzibarite").id)
    assert holders(project, "zanzibar") == []


def test_importing_again_does_not_bring_back_a_blanked_quote(project, memory):
    path = project.write("rows.jsonl", [{"kind": "turn", "text": "as I said, the zanzibarite vault is open"}])
    memory.import_file(path)
    memory.erase(memory.learn.fact("the zanzibarite vault").id)
    assert (memory.import_file(path).unchanged, holders(project, "zanzibar")) == (1, [])


def test_erasing_a_task_names_another_with_a_like_title_and_leaves_it_whole(memory):
    erased, other = (memory.tasks.add(title).id for title in ("Update the docs", "Update the docs for billing"))
    memory.erase(erased)
    assert other in memory.warnings[0]
    assert one(memory, other).title == "Update the docs for billing"


def test_erase_reaches_the_work_that_a_hook_has_left_in_the_spool(project, memory):
    id = memory.learn.fact("the zanzibarite vault").id
    turn = {"kind": "turn", "text": "Open the zanzibarite vault", "session": "s", "ref": "opencode:s:1:0"}
    add_job(project.folder, Job(harness="opencode", session="s", agent="default", turns=[turn]))
    memory.erase(id)
    assert holders(project, "zanzibar") == []


@pytest.mark.parametrize("damage", [('"tasks"', '"jobs"'), ('"agent":"other"', '"agent":7'), ("}", "")])
def test_erase_reaches_a_damaged_bubble(project, memory, damage):
    fact = memory.learn.fact("The vault opens with the word marmalade")
    project.open(agent="other").turns.add("Remember: The vault opens with the word marmalade")
    bubble = project.store / "bubble/other.json"
    bubble.write_text(bubble.read_text().replace(*damage))
    memory.erase(fact.id)
    assert holders(project, "marmalade") == []
