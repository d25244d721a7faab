"""Writing to another store than this project's.

Such a write outlives the project, so it is refused wherever an agent could make it with nobody being asked.
"""

import os

from goldenfish.caller import Caller
from goldenfish.catalog.origins.linked import read_only
from goldenfish.errors import GoldenfishError
from goldenfish.harnesses.approvals import require_approval
from goldenfish.live.opening import open_live_store
from goldenfish.store.discovery import PERSONAL, PROJECT
from goldenfish.store.links import Link, links_of, named_links, personal_link
from goldenfish.store.store import Store
from goldenfish.store.user_config import make_private_folder
from goldenfish.tank import Tank


def link_named(caller: Caller, here: Tank | None, name: str) -> Link | None:
    """Find a store by its name. It is None if that is this project's own. `here` is None outside any project."""
    if name == PROJECT:
        return None
    named = links_of(here.store) if here else [link for link in named_links(caller) if not link.folders]
    links = {link.name: link for link in (personal_link(caller.environment), *named)}
    if name not in links:
        hint = f"The stores here are {', '.join([PROJECT, *links])}. `fish store add` links another."
        raise GoldenfishError("not_found", f"no store here has the name {name[:80]!r}", hint)
    return None if here and links[name].leads_to(here.store.root) else links[name]


def tank_named(caller: Caller, here: Tank | None, name: str) -> Tank:
    """Open a store by its name, in order to write to it. The personal store is made on first use."""
    link = link_named(caller, here, name)
    if not link:
        return here or Tank(caller, open_live_store=open_live_store)
    if link.read_only:
        raise read_only(link)
    require_approval(caller, f"a write to the store {link.name} outlives this project, so it")
    if link.name == PERSONAL:
        _make_personal(caller, link.path)
    tank = Tank(caller.on_store(link.root()), open_live_store=open_live_store)
    tank.name = link.name
    if here:  # what must not be stored in this project must not be stored from it either
        tank.config.redact_patterns = list(dict.fromkeys([*tank.config.redact_patterns, *here.config.redact_patterns]))
    return tank


def _make_personal(caller: Caller, root: str) -> None:
    """It gets no merge driver, since a repository that it happens to lie in is not ours to configure."""
    if os.path.isfile(os.path.join(root, "config.toml")):
        return
    from goldenfish.store.creation import add_missing_files

    make_private_folder(root)
    store = Store(os.path.realpath(root), caller)
    with store.locked():
        add_missing_files(store)
