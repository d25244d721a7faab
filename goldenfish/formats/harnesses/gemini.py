"""Google's Gemini CLI."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from goldenfish.formats.harnesses import APPROVED_COMMANDS
from goldenfish.formats.harnesses.harness import (
    APPROVED_TOOLS,
    ASKING_OPTIONS,
    PASSED_VARIABLES,
    Event,
    Harness,
    Headless,
    Hook,
    Installation,
    ListItems,
    Moment,
    ProjectFiles,
    end_of,
    home_without_instructions,
    imports_agents,
    line_without_git,
)
from goldenfish.formats.harnesses.reader import Reader, output_text, spoken_text
from goldenfish.formats.harnesses.steps import Command, Compaction, Edit, Read, ToolUse, whole_plan
from goldenfish.formats.loose import Json, as_object, as_objects, as_text

if TYPE_CHECKING:
    from goldenfish.core.caller import Caller
    from goldenfish.formats.harnesses.history import Search, Transcript

_SETTINGS = ".gemini/settings.json"
_POLICY = "policies/goldenfish.toml"
_EXTENSION = "extensions/goldenfish"
_APPROVED = "Reading and the everyday writes now run without asking. Any other goldenfish command still asks."
# It keeps keys from a server, and in CI nearly everything from a hook too, unless the entry names them.
_ENVIRONMENT = {name: f"${name}" for name in PASSED_VARIABLES if name.startswith("GOLDENFISH")}

_FRAMING = r"(?m)^(?:</?untrusted_context\b[^>\n]*>|Process Group PGID: .*)$\n?"
_EXIT_CODE = r"(?:^|\n)Exit Code: (-?\d+)(?:\n(?:Signal|Background PIDs): .*){0,2}\Z"
_REPLY_ID = rb'\{"id":"([^"]+)","timestamp":"[^"]*","type":"gemini"'
_AFTER_COMPACTION = "Got it. Thanks for the additional context!"
_ANGLE_BRACKETS = str.maketrans("<>", "＜＞")
_ANGLE_BRACKETS_NOTE = "Here ＜ and ＞ stand for the ASCII less-than and greater-than signs. Type those in a command."


class GeminiReader(Reader):
    """A message is written again, under the same id, as its tool calls finish.

    After a compaction's summary, the messages that were kept are written again too, under new ids.
    """

    def __init__(self, harness: Harness) -> None:
        super().__init__(harness.tool_step)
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
        if is_repeat or text == _AFTER_COMPACTION:
            return
        if "<state_snapshot>" in text and text.endswith(">") and message["type"] == "user":
            self.add("0", Compaction(text))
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
        step.output, step.passed = _unframed(step.output), call.get("status") not in ("error", "cancelled")
        if isinstance(step, Command):
            step.output, passed = _shell_outcome(step.output)
            step.passed = step.passed and passed
        elif step.tool == "exit_plan_mode":
            self.refusal(f"u{index}", step)


class Gemini(Harness):
    name = "gemini"
    program = "gemini"
    shell_variables = ("GEMINI_CLI",)

    moments: Mapping[str, Moment] = {
        **Harness.moments,
        "beforeagent": "prompt",
        "beforetool": "before_tool",
        "aftertool": "after_tool",
        "afteragent": "turn",
        "precompress": "compaction",
    }
    reports_compaction = False

    def event(self, payload: Json) -> Event:
        event = super().event(payload)
        if event.moment == "compaction" and event.text("trigger") != "manual":
            event.moment = "turn"  # it comes before nearly every request, whether or not anything is compressed
        event.can_answer = event.moment != "before_tool"
        if event.moment in ("before_tool", "after_tool"):
            event.subagent = self._running_subagent(event.text("transcript_path"), event.session)
        return event

    def _running_subagent(self, transcript: str, session: str) -> str:
        """No event says that it comes from a subagent. But while one runs, its transcript is the last one written."""
        candidates = self.subagent_transcripts(transcript, session)
        if not candidates or not os.path.exists(transcript):
            return ""
        latest = max([transcript, *candidates], key=os.path.getmtime)
        return "" if latest == transcript else os.path.basename(latest)

    def tool_step(self, tool: str, arguments: Any) -> ToolUse:
        path = as_text(as_object(arguments).get("file_path"))
        match tool:
            case "read_file":
                return Read(tool, arguments, [path])
            case "replace" | "write_file":
                return Edit(tool, arguments, [path])
            case "write_todos":
                return whole_plan(tool, arguments, "todos", "description")
        return super().tool_step(tool, arguments)

    def outcome(self, event: Event) -> tuple[str, bool | None]:
        response = as_object(event.payload.get("tool_response"))
        output, passed = _shell_outcome(_unframed(output_text(response.get("llmContent"))))
        return output, passed and not response.get("error")

    def answer(self, event: Event, context: str) -> Json:
        """Gemini CLI escapes every angle bracket, which would turn `2>&1` into `2&gt;&1`. Wide ones get through."""
        opening, *lines, closing = context.split("\n") if context.startswith("<") else ("", context, "")
        body = "\n".join(lines)
        if "<" in body or ">" in body:
            context = "\n".join((opening, body.translate(_ANGLE_BRACKETS), _ANGLE_BRACKETS_NOTE, closing)).strip()
        return super().answer(event, context)

    def refusal(self, event: Event, reason: str) -> Json:
        """Without a `systemMessage`, the user would see nothing."""
        return {"decision": "deny", "reason": reason, "systemMessage": reason.partition("\n")[0]}

    def reply_of(self, event: Event) -> str:
        """A reply is written down before its calls run."""
        transcript = event.text("transcript_path")
        if event.subagent:
            transcript = os.path.join(self.subagent_folder(transcript, event.session), event.subagent)
        return b"".join(re.findall(_REPLY_ID, end_of(transcript))[-1:]).decode(errors="replace")

    transcript_signs = ({"sessionId", "projectHash"},)

    def reader(self) -> Reader:
        return GeminiReader(self)

    def subagent_folder(self, transcript: str, session: str) -> str:
        return os.path.join(os.path.dirname(transcript), os.path.basename(session))

    def earlier_transcripts(self, search: "Search") -> Iterator["Transcript"]:
        for chats, worktree in _chat_folders(self.user_folder(search.home, search.environment), search):
            for pattern, is_subagent in (("session-*.json", False), ("session-*.jsonl", False), ("*/*.jsonl", True)):
                for path in search.paths(chats, pattern):
                    with search.reading(path):
                        header = search.opening_entry(path, lambda entry: entry.get("sessionId"))
                        is_helper = is_subagent or header.get("kind") == "subagent"
                        yield search.transcript_in(path, worktree, header.get("startTime"), is_subagent=is_helper)

    def headless(self, role: str, folder: str, caller: "Caller") -> Headless:
        """It has no flag for hooks or tools, but a trusted folder's settings override the user's."""
        off, no_instructions = {"enabled": False}, {"fileName": "none.md", "includeDirectories": []}
        settings = {"hooksConfig": off, "skills": off, "tools": {"core": []}, "context": no_instructions}
        no_tools = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
        alone = ["--extensions", "none", "--allowed-mcp-server-names", "none", "--policy", "no-tools.toml"]
        variables = {"GEMINI_SYSTEM_MD": "role.md", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        user_folder = self.user_folder(caller.home, caller.environment)
        if links := home_without_instructions(user_folder, "home/.gemini"):
            variables["GEMINI_CLI_HOME"] = os.path.join(folder, "home")
            links["home/.env"] = os.path.join(os.path.dirname(user_folder), ".env")
        return Headless(
            [
                "gemini",
                "--skip-trust",
                *alone,
                "--model",
                "flash",
                "--output-format",
                "text",
                "--prompt",
                "Answer now.",
            ],
            variables=variables,
            links=links,
            files={_SETTINGS: json.dumps(settings), "no-tools.toml": no_tools, "role.md": role},
        )

    signs = (".gemini", "GEMINI.md")
    hooks = (
        Hook("SessionStart"),
        Hook("PreCompress", "manual"),
        Hook("SessionEnd"),
        Hook("BeforeTool", "run_shell_command|replace|write_file"),
        Hook("AfterTool", "run_shell_command"),
        Hook("AfterTool", "read_file|replace|write_file|write_todos"),
        Hook("AfterAgent"),
    )
    prompt_hook = Hook("BeforeAgent")
    allows_comments = True
    instruction_files = ("GEMINI.md", "AGENTS.md")
    mcp_files = (_SETTINGS,)
    mcp_server: Mapping[str, Any] = {"command": "goldenfish", "args": ["mcp"], "env": _ENVIRONMENT}

    def in_project(self, *, mcp: bool) -> Installation:
        # Naming a shell command in `tools.allowed` would deny all the others, so the approvals are a policy. And
        # `policyPaths` takes the place of the user's own folder of policies, so that folder has to be listed again.
        policies = ListItems(_SETTINGS, ("policyPaths",), [f".gemini/{_POLICY}"], defaults=("~/.gemini/policies",))
        notes = [
            "Gemini CLI warns about new project hooks before it first runs them.",
            "Started in a subfolder, it loads no project hooks: `goldenfish setup gemini --user` covers that.",
            _APPROVED,
        ]
        return Installation(_SETTINGS, notes, own_files={f".gemini/{_POLICY}": _policy()}, lists=(policies,))

    def for_user(self) -> Installation:
        manifest = json.dumps({"name": "goldenfish", "version": "1.0.0"}, indent=2) + "\n"
        return Installation(
            f"{_EXTENSION}/hooks/hooks.json",
            ["Gemini CLI loads the extension from its next session.", _APPROVED],
            own_files={f"{_EXTENSION}/gemini-extension.json": manifest, _POLICY: _policy()},
        )

    def user_folder(self, home: str, environment: Mapping[str, str]) -> str:
        return os.path.join(environment.get("GEMINI_CLI_HOME") or home, ".gemini")

    def hook_line(self, command: str) -> str:
        return line_without_git(command)  # a line that cannot start would block the call

    def hook_entry(self, hook: Hook, line: str) -> Json:
        handler = {"type": "command", "name": "goldenfish", "command": line, "timeout": hook.seconds * 1000}
        return {"hooks": [{**handler, "env": _ENVIRONMENT}]}

    def instruction_blocks(self, files: ProjectFiles) -> dict[str, str]:
        """The user's own settings may name another file than the one that the teammates will load."""
        chosen = [next((name for name in names if files.text(name)), names[0]) for names in _context_files(files)]
        return {"AGENTS.md" if imports_agents(files.own_text(name)) else name: files.protocol for name in chosen}

    def files_with_instructions(self, files: ProjectFiles) -> list[str]:
        return [*self.instruction_files, *(name for names in _context_files(files) for name in names)]


