"""Storing a harness's dialogue as pages. It comes a turn at a time, and storing a turn twice changes nothing."""

import os

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.decode import decode
from goldenfish.core.records.ids import id_for_ref
from goldenfish.core.records.kinds import Page, Record, Turn
from goldenfish.core.records.values import Json
from goldenfish.core.text.rewriting import with_texts_changed
from goldenfish.protocol.flows.forgetting import REWOUND
from goldenfish.protocol.gravel.pages import SUMMARY_TOKENS, into_pages, last_seq
from goldenfish.protocol.gravel.summaries import extract, speech_in, statements_in
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.keys import key
from goldenfish.store.state import PRIVATE

# A page is a file, and every command looks at every file. So new turns join the last page until it has this many.
_FULL_PAGE = 200


def page_in(workspace: Workspace, bodies: list[Json]) -> list[Turn]:
    """Store and give the turns that the store lacks."""
    sessions: dict[str | None, list[Turn]] = {}
    for turn in _new_turns(workspace, bodies):
        sessions.setdefault(turn.session, []).append(turn)
    records: list[Record] = []
    for session, turns in sessions.items():
        for page, paged in _pages(workspace, session, turns):
            records += [page, *paged]
    if records:
        workspace.save(records, gathered={record.id for record in records})
    return [record for record in records if isinstance(record, Turn)]


def take_back(workspace: Workspace, bodies: list[Json]) -> None:
    """Forget those of these turns that are stored, and sum up their pages without them."""
    stored = workspace.stored.get_many(id_for_ref(Turn.kind, body["ref"]) for body in bodies)
    turns = [each.record for each in stored.values() if isinstance(each.record, Turn) and not each.record.forgotten_at]
    changed: list[Record] = [
        workspace.revise(turn, forgotten_at=workspace.stamp, forgotten_reason=REWOUND) for turn in turns
    ]
    for page in workspace.stored.get_many({turn.page for turn in turns if turn.page}).values():
        rest = [turn for turn in workspace.stored.live(Turn, key("page", page.id)) if turn.id not in stored]
        rest.sort(key=lambda turn: turn.seq or 0)
        changed.append(workspace.revise(page.record, summary=extract(speech_in(rest), SUMMARY_TOKENS)))
    if changed:
        workspace.save(changed)


def _new_turns(workspace: Workspace, bodies: list[Json]) -> list[Turn]:
    """The ids are those that `import` gives the same turns."""
    by_id = {id_for_ref(Turn.kind, body["ref"]): body for body in bodies}
    known = workspace.stored.get_many(by_id) if by_id else {}
    redactor = workspace.redactor(for_dialogue=True)
    turns = []
    for id, body in by_id.items():
        if id not in known:
            turn = with_texts_changed(_decoded({**body, "id": id, "scope": workspace.scope}), redactor)
            turn.created_at = turn.updated_at = turn.created_at or workspace.stamp
            turns.append(turn)
    return turns


def _decoded(body: Json) -> Turn:
    try:
        turn = decode(body)
    except GoldenfishError:  # a time that cannot be read is no reason to lose the words
        turn = decode({**body, "created_at": None})
    assert isinstance(turn, Turn)
    return turn


def _pages(workspace: Workspace, session: str | None, turns: list[Turn]) -> list[tuple[Page, list[Turn]]]:
    for seq, turn in enumerate(turns, last_seq(workspace.stored, session) + 1):
        turn.seq = seq
    last = max(workspace.stored.live(Page, key("session", session)), key=lambda page: page.last_seq, default=None)
    # Only a private page is added to. Where pages are committed, that would change a tracked file.
    is_private = (
        last and workspace.keeps_sessions_private and os.path.exists(workspace.store.path(PRIVATE + last.home()))
    )
    if not last or not is_private or last.scope != workspace.scope:
        return into_pages(turns, extract)
    if last.turn_count + len(turns) > _FULL_PAGE:
        return into_pages(turns, extract)
    longer = last.but(
        summary=extract([*statements_in(last.summary or ""), *speech_in(turns)], SUMMARY_TOKENS),
        turn_count=last.turn_count + len(turns),
        last_seq=turns[-1].seq,
        created_at=turns[-1].created_at,
        updated_at=workspace.stamp,
    )
    return [(longer, [turn.but(page=last.id) for turn in turns])]
