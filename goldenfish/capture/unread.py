"""Finding the stored dialogue that the rules, or the extractor, have not read yet."""

from typing import NamedTuple

from goldenfish.capture.bookmarks import Bookmarks, ReaderName
from goldenfish.catalog.keys import key
from goldenfish.records.kinds import Page, Turn
from goldenfish.records.time import seconds
from goldenfish.store.bubbles import all_bubbles
from goldenfish.tank import Tank


class Unread(NamedTuple):
    """A session with turns after the place `read_to`. Of its turns, `held` are still in some agent's Bubble."""

    session: str | None
    read_to: int
    held: list[Turn]

    def turns(self, tank: Tank) -> list[Turn]:
        """Load all the session's turns in order, the read ones too."""
        by_id = {turn.id: turn for turn in (*tank.stored.live(Turn, key("session", self.session)), *self.held)}
        kept = [turn for turn in by_id.values() if not turn.forgotten_at]
        return sorted(kept, key=lambda turn: (turn.seq or 0, turn.created_at or ""))

    def is_new(self, turn: Turn) -> bool:
        return (turn.seq or 0) > self.read_to


def unread_sessions(tank: Tank, bookmarks: Bookmarks, reader: ReaderName) -> list[Unread]:
    """List them, oldest first. Only the pages' headings are read for this."""
    held: dict[str | None, list[Turn]] = {}
    for bubble in all_bubbles(tank.store):
        for turn in bubble.turns:
            held.setdefault(turn.session, []).append(turn)
    ends = [(seconds(page.created_at), page.session, page.last_seq) for page in tank.stored.live(Page)]
    ends += [(seconds(turn.created_at), turn.session, turn.seq or 0) for turns in held.values() for turn in turns]
    last_seqs: dict[str | None, int] = {}
    for _, session, seq in sorted(ends, key=lambda end: end[0]):
        last_seqs[session] = max(seq, last_seqs.get(session, 0))

    marks = {session: bookmarks.last_read(reader, session) for session in last_seqs}
    # Where a session's pages have been pruned, its later turns are numbered from 1 again.
    still_there = {*tank.stored.get_many(id for _, id in marks.values() if id)}
    still_there.update(turn.id for turns in held.values() for turn in turns)
    places = {session: seq if id in still_there else -1 for session, (seq, id) in marks.items()}
    return [Unread(each, places[each], held.get(each, [])) for each, last in last_seqs.items() if last > places[each]]
