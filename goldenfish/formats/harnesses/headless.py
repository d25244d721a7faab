"""Running a harness as a bare model, with its hooks, its tools and the user's own instructions off."""

import json
import os
import tomllib
from collections.abc import Mapping
from typing import NamedTuple

from goldenfish.core.caller import Caller
from goldenfish.formats.harnesses import mentions, user_folder
from goldenfish.formats.loose import as_object

# No one switch turns Codex's tools off. Settings are used, as `--disable` refuses a name that a version lacks.
_CODEX_FEATURES = (
    *("hooks", "shell_tool", "unified_exec", "view_image", "apps", "plugins", "browser_use", "computer_use"),
    *("image_generation", "multi_agent", "multi_agent_v2", "goals", "memories", "sleep_tool", "tool_suggest"),
)
_CODEX_SETTINGS = (
    *("web_search=disabled", "agents.enabled=false", "approval_policy=never", "notify=[]"),
    *('developer_instructions=""', "project_doc_max_bytes=0", "skills.include_instructions=false"),
)


class Headless(NamedTuple):
    """A command that reads a prompt on standard input, and prints the answer.

    It is started in an empty folder, which first gets the `files` and `links`. A variable that is None is left out.
    """

    command: list[str]
    variables: Mapping[str, str | None] = {}
    files: Mapping[str, str] = {}
    links: Mapping[str, str] = {}


def as_bare_model(harness: str, role: str, folder: str, caller: Caller) -> Headless | None:
    """Say how to ask a harness's model from `folder`, if there is a way. `role` is the system prompt."""
    preset = {"claude-code": _claude_code, "codex": _codex, "gemini": _gemini}.get(harness)
    return preset(role, folder, user_folder(harness, caller.home, caller.environment), caller) if preset else None


def _claude_code(role: str, folder: str, users: str, caller: Caller) -> Headless:
    """`--bare` would turn hooks off too, but would not use the user's login."""
    environment = caller.environment
    alone = ["--safe-mode", "--strict-mcp-config", "--no-session-persistence", "--tools", ""]
    command = ["claude", "--print", *alone, "--model", "haiku", "--system-prompt", role]
    # With `--print`, a key in the environment is used in place of the login, and nobody is asked.
    has_key_and_login = "ANTHROPIC_API_KEY" in environment and (
        "CLAUDE_CODE_OAUTH_TOKEN" in environment
        or os.path.exists(os.path.join(users, ".credentials.json"))
        or mentions(os.path.join(environment.get("CLAUDE_CONFIG_DIR") or caller.home, ".claude.json"), "oauthAccount")
    )
    if has_key_and_login and environment.get("ANTHROPIC_BASE_URL"):
        caller.warn("the extractor uses ANTHROPIC_API_KEY and not your login, because ANTHROPIC_BASE_URL is set")
    elif has_key_and_login:
        return Headless(command, {"ANTHROPIC_API_KEY": None})
    return Headless(command)


def _codex(role: str, folder: str, users: str, caller: Caller) -> Headless:
    # The key of a setting is split at every dot, so the servers' names go into its value.
    servers = ", ".join(f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in _codex_servers(users))
    settings = [
        *(f"features.{feature}=false" for feature in _CODEX_FEATURES),
        f"mcp_servers={{{servers}}}",
        *_CODEX_SETTINGS,
        f"model_instructions_file={os.path.join(folder, 'role.md')}",
    ]
    options = [word for setting in settings for word in ("--config", setting)]
    alone = ["--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"]
    variables: dict[str, str | None] = {}
    if mentions(os.path.join(users, "auth.json"), "access_token"):
        variables["CODEX_API_KEY"] = None  # it would be used in place of the login
    if links := _without_instructions(users, "home"):
        variables["CODEX_HOME"] = os.path.join(folder, "home")
    return Headless(["codex", "exec", *alone, *options, "-"], variables, {"role.md": role}, links)


def _codex_servers(users: str) -> list[str]:
    path = os.path.join(users, "config.toml")
    if not os.path.exists(path):
        return []
    with open(path, encoding="utf-8-sig") as file:
        return list(as_object(tomllib.loads(file.read()).get("mcp_servers")))


def _gemini(role: str, folder: str, users: str, caller: Caller) -> Headless:
    """It has no flag for hooks or tools, but a trusted folder's settings override the user's."""
    off, no_instructions = {"enabled": False}, {"fileName": "none.md", "includeDirectories": []}
    settings = {"hooksConfig": off, "skills": off, "tools": {"core": []}, "context": no_instructions}
    no_tools = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
    files = {".gemini/settings.json": json.dumps(settings), "no-tools.toml": no_tools, "role.md": role}
    alone = ["--extensions", "none", "--allowed-mcp-server-names", "none", "--policy", "no-tools.toml"]
    asking = ["--model", "flash", "--output-format", "text", "--prompt", "Answer now."]
    variables = {"GEMINI_SYSTEM_MD": "role.md", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    if links := _without_instructions(users, "home/.gemini"):
        variables["GEMINI_CLI_HOME"] = os.path.join(folder, "home")
        links["home/.env"] = os.path.join(os.path.dirname(users), ".env")
    return Headless(["gemini", "--skip-trust", *alone, *asking], variables, files, links)


def _without_instructions(users: str, place: str) -> dict[str, str]:
    """Give the links that make `place` stand for a harness's folder, less the user's own instructions in it.

    No setting of Codex or Gemini CLI leaves those out. Where there are none, no link is needed.
    """
    names = os.listdir(users) if os.path.isdir(users) else []
    kept = [name for name in names if not name.endswith(".md")]
    links = {f"{place}/{name}": os.path.abspath(os.path.join(users, name)) for name in kept}
    return {f"{place}/.keep": os.devnull, **links} if kept != names else {}
