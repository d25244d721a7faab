"""All that goldenfish needs to know of a harness. The defaults are the conventions that most harnesses share."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

from goldenfish.core.text.decoding import to_utf8
from goldenfish.formats.harnesses.steps import Command, ToolUse, common_tool, unpacked
from goldenfish.formats.loose import Json, as_object, as_text

if TYPE_CHECKING:
    from goldenfish.core.caller import Caller
    from goldenfish.formats.harnesses.history import Search, Transcript
    from goldenfish.formats.harnesses.reader import Reader


# What a hook is told, in the same terms for every harness.


# `plan` comes after a call of the harness's own plan tool, and `after_tool` after any other. `turn` comes when the
# model has finished answering, and `compaction` just before one.
Moment = Literal["start", "prompt", "before_tool", "after_tool", "plan", "turn", "compaction", "end"]

_LONGEST_ID = 200
_OUTPUT_KEYS = ("stdout", "stderr", "output", "aggregated_output", "llmContent", "error", "message", "text")
_EXIT_LINE = r"(?im)^(?:exit code:?|process exited with code) (-?\d{1,9})[ \t\r]*$\n?"


class Event:
    """One call of a hook. `moment` is None for an event that goldenfish has no use for.

    Inside a subagent, `session` is still the parent's, and `subagent` is the subagent's own id.
    """

    def __init__(self, harness: "Harness", payload: Json) -> None:
        self.harness = harness
        self.payload = payload
        self.name = self.text("hook_event_name")
        self.moment = harness.moments.get(self.name.lower())
        self.session = as_text(payload.get("conversation_id") or payload.get("session_id"))[:_LONGEST_ID] or "unnamed"
        self.subagent = self.text("agent_id")[:_LONGEST_ID]
        # Where the project may be, likeliest first.
        self.folders = [self.text("cwd")] if self.text("cwd") else []
        # The tool call that it announces or reports.
        self.step: ToolUse | None = None
        # Whether text that the hook adds will reach the model.
        self.can_answer = True
        # Which hooks it came through: the project's, the user's or the plugin's.
        self.route = ""
        # Whether the session began in another project, and how much of its transcript was said before it came here.
        self.is_visiting = False
        self.foreign_bytes = 0

    def text(self, key: str) -> str:
        value = self.payload.get(key)
        return value if isinstance(value, str) else ""


def end_of(transcript: str, size: int = 256 * 1024) -> bytes:
    """Read the last bytes of a transcript, if there is one."""
    if not os.path.isfile(transcript):
        return b""
    with open(transcript, "rb") as stream:
        stream.seek(max(0, os.path.getsize(transcript) - size))
        return stream.read()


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


# All that goldenfish needs to know of a harness. The defaults are the conventions that most harnesses share.


HOOK_COMMAND = "goldenfish hook"

# The tools that do what `APPROVED_COMMANDS` do.
APPROVED_TOOLS = ("recall", "why", "log", "show", "context", "learn", "task", "session", "feedback")
# The options with which those commands ask after all, where a harness can match one. `approvals` is the real guard.
ASKING_OPTIONS = (("goldenfish learn", "--store"), ("goldenfish learn", "--supersedes"), ("goldenfish", "--dir"))
# What a hook or the server must be handed where a harness filters the environment.
PASSED_VARIABLES = (
    *(f"GOLDENFISH_{name}" for name in ("OFF", "LIVE", "LIVE_KEY", "DIR", "AGENT", "EMBEDDINGS")),
    *(f"XDG_{name}_HOME" for name in ("CONFIG", "DATA", "STATE", "CACHE")),
)


# These four are plain classes, because a NamedTuple takes a quarter of a millisecond to define, in every hook.


class Hook:
    """An event that `setup` asks for, the tools that it is limited to, and how long the harness is to wait."""

    def __init__(self, event: str, matcher: str | None = None, seconds: int = 10) -> None:
        self.event = event
        self.matcher = matcher
        self.seconds = seconds


class ListItems:
    """Items that belong in a list in someone else's JSON file. `defaults` are what holds while there is no list."""

    def __init__(self, path: str, place: tuple[str, ...], items: list[str], defaults: tuple[str, ...] = ()) -> None:
        self.path = path
        self.place = place
        self.items = items
        self.defaults = defaults


