"""Where a store's private folder is. The quiet hook asks this too, so nothing heavy is imported here.

No commit, packer, `git clean`, `git worktree remove` or clone touches a folder in git's common directory, and every
worktree shares it. Some sandboxes make it read-only, so no everyday command may need to write there.
"""

import os
import zlib
from _blake2 import blake2b  # hashlib would also load OpenSSL
from collections.abc import Mapping
from contextlib import suppress

from goldenfish.store import disk
from goldenfish.store.discovery import STORE_NAME, user_state
from goldenfish.store.git import Worktree, find_worktree
from goldenfish.store.state import OFF, OFF_WAITING, PRIVATE, USER, WORKTREE

MAIN_WORKTREE = "main"
# It lies in the folder that git keeps for a linked worktree, and goes with that.
_KEY_FILE = "goldenfish-key"


class Places:
    """`root` is the store, `private` its private folder, and `worktree_key` names this worktree in there."""

    def __init__(self, root: str, environment: Mapping[str, str]) -> None:
        self.root = root
        self.worktree = find_worktree(root, environment)
        self.worktree_key = key_of(self.worktree)
        self.private_without_git = os.path.join(user_state(environment), "stores", _name_for(root))
        self.private = (self.worktree and _in_git(self.worktree, root)) or self.private_without_git

    @property
    def is_in_git(self) -> bool:
        return self.private != self.private_without_git

    @property
    def is_named_by_path(self) -> bool:
        """Whether moving the store would give it another private folder: it has no git, or is part of a monorepo."""
        return os.path.basename(self.private) != disk.PRIVATE_FOLDER_NAME

    @property
    def hooks_are_off(self) -> bool:
        return os.path.exists(self.path(OFF)) or os.path.exists(self.path(OFF_WAITING))

    def path(self, name: str) -> str:
        """The full path of a name from the registry. `Folder.path` is for names that come from anywhere else."""
        if name.startswith(PRIVATE):
            return os.path.join(self.private, self.for_this_worktree(name).removeprefix(PRIVATE))
        return os.path.join(self.root, name)

    def other_roots(self) -> dict[str, Worktree]:
        """The same store in each other worktree that has it. A copied clone still lists the original's worktrees."""
        if not self.worktree:
            return {}
        place = os.path.relpath(self.root, self.worktree.top)
        roots = {os.path.normpath(os.path.join(each.top, place)): each for each in self.worktree.siblings()}
        there = {root: each for root, each in roots.items() if os.path.isdir(root) and os.path.realpath(root) == root}
        return {root: each for root, each in there.items() if not each.is_replaced}

    def for_this_worktree(self, name: str) -> str:
        return name.replace(WORKTREE, self.worktree_key)


def _in_git(worktree: Worktree, root: str) -> str | None:
    """None where it is another account's, or is not there and cannot be made. Each store of a monorepo has its own."""
    folder = os.path.join(worktree.common_dir, disk.PRIVATE_FOLDER_NAME)
    if not (os.access(folder, os.X_OK) if os.path.lexists(folder) else os.access(worktree.common_dir, os.W_OK)):
        return None
    place = os.path.relpath(root, worktree.top).replace(os.sep, "/")
    return folder if place == STORE_NAME else os.path.join(folder, "stores", _name_for(place))


def _name_for(store: str) -> str:
    project = os.path.basename(store.removesuffix(STORE_NAME).rstrip("/\\"))
    return f"{project[:40]}-{zlib.crc32(os.fsencode(store)):08x}"


def user_file(kind: str, key: object, environment: Mapping[str, str]) -> str:
    """The path of one file in a folder of the user's, from the registry. Its name gives nothing of the key away."""
    name = blake2b(ascii(key).encode(), digest_size=8).hexdigest()
    return os.path.join(user_state(environment), kind.removeprefix(USER), name)


def key_of(worktree: Worktree | None) -> str:
    """Git gives a removed worktree's name to the next, so the time at which it was added is part of its key."""
    with suppress(OSError):
        if worktree:
            added_at = os.stat(os.path.join(worktree.git_dir, "commondir")).st_mtime_ns
            kept = (disk.read(os.path.join(worktree.git_dir, _KEY_FILE)) or b"").decode(errors="replace")
            mark = kept if kept.isalnum() else f"{zlib.crc32(b'%d' % added_at):08x}"
            return f"{os.path.basename(worktree.git_dir)}-{mark}"
    return MAIN_WORKTREE


def keep_key(worktree: Worktree) -> None:
    """Write a linked worktree's key down, since a copy or a restored backup of the clone has other times."""
    path = os.path.join(worktree.git_dir, _KEY_FILE)
    if (key := key_of(worktree)) != MAIN_WORKTREE and not os.path.exists(path):
        disk.replace(path, key.rpartition("-")[2].encode())


def worktree_keys(worktree: Worktree | None) -> set[str]:
    """The keys of the worktrees that the clone still has."""
    return {MAIN_WORKTREE, *map(key_of, [worktree, *worktree.siblings()] if worktree else [])}
