"""Gemini's `contents`, as `/chat save` and `/chat share` write them, and the prompts in Gemini CLI's `logs.json`."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from pydantic import AliasChoices, Field, field_validator

from goldenfish.core.records.values import Json
from goldenfish.core.text.jsonl import Line
from goldenfish.formats.chats import Conversation, Said, speech, tool_call, tool_result
from goldenfish.formats.items import Item, Skip
from goldenfish.formats.outside import NullAsEmpty, Outside, Several, Text, checked_objects
from goldenfish.formats.source import Source

_ROLES = {"": "user", "user": "user", "model": "assistant", "function": "user", "tool": "user", "system": "system"}
# Gemini CLI opens a chat with this exchange, which describes the folder.
_SET_UP = ("This is the Gemini CLI. We are setting up the context", "Got it. Thanks for the context!")


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    chats: dict[str, tuple[int, list[_Content]]] = {}
    for found in checked_objects(lines, source, lambda _: _Content):
        if isinstance(found, Skip):
            yield found
        else:
            number, content = found
            chats.setdefault(content.session, (number, []))[1].append(content)
    for session, (number, contents) in chats.items():
        yield from _Chat(session=session, contents=contents).items(number, source)


class _Function(Outside):
    bookkeeping = frozenset(["id"])
    name: Text = ""
    args: Any = None
    response: Annotated[Json, NullAsEmpty] = Field(default_factory=dict)


class _Part(Outside):
    bookkeeping = frozenset(("thoughtSignature", "thought_signature"))
    text: Text = ""
    thought: bool | None = None
    call: _Function | None = Field(None, validation_alias=AliasChoices("functionCall", "function_call"))
    result: _Function | None = Field(None, validation_alias=AliasChoices("functionResponse", "function_response"))

    def message(self, role: str) -> Json | None:
        if self.call:
            return tool_call(self.call.name, self.call.args)
        if self.result:
            response = self.result.response
            return tool_result(self.result.name, response.get("output") or response.get("error") or response)
        return None if self.thought or self.text.startswith(_SET_UP) else speech(role, self.text)


class _Content(Outside):
    bookkeeping = frozenset(("type", "id"))
    role: Text = "user"
    parts: Several[_Part] = Field(default_factory=list, validation_alias=AliasChoices("parts", "message"))
    # Only the entries of `logs.json` have these.
    session: Text = Field("", alias="sessionId")
    number: Text = Field("", alias="messageId")
    timestamp: Text = ""

    @field_validator("role")
    @classmethod
    def _as_our_role(cls, role: str) -> str:
        if role.lower() not in _ROLES:
            raise ValueError("user or model")
        return _ROLES[role.lower()]

    @field_validator("parts", mode="before")
    @classmethod
    def _as_parts(cls, parts: Any) -> Any:
        members = parts if isinstance(parts, list) else [parts]
        return [{"text": part} if isinstance(part, str) else part for part in members]


class _Chat(Conversation):
    service = "gemini"
    session: str
    contents: list[_Content]

    def identity(self) -> tuple[str, str]:
        return self.session, ""

    def said(self) -> Iterator[Said]:
        for index, content in enumerate(self.contents):
            for place, part in enumerate(content.parts):
                if message := part.message(content.role):
                    yield Said(f"{content.number or index}:{place}", content.timestamp, message)
