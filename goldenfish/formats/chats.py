"""Chats in JSON, whose messages become turns: the APIs' `messages`, and exports of Claude.ai, Gemini and ChatGPT."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple

from pydantic import AliasChoices, BeforeValidator, Field, ValidationError

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.time import parse_when, seconds, stamp
from goldenfish.core.records.values import Json
from goldenfish.core.text.jsonl import Line
from goldenfish.formats import as_object, as_objects, as_text, outside
from goldenfish.formats.dialogue import utterances_of
from goldenfish.formats.harnesses.reader import Reader
from goldenfish.formats.outside import Inner, OrText, Outside, Several, Text, one_of, spelled
from goldenfish.formats.source import Item, Skip, Source, paragraphs

# The Responses API's calls and results have no role.
_API_ROLES = ("", "system", "developer", "user", "assistant", "tool", "function")
# Blocks that hold words or tools, and those that are left out on purpose: the model's thoughts.
_KNOWN_BLOCKS = (
    *("", "text", "input_text", "output_text", "refusal", "tool_use", "server_tool_use", "tool_result"),
    *("thinking", "redacted_thinking", "reasoning", "reasoning_text"),
)
_LONGEST_ROLE = 40

_CLAUDE_ROLES = {"human": "user", "user": "user", "assistant": "assistant", "system": "system"}
_ClaudeRole = Annotated[Text, one_of(_CLAUDE_ROLES, "human or assistant")]
_SPOKEN_BLOCKS = ("", "text", "voice_note")
# The model's thoughts, and notices of the service.
_SILENT_BLOCKS = ("thinking", "redacted_thinking", "token_budget", "flag")

_GEMINI_ROLES = {**dict.fromkeys(("", "user", "function", "tool"), "user"), "model": "assistant", "system": "system"}
# Gemini CLI opens a chat with this exchange, which describes the folder.
_SET_UP = ("This is the Gemini CLI. We are setting up the context", "Got it. Thanks for the context!")

_CHATGPT_ROLES = ("user", "assistant", "tool", "system")
# The model's thoughts, custom instructions, and pictures of a screen.
_SILENT_CONTENT = ("thoughts", "reasoning_recap", "user_editable_context", "model_editable_context", "computer_output")
# A citation is spelled between characters of private use, or in older exports as 【4†source】.
_CITATION = re.compile("\ue200(?:file)?cite[^\ue200\ue201]*+\ue201|【[\\d:]++†[^【】]*+】|[\ue203\ue204\ue206]")
# As seconds this would be past the year 5000, so it is in milliseconds.
_MOST_SECONDS = 1e11


def read_messages(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    """Read OpenAI's and Anthropic's `messages`: an array, a request that holds one, or a conversation a line."""
    unknown: set[str] = set()
    openings: Counter[str] = Counter()
    loose: list[tuple[int, Json]] = []
    for line, _, value, problem in lines:
        whole = value.get("messages") if isinstance(value, dict) else value
        if isinstance(whole, list):
            yield from (source.skip(line, "not a message") for each in whole if not isinstance(each, dict))
            yield from _conversation([(line, each) for each in as_objects(whole)], source, openings, unknown)
        elif isinstance(value, dict) and ("role" in value or "type" in value):
            loose.append((line, value))
        else:
            yield source.skip(line, problem or "not a message: it has no `role`")
    yield from _conversation(loose, source, openings, unknown)
    outside.warn_of_unknown(source, unknown)


def _conversation(
    messages: list[tuple[int, Json]], source: Source, openings: Counter[str], unknown: set[str]
) -> Iterator[Item | Skip]:
    """Read messages, each given with its line. It adds to the file's `openings` and `unknown` fields."""
    reader, session = Reader(), ""
    for index, (line, message) in enumerate(messages):
        try:
            checked = _ApiMessage.model_validate(message)
        except ValidationError as error:
            yield source.skip(line, f"its `{error.errors()[0]['loc'][0]}` is of no shape that a message has")
            continue
        if (role := checked.role.lower()) in _API_ROLES:
            unknown.update(checked.unknown_fields())
            reader.feed(message, index)
        else:
            yield source.skip(line, f"unknown role {role[:_LONGEST_ROLE]!r}: use user, assistant or tool")
    for place, role, text, name, (_, given) in utterances_of(reader.steps):
        if not session:  # the opening stays as a conversation grows, and differs when the file is used for another
            openings[given] += 1
            session = f"{source.stem}-{short_hash([source.key, given, openings[given]])}"
        if text:
            line, message = messages[place.line]
            time = message.get("created_at") or message.get("timestamp")
            turn = {"kind": "turn", "text": text, "role": role, "name": name, "session": session}
            turn["created_at"] = time.strip() if isinstance(time, str) else None
            ref = f"messages:{session}:{place.line}:{short_hash([place.part, given])}"
            yield source.item(line, {**turn, "ref": ref})


