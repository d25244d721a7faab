"""mulch's expertise files: one JSONL file a domain."""

from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import Field, model_validator

from goldenfish.core.records.ids import id_for_ref, short_hash
from goldenfish.core.records.values import Json
from goldenfish.core.text.jsonl import Line
from goldenfish.formats.items import Item, Skip, Successor
from goldenfish.formats.outside import LeftOut, NullAsEmpty, Outside, Retired, Several, Text, read_objects
from goldenfish.formats.source import STDIN, Source, as_text, paragraphs

_TITLE_LENGTH = 120
# From mulch's record schema.
_RECORD_BOOKKEEPING = """
    classification relates_to date archived_at archive_reason supersession_demoted_at anchor_decay_demoted_at
"""
# A partial success is neither.
_OUTCOMES = {"success": "worked", "failure": "failed"}


def read(lines: Iterable[Line], source: Source) -> Iterator[Item | Skip]:
    without_banner = (line for line in lines if not line.raw.startswith(b"#"))  # an archive starts with one
    return read_objects(without_banner, source, _model_for)


class _Evidence(Outside):
    bookkeeping = frozenset(["date", "issue", "bead", "seeds", "gh", "linear"])
    commit: Text = ""
    file: Several[Text] = Field(default_factory=list)


class _Record(Outside):
    """The fields that every type of record has."""

    bookkeeping = frozenset(_RECORD_BOOKKEEPING.split())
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
    evidence: Annotated[_Evidence, NullAsEmpty] = _Evidence()

    @model_validator(mode="before")
    @classmethod
    def _with_listed_outcome(cls, fields: Json) -> Json:
        """Early versions kept one `outcome` in place of a list."""
        if not isinstance(fields.get("outcome"), dict) or fields.get("outcomes"):
            return fields
        return {**fields, "outcome": None, "outcomes": fields["outcome"]}

    def own_fields(self) -> Json:
        """Return the kind of record that this becomes, with the fields of that kind."""
        raise NotImplementedError

    def items(self, line: int, source: Source) -> list[Item]:
        body = self._body(source)
        item = source.item(line, body)
        if self.supersedes and self.status != "draft":
            item = Successor(**vars(item), forerunners=[_ref_of_link(link) for link in self.supersedes])
        return [item, *(source.item(line, report) for report in self._feedback(body))]

    def _body(self, source: Source) -> Json:
        if self.status in ("archived", "deprecated"):
            raise Retired(f"{self.status} in mulch")
        own = self.own_fields()
        if not (own.get("title") or own.get("text")):
            raise LeftOut("a mulch record with no text")
        domain = "" if source.path == STDIN else source.stem
        folders = [folder.removeprefix("./").rstrip("/") for folder in self.dir_anchors]
        envelope = {
            "tags": [tag for tag in dict.fromkeys([domain.strip(), self.type, *self.tags]) if tag],
            "files": list(dict.fromkeys(self.files + self.evidence.file + folders)),
            "commit": self.evidence.commit,
            "author": self.owner,
            "created_at": self.recorded_at,
            "outcomes": self.outcomes,
            "source": "mulch",
            "ref": f"mulch:{domain}:{self.id or short_hash(own)}",
        }
        return own | envelope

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


def _ref_of_link(link: str) -> str:
    """A link is `domain:id`, or an id alone, which may lie in any domain."""
    return f"mulch:{link}" if ":" in link else f"mulch:*:{link}"


class _Failure(_Record):
    description: Text
    resolution: Text = ""

    def own_fields(self) -> Json:
        title = self.description.partition("\n")[0][:_TITLE_LENGTH]
        return {"kind": "fix", "title": title, "error": self.description, "solution": self.resolution}


class _Decision(_Record):
    title: Text
    rationale: Text = ""

    def own_fields(self) -> Json:
        return {"kind": "decision", "title": self.title, "decision": self.rationale}


class _Guide(_Record):
    name: Text
    description: Text = ""

    def own_fields(self) -> Json:
        return {"kind": "recipe", "title": self.name, "lesson": self.description}


class _Statement(_Record):
    """A convention, a pattern or a reference."""

    name: Text = ""
    description: Text = ""
    content: Text = ""

    def own_fields(self) -> Json:
        return {"kind": "fact", "text": paragraphs(self.name, self.description, self.content)}


class _Custom(_Record):
    """A type that a project declared for itself. Each of its text fields becomes a line of one fact."""

    def own_fields(self) -> Json:
        return {"kind": "fact", "text": "\n".join(f"{name}: {text}" for name, text in self._texts().items())}

    def unknown_fields(self) -> Iterator[str]:
        texts = self._texts()
        return (name for name in super().unknown_fields() if name not in texts)

    def _texts(self) -> dict[str, str]:
        fields = (self.model_extra or {}).items()
        return {name: value for name, value in fields if name != "classification" and isinstance(value, str) and value}


def _model_for(fields: Json) -> type[_Record]:
    """Choose by the record's type. One that lacks its title's field is read as a custom type, to keep its text."""
    match as_text(fields.get("type")).lower():
        case "failure" if as_text(fields.get("description")):
            return _Failure
        case "decision" if as_text(fields.get("title")):
            return _Decision
        case "guide" if as_text(fields.get("name")):
            return _Guide
        case "convention" | "pattern" | "reference":
            return _Statement
    return _Custom
