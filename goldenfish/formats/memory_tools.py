"""Other memory tools' records: Mem0's, the reference MCP memory server's and mulch's."""

from collections.abc import Iterable, Iterator
from itertools import chain

from pydantic import Field, model_validator

from goldenfish.core.records.ids import id_for_ref, short_hash
from goldenfish.core.records.values import Json
from goldenfish.core.text.jsonl import Line
from goldenfish.formats import as_text
from goldenfish.formats.outside import Inner, Outside, Several, Text, read_objects
from goldenfish.formats.source import STDIN, Item, Skip, Source, paragraphs

_OWNER_FIELDS = ("user_id", "agent_id", "app_id", "run_id", "actor_id")

_SAYS_NOTHING = "neither an entity with something to say nor a whole relation"

# For each type of record: its kind here, and for each of our fields those of mulch that fill it.
_STATEMENT = ("fact", {"text": ["name", "description", "content"]})
_MULCH_TYPES = {
    "failure": ("fix", {"title": ["description"], "error": ["description"], "solution": ["resolution"]}),
    "decision": ("decision", {"title": ["title"], "decision": ["rationale"]}),
    "guide": ("recipe", {"title": ["name"], "lesson": ["description"]}),
    **dict.fromkeys(("convention", "pattern", "reference"), _STATEMENT),
}
_TITLE_LENGTH = 120
# A partial success is neither.
_OUTCOMES = {"success": "worked", "failure": "failed"}


