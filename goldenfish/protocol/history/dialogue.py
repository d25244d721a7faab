"""What the stored dialogue says of a file or an error: who met it, what had been asked, and the reason given."""

import os
import posixpath
import re
from bisect import bisect
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from goldenfish.core.records.kinds import Turn, with_parents
from goldenfish.core.records.time import seconds
from goldenfish.core.text.analyzer import analyze_query
from goldenfish.protocol.gravel.handoff import names_work
from goldenfish.protocol.hits import Recollection, hit_from
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry
from goldenfish.search.keys import ERASED, GONE, Selection, edited_paths, key, role_of, turn_key
from goldenfish.search.ranking.signals import Scored

_NESTED_WORKTREE = r"\A(?:[^/]+/)?\.?worktrees/[^/]+/"
_ABSOLUTE = r"[/~]|[A-Za-z]:/"
_GIVES_A_REASON = (
    r"\b(?:because|since|so that|otherwise|instead of|rather than|to (?:avoid|prevent)|caused?|reason"
    r"|comes from|the (?:issue|problem|bug|fix)\b)|ため|ので|原因|理由"
)
# What a paragraph gains by giving a reason or the file's name, and loses by announcing a step, in shared words.
_REASON_WORTH, _NAME_WORTH, _ANNOUNCEMENT_COST = 3, 2, 2
_ANNOUNCES = r"\b(?:let me|let's|now i|i'll)\b|:\Z"
# Any long paragraph shares some words, so no more than this many count.
_MOST_SHARED = 4
_REPLIES_TO_A_FAILURE = 2
_SESSIONS_FOR_AN_ERROR = 2


class Said(NamedTuple):
    """A turn, and the paragraph of it that matters."""

    entry: Entry
    passage: str
    worth: int = 0


def turn_of(entry: Entry) -> Turn:
    assert isinstance(entry.record, Turn)
    return entry.record


def time_of(entry: Entry) -> float:
    return seconds(entry.record.created_at)


class Dialogue:
    """This project's sessions, whichever agent had them and in whichever worktree."""

    def __init__(self, workspace: Workspace) -> None:
        self.catalog = workspace.with_every_bubble()
        self._store = workspace.store
        self._said = cache(self._read_said)
        self._in_project = cache(self._find_in_project)

    def turns(self, *having: list[str], since: float | None = None, until: float | None = None) -> list[Entry]:
        """Those with a key from every group, oldest first."""
        selection = Selection(having=[*having], without=[ERASED, GONE], since=since, until=until)
        return sorted(self.catalog.find(selection), key=lambda entry: entry.order) if all(having) else []

    def edits_to(self, paths: Iterable[str], since: float | None = None, until: float | None = None) -> list[Entry]:
        """The calls that changed any of these files, or a file in these folders, oldest first."""
        wanted = frozenset(paths)

        def is_wanted(file: str) -> bool:
            return not wanted.isdisjoint([*with_parents(file), "."])

        calls = self.turns([key("edited", posixpath.basename(path)) for path in wanted], since=since, until=until)
        return [call for call in calls if any(map(is_wanted, self.files_of(call, wanted)))]

    def files_of(self, call: Entry, known: frozenset[str] = frozenset()) -> list[str]:
        """The project's files that a call changed. `known` are paths that count even if no such file is here now."""
        return [file for path in edited_paths(turn_of(call)) if (file := self._in_project(path, known))]

    @cached_property
    def _worktrees(self) -> list[str]:
        siblings = self._store.worktree.siblings() if self._store.worktree else []
        tops = [self._store.project, *(each.top for each in siblings)]
        return sorted((top.replace("\\", "/") + "/" for top in tops), key=len, reverse=True)

    def _find_in_project(self, path: str, known: frozenset[str]) -> str | None:
        project, path = self._store.project, posixpath.normpath(path)

        def is_ours(file: str) -> bool:
            return file in known or os.path.isfile(os.path.join(project, file))

        if not re.match(_ABSOLUTE, path):  # the session may have run in a subfolder
            path = re.sub(r"\A(?:\.\./)+", "", path)
            return path if is_ours(path) else next((file for file in known if file.endswith(f"/{path}")), None)
        if top := next(filter(path.startswith, self._worktrees), None):
            file = path.removeprefix(top)
            return file if is_ours(file) else re.sub(_NESTED_WORKTREE, "", file)
        # Git forgets a worktree that is removed, and a project may be moved or copied. Any other folder is not ours.
        parts = path.split("/")
        for at in range(2, len(parts)):
            root, file = "/".join(parts[:at]), "/".join(parts[at:])
            if is_ours(file):
                is_a_checkout = parts[at - 1] == os.path.basename(project) or not os.path.exists(root)
                return file if is_a_checkout and not parts[at - 1].startswith(".") else None
        return None

    def _read_said(self, session: str | None, role: str, after: Entry | None, before: Entry | None) -> list[Entry]:
        """What one side said in a session, between two turns or its ends."""
        since, until = (time_of(each) if each else None for each in (after, before))
        turns = self.turns([key("session", session)], [key("role", role)], since=since, until=until)
        later = [each for each in turns if not after or after.order < each.order]
        return [each for each in later if not before or each.order < before.order]

    def requests_around(self, turn: Entry) -> tuple[Entry | None, Entry | None]:
        """The one before a turn, and the one after. "Yes, go on" gives way to the last that names some work."""
        requests = self._said(turn_of(turn).session, "user", None, None)
        at = bisect(requests, turn.order, key=lambda each: each.order)
        return named_request(requests[:at][::-1]), next(iter(requests[at:]), None)

    def reply_to(self, failure: Entry, terms: set[str]) -> Said | None:
        """Only the agent's next few words are about a failure. Later ones sum up all of its work."""
        replies = self._said(turn_of(failure).session, "assistant", failure, self.requests_around(failure)[1])
        return _best(replies[:_REPLIES_TO_A_FAILURE], terms)

    def account_of(self, edits: list[Entry], terms: set[str]) -> list[Said]:
        """Of one session's edits, take the one that is best explained, and give its request and its reason."""
        requests = {edit.id: self.requests_around(edit) for edit in edits}
        session = turn_of(edits[0]).session
        reasons = {id: _best(self._said(session, "assistant", *around)[::-1], terms) for id, around in requests.items()}
        edit = max(reversed(edits), key=lambda each: (reasons[each.id] or Said(each, "")).worth)
        request = requests[edit.id][0]
        account = [request and Said(request, turn_of(request).text), reasons[edit.id]]
        return [each for each in account if each] or [Said(edit, turn_of(edit).text)]


