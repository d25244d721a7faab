"""What `setup` puts where, for each harness. `HARNESSES`, at the end, has them by name."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from goldenfish.agents.setup.draft import Draft
from goldenfish.core.records.values import Json
from goldenfish.core.system import home_of
from goldenfish.formats import harnesses
from goldenfish.formats.harnesses import APPROVED_COMMANDS, APPROVED_TOOLS, ASKING_OPTIONS, OWN_HOOKS_BESIDE_CLAUDES

HOOK_COMMAND = "goldenfish hook"

# What a hook or the server must be handed where a harness filters the environment.
_OUR_VARIABLES = [f"GOLDENFISH_{name}" for name in ("OFF", "LIVE", "LIVE_KEY", "DIR", "AGENT", "EMBEDDINGS")]
_XDG_VARIABLES = [f"XDG_{name}_HOME" for name in ("CONFIG", "DATA", "STATE", "CACHE")]
# Gemini CLI keeps keys from a server, and in CI nearly everything from a hook too, unless the entry names them.
_GEMINI_ENVIRONMENT = {name: f"${name}" for name in _OUR_VARIABLES}
_SERVER = {"command": "goldenfish", "args": ["mcp"]}
_OWN_FILE_HEADER = "# Written by `goldenfish setup`, which replaces this file.\n"
_APPROVED = "Reading and the everyday writes now run without asking. Any other goldenfish command still asks."


class Hook(NamedTuple):
    """An event that `setup` asks for, the tools that it is limited to, and how long the harness is to wait."""

    event: str
    matcher: str = ""
    seconds: int = 10


class ListItems(NamedTuple):
    """Items that belong in a list in someone else's JSON file. `defaults` are what holds while there is no list."""

    path: str
    place: tuple[str, ...]
    items: list[str]
    defaults: tuple[str, ...] = ()
    are_for_mcp: bool = False


class Installation(NamedTuple):
    """What goes where, by paths from the project's folder or from the harness's folder for the user.

    `own_files` are goldenfish's alone, and are written whole. `notes` tell the user what is left to do.
    """

    hooks_file: str
    notes: list[str]
    own_files: Mapping[str, str] = {}
    lists: tuple[ListItems, ...] = ()


class Harness(NamedTuple):
    name: harnesses.HarnessName
    # Files and folders by which a project shows that it is used there.
    signs: tuple[str, ...]
    in_project: Installation
    for_user: Installation
    # The server goes into the first of these that exists, or else the first.
    mcp_files: tuple[str, ...]
    mcp_key: str = "mcpServers"
    mcp_server: Mapping[str, Any] = {"type": "stdio", **_SERVER}
    # Settings at the top level of that file, by which the harness waits for the server.
    mcp_settings: Mapping[str, int] = {}
    hooks: tuple[Hook, ...] = ()
    prompt_hook: Hook | None = None
    # What a file of hooks must hold beside them.
    hooks_header: Mapping[str, int] = {}
    allows_comments: bool = False
    # Every file that may hold our block of instructions.
    instruction_files: tuple[str, ...] = ("AGENTS.md",)
    # The file in its folder for the user that names the plugins that are installed.
    plugins_file: str = ""

    def users_draft(self, environment: Mapping[str, str]) -> Draft:
        return Draft(harnesses.user_folder(self.name, home_of(environment), environment), is_users=True)

    def is_connected(self, draft: Draft) -> bool:
        """Whether a project, or the user, has our hooks for this harness."""
        return HOOK_COMMAND in draft.read((self.for_user if draft.is_users else self.in_project).hooks_file)

    def others_connected(self, draft: Draft) -> list["Harness"]:
        return [other for other in HARNESSES.values() if other is not self and other.is_connected(draft)]

    def hook_line(self, command: str) -> str:
        """Guard a command, so that it is silent and successful where goldenfish is not installed.

        The shell may be any at all, and Cursor, which also runs Claude Code's hooks, needs one plain command to which
        it can append the event. An alias gets us git's own sh on every system.
        """
        if self.name in ("gemini", "copilot"):  # a line that cannot start would block the call
            return line_without_git(command)
        return f"git -c 'alias.goldenfish=!unset GIT_DIR; {command} 2>/dev/null; exit 0' goldenfish"

    def hook_entry(self, hook: Hook, line: str) -> Json:
        """Make the entry for an event's list, less its matcher."""
        match self.name:
            case "cursor":
                return {"command": line, "timeout": hook.seconds}
            case "copilot":
                return {"type": "command", "bash": line, "powershell": line, "timeoutSec": hook.seconds}
            case "gemini":
                handler = {"type": "command", "name": "goldenfish", "command": line, "timeout": hook.seconds * 1000}
                return {"hooks": [{**handler, "env": _GEMINI_ENVIRONMENT}]}
        return {"hooks": [{"type": "command", "command": line, "timeout": hook.seconds}]}


