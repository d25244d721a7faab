"""Which checks a session ran and how they ended, and which failures are still open."""

import re
from collections.abc import Callable

from goldenfish.agents.lessons.programs import bare_gist, check_kind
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
_OWN_SUITE = r"(?:test|lint)[:_-](?!(?:ci|all|fix)$)[\w:-]+"
_WHOLE_SUITE = r":(?:ci|all)\b"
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
    # One that has ended in an unknown way may well have passed, so that the earlier failure can no longer be claimed.
    can_settle = ran.outcome != "unknown" or has_finished(command)
    kept = [old for old in runs if old.outcome != "unknown" and not (can_settle and _is_settled(old, new))]
    if new.checks or new.outcome == "failed":
        kept.append(new)
    failed = [run for run in kept if run.outcome == "failed"][-_MOST_FAILED:]
    others = [run for run in kept if run.outcome != "failed"][-_MOST_PASSED:]
    return [run for run in kept if run in failed or run in others]


def _described(ran: Ran, redact: Redact, in_project: Callable[[str], str]) -> Run:
    working = [program for program in ran.line.programs if program.does_work]
    checking = [program for program in working if check_kind(program)]
    # Where a line has failed, any part of it may be the one.
    named = checking if checking and ran.outcome != "failed" else working
    error = redacted_log(ran.log, redact).failure_line(has_failed=True) if ran.outcome == "failed" else None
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
    paths = [word.removeprefix("./").removesuffix("...") for word in named if word not in _EVERYTHING]
    return paths + [word for word in bare_gist(program) if re.fullmatch(_OWN_SUITE, word)]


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
    if new.folder != old.folder or (ours and theirs and ours.isdisjoint(theirs)):
        return False
    if not new.targets:
        is_own_suite = any(re.fullmatch(_OWN_SUITE, target) for target in old.targets)
        return not is_own_suite or re.search(_WHOLE_SUITE, new.command) is not None
    return bool(old.targets) and all(target.startswith(tuple(new.targets)) for target in old.targets)
