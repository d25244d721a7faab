"""The agent harnesses that goldenfish works in. Everywhere, a harness is known by its name.

Each module here does one job for all of them, so that a hook on a tool call loads only `payloads`, `steps` and `shell`.
Those import nothing heavy, not even orjson.
"""

import os
from collections.abc import Mapping
from typing import Literal, get_args

from goldenfish.core.text.decoding import to_utf8

HarnessName = Literal["claude-code", "codex", "gemini", "cursor", "opencode", "copilot"]

NAMES: tuple[HarnessName, ...] = get_args(HarnessName)

# What an agent may do without asking: reading, and the everyday writes. Each is named, so that a new command asks.
APPROVED_COMMANDS = (
    *("recall", "why", "log", "show", "list", "context", "rules", "status", "backlog list", "feedback", "note add"),
    *(f"learn {kind}" for kind in ("rule", "fact", "fix", "recipe", "decision")),
    *(f"task {action}" for action in ("add", "list", "next", "take", "start", "fail", "done", "drop", "defer")),
    *(f"session {action}" for action in ("save", "end", "resume", "list")),
)
# The tools that do what `APPROVED_COMMANDS` do.
APPROVED_TOOLS = ("recall", "why", "log", "show", "context", "learn", "task", "session", "feedback")
# The options with which those commands ask after all, where a harness can match one. `approvals` is the real guard.
ASKING_OPTIONS = (("goldenfish learn", "--store"), ("goldenfish learn", "--supersedes"), ("goldenfish", "--dir"))

# Each sets this variable for every command that its agent runs.
_SHELL_VARIABLES = {
    "claude-code": "CLAUDECODE",
    "codex": "CODEX_THREAD_ID",
    "gemini": "GEMINI_CLI",
    "cursor": "CURSOR_AGENT",
    "opencode": "OPENCODE",
    "copilot": "COPILOT_CLI",
}
# And some put the session's id in this one. For OpenCode, our plugin does.
SESSION_VARIABLES = {
    "claude-code": "CLAUDE_CODE_SESSION_ID",
    "codex": "CODEX_SESSION_ID",
    "opencode": "GOLDENFISH_SESSION_ID",
    "copilot": "COPILOT_AGENT_SESSION_ID",
}
# These also run a project's hooks for Claude Code, beside their own in this file.
OWN_HOOKS_BESIDE_CLAUDES = {"cursor": ".cursor/hooks.json", "copilot": ".github/hooks/goldenfish.json"}


def harness_of_shell(environment: Mapping[str, str]) -> str | None:
    """Name the harness whose agent started a command with this environment, if one did."""
    for name in NAMES:
        if _SHELL_VARIABLES[name] in environment or SESSION_VARIABLES.get(name, "") in environment:
            return name
    return None


def program_name(harness: str) -> str:
    return "claude" if harness == "claude-code" else harness


def user_folder(harness: str, home: str, environment: Mapping[str, str]) -> str:
    """Name the folder in which a harness keeps the user's settings."""
    return {
        "claude-code": environment.get("CLAUDE_CONFIG_DIR") or os.path.join(home, ".claude"),
        "codex": environment.get("CODEX_HOME") or os.path.join(home, ".codex"),
        "gemini": os.path.join(environment.get("GEMINI_CLI_HOME") or home, ".gemini"),
        "cursor": os.path.join(home, ".cursor"),
        "opencode": os.path.join(environment.get("XDG_CONFIG_HOME") or os.path.join(home, ".config"), "opencode"),
        "copilot": environment.get("COPILOT_HOME") or os.path.join(home, ".copilot"),
    }[harness]


def subagent_folder(harness: str, transcript: str, session: str) -> str:
    """Name the folder that holds the transcripts of a session's subagents, if the harness has one."""
    if harness == "claude-code":
        return os.path.join(os.path.splitext(transcript)[0], "subagents")
    return os.path.join(os.path.dirname(transcript), os.path.basename(session)) if harness == "gemini" else ""


def subagent_transcripts(harness: str, transcript: str, session: str) -> list[str]:
    folder = subagent_folder(harness, transcript, session)
    names = sorted(os.listdir(folder)) if transcript and os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names if name.endswith(".jsonl")]


def size_of(transcript: str) -> int:
    return os.path.getsize(transcript) if os.path.isfile(transcript) else 0


def mentions(path: str | os.PathLike[str], word: str) -> bool:
    """Whether there is such a file, and it has the word."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return word.encode() in to_utf8(file.read())
