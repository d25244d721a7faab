"""Another store's knowledge: the personal store's, a team's, or a neighbouring project's.

Reading one writes nothing in it, and nothing of it in this project. Its index is in the user's cache.
"""

import os
from functools import cached_property
from typing import BinaryIO

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.kinds import KNOWLEDGE
from goldenfish.search.index.shard import Shard, read_essentials
from goldenfish.search.origin import Origin
from goldenfish.store import disk
from goldenfish.store.config import load_config
from goldenfish.store.contents import Contents
from goldenfish.store.discovery import PERSONAL, STORE_NAME
from goldenfish.store.folder import Folder, Signature
from goldenfish.store.git import find_worktree
from goldenfish.store.links import Link, links_of
from goldenfish.store.state import JOURNAL
from goldenfish.store.store import Store
from goldenfish.store.user_config import cache_for

# Its tasks, dialogue and summaries are its own project's affair.
_KINDS = (*KNOWLEDGE, "feedback", "tombstone")


def linked_shards(store: Store, *, use_index: bool = True, reads_essentials: bool = False) -> list[Shard]:
    """A store that cannot be read gives one warning, and is left out."""
    shards, roots = [], {store.root}
    for link in links_of(store):
        try:
            if (root := link.root()) not in roots and (link.name == PERSONAL or not reads_essentials):
                roots.add(root)
                shards.append(_shard_of(store, Linked(link, root, store.caller), use_index))
        except (GoldenfishError, OSError) as error:
            store.warn(f"the store {link.name} is left out: {error}")
    return shards


def _shard_of(store: Store, origin: "Linked", use_index: bool) -> Shard:
    try:
        shard = Shard(store, origin, use_index=use_index)
    except GoldenfishError as error:
        if error.code != "busy" or origin.store_name != PERSONAL:
            raise
        # While its index is being built, a hook's brief still needs the pinned rules.
        return Shard(store, origin, reader=read_essentials(origin.folder, origin, []))
    if shard.manifest.problems or origin.faults:
        store.warn(
            f"part of the store {origin.store_name} cannot be read; see `fish doctor --dir {origin.folder.root}`"
        )
    return shard


class Linked(Origin):
    """Making one raises `bad_config` or `newer_format` for a store that cannot be understood."""

    type = "linked"
    cache_name = "linked"
    is_writable = False
    share = 0.25

    def __init__(self, link: Link, root: str, caller: Caller) -> None:
        self.link = link
        self.store_name = link.name
        self.faults: list[str] = []
        self.folder = Folder(root, self.faults.append)
        self.cache = cache_for(root, caller.environment)
        self._environment = caller.environment
        load_config(self.folder)

    @cached_property
    def _project(self) -> str:
        if self.store_name == PERSONAL:
            return self.folder.root
        if worktree := find_worktree(self.folder.root, self._environment):
            return worktree.top
        parent, name = os.path.split(self.folder.root)
        return parent if name == STORE_NAME else self.folder.root

    @property
    def anchor_root(self) -> str:  # type: ignore[override]
        return self._project

    def signatures(self) -> dict[str, Signature]:
        return self.folder.record_files((JOURNAL, "castle"))

    def open(self, file: str) -> BinaryIO:
        return disk.open_to_read(self.folder.path(file))

    def parse(self, file: str, data: bytes) -> Contents:
        contents = super().parse(file, data)
        contents.revisions = [revision for revision in contents.revisions if revision.record.kind in _KINDS]
        return contents

    def repository_path(self, path: str, store_place: str) -> str:
        """The path is from the root of the other store's repository."""
        return os.path.relpath(os.path.join(self.folder.root, path), self._project).replace(os.sep, "/")

    def name_of(self, file: str) -> str:
        return self.store_name

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        if self.link.read_only:
            return read_only(self.link)
        hint = f"Add `--store {name}`, or first bring it here with `fish move {id} --store project`."
        return refused(f"{id} is in the store {name}, not in this one", hint)


def read_only(link: Link) -> GoldenfishError:
    hint = "Change it in its own repository, or run `fish store add` again without --read-only."
    return GoldenfishError("read_only", f"the store {link.name} is linked read-only", hint)
