"""How many characters each hit may show, so that a whole answer is about a page."""

# The characters that five hits share. More hits get more in proportion.
_PAGE, _HITS_A_PAGE = 2550, 5
# A hit's claim falls steeply with its score, and a little with its place, since the first hit is usually the answer.
_STEEPNESS = 3
_EACH_PLACE = 0.7
_LEAST_CLAIM = 0.001


def rooms(lengths: list[int], scores: list[float]) -> list[int]:
    """Share the room among hits of these lengths and scores. What a short one leaves goes to the others."""
    claims = dict(enumerate(_claims(scores)))
    left = _PAGE * max(len(scores), _HITS_A_PAGE) // _HITS_A_PAGE
    unmet = sum(claims.values())
    given = [0] * len(scores)
    for place in sorted(claims, key=lambda place: lengths[place] / claims[place]):
        given[place] = min(lengths[place], round(left * claims[place] / unmet))
        left -= given[place]
        unmet -= claims[place]
    return given


def _claims(scores: list[float]) -> list[float]:
    """Hits that were found by filters alone have no scores, and share alike."""
    if not any(scores):
        return [1.0] * len(scores)
    best = max(scores)
    return [
        max(_LEAST_CLAIM, (score / best) ** _STEEPNESS * _EACH_PLACE ** min(place, _HITS_A_PAGE))
        for place, score in enumerate(scores)
    ]
