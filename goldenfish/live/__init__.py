"""The live store: a Redis or Valkey server through which agents on many machines see each other's work at once.

Lower packages know it only as `protocol.live_store.LiveStore`. Start at `client`, which implements that. A quiet hook
loads `renewals`, so this file imports nothing. Only `connection` imports redis-py.
"""

import os
import re
from collections.abc import Iterable

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Record
from goldenfish.protocol.live_store import LiveStore
from goldenfish.store import disk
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
            from goldenfish.live.cache import Outbox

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
    environment = store.caller.environment
    if not os.path.lexists(user_config_path(environment)):
        return None
    from goldenfish.store.user_config import user_config_or_nothing

    urls = user_config_or_nothing(store.caller).get(LIVE, {})
    url = urls.get(project_folder(store), "") if isinstance(urls, dict) else None
    if not isinstance(url, str):
        store.warn(f'{user_config_path(environment)}: [{LIVE}] is ignored; each line must be "FOLDER" = "URL"')
        return None
    return url


def project_folder(store: Store) -> str:
    """What the config calls a project. It is the same for all the worktrees of one clone."""
    root = store.root
    if store.worktree:
        common = os.path.realpath(store.worktree.common_dir)
        clone = os.path.dirname(common) if os.path.basename(common) == ".git" else common
        root = os.path.normpath(os.path.join(clone, store.place_in_project))
    return os.path.dirname(root) if os.path.basename(root) == STORE_NAME else root


# Telling one project's clones from another's

_FIRST_COMMIT = "commit-"


def marks_of(store: Store, earlier: list[str]) -> set[str]:
    """Hashes of its first commits, of its remotes, which a shallow clone has too, and else of its folder.

    The `earlier` ones stay, and spare a second walk through the history.
    """
    marks = {*earlier}
    if worktree := store.worktree:
        config = (disk.read(os.path.join(worktree.common_dir, "config")) or b"").decode(errors="replace")
        remotes = re.findall(r'(?m)^\[remote .*\n(?:[^[\n].*\n)*?\s*url\s*=\s*"?(.+?)"?\s*$', config)
        marks |= {_mark(store, _without_transport(url)) for url in remotes}
        is_shallow = os.path.exists(os.path.join(worktree.common_dir, "shallow"))
        if not is_shallow and not any(mark.startswith(_FIRST_COMMIT) for mark in marks):
            commits = worktree.ask("rev-list", "--max-parents=0", "--first-parent", "HEAD") or ""
            marks |= {_FIRST_COMMIT + _mark(store, commit) for commit in commits.split()}
    return marks or {mark_as_remote(store)}


def mark_as_remote(store: Store) -> str:
    """The mark that a clone of this very folder has."""
    return _mark(store, _without_transport(store.worktree.common_dir if store.worktree else store.root))


def _mark(store: Store, text: str) -> str:
    """Two stores in one repository are two projects."""
    return short_hash(ascii([text, store.place_in_project if store.worktree else ""]))


def _without_transport(url: str) -> str:
    """git@host:team/shop.git and https://user@host:443/team/shop are one remote."""
    place = re.sub(r"^(\w+://)?([^/]*@)?", "", url.lower())
    return re.sub(r"[/.]*(\.git)?/*$", "", re.sub(r":(\d+/|/)?", "/", place, count=1))
