"""The project's documents and commits as origins, searched where they are, in place of any imported copy.

`reading` loads git and the parsers, so it is imported only when something has changed.
"""

import io
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, BinaryIO

import orjson

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.limits import MEGABYTE, RECORD_BYTES, too_large
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import KINDS, KNOWLEDGE, OWN_FIELDS
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.values import Value
from goldenfish.search.catalog import Catalog
from goldenfish.search.entry import Entry, Origin, UnavailableError
from goldenfish.search.following.paths import FollowedPaths
from goldenfish.search.index.shard import Shard
from goldenfish.search.keys import Selection
from goldenfish.store import disk
from goldenfish.store.config import CONFIG
from goldenfish.store.folder import Signature, signature, signature_at
from goldenfish.store.formats import Contents, Unread
from goldenfish.store.state import CACHE
from goldenfish.store.store import Store
from goldenfish.store.worktree import Worktree

# Raise this whenever a reader of documents or commits makes other records of the same input.
_READERS_VERSION = 10
# In place of a line, for a file that has nothing to search.
PASSED_OVER = -1
_LISTING, _TOLD = f"{CACHE}/followed", f"{CACHE}/followed-faults"
_MOST_WARNINGS = 5
# Listing the commits takes about a second for every 100,000, each time that HEAD moves.
MOST_COMMITS = 50_000
DIGITS_SHOWN = 12
_LOG = "commits.jsonl"
# A longer history is cut at a commit whose hash starts so, and then its start does not move with every new commit.
_START_OF_LOG = "00"

# A path, a line if one is known, and the cause.
Fault = tuple[str, int | None, str]


class Listing(Value):
    """Every path starts at the repository's root, but for the absolute ones in `rule_files`."""

    documents: list[str] = []
    # What lies in a followed folder but cannot be read, with the cause.
    unread: dict[str, str] = {}
    # The named paths that may not be followed, each with an error code and the cause.
    refused: dict[str, tuple[str, str]] = {}
    folders: dict[str, Signature] = {}
    # For each folder, a checksum of the names that matter in it. Saving a source file changes only its signature.
    checksums: dict[str, int] = {}
    rule_files: dict[str, Signature] = {}
    # What it was made for. This has the config's inode and change time, so a cache from a clone is never believed.
    key: list[Any] = []


class Followed(Origin):
    is_writable = False
    is_followed = True
    effort = 8

    def __init__(self, store: Store) -> None:
        self._store = store
        # What could not even be opened, by path, with the cause.
        self.unread: dict[str, str] = {}
        # When a shallow clone is deepened, dates and changed files that were unknown become known.
        depth = signature_at(f"{store.worktree.common_dir}/shallow") if store.worktree else None
        self.reading = zlib.crc32(orjson.dumps([_READERS_VERSION, store.config.redact_patterns, depth]))

    def finish(self, revision: Revision) -> None:
        """Build the record unchecked. It was checked when it was read, and a recall fetches far more than it shows."""
        kind = KINDS[revision.body["kind"]]
        fields = {name: value for name, value in revision.body.items() if name not in ("kind", "sum")}
        if fields.keys() <= kind.field_names.keys():
            revision.record = kind(**fields)


class Documents(Followed):
    """The documents that `follow.paths` covers, or else those of a given `listing`, each by its path from the root."""

    type = "document"
    cache_name = "documents"
    is_read_whole = True
    share = 1 / 2

    def __init__(self, store: Store, listing: Listing | None = None) -> None:
        super().__init__(store)
        self._is_fixed = listing is not None
        self.listing = listing or Listing()
        self._prefix = os.path.join(store.project, "")
        self._to_read: list[str] = []
        self._committed_at: dict[str, str] | None = None
        # Why a file could not be opened. It then counts as empty, and parsing it gives the cause.
        self._faults: dict[str, str] = {}

    def signatures(self) -> dict[str, Signature]:
        if not self._is_fixed:
            self.listing = _current_listing(self._store, self.reading)
        refused = {path: f"not followed, because it {cause}" for path, (_, cause) in self.listing.refused.items()}
        self.unread = refused | self.listing.unread
        found = {}
        for path in self.listing.documents:
            try:
                found[path] = signature(os.lstat(self._prefix + path))
            except FileNotFoundError:
                continue
            except OSError as error:
                self.unread[path] = error.strerror or str(error)
        return found

    def expect(self, files: list[str]) -> None:
        self._to_read = files
        self._committed_at = None

    def open(self, file: str) -> BinaryIO:
        self._faults.pop(file, None)
        try:
            with disk.open_to_read(self._prefix + file) as stream:
                if os.fstat(stream.fileno()).st_size <= RECORD_BYTES:
                    return io.BytesIO(stream.read())
            self._faults[file] = too_large("the document", f"{RECORD_BYTES // MEGABYTE} MB").message
        except FileNotFoundError:
            raise
        except OSError as error:
            self._faults[file] = error.strerror or str(error)
        return io.BytesIO()

    def parse(self, file: str, data: bytes) -> Contents:
        from goldenfish.search.following.reading import document_contents, last_changes

        if file in self._faults:
            return Contents(path=file, unread=[Unread(line=0, problem=self._faults[file])])
        if self._committed_at is None:
            self._committed_at = last_changes(self._store, self._to_read)
        return document_contents(self._store, file, data, self._committed_at)

    def repository_path(self, path: str, store_place: str) -> str:
        return path

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        hint = f"Change it in that file, or report it with `fish feedback {id} failed`."
        return GoldenfishError("read_only", f"{id} is part of {name}, which is followed and never changed", hint)

    def name_of(self, file: str) -> str:
        return file


