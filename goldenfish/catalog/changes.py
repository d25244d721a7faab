"""What an origin's files hold that a manifest does not know of yet."""

import os
import time
from collections.abc import Iterator

from goldenfish.catalog.manifest import Manifest, Piece, settled
from goldenfish.catalog.origin import Origin, UnavailableError
from goldenfish.catalog.pieces import Comparison, Update, removals, whole_file_updates
from goldenfish.records.revisions import Revision

# No CRC is negative, so a piece with this one is never recognised, and is read again.
_UNRECOGNISABLE = -1
# No origin has a signature of this name, so a manifest that does is never taken to be up to date.
_UNFINISHED = "/unfinished"


class FileMovedError(Exception):
    """A fold or a checkout took a file away between the listing and the reading."""


class Changes:
    """Go through `updates`, `take` each, and call `note_progress` before the manifest is saved.

    The manifest is then true of the updates taken so far, so work that is cut short can be carried on from it.
    """

    def __init__(self, origin: Origin, manifest: Manifest) -> None:
        self._origin = origin
        self._manifest = manifest
        self._listed_at = time.time_ns()
        self._signatures = origin.signatures()
        files = origin.files(self._signatures)
        self._distrust_outdated()
        self._changed = [file for file in files if self._has_changed(file)]
        self._gone = sorted(manifest.pieces.keys() - files)
        # For each file under way: its pieces by number, and how many of its updates have not been taken.
        self._pieces: dict[str, dict[int, Piece]] = {}
        self._untaken: dict[str, int] = {}
        self._unavailable: list[str] = []

    def _has_changed(self, file: str) -> bool:
        return file not in self._manifest.pieces or self._manifest.signatures.get(file) != self._signatures.get(file)

    def _distrust_outdated(self) -> None:
        manifest = self._manifest
        files = {file for path in self._origin.outdated(manifest) for file in manifest.leans_on.pop(path)[1]}
        for file in files & manifest.pieces.keys():
            pieces = manifest.pieces_of(file)
            for piece in pieces:
                if piece.is_partial:
                    piece.crc = _UNRECOGNISABLE
            manifest.set_pieces(file, pieces)
            manifest.signatures[file] = []

    def growth(self) -> int:
        """About how many bytes are new, going by the sizes alone."""
        total = 0
        for file in self._changed:
            if file in self._signatures:
                pieces = [*self._manifest.pieces_of(file), *self._origin.pieces_to_skip(file, self._manifest)]
                total += max(0, self._signatures[file][0] - sum(piece.size for piece in pieces))
        return total

    def updates(self) -> Iterator[Update]:
        """Files that have gone come last, so that a record that has moved is never out of the index meanwhile."""
        self._origin.expect(self._changed)
        for file in self._changed:
            had = self._manifest.pieces_of(file)
            try:
                updates = self._compare(file, had)
            except FileNotFoundError:
                raise FileMovedError(file) from None
            except UnavailableError:
                self._unavailable.append(file)
                continue
            yield from self._begin(file, had, updates)
        for file in self._gone:
            had = self._manifest.pieces_of(file)
            yield from self._begin(file, had, removals(file, had))

    def _compare(self, file: str, had: list[Piece]) -> list[Update]:
        skipped = self._origin.pieces_to_skip(file, self._manifest)
        with self._origin.open(file) as stream:
            if self._origin.is_read_whole:
                return whole_file_updates(file, had, stream.read())
            return Comparison(file, had, skipped).updates(stream)

    def _begin(self, file: str, had: list[Piece], updates: list[Update]) -> list[Update]:
        self._pieces[file] = {piece.number: piece for piece in had}
        self._untaken[file] = len(updates)
        is_new_edition = file not in self._manifest.editions or any(update.replaces for update in updates)
        if is_new_edition and not self._origin.is_followed:  # no other index leans on a followed file
            self._manifest.editions[file] = 1 + int.from_bytes(os.urandom(4))
        return updates

    def take(self, update: Update) -> list[Revision]:
        """Parse an update, and give the revisions that it brings."""
        file, piece = update.file, update.piece
        self._untaken[file] -= 1
        if piece is None:
            del self._pieces[file][update.number]
            return []
        self._pieces[file][update.number] = piece
        contents = self._origin.parse(file, bytes(update.data))
        above = update.lines_before_data
        piece.problems = [*piece.problems, *((above + unread.line, unread.problem) for unread in contents.unread)]
        for revision in contents.revisions:
            line = above + (revision.line or 0)
            revision.spot = (file, piece.number, line)
            revision.line = piece.lines_above + line
            revision.raw = None
            self._origin.finish(revision)
        revisions = self._origin.without_known(file, contents.revisions, self._manifest)
        piece.is_partial |= len(revisions) < len(contents.revisions)
        return revisions

    def note_progress(self, *, is_complete: bool) -> None:
        manifest, gone = self._manifest, set(self._gone)
        for file, untaken in list(self._untaken.items()):
            manifest.set_pieces(file, list(self._pieces[file].values()))
            manifest.signatures[file] = []
            if untaken:
                continue
            del self._pieces[file], self._untaken[file]
            if file in gone:
                manifest.forget(file)
            elif file in self._signatures:
                manifest.signatures[file] = settled(self._signatures[file], self._listed_at)
            else:
                del manifest.signatures[file]
        if is_complete:
            manifest.signatures = {name: settled(each, self._listed_at) for name, each in self._signatures.items()}
            manifest.signatures |= {file: [] for file in self._unavailable}
        else:
            manifest.signatures[_UNFINISHED] = []
