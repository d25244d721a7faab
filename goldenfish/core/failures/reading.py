"""The failures in a log, each with the values and the stack frames that go with it, and the little of them to keep."""

import re
from collections.abc import Callable
from functools import cached_property
from itertools import takewhile

from goldenfish.core.failures.lines import Line, excerpt, plain_text, read_frame, read_lines
from goldenfish.core.failures.words import wording
from goldenfish.core.records.kinds import as_title

# A runner's summary takes a few lines, and one of them may count the failures while another counts the passes.
_SUMMARY_LINES = 4
_SAYS_SOMETHING = ("diagnosis", "complaint", "failed test", "plain", "value")
_FAILING_VERDICTS = ("closing", "failed test")
_MOST_FRAMES = 32
# Of many failures, this many at each end stand for the log. Compilers put the cause first, and crashes put it last.
_EACH_END = 4
# Values and frames are looked for this many lines below a diagnosis. Test runners print a dozen in between.
_REACH = 16
# A pasted trace may have frames that were wrapped onto further lines.
_GAP_IN_TRACE = 2
# A text within both of these bounds is one error, as a person would type or paste it.
_BRIEF_LINES, _BRIEF_CHARACTERS = 3, 600
# The weight of words at which a message is distinctive, such as a name and two uncommon words.
_DISTINCTIVE = 4
_COMMON_TYPES = ("", "panic", "NullPointer", "Assertion", "Runtime", "Type", "Value", "Key", "Index", "Attribute",
                 "Name", "IO", "OS", "IllegalState", "IllegalArgument", "Reference", "Syntax", "ClassCast", "Import",
                 "Timeout", "ModuleNotFound", "ClassNotFound", "FileNotFound", "IndexOutOfBounds")  # fmt: skip
_NOT_INSTALLED = ("No module named", "Cannot find module", "Cannot find package", "ClassNotFound", "NoClassDefFound",
                  "command not found")  # fmt: skip

# In characters. Redacting a longer log whole would take a hook too long, so its excerpt stands for it.
_LONGEST_REDACTED = 1_000_000
_LONGEST_LINE, _MOST_LINES, _FRAMES_KEPT = 300, 12, 2
# What may be someone's data: a mail address, a long number, a row's values, and quoted text that is no name in code.
_DATA = (
    r"(?<![\w.+-])[\w.+-]++@[\w-]++\.[A-Za-z][\w.-]*+|(?<![\w.])\d(?:[ -]?\d){8,}+|(?<=\)=\()[^()]++"
    r"""|(?<!\w)(?P<quote>['"])(?P<quoted>(?:(?!(?P=quote)).)++)(?P=quote)|(?<=[{\[])['"].*"""
)
_NAME_IN_CODE = r"(?a)(?![A-Z][a-z]+\Z)(?!.*\d{9})@?[\w./:\\~<>$=*+-]+"
# The marks that tools put before a line, and the stops after it.
_MARKS_BEFORE, _MARKS_AFTER = "×✗✘✖●!*-> ", ": "


class Failure:
    """One thing that went wrong. `line` is the line that names it."""

    def __init__(self, line: Line, message: str) -> None:
        self.line = line
        self.message = message  # with the rest of it from the lines below
        self.wording = wording(message)
        self.trace: list[str] = []  # the frames as printed, innermost first
        self.statement = ""  # the line of code that failed, where the trace shows it
        self.has_cause = False  # it only wraps another exception, which is a failure of its own

    @cached_property
    def frames(self) -> list[tuple[str, bool]]:
        return list(map(read_frame, self.trace[:_MOST_FRAMES]))

    @cached_property
    def functions(self) -> list[str]:
        """The program's own functions on the call path, innermost first. If it has none, the library's."""
        return [name for name, is_own in self.frames if is_own] or [name for name, _ in self.frames]

    @property
    def is_bare(self) -> bool:
        """Whether this is only words: it names no exception, file, call path or absent thing."""
        return not (self.line.type or self.line.file or self.trace or self.wording.tells_of_absence)

    @property
    def is_from_a_stub(self) -> bool:
        """Whether this is a plain error that a test file made, as a stub does to see how the program copes."""
        return not self.line.type and any(".test." in frame or ".spec." in frame for frame in self.trace[:2])

    @property
    def has_rare_type(self) -> bool:
        return self.line.type.removesuffix("Error").removesuffix("Exception") not in _COMMON_TYPES

    @property
    def is_distinctive(self) -> bool:
        """Whether the message says enough to be recognised without its call path."""
        return self.wording.weight + self.has_rare_type >= _DISTINCTIVE

    @property
    def lacks_a_dependency(self) -> bool:
        """Whether something is not installed. The cure for that is the same whoever asked for it."""
        said = f"{self.line.type} {self.message}"
        return bool(self.wording.weight) and any(map(said.__contains__, _NOT_INSTALLED))


