"""A command that was run, and what its failure was."""

import re
from functools import cached_property

from goldenfish.agents.lessons.programs import check_kind, gist, working_programs
from goldenfish.core.failures.reading import Log
from goldenfish.core.records.ids import short_hash
from goldenfish.formats.harnesses.outcomes import folder_of, log_of, outcome_of
from goldenfish.formats.harnesses.shell import Program
from goldenfish.formats.harnesses.steps import Command, Outcome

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


class Run:
    def __init__(self, step: Command) -> None:
        self.step = step
        self.line = step.line

    @cached_property
    def outcome(self) -> Outcome:
        """A program that refuses a flag has failed, though a pipe has hidden its status."""
        outcome = outcome_of(self.step)
        return "failed" if outcome == "unknown" and self.refused_flag else outcome

    @cached_property
    def program(self) -> Program | None:
        """The program that the outcome is put down to."""
        return self.refused_flag[0] if self.refused_flag else next(reversed(working_programs(self.line)), None)

    @cached_property
    def refused_flag(self) -> tuple[Program, str] | None:
        """A program of the line and a flag of its own, if the log begins by saying that there is no such flag."""
        found = re.search(_REFUSED_FLAG, self.log[:_USAGE_CHARACTERS])
        if not found or outcome_of(self.step) == "passed":
            return None
        flags = ((each, word.partition("=")[0]) for each in self.line.programs for word in each.arguments)
        return next(((each, flag) for each, flag in flags if flag[:1] == "-" and flag.lstrip("-") == found[1]), None)

    @property
    def name(self) -> str:
        return " ".join(gist(self.program)) if self.program else ""

    @cached_property
    def log(self) -> str:
        return log_of(self.step)

    @property
    def folder(self) -> str | None:
        return self.folder_of(self.program) if self.program else None

    def folder_of(self, program: Program) -> str:
        return folder_of(self.step, self.line, program)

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
        if failure and failure.is_from_a_stub:  # a test prints this on every run, so a lesson under it would match all
            return False
        return failure is not None and failure.line.role != "closing" and self.error != self._read_log.verdict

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
        if failure.line.file or (self.program and check_kind(self.program) in ("lint", "types")):
            return True
        # A test that dies of any other exception, such as a database's, is complaining of something else.
        thrown = failure.line.type.removesuffix("Error").removesuffix("Exception")
        return thrown in _MISTAKES_IN_CODE or (not thrown and bool(self._read_log.failed_tests))
