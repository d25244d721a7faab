"""From a log to the stored fixes for the failure in it, or to the other records that tell of it."""

from goldenfish.core.failures.matching import Match, matches, mention
from goldenfish.core.failures.reading import Log
from goldenfish.core.records.kinds import KNOWLEDGE, Record, Turn
from goldenfish.search.catalog import Catalog
from goldenfish.search.criteria import Criteria
from goldenfish.search.keys import key, role_of
from goldenfish.search.ranking import signals
from goldenfish.search.ranking.query import Query, read_query
from goldenfish.search.ranking.scoring import candidates
from goldenfish.search.ranking.signals import Scored

# At least this many fixes are fetched, and this many of the long errors among them are read through.
_EFFORT = (30, 5)
# A hook has little time and wants only an exact match, which nearly always ranks among the first few.
_HOOK_EFFORT = (10, 3)
# The most characters in each half of the text that fixes are sought by.
_SEARCH_LENGTH = 1000
_LINES_EXPLAINED = 4


def known_fixes(
    catalog: Catalog, output: str, query: Query | None, criteria: Criteria, limit: int, *, has_deadline: bool
) -> tuple[list[Scored], set[str]]:
    """Give the fixes that match a command's output, in no order, and the terms that they were sought by.

    The output alone decides what matches. A query adds to the score of the fixes that hold its words.
    """
    log = Log(output)
    if not log.failures:
        return [], set()
    words = search_text(log)
    searches = [read_query(words, catalog)]
    if query:  # where very many fixes match the log, those that the query asks for must be among the candidates
        searches.insert(0, read_query(f"{query.first_line}\n{words}", catalog))
    fixes = criteria.selection([key("kind", "fix")])
    effort = _HOOK_EFFORT if has_deadline else _EFFORT
    count, most_read = (max(limit, least) for least in effort)
    entries = {entry.id: entry for search in searches for entry in candidates(catalog, search, criteria, fixes, count)}
    errors = [_error_of(entry.record) for entry in entries.values()]
    found = []
    for entry, match in zip(entries.values(), matches(log, errors, most_read), strict=True):
        if match:
            hit = Scored(entry, {"error": match.score}, match=match.level)
            hit.matched_lines = match.lines[:_LINES_EXPLAINED]
            if query:
                hit.parts["query"] = signals.match(query, entry).score
            found.append(hit)
    return found, {term for search in searches for term in search.weights}


def mentions(catalog: Catalog, output: str, criteria: Criteria) -> list[Scored]:
    """Give the turns that met a command's failure, and any prose that quotes it. The best and newest come first."""
    # A task or a handoff may quote it too, but as work in hand.
    log, selection = Log(output), criteria.selection([key("kind", kind) for kind in ("turn", "note", *KNOWLEDGE)])
    if log.rank not in ("diagnosis", "complaint") and not (log.failures and log.is_brief):
        return []
    count, most_read = _EFFORT
    entries = candidates(catalog, read_query(search_text(log), catalog), criteria, selection, count)
    entries = [entry for entry in entries if not getattr(entry.record, "error", None)]  # `known_fixes` judges those
    texts = {entry.id: entry.record.body_text() for entry in entries}
    logs = [entry.id for entry in entries if _may_be_a_log(entry.record)]
    matched = dict(zip(logs, matches(log, [texts[id] for id in logs], most_read), strict=True))
    found = []
    for entry in entries:
        role = role_of(entry.record) if isinstance(entry.record, Turn) else None
        match: Match | None = matched.get(entry.id)
        if role != "tool" and not (match and match.level == "exact"):  # of prose, only a quotation counts
            match = mention(log, texts[entry.id])
        if match:
            found.append(Scored(entry, {"error": match.score}, match=match.level))
            found[-1].matched_lines = match.lines[:_LINES_EXPLAINED]
    if any(hit.match == "exact" for hit in found):  # other sessions' failures are then only noise
        found = [hit for hit in found if hit.match == "exact" or getattr(hit.entry.record, "role", None) != "tool"]
    return sorted(found, key=lambda hit: (hit.match == "exact", round(hit.score, 1), hit.entry.order), reverse=True)


def _may_be_a_log(record: Record) -> bool:
    """A tool's output has no `name`, and people paste logs too."""
    return isinstance(record, Turn) and (record.role == "user" or (record.role == "tool" and not record.name))


def search_text(log: Log) -> str:
    """Give the words to seek fixes by. The first line, which weighs most, holds the failed tests and the failures.

    The log's other lines follow, since a person may have stored any one of them.
    """
    words = [line.message for line in log.said if line.role == "failed test"][:2]
    for failure in log.foremost:
        words += [failure.line.type, failure.line.file, *failure.wording.as_written[:20], *failure.functions[:12]]
    named = {failure.line for failure in log.foremost}
    others = [failure.line for failure in log.failures] + [line for line in log.lines if "frame" not in line.role]
    rest = "\n".join(dict.fromkeys(f"{line.file} {line.message[:200]}" for line in others if line not in named))
    return f"{' '.join(dict.fromkeys(words))[:_SEARCH_LENGTH]}\n{rest[:_SEARCH_LENGTH]}"


def _error_of(fix: Record) -> str:
    """A title often names just an exception's type, so it is used only where there is no error to go by."""
    return getattr(fix, "error", None) or fix.headline()
