"""A sentence-embedding model, run with ONNX Runtime. Only the user's environment names it.

Its files are in a folder or on the Hugging Face hub, which is asked only for what is not here yet.
"""

import os
import time
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
import orjson
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer, Truncation

from goldenfish.core.records.ids import short_hash

_POOLING_CONFIG = "1_Pooling/config.json"
# The config's switches, and our names for them. Dividing by the root of the length gives the mean's direction.
_POOLING_SWITCHES = {"cls_token": "cls", "mean_tokens": "mean", "mean_sqrt_len_tokens": "mean", "max_tokens": "max"}
_POOLINGS = ("mean", "cls", "max", "lasttoken")
# Offline, or behind a mirror, "no such file" cannot be told from "not now". The hub is then left alone for a day.
_SECONDS_BETWEEN_TRIES = 24 * 3600
Vectors = NDArray[np.float32]

_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_MOST_TOKENS = 256
# Sentences on as many subjects. Whatever a query is about, most of them are not, so they show what "unrelated" scores.
_ASSORTED_TEXTS = (
    "The bread was baked before sunrise",
    "Her train leaves from platform nine",
    "Glaciers move a few metres a year",
    "The invoice is due at the end of the month",
    "Restart the server after changing the port",
    "A violin has four strings",
    "The goalkeeper saved two penalties",
    "Sort the list before searching it",
)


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


class Encoder:
    """`name` is a folder, or a model on the Hugging Face hub, with `tokenizer.json` and ONNX weights.

    Vectors can be compared only if they were made under one `fingerprint`.
    """

    def __init__(self, name: str, pooling: str) -> None:
        weights = model_file(name, *_WEIGHTS)
        status = os.stat(weights)
        self.fingerprint = short_hash([name, os.path.realpath(weights), status.st_size, status.st_mtime_ns, pooling])
        tokenizer = Tokenizer.from_file(model_file(name, "tokenizer.json"))
        tokenizer.truncation = Truncation(max_length=_MOST_TOKENS)
        tokenizer.padding = Padding(pad_id=tokenizer.padding.pad_id if tokenizer.padding else 0)
        self._tokenizer = tokenizer.compile()
        self._session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])
        self._pooling = pooling
        # The E5 family was trained with these words before its inputs.
        is_e5 = "e5-" in os.path.basename(name.rstrip("/")).lower()
        self._query_prefix, self._passage_prefix = ("query: ", "passage: ") if is_e5 else ("", "")

    def encode(self, texts: list[str], *, as_query: bool = False) -> Vectors:
        """Return one unit vector for each text."""
        return self._run(self._query_prefix if as_query else self._passage_prefix, texts)

    def unrelated_cosine(self, query: Vectors) -> float:
        """Measure the cosine between a query and a text that has nothing to do with it.

        It is about 0.05 for MiniLM and 0.7 for E5. A store cannot show it, since it may hold only one record.
        """
        return float(np.median(self._assorted @ query))

    @cached_property
    def _assorted(self) -> Vectors:
        return self._run(self._passage_prefix, list(_ASSORTED_TEXTS))

    def _run(self, prefix: str, texts: list[str]) -> Vectors:
        encoded = self._tokenizer.encode_batch([prefix + text for text in texts])
        mask = np.array([each.attention_mask for each in encoded], dtype=np.int64)
        ids = np.array([each.ids for each in encoded], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {each.name: inputs[each.name] for each in self._session.get_inputs()})[0]
        if output.ndim == 3:  # a vector for each token; some models do the pooling themselves
            output = pooled(output, mask, self._pooling)
        vectors: Vectors = (output / np.maximum(np.linalg.norm(output, axis=1, keepdims=True), 1e-9)).astype(np.float32)
        return vectors


def pooled(tokens: Vectors, mask: NDArray[np.int64], pooling: str) -> Vectors:
    """Make one vector, of any length, from each text's token vectors. `mask` is 0 for the padding at a text's end."""
    vectors: Vectors
    if pooling == "cls":
        vectors = tokens[:, 0]
    elif pooling == "lasttoken":
        vectors = tokens[np.arange(len(tokens)), mask.sum(axis=1) - 1]
    elif pooling == "max":
        vectors = np.where(mask[:, :, None], tokens, -np.inf).max(axis=1)
    else:
        vectors = (tokens * mask[:, :, None]).sum(axis=1)
    return vectors


_last_encoder = lru_cache(maxsize=1)(Encoder)


def load_encoder(name: str) -> Encoder:
    """Load a model, or reuse the last one if neither its name nor its pooling has changed."""
    model_file(name, *_WEIGHTS)  # first, so that a hub that is out of reach is not taken to have no pooling config
    return _last_encoder(name, pooling_of(name))
