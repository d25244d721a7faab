"""Tell what part one line plays in a log, by its shape and not by the tool that printed it."""

import re
from typing import Literal

from goldenfish.text.failures import shapes
from goldenfish.text.failures.frames import file_name
from goldenfish.text.failures.shapes import compiled
from goldenfish.text.failures.words import Wording, wording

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


def read_line(raw: str) -> Line:
    if raw.lstrip().startswith("at "):  # most of the lines of most traces
        return Line(raw, "frame")
    line = compiled(shapes.PREFIX).sub("", raw, 1)
    if line.lstrip().startswith("| "):  # the margin of a quotation
        line = line.replace("|", " ", 1)
    text = line.strip()
    if _has_any(text, shapes.FAILED_TEST_WORDS) and (test := compiled(shapes.FAILED_TEST).match(text)):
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
    if lowered.startswith(shapes.VALUES):
        return "value"
    if lowered.startswith(shapes.ASIDES):
        return _verdict(lowered) or "aside"
    is_code = line.startswith((" ", "\t", "+", "-")) and text.endswith(("{", ";", ","))
    is_numbered_code = text.replace("│", "|").partition("|")[0].strip("> ").isdigit()
    return "aside" if is_code or is_numbered_code or compiled(shapes.COMMIT).match(raw) else None


def _located(line: str, text: str) -> Line | None:
    """Read a line that starts with a place in the source. A search prints those too, but without a column."""
    place = compiled(shapes.PLACE).match(text)
    if not place:
        return None
    message, file = text[place.end() :], file_name(place["path"])
    if message.lower().startswith(shapes.ASIDES) or message.isidentifier():
        return Line(line, "aside")
    if message.startswith(shapes.HARMLESS):
        return Line(line, "plain", message)
    if label := _label(message):
        return Line(line, "diagnosis", message[label.end() :], type=label["code"] or "", file=file)
    if place["column"] or file.endswith("_test.go"):
        return Line(line, "diagnosis", message, file=file)
    return Line(line, "diagnosis" if _has_any(message.lower(), shapes.SYMPTOMS) else "plain", message)


def _thrown(line: str, text: str) -> Line | None:
    if "panicked at " in text:
        return Line(line, "diagnosis", "", type="panic", file=file_name(text.rpartition(" ")[2]))
    if not _has_any(text, ("Error", "Exception", "Throwable", "Failure")):
        return None
    found = compiled(shapes.EXCEPTION).search(text)
    if not found:
        return None
    message = text[found.end() :].strip() if found[0].endswith(":") else ""
    is_mention = not (message or found["package"] or text[: found.start()].strip() in ("", "E"))
    return None if is_mention else Line(line, "diagnosis", message, type=found["name"])


def _unlocated(raw: str, line: str, text: str) -> Line:
    label = _label(text)
    message = text[label.end() :] if label else text
    lowered = message.lower()
    verdict = None if text.startswith("E ") else _verdict(text.lower())
    if _has_any(raw[:80], shapes.HARMLESS):
        return Line(line, verdict or "plain")
    if verdict != "pass" and _has_any(lowered, shapes.SYMPTOMS):
        return Line(line, "diagnosis", compiled(shapes.SPEAKER).sub("", message, 1))
    if verdict:
        return Line(line, verdict)
    is_npm_field = text.startswith("npm ") and len(lowered.split()) <= 2  # such as "code E404", which many causes share
    if is_npm_field or lowered.startswith(shapes.ASIDES) or lowered.partition("error ")[2].startswith(shapes.ASIDES):
        return Line(line, "aside")
    if label:
        return Line(line, "diagnosis", message, type=label["code"] or "")
    return Line(line, _role_by_words(raw, line, lowered))


def _role_by_words(raw: str, line: str, lowered: str) -> Role:
    is_trouble = "[ERROR]" in raw or compiled(shapes.TROUBLE).search(lowered)
    if (is_trouble or " not " in lowered) and compiled(shapes.PROGRAM).match(line):
        return "diagnosis"
    return "complaint" if is_trouble else "plain"


def _label(text: str) -> re.Match[str] | None:
    return compiled(shapes.LABEL).match(text) if _has_any(text, shapes.LABEL_WORDS) else None


def _verdict(lowered: str) -> Role | None:
    if lowered.startswith(shapes.PASSES) or lowered.endswith(("... ok", "成功しました")):
        return "pass"
    if _has_any(lowered, shapes.CLOSING_WORDS) and compiled(shapes.CLOSING).search(lowered):
        return "closing"
    if _has_any(lowered, shapes.SUCCESS_WORDS) and compiled(shapes.SUCCESS).match(lowered):
        return "success"
    return None


def _has_any(text: str, phrases: tuple[str, ...]) -> bool:
    return any(map(text.__contains__, phrases))
