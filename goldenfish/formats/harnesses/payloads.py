"""What a harness sends to a hook, and what it takes for an answer.

`Event` has the conventions that most harnesses share, and each subclass has where one departs from them.
"""

import os
import re
import time
from collections.abc import Mapping
from typing import Any, Literal

from goldenfish.formats import Json, as_list, as_object, as_objects, as_text, harnesses
from goldenfish.formats.harnesses import APPROVED_COMMANDS, APPROVED_TOOLS, ASKING_OPTIONS
from goldenfish.formats.harnesses.steps import Command, PlanChange, ToolUse, output_text, tool_step, unpacked

# `plan` comes after a call of the harness's own plan tool, and `after_tool` after any other. `turn` comes when the
# model has finished answering, and `compaction` just before one.
Moment = Literal["start", "prompt", "before_tool", "after_tool", "plan", "turn", "compaction", "end"]

# By the name of the event, in lower case.
_MOMENTS: dict[str, Moment] = {
    "sessionstart": "start",
    "subagentstart": "start",
    "userpromptsubmit": "prompt",
    "pretooluse": "before_tool",
    "posttooluse": "after_tool",
    "posttoolusefailure": "after_tool",
    "stop": "turn",
    "subagentstop": "turn",
    "precompact": "compaction",
    "sessionend": "end",
}
_LONGEST_ID = 200
# What a hook looks for in a transcript lies this near to its end.
_TAIL_BYTES = 256 * 1024
# Copilot writes its transcript 0.1 s after the last thing happened, which a hook can be quicker than.
_LONGEST_LAG_SECONDS, _SECONDS_BETWEEN_LOOKS = 0.4, 0.01
_OUTPUT_KEYS = ("stdout", "stderr", "output", "aggregated_output", "llmContent", "error", "message", "text")
# One command of plain and quoted words, in which the shell expands nothing.
_PLAIN_COMMAND = r"""(?:[\w@%+=:,./ -]|'[^']*'|"[^"$`\\!]*")++"""
_EXIT_LINE = r"(?im)^(?:exit code:?|process exited with code) (-?\d{1,9})[ \t\r]*$\n?"


def event_of(called_as: str, payload: Json) -> "Event":
    """Read a payload that came through the hooks of one harness, which need not be the one that sent it."""
    sender = called_as
    if called_as == "claude-code" and "cursor_version" in payload:
        sender = "cursor"
    elif called_as == "claude-code" and "COPILOT_CLI" in os.environ:
        # Claude Code itself may have been started from Copilot's shell.
        sender = "copilot" if "timestamp" in payload or "CLAUDECODE" not in os.environ else sender
    event = _EVENTS[sender](payload)
    if event.is_of_a_tool:
        event.step = event.tool_use()
        if isinstance(event.step, PlanChange):
            event.moment = "plan" if event.moment == "after_tool" else None
    return event


