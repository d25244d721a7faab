"""Hybrid recall's nearness in meaning, by a sentence-embedding model that is run with ONNX Runtime.

Only the user's environment names a model, and nothing here is loaded without one. Its files are in a folder or on the
Hugging Face hub, which is asked only for what is not here yet.
"""

import io
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import orjson
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer, Truncation

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Record, Turn
from goldenfish.search.catalog import Catalog
from goldenfish.search.keys import DERIVED, ERASED, Selection
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.state import CACHE

Vectors = NDArray[np.float32]

_VECTORS = f"{CACHE}/vectors.npz"
_BATCH = 32
# A long first run is saved as it goes, so that an interruption loses little.
_SAVE_EVERY = 100 * _BATCH
_WORTH_REPORTING = 4 * _BATCH
# More than any of these models reads.
_MOST_CHARACTERS = 2000

_POOLING_CONFIG = "1_Pooling/config.json"
# The config's switches, and our names for them. Dividing by the root of the length gives the mean's direction.
_POOLING_SWITCHES = {"cls_token": "cls", "mean_tokens": "mean", "mean_sqrt_len_tokens": "mean", "max_tokens": "max"}
_POOLINGS = ("mean", "cls", "max", "lasttoken")
# Offline, or behind a mirror, "no such file" cannot be told from "not now". The hub is then left alone for a day.
_SECONDS_BETWEEN_TRIES = 24 * 3600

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


def nearness(
    catalog: Catalog, cache: Folder, model: str, query: str, progress: Callable[[str], None]
) -> dict[str, float]:
    """Measure how near each record is to the query in meaning: 0 is as near as an unrelated text, and 1 is the same.

    Bare cosines would not do, since they start near 0 for some models and near 0.7 for others.
    """
    _model_file(model, *_WEIGHTS)  # first, so that a hub that is out of reach is not taken to have no pooling config
    encoder = _last_encoder(model, pooling_of(model))
    ids, vectors = _vectors(catalog, cache, encoder, progress)
    if not ids:
        return {}
    asked = encoder.encode([query[:_MOST_CHARACTERS]], as_query=True)[0]
    # This is about 0.05 for MiniLM and 0.7 for E5. A store cannot show it, since it may hold only one record.
    unrelated = float(np.median(encoder.assorted @ asked))
    scaled = (vectors @ asked - unrelated) / max(1 - unrelated, 1e-6)
    return dict(zip(ids, scaled.tolist(), strict=True))


class Encoder:
    """`name` is a folder, or a model on the Hugging Face hub, with `tokenizer.json` and ONNX weights.

    Vectors can be compared only if they were made under one `fingerprint`.
    """

    def __init__(self, name: str, pooling: str) -> None:
        weights = _model_file(name, *_WEIGHTS)
        status = os.stat(weights)
        self.fingerprint = short_hash([name, os.path.realpath(weights), status.st_size, status.st_mtime_ns, pooling])
        tokenizer = Tokenizer.from_file(_model_file(name, "tokenizer.json"))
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

    @cached_property
    def assorted(self) -> Vectors:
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


_last_encoder = lru_cache(maxsize=1)(Encoder)


def _vectors(
    catalog: Catalog, cache: Folder, encoder: Encoder, progress: Callable[[str], None]
) -> tuple[list[str], Vectors]:
    """Return every record's id and vector. Only a text that the cache has not seen is embedded."""
    laid_over = [(entry.id, entry.record.rev) for entry in catalog.overlay.entries.values()]
    state = short_hash([laid_over, [(shard.manifest.records, shard.manifest.pieces) for shard in catalog.shards]])
    saved = _load(cache, encoder)
    if saved and saved["state"] == state:
        return saved["ids"].tolist(), saved["vectors"].astype(np.float32)
    by_hash = dict(zip(saved["hashes"].tolist(), saved["vectors"], strict=True)) if saved else {}
    texts = {entry.id: _text(entry.record) for entry in catalog.find(Selection(without=[ERASED, DERIVED]))}
    hashes = {id: short_hash(text) for id, text in texts.items()}
    # Texts of like length go together, so that little is spent on padding.
    missing = sorted((id for id in texts if hashes[id] not in by_hash), key=lambda id: len(texts[id]))
    for start in range(0, len(missing), _BATCH):
        batch = missing[start : start + _BATCH]
        by_hash.update(zip((hashes[id] for id in batch), encoder.encode([texts[id] for id in batch]), strict=True))
        if len(missing) >= _WORTH_REPORTING:
            progress(f"Embedding: {start + len(batch):,} of {len(missing):,} records")
        if start and start % _SAVE_EVERY == 0:
            _save(cache, encoder, "unfinished", hashes, by_hash)
    return _save(cache, encoder, state, hashes, by_hash)


def _load(cache: Folder, encoder: Encoder) -> dict[str, Any] | None:
    """Return the arrays that `_save` wrote, if this encoder made them."""
    with suppress(Exception):  # a cache that cannot be read, for whatever reason, is made again
        saved = np.load(io.BytesIO(cache.read(_VECTORS) or b""), allow_pickle=False)
        if saved["model"] == encoder.fingerprint:
            arrays = {name: saved[name] for name in ("state", "ids", "hashes", "vectors")}
            if len(arrays["ids"]) == len(arrays["hashes"]) == len(arrays["vectors"]):
                return arrays
    return None


def _save(
    cache: Folder, encoder: Encoder, state: str, hashes: Mapping[str, str], by_hash: Mapping[str, Vectors]
) -> tuple[list[str], Vectors]:
    """Cache the vectors that are ready, and return them as the next call will read them."""
    ids = [id for id in hashes if hashes[id] in by_hash]
    vectors = np.array([by_hash[hashes[id]] for id in ids], dtype=np.float16)
    data = io.BytesIO()
    np.savez(data, model=encoder.fingerprint, state=state, ids=ids, hashes=[hashes[id] for id in ids], vectors=vectors)
    with suppress(OSError, GoldenfishError):
        disk.replace(cache.path(_VECTORS), data.getvalue(), durable=False)
    return ids, vectors.astype(np.float32)


def _text(record: Record) -> str:
    speaker = f"{record.name}: " if isinstance(record, Turn) and record.name else ""
    return speaker + "\n".join(text[:_MOST_CHARACTERS] for _, text in record.parts())[:_MOST_CHARACTERS]


def _model_file(name: str, *candidates: str) -> str:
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
