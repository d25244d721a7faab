"""The places that records come from. To add one, write a module with `origin_for`, and name it below."""

from collections.abc import Iterator
from importlib import import_module

from goldenfish.catalog.origin import Origin
from goldenfish.catalog.shelf import Shelf
from goldenfish.store.discovery import may_have_other_stores
from goldenfish.store.store import Store

# Where two origins have one record, this store's own wins, and then that of the earlier in this list.
_OTHER_ORIGINS = (
    "worktrees",
    "inbox",
)


def other_origins(store: Store, own: Shelf) -> Iterator[Origin]:
    """Those that this store has, beside its own files."""
    for name in _OTHER_ORIGINS:
        if origin := import_module(f"{__name__}.{name}").origin_for(store, own):
            yield origin


def linked_shelves(store: Store, *, use_index: bool = True, is_skimming: bool = False) -> list[Shelf]:
    """The other stores that this one sees. Where the user has none, nothing more is imported."""
    if not may_have_other_stores(store.caller.environment):
        return []
    from goldenfish.catalog.origins import linked

    return linked.linked_shelves(store, use_index=use_index, is_skimming=is_skimming)


def followed_origins(store: Store) -> Iterator[Origin]:
    """The documents and the commits that the store follows. Where it follows neither, nothing more is imported."""
    if store.config.follow_paths:
        from goldenfish.catalog.origins.documents import Documents

        yield Documents(store)
    if store.config.follow_commits and store.worktree:
        from goldenfish.catalog.origins.commits import Commits

        yield Commits(store, store.worktree)
