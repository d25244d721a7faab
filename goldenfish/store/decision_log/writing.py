"""Rendering the decision log. A section that has not changed keeps its bytes."""

import orjson

from goldenfish.records.ids import short_hash
from goldenfish.records.revisions import Revision, by_id, distinct, heads
from goldenfish.records.time import local_day
from goldenfish.records.values import Json
from goldenfish.store.contents import Contents
from goldenfish.store.decision_log.appendices import without_second_readings
from goldenfish.store.decision_log.markup import (
    DAY,
    EARLIER_COMMENT,
    EXACT,
    FENCES,
    FIELDS_COMMENT,
    TEXTS,
    TOP_HEADINGS,
    fence_after,
    is_structure,
    top_headings,
    utc_day,
    visible_fields,
)

_VISIBLE = ("title", "status", *TEXTS)


def render(contents: Contents) -> bytes:
    asides: dict[str, list[bytes]] = {}
    for id, text in contents.asides:
        asides.setdefault(id, []).append(text)
    parts = [contents.preamble]
    for id, revisions in by_id(distinct(contents.revisions)).items():
        parts += [*_sections(revisions), *asides.pop(id, [])]
    parts += [unread.raw for unread in contents.unread]
    parts += [text for texts in asides.values() for text in texts]
    return b"\n\n".join(part for part in parts if part) + b"\n"


def _sections(revisions: list[Revision]) -> list[bytes]:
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