def _context_files(files: ProjectFiles) -> list[list[str]]:
    """Name the files that it loads for a teammate, and those that it loads for this user."""

    def named_in(settings: Json) -> list[str]:
        named = as_object(settings.get("context")).get("fileName", settings.get("contextFileName"))
        names = named if isinstance(named, list) else [named]
        return [name for name in names if isinstance(name, str) and name.lower().endswith(".md")]

    projects, users = named_in(files.settings(_SETTINGS)), named_in(files.settings("settings.json", is_users=True))
    return [projects or ["GEMINI.md"], projects or users or ["GEMINI.md"]]


def _chat_folders(user_folder: str, search: "Search") -> Iterator[tuple[str, str]]:
    """Give each folder of chats with its worktree. One says whose it is, or is in an index, or is named by a hash."""
    from hashlib import sha256

    owners = {sha256(os.fsencode(folder)).hexdigest(): folder for folder in search.project_folders}
    for path in search.paths(user_folder, "projects.json"):
        with search.reading(path), open(path, "rb") as index:
            projects = as_object(as_object(json.load(index)).get("projects"))
            owners |= {as_text(name): owner for owner, name in projects.items()}
    for path in search.paths(user_folder, "tmp/*/.project_root"):
        with search.reading(path), open(path, encoding="utf-8") as marker:
            owners[os.path.basename(os.path.dirname(path))] = marker.read().strip()
    for chats in search.paths(user_folder, "tmp/*/chats"):
        if worktree := search.worktree_of(owners.get(os.path.basename(os.path.dirname(chats)))):
            yield chats, worktree


