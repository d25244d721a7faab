"""The personal store, whose records never enter a project's files."""

import json
from pathlib import Path

from tests.agents.hooks.hooked import ERROR, Harness, wait_for_spool
from tests.project import Project, fails, found, holders, ids, one

RULE = "Always address me as Captain Narwhal"


def test_it_is_made_on_first_use_even_outside_a_project_and_its_pins_enter_every_brief(tmp_path, project):
    nowhere = Project(tmp_path / "nowhere")
    id = nowhere.json("learn", RULE, "--store", "personal", "--pin")["id"]
    nowhere.run("learn", "An unpinned liking for okapis", "--store", "personal")
    assert (Path.home() / ".local/share/goldenfish/personal/castle/facts.jsonl").is_file()
    assert nowhere.json("list", "--store", "personal", "--pinned")["records"][0]["id"] == id
    brief = Harness(project, "claude-code").send("SessionStart", source="startup")
    assert (f"from the personal store) {RULE}" in brief, "okapi" in brief) == (True, False)
    assert len(found(project.open(), "okapis")) == 1


def test_a_hurried_brief_has_the_pins_of_a_personal_store_that_is_not_indexed_yet(project):
    project.open().learn.fact(RULE, store="personal", pinned=True)
    lines = "".join(json.dumps({"id": f"{n:012}", "text": f"Fact {n}"}) + "\n" for n in range(2500))
    with open(Path.home() / ".local/share/goldenfish/personal/castle/facts.jsonl", "a") as file:
        file.write(lines)
    assert RULE in Harness(project, "claude-code").send("SessionStart", source="startup")


def test_no_personal_record_ever_enters_a_projects_files(tmp_path):
    repo = Project(tmp_path / "repo")
    repo.git("init", "-q")
    repo.init(commit_sessions=True).commit()
    memory = repo.open()
    rule = memory.learn.fact(RULE, store="personal", pinned=True).id
    fix = memory.learn.fix("No yaml", error=ERROR.format("a", 3), solution="Ask the narwhal", store="personal").id

    agent = Harness(repo, "claude-code")
    brief = agent.send("SessionStart", source="startup")
    hint = agent.fail(ERROR.format("b", 4))
    assert RULE in brief and "Ask the narwhal" in hint
    agent.say(f"{brief}\nPlease fix the build.")
    agent.say(f"You were told: {RULE}. And this:\n{next(line for line in hint.splitlines() if fix in line)}\nGo on.")
    agent.send("Stop")
    agent.send("SessionEnd")
    wait_for_spool(repo)
    memory.import_file(agent.transcript)
    memory.turns.add(brief)
    assert ids(memory.recall("narwhal", load=True).hits)
    assert "Ask the narwhal" in memory.brief().text
    assert memory.feedback(fix, "worked", note="The narwhal knew").store == "personal"
    with fails("refused", "in the store personal"):
        memory.learn.fact("Call me Ishmael", supersedes=rule)
    memory.tasks.start(memory.tasks.add("Repair the yaml import").id)
    memory.tasks.fail(error=ERROR.format("c", 5))
    memory.tasks.done(lesson="Install it")
    memory.sessions.save(share=True, next=f"Mind this: {RULE}")
    memory.sessions.end()
    memory.consolidate()
    memory.doctor(fix=True)

    assert len(found(memory, "fix the build", kind="turn")) > 0
    assert holders(repo, "arwhal") == []
    assert "arwhal" not in repo.run("export").out + repo.run("diff").out + repo.run("list", "--all", "--json").out
    repo.commit()
    assert repo.git("grep", "-le", rule, "-e", fix, status=1) == ""
    assert one(memory, fix).worked == 1


def test_erasing_a_personal_record_again_still_names_its_store(memory):
    id = memory.learn.fact(RULE, store="personal").id
    assert [memory.erase(id).store, memory.erase(id).store] == ["personal", "personal"]
