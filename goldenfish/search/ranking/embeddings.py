"""Hybrid recall: nearness in meaning as one more signal. Nothing here is loaded unless a model is named."""

import io
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Record, Turn
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.keys import DERIVED, ERASED, Selection
from goldenfish.search.ranking.encoder import Encoder, Vectors, load_encoder
from goldenfish.search.ranking.signals import Scored
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.state import CACHE
from goldenfish.store.user_config import cache_for

# Its weight beside BM25's 1. On LoCoMo, more than this lets near misses crowd out exact words.
_MEANING = 0.25
_NEAREST = 40
# With no word in common, a record that is further than this is no hit, however near it is beside the rest.
# That is a cosine of about 0.2 for MiniLM, and of about 0.76 for E5.
_LEAST_NEARNESS = 0.18
_LONGEST_CAUSE = 200


def similarities(workspace: Workspace, query: str) -> dict[str, float] | None:
    """Return each record's nearness to the query, or None, with a warning, where the model cannot be used."""
    model = os.path.expanduser(workspace.caller.environment["GOLDENFISH_EMBEDDINGS"])
    try:
        return nearness(workspace, model, query)
    except ImportError:
        workspace.warn("GOLDENFISH_EMBEDDINGS is set, but the `semantic` extra is not installed, so recall is lexical")
    except Exception as error:  # the hub, the tokenizer and the runtime share no narrower class
        cause = str(error).strip().partition("\n")[0][:_LONGEST_CAUSE]
        workspace.warn(f"the embeddings model {model} cannot be used ({cause}), so recall is lexical")
    return None


def fuse(hits: dict[str, Scored], similar: dict[str, float], fetch: Callable[[list[str]], list[Scored]]) -> None:
    """Add the nearest records to the hits, and give every hit its `meaning`."""
    ranked = sorted(similar, key=similar.__getitem__, reverse=True)
    nearest = [id for id in ranked[:_NEAREST] if id not in hits and similar[id] >= _LEAST_NEARNESS]
    hits |= {hit.entry.id: hit for hit in fetch(nearest)}
    # The signal runs from an ordinary record to the nearest. A small store has no ordinary record to go by.
    best = similar[ranked[0]]
    median, least = similar[ranked[len(ranked) // 2]], similar[ranked[-1]]
    ordinary = median if len(ranked) > _NEAREST else min(0.0, least)
    for id, hit in hits.items():
        meaning = _MEANING * max(0.0, similar.get(id, ordinary) - ordinary) / max(best - ordinary, 1e-6)
        hit.parts["meaning"] = meaning
        hit.nearness = max(0.0, similar.get(id, 0.0))
        # It is lent to neighbouring turns as a term's score is. No real term holds a space.
        hit.by_term[" meaning"] = meaning


# Each record's vector, kept in the cache and pinned to the model that made it.


_VECTORS = f"{CACHE}/vectors.npz"
_BATCH = 32
# A long first run is saved as it goes, so that an interruption loses little.
_SAVE_EVERY = 100 * _BATCH
_WORTH_REPORTING = 4 * _BATCH
# More than any of these models reads.
_MOST_CHARACTERS = 2000


def nearness(workspace: Workspace, model: str, query: str) -> dict[str, float]:
    """Measure how near each record is to the query in meaning: 0 is as near as an unrelated text, and 1 is the same.

    Bare cosines would not do, since they start near 0 for some models and near 0.7 for others.
    """
    encoder = load_encoder(model)
    ids, vectors = _vectors(workspace, encoder)
    if not ids:
        return {}
    asked = encoder.encode([query[:_MOST_CHARACTERS]], as_query=True)[0]
    unrelated = encoder.unrelated_cosine(asked)
    scaled = (vectors @ asked - unrelated) / max(1 - unrelated, 1e-6)
    return dict(zip(ids, scaled.tolist(), strict=True))


def _vectors(workspace: Workspace, encoder: Encoder) -> tuple[list[str], Vectors]:
    """Return every record's id and vector. Only a text that the cache has not seen is embedded."""
    catalog = workspace.everywhere
    laid_over = [(entry.id, entry.record.rev) for entry in catalog.overlay.entries.values()]
    followed = [
        (shard.manifest.generation, shard.manifest.pieces)
        for shard in (*workspace.followed_shards, *workspace.linked_shards)
    ]
    state = short_hash([[shard.origin.signatures() for shard in workspace.stored.shards], laid_over, followed])
    saved = _load(workspace, encoder)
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
            workspace.caller.progress(f"Embedding: {start + len(batch):,} of {len(missing):,} records")
        if start and start % _SAVE_EVERY == 0:
            _save(workspace, encoder, "unfinished", hashes, by_hash)
    return _save(workspace, encoder, state, hashes, by_hash)


def _cache(workspace: Workspace) -> Folder:
    """Nothing that is made from another store's records is kept in the project."""
    return cache_for(workspace.store.root, workspace.caller.environment) if workspace.linked_shards else workspace.store


def _load(workspace: Workspace, encoder: Encoder) -> dict[str, Any] | None:
    """Return the arrays that `_save` wrote, if this encoder made them."""
    with suppress(Exception):  # a cache that cannot be read, for whatever reason, is made again
        saved = np.load(io.BytesIO(_cache(workspace).read(_VECTORS) or b""), allow_pickle=False)
        if saved["model"] == encoder.fingerprint:
            arrays = {name: saved[name] for name in ("state", "ids", "hashes", "vectors")}
            if len(arrays["ids"]) == len(arrays["hashes"]) == len(arrays["vectors"]):
                return arrays
    return None


def _save(
    workspace: Workspace, encoder: Encoder, state: str, hashes: Mapping[str, str], by_hash: Mapping[str, Vectors]
) -> tuple[list[str], Vectors]:
    """Cache the vectors that are ready, and return them as the next call will read them."""
    ids = [id for id in hashes if hashes[id] in by_hash]
    vectors = np.array([by_hash[hashes[id]] for id in ids], dtype=np.float16)
    data = io.BytesIO()
    np.savez(data, model=encoder.fingerprint, state=state, ids=ids, hashes=[hashes[id] for id in ids], vectors=vectors)
    with suppress(OSError, GoldenfishError):
        disk.replace(_cache(workspace).path(_VECTORS), data.getvalue(), durable=False)
    return ids, vectors.astype(np.float32)


def _text(record: Record) -> str:
    speaker = f"{record.name}: " if isinstance(record, Turn) and record.name else ""
    return speaker + "\n".join(text[:_MOST_CHARACTERS] for _, text in record.parts())[:_MOST_CHARACTERS]
