"""Instruction files: what ours tells an agent, and which of a project's a harness has given its model already."""

import os
import re
from contextlib import suppress
from functools import cached_property
from math import inf

from goldenfish.core.text.decoding import to_utf8
from goldenfish.formats import BLOCK_BEGIN
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry

# The brief says these where a harness has loaded no block.
HOW_TO_USE = (
    'Before work, or on an error: `goldenfish recall "QUESTION" --also "OTHER WORDS" '
    '--also "THE TERMS THIS CODE WOULD USE"`.',
    'When the user says how work is done here, or corrects you: `goldenfish learn rule "RULE, AND WHY"`, '
    'with `--before "COMMAND"` or `--file "GLOB"` if it applies only then.',
    'Keep what lasts, never secrets: `goldenfish learn fact "TEXT"`, '
    '`goldenfish learn decision "TITLE" --decision "WHY"`.',
    'Work that is put off: `goldenfish task add "TITLE" --backlog`.',
)
# What `setup` writes.
BLOCK = """\
## Memory
If `goldenfish` is installed, it holds this project's memory.
- No brief in your context? Run `goldenfish context`. If it names an agent, pass `--agent NAME` to every command.
- """ + "\n- ".join(HOW_TO_USE)

# What each harness loads at its start, in each folder from the project's root down to the one that it was started in.
# Of names with `|` between them, it takes the first that is there.
_FILES = {
    "claude-code": ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
    "codex": ("AGENTS.override.md|AGENTS.md",),
    "gemini": ("GEMINI.md",),
    "cursor": ("AGENTS.md", ".cursorrules"),
    "opencode": ("AGENTS.md|CLAUDE.md",),
    "copilot": ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"),
}
# In bytes. A harness reads no further into such a file.
LONGEST_FILE = {"codex": 32 * 1024}
# These also load the files that one names as `@path`.
_WITH_IMPORTS = ("claude-code", "gemini")
_IMPORT = r"(?<!\S)@([\w./-]*\w)"
# A harness loads a rule in its own folder at the start, or, if the rule has globs, along with a file that they cover.
_RULE_FOLDERS = {"claude-code": ".claude/rules/", "cursor": ".cursor/rules/"}
_GEMINI_NAMES = r'"(?:fileName|contextFileName)"\s*:\s*(\[[^\]]*|"[^"]*")'


class Loaded:
    """A brief or a hint that quoted these would only repeat them. An unknown harness has loaded nothing."""

    def __init__(self, workspace: Workspace, harness: str | None) -> None:
        self._harness = harness or ""
        self._project = workspace.store.project
        self._caller = workspace.caller

    def has(self, entry: Entry, *, with_its_files: bool = False) -> bool:
        """Whether the model has a record already. `with_its_files`, it has just opened one that the record is for."""
        if entry.origin.type != "document":
            return False
        path, rules = entry.head.path, _RULE_FOLDERS.get(self._harness)
        if rules and entry.record.files and f"/{rules}" in f"/{path}":
            return with_its_files
        is_rule = self._harness == "claude-code" and any(path.startswith(f"{each}{rules}") for each in self._folders)
        text = self.texts.get(path, "").encode()
        return is_rule or (bool(text) and len(text) <= LONGEST_FILE.get(self._harness, inf))

    @property
    def has_block(self) -> bool:
        return any(BLOCK_BEGIN in text for text in self.texts.values())

    @cached_property
    def texts(self) -> dict[str, str]:
        """The files that were loaded at the start, by their paths in the project."""
        names = _FILES.get(self._harness, ())
        if self._harness == "gemini" and (setting := re.search(_GEMINI_NAMES, self._read(".gemini/settings.json"))):
            names = tuple(re.findall(r'"([^"]+)"', setting[1]))
        choices = [[folder + name for name in each.split("|")] for folder in self._folders for each in names]
        waiting = [path for paths in choices for path in list(filter(self._read, paths))[:1]]
        texts: dict[str, str] = {}
        for path in waiting:
            if path not in texts and (text := self._read(path)):
                texts[path] = text
                imported = re.findall(_IMPORT, text) if self._harness in _WITH_IMPORTS else []
                waiting += [self._real_name(os.path.join(os.path.dirname(path), each)) for each in imported]
                waiting.append(self._real_name(path))
        return texts

    @cached_property
    def _folders(self) -> list[str]:
        """The root, and each folder down to the working one, as the start of a path."""
        parts = self._real_name(self._caller.folder).split("/")
        depth = 0 if parts[0] in (".", "..") else len(parts)
        return ["".join(f"{part}/" for part in parts[:end]) for end in range(depth + 1)]

    def _real_name(self, path: str) -> str:
        real = os.path.realpath(os.path.join(self._project, path))
        return os.path.relpath(real, self._project).replace(os.sep, "/") if real.startswith(self._project) else ".."

    def _read(self, path: str) -> str:
        """A link may lead to another file of the project, but no further."""
        real = os.path.join(self._project, name := self._real_name(path))
        if not name.startswith("..") and os.path.isfile(real):
            with suppress(OSError), open(real, "rb") as file:
                return to_utf8(file.read()).decode(errors="replace")
        return ""
