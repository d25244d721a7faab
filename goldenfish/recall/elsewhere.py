"""How a hit from another store ranks beside the project's own."""

from goldenfish.recall.signals import Scored
from goldenfish.records.revisions import content_key

# Enough for the project's own record to win a tie, and too little to hide a better answer.
_FROM_ANOTHER_STORE = 0.95


def favour_the_project(found: list[Scored]) -> None:
    """Where both give the same answer, the project's comes first however much it has faded, unless it has failed."""
    own: dict[str, float] = {}
    for hit in found:
        if not hit.entry.is_linked and hit.factors.get("feedback", 1) >= 1 and "validity" not in hit.factors:
            own[_answer(hit)] = max(hit.score, own.get(_answer(hit), 0))
    for hit in found:
        if hit.entry.is_linked and hit.score:
            ceiling = min(hit.score, own.get(_answer(hit), hit.score))
            hit.factors["elsewhere"] = _FROM_ANOTHER_STORE * ceiling / hit.score


def _answer(hit: Scored) -> str:
    """Any two fixes that match a log exactly answer alike. Other records must have the same words."""
    return "exact" if hit.match == "exact" else content_key(hit.entry.record)