def line_without_git(command: str) -> str:
    """Guard a command for sh or PowerShell alone."""
    # sh exits before the trap. PowerShell sets traps first, and this one swallows both "not found" errors.
    # With spaces inside the braces, zsh would refuse the whole line.
    return f"exec 2>/dev/null; {command}; exit 0; trap {{continue}}"


def _manifest(**more: str) -> str:
    return json.dumps({"name": "goldenfish", "version": "1.0.0", **more}, indent=2) + "\n"


def _claude_code() -> Harness:
    settings, allow, ask = ".claude/settings.json", ("permissions", "allow"), ("permissions", "ask")
    # It loads a plugin that lies among the user's skills, with no marketplace to install it from.
    plugin, manifest = "skills/goldenfish", _manifest(description="Project memory for coding agents.")
    commands = [f"Bash(goldenfish {command} *)" for command in APPROVED_COMMANDS]
    asking = [f"Bash({command} * {option}*)" for command, option in ASKING_OPTIONS]
    edits = "Edit|MultiEdit|Write|NotebookEdit"
    return Harness(
        "claude-code",
        signs=(".claude", "CLAUDE.md"),
        in_project=Installation(
            settings,
            [
                "Claude Code runs the hooks from its next session, once the folder is trusted.",
                "Started in a subfolder, it loads no project hooks: `goldenfish setup claude-code --user` covers that.",
                _APPROVED,
            ],
            lists=(
                ListItems(settings, allow, commands),
                ListItems(settings, allow, [f"mcp__goldenfish__{tool}" for tool in APPROVED_TOOLS], are_for_mcp=True),
                ListItems(settings, ask, asking),
                ListItems(settings, ("enabledMcpjsonServers",), ["goldenfish"], are_for_mcp=True),
            ),
        ),
        for_user=Installation(
            f"{plugin}/hooks/hooks.json",
            ["Claude Code loads the plugin from its next session.", _APPROVED],
            own_files={f"{plugin}/.claude-plugin/plugin.json": manifest},
            lists=(ListItems("settings.json", allow, commands), ListItems("settings.json", ask, asking)),
        ),
        mcp_files=(".mcp.json",),
        # Without `alwaysLoad`, it neither waits for the server nor shows its tools until they are searched for.
        mcp_server={"type": "stdio", **_SERVER, "alwaysLoad": True},
        hooks=(
            Hook("SessionStart"),
            Hook("PreCompact"),
            Hook("SessionEnd"),
            Hook("PostToolUseFailure", "Bash|PowerShell"),
            Hook("PostToolUse", f"Bash|PowerShell|Read|{edits}|TodoWrite|TaskCreate|TaskUpdate"),
            Hook("PreToolUse", "Bash|PowerShell"),
            Hook("PreToolUse", edits),
            Hook("PostToolUse", "EnterWorktree|ExitWorktree"),
            Hook("Stop"),
            Hook("SubagentStart"),
            Hook("SubagentStop"),
        ),
        prompt_hook=Hook("UserPromptSubmit"),
        instruction_files=("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"),
        plugins_file="settings.json",
    )


def _codex() -> Harness:
    patterns = (json.dumps(["goldenfish", *command.split()]) for command in APPROVED_COMMANDS)
    rules = _OWN_FILE_HEADER + "".join(f'prefix_rule(pattern = {each}, decision = "allow")\n' for each in patterns)
    tools = {tool: {"approval_mode": "approve"} for tool in APPROVED_TOOLS} | {"forget": {"approval_mode": "prompt"}}
    notes = [
        "Codex skips the hooks until you trust them with /hooks.",
        "Reading and the everyday writes now run without asking, and outside the sandbox, so that they can write to "
        "the store from a subfolder. Any other goldenfish command stays in the sandbox.",
    ]
    return Harness(
        "codex",
        signs=(".codex",),
        in_project=Installation(".codex/hooks.json", notes, own_files={".codex/rules/goldenfish.rules": rules}),
        for_user=Installation("hooks.json", notes, own_files={"rules/goldenfish.rules": rules}),
        mcp_files=(".codex/config.toml",),
        mcp_key="mcp_servers",
        mcp_server={**_SERVER, "env_vars": _OUR_VARIABLES + _XDG_VARIABLES, "tools": tools},
        # `required = true` would make it wait too, but would stop Codex for a teammate who has no goldenfish.
        mcp_settings={"mcp_optional_startup_grace_ms": 10_000},
        # It asks for trust again when a hook changes, so further tools have an entry of their own.
        hooks=(
            Hook("SessionStart"),
            Hook("PreCompact"),
            Hook("SessionEnd", seconds=3),
            Hook("PostToolUse", "Bash"),
            Hook("PostToolUse", "apply_patch|update_plan"),
            Hook("PreToolUse", "Bash"),
            Hook("PreToolUse", "apply_patch"),
            Hook("Stop"),
            Hook("SubagentStop"),
        ),
        prompt_hook=Hook("UserPromptSubmit"),
        instruction_files=("AGENTS.override.md", "AGENTS.md"),
        plugins_file="config.toml",
    )


