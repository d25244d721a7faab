"""The live store: a Redis or Valkey server through which agents on many machines see each other's work at once.

This file finds which one a project uses, if any. That is for the environment or the user's config to say, and never
the project. Lower packages know it only as `protocol.live_store.LiveStore`, which `client` implements. That keeps a
`cache`, and syncs it and each agent's `presence` with the `server`. Only `connection` imports redis-py.
"""

import os
from collections.abc import Iterable

from goldenfish.core.records.kinds import Record
from goldenfish.protocol.live_store import LiveStore
from goldenfish.store.config import user_config_or_nothing
from goldenfish.store.places import personal_root, user_config_path
from goldenfish.store.state import OUTBOXES, STORE_NAME
from goldenfish.store.store import Store

VARIABLE = "GOLDENFISH_LIVE"
# The table of the user's config, which has a URL for each project's folder.
LIVE = "live"


class Disconnected(LiveStore):
    """A project with no live store just now. Its outbox may still hold something, for one that it had."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self.store = store

    def scrub_outbox(self, tombstones: Iterable[Record]) -> None:
        if self.store.entries(OUTBOXES):
            from goldenfish.live.cache import Outbox  # most projects never had one

            Outbox(self.store, "").scrub(tombstones)


def open_live_store(store: Store) -> LiveStore:
    """What commands and hooks hand to a `Workspace`. Where there is no URL, the rest of this package is not loaded."""
    if not (url := live_url(store)):
        return Disconnected(store)
    from goldenfish.live.client import Live

    return Live(store, url)


def live_url(store: Store) -> str | None:
    """Nothing that is written to the personal store or a linked one may reach the project's live store."""
    if store.caller.is_visiting:
        return None
    environment = store.caller.environment
    url = environment.get(VARIABLE) or _configured_url(store)
    return url if url and store.root != os.path.realpath(personal_root(environment)) else None


def _configured_url(store: Store) -> str | None:
    if not os.path.lexists(path := user_config_path(store.caller.environment)):
        return None
    urls = user_config_or_nothing(store.caller).get(LIVE, {})
    url = urls.get(project_folder(store), "") if isinstance(urls, dict) else None
    if not isinstance(url, str):
        store.warn(f'{path}: [{LIVE}] is ignored; each line must be "FOLDER" = "URL"')
        return None
    return url


def project_folder(store: Store) -> str:
    """What the config calls a project. It is the same for all the worktrees of one clone."""
    root = store.root
    if store.worktree:
        common = store.worktree.common_dir
        clone = os.path.dirname(common) if os.path.basename(common) == ".git" else common
        root = os.path.normpath(os.path.join(clone, store.place_in_project))
    return os.path.dirname(root) if os.path.basename(root) == STORE_NAME else root