class _Piece(Outside):
    """A call, and what a message and its blocks share with one. OpenAI puts it under `function` or `custom`."""

    bookkeeping = """
        id index status model usage stop_reason stop_sequence cache_control signature thinking summary encrypted_content
        annotations citations logprobs weight
    """
    type: Text = ""
    name: Text = ""
    arguments: Any = None
    input: Any = None
    function: "_Piece | None" = None
    custom: "_Piece | None" = None


class _ApiBlock(_Piece):
    text: Text = ""
    refusal: Text = ""
    tool_use_id: Text = ""
    content: Any = None
    is_error: bool | None = None

    def unknown_fields(self) -> Iterator[str]:
        if self.type not in _KNOWN_BLOCKS and not self.text:
            yield self.type
        elif self.type != "redacted_thinking":
            yield from super().unknown_fields()


class _ApiMessage(_Piece):
    role: Text = ""
    content: str | _ApiBlock | list[str | _ApiBlock | None] | None = None
    refusal: Text = ""
    tool_calls: list[_Piece] | None = None
    function_call: _Piece | None = None
    tool_call_id: Text = ""
    created_at: Any = None
    timestamp: Any = None
    # The Responses API's items.
    call_id: Text = ""
    namespace: Text = ""
    action: Any = None
    output: Any = None

    def unknown_fields(self) -> Iterator[str]:
        # A tool's answer may be any object, and is kept whole.
        if not (isinstance(self.content, _ApiBlock) and self.role in ("tool", "function")):
            yield from super().unknown_fields()


class _Said(NamedTuple):
    """An export's message, or one part of it, in the shape of OpenAI's API. `key` tells it from the chat's others."""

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


def _turns(service: str, session: str, title: str, said: list[_Said], line: int, source: Source) -> Iterator[Item]:
    """The first turn is tagged with the title, so that a search for the title finds the chat."""
    reader, tags = Reader(), [title] if title else []
    for index, each in enumerate(said):
        reader.feed(each.message, index)
    for place, role, text, name, (_, opening) in utterances_of(reader.steps):
        key, time, _ = said[place.line]
        session = session or short_hash([source.key, title, opening, time])
        if text:
            turn = {"kind": "turn", "text": text, "role": role, "session": session, "created_at": time, "name": name}
            yield source.item(line, {**turn, "tags": tags, "source": service, "ref": f"{service}:{session}:{key}"})
            tags = []


