"""The marked block that teaches an agent the protocol, and the file in which each harness will see it."""

import os
import re
from contextlib import suppress

from goldenfish.errors import GoldenfishError
from goldenfish.harnesses.setup.draft import Draft, append_paragraph, cut_paragraph, with_line_ends_of
from goldenfish.harnesses.setup.harness_files import (
    HARNESS_FILES,
    HOOK_COMMAND,
    Harness,
    find_blocks,
    parse_settings,
)
from goldenfish.text.markers import BLOCK_BEGIN, BLOCK_END

PROTOCOL = """\
## Memory
If `goldenfish` is installed, it holds this project's memory.
- No brief in your context? Run `goldenfish context`.
- Before work: `goldenfish recall "QUESTION"`. On an error: `goldenfish recall --error "TEXT"`.
- Plan with `goldenfish task add "TITLE" [--parent ID]`, then `goldenfish task next --take`.
- Report: `goldenfish task fail --error "E" --tried "T"`, `goldenfish task done --result "R"`.
- Keep what lasts, never secrets: `goldenfish learn fact "TEXT"`, `goldenfish learn decision "TITLE" --decision "WHY"`.
- After using a memory: `goldenfish feedback ID worked|failed`.
- Before stopping: `goldenfish session save --done "D" --next "N"`.
- If the brief names an agent, pass `--agent NAME` to every command."""

_AGENTS = "AGENTS.md"
_IMPORT = f"@{_AGENTS}"
_IMPORT_LINE = re.compile(r"(?<!\S)@(?:\.\.?/)?AGENTS\.md(?!\S)")


def draft_instructions(draft: Draft, harness: Harness, *, remove: bool) -> list[str]:
    """Give each of the harness's files the block that it, or another connected harness, needs there. Returns notes."""
    wanted = {} if remove else _blocks_for(draft, harness)
    for path, content in wanted.items():
        _put_block(draft, path, content)
    needed_by = {
        _file(draft, path): other
        for other, files in HARNESS_FILES.items()
        if other != harness and HOOK_COMMAND in draft.read(files.hooks)
        for path in _blocks_for(draft, other)
    }
    notes = []
    candidates = (*HARNESS_FILES[harness].instructions, *(_gemini_names(draft) if harness == "gemini" else ()))
    for path in dict.fromkeys(_file(draft, candidate) for candidate in candidates):
        if path in {_file(draft, name) for name in wanted} or not find_blocks(draft.read(path), path):
            continue
        if remove and path in needed_by:
            notes.append(f"The block in {path} stays, because {needed_by[path]} reads it too.")
        elif path not in needed_by and (remove or path != _AGENTS):
            draft.write(path, _own_text(draft, path) or ("" if _is_linked_to(draft, path) else None))
    return notes


def _blocks_for(draft: Draft, harness: Harness) -> dict[str, str]:
    match harness:
        case "claude-code":
            return _claude_blocks(draft)
        case "codex" if _own_text(draft, "AGENTS.override.md").strip():
            return {"AGENTS.override.md": PROTOCOL}
        case "gemini":
            names = _gemini_names(draft)
            name = next((name for name in names if draft.read(name)), names[0])
            return {_AGENTS if _IMPORT_LINE.search(_own_text(draft, name)) else name: PROTOCOL}
    return {_AGENTS: PROTOCOL}


def _claude_blocks(draft: Draft) -> dict[str, str]:
    name = next((name for name in ("CLAUDE.md", ".claude/CLAUDE.md") if _own_text(draft, name)), "CLAUDE.md")
    own_text = _own_text(draft, name)
    if _file(draft, name) == _file(draft, _AGENTS) or _IMPORT_LINE.search(own_text):
        return {_AGENTS: PROTOCOL}
    # Older releases read only CLAUDE.md; newer ones read AGENTS.md until a CLAUDE.md appears. An import suits both.
    if _own_text(draft, _AGENTS) and (not own_text or _IMPORT_LINE.search(draft.read(name))):
        return {name: _IMPORT, _AGENTS: PROTOCOL}
    return {name: PROTOCOL}


def _gemini_names(draft: Draft) -> list[str]:
    path = HARNESS_FILES["gemini"].hooks
    names = None
    with suppress(GoldenfishError):  # refused in its turn, if Gemini is the harness being set up
        settings = parse_settings(draft.read(path), path, allows_comments=True)
        context = settings.get("context")
        names = context.get("fileName") if isinstance(context, dict) else settings.get("contextFileName")
    listed = names if isinstance(names, list) else [names]
    return [name for name in listed if isinstance(name, str) and name.lower().endswith(".md")] or ["GEMINI.md"]


def _file(draft: Draft, path: str) -> str:
    """The file that a name stands for. Where git cannot make a link, it writes a file that names the target."""
    target = draft.read(path)
    is_link = re.fullmatch(r"[\w./-]+\.md", target)
    return draft.resolve(os.path.join(os.path.dirname(path), target) if is_link else path)


def _is_linked_to(draft: Draft, path: str) -> bool:
    names = (name for files in HARNESS_FILES.values() for name in files.instructions)
    return any(name != path and _file(draft, name) == path for name in names)


def _own_text(draft: Draft, path: str) -> str:
    """The file without our blocks."""
    text = draft.read(path)
    for start, end in reversed(find_blocks(text, path)):
        text = cut_paragraph(text, start, end)
    return text


def _put_block(draft: Draft, path: str, content: str) -> None:
    path = _file(draft, path) if draft.is_inside(path) else path
    text = draft.read(path)
    block = f"{BLOCK_BEGIN}\n{content}\n{BLOCK_END}"
    blocks = find_blocks(text, path)
    for start, end in reversed(blocks[1:]):  # a merge can leave two
        text = cut_paragraph(text, start, end)
    if blocks:
        draft.write(path, text[: blocks[0][0]] + with_line_ends_of(text, block) + text[blocks[0][1] :])
    else:
        draft.write(path, append_paragraph(text, block))
