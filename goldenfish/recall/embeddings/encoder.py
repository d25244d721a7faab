"""A sentence-embedding model, run with ONNX Runtime. Only the user's environment names it."""

import os
from contextlib import suppress

import numpy as np
import onnxruntime
import orjson
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer, Truncation

from goldenfish.records.ids import short_hash
from goldenfish.store import disk

Vectors = NDArray[np.float32]

_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
_MOST_TOKENS = 256


class Encoder:
    """`name` is a folder, or a model on the Hugging Face hub, with `tokenizer.json` and ONNX weights."""

    def __init__(self, name: str) -> None:
        weights = _model_file(name, *_WEIGHTS)
        status = os.stat(weights)
        self.fingerprint = short_hash([name, os.path.realpath(weights), status.st_size, status.st_mtime_ns])
        tokenizer = Tokenizer.from_file(_model_file(name, "tokenizer.json"))
        tokenizer.truncation = Truncation(max_length=_MOST_TOKENS)
        tokenizer.padding = Padding(pad_id=tokenizer.padding.pad_id if tokenizer.padding else 0)
        self._tokenizer = tokenizer.compile()
        self._session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])
        pooling = disk.read(os.path.join(name, _POOLING)) if os.path.isdir(name) else None
        self._takes_first_token = bool(pooling and orjson.loads(pooling).get("pooling_mode_cls_token"))
        # The E5 family was trained with these words before its inputs.
        self._prefixes = ("query: ", "passage: ") if "e5-" in os.path.basename(name.rstrip("/")).lower() else ("", "")

    def encode(self, texts: list[str], *, as_query: bool = False) -> Vectors:
        """One unit vector a text."""
        encoded = self._tokenizer.encode_batch([self._prefixes[not as_query] + text for text in texts])
        mask = np.array([each.attention_mask for each in encoded], dtype=np.int64)
        ids = np.array([each.ids for each in encoded], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {each.name: inputs[each.name] for each in self._session.get_inputs()})[0]
        if output.ndim == 3:
            output = output[:, 0] if self._takes_first_token else (output * mask[:, :, None]).sum(axis=1)
        vectors: Vectors = (output / np.maximum(np.linalg.norm(output, axis=1, keepdims=True), 1e-9)).astype(np.float32)
        return vectors


def _model_file(name: str, *candidates: str) -> str:
    """The first of the files that the model has. The hub is asked only for what is not on this machine."""
    if os.path.isdir(name):
        for candidate in candidates:
            if os.path.isfile(path := os.path.join(name, candidate)):
                return path
        raise FileNotFoundError(f"the folder has no {candidates[0]}")
    if os.path.isabs(name) or name.startswith("."):
        raise FileNotFoundError("there is no such folder")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    for candidate in candidates:
        if isinstance(cached := try_to_load_from_cache(name, candidate), str):
            return cached
    for candidate in candidates[:-1]:
        with suppress(EntryNotFoundError):
            return str(hf_hub_download(name, candidate))
    return str(hf_hub_download(name, candidates[-1]))
