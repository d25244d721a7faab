"""How a call ended, and what a command's failure was. Dialogue, lessons and handoffs all go by these answers.

When in doubt the outcome is `unknown`, and then nothing is learned or claimed.
"""

import posixpath
import re
from functools import cached_property

from goldenfish.core.failures import sounds_like_trouble
from goldenfish.core.failures.lines import plain_text
from goldenfish.core.failures.reading import Log
from goldenfish.core.records.ids import short_hash
from goldenfish.formats.harnesses.shell import Program
from goldenfish.formats.harnesses.steps import HOLD_OPENING, Command, Edit, Outcome, Step, ToolUse

# How the harnesses begin their answer to a call that the user, a permission, a hook or the harness itself refused.
_REFUSED = (
    r"(?i)(?:(?:script )?error:\s*)?(?:<tool_use_error>|the user (?:doesn't want|does not want|rejected|has specified)"
    r"|permission (?:to use|for this|request)|\[operation cancelled|tool execution .{0,60}(?:blocked|denied|cancel)"
    r"|.{0,40}\bpretooluse\b|this (?:bash )?command (?:requires approval|contains|uses)|claude requested permission"
    r"|(?:exec[ _])?command (?:was )?(?:rejected|blocked|denied)"
    r"|.{0,200}\b(?:rejected by user|Rejected\(|was blocked\. )"
    r"|.{0,80}requires? (?:explicit |manual )?approval|command was cancelled by user before it could start"
    r"|patch rejected|permission denied and could not request|tool permission request failed|command not executed)"
)
# And how they say that a command was stopped, or has not ended yet.
_UNFINISHED = (
    r"(?im)^(?:command (?:is |was manually |did not complete .{0,60})?(?:running in|moved to|backgrounded)"
    r"|command (?:timed out|was (?:automatically )?(?:cancel|abort|interrupt))|\[request interrupted"
    r"|user aborted the command|tool execution aborted|\w+ tool terminated command|exit code:? (?:124|130|143)\b"
    r"|(?:abort|interrupt)ed by user|<command (?:started|with id))"
)
_ONLY_A_PART = r"<persisted-output>|Output too large|(?i:\btruncated\W*$)"
_FRAMING = r"\A\s*Exit code:? \d+\s*|Shell cwd was reset to .*\Z"
# A line that loses its status, but shows how its output ends. Behind any other filter, a failure may have been dropped.
_SHOWS_ITS_END = r"(?!.*(?:/dev/null|\btimeout\b|(?<!2)>| & ))[^;|\n]*(?:\|&? *(?:tail|head|tee|cat)\b[^;|&\n]*)*"
_HEAD = r"\bhead\b(?: +-\D*(\d+))?"
# Test runners print these after their verdict.
_AFTER_THE_VERDICT = (
    r"(?i)\W*(?:$|snapshots|time|ran |duration|start at|(?:done|finished|built) in|(?:tests|suites|skipped|todo) "
    r"|\d+ (?:expect|skip|pending|todo))|.*\[no test files\]"
)

_USAGE_CHARACTERS = 500
_MISTAKES_IN_CODE = (
    *("Assertion", "Syntax", "Indentation", "Name", "UnboundLocal", "Type", "Value", "Key", "Index", "Attribute"),
    *("ZeroDivision", "NotImplemented", "Reference", "Range", "NullPointer", "panic"),
    *("Import", "AssertionFailed", "ComparisonFailure", "IndexOutOfBounds", "IllegalArgument", "Recursion"),
)
_OF_SURROUNDINGS = (
    r"(?i)command not found|no such file|permission denied|not permitted|refused|could not connect|already in use"
    r"|not installed|environment variable|is not set|certificate|\bE(?:NOENT|ACCES|CONN\w+|ADDRINUSE)\b"
    r"|(?:unknown|unrecognized|unexpected|invalid) (?:flag|option|argument|(?:sub)?command)|(?:missing|no) script"
)
_REFUSED_FLAG = (
    r"(?i)(?:unknown|unrecogni[sz]ed|unexpected|invalid|illegal|unsupported|no such)(?: shorthand)?"
    r" (?:flag|option|argument|switch)s?\W+(\w[\w-]*)"
)


def outcome_of(step: ToolUse) -> Outcome:
    """Ask once the step is final. The answer is kept, since each reader asks and reading a log is slow."""
    if step.outcome:
        return step.outcome
    opening = step.output[:400]
    if not step.passed and (HOLD_OPENING in opening or re.match(_REFUSED, re.sub(_FRAMING, "", opening))):
        step.outcome = "never ran"
    elif isinstance(step, Command):
        step.outcome = _outcome_of_command(step)
    else:
        step.outcome = "unknown" if step.passed is None else "passed" if step.passed else "failed"
    return step.outcome


