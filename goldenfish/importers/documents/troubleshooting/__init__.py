"""Troubleshooting pages and chapters: which of their sections, rows and items describe a problem."""

import re
from collections.abc import Iterator
from itertools import pairwise

from goldenfish.importers.documents.blocks import label_and_value, marked_lines, says_nothing
from goldenfish.importers.documents.outline import Document, Section, branches
from goldenfish.importers.documents.tables import tables_in
from goldenfish.importers.documents.troubleshooting.problems import FAILURE, Fix, fix_of, part_named, parts_labelled
from goldenfish.text.decision_words import plain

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


class Page:
    """The fixes of a document. A document that has no troubleshooting in it has none."""

    def __init__(self, document: Document, path: str) -> None:
        self._fixes: dict[int, list[Fix]] = {}
        self._rest: dict[int, Section] = {}
        has_one_title = sum(section.level == 1 for section in document.sections) == 1
        self._title = document.title_section if has_one_title else None
        names = (*path.split("/")[-2:], str(document.front_matter.get("title", "")))
        self._read(document.sections, is_inside=any(_TROUBLESHOOTING.search(plain(name)) for name in names))

    def take(self, section: Section) -> tuple[list[Fix], Section]:
        """Return the fixes that start in a section, and what is left of it without them."""
        return self._fixes.get(id(section), []), self._rest.get(id(section), section)

    def _read(self, sections: list[Section], *, is_inside: bool) -> None:
        for branch in branches(sections):
            head, *below = branch
            is_chapter = bool(_TROUBLESHOOTING.search(plain(head.heading)))
            if not (is_inside or is_chapter):
                self._read(below, is_inside=False)
            elif self._takes_items(head):
                self._read(below, is_inside=True)
            elif _is_problem(branch, is_chapter=is_chapter or head is self._title):
                self._fixes[id(head)] = [fix_of(branch)]
                self._rest |= {id(section): section.but(lines=[]) for section in branch}
            elif is_chapter or head.level <= 1 or not _is_aside(head):
                self._read(below, is_inside=True)

    def _takes_items(self, section: Section) -> bool:
        """Take the problems that a section lists in a table or in its text, if it does."""
        items = list(_rows(section)) or list(_labelled_items(section)) or list(_bold_items(section))
        if items:
            taken = set[int]().union(*{span for span, _ in items})
            self._fixes[id(section)] = [fix_of([item]) for _, item in items]
            self._rest[id(section)] = section.but(lines=[x for at, x in enumerate(section.lines) if at not in taken])
        return bool(items)


def _is_aside(section: Section) -> bool:
    return bool(_ASIDE.match(plain(section.heading))) and not FAILURE.search(section.heading)


def _is_problem(branch: list[Section], *, is_chapter: bool) -> bool:
    """A problem has parts such as "Cause" and "Solution", or else is the last heading above some text."""
    head, *below = branch
    if not head.level or (below and not any(section.text for section in branch)):
        return False
    children = [part_named(child[0].heading) for child in branches(below)]
    parts = {*children, *parts_labelled(head)} - {None}
    if is_chapter:  # a page about a single problem
        return {"symptom", "solution"} <= parts and children.count("symptom") < 2
    if below:
        is_message = FAILURE.search(head.heading) and _MARK_OF_A_MESSAGE.search(head.heading)
        return "solution" in children or (bool(parts or is_message) and children.count("symptom") < 2)
    return not says_nothing(head) and (bool(parts) or not _is_aside(head))


def _item(section: Section, start: int, heading: str, lines: list[str]) -> Section:
    return section.but(heading=heading, line=section.body_line + start, lines=lines)


def _rows(section: Section) -> Iterator[tuple[range, Section]]:
    for table in tables_in(section):
        header, *rows = table.rows
        parts = [part_named(cell) for cell in header]
        is_table_of_problems = "solution" in parts[1:] and (parts[0] == "symptom" or "cause" in parts[1:])
        if not is_table_of_problems:
            continue
        for offset, row in enumerate(rows, len(table.span) - len(rows)):
            lines = [f"{name}: {cell}" for name, cell in zip(header[1:], row[1:], strict=False) if cell]
            yield table.span, _item(section, table.span.start + offset, row[0].replace("**", "") or row[-1], lines)


def _labelled_items(section: Section) -> Iterator[tuple[range, Section]]:
    """Find two or more runs of "**Problem:** ..." and "**Solution:** ..." in one section."""
    labelled = [label_and_value("" if is_code else line) for line, is_code in marked_lines(section)]
    parts = [part_named(label) for label, _ in labelled]
    starts = []
    is_answered = True
    for index, part in enumerate(parts):
        if part == "symptom" and is_answered and labelled[index][1]:
            starts.append(index)
            is_answered = False
        is_answered = is_answered or part == "solution"
    if len(starts) < 2:
        return
    for start, end in pairwise([*starts, len(parts)]):
        heading = labelled[start][1].removesuffix("**")
        yield range(start, end), _item(section, start, heading, section.lines[start + 1 : end])


def _bold_items(section: Section) -> Iterator[tuple[range, Section]]:
    """Find the problems that stand in bold directly under a heading such as "Troubleshooting"."""
    if not _TROUBLESHOOTING.search(plain(section.heading)):
        return
    leads = [None if is_code else _BOLD_LEAD.match(line) for line, is_code in marked_lines(section)]
    starts = [(at, lead) for at, lead in enumerate(leads) if lead and not part_named(lead[1])]
    ends = [*(at for at, _ in starts[1:]), len(leads)]
    for (start, lead), end in zip(starts, ends, strict=False):
        item = _item(section, start, lead[1].rstrip(":："), [lead[2], *section.lines[start + 1 : end]])
        if item.text:
            yield range(start, end), item
