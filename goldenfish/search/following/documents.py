"""The documents that `follow.paths` covers. A file's name is its path from the repository's root."""

import io
import os
from functools import cached_property
from itertools import chain
from typing import BinaryIO

from goldenfish.core import limits
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.search.following.followed import Followed
from goldenfish.search.following.listing import Listing, current_listing
from goldenfish.search.origin import READING, reading_signature
from goldenfish.store import disk
from goldenfish.store.contents import Contents, Unread
from goldenfish.store.folder import Signature, signature
from goldenfish.store.store import Store


class Documents(Followed):
    """With a `listing`, it has those documents, whatever the settings say."""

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
        # Why a file could not be opened. It then counts as empty, and parsing it gives the cause.
        self._faults: dict[str, str] = {}

    def signatures(self) -> dict[str, Signature]:
        if not self._is_fixed:
            self.listing = current_listing(self._store, self.reading)
        found = {READING: reading_signature(self.reading)}
        for path in self.listing.documents:
            try:
                found[path] = signature(os.lstat(self._prefix + path))
            except FileNotFoundError:
                continue
            except OSError as error:
                self.listing.unread[path] = error.strerror or str(error)
        return found

    def unread(self) -> dict[str, str]:
        refused = {path: f"not followed, because it {cause}" for path, (_, cause) in self.listing.refused.items()}
        return refused | self.listing.unread

    def expect(self, files: list[str]) -> None:
        self._to_read = files
        self.__dict__.pop("_committed_at", None)

    def open(self, file: str) -> BinaryIO:
        self._faults.pop(file, None)
        try:
            return io.BytesIO(self._read(self._prefix + file))
        except FileNotFoundError:
            raise
        except OSError as error:
            self._faults[file] = error.strerror or str(error)
        except GoldenfishError as error:
            self._faults[file] = error.message
        return io.BytesIO()

    @staticmethod
    def _read(path: str) -> bytes:
        with disk.open_to_read(path) as stream:
            if os.fstat(stream.fileno()).st_size > limits.RECORD_BYTES:
                raise limits.too_large("the document", f"{limits.RECORD_BYTES // limits.MEGABYTE} MB")
            return stream.read()

    def parse(self, file: str, data: bytes) -> Contents:
        from goldenfish.formats.detect import read_stream
        from goldenfish.formats.source import Source
        from goldenfish.search.following.reading import contents_of

        if file in self._faults:
            return Contents(path=file, unread=[Unread(line=0, problem=self._faults[file])])
        # A reader looks beside the file for the records that it links to, wherever the command was run.
        caller = Caller(environment=self._store.caller.environment, folder=self._prefix)
        source = Source(path=file, label=file, key=file, caller=caller)
        items = chain([source.passed_over("it has no text of its own")], read_stream(io.BytesIO(data), source, None))
        return contents_of(file, items, self._store.config, self._date_of(file))

    def _date_of(self, file: str) -> str | None:
        """Say when a document last changed. A clone gives every file a new time, so git's word comes first."""
        from goldenfish.search.following.reading import time_of

        try:
            return self._committed_at.get(file, time_of(int(os.lstat(self._prefix + file).st_mtime))) or None
        except OSError:
            return None

    @cached_property
    def _committed_at(self) -> dict[str, str]:
        from goldenfish.search.following.reading import Git

        worktree = self._store.worktree
        try:
            return Git(worktree, self._store.caller).last_changes(self._to_read) if worktree else {}
        except GoldenfishError as error:
            if error.code == "busy":
                raise
            return {}

    def repository_path(self, path: str, store_place: str) -> str:
        return path

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        hint = f"Change it in that file, or report it with `fish feedback {id} failed`."
        return GoldenfishError("read_only", f"{id} is part of {name}, which is followed and never changed", hint)

    def name_of(self, file: str) -> str:
        return file
