"""Exact look-ups. Each record has keys such as `kind:fix` or `tag:ci`, and a `Selection` asks for them."""

import re
from contextlib import suppress

import orjson

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import (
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
    Tombstone,
    Turn,
    folded,
    is_ended_task,
    with_parents,
)
from goldenfish.core.records.revisions import content_key
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Value
from goldenfish.core.text.analyzer import analyze
from goldenfish.search.entry import Entry, Origin

ERASED = "erased"
# No longer valid, whatever the clock says.
GONE = "gone"
# It only points at other records, or repeats them.
DERIVED = "derived"
PINNED = "pinned"
REVISED = "revised"
CONFLICTING = "conflicting"
# It names another record: its forerunner, its parent, a task that it comes after, or its target.
LINKED = "linked"
SUPERSEDED = "superseded"
ANCHORED = "anchored"
HELD = "held"
# A turn that is a tool's call or its output.
FROM_A_TOOL = "role:tool"
# The relation that gives an entity another name.
ALIAS = "alias"

# Version 0.1.0 stored a tool's call as the assistant's words: a tool's name, and then its arguments or its command.
_CALL_IN_OLD_DIALOGUE = r'[\w.-]+: \{"|(?:[Bb]ash|[Ss]hell|shell_command|exec_command|run_shell_command|apply_patch): '
_LONGEST_KEY = 200
_LONGEST_CLAIM = 200
NEGATIONS = frozenset(
    ("not", "no", "never", "cannot", "cant", "dont", "doesnt", "isnt", "arent", "wont", "didnt", "wasnt")
)
_AUXILIARIES = frozenset(("do", "doe", "did", "is", "are", "was", "can", "will"))

_CALL = r"([\w.-]+): "
_EDITING_TOOL = r"(?i)(?!todo|task).*(?:edit|write|patch|replace|create|delete)(?!_stdin)"
_SHELL = r"(?i).*(?:bash|shell|command|terminal)"
# Version 0.1 stored all of a call's arguments, as JSON that may have been cut short, or a whole patch.
_PATH_ARGUMENT = r'"(?:file_path|filePath|notebook_path|target_file|path)": ?("(?:[^"\\]|\\.)*")'
_PATH_IN_PATCH = r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\s\\]+)"
# The file after a redirection or `tee`, or at the end of `sed -i`.
_PATH_IN_COMMAND = (
    r"""(?m)(?:(?<![=>-])>>? *|\btee (?:-a )?|\bsed -\w*i.*? )['"]?([\w./@-]+\.\w+)['"]?(?= *(?:$|[;&|<]))"""
)


class Selection(Value):
    """Records that have a key from every group in `having` and none from `without`, created within the range.

    `stores` names the stores that they may be in. With none, any will do.
    """

    having: list[list[str]] = []
    without: list[str] = [ERASED]
    since: float | None = None
    until: float | None = None
    stores: list[str] = []

    def covers(self, origin: Origin) -> bool:
        return not self.stores or origin.store_name in self.stores

    def holds(self, keys: set[str], entry: Entry) -> bool:
        if not self.covers(entry.origin):
            return False
        if not keys.isdisjoint(self.without) or any(map(keys.isdisjoint, self.having)):
            return False
        if self.since is not None and seconds(entry.record.created_at) < self.since:
            return False
        return self.until is None or seconds(entry.record.created_at) <= self.until


def key(name: str, value: object) -> str:
    text = f"{name}:{value}"
    return text if len(text) <= _LONGEST_KEY else f"{name}#{short_hash(text)}"


def piece_key(file: str, number: int) -> str:
    return key("piece", f"{number}:{file}")


def relation_name(relation: str | None) -> str:
    return folded(relation).replace(" ", "_").replace("-", "_") if relation else ""


def is_alias(record: Record) -> bool:
    return isinstance(record, Fact) and relation_name(record.relation) == ALIAS


def ends(record: Record) -> list[str]:
    """The subject and object of a fact that has them."""
    return [record.subject, record.object or ""] if isinstance(record, Fact) and record.subject else []


def turn_key(session: str | None, seq: int) -> str:
    return key("turn", f"{seq}:{session}")


def role_of(turn: Turn) -> str | None:
    return "tool" if turn.role == "assistant" and re.match(_CALL_IN_OLD_DIALOGUE, turn.text) else turn.role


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
    terms = analyze(fact.text or "") if fact.tags or fact.entities or fact.files or fact.ref else entry.terms[1]
    return key("claim", affirmed(terms))


