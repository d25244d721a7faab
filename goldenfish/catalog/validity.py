"""Whether a record holds at a given time."""

from goldenfish.records.kinds import Decision, Note, Record, Scope, is_ended_task
from goldenfish.records.revisions import Revision
from goldenfish.records.time import seconds
from goldenfish.store.config import Config

LAPSES = ("forgotten", "superseded", "expired")


def lapse(record: Record, now: float) -> str | None:
    """The flag of a record that is no longer valid: `forgotten`, `superseded` or `expired`."""
    if record.forgotten_at:
        return "forgotten"
    is_replaced = record.superseded_by or (isinstance(record, Decision) and record.status == "superseded")
    if record.valid_until:
        if now < seconds(record.valid_until):
            return None
        return "superseded" if is_replaced else "expired"
    if isinstance(record, Scope) and record.expires_at and seconds(record.expires_at) <= now:
        return "expired"
    return "superseded" if is_replaced else None


def is_valid(record: Record, now: float) -> bool:
    if is_ended_task(record):
        return False
    return not lapse(record, now) and (not record.valid_from or seconds(record.valid_from) <= now)


def was_valid(record: Record, moment: float) -> bool:
    """A record with no `valid_from` holds from when it was made, unless it had ended by then."""
    ends = [record.valid_until, record.forgotten_at]
    # These say that they have ended, but not when, so it was by their last change.
    if getattr(record, "status", None) in ("done", "dropped", "superseded") and not record.valid_until:
        ends.append(record.updated_at or "0002-01-01T00:00Z")
    is_backdated = record.valid_until and seconds(record.valid_until) < seconds(record.created_at)
    start = record.valid_from or (None if is_backdated else record.created_at)
    return (not start or seconds(start) <= moment) and all(moment < seconds(end) for end in ends if end)


def without_supersession(record: Record, revisions: list[Revision]) -> Record:
    """A record with the validity and status that it last had before it was superseded."""
    earlier = [each.record for each in revisions if not each.record.superseded_by]
    before = max(earlier, key=lambda each: each.rev, default=None)
    record = record.but(superseded_by=None, valid_until=before.valid_until if before else None)
    if not isinstance(record, Decision):
        return record
    if isinstance(before, Decision) and before.status != "superseded":
        return record.but(status=before.status)
    return record.but(status="accepted")


def is_due(note: Note, now: float) -> bool:
    return bool(note.expires_at) and seconds(note.expires_at) <= now


def is_expired_note(record: Record, now: float, config: Config) -> bool:
    return isinstance(record, Note) and is_due(record, now) and not config.keeps_note(record)
