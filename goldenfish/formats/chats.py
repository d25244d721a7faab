"""The exports of chat services, whose messages become turns: Claude.ai's, ChatGPT's and Gemini's."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import AliasChoices, BeforeValidator, Field, field_validator

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.time import parse_when, seconds, stamp
from goldenfish.core.records.values import Json
from goldenfish.core.text.jsonl import Line
from goldenfish.formats.dialogue import utterances_of
from goldenfish.formats.harnesses.reader import Reader
from goldenfish.formats.loose import as_object, as_text
from goldenfish.formats.outside import LeftOut, NullAsEmpty, Outside, Several, Text, checked_objects, read_objects
from goldenfish.formats.source import Item, Skip, Source, paragraphs

_CLAUDE_ROLES = {"human": "user", "user": "user", "assistant": "assistant", "system": "system"}
_SPOKEN_BLOCKS = ("", "text", "voice_note")
_TOOL_BLOCKS = ("tool_use", "tool_result")
# The model's thoughts, and notices of the service.
_SILENT_BLOCKS = ("thinking", "redacted_thinking", "token_budget", "flag")

_GEMINI_ROLES = {
    "": "user",
    "user": "user",
    "model": "assistant",
    "function": "user",
    "tool": "user",
    "system": "system",
}
# Gemini CLI opens a chat with this exchange, which describes the folder.
_SET_UP = ("This is the Gemini CLI. We are setting up the context", "Got it. Thanks for the context!")

_CHATGPT_ROLES = ("user", "assistant", "tool", "system")
# The model's thoughts, custom instructions, and pictures of a screen.
_SILENT_CONTENT = ("thoughts", "reasoning_recap", "user_editable_context", "model_editable_context", "computer_output")
# A citation is spelled between characters of private use, or in older exports as 【4†source】.
_CITATION = re.compile("\ue200(?:file)?cite[^\ue200\ue201]*+\ue201|【[\\d:]++†[^【】]*+】|[\ue203\ue204\ue206]")
# As seconds this would be past the year 5000, so it is in milliseconds.
_MOST_SECONDS = 1e11


class _Said(NamedTuple):
    """One message, or one part of it, in the shape of OpenAI's API. `key` tells it from the conversation's others."""

    key: str
    time: str
    message: Json


def _speech(role: str, text: str) -> Json:
    return {"role": role, "content": text}


def _tool_call(tool: str, arguments: object) -> Json:
    """These exports give each result right after its call, so the tool's name serves as the call's id."""
    return {"type": "function_call", "call_id": tool, "name": tool, "arguments": arguments}


def _tool_result(tool: str, output: object) -> Json:
    return {"role": "tool", "name": tool, "content": output}


class _Conversation(Outside):
    service: ClassVar[str]

    def identity(self) -> tuple[str, str]:
        """Return the conversation's id and its title. Either may be empty."""
        raise NotImplementedError

    def said(self) -> Iterator[_Said]:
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


