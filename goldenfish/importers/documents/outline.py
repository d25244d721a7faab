"""A Markdown file as its front matter and its sections."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest

from goldenfish.importers.documents.front_matter import members, split_front_matter
from goldenfish.importers.documents.headings import Heading, layout_of
from goldenfish.importers.source import STDIN, Source
from goldenfish.records.ids import short_hash
from goldenfish.records.values import Json, Value

_SLUG_LENGTH = 80


class Section(Value):
    """A heading and the lines up to the next one. The text above the first heading has level 0."""

    level: int
    heading: str
    line: int
    lines: list[str]

    @property
    def first_line(self) -> int:
        """The number of the heading's line or, with no heading, of the first line that is not blank."""
        if self.level:
            return self.line
        return self.line + next((index for index, line in enumerate(self.lines) if line), 0)

    @property
    def text(self) -> str:
        """The lines, without the blank ones around them or a closing rule."""
        text = "\n".join(self.lines).rstrip()
        return "" if text.strip() == "---" else text.removesuffix("\n---").rstrip().lstrip("\n")


class Document(Value):
    front_matter: Json
    sections: list[Section]

    @property
    def first_headed(self) -> Section | None:
        """The first section that has a heading."""
        return self.sections[1] if len(self.sections) > 1 else None

    @property
    def title_section(self) -> Section | None:
        """The first section that has a heading, if that is of the top level."""
        first = self.first_headed
        return first if first and first.level == 1 else None

    @property
    def tags(self) -> list[str]:
        """The front matter's tags, whether they are a list or separated by commas."""
        return members(self.front_matter.get("tags"))


def parse(text: str, name: str) -> Document:
    """Cut a text into its sections. `name` is for the error if it is too large."""
    lines = [line.rstrip() for line in text.split("\n")]
    front_matter, start = split_front_matter(lines)
    return Document(front_matter=front_matter, sections=list(_sections(lines, start, name)))


def _sections(lines: list[str], start: int, name: str) -> Iterator[Section]:
    """Yield the sections from the line at index `start` on, without the block that `fish setup` wrote."""
    lines = [""] * start + lines[start:]  # the front matter is blanked, so that every line keeps its number
    headings, our_lines = layout_of(lines, name)
    top = Heading(level=0, text="", start=start, end=start)
    for heading, following in zip_longest([top, *headings], headings):
        end = following.start if following else len(lines)
        body = [lines[index] for index in range(heading.end, end) if index not in our_lines]
        yield Section(level=heading.level, heading=heading.text, line=heading.start + 1, lines=body)


class Refs:
    """Refs for the parts of one file, made from their headings so that inserting a part moves no other."""

    def __init__(self, format: str, source: Source, document: Document) -> None:
        self.file = f"{format}:{source.key}"
        # Piped text has no name to be known by, and must not overwrite what was piped before.
        if source.path == STDIN:
            self.file += ":" + short_hash([[section.heading, section.text] for section in document.sections])
        self._uses: Counter[str] = Counter()

    def part(self, *headings: str) -> str:
        """Return the ref for the next part under these headings. A repeat is numbered: `#note`, `#note~2`."""
        slug = "/".join("-".join(re.findall(r"[\w+#]+", heading.lower()))[:_SLUG_LENGTH] for heading in headings)
        self._uses[slug] += 1
        if self._uses[slug] > 1:
            return f"{self.file}#{slug}~{self._uses[slug]}"
        return f"{self.file}#{slug}"
