"""The places that records come from. To add one, write an `Origin`, and give it below."""

import os
from collections.abc import Iterator

from goldenfish.search.index.shard import Shard
from goldenfish.search.origin import Origin
from goldenfish.search.origins.own import SureProposals
from goldenfish.search.origins.worktrees import Worktrees
from goldenfish.store.discovery import may_have_other_stores
from goldenfish.store.state import PROPOSALS
from goldenfish.store.store import Store


def other_origins(store: Store, own: Shard) -> Iterator[Origin]:
    """Those that this store has, beside its own files. Where two have one record, the earlier wins."""
    if siblings := store.siblings():
        yield Worktrees(store, own, siblings)
    if os.path.isfile(store.places.path(PROPOSALS)):
        yield SureProposals(store)


def linked_shards(store: Store, *, use_index: bool = True, reads_essentials: bool = False) -> list[Shard]:
    """The other stores that this one sees. Where the user has none, nothing more is imported."""
    if not may_have_other_stores(store.caller.environment):
        return []
    from goldenfish.search.origins import linked

    return linked.linked_shards(store, use_index=use_index, reads_essentials=reads_essentials)


def followed_origins(store: Store) -> Iterator[Origin]:
    """The documents and the commits that the store follows. Where it follows neither, nothing more is imported."""
    if store.config.follow_paths:
        from goldenfish.search.following import Documents

        yield Documents(store)
    if store.config.follow_commits and store.worktree:
        from goldenfish.search.following import Commits

        yield Commits(store, store.worktree)
