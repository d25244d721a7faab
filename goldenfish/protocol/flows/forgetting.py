"""Flow 3, forgetting: old dialogue moves to a context page, and a summary that names the page stays."""

from goldenfish.core.records.kinds import Page, Record, Turn
from goldenfish.core.text.fitting import count_tokens
from goldenfish.protocol.gravel.pages import SUMMARY_TOKENS, Summarize, into_pages, last_seq
from goldenfish.protocol.gravel.summarizer import Summarizer, statements_in
from goldenfish.protocol.workspace import Workspace
from goldenfish.store.bubbles import Bubble, Digest

_MOST_DIGESTS = 4
# What a turn costs beside its text, so that very short turns cannot pile up without bound.
_TURN_OVERHEAD = 4


def add_turn(workspace: Workspace, draft: Turn) -> tuple[Turn, list[Page]]:
    """Give the new turn, and the pages to which it pushed older ones."""
    summarize = Summarizer(workspace)
    if summarize.command:  # a rehearsal, so that a slow model is asked before the lock is taken
        page_out(workspace.bubble, _append(workspace, draft)[1], summarize)
    with workspace.writing():
        turn, too_old = _append(workspace, draft)
        pages = store_pages(workspace, too_old, summarize)
    return turn, pages


def _append(workspace: Workspace, draft: Turn) -> tuple[Turn, list[Turn]]:
    """Add a turn to the Bubble. Gives it, and the oldest turns if the dialogue is now over its cap."""
    bubble = workspace.bubble
    session = draft.session or bubble.session
    before = max((turn.seq or 0 for turn in bubble.turns if turn.session == session), default=0)
    turn = workspace.new(draft.but(session=session, seq=(before or last_seq(workspace.stored, session)) + 1))
    bubble.put(turn)
    return turn, _too_old(bubble.turns, workspace.config.bubble_dialogue_tokens)


def _too_old(turns: list[Turn], cap: int) -> list[Turn]:
    """Over the cap, dialogue is cut to half of it, so that a page is a stretch of talk and not one turn."""
    size = dialogue_tokens(turns)
    if size <= cap:
        return []
    for count, turn in enumerate(turns):
        is_newest = count == len(turns) - 1
        if size <= cap // 2 or (is_newest and size <= cap):
            return turns[:count]
        size -= dialogue_tokens([turn])
    return list(turns)


def dialogue_tokens(turns: list[Turn]) -> int:
    return sum(count_tokens(turn.text) + _TURN_OVERHEAD for turn in turns)


def store_pages(workspace: Workspace, turns: list[Turn], summarize: Summarize) -> list[Page]:
    """Write turns to pages."""
    if not turns:
        return []
    paged_before = workspace.stored.get_many(
        turn.id for turn in turns
    )  # by a run that crashed before saving the Bubble
    workspace.bubble.remove(*paged_before)
    records = page_out(workspace.bubble, [turn for turn in turns if turn.id not in paged_before], summarize)
    workspace.save(records)
    return [record for record in records if isinstance(record, Page)]


def page_out(bubble: Bubble, turns: list[Turn], summarize: Summarize) -> list[Record]:
    """Swap turns for summaries in the Bubble, and give the pages and turns to store."""
    records: list[Record] = []
    for page, paged in into_pages(turns, summarize):
        records += [page, *paged]
        bubble.digests.append(Digest.of(page))
    bubble.remove(*(turn.id for turn in turns))
    roll_up(bubble, summarize)
    return records


def roll_up(bubble: Bubble, summarize: Summarize) -> None:
    """Fold the oldest summaries into one, so that the Bubble is bounded however long the talk."""
    if len(bubble.digests) > _MOST_DIGESTS:
        old, recent = bubble.digests[: 1 - _MOST_DIGESTS], bubble.digests[1 - _MOST_DIGESTS :]
        text = summarize([each for digest in old for each in statements_in(digest.text)], SUMMARY_TOKENS)
        count = sum(digest.page_count for digest in old)
        bubble.digests = [
            Digest(text=text, first_page=old[0].first_page, last_page=old[-1].last_page, page_count=count),
            *recent,
        ]
