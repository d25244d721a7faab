"""Context pages: old dialogue, verbatim, one file a page."""

from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import Page, Turn
from goldenfish.protocol.gravel.summaries import Summarize, speech_in
from goldenfish.search.catalog import Catalog
from goldenfish.search.entry import Entry
from goldenfish.search.keys import key, turn_key

SUMMARY_TOKENS = 120
_MOST_TURNS = 200


def into_pages(turns: list[Turn], summarize: Summarize) -> list[tuple[Page, list[Turn]]]:
    """Pages that hold the turns, each page from one session."""
    sessions: dict[str | None, list[Turn]] = {}
    for turn in turns:
        sessions.setdefault(turn.session, []).append(turn)
    runs = [run[start : start + _MOST_TURNS] for run in sessions.values() for start in range(0, len(run), _MOST_TURNS)]
    return [_page(run, summarize) for run in runs]


def _page(turns: list[Turn], summarize: Summarize) -> tuple[Page, list[Turn]]:
    last = turns[-1]
    page = Page(
        id=short_hash([turn.id for turn in turns]),
        summary=summarize(speech_in(turns), SUMMARY_TOKENS),
        session=last.session,
        turn_count=len(turns),
        last_seq=max(turn.seq or 0 for turn in turns),
        scope=last.scope if all(turn.scope == last.scope for turn in turns) else None,
        created_at=last.created_at,
        updated_at=last.updated_at,
    )
    return page, [turn.but(page=page.id) for turn in turns]


def is_call(turn: Turn) -> bool:
    """Whether this is a tool's call, with how it ended. Any other turn of the role `tool` is what a tool printed."""
    return turn.role == "tool" and bool(turn.ref and turn.name and turn.text.startswith(turn.name))


def last_seq(stored: Catalog, session: str | None) -> int:
    """The place of the last paged turn of a session."""
    return max((page.last_seq for page in stored.live(Page, key("session", session))), default=0)


def turns_of(catalog: Catalog, page: Page) -> list[Entry]:
    return _in_order(catalog.having(key("page", page.id)))


def turns_around(catalog: Catalog, turn: Turn, reach: int) -> list[Entry]:
    """A turn and its neighbours in its session, across pages and the Bubble."""
    seq = turn.seq or 0
    places = range(max(0, seq - reach), seq + min(reach, 100_000) + 1)
    return _in_order(catalog.having(*(turn_key(turn.session, place) for place in places)))


def _in_order(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (getattr(entry.record, "seq", 0) or 0, entry.record.created_at or ""))
