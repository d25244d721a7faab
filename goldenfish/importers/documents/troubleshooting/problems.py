"""One problem of a troubleshooting page, as a fix: the message that it quotes, its cause and its solution."""

import re
from textwrap import dedent
from typing import NamedTuple

from goldenfish.importers.documents.blocks import Code, code_in, label_and_value, marked_lines, prose_of
from goldenfish.importers.documents.outline import Section
from goldenfish.importers.source import paragraphs
from goldenfish.text.decision_words import plain

_PARTS = {
    "symptom": r"(?:symptoms?|problems?|issues?|errors?|messages?)(?: (?:messages?|output|description|log))?"
    r"|what you see|症状|現象|事象|問題|エラー(?:メッセージ|内容)?"
    r"|fehler(?:meldung)?|问题|现象|错误(?:信息)?|증상|문제|오류",
    "cause": r"(?:(?:root|likely|possible|common|probable) )?causes?|reasons?|why(?: (?:it|this) happens)?|explanation"
    r"|原因|ursachen?|원인",
    "solution": r"(?:quick |possible |recommended |permanent )?(?:solutions?|fix(?:es)?|resolution|workarounds?|remedy)"
    r"|how to (?:fix|resolve)(?: it)?|what to do|actions?|(?:option|method|solution|fix|step) \w\b.*"
    r"|solutions? (?:by|for) .*"
    r"|(?:解決|対処|対応|回避)(?:策|法|方法)?|対策|方法 ?\d.*"
    r"|lösung(?:en)?|abhilfe|解决(?:方案|方法|办法)?|해결(?: ?방법|책)?",
}
FAILURE = re.compile(
    r"(?i)error|exception|fatal|fail(?:s|ed|ure)?\b|panic|denied|refused|not found|no such|no module|can(?:no|')t"
    r"|could(?: no|n')t|unable to|invalid|timed out|already |does(?: no|n')t|is not|missing|unexpected|locked"
    r"|(?-i:\bE[A-Z]{5,}\b|ERR)|エラー|失敗|できません|見つかりません"
)
_QUOTED = re.compile(r"``([^`\n]+)``|`([^`\n]+)`|\"([^\"\n]+)\"|“([^“”\n]+)”|「([^「」\n]+)」")
_NUMBER_OR_LABEL = re.compile(r"(?i)\d+[.)] +|(?:problem|issue|symptom|q|問題) ?\d*[:：.] *")
# Code in these languages is something to type or to write, unless a prompt shows that it is a session.
_OUTPUT_LANGUAGES = ("", "text", "txt", "console", "log", "output", "none", "plaintext", "plain", "pytb")
_PROMPT = re.compile(r"\s*(?:[$%]|>>>|PS.*>) ")
_FEWEST_WORDS_OF_A_MESSAGE = 3
_MOST_QUOTES = 50


class Fix(NamedTuple):
    title: str
    line: int
    fields: dict[str, str]


class _Part(NamedTuple):
    """A run of a problem's lines. `opening` is its heading or label as written, and `body` is without it."""

    name: str | None
    opening: str
    body: Section

    @property
    def as_written(self) -> str:
        return "\n".join([self.opening, *self.body.lines[1:]]).strip() if self.opening else self.body.text


def part_named(label: str) -> str | None:
    name = plain(label)
    return next((part for part, pattern in _PARTS.items() if name and re.fullmatch(pattern, name)), None)


def parts_labelled(section: Section) -> set[str | None]:
    return {part.name for part in _parts([section])}


def fix_of(sections: list[Section]) -> Fix:
    """Read a problem's heading and the sections under it. No line is lost, but a symptom follows the solution."""
    head = sections[0]
    prefix = _NUMBER_OR_LABEL.match(head.heading)
    title = (head.heading[prefix.end() :] if prefix else "") or head.heading
    parts = _parts(sections)
    if not any(part.name == "solution" for part in parts):
        parts = [piece for part in parts for piece in _first_paragraph_apart(part)]
    symptoms = [part for part in parts if part.name == "symptom"]
    messages = _messages(title, parts)
    solution = _cures(parts, messages)
    if messages:
        error = "\n".join(messages)
        solution += [part.as_written for part in symptoms if not _holds_only(part.body.text, messages)]
    else:
        error = paragraphs(title, *(part.body.text for part in symptoms))
    cause = paragraphs(*(part.body.text for part in parts if part.name == "cause"))
    return Fix(title, head.line, {"error": error, "cause": cause, "solution": paragraphs(*solution)})


