"""Building a store's indexes in a process of its own, for a hook that cannot wait. It exits when they are done."""

import sys
from contextlib import AbstractContextManager, suppress

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.processes import start_detached
from goldenfish.store import disk
from goldenfish.store.state import CACHE
from goldenfish.store.store import Store


def start_builder(store: Store) -> None:
    """Start one, unless one is running."""
    with suppress(OSError, GoldenfishError):
        with _only_builder(store):
            pass
        start_detached("goldenfish.search.index.builder", store.root, environment=store.caller.environment)


def _only_builder(store: Store) -> AbstractContextManager[object]:
    disk.make_folder(store.path(CACHE))
    return disk.locked(store.path(f"{CACHE}/builder.lock"), timeout=0.05)


def _build(root: str) -> None:
    from goldenfish.search.index.shard import Shard
    from goldenfish.search.origins import OwnFiles, PrivateFiles, followed_origins, linked_shards, other_origins

    store = Store(root, Caller(root))
    with _only_builder(store):
        own = Shard(store, OwnFiles(store))
        if (private := PrivateFiles(store)).is_there:
            Shard(store, private)
        for origin in (*other_origins(store, own), *followed_origins(store)):
            Shard(store, origin)
        linked_shards(store)


if __name__ == "__main__":
    _build(sys.argv[1])
