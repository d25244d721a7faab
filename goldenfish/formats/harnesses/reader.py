"""Reading a transcript's entries into steps. `transcripts` adds what is particular to each harness's format."""

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

import orjson

from goldenfish.core.limits import MEGABYTE
from goldenfish.core.text.decoding import to_utf8, without_half_characters
from goldenfish.formats import Json, as_object, as_objects, as_text
from goldenfish.formats.harnesses import size_of, steps
from goldenfish.formats.harnesses.steps import Command, Place, Reply, Request, Rewind, Step, ToolUse

_WHOLE_MESSAGES = ("# AGENTS.md instructions", "<skill>", "<task-notification>", "[Request interrupted by user")
# A harness, a hook or another agent writes these in the user's name: a notice, or a whole message in a tag.
_NOT_TYPED = (
    r"(?s)(?:Another Claude session sent|(?:\w+ )?hook feedback:|Operation stopped by hook|Caveat: The messages below"
    r"|This session is being continued from|System: Please continue|Here is .{0,30}editor context"
    r"|Warning: (?:apply_patch was|The maximum number of unified)).*"
    r"|(?:<([a-z]+[-_][\w-]+)[ >](?>.*?</\1>)\s*)+|<(?:teammate-message|hook_prompt)\b.*|</?image(?: name=[^>]*)?>"
)
# What an editor or a harness puts before and after the words that were typed.
_WRAPPERS = (
    r"(?s)\A# (?:Context from my IDE|Files mentioned|Selected text).*?## My request(?: for Codex)?:"
    r"|--- Content from referenced files ---.*"
    r"|<(teammate-message|hook_prompt|ide_\w+|system_reminder|current_datetime|attached_files)\b.*?</\1>"
)
_WORDS_IN_REFUSAL = (
    r"(?s)(?:The user (?:doesn't want|rejected)|Plan rejected).*?(?:the user said|the rejection|feedback):\s*"
    r"(.+?)(?:\s*Note: The user's next message.*|\s*The plan is stored at.*)?"
)
# A result belongs to its call, and that call may lie a little before the offset that a hook reads from.
_LOOK_BACK_BYTES = MEGABYTE // 2


class Reader:
    """Takes the entries of one transcript in order, and collects `steps`.

    A tool's result is added to the step of its call, so a step is final only when all has been read. This class
    itself reads chat messages: OpenAI's, the items of its Responses API, and Anthropic's.
    """

    harness = ""
    # Sets of keys, of which any one marks a line of the harness's transcripts.
    signs: tuple[set[str], ...] = ()
    # Whether entries may come with neither an id nor a time, so that only their line numbers tell repeats apart.
    needs_line_numbers = False

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.session = ""
        self.entry_id = ""
        self.time = ""
        # The session's working folder, where the transcript says.
        self.folder = ""
        self.calls: dict[str, ToolUse] = {}
        self.line = 0
        self._order = 0

    def feed(self, entry: Json, line: int) -> None:
        self.line, self.time = line, as_text(entry.get("timestamp"))
        self.read(entry)

    def read(self, entry: Json) -> None:
        self.message(entry)

    def message(self, message: Json) -> None:
        kind, role = as_text(message.get("type")), as_text(message.get("role")).lower()
        content = message.get("content")
        if kind.endswith("_call_output"):
            self.result("0", message.get("call_id"), message.get("output"))
        elif kind.endswith("_call"):
            tool = as_text(message.get("namespace")) + (as_text(message.get("name")) or kind.removesuffix("_call"))
            self.call("0", message.get("call_id"), tool, _arguments(message))
        elif role in ("tool", "function"):
            self.result("0", message.get("tool_call_id") or message.get("name"), content)
        elif role in ("user", "assistant"):
            self.speech("0", role, content or message.get("refusal"), as_text(message.get("name")) or None)
            self._anthropic_tools(as_objects(content))
            self._openai_tools(as_objects(message.get("tool_calls") or [message.get("function_call")]))

    def _anthropic_tools(self, blocks: list[Json]) -> None:
        for index, block in enumerate(blocks, 1):
            if block.get("type") in ("tool_use", "server_tool_use"):
                self.call(str(index), block.get("id"), as_text(block.get("name")), block.get("input"))
            elif block.get("type") == "tool_result":
                step = self.result(str(index), block.get("tool_use_id"), block.get("content"))
                step.passed = not block.get("is_error")
                if not step.passed:
                    self.refusal(f"{index}u", step)

    def _openai_tools(self, calls: list[Json]) -> None:
        for index, call in enumerate(calls, 1):
            inner = as_object(call.get("function") or call.get("custom")) or call
            tool = as_text(inner.get("name"))
            self.call(f"c{index}", call.get("id") or tool, tool, _arguments(inner))

    def speech(self, part: str, role: str, content: Any, speaker: str | None = None) -> None:
        text = spoken_text(content)
        if words := _own_words(content) if text and role == "user" and self.harness else text:
            step = Request(words, speaker) if role == "user" else Reply(words, speaker)
            step.raw_text = text
            self.add(part, step)

    def refusal(self, part: str, step: ToolUse) -> None:
        """Add the words that the user typed while refusing a call, if its result has any."""
        if found := re.fullmatch(_WORDS_IN_REFUSAL, step.output):
            request = Request(found[1])
            request.is_refusal = True
            self.add(part, request)

    def rewind(self, line: int) -> None:
        """Take back the steps from a line on, if the user had spoken there."""
        taken = [step for step in self.steps if step.place and step.place.line >= line and not isinstance(step, Rewind)]
        if any(isinstance(step, Request) for step in taken):
            self.steps = [step for step in self.steps if step not in taken]
            self.add("w", Rewind(taken))

    def call(self, part: str, call_id: Any, tool: str, arguments: Any) -> ToolUse:
        step = self.calls[as_text(call_id)] = steps.tool_step(self.harness, tool, arguments)
        if isinstance(step, Command):
            step.folder = posixpath.join(self.folder, step.folder)
        self.add(part, step)
        return step

    def result(self, part: str, call_id: Any, output: Any) -> ToolUse:
        """Add a result to the step of its call. A further result of one call is a step of its own."""
        step = self.calls.get(as_text(call_id))
        if not step or step.result_place:
            step = steps.tool_step(self.harness, step.tool, step.arguments) if step else ToolUse("", None)
            self.steps.append(step)
        step.output = steps.output_text(on_one_line(output) if isinstance(output, dict) else output)
        step.result_place = self._place(part)
        return step

    def add(self, part: str, step: Step) -> None:
        step.place = self._place(part)
        self.steps.append(step)

    def _place(self, part: str) -> Place:
        self._order += 1
        return Place(self.session, self.entry_id, part, self.time, self.line, self._order)


