"""The lines that give the decision log its structure, and what a section shows to a reader.

A top heading, such as `# Appendix`, ends a decision. But a decision's own text may hold such a line too, and the first
release took every one of them for part of the decision.
"""

from typing import get_args

import orjson

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import DecisionStatus
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.values import Json
from goldenfish.core.text.jsonl import CONFLICT_MARKERS

# Lines with their numbers.
Lines = list[tuple[int, str]]

FIELDS_COMMENT = "<!-- fish "
EARLIER_COMMENT = "<!-- fish:was "
COMMENTS = (FIELDS_COMMENT, EARLIER_COMMENT)
TEXTS = ("context", "decision", "consequences")
# Where Markdown cannot show a value exactly (edge spaces, a title's line break), the comment keeps it under this key.
EXACT = "fish:exact"
# Within that, a pair of null and the number of top headings in the decision's own text.
TOP_HEADINGS = "top_headings"
# The day that was shown, where the writer's was not UTC's.
DAY = "fish:day"
MARKERS = tuple(marker.decode() for marker in CONFLICT_MARKERS)
FENCES = ("```", "~~~")
_JAPANESE = {
    "背景": "context",
    "決定": "decision",
    "結果": "consequences",
    "影響": "consequences",
    "ステータス": "status",
    "日付": "date",
}
# What reading a section raises if one of its comments is damaged.
DAMAGED = (ValueError, TypeError, AttributeError)
# Each try parses the section again, so a section with very many top headings must not get one for each.
_MOST_ENDS_TRIED = 20


def outside_fences(lines: Lines) -> list[tuple[int, str, bool]]:
    """Each line, and whether it lies outside a code fence, where it can be a heading.

    A fence that is still open at one of our comments, or at the end, was a slip and counts as no fence.
    """
    marked: list[tuple[int, str, bool]] = []
    fence, opened_at = "", 0
    for number, line in [*lines, (0, FIELDS_COMMENT)]:
        if fence and line.startswith(FIELDS_COMMENT):
            fence = ""
            marked[opened_at:] = [(each, text, True) for each, text, _ in marked[opened_at:]]
        if not fence:
            opened_at = len(marked)
        marked.append((number, line, not fence))
        fence = fence_after(line, fence)
    return marked[:-1]


def fence_after(line: str, fence: str) -> str:
    """The marks of the code fence that is open after this line, given those of the one that was open before it."""
    bare = line.strip()
    if fence:
        return "" if bare.startswith(fence) and not bare.strip(fence[0]) else fence
    if bare.startswith(FENCES) and "`" not in (rest := bare.lstrip(bare[0])):
        return bare[: len(bare) - len(rest)]
    return ""


def is_heading(line: str, level: int) -> bool:
    return line.startswith("#" * level) and line[level : level + 1].isspace()


def top_headings(lines: Lines) -> list[int]:
    """Where in `lines` the headings with a single `#` are."""
    return [at for at, (_, line, is_markup) in enumerate(outside_fences(lines)) if is_markup and is_heading(line, 1)]


def field_heading(line: str) -> str | None:
    """The field that a line such as `### Context` opens."""
    if not is_heading(line, 3):
        return None
    name = line[3:].strip(" \t:#").lower()
    name = _JAPANESE.get(name, name)
    return name if name in (*TEXTS, "status") else None


def is_structure(line: str) -> bool:
    """Whether a line of text, behind any backslashes, could be taken for part of the log. It then gains one."""
    bare = line.lstrip("\\")
    is_escaped_fence = bare != line and bare.strip().startswith(FENCES)
    is_our_heading = is_heading(bare, 2) or field_heading(bare) is not None
    return is_escaped_fence or is_our_heading or bare.startswith(("<!-- fish", *MARKERS))


def visible_fields(section: Lines) -> Json:
    """The title, status, date and texts that a section shows. Our comments must have been taken out of it."""
    labelled, texts = _labels_and_texts(section[1:])
    visible: Json = {"title": section[0][1][2:].strip(), **labelled}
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


