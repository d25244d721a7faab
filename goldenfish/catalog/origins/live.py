"""The live store, as its mirror has it: the lessons that others have not merged yet, and the shared notes."""

import os
from typing import BinaryIO

from goldenfish.catalog.origin import Origin
from goldenfish.errors import GoldenfishError, refused
from goldenfish.live.link import Live
from goldenfish.live.mirror import INDEXES, NOTES, POSTS, posts_in
from goldenfish.store import disk
from goldenfish.store.contents import Contents
from goldenfish.store.folder import LIVE_PATH, Signature, signature


class Mirrored(Origin):
    """One of the mirror's files."""

    type = "live"
    share = 0.15
    file: str

    def __init__(self, live: Live) -> None:
        self._mirror = live.mirror
        self.cache_name = INDEXES[self.file]

    @property
    def is_empty(self) -> bool:
        return not self._mirror.size_of(self.file)

    def signatures(self) -> dict[str, Signature]:
        try:
            return {self.file: signature(os.stat(self._mirror.path(self.file)))}
        except (FileNotFoundError, GoldenfishError):
            return {}

    def open(self, file: str) -> BinaryIO:
        return disk.open_to_read(self._mirror.path(file))

    def parse(self, file: str, data: bytes) -> Contents:
        """The end of a task is for the plan to know, and is nothing to recall."""
        contents = Contents(path=LIVE_PATH)
        for line, post in posts_in(data):
            if post.record.kind != "task":
                post.revision.line = line
                contents.revisions.append(post.revision)
        return contents

    def path_of(self, file: str) -> str:
        return LIVE_PATH

    def repository_path(self, path: str, store_place: str) -> None:
        return None


class Lessons(Mirrored):
    file = POSTS
    is_writable = False
    flag = "unmerged"
    anchor_root = None

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        hint = "Change it there, or merge first. `fish forget` and `fish erase` work from here."
        return refused(f"{id} was learned by {name}, and is not merged here", hint)


class SharedNotes(Mirrored):
    file = NOTES
    flag = "shared"
    layer = "bubble"
