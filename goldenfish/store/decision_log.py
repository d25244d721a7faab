"""The decision log: ordinary Markdown, one `##` section a decision.

What a reader sees is the truth for the title, status, date and text. A comment under the heading holds the other
fields, and one more comment holds each earlier revision, so deleting a section deletes the whole decision.

A top heading, such as `# Appendix`, ends a decision. But a decision's own text may hold such a line too, and the first
release took every one of them for part of the decision.

The parser is our own because it is on the fast route, and must give back every byte that it does not change.
"""

from functools import reduce
from itertools import pairwise
from typing import get_args

import orjson

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import DecisionStatus
from goldenfish.core.records.revisions import Revision, by_id, distinct, heads, without_second_readings
from goldenfish.core.records.time import local_day
from goldenfish.core.records.values import Json
from goldenfish.core.text.decoding import NOT_UTF8, to_utf8
from goldenfish.core.text.jsonl import CONFLICT, CONFLICT_MARKERS
from goldenfish.store.formats import AT_THE_END, Contents, Unread

Lines = list[str]

_FIELDS_COMMENT = "<!-- fish "
_EARLIER_COMMENT = "<!-- fish:was "
_COMMENTS = (_FIELDS_COMMENT, _EARLIER_COMMENT)
_TEXTS = ("context", "decision", "consequences")
# Where Markdown cannot show a value exactly (edge spaces, a title's line break), the comment keeps it under this key.
_EXACT = "fish:exact"
# Within that, a pair of null and the number of top headings in the decision's own text.
_TOP_HEADINGS = "top_headings"
# The day that was shown, where the writer's was not UTC's.
_DAY = "fish:day"
_MARKERS = tuple(marker.decode() for marker in CONFLICT_MARKERS)
_FENCES = ("```", "~~~")
_JAPANESE = {
    "背景": "context",
    "決定": "decision",
    "結果": "consequences",
    "影響": "consequences",
    "ステータス": "status",
    "日付": "date",
}
# What reading a section raises if one of its comments is damaged.
_DAMAGED = (ValueError, TypeError, AttributeError)
# Each try parses the section again, so a section with very many top headings must not get one for each.
_MOST_ENDS_TRIED = 20
_VISIBLE = ("title", "status", *_TEXTS)


def parse(path: str, data: bytes) -> Contents:
    text = to_utf8(data).decode(errors="surrogateescape")
    text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    contents = Contents(path=path)
    seen: set[bytes] = set()
    for side in _sides(text.split("\n"), contents):
        numbers, lines = list(side), list(side.values())
        starts = [*_headings(lines, 2), len(lines)]
        contents.preamble = contents.preamble or _raw(lines[: starts[0]])
        for start, end in pairwise(starts):
            if (raw := _raw(lines[start:end])) not in seen:
                seen.add(raw)
                _take_section(contents, lines[start:end], numbers[start], is_last=end == len(lines))
    if not _is_utf8(contents.preamble) or b"\0" in contents.preamble:
        contents.unread.append(Unread(line=1, problem=NOT_UTF8))
    return contents


def _sides(lines: Lines, contents: Contents) -> list[dict[int, str]]:
    """The lines by number, as each side of a merge had them. Git cuts a conflict anywhere, so a side is read whole."""
    ours, theirs = {}, {}
    inside = ""
    for number, line in enumerate(lines, 1):
        if line.startswith("<<<<<<<") or (inside and line.startswith(_MARKERS)):
            inside = "" if line[0] == ">" else line[0]
            if line[0] == "<":
                contents.unread.append(Unread(line=number, problem=CONFLICT))
            continue
        if inside in ("", "<"):
            ours[number] = line
        if inside in ("", "="):
            theirs[number] = line
    return [ours, theirs] if contents.unread else [ours]


def _raw(lines: Lines) -> bytes:
    return "\n".join(lines).strip("\n").encode(errors="surrogateescape")


def _is_utf8(raw: bytes) -> bool:
    return raw.decode(errors="ignore").encode() == raw


def _take_section(contents: Contents, section: Lines, line: int, *, is_last: bool) -> None:
    if not _is_utf8(_raw(section)):
        contents.unread.append(Unread(line=line, problem=NOT_UTF8, raw=_raw(section)))
        return
    end = _end_of_decision(section)
    revision = _take_decision(contents, section, end, line)
    if aside := _raw(section[end:]):
        contents.asides.append((revision.id if revision and not is_last else AT_THE_END, aside))


