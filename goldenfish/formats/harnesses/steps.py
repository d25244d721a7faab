"""The steps of a session. Every harness's transcript, and every tool call that a hook is told of, becomes these.

What is marked private is taken out here, and so is the text that a command writes, so that nothing later can store it.
They are plain classes because importing `dataclasses` costs more than a quiet hook may spend.
"""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

from goldenfish.core.secrets import without_private
from goldenfish.formats import Json, as_list, as_object, as_objects, as_text, as_texts
from goldenfish.formats.harnesses.shell import CommandLine, without_written_text

# How the reason for a held call starts. A result that holds it is that of a call which never ran.
HOLD_OPENING = "goldenfish held this call once, so that you first read the rules below."

Outcome = Literal["passed", "failed", "never ran", "unknown"]

# For each harness: the tools that read a file, those that change one, and the argument that has the path.
_FILE_TOOLS = {
    "claude-code": (["Read"], ["Edit", "MultiEdit", "Write", "NotebookEdit"], "file_path"),
    "gemini": (["read_file"], ["replace", "write_file"], "file_path"),
    "cursor": ([], ["Write"], "file_path"),
    "opencode": (["read"], ["edit", "write"], "filePath"),
    "copilot": (["view", "Read"], ["create", "edit", "Write", "Edit"], "path"),
}
# The tools that are given the whole plan each time: the argument that has the list, and the key of an item's title.
_PLAN_TOOLS = {
    ("claude-code", "TodoWrite"): ("todos", "content"),
    ("codex", "update_plan"): ("plan", "step"),
    ("gemini", "write_todos"): ("todos", "description"),
    ("opencode", "todowrite"): ("todos", "content"),
}
_SHELL_TOOLS = frozenset(
    ("bash", "sh", "powershell", "shell", "run_shell_command", "exec_command", "shell_command", "local_shell", "")
)
_PLAN_STATUSES = {
    "pending": "pending",
    "blocked": "pending",
    "in_progress": "active",
    "completed": "done",
    "cancelled": "dropped",
    "deleted": "dropped",
}
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$"
# What a message's author did not write: the harness's context, and goldenfish's own.
_TAGS = (
    "goldenfish-memory|system-reminder|command-name|command-message|local-command-stdout|local-command-stderr|"
    "local-command-caveat|bash-stdout|bash-stderr|task-notification|ide_selection|ide_opened_file|"
    "user-prompt-submit-hook|environment_context|user_instructions|user_shell_command|turn_aborted|"
    "hook_context|session_context|loaded_context"
)
_OPENING = rf"(<|&lt;)({_TAGS})(>|&gt;)"
_THOUGHTS = ("thinking", "reasoning", "reasoning_text")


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
    # Only a tool's call has a result. A result whose call was not found has this place alone.
    result_place: Place | None = None

    @property
    def last_line(self) -> int:
        place = self.result_place or self.place
        return place.line if place else 0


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
    """The harness replaced the model's context with a summary, which is not kept."""


class Rewind(Step):
    """The user went back to an earlier point, and so took back these steps."""

    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps


class ToolUse(Step):
    """A call of a tool, and its result once that has come. A tool of no special kind gives this class itself."""

    # None where the harness does not say.
    passed: bool | None = None
    # A source that knows it sets it. Any other reader asks `outcomes.outcome_of`.
    outcome: Outcome | None = None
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

    @cached_property
    def line(self) -> CommandLine:
        return CommandLine(self.text)


class FileUse(ToolUse):
    """`paths` are as the model wrote them: absolute, or from the session's folder."""

    def __init__(self, tool: str, arguments: Any, paths: list[str]) -> None:
        super().__init__(tool, arguments)
        self.paths = [path for path in paths if path]


class Read(FileUse):
    """A file was opened."""


class Edit(FileUse):
    """Files were written, changed or deleted."""


class PlanItem:
    """One line of the harness's own plan. `key` is its id there, if it has one. What is left empty has not changed."""

    def __init__(
        self, key: str = "", title: str = "", status: str = "", description: str = "", after: Sequence[str] = ()
    ) -> None:
        self.key = key
        self.title = title
        self.status = status  # as a task has it
        self.description = description
        self.after = after


class PlanChange(ToolUse):
    """The model changed its plan. With `is_whole`, an item that is no longer listed has been given up."""

    def __init__(self, tool: str, arguments: Any, items: list[PlanItem], *, is_whole: bool) -> None:
        super().__init__(tool, arguments)
        self.items = items
        self.is_whole = is_whole


def tool_step(harness: str, tool: str, arguments: Any) -> ToolUse:
    """Make the step for a call of a tool. Outside any harness, only shells and patches are known."""
    given = as_object(arguments)
    reading, editing, path_key = _FILE_TOOLS.get(harness, ([], [], ""))
    path = as_text(given.get(path_key) or given.get("notebook_path"))
    if tool in reading:
        return Read(tool, arguments, [path])
    if tool in editing and harness == "copilot" and not path:  # it reports a patch under these names too
        return _common_tool("apply_patch", arguments)
    if tool in editing and (path or harness != "cursor"):  # Cursor's transcripts name the path in other ways
        return Edit(tool, arguments, [path])
    if (harness, tool) in _PLAN_TOOLS:
        list_key, title_key = _PLAN_TOOLS[harness, tool]
        items = [_plan_item("", item, title_key) for item in as_objects(given.get(list_key))]
        return PlanChange(tool, arguments, items, is_whole=isinstance(given.get(list_key), list))
    if harness == "claude-code" and tool in ("TaskCreate", "TaskUpdate"):
        return PlanChange(tool, arguments, _changed_tasks(given), is_whole=False)
    return _common_tool(tool, arguments)


def _changed_tasks(given: Json) -> list[PlanItem]:
    item = _plan_item(as_text(given.get("taskId")), given, "subject")
    item.description, item.after = as_text(given.get("description")), as_texts(as_list(given.get("addBlockedBy")))
    return [item, *(PlanItem(key, after=[item.key]) for key in as_texts(as_list(given.get("addBlocks"))))]


def _plan_item(key: str, given: Json, title_key: str) -> PlanItem:
    return PlanItem(key, as_text(given.get(title_key)), _PLAN_STATUSES.get(as_text(given.get("status")), ""))


def _common_tool(tool: str, arguments: Any) -> ToolUse:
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
    command = arguments.get("command", arguments.get("cmd")) if isinstance(arguments, dict) else as_text(arguments)
    if not isinstance(command, list):
        return as_text(command)
    words = [word for word in map(as_text, command) if word]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc", "-Command") else " ".join(words)


def parent_session(session: str | None) -> str:
    """A subagent's session counts with its parent's."""
    return (session or "").partition("-agent-")[0]


def unpacked(value: Any) -> Any:
    """Parse a string that holds JSON, as the arguments and results of tools often do. Anything else stays as it is."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def output_text(content: Any) -> str:
    """Join what a tool printed, which is a string or a list of blocks."""
    return without_injected("\n\n".join(filter(None, texts_in(content))))


def without_injected(text: str) -> str:
    if "<" not in text and "&lt;" not in text:
        return text.strip()
    pattern = re.compile(_OPENING)
    kept = []
    start = position = 0
    unclosed: set[str] = set()
    while opening := pattern.search(text, position):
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


def texts_in(content: Any) -> list[str]:
    blocks = content if isinstance(content, list) else [content]
    objects = (block if isinstance(block, dict) else {"text": block} for block in blocks)
    spoken = (block for block in objects if not block.get("thought") and block.get("type") not in _THOUGHTS)
    return [as_text(block.get("text") or block.get("refusal")) for block in spoken]
