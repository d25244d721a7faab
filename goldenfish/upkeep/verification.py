"""Checking the index against the files, before anything is destroyed on its word."""

from collections.abc import Iterable

from goldenfish.catalog.entry import Entry
from goldenfish.errors import GoldenfishError
from goldenfish.store.splicing import revisions_in
from goldenfish.store.state import PRIVATE
from goldenfish.tank import Tank


def confirm_in_files(tank: Tank, entries: Iterable[Entry]) -> None:
    """Raise `busy` unless the files hold exactly these stored records' revisions, as after a pull they may not."""
    expected = {(each.path.startswith(PRIVATE), *each.key) for entry in entries for each in entry.revisions}
    if not expected:
        return
    # A record may be both in this worktree and in the private folder, and an entry is from only one of them.
    ids = {(is_private, id) for is_private, id, _ in expected}
    found = set()
    for path in tank.store.every_record_file():
        is_private, revisions = path.startswith(PRIVATE), revisions_in(path, tank.store.read(path) or b"")
        found |= {(is_private, *each.key) for each in revisions if (is_private, each.id) in ids}
    if found != expected:
        tank.discard_cache()
        message = "the files no longer agree with the index, which will be rebuilt"
        raise GoldenfishError("busy", message, "Nothing was changed. Run the command again.")
