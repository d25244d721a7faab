"""Folding: the journal's files move into the named files."""

import io

from goldenfish.records.revisions import Revision, distinct
from goldenfish.store import formats
from goldenfish.store.contents import Contents
from goldenfish.store.merge import merge
from goldenfish.store.state import JOURNAL
from goldenfish.store.store import Store, by_home
from goldenfish.tank import Tank
from goldenfish.upkeep.erasure import scrub_tombstoned


def journal_files(tank: Tank) -> list[str]:
    return list(tank.store.record_files((JOURNAL,)))


def fold(tank: Tank, *, dry_run: bool) -> list[str]:
    """Give the files that were folded. One with a line that cannot be read stays where it is."""
    store = tank.store
    folded, revisions = [], []
    for path in journal_files(tank):
        contents = store.contents(path)
        if not contents.unread:
            folded.append(path)
            revisions += [revision.fresh() for revision in contents.revisions]
    if dry_run:
        return folded
    for home, arriving in by_home(distinct(revisions)).items():
        _add_once(store, home, arriving)
    del revisions
    store.remove(folded)
    scrub_tombstoned(tank)
    return folded


def _add_once(store: Store, path: str, revisions: list[Revision]) -> None:
    """Add the revisions that the file lacks. It has some already if an earlier fold was cut short."""
    if not store.is_plain_log(path):
        arriving = Contents(path=path, revisions=revisions)
        store.change(path, lambda data: formats.render(merge(formats.parse(path, data), arriving)))
        return
    lines = dict.fromkeys(revision.as_line() + b"\n" for revision in revisions)
    for line in io.BytesIO(store.read(path) or b""):
        lines.pop(line, None)
    if lines:
        store.append(path, b"".join(lines))
