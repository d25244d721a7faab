"""A turn is read in its conversation: with its request, its neighbours and its session."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from goldenfish.core.records.kinds import Turn
from goldenfish.core.text.analyzer import analyze, analyze_query
from goldenfish.search.catalog import Catalog
from goldenfish.search.criteria import Criteria
from goldenfish.search.keys import FROM_A_TOOL, Selection, key, turn_key
from goldenfish.search.ranking.query import Query
from goldenfish.search.ranking.signals import Scored, best_of, coverage, match

# A turn's session, and its number within that session.
Place = tuple[str, int]

# What a turn borrows from the two before it, and from the two after. An answer follows its question.
_FROM_BEFORE, _FROM_AFTER = (0.7, 0.5), (0.5, 0.3)
# What a reply borrows from its request, and how many turns back that may be.
_FROM_REQUEST, _FARTHEST_REQUEST = 0.4, 40
# The best hits have their neighbours fetched. In an agent's session, those lie further off, among its tools' turns.
_LENDERS, _REACH = 20, range(-2, 3)
_LENDERS_AMONG_TOOLS, _REACH_AMONG_TOOLS = 8, range(-6, 12)
_REPLIES_IN_EXCHANGE = 6
# The most that a turn loses for being in a session about something else.
_SESSION = 0.6
# A word that comes up more often than this in a session marks its topic no better.
_MOST_REPEATS = 8
# Asked for work, a session gains on others if it edited files that have the query's words in their paths. One such
# edit gives half of this, and three give three quarters.
_WORK, _EDITS_READ = 1.0, 10
# Factors for a turn by someone whom the query is not about, and for one that does not tell when, if it asks that.
_OTHER_SPEAKER = 0.6
_SILENT_ON_WHEN = 2 / 3
_WHEN_QUESTIONS = ("when did", "when was", "when were", "when is", "when will", "how long")
_TIME_WORDS = """yesterday today tomorrow tonight ago last next recently week weekend month year
    monday tuesday wednesday thursday friday saturday sunday"""


def in_conversation(catalog: Catalog, query: Query, criteria: Criteria, hits: dict[str, Scored]) -> None:
    """Add the conversation's signals to the turns among the hits, and add the neighbours of the best."""
    if not any(isinstance(hit.entry.record, Turn) for hit in hits.values()):
        return
    _weigh_who_and_when(query, hits.values())
    wanted = _places_beside_the_best(catalog, hits.values())
    if missing := wanted.difference(map(_place, hits.values())):
        selection = criteria.selection([turn_key(*place) for place in missing], to_search=True)
        hits |= {entry.id: match(query, entry) for entry in criteria.passing(catalog.find(selection))}
        _weigh_who_and_when(query, hits.values())
    turns = _Turns(hits.values(), wanted)
    shares = _session_shares(query, turns.at)
    work = _work_shares(catalog, query, shares) if query.intent == "work" else {}
    for place, hit in turns.at.items():
        gains = turns.borrowed_by(place)
        hit.parts["neighbours"] = sum(gains.values())
        hit.borrowed.update(gains)
        hit.exchange = [each.entry for each in turns.exchange_of(place)]
        # A turn that holds the whole query needs no support from its session.
        held = coverage(query, query.weights.keys() & hit.by_term.keys())
        factors = {"session": max(1 - _SESSION + _SESSION * shares[place[0]], held), "work": work.get(place[0], 1)}
        hit.factors |= {name: factor for name, factor in factors.items() if round(factor, 2) < 1}


def _place(hit: Scored) -> Place | None:
    turn = hit.entry.record
    return (turn.session, turn.seq) if isinstance(turn, Turn) and turn.session and turn.seq is not None else None


def _role(hit: Scored) -> str | None:
    return getattr(hit.entry.record, "role", None)


def _places_beside_the_best(catalog: Catalog, hits: Iterable[Scored]) -> set[Place]:
    has_tools = catalog.count(Selection(having=[[FROM_A_TOOL]]))
    count, reach = (_LENDERS_AMONG_TOOLS, _REACH_AMONG_TOOLS) if has_tools else (_LENDERS, _REACH)
    best = filter(None, map(_place, best_of(hits, count)))
    return {(session, seq + distance) for session, seq in best for distance in reach}


