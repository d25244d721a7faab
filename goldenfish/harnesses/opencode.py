"""OpenCode. It has plugins in place of hooks, and ours, `opencode.js`, turns what it sees into the usual events.

There is no transcript file, so an event that ends a turn brings the new `messages` with it.
"""

import os
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from goldenfish.harnesses.harness import Harness, Installation
from goldenfish.harnesses.injected import spoken_text
from goldenfish.harnesses.loose_json import Json, as_object, as_objects, as_text
from goldenfish.harnesses.reader import Reader
from goldenfish.harnesses.steps import Compaction, Edit, Read, ToolUse
from goldenfish.harnesses.tools import whole_plan

if TYPE_CHECKING:
    from goldenfish.harnesses.history import Search, Transcript

_PLUGIN = "plugins/goldenfish.js"
_NOTES = ["OpenCode loads the plugin from its next session. It runs commands without asking, unless you set it to ask."]


class OpenCodeReader(Reader):
    """Reads messages, each an `info` and its `parts`, alone or as `opencode export` lists them."""

    def read(self, entry: Json) -> None:
        for message in as_objects(entry.get("messages")) or [entry]:
            info, parts = as_object(message.get("info")), as_objects(message.get("parts"))
            self.session = as_text(info.get("sessionID")) or self.session
            self.time = _stamp(as_object(info.get("time")).get("created"))
            if info.get("summary") is True:
                self.entry_id = as_text(info.get("id"))
                self.add("0", Compaction(spoken_text(parts)))
                continue
            for part in parts:
                self._part(as_text(info.get("role")), part)

    def _part(self, role: str, part: Json) -> None:
        self.entry_id = as_text(part.get("id"))
        if part.get("type") == "text" and not part.get("synthetic"):
            self.speech("0", role, part.get("text"))
        elif part.get("type") == "tool":
            state = as_object(part.get("state"))
            step = self.call("c", self.entry_id, as_text(part.get("tool")), state.get("input"))
            if state.get("status") in ("completed", "error"):
                self.result("r", self.entry_id, state.get("output") or state.get("error"))
                step.passed = state["status"] == "completed" and not as_object(state.get("metadata")).get("exit")


class OpenCode(Harness):
    name = "opencode"
    program = "opencode"
    session_variable = "GOLDENFISH_SESSION_ID"  # the plugin sets it
    shell_variables = ("OPENCODE",)

    def tool_step(self, tool: str, arguments: Any) -> ToolUse:
        path = as_text(as_object(arguments).get("filePath"))
        match tool:
            case "read":
                return Read(tool, arguments, [path])
            case "edit" | "write":
                return Edit(tool, arguments, [path])
            case "todowrite":
                return whole_plan(tool, arguments, "todos", "content")
        return super().tool_step(tool, arguments)

    transcript_signs = ({"info", "parts"}, {"info", "messages"})

    def reader(self) -> Reader:
        return OpenCodeReader(self.tool_step)

    def earlier_transcripts(self, search: "Search") -> Iterator["Transcript"]:
        from goldenfish.harnesses.opencode_database import transcripts_in

        data = search.environment.get("XDG_DATA_HOME") or os.path.join(search.home, ".local", "share")
        for database in search.paths(data, "opencode/opencode*.db"):
            with search.reading(database):
                yield from transcripts_in(database, search)

    allows_comments = True
    instruction_files = ("AGENTS.md",)
    mcp_file = "opencode.json"
    mcp_key = "mcp"
    mcp_server: Mapping[str, Any] = {"type": "local", "command": ["goldenfish", "mcp"]}

    def in_project(self, *, mcp: bool) -> Installation:
        return Installation(f".opencode/{_PLUGIN}", _NOTES, own_files={f".opencode/{_PLUGIN}": _plugin()})

    def for_user(self) -> Installation:
        return Installation(_PLUGIN, _NOTES, own_files={_PLUGIN: _plugin()})

    def user_folder(self, home: str, environment: Mapping[str, str]) -> str:
        return os.path.join(environment.get("XDG_CONFIG_HOME") or os.path.join(home, ".config"), "opencode")


def _plugin() -> str:
    with open(os.path.join(os.path.dirname(__file__), "opencode.js"), encoding="utf-8") as file:
        return file.read()


def _stamp(milliseconds: Any) -> str:
    try:
        return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat()
    except (TypeError, ValueError, OverflowError, OSError):
        return ""


HARNESS = OpenCode()
