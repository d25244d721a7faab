"""Connecting an agent harness to a project's memory, and disconnecting it."""

import shutil

from goldenfish.errors import from_os_error
from goldenfish.harnesses.setup.draft import Change, Draft
from goldenfish.harnesses.setup.harness_files import HARNESS_FILES, HOOK_COMMAND, Harness
from goldenfish.harnesses.setup.hook_settings import PROMPT_EVENTS, draft_hooks
from goldenfish.harnesses.setup.instructions import draft_instructions
from goldenfish.harnesses.setup.mcp_settings import draft_server
from goldenfish.records.values import Result

__all__ = ["Change", "Harness", "SetupResult", "set_up"]

_APPROVALS: dict[Harness, str] = {
    "claude-code": "Claude Code runs the hooks from its next session, once the folder is trusted.",
    "codex": "Codex skips the hooks until you trust them with /hooks.",
    "gemini": "Gemini CLI warns about new project hooks before it first runs them.",
    "cursor": "Cursor runs the hooks in a trusted workspace.",
}


class SetupResult(Result):
    """What `setup` did, or on a dry run would do, to each file, and what is left for the user."""

    harness: Harness
    dry_run: bool
    changes: list[Change]
    notes: list[str]


def set_up(
    project: str, harness: Harness, *, mcp: bool, dry_run: bool, remove: bool, prompt_hook: bool = False
) -> SetupResult:
    """Install hooks, instructions and on request the MCP server; or `remove` all three. A refusal writes nothing."""
    draft = Draft(project)
    try:
        notes = draft_hooks(draft, harness, prompt_hook=prompt_hook, remove=remove)
        if mcp or remove:
            draft_server(draft, harness, remove=remove)
        notes += draft_instructions(draft, harness, remove=remove)
        if not remove:
            notes += _advice(draft, harness, mcp=mcp, prompt_hook=prompt_hook)
        if not dry_run:
            draft.apply()
    except OSError as error:
        raise from_os_error(error) from None
    return SetupResult(harness=harness, dry_run=dry_run, changes=draft.changes(), notes=notes)


def _advice(draft: Draft, harness: Harness, *, mcp: bool, prompt_hook: bool) -> list[str]:
    notes = [_APPROVALS[harness]]
    if not shutil.which("goldenfish"):
        notes.append("`goldenfish` is not on PATH, so the hooks will do nothing until it is installed as a tool.")
    if mcp:
        notes.append("The MCP server needs the `mcp` extra: install goldenfish[mcp].")
    if prompt_hook and harness not in PROMPT_EVENTS:
        notes.append(f"{harness} has no way to add context to each prompt, so that hook was left out.")
    pair: tuple[Harness, ...] = ("claude-code", "cursor")
    if harness in pair and all(HOOK_COMMAND in draft.read(HARNESS_FILES[name].hooks) for name in pair):
        notes.append("Cursor also runs Claude Code's hooks, unless third-party hooks are off in its settings.")
    return notes
