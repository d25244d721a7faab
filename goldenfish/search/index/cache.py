"""The cache has a folder for each origin, with its index and a manifest of what that was built from.

The next call then reads again only what has changed. All of it can be deleted at any time.
"""

import gc
import os
import time
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial

import orjson

from goldenfish.core import system
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Value, to_json
from goldenfish.core.text import analyzer
from goldenfish.store import disk
from goldenfish.store.folder import Folder, Signature, cache_for, signature
from goldenfish.store.places import may_have_other_stores
from goldenfish.store.state import CACHE, KINDS, WORKTREE
from goldenfish.store.store import Store

# How long to wait for a holder of the cache's lock that shows no sign of life.
TIMEOUT = 60.0
_BUILDER_LOCK = "builder.lock"
# What stays in a folder that is emptied.
_KEPT = (".lock", _BUILDER_LOCK, ".gitignore")

MANIFEST = "meta.json"
# Raise the first number whenever the schema or the keys change, or an older manifest would be misread.
_VERSION = [6, analyzer.VERSION]
# How coarse a file system's times may be: one that keeps whole seconds, and any other.
_COARSE_TICK_NS, _FINE_TICK_NS = 2_000_000_000, 20_000_000
_SECOND_NS = 1_000_000_000

# For each file, the lines that are no record, and why. The files are in the order of their last reading.
Problems = dict[str, list[tuple[int, str]]]


class Piece(Value):
    """A run of a file's blocks. An index places a revision by its piece, so lines can shift at no cost to it."""

    number: int = 0
    # The lines of the file above it, and its own.
    lines_above: int = 0
    lines: int = 0
    size: int = 0
    crc: int = 0
    # The CRC of its first block, by which it is found again further up or down the file.
    first_crc: int = 0
    blocks: int = 0
    # Its lines that are no record, counted from its own start.
    problems: list[tuple[int, str]] = []
    # Whether some of its revisions were left out of the index, because this store has them too.
    is_partial: bool = False

    def extend(self, data: memoryview, lines: int, blocks: int) -> None:
        self.size += len(data)
        self.crc = zlib.crc32(data, self.crc)
        self.lines += lines
        self.blocks += blocks


class Manifest(Value):
    version: list[int] = _VERSION
    # The index's folder. Every rebuild has a new one, so two processes never write to one index by mistake.
    generation: str = ""
    # The origin's `reading` when the index was begun.
    reading: int = 0
    # An empty signature means that the file must be looked at again, whatever its times say.
    signatures: dict[str, Signature] = {}
    # Each file's pieces, as rows in a text of JSON: every call loads this, and most look at only a few files.
    pieces: dict[str, str] = {}
    problems: Problems = {}
    # A random number for each file, which stays the same for as long as the file only gains lines.
    editions: dict[str, int] = {}
    # For each path of this store that made a revision needless to index: its edition then, and the files concerned.
    leans_on: dict[str, tuple[int, dict[str, None]]] = {}
    # The index's own files. Any change that was not ours, from a clone or a stray edit, means a rebuild.
    index_files: dict[str, Signature] = {}
    records: int = 0
    terms: int = 0
    deleted: int = 0
    is_first_build: bool = True

    def pieces_of(self, file: str) -> list[Piece]:
        rows = orjson.loads(self.pieces.get(file, "[]"))
        return [Piece(**dict(zip(Piece.field_names, row, strict=True))) for row in rows]

    def set_pieces(self, file: str, pieces: list[Piece]) -> None:
        pieces = sorted(pieces, key=lambda piece: piece.lines_above)
        rows = [[getattr(piece, name) for name in Piece.field_names] for piece in pieces]
        self.pieces[file] = orjson.dumps(rows).decode()
        self.problems.pop(file, None)
        if found := [(piece.lines_above + line, problem) for piece in pieces for line, problem in piece.problems]:
            self.problems[file] = found

    def lines_above(self, file: str) -> dict[int, int]:
        """For each piece of a file, by number, the lines above it."""
        return {row[0]: row[1] for row in orjson.loads(self.pieces.get(file, "[]"))}

    def forget(self, file: str) -> None:
        for table in (self.pieces, self.problems, self.editions, self.signatures):
            table.pop(file, None)

    def save(self, folder: str) -> None:
        self.index_files = _index_files(os.path.join(folder, self.generation))
        disk.replace(os.path.join(folder, MANIFEST), _sealed(to_json(self)), durable=False)


