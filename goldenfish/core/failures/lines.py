"""Cut a log down to the lines worth reading, and tell what part each plays, by its shape and not by its tool."""

import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from goldenfish.core.failures.words import Wording, wording

_COLOUR = r"\x1b\[[0-9;?]{0,40}[A-Za-z]"
# These are in characters. A longer log is read at its two ends, and around each sign of trouble between them.
_READ_WHOLE = 16_000
_EACH_END = 4000
_BEFORE_SIGN = 1000
_AFTER_SIGN = 1500
_LONGEST_LINE = _BEFORE_SIGN + _AFTER_SIGN

_SIGNS = ("Traceback (", "Error", "Exception", "Caused by: ", "error:", "error[", "error ", "ERR", "E   ", "fatal",
          "FATAL", "panic", "FAIL", "ailed", "(fail)", ".go:", "-->", "●", "×", "not found", "No such", "denied",
          "refused", "undefined", "annot ", "ould not ", "nable to ", "fault", "エラー", "失敗", "ません")  # fmt: skip
# Of each sign, this many different places are read from the start of the log, and as many from its end.
_PLACES_READ = 30
# After this many places of one sign, the search for it skips to the end of the log.
_MOST_PLACES = 100_000
# Lines that are alike may head different traces, so this much of what follows also tells two places apart.
_COMPARED = 200

# What CI, containers, task runners and loggers put before each line:
# "job<tab>step<tab>", a date or a time, "[tag]", "web-1 |", "#8 1.2", "web:build:" and "remote:".
_PREFIX = (
    r"^(?:[^\t]+\t[^\t]+\t(?=\d{4}-))?"
    r"(?:(?:\d[\d/-]{5,9}[T ])?\d\d:\d\d:\S+ | *\[[^]]{1,50}\] |[a-z]\S* +\| |#\d+ \S+ |[a-z@]\S*:[a-z]+: |remote: )*"
)
# "a.c:3:5: ", "a.ts(3,5): ", "A.java:[3,5] ", "a.py:3: ", "a.sh: line 3: " and "Makefile:3: ".
_PLACE = (
    r"(?:vet: |e: )?(?P<path>\S+(?:\.[a-z]\w*|file))"
    r"(?:(?P<column>:\d+:\d+:?|\(\d+,\d+\):|:\[\d+,\d+\])|:(?: line )?\d+:) [-: ]*"
)
# "KeyError: ", "java.io.IOException" at the end of a line, and "AssertionError [ERR_ASSERTION]: ".
_EXCEPTION = (
    r"(?<![\w/$.])(?P<package>(?:\w+[.$])*)(?P<name>[A-Z]\w*(?:Error|Exception|Failure)|Throwable)"
    r"(?: \[\w+\])?(?::|$|\s+at )"
)
# "error: ", "error[E0382]: ", "Volta error: ", "error TS2304: ", "npm error ", "3:5  error  ", "E   " and "make: *** ".
_LABEL = (
    r"(?:\S+ ){0,2}?(?:[Ee]rror|ERROR|[Ff]atal|FATAL|panic|エラー)(?:[ \[](?P<code>[A-Z]+\d+)\]?|\[\S+\])? ?:(?!\w)\s*"
    r"|npm (?:error|ERR!) +|\d+:\d+ +error +|E   +(?![ \[])|(?:\S+: )?\*\*\* |× |✗ |✘ "
)
_FAILED_TEST = (
    r"(?:--- FAIL: |\(fail\) |not ok \d+ - |● (?!Console|Test suite)|FAIL +\S+ > |(?:FAIL|ERROR): (?=test))(.+)"
    r"|(?:FAILED|ERROR) \S+?::(\S+)|___+ (\S+) ___+$|test (\S+) \.\.\. FAILED|(?:× |✕ |✖ )(.+\d ?ms\)?)$"
)
# A commit's subject may quote any error.
_COMMIT = r"(?:\[[^]]+ )?[0-9a-f]{7,10}\]? "
# By custom a program puts its name before a complaint, as in "tar: ...".
_PROGRAM = r"(?!fix|feat|docs|test|chore)[a-z][\w.-]+: "
# Which shell or object file reports a symptom makes no difference to it.
_SPEAKER = r"^(?:\S*sh|\(eval\)):(?: line \d+:| ?\d+:)? |^.*\): (?=undefined|multiple)"
_HARMLESS = ("warning", "WARN", "Warning", "INFO", "DEBUG", "警告")

