"""The rules: finding where a command failed and then passed for a reason that will hold next time.

"A failure, then a pass" is nearly always ordinary work on the agent's own code. So a recovery counts only if it came
within a few calls and in the same folder, with no edit and no word from the user in between.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from goldenfish.agents.lessons.remembering import Remembered, remembered_in
from goldenfish.agents.lessons.safety import HARMLESS_VARIABLE, is_unsafe, picks_a_target
from goldenfish.formats.harnesses.outcomes import Run, changes_files, has_finished
from goldenfish.formats.harnesses.shell import Program
from goldenfish.formats.harnesses.steps import Command, Request, Step, ToolUse

Rule = Literal["prefix", "set-up", "formatter", "arguments", "other"]

_MOST_CALLS = 8
# A recovery that ends in the new steps may have begun so many steps before them.
_LOOK_BACK = 40
# In words. `bundle exec` and `mise exec --` are wrappers, and anything longer is another command.
_LONGEST_WRAPPER = 4
_MOST_WORDS_CHANGED = 4
# In characters. A longer command is a script that was written for the occasion.
_LONGEST_COMMAND = 200
# A cure explains a failure that says that something is missing or out of date. After any other, the pass may be luck.
_LACKS_SOMETHING = (
    r"(?i)not found|no such|no module|no rule|missing"
    r"|(?:cannot|can't|could not|couldn't|unable to|failed to) (?:find|resolve|load)"
    r"|not (?:installed|recognized|exist|running)|n't exist|refused|out of (?:date|sync)|outdated|ENOENT|見つかりません"
)
_WANTS_FORMATTING = r"(?i)format|fmt|prettier|style|lint"

# Only a harmless command is served unreviewed. What lies between that and an unsafe one waits for review.
# The set-up commands and formatters that can be run any number of times, and change nothing but the working copy.
_NAME = r"(?:\.|@?[a-z][\w.=@/\[\],-]*|'\.\[[\w,]+\]')"
_TASK = r"(?:build|compile|deps|setup|bootstrap|generate|codegen|tidy|vendor[\w-]*|fmt|format(?::write)?|lint[:-]fix)"
_RUNNER = (
    r"(?:(?:uv|poetry|pipenv|pdm|hatch|pixi) run|(?:bundle|pnpm|npm) exec|mise (?:exec|x) --|npx|bunx|pnpm|yarn"
    r"|(?:\.?venv/bin/)?python[\d.]* -m)"
)
_OWN_COPY = r"(?:python|pip)[\d.]*|(?:\./)?(?:\.?venv/bin|node_modules/\.bin|(?:vendor/)?bin)/\S+"
_HARMLESS_CURE = (
    rf"(?:{_RUNNER} |\.?venv/bin/)?(?:(?:npm|pnpm|yarn|bun) (?:install|i|ci|add|rebuild)|yarn|uv (?:sync|add|venv)"
    r"|(?:uv )?pip3? install|(?:poetry|pipenv|pdm|bundle|composer|mise|asdf|playwright) install|nvm use"
    r"|go (?:mod (?:tidy|download|vendor)|generate|fmt)|cargo (?:fetch|build|fmt)|mix (?:deps\.get|format)"
    r"|dotnet (?:restore|format)|prisma generate|git (?:submodule update|lfs pull)|docker[ -]compose up"
    r"|ruff (?:format|check)|black|isort|gofmt|goimports|gofumpt|prettier|eslint|rustfmt|biome (?:format|check))"
    r"(?: -[deDrwsq]| --(?:(?:save-)?dev|frozen(?:-lockfile)?|locked|all(?:-\w+)?|extra|group"
    r"|init|recursive|wait|fix|write)"
    rf"| (?:\./)?(?:{_NAME}|\.\.\.))*"
    rf"|(?:make|just|task|(?:npm|pnpm|yarn|bun|mise)(?: run)?) {_TASK}|git (?:fetch|pull(?: --rebase)?)"
    r"|(?:source|\.) \.?venv/bin/activate"
)
# Without one of these, a command would do more, or do it somewhere else.
_FLAG_THAT_MATTERS = (
    r"dry|check|confirm|interactive|frozen|locked|read-?only|safe|verify|strict|sandbox|no-(?:clobber|commit|push|save)"
    r"|^-[Cn]$|dir|cwd|prefix|env|profile|context|namespace|target|local"
)


class Recovery(NamedTuple):
    """`identity` is the same each time that this lesson is learned. `command` is what the lesson is about.

    Only one that `is_harmless` is ever served unreviewed, and after one session only if the failure `explains` it.
    """

    rule: Rule
    identity: list[object]
    failed: Run
    passed: Run
    command: list[str]
    solution: str
    has_harmless_form: bool = False
    explains: bool = False

    @property
    def is_harmless(self) -> bool:
        return self.has_harmless_form and not picks_a_target(self.solution)


Lesson = Recovery | Remembered


def lessons_in(steps: list[Step], new: int | None = None, *, is_users: bool = True) -> list[Lesson]:
    """Find the lessons that end in the last `new` steps, or in any.

    Without `is_users`, the requests are an agent's words to its subagent, and ask for nothing to be remembered.
    """
    first_new = 0 if new is None else len(steps) - new
    new_steps = set(steps[first_new:])
    found = (each for each in recoveries(steps[max(0, first_new - _LOOK_BACK) :]) if each.passed.step in new_steps)
    return [*found, *remembered_in(steps[first_new:] if is_users else [])]


def recoveries(steps: Iterable[Step]) -> Iterator[Recovery]:
    """Find each recovery in a session's steps. One that takes a destructive or check-skipping command is left out."""
    recent: list[tuple[int, Run]] = []
    calls = 0
    for step in steps:
        calls += isinstance(step, ToolUse)
        if isinstance(step, Request) or changes_files(step):
            recent = []
        elif isinstance(step, Command):
            run = Run(step)
            recent = [(call, earlier) for call, earlier in recent if calls - call <= _MOST_CALLS]
            if recovery := _recovery([earlier for _, earlier in recent], run):
                recent = [(call, earlier) for call, earlier in recent if earlier is not recovery.failed]
                yield recovery
            recent.append((calls, run))


