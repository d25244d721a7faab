"""The safety copy: the private folder also gets each acknowledged write, since ordinary git commands delete files.

- What git ignores is copied file by file, as hard links where that can be done. `git clean -x` takes the folders' own
  ignore files too, and that tells it from a person's deleting a page. What it took is put back.
- What git tracks is noted in a log until it has been committed. `castle/discarded.py` reads that.
- A private store is one that git never sees. Each worktree has its own `.memory/`, which ignores itself, and the files
  that git would have tracked are hard links to each other and to a copy. A writer holds the clone's lock: it first
  gathers the newest of each file, which may be a hand edit or a sandboxed write, and at the end hands its own to all.

Where the private folder is read-only, a command leaves the folder `WAITING`, and the next hook catches up.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.values import Json, parse_json, to_json
from goldenfish.store import disk, state
from goldenfish.store.folder import Folder
from goldenfish.store.places import Places

Files = dict[str, os.DirEntry[str]]

# This file is also what marks a store as private. If git checks out the team's own store here, that mark goes.
IGNORE_FILE, IGNORE_ALL = ".gitignore", b"# A private store: `goldenfish init --shared` lets git see it.\n*\n"
_GRAVELS_IGNORE_FILE = "gravel/.gitignore"
_UNCOMMITTED_WAITING = state.waiting_name(state.UNCOMMITTED)


class SafetyCopy:
    """One worktree's copy of what git ignores. Its `folder` is laid out as the store is. A change needs the lock."""

    def __init__(self, store: Folder, worktree_key: str, *, commit_sessions: bool = False) -> None:
        self._store = store
        self.folder = Folder(store.path(state.SAFETY_COPY.format(worktree=worktree_key)))
        tracked = state.SESSION_DATA if commit_sessions else ()
        self._names = [kind.name for kind in state.KINDS if kind.copied and kind.name not in tracked]

    def has_lost_files(self) -> bool:
        """Whether a Bubble has gone, or git has cleaned the Gravel. It is asked on every call."""
        if not os.path.isdir(self.folder.root):
            return False
        bubbles = [f"{state.BUBBLES}/{entry.name}" for entry in self.folder.entries(state.BUBBLES)]
        wanted = [os.path.join(self._store.root, name) for name in (_GRAVELS_IGNORE_FILE, *bubbles)]
        return not all(map(os.path.lexists, wanted))

    def put_back(self) -> None:
        """A file that has been begun again since keeps its new lines too."""
        store, was_cleaned = self._store, self._was_cleaned()
        for name, entry in _files_of(self.folder, self._names).items():
            if not (was_cleaned or name.startswith(state.BUBBLES)):
                continue
            if not os.path.lexists(store.path(name)):
                disk.link(entry.path, store.path(name))
            elif name.endswith(".jsonl"):
                disk.add_missing_lines(store.path(name), self.folder.read(name) or b"")

    def keep(self) -> None:
        """Bring the copy up to date."""
        store = self._store
        if not store.can_write_private:
            disk.make_folder(store.path(state.WAITING))
            return
        ours, copied = _files_of(store, self._names), _files_of(self.folder, self._names)
        _give(ours, self.folder, copied)
        if not self._was_cleaned():
            deleted = copied.keys() - ours.keys()
            disk.remove_all(copied[name].path for name in deleted if not name.startswith(state.BUBBLES))
        if lines := store.read(_UNCOMMITTED_WAITING):
            disk.add_missing_lines(store.path(state.UNCOMMITTED), lines)
            store.delete(_UNCOMMITTED_WAITING)
        with suppress(OSError):  # an erasure may still wait there
            os.rmdir(store.path(state.WAITING))

    def _was_cleaned(self) -> bool:
        return not os.path.lexists(self._store.path(_GRAVELS_IGNORE_FILE))


def ignore_local_files(folder: Folder, *, commit_sessions: bool) -> None:
    """Let each folder of local files ignore itself, so that no checkout of an older branch uncovers them."""
    in_gravel = [kind.name for kind in state.KINDS if kind.place == "local" and kind.name.startswith("gravel/")]
    tracked = state.SESSION_DATA if commit_sessions else ()
    ignored = [name.removeprefix("gravel") for name in in_gravel if name not in tracked]
    for name in state.SELF_IGNORING:
        rules = "\n".join([*ignored, ".tmp-*", ""] if name == "gravel" else ["*", ""]).encode()
        is_needed = name != state.SET_ASIDE or os.path.isdir(folder.path(name))
        if is_needed and folder.read(f"{name}/.gitignore") != rules:
            disk.replace(folder.path(f"{name}/.gitignore"), rules, durable=False)


def _files_of(folder: Folder, names: Iterable[str]) -> Files:
    return {name: entry for each in names for name, entry in folder.files_of(each).items()}


def _give(files: Files, folder: Folder, present: Files) -> None:
    for name, entry in files.items():
        if name not in present or not _is_same(entry, present[name]):
            disk.link(entry.path, folder.path(name))


