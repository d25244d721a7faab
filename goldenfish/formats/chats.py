"""What the exports of chat services share: conversations, whose messages become turns."""

from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.values import Json
from goldenfish.formats.dialogue import utterances_of
from goldenfish.formats.harnesses.reader import Reader
from goldenfish.formats.items import Item
from goldenfish.formats.outside import Outside
from goldenfish.formats.source import Source

# Where an export is one object, its conversations lie under this key, beside the account's details.
WRAPPERS = ("conversations",)
BESIDE_CONVERSATIONS = frozenset(("account", "user", "version", "exported_at"))


class Said(NamedTuple):
    """One message, or one part of it, in the shape of OpenAI's API. `key` tells it from the conversation's others."""

    key: str
    time: str
    message: Json


def speech(role: str, text: str) -> Json:
    return {"role": role, "content": text}


def tool_call(tool: str, arguments: object) -> Json:
    """These exports give each result right after its call, so the tool's name serves as the call's id."""
    return {"type": "function_call", "call_id": tool, "name": tool, "arguments": arguments}


def tool_result(tool: str, output: object) -> Json:
    return {"role": "tool", "name": tool, "content": output}


class Conversation(Outside):
    service: ClassVar[str]

    def identity(self) -> tuple[str, str]:
        """Return the conversation's id and its title. Either may be empty."""
        raise NotImplementedError

    def said(self) -> Iterator[Said]:
        raise NotImplementedError

    def items(self, line: int, source: Source) -> list[Item]:
        """Make the turns. The first is tagged with the title, so that a search for the title finds the conversation."""
        reader, said = Reader(), list(self.said())
        for index, each in enumerate(said):
            reader.feed(each.message, index)
        session, title = self.identity()
        items: list[Item] = []
        for place, role, text, name, (_, opening) in utterances_of(reader.steps):
            session = session or short_hash([source.key, title, opening, said[place.line].time])
            if not text:
                continue
            turn = {"kind": "turn", "text": text, "role": role, "session": session, "created_at": said[place.line].time}
            ref = f"{self.service}:{session}:{said[place.line].key}"
            tags = [title] if title and not items else []
            items.append(source.item(line, {**turn, "name": name, "tags": tags, "source": self.service, "ref": ref}))
        return items