def _sealed(data: bytes) -> bytes:
    """A JSON pair of a checksum and the data."""
    return b'["%08x",%b]' % (zlib.crc32(data), data)


def load_manifest(folder: str, reading: int = 0) -> Manifest | None:
    """An origin's manifest, if it is whole, of this version and reading, and describes its index."""
    try:
        data = b"" if os.path.islink(path := os.path.join(folder, MANIFEST)) else disk.read(path) or b""
        body = data.partition(b",")[2][:-1]
        if data != _sealed(body):
            return None
        manifest = Manifest(**orjson.loads(body))
        index = os.path.join(folder, manifest.generation)
        is_ours = manifest.version == _VERSION and manifest.generation.isalnum() and not os.path.islink(index)
        # A step that was killed leaves more files behind, which do no harm.
        is_whole = is_ours and manifest.index_files and manifest.index_files.items() <= _index_files(index).items()
        return manifest if is_whole and manifest.reading == reading else None
    except (ValueError, TypeError, AttributeError, OSError):
        return None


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


def too_slow() -> GoldenfishError:
    return GoldenfishError("busy", "the index is still being built", "Run the command again in a moment.")


def only_builder(store: Store) -> AbstractContextManager[object]:
    """The lock of the process that builds the indexes for a hook."""
    disk.make_folder(store.path(CACHE))
    return disk.locked(store.path(f"{CACHE}/{_BUILDER_LOCK}"), timeout=0.05)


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
    folder = cache_for(root, caller.environment).path(CACHE)
    try:
        with suppress(FileNotFoundError):
            _empty(folder, timeout=0)
    except (OSError, GoldenfishError):
        caller.warn(f"your cache may still hold the text of that store; delete {folder}")


def _empty_derived(store: Store, folder: Folder, keeping: str | None) -> None:
    for kind in KINDS:
        if kind.form != "derived" or (kind.place == "private" and not (folder is store and store.can_write_private)):
            continue
        if WORKTREE in kind.name:
            disk.remove_all(map(folder.path, folder.files_of(kind.name)))
        elif os.path.isdir(path := folder.path(kind.name)):
            kept = keeping and keeping.removeprefix(f"{kind.name}/")
            _empty(path, store.timeout, store.heartbeat.is_advancing, kept)


def _empty(
    folder: str, timeout: float, is_advancing: Callable[[], bool] = lambda: False, keeping: str | None = None
) -> None:
    """Each index's own folder stays, because it is what is locked. `timeout` is for files that are in use."""
    for entry in _contents(folder):
        if not entry.is_dir(follow_symlinks=False):
            disk.remove(entry.path)
        elif entry.name != keeping:
            try:
                with disk.locked(entry.path, folder=True, timeout=TIMEOUT, is_advancing=is_advancing):
                    disk.when_free(partial(clear, entry.path, wholly=True), timeout)
            except OSError as error:
                if not system.may_be_in_use(error):
                    raise
                message = f"{entry.path} still holds the old text, because another program has it open"
                raise GoldenfishError("busy", message, "Close that program, and then delete that folder.") from error


def clear(folder: str, *, wholly: bool = False) -> None:
    """Make room for a new index. Unless `wholly`, one that a reader has open on Windows is left for the next time."""
    for entry in _contents(folder):
        try:
            if entry.is_dir(follow_symlinks=False):
                disk.remove_folder(entry.path)
            else:
                os.unlink(entry.path)
        except OSError as error:
            if wholly or not system.may_be_in_use(error):
                raise


def _contents(folder: str) -> list[os.DirEntry[str]]:
    """All that a folder holds but its lock. The manifest comes first, so that no reader trusts the rest."""
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if entry.name not in _KEPT]
    return sorted(entries, key=lambda entry: entry.name != MANIFEST)
