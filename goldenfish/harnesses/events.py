"""What each harness sends to a hook, and what it accepts back."""

import os
import re
from contextlib import suppress
from typing import Any, Literal

import orjson

from goldenfish.records.values import Json, Value

Moment = Literal["start", "checkpoint", "end", "command", "prompt"]

HARNESSES = ("claude-code", "codex", "gemini", "cursor")
_MOMENTS: dict[str, Moment] = {
    "sessionstart": "start",
    "precompact": "checkpoint",
    "precompress": "checkpoint",
    "sessionend": "end",
    "posttoolusefailure": "command",
    "posttooluse": "command",
    "aftertool": "command",
    "userpromptsubmit": "prompt",
    "beforeagent": "prompt",
}
_SHELL_TOOLS = ("bash", "powershell", "shell", "run_shell_command", "")
_OUTPUT_KEYS = ("stdout", "stderr", "output", "aggregated_output", "llmContent", "error", "message", "text")
_EXIT_LINE = r"(?im)^(?:exit code:?|process exited with code) (-?\d+)\s*$"
_OUR_COMMAND = r"(?:^|[\s;&|(/])(?:golden)?fish (?:recall|show|list|context|learn|task|export)\b"


class Event(Value):
    harness: str
    name: str
    moment: Moment | None
    session: str
    payload: Json

    def text(self, key: str) -> str:
        return value if isinstance(value := self.payload.get(key), str) else ""

    @property
    def folders(self) -> list[str]:
        """Where the project may be, likeliest first."""
        roots = self.payload.get("workspace_roots")
        named = [self.text("cwd"), *(roots if isinstance(roots, list) else [])]
        named = [folder for folder in named if folder and isinstance(folder, str)] or [os.getcwd()]
        return [*named, *filter(None, [os.environ.get("CLAUDE_PROJECT_DIR")])]

    @property
    def can_answer(self) -> bool:
        return (self.harness, self.name) != ("cursor", "postToolUseFailure")

    def answer(self, context: str) -> Json:
        if self.harness == "cursor":
            return {"additional_context": context}
        return {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": context}}

    def failure_output(self) -> str:
        """What a failed shell command printed. Empty for a success, another tool, or one of our own commands."""
        tool_input = self.payload.get("tool_input")
        command = str(tool_input.get("command", "")) if isinstance(tool_input, dict) else ""
        is_ours = "fish " in command and re.search(_OUR_COMMAND, command)
        if self.text("tool_name").lower() not in _SHELL_TOOLS or self.payload.get("is_interrupt") or is_ours:
            return ""
        if self.name.endswith("Failure"):
            output = self.text("error") or self.text("error_message")
        elif self.harness == "claude-code":  # there, this event is for successes
            return ""
        else:
            output = _output_unless_success(self.payload.get("tool_response", self.payload.get("tool_output")))
        return re.sub(_EXIT_LINE, "", output).strip().removeprefix("Output:").strip()


def read_event(harness: str, data: bytes) -> Event:
    payload = orjson.loads(data.decode(errors="replace"))
    if not isinstance(payload, dict):
        raise ValueError("the event is not a JSON object")
    name = str(payload.get("hook_event_name"))
    session = str(payload.get("conversation_id") or payload.get("session_id") or "unnamed")[:200]
    # Cursor also runs Claude Code's hooks, with its own payloads.
    harness = "cursor" if "cursor_version" in payload else harness
    return Event(harness=harness, name=name, moment=_MOMENTS.get(name.lower()), session=session, payload=payload)


def _output_unless_success(response: Any) -> str:
    """Where a harness does not give the exit status, only a match with a stored error can tell a failure."""
    if isinstance(response, str) and response.startswith("{"):
        with suppress(orjson.JSONDecodeError):
            response = orjson.loads(response)
    if isinstance(response, dict):
        metadata = response.get("metadata")
        facts = response | (metadata if isinstance(metadata, dict) else {})
        if facts.get("exit_code", facts.get("exitCode")) == 0:
            return ""
    output = _texts(response)
    statuses = re.findall(_EXIT_LINE, output)
    return "" if statuses and not any(map(int, statuses)) else output


def _texts(value: Any) -> str:
    if isinstance(value, dict):
        value = [value.get(key) for key in _OUTPUT_KEYS]
    return (
        "\n".join(filter(None, map(_texts, value)))
        if isinstance(value, list)
        else value
        if isinstance(value, str)
        else ""
    )
