"""The places that records come from. To add one, write an `Origin`, and yield it from `other_origins`.

Run as a program, this builds a store's index of each, for a hook that cannot wait.
"""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import BinaryIO

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import ENDED_TASKS, KNOWLEDGE, SESSIONS, Record
from goldenfish.core.records.revisions import Revision
from goldenfish.search.entry import Origin
from goldenfish.search.index.cache import Manifest, Piece, only_builder
from goldenfish.search.index.shard import Shard, read_essentials
from goldenfish.store import disk
from goldenfish.store.config import Link, links_of, load_config
from goldenfish.store.folder import PRIVATE_RECORD_FOLDERS, Folder, Signature, cache_for, is_record_file, signature_at
from goldenfish.store.formats import Contents
from goldenfish.store.places import MAIN_WORKTREE, PERSONAL, may_have_other_stores
from goldenfish.store.state import JOURNAL, PROPOSALS, STORE_NAME
from goldenfish.store.store import Sibling, Store
from goldenfish.store.worktree import find_worktree

# What is read of a sibling. Dialogue is a worktree's own, so its context pages are not among these.
_NAMED_FOLDERS = ("castle", "gravel", SESSIONS)
# A sibling may be removed, or change branch, at any moment.
_UNREADABLE = (OSError, GoldenfishError)
# A linked store's tasks, dialogue and summaries are its own project's affair.
_LINKED_KINDS = (*KNOWLEDGE, "feedback", "tombstone")


def own_origins(store: Store) -> list["OwnFiles"]:
    has_private = any(os.path.isdir(store.path(folder)) for folder in PRIVATE_RECORD_FOLDERS[:2])
    return [OwnFiles(store), PrivateFiles(store)] if has_private else [OwnFiles(store)]


def other_origins(store: Store, own: Shard) -> Iterator[Origin]:
    """Those that this store has, beside its own files. Where two have one record, the earlier wins."""
    if siblings := store.siblings():
        yield Worktrees(store, own, siblings)
    if os.path.isfile(store.places.path(PROPOSALS)):
        yield SureProposals(store)


def followed_origins(store: Store) -> Iterator[Origin]:
    """The documents and the commits that the store follows. Where it follows neither, nothing more is imported."""
    if store.config.follow_paths or store.config.follow_commits:
        from goldenfish.search.following import Commits, Documents

        if store.config.follow_paths:
            yield Documents(store)
        if store.config.follow_commits and store.worktree:
            yield Commits(store, store.worktree)


def linked_shards(store: Store, *, use_index: bool = True, reads_essentials: bool = False) -> list[Shard]:
    """A store that cannot be read gives one warning, and is left out."""
    if not may_have_other_stores(store.caller.environment):
        return []
    shards, roots = [], {store.root}
    for link in links_of(store.caller, store.places):
        try:
            if (root := link.root()) not in roots and (link.name == PERSONAL or not reads_essentials):
                roots.add(root)
                shards.append(_shard_of(store, Linked(link, root, store.caller), use_index))
        except (GoldenfishError, OSError) as error:
            store.warn(f"the store {link.name} is left out: {error}")
    return shards


def _shard_of(store: Store, origin: "Linked", use_index: bool) -> Shard:
    try:
        shard = Shard(store, origin, use_index=use_index)
    except GoldenfishError as error:
        if error.code != "busy" or origin.store_name != PERSONAL:
            raise
        # While its index is being built, a hook's brief still needs the pinned rules.
        return Shard(store, origin, reader=read_essentials(origin.folder, origin, []))
    if shard.manifest.problems or origin.faults:
        root = origin.folder.root
        store.warn(f"part of the store {origin.store_name} cannot be read; see `fish doctor --dir {root}`")
    return shard


class OwnFiles(Origin):
    """This store's Gravel and Castle."""

    def __init__(self, store: Store) -> None:
        self.folder = self._store = store

    def signatures(self) -> dict[str, Signature]:
        return self._store.record_files()


class PrivateFiles(OwnFiles):
    """The records in the clone's private folder. They count as this store's own in every worktree."""

    # Every candidate costs time to rank, and a full store has as many of its own.
    share = 0.5

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.cache = Folder(store.places.private, store.warn)

    def signatures(self) -> dict[str, Signature]:
        return self._store.record_files(PRIVATE_RECORD_FOLDERS)

    def is_from_another_worktree(self, record: Record) -> bool:
        key = getattr(record, "worktree", None) or MAIN_WORKTREE
        return record.kind == "snapshot" and key != self._store.worktree_key


class SureProposals(PrivateFiles):
    """The sure proposals in the inbox, which are served on this machine until someone accepts or rejects them."""

    type = "inbox"
    cache_name = "inbox"
    is_writable = False
    flag = "unreviewed"
    share = 1.0

    def signatures(self) -> dict[str, Signature]:
        with suppress(GoldenfishError):
            if os.path.isfile(path := self._store.path(PROPOSALS)):
                return {PROPOSALS: signature_at(path)}
        return {}

    def parse(self, file: str, data: bytes) -> Contents:
        from goldenfish.store.inbox import parse_proposals  # a recall finds them in the index

        contents = Contents(path=file)
        for line, proposal in parse_proposals(data)[0].items():
            if proposal.sure:
                revision = Revision.of(proposal.record.but(valid_until=proposal.ends_at))
                revision.path, revision.line = file, line
                contents.revisions.append(revision)
        return contents

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        hint = f"Use `fish review accept {id} --set FIELD=VALUE`, or `fish review reject {id}`."
        return refused(f"{id} is a proposal that has not been reviewed", hint)


