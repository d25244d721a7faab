"""OpenAI and Anthropic `messages`: an array, a request that holds one, or a conversation a line."""

from collections import Counter
from collections.abc import Iterable, Iterator

from goldenfish.importers import Item, Skip
from goldenfish.importers.dialogue import Dialogue
from goldenfish.importers.source import Source, as_objects, as_text
from goldenfish.records.ids import short_hash
from goldenfish.records.values import Json
from goldenfish.text.jsonl import Line

# The Responses API's calls and results have no role.
_ROLES = ("", "system", "developer", "user", "assistant", "tool", "function")


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    openings: Counter[str] = Counter()
    loose: list[tuple[int, Json]] = []
    for number, _, value, problem in lines:
        whole = value.get("messages") if isinstance(value, dict) else value
        if isinstance(whole, list):
            yield from _conversation([(number, message) for message in as_objects(whole)], source, openings)
        elif isinstance(value, dict) and ("role" in value or "type" in value):
            loose.append((number, value))
        else:
            yield source.skip(number, problem or "not a message: it has no `role`")
    yield from _conversation(loose, source, openings)


def _conversation(messages: list[tuple[int, Json]], source: Source, openings: Counter[str]) -> Iterator[Item | Skip]:
    dialogue = Dialogue()
    session = ""
    for index, (number, message) in enumerate(messages):
        if (stated := as_text(message.get("role")).lower()) not in _ROLES:
            yield source.skip(number, f"unknown role {stated[:40]!r}: use user, assistant or tool")
        for part, role, text, name in dialogue.message(message):
            if not session:
                # Named by its opening, which stays as the conversation grows and differs when the file is reused.
                openings[text] += 1
                session = f"{source.stem}-{short_hash([source.key, text, openings[text]])}"
            turn = {"kind": "turn", "text": text, "role": role, "name": name, "session": session}
            time = message.get("created_at") or message.get("timestamp")
            ref = f"messages:{session}:{index}:{short_hash([part, text])}"
            yield source.item(
                number, {**turn, "created_at": as_text(time) if isinstance(time, str) else "", "ref": ref}
            )
