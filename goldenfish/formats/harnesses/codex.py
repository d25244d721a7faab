"""OpenAI's Codex CLI. It calls a transcript a rollout."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from goldenfish.formats.harnesses import APPROVED_COMMANDS
from goldenfish.formats.harnesses.harness import (
    APPROVED_TOOLS,
    PASSED_VARIABLES,
    Event,
    Harness,
    Headless,
    Hook,
    Installation,
    ProjectFiles,
    command_outcome,
    end_of,
    home_without_instructions,
    mentions,
)
from goldenfish.formats.harnesses.reader import Reader
from goldenfish.formats.harnesses.steps import Command, Compaction, Edit, Reply, Request, ToolUse, unpacked, whole_plan
from goldenfish.formats.loose import Json, as_list, as_object, as_text

if TYPE_CHECKING:
    from goldenfish.core.caller import Caller
    from goldenfish.formats.harnesses.history import Search, Transcript

# The model writes JavaScript for `exec`, which calls the real tools, and polls it with `wait`.
_SCRIPT_TOOLS = ("exec", "wait")
_SCRIPTED_COMMAND = r"""["']?\bcmd["']?\s*:\s*("(?:\\.|[^"\\])*+")"""
_OUTPUT_HEADER = r"(?:Chunk ID|Exit code|Script \w+|Wall time)\b.*\n(?:.+\n){0,5}?Output:\s*"
# A command's line lies this near to the rollout's end, besides its output, which JSON may make six times as long.
_TAIL_BYTES = 256 * 1024
_MOST_BYTES_A_CHARACTER = 6
_SEEN_BY_CALL = rb'_call",.*"sampled_through_sequence":(\d+)'
_ROLLOUTS = ("sessions/*/*/*/rollout-*", "sessions/rollout-*", "archived_sessions/rollout-*")
_FEATURES_WITH_TOOLS = (
    *("hooks", "shell_tool", "unified_exec", "view_image", "apps", "plugins", "browser_use", "computer_use"),
    *("image_generation", "multi_agent", "multi_agent_v2", "goals", "memories", "sleep_tool", "tool_suggest"),
)
_SETTINGS_FOR_NO_TOOLS = ("web_search=disabled", "agents.enabled=false", "approval_policy=never", "notify=[]")
_SETTINGS_FOR_NO_INSTRUCTIONS = (
    'developer_instructions=""',
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
)
_NOTES = [
    "Codex skips the hooks until you trust them with /hooks.",
    "Reading and the everyday writes now run without asking, and outside the sandbox, so that they can write to the "
    "store from a subfolder. Any other goldenfish command stays in the sandbox.",
]


class CodexReader(Reader):
    """A rollout says most things twice. Speech comes from its response items, and what scripts did from its events."""

    needs_line_numbers = True
    _records_what_scripts_do = False

    def read(self, entry: Json) -> None:
        kind, payload = entry.get("type"), as_object(entry.get("payload"))
        if as_object(entry.get("metadata")).get("inherited_user_message"):
            return  # a subagent's rollout opens with a copy of its parent's
        if kind in ("session_meta", "turn_context"):
            self.folder = as_text(payload.get("cwd")) or self.folder
        if kind == "session_meta" or "type" not in entry:
            # A fork repeats its parent's header after its own.
            self.session = self.session or as_text((payload or entry).get("id"))
            self._records_what_scripts_do |= payload.get("history_mode") == "paginated"
        elif kind == "response_item":
            self._response_item(payload)
        elif kind == "event_msg" and payload.get("type") == "item_completed":
            self._completed_item(as_object(payload.get("item")))
        elif kind == "event_msg" and payload.get("type") == "thread_rolled_back":
            self._roll_back(payload.get("num_turns"))
        elif kind == "compacted":
            self._compaction(as_text(payload.get("message")))
        elif not payload:  # early files have no wrapper
            self._response_item(entry)

    def _roll_back(self, turns: Any) -> None:
        starts = [step.place.line for step in self.steps if isinstance(step, Request) and step.place]
        if starts and isinstance(turns, int) and turns > 0:
            self.rewind(starts[-turns:][0])

    def _compaction(self, summary: str) -> None:
        """The summary has just been written as a reply too."""
        if self.steps and isinstance(last := self.steps[-1], Reply) and summary.endswith(last.text):
            self.steps.pop()
        self.add("0", Compaction(summary))

    def _response_item(self, item: Json) -> None:
        call_id, kind = as_text(item.get("call_id")), as_text(item.get("type"))
        if kind.endswith("_call") and item.get("name") in _SCRIPT_TOOLS:
            self._script(item, call_id)
        elif not kind.endswith("_call_output"):
            self.message(item)
        elif call_id in self.calls or not self._records_what_scripts_do:
            self._unframe(self.result("0", call_id, item.get("output")))

    def _script(self, item: Json, call_id: str) -> None:
        if self._records_what_scripts_do:
            return
        if commands := re.findall(_SCRIPTED_COMMAND, as_text(item.get("input"))):
            self.call("0", call_id, "shell", "\n".join(as_text(unpacked(command)) for command in commands))
        else:
            self.message(item)

    def _unframe(self, step: ToolUse) -> None:
        """Take Codex's account of a command off its output."""
        step.framed_output = step.raw_output
        header = re.match(_OUTPUT_HEADER, step.output)
        body = step.output[header.end() :] if header else step.output
        passed = command_outcome(header[0])[1] if header else None
        if body.startswith("{") and "output" in as_object(unpacked(body)):
            body, passed = command_outcome(body)
        step.output = body
        if passed is not None:
            step.passed = passed
        elif header and isinstance(step, Command) and step.passed is None:
            step.is_in_background = "running" in header[0]

    def _completed_item(self, item: Json) -> None:
        call_id = self.entry_id = as_text(item.get("id"))
        passed = item.get("status") == "completed" and not item.get("exit_code")
        if call_id in self.calls:  # the model called this tool itself, and a response item has it
            self.calls[call_id].passed = passed
        elif item.get("type") == "CommandExecution":
            folder = as_text(item.get("cwd")).removeprefix("file://")
            self.call("c", call_id, "shell", {"command": item.get("command"), "cwd": folder})
            self.result("r", call_id, item.get("aggregated_output")).passed = passed
        elif item.get("type") == "FileChange":
            paths = list(as_object(item.get("changes")))
            edit = Edit("apply_patch", " ".join(paths), paths)
            edit.passed = passed
            self.add("c", edit)
        elif item.get("type") == "McpToolCall":
            self.call("c", call_id, f"mcp__{item.get('server')}__{item.get('tool')}", item.get("arguments"))
            self.result("r", call_id, as_object(item.get("result")).get("content")).passed = passed
        if item.get("status") == "declined" and call_id in self.calls:
            self.calls[call_id].outcome = "never ran"
        self.entry_id = ""


class Codex(Harness):
    name = "codex"
    program = "codex"
    session_variable = "CODEX_SESSION_ID"
    shell_variables = ("CODEX_THREAD_ID",)

    def tool_step(self, tool: str, arguments: Any) -> ToolUse:
        if tool == "update_plan":
            return whole_plan(tool, arguments, "plan", "step")
        return super().tool_step(tool, arguments)

    def tool_use(self, event: Event) -> ToolUse:
        """The event is the same for a success and a failure, but the rollout already has the exit status."""
        step = super().tool_use(event)
        if isinstance(step, Command) and event.moment == "after_tool" and (call_id := event.text("tool_use_id")):
            reach = _TAIL_BYTES + _MOST_BYTES_A_CHARACTER * len(step.output)
            status = _exit_status(event.text("transcript_path"), call_id, reach)
            if status is not None:
                step.passed = status == 0
        return step

    def reply_of(self, event: Event) -> str:
        """The calls of one reply say how much of the history the model had seen."""
        return b"".join(re.findall(_SEEN_BY_CALL, end_of(event.text("transcript_path")))[-1:]).decode()

    transcript_signs = ({"type", "payload"}, {"record_type"}, {"id", "timestamp", "instructions"})

    def reader(self) -> Reader:
        return CodexReader(self.tool_step)

    def earlier_transcripts(self, search: "Search") -> Iterator["Transcript"]:
        folder = self.user_folder(search.home, search.environment)
        paths = [path for pattern in _ROLLOUTS for path in search.paths(folder, pattern)]
        if compressed := sum(path.endswith(".zst") for path in paths):
            search.warn(f"{compressed} compressed rollouts in {folder} were not read; `unzstd` unpacks them")
        for path in (path for path in paths if path.endswith(".jsonl")):
            with search.reading(path):
                opening = search.opening_entry(path, lambda entry: entry.get("type") == "session_meta")
                header = as_object(opening.get("payload"))
                git = as_object(header.get("git"))
                commit, remote = as_text(git.get("commit_hash")), as_text(git.get("repository_url"))
                if worktree := search.worktree_of(header.get("cwd"), commit, remote):
                    is_subagent = bool(header.get("parent_thread_id")) or "subagent" in as_object(header.get("source"))
                    yield search.transcript_in(path, worktree, opening.get("timestamp"), is_subagent=is_subagent)

    def headless(self, role: str, folder: str, caller: "Caller") -> Headless:
        """No one switch turns its tools off. Settings are used, as `--disable` refuses a name that a version lacks."""
        user_folder = self.user_folder(caller.home, caller.environment)
        # The key of a setting is split at every dot, so the servers' names go into its value.
        servers = ", ".join(
            f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in _mcp_servers(user_folder)
        )
        settings = [
            *(f"features.{feature}=false" for feature in _FEATURES_WITH_TOOLS),
            f"mcp_servers={{{servers}}}",
            *_SETTINGS_FOR_NO_TOOLS,
            *_SETTINGS_FOR_NO_INSTRUCTIONS,
            f"model_instructions_file={os.path.join(folder, 'role.md')}",
        ]
        options = [word for setting in settings for word in ("--config", setting)]
        alone = ["--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"]
        variables: dict[str, str | None] = {}
        if mentions(os.path.join(user_folder, "auth.json"), "access_token"):
            variables["CODEX_API_KEY"] = None  # it would be used in place of the login
        if links := home_without_instructions(user_folder, "home"):
            variables["CODEX_HOME"] = os.path.join(folder, "home")
        return Headless(["codex", "exec", *alone, *options, "-"], variables, {"role.md": role}, links)

    signs = (".codex",)
    plugins_file = "config.toml"
    # Codex asks for trust again when a hook changes, so further tools have an entry of their own.
    hooks = (
        Hook("SessionStart"),
        Hook("PreCompact"),
        Hook("SessionEnd", seconds=3),
        Hook("PostToolUse", "Bash"),
        Hook("PostToolUse", "apply_patch|update_plan"),
        Hook("PreToolUse", "Bash"),
        Hook("PreToolUse", "apply_patch"),
        Hook("Stop"),
        Hook("SubagentStop"),
    )
    prompt_hook = Hook("UserPromptSubmit")
    instruction_files = ("AGENTS.override.md", "AGENTS.md")
    longest_instructions = 32 * 1024
    mcp_files = (".codex/config.toml",)
    mcp_key = "mcp_servers"
    mcp_server: Mapping[str, Any] = {
        "command": "goldenfish",
        "args": ["mcp"],
        "env_vars": list(PASSED_VARIABLES),
        "tools": {
            **{tool: {"approval_mode": "approve"} for tool in APPROVED_TOOLS},
            "forget": {"approval_mode": "prompt"},
        },
    }
    # `required = true` would make it wait too, but would stop Codex for a teammate who has no goldenfish.
    mcp_settings: Mapping[str, int] = {"mcp_optional_startup_grace_ms": 10_000}

    def in_project(self, *, mcp: bool) -> Installation:
        return Installation(".codex/hooks.json", _NOTES, own_files={".codex/rules/goldenfish.rules": _rules()})

    def for_user(self) -> Installation:
        return Installation("hooks.json", _NOTES, own_files={"rules/goldenfish.rules": _rules()})

    def user_folder(self, home: str, environment: Mapping[str, str]) -> str:
        return environment.get("CODEX_HOME") or os.path.join(home, ".codex")

    def instruction_blocks(self, files: ProjectFiles) -> dict[str, str]:
        """It reads only the first of these that has any text. An override that git ignores is one person's own."""
        name = next((name for name in self.files_with_instructions(files) if files.own_text(name).strip()), "AGENTS.md")
        return dict.fromkeys([name, "AGENTS.md"] if files.is_ignored(name) else [name], files.protocol)

    def files_with_instructions(self, files: ProjectFiles) -> list[str]:
        settings = files.settings("config.toml", is_users=True) | files.settings(self.mcp_files[0])
        fallbacks = map(as_text, as_list(settings.get("project_doc_fallback_filenames")))
        return [*self.instruction_files, *(name for name in fallbacks if name.lower().endswith(".md"))]


def _exit_status(rollout: str, call_id: str, reach: int) -> int | None:
    """Look for a command's exit status in the last `reach` bytes of a rollout."""
    wanted = call_id.encode(errors="replace")
    for line in reversed(end_of(rollout, reach).split(b"\n")):
        if wanted in line:
            entry = as_object(unpacked(line.decode(errors="replace")))
            item = as_object(as_object(entry.get("payload")).get("item"))
            if item.get("id") == call_id and isinstance(status := item.get("exit_code"), int):
                return status
    return None


def _mcp_servers(user_folder: str) -> list[str]:
    """Name the servers in the user's config."""
    import tomllib

    path = os.path.join(user_folder, "config.toml")
    if not os.path.exists(path):
        return []
    with open(path, encoding="utf-8-sig") as file:
        return list(as_object(tomllib.loads(file.read()).get("mcp_servers")))


def _rules() -> str:
    patterns = (json.dumps(["goldenfish", *command.split()]) for command in APPROVED_COMMANDS)
    rules = "".join(f'prefix_rule(pattern = {pattern}, decision = "allow")\n' for pattern in patterns)
    return f"# Written by `goldenfish setup`, which replaces this file.\n{rules}"


HARNESS = Codex()