class Installation:
    """What `setup` puts where, by paths from the project's folder or from the harness's folder for the user.

    `own_files` are goldenfish's alone, and are written whole. `notes` tell the user what is left to do.
    """

    def __init__(
        self, hooks_file: str, notes: list[str], own_files: Mapping[str, str] = {}, lists: tuple[ListItems, ...] = ()
    ) -> None:
        self.hooks_file = hooks_file
        self.notes = notes
        self.own_files = own_files
        self.lists = lists


class Headless:
    """How to run a harness as a bare model, which reads a prompt on standard input and prints its answer.

    It is started in an empty folder, which first gets the `files` and `links`. A variable that is None is left out.
    """

    def __init__(
        self,
        command: list[str],
        variables: Mapping[str, str | None] = {},
        files: Mapping[str, str] = {},
        links: Mapping[str, str] = {},
    ) -> None:
        self.command = command
        self.variables = variables
        self.files = files
        self.links = links


def home_without_instructions(user_folder: str, place: str) -> dict[str, str]:
    """Give the links that make `place` stand for a harness's folder, less the user's own instructions in it.

    No setting of Codex or Gemini CLI leaves those out. Where there are none, no link is needed.
    """
    names = os.listdir(user_folder) if os.path.isdir(user_folder) else []
    kept = [name for name in names if not name.endswith(".md")]
    links = {f"{place}/{name}": os.path.abspath(os.path.join(user_folder, name)) for name in kept}
    return {f"{place}/.keep": os.devnull, **links} if kept != names else {}


class ProjectFiles:
    """What a harness may ask about a project's files, to choose where our block goes. `protocol` is its text."""

    protocol: str

    def text(self, path: str) -> str:
        raise NotImplementedError

    def own_text(self, path: str) -> str:
        """Read a file without our blocks."""
        raise NotImplementedError

    def real_name(self, path: str) -> str:
        """Find the file that a name stands for."""
        raise NotImplementedError

    def is_ignored(self, path: str) -> bool:
        """Whether git keeps a file from the teammates."""
        raise NotImplementedError

    def settings(self, path: str, *, is_users: bool = False) -> Json:
        """Parse a settings file of the project, or of the harness's folder for the user. A broken one is empty."""
        raise NotImplementedError


def imports_agents(text: str) -> bool:
    return bool(re.search(r"(?<!\S)@(?:\.\.?/)?AGENTS\.md(?!\S)", text))