class Log:
    """A command's output, or the error that was stored with a fix.

    Whatever came before a success is left out, unless `whole` is set: a stored error may go on to show its cure.
    """

    def __init__(self, text: str, *, whole: bool = False) -> None:
        self.text = plain_text(text).strip()
        self.is_brief = is_brief(self.text)
        lines = _without_passing_tests(read_lines(self.text))
        self.lines = lines if whole else _after_last_success(lines)
        # The first line that says that the run failed, if one does.
        self.verdict = next((line.text for line in self.lines if line.role in _FAILING_VERDICTS), None)
        self.said = [line for line in self.lines if line.role in _SAYS_SOMETHING]
        distinct: dict[object, Failure] = {}
        for each in _diagnoses(self.lines) or _next_best(self.lines):
            distinct.setdefault((each.line.type, each.wording.key, each.line.file, *each.trace[:4]), each)
        self.failures = list(distinct.values())
        self.rank = self.failures[0].line.role if self.failures else None  # how sure its failures' lines are
        self.foremost = self.failures[:_EACH_END] + self.failures[_EACH_END:][-_EACH_END:]

    @cached_property
    def failed_tests(self) -> set[str]:
        names = (line.wording.words for line in self.lines if line.role == "failed test")
        return {words[-1] if len(words) < 3 else " ".join(words) for words in names if words}

    def details_of(self, failure: Failure) -> set[object]:
        """What is said between a failure's line and the next diagnosis, frame or verdict, headings aside."""
        below = self.lines[self.lines.index(failure.line) + 1 :][:_REACH]
        details = takewhile(lambda line: line.role in ("plain", "complaint", "value", "aside"), below)
        return {line.wording.key for line in details if line.role != "aside" and not line.text.endswith(":")}

    @property
    def root_failure(self) -> Failure | None:
        """The first failure that is not a mere wrapper of another."""
        return next((each for each in self.failures if not each.has_cause), None)

    def failure_line(self, *, has_failed: bool = False) -> str | None:
        """Give the line that best names the failure, or None if the log shows none.

        A word such as "error" is not enough, since successful commands print those too. The log needs a diagnosis, a
        failed test or a closing line that says it failed, unless the exit status has said that it `has_failed`.
        """
        failure = self.root_failure
        if failure is None or (self.verdict and self.rank == "plain"):
            return self.verdict
        if not (has_failed or self.verdict or self.rank == "diagnosis"):
            return None
        return failure.line.text if failure.line.wording.words else failure.message.strip() or failure.line.text


def is_brief(text: str) -> bool:
    return len(text) <= _BRIEF_CHARACTERS and text.strip().count("\n") < _BRIEF_LINES


def _diagnoses(lines: list[Line]) -> list[Failure]:
    starts = [at for at, line in enumerate(lines) if line.role == "diagnosis"]
    failures: list[Failure] = []
    for previous, at, following in zip([-1, *starts], starts, [*starts[1:], len(lines)], strict=False):
        line, above, below = lines[at], lines[previous + 1 : at], lines[at + 1 : following]
        failure = Failure(line, " ".join([line.message, *_continuation(line, below)]))
        _add_python_trace(failure, above)
        failure.trace = failure.trace or _trace_below(below)
        is_chained = any(each.text.startswith(("The above exception", "During handling")) for each in above)
        failure.has_cause = is_chained or line.type == "ExceptionGroup"
        if failures and "Caused by: " in line.text:
            failures[-1].has_cause = True
            failure.trace += failures[-1].trace[:_MOST_FRAMES]  # Java leaves out the frames that the two share
        failures.append(failure)
    return [failure for failure in failures if failure.line.type or failure.message.strip()]


def _continuation(line: Line, below: list[Line]) -> list[str]:
    """Give the rest of a message that goes on below its first line."""
    rest = []
    if line.text.endswith((":", ": |-")) and below and below[0].role in ("plain", "complaint"):
        rest.append(below[0].text)
        below = below[1:]
    for each in below[:_REACH]:
        if each.role == "value":
            rest.append(each.text)
        elif each.is_verdict or each.role == "frame" or each.text.endswith(":"):
            break
    return rest


def _add_python_trace(failure: Failure, above: list[Line]) -> None:
    """Python prints the frames above the exception, innermost last, and each with its line of code."""
    code = []
    for line in reversed(above):
        if line.is_verdict or line.role == "frame" or line.text.startswith("Traceback"):
            break
        if line.role == "python frame":
            failure.trace.append(line.text)
        elif not failure.trace and line.text.strip("^~"):
            code.append(line.text.lstrip("> "))
    if failure.trace and code:
        failure.statement = code[0]


