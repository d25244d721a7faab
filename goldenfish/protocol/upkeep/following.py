"""Changing what a store follows, and saying what that comes to."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import field
from pathlib import Path

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import NOT_IN_JSON, Result, Value
from goldenfish.formats.source import Skip
from goldenfish.search.following import PASSED_OVER, Commits, Documents, faults_of, note_as_told, searched_documents
from goldenfish.search.following.listing import FollowedPaths, above, leads_outside
from goldenfish.search.following.walk import Walk, other_files, usual_paths
from goldenfish.search.index.shard import Shard
from goldenfish.store.config import load_config
from goldenfish.store.creation import configure
from goldenfish.store.store import Store

_HINTS = {
    "unknown_format": "`fish import` reads records, transcripts and other tools' files.",
    "io_error": "Check that `git status` works in this repository.",
}
_USUAL_HINT = "Only the repository's own files are followed. `fish import` makes a copy of any other."


class Following(Result):
    """All that is followed now. Of the `records`, `commits` are commit messages and the rest are from `documents`.

    `skipped` names each file of a followed folder that is not searched, or not all of it. The faults come first.
    """

    paths: list[str]
    documents: int
    records: int
    commits: int
    skipped: list[Skip]
    dry_run: bool
    follows_commits: bool = field(metadata=NOT_IN_JSON)
    # How many documents lie at or below each path that is followed.
    counts: dict[str, int] = field(metadata=NOT_IN_JSON)


class _Settings(Value):
    paths: FollowedPaths
    commits: bool


def follow(store: Store, paths: list[str], *, no_commits: bool, dry_run: bool) -> Following:
    """Add paths, or with none the usual documents."""
    named = _from_root(store, paths)
    _check_followable(store, named)
    usual = [] if named else usual_paths(store)
    with _changing(store, dry_run=dry_run) as settings:
        # Adding a path does not bring back the commits, once they have been left out.
        stays_off = bool(named and settings.paths.named) and not settings.commits
        settings.commits = bool(store.worktree) and not no_commits and not stays_off
        for path in named or [each for each in usual if not settings.paths.decides(each)]:
            settings.paths.add(path)
    return _read(store, settings, dry_run=dry_run)


def unfollow(store: Store, paths: list[str], *, commits: bool, dry_run: bool) -> Following:
    if not paths and not commits:
        raise GoldenfishError("usage", "nothing was named to unfollow", "Give a PATH, or --commits.")
    named = _from_root(store, paths)
    with _changing(store, dry_run=dry_run) as settings:
        for path in named:
            _check_followed(store, settings.paths, path)
        for path in named:
            settings.paths.remove(path)
        settings.commits &= not commits
    return _read(store, settings, dry_run=dry_run)


def _read(store: Store, settings: _Settings, *, dry_run: bool) -> Following:
    """Build the indexes, so that the first recall is instant. A dry run only counts."""
    followed, commits = settings.paths, settings.commits
    store.caller.progress("Reading the documents")
    origin = Documents(store, Walk(store, followed).listing() if dry_run else None)
    shards = [Shard(store, origin, use_index=not dry_run)]
    if commits and store.worktree:
        store.caller.progress("Reading the commits")
        shards.append(Shard(store, Commits(store, store.worktree), use_index=not dry_run))
    faults, documents = faults_of(shards), searched_documents(shards[0])
    first_problems = {path: problems[0] for path, problems in shards[0].manifest.problems.items()}
    others = [(path, why) for path, (line, why) in first_problems.items() if line == PASSED_OVER]
    others += other_files(store, followed, origin.listing)
    under = Counter(path for document in documents for path in (document, *above(document)))
    if not dry_run:
        note_as_told(store, faults)
    return Following(
        paths=followed.as_setting(),
        documents=len(documents),
        records=sum(shard.manifest.records for shard in shards),
        commits=sum(shard.manifest.records for shard in shards[1:]),
        skipped=[Skip(path=path, line=line, reason=cause) for path, line, cause in faults]
        + [Skip(path=path, line=None, reason=why, is_fault=False) for path, why in sorted(others)],
        dry_run=dry_run,
        follows_commits=commits,
        counts={path: under[path] for path in followed.named},
    )


@contextmanager
def _changing(store: Store, *, dry_run: bool) -> Iterator[_Settings]:
    """Give the settings as they are under the lock, and then save what has been made of them."""
    with nullcontext() if dry_run else store.locked():
        store.config = config = load_config(store)[0]
        settings = _Settings(paths=FollowedPaths(config.follow_paths), commits=config.follow_commits)
        yield settings
        if not dry_run:
            configure(store, "follow", {"paths": settings.paths.as_setting(), "commits": settings.commits})
            store.config = load_config(store)[0]


def _from_root(store: Store, paths: list[str]) -> list[str]:
    """Spell paths from the repository's root. They start at the caller's folder, if that is in the repository."""
    root, here = os.path.join(store.project, ""), os.path.join(os.path.realpath(store.caller.folder), "")
    start = here if here.startswith(root) else root
    return [_below(root, os.path.normpath(os.path.join(start, path))) or path for path in paths]


def _below(root: str, path: str) -> str | None:
    """The root may itself be reached through a link, as /tmp is on macOS. No link below it is resolved."""
    for folder in reversed([Path(path), *Path(path).parents]):
        if os.path.join(os.path.realpath(folder), "") == root:
            return Path(path).relative_to(folder).as_posix()
    return None


def _check_followable(store: Store, paths: list[str]) -> None:
    asked = FollowedPaths([])
    for path in paths:
        asked.add(path)
    if refused := Walk(store, asked).listing().refused:
        path, (code, cause) = min(refused.items())
        raise GoldenfishError(code, f"{path} {cause}", _HINTS.get(code, _USUAL_HINT))
    for path in paths:
        if not os.path.lexists(os.path.join(store.project, path)):
            hint = "Check the path, then follow it again."
            raise GoldenfishError("not_found", f"{path}: no such file or folder", hint)


def _check_followed(store: Store, followed: FollowedPaths, path: str) -> None:
    is_named = any(path in (each, *above(each)) for each in followed.named)
    is_inside = not leads_outside(path) and followed.covers(path) and os.path.lexists(os.path.join(store.project, path))
    if not is_named and not is_inside:
        raise GoldenfishError("not_found", f"{path} is not followed", "`follow.paths` in config.toml lists what is.")
