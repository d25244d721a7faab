"""Documents that people write. Each is cut into sections, and then read as a chat, a task, decisions or notes."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib import import_module

import orjson

from goldenfish.core import limits
from goldenfish.core.errors import GoldenfishError
from goldenfish.formats.documents import adr, backlog, chat_logs, notes
from goldenfish.formats.documents.adr.names import key_of
from goldenfish.formats.documents.adr.sections import why_not_a_record
from goldenfish.formats.documents.notes import ref_headings, with_trails
from goldenfish.formats.documents.outline import SPLIT_IT, Document, Refs, Section, says_nothing
from goldenfish.formats.source import FormatName, Item, Skip, Source, Successor


def read(text: str, markup: str, source: Source, format: FormatName | None) -> Iterable[Item | Skip]:
    """`markup` names the module that cuts the text. The formats `markdown` and `adr` say what its sections are."""
    if markup == "notebook":
        return _read_notebook(text, source, format)
    lines = [line.rstrip() for line in text.split("\n")]
    parser = import_module(f"{__name__}.{markup}")
    if len(lines) > parser.MOST_LINES:
        raise limits.too_large(source.path, f"{parser.MOST_LINES:,} lines", SPLIT_IT)
    document: Document = parser.parse(lines, source.path)
    if format == "markdown":
        return notes.read(document, source, with_fixes=False)
    if not format and (turns := chat_logs.turns_in(lines, source)):
        return turns
    return _with_earlier_readings(list(_records_of(document, source, format)), document, source)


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
    for found in read(page, "markdown", source, format):
        if found.line:
            found.line = cell_lines[found.line - 1]
        yield found


def _records_of(document: Document, source: Source, format: FormatName | None) -> Iterable[Item | Skip]:
    if format != "adr" and backlog.recognises(document, source):
        return backlog.read(document, source)
    found = adr.find(document, source)
    if reason := why_not_a_record(document, found.records, source) or notes.why_not_notes(document, source):
        return [source.passed_over(reason)]
    return adr.read(document, found, source) if format == "adr" or found.is_certain else notes.read(document, source)


def _with_earlier_readings(found: list[Item | Skip], document: Document, source: Source) -> Iterator[Item | Skip]:
    """Make each item but a fact the successor of the records that its sections would have given otherwise.

    Notes gain a status and become a decision, and one decision grows into a log. A record cannot change its kind, so
    the new one names the old as its forerunner, and the intake ends that one.
    """
    items = sorted((each for each in found if isinstance(each, Item)), key=lambda item: item.line)
    is_whole = len(items) == len(found)  # a part that was skipped may still have its record
    needs_forerunners = is_whole and any(item.body["kind"] != "fact" for item in items)
    earlier = _earlier_refs(items, document, source) if needs_forerunners else {}
    for each in found:
        if isinstance(each, Item) and (refs := earlier.get(each.body["ref"])):
            forerunners = [*getattr(each, "forerunners", ()), *refs]
            yield Successor(body=each.body, path=each.path, line=each.line, forerunners=forerunners)
        else:
            yield each


def _earlier_refs(items: list[Item], document: Document, source: Source) -> dict[str, list[str]]:
    """For the ref of each of these items, which are in the order of their lines, list the refs that it takes over."""
    as_notes, as_decisions = Refs("markdown", source, document), Refs("adr", source, document)
    live = {item.body["ref"] for item in items if item.body["kind"] in ("fact", "decision")}
    lines = [item.line for item in items]
    earlier = defaultdict(list)
    if items[0].body["kind"] == "decision" and as_decisions.file not in live:
        earlier[items[0].body["ref"]].append(as_decisions.file)
    for section, trail in with_trails(document):
        refs = [as_decisions.part(key_of(section.heading))] if as_decisions.file in live and section.level else []
        if not says_nothing(section):
            refs.append(as_notes.part(*ref_headings(document, trail)) if section.level else as_notes.file)
        owner = items[_owner_of(section, lines)]
        if owner.body["kind"] != "fact":
            earlier[owner.body["ref"]] += [ref for ref in refs if ref not in live]
    return earlier


def _owner_of(section: Section, lines: list[int]) -> int:
    """Find the first item that starts within a section, or else the last that starts above it."""
    index = bisect_left(lines, section.line)
    starts_within = index < len(lines) and lines[index] < section.body_line + len(section.lines)
    return index if starts_within else max(0, index - 1)
