"""Followed rules and fixes reach an agent through its hooks, unless its harness has loaded them already."""

import time

import pytest

from goldenfish.core.caller import Caller
from goldenfish.protocol.brief.instructions import Loaded
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.keys import Selection
from tests.agents.hooks.hooked import ERROR, Harness

RULE = "---\npaths: db/**/*.sql\n---\n\nQueries name their columns.\n"
TROUBLE = """# Troubleshooting

## No yaml

```
ModuleNotFoundError: No module named 'yaml'
```

Solution: run `make deps`.
"""


@pytest.fixture
def claude(repo):
    repo.write("db/query.sql", "select 1;\n")
    repo.write("docs/index.md", "Welcome.\n")
    repo.commit("Add a query\n\nThe reason is long enough to explain something.")
    repo.open().follow(".")
    return Harness(repo, "claude-code")


def read(harness):
    return harness.use("Read", {"file_path": str(harness.project.path / "db/query.sql")})


@pytest.mark.parametrize("file", ["docs/index.md", "docs/new.md"])
def test_a_rule_comes_with_a_file_that_it_covers_as_soon_as_it_is_written(repo, claude, file):
    assert [read(claude), read(claude)] == [None, None]
    repo.write(file, RULE)
    assert "name their columns" in read(claude)
    assert read(claude) is None


def test_a_harness_is_not_told_its_own_rules(repo, claude):
    repo.write(".claude/rules/sql.md", RULE)
    repo.write(".cursor/rules/sql.mdc", RULE.replace("paths", "globs").replace("columns", "tables"))
    hint = read(claude)
    assert ("tables" in hint, "columns" in hint) == (True, False)


def test_what_each_harness_loads_by_itself(repo, claude):
    repo.write("CLAUDE.md", "Be brief, and see @docs/index.md.\n")
    for name in ("AGENTS.md", "GEMINI.md", "README.md", ".claude/rules/always.md"):
        repo.write(name, "Be kind.\n")
    repo.write(".claude/rules/sql.md", RULE)
    repo.write("apps/api/AGENTS.md", "Be exact.\n")

    def loaded(harness, folder="."):
        workspace = Workspace(Caller(str(repo.store), folder=str(repo.path / folder)))
        return {
            each.head.path for each in workspace.everywhere.find(Selection()) if Loaded(workspace, harness).has(each)
        }

    assert loaded("claude-code") == {"CLAUDE.md", "docs/index.md", ".claude/rules/always.md"}
    assert (loaded("codex"), loaded("gemini"), loaded(None)) == ({"AGENTS.md"}, {"GEMINI.md"}, set())
    assert loaded("codex", "apps/api") == {"AGENTS.md", "apps/api/AGENTS.md"}
    repo.write("docs/index.md", "Welcome, and see @../AGENTS.md\n")
    assert "AGENTS.md" in loaded("claude-code")


def test_the_globs_of_a_packages_rule_start_at_that_package(repo, claude):
    repo.write("web/.cursor/rules/sql.mdc", RULE.replace("paths: db/**/", "globs: "))
    assert read(claude) is None
    assert "their columns" in claude.use("Read", {"file_path": str(repo.write("web/db/a.sql", ""))})


def test_a_troubleshooting_page_answers_a_failure(repo, claude):
    repo.write("docs/troubleshooting.md", TROUBLE)
    log = ERROR.format("a", 1)
    assert "make deps" in claude.fail(log)
    assert [hit.path for hit in repo.open().recall(error=log).hits] == ["docs/troubleshooting.md"]


def test_a_hook_leaves_a_large_tree_to_the_builder(repo, claude):
    for number in range(60):
        repo.write(f"docs/{number}.md", "word " * 1000)
    repo.write("docs/rule.md", RULE)
    assert read(claude) is None
    deadline = time.monotonic() + 60
    while not (hint := read(claude)):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert "name their columns" in hint


def test_the_brief_has_followed_records_but_not_what_the_harness_loads(repo, claude):
    repo.write("CLAUDE.md", "# Invoices\n\nExport invoices with the walrus.\n")
    repo.write("docs/billing.md", "# Invoices\n\nExport invoices with the narwhal.\n")
    memory = repo.open()
    memory.tasks.add("Export invoices")
    for brief in (repo.run("context", env={"CLAUDECODE": "1"}).out, claude.send("SessionStart", source="startup")):
        assert ("narwhal" in brief, "walrus" in brief) == (True, False)
    assert "walrus" in memory.brief().text


def test_the_brief_does_not_give_an_imported_copys_old_words(repo, claude):
    files = {"docs/setup.md": "# Install everything with {} and nothing else\n\nAlways.\n"}
    files["docs/adr/0001-tool.md"] = "# 1. Use {}\n\n## Status\n\nAccepted\n\n## Decision\n\nIt is quick.\n"
    memory = repo.open()
    memory.import_file([repo.write(name, text.format("npm")) for name, text in files.items()])
    for name, text in files.items():
        repo.write(name, text.format("uvx"))
    brief = memory.brief().text
    assert ("Use uvx" in brief, "npm" in brief) == (True, False)
