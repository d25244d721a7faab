"""Troubleshooting pages and chapters: which of their sections, rows and items describe a problem and give its cure."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from textwrap import dedent
from typing import NamedTuple

from goldenfish.core.text.decision_words import plain
from goldenfish.formats.documents.outline import Code, Document, Section, branches, label_and_value, says_nothing
from goldenfish.formats.source import paragraphs

_TROUBLESHOOTING = re.compile(
    r"trouble[- ]?shoot|(?:common|known|frequent)(?: \w+)?[- ](?:issues|errors|problems|failures)"
    r"|トラブルシュー|トラブル対応|よくある(?:問題|エラー|トラブル)|既知の問題|困ったとき"
    r"|fehlerbehebung|problembehebung|fehlersuche|故障排[除查]|问题排查|疑难解答|문제 ?해결|트러블 ?슈팅"
)
# What such a page has besides its problems.
_ASIDE = re.compile(
    r"(?:table of )?contents$|toc$|overview|introduction|summary|see also|related|references|resources|links$"
    r"|(?:getting|get|need|still|more|further|additional|asking for) .*(?:help|issues|stuck|trouble|reading|resources)"
    r"|(?:support|help|contact|notes?|format|template|prerequisites|logs|faq)$|logging|diagnostic"
    r"|next steps|report"
    r"|(?:general|quick|useful|debug(?:ging)?|diagnostic|enabl\w+|collect\w+|view\w+|how to|before you)\b"
    r"|目次|概要|はじめに|関連|参考|サポート|.*(?:の確認|確認方法|について)$|目录|목차|inhalt"
)
# A quotation mark or a colon sets a message apart from the name of a group, such as "Build errors".
_MARK_OF_A_MESSAGE = re.compile(r"^[`\"“「]|(?:Error|Exception|error|fatal): ")
# An item that is a problem: a line all in bold, or a bullet or paragraph that starts in bold.
_BOLD_LEAD = re.compile(r"(?:[-*+] +|\d+\. +)?\*\*(.+?)\*\*(?:$|[:：]\s*|(?<=[:：]\*\*)\s*| [-–—→] )(.*)")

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
_FAILURE = re.compile(
    r"(?i)error|exception|fatal|fail(?:s|ed|ure)?\b|panic|denied|refused|not found|no such|no module|can(?:no|')t"
    r"|could(?: no|n')t|unable to|invalid|timed out|already |does(?: no|n')t|is not|missing|unexpected|locked"
    r"|(?-i:\bE[A-Z]{5,}\b|ERR)|エラー|失敗|できません|見つかりません"
)
_QUOTED = re.compile(r"``([^`\n]+)``|`([^`\n]+)`|\"([^\"\n]+)\"|“([^“”\n]+)”|「([^「」\n]+)」")
_NUMBER_OR_LABEL = re.compile(r"(?i)^(?:\d+[.)] +|(?:problem|issue|symptom|q|問題) ?\d*[:：.] *)")
# Code in these languages is something to type or to write, unless a prompt shows that it is a session.
_OUTPUT_LANGUAGES = ("", "text", "txt", "console", "log", "output", "none", "plaintext", "plain", "pytb")
_PROMPT = re.compile(r"\s*(?:[$%]|>>>|PS.*>) ")
# Three words or more, of which none is an option of a command.
_SEVERAL_WORDS = re.compile(r"(?!.* --?\w)\S+\s+\S+\s+\S")
_MOST_QUOTES = 50

# Words that announce a cure, those that deny one, and those that announce a way to bring the failure about.
_CURE = re.compile(
    r"(?i)\b(?:to (?:fix|solve|resolve|avoid|recover|work around)|fixed (?:in|by)|the (?:fix|solution)|work-?around"
    r"|recovery:|if you (?:see|get|hit|encounter))|解決|解消|対処|回避|解决|해결|lösung|beheben"
)
_NO_CURE = re.compile(
    r"(?i)\A\W*(?:none|n/a|tbd|todo|unknown|not yet|なし|不明|未定|調査中)(?:\W*\Z| (?:yet|known|so far|at))"
    r"|\bno (?:known |current )?(?:fix|solution|work-?around)|(?:策|方法)は(?:まだ)?(?:ありません|ない)"
)
_PROVOKES = re.compile(r"(?i)reproduc|provok|to (?:see|trigger|simulate|cause)|looks? like|再現")
_VERBS = (
    "add|adjust|allow|apply|ask|avoid|build|bump|call|change|check|choose|clean|clear|click|close|configure|confirm"
    "|contact|convert|copy|correct|create|delete|disable|do not|don't|downgrade|download|drop|edit|empty|enable|ensure"
    "|export|fix|free|give|go to|grant|import|increase|install|keep|kill|log (?:in|out)|lower|make|mount|move|open|pass"
    "|pin|point|press|provide|put|raise|reduce|refresh|remove|rename|replace|reset|restore|retry|revert|run|select|set"
    "|sign in|specify|stop|switch|sync|try|turn|uninstall|unset|update|upgrade|use|verify|wait|wipe|wrap|write"
    "|re-?(?:boot|build|connect|create|generate|install|load|run|start)"
)
# A sentence or a clause that tells its reader what to do.
_ADVICE = re.compile(
    rf"(?im)(?:^[\W\d]{{0,12}}|[.,:;—)] |\b(?:please|just|simply|then|so|can|to) )(?:{_VERBS})\b"
    r"|\b(?:should|must|needs? to|have to|instead|re(?:start|install|build)ing|upgrading|(?:fix|solve|resolve)[sd])\b"
    r"|ください|下さい|してみ|必要|(?:確認|実行|設定|削除|起動|追加|更新|変更|指定|停止|修正|インストール)(?:する|し[まて、]|$)"
    r"|请|세요|십시오|(?-i:\bSie\b)"
)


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


class Page:
    """The fixes of a document. A document that has no troubleshooting in it has none."""

    def __init__(self, document: Document, path: str) -> None:
        self._taken: dict[int, tuple[list[Fix], Section]] = {}
        # The lines of the problems that give no cure. They stay notes.
        self.uncured: set[int] = set()
        has_one_title = sum(section.level == 1 for section in document.sections) == 1
        self._title = document.title_section if has_one_title else None
        names = (*path.split("/")[-2:], str(document.front_matter.get("title", "")))
        self._read(document.sections, is_inside=any(_TROUBLESHOOTING.search(plain(name)) for name in names))

    def take(self, section: Section) -> tuple[list[Fix], Section]:
        """Return the fixes that start in a section, and what is left of it without them."""
        return self._taken.get(id(section), ([], section))

    def _read(self, sections: list[Section], *, is_inside: bool) -> None:
        for branch in branches(sections):
            head, *below = branch
            is_chapter = bool(_TROUBLESHOOTING.search(plain(head.heading)))
            if not (is_inside or is_chapter):
                self._read(below, is_inside=False)
            elif self._takes_items(head):
                self._read(below, is_inside=True)
            elif _is_problem(branch, is_chapter=is_chapter or head is self._title):
                if fix := _fix_of(branch):
                    self._taken |= {id(each): ([fix] if each is head else [], each.but(lines=[])) for each in branch}
                else:
                    self.uncured.add(head.line)
            elif is_chapter or head.level <= 1 or not _is_aside(head):
                self._read(below, is_inside=True)

    def _takes_items(self, section: Section) -> bool:
        """Take the problems that a section lists in a table or in its text, if it does."""
        items = list(_rows(section)) or list(_labelled_items(section)) or list(_bold_items(section))
        fixes = [(span, _fix_of([item])) for span, item in items]
        uncured = {span for span, fix in fixes if not fix}  # the rows of a table share one
        rest = section.without(span for span, _ in fixes if span not in uncured)
        self._taken[id(section)] = [fix for _, fix in fixes if fix], rest
        return bool(items)


def _is_aside(section: Section) -> bool:
    return bool(_ASIDE.match(plain(section.heading))) and not _FAILURE.search(section.heading)


def _is_problem(branch: list[Section], *, is_chapter: bool) -> bool:
    """A problem has parts such as "Cause" and "Solution", or else is the last heading above some text."""
    head, *below = branch
    if not head.level or (below and not any(section.text for section in branch)):
        return False
    children = [_part_named(child[0].heading) for child in branches(below)]
    parts = {*children, *(part.name for part in _parts([head]))} - {None}
    if is_chapter:  # a page about a single problem
        return {"symptom", "solution"} <= parts and children.count("symptom") < 2
    if below:
        is_message = _FAILURE.search(head.heading) and _MARK_OF_A_MESSAGE.search(head.heading)
        return "solution" in children or (bool(parts or is_message) and children.count("symptom") < 2)
    return not says_nothing(head) and (bool(parts) or not _is_aside(head))


def _rows(section: Section) -> Iterator[tuple[range, Section]]:
    for table in section.tables:
        header = table.rows[0]
        first, *others = map(_part_named, header)
        if "solution" in others and (first == "symptom" or "cause" in others):
            for at, row in table.below_header:
                lines = [f"{name}: {cell}" for name, cell in zip(header[1:], row[1:], strict=False) if cell]
                yield table.span, section.entry(at, row[0].replace("**", "") or row[-1], lines)


def _labelled_items(section: Section) -> Iterator[tuple[range, Section]]:
    """Find two or more runs of "**Problem:** ..." and "**Solution:** ..." in one section."""
    problems = {}
    is_answered = True
    for at, (label, value) in enumerate(map(label_and_value, section.prose_lines)):
        if _part_named(label) == "symptom" and is_answered and value:
            problems[at], is_answered = value.removesuffix("**"), False
        is_answered = is_answered or _part_named(label) == "solution"
    if len(problems) > 1:
        for start, end in pairwise([*problems, len(section.lines)]):
            yield range(start, end), section.entry(start, problems[start], section.lines[start + 1 : end])


def _bold_items(section: Section) -> Iterator[tuple[range, Section]]:
    """Find the problems that stand in bold directly under a heading such as "Troubleshooting"."""
    if not _TROUBLESHOOTING.search(plain(section.heading)):
        return
    in_bold = enumerate(map(_BOLD_LEAD.match, section.prose_lines))
    leads = {at: lead for at, lead in in_bold if lead and not _part_named(lead[1])}
    for start, end in pairwise([*leads, len(section.lines)]):
        item = section.entry(start, leads[start][1].rstrip(":："), [leads[start][2], *section.lines[start + 1 : end]])
        if item.text:
            yield range(start, end), item


def _part_named(label: str) -> str | None:
    name = plain(label)
    return next((part for part, pattern in _PARTS.items() if name and re.fullmatch(pattern, name)), None)


def _fix_of(sections: list[Section]) -> Fix | None:
    """Read a problem's heading and the sections under it, if they give a cure.

    No line is lost, but a symptom follows the solution.
    """
    head = sections[0]
    title = _NUMBER_OR_LABEL.sub("", head.heading) or head.heading
    parts = _parts(sections)
    if not any(part.name == "solution" for part in parts):
        parts = [piece for part in parts for piece in _first_paragraph_apart(part)]
    if not any(_is_cure(part, head.heading) for part in parts):
        return None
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


def _is_cure(part: _Part, heading: str) -> bool:
    """Unless it is announced, a cure is advice or a command. It follows the error, and is no way to provoke that."""
    body = part.body
    if part.name == "solution":
        return bool(body.text) and not _NO_CURE.match(body.text)
    if _CURE.search(_NO_CURE.sub("", body.prose)):
        return True
    if part.name == "symptom" or _PROVOKES.search(f"{heading} {part.opening}"):
        return False
    start = next((code.span.stop for code in body.code if _output(code)), 0)
    after = body.but(lines=list(takewhile(lambda line: not _PROVOKES.search(line), body.lines[start:])))
    has_command = not part.name and any(not _output(code) for code in after.code)
    return has_command or bool(_ADVICE.search(after.prose))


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
    lines = part.body.lines
    in_code = {at for code in part.body.code for at in code.span}
    end = next((at for at in range(1, len(lines)) if lines[at - 1] and not lines[at] and at not in in_code), None)
    if not part.name or end is None or lines[end - 1].endswith((":", "：")):
        return [part]
    return [part._replace(body=part.body.but(lines=lines[:end])), _Part(None, "", part.body.but(lines=lines[end:]))]


def _parts(sections: list[Section]) -> list[_Part]:
    """Cut a problem at its headings and labels. The first line of a part's body is what follows its label."""
    parts = [_Part(None, "", sections[0].but(lines=[]))]
    for section in sections:
        if section is not sections[0]:
            parts.append(_Part(_part_named(section.heading), f"{section.heading}:", section.but(lines=[""])))
        for line, prose in zip(section.lines, section.prose_lines, strict=True):
            label, value = label_and_value("" if line.startswith((" ", "|", "`", '"')) else prose)
            name = _part_named(label)
            # Any label ends a cause or a symptom, since what follows is something else.
            if name or (line.startswith("**") and label and parts[-1].name in ("cause", "symptom")):
                parts.append(_Part(name, line, section.but(lines=[value])))
            else:
                parts[-1].body.lines.append(line)
    return parts


