"""Finding the store that a command means. A quiet hook does this too, so nothing heavy is imported here."""

import os
from typing import TYPE_CHECKING

from goldenfish.errors import GoldenfishError

if TYPE_CHECKING:
    from collections.abc import Mapping

    from goldenfish.caller import Caller

STORE_NAME = ".memory"
# What `--store` calls the store in hand, and the user's own.
PROJECT, PERSONAL = "project", "personal"
# `init` writes this first, so a folder that has it is a store, even if it is not whole.
FIRST_FILE = "castle/successful_recipes.jsonl"
_SIGNS_OF_A_STORE = ("config.toml", "castle")


def store_of(caller: "Caller") -> str:
    """The store that the caller named, or else the nearest."""
    if not caller.directory:
        return find_store(caller.folder)
    is_absolute = os.path.isabs(caller.directory)  # then it does not matter if the working folder has been deleted
    return named_store(caller.directory if is_absolute else os.path.join(caller.folder, caller.directory))


def find_store(start: str) -> str:
    """The nearest `.memory/` at or above `start`, looking no higher than the repository's root."""
    folder = os.path.realpath(start)
    while True:
        if _is_store(candidate := os.path.join(folder, STORE_NAME)):
            return inside_project(candidate)
        parent = os.path.dirname(folder)
        if parent == folder or _is_repository(folder):
            raise _no_store(f"there is no {STORE_NAME}/ in {start} or above it", "Run `fish init` in your project.")
        folder = parent


def named_store(path: str) -> str:
    """The store that the user named, as itself or by its project folder."""
    if _is_store(candidate := os.path.join(os.path.realpath(path), STORE_NAME)):
        return inside_project(candidate)
    if is_named_store(path):
        return os.path.realpath(path)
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
    folder, project = (os.path.normcase(os.path.realpath(path)) for path in (folder, project))
    while folder != project:
        parent = os.path.dirname(folder)
        if parent == folder or _is_repository(folder) or _is_store(os.path.join(folder, STORE_NAME)):
            return False
        folder = parent
    return True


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