def _trace_below(below: list[Line]) -> list[str]:
    trace: list[str] = []
    gap = 0
    for line in below:
        gap = 0 if line.role == "frame" else gap + 1
        if line.is_verdict or gap > (_GAP_IN_TRACE if trace else _REACH):
            break
        if line.role == "frame":
            trace.append(line.text)
    return trace


def _next_best(lines: list[Line]) -> list[Failure]:
    """With no diagnosis to go by, take the complaints and failed tests, or else whatever the log says."""
    worded = [line for line in lines if any(map(str.isalpha, line.message))]
    for roles in (("complaint", "failed test"), ("plain",), ("closing",)):
        if failures := [Failure(line, line.message) for line in worded if line.role in roles]:
            return failures
    return []


def _without_passing_tests(lines: list[Line]) -> list[Line]:
    """Drop what a test logged before it passed, for the runners that print each verdict after the test's output."""
    kept: list[Line] = []
    start = 0  # where the running test's output begins
    for line in lines:
        if line.text.startswith("(pass)") or (line.text.startswith("--- PASS") and _is_run_of(kept[start:], line)):
            del kept[start:]
        if line.text.startswith("=== "):
            start = len(kept)
        kept.append(line)
        if line.is_verdict:
            start = len(kept)
    return kept


def _is_run_of(output: list[Line], verdict: Line) -> bool:
    """Go names a test above its output, and tests that run in parallel may give their verdicts in between."""
    return bool(output) and output[0].text.startswith("=== ") and output[0].text.split()[-1] in verdict.text.split()


def _after_last_success(lines: list[Line]) -> list[Line]:
    """Give what follows the last success. It is all of the lines if there is none, or if the run failed even so."""
    last_failure = max((at for at, line in enumerate(lines) if line.role in _FAILING_VERDICTS), default=None)
    has_compile_error = any(line.role == "diagnosis" and line.file for line in lines)
    for at in reversed(range(len(lines))):
        if lines[at].role == "success" and (last_failure is None or last_failure < at - _SUMMARY_LINES):
            return lines[at + 1 :]
        if lines[at].role == "pass" and last_failure is None and not has_compile_error:
            return lines[at + 1 :]
    return lines


def key_lines(log: str, redact: Callable[[str, str], str]) -> list[str]:
    """Give the lines that name a log's failures, with their innermost frames and the verdict."""
    read = redacted_log(log, redact)
    # Where no line has any sign of trouble, the last one is likeliest to say why the command stopped.
    failures = read.failures[-1:] if read.rank == "plain" else read.foremost
    wanted = {read.verdict, *(text for each in failures for text in (each.line.text, *each.trace[:_FRAMES_KEPT]))}
    named = {each.line.text: each.message for each in failures}
    lines, message = [], ""
    for line in read.lines:
        goes_on = line.text and line.text in message  # a message may take in the lines below its own
        if line.text in wanted or goes_on:
            lines.append(_cut(line.text))
        message = named.get(line.text, message if goes_on else "")
    return list(dict.fromkeys(lines))[:_MOST_LINES]


def error_line(log: str, redact: Callable[[str, str], str]) -> str:
    """Give the one line that names a log's failure, fit to be shared."""
    read = redacted_log(log, redact)
    failure, line = read.root_failure, read.failure_line(has_failed=True) or ""
    if failure and line == failure.line.text and line.endswith(":"):
        line += failure.message.removeprefix(failure.line.message)
    return _cut(without_data(line))


def without_data(text: str) -> str:
    def masked(found: re.Match[str]) -> str:
        if not found["quote"]:
            return "…"
        return found[0] if re.fullmatch(_NAME_IN_CODE, found["quoted"]) else f"{found['quote']}…{found['quote']}"

    return re.sub(_DATA, masked, text)


def redacted_log(log: str, redact: Callable[[str, str], str]) -> Log:
    """Redact before lines are chosen, since a secret's name may stand on another line than its value."""
    if len(log) > _LONGEST_REDACTED and "PRIVATE KEY" not in log:
        log = "\n".join(excerpt(plain_text(log)))
    return Log(redact("text", log), whole=True)


def _cut(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…"


def title_for(error_line: str, command: str = "") -> str:
    """Put the error on one short line, after the command that gave it unless the error names that itself."""
    title = " ".join(error_line.split()).lstrip(_MARKS_BEFORE).rstrip(_MARKS_AFTER)
    if command and command not in title and not title.startswith(f"{command.split()[0]}:"):
        title = f"{command}: {title}"
    return as_title(title)
