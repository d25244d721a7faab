"""The lessons that session after session has needed, which are better said in the brief than at the failure."""

from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.entry import Entry
from goldenfish.recall.standing import feedback, reports_on
from goldenfish.records.kinds import Record
from goldenfish.store import hint_log
from goldenfish.tank import Tank

_FEWEST_SESSIONS = 2
_MOST_LESSONS = 3
# A lesson that works is no longer met, so it stays in the brief for a good while after it last was.
_REMEMBERED_SECONDS = 60 * 24 * 3600


def recurring_lessons(tank: Tank) -> list[Entry]:
    """Find the valid fixes whose failure the most sessions on this machine have met, less any that do not work."""
    histories = hint_log.histories(tank.store)
    sessions = {
        id: history.count("met", "told")
        for id, history in histories.items()
        if tank.now - history.last_at < _REMEMBERED_SECONDS and history.count("failed") <= history.count("passed")
    }
    if not (ids := [id for id, count in sessions.items() if count >= _FEWEST_SESSIONS]):
        return []
    found = [entry for entry in tank.everywhere.get_many(ids).values() if getattr(entry.record, "solution", None)]
    reports = reports_on(tank.everywhere, ids)
    valid = Criteria(now=tank.now, config=tank.config).passing(found)
    working = [entry for entry in valid if feedback(reports.get(entry.id)) >= 1]
    return sorted(working, key=lambda entry: -sessions[entry.id])[:_MOST_LESSONS]


def describe_cure(fix: Record, flags: list[str]) -> str:
    """Put a fix on one short line, with what to do first and without its log."""
    notes = f" ({', '.join(flags)})" if flags else ""
    solution = getattr(fix, "solution", None)
    return f"{fix.id}{notes} {solution} Error: {fix.headline()}" if solution else f"{fix.id}{notes} {fix.headline()}"