def _recovery(earlier: list[Run], run: Run) -> Recovery | None:
    """Say how a run gets past the latest failure of the same command, if it does."""
    if not any(each.error for each in earlier):
        return None
    found = [_without_refused_flag(failed, run) for failed in reversed(earlier)]
    if run.outcome == "passed":
        found += [_by_retry(earlier, run, program) for program in run.line.main_programs]
    return next(filter(None, found), None)


def _by_retry(earlier: list[Run], run: Run, program: Program) -> Recovery | None:
    here = (each for each in earlier if each.folder == run.folder_of(program))
    tries = [each for each in here if each.program and _is_retry(each.program, program) and each.outcome != "never ran"]
    if not tries or not tries[-1].error:
        return None
    # An agent often runs a failing command again to see more of its output.
    alike = [each for each in tries if each.error and each.name == tries[-1].name]
    failed = next((each for each in reversed(alike) if each.says_why), tries[-1])
    return _Comparison(failed, earlier[earlier.index(tries[-1]) + 1 :], run, program).recovery()


def _without_refused_flag(failed: Run, run: Run) -> Recovery | None:
    """The program has no such flag here. That holds whatever else was changed, and however the next run ends."""
    has_run = run.outcome != "never ran" and has_finished(run.step)
    if not (failed.error and failed.refused_flag and has_run) or run.refused_flag:
        return None
    before, flag = failed.refused_flag
    name, command = set(before.bare_gist[:2]), before.gist
    after = next((each for each in run.line.programs if name <= {each.name, *each.arguments}), None)
    if not after or flag in (word.partition("=")[0] for word in after.arguments) or is_unsafe(after.text):
        return None
    solution = f"Leave out `{flag}`, which `{' '.join(command)}` does not take here."
    if run.outcome == "passed" and _is_quotable(after.text) and not picks_a_target(after.text):
        solution += f" This worked: `{after.text}`."
    is_harmless = not re.search(_FLAG_THAT_MATTERS, flag)
    return Recovery("arguments", ["flag", before.name, flag], failed, run, [*command, flag], solution, is_harmless)


