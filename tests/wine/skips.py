"""A pytest plugin that skips what cannot run under Wine, and says at the end how much that was, and why."""

import _winapi
import shutil
from collections import Counter
from pathlib import Path

import pytest

# For each reason, parts of the ids of the tests that it keeps from running.
SKIPS = {
    "it is written for a POSIX shell": ["test_fish_hands_a_call_that_is_not_ours_to_the_shell"],
    "Windows has no /dev/full": ["test_the_mcp_server_names_a_full_disk_too"],
    "Windows has no mkfifo": ["test_a_named_pipe_among_transcripts_is_a_warning_and_is_not_waited_for"],
    "Windows has no Unix users": ["test_a_read_only_checkout_works_for_a_user_who_is_not_root"],
    "Windows has no tzset": ["test_the_decision_log_takes_peoples_own_words_and_keeps_their_day"],
    "Windows deletes no open file": ["test_a_waiter_takes_the_lock_file_that_is_there_and_not_a_deleted_one"],
}
# Faults at every write are tried on an append, two rewrites and `erase`. All the commands would take hours here.
FAULTED_COMMANDS = ("learn fact", "learn decision", "task take", "erase")
# A test that needs one of these is skipped when it reaches for it, unless the program is there.
PROGRAMS = {"git": "there is no Windows git here", "sh": "it is written for a POSIX shell"}


def pytest_configure():
    """Wine 8 ends a process that calls CopyFile2. The tests copy folders with shutil, which can do without it."""
    vars(_winapi).pop("CopyFile2", None)


def pytest_collection_modifyitems(items):
    for item in items:
        for reason, parts in SKIPS.items():
            if any(part in item.nodeid for part in parts):
                item.add_marker(pytest.mark.skip(reason=reason))
        if "test_a_fault_at_any_write" in item.nodeid and item.callspec.params["name"] not in FAULTED_COMMANDS:
            item.add_marker(pytest.mark.skip(reason="faults are tried for a few commands only, to save time"))


@pytest.fixture(autouse=True)
def skip_on_reaching_for_what_is_missing(isolated, tmp_path, monkeypatch):
    """It comes after `isolated` and `tmp_path`, because pytest makes links to their folders."""
    from tests.project import Project

    run = Project.run

    def run_or_skip(self, *arguments, program="goldenfish", **options):
        if program in PROGRAMS and not shutil.which(program):
            pytest.skip(PROGRAMS[program])
        return run(self, *arguments, program=program, **options)

    monkeypatch.setattr(Project, "run", run_or_skip)
    monkeypatch.setattr(Path, "symlink_to", lambda *_, **__: pytest.skip("Wine makes no symbolic links"))


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", [])
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped)
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{count:4} did not run: {reason}")
