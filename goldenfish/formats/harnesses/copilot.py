"""GitHub Copilot CLI. It also runs Claude Code's hooks, and gives them Claude Code's names for events and tools."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from goldenfish.formats.harnesses import APPROVED_COMMANDS
from goldenfish.formats.harnesses.harness import (
    APPROVED_TOOLS,
    ASKING_OPTIONS,
    Event,
    Harness,
    Hook,
    Installation,
    ProjectFiles,
    line_without_git,
)
from goldenfish.formats.harnesses.reader import Reader
from goldenfish.formats.harnesses.steps import Compaction, Edit, Read, ToolUse, unpacked
from goldenfish.formats.loose import Json, as_object, as_objects, as_text

if TYPE_CHECKING:
    from goldenfish.formats.harnesses.history import Search, Transcript

_HOOKS = "hooks/goldenfish.json"
_APPROVED = "Its hook lets reading and the everyday writes run without asking. Any other goldenfish command still asks."
# Its own payloads do not name their event. The first of these fields that one has tells it.
_EVENTS = {
    "tool_result": "PostToolUse",
    "error": "PostToolUseFailure",
    "tool_name": "PreToolUse",
    "stop_reason": "Stop",
    "agent_name": "SubagentStart",
    "source": "SessionStart",
    "prompt": "UserPromptSubmit",
    "trigger": "PreCompact",
    "reason": "SessionEnd",
}
_EXIT_LINE = r"\n?<[^<>\n]*\bexit code (-?\d+)>\s*\Z"
_HOOKS_WORDS = r'(?s)\s*Tool "[\w-]+" \w+\. Additional guidance from \w+ hooks:.*'
# One command of plain and quoted words, in which the shell expands nothing.
_PLAIN_COMMAND = r"""(?:[\w@%+=:,./ -]|'[^']*'|"[^"$`\\!]*")++"""


class CopilotReader(Reader):
    """A subagent's lines are mixed in with its parent's."""

    _own_session = ""

    def read(self, entry: Json) -> None:
        kind, data, subagent = entry.get("type"), as_object(entry.get("data")), as_text(entry.get("agentId"))
        if kind == "session.start":
            self._own_session = as_text(data.get("sessionId"))
        self.session = f"{self._own_session}-agent-{subagent}" if subagent else self._own_session
        self.entry_id = as_text(entry.get("id"))
        if kind == "user.message" and not subagent and data.get("source") in (None, "user"):
            self.speech("0", "user", data.get("content"))
        elif kind == "assistant.message":
            self.speech("0", "assistant", data.get("content"))
            for index, call in enumerate(as_objects(data.get("toolRequests")), 1):
                self.call(f"c{index}", call.get("toolCallId"), as_text(call.get("name")), call.get("arguments"))
        elif kind == "tool.execution_complete":
            self._complete(data)
        elif kind == "session.compaction_complete" and data.get("success") and not subagent:
            self.add("0", Compaction(as_text(data.get("summaryContent"))))

    def _complete(self, data: Json) -> None:
        report = as_object(data.get("result")).get("content") or as_object(data.get("error")).get("message")
        output, passed = _shell_outcome(re.sub(_HOOKS_WORDS, "", as_text(report)))
        step = self.result("0", data.get("toolCallId"), output)
        if isinstance(status := as_object(data.get("shellExecution")).get("exitCode"), int):
            passed = status == 0
        is_done = data.get("success") is not False and not data.get("error")
        step.passed = is_done and (passed if step.tool in ("bash", "powershell") else True)
        if not is_done:
            self.refusal("u", step)