def _is_retry(before: Program, after: Program) -> bool:
    if (after.sets_up and not before.sets_up) or (after.formats and not before.formats):
        return False
    return before.bare_gist == after.bare_gist or _prefixes(before, after) is not None


def _prefixes(before: Program, after: Program) -> tuple[list[str], list[str], list[str]] | None:
    """If two commands differ only in how they start, give each one's start and the words that they share."""
    old, new = before.words, after.words
    shared = 0
    while shared < min(len(old), len(new)) and old[-1 - shared] == new[-1 - shared]:
        shared += 1
    old_start, new_start, rest = old[: len(old) - shared], new[: len(new) - shared], old[len(old) - shared :]
    if old_start and new_start and _family(old_start[-1]) == _family(new_start[-1]):
        wrappers = old_start[:-1], new_start[:-1]  # the program itself has another path or version
    elif rest and not rest[0].startswith("-"):
        wrappers = old_start, new_start
    else:
        return None
    unknown = [words[len(program.prefix) :] for words, program in zip(wrappers, (before, after), strict=True)]
    is_wrapped = not (any(unknown) and all(wrappers)) and all(len(words) <= _LONGEST_WRAPPER for words in unknown)
    return (old_start, new_start, rest) if is_wrapped and old != new else None


def _family(word: str) -> str:
    """Make `python3.12` and `.venv/bin/python` alike."""
    return word if "=" in word else re.sub(r"[\d.]+$", "", word.rpartition("/")[2]) or word


