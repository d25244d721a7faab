"""What has been erased in this clone, so that it stays gone: the harness's transcript still has it, and is read again.

The text itself is not kept. A quote is known by its length, its first and last character and a salted hash.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

import orjson

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import new_id
from goldenfish.core.records.revisions import Revision, salted_hash
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.state import ERASURES, waiting_name

ERASED_MARK = "[erased]"
# The fields that hold a name, such as a tag, and so never a quote.
NAMES = (
    *("scope", "tags", "entities", "files", "name", "related", "merged_into", "agent", "session", "ref", "branch"),
    *("worktree", "harness", "source", "role", "transcript", "subagent_transcripts"),
)
# Those that have yet to reach the private folder and the other worktrees.
UNFINISHED = waiting_name(ERASURES)


def note_erasure(folder: Folder, tombstones: Iterable[Revision], quotes: Iterable[str]) -> None:
    salt = new_id()
    hashed = [[quote[0], quote[-1], len(quote), salted_hash(salt, quote)] for quote in quotes]
    line = {"tombstones": [each.as_stored() for each in tombstones], "salt": salt, "quotes": hashed}
    disk.add_missing_lines(folder.path(UNFINISHED), orjson.dumps(line))


class Erasures:
    """Those in the logs called `names`."""

    def __init__(self, folder: Folder, names: Iterable[str] = (ERASURES, UNFINISHED)) -> None:
        self.tombstones: list[Revision] = []
        self._quotes: list[tuple[int, re.Pattern[str], str, str]] = []
        for line in (line for name in names for line in folder.lines(name)):
            with suppress(ValueError, TypeError, KeyError, OverflowError, re.error, GoldenfishError):
                self._add(line)
        self._quotes.sort(key=lambda quote: -quote[0])

    def _add(self, line: bytes) -> None:
        body = orjson.loads(line)
        self.tombstones += [Revision.read(each | {"kind": "tombstone"}, None) for each in body["tombstones"]]
        for first, last, length, hash in body["quotes"]:
            start = re.compile(f"{re.escape(first)}(?=.{{{int(length) - 2}}}{re.escape(last)})", re.DOTALL)
            self._quotes.append((int(length), start, str(body["salt"]), hash))

    def blanked(self, text: str) -> str:
        for length, start, salt, hash in self._quotes:
            if length <= len(text):
                candidates = {text[found.start() : found.start() + length] for found in start.finditer(text)}
                for quote in (each for each in candidates if salted_hash(salt, each) == hash):
                    text = text.replace(quote, ERASED_MARK)
        return text
