"""The decision log: ordinary Markdown, one `##` section a decision.

What a reader sees is the truth for the title, status, date and text. A comment under the heading holds the other
fields, and one more comment holds each earlier revision, so deleting a section deletes the whole decision.
"""

from typing import get_args

import orjson

from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import DecisionStatus
from goldenfish.records.revisions import Revision, by_id, distinct, heads
from goldenfish.records.time import local_day
from goldenfish.records.values import Json
from goldenfish.store.contents import Contents, Unread
from goldenfish.text.decoding import NOT_UTF8, to_utf8
from goldenfish.text.jsonl import CONFLICT, CONFLICT_MARKERS

_Lines = list[tuple[int, str]]

_FIELDS = "<!-- fish "
_EARLIER = "<!-- fish:was "
_TEXTS = ("context", "decision", "consequences")
_VISIBLE = ("title", "status", *_TEXTS)
# Where Markdown cannot show a value exactly (edge spaces, a title's line break), the comment keeps it under this key.
_EXACT = "fish:exact"
# The day that was shown, where the writer's was not UTC's.
_DAY = "fish:day"
_JAPANESE = {
    "背景": "context",
    "決定": "decision",
    "結果": "consequences",
    "影響": "consequences",
    "ステータス": "status",
    "日付": "date",
}
_MARKERS = tuple(marker.decode() for marker in CONFLICT_MARKERS)
_FENCES = ("```", "~~~")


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
                _take_section(contents, section, raw)
    if not _is_utf8(contents.preamble) or b"\0" in contents.preamble:
        contents.unread.append(Unread(line=1, problem=NOT_UTF8))
    return contents


def _sides(lines: _Lines, contents: Contents) -> list[_Lines]:
    """The file as each side of a merge had it. Git cuts a conflict anywhere, so only a whole side makes sense."""
    ours: _Lines = []
    theirs: _Lines = []
    inside = ""
    for number, line in lines:
        if line.startswith("<<<<<<<") or (inside and line.startswith(_MARKERS)):
            inside = "" if line[0] == ">" else line[0]
            if line[0] == "<":
                contents.unread.append(Unread(line=number, problem=CONFLICT))
            continue
        if inside in ("", "<"):
            ours.append((number, line))
        if inside in ("", "="):
            theirs.append((number, line))
    return [ours, theirs] if contents.unread else [ours]


def _outside_fences(lines: _Lines) -> list[tuple[int, str, bool]]:
    """Each line, and whether it can be a heading. A fence left open, up to one of our comments or the end, is none."""
    marked: list[tuple[int, str, bool]] = []
    fence, opened = "", 0
    for number, line in [*lines, (0, _FIELDS)]:
        if fence and line.startswith(_FIELDS):
            fence, marked[opened:] = "", [(each, text, True) for each, text, _ in marked[opened:]]
        opened = opened if fence else len(marked)
        marked.append((number, line, not fence))
        fence = _fence_after(line, fence)
    return marked[:-1]


def _fence_after(line: str, fence: str) -> str:
    bare = line.strip()
    if fence:
        return "" if bare.startswith(fence) and not bare.strip(fence[0]) else fence
    if bare.startswith(_FENCES) and "`" not in (rest := bare.lstrip(bare[0])):
        return bare[: len(bare) - len(rest)]
    return ""


def _sections(lines: _Lines) -> list[_Lines]:
    sections: list[_Lines] = [[]]
    for number, line, is_markup in _outside_fences(lines):
        if is_markup and _is_section_heading(line):
            sections.append([])
        sections[-1].append((number, line))
    return sections


def _is_section_heading(line: str) -> bool:
    return line.startswith("##") and line[2:3].isspace()


def _raw(lines: _Lines) -> bytes:
    return "\n".join(line for _, line in lines).strip("\n").encode(errors="surrogateescape")


def _is_utf8(raw: bytes) -> bool:
    return raw.decode(errors="ignore").encode() == raw


def _take_section(contents: Contents, section: _Lines, raw: bytes) -> None:
    line = section[0][0]
    if not _is_utf8(raw):
        contents.unread.append(Unread(line=line, problem=NOT_UTF8, raw=raw))
        return
    try:
        body, earlier = _read_section(section)
    except (ValueError, TypeError, AttributeError):
        contents.unread.append(Unread(line=line, problem="the decision's `<!-- fish -->` comment is damaged", raw=raw))
        return
    if contents.take(body, "decision", line, raw):
        for old in earlier:
            revision = contents.take(old, "decision", line, b"")
            if revision:
                revision.raw = raw
                if isinstance(old.get("sum"), str) and revision.sum != old["sum"]:
                    # A search and replace over the file reaches these comments too. It is no rival edit.
                    revision.sum = old["sum"]
                    revision.body = {**old, "id": revision.id, "kind": "decision"}


