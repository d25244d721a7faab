"""Our entries in a harness's hook settings: which events, and the command that they run."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from goldenfish.harnesses.setup import json_edits
from goldenfish.harnesses.setup.draft import Draft
from goldenfish.harnesses.setup.harness_files import HARNESS_FILES, HOOK_COMMAND, Harness, bad_settings, parse_settings
from goldenfish.harnesses.setup.json_edits import Place
from goldenfish.records.values import Json


class Event(NamedTuple):
    name: str
    matcher: str | None = None
    seconds: int = 10


# Start, before compaction, end, failed shell command. With no matcher, a start hook runs for every source.
EVENTS: dict[Harness, tuple[Event, ...]] = {
    "claude-code": (
        Event("SessionStart"),
        Event("PreCompact"),
        Event("SessionEnd"),
        Event("PostToolUseFailure", "Bash|PowerShell"),
    ),
    "codex": (Event("SessionStart"), Event("PreCompact"), Event("SessionEnd", seconds=3), Event("PostToolUse", "Bash")),
    "gemini": (
        Event("SessionStart"),
        Event("PreCompress"),
        Event("SessionEnd"),
        Event("AfterTool", "run_shell_command"),
    ),
    "cursor": (
        Event("sessionStart"),
        Event("preCompact"),
        Event("sessionEnd"),
        Event("postToolUse", "Shell"),
        Event("postToolUseFailure", "Shell"),
    ),
}
# Cursor's prompt event cannot add context.
PROMPT_EVENTS: dict[Harness, Event] = {
    "claude-code": Event("UserPromptSubmit"),
    "codex": Event("UserPromptSubmit"),
    "gemini": Event("BeforeAgent"),
}


def guarded_command(harness: Harness) -> str:
    """One line for each shell that the harness uses, silent and successful where goldenfish is not installed."""
    if harness in ("codex", "cursor"):
        # Codex uses the login shell, which may be fish. Cursor appends the event to the line as a here-document, or
        # in PowerShell pipes it in. Both need one plain command, and an alias gets us git's own sh on every system.
        return f"git -c 'alias.goldenfish=!unset GIT_DIR; {HOOK_COMMAND} {harness} 2>/dev/null; exit 0' goldenfish"
    # sh exits before the trap. PowerShell sets traps first, and this one swallows both "not found" errors.
    # With spaces inside the braces, zsh would refuse the whole line.
    return f"exec 2>/dev/null; {HOOK_COMMAND} {harness}; exit 0; trap {{continue}}"


def draft_hooks(draft: Draft, harness: Harness, *, prompt_hook: bool, remove: bool) -> list[str]:
    """Add the hooks that are missing and take out those that are not wanted. Returns notes."""
    path = HARNESS_FILES[harness].hooks
    text = original = draft.read(path)
    prompt = [PROMPT_EVENTS[harness]] if harness in PROMPT_EVENTS else []
    wanted = [] if remove else [*EVENTS[harness], *(prompt if prompt_hook else [])]
    unwanted = list(_hooks(text, harness)) if remove else [event.name for event in prompt if not prompt_hook]
    for name in unwanted:
        text = _without_ours(text, harness, name)
    if wanted and harness == "cursor" and "version" not in _settings(text, harness):
        text = json_edits.add(text, ("version",), 1)
    for event in wanted:
        if not isinstance(_hooks(text, harness).get(event.name, []), list):
            raise bad_settings(path, f"has a `hooks.{event.name}` that is not a list")
        # An entry that someone has tuned, or wrapped in a command of their own, is theirs to keep.
        if not any(_our_handlers(text, harness, event.name)):
            text = json_edits.add(text, ("hooks", event.name, 0), _entry(harness, event))
    if text != original or not remove:
        draft.write(path, None if "".join(text.split()) in ("{}", '{"version":1}') else text)
    if remove and HOOK_COMMAND in text:
        return [f"{path} still runs `{HOOK_COMMAND}` in a command that setup did not write."]
    return []


def _settings(text: str, harness: Harness) -> Json:
    files = HARNESS_FILES[harness]
    return parse_settings(text, files.hooks, allows_comments=files.allows_comments)


def _hooks(text: str, harness: Harness) -> Json:
    hooks = _settings(text, harness).get("hooks", {})
    if not isinstance(hooks, dict):
        raise bad_settings(HARNESS_FILES[harness].hooks, "has a `hooks` that is not an object")
    return hooks


def _entry(harness: Harness, event: Event) -> Json:
    matcher = {"matcher": event.matcher} if event.matcher else {}
    handler = {"command": guarded_command(harness), "timeout": event.seconds}
    if harness == "cursor":
        return {**matcher, **handler}
    if harness == "gemini":
        handler = {"name": "goldenfish", **handler, "timeout": event.seconds * 1000}
    return {**matcher, "hooks": [{"type": "command", **handler}]}


def _our_handlers(text: str, harness: Harness, event: str) -> Iterator[tuple[Place, str]]:
    """Each command of ours under an event, and what to delete to be rid of it: its group, if it is alone there."""
    for index, entry in _objects(_hooks(text, harness).get(event)):
        for inner, handler in _objects(entry.get("hooks", [entry])):
            if HOOK_COMMAND in (command := str(handler.get("command"))):
                is_alone = len(entry.get("hooks", [entry])) == 1
                yield ("hooks", event, index) if is_alone else ("hooks", event, index, "hooks", inner), command


def _objects(value: Any) -> list[tuple[int, Json]]:
    members = value if isinstance(value, list) else []
    return [(index, member) for index, member in enumerate(members) if isinstance(member, dict)]


def _without_ours(text: str, harness: Harness, event: str) -> str:
    ours = (guarded_command(harness), f"{HOOK_COMMAND} {harness}")
    while places := [place for place, command in _our_handlers(text, harness, event) if command in ours]:
        text = json_edits.delete(text, places[0])
    return text