class Event:
    """One call of a hook. `moment` is None for an event that goldenfish has no use for.

    Inside a subagent, `session` is still the parent's, and `subagent` is the subagent's own id.
    """

    harness: str
    _moments: Mapping[str, Moment] = _MOMENTS
    _can_answer_before_tool = True

    def __init__(self, payload: Json) -> None:
        self.payload = payload
        self.name = self.text("hook_event_name")
        self.moment = self._moments.get(self.name.lower())
        self.session = as_text(payload.get("conversation_id") or payload.get("session_id"))[:_LONGEST_ID] or "unnamed"
        self.subagent = self.text("agent_id")[:_LONGEST_ID]
        self.transcript, self.subagent_transcript = self._path("transcript_path"), self._path("agent_transcript_path")
        # Where the project may be, likeliest first.
        roots = (payload.get("cwd"), *as_list(payload.get("workspace_roots")))
        self.folders = [root for root in roots if root and isinstance(root, str)]
        self.folder = "".join(self.folders[:1])
        # The tool call that it announces or reports.
        self.step: ToolUse | None = None
        # Whether text that the hook adds will reach the model.
        self.can_answer = self._can_answer_before_tool or self.moment != "before_tool"
        # Which hooks it came through: the project's, the user's or the plugin's.
        self.route = ""
        # Whether the session began in another project, and how much of its transcript was said before it came here.
        self.is_visiting = False
        self.foreign_bytes = 0

    @property
    def is_of_a_tool(self) -> bool:
        return self.moment in ("before_tool", "after_tool")

    def text(self, key: str) -> str:
        value = self.payload.get(key)
        return value if isinstance(value, str) else ""

    def _path(self, key: str) -> str:
        """Another process may be the one to read a transcript, from another folder."""
        return self.text(key) and os.path.abspath(self.text(key))

    def tool_use(self) -> ToolUse:
        step = tool_step(self.harness, self.text("tool_name"), self.payload.get("tool_input"))
        if self.name.endswith("Failure"):
            step.output, step.passed = command_outcome(self.text("error") or self.text("error_message"))[0], False
        elif self.moment == "after_tool" and isinstance(step, Command):
            step.output, step.passed = self._outcome()
        return step

    def _outcome(self) -> tuple[str, bool | None]:
        """Find what the command printed, and whether it passed."""
        return command_outcome(self.payload.get("tool_response", self.payload.get("tool_output")))

    def answer(self, context: str) -> Json:
        """Wrap text so that the harness gives it to the model."""
        return {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": context}}

    def refusal(self, reason: str) -> Json:
        """Refuse the call that is announced, so that the model reads `reason` as its result."""
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": self.name, **decision}}

    def approval(self) -> Json:
        """Let an everyday call of goldenfish run unasked, where the harness's settings cannot."""
        return {}

    def reply(self) -> str:
        """Name the reply in which the model made the call, which parallel calls share. Empty if that is not known."""
        return self.text("reply_id")

    def wait_for_transcript(self) -> None:
        """Return once the transcript has all that was said before this event."""

    def memory_folders(self, projects: list[str]) -> list[str]:
        """Name the folders in which the model keeps notes of its own about a project, which no teammate sees."""
        return []


class _ClaudeCode(Event):
    harness = "claude-code"

    def __init__(self, payload: Json) -> None:
        super().__init__(payload)
        if self.moment == "after_tool" and self.text("tool_name") in ("EnterWorktree", "ExitWorktree"):
            self.moment = "turn"  # which notes where the session is now, for the MCP server to follow it

    def tool_use(self) -> ToolUse:
        step = super().tool_use()
        if isinstance(step, PlanChange) and step.tool == "TaskCreate":  # the new task's id is in the response
            created = as_object(as_object(self.payload.get("tool_response")).get("task"))
            step.items[0].key = as_text(created.get("id"))
            del step.items[1:]
        return step

    def _outcome(self) -> tuple[str, bool | None]:
        return super()._outcome()[0], True  # a failure has an event of its own

    def reply(self) -> str:
        """A reply is known by its first call. One that is not in the transcript yet is taken to be the first."""
        transcript, call = self.transcript, self.text("tool_use_id")
        if self.subagent:
            folder = harnesses.subagent_folder(self.harness, transcript, "")
            transcript = os.path.join(folder, f"agent-{self.subagent}.jsonl")
        first_calls: dict[str, str] = {}
        for entry in _last_entries(transcript, '"tool_use"'):
            message = as_object(entry.get("message"))
            for id in (as_text(block.get("id")) for block in as_objects(message.get("content")) if "id" in block):
                first = first_calls.setdefault(as_text(message.get("id")) or id, id)
                if id == call:
                    return first
        return call

    def memory_folders(self, projects: list[str]) -> list[str]:
        folder = os.path.join(harnesses.user_folder(self.harness, os.path.expanduser("~"), os.environ), "projects")
        return [os.path.join(folder, re.sub("[^A-Za-z0-9]", "-", project), "memory") for project in projects]


class _Codex(Event):
    harness = "codex"
    # A command's entry also holds its output, which JSON may make so many times as long.
    _MOST_BYTES_A_CHARACTER = 6
    _SEEN_BY_CALL = rb'_call",.*"sampled_through_sequence":(\d+)'

    def _outcome(self) -> tuple[str, bool | None]:
        """The event is the same for a success and a failure, but the transcript already has the exit status."""
        (output, passed), call = super()._outcome(), self.text("tool_use_id")
        reach = _TAIL_BYTES + self._MOST_BYTES_A_CHARACTER * len(output)
        for entry in reversed(_last_entries(self.transcript, call, reach) if call else []):
            item = as_object(as_object(entry.get("payload")).get("item"))
            if item.get("id") == call and isinstance(status := item.get("exit_code"), int):
                return output, status == 0
        return output, passed

    def reply(self) -> str:
        """The calls of one reply say how much of the history the model had seen."""
        return _last_match(self.transcript, self._SEEN_BY_CALL)


class _Gemini(Event):
    harness = "gemini"
    _moments: Mapping[str, Moment] = {
        **_MOMENTS,
        "beforeagent": "prompt",
        "beforetool": "before_tool",
        "aftertool": "after_tool",
        "afteragent": "turn",
        "precompress": "compaction",
    }
    _can_answer_before_tool = False
    _REPLY_ID = rb'\{"id":"([^"]+)","timestamp":"[^"]*","type":"gemini"'
    _WIDE_BRACKETS = "Here ＜ and ＞ stand for the ASCII less-than and greater-than signs. Type those in a command."

    def __init__(self, payload: Json) -> None:
        super().__init__(payload)
        if self.moment == "compaction" and self.text("trigger") != "manual":
            self.moment = "turn"  # it comes before nearly every request, whether or not anything is compressed
        if self.is_of_a_tool:
            self.subagent = self._running_subagent()

    def _running_subagent(self) -> str:
        """No event says that it comes from a subagent. But while one runs, its transcript is the last one written."""
        if not os.path.exists(self.transcript):
            return ""
        others = harnesses.subagent_transcripts(self.harness, self.transcript, self.session)
        latest = max([self.transcript, *others], key=os.path.getmtime)
        return "" if latest == self.transcript else os.path.basename(latest)

    def _outcome(self) -> tuple[str, bool | None]:
        response = as_object(self.payload.get("tool_response"))
        output, passed = gemini_outcome(without_gemini_framing(output_text(response.get("llmContent"))))
        return output, passed and not response.get("error")

    def answer(self, context: str) -> Json:
        """Gemini CLI escapes every angle bracket, which would turn `2>&1` into `2&gt;&1`. Wide ones get through."""
        opening, *lines, closing = context.split("\n") if context.startswith("<") else ("", context, "")
        body = "\n".join(lines)
        if "<" in body or ">" in body:
            widened = body.replace("<", "＜").replace(">", "＞")
            context = "\n".join((opening, widened, self._WIDE_BRACKETS, closing)).strip()
        return super().answer(context)

    def refusal(self, reason: str) -> Json:
        """Without a `systemMessage`, the user would see nothing."""
        return {"decision": "deny", "reason": reason, "systemMessage": reason.partition("\n")[0]}

    def reply(self) -> str:
        """A reply is written down before its calls run."""
        folder = harnesses.subagent_folder(self.harness, self.transcript, self.session)
        return _last_match(os.path.join(folder, self.subagent) if self.subagent else self.transcript, self._REPLY_ID)


class _Cursor(Event):
    """This follows Cursor's documents, and has not been tried in the program itself."""

    harness = "cursor"

    def __init__(self, payload: Json) -> None:
        super().__init__(payload)
        self.can_answer = self.moment != "before_tool" and not self.name.endswith("Failure")

    def answer(self, context: str) -> Json:
        return {"additional_context": context}

    def refusal(self, reason: str) -> Json:
        return {"permission": "deny", "agent_message": reason, "user_message": reason.partition("\n")[0]}


class _OpenCode(Event):
    """It has plugins in place of hooks, and ours, `agents/setup/opencode.js`, sends the usual events.

    There is no transcript file, so an event that ends a turn brings the new `messages` with it.
    """

    harness = "opencode"
    _can_answer_before_tool = False


class _Copilot(Event):
    """To Claude Code's hooks it gives Claude Code's names for events and tools."""

    harness = "copilot"
    # Its own payloads do not name their event. The first of these fields that one has tells it.
    _NAMES: Mapping[str, str] = {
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

    def __init__(self, payload: Json) -> None:
        """Put either form of payload into the usual terms. A subagent has a session id of its own."""
        self._is_own_hook, self._received_at = "hook_event_name" not in payload, time.time()
        given = {re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", key): payload[key] for key in payload}
        session = as_text(given.get("parent_agent_id") or given.get("session_id"))
        folder = harnesses.user_folder(self.harness, os.path.expanduser("~"), os.environ)
        usual = {
            "hook_event_name": next((name for field, name in self._NAMES.items() if field in given), ""),
            "transcript_path": os.path.join(folder, "session-state", os.path.basename(session), "events.jsonl"),
            "tool_input": unpacked(given.get("tool_args")),
        }
        source = "startup" if given.get("source") == "new" else given.get("source")
        super().__init__(usual | given | {"session_id": session, "source": source})
        if self.subagent and self.moment in ("prompt", "turn"):
            self.moment = None  # its words are in its parent's transcript

    def _outcome(self) -> tuple[str, bool | None]:
        result = as_object(self.payload.get("tool_result"))
        return copilot_outcome(as_text(result.get("textResultForLlm") or result.get("text_result_for_llm")))

    def answer(self, context: str) -> Json:
        return {"additionalContext": context}

    def refusal(self, reason: str) -> Json:
        own = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return own if self._is_own_hook else super().refusal(reason)

    def approval(self) -> Json:
        """Its settings can approve only every goldenfish command at once, so our hook approves each everyday call."""
        tool, line = self.text("tool_name"), as_text(as_object(self.payload.get("tool_input")).get("command"))
        is_approved = _is_everyday(line) if tool == "bash" else tool in [f"goldenfish-{n}" for n in APPROVED_TOOLS]
        return {"permissionDecision": "allow"} if is_approved and self.moment == "before_tool" else {}

    def reply(self) -> str:
        """The calls of one reply are announced with one timestamp. Its transcript is written too late to tell."""
        return str(self.payload.get("timestamp") or "")

    def wait_for_transcript(self) -> None:
        """It notes each hook's start there, so a write is always due."""
        while 0 <= time.time() - self._received_at < _LONGEST_LAG_SECONDS:
            if os.path.exists(self.transcript) and os.path.getmtime(self.transcript) >= self._received_at:
                return
            time.sleep(_SECONDS_BETWEEN_LOOKS)


_EVENTS = {each.harness: each for each in (_ClaudeCode, _Codex, _Gemini, _Cursor, _OpenCode, _Copilot)}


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


def without_gemini_framing(output: str) -> str:
    return re.sub(r"(?m)^(?:</?untrusted_context\b[^>\n]*>|Process Group PGID: .*)$\n?", "", output).strip()


def gemini_outcome(report: str) -> tuple[str, bool]:
    """Its shell tool reports an exit code only for a failure, and after the output, which may itself quote one."""
    failure = re.search(r"(?:^|\n)Exit Code: (-?\d+)(?:\n(?:Signal|Background PIDs): .*){0,2}\Z", report)
    output = report[: failure.start() if failure else None].removeprefix("Output:").strip()
    return "" if output == "(empty)" else output, not failure or failure[1] == "0"


def copilot_outcome(report: str) -> tuple[str, bool | None]:
    """A failed command is a "success" too. Its last line has the exit status, unless it is still running."""
    status = re.search(r"\n?<[^<>\n]*\bexit code (-?\d+)>\s*\Z", report)
    return (report[: status.start()].strip(), status[1] == "0") if status else (report, None)


def _is_everyday(line: str) -> bool:
    if not re.fullmatch(_PLAIN_COMMAND, line):
        return False
    import shlex  # only Copilot's hook needs it

    words = shlex.split(line)
    is_named = any(words[: 2 + command.count(" ")] == ["goldenfish", *command.split()] for command in APPROVED_COMMANDS)
    asking = tuple(option for command, option in ASKING_OPTIONS if " ".join(words).startswith(command))
    return is_named and not any(word.startswith(asking) for word in words)


def _last_entries(transcript: str, word: str, size: int = _TAIL_BYTES) -> list[Json]:
    """Parse those of a transcript's last lines that have a word."""
    lines = _end_of(transcript, size).decode(errors="replace").split("\n")
    return [as_object(unpacked(line)) for line in lines if word in line]


def _last_match(transcript: str, pattern: bytes) -> str:
    return b"".join(re.findall(pattern, _end_of(transcript, _TAIL_BYTES))[-1:]).decode(errors="replace")


def _end_of(transcript: str, size: int) -> bytes:
    if not os.path.isfile(transcript):
        return b""
    with open(transcript, "rb") as stream:
        stream.seek(max(0, harnesses.size_of(transcript) - size))
        return stream.read()
