"""The fields at the top of a Markdown file, in YAML or TOML, and what they say of the document."""

import re
from itertools import pairwise

from goldenfish.importers.source import as_object, as_text, as_texts
from goldenfish.records.values import Json

_FIELD = re.compile(r"([\w-]+):(.*)")
_LONGEST = 20_000
# What Claude Code, Cursor, Copilot and Kiro call the files that a rule is for.
_GLOB_FIELDS = ("paths", "globs", "applyto", "filematchpattern")


def split_front_matter(lines: list[str]) -> tuple[Json, int]:
    """Return the fields, with lower-case names, and the index of the line after them."""
    first = next((index for index, line in enumerate(lines) if line), 0)
    fence = lines[first].strip()
    if fence not in ("---", "+++"):
        return {}, 0
    last = next((index for index in range(first + 1, len(lines)) if lines[index] in (fence, "...")), first)
    text = "\n".join(lines[first + 1 : last])
    if len(text) > _LONGEST:
        return {}, 0
    fields = _yaml_fields(text) if fence == "---" else _toml_fields(text)
    if not fields:
        return {}, 0
    # Claude Code's memory files and skills keep some of their fields under `metadata`.
    fields = as_object(fields.get("metadata")) | fields
    return {name.lower(): value for name, value in fields.items()}, last + 1


def _yaml_fields(text: str) -> Json:
    fields = _valid_yaml(text)
    if fields is not None:
        return fields
    # People write `title: Cache: why not`, which is not YAML but is clear enough. It must not cost the other fields.
    fields = {}
    lines = text.split("\n")
    starts = [index for index, line in enumerate(lines) if _FIELD.match(line)]
    for start, end in pairwise([*starts, len(lines)]):
        field = "\n".join(lines[start:end])
        name, _, value = field.partition(":")
        fields |= _valid_yaml(field) or {name: _as_meant(value)}
    return fields


def _valid_yaml(text: str) -> Json | None:
    import yaml

    try:
        # The base loader keeps every value as written: `no` and `2026-01-05` stay text.
        fields = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else {}


def _as_meant(value: str) -> str | list[str]:
    """Read a value that YAML refuses, such as a glob that starts with `*`, or a list of them."""
    lines = [line.strip() for line in value.split("\n") if line.strip()]
    if lines and all(line.startswith("- ") for line in lines):
        return [line.removeprefix("- ").strip(" \"'") for line in lines]
    return " ".join(lines).strip("\"'")


def _toml_fields(text: str) -> Json:
    import tomllib

    try:
        fields = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}
    return {name: value if isinstance(value, list | dict) else str(value) for name, value in fields.items()}


def first_text(front: Json, *names: str) -> str:
    """Return the first of these fields that holds text."""
    return next((text for name in names if (text := as_text(front.get(name)))), "")


def members(value: object) -> list[str]:
    """Read a list, or a text with commas between its members. A comma inside braces is part of a glob."""
    texts = [text[1:-1] if re.fullmatch(r"\[[^\[\]]*\]", text) else text for text in as_texts(value)]
    found = (member.strip(" \"'") for text in texts for member in re.findall(r"(?:\{[^{}]*\}|[^,])+", text))
    return list(dict.fromkeys(member for member in found if member))


def globs_in(front: Json) -> list[str]:
    """Return the globs of the files that a rule is for."""
    return next((globs for name in _GLOB_FIELDS if (globs := members(front.get(name)))), [])
