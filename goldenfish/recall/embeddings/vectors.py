"""Each record's vector, kept in the cache and pinned to the model that made it."""

import io
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from goldenfish.catalog.keys import DERIVED, ERASED, Selection
from goldenfish.errors import GoldenfishError
from goldenfish.recall.embeddings.encoder import Encoder, Vectors, load_encoder
from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import Record, Turn
from goldenfish.store import disk
from goldenfish.store.folder import Folder
from goldenfish.store.state import CACHE
from goldenfish.store.user_config import cache_for
from goldenfish.tank import Tank

_VECTORS = f"{CACHE}/vectors.npz"
_BATCH = 32
# A long first run is saved as it goes, so that an interruption loses little.
_SAVE_EVERY = 100 * _BATCH
_WORTH_REPORTING = 4 * _BATCH
# More than any of these models reads.
_MOST_CHARACTERS = 2000


def nearness(tank: Tank, model: str, query: str) -> dict[str, float]:
    """Measure how near each record is to the query in meaning: 0 is as near as an unrelated text, and 1 is the same.

    Bare cosines would not do, since they start near 0 for some models and near 0.7 for others.
    """
    encoder = load_encoder(model)
    ids, vectors = _vectors(tank, encoder)
    if not ids:
        return {}
    asked = encoder.encode([query[:_MOST_CHARACTERS]], as_query=True)[0]
    unrelated = encoder.unrelated_cosine(asked)
    scaled = (vectors @ asked - unrelated) / max(1 - unrelated, 1e-6)
    return dict(zip(ids, scaled.tolist(), strict=True))


def _vectors(tank: Tank, encoder: Encoder) -> tuple[list[str], Vectors]:
    """Return every record's id and vector. Only a text that the cache has not seen is embedded."""
    catalog = tank.everywhere
    laid_over = [(entry.id, entry.record.rev) for entry in catalog.overlay.entries.values()]
    followed = [
        (shelf.manifest.generation, shelf.manifest.pieces) for shelf in (*tank.followed_shelves, *tank.linked_shelves)
    ]
    state = short_hash([[shelf.origin.signatures() for shelf in tank.stored.shelves], laid_over, followed])
    saved = _load(tank, encoder)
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
            tank.caller.progress(f"Embedding: {start + len(batch):,} of {len(missing):,} records")
        if start and start % _SAVE_EVERY == 0:
            _save(tank, encoder, "unfinished", hashes, by_hash)
    return _save(tank, encoder, state, hashes, by_hash)


def _cache(tank: Tank) -> Folder:
    """Nothing that is made from another store's records is kept in the project."""
    return cache_for(tank.store.root, tank.caller.environment) if tank.linked_shelves else tank.store


def _load(tank: Tank, encoder: Encoder) -> dict[str, Any] | None:
    """Return the arrays that `_save` wrote, if this encoder made them."""
    with suppress(Exception):  # a cache that cannot be read, for whatever reason, is made again
        saved = np.load(io.BytesIO(_cache(tank).read(_VECTORS) or b""), allow_pickle=False)
        if saved["model"] == encoder.fingerprint:
            arrays = {name: saved[name] for name in ("state", "ids", "hashes", "vectors")}
            if len(arrays["ids"]) == len(arrays["hashes"]) == len(arrays["vectors"]):
                return arrays
    return None


def _save(
    tank: Tank, encoder: Encoder, state: str, hashes: Mapping[str, str], by_hash: Mapping[str, Vectors]
) -> tuple[list[str], Vectors]:
    """Cache the vectors that are ready, and return them as the next call will read them."""
    ids = [id for id in hashes if hashes[id] in by_hash]
    vectors = np.array([by_hash[hashes[id]] for id in ids], dtype=np.float16)
    data = io.BytesIO()
    np.savez(data, model=encoder.fingerprint, state=state, ids=ids, hashes=[hashes[id] for id in ids], vectors=vectors)
    with suppress(OSError, GoldenfishError):
        disk.replace(_cache(tank).path(_VECTORS), data.getvalue(), durable=False)
    return ids, vectors.astype(np.float32)


def _text(record: Record) -> str:
    speaker = f"{record.name}: " if isinstance(record, Turn) and record.name else ""
    return speaker + "\n".join(text[:_MOST_CHARACTERS] for _, text in record.parts())[:_MOST_CHARACTERS]
