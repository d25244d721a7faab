"""The places that records come from. To add one, write a module with `origin_for`, and name it below."""

from collections.abc import Iterator
from importlib import import_module

from goldenfish.catalog.origin import Origin
from goldenfish.catalog.shelf import Shelf
from goldenfish.store.store import Store

# Where two origins have one record, this store's own wins, and then that of the earlier in this list.
_OTHER_ORIGINS = ("worktrees",)


def other_origins(store: Store, own: Shelf) -> Iterator[Origin]:
    """Those that this store has, beside its own files."""
    for name in _OTHER_ORIGINS:
        if origin := import_module(f"{__name__}.{name}").origin_for(store, own):
            yield origin
