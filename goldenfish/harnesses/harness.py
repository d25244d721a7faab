"""All that goldenfish needs to know of a harness. The defaults are the conventions that most harnesses share."""

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from goldenfish.harnesses.events import Event, Moment, command_outcome
from goldenfish.harnesses.loose_json import Json
from goldenfish.harnesses.steps import Command, ToolUse
from goldenfish.harnesses.tools import common_tool

if TYPE_CHECKING:
    from goldenfish.harnesses.history import Search, Transcript
    from goldenfish.harnesses.reader import Reader
    from goldenfish.harnesses.setup.instructions import Instructions

HOOK_COMMAND = "goldenfish hook"

# What an agent may do without asking: reading, and the everyday writes. Each is named, so that a new command asks.
APPROVED_COMMANDS = (
    *("recall", "show", "list", "context", "status", "backlog list", "feedback", "note add"),
    *(f"learn {kind}" for kind in ("fact", "fix", "recipe", "decision")),
    *(f"task {action}" for action in ("add", "list", "next", "take", "start", "fail", "done", "drop", "defer")),
    *(f"session {action}" for action in ("save", "end", "resume", "list")),
)
APPROVED_TOOLS = ("recall", "show", "context", "learn", "task", "session", "feedback")
# The options with which those commands ask after all, where a harness can match one. `approvals` is the real guard.
ASKING_OPTIONS = (("goldenfish learn", "--store"), ("goldenfish learn", "--supersedes"), ("goldenfish", "--dir"))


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

    It is started in an empty folder, into which `files` are first written.
    """

    def __init__(self, command: list[str], variables: Mapping[str, str] = {}, files: Mapping[str, str] = {}) -> None:
        self.command = command
        self.variables = variables
        self.files = files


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
        "pretooluse": "command",
        "posttooluse": "tool",
        "posttoolusefailure": "tool",
        "stop": "turn",
        "subagentstop": "turn",
        "precompact": "compaction",
        "sessionend": "end",
    }
    # Whether a failure's event takes no answer, so that the fix has to wait for the next event.
    answers_late = False
    # Whether there is an event for each compaction. If not, a compaction is noticed in the transcript.
    reports_compaction = True

    def event(self, payload: Json) -> Event:
        return Event(self, payload)

    def tool_step(self, tool: str, arguments: Any) -> ToolUse:
        """Make the step for a call of one of the harness's tools."""
        return common_tool(tool, arguments)

    def tool_use(self, event: Event) -> ToolUse:
        """Make the step for the call that a `tool` event reports, or that a `command` event announces."""
        step = self.tool_step(event.text("tool_name"), event.payload.get("tool_input"))
        if event.moment == "command":
            return step
        if event.name.endswith("Failure"):
            step.output = command_outcome(event.text("error") or event.text("error_message"))[0]
            step.passed = False
        elif isinstance(step, Command):
            step.output, step.passed = self.outcome(event)
        return step

    def outcome(self, event: Event) -> tuple[str, bool | None]:
        """Find what the command of a `tool` event printed, and whether it passed."""
        return command_outcome(event.payload.get("tool_response", event.payload.get("tool_output")))

    def answer(self, event: Event, context: str) -> Json:
        """Wrap text so that the harness gives it to the model."""
        return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": context}}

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

    def headless(self, role: str, folder: str, user_folder: str) -> Headless | None:
        """Say how to ask the harness's model from `folder`, with hooks and tools off. `role` is the system prompt."""
        return None

    # Setup

    hooks: tuple[Hook, ...] = ()
    prompt_hook: Hook | None = None
    # What a file of hooks must hold beside them.
    hooks_header: Mapping[str, int] = {}
    allows_comments = False
    # Every file that may hold our block of instructions.
    instruction_files: tuple[str, ...] = ("AGENTS.md",)
    # Another harness, whose project hooks this one runs too.
    also_runs_hooks_of = ""
    mcp_file: str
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
        """Guard a command, so that it is silent and successful where goldenfish is not installed."""
        # sh exits before the trap. PowerShell sets traps first, and this one swallows both "not found" errors.
        # With spaces inside the braces, zsh would refuse the whole line.
        return f"exec 2>/dev/null; {command}; exit 0; trap {{continue}}"

    def hook_entry(self, hook: Hook, line: str) -> Json:
        """Make the entry for an event's list, less its matcher."""
        return {"hooks": [{"type": "command", "command": line, "timeout": hook.seconds}]}

    def instruction_blocks(self, files: "Instructions") -> dict[str, str]:
        """Say what our block holds in each file that needs one."""
        return {"AGENTS.md": files.protocol}

    def files_with_instructions(self, files: "Instructions") -> list[str]:
        """List every file of this project that may hold our block."""
        return list(self.instruction_files)


def line_through_git(command: str) -> str:
    """Guard a command for a shell that may be any at all. An alias gets us git's own sh on every system."""
    return f"git -c 'alias.goldenfish=!unset GIT_DIR; {command} 2>/dev/null; exit 0' goldenfish"
