"""Running a harness as a bare model, with its hooks, its tools and the user's own instructions off."""

import json
import os
import shutil
import tomllib
from pathlib import Path

from goldenfish.core.caller import Caller
from goldenfish.core.processes import pipe_through
from goldenfish.formats import as_object
from goldenfish.formats.harnesses import mentions, program_name, user_folder

# No one switch turns Codex's tools off. Settings are used, as `--disable` refuses a name that a version lacks.
_CODEX_FEATURES = (
    *("hooks", "shell_tool", "unified_exec", "view_image", "apps", "plugins", "browser_use", "computer_use"),
    *("image_generation", "multi_agent", "multi_agent_v2", "goals", "memories", "sleep_tool", "tool_suggest"),
)
_CODEX_SETTINGS = (
    *("web_search=disabled", "agents.enabled=false", "approval_policy=never", "notify=[]"),
    *('developer_instructions=""', "project_doc_max_bytes=0", "skills.include_instructions=false"),
)


class BareModel:
    """`role` is the system prompt. It runs in an empty `folder`, where it finds no project's hooks and no store.

    Each harness's preset prepares that folder and the environment, and gives the program's arguments.
    """

    def __init__(self, harness: str, role: str, folder: str, caller: Caller) -> None:
        self._harness, self._role, self._folder, self._caller = harness, role, Path(folder), caller
        self._users = Path(user_folder(harness, caller.home, caller.environment)).absolute()
        self._environment = {**caller.environment, "PWD": folder, "GOLDENFISH_DIR": folder}

    def ask(self, prompt: str, seconds: float) -> str:
        """Raises OSError or ValueError where there is no answer."""
        preset = {"claude-code": self._claude_code, "codex": self._codex, "gemini": self._gemini}.get(self._harness)
        if not preset:
            raise ValueError(f"there is no preset for {self._harness}; give a shell command")
        program = shutil.which(program_name(self._harness), path=self._environment.get("PATH", os.defpath))
        if not program:
            raise ValueError(f"`{program_name(self._harness)}` is not on PATH")
        # A harness attaches the file that `@path` names. Any `@` here is in a JSON string, which may spell it thus.
        command, text = [os.path.abspath(program), *preset()], prompt.replace("@", "\\u0040")
        return pipe_through(command, text, self._environment, seconds, str(self._folder))

    def _claude_code(self) -> list[str]:
        """`--bare` would turn hooks off too, but would not use the user's login."""
        environment, caller = self._environment, self._caller
        # With `--print`, a key in the environment is used in place of the login, and nobody is asked.
        has_key_and_login = "ANTHROPIC_API_KEY" in environment and (
            "CLAUDE_CODE_OAUTH_TOKEN" in environment
            or os.path.exists(self._users / ".credentials.json")
            or mentions(Path(environment.get("CLAUDE_CONFIG_DIR") or caller.home, ".claude.json"), "oauthAccount")
        )
        if has_key_and_login and environment.get("ANTHROPIC_BASE_URL"):
            caller.warn("the extractor uses ANTHROPIC_API_KEY and not your login, because ANTHROPIC_BASE_URL is set")
        elif has_key_and_login:
            del environment["ANTHROPIC_API_KEY"]
        alone = ["--safe-mode", "--strict-mcp-config", "--no-session-persistence", "--tools", ""]
        return ["--print", *alone, "--model", "haiku", "--system-prompt", self._role]

    def _codex(self) -> list[str]:
        config = self._users / "config.toml"
        names = as_object(tomllib.loads(config.read_text("utf-8-sig")).get("mcp_servers")) if config.exists() else {}
        # The key of a setting is split at every dot, so the servers' names go into its value.
        servers = ", ".join(f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in names)
        settings = [
            *(f"features.{feature}=false" for feature in _CODEX_FEATURES),
            f"mcp_servers={{{servers}}}",
            *_CODEX_SETTINGS,
            f"model_instructions_file={self._write('role.md', self._role)}",
        ]
        if mentions(self._users / "auth.json", "access_token"):
            self._environment.pop("CODEX_API_KEY", None)  # it would be used in place of the login
        self._hide_instructions("CODEX_HOME", "home")
        options = [word for setting in settings for word in ("--config", setting)]
        return ["exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", *options, "-"]

    def _gemini(self) -> list[str]:
        """It has no flag for hooks or tools, but a trusted folder's settings override the user's."""
        off, no_instructions = {"enabled": False}, {"fileName": "none.md", "includeDirectories": []}
        settings = {"hooksConfig": off, "skills": off, "tools": {"core": []}, "context": no_instructions}
        self._write(".gemini/settings.json", json.dumps(settings))
        self._write("no-tools.toml", '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n')
        self._write("role.md", self._role)
        self._environment |= {"GEMINI_SYSTEM_MD": "role.md", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        self._hide_instructions("GEMINI_CLI_HOME", "home/.gemini", self._users.parent / ".env")
        alone = ["--extensions", "none", "--allowed-mcp-server-names", "none", "--policy", "no-tools.toml"]
        return ["--skip-trust", *alone, "--model", "flash", "--output-format", "text", "--prompt", "Answer now."]

    def _write(self, name: str, text: str) -> Path:
        path = self._folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def _hide_instructions(self, variable: str, place: str, *beside: Path) -> None:
        """Give the harness a new home, in which `place` has links to all in its folder but the user's instructions.

        No setting of Codex or Gemini CLI leaves those out. What lies `beside` that folder gets a link too.
        """
        home, copy = self._folder / "home", self._folder / place
        if not any(self._users.glob("*.md")):
            return
        self._environment[variable] = str(home)
        copy.mkdir(parents=True, exist_ok=True)
        links = {copy / each.name: each for each in self._users.iterdir() if not each.match("*.md")}
        for link, target in (links | {home / each.name: each for each in beside}).items():
            if not os.path.lexists(link):
                link.symlink_to(target)
