"""The marked block that teaches an agent the protocol, and the files in which the harnesses will see it."""

import os
import re
from collections.abc import Iterator, Mapping
from math import inf

from goldenfish.agents.setup.draft import Draft, append_paragraph, bad_settings, cut_paragraph, with_line_ends_of
from goldenfish.agents.setup.harnesses import HARNESSES, Harness
from goldenfish.agents.setup.settings import parse_settings
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Json
from goldenfish.formats import BLOCK_BEGIN, BLOCK_END, as_list, as_object, as_texts
from goldenfish.protocol.brief.instructions import BLOCK, LONGEST_FILE
from goldenfish.store.worktree import find_worktree

# Many tools read this file, so its block stays when one harness comes to read another.
_SHARED_FILE = "AGENTS.md"


class Instructions:
    """A project's instruction files as drafted so far, while one harness is set up or removed. It adds to `notes`."""

    def __init__(self, draft: Draft, harness: Harness, environment: Mapping[str, str], notes: list[str]) -> None:
        self._draft = draft
        self._harness = harness
        self._environment = environment
        self._text = draft.read
        self._notes = notes

    def install(self) -> None:
        """Put the block where the harness reads it, and take it out of those that it no longer does."""
        wanted = self._wanted(self._harness)
        for path, content in wanted.items():
            self._put_block(path, content)
        kept = {*map(self._real_name, wanted), *self._other_readers(), _SHARED_FILE}
        for path in self._files_with_blocks():
            if path not in kept:
                self._take_block(path)

    def remove(self) -> None:
        """Take the block out of each file that no other connected harness reads."""
        readers = self._other_readers()
        for path in self._files_with_blocks():
            if path in readers:
                self._notes.append(f"The block in {path} stays, because {readers[path]} reads it too.")
            else:
                self._take_block(path)

    def _other_readers(self) -> dict[str, str]:
        others = self._harness.others_connected(self._draft)
        return {self._real_name(path): other.name for other in others for path in self._wanted(other)}

    def _files_with_blocks(self) -> list[str]:
        paths = dict.fromkeys(map(self._real_name, self._candidates(self._harness)))
        return [path for path in paths if find_blocks(self._text(path), path)]

    def _put_block(self, path: str, content: str) -> None:
        if self._draft.is_inside(path):
            path = self._real_name(path)
        name, text = self._harness.name, self._text(path)
        block = f"{BLOCK_BEGIN}\n{content}\n{BLOCK_END}"
        blocks = find_blocks(text, path)
        for start, end in reversed(blocks[1:]):  # a merge can leave two
            text = cut_paragraph(text, start, end)
        if blocks:
            text = text[: blocks[0][0]] + with_line_ends_of(text, block) + text[blocks[0][1] :]
        else:
            text = append_paragraph(text, block)
        start, end = find_blocks(text, path)[0]
        if len(text[:end].encode(errors="surrogateescape")) > LONGEST_FILE.get(name, inf):
            text = with_line_ends_of(text, f"{block}\n") + cut_paragraph(text, start, end)
            self._notes.append(f"{name} reads only the start of so long an {path}, so the block is on top.")
        self._draft.write(path, text)

    def _take_block(self, path: str) -> None:
        """A file that held nothing else is deleted, unless another name links to it."""
        rest = self._own_text(path)
        names = (name for harness in HARNESSES.values() for name in harness.instruction_files)
        is_linked_to = any(name != path and self._real_name(name) == path for name in names)
        self._draft.write(path, rest if rest or is_linked_to else None)

    def _wanted(self, harness: Harness) -> dict[str, str]:
        """Say what our block holds in each file that a harness needs it in."""
        names = ["AGENTS.md"]
        match harness.name:
            case "claude-code":
                return self._wanted_by_claude_code()
            case "codex":
                # It reads only the first of these that has any text. An override that git ignores is one person's own.
                name = next((name for name in self._candidates(harness) if self._own_text(name).strip()), "AGENTS.md")
                names = [name, "AGENTS.md"] if self._is_ignored(name) else [name]
            case "gemini":
                # The user's own settings may name another file than the one that the teammates will load.
                chosen = [next(filter(self._text, each), each[0]) for each in self._gemini_files(harness)]
                names = ["AGENTS.md" if _imports_agents(self._own_text(name)) else name for name in chosen]
            case "opencode" if self._own_text("CLAUDE.md") and not self._text("AGENTS.md"):
                # It reads CLAUDE.md only while there is no AGENTS.md, so a new one must not hide that.
                names = ["CLAUDE.md"]
            case "copilot":
                # It reads all of these files together, so a block that one of them has already will do.
                with_block = [name for name in harness.instruction_files if self._text(name) != self._own_text(name)]
                names = [*with_block, *filter(self._text, harness.instruction_files[:2]), "AGENTS.md"][:1]
        return dict.fromkeys(names, BLOCK)

    def _wanted_by_claude_code(self) -> dict[str, str]:
        name = next(filter(self._own_text, ("CLAUDE.md", ".claude/CLAUDE.md")), "CLAUDE.md")
        if self._is_ignored(name) and not self._is_ignored(".claude/CLAUDE.md") and not self._own_text("AGENTS.md"):
            return {".claude/CLAUDE.md": BLOCK}  # which is read too, and which the teammates will get
        own_text = self._own_text(name)
        if self._real_name(name) == self._real_name("AGENTS.md") or _imports_agents(own_text):
            return {"AGENTS.md": BLOCK}
        # Older releases read only CLAUDE.md; newer ones read AGENTS.md until a CLAUDE.md appears. An import suits both.
        if self._own_text("AGENTS.md") and (not own_text or _imports_agents(self._text(name))):
            return {name: "@AGENTS.md", "AGENTS.md": BLOCK}
        return {name: BLOCK}

    def _candidates(self, harness: Harness) -> list[str]:
        """List every file that may hold our block: the usual ones, and those that the harness's settings name."""
        named = []
        if harness.name == "codex":
            projects, users = self._settings(harness)
            named = _markdown_files(as_list((users | projects).get("project_doc_fallback_filenames")))
        elif harness.name == "gemini":
            named = [name for names in self._gemini_files(harness) for name in names]
        return [*harness.instruction_files, *named]

    def _gemini_files(self, gemini: Harness) -> list[list[str]]:
        """Name the files that it loads for a teammate, and those that it loads for this user."""
        projects, users = (
            _markdown_files(as_object(each.get("context")).get("fileName", each.get("contextFileName")))
            for each in self._settings(gemini)
        )
        return [projects or ["GEMINI.md"], projects or users or ["GEMINI.md"]]

    def _own_text(self, path: str) -> str:
        """Read a file without our blocks."""
        text = self._text(path)
        for start, end in reversed(find_blocks(text, path)):
            text = cut_paragraph(text, start, end)
        return text

    def _real_name(self, path: str) -> str:
        """Find the file that a name stands for. Where git can make no link, it writes a file naming the target."""
        target = self._text(path)
        is_link = re.fullmatch(r"[\w./-]+\.md", target)
        return self._draft.resolve(os.path.join(os.path.dirname(path), target) if is_link else path)

    def _is_ignored(self, path: str) -> bool:
        worktree = find_worktree(self._draft.folder, self._environment)
        return bool(worktree and worktree.ask("-C", self._draft.folder, "check-ignore", "--", path))

    def _settings(self, harness: Harness) -> Iterator[Json]:
        """Parse a harness's settings in the project, and then the user's. A broken file is empty."""
        path = harness.mcp_files[0]
        for draft, name in (self._draft, path), (harness.users_draft(self._environment), os.path.basename(path)):
            try:
                yield parse_settings(draft.read(name), name, allows_comments=True)
            except (GoldenfishError, OSError):
                yield {}


def _markdown_files(setting: object) -> list[str]:
    return [name for name in as_texts(setting) if name.lower().endswith(".md")]


def _imports_agents(text: str) -> bool:
    return bool(re.search(r"(?<!\S)@(?:\.\.?/)?AGENTS\.md(?!\S)", text))


def find_blocks(text: str, path: str) -> list[tuple[int, int]]:
    """Find where each marked block starts and ends, not counting its last line break."""
    marks = list(re.finditer(rf"(?m)^[ \t]*({BLOCK_BEGIN}|{BLOCK_END})(?=[ \t]*\r?$)", text))
    if [mark[1] for mark in marks] != [BLOCK_BEGIN, BLOCK_END] * (len(marks) // 2):
        raise bad_settings(path, f"has half a block: each {BLOCK_BEGIN} needs a {BLOCK_END} after it")
    return [(begin.start(), end.end()) for begin, end in zip(marks[::2], marks[1::2], strict=True)]