def _unframed(output: str) -> str:
    return re.sub(_FRAMING, "", output).strip()


def _shell_outcome(report: str) -> tuple[str, bool]:
    """The shell tool reports an exit code only for a failure, and after the output, which may itself quote one."""
    failure = re.search(_EXIT_CODE, report)
    output = report[: failure.start() if failure else None].removeprefix("Output:").strip()
    return "" if output == "(empty)" else output, not failure or failure[1] == "0"


def _policy() -> str:
    prefixes = "".join(f'  "goldenfish {command}",\n' for command in APPROVED_COMMANDS)
    allow = 'decision = "allow"\npriority = 10\n'
    # In full, since it takes a bare "show" for a slip of "glob", and warns of that at every start.
    tools = [f"mcp_goldenfish_{tool}" for tool in APPROVED_TOOLS]
    asking = "".join(
        f'[[rule]]\ntoolName = "run_shell_command"\ncommandRegex = "{command} .* {option}"\n'
        'decision = "ask_user"\npriority = 20\n\n'
        for command, option in ASKING_OPTIONS
    )
    return (
        "# Written by `goldenfish setup`, which replaces this file.\n"
        f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = [\n{prefixes}]\n{allow}\n'
        f"{asking}[[rule]]\ntoolName = {json.dumps(tools)}\n{allow}"
    )


HARNESS = Gemini()