def read_mem0(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    """Read what `get_all` returns, or a bare list of its items."""
    return read_objects(lines, source, lambda _: _Mem0Item, "results")


class _Mem0Item(Outside):
    # From Mem0's Python and TypeScript clients. `structured_attributes` only spells out the date.
    bookkeeping = "hash score updated_at role attributed_to event memory_type owner structured_attributes"
    id: Text = ""
    memory: Text = ""
    categories: Several[Text] = Field(default_factory=list)
    metadata: Inner[Json] = Field(default_factory=dict)
    created_at: Text = ""
    expiration_date: Text = ""
    user_id: Text = ""
    agent_id: Text = ""
    app_id: Text = ""
    run_id: Text = ""
    actor_id: Text = ""

    def items(self, line: int, source: Source) -> Iterator[Item | Skip]:
        if not self.memory:
            yield source.skip(line, "a Mem0 item with no `memory` text")
            return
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
        yield source.item(line, fact)


def read_graph(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    """Read the MCP server's file, or what its `read_graph` answers."""
    # `read_graph` leaves `type` out, so the fields decide.
    return read_objects(
        lines, source, lambda fields: _Relation if fields.get("relationType") else _Entity, "entities", "relations"
    )


def _fact(statement: Json) -> Json:
    # The graph has no ids: a statement is its own key.
    return {"kind": "fact", **statement, "source": "mcp-memory", "ref": f"mcp-memory:{short_hash(statement)}"}


class _Relation(Outside):
    bookkeeping = "type"
    start: Text = Field("", alias="from")
    relation: Text = Field("", alias="relationType")
    end: Text = Field("", alias="to")

    def items(self, line: int, source: Source) -> Iterator[Item | Skip]:
        if self.start and self.relation and self.end:
            yield source.item(line, _fact({"subject": self.start, "relation": self.relation, "object": self.end}))
        else:
            yield source.skip(line, _SAYS_NOTHING)


class _Entity(Outside):
    bookkeeping = "type"
    name: Text = ""
    category: Text = Field("", alias="entityType")
    observations: Several[Text] = Field(default_factory=list)

    def items(self, line: int, source: Source) -> Iterator[Item | Skip]:
        if not self.name or not (self.category or self.observations):
            yield source.skip(line, _SAYS_NOTHING)
            return
        if self.category:
            yield source.item(line, _fact({"subject": self.name, "relation": "is_a", "object": self.category}))
        for text in self.observations:  # one rarely names its entity ("Listens on 8080"), and a hit must stand alone
            yield source.item(line, _fact({"text": f"{self.name}: {text}", "entities": [self.name]}))


def read_mulch(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    """Read one domain's file of expertise."""
    without_banner = (line for line in lines if not line.raw.startswith(b"#"))  # an archive starts with one
    return read_objects(without_banner, source, lambda _: _MulchRecord)


class _Evidence(Outside):
    bookkeeping = "date issue bead seeds gh linear"
    commit: Text = ""
    file: Several[Text] = Field(default_factory=list)


class _MulchRecord(Outside):
    """The fields that every type of record has. `_MULCH_TYPES` names the others."""

    # From mulch's record schema.
    bookkeeping = """
        classification relates_to date archived_at archive_reason supersession_demoted_at anchor_decay_demoted_at
    """
    id: Text = ""
    type: Text = ""
    status: Text = ""
    owner: Text = ""
    recorded_at: Text = ""
    tags: Several[Text] = Field(default_factory=list)
    files: Several[Text] = Field(default_factory=list)
    dir_anchors: Several[Text] = Field(default_factory=list)
    supersedes: Several[Text] = Field(default_factory=list)
    outcomes: Several[Json] = Field(default_factory=list)
    evidence: Inner[_Evidence] = _Evidence()

    @model_validator(mode="before")
    @classmethod
    def _with_listed_outcome(cls, fields: Json) -> Json:
        """Early versions kept one `outcome` in place of a list."""
        if not isinstance(fields.get("outcome"), dict) or fields.get("outcomes"):
            return fields
        return {**fields, "outcome": None, "outcomes": fields["outcome"]}

    def _own_fields(self) -> tuple[Json, Json]:
        """Give the kind of record that this becomes with the fields of that kind, and mulch's that filled them."""
        given = self.model_extra or {}
        kind, sources = _MULCH_TYPES.get(self.type.lower(), ("", {}))
        own = {field: paragraphs(*(as_text(given.get(name)) for name in names)) for field, names in sources.items()}
        if kind == "fix":
            own["title"] = own["title"].partition("\n")[0][:_TITLE_LENGTH]
        if kind == "fact" or own.get("title"):
            return {"kind": kind, **own}, {name: given.get(name) for name in chain(*sources.values())}
        # A type that a project declared for itself, or a record without its title. Each text becomes a line of a fact.
        texts = {name: text for name, text in given.items() if isinstance(text, str) and name != "classification"}
        return {"kind": "fact", "text": "\n".join(f"{name}: {text}" for name, text in texts.items() if text)}, texts

    def unknown_fields(self) -> Iterator[str]:
        _, used = self._own_fields()
        return (name for name in super().unknown_fields() if name not in used)

    def items(self, line: int, source: Source) -> Iterator[Item | Skip]:
        own, used = self._own_fields()
        if wrong := next((name for name in used if isinstance(used[name], list | dict | bool)), None):
            yield source.skip(line, f"{wrong}: must be text, not {used[wrong]!r:.40}")
        elif self.status in ("archived", "deprecated"):
            yield source.passed_over(f"{self.status} in mulch", line)
        elif not (own.get("title") or own.get("text")):
            yield source.skip(line, "a mulch record with no text")
        else:
            # A link is `domain:id`, or an id alone, which may lie in any domain.
            replaced = [f"mulch:{link}" if ":" in link else f"mulch:*:{link}" for link in self.supersedes]
            body = own | self._envelope(own, source)
            yield source.item(line, body, [] if self.status == "draft" else replaced)
            yield from (source.item(line, report) for report in self._feedback(body))

    def _envelope(self, own: Json, source: Source) -> Json:
        domain = "" if source.path == STDIN else source.stem
        folders = [folder.removeprefix("./").rstrip("/") for folder in self.dir_anchors]
        return {
            "tags": [tag for tag in dict.fromkeys([domain.strip(), self.type, *self.tags]) if tag],
            "files": list(dict.fromkeys(self.files + self.evidence.file + folders)),
            "commit": self.evidence.commit,
            "author": self.owner,
            "created_at": self.recorded_at,
            "outcomes": self.outcomes,
            "source": "mulch",
            "ref": f"mulch:{domain}:{self.id or short_hash(own)}",
        }

    def _feedback(self, record: Json) -> Iterator[Json]:
        """Turn each success and failure into feedback on the record. mulch only appends them, so they are numbered."""
        for number, outcome in enumerate(record["outcomes"], 1):
            if verdict := _OUTCOMES.get(as_text(outcome.get("status")).lower()):
                yield {
                    "kind": "feedback",
                    "target": id_for_ref(record["kind"], record["ref"]),
                    "outcome": verdict,
                    "note": paragraphs(as_text(outcome.get("notes")), as_text(outcome.get("test_results"))),
                    "author": as_text(outcome.get("agent")),
                    "created_at": as_text(outcome.get("recorded_at")) or record["created_at"],
                    "source": "mulch",
                    "ref": f"{record['ref']}:outcome:{number}",
                }
