"""The `conversations.json` of a Claude.ai export."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import AliasChoices, Field, field_validator

from goldenfish.core.records.values import Json
from goldenfish.core.text.jsonl import Line
from goldenfish.formats.chats import BESIDE_CONVERSATIONS, WRAPPERS, Conversation, Said, speech, tool_call, tool_result
from goldenfish.formats.items import Item, Skip
from goldenfish.formats.outside import LeftOut, Outside, Several, Text, read_objects
from goldenfish.formats.source import Source, paragraphs

_ROLES = {"human": "user", "user": "user", "assistant": "assistant", "system": "system"}
_SPOKEN_BLOCKS = ("", "text", "voice_note")
_TOOL_BLOCKS = ("tool_use", "tool_result")
# The model's thoughts, and notices of the service.
_SILENT_BLOCKS = ("thinking", "redacted_thinking", "token_budget", "flag")
_BLOCK_BOOKKEEPING = """
    id tool_use_id start_timestamp stop_timestamp flags citations citations_grouping_mode title message is_error meta
    integration_name integration_icon_url icon_name tool_identifier context display_content structured_content
    approval_options approval_key approval_key_legacy is_mcp_app mcp_server_url hidden_in_chat
"""
_CONVERSATION_BOOKKEEPING = """
    summary updated_at account model settings is_starred is_temporary platform project project_uuid
    current_leaf_message_uuid
"""


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    return read_objects(lines, source, lambda _: _Conversation, WRAPPERS, BESIDE_CONVERSATIONS)


class _Block(Outside):
    bookkeeping = frozenset(_BLOCK_BOOKKEEPING.split())
    type: Text = ""
    text: Text = ""
    name: Text = ""
    input: Any = None
    content: Any = None

    def unknown_fields(self) -> Iterator[str]:
        if self.type in _SPOKEN_BLOCKS + _TOOL_BLOCKS:
            yield from super().unknown_fields()
        elif self.type not in _SILENT_BLOCKS:
            yield f"type={self.type}"

    def message(self, role: str) -> Json | None:
        if self.type == "tool_use":
            return tool_call(self.name, self.input)
        if self.type == "tool_result":
            return tool_result(self.name, self.content)
        return speech(role, self.text) if self.type in _SPOKEN_BLOCKS and self.text else None


class _Attachment(Outside):
    """A document, or a long text that was pasted."""

    bookkeeping = frozenset(("id", "file_size", "file_type", "created_at"))
    file_name: Text = ""
    extracted_content: Text = ""


class _Message(Outside):
    # `files` has only the names of pictures and documents.
    bookkeeping = frozenset(
        ("updated_at", "parent_message_uuid", "index", "files", "files_v2", "truncated", "stop_reason", "input_mode")
    )
    uuid: Text = ""
    sender: Text = Field("", validation_alias=AliasChoices("sender", "role"), validate_default=True)
    created_at: Text = ""
    text: Text = ""
    content: Several[_Block] = Field(default_factory=list)
    attachments: Several[_Attachment] = Field(default_factory=list)

    @field_validator("sender")
    @classmethod
    def _as_role(cls, sender: str) -> str:
        if sender.lower() not in _ROLES:
            raise ValueError("human or assistant")
        return _ROLES[sender.lower()]

    @field_validator("content", mode="before")
    @classmethod
    def _as_blocks(cls, content: Any) -> Any:
        return {"text": content} if isinstance(content, str) else content

    def parts(self) -> Iterator[tuple[str, Json]]:
        """Yield each part with its name. Beside blocks, `text` only repeats them, with the thoughts mixed in."""
        blocks = [
            (str(index), said) for index, block in enumerate(self.content) if (said := block.message(self.sender))
        ]
        has_thoughts = any(block.type == "thinking" for block in self.content)
        yield from blocks if blocks or has_thoughts else [("0", speech(self.sender, self.text))]
        for index, attached in enumerate(self.attachments):
            if attached.extracted_content:
                yield f"a{index}", speech(self.sender, paragraphs(attached.file_name, attached.extracted_content))


class _Conversation(Conversation):
    service = "claude-ai"
    bookkeeping = frozenset(_CONVERSATION_BOOKKEEPING.split())
    uuid: Text = Field("", validation_alias=AliasChoices("uuid", "id"))
    name: Text = Field("", validation_alias=AliasChoices("name", "title"))
    created_at: Text = ""
    chat_messages: Several[_Message] | None = Field(None, validation_alias=AliasChoices("chat_messages", "messages"))

    def identity(self) -> tuple[str, str]:
        return self.uuid, self.name

    def said(self) -> Iterator[Said]:
        if self.chat_messages is None:
            raise LeftOut("not a Claude.ai conversation: it has no `chat_messages`")
        for index, message in enumerate(self.chat_messages):
            for part, body in message.parts():
                yield Said(f"{message.uuid or index}:{part}", message.created_at or self.created_at, body)
