"""OpenAI and Anthropic `messages`: an array, a request that holds one, or a conversation a line."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import ValidationError

from goldenfish.core.records.ids import short_hash
from goldenfish.core.text.jsonl import Line
from goldenfish.formats.dialogue import utterances_of
from goldenfish.formats.harnesses.reader import Reader
from goldenfish.formats.outside import Outside, Text, warn_of_unknown
from goldenfish.formats.source import Item, Skip, Source

# The Responses API's calls and results have no role.
_ROLES = ("", "system", "developer", "user", "assistant", "tool", "function")
# Blocks that hold words or tools, and those that are left out on purpose: the model's thoughts.
_KNOWN_BLOCKS = (
    *("", "text", "input_text", "output_text", "refusal", "tool_use", "server_tool_use", "tool_result"),
    *("thinking", "redacted_thinking", "reasoning", "reasoning_text"),
)
# The APIs' own bookkeeping, which says nothing of the conversation.
_BOOKKEEPING = """
    id index status model usage stop_reason stop_sequence cache_control signature thinking summary encrypted_content
    annotations citations logprobs weight
"""
_LONGEST_ROLE = 40


class _Call(Outside):
    """A call's tool and what it is given. OpenAI puts them one level down, under `function` or `custom`."""

    bookkeeping = _BOOKKEEPING

    type: Text = ""
    name: Text = ""
    arguments: Any = None
    input: Any = None
    function: "_Call | None" = None
    custom: "_Call | None" = None


class _Block(Outside):
    bookkeeping = _BOOKKEEPING

    type: Text = ""
    text: Text = ""
    refusal: Text = ""
    name: Text = ""
    input: Any = None
    tool_use_id: Text = ""
    content: Any = None
    is_error: bool | None = None

    def unknown_fields(self) -> Iterator[str]:
        if self.type not in _KNOWN_BLOCKS and not self.text:
            yield self.type
        elif self.type != "redacted_thinking":
            yield from super().unknown_fields()


class _Message(Outside):
    bookkeeping = _BOOKKEEPING

    role: Text = ""
    type: Text = ""
    name: Text = ""
    content: str | _Block | list[str | _Block | None] | None = None
    refusal: Text = ""
    tool_calls: list[_Call] | None = None
    function_call: _Call | None = None
    tool_call_id: Text = ""
    created_at: Any = None
    timestamp: Any = None
    # The Responses API's items.
    call_id: Text = ""
    namespace: Text = ""
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None

    def unknown_fields(self) -> Iterator[str]:
        if isinstance(self.content, _Block) and self.role in ("tool", "function"):
            return  # a tool's answer may be any object, and is kept whole
        yield from super().unknown_fields()

    @property
    def time(self) -> str:
        given = self.created_at or self.timestamp
        return given.strip() if isinstance(given, str) else ""


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    file = _File(source)
    loose: list[tuple[int, Any]] = []
    for number, _, value, problem in lines:
        whole = value.get("messages") if isinstance(value, dict) else value
        if isinstance(whole, list):
            yield from file.conversation([(number, message) for message in whole])
        elif isinstance(value, dict) and ("role" in value or "type" in value):
            loose.append((number, value))
        else:
            yield source.skip(number, problem or "not a message: it has no `role`")
    yield from file.conversation(loose)
    warn_of_unknown(source, file.unknown)


class _File:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._openings: Counter[str] = Counter()
        self.unknown: set[str] = set()

    def conversation(self, messages: list[tuple[int, Any]]) -> Iterator[Item | Skip]:
        """Read messages, each given with its line."""
        reader, times = Reader(), {}
        yield from (self._source.skip(line, "not a message") for line, each in messages if not isinstance(each, dict))
        messages = [(line, each) for line, each in messages if isinstance(each, dict)]
        for index, (line, message) in enumerate(messages):
            try:
                times[index] = self._checked(message).time
            except ValueError as error:
                yield self._source.skip(line, str(error))
            else:
                reader.feed(message, index)
        session = ""
        for place, role, text, name, (_, source) in utterances_of(reader.steps):
            session = session or self._session_named_by(source)
            if not text:
                continue
            turn = {"kind": "turn", "text": text, "role": role, "name": name, "session": session}
            ref = f"messages:{session}:{place.line}:{short_hash([place.part, source])}"
            yield self._source.item(messages[place.line][0], {**turn, "created_at": times[place.line], "ref": ref})

    def _checked(self, body: dict[str, Any]) -> _Message:
        """Raises ValueError, with the reason, for a message that cannot be read."""
        try:
            message = _Message.model_validate(body)
        except ValidationError as error:
            raise ValueError(f"its `{error.errors()[0]['loc'][0]}` is of no shape that a message has") from None
        if (role := message.role.lower()) not in _ROLES:
            raise ValueError(f"unknown role {role[:_LONGEST_ROLE]!r}: use user, assistant or tool")
        self.unknown.update(message.unknown_fields())
        return message

    def _session_named_by(self, opening: str) -> str:
        """The opening stays as a conversation grows, and differs when the file is used for another."""
        self._openings[opening] += 1
        return f"{self._source.stem}-{short_hash([self._source.key, opening, self._openings[opening]])}"