# The rest are matched in lower case. These words are a quick test of whether `_CLOSING` can be found.
_CLOSING_WORDS = ("exit", "fail", "error", "issue", "problem", "some ", "エラー")
_CLOSING = (
    r"\bexit(?:ed)?(?: with)?(?: exit)?(?: code| status)?[:= (]+[1-9]|\] error \d+$|^fail\w*:?(?:\s|$)(?!to )|^× some "
    r"|\b[1-9]\d{0,3} (?:\w+ )?(?:fail|exit|(?:error|issue|problem)(?!s?\.\w))|(?:failures|errors|fail)[:= ]+[1-9]"
    r"|\b(?:task|build|command|script|job|run|test|suite|step|compilation|merge)s? (?:\S+ )?"
    r"(?:fail\w+|error)(?!\w|: \w)|^エラー ?\d|\d ?件のエラー"
)
_SUCCESS = (
    r"(?:=+ |# |ℹ )?(?:tests?:? +)?(?:\d+ (?:\w+, \d+ )?pass|(?:found )?(?:0|no) (?:issue|error|problem|fail)|fail 0"
    r"|ok(?: \(|$)|all (?:\w+ ){1,2}passed|build succe|test result: ok|success:|tests run:|\d+ \w+, 0 fail|finished `)"
)
_PASSES = ("ok  ", "ok\t", "--- pass", "pass ", "(pass)", "✓", "✔", "√", "successfully ")
_TROUBLE = (
    r"\b(?:error|fatal|severe|fail(?:ed|ure|s)?|cannot|can't|could not|couldn't|unable|refused|denied|invalid|unknown"
    r"|not found|timed out)\b(?![-./])|エラー|失敗|ません"
)
_ASIDES = ("$ ", "> ", "# ", "=== ", "= ", "? ", "... ", "hint:", "help:", "note:", "usage:", "see ", "try ", "please ",
           "run with", "re-run", "rerun", "for more ", "to see ", "-> [help", "http:", "https:", "http/", "http ",
           "a complete log", "npm run", "traceback (", "raise ", "throw ", "except ", "the above exception",
           "during handling", "error trace:", "too many errors", "ran ", "duration", "start at", "finished ", "done in",
           "time:", "total time")  # fmt: skip
_VALUES = ("expected:", "received:", "actual:", "actual  :", "left:", "right:", "symbol:", "シンボル:", "- ", "+ ", "^")
# The operating system's and the linker's own words, and the few other diagnoses that have no label.
_SYMPTOMS = ("command not found", ": not found", "no such file or directory", "permission denied", "not permitted",
             "no space left", "segmentation fault", "undefined reference", "undefined symbol", "multiple definition",
             "error while loading", "is not recognized as", "unbound variable", "expect(received)", "conflict (",
             "rejected] ", "コマンドが見つかりません", "ディレクトリはありません")  # fmt: skip


# Java's "at a.B.c(B.java:1)", node's "at f (/a.js:1:2)" or "at /a.js:1:2", and the same from vitest.
_AT_FRAME = r"(?:at|❯) +(?:async |new )?(?:([^\s(]+)(?: \[as \w+\])? ?[( ])?([^)]*)"
_RUNTIME_NAMES = ("java.", "javax.", "sun.", "jdk.", "com.sun.", "junit.", "org.junit.", "scala.", "kotlin.",
                  "runtime.", "testing.", "panic")  # fmt: skip
_LIBRARY_PLACES = ("site-packages", "dist-packages", "lib/python", "\\Lib\\", "<frozen", "node_modules", "node:",
                   "internal/modules", "<anonymous>")  # fmt: skip
