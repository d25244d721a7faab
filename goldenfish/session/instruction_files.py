"""The files that a harness gives its model by itself. A brief or a hint that quoted one would only repeat it."""

from goldenfish.catalog.entry import Entry

# Every harness reads this file, or is told to by `setup`.
_FOR_ALL = "AGENTS.md"
# The names of each harness's own instruction files, which count in any folder.
_FILES = {
    "claude-code": ("CLAUDE.md",),
    "codex": ("AGENTS.override.md",),
    "gemini": ("GEMINI.md",),
    "cursor": (".cursorrules",),
}
# A harness loads a rule in its own folder at the start, or, if the rule has globs, along with a file that they cover.
_RULE_FOLDERS = {"claude-code": ".claude/rules/", "cursor": ".cursor/rules/"}


def is_loaded_by_harness(entry: Entry, harness: str | None = None) -> bool:
    """Tell whether a record is part of a followed file that the harness of this name loads anyway.

    Where the harness is not known, it is whatever any of them loads at the start of a session.
    """
    if entry.origin.type != "document":
        return False
    path = f"/{entry.head.path}"
    name = path.rpartition("/")[2]
    if name == _FOR_ALL:
        return True
    if harness:
        return name in _FILES.get(harness, ()) or (harness in _RULE_FOLDERS and f"/{_RULE_FOLDERS[harness]}" in path)
    is_a_rule = any(f"/{folder}" in path for folder in _RULE_FOLDERS.values())
    return any(name in names for names in _FILES.values()) or (is_a_rule and not entry.record.files)
