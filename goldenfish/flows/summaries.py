"""The summaries of the workspace, its channels and their threads."""

from goldenfish.catalog.criteria import Criteria
from goldenfish.catalog.keys import with_parents
from goldenfish.gravel.pages import Summarize, transcript
from goldenfish.records.ids import short_hash
from goldenfish.records.kinds import KNOWLEDGE, Level, Record, Summary, Term, Turn
from goldenfish.records.time import seconds
from goldenfish.tank import Tank

_LONG_TOKENS, _SHORT_TOKENS = 400, 200
_RECENT = 20
# A summarizer command is given at most this many lines, evenly spread over the history.
_MOST_LINES = 2000

Slot = tuple[Level, Term, str | None]


def slot_of(summary: Summary) -> Slot:
    return summary.level, summary.term, summary.scope


def current_summaries(tank: Tank) -> dict[Slot, Summary]:
    """One set by hand beats a generated one, and else the newest wins."""
    ordered = sorted(tank.stored.live(Summary), key=lambda each: (not each.generated, seconds(each.updated_at)))
    return {slot_of(summary): summary for summary in ordered}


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
        text = "\n".join(_line(record, dated=term == "long") for record in chosen[:: -(-len(chosen) // _MOST_LINES)])
        if old and (not old.generated or old.basis == short_hash(text)):
            continue
        summary = summarize(text, _LONG_TOKENS if term == "long" else _SHORT_TOKENS)
        is_private = term == "long" and not knowledge
        draft = Summary(
            text=summary,
            level=level,
            term=term,
            scope=scope,
            generated=True,
            basis=short_hash(text),
            from_dialogue=is_private,
        )
        if summary:
            fresh.append(
                tank.revise(old, text=summary, basis=draft.basis, from_dialogue=is_private) if old else tank.new(draft)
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
    return f"{(record.created_at or '')[:10]} {text}".strip() if dated else text