# Unrelated programs share these names, so the file's name stands in for them.
_VAGUE_NAMES = ("", "main", "main.main", "run", "<module>", "<lambda>", "__init__", "wrapper", "<anonymous>",
                "Object.<anonymous>", "handler")  # fmt: skip
# jest's advice on an exception stands at most this many lines above it.
_ADVICE_LINES = 3


Role = Literal[
    "diagnosis",  # a tool's own statement of what is wrong: an exception, a compiler's error, "fatal: ..."
    "complaint",  # any other line that has a word of trouble
    "plain",  # a line of no known shape
    "frame",  # of a stack trace that stands below its exception
    "python frame",  # of one that stands above it
    "value",  # what an assertion compared
    "aside",  # advice, quoted source, an echoed command, a heading or a timing
    "failed test",
    "closing",  # says that the run failed and not why: an exit status, a count of errors
    "pass",  # one test, package or step passed
    "success",  # the whole run passed
]


class Line:
    """One line of a log. `text` has lost its prefixes, and `message` also its label and its place in the source."""

    def __init__(self, text: str, role: Role, message: str | None = None, *, type: str = "", file: str = "") -> None:
        self.text = text.strip()
        self.role = role
        self.message = self.text if message is None else message
        self.type = type  # an exception's short name, or a compiler's code
        self.file = file
        self.indent = len(text) - len(text.lstrip())

    @property
    def is_verdict(self) -> bool:
        return self.role in ("failed test", "closing", "pass", "success")

    @property
    def wording(self) -> Wording:
        return wording(self.message)


def read_lines(text: str) -> list[Line]:
    """Read a log's lines one by one, and then settle the roles that neighbours decide."""
    lines = list(map(_read_line, excerpt(text)))
    for above, line in pairwise(lines):
        _settle_pair(above, line)
    _find_python_exceptions(lines)
    _find_jest_messages(lines)
    if not any(line.role == "diagnosis" for line in lines):
        _use_pytest_summary(lines)
    return lines


def plain_text(log: str) -> str:
    """Remove colour codes, and make every line end the same."""
    return re.sub(_COLOUR, "", log).replace("\r\n", "\n").replace("\r", "\n")


def excerpt(text: str) -> list[str]:
    """Give a bounded number of lines, in order. A log can be 50 MB, so only `str.find` ever sees all of it."""
    stretches = [text] if len(text) <= _READ_WHOLE else _stretches(text)
    return [line[:_LONGEST_LINE] for stretch in stretches for line in stretch.split("\n") if line.strip()]


def _stretches(text: str) -> Iterator[str]:
    """Join the spans that overlap. Each stretch starts and ends with a whole line, where a line end is near."""
    spans = [(at - _BEFORE_SIGN, at + _AFTER_SIGN) for sign in _SIGNS for at in _places(text, sign)]
    start, end = 0, _EACH_END
    for next_start, next_end in sorted([*spans, (len(text) - _EACH_END, len(text))]):
        if next_start > end:
            yield text[start : max(text.find("\n", end, end + _AFTER_SIGN), end)]
            start = max(text.find("\n", next_start, next_start + _BEFORE_SIGN), next_start)
        end = max(end, next_end)
    yield text[start:end]


def _places(text: str, sign: str) -> list[int]:
    """Find the first and the last places where `sign` stands, leaving out repeats that differ only in numbers."""
    seen: set[int] = set()
    first: list[int] = []
    last: deque[int] = deque(maxlen=_PLACES_READ)
    at, count = text.find(sign), 0
    while at >= 0:
        gist = hash(text[at : at + _COMPARED].encode(errors="replace").translate(None, b"0123456789"))
        if gist not in seen:
            seen.add(gist)
            (first if len(first) < _PLACES_READ else last).append(at)
        count += 1
        if count == _MOST_PLACES:
            at = max(at, len(text) - _READ_WHOLE)
        at = text.find(sign, at + len(sign))
    return [*first, *last]