class _Comparison:
    """A failed run, a later run in which `program` passed, and what was done between the two."""

    def __init__(self, failed: Run, between: list[Run], passed: Run, program: Program) -> None:
        assert failed.program
        self._failed, self._passed = failed, passed
        self._before, self._after = failed.program, program
        self._parts = _prefixes(self._before, self._after)
        self._lacks_something = re.search(_LACKS_SOMETHING, failed.error or "") is not None
        # What the failed line also ran cannot be the cure, even with other arguments.
        done_before = [each.gist if each.does_work else each.words for each in failed.line.programs]
        self._between = [run for run in between if run.outcome != "never ran"]
        ahead = [(passed, each) for each in passed.line.programs[: passed.line.programs.index(program)]]
        self._tried = [*((run, each) for run in self._between for each in run.line.programs), *ahead]
        self._done = [
            each
            for run, each in self._tried
            if run.outcome != "failed" and each.words not in done_before and each.gist not in done_before
        ]

    def recovery(self) -> Recovery | None:
        lines = [run.step.text for run in self._between if run.outcome != "failed" and run.line.does_work]
        lines += [each.text for each in (*self._done, self._after)]
        if any(each.edits for _, each in self._tried) or any(map(is_unsafe, lines)):
            return None
        found = self._by_rule()
        return found if found and all(map(_is_quotable, found.solution.split("`"))) else None

    def _by_rule(self) -> Recovery | None:
        setting_up = [each for each in self._done if each.sets_up]
        formatting = [each for each in self._done if each.formats]
        if self._before.words == self._after.words:
            if formatting:
                return self._cured("formatter", formatting, self._before.bare_gist)
            return self._cured("set-up", setting_up) if setting_up else self._cured_by_another()
        if formatting:
            return None
        if setting_up:
            return self._cured("set-up", setting_up) if self._parts else None
        return self._new_prefix() or self._new_arguments()

    def _cured(self, rule: Rule, cures: list[Program], about: object = None) -> Recovery:
        """The lesson is about one failure, unless it is `about` a command, as a formatter's is about its check."""
        texts = list(dict.fromkeys(map(self._from_here, cures)))
        command, parts = self._after.text, self._parts
        # Quoted words, such as a commit's message, belong to one day.
        has_quotes = "'" in command or '"' in command
        retry = "the same command again" if has_quotes else f"`{command}`" + ("" if parts else " again")
        solution = f"Run {', then '.join(f'`{text}`' for text in texts)}, then {retry}."
        identity = [rule, cures[-1].bare_gist[: 2 if rule == "other" else None], about or self._failed.failure_key]
        if rule == "formatter":
            explains = re.search(_WANTS_FORMATTING, f"{self._failed.name} {self._failed.error}") is not None
        else:
            explains = rule == "set-up" and (self._lacks_something or texts[-1] in self._failed.log)
        is_harmless = all(re.fullmatch(_HARMLESS_CURE, text) for text in texts)
        is_harmless = is_harmless and (not parts or _is_harmless_start(parts[1]))
        return Recovery(rule, identity, self._failed, self._passed, self._before.gist, solution, is_harmless, explains)

    def _from_here(self, cure: Program) -> str:
        """Write a cure as it would be typed in the folder of the command that failed."""
        there = next(run.folder_of(each) for run, each in self._tried if each is cure)
        here = self._passed.folder_of(self._after)
        if posixpath.isabs(there) and posixpath.isabs(here):
            there, here = posixpath.relpath(there, here), "."
        return cure.text if there == here else f"(cd {there} && {cure.text})"

    def _cured_by_another(self) -> Recovery | None:
        others = [each for each in self._done if each.does_work and not each.check_kind]
        if len(others) != 1 or self._failed.is_red_green:
            return None
        return self._cured("other", others, self._before.bare_gist[:2])

    def _new_prefix(self) -> Recovery | None:
        if not self._parts or len(self._failed.line.main_programs) > len(self._passed.line.main_programs):
            return None  # what failed may be a program that was not run again
        old, new, rest = self._parts
        has_another_path = old and new and _family(old[-1]) == _family(new[-1])
        program = [] if has_another_path else rest[:1]
        command, better = old + program, new + program
        example = f", as in `{self._after.text}`" if rest != program else ""
        solution = f"Run `{' '.join(better)}`, not `{' '.join(command)}`{example}."
        # `npm` and `python` start many things, of which only this one is known to need the prefix.
        about = command if len(old) > len(new) else max(command, self._before.gist, key=len)
        is_blamed = len(old) == 1 and not new and old[0] in self._failed.log  # a wrapper that is itself at fault
        may_replace_old = _is_harmless_start(old) or len(old) == len(new) == 1
        is_harmless = is_blamed or (may_replace_old and _is_harmless_start(new))
        explains = is_blamed or self._lacks_something
        identity: list[object] = ["prefix", command, better]
        return Recovery("prefix", identity, self._failed, self._passed, about, solution, is_harmless, explains)

    def _new_arguments(self) -> Recovery | None:
        """The change counts only if the error names an argument that was dropped, or a flag was merely added."""
        dropped = [word for word in self._before.words if word not in self._after.words]
        added = [word for word in self._after.words if word not in self._before.words]
        blamed = [word.partition("=")[0] for word in dropped if word.partition("=")[0] in (self._failed.error or "")]
        is_explained = blamed or (not dropped and added and added[0].startswith("-"))
        if not is_explained or len(dropped + added) > _MOST_WORDS_CHANGED or self._failed.is_red_green:
            return None
        solution = f"Run `{self._after.text}`, not `{self._before.text}`."
        identity: list[object] = ["arguments", self._before.bare_gist[0], self._failed.failure_key, blamed or added]
        return Recovery("arguments", identity, self._failed, self._passed, self._before.gist + blamed, solution)


def _is_quotable(command: str) -> bool:
    return len(command) <= _LONGEST_COMMAND and "\n" not in command


def _is_harmless_start(words: list[str]) -> bool:
    """Whether some words before a command only choose the project's own copy of a program, or another version of it."""
    form = rf"(?:{HARMLESS_VARIABLE} )*(?:{_RUNNER} )?(?:(?:{_OWN_COPY}) )?"
    return bool(re.fullmatch(form, "".join(f"{word} " for word in words)))