class Commits(Followed):
    """The commits that lead to HEAD, presented as one log with a line for each.

    So the catalog finds what is new in it as it does in any other log, and after a commit, a rebase or a checkout only
    the messages that it has not seen are read.
    """

    type = "commit"
    cache_name = "commits"
    # An answer is seldom in a commit that twenty others match better.
    share = 1 / 4

    def __init__(self, store: Store, worktree: Worktree) -> None:
        super().__init__(store)
        self._worktree = worktree

    def signatures(self) -> dict[str, Signature]:
        """One signature stands for all of git's files that say where HEAD is, so that git need not be asked."""
        own, shared = self._worktree.git_dir, self._worktree.common_dir
        paths = [f"{own}/HEAD", f"{shared}/packed-refs", *(f"{each}/reftable/tables.list" for each in (own, shared))]
        with suppress(OSError):  # a branch's name need not be UTF-8
            if branch := os.fsdecode(disk.read(f"{own}/HEAD") or b"").strip().partition("ref: ")[2]:
                paths.append(f"{shared}/{branch}")
        files = [signature_at(path) for path in paths]
        _, modified, changed, _ = map(max, zip(*files, strict=True))
        return {_LOG: [0, modified, changed, zlib.crc32(orjson.dumps(files))]}

    def open(self, file: str) -> BinaryIO:
        from goldenfish.search.following.reading import newest_commits

        try:
            hashes = newest_commits(self._store, MOST_COMMITS)
        except GoldenfishError as error:
            if error.code == "busy":
                raise
            self.unread[self.path_of(file)] = f"new commits are not followed, because {error.message}"
            raise UnavailableError from None
        if len(hashes) == MOST_COMMITS:
            del hashes[: next((at for at, each in enumerate(hashes) if each.startswith(_START_OF_LOG)), 0)]
        return io.BytesIO("".join(f'{{"commit":"{each}"}}\n' for each in hashes).encode())

    def parse(self, file: str, data: bytes) -> Contents:
        from goldenfish.search.following.reading import commit_contents

        return commit_contents(self._store, [orjson.loads(line)["commit"] for line in data.splitlines()])

    def path_of(self, file: str) -> str:
        return ".git"

    def finish(self, revision: Revision) -> None:
        """A commit is cited by its hash, since its line in the log would mean nothing to a reader."""
        super().finish(revision)
        revision.path, revision.line = f"git:{revision.body['commit'][:DIGITS_SHOWN]}", None

    def repository_path(self, path: str, store_place: str) -> None:
        return None

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        hint = f"If it no longer holds, say so with `fish feedback {id} failed`."
        return GoldenfishError("read_only", f"{id} is a commit's message, which is followed and never changed", hint)


def _current_listing(store: Store, reading: int) -> Listing:
    """Finding it needs git and a walk, so it is kept for as long as the folders and the ignore rules stay the same.

    `reading` changes along with what counts as a document.
    """
    key = [store.project, store.config.follow_paths, signature_at(store.path(CONFIG)), reading]
    try:
        listing = Listing(**orjson.loads(store.read(_LISTING) or b""))
    except (OSError, GoldenfishError, ValueError, TypeError):
        listing = Listing()
    is_current = listing.key == key and not _changed(listing.rule_files, "")
    changed = _changed(listing.folders, store.project) if is_current else []
    if is_current and not changed:
        return listing
    from goldenfish.search.following.reading import Walk

    walk = Walk(store, FollowedPaths(store.config.follow_paths))
    if not is_current or not all(walk.has_same_names(listing, folder) for folder in changed):
        listing = walk.listing()
        listing.key = key
    if listing.folders:  # else git gave no answer, and is to be asked again
        with suppress(OSError, GoldenfishError, orjson.JSONEncodeError):
            store.put_document(_LISTING, listing)
    return listing


def _changed(signatures: dict[str, Signature], folder: str) -> list[str]:
    """A file of rules may be a link to one among the user's own settings."""
    prefix = os.path.join(folder, "")
    return [path for path, known in signatures.items() if signature_at(prefix + path, follow_links=not folder) != known]


