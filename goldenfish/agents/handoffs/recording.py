"""Bringing a handoff up to date with a session's new steps."""

import os
import re
from collections.abc import Callable, Iterable

from goldenfish.agents.hooks.roster import Session
from goldenfish.core.failures.trouble import sounds_like_trouble
from goldenfish.core.text.fitting import trimmed
from goldenfish.core.text.prose import plain, sentences
from goldenfish.formats.harnesses.shell import CommandLine, Program
from goldenfish.formats.harnesses.steps import Command, Edit, PlanChange, Reply, Request, Step
from goldenfish.protocol.gravel.handoff import FAILED, PASSED, QUIET, UNKNOWN, Handoff, Item, Run, names_work
from goldenfish.protocol.workspace import Workspace

# Which checks a session ran and how they ended, and which failures are still open.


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
    from goldenfish.core.failures.summary import redacted_log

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


# Bringing a handoff up to date with a session's new steps.


# In characters. A text is redacted before it is cut to what is kept, so that no secret is halved.
_LONGEST_READ, _LONGEST_REQUEST, _LONGEST_WORD, _LONGEST_LINE = 12_000, 600, 500, 200
_LONGEST_LOSS = 30
_MOST_FILES, _MOST_ITEMS, _MOST_REMARKS = 40, 30, 2
# Reading a log is the slow part, so of one stretch of steps only the last checks and other commands are read.
_CHECKS_READ, _OTHERS_READ = 20, 15
# A harness writes these in the user's name: the words before a plan that was approved, and a whole message in a tag.
_PLAN_LEAD = "Implement the following plan:"
_TAGGED = r"<([a-z]+[-_][\w-]+)[ >]"
_PICTURE = r"\[Image(?::| #)[^\]\n]*\]"
_NUMBER_OF_NEW_ITEM = r"#(\w+)"


class Recorder:
    """Changes the handoff that it is given. Taking the same steps twice does no harm."""

    def __init__(self, workspace: Workspace, handoff: Handoff, session: Session) -> None:
        self._handoff = handoff
        self._session = session
        self._project = workspace.store.project
        self._redactor = workspace.redactor(for_dialogue=True)

    def take(self, steps: list[Step], *, is_own: bool) -> None:
        """Of a subagent's steps only the edits count, since its requests are not the user's."""
        if not steps:
            return
        handoff, session = self._handoff, self._session
        handoff.harness, handoff.agent = session.harness, session.agent
        handoff.active_at = max(handoff.active_at, session.seen_at)
        self._take_edits(step for step in steps if _is_edit(step))
        if is_own:
            self._take_speech(steps)
            self._take_commands(steps)
            for step in steps:
                if isinstance(step, PlanChange) and step.passed is not False:
                    self._take_plan(step)

    def _clean(self, text: str, most: int) -> str:
        return _cut(" ".join(self._redacted(text).split()), most)

    def _redacted(self, text: str) -> str:
        return trimmed(self._redactor("text", text), _LONGEST_READ) if text else ""

    def _take_speech(self, steps: list[Step]) -> None:
        handoff = self._handoff
        first = last = reply = ""
        remarks: list[str] = []
        for step in steps:
            if isinstance(step, Reply):
                reply, handoff.awaits_answer = step.text, False
            elif isinstance(step, Request) and (text := _typed_by_user(step.text)):
                handoff.awaits_answer = True
                if names_work(text):
                    first, last, remarks = first or text, text, []
                else:
                    remarks.append(text)
        if last:
            handoff.goal = handoff.goal or self._request(first)
            handoff.request, handoff.remarks, handoff.task_ids = self._request(last), [], []
        handoff.remarks = [*handoff.remarks, *map(self._request, remarks[-_MOST_REMARKS:])][-_MOST_REMARKS:]
        if reply:
            handoff.last_word = self._last_word(reply)

    def _request(self, text: str) -> str:
        # Once more without the Markdown, which may have hidden that a word names a secret.
        return self._clean(plain(self._redacted(text)), _LONGEST_REQUEST)

    def _last_word(self, reply: str) -> str:
        """Keep the reply's opening sentences and its last, which is where an agent says what is left."""
        text = self._redacted(reply)
        found = list(sentences(text)) or [plain(text.partition("\n")[0]).rstrip(":：")]
        *others, closing = found
        opening: list[str] = []
        for sentence in others:
            if opening and len(" ".join([*opening, sentence, closing])) > _LONGEST_WORD:
                opening.append("…")
                break
            opening.append(sentence)
        return self._clean(" ".join([*opening, closing]), 2 * _LONGEST_WORD)

    def _take_edits(self, edits: Iterable[Step]) -> None:
        paths = [path for edit in edits if isinstance(edit, Edit) for path in edit.paths]
        latest = list(dict.fromkeys(reversed(paths)))[:_MOST_FILES]
        names = [self._clean(self._in_project(path), _LONGEST_LINE) for path in latest]
        self._handoff.files = list(dict.fromkeys([*names, *self._handoff.files]))[:_MOST_FILES]

    def _in_project(self, path: str) -> str:
        """Name a file from the project's root. One that lies elsewhere keeps the name that it was given."""
        if not os.path.isabs(path) or "\0" in path:
            return path.removeprefix("./")
        real, root = os.path.realpath(path), os.path.join(self._project, "")
        return (real.removeprefix(root) if real.startswith(root) else path).replace(os.sep, "/")

    def _take_commands(self, steps: list[Step]) -> None:
        handoff, wanted = self._handoff, _commands_to_read(steps)
        if len(wanted) >= _CHECKS_READ + _OTHERS_READ:
            handoff.runs = []  # what was passed over may have settled them
        for step in steps:
            if _is_edit(step):
                for run in handoff.runs:
                    run.was_edited_since = True
            elif step in wanted and isinstance(step, Command) and (new := run_of(step, self._clean, self._redactor)):
                handoff.runs = with_run(handoff.runs, new)

    def _take_plan(self, change: PlanChange) -> None:
        plan = [] if change.is_whole else self._handoff.plan
        for given in change.items:
            number = None if given.key or change.is_whole else re.search(_NUMBER_OF_NEW_ITEM, change.output)
            key, title = number[1] if number else given.key, self._clean(given.title, _LONGEST_LINE)
            item = next((old for old in plan if _is_same_item(old, key, title)), None)
            if not item and title:
                plan.append(item := Item())
            if item:
                item.key, item.title = key or item.key, title or item.title
                item.status = given.status or item.status
        self._handoff.plan = [item for item in plan if item.status != "dropped"][-_MOST_ITEMS:]


def _is_same_item(item: Item, key: str, title: str) -> bool:
    return item.key == key if item.key and key else item.title == title


def _is_edit(step: Step) -> bool:
    return isinstance(step, Edit) and step.passed is not False


def _typed_by_user(text: str) -> str:
    tag = re.match(_TAGGED, text)
    if tag and f"</{tag[1]}>" in text:
        return ""
    return re.sub(_PICTURE, "", text.removeprefix(_PLAN_LEAD)).strip()


def _commands_to_read(steps: list[Step]) -> set[Step]:
    checks: list[Step] = []
    others: list[Step] = []
    for step in reversed(steps):
        if len(checks) == _CHECKS_READ:
            break
        if isinstance(step, Command):
            (checks if is_check(step) else others).append(step)
    return {*checks, *others[:_OTHERS_READ]}


def _cut(text: str, most: int) -> str:
    """Cut between words, unless that would lose much, as in Japanese."""
    if len(text) <= most:
        return text
    space = text.rfind(" ", most - _LONGEST_LOSS, most)
    return text[: space if space > 0 else most] + "…"