def affirmed(terms: str) -> str:
    """A sentence's terms without those in which it differs from its denial."""
    return " ".join(term for term in terms.split() if term not in NEGATIONS and term not in _AUXILIARIES)


def keys_of(entry: Entry) -> set[str]:
    record = entry.record
    keys = {piece_key(*revision.spot[:2]) for revision in entry.revisions}
    if entry.is_erased:
        for revision in entry.revisions:  # two branches may each have erased it, with a salt of their own
            if isinstance(tombstone := revision.record, Tombstone) and tombstone.salt:
                keys.update([key("salt", tombstone.salt)], (key("hash", each) for each in tombstone.hashes))
        return keys | {ERASED}
    states = {
        PINNED: record.pinned,
        ANCHORED: record.anchors,
        LINKED: record.supersedes,
        SUPERSEDED: record.superseded_by,
        REVISED: len(entry.revisions) > 1,
        CONFLICTING: len(entry.heads) > 1,
        GONE: record.forgotten_at or is_ended_task(record),
    }
    keys.update(state for state, holds in states.items() if holds)
    keys.update((key("kind", record.kind), key("layer", entry.layer)), _kind_keys(entry), _label_keys(record))
    return keys


def _label_keys(record: Record) -> list[str]:
    keys = [key("tag", folded(tag)) for tag in record.tags] + [key("entity", folded(name)) for name in record.entities]
    for file in record.files:
        keys += [key("file", path) for path in (*with_parents(file_path(file)), ".")]
    if record.scope:
        keys += [key("scope", scope) for scope in with_parents(record.scope)]
    return [*keys, key("ref", record.ref)] if record.ref else keys


def _kind_keys(entry: Entry) -> list[str]:
    record = entry.record
    match record:
        case Turn():
            keys = [key("session", record.session), turn_key(record.session, record.seq or 0), key("page", record.page)]
            # A path's start differs between worktrees, so a call is found by any name in the paths that it changed.
            names = {name for path in edited_paths(record) for name in (".", *path.split("/"))}
            return [*keys, key("role", role_of(record)), *(key("edited", name) for name in names)]
        case Page():
            return [DERIVED, key("session", record.session)]
        case Task():
            is_held = any(getattr(head.record, "holder", None) for head in entry.heads)
            states = {key("parent", record.parent): record.parent, LINKED: record.links, HELD: is_held}
            return [key("priority", record.priority), *(state for state, holds in states.items() if holds)]
        case Feedback():
            return [DERIVED, LINKED, key("target", record.target)]
        case Note():
            return [key("type", record.type)]
        case Scope():
            return [DERIVED, key("type", record.type), key("name", record.name)]
        case Snapshot():
            return [key("agent", record.agent), *(key("holds", id) for id in record.task_ids)]
        case Summary():
            keys = [key("repeats", id) for each in entry.revisions for id in getattr(each.record, "sources", ())]
            return [DERIVED, *keys] if record.generated else keys
    return _knowledge_keys(entry) if record.kind in KNOWLEDGE else []


def _knowledge_keys(entry: Entry) -> list[str]:
    record = entry.record
    keys = [key("content", content_key(record))]
    if claim := claim_key(entry):
        keys.append(claim)
    if command := getattr(record, "command", None):
        keys.append(key("command", command))
    roles = ("entity", ALIAS) if is_alias(record) else ("entity",)
    return keys + [key(role, folded(name)) for name in ends(record) for role in roles]


def file_path(place: str) -> str:
    """The path in `PATH[:FROM-TO]`."""
    path, _, lines = place.rpartition(":")
    return path if path and lines.replace("-", "", 1).isdecimal() else place


def edited_paths(turn: Turn) -> list[str]:
    """The files that a tool's call changed, as the model wrote them but with forward slashes.

    They are absolute, or start from the session's folder. `formats.dialogue` says how a call is written.
    """
    call = re.match(_CALL, turn.text) if turn.ref and turn.role in ("tool", "assistant") else None
    if not call or turn.text.endswith("\n[failed]"):
        return []
    tool, detail = call[1], turn.text[call.end() :]
    paths = re.findall(_PATH_IN_PATCH, detail)
    if re.match(_SHELL, tool):
        paths += re.findall(_PATH_IN_COMMAND, detail)
    elif not re.match(_EDITING_TOOL, tool):
        return []
    elif turn.name == tool:
        paths = detail.split("\n")
    elif tool == "apply_patch":
        paths = paths or detail.strip('"').split()
    else:
        with suppress(ValueError):
            paths += [orjson.loads(quoted) for quoted in re.findall(_PATH_ARGUMENT, detail)[:1]]
    return [path.replace("\\", "/") for path in paths]