def _is_same(file: os.DirEntry[str], copy: os.DirEntry[str]) -> bool:
    if file.inode() == copy.inode():
        return True
    ours, theirs = file.stat(), copy.stat()
    return (ours.st_size, ours.st_mtime_ns) == (theirs.st_size, theirs.st_mtime_ns)


# The log of what git does not have yet


class Uncommitted(Revision):
    """A revision that was written to a tracked file, and the commit that HEAD was at when git last lacked it."""

    def __init__(self, body: Json, worktree: str, head: str | None) -> None:
        super().__init__(body)
        self.worktree, self.head = worktree, head

    def checked(self) -> "Uncommitted | None":
        """With its body read as a file's line is, which takes time. None if that is no record."""
        with suppress(GoldenfishError):
            return Uncommitted(Revision.read(self.body, None).body, self.worktree, self.head)
        return None


def _lines(notes: list[Uncommitted]) -> bytes:
    lines = (to_json({"worktree": note.worktree, "head": note.head, "body": note.body}) for note in notes)
    return b"".join(line + b"\n" for line in lines)


def add_uncommitted(store: Folder, notes: list[Uncommitted]) -> None:
    if notes:  # the first line break closes whatever a killed writer has left open
        path = store.path(state.UNCOMMITTED if store.can_write_private else _UNCOMMITTED_WAITING)
        disk.append_unsynced(path, b"\n" + _lines(notes))


def read_uncommitted(store: Folder, *names: str) -> list[Uncommitted]:
    """Oldest first, and not yet `checked`. A damaged line is passed over, since it was only a copy."""
    notes = []
    for line in (line for name in names or (state.UNCOMMITTED, _UNCOMMITTED_WAITING) for line in store.lines(name)):
        match parse_json(line):
            case {"worktree": str(key), "head": str() | None as head, "body": {"id": str(), "sum": str()} as body}:
                if (head or "0").isalnum():
                    notes.append(Uncommitted(body, key, head))
    return notes


def change_uncommitted(store: Folder, change: Callable[[Uncommitted], Uncommitted | None]) -> None:
    """Rewrite the log as far as it can be written, without the lines for which `change` gives None. Needs the lock."""
    for name in filter(store.can_change, (state.UNCOMMITTED, _UNCOMMITTED_WAITING)):
        before = read_uncommitted(store, name)
        after = [changed for each in before if (whole := each.checked()) and (changed := change(whole))]
        if (data := _lines(after)) != _lines(before):
            disk.replace(store.path(name), data, durable=False)


# A private store


def is_private(root: str) -> bool:
    path = os.path.join(root, IGNORE_FILE)
    return os.path.isfile(path) and (disk.read(path) or b"").startswith(IGNORE_ALL)


def restore(root: str, environment: Mapping[str, str]) -> bool:
    """Give a worktree that is new, or has been cleaned, the clone's private store. False if there is none."""
    places = Places(root, environment)
    if os.path.islink(root) or not is_private(places.path(state.PRIVATE_STORE)):
        return False
    os.makedirs(root, exist_ok=True)
    disk.replace(os.path.join(root, IGNORE_FILE), IGNORE_ALL)
    gather(places)
    return True


def gather(places: Places) -> None:
    ours = _tracked_files(places.root)
    newest = dict(ours)
    for root in _other_copies(places):
        for name, entry in _tracked_files(root).items():
            if name not in newest or entry.stat().st_mtime_ns > newest[name].stat().st_mtime_ns:
                newest[name] = entry
    _give(newest, Folder(places.root), ours)


def hand_out(places: Places) -> None:
    """A copy that a sandbox keeps us from writing is brought up to date by the next writer."""
    ours = _tracked_files(places.root)
    if not is_private(places.root):  # it has been cleaned away under us
        return
    for root in _other_copies(places):
        with suppress(OSError):
            theirs = _tracked_files(root)
            _give(ours, Folder(root), theirs)
            disk.remove_all(theirs[name].path for name in theirs.keys() - ours.keys())


def differs_from_copy(places: Places) -> bool:
    ours, copied = _tracked_files(places.root), _tracked_files(places.path(state.PRIVATE_STORE))
    return ours.keys() != copied.keys() or not all(_is_same(ours[name], copied[name]) for name in ours)


def drop_other_copies(places: Places) -> None:
    """For a store that is now shared. The other worktrees will get it from git."""
    for root in _other_copies(places):
        disk.remove_all(entry.path for entry in _tracked_files(root).values())
        for folder in ("castle", "journal"):
            with suppress(OSError):
                os.rmdir(os.path.join(root, folder))


def _other_copies(places: Places) -> list[str]:
    return [places.path(state.PRIVATE_STORE), *filter(is_private, places.other_roots())]


def _tracked_files(root: str) -> Files:
    """Those that git would have tracked."""
    return _files_of(Folder(root), (kind.name for kind in state.KINDS if kind.place == "tracked"))
