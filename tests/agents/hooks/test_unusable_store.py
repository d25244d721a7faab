"""Hooks in a store whose config has a mistake."""

import pytest

from tests.agents.hooks.hooked import Harness, wait_for_spool
from tests.project import found, holders

RULE = "Never deploy on Fridays"
PATTERNS = 'redact.patterns = ["ACME-[0-9]+"]'


@pytest.mark.parametrize(
    "mistake", ['bubble.capacity = "10"', 'redact.patterns = ["ACME-[0-9]+", "("]', "[git", "<<<<<<< ours"]
)
def test_the_session_gets_its_rules_and_the_mistake_and_is_stored_once_that_is_repaired(repo, mistake):
    repo.open().learn.fact(RULE, pinned=True)
    repo.configure(mistake)
    harness = Harness(repo, "claude-code")
    brief = harness.send("SessionStart")
    assert (RULE in brief, "config.toml" in brief) == (True, True)
    harness.say("The walrus key is ACME-12345")
    assert harness.fail("Error: ACME-12345 was refused") is None
    harness.send("Stop")
    assert holders(repo, "ACME-12345") == []
    repo.configure(PATTERNS)
    harness.send("Stop")
    wait_for_spool(repo)
    assert (len(found(repo.open(), "walrus key")), holders(repo, "ACME-12345")) == (1, [])


def test_a_mistake_that_appears_during_a_session_is_told_once(repo):
    harness = Harness(repo, "claude-code")
    harness.send("SessionStart")
    repo.configure("bubble.capacity = 0")
    harness.send("Stop")
    assert "bubble.capacity" in harness.fail("Error: no")
    assert harness.fail("Error: no") is None


def test_a_newer_format_is_named_and_not_read(repo):
    repo.open().learn.fact(RULE, pinned=True)
    (repo.store / "config.toml").write_text("format = 2\n")
    brief = Harness(repo, "codex").send("SessionStart")
    assert (RULE in brief, "Upgrade goldenfish" in brief) == (False, True)


def test_a_misspelt_key_is_in_the_brief(repo):
    repo.configure(PATTERNS.replace("patterns", "pattern"))
    assert "unknown key 'redact.pattern'" in Harness(repo, "claude-code").send("SessionStart")
