"""Taking goldenfish out of a clone. All that is to go is found first, so that it can be shown and agreed to."""

import glob
import os
import shutil
from contextlib import suppress
from pathlib import Path

from goldenfish.agents.hooks.boundaries import notes_of_sessions
from goldenfish.agents.setup import Setup
from goldenfish.agents.setup.draft import Change, Draft
from goldenfish.agents.setup.harnesses import HARNESSES
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.values import Result
from goldenfish.formats.harnesses import NAMES, mentions
from goldenfish.store import disk
from goldenfish.store.creation import DRIVER_SECTION, has_driver
from goldenfish.store.folder import cache_for
from goldenfish.store.places import Places
from goldenfish.store.safety_copy import is_private
from goldenfish.store.state import KINDS, PRIVATE, PRIVATE_STORE, STORE_NAME, WAITING
from goldenfish.store.worktree import Worktree, find_worktree


class Uninstalled(Result):
    """`changes` are to the harnesses' files, `removed` has the other files and folders, and `notes` what remains."""

    dry_run: bool
    changes: list[Change]
    removed: list[str]
    merge_driver: bool
    notes: list[str]


def uninstall_clone(root: str, caller: Caller, *, with_store: bool, dry_run: bool) -> Uninstalled:
    """`root` is, or was, the store."""
    environment, places, draft = caller.environment, Places(root, caller.environment), Draft(os.path.dirname(root))
    for _ in range(2):  # what one harness left for another, such as a shared block, goes in the second round
        setups = [Setup(name, draft, environment) for name in NAMES]
        for setup in setups:
            setup.remove()
    notes = [note for setup in setups for note in setup.notes] + _remaining_hooks(places, caller)
    if os.path.isdir(root) and not with_store:
        notes.append(f"The store stays in {root}. `fish uninstall --store` removes it too.")
    removed = [*_private_files(places, with_store=with_store), *notes_of_sessions(places, environment)]
    roots = [root, *places.other_roots()]
    for each in filter(os.path.isdir, roots):
        is_whole = with_store and (each == root or is_private(each))
        removed += _whole_store(each) if is_whole else _local_files(each, caller, with_store=with_store)
        removed += filter(os.path.isdir, [cache_for(each, environment).root])
    merge_driver = False
    if places.worktree and _is_only_store(places.worktree, root):
        merge_driver = has_driver(places.worktree, "--local")
        for pattern in ("goldenfish-*", "worktrees/*/goldenfish-*"):
            removed += map(str, Path(places.worktree.common_dir).glob(pattern))
    changes = draft.changes()
    result = Uninstalled(dry_run=dry_run, changes=changes, removed=removed, merge_driver=merge_driver, notes=notes)
    if dry_run:
        return result
    if places.worktree and not os.access(places.worktree.common_dir, os.W_OK):
        raise refused(f"{places.worktree.common_dir} cannot be written from here", "Run it outside the sandbox.")
    setups[0].finish()
    if places.worktree and result.merge_driver:
        places.worktree.run("config", "--local", "--remove-section", DRIVER_SECTION)
    ours = [*roots, *([os.path.join(places.worktree.common_dir, disk.PRIVATE_FOLDER_NAME)] if places.worktree else [])]
    for path in removed:
        (shutil.rmtree if os.path.isdir(path) and not os.path.islink(path) else os.unlink)(path)
        for folder in Path(path).parents:
            if any(map(folder.is_relative_to, ours)) and not any(folder.iterdir()):
                folder.rmdir()
    return result


def _private_files(places: Places, *, with_store: bool) -> list[str]:
    """The private folder of a repository's top also holds those of any stores further down."""
    ours = {kind.name.removeprefix(PRIVATE).partition("/")[0] for kind in KINDS if kind.place == "private"}
    if not with_store:
        ours.remove(PRIVATE_STORE.removeprefix(PRIVATE))
    return [path for folder in {places.private, places.private_without_git} for path in _entries(folder, ours)]


def _whole_store(root: str) -> list[str]:
    ours = {kind.name.partition("/")[0] for kind in KINDS if kind.place in ("tracked", "local")}
    if not mentions(os.path.join(root, "README.md"), "goldenfish"):  # it was there first
        ours.remove("README.md")
    return _entries(root, ours)


def _entries(folder: str, ours: set[str]) -> list[str]:
    """List those of a folder's entries that are ours, or the folder itself if it has no other."""
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    found = [name for name in names if name in ours or name.startswith((".lock", disk.TEMPORARY_PREFIX))]
    return [folder] if os.path.isdir(folder) and found == names else [os.path.join(folder, name) for name in found]


def _local_files(root: str, caller: Caller, *, with_store: bool) -> list[str]:
    """Find what git ignores in a store. While the store stays, so do the Bubbles and notes that commands wrote."""
    local = [kind for kind in KINDS if kind.place == "local"]
    patterns = [kind.name for kind in local if with_store or kind.form == "derived" or kind.name == WAITING]
    patterns += [kind.was for kind in KINDS if kind.was]
    paths = [os.path.join(root, name) for pattern in patterns for name in glob.glob(pattern, root_dir=root)]
    paths = [path for path in paths if os.path.realpath(path) == os.path.normpath(path)]
    paths = [path for path in paths if os.path.dirname(path) not in paths]
    worktree = find_worktree(root, caller.environment)
    return list(worktree.ignore_rules(paths)) if worktree and paths else paths


def _is_only_store(worktree: Worktree, root: str) -> bool:
    """Whether no other store of the repository needs the merge driver, or our notes in git's folder."""
    configs = os.fsdecode(worktree.run("ls-files", "-z", "--", f"*{STORE_NAME}/config.toml") or b"").split("\0")[:-1]
    return all(os.path.normpath(os.path.join(worktree.top, path, "..")) == root for path in configs)


def _remaining_hooks(places: Places, caller: Caller) -> list[str]:
    notes = []
    for harness in HARNESSES.values():
        with suppress(OSError, GoldenfishError):
            users = harness.users_draft(caller.environment)
            if harness.is_connected(users):
                notes.append(f"Your own hooks for {harness.name} remain: `fish setup {harness.name} --user --remove`.")
            if harness.plugins_file and "goldenfish@" in users.read(harness.plugins_file):
                notes.append(f"The plugin remains in {harness.name}, whose `plugin` command removes it.")
            for project in map(os.path.dirname, places.other_roots()):
                if harness.is_connected(Draft(project)):
                    notes.append(f"The worktree {project} has hooks for {harness.name} until it gets this change.")
    return notes