class _Turns:
    """The turns among the hits, by place. A place that was `sought` and has none holds a tool's turn, or nothing."""

    def __init__(self, hits: Iterable[Scored], sought: set[Place]) -> None:
        self.at = {place: hit for hit in hits if (place := _place(hit))}
        self._empty = sought - self.at.keys()
        self._requests: dict[str, list[int]] = {}
        for (session, seq), hit in self.at.items():
            if _role(hit) == "user":
                self._requests.setdefault(session, []).append(seq)

    def borrowed_by(self, place: Place) -> dict[str, float]:
        """Credit for query terms that a nearby turn holds and this one lacks. A turn that holds them all gains none."""
        lenders = [
            *zip(_FROM_BEFORE, self._beside(place, -1), strict=False),
            *zip(_FROM_AFTER, self._beside(place, 1), strict=False),
            (_FROM_REQUEST, self._request_of(place)),
        ]
        own = self.at[place].by_term
        gains: dict[str, float] = {}
        for share, lender in lenders:
            for term, value in lender.by_term.items() if lender else ():
                gains[term] = max(gains.get(term, 0.0), share * value - own.get(term, 0.0))
        return gains

    def exchange_of(self, place: Place) -> Iterator[Scored]:
        """Yield the request that a turn answers, if all between them was read, and the replies that follow it."""
        before = next(turn for turn in self._beside(place, -1) if not turn or _role(turn) != "assistant")
        if before and before is self._request_of(place):
            yield before
        for reply in islice(self._beside(place, 1), _REPLIES_IN_EXCHANGE):
            if not reply or _role(reply) != "assistant":
                return
            yield reply

    def _beside(self, place: Place, step: int) -> Iterator[Scored | None]:
        """Yield the turns on one side, nearest first, with None for one that was not read."""
        session, seq = place
        while True:
            seq += step
            if (session, seq) not in self._empty:
                yield self.at.get((session, seq))

    def _request_of(self, place: Place) -> Scored | None:
        session, seq = place
        earlier = [each for each in self._requests.get(session, ()) if 0 < seq - each < _FARTHEST_REQUEST]
        return self.at[session, max(earlier)] if earlier and _role(self.at[place]) == "assistant" else None


def _session_shares(query: Query, turns: dict[Place, Scored]) -> dict[str, float]:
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


def _work_shares(catalog: Catalog, query: Query, sessions: Iterable[str]) -> dict[str, float]:
    """How much of the work on the query each session did, as a factor that is 1 for the one that did most."""
    calls, _ = catalog.candidates(query.boosts, Selection(having=[[key("edited", ".")]]), _EDITS_READ)
    edits = Counter(getattr(call.record, "session", None) for call in calls)
    worth = {session: 1 + _WORK * edits[session] / (edits[session] + 1) for session in sessions}
    most = max(worth.values(), default=1.0)
    return {session: value / most for session, value in worth.items()}


def _weigh_who_and_when(query: Query, hits: Iterable[Scored]) -> None:
    """Hold back a turn by another than the person whom the query names, and one that does not tell when, if it asks."""
    turns = {hit: turn for hit in hits if isinstance(turn := hit.entry.record, Turn)}
    terms = set(analyze_query(query.first_line))
    speakers = {turn.name for turn in turns.values() if turn.name}
    named = {name for name in speakers if not terms.isdisjoint(analyze_query(name))}
    time_terms = set(analyze(_TIME_WORDS).split()) if query.first_line.lower().startswith(_WHEN_QUESTIONS) else None
    for hit, turn in turns.items():
        if named and turn.name and turn.name not in named:
            hit.factors["speaker"] = _OTHER_SPEAKER
        if time_terms and time_terms.isdisjoint(hit.entry.terms[1].split()):
            hit.factors["when"] = _SILENT_ON_WHEN
