"""Chats that an editor or an agent saved as Markdown. What was said in one is dialogue, and no settled fact."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from goldenfish.core.records.ids import short_hash
from goldenfish.formats.documents.dates import date_if_clear
from goldenfish.formats.documents.outline import Section
from goldenfish.formats.source import Item, Source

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