def _gemini() -> Harness:
    settings, policy, extension = ".gemini/settings.json", "policies/goldenfish.toml", "extensions/goldenfish"
    return Harness(
        "gemini",
        signs=(".gemini", "GEMINI.md"),
        in_project=Installation(
            settings,
            [
                "Gemini CLI warns about new project hooks before it first runs them.",
                "Started in a subfolder, it loads no project hooks: `goldenfish setup gemini --user` covers that.",
                _APPROVED,
            ],
            own_files={f".gemini/{policy}": _gemini_policy()},
            # This list takes the place of the user's own folder of policies, so that folder has to be listed again.
            lists=(ListItems(settings, ("policyPaths",), [f".gemini/{policy}"], defaults=("~/.gemini/policies",)),),
        ),
        for_user=Installation(
            f"{extension}/hooks/hooks.json",
            ["Gemini CLI loads the extension from its next session.", _APPROVED],
            own_files={f"{extension}/gemini-extension.json": _manifest(), policy: _gemini_policy()},
        ),
        mcp_files=(settings,),
        mcp_server={**_SERVER, "env": _GEMINI_ENVIRONMENT},
        hooks=(
            Hook("SessionStart"),
            Hook("PreCompress", "manual"),
            Hook("SessionEnd"),
            Hook("BeforeTool", "run_shell_command|replace|write_file"),
            Hook("AfterTool", "run_shell_command"),
            Hook("AfterTool", "read_file|replace|write_file|write_todos"),
            Hook("AfterAgent"),
        ),
        prompt_hook=Hook("BeforeAgent"),
        allows_comments=True,
        instruction_files=("GEMINI.md", "AGENTS.md"),
    )


def _gemini_policy() -> str:
    """Naming a shell command in `tools.allowed` would deny all the others, so the approvals are a policy."""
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
        f'{_OWN_FILE_HEADER}[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = [\n{prefixes}]\n{allow}\n'
        f"{asking}[[rule]]\ntoolName = {json.dumps(tools)}\n{allow}"
    )


def _cursor() -> Harness:
    """Its prompt event cannot add context, so it has no `prompt_hook`."""
    return Harness(
        "cursor",
        signs=(".cursor", ".cursorrules"),
        in_project=Installation(OWN_HOOKS_BESIDE_CLAUDES["cursor"], ["Cursor runs the hooks in a trusted workspace."]),
        for_user=Installation("hooks.json", []),
        mcp_files=(".cursor/mcp.json",),
        hooks=(
            Hook("sessionStart"),
            Hook("preCompact"),
            Hook("sessionEnd"),
            Hook("preToolUse", "Shell|Write"),
            Hook("postToolUse", "Shell"),
            Hook("postToolUseFailure", "Shell"),
            Hook("stop"),
        ),
        hooks_header={"version": 1},
    )


def _opencode() -> Harness:
    path, plugin = "plugins/goldenfish.js", Path(__file__).with_name("opencode.js").read_text(encoding="utf-8")
    note = "OpenCode loads the plugin from its next session. It runs commands without asking, unless you set it to ask."
    return Harness(
        "opencode",
        signs=(".opencode", "opencode.json", "opencode.jsonc"),
        in_project=Installation(f".opencode/{path}", [note], own_files={f".opencode/{path}": plugin}),
        for_user=Installation(path, [note], own_files={path: plugin}),
        mcp_files=("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"),
        mcp_key="mcp",
        mcp_server={"type": "local", "command": ["goldenfish", "mcp"]},
        allows_comments=True,
        instruction_files=("AGENTS.md", "CLAUDE.md"),
    )


def _copilot() -> Harness:
    trust = "Copilot CLI runs the hooks once the folder is trusted."
    note = "Its hook lets reading and the everyday writes run without asking. Any other goldenfish command still asks."
    return Harness(
        "copilot",
        signs=(".github/copilot-instructions.md", ".github/copilot"),
        in_project=Installation(OWN_HOOKS_BESIDE_CLAUDES["copilot"], [trust, note]),
        for_user=Installation("hooks/goldenfish.json", [note]),
        mcp_files=(".mcp.json", ".github/mcp.json"),  # with both, it loads only the first
        hooks=(
            Hook("sessionStart"),
            Hook("subagentStart"),
            Hook("preToolUse", "bash|powershell|create|edit|apply_patch|goldenfish-.*"),
            Hook("postToolUse", "bash|powershell|view|create|edit|apply_patch"),
            Hook("agentStop"),
            Hook("preCompact"),
            Hook("sessionEnd"),
        ),
        prompt_hook=Hook("userPromptSubmitted"),
        hooks_header={"version": 1},
        instruction_files=("AGENTS.md", ".github/copilot-instructions.md", "CLAUDE.md", "GEMINI.md"),
        plugins_file="settings.json",
    )


HARNESSES: dict[str, Harness] = {
    each.name: each for each in (_claude_code(), _codex(), _gemini(), _cursor(), _opencode(), _copilot())
}
