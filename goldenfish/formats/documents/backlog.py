"""The task files of Backlog.md. Only a finished task can leave a fact."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from goldenfish.core.records.ids import id_for_ref
from goldenfish.core.text.decision_words import plain
from goldenfish.formats.documents.dates import date_if_clear
from goldenfish.formats.documents.outline import Document, first_text, members
from goldenfish.formats.source import Item, Skip, Source, located, paragraphs

# Backlog.md keeps decisions, documents and milestones in files of the same shape.
_OTHER_ID = re.compile(r"(?i)(?:decision|doc|adr)[-_ ]")
_MILESTONE_ID = re.compile(r"m-\d+")
_TASK_FIELDS = frozenset(("created_date", "assignee", "dependencies", "parent_task_id", "priority"))
_OPEN_STATUS = re.compile(r"to[- ]?do|in[- ]progress|blocked|backlog")
# A project can name its own statuses. Any that is not known here is work that is still to do.
_DONE = re.compile(r"done|completed?|closed|finished|resolved|shipped|完了|已?完成|완료|erledigt")
_DROPPED = re.compile(r"won'?t (?:do|fix)|cancell?ed|dropped|abandoned|rejected|duplicate|archived|中止")
_PRIORITIES = {"critical": 10, "urgent": 10, "high": 8, "medium": 5, "low": 3}
_DRAFT_PRIORITY = 1
_OUTCOME_HEADINGS = ("implementation notes", "final summary", "notes")
_MARKER = re.compile(r"(?m)^<!-- [A-Z_:]+:(?:BEGIN|END) -->$\n?")


def is_task(document: Document, source: Source) -> bool:
    front = document.front_matter
    id = first_text(front, "id")
    if not id or not first_text(front, "title") or _OTHER_ID.match(id):
        return False
    is_named_by_id = source.stem.lower().startswith(f"{id.lower()} - ")
    if "status" not in front:
        return is_named_by_id and bool(_MILESTONE_ID.fullmatch(id))
    has_task_fields = len(_TASK_FIELDS & front.keys()) > 1 and ("labels" in front or "created_date" in front)
    return is_named_by_id or has_task_fields or bool(_OPEN_STATUS.fullmatch(plain(first_text(front, "status"))))


def read(document: Document, source: Source) -> Iterator[Item | Skip]:
    front = document.front_matter
    if "status" not in front:
        yield source.passed_over("a milestone, not a task")
        return
    ref, title = _ref(first_text(front, "id")), first_text(front, "title")
    wording = plain(first_text(front, "status"))
    folders = PurePath(located(source.path, source.caller)).parts[-3:-1]
    is_done = _DONE.fullmatch(wording) or folders[-1:] == ("completed",)
    status = "done" if is_done else "dropped" if _DROPPED.fullmatch(wording) or "archive" in folders else "pending"
    created = date_if_clear(first_text(front, "created_date", "created"))
    envelope = {"tags": members(front.get("labels")) or document.tags, "created_at": created}
    task = {"kind": "task", "title": title, "status": status, **envelope, "ref": ref}
    if status == "pending":
        parent, priority = first_text(front, "parent_task_id", "parent"), plain(first_text(front, "priority"))
        plan = {
            "priority": _DRAFT_PRIORITY if wording == "draft" else _PRIORITIES.get(priority),
            "parent": parent and id_for_ref("task", _ref(parent)),
            "after": [id_for_ref("task", _ref(id)) for id in members(front.get("dependencies"))],
        }
        yield source.item(1, {**task, **plan, "description": _text_under(document)})
        return
    # The ended task closes an earlier import of the open one, and frees the tasks that wait for it.
    ended = date_if_clear(first_text(front, "completed_date", "updated_date")) or created
    yield source.item(1, {**task, "updated_at": ended})
    if status == "done" and (outcome := _text_under(document, _OUTCOME_HEADINGS)):
        text = paragraphs(title, _text_under(document, ("", "description")), outcome)
        yield source.item(1, {"kind": "fact", "text": text, **envelope, "created_at": ended, "ref": f"{ref}:outcome"})


def _ref(id: str) -> str:
    """A task's file moves and is renamed, so the task is known by its id: TASK-007, task-7 and 7 are all one."""
    name = re.sub(r"(?<!\d)0+(?=\d)", "", id.lower())
    return f"backlog:task-{name}" if name[:1].isdigit() else f"backlog:{name}"


def _text_under(document: Document, headings: tuple[str, ...] | None = None) -> str:
    """Join the sections under these headings, or all, without the comments by which the tool finds them."""
    texts = []
    is_wanted = False
    for section in document.sections:
        name = plain(section.heading).removesuffix(" (optional)")
        if section.level <= 2:
            is_wanted = headings is None or name in headings
        text = _MARKER.sub("", section.text).strip()
        if is_wanted and text:
            texts.append(text if name in ("", "description") else f"{section.heading}:\n{text}")
    return paragraphs(*texts)
