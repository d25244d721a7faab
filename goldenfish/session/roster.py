"""The harness sessions in this folder, and which Bubble each one has."""

from contextlib import suppress
from dataclasses import field
from itertools import chain, count

import orjson

from goldenfish.records.time import parse_duration, seconds
from goldenfish.records.values import Value, to_json
from goldenfish.store import disk
from goldenfish.store.bubbles import SESSION_AGENT, all_bubbles, bubble_path, is_hook_agent, read_bubble
from goldenfish.store.folder import BUBBLES
from goldenfish.tank import Tank

_ROSTER = f"{BUBBLES}/hook-sessions"
_MOST_REMEMBERED = 100


class Session(Value):
    agent: str
    seen_at: float = 0.0
    has_ended: bool = False
    # How far its transcript has been paged in.
    transcript: str = ""
    offset: int = 0
    # The fixes that it has been given, and one that waits for an event that can carry it.
    told: list[str] = field(default_factory=list)
    pending: str | None = None


class Roster:
    def __init__(self, tank: Tank) -> None:
        self._tank = tank
        self.sessions: dict[str, Session] = {}
        with suppress(ValueError, TypeError, AttributeError):  # it is only bookkeeping, so a damaged one starts anew
            self.sessions = {
                id: Session(**body) for id, body in orjson.loads(tank.store.read(_ROSTER) or b"{}").items()
            }

    def busy_agents(self, but: str) -> list[str]:
        """The agents of the other sessions that have neither ended nor been silent past the lease."""
        lease = parse_duration(self._tank.config.bubble_lease, "bubble.lease").total_seconds()
        others = [session for id, session in self.sessions.items() if id != but and not session.has_ended]
        return [session.agent for session in others if self._tank.now < self._last_sign_of_life(session) + lease]

    def _last_sign_of_life(self, session: Session) -> float:
        with suppress(ValueError):
            bubble = read_bubble(self._tank.store, bubble_path(session.agent))
            return max(session.seen_at, seconds(bubble.active_at if bubble else None))
        return session.seen_at

    def join(self, id: str, named_agent: str | None) -> Session:
        """A session keeps its agent while that is free."""
        session = self.sessions.pop(id, None) or Session(agent="", has_ended=True)
        if named_agent or session.has_ended:
            session.agent = named_agent or self._free_agent(session.agent, self.busy_agents(id))
            for other in self.sessions.values():
                other.has_ended |= other.agent == session.agent and not named_agent
        session.seen_at, session.has_ended = self._tank.now, False
        self.sessions[id] = session
        return session

    def _free_agent(self, former: str, busy: list[str]) -> str:
        """Its former agent; else one that was left with tasks; else `default`, `session-2`, and so on."""
        left = [bubble.agent for bubble in all_bubbles(self._tank.store) if bubble.tasks]
        names = (f"{SESSION_AGENT}{number}" if number > 1 else "default" for number in count(1))
        return next(name for name in chain([former], left, names) if is_hook_agent(name) and name not in busy)

    def save(self) -> None:
        recent = dict(list(self.sessions.items())[-_MOST_REMEMBERED:])
        disk.replace(self._tank.store.path(_ROSTER), to_json(recent), durable=False)
