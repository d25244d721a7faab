"""Storing a harness's dialogue as pages. It comes a turn at a time, and storing a turn twice changes nothing."""

import os

from goldenfish.catalog.keys import key
from goldenfish.errors import GoldenfishError
from goldenfish.gravel.pages import SUMMARY_TOKENS, into_pages, last_seq, speech_in
from goldenfish.gravel.summarizer import extract, statements_in
from goldenfish.records.decode import decode
from goldenfish.records.ids import id_for_ref
from goldenfish.records.kinds import Page, Record, Turn
from goldenfish.records.values import Json
from goldenfish.store.state import PRIVATE
from goldenfish.tank import Tank
from goldenfish.text.rewriting import with_texts_changed

# A page is a file, and every command looks at every file. So new turns join the last page until it has this many.
_FULL_PAGE = 200


def page_in(tank: Tank, bodies: list[Json]) -> list[Turn]:
    """Store and give the turns that the store lacks."""
    sessions: dict[str | None, list[Turn]] = {}
    for turn in _new_turns(tank, bodies):
        sessions.setdefault(turn.session, []).append(turn)
    records: list[Record] = []
    for session, turns in sessions.items():
        for page, paged in _pages(tank, session, turns):
            records += [page, *paged]
    if records:
        tank.save(records, gathered={record.id for record in records})
    return [record for record in records if isinstance(record, Turn)]


def _new_turns(tank: Tank, bodies: list[Json]) -> list[Turn]:
    """The ids are those that `import` gives the same turns."""
    by_id = {id_for_ref(Turn.kind, body["ref"]): body for body in bodies}
    known = tank.stored.get_many(by_id) if by_id else {}
    redactor = tank.redactor(for_dialogue=True)
    turns = []
    for id, body in by_id.items():
        if id not in known:
            turn = with_texts_changed(_decoded({**body, "id": id, "scope": tank.scope}), redactor)
            turn.created_at = turn.updated_at = turn.created_at or tank.stamp
            turns.append(turn)
    return turns


def _decoded(body: Json) -> Turn:
    try:
        turn = decode(body)
    except GoldenfishError:  # a time that cannot be read is no reason to lose the words
        turn = decode({**body, "created_at": None})
    assert isinstance(turn, Turn)
    return turn


def _pages(tank: Tank, session: str | None, turns: list[Turn]) -> list[tuple[Page, list[Turn]]]:
    for seq, turn in enumerate(turns, last_seq(tank.stored, session) + 1):
        turn.seq = seq
    last = max(tank.stored.live(Page, key("session", session)), key=lambda page: page.last_seq, default=None)
    # Only a private page is added to. Where pages are committed, that would change a tracked file.
    is_private = last and tank.keeps_sessions_private and os.path.exists(tank.store.path(PRIVATE + last.home()))
    if not last or not is_private or last.scope != tank.scope:
        return into_pages(turns, extract)
    if last.turn_count + len(turns) > _FULL_PAGE:
        return into_pages(turns, extract)
    longer = last.but(
        summary=extract([*statements_in(last.summary or ""), *speech_in(turns)], SUMMARY_TOKENS),
        turn_count=last.turn_count + len(turns),
        last_seq=turns[-1].seq,
        created_at=turns[-1].created_at,
        updated_at=tank.stamp,
    )
    return [(longer, [turn.but(page=last.id) for turn in turns])]