def read_claude_ai(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    return read_objects(lines, source, lambda _: _ClaudeChat, "conversations")


class _Block(Outside):
    bookkeeping = """
        id tool_use_id start_timestamp stop_timestamp flags citations citations_grouping_mode title message is_error
        meta integration_name integration_icon_url icon_name tool_identifier context display_content structured_content
        approval_options approval_key approval_key_legacy is_mcp_app mcp_server_url hidden_in_chat
    """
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
            return _tool_call(self.name, self.input)
        if self.type == "tool_result":
            return _tool_result(self.name, self.content)
        return _speech(role, self.text) if self.type in _SPOKEN_BLOCKS and self.text else None


class _Attachment(Outside):
    """A document, or a long text that was pasted."""

    bookkeeping = "id file_size file_type created_at"
    file_name: Text = ""
    extracted_content: Text = ""


class _ClaudeMessage(Outside):
    # `files` has only the names of pictures and documents.
    bookkeeping = "updated_at parent_message_uuid index files files_v2 truncated stop_reason input_mode"
    uuid: Text = ""
    sender: Text = Field("", validation_alias=AliasChoices("sender", "role"), validate_default=True)
    created_at: Text = ""
    text: Text = ""
    content: Several[_Block] = Field(default_factory=list)
    attachments: Several[_Attachment] = Field(default_factory=list)

    @field_validator("sender")
    @classmethod
    def _as_role(cls, sender: str) -> str:
        if sender.lower() not in _CLAUDE_ROLES:
            raise ValueError("human or assistant")
        return _CLAUDE_ROLES[sender.lower()]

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
        yield from blocks if blocks or has_thoughts else [("0", _speech(self.sender, self.text))]
        for index, attached in enumerate(self.attachments):
            if attached.extracted_content:
                yield f"a{index}", _speech(self.sender, paragraphs(attached.file_name, attached.extracted_content))


class _ClaudeChat(_Conversation):
    service = "claude-ai"
    bookkeeping = """
        summary updated_at account model settings is_starred is_temporary platform project project_uuid
        current_leaf_message_uuid
    """
    uuid: Text = Field("", validation_alias=AliasChoices("uuid", "id"))
    name: Text = Field("", validation_alias=AliasChoices("name", "title"))
    created_at: Text = ""
    chat_messages: Several[_ClaudeMessage] | None = Field(
        None, validation_alias=AliasChoices("chat_messages", "messages")
    )

    def identity(self) -> tuple[str, str]:
        return self.uuid, self.name

    def said(self) -> Iterator[_Said]:
        if self.chat_messages is None:
            raise LeftOut("not a Claude.ai conversation: it has no `chat_messages`")
        for index, message in enumerate(self.chat_messages):
            for part, body in message.parts():
                yield _Said(f"{message.uuid or index}:{part}", message.created_at or self.created_at, body)


def read_gemini(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    """Read what `/chat save` and `/chat share` write, or the prompts in Gemini CLI's `logs.json`."""
    chats: dict[str, tuple[int, list[_GeminiContent]]] = {}
    for found in checked_objects(lines, source, lambda _: _GeminiContent):
        if isinstance(found, Skip):
            yield found
        else:
            number, content = found
            chats.setdefault(content.session, (number, []))[1].append(content)
    for session, (number, contents) in chats.items():
        yield from _GeminiChat(session=session, contents=contents).items(number, source)


class _Function(Outside):
    bookkeeping = "id"
    name: Text = ""
    args: Any = None
    response: Annotated[Json, NullAsEmpty] = Field(default_factory=dict)


class _Part(Outside):
    bookkeeping = "thoughtSignature thought_signature"
    text: Text = ""
    thought: bool | None = None
    call: _Function | None = Field(None, validation_alias=AliasChoices("functionCall", "function_call"))
    result: _Function | None = Field(None, validation_alias=AliasChoices("functionResponse", "function_response"))

    def message(self, role: str) -> Json | None:
        if self.call:
            return _tool_call(self.call.name, self.call.args)
        if self.result:
            response = self.result.response
            return _tool_result(self.result.name, response.get("output") or response.get("error") or response)
        return None if self.thought or self.text.startswith(_SET_UP) else _speech(role, self.text)


class _GeminiContent(Outside):
    bookkeeping = "type id"
    role: Text = "user"
    parts: Several[_Part] = Field(default_factory=list, validation_alias=AliasChoices("parts", "message"))
    # Only the entries of `logs.json` have these.
    session: Text = Field("", alias="sessionId")
    number: Text = Field("", alias="messageId")
    timestamp: Text = ""

    @field_validator("role")
    @classmethod
    def _as_our_role(cls, role: str) -> str:
        if role.lower() not in _GEMINI_ROLES:
            raise ValueError("user or model")
        return _GEMINI_ROLES[role.lower()]

    @field_validator("parts", mode="before")
    @classmethod
    def _as_parts(cls, parts: Any) -> Any:
        members = parts if isinstance(parts, list) else [parts]
        return [{"text": part} if isinstance(part, str) else part for part in members]


class _GeminiChat(_Conversation):
    service = "gemini"
    session: str
    contents: list[_GeminiContent]

    def identity(self) -> tuple[str, str]:
        return self.session, ""

    def said(self) -> Iterator[_Said]:
        for index, content in enumerate(self.contents):
            for place, part in enumerate(content.parts):
                if message := part.message(content.role):
                    yield _Said(f"{content.number or index}:{place}", content.timestamp, message)


def read_chatgpt(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    """A conversation is a tree, of which the branch last shown is read."""
    return read_objects(lines, source, lambda _: _ChatGptChat, "conversations")


def _as_time(value: Any) -> str:
    """Read seconds since 1970, or a date."""
    written = as_text(value)
    if value is None or written == "0":
        return ""
    try:
        if not written.replace(".", "", 1).isdecimal():
            return stamp(parse_when(written, "create_time"))
        count = float(written)
        return stamp(datetime.fromtimestamp(count if count < _MOST_SECONDS else count / 1000, UTC))
    except (GoldenfishError, ValueError, OverflowError, OSError):
        raise ValueError("a date, or seconds since 1970") from None


_Time = Annotated[str, BeforeValidator(_as_time)]


class _Author(Outside):
    bookkeeping = "metadata"
    role: Text = ""
    name: Text = ""

    def unknown_fields(self) -> Iterator[str]:
        yield from super().unknown_fields()
        if self.role.lower() not in _CHATGPT_ROLES:
            yield f"role={self.role}"


class _ChatGptContent(Outside):
    bookkeeping = """
        language response_format_name summary assets tether_id url domain title name snippet ref_id crawl_date pub_date
        pub_timestamp crawl_timestamp
    """
    content_type: Text = ""
    # Each is text, a picture, or speech with its `text`.
    parts: Several[Any] = Field(default_factory=list)
    text: Text = ""
    result: Text = ""

    def unknown_fields(self) -> Iterator[str]:
        if self.content_type not in _SILENT_CONTENT:
            yield from super().unknown_fields()

    @property
    def words(self) -> str:
        if self.content_type in _SILENT_CONTENT:
            return ""
        parts = (as_text(part) or as_text(as_object(part).get("text")) for part in self.parts)
        return _CITATION.sub("", paragraphs(*parts, self.text, self.result))


class _ChatGptMessage(Outside):
    bookkeeping = "id update_time status end_turn weight channel"
    author: Annotated[_Author, NullAsEmpty] = _Author()
    content: Annotated[_ChatGptContent, NullAsEmpty] = _ChatGptContent()
    create_time: _Time = ""
    recipient: Text = ""
    metadata: Annotated[Json, NullAsEmpty] = Field(default_factory=dict)

    def body(self) -> Json | None:
        role, words = self.author.role.lower(), self.content.words
        if not words or self.metadata.get("is_visually_hidden_from_conversation"):
            return None
        if role == "tool":
            return _tool_result(self.author.name, words)
        if role == "assistant" and self.recipient not in ("", "all"):
            return _tool_call(self.recipient, {"command": words})
        return _speech(role, words)


class _Node(Outside):
    bookkeeping = "id children"
    message: _ChatGptMessage | None = None
    parent: Text = ""


class _ChatGptChat(_Conversation):
    service = "chatgpt"
    bookkeeping = """
        update_time moderation_results plugin_ids conversation_template_id gizmo_id gizmo_type is_archived is_starred
        safe_urls blocked_urls default_model_slug conversation_origin is_read_only voice async_status disabled_tool_ids
        is_do_not_remember memory_scope context_scopes sugar_item_id sugar_item_visible pinned_time is_study_mode owner
        is_temporary_chat workspace_id atlas_mode_enabled
    """
    id: Text = ""
    conversation_id: Text = ""
    title: Text = ""
    create_time: _Time = ""
    current_node: Text = ""
    mapping: dict[str, _Node] | None = None

    def unknown_fields(self) -> Iterator[str]:
        yield from super().unknown_fields()
        for node in (self.mapping or {}).values():
            yield from node.unknown_fields()

    def identity(self) -> tuple[str, str]:
        return self.conversation_id or self.id, self.title

    def said(self) -> Iterator[_Said]:
        if self.mapping is None:
            raise LeftOut("not a ChatGPT conversation: it has no `mapping`")
        time = self.create_time
        for key in _branch(self.mapping, self.current_node):
            if (message := self.mapping[key].message) and (body := message.body()):
                time = message.create_time or time
                yield _Said(key, time, body)


def _branch(nodes: dict[str, _Node], leaf: str) -> list[str]:
    """List the keys from the root to a leaf, which is the newest if none is named. Without links, list them all."""

    def time(key: str) -> float:
        message = nodes[key].message
        return seconds(message.create_time) if message else 0

    parents = {node.parent for node in nodes.values()}
    if parents.isdisjoint(nodes):
        return sorted(nodes, key=time)
    if leaf not in nodes:
        leaf = max([key for key in reversed(nodes) if key not in parents] or nodes, key=time)
    keys: dict[str, None] = {}
    while leaf in nodes and leaf not in keys:
        keys[leaf] = None
        leaf = nodes[leaf].parent
    return list(reversed(keys))
