"""The cache: a folder for each origin's index. All of it can be deleted at any time."""

import gc
import os
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import field
from typing import Any

import orjson

from goldenfish.core import system
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Value, to_json
from goldenfish.core.text import analyzer
from goldenfish.search.origin import Origin
from goldenfish.store import disk
from goldenfish.store.folder import Folder, Signature, signature
from goldenfish.store.places import may_have_other_stores
from goldenfish.store.state import CACHE, KINDS, WORKTREE
from goldenfish.store.store import Store

# How long to wait for a holder of the cache's lock that shows no sign of life.
TIMEOUT = 60.0
WORKTREES_CACHE = "worktrees"
# What stays in a folder that is emptied.
_KEPT = (".lock", "builder.lock", ".gitignore")

MANIFEST = "meta.json"
# Raise the first number whenever the schema, the keys or this class change.
_VERSION = [6, analyzer.VERSION]
# How coarse a file system's times may be: one that keeps whole seconds, and any other.
_COARSE_TICK_NS, _FINE_TICK_NS = 2_000_000_000, 20_000_000
_SECOND_NS = 1_000_000_000

# For each file, the lines that are no record, and why. The files are in the order of their last reading.
Problems = dict[str, list[tuple[int, str]]]


def cache_folder(folder: Folder, origin: Origin) -> str:
    return (origin.cache or folder).path(f"{CACHE}/{origin.cache_name}")


@contextmanager
def holding_cache(store: Store, origin: Origin, timeout: float) -> Iterator[Callable[[], bool]]:
    """Lock an origin's folder in the cache. The value tells whether that folder is still there.

    A folder can go only once all that it held has gone, so whoever locks a new one shares no file with us.
    """
    folder = cache_folder(store, origin)
    disk.make_folder(folder)
    with disk.locked(folder, folder=True, timeout=timeout, is_advancing=store.heartbeat.is_advancing) as is_there:
        yield is_there


def too_slow() -> GoldenfishError:
    return GoldenfishError("busy", "the index is still being built", "Run the command again in a moment.")


def discard_cache(store: Store, close_indexes: Callable[[], None], *, keeping: str | None = None) -> None:
    """Remove all that was derived from the store's files, here, in the private folder and in the other worktrees.

    Windows deletes no index that any process has open. So `close_indexes` must drop the caller's own, and other
    readers are waited for. If one does not finish, this raises `busy`. `keeping` is a folder to leave alone.
    """
    close_indexes()
    if not system.CAN_DELETE_OPEN_FILES:
        gc.collect()
    store.changes += 1
    _empty_derived(store, store, keeping)
    discard_user_cache(store.root, store.caller)
    for sibling in store.siblings():
        try:
            _empty_derived(store, sibling, keeping)
        except (OSError, GoldenfishError):
            store.warn(f"the cache of the worktree on {sibling.branch} may still hold the text; delete its {CACHE}/")


def discard_user_cache(root: str, caller: Caller) -> None:
    """Remove what the user's cache has of a store, which is the index through which other projects search it."""
    if not may_have_other_stores(caller.environment):
        return
    from goldenfish.store.folder import cache_for

    folder = cache_for(root, caller.environment).path(CACHE)
    try:
        with suppress(FileNotFoundError):
            for entry in _contents(folder):
                if entry.is_dir(follow_symlinks=False):
                    with disk.locked(entry.path, folder=True, timeout=TIMEOUT):
                        for each in _contents(entry.path):
                            _delete(each)
                else:
                    disk.remove(entry.path)
    except (OSError, GoldenfishError):
        caller.warn(f"your cache may still hold the text of that store; delete {folder}")


def _empty_derived(store: Store, folder: Folder, keeping: str | None) -> None:
    """An index's folder itself stays, because it is what is locked."""
    for kind in KINDS:
        if kind.form != "derived" or (kind.place == "private" and not (folder is store and store.can_write_private)):
            continue
        if WORKTREE in kind.name:
            disk.remove_all(map(folder.path, folder.files_of(kind.name)))
        elif os.path.isdir(folder.path(kind.name)):
            for entry in _contents(folder.path(kind.name)):
                if not entry.is_dir(follow_symlinks=False):
                    disk.remove(entry.path)
                elif f"{kind.name}/{entry.name}" != keeping:
                    _empty(store, entry.path)


def _empty(store: Store, folder: str) -> None:
    with disk.locked(folder, folder=True, timeout=TIMEOUT, is_advancing=store.heartbeat.is_advancing):
        _clear_wholly(store, folder)


def _clear_wholly(store: Store, folder: str) -> None:
    def delete_all() -> None:
        # It is listed again for each try, since one that failed may have renamed an index.
        for entry in _contents(folder):
            _delete(entry)

    try:
        disk.when_free(delete_all, store.timeout)
    except OSError as error:
        if not system.may_be_in_use(error):
            raise
        message = f"{folder} still holds the old text, because another program has it open"
        raise GoldenfishError("busy", message, "Close that program, and then delete that folder.") from error


def clear(folder: str) -> None:
    """Make room for a new index. An old one that a reader has open on Windows is left for the next time."""
    for entry in _contents(folder):
        try:
            _delete(entry)
        except OSError as error:
            if not system.may_be_in_use(error):
                raise


