"""The tables in a section, as rows of cells."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from goldenfish.importers.documents.blocks import marked_lines
from goldenfish.importers.documents.outline import Section

_RULE = re.compile(r"[-=+|: \t]*[-=][-=+|: \t]*")
_BAR = re.compile(r"(?<!\\)\|")
_SIMPLE_RULE = re.compile(r"=+(?: +=+)+")
_LIST_CELL = re.compile(r"\s+(\* )?-(?: (.*))?")
_LONGEST_RULE = 1000

_Rows = list[list[str]]


class Table(NamedTuple):
    """A table takes up the indexes in `span`. Its header, if it has one, is the first of `rows`."""

    span: range
    rows: _Rows


def tables_in(section: Section) -> Iterator[Table]:
    lines = ["" if is_code else line for line, is_code in marked_lines(section)]
    index = 0
    while index < len(lines):
        table = _table_at(lines, index)
        if table and table.rows:
            yield table
        index = table.span.stop if table else index + 1


def _table_at(lines: list[str], start: int) -> Table | None:
    line = lines[start].strip()
    if line == "|===":
        return _asciidoc_table(lines, start)
    if line.startswith(".. list-table::"):
        return _list_table(lines, start)
    if _SIMPLE_RULE.fullmatch(line):
        block = _block(lines, start)
        return Table(block, [re.split(r"\s{2,}", lines[at].strip()) for at in block if not _is_rule(lines[at])])
    below = lines[start + 1] if start + 1 < len(lines) else ""
    if line.startswith(("|", "+-")) or ("|" in line and "|" in below and _is_rule(below)):
        block = _block(lines, start, holding="|+")
        return Table(block, [_cells(lines[at]) for at in block if not _is_rule(lines[at])])
    return None


def _is_rule(line: str) -> bool:
    return len(line) < _LONGEST_RULE and bool(_RULE.fullmatch(line))


def _block(lines: list[str], start: int, holding: str = "") -> range:
    """Find the lines up to a blank one, or up to one that has none of the characters in `holding`."""
    end = start + 1
    while end < len(lines) and lines[end] and (not holding or any(mark in lines[end] for mark in holding)):
        end += 1
    return range(start, end)


def _cells(line: str) -> list[str]:
    inner = line.strip().removeprefix("|").removesuffix("|")
    return [cell.strip().replace("\\|", "|") for cell in _BAR.split(inner)]


def _asciidoc_table(lines: list[str], start: int) -> Table:
    """A row's cells share a line, or else each has its own and a blank line ends the row."""
    end = next((at for at in range(start + 1, len(lines)) if lines[at].strip() == "|==="), len(lines))
    text = "\n".join(lines[start + 1 : end]).strip()
    first_line, first_row = text.partition("\n")[0], text.partition("\n\n")[0]
    width = first_line.count("|") if first_line.count("|") > 1 else first_row.count("|")
    cells = [cell.strip() for cell in _BAR.split(re.sub(r"(?m)^[ahs]\|", "|", text))[1:]]
    rows = [cells[at : at + width] for at in range(0, len(cells), width)] if width else []
    has_attributes = start > 0 and lines[start - 1].startswith("[")
    return Table(range(start - 1 if has_attributes else start, end + 1), rows)


def _list_table(lines: list[str], start: int) -> Table:
    end = next((at for at in range(start + 1, len(lines)) if lines[at][:1].strip()), len(lines))
    rows: _Rows = []
    for line in lines[start + 1 : end]:
        cell = _LIST_CELL.fullmatch(line)
        if cell and cell[1]:
            rows.append([cell[2] or ""])
        elif cell and rows:
            rows[-1].append(cell[2] or "")
        elif rows:
            rows[-1][-1] = f"{rows[-1][-1]} {line.strip()}".strip()
    return Table(range(start, end), rows)
