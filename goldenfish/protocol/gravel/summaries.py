"""The summaries of the workspace, its channels and their threads."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import KNOWLEDGE, Level, Record, Summary, Term, Turn, with_parents
from goldenfish.core.records.time import local_day, seconds
from goldenfish.core.records.values import Json
from goldenfish.core.text.prose import plain, sentences
from goldenfish.protocol.gravel.pages import Summarize, is_speech, speech_in
from goldenfish.protocol.gravel.summarizer import SEPARATOR, Passage, quotable
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import is_valid
from goldenfish.store.state import PRIVATE

_LONG_TOKENS, _SHORT_TOKENS = 400, 200
_RECENT = 20
# A summarizer command is given at most this many lines, evenly spread over the history.
_MOST_LINES = 2000
_MOST_SOURCES = 100
_LEAD_INS = {"decision": "Decided: ", "fix": "Fixed: "}

# Which summary: its level, its term and its scope.
Slot = tuple[Level, Term, str | None]


class _Source(NamedTuple):
    """As little of a record as it takes to order and choose them, since a store may hold very many."""

    made: float
    seq: int
    id: str
    rev: int
    is_knowledge: bool
    scope: str | None


def slot_of(summary: Summary) -> Slot:
    return summary.level, summary.term, summary.scope


def current_summaries(workspace: Workspace) -> dict[Slot, Summary]:
    """One set by hand beats a generated one, and else the newest wins."""
    ordered = sorted(workspace.stored.live(Summary), key=lambda each: (not each.generated, seconds(each.updated_at)))
    return {slot_of(summary): summary for summary in ordered}


def as_it_stands(workspace: Workspace, summary: Summary) -> Summary | None:
    """A generated summary without what it says of records that have since ended, or None if that cannot be cut out."""
    entries = workspace.stored.get_many(summary.sources).values()
    ended = [entry.record for entry in entries if entry.is_erased or not is_valid(entry.record, workspace.now)]
    kept = summary.text.split(SEPARATOR)
    for record in ended:
        line = _quotable_of(_passage(record, dated=summary.term == "long"))
        if not record.parts() or not _is_repeated(line, summary.text):
            return None
        kept = [sentence for sentence in kept if sentence.rstrip("…") not in line]
    return summary.but(text=SEPARATOR.join(kept)) if kept else None


def _is_repeated(line: str, summary: str) -> bool:
    return any(sentence and sentence.rstrip("…") in line for sentence in summary.split(SEPARATOR))


def refreshed_summaries(workspace: Workspace, summarize: Summarize, leaving_out: set[str]) -> list[Summary]:
    """A revision for each generated summary whose sources have changed. Those set by hand are left alone."""
    existing = current_summaries(workspace)
    sources = _sources(workspace, leaving_out)
    fresh = []
    for slot, candidates in sources.items():
        chosen, old = _chosen(slot, candidates), existing.get(slot)
        basis = short_hash([[source.id, source.rev] for source in chosen])
        if old and (not old.generated or old.basis == basis):
            continue
        level, term, scope = slot
        made: Json = _generated(workspace, summarize, term, chosen) | {"basis": basis}
        if made["text"] and old:
            fresh.append(workspace.revise(old, **made))
        elif made["text"]:
            fresh.append(workspace.new(Summary(level=level, term=term, scope=scope, generated=True, **made)))
    for slot, old in existing.items():
        if old.generated and slot not in sources:
            fresh.append(workspace.revise(old, forgotten_at=workspace.stamp, forgotten_reason="its sources are gone"))
    return fresh


def _chosen(slot: Slot, sources: list[_Source]) -> list[_Source]:
    level, term, _ = slot
    if term == "long":
        # The long view is of what was learned. Dialogue stands in until there is some, and is then kept out of git.
        return [source for source in sources if source.is_knowledge] or sources
    return sources if level == "thread" else sources[-_RECENT:]


def _generated(workspace: Workspace, summarize: Summarize, term: Term, sources: list[_Source]) -> Json:
    """The fields of a summary of these records."""
    ids = [source.id for source in sources[:: ceil(len(sources) / _MOST_LINES)]]
    entries = workspace.catalog.get_many(ids)
    passages = {id: _passage(entries[id].record, dated=term == "long") for id in ids}
    text = summarize(list(passages.values()), _LONG_TOKENS if term == "long" else _SHORT_TOKENS)
    repeated = [id for id, passage in passages.items() if _is_repeated(_quotable_of(passage), text)]
    return {
        "text": text,
        # A model's summary may paraphrase any of them.
        "sources": repeated or ids[-_MOST_SOURCES:],
        "from_dialogue": term == "long" and not sources[0].is_knowledge,
    }


def _sources(workspace: Workspace, leaving_out: set[str]) -> dict[Slot, list[_Source]]:
    """What each summary is about, oldest first."""
    criteria = Criteria(now=workspace.now, config=workspace.config, kind=[*KNOWLEDGE, "turn"])
    found = []
    for entry in criteria.stream(workspace.catalog):
        record = entry.record
        is_private = entry.head.path.startswith(PRIVATE)  # a summary is kept where a packer would find it
        if record.id not in leaving_out and not is_private and (not isinstance(record, Turn) or is_speech(record)):
            made, seq = seconds(record.created_at), getattr(record, "seq", 0) or 0
            found.append(_Source(made, seq, record.id, record.rev, record.kind in KNOWLEDGE, record.scope))
    sources: dict[Slot, list[_Source]] = {}
    for source in sorted(found):
        for slot in _slots_for(source.scope):
            sources.setdefault(slot, []).append(source)
    return sources


def _slots_for(scope: str | None) -> Iterator[Slot]:
    yield from (("workspace", "long", None), ("workspace", "short", None))
    if not scope:
        return
    for name in with_parents(scope):
        if "/" in name:
            yield "thread", "short", name
        else:
            yield from (("channel", "long", name), ("channel", "short", name))


def _passage(record: Record, *, dated: bool) -> Passage:
    day = f"{local_day(record.created_at)} " if dated and record.created_at else ""
    if isinstance(record, Turn):
        said = next(iter(speech_in([record])), Passage(""))
        return said._replace(lead=day + said.lead)
    return Passage(_statement_of(record), day + _LEAD_INS.get(record.kind, ""), is_statement=True)


def _statement_of(record: Record) -> str:
    """A headline that was cut short gives way to the record's first sentence."""
    headline = record.headline()
    return next(sentences(record.body_text()), headline) if headline.endswith("…") else plain(headline)


def _quotable_of(passage: Passage) -> str:
    return SEPARATOR.join(quotable(passage))
