"""A Markdown file as its front matter and its sections."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest

from goldenfish.importers.headings import Heading, layout_of
from goldenfish.importers.source import STDIN, Source, as_texts
from goldenfish.records.ids import short_hash
from goldenfish.records.values import Json, Value

_FIELD = re.compile(r"([\w-]+):(.*)")
_LONGEST_FRONT_MATTER = 20_000
_SLUG_LENGTH = 80


class Section(Value):
    """A heading and the lines up to the next one. The text above the first heading has level 0."""

    level: int
    heading: str
    line: int
    lines: list[str]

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
    def tags(self) -> list[str]:
        """The front matter's tags, whether they are a list or separated by commas."""
        return [tag for text in as_texts(self.front_matter.get("tags")) for tag in as_texts(text.split(","))]


def parse(text: str, name: str) -> Document:
    """Cut a text into its sections. `name` is for the error if it is too large."""
    lines = [line.rstrip() for line in text.split("\n")]
    front_matter, start = _front_matter(lines)
    return Document(front_matter=front_matter, sections=list(_sections(lines, start, name)))


def _front_matter(lines: list[str]) -> tuple[Json, int]:
    """Return the fields, with lower-case names, and the index of the line after them."""
    first = next((index for index, line in enumerate(lines) if line), 0)
    if lines[first].strip() != "---":
        return {}, 0
    last = next((index for index in range(first + 1, len(lines)) if lines[index] in ("---", "...")), first)
    fields = _yaml_fields(lines[first + 1 : last])
    return ({name.lower(): value for name, value in fields.items()}, last + 1) if fields else ({}, 0)


def _yaml_fields(lines: list[str]) -> Json:
    import yaml

    text = "\n".join(lines)
    try:
        # The base loader keeps every value as written: `no` and `2026-01-05` stay text.
        fields = yaml.load(text, yaml.BaseLoader) if len(text) <= _LONGEST_FRONT_MATTER else None
    except (yaml.YAMLError, RecursionError):
        # People write `title: Cache: why not`, which is not YAML but is clear enough.
        return {found[1]: found[2].strip().strip("\"'") for line in lines if (found := _FIELD.match(line))}
    return fields if isinstance(fields, dict) else {}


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
