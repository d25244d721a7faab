"""Hybrid recall: nearness in meaning as one more signal. Nothing here is loaded unless a model is named."""

import os
from collections.abc import Callable

from goldenfish.recall.signals import Scored
from goldenfish.tank import Tank

# Its weight beside BM25's 1. On LoCoMo, more than this lets near misses crowd out exact words.
_MEANING = 0.25
_NEAREST = 40
# With no word in common, a record that is further than this is no hit, however near it is beside the rest.
# That is a cosine of about 0.2 for MiniLM, and of about 0.76 for E5.
_LEAST_NEARNESS = 0.18
_LONGEST_CAUSE = 200


def similarities(tank: Tank, query: str) -> dict[str, float] | None:
    """Return each record's nearness to the query, or None, with a warning, where the model cannot be used."""
    model = os.path.expanduser(tank.caller.environment["GOLDENFISH_EMBEDDINGS"])
    try:
        from goldenfish.recall.embeddings.vectors import nearness

        return nearness(tank, model, query)
    except ImportError:
        tank.warn("GOLDENFISH_EMBEDDINGS is set, but the `semantic` extra is not installed, so recall is lexical")
    except Exception as error:  # the hub, the tokenizer and the runtime share no narrower class
        cause = str(error).strip().partition("\n")[0][:_LONGEST_CAUSE]
        tank.warn(f"the embeddings model {model} cannot be used ({cause}), so recall is lexical")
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
