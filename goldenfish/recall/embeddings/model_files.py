"""Finding a model's files, in a folder or on the Hugging Face hub. The hub is asked only for what is not here yet."""

import os
import time
from contextlib import suppress
from pathlib import Path

import orjson

from goldenfish.records.ids import short_hash

_POOLING_CONFIG = "1_Pooling/config.json"
# The config's switches, and our names for them. Dividing by the root of the length gives the mean's direction.
_POOLING_SWITCHES = {"cls_token": "cls", "mean_tokens": "mean", "mean_sqrt_len_tokens": "mean", "max_tokens": "max"}
_POOLINGS = ("mean", "cls", "max", "lasttoken")
# Offline, or behind a mirror, "no such file" cannot be told from "not now". The hub is then left alone for a day.
_SECONDS_BETWEEN_TRIES = 24 * 3600


def model_file(name: str, *candidates: str) -> str:
    """Return the path of the first of these files that the model has."""
    if _is_folder(name):
        for candidate in candidates:
            if os.path.isfile(path := os.path.join(name, candidate)):
                return path
        raise FileNotFoundError(f"the folder has no {candidates[0]}")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    for candidate in candidates:
        if isinstance(cached := try_to_load_from_cache(name, candidate), str):
            return cached
    for candidate in candidates[:-1]:
        with suppress(EntryNotFoundError):
            return str(hf_hub_download(name, candidate))
    return str(hf_hub_download(name, candidates[-1]))


def pooling_of(name: str) -> str:
    """Name the way in which a model's token vectors become one: as its config says, or else by their mean.

    Raises ValueError for a way that is not supported, since another one would give wrong vectors in silence.
    """
    path = os.path.join(name, _POOLING_CONFIG) if _is_folder(name) else _optional_hub_file(name, _POOLING_CONFIG)
    if path is None or not os.path.isfile(path):
        return "mean"
    config = orjson.loads(Path(path).read_bytes())
    switches = [key.removeprefix("pooling_mode_") for key, value in config.items() if value is True]
    switched_on = {_POOLING_SWITCHES.get(switch, switch) for switch in switches if f"pooling_mode_{switch}" in config}
    pooling = str(config.get("pooling_mode") or " and ".join(sorted(switched_on)) or "mean")
    if pooling not in _POOLINGS:
        raise ValueError(f"its pooling, {pooling}, is not supported")
    return pooling


def _is_folder(name: str) -> bool:
    """Tell a folder from a name on the hub. Raises for what can only be a path, so that it never reaches the hub."""
    if os.path.isdir(name):
        return True
    if os.path.isabs(name) or name.startswith("."):
        raise FileNotFoundError("there is no such folder")
    return False


def _optional_hub_file(name: str, file: str) -> str | None:
    """Return the path of a file that many models lack, without asking the hub for it on every recall."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    cached = try_to_load_from_cache(name, file)
    if cached is not None:  # either a path, or the hub's own note that the file does not exist
        return cached if isinstance(cached, str) else None
    last_try = Path(constants.HF_ASSETS_CACHE, "goldenfish", "asked", short_hash([name, file]))
    with suppress(OSError):
        if time.time() - last_try.stat().st_mtime < _SECONDS_BETWEEN_TRIES:
            return None
    with suppress(EntryNotFoundError, OSError):
        return str(hf_hub_download(name, file))
    with suppress(OSError):
        last_try.parent.mkdir(parents=True, exist_ok=True)
        last_try.touch()
    return None
