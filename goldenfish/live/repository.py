"""Telling one project's clones from another's, since GOLDENFISH_LIVE applies wherever a command runs.

A live store keeps the marks of the repositories that use it. A clone may use it if the two have a mark in common.
"""

import os
import re

from goldenfish.records.ids import short_hash
from goldenfish.store import disk
from goldenfish.store.store import Store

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
