"""Notes and manuals, such as CLAUDE.md: a section a fact."""

import re
from collections.abc import Iterator

from goldenfish.importers import Item
from goldenfish.importers.documents.front_matter import first_text, globs_in
from goldenfish.importers.documents.outline import Document, Refs, Section
from goldenfish.importers.source import Source, paragraphs
from goldenfish.records.kinds import TITLE_LENGTH

# A line that only includes another file, or is only a comment, says nothing itself.
_SILENT_LINE = re.compile(r"@\S+|<!--(?:(?!-->).)*-->|")
# Every section repeats the title and the description, so a runaway one is cut.
_LONGEST_REPEATED = 1024


def read(document: Document, source: Source) -> Iterator[Item]:
    refs = Refs("markdown", source, document)
    labels = {"tags": document.tags, "files": globs_in(document.front_matter)}
    for section, trail in _with_trails(document):
        if _says_nothing(section):
            continue
        # The title stays out of a ref, so that renaming the document moves no section.
        headings = [above.heading for above in trail if above is not document.title_section]
        ref = refs.part(*headings) if section.level else refs.file
        fact = {"kind": "fact", "text": paragraphs(_opening(document, trail), section.text)}
        yield source.item(section.first_line, {**fact, **labels, "ref": ref})


def _with_trails(document: Document) -> Iterator[tuple[Section, list[Section]]]:
    """Yield each section with the headed sections that lead down to it, itself included."""
    trail: list[Section] = []
    for section in document.sections:
        if section.level:
            trail = [*(above for above in trail if above.level < section.level), section]
        yield section, trail


def _says_nothing(section: Section) -> bool:
    return all(_SILENT_LINE.fullmatch(line.strip()) for line in section.text.split("\n"))


def _opening(document: Document, trail: list[Section]) -> str:
    """Say where a section stands: `Title > Chapter > Section — description`. This line is the fact's headline."""
    name = first_text(document.front_matter, "title", "name")
    description = first_text(document.front_matter, "description", "summary")
    if not trail:
        return paragraphs(name, description)
    path = [_one_line(above.heading) for above in trail]
    if _words(name) not in ("", _words(path[0])):
        path.insert(0, _one_line(name))
    # A headline is cut at its end, and the section's own heading must outlast those above it.
    moved = []
    while len(path) > 1 and len(" > ".join(path)) > TITLE_LENGTH:
        moved.append(path.pop(0))
    return " — ".join(filter(None, (" > ".join(path), " > ".join(moved), _one_line(description))))


def _one_line(text: str) -> str:
    return " ".join(text[:_LONGEST_REPEATED].split())


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text[:_LONGEST_REPEATED].lower()))
