"""What is worth keeping of a conversation: people's and models' words, and a trimmed account of the tools."""

import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import Any, NamedTuple

import orjson

from goldenfish.importers.source import as_object, as_objects, as_text, as_texts, paragraphs
from goldenfish.records.values import Json

SPEECH_CHARACTERS = 50_000
OUTPUT_CHARACTERS = 2_000
CALL_CHARACTERS = 600

_INJECTED_TAGS = (
    "goldenfish-memory|system-reminder|command-name|command-message|local-command-stdout|local-command-stderr|"
    "local-command-caveat|bash-stdout|bash-stderr|task-notification|ide_selection|ide_opened_file|"
    "user-prompt-submit-hook|environment_context|user_instructions|user_shell_command|turn_aborted|"
    "hook_context|session_context"
)
_INJECTED_OPENING = re.compile(rf"(<|&lt;)({_INJECTED_TAGS})(>|&gt;)")
_INJECTED_MESSAGES = ("# AGENTS.md instructions", "<skill>", "[Request interrupted by user")
_KEY_MARK = "PRIVATE KEY-----"
_COMMAND_KEYS = ("command", "cmd")
_LAUNCHERS = frozenset(("uv", "uvx", "pipx", "poetry", "run", "python", "python3", "env", "exec", "time", "timeout"))
_SHELL_KEYWORDS = frozenset(("if", "then", "else", "do", "{", "!"))
_PROGRAMS = ("fish", "goldenfish", "fish.exe", "goldenfish.exe")


class Utterance(NamedTuple):
    """`part` tells the utterances of one message apart, whichever of the others are left out."""

    part: str
    role: str
    text: str
    name: str | None = None


class Dialogue:
    """Reads the messages of one conversation in order, remembering which tool calls were goldenfish's own."""

    def __init__(self) -> None:
        self._own_calls: set[str] = set()

    def message(self, message: Json) -> Iterator[Utterance]:
        """An OpenAI chat message, an OpenAI Responses item or an Anthropic message."""
        kind, role = as_text(message.get("type")), as_text(message.get("role")).lower()
        content = message.get("content")
        if kind.endswith("_call_output"):
            yield from self.result("0", message.get("call_id"), message.get("output"))
        elif kind.endswith("_call"):
            name = as_text(message.get("namespace")) + (as_text(message.get("name")) or kind.removesuffix("_call"))
            yield from self.call("0", message.get("call_id"), name, _arguments(message))
        elif role in ("tool", "function"):
            yield from self.result("0", message.get("tool_call_id") or message.get("name"), content)
        elif role in ("user", "assistant"):
            yield from speech("0", role, content or message.get("refusal"), as_text(message.get("name")) or None)
            yield from self._tool_blocks(as_objects(content))
            for index, call in enumerate(as_objects(message.get("tool_calls") or [message.get("function_call")]), 1):
                inner = as_object(call.get("function") or call.get("custom")) or call
                name = as_text(inner.get("name"))
                yield from self.call(f"c{index}", call.get("id") or name, name, _arguments(inner))

    def _tool_blocks(self, blocks: list[Json]) -> Iterator[Utterance]:
        for index, block in enumerate(blocks, 1):
            if block.get("type") in ("tool_use", "server_tool_use"):
                yield from self.call(str(index), block.get("id"), as_text(block.get("name")), block.get("input"))
            elif block.get("type") == "tool_result":
                yield from self.result(str(index), block.get("tool_use_id"), block.get("content"))

    def call(self, part: str, call_id: Any, name: str, arguments: Any) -> Iterator[Utterance]:
        command = _command(arguments)
        if "goldenfish" in name + as_text(as_object(arguments).get("server")) or _runs_goldenfish(command):
            self._own_calls.add(as_text(call_id))
            return
        self._own_calls.discard(as_text(call_id))
        detail = without_injected(command or (_compact(arguments) if arguments else ""))
        yield Utterance(part, "assistant", f"{name or 'tool'}: {trimmed(detail, CALL_CHARACTERS)}".removesuffix(": "))

    def result(self, part: str, call_id: Any, output: Any) -> Iterator[Utterance]:
        if as_text(call_id) in self._own_calls:
            return
        text = _compact(output) if isinstance(output, dict) else paragraphs(*_texts(output))
        if text := without_injected(text):
            yield Utterance(part, "tool", trimmed(text, OUTPUT_CHARACTERS))


