"""What history adds to `recall`: the sessions that edited a file or met an error, and a period named in the query."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from itertools import zip_longest

from goldenfish.core.records.kinds import Turn
from goldenfish.core.records.periods import Period
from goldenfish.core.text.analyzer import analyze_query
from goldenfish.protocol.history.sessions import Dialogue, Said, by_session, turn_of
from goldenfish.protocol.hits import Recollection, hit_from
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.criteria import Criteria
from goldenfish.search.keys import key, role_of, turn_key
from goldenfish.search.ranking.scoring import named_date
from goldenfish.search.ranking.signals import Scored

Search = Callable[[str | None, Criteria], Recollection]

# A question with no other words than these asks only what happened. Japanese has its grammar in hiragana.
_NO_TOPIC = (
    r"(?i)\b(?:what|which|who|all|any|anything|everything|did|do|doing|done|was|were|is|has|have|had|been|we|i|you|me"
    r"|us|my|our|the|an?|on|in|at|up|to|of|about|here|so far|got|went|there|team|project|repo|s|new|work\w*|happen\w*"
    r"|chang\w+|activity|progress|sessions?|summar\w+|recap|show|list|tell|remind|please)\b"
    r"|[ぁ-ゟ何私僕教起行]|作業|変更|内容|出来事|進捗|\W"
)
_SESSIONS_FOR_AN_ERROR = 2


def recall_with_history(
    workspace: Workspace, search: Search, query: str | None, period: Period | None, criteria: Criteria, limit: int
) -> Recollection:
    if criteria.file:
        criteria = criteria.but(about_file=_sessions_keys(workspace, criteria, limit, whole=bool(query)))
    period = period or _date_asked_about(query or "", workspace.time.astimezone().date())
    if not period:
        return search(query, criteria)
    then = criteria.but(since=period.since, until=period.until)
    days = f"--since {date.fromtimestamp(period.since)} --until {date.fromtimestamp(period.until)}"
    if re.sub(_NO_TOPIC, "", period.rest):
        result = search(period.rest, then)
        result.sure &= not any("broadened" in hit.flags for hit in result.hits)
        # The words may be the topic itself, as in "why does the report show yesterday's totals".
        if not result.sure and (literal := search(query, criteria)).sure:  # noqa: SIM102
            if period.words.lower() in f"{literal.hits[0].title} {literal.hits[0].text}".lower():
                return literal
    else:
        result = search(None, then) if criteria.narrows else _what_happened(workspace, period, limit)
    workspace.warn(f"{period.words!r} was read as {days}; `fish log {days}` lists all that happened then")
    result.query = query or ""
    return result


def _date_asked_about(query: str, today: date) -> Period | None:
    """Read "what did we do on 3 May" as that day. Beside a topic, a date only favours what was written then."""
    named = named_date(query) if "\n" not in query else None
    if not named or re.sub(_NO_TOPIC, "", named.rest):
        return None
    # With no year, it is the latest such day or month.
    for year in [named.year] if named.year else [today.year, today.year - 1]:
        whole_year = (date(year, 1, 1) + timedelta(days=days) for days in range(366))
        days = [day for day in whole_year if day.year == year and named.covers(day)]
        if days and (named.year or days[0] <= today):
            since, until = datetime.combine(days[0], time.min), datetime.combine(days[-1], time(23, 59, 59, 999_000))
            return Period(since.timestamp(), until.timestamp(), named.words, named.rest)
    return None


def _sessions_keys(workspace: Workspace, criteria: Criteria, limit: int, *, whole: bool) -> list[str]:
    """Words are sought in all of each session that edited the files. With none, it gives a request and a reason."""
    dialogue = Dialogue(workspace)
    sessions = by_session(dialogue.edits_to(criteria.file, since=criteria.since, until=criteria.until))
    if whole:
        return [key("session", turn_of(edits[0]).session) for edits in sessions]
    terms = {term for path in criteria.file for term in analyze_query(path.rpartition("/")[2])}
    turns = [turn_of(said.entry) for edits in sessions[:limit] for said in dialogue.account_of(edits, terms)]
    return [turn_key(turn.session, turn.seq or 0) for turn in turns]


def _what_happened(workspace: Workspace, period: Period, limit: int) -> Recollection:
    """Sessions and commits take turns, each with the work that changed most files first."""
    from goldenfish.protocol.history.log import log

    events = log(workspace, period.since, period.until, None, 10 * limit).events
    events.sort(key=lambda event: -len(event.files))
    commits, others = ([each for each in events if (each.type == "commit") == wanted] for wanted in (True, False))
    chosen = [event for pair in zip_longest(others, commits) for event in pair if event][:limit]
    hits = [hit_from(workspace, Scored(each.entry, {}), None, is_sure=True, explain=False) for each in chosen]
    return Recollection(query="", hits=hits, sure=bool(hits), reason=None if hits else "Nothing is known of that time.")


def add_mentions(workspace: Workspace, result: Recollection, output: str, criteria: Criteria, limit: int) -> None:
    """Where no fix is exact, add the sessions that met an error, with what was said of it, and prose that quotes it."""
    from goldenfish.search.ranking.fixes import mentions

    sessions: set[str | None] = set()
    dialogue, hits = Dialogue(workspace), {hit.id: hit for hit in result.hits}
    for found in mentions(workspace.everywhere, output, criteria):
        turn, told = found.entry.record, [found]
        if isinstance(turn, Turn):
            if turn.session in sessions or len(sessions) == _SESSIONS_FOR_AN_ERROR:
                continue
            sessions.add(turn.session)
            terms = set(analyze_query(found.matched_lines[0][0]))
            reply = None if role_of(turn) == "assistant" else dialogue.reply_to(found.entry, terms)
            if reply and not criteria.role:  # the tool's own lines say little that the caller lacks
                told.insert(0 if turn.role == "tool" else 1, _as_reply(reply, found))
        for each in told:
            hit = hit_from(workspace, each, None, is_sure=each.match == "exact", explain=False)
            hits.setdefault(hit.id, hit)
    result.hits = sorted(hits.values(), key=lambda hit: not hit.is_sure)[:limit]
    if result.hits:
        result.sure, result.reason = result.hits[0].is_sure, None


def _as_reply(reply: Said, failure: Scored) -> Scored:
    scored = Scored(reply.entry, failure.parts, match=failure.match)
    scored.matched_lines = [("", line) for line in reply.passage.split("\n") if line.strip()]
    return scored
