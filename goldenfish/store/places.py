"""Where things are: the store that a command means, its private folder, and the user's own folders.

The private folder is in git's common directory, which every worktree shares, and which no commit, packer, `git clean`,
`git worktree remove` or clone touches. Some sandboxes make it read-only, so no everyday command may need to write
there. The quiet hook asks all this too, so nothing heavy is imported here.
"""

import os
import zlib
from _blake2 import blake2b  # hashlib would also load OpenSSL
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.system import home_of
from goldenfish.store import disk
from goldenfish.store.state import OFF, OFF_WAITING, PRIVATE, PRIVATE_STORE, STORE_NAME, USER, WORKTREE
from goldenfish.store.worktree import Worktree, find_worktree

if TYPE_CHECKING:
    from goldenfish.core.caller import Caller

# What `--store` calls the store in hand, and the user's own.
PROJECT, PERSONAL = "project", "personal"
# `init` writes this first, so a folder that has it is a store, even if it is not whole.
FIRST_FILE = "castle/successful_recipes.jsonl"
_SIGNS_OF_A_STORE = ("config.toml", "castle")
# A sparse checkout that has only a part of a store lacks one of these.
_PARTS_OF_A_STORE = ("config.toml", "castle/facts.jsonl", "gravel/backlog.json", "journal/README.md")
MAIN_WORKTREE = "main"
# It lies in the folder that git keeps for a linked worktree, and goes with that.
_KEY_FILE = "goldenfish-key"


def store_of(caller: "Caller") -> str:
    """The store that the caller named, or else the nearest. Where there is none, git is asked why."""
    named = caller.directory
    # With an absolute path, it does not matter if the working folder has been deleted.
    start = named if named and os.path.isabs(named) else os.path.join(caller.folder, named or "")
    try:
        root = named_store(start, caller.environment) if named else find_store(caller.folder, caller.environment)
    except GoldenfishError as error:
        if error.code == "no_store":
            refuse_if_hidden(caller, *(os.path.join(each, STORE_NAME) for each in folders_up_to_repository(start)))
            error.hint = (not named and _way_out_of_submodule(caller)) or error.hint
        raise
    if not all(os.path.lexists(os.path.join(root, part)) for part in _PARTS_OF_A_STORE):
        refuse_if_hidden(caller, root)
    return root


def refuse_if_hidden(caller: "Caller", *roots: str) -> None:
    """A file that was written in place of one that a sparse checkout hides would replace it in the next commit."""
    worktree = find_worktree(roots[0], caller.environment)
    if worktree and (root := worktree.hides(*roots)):
        place = os.path.relpath(root, worktree.top).replace(os.sep, "/")
        hint = f"Run `git sparse-checkout add {place}` in {worktree.top}."
        raise refused(f"this sparse checkout leaves out files of the store, {place}/", hint)


def _way_out_of_submodule(caller: "Caller") -> str | None:
    worktree = find_worktree(os.path.realpath(caller.folder), caller.environment)
    while worktree and worktree.ask("rev-parse", "--show-superproject-working-tree"):
        outside = os.path.dirname(worktree.top)
        for folder in folders_up_to_repository(outside):
            if _is_store(store := os.path.join(folder, STORE_NAME)):
                return f"This is a submodule. The project around it has {store}, so run the command in {folder}."
        worktree = find_worktree(outside, caller.environment)
    return None


def find_store(start: str, environment: Mapping[str, str] = os.environ) -> str:
    """The nearest `.memory/` at or above `start`, looking no higher than the repository's root."""
    for folder in folders_up_to_repository(start):
        if _is_store(candidate := os.path.join(folder, STORE_NAME)):
            return inside_project(candidate)
    for folder in folders_up_to_repository(start):
        if _restore_private_store(candidate := os.path.join(folder, STORE_NAME), environment):
            return candidate
    message = f"there is no {STORE_NAME}/ in {start} or above it"
    raise GoldenfishError("no_store", message, "Run `fish init` in your project.")


