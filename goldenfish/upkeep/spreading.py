"""Carrying an erasure to the whole clone: to the other worktrees' local files, and to all of the private folder.

It walks the registry, and needs only the hashes that `store/erasures.py` keeps. So where a sandbox kept the command
from doing it, the next hook can.
"""

import os
from contextlib import suppress

import orjson

from goldenfish.capture.inbox import changing_inbox
from goldenfish.store import disk
from goldenfish.store.erasures import NAMES, UNFINISHED, Erasures
from goldenfish.store.folder import Folder
from goldenfish.store.state import ERASURES, KINDS, OUTBOXES, PRIVATE_TOMBSTONES, WAITING, Kind
from goldenfish.tank import Tank
from goldenfish.text.rewriting import change_texts


def catch_up(tank: Tank) -> None:
    """Do what a command had to leave because it could not write the private folder. The lock keeps the safety copy."""
    if os.path.isdir(tank.store.places.path(WAITING)) and tank.store.can_write_private:
        with tank.writing():
            spread_erasures(tank)


def spread_erasures(tank: Tank) -> None:
    """Needs the lock, which keeps the other worktrees' writers out too. Doing it twice changes nothing."""
    store = tank.store
    if not (lines := store.read(UNFINISHED)) or not store.can_write_private:
        return
    erasures = Erasures(store, [UNFINISHED])
    ids = {each.id for each in erasures.tombstones}
    disk.add_missing_lines(store.path(ERASURES), lines)
    with changing_inbox(tank) as inbox:
        inbox.settle_where(lambda proposal: proposal.id in ids or inbox.repeats_erased(proposal))
    for sibling in store.siblings():
        disk.remove_all(map(sibling.path, sibling.leftovers()))
    for kind in (each for each in KINDS if each.has_text and each.form != "derived"):
        if kind.place == "private":
            _scrub_files(store, kind, erasures, ids)
        elif kind.place == "local":
            for sibling in store.siblings():
                _scrub_files(sibling, kind, erasures, ids)
    disk.add_missing_lines(store.path(PRIVATE_TOMBSTONES), b"\n".join(each.as_line() for each in erasures.tombstones))
    tank.discard_cache()
    disk.remove(store.path(UNFINISHED))
    with suppress(OSError):
        os.rmdir(store.path(WAITING))


def _scrub_files(folder: Folder, kind: Kind, erasures: Erasures, ids: set[str]) -> None:
    """A record's line that is changed here reads as a hand edit, so its history holds together."""
    for name in folder.files_of(kind.name):
        before = (folder.read(name) or b"").splitlines()
        after = [line for line in (_scrubbed_line(line, erasures, ids) for line in before) if line is not None]
        if after != before and (not after or kind.name == OUTBOXES):  # what is left out there travels by git
            disk.remove(folder.path(name))
        elif after != before:
            disk.replace(folder.path(name), b"".join(line + b"\n" for line in after))


def _scrubbed_line(line: bytes, erasures: Erasures, ids: set[str]) -> bytes | None:
    try:
        body = orjson.loads(line)
    except orjson.JSONDecodeError:
        return erasures.blanked(line.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    if isinstance(body, dict) and str(body.get("id")) in ids and body.get("kind") != "tombstone":
        return None
    scrubbed = change_texts("", body, lambda name, text: text if name in NAMES else erasures.blanked(text))
    return line if scrubbed is body else orjson.dumps(scrubbed)
