"""What `recall` answers with, and how that is cut to a budget."""

from dataclasses import field

from goldenfish.core.records.kinds import Record, Turn
from goldenfish.core.records.values import NOT_IN_JSON, Json, Result, Value
from goldenfish.core.text.fitting import clip, count_tokens
from goldenfish.protocol.castle.flags import flags_of
from goldenfish.protocol.priors import Reports
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.search.keys import role_of
from goldenfish.search.ranking.passages import Excerpt, excerpts, passage_of
from goldenfish.search.ranking.signals import Scored
from goldenfish.store.discovery import PROJECT

# The fewest tokens that are worth showing of a best hit that is too long for the whole budget.
_SHORTEST_CLIP = 20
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


class HitOrigin(Value):
    """Where a hit comes from. `path` starts at the repository's root, and is None for what is in no file."""

    type: str = "store"
    name: str | None = None
    path: str | None = None
    line: int | None = None


class Hit(Value):
    id: str
    rev: int
    kind: str
    layer: str
    title: str
    text: str
    score: float
    created_at: str | None
    path: str
    line: int | None
    ref: str | None
    session: str | None
    # Who spoke, if it is a turn.
    role: str | None
    match: str | None
    worked: int
    failed: int
    branch: str | None
    flags: list[str]
    explain: Json | None
    # The lines that answer, verbatim.
    passage: str = ""
    origin: HitOrigin = field(default_factory=HitOrigin)
    record: Record = field(metadata=NOT_IN_JSON)
    # Whether it is likely to answer, rather than merely share some words with the query.
    is_sure: bool = field(default=False, metadata=NOT_IN_JSON)
    # What plain output shows of it. The passage is the best of these.
    excerpts: list[Excerpt] = field(default_factory=list, metadata=NOT_IN_JSON)
    # For a fix that was found by a log, the stored lines that the log matched.
    matched_lines: list[str] = field(default_factory=list, metadata=NOT_IN_JSON)

    @property
    def store(self) -> str:
        """The name of the store that has it."""
        return self.origin.name if self.origin.type == "linked" and self.origin.name else PROJECT

    @property
    def sender(self) -> str | None:
        """For a hit from the live store, the agent that sent it, as AGENT@BRANCH."""
        return self.origin.name if self.origin.type == "live" else None


class Recollection(Result):
    query: str
    hits: list[Hit] = field(default_factory=list)
    omitted: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Why there is no hit.
    reason: str | None = None
    # Whether the best hit is likely to answer, and the query's words that no memory has.
    sure: bool = False
    unknown: list[str] = field(default_factory=list)
    # The search terms that the hits were found by, with their weights, and whether they came from a log.
    terms: dict[str, float] = field(default_factory=dict, metadata=NOT_IN_JSON)
    is_for_error: bool = field(default=False, metadata=NOT_IN_JSON)


def hit_from(workspace: Workspace, scored: Scored, reports: Reports | None, *, is_sure: bool, explain: bool) -> Hit:
    entry, record = scored.entry, scored.entry.record
    return Hit(
        id=entry.id,
        rev=record.rev,
        kind=record.kind,
        layer=entry.layer,
        title=record.headline(),
        text=record.body_text() or record.headline(),
        score=round(scored.score, 4),
        created_at=record.created_at,
        path=workspace.store.path_from_root(entry.head.path),
        line=None if entry.head.sender else entry.head.line,
        ref=record.ref,
        session=getattr(record, "session", None),
        role=role_of(record) if isinstance(record, Turn) else None,
        match=scored.match,
        worked=reports.worked if reports else 0,
        failed=reports.failed if reports else 0,
        branch=entry.branch,
        flags=flags_of(workspace, entry),
        explain=_explanation(scored) if explain else None,
        origin=_origin_of(workspace, entry),
        record=record,
        is_sure=is_sure,
        matched_lines=[stored for _, stored in scored.matched_lines],
    )


def _origin_of(workspace: Workspace, entry: Entry) -> HitOrigin:
    path = entry.origin.repository_path(
        workspace.store.path_from_root(entry.head.path), workspace.store.place_in_project
    )
    type, name = entry.origin.type, entry.origin_name
    if type == "commit":
        name = entry.record.commit
    elif type == "store" and isinstance(entry.record, Turn):
        type, name = "session", entry.record.session
    return HitOrigin(type=type, name=name, path=path, line=entry.head.line if path else None)


def _explanation(scored: Scored) -> Json:
    explanation: Json = {"signals": _rounded(scored.parts), "factors": _rounded(scored.factors)}
    if scored.matched_lines:
        explanation["lines"] = [{"log": ours, "stored": theirs} for ours, theirs in scored.matched_lines]
    return explanation


def _rounded(values: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 4) for name, value in values.items() if value}


def fit_budget(result: Recollection, budget: int) -> None:
    """Keep the hits whose titles and texts fit, best first, and list the rest. Only the best hit is ever cut short."""
    kept: list[Hit] = []
    for place, hit in enumerate(result.hits):
        room = budget - count_tokens(hit.title)
        if place == 0 and room >= _SHORTEST_CLIP:
            hit.text = clip(hit.text, room)
        cost = count_tokens(hit.text)
        if cost <= room:
            kept.append(hit)
            budget = room - cost
        else:
            result.omitted.append(hit.id)
    if result.hits and not kept:
        result.reason = "No hit fits the budget. Raise --budget."
    result.hits = kept
    result.sure = bool(kept) and kept[0].is_sure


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
