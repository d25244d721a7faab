"""A rule that one clone has learned is read by a teammate's agent just before it acts."""

import pytest

from tests.real_harnesses.drivers import DRIVERS

LINT = "Run make lint before you commit, since CI rejects 2>&1 unformatted code."
MIGRATIONS = "Never edit a merged migration."

in_every_harness = pytest.mark.parametrize("agent", DRIVERS, indirect=True)


@in_every_harness
def test_a_teammates_agent_reads_the_rule_before_it_commits_and_then_commits(agent):
    agent.set_up()
    author = agent.project.clone("author")
    texts = (f"Ask team {number} before you deploy its service, which two others depend on." for number in range(200))
    others = [{"kind": "fact", "pinned": True, "text": text} for text in texts]
    author.run("import", author.write("../rules.jsonl", others))
    author.run("learn", "rule", LINT, "--before", "git commit")
    author.commit("Learn a rule")
    agent.project.git("pull", "-q", author.path, "main")
    agent.project.git("config", "user.name", "Tester")
    agent.project.git("config", "user.email", "tester@example.invalid")
    agent.project.write("src/app.py", "STATE = 'mended'\n")

    def note_head():
        heads.append(agent.project.git("log", "-1", "--format=%s"))

    heads = []
    first, again = agent.shell("git commit -qam Mend"), agent.shell("git commit -qam Mend")
    again.meanwhile = note_head
    # Codex's sandbox keeps `.git` read-only, so there the user has opened it.
    flags = ["--add-dir", agent.project.path / ".git"] if agent.name == "codex" else []
    script = agent.play(first, again, flags=flags)
    note_head()
    assert ("make lint" in script.opening, "goldenfish rules" in script.opening) == (False, True)
    assert (LINT in first.heard, "make lint" in again.heard, heads) == (True, False, ["Learn a rule", "Mend"])
    assert agent.memory.status(stats=True).stats["holds"] == {"held": 1, "changed": 0}
    assert not any("[failed]" in turn for turn in agent.turns())


@in_every_harness
def test_no_edit_of_a_reply_runs_before_its_rule_has_been_read(agent):
    agent.memory.learn.rule(MIGRATIONS, files=[str(agent.project.path / "src/*.sql")])
    agent.set_up()

    def written():
        return sorted(path.name for path in agent.project.path.glob("src/*.sql"))

    first, again, seen = agent.write("src/a.sql"), agent.write("src/a.sql"), []
    first.beside, again.beside = [agent.write("src/b.sql")], [agent.write("src/b.sql")]
    again.meanwhile = lambda: seen.append(written())
    agent.play(first, again)
    assert (MIGRATIONS in first.heard, seen, written()) == (True, [[]], ["a.sql", "b.sql"])
