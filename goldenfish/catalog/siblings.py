"""What sibling worktrees hold that this one lacks."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

import orjson

from goldenfish.catalog.manifest import settled
from goldenfish.errors import GoldenfishError
from goldenfish.records.kinds import ENDED_TASKS, SESSIONS
from goldenfish.records.revisions import Revision
from goldenfish.records.values import Json
from goldenfish.store import disk, formats
from goldenfish.store.folder import CACHE, JOURNAL, Folder, Signature
from goldenfish.store.store import Store
from goldenfish.text.jsonl import is_appendable

_SHARED_STARTS = f"{CACHE}/siblings"
# Dialogue is a worktree's own, and there is far too much of it to read on every call.
_SHARED_FOLDERS = (JOURNAL, "castle", "gravel", SESSIONS)
_BLOCK = 1 << 18


def sibling_revisions(
    store: Store, siblings: list[tuple[str, Folder]], only: Callable[[str], bool] | None = None
) -> list[tuple[str, Revision]]:
    """Revisions in siblings' files, with the branch, passing over the bytes that this worktree has too."""
    listed_at = time.time_ns()
    ours = store.record_files(_SHARED_FOLDERS)
    remembered, current = _load(store), {}
    found = []
    for branch, sibling in siblings:
        for path, theirs in _record_files(sibling).items():
            if (path in ours and path.startswith(JOURNAL)) or path == ENDED_TASKS or (only and not only(path)):
                continue
            with suppress(OSError, GoldenfishError):  # a sibling may be removed, or change branch, at any moment
                start, lines = 0, 0
                if path in ours:
                    name = f"{sibling.root}/{path}"
                    state = [settled(ours[path], listed_at), settled(theirs, listed_at)]
                    known = remembered.get(name)
                    is_known = isinstance(known, list) and known[:2] == state and all(state)
                    start, lines = (
                        known[2:] if known and is_known else _shared_start(store.path(path), sibling.path(path))
                    )
                    current[name] = [*state, start, lines]
                if start < theirs[0]:
                    found += [(branch, each) for each in _revisions_from(store, sibling, path, start, lines)]
    if current != remembered and not only:
        with suppress(OSError, GoldenfishError):
            disk.replace(store.path(_SHARED_STARTS), orjson.dumps(current), durable=False)
    return found


def _record_files(sibling: Folder) -> dict[str, Signature]:
    try:
        return sibling.record_files(_SHARED_FOLDERS)
    except OSError:
        return {}


def _load(store: Store) -> Json:
    with suppress(OSError, ValueError, TypeError, GoldenfishError):
        return {**orjson.loads(store.read(_SHARED_STARTS) or b"")}
    return {}


def _shared_start(ours: str, theirs: str) -> tuple[int, int]:
    """How many bytes of the sibling's file need no reading, and how many lines they are."""
    position = start = lines = 0
    with open(ours, "rb") as left, open(theirs, "rb") as right:
        by_line = ours.endswith(".jsonl") and is_appendable(right.peek(4096))
        while (block := right.read(_BLOCK)) and left.read(len(block)) == block:
            if b"\n" in block:
                start, lines = position + block.rindex(b"\n") + 1, lines + block.count(b"\n")
            position += len(block)
    if not block:
        return position, lines
    return (start, lines) if by_line else (0, 0)


def _revisions_from(store: Store, sibling: Folder, path: str, start: int, lines: int) -> list[Revision]:
    theirs = _read_from(sibling.path(path), start)
    if (
        not path.endswith(".md")
        and os.path.exists(store.path(path))
        and (start or theirs.startswith((b'{"', b'[\n{"')))
    ):
        known = set(_read_from(store.path(path), start).split(b"\n"))
        theirs = b"\n".join(b"" if line in known else line for line in theirs.split(b"\n"))
    return formats.parse(path, theirs, lines + 1).revisions


def _read_from(path: str, start: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(start)
        return file.read()
