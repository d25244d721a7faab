"""The user's own config. It says what a project must never decide for itself, such as which other stores it sees."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.values import Json
from goldenfish.core.text.decoding import decode_text
from goldenfish.store import disk
from goldenfish.store.discovery import user_cache, user_config_path
from goldenfish.store.folder import Folder

_FOR_THE_USER_ALONE, _READ_BY_THE_USER_ALONE = 0o700, 0o600


def read_user_config(environment: Mapping[str, str]) -> Json:
    """Raises `bad_config` or `bad_file` for a file that cannot be understood."""
    path = _real_path(environment)
    data = disk.read(path)
    if not data:
        return {}
    return _parsed(decode_text(data, path), path)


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


def cache_for(root: str, environment: Mapping[str, str]) -> Folder:
    """Where the user's cache keeps what it has of a store, or for it."""
    return Folder(os.path.join(_cache(environment).root, "stores", short_hash(ascii(root))), lambda _: None)


def make_private_folder(path: str) -> None:
    os.makedirs(path, _FOR_THE_USER_ALONE, exist_ok=True)


def _cache(environment: Mapping[str, str]) -> Folder:
    root = user_cache(environment)
    if not os.path.isdir(root):
        with suppress(OSError):  # everything works without a cache, only more slowly
            make_private_folder(root)
    return Folder(root, lambda _: None)


def _real_path(environment: Mapping[str, str]) -> str:
    """People link their settings into a repository of their own, and that link must outlive a change."""
    return os.path.realpath(user_config_path(environment))


def _parsed(text: str, path: str) -> Json:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise GoldenfishError("bad_config", f"{path}: not valid TOML: {error}", "Repair the file.") from None