def by_session(turns: list[Entry]) -> list[list[Entry]]:
    """Group turns that are oldest first. The session with the newest of them comes first."""
    groups: dict[str | None, list[Entry]] = {}
    for turn in reversed(turns):
        groups.setdefault(turn_of(turn).session, []).append(turn)
    return [group[::-1] for group in groups.values()]


def named_request(requests: list[Entry]) -> Entry | None:
    return next(filter(_names_work, requests), requests[0] if requests else None)


def _names_work(request: Entry) -> bool:
    """Older dialogue has what a harness wrote in the user's name, which starts with a tag or a bracket."""
    return names_work(turn_of(request).text) and not turn_of(request).text.startswith(("<", "[Request"))


def _best(replies: Iterable[Entry], terms: set[str]) -> Said | None:
    return max((best_paragraph(each, frozenset(terms)) for each in replies), key=lambda each: each.worth, default=None)


@lru_cache(maxsize=512)  # the edits for one request share their replies
def best_paragraph(entry: Entry, terms: frozenset[str]) -> Said:
    """A paragraph that ends in a colon, or is a heading, is taken with the next."""

    def worth(paragraph: str) -> int:
        lowered = paragraph.lower()
        # A term is a stem, so it is sought as it is. A short one would be found anywhere.
        shared = [term for term in terms if term in lowered and len(term.encode()) > 2]
        return (
            min(_MOST_SHARED, len(shared))
            + _NAME_WORTH * any("." in term for term in shared)
            + _REASON_WORTH * bool(re.search(_GIVES_A_REASON, lowered))
            - _ANNOUNCEMENT_COST * bool(re.search(_ANNOUNCES, lowered))
        )

    paragraphs = re.findall(r"(?s)(?:(?:#[^\n]*|[^\n]*[:：]\**)\n\n)*.+?(?=\n\n|\Z)\s*", entry.record.body_text())
    return max((Said(entry, each.strip(), worth(each.strip())) for each in paragraphs or [""]), key=lambda it: it.worth)


def keys_about_files(workspace: Workspace, criteria: Criteria, limit: int, *, whole: bool) -> list[str]:
    """The turns that pass a filter on files: the `whole` of each session that edited them, or a request and reason."""
    dialogue = Dialogue(workspace)
    sessions = by_session(dialogue.edits_to(criteria.file, since=criteria.since, until=criteria.until))
    if whole:
        return [key("session", turn_of(edits[0]).session) for edits in sessions]
    terms = {term for path in criteria.file for term in analyze_query(path.rpartition("/")[2])}
    turns = [turn_of(said.entry) for edits in sessions[:limit] for said in dialogue.account_of(edits, terms)]
    return [turn_key(turn.session, turn.seq or 0) for turn in turns]


def add_mentions(workspace: Workspace, result: Recollection, output: str, criteria: Criteria, limit: int) -> None:
    """Where no fix is exact, add the sessions that met an error, with what was said of it, and prose that quotes it."""
    from goldenfish.search.ranking.fixes import mentions  # it loads all that reads logs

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
                answer = Scored(reply.entry, found.parts, match=found.match)
                answer.matched_lines = [("", line) for line in reply.passage.split("\n") if line.strip()]
                told = [answer, found] if turn.role == "tool" else [found, answer]
        for each in told:
            hit = hit_from(workspace, each, None, is_sure=each.match == "exact", explain=False)
            hits.setdefault(hit.id, hit)
    result.hits = sorted(hits.values(), key=lambda hit: not hit.is_sure)[:limit]
    if result.hits:
        result.sure, result.reason = result.hits[0].is_sure, None
