"""The user's own config, and the other stores that their projects see: the personal one, and those that it names.

It says what a project must never decide for itself.
"""

import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import field
from typing import Any

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import Json, Value
from goldenfish.core.text.decoding import decode_text
from goldenfish.store import disk
from goldenfish.store.places import PERSONAL, PROJECT, home_of, named_store, personal_root, user_config_path
from goldenfish.store.store import Store

_READ_BY_THE_USER_ALONE = 0o600
# The table of the user's config, and the type of each key of a store in it.
STORES = "stores"
_KEYS = {"path": (str, "text in quotes"), "read_only": (bool, "true or false"), "for": (list, "a list of folders")}


def read_user_config(environment: Mapping[str, str]) -> Json:
    """Raises `bad_config` or `bad_file` for a file that cannot be understood."""
    path = _real_path(environment)
    return _parsed(decode_text(disk.read(path) or b"", path), path)


def user_config_or_nothing(caller: Caller) -> Json:
    """A file that cannot be read gives a warning, and counts as empty."""
    try:
        return read_user_config(caller.environment)
    except (GoldenfishError, OSError) as error:
        caller.warn(f"your own config is left out, with any linked stores and live store that it names: {error}")
        return {}


@contextmanager
def changing_user_config(environment: Mapping[str, str], *, is_secret: bool = False) -> Iterator[Any]:
    """Give the config as a TOML document, under a lock, and then save it with its comments.

    With `is_secret`, the file is closed to other users before anything is written to it.
    """
    import tomlkit

    path = _real_path(environment)
    disk.make_folder(os.path.dirname(path))
    with disk.locked(os.path.dirname(path), folder=True, timeout=disk.LOCK_SECONDS):
        text = decode_text(disk.read(path) or b"", path)
        _parsed(text, path)
        document = tomlkit.parse(text)
        yield document
        if is_secret:
            os.close(os.open(path, os.O_CREAT, _READ_BY_THE_USER_ALONE))
            os.chmod(path, _READ_BY_THE_USER_ALONE)
        disk.replace(path, tomlkit.dumps(document).encode())


def table_in(config: Any, name: str, environment: Mapping[str, str]) -> Any:
    """One table of the config, which is added if it is missing."""
    if not isinstance(table := config.setdefault(name, {}), dict):
        message = f"{user_config_path(environment)}: `{name}` is not a table"
        raise GoldenfishError("bad_config", message, "Repair the file.")
    return table


def _real_path(environment: Mapping[str, str]) -> str:
    """People link their settings into a repository of their own, and that link must outlive a change."""
    return os.path.realpath(user_config_path(environment))


def _parsed(text: str, path: str) -> Json:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise GoldenfishError("bad_config", f"{path}: not valid TOML: {error}", "Repair the file.") from None


class Link(Value):
    """`folders` are those whose projects see the store. With none, every project does."""

    name: str
    path: str
    read_only: bool = False
    folders: list[str] = field(default_factory=list)

    def root(self) -> str:
        """The store's folder. Raises `no_store` if it is gone."""
        try:
            return named_store(self.path)
        except GoldenfishError as error:
            if error.code != "no_store":
                raise
        hint = f"Put it back, or run `fish store remove {self.name}`."
        raise GoldenfishError("no_store", f"there is no store in {self.path}", hint)

    def leads_to(self, root: str) -> bool:
        try:
            return self.root() == root
        except GoldenfishError:
            return False

    def is_seen_from(self, places: list[str]) -> bool:
        prefixes = tuple(os.path.join(os.path.realpath(folder), "") for folder in self.folders)
        return not prefixes or any(os.path.join(place, "").startswith(prefixes) for place in places)


def personal_link(environment: Mapping[str, str]) -> Link:
    return Link(name=PERSONAL, path=personal_root(environment))


def named_links(caller: Caller) -> list[Link]:
    """Every store in the user's config. What cannot be understood there gives a warning, and is left out."""
    tables = user_config_or_nothing(caller).get(STORES, {})
    path = user_config_path(caller.environment)
    if not isinstance(tables, dict):
        caller.warn(f"the linked stores are left out: {path}: each needs a table of its own, [{STORES}.NAME]")
        return []
    links = []
    for name, table in tables.items():
        try:
            links.append(_link_from(name, table, home_of(caller.environment)))
        except ValueError as error:
            caller.warn(f"the store {name} is left out: {path}: {error}")
    return links


def links_of(store: Store) -> list[Link]:
    """The stores that a project sees, the personal one first if it has been made. The project's own may be one."""
    personal = personal_link(store.caller.environment)
    places = places_of(store)
    named = [link for link in named_links(store.caller) if link.is_seen_from(places)]
    return [personal, *named] if os.path.isfile(os.path.join(personal.path, "config.toml")) else named


def places_of(store: Store) -> list[str]:
    """A worktree counts as lying where its repository does, too."""
    return [store.root, store.worktree.common_dir] if store.worktree else [store.root]


def _link_from(name: str, table: Any, home: str) -> Link:
    """An unknown key is an error, since a misspelt `read_only` must not leave a store open to writes."""
    if name in (PROJECT, PERSONAL):
        raise ValueError("that name is taken")
    if not isinstance(table, dict) or "path" not in table:
        raise ValueError("it has no path")
    for key, value in table.items():
        if key not in _KEYS:
            raise ValueError(f"{key!r} is none of {', '.join(_KEYS)}")
        if not isinstance(value, _KEYS[key][0]):
            raise ValueError(f"{key} must be {_KEYS[key][1]}")
    folders = [_absolute(folder, home) for folder in table.get("for", [])]
    path = _absolute(table["path"], home)
    return Link(name=name, path=path, read_only=table.get("read_only", False), folders=folders)


def _absolute(path: object, home: str) -> str:
    if isinstance(path, str) and path.partition("/")[0] == "~":
        path = home + path[1:]
    if not isinstance(path, str) or not os.path.isabs(path) or "\0" in path:
        raise ValueError(f"{path!r} is not an absolute path")
    return path


def link_named(caller: Caller, here: Store | None, name: str) -> Link | None:
    """Find a store by its name. It is None if that is this project's own. `here` is None outside any project."""
    if name == PROJECT:
        return None
    named = links_of(here) if here else [link for link in named_links(caller) if not link.folders]
    links = {link.name: link for link in (personal_link(caller.environment), *named)}
    if name not in links:
        hint = f"The stores here are {', '.join([PROJECT, *links])}. `fish store add` links another."
        raise GoldenfishError("not_found", f"no store here has the name {name[:80]!r}", hint)
    return None if here and links[name].leads_to(here.root) else links[name]
