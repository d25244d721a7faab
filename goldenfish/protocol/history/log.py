"""What happened when: the sessions, the commits and what was learned, for `fish log` and a recall of a period."""

import os
import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from itertools import islice, zip_longest
from typing import Literal

from goldenfish.core.git import LOG, Commit, parse_log
from goldenfish.core.records.kinds import KNOWLEDGE, TITLE_LENGTH, Record
from goldenfish.core.records.periods import Period, named_date
from goldenfish.core.records.revisions import Revision
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import PythonOnly, Result, Value
from goldenfish.protocol.history.dialogue import Dialogue, by_session, named_request, turn_of
from goldenfish.protocol.hits import Recollection, hit_from
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry
from goldenfish.search.following import DIGITS_SHOWN, Commits
from goldenfish.search.keys import ERASED, GONE, Selection, file_path, key
from goldenfish.search.ranking.signals import Scored
from goldenfish.store import disk

# Git lists commits by the committer's date, and they are shown by the author's. So many more make up for that.
_SPARE_COMMITS = 200
# A question with no other words than these asks only what happened. Japanese has its grammar in hiragana.
_NO_TOPIC = (
    r"(?i)\b(?:what|which|who|all|any|anything|everything|did|do|doing|done|was|were|is|has|have|had|been|we|i|you|me"
    r"|us|my|our|the|an?|on|in|at|up|to|of|about|here|so far|got|went|there|team|project|repo|s|new|work\w*|happen\w*"
    r"|chang\w+|activity|progress|sessions?|summar\w+|recap|show|list|tell|remind|please)\b"
    r"|[ぁ-ゟ何私僕教起行]|作業|変更|内容|出来事|進捗|\W"
)

Search = Callable[[str | None, Criteria], Recollection]


class Event(Value):
    """A session goes by a request: `id` is that turn's, and `at` is the time of the last one, or of its last edit."""

    at: str | None
    type: Literal["session", "commit", "record"]
    id: str
    title: str
    files: list[str]
    session: str | None = None
    commit: str | None = None
    entry: PythonOnly[Entry]

    @property
    def record(self) -> Record:
        return self.entry.record


class Log(Result):
    events: list[Event]
    has_more: bool


def log(workspace: Workspace, since: float | None, until: float | None, path: str | None, limit: int) -> Log:
    if path:
        history = commits_to(workspace, path)
    else:
        options = [f"--max-count={limit + _SPARE_COMMITS}"] if until is None else []
        history = git_log(workspace, *options, *([f"--max-age={max(0, since):.0f}"] if since else [])) or []
    names = list(dict.fromkeys([path, *(name for commit in history for name in commit.paths)])) if path else []
    history = [each for each in history if (since or 0) <= each.authored and (until is None or each.authored <= until)]
    hashes = [each.hash for each in sorted(history, key=lambda each: -each.authored)[: limit + 1]]
    commits = commit_entries(workspace, hashes)
    criteria = workspace.criteria(file=names, since=since, until=until)
    knowledge = criteria.but(kind=list(KNOWLEDGE)).stream(workspace.catalog, newest_first=True)
    learned = islice((each for each in knowledge if each.source != "commit"), limit + 1)
    events = [
        *(_event("record", entry) for entry in learned),
        *(_event("commit", commits[hash]) for hash in hashes if hash in commits),
        *sessions(Dialogue(workspace), criteria, limit + 1),
    ]
    events.sort(key=lambda event: -seconds(event.at))
    return Log(events=events[:limit], has_more=len(events) > limit)


def _event(type: Literal["session", "commit", "record"], entry: Entry) -> Event:
    record = entry.record
    return Event(
        at=record.created_at,
        type=type,
        id=entry.id,
        title=record.headline(),
        files=list(dict.fromkeys(map(file_path, record.files))),
        commit=record.commit if type == "commit" else None,
        entry=entry,
    )


def git_log(workspace: Workspace, *options: str, paths: Sequence[str] = ()) -> list[Commit] | None:
    """The newest first, or None if git cannot tell. A partial clone answers from what it has, and fetches nothing."""
    worktree = workspace.store.worktree
    output = worktree.run("--literal-pathspecs", *LOG, "--no-merges", *options, "--", *paths) if worktree else None
    return None if output is None else parse_log(output)


