"""The decision log: ordinary Markdown, one `##` section a decision.

What a reader sees is the truth for the title, status, date and text. A comment under the heading holds the other
fields, and one more comment holds each earlier revision, so deleting a section deletes the whole decision.

`markup` knows the lines that give the log its structure, `reading` parses it with the help of `sections` and
`appendices`, and `writing` renders it. The parser is our own because it is on the fast route, and because it must give
back every byte that it does not change.
"""

import orjson

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.revisions import Revision, by_id, distinct, heads
from goldenfish.core.records.time import local_day
from goldenfish.core.records.values import Json
from goldenfish.core.text.decoding import NOT_UTF8, to_utf8
from goldenfish.core.text.jsonl import CONFLICT
from goldenfish.store.contents import AT_THE_END, Contents, Unread
from goldenfish.store.decision_markup import (
    DAMAGED,
    DAY,
    EARLIER_COMMENT,
    EXACT,
    FENCES,
    FIELDS_COMMENT,
    MARKERS,
    TEXTS,
    TOP_HEADINGS,
    Lines,
    as_second_reading,
    end_of_decision,
    fence_after,
    is_heading,
    is_structure,
    outside_fences,
    read_section,
    top_headings,
    utc_day,
    visible_fields,
    without_second_readings,
)

_VISIBLE = ("title", "status", *TEXTS)


# Reading it, as we, people and merges have left it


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
    end = end_of_decision(section)
    revision = _take_decision(contents, section, end)
    if aside := _raw(section[end:]):
        contents.asides.append((revision.id if revision and not is_last else AT_THE_END, aside))


def _take_decision(contents: Contents, section: Lines, end: int) -> Revision | None:
    line, raw = section[0][0], _raw(section[:end])
    try:
        body, earlier = read_section(section[:end])
    except DAMAGED:
        contents.unread.append(Unread(line=line, problem="the decision's `<!-- fish -->` comment is damaged", raw=raw))
        return None
    is_second_reading = end < len(section) and "sum" not in body
    revision = contents.take(as_second_reading(body, section) if is_second_reading else body, "decision", line, raw)
    if not revision:
        return None
    _take_earlier(contents, earlier, line, raw)
    if is_second_reading:
        # Its id depends on the appendix, which a rewrite may move. With no bytes to keep, it is written with its id.
        revision.raw, revision.anonymous = None, not body.get("id")
    return revision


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


# Writing it. A section that has not changed keeps its bytes


def render(contents: Contents) -> bytes:
    asides: dict[str, list[bytes]] = {}
    for id, text in contents.asides:
        asides.setdefault(id, []).append(text)
    parts = [contents.preamble]
    for id, revisions in by_id(distinct(contents.revisions)).items():
        parts += [*_rendered_sections(revisions), *asides.pop(id, [])]
    parts += [unread.raw for unread in contents.unread]
    parts += [text for texts in asides.values() for text in texts]
    return b"\n\n".join(part for part in parts if part) + b"\n"


def _rendered_sections(revisions: list[Revision]) -> list[bytes]:
    """One decision's section, and one more for each rival."""
    raw = revisions[0].raw
    is_from_one_section = all(revision.raw == raw for revision in revisions)
    if raw and is_from_one_section and raw.count(f"\n{EARLIER_COMMENT}".encode()) == len(revisions) - 1:
        return [raw]
    first, *rivals = without_second_readings(heads(revisions))
    earlier = [revision for revision in revisions if revision is not first and revision not in rivals]
    return [_section(first, earlier), *(_section(rival, []) for rival in rivals)]


def _section(revision: Revision, earlier: list[Revision]) -> bytes:
    record = revision.record
    title = f"## {record.headline()}"
    day = local_day(record.created_at) if record.created_at else ""
    facts = f"- Status: {getattr(record, 'status', '')}"
    if day:
        facts += f"\n- Date: {day}"
    texts = [f"### {name.capitalize()}\n\n{_escaped(text)}" for name, text in record.parts() if name != "title"]
    hidden = _hidden_fields(revision.body, "\n\n".join([title, facts, *texts]), day)
    comments = [_comment(FIELDS_COMMENT, hidden), *(_comment(EARLIER_COMMENT, old.body) for old in earlier)]
    return "\n\n".join([title, "\n".join(comments), facts, *texts]).encode()


def _hidden_fields(body: Json, markdown: str, day: str) -> Json:
    """What the comment must hold: the fields that are not shown, and those that would not be read back exactly."""
    hidden = {name: value for name, value in body.items() if name not in _VISIBLE}
    if day != utc_day(body):
        hidden[DAY] = day
    lines = list(enumerate(markdown.split("\n")))
    shown = visible_fields(lines)
    exact: Json = {TOP_HEADINGS: [None, len(top_headings(lines))]}
    for name in _VISIBLE:
        if shown.get(name, ...) != body.get(name, ...):
            exact[name] = [short_hash(shown.get(name)), [body[name]] if name in body else []]
    return hidden | {EXACT: exact}


def _escaped(text: str) -> str:
    """Put a backslash before each line that could pass for the log's structure, or would leave a fence open."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    open_fence = ""
    for line in lines:
        open_fence = fence_after(line, open_fence)

    def needs_backslash(line: str) -> bool:
        return is_structure(line) or (bool(open_fence) and line.strip().startswith(FENCES))

    return "\n".join("\\" + line if needs_backslash(line) else line for line in lines).rstrip()


def _comment(opening: str, value: Json) -> str:
    return opening + orjson.dumps(value).decode().replace("-->", "--\\u003e") + " -->"