def speech(part: str, role: str, content: Any, name: str | None = None) -> Iterator[Utterance]:
    texts = (without_injected(text) for text in _texts(content) if not text.startswith(_INJECTED_MESSAGES))
    if text := paragraphs(*map(_typed_part, texts)):
        yield Utterance(part, role, trimmed(text, SPEECH_CHARACTERS), name)


def _texts(content: Any) -> Iterator[str]:
    for block in content if isinstance(content, list) else [content]:
        if not isinstance(block, dict):
            yield as_text(block)
        elif not block.get("thought") and block.get("type") not in ("thinking", "reasoning", "reasoning_text"):
            yield as_text(block.get("text") or block.get("refusal"))


def _typed_part(text: str) -> str:
    """What the person typed, where a harness wrapped it in context of its own."""
    for tag in ("user_query", "command-args"):
        if text.startswith("<") and text.endswith(f"</{tag}>") and f"<{tag}>" in text:
            return text.partition(f"<{tag}>")[2].removesuffix(f"</{tag}>").strip()
    return text


def without_injected(text: str) -> str:
    kept = []
    start = position = 0
    unclosed: set[str] = set()
    while opening := _INJECTED_OPENING.search(text, position):
        position = opening.end()
        closing = f"{opening[1]}/{opening[2]}{opening[3]}"
        end = -1 if closing in unclosed else text.find(closing, position)
        if end < 0:
            unclosed.add(closing)
            # A tag that ends its line opens a block that was cut short. Any other is being talked about.
            if not text.startswith(("\n", "\r\n"), position):
                continue
        kept.append(text[start : opening.start()])
        start = position = len(text) if end < 0 else end + len(closing)
    return "".join([*kept, text[start:]]).strip()


def trimmed(text: str, limit: int) -> str:
    """The head and tail of a long text, cut between words so that no secret is halved before it is redacted."""
    if len(text) > limit and _KEY_MARK in text:  # half a private key would no longer be recognised as one
        above, *_, below = text.split(_KEY_MARK)
        text = f"{above.rpartition('-----')[0]}[private key left out]{below if text.count(_KEY_MARK) % 2 == 0 else ''}"
    if len(text) <= limit:
        return text
    head = text[: limit // 2].rsplit(None, 1)[0]
    tail = text[-limit // 2 :].split(None, 1)[-1]
    return f"{head}\n[… {len(text) - len(head) - len(tail)} characters left out …]\n{tail}"


def _arguments(call: Json) -> Any:
    arguments = call.get("arguments") or call.get("input") or call.get("action")
    try:
        return orjson.loads(arguments) if isinstance(arguments, str) else arguments
    except orjson.JSONDecodeError:
        return arguments


def _command(arguments: Any) -> str:
    if not isinstance(arguments, dict):
        return as_text(arguments)
    words = next((as_texts(arguments[key]) for key in _COMMAND_KEYS if key in arguments), [])
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc", "-Command") else " ".join(words)


def _compact(value: Any) -> str:
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:  # nested too deeply to be of any use
        return ""


def _runs_goldenfish(script: str) -> bool:
    if "fish" not in script:
        return False
    # Quotes separate too, since commands also arrive inside `sh -c "..."` and JavaScript wrappers.
    for command in re.split(r"""[;&|()\n`"']""", script):
        words = list(dropwhile(_precedes_a_program, command.split()))
        if words[1:] and words[0].replace("\\", "/").rpartition("/")[2] in _PROGRAMS and words[1].isalpha():
            return True
    return "mcp__goldenfish__" in script


def _precedes_a_program(word: str) -> bool:
    name = word.rpartition("/")[2]
    return name in _LAUNCHERS or word in _SHELL_KEYWORDS or "=" in word or word[0] == "-" or word.isdecimal()
