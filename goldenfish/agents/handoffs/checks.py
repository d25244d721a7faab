"""Which checks a session ran and how they ended, and which failures are still open."""

import posixpath
import re
from collections.abc import Callable

from goldenfish.agents.lessons.programs import check_kind
from goldenfish.agents.lessons.runs import Run as Ran
from goldenfish.core.failures.summary import redacted_log
from goldenfish.formats.dialogue import Redact
from goldenfish.formats.harnesses.outcomes import has_finished
from goldenfish.formats.harnesses.shell import CommandLine, Program
from goldenfish.formats.harnesses.steps import Command
from goldenfish.protocol.gravel.handoff import Run

_FILTER_FLAGS = ("-k", "-m", "-run", "-t", "-p", "-g", "-w", "--filter", "--grep", "--test", "--tests", "--workspace")
_EVERYTHING = (".", "./", "./...")
# A task such as `test:e2e` is a suite of its own, which no other task covers unless it is like `test:all`.
_OWN_SUITE = r"(?<!\S)(?:test|lint)[:-](?!(?:ci|all|fix)\b)[\w:-]+(?!\S)"
_WHOLE_SUITE = r":(?:ci|all)\b"
_SCRATCH_FILE = r"(?<![\w.])/(?:tmp/\S+|dev/null)"
# A check of one language says nothing of another's.
_LANGUAGES = (r"\b(?:pytest|unittest|ruff|mypy)\b", r"\b(?:npm|npx|pnpm|yarn|bun|jest|vitest)\b", r"\bgo ", r"\bcargo ")
_MOST_PASSED, _MOST_FAILED, _MOST_TARGETS = 3, 3, 10
# A failed command that is no check was worked around, once so many others have run.
_RUNS_TO_MOVE_ON = 3


def with_command(runs: list[Run], command: Command, redact: Redact, in_project: Callable[[str], str]) -> list[Run]:
    """Add a command to the runs that are worth telling of, and take out the ones that it settles."""
    ran = Ran(command)
    if not ran.line.does_work or ran.outcome == "never ran":
        return runs
    new = _described(ran, redact, in_project)
    is_outside = posixpath.isabs(new.folder) and new.folder != posixpath.normpath(command.folder)
    # One that has ended in an unknown way may well have passed. Nothing is claimed of it, or of the failure before it.
    has_ended = ran.outcome != "unknown" or has_finished(command)
    kept = [old for old in runs if old.outcome != "unknown" and not (has_ended and _is_settled(old, new))]
    scratch_files = map(in_project, re.findall(_SCRATCH_FILE, new.command))
    is_an_experiment = is_outside or any(map(posixpath.isabs, scratch_files))
    if not is_an_experiment and (
        new.outcome == "failed" or (new.checks and (new.outcome == "passed" or not has_ended))
    ):
        kept.append(new)
    failed = [run for run in kept if run.outcome == "failed"][-_MOST_FAILED:]
    others = [run for run in kept if run.outcome != "failed"][-_MOST_PASSED:]
    return [run for run in kept if run in failed or run in others]


def _described(ran: Ran, redact: Redact, in_project: Callable[[str], str]) -> Run:
    working = [program for program in ran.line.programs if program.does_work]
    checking = [program for program in working if check_kind(program)]
    # Where a line has failed, any part of it may be the one.
    named = checking if checking and ran.outcome != "failed" else working
    error = None
    if ran.outcome == "failed":
        log = redacted_log(ran.log, redact)
        error = log.failure_line(has_failed=True) if ran.says_why else log.verdict
    return Run(
        command=redact("command", " && ".join(" ".join(program.words) for program in named)),
        folder=in_project(ran.folder_of(named[-1])),
        outcome=ran.outcome,
        error=error or "",
        checks=sorted({str(check_kind(program)) for program in checking}),
        targets=[redact("text", target) for program in checking for target in _targets_of(program)][:_MOST_TARGETS],
    ).shortened()


def _targets_of(program: Program) -> list[str]:
    pairs = zip(["", *program.arguments], program.arguments, strict=False)
    named = (word for before, word in pairs if before in _FILTER_FLAGS or "/" in word or "." in word)
    return [word.removeprefix("./").removesuffix("...") for word in named if word not in _EVERYTHING]


def _is_settled(old: Run, new: Run) -> bool:
    """Whether nothing is left to tell of an earlier run. Of a line with several checks, some may be struck off."""
    if old.folder == new.folder and (old.command == new.command or (old.error and old.error == new.error)):
        return True
    if not old.checks:
        old.passes_since += new.outcome != "failed"
        return (old.folder == new.folder and _is_retry(new, old)) or old.passes_since >= _RUNS_TO_MOVE_ON
    if _covers(new, old):
        # Tests cannot pass unless the code builds.
        settled = {*new.checks, "build"} if "test" in new.checks and new.outcome == "passed" else set(new.checks)
        old.checks = [kind for kind in old.checks if kind not in settled]
    return not old.checks


def _is_retry(new: Run, old: Run) -> bool:
    """Whether the same thing was tried again, with other arguments, or with or without a wrapper."""
    if old.command.endswith(f" {new.command}") or new.command.endswith(f" {old.command}"):
        return True
    old_heads, new_heads = (
        [(each.name, *each.arguments[:1]) for each in CommandLine(run.command).programs] for run in (old, new)
    )
    return any(head in new_heads for head in old_heads[:1])


def _covers(new: Run, old: Run) -> bool:
    """Whether a check takes in all that an earlier one did. One test that passes says nothing of the others."""
    ours, theirs = ({each for each in _LANGUAGES if re.search(each, run.command)} for run in (new, old))
    our_suites, their_suites = (set(re.findall(_OWN_SUITE, run.command)) for run in (new, old))
    is_same_suite = our_suites == their_suites or their_suites & our_suites or re.search(_WHOLE_SUITE, new.command)
    if not is_same_suite or (ours and theirs and ours.isdisjoint(theirs)):
        return False
    # Once the code has changed, a run of much the same checks leaves too little to say of the old one.
    if old.was_edited_since and (not new.folder or f"{old.folder}/".startswith(f"{new.folder}/")):
        return not new.targets or any(target.startswith(tuple(new.targets)) for target in old.targets)
    is_within = bool(old.targets) and all(target.startswith(tuple(new.targets)) for target in old.targets)
    return new.folder == old.folder and (not new.targets or is_within)