class Harness:
    name: str
    # A word in the name of the harness's process, and the variable in which its shell has the session's id.
    program: str
    session_variable = ""
    # Variables that it sets for every command that its agent runs.
    shell_variables: tuple[str, ...] = ()

    # Events

    moments: Mapping[str, Moment] = {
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
    # Whether there is an event for each compaction. If not, a compaction is noticed in the transcript.
    reports_compaction = True

    def event(self, payload: Json) -> Event:
        return Event(self, payload)

    def tool_step(self, tool: str, arguments: Any) -> ToolUse:
        """Make the step for a call of one of the harness's tools."""
        return common_tool(tool, arguments)

    def tool_use(self, event: Event) -> ToolUse:
        """Make the step for the call that an event announces or reports."""
        step = self.tool_step(event.text("tool_name"), event.payload.get("tool_input"))
        if event.moment == "before_tool":
            return step
        if event.name.endswith("Failure"):
            step.output = command_outcome(event.text("error") or event.text("error_message"))[0]
            step.passed = False
        elif isinstance(step, Command):
            step.output, step.passed = self.outcome(event)
        return step

    def outcome(self, event: Event) -> tuple[str, bool | None]:
        """Find what the command of an `after_tool` event printed, and whether it passed."""
        return command_outcome(event.payload.get("tool_response", event.payload.get("tool_output")))

    def answer(self, event: Event, context: str) -> Json:
        """Wrap text so that the harness gives it to the model."""
        return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": context}}

    def refusal(self, event: Event, reason: str) -> Json:
        """Refuse the call that a `before_tool` event announces, so that the model reads `reason` as its result."""
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": event.name, **decision}}

    def reply_of(self, event: Event) -> str:
        """Name the reply in which the model made a call, which parallel calls share. Empty where that is not known."""
        return event.text("reply_id")

    def approval(self, event: Event) -> Json:
        """Let an everyday call of goldenfish run unasked, where the harness's settings cannot."""
        return {}

    def memory_folders(self, projects: list[str], environment: Mapping[str, str]) -> list[str]:
        """Name the folders in which the model keeps notes of its own about a project, which no teammate sees."""
        return []

    # Transcripts

    # Sets of keys, of which any one marks a line of this harness's transcripts.
    transcript_signs: tuple[set[str], ...] = ()

    def reader(self) -> "Reader":
        raise NotImplementedError

    def subagent_folder(self, transcript: str, session: str) -> str | None:
        """Name the folder that holds the transcripts of a session's subagents, where there is one."""
        return None

    def subagent_transcripts(self, transcript: str, session: str) -> list[str]:
        folder = self.subagent_folder(transcript, session) if transcript else None
        if not folder or not os.path.isdir(folder):
            return []
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(".jsonl")]

    def earlier_transcripts(self, search: "Search") -> Iterator["Transcript"]:
        """Find a project's transcripts in the harness's own folder, going by the working folder that it recorded."""
        return iter(())

    # As a model

    def headless(self, role: str, folder: str, caller: "Caller") -> Headless | None:
        """Say how to ask the harness's model from `folder`, with hooks and tools off. `role` is the system prompt."""
        return None

    # Setup

    # Files and folders by which a project shows that it is used there.
    signs: tuple[str, ...] = ()
    # The file in its folder for the user that names the plugins that are installed.
    plugins_file = ""
    hooks: tuple[Hook, ...] = ()
    prompt_hook: Hook | None = None
    # What a file of hooks must hold beside them.
    hooks_header: Mapping[str, int] = {}
    allows_comments = False
    # Every file that may hold our block of instructions.
    instruction_files: tuple[str, ...] = ("AGENTS.md",)
    # It reads no further into such a file, in bytes.
    longest_instructions = float("inf")
    # Another harness, whose project hooks this one runs too.
    also_runs_hooks_of = ""
    # The server goes into the first of these that exists, or else the first.
    mcp_files: tuple[str, ...]
    mcp_key = "mcpServers"
    mcp_server: Mapping[str, Any] = {"type": "stdio", "command": "goldenfish", "args": ["mcp"]}
    # Settings at the top level of `mcp_file`, by which the harness waits for the server.
    mcp_settings: Mapping[str, int] = {}

    def in_project(self, *, mcp: bool) -> Installation:
        raise NotImplementedError

    def for_user(self) -> Installation:
        raise NotImplementedError

    def user_folder(self, home: str, environment: Mapping[str, str]) -> str:
        raise NotImplementedError

    def hook_line(self, command: str) -> str:
        """Guard a command, so that it is silent and successful where goldenfish is not installed.

        The shell may be any at all, and Cursor, which also runs Claude Code's hooks, needs one plain command to which
        it can append the event. An alias gets us git's own sh on every system.
        """
        return f"git -c 'alias.goldenfish=!unset GIT_DIR; {command} 2>/dev/null; exit 0' goldenfish"

    def hook_entry(self, hook: Hook, line: str) -> Json:
        """Make the entry for an event's list, less its matcher."""
        return {"hooks": [{"type": "command", "command": line, "timeout": hook.seconds}]}

    def instruction_blocks(self, files: ProjectFiles) -> dict[str, str]:
        """Say what our block holds in each file that needs one."""
        return {"AGENTS.md": files.protocol}

    def files_with_instructions(self, files: ProjectFiles) -> list[str]:
        """List every file of this project that may hold our block."""
        return list(self.instruction_files)


def line_without_git(command: str) -> str:
    """Guard a command for sh or PowerShell alone."""
    # sh exits before the trap. PowerShell sets traps first, and this one swallows both "not found" errors.
    # With spaces inside the braces, zsh would refuse the whole line.
    return f"exec 2>/dev/null; {command}; exit 0; trap {{continue}}"


def mentions(path: str, word: str) -> bool:
    """Whether there is such a file, and it has the word."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return word.encode() in to_utf8(file.read())