def _take_decision(contents: Contents, section: Lines, end: int, line: int) -> Revision | None:
    raw = _raw(section[:end])
    try:
        body, earlier = _read_section(section[:end])
    except _DAMAGED:
        contents.unread.append(Unread(line=line, problem="the decision's `<!-- fish -->` comment is damaged", raw=raw))
        return None
    is_second_reading = end < len(section) and "sum" not in body
    revision = contents.take(_as_second_reading(body, section) if is_second_reading else body, "decision", line, raw)
    if not revision:
        return None
    for old_body in earlier:
        if old := contents.take(old_body, "decision", line, b""):
            old.raw = raw
            if isinstance(old_body.get("sum"), str) and old.sum != old_body["sum"]:
                # A search and replace over the file reaches these comments too. It is no conflicting edit.
                old.sum, old.body = old_body["sum"], {**old_body, "id": old.id, "kind": "decision"}
    if is_second_reading:
        # Its id depends on the appendix, which a rewrite may move. With no bytes to keep, it is written with its id.
        revision.raw, revision.anonymous = None, not body.get("id")
    return revision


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
    """One decision's section, and one more for each side of a conflict. An unchanged section keeps its bytes."""
    raw = revisions[0].raw
    is_from_one_section = all(revision.raw == raw for revision in revisions)
    if raw and is_from_one_section and raw.count(f"\n{_EARLIER_COMMENT}".encode()) == len(revisions) - 1:
        return [raw]
    first, *sides = without_second_readings(heads(revisions))
    earlier = [revision for revision in revisions if revision is not first and revision not in sides]
    return [_section(first, earlier), *(_section(side, []) for side in sides)]


def _section(revision: Revision, earlier: list[Revision]) -> bytes:
    record = revision.record
    title = f"## {record.headline()}"
    day = local_day(record.created_at) if record.created_at else ""
    facts = f"- Status: {getattr(record, 'status', '')}" + (f"\n- Date: {day}" if day else "")
    texts = [f"### {name.capitalize()}\n\n{_escaped(text)}" for name, text in record.parts() if name != "title"]
    hidden = _hidden_fields(revision.body, "\n\n".join([title, facts, *texts]), day)
    comments = [_comment(_FIELDS_COMMENT, hidden), *(_comment(_EARLIER_COMMENT, old.body) for old in earlier)]
    return "\n\n".join([title, "\n".join(comments), facts, *texts]).encode()


def _hidden_fields(body: Json, markdown: str, day: str) -> Json:
    """What the comment must hold: the fields that are not shown, and those that would not be read back exactly."""
    hidden = {name: value for name, value in body.items() if name not in _VISIBLE}
    if day != _utc_day(body):
        hidden[_DAY] = day
    lines = markdown.split("\n")
    shown = _visible_fields(lines)
    exact: Json = {_TOP_HEADINGS: [None, len(_headings(lines, 1))]}
    for name in _VISIBLE:
        if shown.get(name, ...) != body.get(name, ...):
            exact[name] = [short_hash(shown.get(name)), [body[name]] if name in body else []]
    return hidden | {_EXACT: exact}


