"""From a log to the stored fixes for the failure in it, or to nothing."""

from goldenfish.catalog.catalog import Catalog
from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.keys import key
from goldenfish.recall import signals
from goldenfish.recall.query import Query, read_query
from goldenfish.recall.search import candidates
from goldenfish.recall.signals import Scored
from goldenfish.text.failures.failures import find_failures, search_text
from goldenfish.text.failures.matching import match

_CANDIDATES = 30


def known_fixes(catalog: Catalog, log: str, query: Query | None, criteria: Criteria) -> tuple[list[Scored], set[str]]:
    """Give the fixes that match the log, in no order, and the terms that they were sought by.

    The log alone decides what matches. A query adds to the score of the fixes that hold its words.
    """
    failures = find_failures(log)
    if not failures:
        return [], set()
    searches = [read_query(search_text(failures), catalog)]
    if query:  # where very many fixes match the log, those that the query asks for must be among the candidates
        searches.append(read_query(f"{query.first_line}\n{search_text(failures)}", catalog))
    fixes = criteria.selection([key("kind", "fix")])
    entries = {
        entry.id: entry for search in searches for entry in candidates(catalog, search, criteria, fixes, _CANDIDATES)
    }
    found = []
    for entry in entries.values():
        record = entry.record
        # A title often names just an exception's type, which would match too much where there is more to go by.
        if best := match(failures, getattr(record, "error", None) or record.headline()):
            parts = {"error": best.score}
            if query:
                parts["query"] = signals.match(query, entry).score
            found.append(Scored(entry, parts, match=best.level))
    return found, {term for search in searches for term in search.weights}
