"""mulch's expertise files: one JSONL file a domain."""

from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import Field

from goldenfish.importers import Item, Skip
from goldenfish.importers.outside import LeftOut, NullAsEmpty, Outside, Several, Text, read_objects
from goldenfish.importers.source import STDIN, Source, as_text, paragraphs
from goldenfish.records.ids import short_hash
from goldenfish.records.values import Json
from goldenfish.text.jsonl import Line

_TITLE_LENGTH = 120
# From mulch's record schema.
_RECORD_BOOKKEEPING = """
    classification relates_to supersedes dir_anchors date archived_at archive_reason supersession_demoted_at
    anchor_decay_demoted_at
"""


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
    outcomes: Several[Json] = Field(default_factory=list)
    evidence: Annotated[_Evidence, NullAsEmpty] = _Evidence()

    def own_fields(self) -> Json:
        """Return the kind of record that this becomes, with the fields of that kind."""
        raise NotImplementedError

    def bodies(self, source: Source) -> list[Json]:
        if self.status in ("archived", "deprecated"):
            raise LeftOut(f"{self.status} in mulch")
        own = self.own_fields()
        if not (own.get("title") or own.get("text")):
            raise LeftOut("a mulch record with no text")
        domain = "" if source.path == STDIN else source.stem
        envelope = {
            "tags": [tag for tag in dict.fromkeys([domain.strip(), self.type, *self.tags]) if tag],
            "files": list(dict.fromkeys(self.files + self.evidence.file)),
            "commit": self.evidence.commit,
            "author": self.owner,
            "created_at": self.recorded_at,
            "outcomes": self.outcomes,
            "source": "mulch",
            "ref": f"mulch:{domain}:{self.id or short_hash(own)}",
        }
        return [own | envelope]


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
