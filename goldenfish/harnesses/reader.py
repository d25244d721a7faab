"""Reading a transcript's entries into steps. A harness's own reader adds what is particular to its format."""

from collections.abc import Callable
from typing import Any

from goldenfish.harnesses.injected import output_text, spoken_text
from goldenfish.harnesses.loose_json import Json, as_object, as_objects, as_text, on_one_line, unpacked
from goldenfish.harnesses.steps import Place, Reply, Request, Step, ToolUse
from goldenfish.harnesses.tools import common_tool


class Reader:
    """Takes the entries of one transcript in order, and collects `steps`.

    A tool's result is added to the step of its call, so a step is final only when all has been read. This class
    itself reads chat messages: OpenAI's, the items of its Responses API, and Anthropic's.
    """

    # Whether entries may come with neither an id nor a time, so that only their line numbers tell repeats apart.
    needs_line_numbers = False

    def __init__(self, tool_step: Callable[[str, Any], ToolUse] = common_tool) -> None:
        self.steps: list[Step] = []
        self.session = ""
        self.entry_id = ""
        self.time = ""
        self.calls: dict[str, ToolUse] = {}
        self._tool_step = tool_step
        self._line = 0
        self._order = 0

    def feed(self, entry: Json, line: int) -> None:
        self._line, self.time = line, as_text(entry.get("timestamp"))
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

    def _openai_tools(self, calls: list[Json]) -> None:
        for index, call in enumerate(calls, 1):
            inner = as_object(call.get("function") or call.get("custom")) or call
            tool = as_text(inner.get("name"))
            self.call(f"c{index}", call.get("id") or tool, tool, _arguments(inner))

    def speech(self, part: str, role: str, content: Any, speaker: str | None = None) -> None:
        if text := spoken_text(content):
            self.add(part, Request(text, speaker) if role == "user" else Reply(text, speaker))

    def call(self, part: str, call_id: Any, tool: str, arguments: Any) -> ToolUse:
        step = self.calls[as_text(call_id)] = self._tool_step(tool, arguments)
        self.add(part, step)
        return step

    def result(self, part: str, call_id: Any, output: Any) -> ToolUse:
        """Add a result to the step of its call. A further result of one call is a step of its own."""
        step = self.calls.get(as_text(call_id))
        if not step or step.result_place:
            step = self._tool_step(step.tool, step.arguments) if step else ToolUse("", None)
            self.steps.append(step)
        step.output = output_text(on_one_line(output) if isinstance(output, dict) else output)
        step.result_place = self._place(part)
        return step

    def add(self, part: str, step: Step) -> None:
        step.place = self._place(part)
        self.steps.append(step)

    def _place(self, part: str) -> Place:
        self._order += 1
        return Place(self.session, self.entry_id, part, self.time, self._line, self._order)


def _arguments(call: Json) -> Any:
    return unpacked(call.get("arguments") or call.get("input") or call.get("action"))
