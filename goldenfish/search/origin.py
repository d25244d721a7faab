"""What the catalog needs to know of a place that records come from. The places are in `origins.py`."""

import posixpath
from typing import BinaryIO

from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.kinds import Record
from goldenfish.core.records.revisions import Revision
from goldenfish.search.index.cache import Manifest, Piece
from goldenfish.store import disk, formats
from goldenfish.store.folder import Folder, Signature
from goldenfish.store.places import PROJECT
from goldenfish.store.state import CACHE

# The tag of feedback whose target is in a linked store, which not everyone who has this project can see.
ON_LINKED_RECORD = "linked-store"


class UnavailableError(Exception):
    """A file cannot be read just now. The index keeps what it has of it, and the next call tries again."""


class Origin:
    """A set of files that hold records. The catalog keeps an index of each origin, and ranks them all together.

    A file's name is the origin's own to choose. The defaults describe records of this store that are in no file yet.
    """

    type = "store"
    # Where its files are, unless it opens them in a way of its own.
    folder: Folder
    # Its folder in the cache.
    cache_name = "index"
    # Whose cache that is, if not this store's.
    cache: Folder | None = None
    # The name of the store that it is part of, as `--store` takes it.
    store_name = PROJECT
    is_writable = True
    # Whether it is the project's own documents or commits, which hold no task and which nothing here can erase.
    is_followed = False
    # The flag that its records are shown with.
    flag: str | None = None
    # The layer that its records are in, if that does not go by their kind.
    layer: str | None = None
    # The folder that its records' anchors start from, relative to this project. None where they cannot be checked.
    anchor_root: str | None = "."
    # Whether a file makes sense only as a whole, and so is parsed again after any change.
    is_read_whole = False
    # How many times slower its files are to take in than the store's own. A hook does that much less by itself.
    effort = 1
    # How many candidates it gives a search, as a part of the usual number. Each costs time to rank.
    share = 1.0
    # Where the same bytes may come to give other records, a number that changes with all that decides them.
    reading = 0

    def cache_folder(self, store: Folder) -> str:
        return (self.cache or store).path(f"{CACHE}/{self.cache_name}")

    def is_unchanged_since(self, manifest: Manifest) -> bool:
        return manifest.signatures == self.signatures() and not self.outdated(manifest)

    def signatures(self) -> dict[str, Signature]:
        """What is asked on every call. While the answer stays the same, nothing is read again."""
        return {}

    def files(self, signatures: dict[str, Signature]) -> list[str]:
        """Every file. One that has no signature is taken never to change."""
        return list(signatures)

    def expect(self, files: list[str]) -> None:
        """Hear which files are about to be read, in case that is cheaper to prepare for all at once."""

    def open(self, file: str) -> BinaryIO:
        return disk.open_to_read(self.folder.path(file))

    def parse(self, file: str, data: bytes) -> formats.Contents:
        """Some whole blocks of a file."""
        return formats.parse(self.path_of(file), data)

    def path_of(self, file: str) -> str:
        """The path that a hit shows."""
        return file

    def finish(self, revision: Revision) -> None:
        """Put any last touch to a revision that has just been parsed, or fetched from the index."""

    def repository_path(self, path: str, store_place: str) -> str | None:
        """Give a revision's path as seen from the repository's root, or None where it is in no file.

        `store_place` is where the store lies in the repository, which is usually `.memory`.
        """
        return posixpath.normpath(posixpath.join(store_place, path))

    def is_from_another_worktree(self, record: Record) -> bool:
        return False

    def name_of(self, file: str) -> str | None:
        """What to call the place that a file is from, such as a worktree's branch."""
        return None

    def refusal(self, id: str, name: str | None) -> GoldenfishError:
        """What to tell someone who tries to change one of its records, if it is not writable."""
        return refused(f"{id} is not this store's to change")

    # The rest is for an origin that repeats much of this store, and leaves that part out of its own index.

    def pieces_to_skip(self, file: str, manifest: Manifest) -> list[Piece]:
        return []

    def without_known(self, file: str, revisions: list[Revision], manifest: Manifest) -> list[Revision]:
        return revisions

    def outdated(self, manifest: Manifest) -> list[str]:
        """Those paths in `manifest.leans_on` that may no longer hold what was left out for their sake."""
        return []


THIS_STORE = Origin()


def from_store(name: str) -> str:
    """How a brief, a hint or a hit says that a record is another store's."""
    return f"from the {name} store"


def with_store(flags: list[str], store: str) -> list[str]:
    """A record's flags, and then which store it is from, if that is not the project's."""
    return flags if store == PROJECT else [*flags, from_store(store)]
