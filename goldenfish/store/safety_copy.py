"""The safety copy: the private folder also gets each acknowledged write, since ordinary git commands delete files.

- What git ignores is copied file by file, as hard links where that can be done. `git clean -x` takes the folders' own
  ignore files too, and that tells it from a person's deleting a page. What it took is put back.
- What git tracks is noted in a log until it has been committed. `castle/discarded.py` reads that.

Where the private folder is read-only, a command leaves the folder `WAITING`, and the next hook catches up.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import orjson

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.kinds import KNOWLEDGE
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.values import Json, Value
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.places import Places
from goldenfish.store.state import (
    BUBBLES,
    KINDS,
    PRIVATE_STORE,
    SAFETY_COPY,
    SELF_IGNORING,
    SESSION_DATA,
    SET_ASIDE,
    UNCOMMITTED,
    WAITING,
)

if TYPE_CHECKING:
    from goldenfish.store.store import Store

_GRAVELS_IGNORE_FILE = "gravel/.gitignore"
# A larger write is an import, whose source is still there.
_MOST_NOTED = 1000


def copy_of(store: "Store", worktree_key: str) -> Folder:
    """A worktree's copy, which is laid out as its store is."""
    return Folder(store.path(SAFETY_COPY.format(worktree=worktree_key)), lambda _: None)


def ignore_local_files(folder: Folder, *, commit_sessions: bool) -> None:
    """Let each folder of local files ignore itself, so that no checkout of an older branch uncovers them."""
    in_gravel = [kind.name for kind in KINDS if kind.place == "local" and kind.name.startswith("gravel/")]
    ignored = [name.removeprefix("gravel") for name in in_gravel if not (commit_sessions and name in SESSION_DATA)]
    for name in SELF_IGNORING:
        rules = "\n".join([*ignored, ".tmp-*", ""] if name == "gravel" else ["*", ""]).encode()
        is_needed = name != SET_ASIDE or os.path.isdir(folder.path(name))
        if is_needed and folder.read(f"{name}/.gitignore") != rules:
            disk.replace(folder.path(f"{name}/.gitignore"), rules, durable=False)


def has_lost_files(store: "Store") -> bool:
    """Whether a Bubble has gone, or git has cleaned the Gravel. It is asked on every call."""
    copy = copy_of(store, store.worktree_key)
    if not os.path.isdir(copy.root):
        return False
    wanted = [_GRAVELS_IGNORE_FILE, *(f"{BUBBLES}/{entry.name}" for entry in copy.entries(BUBBLES))]
    return not all(os.path.lexists(os.path.join(store.root, name)) for name in wanted)


def put_back(store: "Store") -> None:
    """Needs the lock. A file that has been begun again since keeps its new lines too."""
    copy = copy_of(store, store.worktree_key)
    was_cleaned = not os.path.lexists(store.path(_GRAVELS_IGNORE_FILE))
    for name in _copied_files(store, copy):
        if not (was_cleaned or name.startswith(BUBBLES)):
            continue
        if not os.path.lexists(store.path(name)):
            disk.link(copy.path(name), store.path(name))
        elif name.endswith(".jsonl"):
            disk.add_missing_lines(store.path(name), copy.read(name) or b"")
    store.changes += 1


def keep_copy(store: "Store") -> None:
    """Bring the copy up to date. Needs the lock."""
    if not store.can_write_private:
        disk.make_folder(store.path(WAITING))
        return
    copy = copy_of(store, store.worktree_key)
    ours, copied = _copied_files(store, store), _copied_files(store, copy)
    for name, entry in ours.items():
        if name not in copied or not is_same(entry, copied[name]):
            disk.link(entry.path, copy.path(name))
    if os.path.lexists(store.path(_GRAVELS_IGNORE_FILE)):
        disk.remove_all(copied[name].path for name in copied.keys() - ours.keys() if not name.startswith(BUBBLES))
    if lines := store.read(waiting_name(UNCOMMITTED)):
        disk.add_missing_lines(store.path(UNCOMMITTED), lines)
        disk.remove(store.path(waiting_name(UNCOMMITTED)))
    with suppress(OSError):  # an erasure may still wait there
        os.rmdir(store.path(WAITING))


def drop_copy(store: "Store", name: str) -> None:
    """A Bubble that was set aside must not be put back."""
    if name.startswith(BUBBLES):
        with suppress(OSError):
            disk.remove(copy_of(store, store.worktree_key).path(name))


def _copied_files(store: "Store", folder: Folder) -> dict[str, os.DirEntry[str]]:
    kinds = [kind for kind in KINDS if kind.copied and not store.is_tracked(kind.name)]
    return {name: entry for kind in kinds for name, entry in folder.files_of(kind.name).items()}


def is_same(file: os.DirEntry[str], copy: os.DirEntry[str]) -> bool:
    if file.inode() == copy.inode():
        return True
    ours, theirs = file.stat(), copy.stat()
    return (ours.st_size, ours.st_mtime_ns) == (theirs.st_size, theirs.st_mtime_ns)


# The log of what git does not have yet


class Uncommitted(Value):
    """A revision that was written to a tracked file, and the commit that HEAD was at when git last lacked it."""

    worktree: str
    head: str | None
    body: Json

    @property
    def id(self) -> str:
        return str(self.body["id"])

    @property
    def sum(self) -> str:
        return str(self.body["sum"])


def waiting_name(log: str) -> str:
    """Where the lines for a private log wait while it cannot be written."""
    return f"{WAITING}/{os.path.basename(log)}"


def note_uncommitted(store: "Store", revisions: list[Revision]) -> None:
    if not store.worktree or store.is_private or len(revisions) > _MOST_NOTED:
        return
    key, head = store.worktree_key, store.worktree.commit
    worth_it = (each for each in revisions if each.record.kind in (*KNOWLEDGE, "task"))
    if lines := _lines(Uncommitted(worktree=key, head=head, body=each.body) for each in worth_it):
        path = store.path(UNCOMMITTED if store.can_write_private else waiting_name(UNCOMMITTED))
        disk.make_folder(os.path.dirname(path))
        with open(path, "ab") as log:
            log.write(b"\n" + lines)  # a killed writer may have left the last line open


def read_uncommitted(store: "Store") -> list[Uncommitted]:
    """Oldest first. A damaged line is passed over, since it was only a copy."""
    return [each for name in (UNCOMMITTED, waiting_name(UNCOMMITTED)) for each in _noted_in(store, name)]


def change_uncommitted(store: "Store", change: Callable[[Uncommitted], Uncommitted | None]) -> None:
    """Rewrite the log as far as it can be written, without the lines for which `change` gives None. Needs the lock."""
    for name in (UNCOMMITTED, waiting_name(UNCOMMITTED)) if store.can_write_private else (waiting_name(UNCOMMITTED),):
        before = _noted_in(store, name)
        if (after := [*filter(None, map(change, before))]) != before:
            disk.replace(store.path(name), _lines(after), durable=False)


def _noted_in(store: "Store", name: str) -> list[Uncommitted]:
    found = []
    for line in (store.read(name) or b"").split(b"\n"):
        with suppress(ValueError, TypeError, GoldenfishError):
            noted = Uncommitted(**orjson.loads(line))
            noted.body = Revision.read(noted.body, None).body
            if isinstance(noted.worktree, str) and str(noted.head or "0").isalnum():
                found.append(noted)
    return found


def _lines(notes: Iterable[Uncommitted]) -> bytes:
    return b"".join(orjson.dumps(vars(each)) + b"\n" for each in notes)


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