def commits_to(workspace: Workspace, path: str) -> list[Commit]:
    """A file is followed through its renames, unless the clone lacks the old texts by which git knows them."""
    is_folder = os.path.isdir(os.path.join(workspace.store.project, path))
    followed = [] if is_folder else git_log(workspace, "--follow", "--name-only", paths=[path])
    found, worktree = followed or git_log(workspace, "--no-renames", paths=[path]), workspace.store.worktree
    if found is None and worktree and worktree.commit:
        workspace.warn("git cannot tell which commits changed this, as in a clone that lacks its old trees")
    return without_shallow(workspace, found or [])


def without_shallow(workspace: Workspace, history: list[Commit]) -> list[Commit]:
    """Git puts all that is older down to a shallow clone's oldest commit, which may have made none of it."""
    worktree = workspace.store.worktree
    oldest = (disk.read(f"{worktree.common_dir}/shallow") or b"").decode().split() if worktree else []
    kept = [commit for commit in history if commit.hash not in oldest]
    if len(kept) < len(history):
        workspace.warn("some of this is older than this shallow clone; `git fetch --unshallow` brings the rest")
    return kept


def commit_entries(workspace: Workspace, hashes: list[str]) -> dict[str, Entry]:
    """Give commits as records, by their hashes. One that is not followed has the start of its hash for an id."""
    store, known = workspace.store, workspace.with_followed.having(*(key("ref", f"git:{hash}") for hash in hashes))
    found = {entry.record.commit or "": entry for entry in known}
    if store.worktree and (missing := [hash for hash in hashes if hash not in found]):
        from goldenfish.search.following.reading import commit_contents  # it loads all the readers

        origin = Commits(store, store.worktree)
        for read in commit_contents(store, missing).revisions:
            revision = Revision.of(read.record.but(id=read.body["commit"][:DIGITS_SHOWN]))
            origin.finish(revision)
            found[read.body["commit"]] = Entry([revision], origin)
    return found


def sessions(dialogue: Dialogue, criteria: Criteria, limit: int) -> list[Event]:
    since, until = criteria.since, criteria.until
    if criteria.file:
        edits = dialogue.edits_to(criteria.file, since=since, until=until)
        named = [(each[-1], dialogue.requests_around(each[0])[0] or each[0]) for each in by_session(edits)[:limit]]
    else:
        requests = Selection(having=[[key("role", "user")]], without=[ERASED, GONE], since=since, until=until)
        found: set[str] = set()
        for request in dialogue.catalog.stream(requests, newest_first=True):
            found.add(key("session", turn_of(request).session))
            if len(found) >= limit:
                break
        groups = by_session(dialogue.turns([*found], *requests.having, since=since, until=until))
        named = [(each[-1], named_request(each) or each[0]) for each in groups]
    keys = [key("session", turn_of(last).session) for last, _ in named]
    files: dict[str | None, list[str]] = {}
    for call in dialogue.turns(keys, [key("edited", ".")], since=since, until=until):
        files.setdefault(turn_of(call).session, []).extend(dialogue.files_of(call, frozenset(criteria.file)))
    events = [_event("session", request) for _, request in named]
    for event, (last, request) in zip(events, named, strict=True):
        event.at, event.session, event.title = last.record.created_at, turn_of(last).session, _title(request)
        event.files = list(dict.fromkeys(files.get(event.session, [])))
    return events


def _title(request: Entry) -> str:
    """A first line such as "Implement this plan:" says nothing without the next."""
    first, _, rest = turn_of(request).text.strip().partition("\n")
    if first.endswith((":", "：")):
        first += " " + rest.lstrip("#\n ")[: 2 * TITLE_LENGTH]
    return turn_of(request).but(text=first).headline()


def recall_in_period(
    workspace: Workspace, search: Search, query: str, period: Period | None, criteria: Criteria, limit: int
) -> Recollection:
    """Answer a query that names a `period`, or else a date."""
    period = period or _date_asked_about(query, workspace.time.astimezone().date())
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
    result.query = query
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
            return Period(since=since.timestamp(), until=until.timestamp(), words=named.words, rest=named.rest)
    return None


def _what_happened(workspace: Workspace, period: Period, limit: int) -> Recollection:
    """Sessions and commits take turns, each with the work that changed most files first."""
    events = log(workspace, period.since, period.until, None, 10 * limit).events
    events.sort(key=lambda event: -len(event.files))
    commits, others = ([each for each in events if (each.type == "commit") == wanted] for wanted in (True, False))
    chosen = [event for pair in zip_longest(others, commits) for event in pair if event][:limit]
    hits = [hit_from(workspace, Scored(each.entry, {}), None, is_sure=True, explain=False) for each in chosen]
    return Recollection(query="", hits=hits, sure=bool(hits), reason=None if hits else "Nothing is known of that time.")
