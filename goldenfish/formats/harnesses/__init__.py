"""The agent harnesses that goldenfish works in. To add one, write its module here and name it in `HarnessName`.

A hook imports this package on every tool call. So a harness's module imports nothing heavy, not even orjson.
"""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    from goldenfish.formats.harnesses.harness import Harness

HarnessName = Literal["claude-code", "codex", "gemini", "cursor", "opencode", "copilot"]

NAMES: tuple[HarnessName, ...] = get_args(HarnessName)

# What an agent may do without asking: reading, and the everyday writes. Each is named, so that a new command asks.
APPROVED_COMMANDS = (
    *("recall", "why", "log", "show", "list", "context", "rules", "status", "backlog list", "feedback", "note add"),
    *(f"learn {kind}" for kind in ("rule", "fact", "fix", "recipe", "decision")),
    *(f"task {action}" for action in ("add", "list", "next", "take", "start", "fail", "done", "drop", "defer")),
    *(f"session {action}" for action in ("save", "end", "resume", "list")),
)


def harness_named(name: str) -> "Harness":
    """Load one harness, which is the `HARNESS` of the module of that name. Raises ValueError for any other name."""
    if name not in NAMES:
        raise ValueError(f"the harness is one of {', '.join(NAMES)}")
    module = f"{__name__}.{name.replace('-', '_')}"
    __import__(module)  # importlib would add a millisecond to every hook
    harness: Harness = sys.modules[module].HARNESS
    return harness


def is_harness_shell(environment: Mapping[str, str]) -> bool:
    return harness_of_shell(environment) is not None


def harness_of_shell(environment: Mapping[str, str]) -> str | None:
    """Name the harness whose agent started a command with this environment, if one did."""
    for harness in every_harness():
        if any(name in environment for name in (harness.session_variable, *harness.shell_variables)):
            return harness.name
    return None


def every_harness() -> list["Harness"]:
    return [harness_named(name) for name in NAMES]
