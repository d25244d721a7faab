"""A Markdown file as its front matter and its sections."""

import re
from collections import Counter
from collections.abc import Iterator

from goldenfish.importers.source import STDIN, Source
from goldenfish.records.ids import short_hash
from goldenfish.records.values import Json, Value
from goldenfish.text.markers import BLOCK_BEGIN, BLOCK_END

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t\u3000](.*)")
_UNDERLINE = re.compile(r"(?:={3,}|-{3,})")
_FENCE = re.compile(r"[ \t]*(?:[-*+] )?(`{3,}+(?!.*`)|~{3,})")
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


def parse(text: str) -> Document:
    lines = [line.rstrip() for line in text.split("\n")]
    front_matter, start = _front_matter(lines)
    return Document(front_matter=front_matter, sections=list(_sections(lines, start)))


def _front_matter(lines: list[str]) -> tuple[Json, int]:
    """The fields, with lower-case names, and the index of the line after them."""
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


def _sections(lines: list[str], start: int) -> Iterator[Section]:
    section = Section(level=0, heading="", line=start + 1, lines=[])
    last_block_end = max((index for index, line in enumerate(lines) if line.strip() == BLOCK_END), default=-1)
    fence = ""
    in_our_block = in_comment = False
    for index, line in enumerate(lines[start:], start):
        bare = line.strip()
        heading = None
        if in_our_block or (not fence and bare == BLOCK_BEGIN and index < last_block_end):
            in_our_block = bare != BLOCK_END
            continue
        if fence:
            fence = "" if bare.startswith(fence) and not bare.strip(fence[0]) else fence
        elif in_comment or bare.startswith("<!--"):
            in_comment = "-->" not in line
        elif opening := _FENCE.match(line):
            fence = opening[1]
        elif found := _HEADING.match(line):
            heading = Section(level=len(found[1]), heading=_unclosed(found[2]), line=index + 1, lines=[])
        elif _UNDERLINE.fullmatch(line) and _ends_in_a_lone_line(section.lines):
            heading = Section(level=1 if "=" in line else 2, heading=section.lines.pop().strip(), line=index, lines=[])
        if heading:
            yield section
            section = heading
        else:
            section.lines.append(line)
    yield section


def _unclosed(heading: str) -> str:
    """`Title ##` loses its closing marks; `C#` keeps its own."""
    bare = heading.strip().rstrip("#")
    return bare.strip() if bare.endswith(" ") else heading.strip()


def _ends_in_a_lone_line(lines: list[str]) -> bool:
    is_lone = bool(lines) and (len(lines) == 1 or not lines[-2])
    return is_lone and lines[-1][:1].isalnum() and not lines[-1].endswith((".", "。"))


class Refs:
    """Refs for the parts of one file, made from their headings so that inserting a part moves no other."""

    def __init__(self, format: str, source: Source, document: Document) -> None:
        # Piped text has no name to be known by, and must not overwrite what was piped before.
        piped = short_hash([[s.heading, s.text] for s in document.sections]) if source.path == STDIN else ""
        self.file = f"{format}:{source.key}{piped and ':'}{piped}"
        self._uses: Counter[str] = Counter()

    def part(self, *headings: str) -> str:
        slug = "/".join("-".join(re.findall(r"[\w+#]+", heading.lower()))[:_SLUG_LENGTH] for heading in headings)
        self._uses[slug] += 1
        return f"{self.file}#{slug}" + (f"~{self._uses[slug]}" if self._uses[slug] > 1 else "")
