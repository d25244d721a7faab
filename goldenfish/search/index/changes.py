"""What an origin's files hold that a manifest does not know of yet.

The pieces that were read before are recognised wherever they now lie. So an append costs one pass of CRC over the file,
and a checkout that changes one record costs one piece more.
"""

import os
import sys
import time
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO

from goldenfish.core.limits import MEGABYTE
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.values import Value
from goldenfish.search.entry import Origin, UnavailableError
from goldenfish.search.index.cache import Manifest, Piece, settled, too_slow
from goldenfish.store.formats import HEAD_BYTES, RECORD_LINE, Cutter, is_plain_log

# A changed line makes its whole piece be read again, and every piece is a row of the manifest that each call loads.
_BLOCKS_A_PIECE = 128
# To guess how many records a document holds before it is parsed.
_LINES_A_SECTION = 15
# About half a second's reading, where a hook finds that no index can be kept at all.
_HOOK_BYTES, _HOOK_BLOCKS = 2 * MEGABYTE, 4000
# No CRC is negative, so a piece with this one is never recognised, and is read again.
_UNRECOGNISABLE = -1
# No origin has a signature of this name, so a manifest that does is never taken to be up to date.
_UNFINISHED = "/unfinished"


class Update(Value):
    """One piece that the index must take in, or let go, or both."""

    file: str
    # The piece as it is now, and the one that had its number, if that one's revisions must be dropped.
    piece: Piece | None = None
    replaces: Piece | None = None
    # The bytes to parse: the whole piece, or only what it has gained below some lines.
    data: memoryview = memoryview(b"")
    lines_before_data: int = 0

    @property
    def blocks(self) -> int:
        """About how many records it touches."""
        return max(piece.blocks for piece in (self.piece, self.replaces) if piece)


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
        known, now = manifest.signatures, self._signatures
        self._changed = [file for file in files if file not in manifest.pieces or known.get(file) != now.get(file)]
        self._gone = sorted(manifest.pieces.keys() - files)
        # For each file under way: its pieces by number, and how many of its updates have not been taken.
        self._pieces: dict[str, dict[int, Piece]] = {}
        self._untaken: dict[str, int] = {}
        self._unavailable: list[str] = []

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

    def few_updates(self, most_bytes: int, most_blocks: int) -> list[Update]:
        """All the updates, for a hook. Raises `busy` if they are more work than so much of the store's own files."""
        growth, effort = 0, self._origin.effort
        for file in self._changed:
            if file in self._signatures:
                pieces = [*self._manifest.pieces_of(file), *self._origin.pieces_to_skip(file, self._manifest)]
                growth += max(0, self._signatures[file][0] - sum(piece.size for piece in pieces))
        if growth * effort > most_bytes:
            raise too_slow()
        # The sizes do not tell all: that of a history is known only once it has been listed.
        batch, is_all = next(in_batches(self.updates(), most_bytes // effort, most_blocks // effort))
        if not is_all:
            raise too_slow()
        return batch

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
            yield from self._begin(file, had, [Update(file=file, replaces=piece) for piece in had])

    def _compare(self, file: str, had: list[Piece]) -> list[Update]:
        skipped = self._origin.pieces_to_skip(file, self._manifest)
        with self._origin.open(file) as stream:
            if self._origin.is_read_whole:
                return _as_one_piece(file, had[0] if had else None, stream.read())
            return _Comparison(file, had, skipped).updates(stream)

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
        if update.replaces:
            del self._pieces[file][update.replaces.number]
        if piece is None:
            return []
        self._pieces[file][piece.number] = piece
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


def scan(origin: Origin, *, has_deadline: bool) -> tuple[list[Revision], Manifest]:
    """Read all that an origin holds, for want of an index."""
    while True:
        manifest = Manifest()
        changes = Changes(origin, manifest)
        with suppress(FileMovedError):
            most_blocks = _HOOK_BLOCKS if origin.is_followed else sys.maxsize
            updates = changes.few_updates(_HOOK_BYTES, most_blocks) if has_deadline else changes.updates()
            revisions = [revision for update in updates for revision in changes.take(update)]
            changes.note_progress(is_complete=True)
            return revisions, manifest


def in_batches(updates: Iterable[Update], most_bytes: int, most_blocks: int) -> Iterator[tuple[list[Update], bool]]:
    """The updates in runs of about that size, and whether each is the last. There is always one run."""
    batch: list[Update] = []
    size = blocks = 0
    for update in updates:
        if size >= most_bytes or blocks >= most_blocks:
            yield batch, False
            batch, size, blocks = [], 0, 0
        batch.append(update)
        size += len(update.data)
        blocks += update.blocks
    yield batch, True


def _as_one_piece(file: str, old: Piece | None, data: bytes) -> list[Update]:
    """A file that could not be read last time is tried again, even with the same bytes."""
    piece, lines = Piece(), data.count(b"\n")
    piece.extend(memoryview(data), lines, 1 + lines // _LINES_A_SECTION)
    if old and data and (old.size, old.crc) == (piece.size, piece.crc) and not old.problems:
        return []
    return [Update(file=file, piece=piece, data=memoryview(data), replaces=old)]


class _Comparison:
    """Compares one file with the pieces that it `had`, and moves those that are unchanged to their present lines.

    Any piece in `skipped` is passed over, as the index has no need of it.
    """

    def __init__(self, file: str, had: list[Piece], skipped: list[Piece]) -> None:
        self._file = file
        self._had = had
        self._skipped = skipped
        self._unmatched = {piece.number: piece for piece in had}
        self._lines = 0
        # The last piece that was recognised, for as long as nothing else has followed it.
        self._open_end: Piece | None = None
        self._appends: list[Update] = []
        self._new: list[tuple[Piece, memoryview]] = []

    def updates(self, stream: BinaryIO) -> list[Update]:
        head = stream.read(HEAD_BYTES)
        stream.seek(0)
        if is_plain_log(self._file, head):
            self._pass_unchanged_start(stream)
        self._compare(stream.read())
        # A new piece takes the number of one that has gone, so that the records which the two share stay as they are.
        gone = deque(self._unmatched.values())
        unused = max((piece.number for piece in self._had), default=-1) + 1
        updates = self._appends
        for piece, data in self._new:
            replaces = gone.popleft() if gone else None
            piece.number = replaces.number if replaces else unused
            unused += 1
            updates.append(Update(file=self._file, piece=piece, data=data, replaces=replaces))
        return updates + [Update(file=self._file, replaces=piece) for piece in gone]

    def _pass_unchanged_start(self, stream: BinaryIO) -> None:
        """Read on for as long as a log is as it was, holding only one piece in memory."""
        for piece in self._skipped or self._had:
            start = stream.tell()
            data = stream.read(piece.size + len(RECORD_LINE))
            ends_a_block = len(data) == piece.size or data.endswith(b"\n" + RECORD_LINE)
            if not ends_a_block or zlib.crc32(memoryview(data)[: piece.size]) != piece.crc:
                stream.seek(start)
                return
            stream.seek(start + piece.size)
            self._recognise(piece)

    def _compare(self, data: bytes) -> None:
        cutter, view = Cutter(self._file, data), memoryview(data)

        def lies_at(piece: Piece, start: int) -> bool:
            end = start + piece.size
            return end <= len(data) and cutter.end_of_block(end - 1) == end and zlib.crc32(view[start:end]) == piece.crc

        known: dict[int, list[Piece]] = {}
        for each in (*self._skipped, *self._unmatched.values()):
            known.setdefault(each.first_crc, []).append(each)
        position = 0
        # Where the new blocks begin that are not yet in a piece, and where each of them ends.
        start, ends = 0, list[int]()
        while position < len(data):
            end = cutter.end_of_block(position)
            candidates = known.get(zlib.crc32(view[position:end]), []) if known else []
            if candidates and (piece := next((each for each in candidates if lies_at(each, position)), None)):
                candidates.remove(piece)
                self._take_new(data, start, ends)
                self._recognise(piece)
                start, ends = position + piece.size, []
                position = start
            else:
                ends.append(end)
                position = end
        self._take_new(data, start, ends)

    def _recognise(self, piece: Piece) -> None:
        self._open_end = None
        if self._unmatched.get(piece.number) is piece:
            del self._unmatched[piece.number]
            piece.lines_above = self._lines
            self._open_end = piece
        self._lines += piece.lines

    def _take_new(self, data: bytes, start: int, ends: list[int]) -> None:
        """Make pieces of new blocks. A few may join the piece above, or every write would add one to the manifest."""
        view, above = memoryview(data), self._open_end
        for at in range(0, len(ends), _BLOCKS_A_PIECE):
            run = ends[at : at + _BLOCKS_A_PIECE]
            new, lines = view[start : run[-1]], data.count(b"\n", start, run[-1])
            if above and above.blocks + len(ends) <= _BLOCKS_A_PIECE:
                piece = above.but()
                self._appends.append(Update(file=self._file, piece=piece, data=new, lines_before_data=above.lines))
            else:
                piece = Piece(lines_above=self._lines, first_crc=zlib.crc32(view[start : run[0]]))
                self._new.append((piece, new))
            piece.extend(new, lines, len(run))
            self._lines += lines
            start = run[-1]
