"""Recognise the line of a log that announces a failure."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import takewhile

from goldenfish.records.values import Value
from goldenfish.text.failures.words import is_code

MAX_LINE = 2000
MAX_MESSAGE = 400

# How surely a line is the failure: a build tool's closing remark, a logged complaint, or a diagnosis.
SUMMARY, COMPLAINT, DIAGNOSIS = range(3)

_COLOUR = r"\x1b\[[0-9;?]{0,40}[A-Za-z]"
# What CI, containers and loggers put before each line: "job<tab>step<tab>", a time, "[tag]", "web-1 |", "#8 1.2"
_PREFIX = (
    r"(?:[^\t]+\t[^\t]+\t(?=\d{4}-))?"
    r"(?:\d[\d/-]{5,9}[T ]\d\d:[\d:.,+Z]+ |\d\d:\d\d:[\d.,]+ | *\[[^]]{1,50}\] |[\w.-]+ +\| |#\d+ [\d.]+ |remote: )*"
)
_TYPE_END = r"(?:Error|Exception|Throwable|Failure)(?=:|$| \[\w+\]:|\s+at\s|\{|\):)"
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$"

SYMPTOMS = ("undefined reference", "undefined symbol", "Undefined symbol", "multiple definition", "cannot find -l",
            "command not found", ": not found", "No such file or directory", "Permission denied", "Segmentation fault",
            "error while loading", "No rule to make", "is not recognized as", "unbound variable", "syntax error",
            "No space left", "Cannot find module", "missing separator", "Assertion `")  # fmt: skip
_LEVELS = ("ERROR", "FATAL", "SEVERE")
COMPLAINTS = (*_LEVELS, "FAIL", "Failed to", "failed to", "failed:", "refused", "Cannot ", "Could not ",
              "Unable to ", "timed out", "エラー", "失敗")  # fmt: skip
_SUMMARIES = ("aborting due to", "ld returned", "could not compile", "linker command failed", "complete log of",
              "BUILD FAIL", "COMPILATION ERROR", "Compilation fail", "test failed, to rerun", "completed with exit",
              "Command failed with exit", "] Error ", "[Help 1]", "Re-run Maven", "To see the full stack", "Tests run:",
              "For more information about", "test result:", "FAILURES", "= ERRORS", "subprocess-exited-with-error",
              "There are test failures", "Build failed with an", "ELIFECYCLE", "This is related to",
              "Test suite failed to run")  # fmt: skip
JEST_HEADING = "  ● "
JEST_MATCHERS = ("expect(received)", "expect(jest.fn())")
# Assertions that say the same whatever failed, and print the values below.
_COMPARISONS = (*JEST_MATCHERS, "[ERR_ASSERTION]: Expected values", "assertion `left", "Not equal:")
_VALUE_LABELS = ("Expected", "Received", "expected: ", "actual  : ", "left: ", "right: ", "- ", "+ ")
_NPM_FIELDS = ("syscall ", "path ", "errno ", "command ", "cwd ", "node ", "at ")


class Headline(Value):
    type: str  # an exception's short name, a compiler's code, "panic" or ""
    message: str
    rank: int = DIAGNOSIS


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def plain_text(log: str) -> str:
    """The log without colour codes, and with one kind of line end."""
    if "\x1b" in log:
        log = compiled(_COLOUR).sub("", log)
    return log.replace("\r\n", "\n").replace("\r", "\n") if "\r" in log else log


def line_around(text: str, at: int) -> tuple[int, int]:
    """The bounds of the line that holds `at`. An endless line is cut near `at`."""
    floor = max(at - MAX_LINE, 0)
    start = text.rfind("\n", floor, at) + 1
    if not start and floor:
        start = at - 100
    end = text.find("\n", at, at + MAX_LINE)
    return start, end if end >= 0 else min(at + MAX_LINE, len(text))


def lines_after(text: str, end: int, count: int) -> Iterator[str]:
    return map(unprefixed, text[end + 1 : end + 200 * count].split("\n", count)[:count])


def lines_before(text: str, start: int, count: int) -> Iterator[str]:
    """Nearest first."""
    lines = text[max(start - 200 * count, 0) : max(start - 1, 0)].rsplit("\n", count)[-count:]
    return map(unprefixed, reversed(lines))


def unprefixed(line: str) -> str:
    head = line[:60]
    if head[:1].isdigit() or head.lstrip().startswith(("[", "#", "remote: ")) or " | " in head or "\t2" in line:
        line = line[:MAX_LINE] + " "
        found = compiled(_PREFIX).match(line)
        return line[found.end() if found else 0 :].rstrip()
    return line.rstrip()


def headline(raw: str, text: str, end: int) -> Headline | None:
    """What the line `raw`, which ends at `end` in `text`, says went wrong."""
    line = unprefixed(raw).strip()
    if line.startswith(("at ", "File ", "raise ", "except ", "throw ", "> ", "Traceback", "Error Trace")):
        return _thrown(line) if line.startswith("> ") and "raise " not in line else None
    found = _panic(line, text, end) or _compiler_error(line, text, end) or _thrown(line)
    found = found or _jest_failure(line, text, end - len(raw), end) or _tool_error(raw, line)
    if found is None:
        return None
    if found.message.startswith(_COMPARISONS):
        found.message = " ".join([found.message, *_compared_values(text, end)])
    elif found.message.endswith(":") and not found.type:
        found.message += " " + next(lines_after(text, end, 1)).strip()
    found.message = found.message[:MAX_MESSAGE].strip()
    if any(map(line.__contains__, _SUMMARIES)) and not found.type:
        found.rank = SUMMARY
    return found


def named_error(line: str) -> Headline | None:
    """`package.AnyName: message`, for a line that stands where an exception must."""
    name, _, message = line.strip().partition(":")
    short = name.rpartition(".")[2]
    return Headline(type=short, message=message.strip()[:MAX_MESSAGE]) if short.isidentifier() else None


def _thrown(line: str) -> Headline | None:
    if not ("Error" in line or "Exception" in line or "Throwable" in line or "Failure" in line):
        return None
    bare = None
    for found in compiled(_TYPE_END).finditer(line):
        before = line[max(found.start() - 80, 0) : found.start()]
        lead = before.rstrip(_NAME_CHARACTERS)
        if "://" in lead.rpartition(" ")[2] and lead.endswith("/"):  # a link to a page about it
            continue
        name = before[len(lead) :].rpartition("$")[2] + found[0]
        message = line[found.end() :].lstrip("): \t")
        if "at " in message:  # a trace that lost its line ends
            message = compiled(r"(?:^|\s)at [\w$./<>]+ ?\(").split(message, 1)[0]
        if name != found[0] or lead.endswith("."):
            if name[0].isupper():
                return Headline(type=name, message=message)
        elif bare is None and message and found[0] != "Failure":
            bare = Headline(type="", message=message)
    return bare


def _panic(line: str, text: str, end: int) -> Headline | None:
    if "panic" not in line:
        return None
    if "panicked at " in line:
        place = line.partition("panicked at ")[2]
        if place.startswith("'"):  # before Rust 1.73
            return Headline(type="panic", message=place[1:].rpartition("', ")[0] or place)
        return Headline(type="panic", message=next(lines_after(text, end, 1)))
    if line.startswith("panic: ") or " panic: " in line:
        return Headline(type="panic", message=line.partition("panic: ")[2].partition(" [recovered")[0])
    return None


def _compiler_error(line: str, text: str, end: int) -> Headline | None:
    if ".go:" in line:
        place, _, message = line.removeprefix("vet: ").partition(": ")
        if ".go:" in place and place[-1].isdigit() and " " not in place:
            return Headline(type="", message=message)
    if ".java:[" in line:  # maven
        message = line.partition(".java:[")[2].partition("] ")[2].removeprefix("error: ")
        return Headline(type="", message=message + _elaboration(message, text, end))
    if "error" not in line:
        return None
    before, _, after = line.partition("error")
    if not (before in ("", "fatal ") or before.endswith((": ", ": fatal ", " - "))) or "Exception" in before:
        return None
    code, colon, message = after.partition(": ")
    code = code.strip(" []")
    if not colon or (code and not is_code(code)) or "Error: " in before:
        return None
    message = message.partition(" [-W")[0]
    return Headline(type=code, message=message + _elaboration(message, text, end))


def _elaboration(message: str, text: str, end: int) -> str:
    """Some diagnoses name their subject only a few lines down."""
    cue = {"cannot find symbol": "symbol:", "mismatched types": "^ expected "}.get(message.strip())
    if cue:
        for line in lines_after(text, end, 8):
            if cue in line:
                return " " + line[line.index(cue) :].lstrip("^ ")
    return ""


def jest_heading(text: str, start: int) -> str:
    """The test's name, if the line at `start` is the first that jest prints about it."""
    if text.find(JEST_HEADING, max(start - 400, 0), start) < 0:
        return ""
    blank, heading, *_ = *lines_before(text, start, 2), "", ""
    name = heading.removeprefix(JEST_HEADING)
    return name if not blank and name not in (heading, "Console") else ""


