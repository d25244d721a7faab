"""Each record's vector, kept in the cache and pinned to the model that made it."""

import io
import sys
from contextlib import suppress
from functools import lru_cache

import numpy as np

from goldenfish.catalog.keys import DERIVED, ERASED, Selection
from goldenfish.errors import GoldenfishError
from goldenfish.recall.embeddings.encoder import Encoder, Vectors
from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import Record, Turn
from goldenfish.store import disk
from goldenfish.store.folder import CACHE
from goldenfish.tank import Tank

_VECTORS = f"{CACHE}/vectors.npz"
_BATCH = 32
_SAVE_EVERY = 100 * _BATCH
_WORTH_REPORTING = 4 * _BATCH
# More than any of these models reads.
_MOST_CHARACTERS = 2000

load_encoder = lru_cache(maxsize=1)(Encoder)


def cosines(tank: Tank, model: str, query: str) -> dict[str, float]:
    """How near each record is to the query in meaning."""
    encoder = load_encoder(model)
    ids, vectors = _vectors(tank, encoder)
    return (
        dict(zip(ids, (vectors @ encoder.encode([query[:_MOST_CHARACTERS]], as_query=True)[0]).tolist(), strict=True))
        if ids
        else {}
    )


def _vectors(tank: Tank, encoder: Encoder) -> tuple[list[str], Vectors]:
    catalog = tank.everywhere
    laid_over = [(entry.id, entry.record.rev) for entry in catalog.overlay.entries.values()]
    state = short_hash([tank.store.record_files(), laid_over])
    known: dict[str, Vectors] = {}
    with suppress(Exception):  # a cache that cannot be read, for whatever reason, is made again
        saved = np.load(io.BytesIO(tank.store.read(_VECTORS) or b""), allow_pickle=False)
        if saved["model"] == encoder.fingerprint:
            if saved["state"] == state:
                return saved["ids"].tolist(), saved["vectors"].astype(np.float32)
            known = dict(zip(saved["hashes"].tolist(), saved["vectors"], strict=True))
    entries = catalog.find(Selection(without=[ERASED, DERIVED]))
    texts = {entry.id: _text(entry.record) for entry in entries}
    hashes = {id: short_hash(text) for id, text in texts.items()}

    def save(state: str) -> tuple[list[str], Vectors]:
        ids = [id for id in hashes if hashes[id] in known]
        vectors = np.array([known[hashes[id]] for id in ids], dtype=np.float16)
        data = io.BytesIO()
        np.savez(
            data, model=encoder.fingerprint, state=state, ids=ids, hashes=[hashes[id] for id in ids], vectors=vectors
        )
        with suppress(OSError, GoldenfishError):
            disk.replace(tank.store.path(_VECTORS), data.getvalue(), durable=False)
        return ids, vectors.astype(np.float32)

    # Texts of like length go together, so that little is spent on padding.
    missing = sorted((id for id in texts if hashes[id] not in known), key=lambda id: len(texts[id]))
    for start in range(0, len(missing), _BATCH):
        batch = missing[start : start + _BATCH]
        known.update(zip((hashes[id] for id in batch), encoder.encode([texts[id] for id in batch]), strict=True))
        _report(start + len(batch), len(missing))
        if start and start % _SAVE_EVERY == 0:
            save("unfinished")
    return save(state)


def _text(record: Record) -> str:
    speaker = f"{record.name}: " if isinstance(record, Turn) and record.name else ""
    return speaker + "\n".join(text[:_MOST_CHARACTERS] for _, text in record.parts())[:_MOST_CHARACTERS]


def _report(done: int, total: int) -> None:
    if total >= _WORTH_REPORTING and (sys.stderr.isatty() or done == total or done % _SAVE_EVERY == 0):
        print(
            f"Embedding: {done:,} of {total:,} records",
            end="\r" if sys.stderr.isatty() and done < total else "\n",
            file=sys.stderr,
        )
