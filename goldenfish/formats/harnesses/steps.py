"""The steps of a session. Every harness's transcript, and every tool call that a hook is told of, becomes these.

What is marked private is taken out here, and so is the text that a command writes, so that nothing later can store it.
They are plain classes because importing `dataclasses` costs more than a quiet hook may spend.
"""

import json
import re
from typing import Any, Literal, NamedTuple

from goldenfish.core.secrets import without_private
from goldenfish.formats.harnesses.shell import without_written_text
from goldenfish.formats.loose import as_object, as_objects, as_text

# How the reason for a held call starts. A result that holds it is that of a call which never ran.
HOLD_OPENING = "goldenfish held this call once, so that you first read the rules below."

PlanStatus = Literal["pending", "active", "done", "dropped"]
Outcome = Literal["passed", "failed", "never ran", "unknown"]


class Place:
    """Where something stands in its transcript, which is what names it when it is stored.

    `entry` is the id of its message, where the harness gives one, and `part` tells the pieces of one message apart.
    `order` counts up through the transcript.
    """

    def __init__(self, session: str, entry: str, part: str, time: str, line: int, order: int) -> None:
        self.session = session
        self.entry = entry
        self.part = part
        self.time = time
        self.line = line
        self.order = order


class Step:
    """One thing that happened. A step that came from a hook's event, and not from a transcript, has no place."""

    place: Place | None = None


class Speech(Step):
    """Words, without whatever the harness or goldenfish had added to them. `speaker` is a name, if one was given."""

    def __init__(self, text: str, speaker: str | None = None) -> None:
        self.text = without_private(text)
        self.raw_text = text  # only for making ids
        self.speaker = speaker


class Request(Speech):
    """What the user said."""

    # Whether it was typed while refusing one of the agent's calls.
    is_refusal = False


class Reply(Speech):
    """What the model said."""


class Compaction(Step):
    """The harness replaced the model's context with a summary."""

    def __init__(self, summary: str) -> None:
        self.summary = without_private(summary)


class Rewind(Step):
    """The user went back to an earlier point, and so took back these steps."""

    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps


class ToolUse(Step):
    """A call of a tool, and its result once that has come. A tool of no special kind gives this class itself.

    `passed` is None where the harness does not say. A result whose call was not found has a `result_place` alone.
    """

    passed: bool | None = None
    # Set only by a source that knows it. Ask `outcomes.outcome_of`.
    outcome: Outcome | None = None
    result_place: Place | None = None
    # Only for making ids: the output with what is private, and also with the harness's framing, where it had some.
    raw_output = framed_output = _output = ""

    def __init__(self, tool: str, arguments: Any) -> None:
        self.tool = tool
        self.arguments = arguments

    @property
    def output(self) -> str:
        return self._output

    @output.setter
    def output(self, text: str) -> None:
        self.raw_output, self._output = text, without_private(text, even_unclosed=False)


class Command(ToolUse):
    """A shell command. `passed` goes by its exit status, which a pipe may have hidden: see `outcomes`."""

    def __init__(self, tool: str, arguments: Any, text: str) -> None:
        super().__init__(tool, arguments)
        self.text = without_private(without_written_text(text))
        given = as_object(arguments)
        # Where it was started, as far as that is known.
        self.folder = as_text(given.get("workdir") or given.get("dir_path") or given.get("cwd"))
        self.is_in_background = bool(given.get("run_in_background") or given.get("is_background"))


class FileUse(ToolUse):
    """`paths` are as the model wrote them: absolute, or from the session's folder."""

    def __init__(self, tool: str, arguments: Any, paths: list[str]) -> None:
        super().__init__(tool, arguments)
        self.paths = [path for path in paths if path]


class Read(FileUse):
    """A file was opened."""


class Edit(FileUse):
    """Files were written, changed or deleted."""


class PlanItem(NamedTuple):
    """One line of the harness's own plan. `key` is its id there, if it has one. What is left empty has not changed."""

    key: str = ""
    title: str = ""
    status: PlanStatus | None = None
    description: str = ""
    after: tuple[str, ...] = ()


class PlanChange(ToolUse):
    """The model changed its plan. With `is_whole`, an item that is no longer listed has been given up."""

    def __init__(self, tool: str, arguments: Any, items: list[PlanItem], *, is_whole: bool) -> None:
        super().__init__(tool, arguments)
        self.items = items
        self.is_whole = is_whole


def unpacked(value: Any) -> Any:
    """Parse a string that holds JSON, as the arguments and results of tools often do. Anything else stays as it is."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value


def on_one_line(value: Any) -> str:
    """Write a value as compact JSON. One that is nested too deeply to be of any use gives nothing."""
    import orjson

    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        return ""


# The shapes that the tools of several harnesses have in common.


_SHELL_TOOLS = frozenset(
    ("bash", "sh", "powershell", "shell", "run_shell_command", "exec_command", "shell_command", "local_shell", "")
)
_PLAN_STATUSES: dict[str, PlanStatus] = {
    "pending": "pending",
    "blocked": "pending",
    "in_progress": "active",
    "completed": "done",
    "cancelled": "dropped",
    "deleted": "dropped",
}
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$"


def common_tool(tool: str, arguments: Any) -> ToolUse:
    """Make the step for a shell or a patch, or else for a tool of no special kind."""
    command, is_shell = command_in(arguments), tool.lower() in _SHELL_TOOLS
    if is_shell and not command.startswith("apply_patch "):
        return Command(tool, arguments, command)
    if is_shell or tool == "apply_patch":
        patch = command or as_text(as_object(arguments).get("patchText"))
        return Edit(tool, arguments, [path.strip() for path in re.findall(_PATCHED_FILE, patch)])
    return ToolUse(tool, arguments)


def command_in(arguments: Any) -> str:
    """Find the command line in a tool's arguments, without any `bash -lc` around it. It is empty if there is none."""
    if not isinstance(arguments, dict):
        return as_text(arguments)
    command = arguments.get("command", arguments.get("cmd"))
    if not isinstance(command, list):
        return as_text(command)
    words = [word for word in map(as_text, command) if word]
    if len(words) == 3 and words[1] in ("-c", "-lc", "-Command"):
        return words[2]
    return " ".join(words)


def whole_plan(tool: str, arguments: Any, list_key: str, title_key: str) -> PlanChange:
    """Make the step for a plan tool that is given the whole list each time."""
    listed = as_object(arguments).get(list_key)
    items = [
        PlanItem(title=as_text(item.get(title_key)), status=plan_status(item.get("status")))
        for item in as_objects(listed)
    ]
    return PlanChange(tool, arguments, items, is_whole=isinstance(listed, list))


def plan_status(word: Any) -> PlanStatus | None:
    return _PLAN_STATUSES.get(as_text(word))
