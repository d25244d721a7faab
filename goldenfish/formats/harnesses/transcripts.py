"""The transcript format of each harness. `READERS`, at the end, has them by name."""

import re
from datetime import UTC, datetime
from typing import Any

from goldenfish.formats import Json, as_object, as_objects, as_text
from goldenfish.formats.harnesses import payloads
from goldenfish.formats.harnesses.reader import Reader, spoken_text
from goldenfish.formats.harnesses.steps import Command, Compaction, Edit, Reply, Request, ToolUse, unpacked

# Codex's model writes JavaScript for `exec`, which calls the real tools, and polls it with `wait`.
_SCRIPT_TOOLS = ("exec", "wait")
_SCRIPTED_COMMAND = r"""["']?\bcmd["']?\s*:\s*("(?:\\.|[^"\\])*+")"""
_CODEX_HEADER = r"(?:Chunk ID|Exit code|Script \w+|Wall time)\b.*\n(?:.+\n){0,5}?Output:\s*"
_GEMINI_AFTER_COMPACTION = "Got it. Thanks for the additional context!"
_COPILOT_HOOKS_WORDS = r'(?s)\s*Tool "[\w-]+" \w+\. Additional guidance from \w+ hooks:.*'


class _ClaudeCode(Reader):
    """Each entry names its parent. After a rewind, the next request has a parent that had a child already."""

    harness = "claude-code"
    signs = ({"type", "message", "uuid"}, {"type", "sessionId"}, {"type", "leafUuid"})

    def __init__(self) -> None:
        super().__init__()
        self._first_children: dict[tuple[str, str], tuple[str, int]] = {}

    def read(self, entry: Json) -> None:
        self.entry_id, self.folder = as_text(entry.get("uuid")), as_text(entry.get("cwd")) or self.folder
        self._follow_session(entry)
        message, attachment = as_object(entry.get("message")), as_object(entry.get("attachment"))
        self._follow_parent(entry, message)
        if entry.get("isCompactSummary"):
            self.add("0", Compaction())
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
        is_second_child = child != self.entry_id and len(self._first_children) > 1
        if is_second_child and is_typed and spoken_text(message.get("content")):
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


def _is_from_a_program(entry: Json) -> bool:
    """Whether the harness marks a message in the user's name as its own, a task's or another agent's."""
    sender = as_object(entry.get("origin")).get("kind", "human")
    return bool(entry.get("isMeta")) or sender != "human" or entry.get("commandMode", "prompt") != "prompt"


class _Codex(Reader):
    """It says most things twice. Speech comes from its response items, and what scripts did from its events."""

    harness = "codex"
    signs = ({"type", "payload"}, {"record_type"}, {"id", "timestamp", "instructions"})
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
        self.add("0", Compaction())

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
        header = re.match(_CODEX_HEADER, step.output)
        body = step.output[header.end() :] if header else step.output
        passed = payloads.command_outcome(header[0])[1] if header else None
        if body.startswith("{") and "output" in as_object(unpacked(body)):
            body, passed = payloads.command_outcome(body)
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


