"""The lines that give the decision log its structure, and what a section shows to a reader."""

from goldenfish.records.values import Json
from goldenfish.text.jsonl import CONFLICT_MARKERS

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