def _jest_failure(line: str, text: str, start: int, end: int) -> Headline | None:
    if line.startswith(JEST_MATCHERS):
        return Headline(type="", message=line.partition(" //")[0])
    if not line or not jest_heading(text, start):
        return None
    is_advice = any("Error: " in each for each in _until_frames(text, end, 30))  # on the error that follows it
    return Headline(type="", message=line, rank=SUMMARY if is_advice else DIAGNOSIS)


def _compared_values(text: str, end: int) -> list[str]:
    return [line for line in _until_frames(text, end, 12) if line.startswith(_VALUE_LABELS) or " !== " in line]


def _until_frames(text: str, end: int, count: int) -> Iterator[str]:
    lines = map(str.strip, lines_after(text, end, count))
    return takewhile(lambda line: not line.startswith(("at ", "●", "note: ", "thread '", "Diff:")), lines)


def _tool_error(raw: str, line: str) -> Headline | None:
    if line.startswith("E   ") or (line.startswith(("FAILED ", "ERROR ")) and ".py" in line and " - " in line):
        message = line[1:].strip() if line[1] == " " else line.partition(" - ")[2]
        if message.startswith("assert "):
            return Headline(type="AssertionError", message=message)
        return named_error(message) or Headline(type="", message=message)
    if line.startswith(("npm error", "npm ERR!")):
        message = line[9:].strip()
        rank = SUMMARY if message.startswith(_NPM_FIELDS) or " " not in message else DIAGNOSIS
        if message.startswith("code "):  # shared by many causes, which the next lines tell apart
            rank = COMPLAINT
        return Headline(type="", message=message, rank=rank)
    for symptom in filter(line.__contains__, SYMPTOMS):
        if "warning" not in line.lower():
            return Headline(type="", message=_from_subject(line, symptom))
    for label in ("fatal: ", "FATAL: ", "ERROR: "):
        if line.startswith(label):
            return Headline(type="", message=line[len(label) :])
    for complaint in filter(raw.__contains__, COMPLAINTS):
        if complaint not in _LEVELS and any(level in raw[:80].upper() for level in ("WARN", "INFO", "DEBUG")):
            break
        if line.startswith(("FAIL\t", "FAIL ", "FAILED ")) or line == "FAIL" or "PASSED" in line:
            return Headline(type="", message=line, rank=SUMMARY)
        is_level = complaint in _LEVELS and complaint in line
        message = line.partition(complaint)[2].lstrip("]:- ") if is_level else line
        return Headline(type="", message=unprefixed(message), rank=COMPLAINT)
    return Headline(type="", message=line.partition("error: ")[2], rank=COMPLAINT) if "error: " in line else None


def _from_subject(line: str, symptom: str) -> str:
    """Drop who is speaking ("bash: line 3: ", "main.c:(.text+0xa): "), and keep what is spoken of."""
    before, _, after = line.partition(symptom)
    if symptom.startswith(("undefined", "multiple", "cannot find", "error while", "No rule", "Segmentation")):
        return symptom + after.partition("; ")[0] if symptom[0] != "S" else symptom
    if symptom == "command not found" and after.startswith(": "):  # zsh
        return f"{after[2:]}: {symptom}"
    subject = before.rstrip(": ").rpartition(": ")[2]
    return f"{subject}: {symptom.lstrip(': ')}{after}" if subject else symptom + after