def _read_line(raw: str) -> Line:
    if raw.lstrip().startswith("at "):  # most of the lines of most traces
        return Line(raw, "frame")
    line = re.sub(_PREFIX, "", raw, count=1)
    if line.lstrip().startswith("| "):  # the margin of a quotation
        line = line.replace("|", " ", 1)
    text = line.strip()
    if test := re.match(_FAILED_TEST, text):
        return Line(line, "failed test", test[test.lastindex or 0])
    if role := _supporting_role(raw, line, text):
        return Line(line, role)
    return _located(line, text) or _thrown(line, text) or _unlocated(raw, line, text)


def _supporting_role(raw: str, line: str, text: str) -> Role | None:
    """Recognise the lines that never name a failure, whatever words they hold."""
    lowered = text.lower()
    if text.startswith(("at ", "❯ ")):
        return "frame"
    if text.startswith(('File "', "def ", "async def ")) or (".py:" in text and ": in " in text):
        return "python frame"
    if lowered.startswith(_VALUES):
        return "value"
    if lowered.startswith(_ASIDES):
        return _verdict(lowered) or "aside"
    is_code = line.startswith((" ", "\t", "+", "-")) and text.endswith(("{", ";", ","))
    is_numbered_code = text.replace("│", "|").partition("|")[0].strip("> ").isdigit()
    return "aside" if is_code or is_numbered_code or re.match(_COMMIT, raw) else None


def _located(line: str, text: str) -> Line | None:
    """Read a line that starts with a place in the source. A search prints those too, but without a column."""
    place = re.match(_PLACE, text)
    if not place:
        return None
    message, file = text[place.end() :], _file_name(place["path"])
    if message.lower().startswith(_ASIDES) or message.isidentifier():
        return Line(line, "aside")
    if message.startswith(_HARMLESS):
        return Line(line, "plain", message)
    if label := re.match(_LABEL, message):
        return Line(line, "diagnosis", message[label.end() :], type=label["code"] or "", file=file)
    if place["column"] or file.endswith("_test.go"):
        return Line(line, "diagnosis", message, file=file)
    return Line(line, "diagnosis" if _has_any(message.lower(), _SYMPTOMS) else "plain", message)


def _thrown(line: str, text: str) -> Line | None:
    if "panicked at " in text:
        return Line(line, "diagnosis", "", type="panic", file=_file_name(text.rpartition(" ")[2]))
    found = re.search(_EXCEPTION, text) if _has_any(text, ("Error", "Exception", "Throwable", "Failure")) else None
    if not found:
        return None
    message = text[found.end() :].strip() if found[0].endswith(":") else ""
    is_mention = not (message or found["package"] or text[: found.start()].strip() in ("", "E"))
    return None if is_mention else Line(line, "diagnosis", message, type=found["name"])


def _unlocated(raw: str, line: str, text: str) -> Line:
    label = re.match(_LABEL, text)
    message = text[label.end() :] if label else text
    lowered = message.lower()
    verdict = None if text.startswith("E ") else _verdict(text.lower())
    if _has_any(raw[:80], _HARMLESS):
        return Line(line, verdict or "plain")
    if verdict != "pass" and _has_any(lowered, _SYMPTOMS):
        return Line(line, "diagnosis", re.sub(_SPEAKER, "", message, count=1))
    if verdict:
        return Line(line, verdict)
    is_npm_field = text.startswith("npm ") and len(lowered.split()) <= 2  # such as "code E404", which many causes share
    if is_npm_field or lowered.startswith(_ASIDES) or lowered.partition("error ")[2].startswith(_ASIDES):
        return Line(line, "aside")
    if label:
        return Line(line, "diagnosis", message, type=label["code"] or "")
    is_trouble = "[ERROR]" in raw or re.search(_TROUBLE, lowered)
    if (is_trouble or " not " in lowered) and re.match(_PROGRAM, line):
        return Line(line, "diagnosis")
    return Line(line, "complaint" if is_trouble else "plain")


def _verdict(lowered: str) -> Role | None:
    if lowered.startswith(_PASSES) or lowered.endswith(("... ok", "成功しました")):
        return "pass"
    if _has_any(lowered, _CLOSING_WORDS) and re.search(_CLOSING, lowered):
        return "closing"
    return "success" if re.match(_SUCCESS, lowered) else None


