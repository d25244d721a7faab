"""The `conversations.json` of a ChatGPT export. A conversation is a tree, of which the branch last shown is read."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.time import parse_when, seconds, stamp
from goldenfish.core.records.values import Json
from goldenfish.core.text.jsonl import Line
from goldenfish.formats.chats import BESIDE_CONVERSATIONS, WRAPPERS, Conversation, Said, speech, tool_call, tool_result
from goldenfish.formats.items import Item, Skip
from goldenfish.formats.outside import LeftOut, NullAsEmpty, Outside, Several, Text, read_objects
from goldenfish.formats.source import Source, as_object, as_text, paragraphs

_ROLES = ("user", "assistant", "tool", "system")
# The model's thoughts, custom instructions, and pictures of a screen.
_SILENT_CONTENT = ("thoughts", "reasoning_recap", "user_editable_context", "model_editable_context", "computer_output")
_CONTENT_BOOKKEEPING = """
    language response_format_name summary assets tether_id url domain title name snippet ref_id crawl_date pub_date
    pub_timestamp crawl_timestamp
"""
_CONVERSATION_BOOKKEEPING = """
    update_time moderation_results plugin_ids conversation_template_id gizmo_id gizmo_type is_archived is_starred
    safe_urls blocked_urls default_model_slug conversation_origin is_read_only voice async_status disabled_tool_ids
    is_do_not_remember memory_scope context_scopes sugar_item_id sugar_item_visible pinned_time is_study_mode owner
    is_temporary_chat workspace_id atlas_mode_enabled
"""
# A citation is spelled between characters of private use, or in older exports as 【4†source】.
_CITATION = re.compile("\ue200(?:file)?cite[^\ue200\ue201]*+\ue201|【[\\d:]++†[^【】]*+】|[\ue203\ue204\ue206]")
# As seconds this would be past the year 5000, so it is in milliseconds.
_MOST_SECONDS = 1e11


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    return read_objects(lines, source, lambda _: _Conversation, WRAPPERS, BESIDE_CONVERSATIONS)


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
    bookkeeping = frozenset(["metadata"])
    role: Text = ""
    name: Text = ""

    def unknown_fields(self) -> Iterator[str]:
        yield from super().unknown_fields()
        if self.role.lower() not in _ROLES:
            yield f"role={self.role}"


class _Content(Outside):
    bookkeeping = frozenset(_CONTENT_BOOKKEEPING.split())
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


class _Message(Outside):
    bookkeeping = frozenset(("id", "update_time", "status", "end_turn", "weight", "channel"))
    author: Annotated[_Author, NullAsEmpty] = _Author()
    content: Annotated[_Content, NullAsEmpty] = _Content()
    create_time: _Time = ""
    recipient: Text = ""
    metadata: Annotated[Json, NullAsEmpty] = Field(default_factory=dict)

    def body(self) -> Json | None:
        role, words = self.author.role.lower(), self.content.words
        if not words or self.metadata.get("is_visually_hidden_from_conversation"):
            return None
        if role == "tool":
            return tool_result(self.author.name, words)
        if role == "assistant" and self.recipient not in ("", "all"):
            return tool_call(self.recipient, {"command": words})
        return speech(role, words)


class _Node(Outside):
    bookkeeping = frozenset(("id", "children"))
    message: _Message | None = None
    parent: Text = ""


class _Conversation(Conversation):
    service = "chatgpt"
    bookkeeping = frozenset(_CONVERSATION_BOOKKEEPING.split())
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

    def said(self) -> Iterator[Said]:
        if self.mapping is None:
            raise LeftOut("not a ChatGPT conversation: it has no `mapping`")
        time = self.create_time
        for key in _branch(self.mapping, self.current_node):
            if (message := self.mapping[key].message) and (body := message.body()):
                time = message.create_time or time
                yield Said(key, time, body)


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
