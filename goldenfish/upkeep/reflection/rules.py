"""Running the rules on stored turns that no hook has read as steps."""

from goldenfish.capture.rebuilding import lessons_in_turns
from goldenfish.capture.unread import unread_sessions
from goldenfish.tank import Tank
from goldenfish.upkeep.reflection.findings import Findings

_SESSIONS_A_TRANSACTION = 50


def read_by_rules(tank: Tank, findings: Findings) -> None:
    sessions = unread_sessions(tank, findings.bookmarks, "rules")
    for start in range(0, len(sessions), _SESSIONS_A_TRANSACTION):
        found = []
        for number, unread in enumerate(sessions[start : start + _SESSIONS_A_TRANSACTION], start + 1):
            tank.caller.progress(f"Reading stored sessions: {number:,} of {len(sessions):,}")
            turns = unread.turns(tank)
            if turns and unread.is_new(turns[-1]):
                found.append((turns[-1], lessons_in_turns(turns, unread.read_to)))
        if not found:
            continue
        with findings.writing():
            for last, lessons in found:
                findings.learn(lessons, last.session)
                findings.bookmarks.note_read("rules", [last])
                findings.count_session(last.session)