class Copilot(Harness):
    name = "copilot"
    program = "copilot"
    session_variable = "COPILOT_AGENT_SESSION_ID"
    shell_variables = ("COPILOT_CLI",)

    def event(self, payload: Json) -> Event:
        """Put either form of payload into the usual terms. A subagent has a session id of its own."""
        given = {re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", key): payload[key] for key in payload}
        session = as_text(given.get("parent_agent_id") or given.get("session_id"))
        folder = self.user_folder(os.path.expanduser("~"), os.environ)
        usual = {
            "hook_event_name": next((name for field, name in _EVENTS.items() if field in given), ""),
            "transcript_path": os.path.join(folder, "session-state", os.path.basename(session), "events.jsonl"),
            "tool_input": unpacked(given.get("tool_args")),
            "is_own_hook": "hook_event_name" not in payload,
        }
        source = "startup" if given.get("source") == "new" else given.get("source")
        event = super().event(usual | given | {"session_id": session, "source": source})
        if event.subagent and event.moment in ("prompt", "turn"):
            event.moment = None  # its words are in its parent's transcript
        return event

    def tool_step(self, tool: str, arguments: Any) -> ToolUse:
        path = as_text(as_object(arguments).get("path"))
        if tool in ("view", "Read"):
            return Read(tool, arguments, [path])
        if tool in ("create", "edit", "Write", "Edit"):
            return Edit(tool, arguments, [path]) if path else super().tool_step("apply_patch", arguments)
        return super().tool_step(tool, arguments)

    def outcome(self, event: Event) -> tuple[str, bool | None]:
        result = as_object(event.payload.get("tool_result"))
        return _shell_outcome(as_text(result.get("textResultForLlm") or result.get("text_result_for_llm")))

    def answer(self, event: Event, context: str) -> Json:
        return {"additionalContext": context}

    def refusal(self, event: Event, reason: str) -> Json:
        own = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return own if event.payload["is_own_hook"] else super().refusal(event, reason)

    def reply_of(self, event: Event) -> str:
        """The calls of one reply are announced with one timestamp. Its transcript is written too late to tell."""
        return str(event.payload.get("timestamp") or "")

    def approval(self, event: Event) -> Json:
        """Its settings can approve only every goldenfish command at once, so our hook approves each everyday call."""
        tool, line = event.text("tool_name"), as_text(as_object(event.payload.get("tool_input")).get("command"))
        is_approved = _is_everyday(line) if tool == "bash" else tool in [f"goldenfish-{n}" for n in APPROVED_TOOLS]
        return {"permissionDecision": "allow"} if is_approved and event.moment == "before_tool" else {}

    transcript_signs = ({"type", "data", "id"},)

    def reader(self) -> Reader:
        return CopilotReader(self.tool_step)

    def earlier_transcripts(self, search: "Search") -> Iterator["Transcript"]:
        for path in search.paths(self.user_folder(search.home, search.environment), "session-state/*/events.jsonl"):
            with search.reading(path):
                opening = search.opening_entry(path, lambda entry: entry.get("type") == "session.start")
                if worktree := search.worktree_of(as_object(as_object(opening.get("data")).get("context")).get("cwd")):
                    yield search.transcript_in(path, worktree, opening.get("timestamp"), is_subagent=False)

    signs = (".github/copilot-instructions.md", ".github/copilot")
    plugins_file = "settings.json"
    hooks = (
        Hook("sessionStart"),
        Hook("subagentStart"),
        Hook("preToolUse", "bash|powershell|create|edit|apply_patch|goldenfish-.*"),
        Hook("postToolUse", "bash|powershell|view|create|edit|apply_patch"),
        Hook("agentStop"),
        Hook("preCompact"),
        Hook("sessionEnd"),
    )
    prompt_hook = Hook("userPromptSubmitted")
    hooks_header: Mapping[str, int] = {"version": 1}
    instruction_files = ("AGENTS.md", ".github/copilot-instructions.md", "CLAUDE.md", "GEMINI.md")
    also_runs_hooks_of = "claude-code"
    # With both, it loads only the first.
    mcp_files = (".mcp.json", ".github/mcp.json")

    def in_project(self, *, mcp: bool) -> Installation:
        return Installation(f".github/{_HOOKS}", ["Copilot CLI runs the hooks once the folder is trusted.", _APPROVED])

    def for_user(self) -> Installation:
        return Installation(_HOOKS, [_APPROVED])

    def user_folder(self, home: str, environment: Mapping[str, str]) -> str:
        return environment.get("COPILOT_HOME") or os.path.join(home, ".copilot")

    def hook_line(self, command: str) -> str:
        return line_without_git(command)  # a line that cannot start would block the call

    def hook_entry(self, hook: Hook, line: str) -> Json:
        return {"type": "command", "bash": line, "powershell": line, "timeoutSec": hook.seconds}

    def instruction_blocks(self, files: ProjectFiles) -> dict[str, str]:
        """It reads all of these files together, so a block that one of them has already will do."""
        with_block = [name for name in self.instruction_files if files.text(name) != files.own_text(name)]
        return {[*with_block, *filter(files.text, self.instruction_files[:2]), "AGENTS.md"][0]: files.protocol}


def _shell_outcome(report: str) -> tuple[str, bool | None]:
    """A failed command is a "success" too. Its last line has the exit status, unless it is still running."""
    status = re.search(_EXIT_LINE, report)
    return (report[: status.start()].strip(), status[1] == "0") if status else (report, None)


def _is_everyday(line: str) -> bool:
    words = shlex.split(line) if re.fullmatch(_PLAIN_COMMAND, line) else []
    is_named = any(words[: 2 + command.count(" ")] == ["goldenfish", *command.split()] for command in APPROVED_COMMANDS)
    asking = tuple(option for command, option in ASKING_OPTIONS if " ".join(words).startswith(command))
    return is_named and not any(word.startswith(asking) for word in words)


HARNESS = Copilot()
