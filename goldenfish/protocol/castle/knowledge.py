"""Adding to the Castle: a repeat gives the record that is there, and a successor closes its forerunner."""

import re
from itertools import islice

from goldenfish.core.errors import invalid
from goldenfish.core.records.kinds import KNOWLEDGE, Decision, Fact, Record, with_parents
from goldenfish.core.records.results import Written, written
from goldenfish.core.records.revisions import Revision, content_key
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Json
from goldenfish.core.text.analyzer import analyze, analyze_query
from goldenfish.protocol.approvals import is_unasked, require_approval
from goldenfish.protocol.castle.contradictions import contradicting, same_claim
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry, is_valid
from goldenfish.search.keys import ERASED, GONE, NEGATIONS, Selection, key
from goldenfish.store.places import personal_root

# Two records are similar when one has this share of the other's words. A text counts as having at least so many
# words, and as being at least such a part of the other's length, or a few common words would be like everything.
_ALIKE, _FEWEST_WORDS, _MOST_TIMES_LONGER = 0.7, 3, 3
# An opposite gives its own reason, so less will do where only one of two forbids, or where both have one trigger.
_ALIKE_IF_OPPOSED = 0.5
_FORBIDS = (
    r"(?i)\b(?:not|no|never|avoid|stop|skip|forbidden|prohibited|banned)\b|n['’]t\b|ない|禁止|避け|不要|금지|말 것"
)
_MOST_SIMILAR, _COMPARED, _MOST_WORDS = 5, 20, 30
# In characters.
_LONGEST_COMPARED = 2000
_EMPHASIS = NEGATIONS | set(analyze("always must please ever don't 必ず 常に しない すること ください").split())


def remember(workspace: Workspace, draft: Record, *, replace: bool = False) -> Written:
    """Store a piece of knowledge, unless it is there already, and end the validity of what it supersedes.

    With `replace`, a triple supersedes every fact with its subject and relation.
    """
    record = workspace.new(draft)
    forerunners = _forerunners(workspace, record, replace, within=draft.scope)
    alike = workspace.stored.having(key("content", content_key(record)))
    known = next((entry for entry in alike if _is_repeat(workspace, entry.record, record)), None)
    if known:
        forerunners = [old for old in forerunners if old.id != known.id]
    start = record.valid_from or workspace.stamp
    later = [old for old in forerunners if old.valid_from and seconds(old.valid_from) > seconds(start)]
    unended = (old for old in forerunners if not old.valid_until or seconds(old.valid_until) > seconds(start))
    older = [old for old in unended if old not in later]
    if later and not replace:
        message = f"valid_from: {start} is before {later[0].id} began, on {later[0].valid_from}"
        raise invalid(message, "Give --valid-from a later date.")
    if later and not known and not record.valid_until:
        # History told out of order: the new fact is the one that has been replaced.
        successor = min(later, key=lambda old: seconds(old.valid_from))
        record = record.but(valid_until=successor.valid_from, superseded_by=successor.id)
    _protect_pins(workspace, record, older)
    if known and known.record.pinned and record.has_trigger() and not known.record.has_trigger():
        require_approval(workspace.caller, f"narrowing the rule {known.id}, which now applies everywhere,")
    if older:
        record = record.but(supersedes=older[0].id)
    done = _store(workspace, record, known, older, start)
    done.superseded = [old.id for old in older]
    return done


def _forerunners(workspace: Workspace, record: Record, replace: bool, within: str | None) -> list[Record]:
    """Find the records that a new one supersedes. Its `supersedes` may be a prefix, and is made a whole id."""
    found = {}
    if record.supersedes:
        old = workspace.own(record.supersedes).record
        if old.kind not in KNOWLEDGE:
            hint = "Only a recipe, fix, decision or fact is superseded."
            raise invalid(f"supersedes: {old.id} is a {old.kind}", hint)
        record.supersedes = old.id
        found[old.id] = old
    if replace:
        found |= {old.id: old for old in _replaced_by(workspace, record, within)}
    return list(found.values())


def _replaced_by(workspace: Workspace, fact: Record, within: str | None) -> list[Record]:
    """Find the facts with a triple's subject and relation. If a scope was named, only those `within` it count."""
    if not isinstance(fact, Fact) or not fact.subject:
        raise invalid("replace: needs a subject and a relation", "Give them, or use --supersedes ID.")
    if fact.valid_until and not fact.valid_from and seconds(fact.valid_until) <= workspace.now:
        return []  # it has ended already
    alike = [entry.record for entry in same_claim(workspace, fact) if not entry.record.forgotten_at]
    return [old for old in alike if not within or within in with_parents(old.scope or "")]


def _is_repeat(workspace: Workspace, known: Record, new: Record) -> bool:
    """Tell whether two records with the same words are also about the same place and time."""
    if known.forgotten_at or (known.scope, known.ref) != (new.scope, new.ref):
        return False
    # A new record's dates set it apart, unless it only gives a start in the past to a record that had no dates.
    is_dated = known.valid_from or known.valid_until or seconds(new.valid_from) > workspace.now
    if new.valid_until or (new.valid_from and is_dated):
        return (known.valid_from, known.valid_until) == (new.valid_from, new.valid_until)
    return is_valid(known, workspace.now) or (isinstance(new, Decision) and new.status == "superseded")