def has_finished(command: Command) -> bool:
    """False for one that has no result yet, was stopped, or was left to run in the background."""
    if command.passed is None and not command.output:
        return False
    ends = f"{command.output[:300]}\n{command.output[-300:]}"
    return not (command.is_in_background or command.text.endswith("&") or re.search(_UNFINISHED, ends))


def changes_files(step: Step) -> bool:
    return isinstance(step, Edit) and outcome_of(step) not in ("failed", "never ran")


def log_of(command: Command) -> str:
    """Give what the command printed, without colours and without the harness's own lines."""
    return re.sub(_FRAMING, "", plain_text(command.output).rstrip()).strip()


def _outcome_of_command(command: Command) -> Outcome:
    line, passed, log = command.line, command.passed, log_of(command)
    is_turned_round = any("!" in program.prefix for program in line.programs)
    if is_turned_round or not has_finished(command):
        return "unknown"
    if passed is not None and not line.may_hide_failure(log):
        return "passed" if passed else "failed"
    # In `make | grep warning`, a bad status may be no more than grep's finding nothing.
    if passed is False and line.programs[-1].does_work:
        return "failed"
    if line.does_work and sounds_like_trouble(log) and Log(log).failure_line():
        return "failed"
    if passed is False or not _is_shown_to_its_end(command.text, log):
        return "unknown"
    # A failure prints something, in whatever language. So silence is a pass, and so is a verdict that we can read.
    lines = Log(log, whole=True).lines
    last = next((each for each in reversed(lines) if not re.match(_AFTER_THE_VERDICT, each.text)), None)
    return "passed" if not log or (last and last.role in ("pass", "success")) else "unknown"


def _is_shown_to_its_end(text: str, log: str) -> bool:
    head = re.search(_HEAD, text)
    is_cut = head and log.count("\n") + 2 >= int(head[1] or 10)
    return bool(re.fullmatch(_SHOWS_ITS_END, text)) and not is_cut and not re.search(_ONLY_A_PART, log)


class Run:
    """A command as lessons and handoffs see it: which program failed, where, and why."""

    def __init__(self, step: Command) -> None:
        self.step, self.line, self.log = step, step.line, log_of(step)
        self.refused_flag = self._refused_flag() if outcome_of(step) != "passed" else None
        # A program that refuses a flag has failed, though a pipe has hidden its status.
        self.outcome = "failed" if outcome_of(step) == "unknown" and self.refused_flag else outcome_of(step)
        # The program that the outcome is put down to.
        self.program = self.refused_flag[0] if self.refused_flag else next(reversed(self.line.main_programs), None)
        self.name = " ".join(self.program.gist) if self.program else ""
        self.folder = self.folder_of(self.program) if self.program else None

    def _refused_flag(self) -> tuple[Program, str] | None:
        """Give a program of the line and a flag of its own, if the log begins by saying that there is no such flag."""
        found = re.search(_REFUSED_FLAG, self.log[:_USAGE_CHARACTERS])
        flags = ((each, word.partition("=")[0]) for each in self.line.programs for word in each.arguments)
        refused = ((each, flag) for each, flag in flags if found and flag[:1] == "-" and flag.lstrip("-") == found[1])
        return next(refused, None)

    def folder_of(self, program: Program) -> str:
        """It is relative where the transcript gives no start."""
        return posixpath.normpath(posixpath.join(self.step.folder, program.folder))

    @cached_property
    def error(self) -> str | None:
        """The line that names its failure. It is None unless it failed, and for a failure that printed nothing."""
        return self._read_log.failure_line(has_failed=True) if self.program and self.outcome == "failed" else None

    @cached_property
    def _read_log(self) -> Log:
        return Log(self.log, whole=self.step.passed is False)

    @property
    def says_why(self) -> bool:
        """Whether the log says what went wrong, and not only that something did."""
        failure = self._read_log.root_failure
        if not failure or failure.is_from_a_stub:  # a test prints that on every run, so its lesson would match all
            return False
        return failure.line.role != "closing" and self.error != self._read_log.verdict

    @cached_property
    def failure_key(self) -> str:
        """The same for each run that fails in this way, whatever the times and line numbers in its log."""
        failure = self._read_log.root_failure
        return short_hash([failure.line.type, failure.wording.words] if failure else self.error)

    @cached_property
    def is_red_green(self) -> bool:
        """Whether the failure is a test, a compiler or a linter objecting to the code that is being worked on."""
        failure = self._read_log.root_failure
        if not failure or failure.lacks_a_dependency or re.search(_OF_SURROUNDINGS, self.error or ""):
            return False
        if failure.line.file or (self.program and self.program.check_kind in ("lint", "types")):
            return True
        # A test that dies of any other exception, such as a database's, is complaining of something else.
        thrown = failure.line.type.removesuffix("Error").removesuffix("Exception")
        return thrown in _MISTAKES_IN_CODE or (not thrown and bool(self._read_log.failed_tests))
