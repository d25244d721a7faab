"""Where each agent harness keeps its project settings, and what can be wrong with our part of them."""

import os
import re
from typing import Literal

from goldenfish.errors import GoldenfishError
from goldenfish.records.values import Json, Value
from goldenfish.text.decoding import decode_text
from goldenfish.text.markers import BLOCK_BEGIN, BLOCK_END

Harness = Literal["claude-code", "codex", "gemini", "cursor"]

HOOK_COMMAND = "goldenfish hook"

# A string is matched first so that the // of a URL is not taken for a comment.
_STRING_OR_COMMENT = re.compile(r'(?s)"(?:[^"\\]|\\.)*+"?|(//[^\r\n]*|/\*.*?(?:\*/|\Z))')


class HarnessFiles(Value):
    """Paths from the project's root. `instructions` lists every file that may hold our block for this harness."""

    hooks: str
    mcp: str
    instructions: tuple[str, ...]
    allows_comments: bool = False


HARNESS_FILES: dict[Harness, HarnessFiles] = {
    "claude-code": HarnessFiles(
        hooks=".claude/settings.json", mcp=".mcp.json", instructions=("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
    ),
    "codex": HarnessFiles(
        hooks=".codex/hooks.json", mcp=".codex/config.toml", instructions=("AGENTS.override.md", "AGENTS.md")
    ),
    "gemini": HarnessFiles(
        hooks=".gemini/settings.json",
        mcp=".gemini/settings.json",
        instructions=("GEMINI.md", "AGENTS.md"),
        allows_comments=True,
    ),
    "cursor": HarnessFiles(hooks=".cursor/hooks.json", mcp=".cursor/mcp.json", instructions=("AGENTS.md",)),
}


def without_comments(text: str) -> str:
    """JSON with its comments turned to spaces, so that every position stays where it was."""
    return _STRING_OR_COMMENT.sub(lambda found: re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0], text)


def parse_settings(text: str, path: str, *, allows_comments: bool = False) -> Json:
    import json
    import tomllib

    try:
        if path.endswith(".toml"):
            return tomllib.loads(text)
        settings = json.loads((without_comments(text) if allows_comments else text).rstrip() or "{}")
    except (ValueError, RecursionError) as error:
        raise bad_settings(path, f"does not parse: {error}") from None
    if not isinstance(settings, dict):
        raise bad_settings(path, "does not hold a JSON object")
    return settings


def bad_settings(path: str, cause: str) -> GoldenfishError:
    return GoldenfishError("bad_config", f"{path} {cause}", "Mend the file, then run `goldenfish setup` again.")


def find_blocks(text: str, path: str) -> list[tuple[int, int]]:
    """Where each marked block starts and ends, not counting its last line break."""
    marks = list(re.finditer(rf"(?m)^[ \t]*({BLOCK_BEGIN}|{BLOCK_END})(?=[ \t]*\r?$)", text))
    if [mark[1] for mark in marks] != [BLOCK_BEGIN, BLOCK_END] * (len(marks) // 2):
        raise bad_settings(path, f"has half a block: each {BLOCK_BEGIN} needs a {BLOCK_END} after it")
    return [(begin.start(), end.end()) for begin, end in zip(marks[::2], marks[1::2], strict=True)]


def setup_problems(project: str) -> list[tuple[str, str]]:
    """(path, message) for each fault in what `setup` installed."""
    import shutil

    problems = []
    for files in HARNESS_FILES.values():
        for path in (files.hooks, files.mcp, *files.instructions):
            text = _text_if_ours(project, path)
            try:
                if path in files.instructions:
                    find_blocks(text, path)
                else:
                    parse_settings(text, path, allows_comments=files.allows_comments)
            except GoldenfishError as error:
                problems.append((path, error.message.removeprefix(f"{path} ")))
            if path == files.hooks and HOOK_COMMAND in text and not shutil.which("goldenfish"):
                problems.append((path, "has hooks that do nothing here, because `goldenfish` is not on PATH"))
    return list(dict.fromkeys(problems))


def _text_if_ours(project: str, path: str) -> str:
    full_path = os.path.join(project, path)
    if not (os.path.isfile(full_path) and os.access(full_path, os.R_OK)):
        return ""
    with open(full_path, "rb") as stream:
        data = stream.read()
    try:
        text = decode_text(data, path)
    except GoldenfishError:
        text = data.decode(errors="replace")  # our own lines are ASCII, whatever the rest is
    return text if "goldenfish" in text else ""
