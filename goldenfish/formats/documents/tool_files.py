"""Markdown that a tool wrote in a shape of its own: chats that an editor or an agent saved, and Backlog.md's tasks.

What was said in a chat is dialogue, and no settled fact. Only a finished task can leave a fact.
"""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import PurePath

from goldenfish.core.records.ids import id_for_ref, short_hash
from goldenfish.core.text.decision_words import plain
from goldenfish.formats.documents.outline import Document, Section, date_if_clear, first_text, members
from goldenfish.formats.source import Item, Skip, Source, located, paragraphs

_USER = "user|human|you|me|prompt|ユーザー?|あなた|用户|사용자"
_ASSISTANT = (
    "assistant|agent|ai|model|response|claude(?: code)?|chatgpt|(?:github )?copilot|cursor|gemini|codex|cline|cascade"
    "|アシスタント|助手"
)
# A line that opens with who speaks: `## User`, `**Cursor**`, `_**Agent (model x)**_`, `You said:` or `Human: Why?`.
_SPEAKER = re.compile(
    rf"(?i)(?! +[-*+>|] |  )(?:[^\w\n]|_){{1,8}}?(?:(?P<user>{_USER})|{_ASSISTANT})(?: said)?"
    r"(?:[*_]*(?: [(\[][^\n]{0,100}[)\]]| [-–—·] \d[^\n]{0,30})?[*_:： ]*$|: [^*\n]{1,100}\*\*_$"
    r"|[*_]*[:：][*_]* (?P<words>.*))"
)
# Aider names no speaker. It puts `####` before each line of the user's, and `>` before its own notices.
_AIDER = "# aider chat started at"
# What the path or the opening of a saved chat says. Without it, one exchange could be a glossary or an example.
_SAVED_CHAT = re.compile(
    r"(?i)specstory|aider chat|export|transcript|conversation|chat(?:s?/|[-_ ]?(?:log|history))|会話|チャット"
)
_FEWEST_TURNS_UNANNOUNCED = 3
_LONGEST_OPENING = 16
# The model's thoughts, and its tools' calls with their output.
_NOT_SPOKEN = re.compile(r"(?sm)^<(think(?:ing)?|tool-use|details)\b.*?(?:</\1>|\Z)|^-{3,}$")
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?Z?)?")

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


def turns_in(lines: list[str], source: Source) -> list[Item]:
    """Give the turns of a saved chat. Any other document has none."""
    first = next(filter(None, lines), "")
    # Copilot calls the user by their login.
    login = re.match(r"[\w-]+: ", first) if any(line.startswith("GitHub Copilot: ") for line in lines) else None
    if login:
        lines = [f"User: {line[login.end() :]}" if line.startswith(login[0]) else line for line in lines]
    elif first.startswith(_AIDER):
        lines = list(_with_aiders_speakers(lines))
    prose = Section(level=0, heading="", line=1, lines=lines).prose_lines
    speakers = {at: found for at, line in enumerate(prose) if (found := _SPEAKER.match(f" {line}"))}
    opening = list(filter(None, lines[: min(speakers, default=0)]))
    roles = [is_user for is_user, _ in groupby(bool(speaker["user"]) for speaker in speakers.values())]
    fewest = 2 if login or _SAVED_CHAT.search("\n".join([source.label, *opening])) else _FEWEST_TURNS_UNANNOUNCED
    has_chapters = any(line.startswith("## ") for line in opening)
    if len(roles) < fewest or not roles[0] or len(opening) > _LONGEST_OPENING or has_chapters:
        return []
    session = ""
    time = _time_in("\n".join([*opening, source.stem]))
    turns: list[Item] = []
    for start, end in pairwise([*speakers, len(lines)]):
        words, role = speakers[start]["words"] or "", "user" if speakers[start]["user"] else "assistant"
        time = _time_in(lines[start].removesuffix(words)) or time
        if text := _NOT_SPOKEN.sub("", "\n".join([words, *lines[start + 1 : end]])).strip():
            session = session or short_hash([source.key, text])  # the first message stays as a chat grows
            turn = {"kind": "turn", "text": text, "role": role, "session": session, "created_at": time}
            turns.append(source.item(start + 1, {**turn, "ref": f"chat:{session}:{len(turns)}:{short_hash(text)}"}))
    return turns


def _with_aiders_speakers(lines: list[str]) -> Iterator[str]:
    speaker = ""
    for line in lines:
        if line.startswith((_AIDER, ">")) or not line:
            yield line if line.startswith(_AIDER) and not speaker else ""
            continue
        before, speaker = speaker, "User" if line.startswith("#### ") else "Assistant"
        yield line.removeprefix("#### ") if speaker == before else f"{speaker}: {line.removeprefix('#### ')}"


def _time_in(text: str) -> str | None:
    found = _TIME.search(text)
    return date_if_clear(found[0]) if found else None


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


def read_task(document: Document, source: Source) -> Iterator[Item | Skip]:
    front = document.front_matter
    if "status" not in front:
        yield source.passed_over("a milestone, not a task")
        return
    ref, title = _task_ref(first_text(front, "id")), first_text(front, "title")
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
            "parent": parent and id_for_ref("task", _task_ref(parent)),
            "after": [id_for_ref("task", _task_ref(id)) for id in members(front.get("dependencies"))],
        }
        yield source.item(1, {**task, **plan, "description": _text_under(document)})
        return
    # The ended task closes an earlier import of the open one, and frees the tasks that wait for it.
    ended = date_if_clear(first_text(front, "completed_date", "updated_date")) or created
    yield source.item(1, {**task, "updated_at": ended})
    if status == "done" and (outcome := _text_under(document, _OUTCOME_HEADINGS)):
        text = paragraphs(title, _text_under(document, ("", "description")), outcome)
        yield source.item(1, {"kind": "fact", "text": text, **envelope, "created_at": ended, "ref": f"{ref}:outcome"})


def _task_ref(id: str) -> str:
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