def _labels_and_texts(lines: Lines) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The `Status:` and `Date:` lines at the top, and the lines under each heading. Those under none are under ""."""
    labelled: dict[str, str] = {}
    texts: dict[str, list[str]] = {"": []}
    current = ""
    for _, line, is_markup in outside_fences(lines):
        label, value = _label_and_value(line)
        if is_markup and (heading := field_heading(line)):
            current = heading
            texts.setdefault(current, [])
        elif is_markup and not current and label in ("status", "date") and label not in labelled:
            labelled[label] = value
        else:
            texts[current].append(line[1:] if line.startswith("\\") and is_structure(line) else line)
    return labelled, texts


def _label_and_value(line: str) -> tuple[str, str]:
    """The two halves of `Status: accepted`, however it is emphasised or bulleted."""
    label, _, value = line.replace("：", ":").partition(":")
    label = label.strip("-*_ \t").lower()
    return _JAPANESE.get(label, label), value.strip("*_ \t")


def utc_day(body: Json) -> str:
    created = " ".join(str(body.get("created_at") or "").split())
    return created[:10] if created[10:11] == "T" else created


def read_section(section: Lines) -> tuple[Json, list[Json]]:
    """The body of the current revision, and those of the earlier ones."""
    body, earlier = read_comments(section)
    visible = visible_fields([(number, line) for number, line in section if not line.startswith(COMMENTS)])
    written_day = body.pop(DAY, utc_day(body))
    if (day := visible.pop("date", None)) and day != written_day:
        body["created_at"] = day
    for name, (shown, exact) in body.pop(EXACT, {}).items():
        if shown == short_hash(visible.get(name)):  # nobody has edited it since
            visible.pop(name, None)
            if exact:
                visible[name] = exact[0]
    if str(visible.get("status") or "accepted").strip().lower() not in get_args(DecisionStatus):
        from goldenfish.core.text.decision_words import status_of

        visible |= {"status": status_of(visible["status"]) or "proposed", "status_note": visible["status"]}
    return {**body, **visible}, earlier


def read_comments(section: Lines) -> tuple[Json, list[Json]]:
    """What the section's own comment holds, and what those of the earlier revisions hold."""
    body: Json | None = None
    earlier = []
    for _, line in section:
        if line.startswith(COMMENTS):
            value = {**orjson.loads(line.strip().partition("fish")[2].removeprefix(":was").removesuffix("-->"))}
            if body is None and line.startswith(FIELDS_COMMENT):
                body = value
            else:
                earlier.append(value)
    return body or {}, earlier


# Telling a decision from the appendix below it


def end_of_decision(section: Lines) -> int:
    """How many of a section's lines are the decision's. Where that cannot be told, they all are.

    Its `sum` shows where it ended when it was written. Once its text has been edited by hand, the comment still says
    how many top headings were its own.
    """
    if not any(is_heading(line, 1) for _, line in section):
        return len(section)
    headings = top_headings(section)
    for end in (len(section), *headings[-_MOST_ENDS_TRIED:]):
        if _matches_its_sum(section[:end]):
            return end
    own = _own_top_headings(section)
    if own is None:
        return len(section)
    last_field = _place_of_last_field(section)
    set_apart = (at for at in headings[own:] if at > last_field and not section[at - 1][1].strip())
    return next(set_apart, len(section))


def _matches_its_sum(section: Lines) -> bool:
    """Whether the section is as it was written, but for its status, which is what people edit most."""
    try:
        body = read_section(section)[0]
    except DAMAGED:
        return False
    claimed = body.pop("sum", None)
    rest = {name: value for name, value in body.items() if name not in ("status", "status_note")}
    as_written = (body, rest, *(rest | {"status": status} for status in get_args(DecisionStatus)))
    return claimed in map(short_hash, as_written)


def _own_top_headings(section: Lines) -> int | None:
    """None for a section that version 0.1 wrote, since it does not say. A hand-written one is taken to have none."""
    try:
        comment = read_comments(section)[0]
        if "sum" not in comment:
            return 0
        _, count = comment[EXACT][TOP_HEADINGS]
    except (*DAMAGED, KeyError):
        return None
    return count if isinstance(count, int) and count >= 0 else None


def _place_of_last_field(section: Lines) -> int:
    markup = [line if is_markup else "" for _, line, is_markup in outside_fences(section)]
    return max((at for at, line in enumerate(markup) if field_heading(line) or line.startswith(COMMENTS)), default=0)


def as_second_reading(body: Json, section: Lines) -> Json:
    """The body of a hand-written decision, put on top of what version 0.1 reads in its whole section.

    That version makes the id from the whole section, and may have stored revisions and feedback under it.
    """
    try:
        whole = Revision.read(read_section(section)[0], "decision")
    except (*DAMAGED, GoldenfishError):
        return body
    return {**body, "id": whole.id, "prev": [*whole.prev, whole.sum]}


def without_second_readings(current: list[Revision]) -> list[Revision]:
    """Of a record's heads, a second reading gives way to any real edit. It is a first revision that has an ancestor."""
    edits = [each for each in current if not (each.record.kind == "decision" and each.record.rev == 1 and each.prev)]
    return edits or current
