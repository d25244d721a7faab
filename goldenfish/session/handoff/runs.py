"""Which checks a session ran and how they ended, and which failures are still open."""

import re
from collections.abc import Callable

from goldenfish.harnesses.shell import CommandLine, Program
from goldenfish.harnesses.steps import Command
from goldenfish.session.handoff.state import FAILED, PASSED, QUIET, UNKNOWN, Run
from goldenfish.text.failures.trouble import sounds_like_trouble

# Each kind of check, and the words that name it in a program, its subcommand or its script.
_CHECKS = {
    "test": "test tests pytest unittest jest vitest mocha rspec phpunit ctest nextest tox nox bats e2e spec",
    "lint": "lint eslint ruff flake8 pylint clippy vet rubocop biome shellcheck staticcheck",
    "types": "typecheck tsc mypy pyright",
    "build": "build compile",
    "check": "check verify validate ci",
}
_KIND_OF_WORD = {word: kind for kind, words in _CHECKS.items() for word in words.split()}
# These run whatever their next words name. For any other program, its own name has to say that it checks.
_RUNNERS = frozenset((
    *("npm", "npx", "pnpm", "yarn", "bun", "bunx", "deno", "node", "go", "cargo", "make", "just", "mise", "task"),
    *("mvn", "mvnw", "gradle", "gradlew", "dotnet", "swift", "mix", "rake", "bundle", "rails", "composer", "bazel"),
    *("sh", "bash", "hatch", "pdm", "nx", "turbo", "flutter", "dart", "zig", "sbt", "cabal", "stack", "manage.py"),
))  # fmt: skip
_NAMING_WORDS = 3
_INSTALLING = ("install", "add", "i", "remove", "get", "uninstall")
_FILTER_FLAGS = ("-k", "-run", "-t", "-p", "-g", "--filter", "--grep", "--test", "--tests")
_EVERYTHING = (".", "./", "./...")
# What a harness answers for a command that it did not run to its end.
_NOT_RUN = r"The user doesn't want|<tool_use_error>|Permission (?:to|for) |Command running in background|\[Request int"
_EXIT_LINE = r"\AExit code \d+\s*"
_MOST_PASSED, _MOST_FAILED, _MOST_TARGETS = 3, 3, 10
# A failed command that is no check was worked around, once so many others have passed.
_PASSES_TO_MOVE_ON = 3
_LONGEST_COMMAND, _LONGEST_ERROR = 160, 240

# Takes a text and the most characters to keep of it, and gives it redacted and on one line.
Clean = Callable[[str, int], str]


def run_of(command: Command, clean: Clean, redact: Callable[[str, str], str]) -> Run | None:
    """Describe a command. None for one that only looks at files, or that the harness did not run."""
    line = CommandLine(command.text)
    if not line.does_work or re.match(_NOT_RUN, command.output):
        return None
    working = [program for program in line.programs if program.does_work]
    checking = [program for program in working if _kinds_of(program)]
    outcome, error = _outcome(command, line, redact)
    # Where a line has failed, any part of it may be the one.
    named = checking if checking and outcome != FAILED else working
    targets = [target for program in checking for target in _targets_of(program)]
    return Run(
        command=clean(" && ".join(" ".join(program.words) for program in named), _LONGEST_COMMAND),
        outcome=outcome,
        error=clean(error, _LONGEST_ERROR),
        checks=sorted({kind for program in checking for kind in _kinds_of(program)}),
        targets=[clean(target, _LONGEST_COMMAND) for target in targets[:_MOST_TARGETS]],
    )


def is_check(command: Command) -> bool:
    return any(program.does_work and _kinds_of(program) for program in CommandLine(command.text).programs)


def _kinds_of(program: Program) -> set[str]:
    names = [program.name]
    if program.name in _RUNNERS:
        words = [word for word in program.arguments if not word.startswith("-")][:_NAMING_WORDS]
        if words and (words[0] in _INSTALLING or (program.name, words[0]) == ("npm", "ci")):
            return set()
        if program.name == "make" and not words:
            return {"build"}
        names += [word.rpartition("/")[2] for word in words if " " not in word]
    # The first word that names a check decides, so that `go vet ./tests` is no test.
    found = (_KIND_OF_WORD.get(word) for name in names for word in re.split(r"[-_:.]", name))
    kind = next(filter(None, found), None)
    return {kind} if kind else set()


def _targets_of(program: Program) -> list[str]:
    pairs = zip(["", *program.arguments], program.arguments, strict=False)
    named = (word for before, word in pairs if before in _FILTER_FLAGS or "/" in word or "." in word)
    return [word.removeprefix("./").removesuffix("...") for word in named if word not in _EVERYTHING]


def _outcome(command: Command, line: CommandLine, redact: Callable[[str, str], str]) -> tuple[str, str]:
    """Give how a command ended, and the line that names its failure."""
    if not command.result_place and command.passed is None:
        return UNKNOWN, ""
    log = re.sub(_EXIT_LINE, "", command.output)
    is_hidden = command.passed is None or line.may_hide_failure(log)
    if command.passed and not is_hidden:
        return PASSED, ""
    # In `make | grep warning`, a bad status may be no more than grep's finding nothing.
    has_failed = command.passed is False and (not is_hidden or line.programs[-1].does_work)
    if not has_failed and not sounds_like_trouble(log):
        return (UNKNOWN if command.passed is False else QUIET), ""
    from goldenfish.text.failures.telling import redacted_log

    error = redacted_log(log, redact, whole=has_failed).failure_line(has_failed=has_failed)
    return (FAILED, error or "") if error or has_failed else (QUIET, "")


def with_run(runs: list[Run], new: Run) -> list[Run]:
    """Add a run to those worth telling of, and take out the ones that it settles."""
    kept = [left for old in runs if (left := _left_of(old, new))]
    if new.checks or new.outcome == FAILED:
        kept.append(new)
    failed = [run for run in kept if run.outcome == FAILED][-_MOST_FAILED:]
    others = [run for run in kept if run.outcome != FAILED][-_MOST_PASSED:]
    return [run for run in kept if run in failed or run in others]


def _left_of(old: Run, new: Run) -> Run | None:
    """Give what is still worth telling of an earlier run."""
    if new.outcome == UNKNOWN and old.outcome != UNKNOWN:
        return old
    if old.command == new.command or (old.error and old.error == new.error):
        return None
    if not old.checks:
        old.passes_since += new.outcome != FAILED
        return None if _is_retry(new, old) or old.passes_since >= _PASSES_TO_MOVE_ON else old
    if not _reaches(new, old):
        return old
    # Tests cannot pass unless the code builds.
    settled = {*new.checks, "build"} if "test" in new.checks and new.outcome != FAILED else set(new.checks)
    old.checks = [kind for kind in old.checks if kind not in settled]
    return old if old.checks else None


def _is_retry(new: Run, old: Run) -> bool:
    """Whether the same thing was tried again, with other arguments, or with or without a wrapper."""
    if old.command.endswith(f" {new.command}") or new.command.endswith(f" {old.command}"):
        return True
    return _head(old.command) in map(_head, new.command.split(" && "))


def _head(command: str) -> list[str]:
    """Give the program and its first argument, as in `git push`."""
    programs = CommandLine(command).programs
    return [programs[0].name, *programs[0].arguments[:1]] if programs else []


def _reaches(new: Run, old: Run) -> bool:
    """Whether a check takes in all that an earlier one did. One test that passes says nothing of the others."""
    if not new.targets:
        return True
    is_within = all(any(target.startswith(wider) for wider in new.targets) for target in old.targets)
    return bool(old.targets) and is_within
