"""What `recall` answers with, and how that is cut to a budget."""

from dataclasses import field

from goldenfish.core.records.kinds import Record
from goldenfish.core.records.values import NOT_IN_JSON, Json, Result, Value
from goldenfish.core.text.fitting import clip, count_tokens
from goldenfish.protocol.castle.flags import flags_of
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.search.ranking.signals import Scored
from goldenfish.search.ranking.standing import Reports
from goldenfish.store.discovery import PROJECT

# The fewest tokens that are worth showing of a best hit that is too long for the whole budget.
_SHORTEST_CLIP = 20


class Excerpt(Value):
    """An unbroken stretch of one part of a record."""

    part: str
    text: str
    worth: float = 0.0
    # Whether it is its part's first excerpt, and whether some of the part is left out before it, or at the very end.
    opens_part: bool = True
    skips: bool = False
    stops_short: bool = False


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
    name = entry.record.commit if entry.origin.type == "commit" else entry.origin_name
    return HitOrigin(type=entry.origin.type, name=name, path=path, line=entry.head.line if path else None)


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