class Worktrees(Origin):
    """What sibling worktrees hold and this one lacks. A file is named `KEY/PATH`, where the key stands for the sibling.

    Most of a sibling's store is the same as ours, so its index gets only the revisions that we do not have. The
    manifest notes which of our files that leans on, and a sibling's file is read again when one of those loses any.
    """

    type = "worktree"
    cache_name = "worktrees"
    is_writable = False
    flag = "unmerged"
    anchor_root = None

    def __init__(self, store: Store, own: Shard, siblings: list[Sibling]) -> None:
        self._store = store
        self._own = own
        self._siblings = {short_hash(ascii(sibling.root)): sibling for sibling in siblings}

    def signatures(self) -> dict[str, Signature]:
        """A journal's files never change, so its folder's signature stands for them all, however many they are."""
        found = {JOURNAL: signature_at(f"{self._store.root}/{JOURNAL}")}
        for key, sibling in self._siblings.items():
            found[f"{key}/{JOURNAL}"] = signature_at(f"{sibling.root}/{JOURNAL}")
            with suppress(*_UNREADABLE):
                files = sibling.record_files(_NAMED_FOLDERS)
                found |= {f"{key}/{path}": file for path, file in files.items() if path != ENDED_TASKS}
        return found

    def files(self, signatures: dict[str, Signature]) -> list[str]:
        """A journal file has the same name in every worktree, and is read from the first that has it."""
        files = [name for name in signatures if not name.endswith(JOURNAL)]
        seen = _journal_names(self._store)
        for key, sibling in self._siblings.items():
            names = _journal_names(sibling) - seen
            files += [f"{key}/{JOURNAL}/{name}" for name in sorted(names) if is_record_file(f"{JOURNAL}/{name}")]
            seen |= names
        return files

    def open(self, file: str) -> BinaryIO:
        try:
            return disk.open_to_read(self._siblings[file.partition("/")[0]].path(self.path_of(file)))
        except FileNotFoundError:
            raise
        except _UNREADABLE:
            return io.BytesIO()

    def path_of(self, file: str) -> str:
        return file.partition("/")[2]

    def name_of(self, file: str) -> str | None:
        sibling = self._siblings.get(file.partition("/")[0])
        return sibling.branch if sibling else None

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        return refused(f"{id} is on the branch {name}, not here", "Change it there, or merge first.")

    def pieces_to_skip(self, file: str, manifest: Manifest) -> list[Piece]:
        path = self.path_of(file)
        self._lean_on(path, file, manifest)
        return self._own.manifest.pieces_of(path)

    def without_known(self, file: str, revisions: list[Revision], manifest: Manifest) -> list[Revision]:
        entries = self._own.get_many({revision.id for revision in revisions})
        ours = {revision.key: revision.path for entry in entries for revision in entry.revisions}
        for path in {ours[revision.key] for revision in revisions if revision.key in ours}:
            self._lean_on(path, file, manifest)
        return [revision for revision in revisions if revision.key not in ours]

    def _lean_on(self, our_path: str, file: str, manifest: Manifest) -> None:
        if edition := self._own.manifest.editions.get(our_path):
            manifest.leans_on.setdefault(our_path, (edition, {}))[1][file] = None

    def outdated(self, manifest: Manifest) -> list[str]:
        editions = self._own.manifest.editions
        return [path for path, (edition, _) in manifest.leans_on.items() if editions.get(path) != edition]


def _journal_names(folder: Folder) -> set[str]:
    try:
        return {entry.name for entry in folder.entries(JOURNAL)}
    except OSError:
        return set()


class Linked(Origin):
    """Another store's knowledge: the personal store's, a team's, or a neighbouring project's.

    Reading one writes nothing in it, and nothing of it in this project. Its index is in the user's cache. Making one
    raises `bad_config` or `newer_format` for a store that cannot be understood.
    """

    type = "linked"
    cache_name = "linked"
    is_writable = False
    share = 0.25

    def __init__(self, link: Link, root: str, caller: Caller) -> None:
        self.link = link
        self.store_name = link.name
        self.faults: list[str] = []
        self.folder = Folder(root, self.faults.append)
        self.cache = cache_for(root, caller.environment)
        self._environment = caller.environment
        load_config(self.folder)

    @cached_property
    def anchor_root(self) -> str:  # type: ignore[override]
        if self.store_name == PERSONAL:
            return self.folder.root
        if worktree := find_worktree(self.folder.root, self._environment):
            return worktree.top
        parent, name = os.path.split(self.folder.root)
        return parent if name == STORE_NAME else self.folder.root

    def signatures(self) -> dict[str, Signature]:
        return self.folder.record_files((JOURNAL, "castle"))

    def parse(self, file: str, data: bytes) -> Contents:
        contents = super().parse(file, data)
        contents.revisions = [revision for revision in contents.revisions if revision.record.kind in _LINKED_KINDS]
        return contents

    def repository_path(self, path: str, store_place: str) -> str:
        """The path is from the root of the other store's repository."""
        return os.path.relpath(os.path.join(self.folder.root, path), self.anchor_root).replace(os.sep, "/")

    def name_of(self, file: str) -> str:
        return self.store_name

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        if self.link.read_only:
            return read_only(self.link)
        hint = f"Add `--store {name}`, or first bring it here with `fish move {id} --store project`."
        return refused(f"{id} is in the store {name}, not in this one", hint)


def read_only(link: Link) -> GoldenfishError:
    hint = "Change it in its own repository, or run `fish store add` again without --read-only."
    return GoldenfishError("read_only", f"the store {link.name} is linked read-only", hint)


def _build_indexes(store: Store) -> None:
    with only_builder(store):
        own, *_ = [Shard(store, origin) for origin in own_origins(store)]
        for origin in (*other_origins(store, own), *followed_origins(store)):
            Shard(store, origin)
        linked_shards(store)


if __name__ == "__main__":
    _build_indexes(Store(sys.argv[1], Caller(sys.argv[1])))
