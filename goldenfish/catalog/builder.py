"""Building a store's indexes in a process of its own, for a hook that cannot wait. It exits when they are done."""

import sys
from contextlib import AbstractContextManager, suppress

from goldenfish.caller import Caller
from goldenfish.errors import GoldenfishError
from goldenfish.store import disk
from goldenfish.store.processes import start_detached
from goldenfish.store.state import CACHE
from goldenfish.store.store import Store


def start_builder(store: Store) -> None:
    """Start one, unless one is running."""
    with suppress(OSError, GoldenfishError):
        with _only_builder(store):
            pass
        start_detached("goldenfish.catalog.builder", store.root, environment=store.caller.environment)


def _only_builder(store: Store) -> AbstractContextManager[object]:
    disk.make_folder(store.path(CACHE))
    return disk.locked(store.path(f"{CACHE}/builder.lock"), patience=0.05)


def _build(root: str) -> None:
    from goldenfish.catalog.origins import followed_origins, linked_shelves, other_origins
    from goldenfish.catalog.origins.own import OwnFiles
    from goldenfish.catalog.origins.private import PrivateFiles
    from goldenfish.catalog.shelf import Shelf

    store = Store(root, Caller(root))
    with _only_builder(store):
        own = Shelf(store, OwnFiles(store))
        if (private := PrivateFiles(store)).is_there:
            Shelf(store, private)
        for origin in (*other_origins(store, own), *followed_origins(store)):
            Shelf(store, origin)
        linked_shelves(store)


if __name__ == "__main__":
    _build(sys.argv[1])