def faults_of(shards: Iterable[Shard]) -> list[Fault]:
    """Give the faults by path and line."""
    found: list[Fault] = []
    for shard in shards:
        if isinstance(origin := shard.origin, Followed):
            found += [(path, None, cause) for path, cause in origin.unread.items()]
            for file, problems in shard.manifest.problems.items():
                path, has_lines = origin.path_of(file), origin.type == "document"
                found += [(path, at if at and has_lines else None, why) for at, why in problems if at != PASSED_OVER]
    return sorted(found, key=lambda fault: (fault[0], fault[1] or 0))


def searched_documents(shard: Shard) -> list[str]:
    """Leave out the documents of which nothing was read. They have a problem with no line."""
    problems = shard.manifest.problems
    return [file for file in shard.manifest.pieces if all(line > 0 for line, _ in problems.get(file, ()))]


def warn_of_new_faults(store: Store, shards: Iterable[Shard]) -> None:
    """A fault is in someone's document, and may stay for good. So only the first command to meet it names it."""
    fresh = note_as_told(store, faults_of(shards))
    for message in fresh[:_MOST_WARNINGS]:
        store.warn(message)
    if len(fresh) > _MOST_WARNINGS:
        store.warn(f"{len(fresh) - _MOST_WARNINGS} more followed documents are unread; see `fish doctor`")


def note_as_told(store: Store, faults: list[Fault]) -> list[str]:
    """Remember the present faults, and give a message for each that is new."""
    messages = [f"{path}:{line}: {cause}" if line else f"{path}: {cause}" for path, line, cause in faults]
    told: list[str] = []
    with suppress(OSError, GoldenfishError):
        told = (store.read(_TOLD) or b"").decode(errors="replace").split("\0")[:-1]
        if told != messages:
            disk.replace(store.path(_TOLD), "".join(f"{each}\0" for each in messages).encode(), durable=False)
    return [message for message in messages if message not in told]


class WithOriginals(Catalog):
    """A catalog in which the imported copies of followed `documents` give way to their present text.

    A copy whose section has left its document is no longer found, but can still be named by its id.
    """

    def __init__(self, catalog: Catalog, documents: Shard) -> None:
        super().__init__(catalog.shards, catalog.overlay.entries.values(), catalog.reconciler)
        self._documents = documents

    def under(self, entries: Iterable[Entry]) -> Catalog:
        return WithOriginals(super().under(entries), self._documents)

    def beside(self, shards: list[Shard]) -> Catalog:
        return WithOriginals(super().beside(shards), self._documents)

    def get_many(self, ids: Iterable[str]) -> dict[str, Entry]:
        found = super().get_many(ids)
        if copies := [id for id, entry in found.items() if self._is_copy(entry)]:
            originals = self._documents.get_many(copies)
            found |= {entry.id: entry for entry in self.reconciler.reconciled(originals, self._documents)}
        return found

    def _served(self, shard: Shard, entries: list[Entry], selection: Selection) -> list[Entry]:
        served = super()._served(shard, entries, selection)
        if shard is not self._documents:
            return [entry for entry in served if not self._is_copy(entry)]
        kept = {entry.id: entry for entry in served}
        hidden = self.get_many(entry.id for entry in entries if entry.id not in kept)
        kept |= {id: entry for id, entry in hidden.items() if entry.origin is shard.origin and not entry.is_erased}
        return [kept[entry.id] for entry in entries if entry.id in kept]

    def _is_copy(self, entry: Entry) -> bool:
        """A copy of a document that cannot be read now is better than nothing."""
        source, manifest = entry.record.source, self._documents.manifest
        has_faults = any(line != PASSED_OVER for line, _ in manifest.problems.get(source or "", ()))
        if entry.origin is self._documents.origin or source not in manifest.pieces or has_faults:
            return False
        place = (entry.record.ref or "").partition(":")[2]
        is_imported = place == source or place.startswith(f"{source}#")
        return is_imported and entry.record.kind in KNOWLEDGE and not _was_changed_here(entry)


def with_originals(catalog: Catalog, followed: list[Shard]) -> Catalog:
    documents = next((shard for shard in followed if shard.origin.type == "document"), None)
    return WithOriginals(catalog, documents) if documents else catalog


def _was_changed_here(entry: Entry) -> bool:
    """Tell whether someone has edited, pinned or retired an imported record."""
    record = entry.record
    if record.pinned or record.has_ended() or entry.head.by_hand:
        return True
    first = min((each.record for each in entry.revisions), key=lambda each: each.rev)
    return record is not first and any(
        short_hash(getattr(record, name)) != record.imported.get(name, short_hash(getattr(first, name, None)))
        for name in (*OWN_FIELDS[record.kind], "valid_until")
    )
