"""What a quiet hook has to know of the other stores. Their words are kept in the user's cache, not the project's."""

import json
import os
from contextlib import suppress

from goldenfish.catalog.manifest import MANIFEST
from goldenfish.catalog.origins.linked import Linked
from goldenfish.errors import GoldenfishError
from goldenfish.session.cues import state_of
from goldenfish.store import disk
from goldenfish.store.links import links_of
from goldenfish.store.state import CACHE
from goldenfish.store.user_config import cache_for
from goldenfish.tank import Tank


def watched_states(tank: Tank) -> dict[str, str]:
    """Give the state of the files that hold each linked store's Castle, or of its folder if it is missing.

    The store's index is watched too, since a hook does without a store until that has been built.
    """
    paths, indexes = [], []
    for link in links_of(tank.store):
        try:
            root = link.root()
            indexes.append(cache_for(root, tank.caller.environment).path(f"{CACHE}/{Linked.cache_name}/{MANIFEST}"))
            castle = os.path.join(root, "castle")
            paths += [os.path.join(root, "config.toml"), os.path.join(root, "journal"), castle]
            paths += [os.path.join(castle, name) for name in os.listdir(castle)]
        except (GoldenfishError, OSError):
            paths.append(link.path)
    states = {path: state_of(path) for path in paths}
    _ = tank.linked_shelves  # this brings the indexes up to date
    return states | {path: state_of(path) for path in indexes}


def keep_apart(tank: Tank, words: list[str], commands: list[str]) -> str:
    """Save the other stores' cues, and give the file's path."""
    path = cache_for(tank.store.root, tank.caller.environment).path(f"{CACHE}/cues")
    with suppress(OSError):
        disk.replace(path, json.dumps({"words": words, "commands": commands}).encode(), durable=False)
    return path
