"""The marked block that teaches an agent the protocol, and the files in which the harnesses will see it."""

import os
import re
from collections.abc import Mapping

from goldenfish.agents.setup.draft import Draft, append_paragraph, cut_paragraph, with_line_ends_of
from goldenfish.agents.setup.settings import is_connected, users_draft
from goldenfish.agents.setup.settings_text import bad_settings, parse_settings
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Json
from goldenfish.formats import BLOCK_BEGIN, BLOCK_END
from goldenfish.formats.harnesses import every_harness
from goldenfish.formats.harnesses.harness import Harness, ProjectFiles
from goldenfish.protocol.brief.instructions import BLOCK
from goldenfish.store.git import find_worktree

# Many tools read this file, so its block stays when one harness comes to read another.
_SHARED_FILE = "AGENTS.md"


class Instructions(ProjectFiles):
    """A project's instruction files as drafted so far, while one harness is set up or removed."""

    protocol = BLOCK

    def __init__(self, draft: Draft, harness: Harness, environment: Mapping[str, str]) -> None:
        self._draft = draft
        self._harness = harness
        self._environment = environment
        self._notes: list[str] = []

    def text(self, path: str) -> str:
        return self._draft.read(path)

    def own_text(self, path: str) -> str:
        text = self.text(path)
        for start, end in reversed(find_blocks(text, path)):
            text = cut_paragraph(text, start, end)
        return text

    def real_name(self, path: str) -> str:
        """Where git can make no link, it writes a file naming the target."""
        target = self.text(path)
        is_link = re.fullmatch(r"[\w./-]+\.md", target)
        return self._draft.resolve(os.path.join(os.path.dirname(path), target) if is_link else path)

    def is_ignored(self, path: str) -> bool:
        worktree = find_worktree(self._draft.folder, self._environment)
        return bool(worktree and worktree.ask("-C", self._draft.folder, "check-ignore", "--", path))

    def settings(self, path: str, *, is_users: bool = False) -> Json:
        try:
            text = users_draft(self._harness, self._environment).read(path) if is_users else self.text(path)
            return parse_settings(text, path, allows_comments=True)
        except (GoldenfishError, OSError):
            return {}

    def install(self) -> list[str]:
        """Put the block where the harness reads it, and take it out of those that it no longer does. Returns notes."""
        wanted = self._harness.instruction_blocks(self)
        for path, content in wanted.items():
            self._put_block(path, content)
        kept = {*map(self.real_name, wanted), *self._other_readers(), _SHARED_FILE}
        for path in self._files_with_blocks():
            if path not in kept:
                self._take_block(path)
        return self._notes

    def remove(self) -> list[str]:
        """Take the block out of each file that no other connected harness reads. Returns notes on those that stay."""
        readers = self._other_readers()
        for path in self._files_with_blocks():
            if path in readers:
                self._notes.append(f"The block in {path} stays, because {readers[path]} reads it too.")
            else:
                self._take_block(path)
        return self._notes

    def _other_readers(self) -> dict[str, str]:
        others = [other for other in every_harness() if other is not self._harness and is_connected(self._draft, other)]
        return {self.real_name(path): other.name for other in others for path in other.instruction_blocks(self)}

    def _files_with_blocks(self) -> list[str]:
        paths = dict.fromkeys(map(self.real_name, self._harness.files_with_instructions(self)))
        return [path for path in paths if find_blocks(self.text(path), path)]

    def _put_block(self, path: str, content: str) -> None:
        if self._draft.is_inside(path):
            path = self.real_name(path)
        text = self.text(path)
        block = f"{BLOCK_BEGIN}\n{content}\n{BLOCK_END}"
        blocks = find_blocks(text, path)
        for start, end in reversed(blocks[1:]):  # a merge can leave two
            text = cut_paragraph(text, start, end)
        if blocks:
            text = text[: blocks[0][0]] + with_line_ends_of(text, block) + text[blocks[0][1] :]
        else:
            text = append_paragraph(text, block)
        start, end = find_blocks(text, path)[0]
        if len(text[:end].encode(errors="surrogateescape")) > self._harness.longest_instructions:
            text = with_line_ends_of(text, f"{block}\n") + cut_paragraph(text, start, end)
            self._notes.append(
                f"{self._harness.name} reads only the start of so long an {path}, so the block is on top."
            )
        self._draft.write(path, text)

    def _take_block(self, path: str) -> None:
        """A file that held nothing else is deleted, unless another name links to it."""
        rest = self.own_text(path)
        names = (name for harness in every_harness() for name in harness.instruction_files)
        is_linked_to = any(name != path and self.real_name(name) == path for name in names)
        self._draft.write(path, rest if rest or is_linked_to else None)


def find_blocks(text: str, path: str) -> list[tuple[int, int]]:
    """Find where each marked block starts and ends, not counting its last line break."""
    marks = list(re.finditer(rf"(?m)^[ \t]*({BLOCK_BEGIN}|{BLOCK_END})(?=[ \t]*\r?$)", text))
    if [mark[1] for mark in marks] != [BLOCK_BEGIN, BLOCK_END] * (len(marks) // 2):
        raise bad_settings(path, f"has half a block: each {BLOCK_BEGIN} needs a {BLOCK_END} after it")
    return [(begin.start(), end.end()) for begin, end in zip(marks[::2], marks[1::2], strict=True)]
