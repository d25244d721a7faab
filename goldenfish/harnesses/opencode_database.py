"""Reading OpenCode's sessions from its SQLite database, which is opened for reading only."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from goldenfish.harnesses.history import Search, Transcript
from goldenfish.harnesses.loose_json import as_object, unpacked
from goldenfish.text.jsonl import Line

_SESSIONS = "SELECT id, directory, parent_id, CAST(time_created AS INTEGER) / 1000.0 FROM session"
_SIGNATURE = "SELECT coalesce(max(time_updated), 0), count(*) FROM part WHERE session_id = ?"
_PARTS = """
    SELECT message.id, message.data, part.id, part.data FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""


def transcripts_in(database: str, search: Search) -> Iterator[Transcript]:
    for id, folder, parent, started_at in _rows(database, _SESSIONS):
        if worktree := search.worktree_of(folder):
            (signature,) = _rows(database, _SIGNATURE, id)
            lines = partial(_messages, database, id)
            yield Transcript(f"{database}:{id}", worktree, started_at or 0, signature, bool(parent), lines)


def _messages(database: str, session: str) -> Iterator[Line]:
    """Give each message as the plugin would send it. The database keeps the ids apart from the rest."""
    by_message = groupby(_rows(database, _PARTS, session), key=lambda row: row[:2])
    for number, ((id, data), rows) in enumerate(by_message, 1):
        info = as_object(unpacked(data)) | {"id": id, "sessionID": session}
        parts = [as_object(unpacked(part)) | {"id": part_id} for _, _, part_id, part in rows]
        yield Line(number, b"", {"info": info, "parts": parts})


def _rows(database: str, query: str, *values: str) -> list[Any]:
    """Raises ValueError for a database that is damaged, or laid out in another way."""
    address = f"{Path(os.path.abspath(database)).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            return connection.execute(query, values).fetchall()
    except sqlite3.Error as error:
        raise ValueError(str(error)) from None
