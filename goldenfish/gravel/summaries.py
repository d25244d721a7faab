"""The summaries of the workspace, its channels and their threads."""

from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.keys import with_parents
from goldenfish.catalog.validity import is_valid
from goldenfish.gravel.pages import Summarize, transcript
from goldenfish.gravel.summarizer import SEPARATOR
from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import KNOWLEDGE, Level, Record, Summary, Term, Turn
from goldenfish.records.time import local_day, seconds
from goldenfish.records.values import Json
from goldenfish.tank import Tank

_LONG_TOKENS, _SHORT_TOKENS = 400, 200
_RECENT = 20
# A summarizer command is given at most this many lines, evenly spread over the history.
_MOST_LINES = 2000
_MOST_SOURCES = 100

Slot = tuple[Level, Term, str | None]


def slot_of(summary: Summary) -> Slot:
    return summary.level, summary.term, summary.scope


def current_summaries(tank: Tank) -> dict[Slot, Summary]:
    """One set by hand beats a generated one, and else the newest wins."""
    ordered = sorted(tank.stored.live(Summary), key=lambda each: (not each.generated, seconds(each.updated_at)))
    return {slot_of(summary): summary for summary in ordered}


def as_it_stands(tank: Tank, summary: Summary) -> Summary | None:
    """A generated summary less what it says of records that have since ended; None where that cannot be cut out."""
    entries = tank.stored.get_many(summary.sources).values() if summary.sources else ()
    sentences = summary.text.split(SEPARATOR)
    for record in (entry.record for entry in entries if entry.is_erased or not is_valid(entry.record, tank.now)):
        line = _line(record, dated=summary.term == "long")
        if not record.parts() or not _is_repeated(line, summary.text):
            return None
        sentences = [sentence for sentence in sentences if sentence.rstrip("…") not in line]
    return summary.but(text=SEPARATOR.join(sentences)) if sentences else None


def _is_repeated(line: str, summary: str) -> bool:
    return any(sentence.rstrip("…") in line for sentence in summary.split(SEPARATOR))


def refreshed_summaries(tank: Tank, summarize: Summarize, leaving_out: set[str]) -> list[Summary]:
    """A revision for each generated summary whose sources have changed. Those set by hand are left alone."""
    existing = current_summaries(tank)
    sources = _sources(tank, leaving_out)
    fresh = []
    for slot, records in sources.items():
        level, term, scope = slot
        old = existing.get(slot)
        knowledge = [record for record in records if record.kind in KNOWLEDGE]
        # The long view is of what was learned. Dialogue stands in until there is some, and is then kept out of git.
        chosen = (knowledge or records) if term == "long" else records if level == "thread" else records[-_RECENT:]
        lines = {record.id: _line(record, dated=term == "long") for record in chosen[:: -(-len(chosen) // _MOST_LINES)]}
        basis = short_hash([[record.id, record.rev] for record in chosen])
        if old and (not old.generated or old.basis == basis):
            continue
        text = summarize("\n".join(lines.values()), _LONG_TOKENS if term == "long" else _SHORT_TOKENS)
        repeated = [id for id, line in lines.items() if _is_repeated(line, text)]
        # A model's summary may paraphrase any of them.
        made: Json = {
            "text": text,
            "basis": basis,
            "sources": repeated or list(lines)[-_MOST_SOURCES:],
        }
        made["from_dialogue"] = term == "long" and not knowledge
        if text:
            fresh.append(
                tank.revise(old, **made)
                if old
                else tank.new(Summary(level=level, term=term, scope=scope, generated=True, **made))
            )
    orphans = [old for slot, old in existing.items() if old.generated and slot not in sources]
    return fresh + [
        tank.revise(old, forgotten_at=tank.stamp, forgotten_reason="its sources are gone") for old in orphans
    ]


def _sources(tank: Tank, leaving_out: set[str]) -> dict[Slot, list[Record]]:
    """What each summary is about, oldest first."""
    criteria = Criteria(now=tank.now, config=tank.config, kind=[*KNOWLEDGE, "turn"])
    records = [entry.record for entry in criteria.passing(tank.catalog.find(criteria.selection()))]
    sources: dict[Slot, list[Record]] = {}
    for record in sorted(records, key=lambda each: (seconds(each.created_at), getattr(each, "seq", 0) or 0, each.id)):
        slots: list[Slot] = [("workspace", "long", None), ("workspace", "short", None)]
        for name in with_parents(record.scope) if record.scope else []:
            slots += (
                [("thread", "short", name)] if "/" in name else [("channel", "long", name), ("channel", "short", name)]
            )
        for slot in slots if record.id not in leaving_out else []:
            sources.setdefault(slot, []).append(record)
    return sources


def _line(record: Record, *, dated: bool) -> str:
    if isinstance(record, Turn):
        text = " ".join(transcript([record])[:400].split())
    else:
        text = f"{ {'decision': 'Decided: ', 'fix': 'Fixed: '}.get(record.kind, '') }{record.headline()}"
    return f"{local_day(record.created_at)} {text}" if dated and record.created_at else text
