"""How far the rules and the extractor have read each session, and which transcripts have been paged in.

The file holds hashes, ids and numbers, and no text. Without it everything is read again, which repeats no proposal.
"""

from collections.abc import Iterable
from typing import Any, Literal, get_args

import orjson

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Turn
from goldenfish.formats.loose import as_object
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.state import BOOKMARKS

ReaderName = Literal["rules", "extractor"]


class Bookmarks:
    """To change them, read and save them under the store's lock."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        try:
            body = as_object(orjson.loads(folder.read(BOOKMARKS) or b"{}"))
        except ValueError:
            body = {}
        self._tables = {name: as_object(body.get(name)) for name in (*get_args(ReaderName), "failures", "transcripts")}

    def last_read(self, reader: ReaderName, session: str | None) -> tuple[int, str]:
        """Give the place and the id of the last turn that was read. Before any was, the place is -1."""
        match self._tables[reader].get(short_hash(session)):
            case [int(seq), str(id)]:
                return seq, id
        return -1, ""

    def note_read(self, reader: ReaderName, turns: Iterable[Turn]) -> None:
        """Move each session's bookmark to the last of these turns."""
        for session, turn in {turn.session: turn for turn in turns}.items():
            self._tables[reader][short_hash(session)] = [turn.seq or 0, turn.id]

    def failures(self, session: str | None) -> int:
        """Count the times that the extractor has failed on a session."""
        count = self._tables["failures"].get(short_hash(session))
        return count if isinstance(count, int) else 0

    def note_failure(self, session: str | None) -> None:
        self._tables["failures"][short_hash(session)] = self.failures(session) + 1

    def has_transcript(self, name: str, signature: Any) -> bool:
        return bool(self._tables["transcripts"].get(short_hash(ascii(name))) == short_hash(signature))

    def note_transcript(self, name: str, signature: Any) -> None:
        self._tables["transcripts"][short_hash(ascii(name))] = short_hash(signature)  # it may not be valid Unicode

    def save(self) -> None:
        disk.replace(self._folder.path(BOOKMARKS), orjson.dumps(self._tables), durable=False)


def note_read_by_hook(folder: Folder, turns: list[Turn]) -> None:
    """A hook has run the rules on these turns' real steps, so `reflect` need not."""
    bookmarks = Bookmarks(folder)
    bookmarks.note_read("rules", turns)
    bookmarks.save()
