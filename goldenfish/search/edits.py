"""Which files a stored tool's call changed. `formats.dialogue` says how a call is written."""

import re
from contextlib import suppress

import orjson

from goldenfish.core.records.kinds import Turn

_CALL = r"([\w.-]+): "
_EDITING_TOOL = r"(?i)(?!todo|task).*(?:edit|write|patch|replace|create|delete)(?!_stdin)"
_SHELL = r"(?i).*(?:bash|shell|command|terminal)"
# Version 0.1 stored all of a call's arguments, as JSON that may have been cut short, or a whole patch.
_PATH_ARGUMENT = r'"(?:file_path|filePath|notebook_path|target_file|path)": ?("(?:[^"\\]|\\.)*")'
_PATH_IN_PATCH = r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\s\\]+)"
# The file after a redirection or `tee`, or at the end of `sed -i`.
_PATH_IN_COMMAND = (
    r"""(?m)(?:(?<![=>-])>>? *|\btee (?:-a )?|\bsed -\w*i.*? )['"]?([\w./@-]+\.\w+)['"]?(?= *(?:$|[;&|<]))"""
)


def edited_paths(turn: Turn) -> list[str]:
    """The paths as the model wrote them, with forward slashes: absolute, or from the session's folder."""
    call = re.match(_CALL, turn.text) if turn.ref and turn.role in ("tool", "assistant") else None
    if not call or turn.text.endswith("\n[failed]"):
        return []
    tool, detail = call[1], turn.text[call.end() :]
    paths = re.findall(_PATH_IN_PATCH, detail)
    if re.match(_SHELL, tool):
        paths += re.findall(_PATH_IN_COMMAND, detail)
    elif not re.match(_EDITING_TOOL, tool):
        return []
    elif turn.name == tool:
        paths = detail.split("\n")
    elif tool == "apply_patch":
        paths = paths or detail.strip('"').split()
    else:
        with suppress(ValueError):
            paths += [orjson.loads(quoted) for quoted in re.findall(_PATH_ARGUMENT, detail)[:1]]
    return [path.replace("\\", "/") for path in paths]
