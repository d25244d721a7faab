"""Adding to the Castle: a repeat gives the record that is there, and a successor closes its forerunner."""

from goldenfish.castle.contradictions import same_claim
from goldenfish.catalog.keys import key, with_parents
from goldenfish.catalog.validity import is_valid
from goldenfish.errors import invalid
from goldenfish.records.kinds import KNOWLEDGE, Decision, Fact, Record
from goldenfish.records.revisions import content_key
from goldenfish.records.time import seconds
from goldenfish.records.values import Json
from goldenfish.records.written import Written
from goldenfish.tank import Tank


def remember(tank: Tank, draft: Record, *, replace: bool = False) -> Written:
    record = tank.new(draft)
    older = _forerunners(tank, record, replace, within=draft.scope)
    known = next(
        (e for e in tank.stored.having(key("content", content_key(record))) if _is_repeat(tank, e.record, record)), None
    )
    older = [old for old in older if not known or old.id != known.id]
    start = record.valid_from or tank.stamp
    later = [old for old in older if old.valid_from and seconds(old.valid_from) > seconds(start)]
    if later and not replace:
        message = f"valid_from: {start} is before {later[0].id} began, on {later[0].valid_from}"
        raise invalid(message, "Give --valid-from a later date.")
    older = [
        old for old in older if old not in later and (not old.valid_until or seconds(old.valid_until) > seconds(start))
    ]
    if later and not known and not record.valid_until:
        # History told out of order: the new fact is the one that has been replaced.
        successor = min(later, key=lambda old: seconds(old.valid_from))
        record = record.but(valid_until=successor.valid_from, superseded_by=successor.id)
    record = record.but(supersedes=older[0].id) if older else record
    changed = [record]
    if known:
        additions = labels_added(known.record, record)
        record = tank.revise(known.record, **additions) if additions else known.record
        changed = [record] if additions else []
    closed = [superseded(tank, old, record.id, start) for old in older]
    saved = tank.save([*changed, *closed]) if changed or closed else []
    path = known.head.path if known and not changed else saved[0].path
    return Written(
        id=record.id,
        kind=record.kind,
        path=path,
        created=not known,
        title=record.headline(),
        superseded=[old.id for old in older],
    )


def superseded(tank: Tank, old: Record, successor: str, since: str) -> Record:
    status = {"status": "superseded"} if isinstance(old, Decision) else {}
    return tank.revise(old, valid_until=since, superseded_by=successor, **status)


def forerunners_closed(tank: Tank, successors: list[Record]) -> list[Record]:
    """The stored records that these say they supersede, with their validity ended."""
    named = {record.supersedes: record for record in successors if record.supersedes and record.supersedes != record.id}
    older = [entry.record for entry in tank.stored.get_many(named).values() if entry.record.kind in KNOWLEDGE]
    ends = [
        (old, named[old.id].valid_from or named[old.id].created_at or tank.stamp)
        for old in older
        if is_valid(old, tank.now)
    ]
    return [superseded(tank, old, named[old.id].id, max(end, old.valid_from, key=seconds) or end) for old, end in ends]


def labels_added(record: Record, repeat: Record) -> Json:
    """What a repeat says of a record that the record does not say yet."""
    merged: Json = {
        name: list(dict.fromkeys(getattr(record, name) + getattr(repeat, name)))
        for name in ("tags", "entities", "files")
    }
    merged["anchors"] = record.anchors | repeat.anchors
    merged |= {
        name: getattr(record, name) or getattr(repeat, name)
        for name in ("pinned", "source", "supersedes", "valid_from")
    }
    merged["confidence"] = record.confidence if repeat.confidence is None else repeat.confidence
    return {name: value for name, value in merged.items() if value != getattr(record, name)}


def _is_repeat(tank: Tank, known: Record, new: Record) -> bool:
    if known.forgotten_at or (known.scope, known.ref) != (new.scope, new.ref):
        return False
    if new.valid_from and (known.valid_from, known.valid_until) == (new.valid_from, new.valid_until):
        return True
    if new.valid_until or (
        new.valid_from and (known.valid_from or known.valid_until or seconds(new.valid_from) > tank.now)
    ):
        return (known.valid_from, known.valid_until) == (new.valid_from, new.valid_until)
    return is_valid(known, tank.now) or (isinstance(new, Decision) and new.status == "superseded")


def _forerunners(tank: Tank, record: Record, replace: bool, within: str | None) -> list[Record]:
    found = {}
    if record.supersedes:
        old = tank.own(record.supersedes).record
        if old.kind not in KNOWLEDGE:
            raise invalid(
                f"supersedes: {old.id} is a {old.kind}", "Only a recipe, fix, decision or fact is superseded."
            )
        record.supersedes = old.id
        found[old.id] = old
    if replace:
        if not isinstance(record, Fact) or not record.subject:
            raise invalid("replace: needs a subject and a relation", "Give them, or use --supersedes ID.")
        # A fact that has ended already replaces nothing, and one for a named scope nothing outside it.
        is_over = record.valid_until and not record.valid_from and seconds(record.valid_until) <= tank.now
        alike = [] if is_over else [entry.record for entry in same_claim(tank, record) if not entry.record.forgotten_at]
        found |= {old.id: old for old in alike if not within or within in with_parents(old.scope or "")}
    return list(found.values())