def _escaped(text: str) -> str:
    """Put a backslash before each line that could pass for the log's structure, or would leave a fence open."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    unclosed = _FENCES if reduce(_fence_after, lines, "") else ()
    escaped = (f"\\{line}" if _is_structure(line) or line.strip().startswith(unclosed) else line for line in lines)
    return "\n".join(escaped).rstrip()


def _comment(opening: str, value: Json) -> str:
    return opening + orjson.dumps(value).decode().replace("-->", "--\\u003e") + " -->"


def _outside_fences(lines: Lines) -> Lines:
    """The lines, with blanks for those in a code fence, where there can be no heading.

    A fence that is still open at one of our comments, or at the end, was a slip and counts as no fence.
    """
    outside, fence, opened_at = list(lines), "", 0
    for at, line in enumerate(lines):
        if not fence or line.startswith(_FIELDS_COMMENT):
            fence, opened_at = _fence_after("", line), at
        elif not (fence := _fence_after(fence, line)):
            outside[opened_at + 1 : at + 1] = [""] * (at - opened_at)
    return outside


def _fence_after(fence: str, line: str) -> str:
    """The marks of the code fence that is open after this line, given those of the one that was open before it."""
    bare = line.strip()
    if fence:
        return "" if bare.startswith(fence) and not bare.strip(fence[0]) else fence
    if bare.startswith(_FENCES) and "`" not in (rest := bare.lstrip(bare[0])):
        return bare[: len(bare) - len(rest)]
    return ""


def _is_heading(line: str, level: int) -> bool:
    return line.startswith("#" * level) and line[level : level + 1].isspace()


def _headings(lines: Lines, level: int) -> list[int]:
    return [at for at, line in enumerate(_outside_fences(lines)) if _is_heading(line, level)]


def _field_heading(line: str) -> str | None:
    """The field that a line such as `### Context` opens."""
    name = line[3:].strip(" \t:#").lower() if _is_heading(line, 3) else ""
    name = _JAPANESE.get(name, name)
    return name if name in (*_TEXTS, "status") else None


def _is_structure(line: str) -> bool:
    """Whether a line of text, behind any backslashes, could be taken for part of the log. It then gains one."""
    bare = line.lstrip("\\")
    is_escaped_fence = bare != line and bare.strip().startswith(_FENCES)
    is_our_heading = _is_heading(bare, 2) or _field_heading(bare) is not None
    return is_escaped_fence or is_our_heading or bare.startswith(("<!-- fish", *_MARKERS))


def _visible_fields(section: Lines) -> Json:
    """The title, status, date and texts that a section shows. Our comments must have been taken out of it."""
    visible: Json = {"title": section[0][2:].strip()}
    current = ""  # the heading that the lines stand under
    texts: dict[str, Lines] = {current: []}
    for line, markup in zip(section[1:], _outside_fences(section)[1:], strict=True):
        label, _, value = markup.replace("：", ":").partition(":")
        label = label.strip("-*_ \t").lower()
        label = _JAPANESE.get(label, label)
        if heading := _field_heading(markup):
            current = heading
            texts.setdefault(current, [])
        elif not current and label in ("status", "date") and label not in visible:
            visible[label] = value.strip("*_ \t")
        else:
            texts[current].append(line[1:] if line.startswith("\\") and _is_structure(line) else line)
    status, _, below_status = "\n".join(texts.pop("status", [])).strip().partition("\n")
    if status:
        visible["status"] = status.strip()
    # Text under no heading is the decision itself, unless that has a heading of its own.
    loose = "context" if "decision" in texts else "decision"
    texts[loose] = [*texts.pop(""), below_status, *texts.get(loose, [])]
    for name, lines in texts.items():
        if text := "\n".join(lines).lstrip("\n").rstrip():
            visible[name] = text
    return visible


def _utc_day(body: Json) -> str:
    created = " ".join(str(body.get("created_at") or "").split())
    return created[:10] if created[10:11] == "T" else created


def _read_section(section: Lines) -> tuple[Json, list[Json]]:
    """The body of the current revision, and those of the earlier ones."""
    body, earlier = _read_comments(section)
    visible = _visible_fields([line for line in section if not line.startswith(_COMMENTS)])
    written_day = body.pop(_DAY, _utc_day(body))
    if (day := visible.pop("date", None)) and day != written_day:
        body["created_at"] = day
    for name, (shown, exact) in body.pop(_EXACT, {}).items():
        if shown == short_hash(visible.get(name)):  # nobody has edited it since
            visible.pop(name, None)
            if exact:
                visible[name] = exact[0]
    if str(visible.get("status") or "accepted").strip().lower() not in get_args(DecisionStatus):
        from goldenfish.core.text.decision_words import status_of  # only a hand edit needs its tables

        visible |= {"status": status_of(visible["status"]) or "proposed", "status_note": visible["status"]}
    return {**body, **visible}, earlier


def _read_comments(section: Lines) -> tuple[Json, list[Json]]:
    """What the section's own comment holds, and what those of the earlier revisions hold."""
    body: Json | None = None
    earlier = []
    for line in section:
        if line.startswith(_COMMENTS):
            value = {**orjson.loads(line.strip().partition("fish")[2].removeprefix(":was").removesuffix("-->"))}
            if body is None and line.startswith(_FIELDS_COMMENT):
                body = value
            else:
                earlier.append(value)
    return body or {}, earlier


def _end_of_decision(section: Lines) -> int:
    """How many of a section's lines are the decision's. Where that cannot be told, they all are.

    Its `sum` shows where it ended when it was written. Once its text has been edited by hand, the comment still says
    how many top headings were its own.
    """
    if not any(_is_heading(line, 1) for line in section):
        return len(section)
    headings = _headings(section, 1)
    for end in (len(section), *headings[-_MOST_ENDS_TRIED:]):
        if _matches_its_sum(section[:end]):
            return end
    own = _own_top_headings(section)
    if own is None:
        return len(section)
    markup = enumerate(_outside_fences(section))
    last_field = max((at for at, line in markup if _field_heading(line) or line.startswith(_COMMENTS)), default=0)
    set_apart = (at for at in headings[own:] if at > last_field and not section[at - 1].strip())
    return next(set_apart, len(section))


def _matches_its_sum(section: Lines) -> bool:
    """Whether the section is as it was written, but for its status, which is what people edit most."""
    try:
        body = _read_section(section)[0]
    except _DAMAGED:
        return False
    claimed = body.pop("sum", None)
    rest = {name: value for name, value in body.items() if name not in ("status", "status_note")}
    as_written = (body, rest, *(rest | {"status": status} for status in get_args(DecisionStatus)))
    return claimed in map(short_hash, as_written)


def _own_top_headings(section: Lines) -> int | None:
    """None for a section that version 0.1 wrote, since it does not say. A hand-written one is taken to have none."""
    try:
        comment = _read_comments(section)[0]
        _, count = comment[_EXACT][_TOP_HEADINGS] if "sum" in comment else (None, 0)
    except (*_DAMAGED, KeyError):
        return None
    return count if isinstance(count, int) and count >= 0 else None


def _as_second_reading(body: Json, section: Lines) -> Json:
    """The body of a hand-written decision, put on top of what version 0.1 reads in its whole section.

    That version makes the id from the whole section, and may have stored revisions and feedback under it.
    """
    try:
        whole = Revision.read(_read_section(section)[0], "decision")
    except (*_DAMAGED, GoldenfishError):
        return body
    return {**body, "id": whole.id, "prev": [*whole.prev, whole.sum]}
