"""The commits that lead to HEAD.

The history is presented as one log, with a line for each commit. So the catalog finds what is new in it as it does in
any other log, and after a commit, a rebase or a checkout only the messages that it has not seen are read.
"""

import io
import os
import zlib
from contextlib import suppress
from typing import BinaryIO

import orjson

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.revisions import Revision
from goldenfish.search.following.followed import Followed
from goldenfish.search.following.listing import signature_at
from goldenfish.search.origin import READING, UnavailableError, reading_signature
from goldenfish.store import disk
from goldenfish.store.contents import Contents
from goldenfish.store.folder import Signature
from goldenfish.store.git import Worktree
from goldenfish.store.store import Store

# Listing the commits takes about a second for every 100,000, each time that HEAD moves.
MOST_COMMITS = 50_000
_DIGITS_SHOWN = 12
_LOG = "commits.jsonl"
# A longer history is cut at a commit whose hash starts so, and then its start does not move with every new commit.
_START_OF_LOG = "00"


class Commits(Followed):
    type = "commit"
    cache_name = "commits"
    # An answer is seldom in a commit that twenty others match better.
    share = 1 / 4

    def __init__(self, store: Store, worktree: Worktree) -> None:
        super().__init__(store)
        self._worktree = worktree
        self._unread: dict[str, str] = {}

    def signatures(self) -> dict[str, Signature]:
        """One signature stands for all of git's files that say where HEAD is, so that git need not be asked."""
        files = [signature_at(path) for path in self._files_behind_head()]
        _, modified, changed, _ = map(max, zip(*files, strict=True))
        return {READING: reading_signature(self.reading), _LOG: [0, modified, changed, zlib.crc32(orjson.dumps(files))]}

    def _files_behind_head(self) -> list[str]:
        own, shared = self._worktree.git_dir, self._worktree.common_dir
        paths = [f"{own}/HEAD", f"{shared}/packed-refs"]
        paths += [f"{folder}/reftable/tables.list" for folder in (own, shared)]
        with suppress(OSError):
            if branch := os.fsdecode(disk.read(f"{own}/HEAD") or b"").strip().partition("ref: ")[2]:
                paths.append(f"{shared}/{branch}")
        return paths

    def open(self, file: str) -> BinaryIO:
        from goldenfish.search.following.reading import Git

        try:
            hashes = Git(self._worktree, self._store.caller).commits(MOST_COMMITS)
        except GoldenfishError as error:
            if error.code == "busy":
                raise
            self._unread[self.path_of(file)] = f"new commits are not followed, because {error.message}"
            raise UnavailableError from None
        if len(hashes) == MOST_COMMITS:
            del hashes[: next((at for at, each in enumerate(hashes) if each.startswith(_START_OF_LOG)), 0)]
        return io.BytesIO("".join(f'{{"commit":"{each}"}}\n' for each in hashes).encode())

    def parse(self, file: str, data: bytes) -> Contents:
        from goldenfish.formats.commits import read_commits
        from goldenfish.search.following.reading import contents_of

        hashes = [orjson.loads(line)["commit"] for line in data.splitlines()]
        items = read_commits(self._worktree.top, hashes, self._store.caller)
        return contents_of(self.path_of(file), items, self._store.config)

    def unread(self) -> dict[str, str]:
        return self._unread

    def path_of(self, file: str) -> str:
        return ".git"

    def finish(self, revision: Revision) -> None:
        """A commit is cited by its hash, since its line in the log would mean nothing to a reader."""
        super().finish(revision)
        revision.path, revision.line = f"git:{revision.body['commit'][:_DIGITS_SHOWN]}", None

    def repository_path(self, path: str, store_place: str) -> None:
        return None

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        hint = f"If it no longer holds, say so with `fish feedback {id} failed`."
        return GoldenfishError("read_only", f"{id} is a commit's message, which is followed and never changed", hint)
