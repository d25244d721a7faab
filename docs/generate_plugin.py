"""Writes the plugin and its marketplace from what `fish setup` installs. `make docs` runs it, and a test checks it."""

import json
import tempfile
from pathlib import Path

from goldenfish import __version__
from goldenfish.agents.setup.draft import Draft
from goldenfish.agents.setup.harnesses import HARNESSES, Hook
from goldenfish.agents.setup.settings import HookSettings
from goldenfish.protocol.brief.instructions import BLOCK

ROOT = Path(__file__).parent.parent
ABOUT = {"name": "goldenfish", "version": __version__, "description": "Project memory for coding agents."}
MISSING = "The goldenfish plugin needs its program. Clone its repository, and run: pipx install THE_CLONE"
SKILL = f"""---
name: goldenfish
description: Search and add to this project's memory. Use it before work, on an error, and when the user gives a rule.
---

{BLOCK}

If the program is missing, tell the user: {MISSING}. If it finds no store, `goldenfish init` makes one: ask first.
"""


def hooks(name, flag="--plugin"):
    """A harness's hooks, and one more that speaks only where the program is missing."""
    harness = HARNESSES[name]
    with tempfile.TemporaryDirectory() as empty:
        draft = Draft(empty, is_users=True)
        HookSettings(draft, harness, "hooks.json", flag).install(prompt_hook=False)
        settings = json.loads(draft.read("hooks.json"))
    # Copilot CLI shows the user nothing of a hook, so its model is asked to.
    notice = {"additionalContext": f"Tell the user: {MISSING}"} if name == "copilot" else {"systemMessage": MISSING}
    start = harness.hooks[0].event
    entry = harness.hook_entry(Hook(start), f"command -v goldenfish >/dev/null || echo '{json.dumps(notice)}'")
    if "powershell" in entry:
        entry["powershell"] = f"if (!(Get-Command goldenfish -ErrorAction Ignore)) {{ '{json.dumps(notice)}' }}"
    settings["hooks"][start].append(entry)
    return settings


def files():
    listing = {"name": "goldenfish", "source": "./plugin", "description": ABOUT["description"]}
    documents = {
        # Codex and Copilot CLI read this marketplace too.
        ".claude-plugin/marketplace.json": {
            "name": "goldenfish",
            "owner": {"name": "goldenfish"},
            "plugins": [listing],
        },
        # For Gemini CLI, the repository's root is the extension. It takes the place of that of `setup gemini --user`.
        "gemini-extension.json": ABOUT,
        "hooks/hooks.json": hooks("gemini", "--user"),
    }
    for name, folder in (("claude-code", ".claude-plugin"), ("codex", ".codex-plugin"), ("copilot", ".github/plugin")):
        documents[f"plugin/{folder}/plugin.json"] = ABOUT | {"hooks": f"./hooks/{name}.json"}
        documents[f"plugin/hooks/{name}.json"] = hooks(name)
    texts = {path: json.dumps(document, indent=2) + "\n" for path, document in documents.items()}
    return texts | dict.fromkeys(("skills/goldenfish/SKILL.md", "plugin/skills/goldenfish/SKILL.md"), SKILL)


if __name__ == "__main__":
    for path, text in files().items():
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / path).write_text(text, encoding="utf-8", newline="\n")
