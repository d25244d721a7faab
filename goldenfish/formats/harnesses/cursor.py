"""Cursor. This follows its documents, and has not been tried in the program itself.

Its transcripts do not record their working folder, so no search for a project's earlier ones is made.
"""

import os
from collections.abc import Mapping
from typing import Any

from goldenfish.formats.harnesses.harness import Event, Harness, Hook, Installation
from goldenfish.formats.harnesses.reader import Reader
from goldenfish.formats.harnesses.steps import Edit, ToolUse
from goldenfish.formats.loose import Json, as_list, as_object, as_text


class CursorReader(Reader):
    needs_line_numbers = True

    def read(self, entry: Json) -> None:
        self.message({"role": entry.get("role"), **as_object(entry.get("message"))})


class Cursor(Harness):
    name = "cursor"
    program = "cursor"
    shell_variables = ("CURSOR_AGENT",)

    def event(self, payload: Json) -> Event:
        event = super().event(payload)
        event.folders += [root for root in as_list(payload.get("workspace_roots")) if root and isinstance(root, str)]
        event.can_answer = event.moment != "before_tool" and not event.name.endswith("Failure")
        return event

    def answer(self, event: Event, context: str) -> Json:
        return {"additional_context": context}

    def refusal(self, event: Event, reason: str) -> Json:
        return {"permission": "deny", "agent_message": reason, "user_message": reason.partition("\n")[0]}

    def tool_step(self, tool: str, arguments: Any) -> ToolUse:
        if tool == "Write" and (path := as_text(as_object(arguments).get("file_path"))):
            return Edit(tool, arguments, [path])
        return super().tool_step(tool, arguments)

    transcript_signs = ({"role", "message"},)

    def reader(self) -> Reader:
        return CursorReader(self.tool_step)

    signs = (".cursor", ".cursorrules")
    # Its prompt event cannot add context, so there is no `prompt_hook`.
    hooks = (
        Hook("sessionStart"),
        Hook("preCompact"),
        Hook("sessionEnd"),
        Hook("preToolUse", "Shell|Write"),
        Hook("postToolUse", "Shell"),
        Hook("postToolUseFailure", "Shell"),
        Hook("stop"),
    )
    hooks_header: Mapping[str, int] = {"version": 1}
    also_runs_hooks_of = "claude-code"
    mcp_files = (".cursor/mcp.json",)

    def in_project(self, *, mcp: bool) -> Installation:
        return Installation(".cursor/hooks.json", ["Cursor runs the hooks in a trusted workspace."])

    def for_user(self) -> Installation:
        return Installation("hooks.json", [])

    def user_folder(self, home: str, environment: Mapping[str, str]) -> str:
        return os.path.join(home, ".cursor")

    def hook_entry(self, hook: Hook, line: str) -> Json:
        return {"command": line, "timeout": hook.seconds}


HARNESS = Cursor()
