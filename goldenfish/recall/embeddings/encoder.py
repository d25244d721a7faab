"""A sentence-embedding model, run with ONNX Runtime. Only the user's environment names it."""

import os
from functools import cached_property, lru_cache

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer, Truncation

from goldenfish.recall.embeddings.model_files import model_file, pooling_of
from goldenfish.records.ids import short_hash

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
