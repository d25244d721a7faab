"""A private store is one that git never sees, so it falls to us to give every worktree the same files.

Each worktree has its own `.memory/`, which ignores itself, and the private folder has a copy that no `git clean` takes.
The files that git would have tracked are hard links to each other. A writer holds the clone's lock: it first gathers
the newest of each file, which may be a hand edit or a sandboxed write, and at the end hands its own to all the others.
"""

import os
from collections.abc import Mapping
from contextlib import suppress

from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.places import Places
from goldenfish.store.safety_copy import is_same
from goldenfish.store.state import KINDS, PRIVATE_STORE

# This file is also what marks a store as private. If git checks out the team's own store here, that mark goes.
IGNORE_FILE, IGNORE_ALL = ".gitignore", b"# A private store: `goldenfish init --shared` lets git see it.\n*\n"


def is_private(root: str) -> bool:
    path = os.path.join(root, IGNORE_FILE)
    return os.path.isfile(path) and (disk.read(path) or b"").startswith(IGNORE_ALL)


def restore(root: str, environment: Mapping[str, str]) -> bool:
    """Give a worktree that is new, or has been cleaned, the clone's private store. False if there is none."""
    places = Places(root, environment)
    if os.path.islink(root) or not is_private(places.path(PRIVATE_STORE)):
        return False
    os.makedirs(root, exist_ok=True)
    disk.replace(os.path.join(root, IGNORE_FILE), IGNORE_ALL)
    gather(places)
    return True


def gather(places: Places) -> None:
    ours = _files_in(places.root)
    newest = dict(ours)
    for root in _other_copies(places):
        for name, entry in _files_in(root).items():
            if name not in newest or entry.stat().st_mtime_ns > newest[name].stat().st_mtime_ns:
                newest[name] = entry
    _give(newest, places.root, ours)


def hand_out(places: Places) -> None:
    """A copy that a sandbox keeps us from writing is brought up to date by the next writer."""
    ours = _files_in(places.root)
    if not is_private(places.root):  # it has been cleaned away under us
        return
    for root in _other_copies(places):
        with suppress(OSError):
            theirs = _files_in(root)
            _give(ours, root, theirs)
            disk.remove_all(theirs[name].path for name in theirs.keys() - ours.keys())


def differs_from_copy(places: Places) -> bool:
    ours, copied = _files_in(places.root), _files_in(places.path(PRIVATE_STORE))
    return ours.keys() != copied.keys() or not all(is_same(ours[name], copied[name]) for name in ours)


def drop_other_copies(places: Places) -> None:
    """For a store that is now shared. The other worktrees will get it from git."""
    for root in _other_copies(places):
        disk.remove_all(entry.path for entry in _files_in(root).values())
        for folder in ("castle", "journal"):
            with suppress(OSError):
                os.rmdir(os.path.join(root, folder))


def _other_copies(places: Places) -> list[str]:
    return [places.path(PRIVATE_STORE), *filter(is_private, places.other_roots())]


def _files_in(root: str) -> dict[str, os.DirEntry[str]]:
    folder = Folder(root, lambda _: None)
    names = (kind.name for kind in KINDS if kind.place == "tracked")
    return {name: entry for each in names for name, entry in folder.files_of(each).items()}


def _give(files: dict[str, os.DirEntry[str]], root: str, present: dict[str, os.DirEntry[str]]) -> None:
    for name, entry in files.items():
        if name not in present or not is_same(entry, present[name]):
            disk.link(entry.path, Folder(root, lambda _: None).path(name))
