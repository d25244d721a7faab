"""Mem0: what `get_all` returns, or a bare list of its items."""

from collections.abc import Iterable, Iterator

from goldenfish.importers import Item, Skip
from goldenfish.importers.source import Source, as_object, as_text, as_texts
from goldenfish.records.ids import short_hash
from goldenfish.records.values import Json
from goldenfish.text.jsonl import Line

_OWNER_FIELDS = ("user_id", "agent_id", "app_id", "run_id", "actor_id")


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    for found in source.objects(lines, "results"):
        if isinstance(found, Skip):
            yield found
        elif as_text(found[1].get("memory")):
            yield source.item(found[0], _fact(found[1]))
        else:
            yield source.skip(found[0], "a Mem0 item with no `memory` text")


def _fact(memory: Json) -> Json:
    text = as_text(memory["memory"])
    owners = {name: as_text(memory[name]) for name in _OWNER_FIELDS if memory.get(name)}
    return {
        "kind": "fact",
        "text": text,
        "tags": as_texts(memory.get("categories")),
        # Mem0's sentences leave their subject out: "Prefers tabs".
        "entities": as_texts(memory.get("user_id")),
        "created_at": as_text(memory.get("created_at")),
        "valid_until": as_text(memory.get("expiration_date")),
        "metadata": {**as_object(memory.get("metadata")), **owners},
        "source": "mem0",
        "ref": f"mem0:{as_text(memory.get('id')) or short_hash([text, owners])}",
    }
