"""From a log to the stored fixes for the failure in it, or to nothing."""

from goldenfish.catalog.catalog import Catalog
from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.keys import key
from goldenfish.recall.query import read_query
from goldenfish.recall.search import candidates
from goldenfish.recall.signals import Scored
from goldenfish.text.failures.failures import find_failures, search_text
from goldenfish.text.failures.matching import match

_CANDIDATES = 30


def known_fixes(catalog: Catalog, log: str, criteria: Criteria) -> tuple[list[Scored], set[str]]:
    """The matching fixes, unordered, and the terms that they were sought by."""
    failures = find_failures(log)
    if not failures:
        return [], set()
    query = read_query(search_text(failures), catalog)
    found = []
    for entry in candidates(catalog, query, criteria, criteria.selection([key("kind", "fix")]), _CANDIDATES):
        record = entry.record
        # A title often names just an exception's type, which would match too much where there is more to go by.
        if best := match(failures, getattr(record, "error", None) or record.headline()):
            found.append(Scored(entry, {"error": best.score}, match=best.level))
    return found, set(query.weights)
