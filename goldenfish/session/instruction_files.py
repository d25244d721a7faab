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
    if harness:
        return _is_among_instructions(entry, harness) or _is_rule_of(entry, harness)
    is_for_some_files = bool(entry.record.files)
    return any(
        _is_among_instructions(entry, each) or (_is_rule_of(entry, each) and not is_for_some_files) for each in _FILES
    )


def _is_among_instructions(entry: Entry, harness: str) -> bool:
    from goldenfish.catalog.origins.documents import Documents

    path, own_files = entry.head.path, _FILES.get(harness, ())
    if path.rpartition("/")[2] in (_FOR_ALL, *own_files):
        return True
    included = entry.origin.included if isinstance(entry.origin, Documents) else {}
    return any(path in included.get(name, ()) for name in own_files)


def _is_rule_of(entry: Entry, harness: str) -> bool:
    return harness in _RULE_FOLDERS and f"/{_RULE_FOLDERS[harness]}" in f"/{entry.head.path}"
