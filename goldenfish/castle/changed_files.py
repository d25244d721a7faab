"""Finding the files that a cure changed, so that its fix can be tied to them."""

import os

from goldenfish.records.time import seconds
from goldenfish.store.store import Store

# More than this is a piece of work, and says little about where the cure lies.
_MOST_FILES = 5
# A file's time comes from a coarser clock than ours, and may be this many seconds behind.
_CLOCK_TICK = 0.01


def files_changed_since(store: Store, since: str) -> list[str]:
    """Give the full paths of the files that git sees as changed, or committed, and that were written after `since`."""
    worktree = store.worktree
    if not worktree:
        return []
    committed = worktree.run("log", f"--since=@{int(seconds(since))}", "--format=", "--name-only", "-z") or b""
    names = dict.fromkeys([*worktree.changed_files(), *committed.decode(errors="replace").split("\0")])
    paths = [os.path.join(worktree.top, name) for name in names if not name.startswith(f"{store.place_in_project}/")]
    files = [path for path in paths if os.path.isfile(path) and not os.path.islink(path)]
    written = [path for path in files if os.path.getmtime(path) >= seconds(since) - _CLOCK_TICK]
    return written if len(written) <= _MOST_FILES else []
