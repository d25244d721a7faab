"""A turn is read in its conversation. No signal here lifts a turn above a fact that matches as well."""

from collections import Counter
from collections.abc import Callable, Iterable

from goldenfish.core.records.kinds import Turn
from goldenfish.core.text.analyzer import analyze, analyze_query
from goldenfish.search.entry import Entry
from goldenfish.search.ranking.query import Query
from goldenfish.search.ranking.signals import Scored, coverage, match

# A turn's session, and its number within that session.
Place = tuple[str, int]

# What a turn lends to the turn so many places after it. An answer follows its question, so more goes forward.
_LENT = {1: 0.7, -1: 0.5, 2: 0.5, -2: 0.3}
# The best hits, whose neighbours are fetched.
_LENDERS = 20
# The most that a turn loses for being in a session about something else.
_SESSION = 0.7
# What a session gains, beside others, when its edits hold the query's words: the work was done there, and not only
# talked of. One such edit gives half of this, and three give three quarters.
_WORK = 0.6
# How the turn for an edit starts, in each harness.
_EDITS = ("Edit: ", "MultiEdit: ", "Write: ", "apply_patch: ", "replace: ", "write_file: ", "edit: ", "write: ")
# Support this near to 1 is a rounding error, and is not shown as a factor.
_FULL_SUPPORT = 0.999
# A word that comes up more often than this in a session marks its topic no better.
_MOST_REPEATS = 8
# Factors for a turn by someone whom the query is not about, and for one that does not tell when, if it asks that.
_OTHER_SPEAKER = 0.6
_SILENT_ON_WHEN = 2 / 3
_WHEN_QUESTIONS = ("when did", "when was", "when were", "when is", "when will", "how long")
_TIME_WORDS = """yesterday today tomorrow tonight ago last next recently week weekend month year
    monday tuesday wednesday thursday friday saturday sunday"""


def in_conversation(query: Query, hits: dict[str, Scored], turns_at: Callable[[set[Place]], list[Entry]]) -> None:
    """Add the conversation's signals to the turns among the hits, and add the neighbours of the best."""
    question = _Question(query, hits.values())
    for hit in hits.values():
        question.weigh(hit)
    if missing := _places_beside_the_best(hits.values()).difference(map(_place, hits.values())):
        for entry in turns_at(missing):
            question.weigh(hits.setdefault(entry.id, match(query, entry)))
    turns = {place: hit for hit in hits.values() if (place := _place(hit))}
    shares, work = session_shares(query, turns), work_shares(turns)
    for place, hit in turns.items():
        gains = neighbours(place, turns)
        hit.parts["neighbours"] = sum(gains.values())
        hit.borrowed.update(gains)
        from_session = 1 - _SESSION + _SESSION * shares[place[0]]
        # A turn that holds the whole query needs no support from its session.
        support = max(from_session, coverage(query, query.weights.keys() & hit.by_term.keys()))
        if support < _FULL_SUPPORT:
            hit.factors["session"] = support
        if work[place[0]] < 1:
            hit.factors["work"] = work[place[0]]


def _places_beside_the_best(hits: Iterable[Scored]) -> set[Place]:
    best = sorted(hits, key=lambda hit: -hit.score)[:_LENDERS]
    return {(session, seq + distance) for session, seq in filter(None, map(_place, best)) for distance in _LENT}


def _place(hit: Scored) -> Place | None:
    turn = hit.entry.record
    return (turn.session, turn.seq) if isinstance(turn, Turn) and turn.session and turn.seq is not None else None


def neighbours(place: Place, turns: dict[Place, Scored]) -> dict[str, float]:
    """Credit for query terms that a nearby turn holds and this one lacks. A turn that holds them all gains nothing."""
    session, seq = place
    own = turns[place].by_term
    gains: dict[str, float] = {}
    for distance, share in _LENT.items():
        if lender := turns.get((session, seq - distance)):
            for term, value in lender.by_term.items():
                gains[term] = max(gains.get(term, 0.0), share * value - own.get(term, 0.0))
    return gains


def session_shares(query: Query, turns: dict[Place, Scored]) -> dict[str, float]:
    """How much each session is about the query, as a share of the session that is most about it.

    A topic comes up again and again within a session, while a passing word ("weekend", "tips") is spread thin.
    """
    sessions: dict[str, Counter[str]] = {}
    for (session, _), hit in turns.items():
        sessions.setdefault(session, Counter()).update(query.weights.keys() & hit.by_term.keys())
    # A term is worth more the more often it comes up in the sessions that have it at all.
    worth = {}
    for term, weight in query.weights.items():
        repeats = [counts[term] for counts in sessions.values() if counts[term]]
        worth[term] = weight * min(_MOST_REPEATS, sum(repeats) / len(repeats)) if repeats else 0.0
    # Each further turn with a term adds less: one gives half of its worth, and three give three quarters.
    about = {
        session: sum(worth[term] * n / (n + 1) for term, n in counts.items()) for session, counts in sessions.items()
    }
    best = max(about.values(), default=0.0)
    return {session: value / best if best else 1.0 for session, value in about.items()}


def work_shares(turns: dict[Place, Scored]) -> dict[str, float]:
    """How much of the work on the query each session did, as a factor that is 1 for the one that did most."""
    edits = Counter(session for (session, _), hit in turns.items() if hit.by_term and _is_edit(hit))
    worth = {session: 1 + _WORK * edits[session] / (edits[session] + 1) for session, _ in turns}
    most = max(worth.values(), default=1.0)
    return {session: value / most for session, value in worth.items()}


def _is_edit(hit: Scored) -> bool:
    turn = hit.entry.record
    return isinstance(turn, Turn) and turn.role == "assistant" and turn.text.startswith(_EDITS)


class _Question:
    """Whom a query's first line asks about, and whether it asks when something happened."""

    def __init__(self, query: Query, hits: Iterable[Scored]) -> None:
        line = query.first_line
        content_terms, all_terms = set(analyze_query(line)), set(analyze(line).split())
        speakers = {turn.name for hit in hits if isinstance(turn := hit.entry.record, Turn) and turn.name}
        self._named = {name for name in speakers if not content_terms.isdisjoint(analyze_query(name))}
        self._is_about_asker = not all_terms.isdisjoint(("i", "me", "my")) and "you" not in all_terms
        self._time_terms = set(analyze(_TIME_WORDS).split()) if line.lower().startswith(_WHEN_QUESTIONS) else set()

    def weigh(self, hit: Scored) -> None:
        """Set a turn's factors for who spoke, and for whether it tells when. Other records are left alone."""
        if not isinstance(turn := hit.entry.record, Turn):
            return
        if self._is_other_speaker(turn):
            hit.factors["speaker"] = _OTHER_SPEAKER
        if self._time_terms and self._time_terms.isdisjoint(hit.entry.terms[1].split()):
            hit.factors["when"] = _SILENT_ON_WHEN

    def _is_other_speaker(self, turn: Turn) -> bool:
        if self._named:
            return turn.name is not None and turn.name not in self._named
        return self._is_about_asker and turn.role == "assistant"