def _has_any(text: str, phrases: tuple[str, ...]) -> bool:
    return any(map(text.__contains__, phrases))


def _settle_pair(above: Line, line: Line) -> None:
    if line.text.startswith(("--> ", "╭─[")) and not above.text.startswith(("warning", "note", "help", "⚠")):
        above.role, above.file, line.role = "diagnosis", _file_in(line), "aside"
    elif line.role == "diagnosis" and line.text.startswith("× ") and not above.is_verdict and _file_in(above):
        above.role, line.file = "aside", _file_in(above)  # the place is a heading
    elif line.text.startswith("^") and not above.file:  # a caret points into the source that is quoted above it
        above.role = "aside"
    elif line.role == "plain" and ".go:" in line.text and above.text.endswith(")"):  # Go gives a frame two lines
        above.role, line.role = "frame", "aside"
    elif line.text.startswith("E ") and above.text[:2].strip() == "E" and not line.type:  # pytest goes on explaining
        line.role = "aside"


def _file_in(line: Line) -> str:
    """Give the name of the file whose path is among the first words of the line."""
    names = (_file_name(word.rpartition("[")[2]) for word in line.text.split()[:2])
    return next((name for name in names if "." in name.strip(".")), "")


def _find_python_exceptions(lines: list[Line]) -> None:
    """A Python exception may have any name. It is the first line that is indented less than the frames."""
    frame_indent = -1
    for line in lines:
        if line.text.startswith('File "'):
            frame_indent = line.indent
        elif line.indent < frame_indent:
            frame_indent = -1
            name, _, message = line.text.partition(":")
            if name.replace(".", "").isidentifier():
                line.role, line.type, line.message = "diagnosis", name.rpartition(".")[2], message.strip()


def _find_jest_messages(lines: list[Line]) -> None:
    """jest names the test, and then says what went wrong in any words."""
    for at, (heading, line) in enumerate(pairwise(lines), 2):
        if heading.is_verdict and heading.text.startswith("● ") and line.role in ("plain", "complaint"):
            is_advice = any(each.type for each in lines[at : at + _ADVICE_LINES])
            line.role = "aside" if is_advice else "diagnosis"


def _use_pytest_summary(lines: list[Line]) -> None:
    """The summary repeats each error, often cut short, but it may be all that `tail` has left."""
    for line in lines:
        if line.role == "failed test" and "::" in line.text and " - " in line.text:
            said = _read_line("E   " + line.text.partition(" - ")[2])
            line.role, line.type, line.message = "diagnosis", said.type, said.message


@lru_cache(maxsize=4096)
def read_frame(frame: str) -> tuple[str, bool]:
    """Name the frame's function, and say whether it is the program's own and not the runtime's or a library's."""
    function, place = _function_and_place(frame)
    is_own = not function.startswith(_RUNTIME_NAMES) and not _has_any(place, _LIBRARY_PLACES)
    if function in _VAGUE_NAMES:
        return _file_name(place) or function, is_own
    function = re.sub(r"\$\d+", "$", function)  # the compiler numbers anonymous classes and lambdas
    return ".".join(function.split(".")[-2:]), is_own


def _file_name(place: str) -> str:
    """Give `a.py` for `/src/a.py:12:3`."""
    return place.replace("\\", "/").rpartition("/")[2].partition(":")[0]


def _function_and_place(frame: str) -> tuple[str, str]:
    if frame.startswith('File "'):  # Python
        place, _, rest = frame.removeprefix('File "').partition('"')
        return rest.partition(", in ")[2], place
    if frame.startswith(("def ", "async def ")):  # pytest shows each function's source
        return frame.partition("def ")[2].partition("(")[0], ""
    if ": in " in frame:  # or, in its short style, "a.py:1: in f"
        place, _, function = frame.partition(": in ")
        return function, place
    if found := re.match(_AT_FRAME, frame):
        return (found[1] or "").rpartition("/")[2], found[2]
    return frame.rpartition("(")[0].rpartition("/")[2], ""  # Go
