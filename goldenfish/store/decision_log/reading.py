"""Parsing the decision log, as we, people and merges have left it."""

from typing import get_args

import orjson

from goldenfish.errors import GoldenfishError
from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import DecisionStatus
from goldenfish.records.revisions import Revision
from goldenfish.records.values import Json
from goldenfish.store.contents import AT_THE_END, Contents, Unread
from goldenfish.store.decision_log.markup import (
    DAY,
    EARLIER_COMMENT,
    EXACT,
    FIELDS_COMMENT,
    MARKERS,
    Lines,
    field_heading,
    is_heading,
    outside_fences,
    utc_day,
    visible_fields,
)
from goldenfish.text.decoding import NOT_UTF8, to_utf8
from goldenfish.text.jsonl import CONFLICT

_COMMENTS = (FIELDS_COMMENT, EARLIER_COMMENT)
_DAMAGED = (ValueError, TypeError, AttributeError)
# Each try parses the section again, so a section with very many top headings must not get one for each.
_MOST_ENDS_TRIED = 20


def parse(path: str, data: bytes) -> Contents:
    text = to_utf8(data).decode(errors="surrogateescape")
    text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    contents = Contents(path=path)
    seen: set[bytes] = set()
    for side in _sides(list(enumerate(text.split("\n"), 1)), contents):
        preamble, *sections = _sections(side)
        contents.preamble = contents.preamble or _raw(preamble)
        for section in sections:
            if (raw := _raw(section)) not in seen:
                seen.add(raw)
                _take_section(contents, section, is_last=section is sections[-1])
    if not _is_utf8(contents.preamble) or b"\0" in contents.preamble:
        contents.unread.append(Unread(line=1, problem=NOT_UTF8))
    return contents


def _sides(lines: Lines, contents: Contents) -> list[Lines]:
    """The file as each side of a merge had it. Git cuts a conflict anywhere, so only a whole side makes sense."""
    ours: Lines = []
    theirs: Lines = []
    inside = ""
    for number, line in lines:
        if line.startswith("<<<<<<<") or (inside and line.startswith(MARKERS)):
            inside = "" if line[0] == ">" else line[0]
            if line[0] == "<":
                contents.unread.append(Unread(line=number, problem=CONFLICT))
            continue
        if inside in ("", "<"):
            ours.append((number, line))
        if inside in ("", "="):
            theirs.append((number, line))
    return [ours, theirs] if contents.unread else [ours]


def _sections(lines: Lines) -> list[Lines]:
    """The lines above the first `##` heading, and then those from each such heading to the next."""
    sections: list[Lines] = [[]]
    for number, line, is_markup in outside_fences(lines):
        if is_markup and is_heading(line, 2):
            sections.append([])
        sections[-1].append((number, line))
    return sections


def _raw(lines: Lines) -> bytes:
    return "\n".join(line for _, line in lines).strip("\n").encode(errors="surrogateescape")


def _is_utf8(raw: bytes) -> bool:
    return raw.decode(errors="ignore").encode() == raw


def _take_section(contents: Contents, section: Lines, *, is_last: bool) -> None:
    line = section[0][0]
    if not _is_utf8(_raw(section)):
        contents.unread.append(Unread(line=line, problem=NOT_UTF8, raw=_raw(section)))
        return
    end = _end_of_decision(section)
    raw = _raw(section[:end])
    revision = None
    try:
        body, earlier = _read_section(section[:end])
    except _DAMAGED:
        contents.unread.append(Unread(line=line, problem="the decision's `<!-- fish -->` comment is damaged", raw=raw))
    else:
        if revision := contents.take(body, "decision", line, raw):
            _take_earlier(contents, earlier, line, raw)
    if aside := _raw(section[end:]):
        contents.asides.append((revision.id if revision and not is_last else AT_THE_END, aside))


def _take_earlier(contents: Contents, bodies: list[Json], line: int, raw: bytes) -> None:
    for body in bodies:
        revision = contents.take(body, "decision", line, b"")
        if not revision:
            continue
        revision.raw = raw
        if isinstance(body.get("sum"), str) and revision.sum != body["sum"]:
            # A search and replace over the file reaches these comments too. It is no rival edit.
            revision.sum = body["sum"]
            revision.body = {**body, "id": revision.id, "kind": "decision"}


def _end_of_decision(section: Lines) -> int:
    """How many of a section's lines are the decision's. A top heading, such as `# Appendix`, begins something else.

    A decision's own text may hold such a line too. Its `sum` shows where it ended when we wrote it, and without that
    we go by how the Markdown looks.
    """
    if not any(is_heading(line, 1) for _, line in section):
        return len(section)
    markup = [line if is_markup else "" for _, line, is_markup in outside_fences(section)]
    headings = [at for at, line in enumerate(markup) if is_heading(line, 1)]
    for end in (len(section), *headings[-_MOST_ENDS_TRIED:]):
        if _matches_its_sum(section[:end]):
            return end
    last_field = max(
        (at for at, line in enumerate(markup) if field_heading(line) or line.startswith(_COMMENTS)), default=0
    )
    set_apart = (at for at in headings if at > last_field and not section[at - 1][1].strip())
    return next(set_apart, len(section))


def _matches_its_sum(section: Lines) -> bool:
    try:
        body = _read_section(section)[0]
        return Revision.read(body, "decision").sum == body.get("sum")
    except (*_DAMAGED, GoldenfishError):
        return False


def _read_section(section: Lines) -> tuple[Json, list[Json]]:
    """The body of the current revision, and those of the earlier ones."""
    body, earlier = _read_comments(section)
    visible = visible_fields([(number, line) for number, line in section if not line.startswith(_COMMENTS)])
    written_day = body.pop(DAY, utc_day(body))
    if (day := visible.pop("date", None)) and day != written_day:
        body["created_at"] = day
    for name, (shown, exact) in body.pop(EXACT, {}).items():
        if shown == short_hash(visible.get(name)):  # nobody has edited it since
            visible.pop(name, None)
            if exact:
                visible[name] = exact[0]
    if str(visible.get("status") or "accepted").strip().lower() not in get_args(DecisionStatus):
        from goldenfish.text.decision_words import status_of

        visible |= {"status": status_of(visible["status"]) or "proposed", "status_note": visible["status"]}
    return {**body, **visible}, earlier


def _read_comments(section: Lines) -> tuple[Json, list[Json]]:
    body: Json | None = None
    earlier = []
    for _, line in section:
        if line.startswith(_COMMENTS):
            value = {**orjson.loads(line.strip().partition("fish")[2].removeprefix(":was").removesuffix("-->"))}
            if body is None and line.startswith(FIELDS_COMMENT):
                body = value
            else:
                earlier.append(value)
    return body or {}, earlier
