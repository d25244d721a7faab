"""Giving each hit its passage, and so much room for it that a whole answer is about a page."""

from goldenfish.recall.hits import Excerpt, Recollection
from goldenfish.recall.passages import excerpts, passage_of

# The characters that five hits share. More hits get more in proportion, but no passage gets a whole page.
_PAGE, _HITS_A_PAGE = 3100, 5
_MOST_ROOM = 2550
# What a hit takes beside its title and passage: its id, kind, date and place. However long the titles, half is left.
_FRAME = 90
# A hit's claim falls steeply with its score, and a little with its place, since the first hit is usually the answer.
_STEEPNESS = 3
_EACH_PLACE = 0.7
_LEAST_CLAIM = 0.001
# A weak hit with less room than this is printed by its title and place alone.
_LEAST_ROOM = 200


def add_passages(result: Recollection) -> None:
    """Choose the lines to show of each hit. None shows more than is left of its text after a budget."""
    lengths = [len(hit.text) for hit in result.hits]
    # Every fix that matches a log may be the one, so they share alike.
    scores = [0.0 if result.is_for_error else hit.score for hit in result.hits]
    # A log points at the lines that it matched, and its other words at nothing.
    terms = {} if result.is_for_error else result.terms
    taken = sum(len(hit.title) + _FRAME for hit in result.hits)
    for place, (hit, room) in enumerate(zip(result.hits, rooms(lengths, scores, taken), strict=True)):
        shown = excerpts(hit.record, terms, hit.matched_lines, room)
        if sum(len(each.text) for each in shown) > len(hit.text):  # a budget left less than one block
            shown = [Excerpt(part="text", text=hit.text.removesuffix("…"), stops_short=True)]
        hit.passage = passage_of(shown) or hit.title
        if not place or room >= min(len(hit.text), _LEAST_ROOM):
            hit.excerpts = shown


def rooms(lengths: list[int], scores: list[float], taken: int = 0) -> list[int]:
    """Share the room among hits of these lengths and scores. What a short one leaves goes to the others.

    `taken` is what their titles and places need.
    """
    claims = dict(enumerate(_claims(scores)))
    whole = _PAGE * max(len(scores), _HITS_A_PAGE) // _HITS_A_PAGE
    left = max(whole - taken, whole // 2)
    unmet = sum(claims.values())
    given = [0] * len(scores)
    for place in sorted(claims, key=lambda place: lengths[place] / claims[place]):
        given[place] = min(lengths[place], _MOST_ROOM, round(left * claims[place] / unmet))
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
