"""Notes and manuals, such as CLAUDE.md: a section a fact, and a problem on a troubleshooting page a fix."""

import re
from collections.abc import Iterator

from goldenfish.core.records.kinds import TITLE_LENGTH
from goldenfish.core.records.values import Json
from goldenfish.core.text.decision_words import FIELD_NAMES, name_of
from goldenfish.formats.documents import troubleshooting
from goldenfish.formats.documents.blocks import label_and_value, prose_of, says_nothing
from goldenfish.formats.documents.front_matter import date_if_clear, first_text, globs_in
from goldenfish.formats.documents.outline import Document, Refs, Section
from goldenfish.formats.items import Item
from goldenfish.formats.source import Source, paragraphs

# Every section repeats the title and the description, so a runaway one is cut.
_LONGEST_REPEATED = 1024
# The names of a document's own date, the best first.
_DATE_NAMES = (
    *(name for name, field in FIELD_NAMES.items() if field == "date"),
    *("created at", "created date", "ms.date", "updated", "updated at", "last updated", "lastupdated", "modified"),
    *("last modified", "lastmod", "更新日", "最終更新", "最終更新日"),
)
# Claude Code gives each file of its memory one of these types, and lists the files in MEMORY.md.
_MEMORY_TYPES = ("user", "feedback", "project", "reference")
_MEMORY_INDEX_LINE = re.compile(r"(?:[-*] \[[^\]]*\]\([^)/]*\.md\).*)?")


def why_not_notes(document: Document, source: Source) -> str | None:
    lines = [line for section in document.sections for line in section.lines]
    if source.stem == "MEMORY" and any(lines) and all(map(_MEMORY_INDEX_LINE.fullmatch, lines)):
        return "an index of the memory files beside it"
    return None


def read(document: Document, source: Source, *, with_fixes: bool = True) -> Iterator[Item]:
    refs = Refs("markdown", source, document)
    envelope = {"tags": _tags(document), "files": globs_in(document.front_matter), "created_at": _date(document)}
    page = troubleshooting.Page(document, source.label) if with_fixes else None
    for section, trail in with_trails(document):
        headings = ref_headings(document, trail)
        fixes, rest = page.take(section) if page else ([], section)
        for fix in fixes:
            is_section = fix.line == section.line and bool(section.level)
            ref = refs.part(*headings) if is_section else refs.part(*headings, fix.title)
            title = _fix_title(document, fix.title, trail[:-1] if is_section else trail)
            yield source.item(fix.line, {"kind": "fix", "title": title, **fix.fields, **envelope, "ref": ref})
        if not says_nothing(rest):
            fact: Json = {"kind": "fact", "text": paragraphs(_opening(document, trail), rest.text)}
            ref = refs.part(*headings) if section.level else refs.file
            yield source.item(section.line, {**fact, **envelope, "ref": ref})


def ref_headings(document: Document, trail: list[Section]) -> list[str]:
    """The title stays out of a ref, so that renaming the document moves no section."""
    return [above.heading for above in trail if above is not document.title_section]


def _tags(document: Document) -> list[str]:
    type = first_text(document.front_matter, "type")
    return list(dict.fromkeys([*document.tags, type])) if type in _MEMORY_TYPES else document.tags


def _date(document: Document) -> str | None:
    """Find the date in the front matter, or in a line such as "Last updated: ..." at the top."""
    top = [document.sections[0], *filter(None, [document.title_section])]
    labelled = [label_and_value(line) for section in top for line in prose_of(section).split("\n")]
    in_front = [(name, value) for name, value in document.front_matter.items() if isinstance(value, str)]
    values = {name_of(label): value for label, value in (*reversed(labelled), *in_front)}
    return next((day for name in _DATE_NAMES if (day := date_if_clear(values.get(name, "")))), None)


def with_trails(document: Document) -> Iterator[tuple[Section, list[Section]]]:
    """Yield each section with the headed sections that lead down to it, itself included."""
    trail: list[Section] = []
    for section in document.sections:
        if section.level:
            trail = [*(above for above in trail if above.level < section.level), section]
        yield section, trail


def _opening(document: Document, trail: list[Section]) -> str:
    """Say where a section stands: `Title > Chapter > Section — description`. This line is the fact's headline."""
    if not trail:
        return paragraphs(_name(document), _description(document))
    path = _path(document, trail)
    # A headline is cut at its end, and the section's own heading must outlast those above it.
    moved = []
    while len(path) > 1 and len(" > ".join(path)) > TITLE_LENGTH:
        moved.append(path.pop(0))
    return _dashed(" > ".join(path), " > ".join(moved), _one_line(_description(document)))


def _fix_title(document: Document, problem: str, above: list[Section]) -> str:
    """The problem comes first, since that is what a reader looks for."""
    place = " > ".join(_path(document, above))
    return _dashed(problem, "" if place == problem else place, _one_line(_description(document)))


def _path(document: Document, trail: list[Section]) -> list[str]:
    path = [_one_line(above.heading) for above in trail]
    name = _one_line(_name(document))
    is_first_heading = bool(path) and _words(name) == _words(path[0])
    return [name, *path] if name and not is_first_heading else path


def _name(document: Document) -> str:
    return first_text(document.front_matter, "title", "name")


def _description(document: Document) -> str:
    return first_text(document.front_matter, "description", "summary")


def _dashed(*texts: str) -> str:
    return " — ".join(filter(None, texts))


def _one_line(text: str) -> str:
    return " ".join(text[:_LONGEST_REPEATED].split())


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())
