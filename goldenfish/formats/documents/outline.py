"""A document as its front matter and its sections, whichever markup it was written in."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import zip_longest
from typing import Literal, NamedTuple

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.values import Json, Value
from goldenfish.formats.documents.front_matter import members
from goldenfish.formats.source import STDIN, Source

Markup = Literal["markdown", "rst", "asciidoc"]

SPLIT_IT = "Split it into several files."
_SLUG_LENGTH = 80


class Heading(NamedTuple):
    """A heading, which takes up the lines from index `start` to just before `end`."""

    level: int
    text: str
    start: int
    end: int


class Section(Value):
    """A heading and the lines up to the next one. The text above the first heading has level 0.

    `line` is the number of its first line in the file, and `body_line` that of the first of `lines`.
    """

    level: int
    heading: str
    line: int
    lines: list[str]
    body_line: int = 0
    markup: Markup = "markdown"

    @property
    def text(self) -> str:
        """The lines, without the blank ones around them or a closing rule."""
        text = "\n".join(self.lines).rstrip()
        return "" if text.strip() == "---" else text.removesuffix("\n---").rstrip().lstrip("\n")

    def but(self, **changes: object) -> "Section":
        """A copy with some fields changed."""
        return Section(**{**vars(self), **changes})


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
        return members(self.front_matter.get("tags") or self.front_matter.get("keywords"))


def cut(lines: list[str], headings: list[Heading], markup: Markup, left_out: Collection[int]) -> list[Section]:
    """Cut lines into sections at their headings. The lines at the indexes in `left_out` belong to no section."""
    sections = []
    top = Heading(level=0, text="", start=0, end=0)
    for heading, following in zip_longest([top, *headings], headings):
        end = following.start if following else len(lines)
        kept = (index for index in range(heading.end, end) if lines[index] and index not in left_out)
        first = next(kept, end)
        section = Section(
            level=heading.level,
            heading=heading.text,
            line=(heading.start if heading.level else first) + 1,
            lines=[lines[index] for index in range(first, end) if index not in left_out],
            body_line=first + 1,
            markup=markup,
        )
        sections.append(section)
    return sections


def branches(sections: list[Section]) -> Iterator[list[Section]]:
    """Yield each section that lies under no other of these, together with those that lie under it."""
    branch: list[Section] = []
    for section in sections:
        if branch and not 0 < branch[0].level < section.level:
            yield branch
            branch = []
        branch.append(section)
    if branch:
        yield branch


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
