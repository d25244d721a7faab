"""Checking the index against the files, before anything is destroyed on its word."""

from collections.abc import Iterable

from goldenfish.catalog.entry import Entry
from goldenfish.errors import GoldenfishError
from goldenfish.store.splicing import revisions_in
from goldenfish.tank import Tank


def confirm_in_files(tank: Tank, entries: Iterable[Entry]) -> None:
    """Raise `busy` unless the files hold exactly these stored records' revisions, as after a pull they may not."""
    expected = {revision.key for entry in entries for revision in entry.revisions}
    if not expected:
        return
    ids = {id for id, _ in expected}
    found = set()
    for path in tank.store.record_files():
        found |= {each.key for each in revisions_in(path, tank.store.read(path) or b"") if each.id in ids}
    if found != expected:
        tank.discard_cache()
        message = "the files no longer agree with the index, which will be rebuilt"
        raise GoldenfishError("busy", message, "Nothing was changed. Run the command again.")
