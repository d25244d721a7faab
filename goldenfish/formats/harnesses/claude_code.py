"""Claude Code."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from goldenfish.formats.harnesses import APPROVED_COMMANDS, harness_named
from goldenfish.formats.harnesses.harness import (
    APPROVED_TOOLS,
    ASKING_OPTIONS,
    Event,
    Harness,
    Headless,
    Hook,
    Installation,
    ListItems,
    ProjectFiles,
    end_of,
    imports_agents,
    mentions,
)
from goldenfish.formats.harnesses.reader import Reader, spoken_text
from goldenfish.formats.harnesses.steps import (
    Compaction,
    Edit,
    PlanChange,
    PlanItem,
    Read,
    Request,
    ToolUse,
    plan_status,
    unpacked,
    whole_plan,
)
from goldenfish.formats.loose import Json, as_list, as_object, as_objects, as_text

if TYPE_CHECKING:
    from goldenfish.core.caller import Caller
    from goldenfish.formats.harnesses.history import Search, Transcript

_SETTINGS = ".claude/settings.json"
# Claude Code loads a plugin that lies among the user's skills, with no marketplace to install it from.
_PLUGIN = "skills/goldenfish"
_WORKTREE_TOOLS = "EnterWorktree|ExitWorktree"
_SHELL_RULES = [f"Bash(goldenfish {command} *)" for command in APPROVED_COMMANDS]
_ASKING_RULES = [f"Bash({command} * {option}*)" for command, option in ASKING_OPTIONS]
_APPROVED = "Reading and the everyday writes now run without asking. Any other goldenfish command still asks."


class ClaudeCodeReader(Reader):
    """Each entry names its parent. After a rewind, the next request has a parent that had a child already."""

    def __init__(self, tool_step: Callable[[str, Any], ToolUse]) -> None:
        super().__init__(tool_step)
        self._first_children: dict[tuple[str, str], tuple[str, int]] = {}

    def read(self, entry: Json) -> None:
        self.entry_id, self.folder = as_text(entry.get("uuid")), as_text(entry.get("cwd")) or self.folder
        self._follow_session(entry)
        message, attachment = as_object(entry.get("message")), as_object(entry.get("attachment"))
        self._follow_parent(entry, message)
        if entry.get("isCompactSummary"):
            self.add("0", Compaction(spoken_text(message.get("content"))))
        elif entry.get("isApiErrorMessage") or _is_from_a_program(entry) or _is_from_a_program(attachment):
            return
        elif entry.get("type") in ("user", "assistant"):
            self.message({"role": entry["type"], **message})
        elif attachment.get("type") == "queued_command":
            self.speech("0", "user", attachment.get("prompt"))

    def _follow_parent(self, entry: Json, message: Json) -> None:
        if "parentUuid" not in entry or entry.get("isSidechain") or entry.get("logicalParentUuid"):
            return
        parent = as_text(entry.get("sessionId")), as_text(entry["parentUuid"])
        child, line = self._first_children.setdefault(parent, (self.entry_id, self.line))
        is_typed = entry.get("type") == "user" and not entry.get("isCompactSummary") and not _is_from_a_program(entry)
        if (
            child != self.entry_id
            and len(self._first_children) > 1
            and is_typed
            and spoken_text(message.get("content"))
        ):
            self.rewind(line)

    def _follow_session(self, entry: Json) -> None:
        """A fork copies its parent's lines under its own id. They stay the parent's, so that they are stored once."""
        session = as_text(entry.get("sessionId"))
        if not session:
            return
        if entry.get("isSidechain") and (subagent := as_text(entry.get("agentId"))):
            self.session = f"{session}-agent-{subagent}"
        elif parent := as_text(as_object(entry.get("forkedFrom")).get("sessionId")):
            self.session = parent
        elif entry.get("type") == "assistant":
            # Only the model's lines say where they were first written, and so speak for the requests before them.
            self.session = as_text(entry.get("requestSessionId")) or session
            for step in reversed(self.steps):
                if not isinstance(step, Request) or not step.place:
                    break
                step.place.session = self.session
        elif "toolUseResult" not in entry or not self.session:
            self.session = session


class ClaudeCode(Harness):
    name = "claude-code"
    program = "claude"
    session_variable = "CLAUDE_CODE_SESSION_ID"
    shell_variables = ("CLAUDECODE",)

    def event(self, payload: Json) -> Event:
        if "cursor_version" in payload:  # Cursor also runs these hooks, with its own payloads
            return harness_named("cursor").event(payload)
        # And so does Copilot CLI, from whose shell Claude Code itself may have been started.
        if "COPILOT_CLI" in os.environ and ("timestamp" in payload or "CLAUDECODE" not in os.environ):
            return harness_named("copilot").event(payload)
        event = super().event(payload)
        if event.moment == "after_tool" and event.text("tool_name") in _WORKTREE_TOOLS.split("|"):
            event.moment = "turn"  # which notes where the session is now, for the MCP server to follow it
        return event

    def tool_step(self, tool: str, arguments: Any) -> ToolUse:
        given = as_object(arguments)
        match tool:
            case "Read":
                return Read(tool, arguments, [as_text(given.get("file_path"))])
            case "Edit" | "MultiEdit" | "Write" | "NotebookEdit":
                return Edit(tool, arguments, [as_text(given.get("file_path") or given.get("notebook_path"))])
            case "TodoWrite":
                return whole_plan(tool, arguments, "todos", "content")
            case "TaskCreate" | "TaskUpdate":
                item = PlanItem(
                    key=as_text(given.get("taskId")),
                    title=as_text(given.get("subject")),
                    status=plan_status(given.get("status")),
                    description=as_text(given.get("description")),
                    after=tuple(map(as_text, as_list(given.get("addBlockedBy")))),
                )
                blocked = [PlanItem(as_text(key), after=(item.key,)) for key in as_list(given.get("addBlocks"))]
                return PlanChange(tool, arguments, [item, *blocked], is_whole=False)
        return super().tool_step(tool, arguments)

    def tool_use(self, event: Event) -> ToolUse:
        step = super().tool_use(event)
        if isinstance(step, PlanChange) and step.tool == "TaskCreate":  # the new task's id is in the response
            created = as_object(as_object(event.payload.get("tool_response")).get("task"))
            step.items = [step.items[0]._replace(key=as_text(created.get("id")))]
        return step

    def outcome(self, event: Event) -> tuple[str, bool | None]:
        return super().outcome(event)[0], True  # a failure has an event of its own

    def reply_of(self, event: Event) -> str:
        """A reply is known by its first call. One that is not in the transcript yet is taken to be the first."""
        transcript, call = event.text("transcript_path"), event.text("tool_use_id")
        if event.subagent:
            transcript = os.path.join(self.subagent_folder(transcript, ""), f"agent-{event.subagent}.jsonl")
        first_calls: dict[str, str] = {}
        for line in [line for line in end_of(transcript).split(b"\n") if b'"tool_use"' in line]:
            message = as_object(as_object(unpacked(line.decode(errors="replace"))).get("message"))
            for id in (as_text(block.get("id")) for block in as_objects(message.get("content")) if "id" in block):
                first = first_calls.setdefault(as_text(message.get("id")) or id, id)
                if id == call:
                    return first
        return call

    def memory_folders(self, projects: list[str], environment: Mapping[str, str]) -> list[str]:
        folder = os.path.join(self.user_folder(os.path.expanduser("~"), environment), "projects")
        return [os.path.join(folder, re.sub("[^A-Za-z0-9]", "-", project), "memory") for project in projects]

    transcript_signs = ({"type", "message", "uuid"}, {"type", "sessionId"}, {"type", "leafUuid"})

    def reader(self) -> Reader:
        return ClaudeCodeReader(self.tool_step)

    def subagent_folder(self, transcript: str, session: str) -> str:
        return os.path.join(os.path.splitext(transcript)[0], "subagents")

    def earlier_transcripts(self, search: "Search") -> Iterator["Transcript"]:
        """A project's folder is named for its path, but `/a/b-c` and `/a/b/c` get one name. So each file is asked."""
        for path in search.paths(self.user_folder(search.home, search.environment), "projects/*/*.jsonl"):
            with search.reading(path):
                opening = search.opening_entry(path, lambda entry: entry.get("cwd"))
                if worktree := search.worktree_of(opening.get("cwd")):
                    start = opening.get("timestamp")
                    yield search.transcript_in(path, worktree, start, is_subagent=bool(opening.get("isSidechain")))
                    for each in self.subagent_transcripts(path, ""):
                        with search.reading(each):
                            yield search.transcript_in(each, worktree, start, is_subagent=True)

    def headless(self, role: str, folder: str, caller: "Caller") -> Headless:
        """`--bare` would turn hooks off too, but would not use the user's login."""
        alone = ["--safe-mode", "--strict-mcp-config", "--no-session-persistence", "--tools", ""]
        command = ["claude", "--print", *alone, "--model", "haiku", "--system-prompt", role]
        # With `--print`, a key in the environment is used in place of the login, and nobody is asked.
        if "ANTHROPIC_API_KEY" not in caller.environment or not self._has_login(caller):
            return Headless(command)
        if caller.environment.get("ANTHROPIC_BASE_URL"):
            caller.warn("the extractor uses ANTHROPIC_API_KEY and not your login, because ANTHROPIC_BASE_URL is set")
            return Headless(command)
        return Headless(command, {"ANTHROPIC_API_KEY": None})

    def _has_login(self, caller: "Caller") -> bool:
        environment = caller.environment
        return (
            "CLAUDE_CODE_OAUTH_TOKEN" in environment
            or os.path.exists(os.path.join(self.user_folder(caller.home, environment), ".credentials.json"))
            or mentions(
                os.path.join(environment.get("CLAUDE_CONFIG_DIR") or caller.home, ".claude.json"), "oauthAccount"
            )
        )

    signs = (".claude", "CLAUDE.md")
    plugins_file = "settings.json"
    hooks = (
        Hook("SessionStart"),
        Hook("PreCompact"),
        Hook("SessionEnd"),
        Hook("PostToolUseFailure", "Bash|PowerShell"),
        Hook("PostToolUse", "Bash|PowerShell|Read|Edit|MultiEdit|Write|NotebookEdit|TodoWrite|TaskCreate|TaskUpdate"),
        Hook("PreToolUse", "Bash|PowerShell"),
        Hook("PreToolUse", "Edit|MultiEdit|Write|NotebookEdit"),
        Hook("PostToolUse", _WORKTREE_TOOLS),
        Hook("Stop"),
        Hook("SubagentStart"),
        Hook("SubagentStop"),
    )
    prompt_hook = Hook("UserPromptSubmit")
    instruction_files = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
    mcp_files = (".mcp.json",)
    # Without `alwaysLoad`, Claude Code neither waits for the server nor shows its tools until they are searched for.
    mcp_server: Mapping[str, Any] = {**Harness.mcp_server, "alwaysLoad": True}

    def in_project(self, *, mcp: bool) -> Installation:
        tool_rules = [f"mcp__goldenfish__{tool}" for tool in APPROVED_TOOLS] if mcp else []
        lists = (
            ListItems(_SETTINGS, ("permissions", "allow"), _SHELL_RULES + tool_rules),
            ListItems(_SETTINGS, ("permissions", "ask"), _ASKING_RULES),
            ListItems(_SETTINGS, ("enabledMcpjsonServers",), ["goldenfish"] if mcp else []),
        )
        notes = [
            "Claude Code runs the hooks from its next session, once the folder is trusted.",
            "Started in a subfolder, it loads no project hooks: `goldenfish setup claude-code --user` covers that.",
            _APPROVED,
        ]
        return Installation(_SETTINGS, notes, lists=lists)

    def for_user(self) -> Installation:
        manifest = {"name": "goldenfish", "version": "1.0.0", "description": "Project memory for coding agents."}
        return Installation(
            f"{_PLUGIN}/hooks/hooks.json",
            ["Claude Code loads the plugin from its next session.", _APPROVED],
            own_files={f"{_PLUGIN}/.claude-plugin/plugin.json": json.dumps(manifest, indent=2) + "\n"},
            lists=(
                ListItems("settings.json", ("permissions", "allow"), _SHELL_RULES),
                ListItems("settings.json", ("permissions", "ask"), _ASKING_RULES),
            ),
        )

    def user_folder(self, home: str, environment: Mapping[str, str]) -> str:
        return environment.get("CLAUDE_CONFIG_DIR") or os.path.join(home, ".claude")

    def instruction_blocks(self, files: ProjectFiles) -> dict[str, str]:
        name = next((name for name in ("CLAUDE.md", ".claude/CLAUDE.md") if files.own_text(name)), "CLAUDE.md")
        if files.is_ignored(name) and not files.is_ignored(".claude/CLAUDE.md") and not files.own_text("AGENTS.md"):
            return {".claude/CLAUDE.md": files.protocol}  # which is read too, and which the teammates will get
        own_text = files.own_text(name)
        if files.real_name(name) == files.real_name("AGENTS.md") or imports_agents(own_text):
            return {"AGENTS.md": files.protocol}
        # Older releases read only CLAUDE.md; newer ones read AGENTS.md until a CLAUDE.md appears. An import suits both.
        if files.own_text("AGENTS.md") and (not own_text or imports_agents(files.text(name))):
            return {name: "@AGENTS.md", "AGENTS.md": files.protocol}
        return {name: files.protocol}


def _is_from_a_program(entry: Json) -> bool:
    """Whether the harness marks a message in the user's name as its own, a task's or another agent's."""
    sender = as_object(entry.get("origin")).get("kind", "human")
    return bool(entry.get("isMeta")) or sender != "human" or entry.get("commandMode", "prompt") != "prompt"


HARNESS = ClaudeCode()
