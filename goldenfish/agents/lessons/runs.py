"""How a command ended, and what its failure was."""

import re
from functools import cached_property

from goldenfish.agents.lessons.programs import gist, lints, main_program
from goldenfish.core.failures.excerpt import plain_text
from goldenfish.core.failures.reading import Log
from goldenfish.core.failures.trouble import sounds_like_trouble
from goldenfish.core.records.ids import short_hash
from goldenfish.formats.harnesses.shell import CommandLine, Program
from goldenfish.formats.harnesses.steps import Command

# A harness says these of a command that it did not run, or did not let finish.
_NOT_RUN = (
    r"(?i)\s*(?:<tool_use_error>|the user (?:doesn't|does not) want|permission (?:to use|for this)"
    r"|\[request interrupted|(?:exec )?command (?:timed out|was cancelled|rejected)|this command requires approval)"
)
_USAGE_CHARACTERS = 500
_EXIT_LINE = r"\A\s*Exit code:? \d+\s*"
# Behind any other filter, a failure's lines may have been dropped along with its status.
_PLAIN_FILTERS = frozenset(("tail", "head", "tee", "cat"))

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
    """One command and its outcome. It may have neither failed nor passed, where the outcome cannot be told."""

    def __init__(self, step: Command) -> None:
        self.step = step

    @cached_property
    def line(self) -> CommandLine:
        return CommandLine(self.step.text)

    @cached_property
    def program(self) -> Program | None:
        """The program that the outcome is put down to."""
        return self.refused_flag[0] if self.refused_flag else main_program(self.line)

    @cached_property
    def refused_flag(self) -> tuple[Program, str] | None:
        """A program of the line and a flag of its own, if the log begins by saying that there is no such flag."""
        found = re.search(_REFUSED_FLAG, self.log[:_USAGE_CHARACTERS])
        if not found or (self.step.passed and not self._may_hide_failure):
            return None
        flags = ((each, word.partition("=")[0]) for each in self.line.programs for word in each.arguments)
        return next(((each, flag) for each, flag in flags if flag[:1] == "-" and flag.lstrip("-") == found[1]), None)

    @property
    def name(self) -> str:
        return " ".join(gist(self.program)) if self.program else ""

    @cached_property
    def log(self) -> str:
        return re.sub(_EXIT_LINE, "", plain_text(self.step.output)).strip()

    @cached_property
    def _may_hide_failure(self) -> bool:
        return self.step.passed is None or self.line.may_hide_failure(self.step.output)

    @cached_property
    def error(self) -> str | None:
        """The line that names its failure. It is None for a pass, and for a failure that printed nothing."""
        if not self.program or re.match(_NOT_RUN, self.log):
            return None
        has_failed = self.step.passed is False
        if has_failed or (self._may_hide_failure and sounds_like_trouble(self.log)):
            return self._read_log.failure_line(has_failed=has_failed)
        return None

    @property
    def has_passed(self) -> bool:
        if self.step.passed is False or self.error or re.match(_NOT_RUN, self.log):
            return False
        if not self._may_hide_failure:
            return True
        filters = {each.name for pipeline in self.line.pipelines for each in pipeline[1:] if not each.does_work}
        is_silenced = "/dev/null" in self.step.text or "||" in self.step.text
        return bool(self.log) and filters <= _PLAIN_FILTERS and not is_silenced

    @cached_property
    def _read_log(self) -> Log:
        return Log(self.log, whole=self.step.passed is False)

    @property
    def is_telling(self) -> bool:
        """Whether the log says what went wrong, and not only that something did."""
        failure = self._read_log.root_failure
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
        if failure.line.file or (self.program and lints(self.program)):
            return True
        # A test that dies of any other exception, such as a database's, is complaining of something else.
        thrown = failure.line.type.removesuffix("Error").removesuffix("Exception")
        return thrown in _MISTAKES_IN_CODE or (not thrown and bool(self._read_log.failed_tests))
