"""The cache: a folder for each origin's index. All of it can be deleted at any time."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from goldenfish.core import system
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.search.index.manifest import MANIFEST
from goldenfish.search.origin import Origin
from goldenfish.store import disk
from goldenfish.store.discovery import may_have_other_stores
from goldenfish.store.folder import Folder
from goldenfish.store.state import CACHE, KINDS, WORKTREE
from goldenfish.store.store import Store

# How long to wait for a holder of the cache's lock that shows no sign of life.
TIMEOUT = 60.0
WORKTREES_CACHE = "worktrees"
# What stays in a folder that is emptied.
_KEPT = (".lock", "builder.lock", ".gitignore")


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
    from goldenfish.store.user_config import cache_for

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
