"""What a hook is told, in the same terms for every harness."""

import re
from typing import TYPE_CHECKING, Any, Literal

from goldenfish.harnesses.loose_json import Json, as_object, as_text, unpacked

if TYPE_CHECKING:
    from goldenfish.harnesses.harness import Harness

# `command` comes before a shell command runs, and `tool` after any tool call. `turn` comes when the model has finished
# answering, and `compaction` just before one.
Moment = Literal["start", "prompt", "command", "tool", "turn", "compaction", "end"]

_LONGEST_ID = 200
_OUTPUT_KEYS = ("stdout", "stderr", "output", "aggregated_output", "llmContent", "error", "message", "text")
_EXIT_LINE = r"(?im)^(?:exit code:?|process exited with code) (-?\d{1,9})[ \t\r]*$\n?"


class Event:
    """One call of a hook. `moment` is None for an event that goldenfish has no use for.

    Inside a subagent, `session` is still the parent's, and `subagent` is the subagent's own id.
    """

    def __init__(self, harness: "Harness", payload: Json) -> None:
        self.harness = harness
        self.payload = payload
        self.name = self.text("hook_event_name")
        self.moment = harness.moments.get(self.name.lower())
        self.session = as_text(payload.get("conversation_id") or payload.get("session_id"))[:_LONGEST_ID] or "unnamed"
        self.subagent = self.text("agent_id")[:_LONGEST_ID]
        # Where the project may be, likeliest first.
        self.folders = [self.text("cwd")] if self.text("cwd") else []
        self.can_answer = True
        # Whether it came through the hooks that `setup --user` wrote, and not through the project's.
        self.is_users_hook = False
        # Whether the session began in another project, and how much of its transcript was said before it came here.
        self.is_visiting = False
        self.foreign_bytes = 0

    def text(self, key: str) -> str:
        value = self.payload.get(key)
        return value if isinstance(value, str) else ""


def command_outcome(response: Any) -> tuple[str, bool | None]:
    """Find what a command printed, and whether it passed, in the response of a shell tool of any usual shape."""
    if isinstance(response, str) and response.startswith("{") and isinstance(inner := unpacked(response), dict):
        response = inner if inner.keys() & {*_OUTPUT_KEYS, "exitCode"} else response
    facts = as_object(response) | as_object(as_object(response).get("metadata"))
    status = facts.get("exit_code", facts.get("exitCode", facts.get("exit")))
    output = _printed(response)
    if isinstance(status, int):
        return output.strip(), status == 0
    if "xit" not in output or not (statuses := re.findall(_EXIT_LINE, output)):
        return output.strip(), None
    return re.sub(_EXIT_LINE, "", output).strip().removeprefix("Output:").strip(), not any(map(int, statuses))


def _printed(value: Any) -> str:
    if isinstance(value, dict):
        value = [value.get(key) for key in _OUTPUT_KEYS]
    if isinstance(value, list):
        return "\n".join(filter(None, map(_printed, value)))
    return value if isinstance(value, str) else ""
