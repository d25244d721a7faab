"""Exact look-ups. Each record has keys such as `kind:fix` or `tag:ci`, and a `Selection` asks for them."""

from dataclasses import field
from unicodedata import normalize

from goldenfish.catalog.entry import Entry
from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import (
    KNOWLEDGE,
    Fact,
    Feedback,
    Note,
    Page,
    Record,
    Scope,
    Snapshot,
    Summary,
    Task,
    Turn,
    is_ended_task,
)
from goldenfish.records.revisions import content_key
from goldenfish.records.time import seconds
from goldenfish.records.values import Value
from goldenfish.text.analyzer import analyze

ERASED = "erased"
# No longer valid, whatever the clock says.
GONE = "gone"
# It only points at other records, or repeats them.
DERIVED = "derived"
PINNED = "pinned"
REVISED = "revised"
RIVALS = "rivals"

_LONGEST_KEY = 200
_LONGEST_CLAIM = 200
NEGATIONS = frozenset(
    ("not", "no", "never", "cannot", "cant", "dont", "doesnt", "isnt", "arent", "wont", "didnt", "wasnt")
)
_AUXILIARIES = frozenset(("do", "doe", "did", "is", "are", "was", "can", "will"))


class Selection(Value):
    """Records that have a key from every group in `having` and none from `without`, created within the range."""

    having: list[list[str]] = field(default_factory=list)
    without: list[str] = field(default_factory=lambda: [ERASED])
    since: float | None = None
    until: float | None = None

    def holds(self, keys: set[str], entry: Entry) -> bool:
        if not keys.isdisjoint(self.without) or any(map(keys.isdisjoint, self.having)):
            return False
        if self.since is not None and seconds(entry.record.created_at) < self.since:
            return False
        return self.until is None or seconds(entry.record.created_at) <= self.until


def key(name: str, value: object) -> str:
    text = f"{name}:{value}"
    return text if len(text) <= _LONGEST_KEY else f"{name}#{short_hash(text)}"


def folded(name: str) -> str:
    """The form in which two spellings of a name are equal."""
    return " ".join(normalize("NFKC", name).casefold().split())


def relation_name(relation: str | None) -> str:
    return folded(relation).replace(" ", "_").replace("-", "_") if relation else ""


def turn_key(session: str | None, seq: int) -> str:
    return key("turn", f"{seq}:{session}")


def triple_key(subject: str, relation: str | None) -> str:
    return key("claim", f"{folded(subject)}\n{relation_name(relation)}")


def claim_key(entry: Entry) -> str | None:
    """Shared by facts that may contradict: one subject and relation, or one short text but for a negation."""
    fact = entry.record
    if not isinstance(fact, Fact):
        return None
    if fact.subject:
        return triple_key(fact.subject, fact.relation)
    if len(fact.text or "") > _LONGEST_CLAIM:
        return None
    terms = analyze(fact.text or "") if fact.tags or fact.entities or fact.files else entry.terms[1]
    return key("claim", " ".join(t for t in terms.split() if t not in NEGATIONS and t not in _AUXILIARIES))


def keys_of(entry: Entry) -> set[str]:
    keys = {key("path", revision.path) for revision in entry.revisions}
    if entry.is_erased:
        return keys | {ERASED}
    record = entry.record
    keys.update((key("kind", record.kind), key("layer", entry.layer), *_own_keys(record)))
    for tag in record.tags:
        keys.add(key("tag", folded(tag)))
    for name in record.entities:
        keys.add(key("entity", folded(name)))
    for file in record.files:
        keys.update(key("file", path) for path in (*with_parents(file_path(file)), "."))
    if record.scope:
        keys.update(key("scope", scope) for scope in with_parents(record.scope))
    if record.ref:
        keys.add(key("ref", record.ref))
    if claim := claim_key(entry):
        keys.add(claim)
    if isinstance(record, Page | Scope | Feedback) or (isinstance(record, Summary) and record.generated):
        keys.add(DERIVED)
    if isinstance(record, Summary):
        keys.update(key("repeats", id) for each in entry.revisions for id in getattr(each.record, "sources", ()))
    if record.pinned:
        keys.add(PINNED)
    if len(entry.revisions) > 1:
        keys.add(REVISED)
    if len(entry.heads) > 1:
        keys.add(RIVALS)
    if record.forgotten_at or is_ended_task(record):
        keys.add(GONE)
    return keys


def _own_keys(record: Record) -> list[str]:
    if record.kind in KNOWLEDGE:
        keys = [key("content", content_key(record))]
        if isinstance(record, Fact) and record.subject:
            roles = ("entity", "alias") if relation_name(record.relation) == "alias" else ("entity",)
            keys += [key(role, folded(name or "")) for name in (record.subject, record.object) for role in roles]
        return keys
    match record:
        case Turn():
            return [key("session", record.session), turn_key(record.session, record.seq or 0), key("page", record.page)]
        case Page():
            return [key("session", record.session)]
        case Task(parent=str()):
            return [key("parent", record.parent)]
        case Feedback():
            return [key("target", record.target)]
        case Note():
            return [key("type", record.type)]
        case Scope():
            return [key("type", record.type), key("name", record.name)]
        case Snapshot():
            return [key("agent", record.agent), *(key("holds", id) for id in record.task_ids)]
    return []


def with_parents(name: str) -> list[str]:
    """`a/b/c`, `a/b` and `a`."""
    parts = name.split("/", 64)
    return ["/".join(parts[:end]) for end in range(len(parts), 0, -1)]


def file_path(place: str) -> str:
    """The path in `PATH[:FROM-TO]`."""
    path, _, lines = place.rpartition(":")
    return path if path and lines.replace("-", "", 1).isdecimal() else place