def _restore_private_store(root: str, environment: Mapping[str, str]) -> bool:
    if not os.path.isdir(Places(root, environment).path(PRIVATE_STORE)):
        return False
    from goldenfish.store.safety_copy import restore  # few stores are private

    return restore(root, environment)


def folders_up_to_repository(start: str) -> Iterator[str]:
    """A folder and each one above it, ending with the root of its repository, or else of the file system."""
    folder = os.path.realpath(start)
    yield folder
    while not _is_repository(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
        yield folder


def named_store(path: str, environment: Mapping[str, str] = os.environ) -> str:
    """The store that the user named, as itself or by its project folder."""
    if _is_store(candidate := os.path.join(os.path.realpath(path), STORE_NAME)):
        return inside_project(candidate)
    if is_named_store(path):
        return os.path.realpath(path)
    for root in (candidate, os.path.dirname(candidate)):
        if _restore_private_store(root, environment):
            return root
    hint = f"Run `fish init --dir {path}` to make it one."
    raise GoldenfishError("no_store", f"{path} is not a goldenfish store", hint)


def is_named_store(path: str) -> bool:
    """Many a folder has a config.toml, so one that is not called `.memory` must have more of a store about it."""
    if os.path.basename(os.path.abspath(path)) == STORE_NAME:
        return _is_store(path)
    return all(os.path.exists(os.path.join(path, name)) for name in _SIGNS_OF_A_STORE)


def inside_project(store: str) -> str:
    """Refuse a `.memory` that a clone has linked to somewhere else."""
    real = os.path.realpath(store)
    if not real.startswith(os.path.join(os.path.realpath(os.path.dirname(store)), "")) or ".git" in real.split(os.sep):
        message = f"{store} is a symbolic link that leads out of the project"
        raise GoldenfishError("unsafe_path", message, "If you trust where it leads, name that folder with --dir.")
    return real


def is_in_project(folder: str, project: str) -> bool:
    """Whether a folder is a project's own or lies inside it, and not in a nested repository or under another store."""
    for each in folders_up_to_repository(folder):
        if os.path.normcase(each) == os.path.normcase(os.path.realpath(project)):
            return True
        if _is_store(os.path.join(each, STORE_NAME)):
            break
    return False


def _is_repository(folder: str) -> bool:
    """Codex's sandbox puts an empty `.git` in whichever folder it was started in, and git looks past that too."""
    git = os.path.join(folder, ".git")
    return os.path.isfile(git) or os.path.lexists(os.path.join(git, "HEAD"))


def _is_store(folder: str) -> bool:
    return any(os.path.lexists(os.path.join(folder, name)) for name in _SIGNS_OF_A_STORE)


class Places:
    """`root` is the store, `private` its private folder, and `worktree_key` names this worktree in there."""

    def __init__(self, root: str, environment: Mapping[str, str]) -> None:
        self.root = root
        self.worktree = find_worktree(root, environment)
        self.worktree_key = key_of(self.worktree)
        self.private_without_git = os.path.join(_user_state(environment), "stores", _name_for(root))
        self.private = (self.worktree and _in_git(self.worktree, root)) or self.private_without_git
        self.is_in_git = self.private != self.private_without_git
        # Whether moving the store would give it another private folder: it has no git, or is part of a monorepo.
        self.is_named_by_path = os.path.basename(self.private) != disk.PRIVATE_FOLDER_NAME

    @property
    def hooks_are_off(self) -> bool:
        return os.path.exists(self.path(OFF)) or os.path.exists(self.path(OFF_WAITING))

    def path(self, name: str) -> str:
        """The full path of a name from the registry. `Folder.path` is for names that come from anywhere else."""
        if name.startswith(PRIVATE):
            return os.path.join(self.private, name.replace(WORKTREE, self.worktree_key).removeprefix(PRIVATE))
        return os.path.join(self.root, name)

    def other_roots(self) -> dict[str, Worktree]:
        """The same store in each other worktree that has it. A copied clone still lists the original's worktrees."""
        if not self.worktree:
            return {}
        place = os.path.relpath(self.root, self.worktree.top)
        roots = {os.path.normpath(os.path.join(each.top, place)): each for each in self.worktree.siblings()}
        there = {root: each for root, each in roots.items() if os.path.isdir(root) and os.path.realpath(root) == root}
        return {root: each for root, each in there.items() if not each.is_replaced}


def _in_git(worktree: Worktree, root: str) -> str | None:
    """None where it is another account's, or is not there and cannot be made. Each store of a monorepo has its own."""
    folder = os.path.join(worktree.common_dir, disk.PRIVATE_FOLDER_NAME)
    if not (os.access(folder, os.X_OK) if os.path.lexists(folder) else os.access(worktree.common_dir, os.W_OK)):
        return None
    place = os.path.relpath(root, worktree.top).replace(os.sep, "/")
    return folder if place == STORE_NAME else os.path.join(folder, "stores", _name_for(place))


def _name_for(store: str) -> str:
    project = os.path.basename(store.removesuffix(STORE_NAME).rstrip("/\\"))
    return f"{project[:40]}-{zlib.crc32(os.fsencode(store)):08x}"


def key_of(worktree: Worktree | None) -> str:
    """Git gives a removed worktree's name to the next, so the time at which it was added is part of its key."""
    with suppress(OSError):
        if worktree:
            added_at = os.stat(os.path.join(worktree.git_dir, "commondir")).st_mtime_ns
            kept = (disk.read(os.path.join(worktree.git_dir, _KEY_FILE)) or b"").decode(errors="replace")
            mark = kept if kept.isalnum() else f"{zlib.crc32(b'%d' % added_at):08x}"
            return f"{os.path.basename(worktree.git_dir)}-{mark}"
    return MAIN_WORKTREE


def keep_key(worktree: Worktree) -> None:
    """Write a linked worktree's key down, since a copy or a restored backup of the clone has other times."""
    path = os.path.join(worktree.git_dir, _KEY_FILE)
    if (key := key_of(worktree)) != MAIN_WORKTREE and not os.path.exists(path):
        disk.replace(path, key.rpartition("-")[2].encode())


def worktree_keys(worktree: Worktree | None) -> set[str]:
    """The keys of the worktrees that the clone still has."""
    return {MAIN_WORKTREE, *map(key_of, [worktree, *worktree.siblings()] if worktree else [])}


# The user's own folders. Nothing in a project can change where these are.


def user_config_path(environment: Mapping[str, str]) -> str:
    return os.path.join(_user_folder(environment, "XDG_CONFIG_HOME", ".config"), "config.toml")


def personal_root(environment: Mapping[str, str]) -> str:
    return os.path.join(_user_folder(environment, "XDG_DATA_HOME", ".local", "share"), "personal")


def user_cache(environment: Mapping[str, str]) -> str:
    return _user_folder(environment, "XDG_CACHE_HOME", ".cache")


def _user_state(environment: Mapping[str, str]) -> str:
    return _user_folder(environment, "XDG_STATE_HOME", ".local", "state")


def may_have_other_stores(environment: Mapping[str, str]) -> bool:
    """Most users have none, and their commands need load nothing more."""
    return os.path.lexists(user_config_path(environment)) or os.path.lexists(personal_root(environment))


def _user_folder(environment: Mapping[str, str], variable: str, *usual: str) -> str:
    """A relative path in the variable is ignored, as the XDG specification asks."""
    base = environment.get(variable, "")
    if not os.path.isabs(base):
        base = os.path.join(home_of(environment), *usual)
    return os.path.join(base, "goldenfish")


def user_file(kind: str, key: object, environment: Mapping[str, str]) -> str:
    """The path of one file in a folder of the user's, from the registry. Its name gives nothing of the key away."""
    name = blake2b(ascii(key).encode(), digest_size=8).hexdigest()
    return os.path.join(_user_state(environment), kind.removeprefix(USER), name)
