"""Mem0: what `get_all` returns, or a bare list of its items."""

from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import Field

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.values import Json
from goldenfish.core.text.jsonl import Line
from goldenfish.formats.items import Item, Skip
from goldenfish.formats.outside import LeftOut, NullAsEmpty, Outside, Several, Text, read_objects
from goldenfish.formats.source import Source

_OWNER_FIELDS = ("user_id", "agent_id", "app_id", "run_id", "actor_id")
# From Mem0's Python and TypeScript clients. `structured_attributes` only spells out the date.
_ITEM_BOOKKEEPING = "hash score updated_at role attributed_to event memory_type owner structured_attributes"
_PAGING = frozenset(["count", "next", "previous"])


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    return read_objects(lines, source, lambda _: _Memory, ("results",), _PAGING)


class _Memory(Outside):
    bookkeeping = frozenset(_ITEM_BOOKKEEPING.split())
    id: Text = ""
    memory: Text = ""
    categories: Several[Text] = Field(default_factory=list)
    metadata: Annotated[Json, NullAsEmpty] = Field(default_factory=dict)
    created_at: Text = ""
    expiration_date: Text = ""
    user_id: Text = ""
    agent_id: Text = ""
    app_id: Text = ""
    run_id: Text = ""
    actor_id: Text = ""

    def bodies(self, source: Source) -> list[Json]:
        if not self.memory:
            raise LeftOut("a Mem0 item with no `memory` text")
        owners = {name: owner for name in _OWNER_FIELDS if (owner := getattr(self, name))}
        fact = {
            "kind": "fact",
            "text": self.memory,
            "tags": self.categories,
            # Mem0's sentences leave their subject out: "Prefers tabs".
            "entities": [self.user_id] if self.user_id else [],
            "created_at": self.created_at,
            "valid_until": self.expiration_date,
            "metadata": self.metadata | owners,
            "source": "mem0",
            "ref": f"mem0:{self.id or short_hash([self.memory, owners])}",
        }
        return [fact]
