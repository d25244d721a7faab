"""What a brief says of the store when nothing was asked."""

from tests.agents.hooks.hooked import Harness
from tests.agents.hooks.transcribed import section


def titles(brief):
    return [line.partition(") ")[2] for line in section(brief, "Decisions and facts")]


def test_after_one_fact_the_next_brief_names_it_and_says_how_to_search(project):
    id = project.open().learn.fact("請求書の金額は税抜きで保存する").id
    brief = Harness(project, "codex").send("SessionStart")
    assert '- Memory holds 1 fact. Search with `goldenfish recall "QUESTION"`' in brief
    assert section(brief, "Decisions and facts") == [f"{id} (fact) 請求書の金額は税抜きで保存する"]


def test_titles_are_few_and_what_has_worked_comes_before_what_is_merely_new(memory):
    proven = memory.learn.fact("The walrus eats at noon").id
    memory.feedback(proven, "worked")
    newest = [memory.learn.fact(f"Cage {number} is painted").id for number in range(30)][-1]
    memory.feedback(newest, "failed")
    brief = memory.brief().text
    assert titles(brief) == ["The walrus eats at noon", *(f"Cage {number} is painted" for number in range(28, 22, -1))]
    assert "Memory holds 31 facts." in brief


def test_no_title_is_given_twice_or_of_what_is_not_in_force(memory):
    memory.learn.fact("Never push on Fridays", pinned=True)
    memory.forget(memory.learn.fact("Mondays are slow").id)
    memory.learn.decision("Use Mongo", status="rejected")
    memory.learn.decision("Use Postgres", supersedes=memory.learn.decision("Use SQLite").id)
    assert titles(memory.brief().text) == ["Use Postgres"]


def test_a_hit_that_merely_shares_a_word_is_not_called_relevant(memory):
    memory.learn.fix("The invoice exporter drops the currency", solution="Pass the locale")
    assert (
        section(memory.brief("Redesign the onboarding wizard and its invoice banner").text, "Relevant memories") == []
    )
    assert "Pass the locale" in section(memory.brief("invoice exporter currency").text, "Relevant memories")[0]


def test_followed_documents_are_counted_but_one_that_the_harness_loads_is_not_quoted(repo):
    repo.write("CLAUDE.md", "# Rules\n\n## Feeding\n\nThe walrus feeder needs oil every week.\n")
    repo.write("docs/adr/0001-use-oil.md", "# 1. Use oil\n\n## Status\n\nAccepted\n\n## Decision\n\nWe use oil.\n")
    repo.run("follow", "CLAUDE.md", "docs", "--no-commits")
    repo.run("task", "add", "Oil the walrus feeder")
    briefs = {name: Harness(repo, name, name) for name in ("claude-code", "codex")}
    for name, harness in briefs.items():
        briefs[name] = harness.send("SessionStart")
        harness.send("SessionEnd")
    assert ["every week" in brief for brief in briefs.values()] == [False, True]
    assert all("2 sections of documents" in brief and "Use oil" in brief for brief in briefs.values())
