"""Flow 3, forgetting: old dialogue moves to a context page, and what is forgotten on purpose is quoted no more."""

from itertools import islice

from goldenfish.core.records.kinds import KNOWLEDGE, Page, Turn
from goldenfish.core.text.fitting import count_tokens
from goldenfish.core.text.prose import plain
from goldenfish.protocol.gravel.pages import into_pages, last_seq
from goldenfish.protocol.gravel.summaries import Summarize, Summarizer
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.keys import ERASED, GONE, Selection, key

# What a turn costs beside its text, so that very short turns cannot pile up without bound.
_TURN_OVERHEAD = 4
# Handoffs and new proposals are about recent dialogue, so only so many forgotten texts are looked for.
_MOST_SOUGHT = 100
# In bytes. A shorter text could well be said again by chance.
_SHORTEST = 12
# A quote may have been cut short, so a long text is known by so many of its first characters.
_START = 60
# Why a turn that the user took back is forgotten. They often send much the same words again, and those do count.
REWOUND = "rewound"


def add_turn(workspace: Workspace, draft: Turn) -> tuple[Turn, list[Page]]:
    """Give the new turn, and the pages to which it pushed older ones."""
    summarize = Summarizer(workspace)
    if summarize.command:  # a rehearsal, so that a slow model is asked before the lock is taken
        into_pages(_append(workspace, draft)[1], summarize)
    with workspace.writing():
        turn, too_old = _append(workspace, draft)
        return turn, store_pages(workspace, too_old, summarize)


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
    if not turns:
        return []
    # A run that crashed before saving the Bubble may have stored some.
    stored = workspace.stored.get_many(turn.id for turn in turns)
    pages = into_pages([turn for turn in turns if turn.id not in stored], summarize)
    workspace.save(record for page, paged in pages for record in (page, *paged))
    workspace.bubble.remove(*(turn.id for turn in turns))
    return [page for page, _ in pages]


class Forgotten:
    """What was forgotten stays in its history, but must not come back in a brief or a proposal that quotes it."""

    def __init__(self, workspace: Workspace) -> None:
        kinds = [key("kind", kind) for kind in (*KNOWLEDGE, "turn", "note")]
        entries = workspace.stored.stream(Selection(having=[[GONE], kinds], without=[ERASED]), newest_first=True)
        records = islice((entry.record for entry in entries if entry.record.forgotten_reason != REWOUND), _MOST_SOUGHT)
        texts = (_comparable(text) for record in records for _, text in record.parts()[:1])
        self._starts = [text[:_START] for text in texts if len(text.encode()) >= _SHORTEST]

    def is_quoted_in(self, text: str) -> bool:
        comparable = _comparable(text) if self._starts else ""
        return any(start in comparable for start in self._starts)


def _comparable(text: str) -> str:
    return " ".join(plain(text).casefold().split()).rstrip(".。!")
