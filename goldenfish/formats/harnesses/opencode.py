"""OpenCode. It has plugins in place of hooks, and ours, `opencode.js`, turns what it sees into the usual events.

There is no transcript file, so an event that ends a turn brings the new `messages` with it.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

from goldenfish.formats.harnesses.harness import Event, Harness, Installation, ProjectFiles
from goldenfish.formats.harnesses.reader import Reader, spoken_text
from goldenfish.formats.harnesses.steps import Command, Compaction, Edit, Read, ToolUse, unpacked, whole_plan
from goldenfish.formats.loose import Json, as_object, as_objects, as_text

if TYPE_CHECKING:
    from goldenfish.core.text.jsonl import Line
    from goldenfish.formats.harnesses.history import Search, Transcript


_PLUGIN = "plugins/goldenfish.js"
_NOTES = ["OpenCode loads the plugin from its next session. It runs commands without asking, unless you set it to ask."]

_SESSIONS = "SELECT id, directory, parent_id, CAST(time_created AS INTEGER) / 1000.0 FROM session"
_SIGNATURE = "SELECT coalesce(max(time_updated), 0), count(*) FROM part WHERE session_id = ?"
_PARTS = """
    SELECT message.id, message.data, part.id, part.data FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""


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
                if state["status"] == "error":
                    self.refusal("u", step)
                    if isinstance(step, Command):  # one that runs is completed, whatever its status
                        step.outcome = "never ran"


class OpenCode(Harness):
    name = "opencode"
    program = "opencode"
    session_variable = "GOLDENFISH_SESSION_ID"  # the plugin sets it
    shell_variables = ("OPENCODE",)

    def event(self, payload: Json) -> Event:
        event = super().event(payload)
        event.can_answer = event.moment != "before_tool"
        return event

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
        data = search.environment.get("XDG_DATA_HOME") or os.path.join(search.home, ".local", "share")
        for database in search.paths(data, "opencode/opencode*.db"):
            with search.reading(database):
                yield from _transcripts_in(database, search)

    signs = (".opencode", "opencode.json", "opencode.jsonc")
    allows_comments = True
    instruction_files = ("AGENTS.md", "CLAUDE.md")
    mcp_files = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
    mcp_key = "mcp"
    mcp_server: Mapping[str, Any] = {"type": "local", "command": ["goldenfish", "mcp"]}

    def in_project(self, *, mcp: bool) -> Installation:
        return Installation(f".opencode/{_PLUGIN}", _NOTES, own_files={f".opencode/{_PLUGIN}": _plugin()})

    def for_user(self) -> Installation:
        return Installation(_PLUGIN, _NOTES, own_files={_PLUGIN: _plugin()})

    def user_folder(self, home: str, environment: Mapping[str, str]) -> str:
        return os.path.join(environment.get("XDG_CONFIG_HOME") or os.path.join(home, ".config"), "opencode")

    def instruction_blocks(self, files: ProjectFiles) -> dict[str, str]:
        """It reads CLAUDE.md only while there is no AGENTS.md, so a new one must not hide that."""
        has_only_claudes = files.own_text("CLAUDE.md") and not files.text("AGENTS.md")
        return {"CLAUDE.md" if has_only_claudes else "AGENTS.md": files.protocol}


def _plugin() -> str:
    with open(os.path.join(os.path.dirname(__file__), "opencode.js"), encoding="utf-8") as file:
        return file.read()


def _stamp(milliseconds: Any) -> str:
    try:
        return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat()
    except (TypeError, ValueError, OverflowError, OSError):
        return ""


def _transcripts_in(database: str, search: "Search") -> Iterator["Transcript"]:
    from goldenfish.formats.harnesses.history import Transcript

    for id, folder, parent, started_at in _rows(database, _SESSIONS):
        if worktree := search.worktree_of(folder):
            (signature,) = _rows(database, _SIGNATURE, id)
            lines = partial(_messages, database, id)
            yield Transcript(f"{database}:{id}", worktree, started_at or 0, signature, bool(parent), lines)


def _messages(database: str, session: str) -> Iterator["Line"]:
    """Give each message as the plugin would send it. The database keeps the ids apart from the rest."""
    from goldenfish.core.text.jsonl import Line

    by_message = groupby(_rows(database, _PARTS, session), key=lambda row: row[:2])
    for number, ((id, data), rows) in enumerate(by_message, 1):
        info = as_object(unpacked(data)) | {"id": id, "sessionID": session}
        parts = [as_object(unpacked(part)) | {"id": part_id} for _, _, part_id, part in rows]
        yield Line(number, b"", {"info": info, "parts": parts})


def _rows(database: str, query: str, *values: str) -> list[Any]:
    """It only reads. Raises ValueError for a database that is damaged, or laid out in another way."""
    import sqlite3
    from pathlib import Path

    address = f"{Path(os.path.abspath(database)).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            return connection.execute(query, values).fetchall()
    except sqlite3.Error as error:
        raise ValueError(str(error)) from None


HARNESS = OpenCode()
