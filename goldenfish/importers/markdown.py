"""Markdown notes, such as CLAUDE.md: a section a fact."""

import re
from collections.abc import Iterator

from goldenfish.importers import Item
from goldenfish.importers.outline import Document, Refs, Section
from goldenfish.importers.source import Source, as_text, paragraphs

# A line that only includes another file, or is only a comment, says nothing itself.
_SILENT_LINE = re.compile(r"@\S+|<!--(?:(?!-->).)*-->|")


def read(document: Document, source: Source) -> Iterator[Item]:
    refs = Refs("markdown", source, document)
    tags = document.tags
    globs = _globs(document)
    trail: list[Section] = []
    for section in document.sections:
        # The title stays out of the trail, so that renaming the document moves no section's ref.
        is_title = section is document.first_headed and section.level == 1
        if section.level and not is_title:
            trail = [*(above for above in trail if above.level < section.level), section]
        if _says_nothing(section):
            continue
        if section.level:
            headings = [above.heading for above in trail]
            opening, ref = " > ".join(headings) or section.heading, refs.part(*headings)
        else:
            opening, ref = _introduction(document), refs.file
        fact = {"kind": "fact", "text": paragraphs(opening, section.text), "tags": tags, "ref": ref}
        yield source.item(section.line, {**fact, "files": globs})


def _globs(document: Document) -> list[str]:
    """Return the globs of the files that a rule is for. A comma separates two, unless it is inside braces."""
    given = document.front_matter.get("paths") or document.front_matter.get("globs")
    texts = map(as_text, given if isinstance(given, list) else [given])
    globs = (glob.strip(" \"'") for text in texts for glob in re.findall(r"(?:\{[^{}]*\}|[^,])+", text))
    return [glob for glob in globs if glob]


def _says_nothing(section: Section) -> bool:
    return all(_SILENT_LINE.fullmatch(line.strip()) for line in section.text.split("\n"))


def _introduction(document: Document) -> str:
    """Return what the front matter says of the document, to stand in for a heading above the first one."""
    front = document.front_matter
    return paragraphs(as_text(front.get("title") or front.get("name")), as_text(front.get("description")))