class _Gemini(Reader):
    """A message is written again, under the same id, as its tool calls finish.

    After a compaction's summary, the messages that were kept are written again too, under new ids.
    """

    harness = "gemini"
    signs = ({"sessionId", "projectHash"},)

    def __init__(self) -> None:
        super().__init__()
        # The ids under which each text has come.
        self._spoken: dict[str, set[str]] = {}
        self._is_repeating = False
        # The line on which each message first came.
        self._lines: dict[str, int] = {}

    def read(self, entry: Json) -> None:
        self.session = self.session or as_text(entry.get("sessionId"))
        if line := self._lines.get(as_text(entry.get("$rewindTo")) or "none"):
            self.rewind(line)
        if "$patch" in entry or entry.get("toolCalls"):
            self._is_repeating = False
        for message in as_objects((as_object(entry.get("$set")) or entry).get("messages")) or [entry]:
            self.entry_id, self.time = as_text(message.get("id")), as_text(message.get("timestamp"))
            self._lines.setdefault(self.entry_id, self.line)
            if message.get("type") in ("user", "gemini"):
                self._words(message)
            for index, call in enumerate(as_objects(message.get("toolCalls")), 1):
                self._tool_call(index, call)

    def _words(self, message: Json) -> None:
        text = spoken_text(message.get("displayContent") or message.get("content"))
        ids = self._spoken.setdefault(text, set())
        is_repeat = self.entry_id in ids or (self._is_repeating and bool(ids))
        ids.add(self.entry_id)
        if is_repeat or text == _GEMINI_AFTER_COMPACTION:
            return
        if "<state_snapshot>" in text and text.endswith(">") and message["type"] == "user":
            self.add("0", Compaction())
            self._is_repeating = True
        else:
            self.speech("0", "user" if message["type"] == "user" else "assistant", text)

    def _tool_call(self, index: int, call: Json) -> None:
        call_id = f"{self.entry_id}:{index}"
        step = self.calls.get(call_id) or self.call(f"c{index}", call_id, as_text(call.get("name")), call.get("args"))
        if step.result_place or not call.get("result"):
            return
        replies = [as_object(part.get("functionResponse")) for part in as_objects(call["result"])]
        answers = [as_object(reply.get("response")) for reply in replies if reply]
        output = [answer.get("output") or answer.get("error") for answer in answers] or call["result"]
        self.result(f"r{index}", call_id, output)
        step.output = payloads.without_gemini_framing(step.output)
        step.passed = call.get("status") not in ("error", "cancelled")
        if isinstance(step, Command):
            step.output, passed = payloads.gemini_outcome(step.output)
            step.passed = step.passed and passed
        elif step.tool == "exit_plan_mode":
            self.refusal(f"u{index}", step)


class _Cursor(Reader):
    harness = "cursor"
    signs = ({"role", "message"},)
    needs_line_numbers = True

    def read(self, entry: Json) -> None:
        self.message({"role": entry.get("role"), **as_object(entry.get("message"))})


class _OpenCode(Reader):
    """Reads messages, each an `info` and its `parts`, alone or as `opencode export` lists them."""

    harness = "opencode"
    signs = ({"info", "parts"}, {"info", "messages"})

    def read(self, entry: Json) -> None:
        for message in as_objects(entry.get("messages")) or [entry]:
            info, parts = as_object(message.get("info")), as_objects(message.get("parts"))
            self.session = as_text(info.get("sessionID")) or self.session
            self.time = _stamp(as_object(info.get("time")).get("created"))
            if info.get("summary") is True:
                self.entry_id = as_text(info.get("id"))
                self.add("0", Compaction())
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


def _stamp(milliseconds: Any) -> str:
    try:
        return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat()
    except (TypeError, ValueError, OverflowError, OSError):
        return ""


class _Copilot(Reader):
    """A subagent's lines are mixed in with its parent's."""

    harness = "copilot"
    signs = ({"type", "data", "id"},)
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
            self.add("0", Compaction())

    def _complete(self, data: Json) -> None:
        report = as_object(data.get("result")).get("content") or as_object(data.get("error")).get("message")
        output, passed = payloads.copilot_outcome(re.sub(_COPILOT_HOOKS_WORDS, "", as_text(report)))
        step = self.result("0", data.get("toolCallId"), output)
        if isinstance(status := as_object(data.get("shellExecution")).get("exitCode"), int):
            passed = status == 0
        is_done = data.get("success") is not False and not data.get("error")
        step.passed = is_done and (passed if step.tool in ("bash", "powershell") else True)
        if not is_done:
            self.refusal("u", step)


READERS = {each.harness: each for each in (_ClaudeCode, _Codex, _Gemini, _Cursor, _OpenCode, _Copilot)}