def read_claude_ai(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    return outside.read_objects(lines, source, lambda _: _ClaudeChat, "conversations")


class _ClaudeBlock(Outside):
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
        if self.type in (*_SPOKEN_BLOCKS, "tool_use", "tool_result"):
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
    sender: _ClaudeRole = Field("", validation_alias=AliasChoices("sender", "role"), validate_default=True)
    created_at: Text = ""
    text: Text = ""
    content: Several[OrText[_ClaudeBlock]] = Field(default_factory=list)
    attachments: Several[_Attachment] = Field(default_factory=list)

    def parts(self) -> Iterator[tuple[str, Json]]:
        """Yield each part with its name. Beside blocks, `text` only repeats them, with the thoughts mixed in."""
        blocks = [(str(at), said) for at, block in enumerate(self.content) if (said := block.message(self.sender))]
        has_thoughts = any(block.type == "thinking" for block in self.content)
        yield from blocks if blocks or has_thoughts else [("0", _speech(self.sender, self.text))]
        for index, attached in enumerate(self.attachments):
            if attached.extracted_content:
                yield f"a{index}", _speech(self.sender, paragraphs(attached.file_name, attached.extracted_content))


class _ClaudeChat(Outside):
    bookkeeping = """
        summary updated_at account model settings is_starred is_temporary platform project project_uuid
        current_leaf_message_uuid
    """
    uuid: Text = spelled("uuid", "id")
    name: Text = spelled("name", "title")
    created_at: Text = ""
    chat_messages: Several[_ClaudeMessage] | None = spelled("chat_messages", "messages")

    def items(self, line: int, source: Source) -> Iterator[Item | Skip]:
        if self.chat_messages is None:
            yield source.skip(line, "not a Claude.ai conversation: it has no `chat_messages`")
        said = [
            _Said(f"{message.uuid or index}:{part}", message.created_at or self.created_at, body)
            for index, message in enumerate(self.chat_messages or ())
            for part, body in message.parts()
        ]
        yield from _turns("claude-ai", self.uuid, self.name, said, line, source)


def read_gemini(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    """Read what `/chat save` and `/chat share` write, or the prompts in Gemini CLI's `logs.json`."""
    chats: dict[str, tuple[int, list[_GeminiContent]]] = {}
    for number, content in outside.checked_objects(lines, source, lambda _: _GeminiContent):
        if isinstance(content, Skip):
            yield content
        else:
            chats.setdefault(content.session, (number, []))[1].append(content)
    for session, (number, contents) in chats.items():
        said = [
            _Said(f"{content.number or index}:{place}", content.timestamp, message)
            for index, content in enumerate(contents)
            for place, part in enumerate(content.parts)
            if (message := part.message(content.role))
        ]
        yield from _turns("gemini", session, "", said, number, source)


class _Function(Outside):
    bookkeeping = "id"
    name: Text = ""
    args: Any = None
    response: Inner[Json] = Field(default_factory=dict)


class _Part(Outside):
    bookkeeping = "thoughtSignature thought_signature"
    text: Text = ""
    thought: bool | None = None
    call: _Function | None = spelled("functionCall", "function_call")
    result: _Function | None = spelled("functionResponse", "function_response")

    def message(self, role: str) -> Json | None:
        if self.call:
            return _tool_call(self.call.name, self.call.args)
        if self.result:
            response = self.result.response
            return _tool_result(self.result.name, response.get("output") or response.get("error") or response)
        return None if self.thought or self.text.startswith(_SET_UP) else _speech(role, self.text)


def _as_parts(value: Any) -> list[Any]:
    """A blank part stays in the list, since a part's place is in its ref."""
    return [part for part in (value if isinstance(value, list) else [value]) if part is not None]


class _GeminiContent(Outside):
    bookkeeping = "type id"
    role: Annotated[Text, one_of(_GEMINI_ROLES, "user or model")] = "user"
    parts: Annotated[list[OrText[_Part]], BeforeValidator(_as_parts)] = spelled("parts", "message")
    # Only the entries of `logs.json` have these.
    session: Text = Field("", alias="sessionId")
    number: Text = Field("", alias="messageId")
    timestamp: Text = ""


def read_chatgpt(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    """A conversation is a tree, of which the branch last shown is read."""
    return outside.read_objects(lines, source, lambda _: _ChatGptChat, "conversations")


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
        parts = (as_text(part) or as_text(as_object(part).get("text")) for part in self.parts)
        return _CITATION.sub("", paragraphs(*parts, self.text, self.result))


class _ChatGptMessage(Outside):
    bookkeeping = "id update_time status end_turn weight channel"
    author: Inner[_Author] = _Author()
    content: Inner[_ChatGptContent] = _ChatGptContent()
    create_time: _Time = ""
    recipient: Text = ""
    metadata: Inner[Json] = Field(default_factory=dict)

    def body(self) -> Json | None:
        role, words = self.author.role.lower(), self.content.words
        is_hidden = self.metadata.get("is_visually_hidden_from_conversation")
        if not words or is_hidden or self.content.content_type in _SILENT_CONTENT:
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


class _ChatGptChat(Outside):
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

    def items(self, line: int, source: Source) -> Iterator[Item | Skip]:
        if self.mapping is None:
            yield source.skip(line, "not a ChatGPT conversation: it has no `mapping`")
            return
        time, said = self.create_time, []
        for key in _branch(self.mapping, self.current_node):
            if (message := self.mapping[key].message) and (body := message.body()):
                time = message.create_time or time
                said.append(_Said(key, time, body))
        yield from _turns("chatgpt", self.conversation_id or self.id, self.title, said, line, source)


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
