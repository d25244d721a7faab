"""What was forgotten stays in its history, but must not come back in a brief or a proposal that quotes it."""

from itertools import islice

from goldenfish.catalog.keys import ERASED, GONE, Selection, key
from goldenfish.records.kinds import KNOWLEDGE
from goldenfish.tank import Tank
from goldenfish.text.prose import plain

# Handoffs and new proposals are about recent dialogue, so only so many of the newest are looked for.
_MOST_SOUGHT = 100
# In bytes. A shorter text could well be said again by chance.
_SHORTEST = 12
# A quote may have been cut short, so a long text is known by so many of its first characters.
_START = 60


class Forgotten:
    def __init__(self, tank: Tank) -> None:
        kinds = [key("kind", kind) for kind in (*KNOWLEDGE, "turn", "note")]
        entries = tank.stored.stream(Selection(having=[[GONE], kinds], without=[ERASED]), newest_first=True)
        texts = (_comparable(text) for entry in islice(entries, _MOST_SOUGHT) for _, text in entry.record.parts()[:1])
        self._starts = [text[:_START] for text in texts if len(text.encode()) >= _SHORTEST]

    def is_quoted_in(self, text: str) -> bool:
        comparable = _comparable(text) if self._starts else ""
        return any(start in comparable for start in self._starts)


def _comparable(text: str) -> str:
    return " ".join(plain(text).casefold().split()).rstrip(".。!")
