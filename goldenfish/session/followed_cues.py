"""What a quiet hook has to look at, so as to notice a new rule or fix in a followed document."""

import os

from goldenfish.catalog.cache import cache_folder
from goldenfish.catalog.following.paths import ROOT
from goldenfish.catalog.keys import Selection, key
from goldenfish.catalog.manifest import MANIFEST
from goldenfish.catalog.origins.documents import Documents
from goldenfish.session.cues import state_of
from goldenfish.tank import Tank

# Looking at so many takes about half a millisecond. A change to any other counts once a command has indexed it.
_MOST_WATCHED = 100
_RULES_AND_FIXES = Selection(having=[[key("file", ROOT), key("kind", "fix")]])


def watched_states(tank: Tank) -> dict[str, str]:
    """Give the state of the documents' index, and of the files and folders likeliest to change what a hook says."""
    shelf = next((shelf for shelf in tank.followed_shelves if shelf.origin.type == "document"), None)
    if not shelf or not isinstance(origin := shelf.origin, Documents):
        return {tank.store.root: "the documents are still being indexed, so the next hook must look again"}
    speaking = shelf.ask(lambda reader: reader.by_age(_RULES_AND_FIXES, True, 0, _MOST_WATCHED))
    # The root changes with many a save, and would have the cues gathered again each time.
    others = {*origin.listing.folders, *origin.listing.documents} - {ROOT}
    by_promise = sorted(others, key=lambda path: ("rule" not in path, len(path), path))
    paths = list(dict.fromkeys([*(entry.head.path for entry in speaking), *by_promise]))[:_MOST_WATCHED]
    index = os.path.join(cache_folder(tank.store, origin), MANIFEST)
    return {path: state_of(path) for path in (index, *(os.path.join(tank.store.project, each) for each in paths))}
