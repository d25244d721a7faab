"""What a document says of itself: its front matter, in YAML or TOML, its tags and its dates."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from unicodedata import normalize

import yaml

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.time import MONTHS, parse_when, stamp
from goldenfish.core.records.values import Json
from goldenfish.core.text.decision_words import names_nobody
from goldenfish.formats import as_object, as_text, as_texts

_FIELD = re.compile(r"([\w-]+):(.*)")
_LONGEST = 20_000
# What Claude Code, Cursor, Copilot and Kiro call the files that a rule is for.
_GLOB_FIELDS = ("paths", "globs", "applyto", "filematchpattern")
TAG_NAMES = ("tags", "tag", "keywords", "labels", "タグ", "キーワード", "标签", "태그", "schlagworte")
_MOST_WORDS_A_TAG = 4

_IN_GERMAN = "januar februar märz april mai juni juli august september oktober november dezember"
_GERMAN_MONTHS = dict(zip(_IN_GERMAN.split(), MONTHS, strict=True))
_MONTH = rf"(?<![a-z])(?:{'|'.join((*MONTHS, 'sept', *(month[:3] for month in MONTHS)))})\.?"
_DAY = r"(?<!\d)\d\d?(?:st|nd|rd|th|\.)?"
_YEAR = r"(?<!\d)[12]\d{3}(?!\d)"
# A whole day. It is searched for in lower-case text.
_DATE = re.compile(
    rf"{_YEAR} ?[-/.年년] ?\d\d? ?[-/.月월] ?\d\d?(?!\d)[日일]?|(?<![\d.])\d\d?[-/.]\d\d?[-/.]{_YEAR}"
    rf"|{_DAY}[ -](?:of )?{_MONTH},?[ -]{_YEAR}|{_MONTH} {_DAY},? {_YEAR}"
)
_NAMED_MONTH = re.compile(rf"({_MONTH}),? ({_YEAR})")
_NUMBERED_MONTH = re.compile(rf"({_YEAR}) ?[-/年년] ?(0?[1-9]|1[0-2])[月월]?")
_DOTTED = re.compile(rf"(?<![\d.])(\d\d?)\.(\d\d?)\.({_YEAR})")
# What starts a remark after a date, as in "2026-03-01 (revised in May)".
_REMARK = re.compile(r"[(;·|→]| [-–—] |,? (?:last )?(?:updated|revised|amended)")
_LONGEST_SEARCHED = 2000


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
    # Claude Code's memory files and skills keep some of their fields under `metadata`, and some decisions under `adr`.
    fields = as_object(fields.get("adr")) | as_object(fields.get("metadata")) | fields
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


def tags_in(text: str) -> list[str]:
    """Read the tags of a line or a list in the text, such as "money, tax" or "#money #tax". A sentence has none."""
    pieces = re.split(r"[,;、，·\n]|(?<!\S)#|(?<=[`\]]) ", text)
    tags = [tag for piece in pieces if (tag := piece.strip(" \t\u3000-*_`[]\"'").removeprefix("#"))]
    return [] if names_nobody(text) or any(len(tag.split()) > _MOST_WORDS_A_TAG for tag in tags) else tags


def globs_in(front: Json) -> list[str]:
    """Return the globs of the files that a rule is for."""
    return next((globs for name in _GLOB_FIELDS if (globs := members(front.get(name)))), [])


def field_date(wording: str, *, is_german: bool = False) -> str:
    """Read a field's date into the stored form. Raises `invalid_value` for one that would have to be guessed."""
    line = _spelled_plainly(wording.strip().partition("\n")[0], is_german)
    text = _REMARK.split(line, 1)[0].strip(" \t*_`.[]\\-") or wording
    if month := _NAMED_MONTH.fullmatch(text):
        text = f"1 {month[1]} {month[2]}"
    elif month := _NUMBERED_MONTH.fullmatch(text):
        text = f"{month[1]}-{month[2]}-1"
    try:
        return _moment(text)
    except GoldenfishError:
        day = _DATE.search(text)
        if not day or ":" in text[day.end() :]:  # with a time of day, it is the time or its zone that is in doubt
            raise
        return _moment(day[0])


def dates_in(text: str, *, is_german: bool = False) -> Iterator[str]:
    """Yield the days that a text names and that need no guess, in the stored form."""
    for found in _DATE.finditer(_spelled_plainly(text, is_german)):
        with suppress(GoldenfishError):
            yield _moment(found[0])


def date_if_clear(wording: str) -> str | None:
    with suppress(GoldenfishError):
        return field_date(wording) if wording else None
    return None


def _spelled_plainly(text: str, is_german: bool) -> str:
    text = normalize("NFKC", text[:_LONGEST_SEARCHED]).lower()
    text = re.sub(r"\w+", lambda word: _GERMAN_MONTHS.get(word[0], word[0]), text)
    # German always puts the day first.
    return _DOTTED.sub(r"\3-\2-\1", text) if is_german else text


def _moment(text: str) -> str:
    moment = parse_when(text, "date")
    if moment != parse_when(text, "date", end_of_day=True):  # a bare day: noon keeps it the same day in every zone
        day = moment.astimezone()
        moment = datetime(day.year, day.month, day.day, 12, tzinfo=UTC)
    return stamp(moment)
