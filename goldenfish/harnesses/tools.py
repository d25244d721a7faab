"""The shapes that the tools of several harnesses have in common."""

import re
from typing import Any

from goldenfish.harnesses.loose_json import as_object, as_objects, as_text
from goldenfish.harnesses.steps import Command, Edit, PlanChange, PlanItem, PlanStatus, ToolUse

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
