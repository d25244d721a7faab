"""The reference MCP memory server's graph: its file, or what `read_graph` answers."""

from collections.abc import Iterable, Iterator

from goldenfish.importers import Item, Skip
from goldenfish.importers.source import Source, as_text, as_texts
from goldenfish.records.ids import short_hash
from goldenfish.records.values import Json
from goldenfish.text.jsonl import Line


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    for found in source.objects(lines, "entities", "relations"):
        if isinstance(found, Skip):
            yield found
            continue
        number, entry = found
        facts = _facts(entry)
        if not facts:
            yield source.skip(number, "neither an entity with something to say nor a whole relation")
        for fact in facts:
            # The graph has no ids: a statement is its own key.
            ref = f"mcp-memory:{short_hash(fact)}"
            yield source.item(number, {"kind": "fact", **fact, "source": "mcp-memory", "ref": ref})


def _facts(entry: Json) -> list[Json]:
    start, relation, end = (as_text(entry.get(key)) for key in ("from", "relationType", "to"))
    if start and relation and end:
        return [{"subject": start, "relation": relation, "object": end}]
    name, category = as_text(entry.get("name")), as_text(entry.get("entityType"))
    if not name:
        return []
    # An observation rarely names its entity ("Listens on 8080"), and a hit must make sense alone.
    facts: list[Json] = [
        {"text": f"{name}: {text}", "entities": [name]} for text in as_texts(entry.get("observations"))
    ]
    return [{"subject": name, "relation": "is_a", "object": category}, *facts] if category else facts
