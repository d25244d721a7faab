"""Finding the store that a command means. A quiet hook does this too, so nothing heavy is imported here."""

import os
from typing import TYPE_CHECKING

from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.store.state import PRIVATE_STORE

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from goldenfish.core.caller import Caller

STORE_NAME = ".memory"
# What `--store` calls the store in hand, and the user's own.
PROJECT, PERSONAL = "project", "personal"
# `init` writes this first, so a folder that has it is a store, even if it is not whole.
FIRST_FILE = "castle/successful_recipes.jsonl"
_SIGNS_OF_A_STORE = ("config.toml", "castle")
# A sparse checkout that has only a part of a store lacks one of these.
_PARTS_OF_A_STORE = ("config.toml", "castle/facts.jsonl", "gravel/backlog.json", "journal/README.md")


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
    from goldenfish.store.git import find_worktree

    worktree = find_worktree(roots[0], caller.environment)
    if worktree and (root := worktree.hides(*roots)):
        place = os.path.relpath(root, worktree.top).replace(os.sep, "/")
        hint = f"Run `git sparse-checkout add {place}` in {worktree.top}."
        raise refused(f"this sparse checkout leaves out files of the store, {place}/", hint)


def _way_out_of_submodule(caller: "Caller") -> str | None:
    from goldenfish.store.git import find_worktree

    worktree = find_worktree(os.path.realpath(caller.folder), caller.environment)
    while worktree and worktree.ask("rev-parse", "--show-superproject-working-tree"):
        outside = os.path.dirname(worktree.top)
        for folder in folders_up_to_repository(outside):
            if _is_store(store := os.path.join(folder, STORE_NAME)):
                return f"This is a submodule. The project around it has {store}, so run the command in {folder}."
        worktree = find_worktree(outside, caller.environment)
    return None


def find_store(start: str, environment: "Mapping[str, str]" = os.environ) -> str:
    """The nearest `.memory/` at or above `start`, looking no higher than the repository's root."""
    for folder in folders_up_to_repository(start):
        if _is_store(candidate := os.path.join(folder, STORE_NAME)):
            return inside_project(candidate)
    for folder in folders_up_to_repository(start):
        if _restore_private_store(candidate := os.path.join(folder, STORE_NAME), environment):
            return candidate
    raise _no_store(f"there is no {STORE_NAME}/ in {start} or above it", "Run `fish init` in your project.")


def _restore_private_store(root: str, environment: "Mapping[str, str]") -> bool:
    from goldenfish.store.places import Places

    if not os.path.isdir(Places(root, environment).path(PRIVATE_STORE)):
        return False
    from goldenfish.store.private_store import restore

    return restore(root, environment)


def folders_up_to_repository(start: str) -> "Iterator[str]":
    """A folder and each one above it, ending with the root of its repository, or else of the file system."""
    folder = os.path.realpath(start)
    yield folder
    while not _is_repository(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
        yield folder


def named_store(path: str, environment: "Mapping[str, str]" = os.environ) -> str:
    """The store that the user named, as itself or by its project folder."""
    if _is_store(candidate := os.path.join(os.path.realpath(path), STORE_NAME)):
        return inside_project(candidate)
    if is_named_store(path):
        return os.path.realpath(path)
    for root in (candidate, os.path.dirname(candidate)):
        if _restore_private_store(root, environment):
            return root
    raise _no_store(f"{path} is not a goldenfish store", f"Run `fish init --dir {path}` to make it one.")


def is_named_store(path: str) -> bool:
    """Many a folder has a config.toml, so one that is not called `.memory` must have more of a store about it."""
    has_store_name = os.path.basename(os.path.abspath(path)) == STORE_NAME
    return (
        _is_store(path)
        if has_store_name
        else all(os.path.exists(os.path.join(path, name)) for name in _SIGNS_OF_A_STORE)
    )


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


def _no_store(message: str, hint: str) -> GoldenfishError:
    return GoldenfishError("no_store", message, hint)


# The user's own folders. Nothing in a project can change where these are.


def user_config_path(environment: "Mapping[str, str]") -> str:
    return os.path.join(_user_folder(environment, "XDG_CONFIG_HOME", ".config"), "config.toml")


def personal_root(environment: "Mapping[str, str]") -> str:
    return os.path.join(_user_folder(environment, "XDG_DATA_HOME", ".local", "share"), "personal")


def user_cache(environment: "Mapping[str, str]") -> str:
    return _user_folder(environment, "XDG_CACHE_HOME", ".cache")


def user_state(environment: "Mapping[str, str]") -> str:
    return _user_folder(environment, "XDG_STATE_HOME", ".local", "state")


def may_have_other_stores(environment: "Mapping[str, str]") -> bool:
    """Most users have none, and their commands need load nothing more."""
    return os.path.lexists(user_config_path(environment)) or os.path.lexists(personal_root(environment))


def _user_folder(environment: "Mapping[str, str]", variable: str, *usual: str) -> str:
    """A relative path in the variable is ignored, as the XDG specification asks."""
    base = environment.get(variable, "")
    if not os.path.isabs(base):
        base = os.path.join(home_of(environment), *usual)
    return os.path.join(base, "goldenfish")


def home_of(environment: "Mapping[str, str]") -> str:
    return environment.get("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")
