"""The limits of what `setup` approves.

A harness matches the text of a command, so a quote may get round its rules, and some can match only a prefix. None
can see that an id is a pinned rule's. So goldenfish itself refuses what reaches further than the everyday commands.
"""

from goldenfish.core.caller import MCP_TOOL, Caller
from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.formats.harnesses import APPROVED_COMMANDS, harness_of_shell
from goldenfish.store.places import store_of

_HOW_TO_ASK = "If the user wants it, run it in the shell as `fish ...`, not `goldenfish ...`, and the harness will ask."


def is_unasked(caller: Caller) -> bool:
    """Whether this is a tool of the MCP server, or a command that `setup` approves, in a harness's shell."""
    return caller.command == MCP_TOOL or _is_approved_command(caller)


def require_approval(caller: Caller, action: str) -> None:
    """Refuse an action where an agent could take it with nobody being asked."""
    if is_unasked(caller):
        raise refused(f"{action} needs the user's approval", _HOW_TO_ASK)


def check_named_store(caller: Caller) -> None:
    """With `--dir`, an approved command may name only the store that it would have found anyway."""
    if _is_approved_command(caller) and store_of(caller) != _usual_store(caller):
        require_approval(caller, f"using another project's store, {caller.directory},")


def _usual_store(caller: Caller) -> str | None:
    try:
        return store_of(Caller(environment=caller.environment, folder=caller.folder))
    except (GoldenfishError, OSError):
        return None


def _is_approved_command(caller: Caller) -> bool:
    is_approved = caller.command in [f"goldenfish {command}" for command in APPROVED_COMMANDS]
    return is_approved and bool(harness_of_shell(caller.environment))