def _read_section(section: _Lines) -> tuple[Json, list[Json]]:
    comments = [line.strip() for _, line in section if line.startswith((_FIELDS, _EARLIER))]
    stored = [{**orjson.loads(line.partition("fish")[2].removeprefix(":was").removesuffix("-->"))} for line in comments]
    body = next((value for line, value in zip(comments, stored, strict=True) if line.startswith(_FIELDS)), {})
    earlier = [value for value in stored if value is not body]
    visible = _read_visible([(n, line) for n, line in section if not line.startswith((_FIELDS, _EARLIER))])
    written_day = body.pop(_DAY, _day(body))
    if (day := visible.pop("date", None)) and day != written_day:
        body["created_at"] = day
    for name, (shown, exact) in body.pop(_EXACT, {}).items():
        if shown == short_hash(visible.get(name)):
            visible.pop(name, None)
            visible |= {name: exact[0]} if exact else {}
    if str(visible.get("status") or "accepted").strip().lower() not in get_args(DecisionStatus):
        from goldenfish.text.decision_words import status_of

        visible |= {"status": status_of(visible["status"]) or "proposed", "status_note": visible["status"]}
    return {**body, **visible}, earlier


def _read_visible(section: _Lines) -> Json:
    visible: Json = {"title": section[0][1][2:].strip()}
    texts: dict[str, list[str]] = {"": []}
    current = ""
    for _, line, is_markup in _outside_fences(section[1:]):
        label, value = _labelled(line)
        if is_markup and (heading := _field_heading(line)):
            current = heading
            texts.setdefault(current, [])
        elif is_markup and not current and label in ("status", "date") and label not in visible:
            visible[label] = value
        else:
            texts[current].append(line[1:] if line.startswith("\\") and _is_structure(line) else line)
    status, _, rest = "\n".join(texts.pop("status", [])).strip().partition("\n")
    visible |= {"status": status.strip()} if status else {}
    # Text under no heading is the decision itself, unless that has a heading of its own.
    loose = "context" if "decision" in texts else "decision"
    texts[loose] = [*texts.pop(""), rest, *texts.get(loose, [])]
    joined = {name: "\n".join(lines).lstrip("\n").rstrip() for name, lines in texts.items()}
    return visible | {name: text for name, text in joined.items() if text}


def _labelled(line: str) -> tuple[str, str]:
    """The label and value of `Status: accepted`, however it is emphasised or bulleted."""
    label, _, value = line.replace("：", ":").partition(":")
    label = label.strip("-*_ \t").lower()
    return _JAPANESE.get(label, label), value.strip("*_ \t")


def _field_heading(line: str) -> str | None:
    name = line[3:].strip(" \t:#").lower() if line.startswith("###") and line[3:4].isspace() else ""
    name = _JAPANESE.get(name, name)
    return name if name in (*_TEXTS, "status") else None


def _is_structure(line: str) -> bool:
    """Whether a line of text, behind any backslashes, could be taken for part of the log. It then gains one."""
    bare = line.lstrip("\\")
    is_fence = bare != line and bare.strip().startswith(_FENCES)
    return (
        is_fence or _is_section_heading(bare) or bool(_field_heading(bare)) or bare.startswith(("<!-- fish", *_MARKERS))
    )


def _escaped(text: str) -> str:
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    fence = ""
    for line in lines:
        fence = _fence_after(line, fence)
    return "\n".join(
        "\\" + line if _is_structure(line) or (fence and line.strip().startswith(_FENCES)) else line for line in lines
    ).rstrip()


def _day(body: Json) -> str:
    created = " ".join(str(body.get("created_at") or "").split())
    return created[:10] if created[10:11] == "T" else created


def render(contents: Contents) -> bytes:
    sections = [contents.preamble]
    for revisions in by_id(distinct(contents.revisions)).values():
        raw = revisions[0].raw
        if raw and all(r.raw == raw for r in revisions) and raw.count(f"\n{_EARLIER}".encode()) == len(revisions) - 1:
            sections.append(raw)
            continue
        first, *rivals = heads(revisions)
        earlier = [revision for revision in revisions if revision is not first and revision not in rivals]
        sections += [_section(first, earlier), *(_section(rival, []) for rival in rivals)]
    sections += [unread.raw for unread in contents.unread]
    return b"\n\n".join(section for section in sections if section) + b"\n"


def _section(revision: Revision, earlier: list[Revision]) -> bytes:
    record, body = revision.record, revision.body
    title = f"## {record.headline()}"
    day = local_day(record.created_at) if record.created_at else ""
    facts = [f"- Status: {getattr(record, 'status', '')}", *([f"- Date: {day}"] if day else [])]
    texts = [f"### {name.capitalize()}\n\n{_escaped(text)}" for name, text in record.parts() if name != "title"]
    blocks = ["\n".join(facts), *texts]
    shown = _read_visible(list(enumerate("\n\n".join([title, *blocks]).split("\n"))))
    hidden = {name: value for name, value in body.items() if name not in _VISIBLE}
    hidden |= {_DAY: day} if day != _day(body) else {}
    exact = {
        name: [short_hash(shown.get(name)), [body[name]] if name in body else []]
        for name in _VISIBLE
        if shown.get(name, ...) != body.get(name, ...)
    }
    comments = [_comment(_FIELDS, hidden | ({_EXACT: exact} if exact else {}))]
    comments += [_comment(_EARLIER, old.body) for old in earlier]
    return "\n\n".join([title, "\n".join(comments), *blocks]).encode()


def _comment(opening: str, value: Json) -> str:
    return opening + orjson.dumps(value).decode().replace("-->", "--\\u003e") + " -->"