def _arguments(call: Json) -> Any:
    return steps.unpacked(call.get("arguments") or call.get("input") or call.get("action"))


class Reading(NamedTuple):
    """Steps, of which those placed before `first_new_line` were given before, and the offset to pass next time."""

    steps: list[Step]
    first_new_line: int
    offset: int
    # The byte at which each line that was read begins.
    line_starts: Mapping[int, int] = {}

    @property
    def new_steps(self) -> list[Step]:
        """The steps that were not given before, and the calls whose results were not."""
        return [step for step in self.steps if step.last_line >= self.first_new_line]


def bytes_to_read(path: str, offset: int) -> int:
    """Measure the work of `read_from`. An offset past the end means that the file was replaced, and is read anew."""
    size = size_of(path)
    if size == offset:
        return 0
    return size - max(0, offset - _LOOK_BACK_BYTES) if offset < size else size


def read_from(path: str, offset: int, reader: Reader) -> Reading:
    """Read the complete lines from a byte offset on. A missing file has no steps."""
    if not bytes_to_read(path, offset):
        return Reading([], 0, offset)
    offset = offset if 0 <= offset <= size_of(path) else 0
    start = max(0, offset - _LOOK_BACK_BYTES)
    with open(path, "rb") as stream:
        if start:
            _feed(reader, stream.readline(), 0)  # the header names the session
        first_new_line = first_line = 1 + (_count_lines(stream, start) if reader.needs_line_numbers else 0)
        position, line_starts = stream.seek(start), {}
        for number, line in enumerate(stream, first_line):
            if not line.endswith(b"\n"):
                break
            _feed(reader, to_utf8(line) if position == 0 else line, number)
            line_starts[number] = position
            position += len(line)
            if position <= offset:
                first_new_line = number + 1
    return Reading(reader.steps, first_new_line, max(position, offset), line_starts)


def _feed(reader: Reader, line: bytes, number: int) -> None:
    with suppress(orjson.JSONDecodeError):
        reader.feed(as_object(orjson.loads(without_half_characters(line))), number)


def _count_lines(stream: BinaryIO, end: int) -> int:
    stream.seek(0)
    return sum(stream.read(min(MEGABYTE, end - start)).count(b"\n") for start in range(0, end, MEGABYTE))


def spoken_text(content: Any) -> str:
    """Join what was really said in a message's content, which is a string or a list of blocks."""
    texts = (steps.without_injected(text) for text in steps.texts_in(content) if not text.startswith(_WHOLE_MESSAGES))
    return "\n\n".join(filter(None, map(_typed_part, texts)))


def _typed_part(text: str) -> str:
    """Find what the person typed, where a harness wrapped it in context of its own."""
    for tag in ("user_query", "command-args"):
        if text.startswith("<") and f"</{tag}>" in (rest := text.partition(f"<{tag}>")[2]):
            return rest.rpartition(f"</{tag}>")[0].strip()
    return text


def _own_words(content: Any) -> str:
    """Join what a person typed in a harness's user message."""
    texts = (spoken_text(text) for text in steps.texts_in(content))
    typed = (re.sub(_WRAPPERS, "", text).strip() for text in texts if not re.fullmatch(_NOT_TYPED, text))
    return "\n\n".join(filter(None, typed))


def on_one_line(value: Any) -> str:
    """Write a value as compact JSON. One that is nested too deeply to be of any use gives nothing."""
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        return ""
