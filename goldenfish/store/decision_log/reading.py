"""Parsing the decision log, as we, people and merges have left it."""

from goldenfish.records.revisions import Revision
from goldenfish.records.values import Json
from goldenfish.store.contents import AT_THE_END, Contents, Unread
from goldenfish.store.decision_log.appendices import as_second_reading, end_of_decision
from goldenfish.store.decision_log.markup import MARKERS, Lines, is_heading, outside_fences
from goldenfish.store.decision_log.sections import DAMAGED, read_section
from goldenfish.text.decoding import NOT_UTF8, to_utf8
from goldenfish.text.jsonl import CONFLICT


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
