"""Which documents are followed. Finding that out needs git and a walk, so the answer is kept in the cache.

It holds for as long as the folders that were walked and git's ignore rules stay as they were.
"""

import os
import posixpath
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import field
from typing import Any

import orjson

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Value, to_json
from goldenfish.store import disk
from goldenfish.store.config import CONFIG
from goldenfish.store.folder import Signature, signature_at
from goldenfish.store.state import CACHE
from goldenfish.store.store import Store

ROOT = "."
_LEFT_OUT = "!"
_PATH = f"{CACHE}/followed"


class FollowedPaths:
    """What the setting `follow.paths` covers. Its paths start at the repository's root, and one with `!` is left out.

    Where several entries lie above a file, the nearest decides.
    """

    def __init__(self, entries: Iterable[str]) -> None:
        self._is_followed = {
            _plain(entry.removeprefix(_LEFT_OUT)): not entry.startswith(_LEFT_OUT) for entry in entries
        }

    @property
    def named(self) -> list[str]:
        """The paths that were asked for by name."""
        return [path for path, is_followed in self._is_followed.items() if is_followed]

    def as_setting(self) -> list[str]:
        return [_entry(path, is_followed) for path, is_followed in self._is_followed.items()]

    def covers(self, path: str) -> bool:
        return next((self._is_followed[each] for each in (path, *above(path)) if each in self._is_followed), False)

    def decides(self, path: str) -> bool:
        """Tell whether a path is followed already, or left out on purpose."""
        return any(each in self._is_followed for each in (path, *above(path)))

    def add(self, path: str) -> None:
        """Follow a path. What was left out below it stays out."""
        self._is_followed[_plain(path)] = True

    def remove(self, path: str) -> None:
        """Stop following a path and all below it."""
        self._is_followed = {each: kept for each, kept in self._is_followed.items() if path not in (each, *above(each))}
        if self.covers(path):
            self._is_followed[path] = False


def above(path: str) -> list[str]:
    """List the folders above a path, from the nearest to the root."""
    parts = path.split("/")
    return [] if path == ROOT else [*("/".join(parts[:end]) for end in range(len(parts) - 1, 0, -1)), ROOT]


def inside(folder: str, name: str) -> str:
    return name if folder == ROOT else f"{folder}/{name}"


def leads_outside(path: str) -> bool:
    return path.partition("/")[0] in ("", "..") or path[1:3] == ":/"


def _entry(path: str, is_followed: bool) -> str:
    if not is_followed:
        return _LEFT_OUT + path
    return f"./{path}" if path.startswith(_LEFT_OUT) else path


def _plain(path: str) -> str:
    """Spell a path as a walk from the root would. An empty one stays empty, and so covers nothing."""
    return posixpath.normpath(path.replace("\\", "/")) if path else path


class Listing(Value):
    """Every path starts at the repository's root, but for the absolute ones in `rule_files`."""

    documents: list[str] = field(default_factory=list)
    # What lies in a followed folder but cannot be read, with the cause.
    unread: dict[str, str] = field(default_factory=dict)
    # The named paths that may not be followed, each with an error code and the cause.
    refused: dict[str, tuple[str, str]] = field(default_factory=dict)
    folders: dict[str, Signature] = field(default_factory=dict)
    # For each folder, a checksum of the names that matter in it. Saving a source file changes only its signature.
    checksums: dict[str, int] = field(default_factory=dict)
    rule_files: dict[str, Signature] = field(default_factory=dict)
    # What it was made for. This has the config's inode and change time, so a cache from a clone is never believed.
    key: list[Any] = field(default_factory=list)


def current_listing(store: Store, reading: int) -> Listing:
    """Give the listing for the store's settings. `reading` changes along with what counts as a document."""
    key = [store.project, store.config.follow_paths, signature_at(store.path(CONFIG)), reading]
    listing = _remembered(store)
    is_current = listing.key == key and not _changed(listing.rule_files, "")
    changed = _changed(listing.folders, store.project) if is_current else []
    if is_current and not changed:
        return listing
    from goldenfish.search.following.walk import Walk  # it loads the readers and git, which a warm call does without

    walk = Walk(store, FollowedPaths(store.config.follow_paths))
    if not is_current or not all(walk.has_same_names(listing, folder) for folder in changed):
        listing = walk.listing()
        listing.key = key
    if listing.folders:  # else git gave no answer, and is to be asked again
        with suppress(OSError, GoldenfishError, orjson.JSONEncodeError):
            disk.replace(store.path(_PATH), to_json(listing), durable=False)
    return listing


def _changed(signatures: dict[str, Signature], folder: str) -> list[str]:
    """A file of rules may be a link to one among the user's own settings."""
    prefix = os.path.join(folder, "")
    return [path for path, known in signatures.items() if signature_at(prefix + path, follow_links=not folder) != known]


def _remembered(store: Store) -> Listing:
    try:
        return Listing(**orjson.loads(store.read(_PATH) or b""))
    except (OSError, GoldenfishError, ValueError, TypeError):
        return Listing()