def _messages(title: str, parts: list[_Part]) -> list[str]:
    """Find the messages that a problem quotes in its heading, in its opening words and among its symptoms."""
    found: list[str] = []
    for part in parts:
        if part.name == "symptom" or part is parts[0]:
            is_announced = part.name == "symptom"
            found += filter(None, (_output(code, is_announced=is_announced) for code in part.body.code))
            prose = part.body.prose
            found += [quote for quote in _quotes(prose) if _is_message(quote, prose if is_announced else "")]
    in_title = [quote for quote in _quotes(title) if _is_message(quote, title) or _SEVERAL_WORDS.match(quote)]
    found += [quote for quote in in_title if not any(quote in message for message in found)]
    if found and not in_title and _FAILURE.search(title) and ": " in title and title not in "\n".join(found):
        found.append(title)
    return list(dict.fromkeys(found))


def _quotes(text: str) -> list[str]:
    return ["".join(groups).strip() for groups in _QUOTED.findall(text)[:_MOST_QUOTES]]


def _is_message(quote: str, around: str) -> bool:
    """A quotation is a message if it tells of a failure, or is all that a heading or a symptom says."""
    is_all = bool(around) and _holds_only(around, [quote])
    return is_all or (bool(_FAILURE.search(quote)) and (" " in quote or not quote.isascii()))


def _output(code: Code, *, is_announced: bool = False) -> str:
    """Give what a program printed, without the commands and comments around it. A command to run gives nothing."""
    is_session = any(map(_PROMPT.match, code.lines))
    lines = [line for line in code.lines if not _PROMPT.match(line) and not line.lstrip().startswith("# ")]
    text = dedent("\n".join(lines)).strip()
    may_be_output = is_session or code.language.lower() in _OUTPUT_LANGUAGES
    tells_of_failure = bool(_FAILURE.search(text))
    is_output = (may_be_output or tells_of_failure) if is_announced else (may_be_output and tells_of_failure)
    return text if is_output else ""


def _holds_only(text: str, messages: list[str]) -> bool:
    for line in "\n".join(messages).split("\n"):
        text = text.replace(line.strip(), "")
    return not re.search(r"\w", re.sub(r"(?m)^ *(?:```\w*|\.\. code.*|\[source.*)$", "", text))
