"""Hybrid recall: nearness in meaning as one more signal. Nothing here is loaded unless a model is named."""

import io
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Record, Turn
from goldenfish.search.catalog import Catalog
from goldenfish.search.keys import DERIVED, ERASED, Selection
from goldenfish.search.ranking.encoder import Encoder, Vectors, load_encoder
from goldenfish.search.ranking.signals import Scored
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.state import CACHE

# Its weight beside BM25's 1. On LoCoMo, more than this lets near misses crowd out exact words.
_MEANING = 0.25
_NEAREST = 40
# With no word in common, a record that is further than this is no hit, however near it is beside the rest.
# That is a cosine of about 0.2 for MiniLM, and of about 0.76 for E5.
_LEAST_NEARNESS = 0.18

_VECTORS = f"{CACHE}/vectors.npz"
_BATCH = 32
# A long first run is saved as it goes, so that an interruption loses little.
_SAVE_EVERY = 100 * _BATCH
_WORTH_REPORTING = 4 * _BATCH
# More than any of these models reads.
_MOST_CHARACTERS = 2000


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


def nearness(
    catalog: Catalog, cache: Folder, model: str, query: str, progress: Callable[[str], None]
) -> dict[str, float]:
    """Measure how near each record is to the query in meaning: 0 is as near as an unrelated text, and 1 is the same.

    Bare cosines would not do, since they start near 0 for some models and near 0.7 for others.
    """
    encoder = load_encoder(model)
    ids, vectors = _vectors(catalog, cache, encoder, progress)
    if not ids:
        return {}
    asked = encoder.encode([query[:_MOST_CHARACTERS]], as_query=True)[0]
    unrelated = encoder.unrelated_cosine(asked)
    scaled = (vectors @ asked - unrelated) / max(1 - unrelated, 1e-6)
    return dict(zip(ids, scaled.tolist(), strict=True))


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
