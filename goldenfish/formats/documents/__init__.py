"""Documents that people write. Each is cut into sections, and then read as a chat, a task, decisions or notes."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

import orjson

from goldenfish.core.errors import GoldenfishError
from goldenfish.formats.documents import adr, backlog, chat_logs, markups, notes
from goldenfish.formats.documents.adr.sections import find
from goldenfish.formats.documents.adr.titles import key_of
from goldenfish.formats.documents.outline import Document, Refs, Section, says_nothing
from goldenfish.formats.source import MARKUP_SUFFIXES, FormatName, Item, Skip, Source


def read(text: str, source: Source, format: FormatName | None) -> Iterable[Item | Skip]:
    """The formats `rst` and `asciidoc` say how the text is marked up, and `markdown` and `adr` what it holds."""
    by_name = (markup for markup, suffixes in MARKUP_SUFFIXES.items() if source.path.lower().endswith(suffixes))
    markup = format if format in ("rst", "asciidoc") else next(by_name, "markdown")
    return _read_notebook(text, source, format) if markup == "notebook" else _read_page(text, markup, source, format)


def _read_page(text: str, markup: str, source: Source, format: FormatName | None) -> Iterable[Item | Skip]:
    lines = [line.rstrip() for line in text.split("\n")]
    document = markups.parse(lines, markup, source.path)
    if format == "markdown":
        return notes.read(document, source, with_fixes=False)
    if not format and (turns := chat_logs.turns_in(lines, source)):
        return turns
    found = list(_records_of(document, source, format))
    items = [each for each in found if isinstance(each, Item)]
    is_whole = len(items) == len(found)  # a part that was skipped may still have its record
    if is_whole and any(item.body["kind"] != "fact" for item in items):
        _name_earlier_readings(sorted(items, key=lambda item: item.line), document, source)
    return found


def _read_notebook(text: str, source: Source, format: FormatName | None) -> Iterator[Item | Skip]:
    """Read a Jupyter notebook as one page, without its outputs. A record's line is that of its cell."""
    try:
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in orjson.loads(text)["cells"]]
    except (ValueError, KeyError, TypeError):
        raise GoldenfishError("bad_file", f"{source.path}: not a Jupyter notebook of format 4") from None
    starts = (number for number, line in enumerate(text.split("\n"), 1) if line.lstrip().startswith('"source"'))
    page = ""
    cell_lines: list[int] = []
    for type, words in cells:
        cell = f"````code\n{words}\n````\n\n" if type == "code" and words.strip() else f"{words}\n\n"
        page += cell
        cell_lines += [next(starts, 1)] * cell.count("\n")
    for found in _read_page(page, "markdown", source, format):
        if found.line:
            found.line = cell_lines[found.line - 1]
        yield found


def _records_of(document: Document, source: Source, format: FormatName | None) -> Iterable[Item | Skip]:
    if format != "adr" and backlog.is_task(document, source):
        return backlog.read(document, source)
    found = find(document, source)
    if reason := adr.why_not_a_record(document, found.records, source) or notes.why_not_notes(document, source):
        return [source.passed_over(reason)]
    return adr.read(document, found, source) if format == "adr" or found.is_certain else notes.read(document, source)


def _name_earlier_readings(items: list[Item], document: Document, source: Source) -> None:
    """Make each item but a fact the successor of the records that its sections would have given otherwise.

    Notes gain a status and become a decision, and one decision grows into a log. A record cannot change its kind, so
    the new one names the old as its forerunner, and the intake ends that one. `items` are in the order of their lines.
    """
    as_notes, as_decisions = Refs("markdown", source, document), Refs("adr", source, document)
    live = {item.body["ref"] for item in items if item.body["kind"] in ("fact", "decision")}
    if items[0].body["kind"] == "decision" and as_decisions.file not in live:
        items[0].forerunners = [*items[0].forerunners, as_decisions.file]
    for section, trail in notes.with_trails(document):
        refs = [as_decisions.part(key_of(section.heading))] if as_decisions.file in live and section.level else []
        if not says_nothing(section):
            refs.append(as_notes.part(*notes.ref_headings(document, trail)) if section.level else as_notes.file)
        owner = _owner_of(section, items)
        if owner.body["kind"] != "fact":
            owner.forerunners = [*owner.forerunners, *(ref for ref in refs if ref not in live)]


def _owner_of(section: Section, items: list[Item]) -> Item:
    """Find the first item that starts within a section, or else the last that starts above it."""
    index = bisect_left(items, section.line, key=lambda item: item.line)
    starts_within = index < len(items) and items[index].line < section.body_line + len(section.lines)
    return items[index if starts_within else max(0, index - 1)]