def _protect_pins(workspace: Workspace, record: Record, older: list[Record]) -> None:
    """A pin leaves the brief when it is superseded, and a personal one also when a project's fact contradicts it."""
    if isinstance(record, Fact) and workspace.personal_shards and is_unasked(workspace.caller):
        personal = Workspace(workspace.caller.on_store(personal_root(workspace.caller.environment)))
        older = [*older, *(each.record for each in contradicting(personal, Entry([Revision.of(record)])))]
    for old in older:
        if old.pinned:
            require_approval(workspace.caller, f"overriding the pinned rule {old.id}")


def _store(workspace: Workspace, record: Record, known: Entry | None, older: list[Record], start: str) -> Written:
    """Save a record, or what it adds to the `known` one, and close the `older`."""
    closed = [superseded(workspace, old, (known or record).id, start) for old in older]
    if known and (additions := labels_added(known.record, record)):
        record = workspace.revise(known.record, **additions)
    elif known:
        if closed:
            workspace.save(closed)
        return written(known.record, known.head.path)
    return written(record, workspace.save([record, *closed])[0].path, created=not known)


def superseded(workspace: Workspace, old: Record, successor: str, since: str) -> Record:
    """Return the next revision of a record, which says that `successor` took its place at the time `since`."""
    status = {"status": "superseded"} if isinstance(old, Decision) else {}
    return workspace.revise(old, valid_until=since, superseded_by=successor, **status)


def forerunners_closed(workspace: Workspace, successors: list[Record]) -> list[Record]:
    """Return the stored records that these say they supersede, with their validity ended."""
    named = {record.supersedes: record for record in successors if record.supersedes and record.supersedes != record.id}
    closed = []
    for entry in workspace.stored.get_many(named).values():
        old = entry.record
        if old.kind in KNOWLEDGE and is_valid(old, workspace.now):
            successor = named[old.id]
            end = successor.valid_from or successor.created_at or workspace.stamp
            end = max(end, old.valid_from, key=seconds) or end  # nothing ends before it began
            closed.append(superseded(workspace, old, successor.id, end))
    return closed


def labels_added(record: Record, repeat: Record) -> Json:
    """Return the changes that give a record the tags, files and other labels which only its repeat has."""
    merged: Json = {
        name: list(dict.fromkeys(getattr(record, name) + getattr(repeat, name)))
        for name in ("tags", "entities", "files", "before")
        if hasattr(record, name)
    }
    merged["anchors"] = record.anchors | repeat.anchors
    for name in ("pinned", "source", "supersedes", "valid_from"):
        merged[name] = getattr(record, name) or getattr(repeat, name)
    merged["confidence"] = record.confidence if repeat.confidence is None else repeat.confidence
    return {name: value for name, value in merged.items() if value != getattr(record, name)}


def similar_to(workspace: Workspace, id: str) -> list[Record]:
    """Find the valid knowledge that has nearly the same words as a stored record, whether or not it denies them."""
    entry = workspace.stored.get(id)
    if not entry or not (words := _words_of(entry)):
        return []
    catalog = workspace.stored
    # A fix or a recipe that mentions a fact does not say it again.
    kinds = ("fact", "decision") if entry.record.kind in ("fact", "decision") else (entry.record.kind,)
    selection = Selection(having=[[key("kind", kind) for kind in kinds]], without=[ERASED, GONE])
    rarest = sorted(catalog.frequencies(words).items(), key=lambda item: item[1])[:_MOST_WORDS]
    candidates, _ = catalog.candidates({word: 1 / max(1, count) ** 0.5 for word, count in rarest}, selection, _COMPARED)
    conflicts = list(islice(contradicting(workspace, entry), _MOST_SIMILAR))
    likeness = {each.id: _likeness(words, _words_of(each)) for each in candidates}
    alike = [each for each in candidates if likeness[each.id] >= _least_likeness(entry.record, each.record)]
    alike.sort(key=lambda each: -likeness[each.id])
    found = {each.id: each.record for each in (*conflicts, *alike) if each.id != id}
    return [record for record in found.values() if is_valid(record, workspace.now)][:_MOST_SIMILAR]


def _words_of(entry: Entry) -> set[str]:
    """A rule and its opposite differ in just the words that are left out here."""
    text = " ".join(text for name, text in entry.record.parts() if name != "error")
    return set(analyze_query(text[:_LONGEST_COMPARED])) - _EMPHASIS


def _least_likeness(*pair: Record) -> float:
    ours, theirs = ({*record.files, *getattr(record, "before", ())} for record in pair)
    forbids = {bool(re.search(_FORBIDS, record.headline())) for record in pair}
    return _ALIKE_IF_OPPOSED if ours & theirs or len(forbids) > 1 else _ALIKE


def _likeness(ours: set[str], theirs: set[str]) -> float:
    """The share of the shorter text's words that the other has, since one may give a reason that the other lacks."""
    shorter, longer = sorted((len(ours), len(theirs)))
    return len(ours & theirs) / max(shorter, min(longer, _FEWEST_WORDS), longer / _MOST_TIMES_LONGER)
