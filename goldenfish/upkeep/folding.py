"""Folding: the journal's files move into the named files."""

from goldenfish.store.contents import Contents
from goldenfish.store.folder import JOURNAL
from goldenfish.store.merge import merge
from goldenfish.store.store import by_home
from goldenfish.tank import Tank
from goldenfish.upkeep.erasure import scrub_erased


def journal_files(tank: Tank) -> list[str]:
    return sorted(path for path in tank.store.record_files() if path.startswith(JOURNAL))


def fold(tank: Tank, *, dry_run: bool) -> list[str]:
    """Gives the files folded. One with a line that cannot be read stays where it is."""
    store = tank.store
    readable = [contents for contents in map(store.contents, journal_files(tank)) if not contents.unread]
    if dry_run:
        return [contents.path for contents in readable]
    revisions = [revision.fresh() for contents in readable for revision in contents.revisions]
    for home, arriving in by_home(revisions).items():
        store.rewrite(merge(store.contents(home), Contents(path=home, revisions=arriving)))
    for contents in readable:
        store.remove(contents.path)
    scrub_erased(tank)
    return [contents.path for contents in readable]
