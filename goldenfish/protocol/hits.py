"""What `recall` answers with, how that is cut to a budget, and which lines of it are shown."""

from dataclasses import field

from goldenfish.core.records.kinds import Record, Turn
from goldenfish.core.records.values import Json, PythonOnly, Result, Value
from goldenfish.core.text.fitting import clip, count_tokens
from goldenfish.protocol.trust import Reports, flags_of
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry, title_and_parts
from goldenfish.search.keys import role_of
from goldenfish.search.ranking.passages import Excerpt, Source, fill_page
from goldenfish.search.ranking.signals import Scored
from goldenfish.store.places import PROJECT

# The fewest tokens that are worth showing of a best hit that is too long for the whole budget.
_SHORTEST_CLIP = 20
# The characters that five hits share. More hits get more in proportion, but no passage gets a whole page.
_PAGE, _HITS_A_PAGE = 3000, 5
_MOST_ROOM = 2550
# What a hit takes beside its title and passage: its id, kind, date and place. However long the titles, half is left.
_FRAME = 90
# A hit's claim to room falls with its score, and with its place, since the first hit is most often the answer.
_STEEPNESS = 2
_EACH_PLACE = 0.85
# What a synonym is worth in a passage, beside its worth in ranking.
_SYNONYM = 0.5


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
    record: PythonOnly[Record]
    # Whether it is likely to answer, rather than merely share some words with the query.
    is_sure: PythonOnly[bool] = False
    # What plain output shows of it. The passage is the best of these.
    excerpts: PythonOnly[list[Excerpt]] = []
    # For a fix that was found by a log, the stored lines that the log matched.
    matched_lines: PythonOnly[list[str]] = []
    # For a turn, the request before it and the replies after it, of which some lines may be shown too.
    exchange: PythonOnly[list[Turn]] = []
    # Whether a budget has cut its text.
    is_clipped: PythonOnly[bool] = False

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
    hits: list[Hit] = []
    omitted: list[str] = []
    warnings: list[str] = []
    # Why there is no hit.
    reason: str | None = None
    # Whether the best hit is likely to answer, and the query's words that no memory has.
    sure: bool = False
    unknown: list[str] = []
    # The search terms that the hits were found by, with their weights, and whether they came from a log.
    terms: PythonOnly[dict[str, float]] = {}
    is_for_error: PythonOnly[bool] = False
    # How the query was read: the terms that mean much the same, what it asks for, and whether it was typed.
    synonyms: PythonOnly[dict[str, float]] = {}
    intent: PythonOnly[str] = ""
    is_question: PythonOnly[bool] = False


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
        exchange=[each.record for each in scored.exchange if isinstance(each.record, Turn)],
    )


def _origin_of(workspace: Workspace, entry: Entry) -> HitOrigin:
    store = workspace.store
    path = entry.origin.repository_path(store.path_from_root(entry.head.path), store.place_in_project)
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
            whole, hit.text = hit.text, clip(hit.text, room)
            hit.is_clipped = hit.text != whole
        hit.exchange = []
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
    """Choose the lines to show of each hit, so that the whole answer is about a page."""
    hits = result.hits
    # Every fix that matches a log may be the one, and hits that were found by filters alone have no scores.
    is_ranked = any(hit.score for hit in hits) and not result.is_for_error
    best, shown = max((hit.score for hit in hits), default=0.0), {hit.id for hit in hits}
    sources = []
    for place, hit in enumerate(hits):
        claim = (hit.score / best) ** _STEEPNESS * _EACH_PLACE ** min(place, _HITS_A_PAGE) if is_ranked else 1
        around = [turn for turn in hit.exchange if turn.id not in shown]
        shown.update(turn.id for turn in around)
        asked = [("asked", turn.text) for turn in around if turn.role == "user"]
        replies = [("reply", turn.text) for turn in around if turn.role != "user"]
        most = min(_MOST_ROOM, len(hit.text)) if hit.is_clipped else _MOST_ROOM
        sources.append(Source([*asked, *title_and_parts(hit.record)[1], *replies], claim, most, hit.matched_lines))
    page = _PAGE * max(len(hits), _HITS_A_PAGE) // _HITS_A_PAGE
    room = max(page - sum(len(hit.title) + _FRAME for hit in hits), page // 2)
    if result.is_for_error:  # a log points at the lines that it matched, and its other words at nothing
        fill_page(sources, room, {}, "")
    else:
        synonyms = {term: _SYNONYM * weight for term, weight in result.synonyms.items()}
        fill_page(sources, room, synonyms | result.terms, result.intent)
    for hit, source in zip(hits, sources, strict=True):
        hit.excerpts, hit.passage = source.excerpts(), source.passage() or hit.title
        if hit.is_clipped and not hit.excerpts:  # a budget left less than one block
            hit.passage = hit.text.removesuffix("…")
            hit.excerpts = [Excerpt(part="text", text=hit.passage, stops_short=True)]
