"""The reference MCP memory server's graph: its file, or what `read_graph` answers."""

from collections.abc import Iterable, Iterator

from pydantic import Field

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.values import Json
from goldenfish.core.text.jsonl import Line
from goldenfish.formats.items import Item, Skip
from goldenfish.formats.outside import LeftOut, Outside, Several, Text, read_objects
from goldenfish.formats.source import Source

_SAYS_NOTHING = "neither an entity with something to say nor a whole relation"


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    return read_objects(lines, source, _model_for, ("entities", "relations"))


def _model_for(fields: Json) -> type[Outside]:
    """Choose by the fields, since `read_graph` leaves `type` out."""
    return _Relation if fields.get("relationType") else _Entity


def _fact(statement: Json) -> Json:
    # The graph has no ids: a statement is its own key.
    return {"kind": "fact", **statement, "source": "mcp-memory", "ref": f"mcp-memory:{short_hash(statement)}"}


class _Relation(Outside):
    bookkeeping = frozenset(["type"])
    start: Text = Field("", alias="from")
    relation: Text = Field("", alias="relationType")
    end: Text = Field("", alias="to")

    def bodies(self, source: Source) -> list[Json]:
        if not (self.start and self.relation and self.end):
            raise LeftOut(_SAYS_NOTHING)
        return [_fact({"subject": self.start, "relation": self.relation, "object": self.end})]


class _Entity(Outside):
    bookkeeping = frozenset(["type"])
    name: Text = ""
    category: Text = Field("", alias="entityType")
    observations: Several[Text] = Field(default_factory=list)

    def bodies(self, source: Source) -> list[Json]:
        if not self.name or not (self.category or self.observations):
            raise LeftOut(_SAYS_NOTHING)
        # An observation rarely names its entity ("Listens on 8080"), and a hit must make sense alone.
        facts = [_fact({"text": f"{self.name}: {text}", "entities": [self.name]}) for text in self.observations]
        if self.category:
            facts.insert(0, _fact({"subject": self.name, "relation": "is_a", "object": self.category}))
        return facts
