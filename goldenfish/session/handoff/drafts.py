"""Where a session's handoff is kept.

While the session runs it is a draft, in the private folder. A snapshot takes it over, and the draft goes.
So hooks change no record, even where snapshots are committed, and forgetting a snapshot forgets its handoff.
"""

from contextlib import suppress

import orjson

from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import Snapshot
from goldenfish.records.values import to_json
from goldenfish.session.handoff.state import Handoff
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.state import DRAFTS
from goldenfish.store.store import Store
from goldenfish.tank import Tank

# Only sessions that are running have drafts, and those that ended unnoticed.
_MOST_DRAFTS = 50


def _path_of(session: str) -> str:
    return f"{DRAFTS}/{short_hash(session)}.json"


def read_drafts(folder: Folder) -> list[Handoff]:
    """A draft is only bookkeeping, so one that is damaged is passed over."""
    paths = [f"{DRAFTS}/{file.name}" for file in folder.entries(DRAFTS) if file.name.endswith(".json")]
    return [draft for path in paths if (draft := _read(folder, path))]


def drafts_here(store: Store) -> list[Handoff]:
    return [draft for draft in read_drafts(store) if draft.worktree == store.worktree_key]


def _read(folder: Folder, path: str) -> Handoff | None:
    with suppress(ValueError, OSError):
        draft = Handoff.from_json(orjson.loads(folder.read(path) or b""))
        return draft if draft.session else None
    return None


def write_draft(folder: Folder, handoff: Handoff) -> None:
    path = _path_of(handoff.session)
    is_new = folder.read(path) is None
    disk.replace(folder.path(path), to_json(handoff), durable=False)
    if is_new:
        for old in sorted(read_drafts(folder), key=lambda draft: draft.active_at)[:-_MOST_DRAFTS]:
            remove_draft(folder, old.session)


def remove_draft(folder: Folder, session: str) -> None:
    disk.remove(folder.path(_path_of(session)))


def handoff_so_far(tank: Tank, session: str) -> Handoff:
    """Give a session's draft, or else the handoff in its last snapshot, or else an empty one."""
    if draft := _read(tank.store, _path_of(session)):
        return draft
    saved = [each.recorded for each in tank.stored.live(Snapshot) if each.recorded.get("session") == session]
    return max(map(Handoff.from_json, saved), key=lambda each: each.active_at, default=Handoff(session=session))