def _contents(folder: str) -> list[os.DirEntry[str]]:
    """All that a folder holds but its lock. The manifest comes first, so that no reader trusts the rest."""
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if entry.name not in _KEPT]
    return sorted(entries, key=lambda entry: entry.name != MANIFEST)


def _delete(entry: os.DirEntry[str]) -> None:
    if entry.is_dir(follow_symlinks=False):
        disk.remove_folder(entry.path)
    else:
        os.unlink(entry.path)


class Piece(Value):
    """A run of a file's blocks. An index places a revision by its piece, so lines can shift at no cost to it."""

    number: int
    # The lines of the file above it, and its own.
    lines_above: int
    lines: int
    size: int
    crc: int
    # The CRC of its first block, by which it is found again further up or down the file.
    first_crc: int
    blocks: int
    # Its lines that are no record, counted from its own start.
    problems: list[tuple[int, str]]
    # Whether some of its revisions were left out of the index, because this store has them too.
    is_partial: bool = False

    def as_row(self) -> list[Any]:
        return [getattr(self, name) for name in self.field_names]


class Manifest(Value):
    version: list[int] = field(default_factory=lambda: _VERSION)
    # The index's folder. Every rebuild has a new one, so two processes never write to one index by mistake.
    generation: str = ""
    # An empty signature means that the file must be looked at again, whatever its times say.
    signatures: dict[str, Signature] = field(default_factory=dict)
    # Each file's pieces, as rows in a text of JSON: every call loads this, and most look at only a few files.
    pieces: dict[str, str] = field(default_factory=dict)
    problems: Problems = field(default_factory=dict)
    # A random number for each file, which stays the same for as long as the file only gains lines.
    editions: dict[str, int] = field(default_factory=dict)
    # For each path of this store that made a revision needless to index: its edition then, and the files concerned.
    leans_on: dict[str, tuple[int, dict[str, None]]] = field(default_factory=dict)
    # The index's own files. Any change that was not ours, from a clone or a stray edit, means a rebuild.
    index_files: dict[str, Signature] = field(default_factory=dict)
    records: int = 0
    terms: int = 0
    deleted: int = 0
    is_first_build: bool = True

    def pieces_of(self, file: str) -> list[Piece]:
        return [Piece(**dict(zip(Piece.field_names, row, strict=True))) for row in self._rows(file)]

    def set_pieces(self, file: str, pieces: list[Piece]) -> None:
        pieces = sorted(pieces, key=lambda piece: piece.lines_above)
        self.pieces[file] = orjson.dumps([piece.as_row() for piece in pieces]).decode()
        self.problems.pop(file, None)
        if found := [(piece.lines_above + line, problem) for piece in pieces for line, problem in piece.problems]:
            self.problems[file] = found

    def lines_above(self, file: str) -> dict[int, int]:
        """For each piece of a file, by number, the lines above it."""
        return {row[0]: row[1] for row in self._rows(file)}

    def _rows(self, file: str) -> list[list[Any]]:
        rows: list[list[Any]] = orjson.loads(self.pieces.get(file, "[]"))
        return rows

    def forget(self, file: str) -> None:
        for table in (self.pieces, self.problems, self.editions, self.signatures):
            table.pop(file, None)

    def save(self, folder: str) -> None:
        self.index_files = _index_files(os.path.join(folder, self.generation))
        disk.replace(os.path.join(folder, MANIFEST), _sealed(to_json(self)), durable=False)


def _sealed(data: bytes) -> bytes:
    """A JSON pair of a checksum and the data."""
    return b'["%08x",%b]' % (zlib.crc32(data), data)


def load_manifest(folder: str) -> Manifest | None:
    """The manifest in an origin's cache folder, if it is whole, of this version, and describes the index there."""
    try:
        data = b"" if os.path.islink(path := os.path.join(folder, MANIFEST)) else disk.read(path) or b""
        body = data.partition(b",")[2][:-1]
        if data != _sealed(body):
            return None
        manifest = Manifest(**orjson.loads(body))
        index = os.path.join(folder, manifest.generation)
        if manifest.version != _VERSION or not manifest.generation.isalnum() or os.path.islink(index):
            return None
        # A step that was killed leaves more files behind, which do no harm.
        found = _index_files(index)
        is_whole = manifest.index_files and manifest.index_files.items() <= found.items()
        return manifest if is_whole else None
    except (ValueError, TypeError, AttributeError, OSError):
        return None


def drop_manifest(folder: str) -> None:
    disk.remove(os.path.join(folder, MANIFEST))


def _index_files(index: str) -> dict[str, Signature]:
    """Tantivy's locks, and its list of the files that it has begun, are hidden files and hold nothing of the index."""
    with os.scandir(index) as listing:
        entries = list(listing)
    if any(entry.is_symlink() for entry in entries):
        raise ValueError("the index holds a symbolic link")
    return {entry.name: signature(os.stat(entry.path)) for entry in entries if not entry.name.startswith(".")}


def settled(file: Signature, listed_at: int) -> Signature:
    """The signature, or an empty one if the file changed so lately that a further write could get the same times."""
    _, modified, changed, _ = file
    last_change = changed if modified > time.time_ns() else max(modified, changed)
    tick = _COARSE_TICK_NS if modified % _SECOND_NS == 0 else _FINE_TICK_NS
    return file if listed_at - last_change > tick else []