def _cures(parts: list[_Part], messages: list[str]) -> list[str]:
    """Give all that is neither symptom nor cause. A first label that only says "Solution" is left out."""
    cures = [part for part in parts if part.name not in ("symptom", "cause") and part.as_written]
    if cures and cures[0] is parts[0] and _holds_only(cures[0].body.text, messages):
        del cures[0]
    texts = [part.as_written for part in cures]
    if cures and cures[0].name == "solution" and not re.search(r"\d", label_and_value(cures[0].opening)[0]):
        texts[0] = cures[0].body.text
    return texts


def _first_paragraph_apart(part: _Part) -> list[_Part]:
    """Where nothing is labelled as the solution, it is what follows the first paragraph of a symptom or a cause."""
    marked = marked_lines(part.body)
    first = next((at for at, (line, _) in enumerate(marked) if line), 0)
    end = next((at for at in range(first, len(marked)) if marked[at] == ("", False)), None)
    if not part.name or end is None or marked[end - 1][0].endswith((":", "：")):
        return [part]
    lines = part.body.lines
    return [part._replace(body=part.body.but(lines=lines[:end])), _Part(None, "", part.body.but(lines=lines[end:]))]


def _parts(sections: list[Section]) -> list[_Part]:
    """Cut a problem at its headings and labels. The first line of a part's body is what follows its label."""
    parts = [_Part(None, "", sections[0].but(lines=[]))]
    for section in sections:
        if section is not sections[0]:
            parts.append(_Part(part_named(section.heading), f"{section.heading}:", section.but(lines=[""])))
        for line, is_code in marked_lines(section):
            label, value = ("", "") if is_code or line.startswith((" ", "|", "`", '"')) else label_and_value(line)
            name = part_named(label)
            # Any label ends a cause or a symptom, since what follows is something else.
            if name or (line.startswith("**") and label and parts[-1].name in ("cause", "symptom")):
                parts.append(_Part(name, line, section.but(lines=[value])))
            else:
                parts[-1].body.lines.append(line)
    return parts


def _messages(title: str, parts: list[_Part]) -> list[str]:
    """Find the messages that a problem quotes in its heading, in its opening words and among its symptoms."""
    found = []
    for part in parts:
        if part.name == "symptom" or part is parts[0]:
            is_announced = part.name == "symptom"
            found += [output for code in code_in(part.body) if (output := _output(code, is_announced=is_announced))]
            prose = prose_of(part.body)
            found += [quote for quote in _quotes(prose) if _is_message(quote, prose if is_announced else "")]
    in_title = [quote for quote in _quotes(title) if _is_message(quote, title) or _has_enough_words(quote)]
    found += [quote for quote in in_title if not any(quote in message for message in found)]
    if found and not in_title and FAILURE.search(title) and ": " in title and title not in "\n".join(found):
        found.append(title)
    return list(dict.fromkeys(found))


def _quotes(text: str) -> list[str]:
    return ["".join(groups).strip() for groups in _QUOTED.findall(text)[:_MOST_QUOTES]]


def _has_enough_words(quote: str) -> bool:
    return len(quote.split()) >= _FEWEST_WORDS_OF_A_MESSAGE and not re.search(r" --?\w", quote)


def _is_message(quote: str, around: str) -> bool:
    """A quotation is a message if it tells of a failure, or is all that a heading or a symptom says."""
    is_all = bool(around) and _holds_only(around, [quote])
    return is_all or (bool(FAILURE.search(quote)) and (" " in quote.strip() or not quote.isascii()))


def _output(code: Code, *, is_announced: bool) -> str:
    """Give what a program printed, without the commands and comments around it. A command to run gives nothing."""
    is_session = any(map(_PROMPT.match, code.lines))
    lines = [line for line in code.lines if not _PROMPT.match(line) and not line.lstrip().startswith("# ")]
    text = dedent("\n".join(lines)).strip()
    may_be_output = is_session or code.language.lower() in _OUTPUT_LANGUAGES
    tells_of_failure = bool(FAILURE.search(text))
    is_output = (may_be_output or tells_of_failure) if is_announced else (may_be_output and tells_of_failure)
    return text if is_output else ""


def _holds_only(text: str, messages: list[str]) -> bool:
    for line in "\n".join(messages).split("\n"):
        text = text.replace(line.strip(), "")
    return not re.search(r"\w", re.sub(r"(?m)^ *(?:```\w*|\.\. code.*|\[source.*)$", "", text))
