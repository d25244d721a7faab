"""Which live store a project uses. That is for the environment or the user's own config to say, never the project's."""

import os

from goldenfish.store.discovery import STORE_NAME, personal_root, user_config_path
from goldenfish.store.store import Store

VARIABLE = "GOLDENFISH_LIVE"
# The table of the user's config, which has a URL for each project's folder.
LIVE = "live"


def live_url(store: Store) -> str | None:
    """Nothing that is written to the personal store or a linked one may reach the project's live store."""
    if store.caller.is_visiting:
        return None
    environment = store.caller.environment
    url = environment.get(VARIABLE) or _configured_url(store)
    return url if url and store.root != os.path.realpath(personal_root(environment)) else None


def _configured_url(store: Store) -> str | None:
    environment = store.caller.environment
    if not os.path.lexists(user_config_path(environment)):
        return None
    from goldenfish.store.user_config import user_config_or_nothing

    urls = user_config_or_nothing(store.caller).get(LIVE, {})
    url = urls.get(project_folder(store), "") if isinstance(urls, dict) else None
    if not isinstance(url, str):
        store.warn(f'{user_config_path(environment)}: [{LIVE}] is ignored; each line must be "FOLDER" = "URL"')
        return None
    return url


def project_folder(store: Store) -> str:
    """What the config calls a project. It is the same for all the worktrees of one clone."""
    root = store.root
    if store.worktree:
        common = os.path.realpath(store.worktree.common_dir)
        clone = os.path.dirname(common) if os.path.basename(common) == ".git" else common
        root = os.path.normpath(os.path.join(clone, store.place_in_project))
    return os.path.dirname(root) if os.path.basename(root) == STORE_NAME else root
