"""Markdown notes, such as CLAUDE.md: a section a fact."""

import re
from collections.abc import Iterator

from goldenfish.importers import Item
from goldenfish.importers.outline import Document, Refs, Section
from goldenfish.importers.source import Source, as_text, as_texts, paragraphs

# A line that only includes another file, or is only a comment, says nothing itself.
_SILENT_LINE = re.compile(r"@\S+|<!--(?:(?!-->).)*-->|")


def read(document: Document, source: Source) -> Iterator[Item]:
    refs = Refs("markdown", source, document)
    front = document.front_matter
    tags = [tag for text in as_texts(front.get("tags")) for tag in as_texts(text.split(","))]
    title = _title(document.sections)
    trail: list[Section] = []
    for section in document.sections:
        # The title stays out of the trail, so that renaming the document moves no section's ref.
        if section.level and section is not title:
            trail = [*(above for above in trail if above.level < section.level), section]
        if all(_SILENT_LINE.fullmatch(line.strip()) for line in section.text.split("\n")):
            continue
        headings = [above.heading for above in trail]
        heading = " > ".join(headings) or section.heading
        if not section.level:
            heading = paragraphs(as_text(front.get("title") or front.get("name")), as_text(front.get("description")))
        ref = refs.part(*headings) if section.level else refs.file
        fact = {"kind": "fact", "text": paragraphs(heading, section.text), "tags": tags, "ref": ref}
        yield source.item(section.line, fact)


def _title(sections: list[Section]) -> Section | None:
    return sections[1] if sections[1:] and sections[1].level == 1 else None
