"""Settings: a store's `config.toml`, and the user's own config, which also names the other stores that they see.

A store's file comes with a clone, so none of its settings names a command or a model, and its only paths are those to
follow, which never lead outside the repository. The user's file says what a project must never decide for itself.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import field
from typing import Any, Literal, get_args, get_origin

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError, invalid
from goldenfish.core.records.decode import choice
from goldenfish.core.records.kinds import Note
from goldenfish.core.records.time import parse_duration
from goldenfish.core.records.values import Json, Value, fitted
from goldenfish.core.text.decoding import decode_text
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.places import PERSONAL, PROJECT, Places, named_store, personal_root, user_config_path

FORMAT = 1
CONFIG = "config.toml"
JournalMode = Literal["branches", "always", "never"]

_TYPE_NAMES: dict[object, str] = {
    int: "a whole number above zero",
    bool: "true or false",
    str: "text in quotes",
    list[str]: "a list of texts",
}
_DURATION = {"duration": True}
_MANY_VALUED = (
    *("alias", "calls", "contains", "depends_on", "has", "imports", "includes"),
    *("knows", "likes", "owns", "part_of", "related_to", "supports"),
)
_READ_BY_THE_USER_ALONE = 0o600
# The table of the user's config, and the type of each key of a store in it.
STORES = "stores"
_LINK_KEYS = {"path": (str, "text in quotes"), "read_only": (bool, "true or false"), "for": (list, "a list of folders")}


class Config(Value):
    """A field `bubble_capacity` is the key `capacity` in the table `[bubble]`."""

    format: int = FORMAT
    persona: str = ""
    bubble_capacity: int = 7
    bubble_dialogue_tokens: int = 2000
    bubble_notes: int = 50
    bubble_lease: str = field(default="4h", metadata=_DURATION)
    bubble_load_ttl: str = field(default="1h", metadata=_DURATION)
    git_trunk: str = ""
    git_journal: JournalMode = "branches"
    git_commit_sessions: bool = False
    context_budget: int = 2000
    retention_snapshots: int = 20
    retention_pages: str = field(default="", metadata=_DURATION)
    retention_notes: str = field(default="", metadata=_DURATION)
    decay_half_life: str = field(default="180d", metadata=_DURATION)
    notes_promote_priority: int = 8
    notes_promote_accesses: int = 3
    consolidate_due_after: int = 200
    facts_many_valued: list[str] = list(_MANY_VALUED)
    redact_patterns: list[str] = []
    hooks_every_prompt: bool = False
    rules_hold: bool = True
    follow_paths: list[str] = []
    follow_commits: bool = False
    capture_accept: Literal["none", "sure"] = "none"
    capture_ask: bool = True
    live_max_age: str = field(default="30s", metadata={"duration": True, "may_be_zero": True})

    @property
    def lease_seconds(self) -> float:
        return parse_duration(self.bubble_lease, "bubble.lease").total_seconds()

    def keeps_note(self, note: Note) -> bool:
        """An important or much-used note is promoted when it falls due."""
        return note.priority >= self.notes_promote_priority or note.access_count >= self.notes_promote_accesses


KEYS = {name.replace("_", ".", 1): name for name in Config.field_names}


def load_config(folder: Folder) -> tuple[Config, list[str]]:
    """Return a store's settings, and a warning for each key that is not a setting.

    Raises `bad_config` for a file that cannot be understood, and `newer_format` for one from a later goldenfish.
    """
    try:
        settings = _flattened(_read_toml(decode_text(folder.read(CONFIG) or b"", CONFIG)))
        if str(version := settings.get("format")).isdecimal() and int(str(version)) > FORMAT:
            message = f"this store has format {version}, and this goldenfish reads format {FORMAT}"
            raise GoldenfishError("newer_format", message, "Upgrade goldenfish. The store was left as it is.")
        values = {KEYS[key]: _checked(key, value) for key, value in settings.items() if key in KEYS}
    except (ValueError, GoldenfishError) as error:
        if isinstance(error, GoldenfishError) and error.code != "invalid_value":
            raise
        raise GoldenfishError("bad_config", f"{CONFIG}: {error}", f"Repair {CONFIG} in the store.") from None
    return Config(**values), [f"{CONFIG}: unknown key {key!r} is ignored" for key in settings if key not in KEYS]


def _read_toml(text: str) -> Json:
    import tomllib  # a hook that holds a call imports this module, and seldom needs the settings

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        is_conflict = "\n<<<<<<<" in "\n" + text
        raise ValueError("it holds git conflict markers" if is_conflict else f"not valid TOML: {error}") from None


def _flattened(document: Json) -> Json:
    """Return each value under its full key, such as `bubble.capacity`, in lower case and with `_` for `-`."""
    settings: Json = {}
    for key, value in document.items():
        if isinstance(value, dict):
            settings |= {f"{key}.{inner}": item for inner, item in value.items()}
        else:
            settings[key] = value
    return {key.lower().replace("-", "_"): value for key, value in settings.items()}


def _checked(key: str, value: Any) -> Any:
    """Return the value if the setting can have it, and raise `invalid_value` if not."""
    spec = Config.field_specs[KEYS[key]]
    if get_origin(spec.type) is Literal:
        return choice(get_args(spec.type), key, value)
    if fitted(spec.type, value) != value or (spec.type is int and value < 1):
        raise invalid(f"{key}: must be {_TYPE_NAMES[spec.type]}, not {value!r}")
    if "duration" in spec.metadata and value != spec.default:
        parse_duration(value, key, may_be_zero="may_be_zero" in spec.metadata)
    if key == "redact.patterns":
        from goldenfish.core.secrets.own_patterns import pattern_problem  # few stores have patterns

        for pattern in value:
            if problem := pattern_problem(pattern):
                raise invalid(f"{key}: {pattern!r}: {problem}")
    return value


def read_user_config(environment: Mapping[str, str]) -> Json:
    """Raises `bad_config` or `bad_file` for a file that cannot be understood."""
    path = os.path.realpath(user_config_path(environment))
    try:
        return _read_toml(decode_text(disk.read(path) or b"", path))
    except ValueError as error:
        raise GoldenfishError("bad_config", f"{path}: {error}", "Repair the file.") from None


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

    # People link their settings into a repository of their own, and that link must outlive a change.
    path = os.path.realpath(user_config_path(environment))
    disk.make_folder(os.path.dirname(path))
    with disk.locked(os.path.dirname(path), folder=True, timeout=disk.LOCK_SECONDS):
        read_user_config(environment)  # one that cannot be understood is left as it is
        document = tomlkit.parse(decode_text(disk.read(path) or b"", path))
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


class Link(Value):
    """`folders` are those whose projects see the store. With none, every project does."""

    name: str
    path: str
    read_only: bool = False
    folders: list[str] = []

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

    def is_seen_from(self, caller: Caller, here: Places | None) -> bool:
        """A worktree counts as lying where its repository does, too."""
        places = [here.root if here else os.path.realpath(caller.folder)]
        places += [here.worktree.common_dir] if here and here.worktree else []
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
            links.append(_link_from(name, table, caller.home))
        except ValueError as error:
            caller.warn(f"the store {name} is left out: {path}: {error}")
    return links


def links_of(caller: Caller, here: Places) -> list[Link]:
    """The stores that a project sees, the personal one first if it has been made. The project's own may be one."""
    personal = personal_link(caller.environment)
    named = [link for link in named_links(caller) if link.is_seen_from(caller, here)]
    return [personal, *named] if os.path.isfile(os.path.join(personal.path, CONFIG)) else named


