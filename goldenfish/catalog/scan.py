"""Reading records with no index: all of them, or for a hook only those that a brief cannot do without."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from goldenfish.catalog.cache import too_slow
from goldenfish.catalog.changes import Changes, FileMovedError
from goldenfish.catalog.entry import Entry, named_first
from goldenfish.catalog.in_memory import InMemory
from goldenfish.catalog.manifest import Manifest
from goldenfish.catalog.origin import Origin
from goldenfish.catalog.pieces import Update, in_batches
from goldenfish.limits import MEGABYTE
from goldenfish.records.kinds import ENDED_TASKS, FILES, PAGES, SESSIONS, SHARED_SESSIONS
from goldenfish.records.revisions import Revision, by_id
from goldenfish.store import formats
from goldenfish.store.blocks import Cutter
from goldenfish.store.folder import Folder
from goldenfish.store.state import JOURNAL, PRIVATE

# About half a second's reading, where a hook finds that no index can be kept at all.
_HURRIED_BYTES = 2 * MEGABYTE
_HURRIED_SLOW_BLOCKS = 500
_READ_WHOLE = (SESSIONS, SHARED_SESSIONS, FILES["scope"], FILES["tombstone"])
_JOURNALED_WHOLE = ("-snapshot-", "-scope-", "-tombstone-")
_PINNED = b'"pinned"'
_FIRST_ID = rb'"id": ?"([^"]*)"'


def scan(origin: Origin, *, is_hurried: bool) -> InMemory:
    while True:
        manifest = Manifest()
        changes = Changes(origin, manifest)
        if is_hurried and changes.growth() * origin.effort > _HURRIED_BYTES:
            raise too_slow()
        with suppress(FileMovedError):
            updates = _few(changes.updates()) if is_hurried and origin.effort > 1 else changes.updates()
            revisions = [revision for update in updates for revision in changes.take(update)]
            changes.note_progress(is_complete=True)
            found = InMemory(_entries(revisions, origin), manifest)
            manifest.records = len(found.entries)
            return found


def _few(updates: Iterable[Update]) -> list[Update]:
    """The size of a history is known only once it has been listed."""
    batch, is_all = next(in_batches(updates, _HURRIED_BYTES, _HURRIED_SLOW_BLOCKS))
    if not is_all:
        raise too_slow()
    return batch


def skim(folder: Folder, origin: Origin, task_ids: Iterable[str]) -> InMemory:
    """The snapshots, scopes and pinned records, and these tasks and the snapshots', each with all its revisions.

    The files are searched as bytes, and only the blocks that matter are parsed.
    """
    paths = [path for path in origin.signatures() if PAGES not in path]
    whole = {path for path in paths if _is_read_whole(path)}
    revisions = [each for path in whole for each in formats.parse(path, folder.read(path) or b"").revisions]
    others = [path for path in paths if path not in whole]
    pinned = [each for path in others for each in _pinned_in(path, folder.read(path) or b"")]
    ids = {*task_ids, *(each.id for each in pinned)}
    ids.update(id for each in revisions for id in getattr(each.record, "task_ids", ()))
    homes = {FILES["task"], ENDED_TASKS, *(each.record.home() for each in pinned)}
    wanted = {id.encode() for id in ids}
    for path in others:
        if wanted and (path in homes or path.startswith(JOURNAL)):
            revisions += _parsed(path, _blocks_with_id(path, folder.read(path) or b"", wanted.__contains__))
    return InMemory(_entries([*revisions, *pinned], origin))


def _is_read_whole(path: str) -> bool:
    if path.startswith(JOURNAL):
        return any(kind in path for kind in _JOURNALED_WHOLE)
    return path.removeprefix(PRIVATE).startswith(_READ_WHOLE)


def _pinned_in(path: str, data: bytes) -> list[Revision]:
    if _PINNED not in data:
        return []
    found = _parsed(path, (block for block in Cutter(path, data).blocks() if _PINNED in block))
    return [revision for revision in found if revision.record.pinned]


def _blocks_with_id(path: str, data: bytes, is_wanted: Callable[[bytes], bool]) -> Iterator[bytes]:
    """A block of one line is judged by its first id, which is its record's own. Any other is judged by them all."""
    pattern = re.compile(_FIRST_ID)
    for block in Cutter(path, data).blocks():
        if block.find(b"\n") == len(block) - 1:
            if (found := pattern.search(block)) and is_wanted(found[1]):
                yield block
        elif any(map(is_wanted, pattern.findall(block))):
            yield block


def _parsed(path: str, blocks: Iterable[bytes]) -> list[Revision]:
    return [revision for block in blocks for revision in formats.parse(path, block).revisions]


def _entries(revisions: list[Revision], origin: Origin) -> Iterator[Entry]:
    return (Entry(named_first(group), origin) for group in by_id(revisions).values())