def _link_from(name: str, table: Any, home: str) -> Link:
    """An unknown key is an error, since a misspelt `read_only` must not leave a store open to writes."""
    if name in (PROJECT, PERSONAL):
        raise ValueError("that name is taken")
    if not isinstance(table, dict) or "path" not in table:
        raise ValueError("it has no path")
    for key, value in table.items():
        if key not in _LINK_KEYS:
            raise ValueError(f"{key!r} is none of {', '.join(_LINK_KEYS)}")
        if not isinstance(value, _LINK_KEYS[key][0]):
            raise ValueError(f"{key} must be {_LINK_KEYS[key][1]}")
    folders = [_absolute(folder, home) for folder in table.get("for", [])]
    path = _absolute(table["path"], home)
    return Link(name=name, path=path, read_only=table.get("read_only", False), folders=folders)


def _absolute(path: object, home: str) -> str:
    if isinstance(path, str) and path.partition("/")[0] == "~":
        path = home + path[1:]
    if not isinstance(path, str) or not os.path.isabs(path) or "\0" in path:
        raise ValueError(f"{path!r} is not an absolute path")
    return path


def link_named(caller: Caller, here: Places | None, name: str) -> Link | None:
    """Find a store by its name. It is None if that is this project's own. `here` is None outside any project."""
    if name == PROJECT:
        return None
    named = links_of(caller, here) if here else [link for link in named_links(caller) if not link.folders]
    links = {link.name: link for link in (personal_link(caller.environment), *named)}
    if name not in links:
        hint = f"The stores here are {', '.join([PROJECT, *links])}. `fish store add` links another."
        raise GoldenfishError("not_found", f"no store here has the name {name[:80]!r}", hint)
    return None if here and links[name].leads_to(here.root) else links[name]
