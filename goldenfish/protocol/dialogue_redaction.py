"""Keeping out of stored dialogue what must not come back that way: erased text, and the personal store's words."""

from collections.abc import Sequence

from goldenfish.core.secrets.redaction import Redactor
from goldenfish.search.entry import from_store
from goldenfish.search.index.shard import Shard
from goldenfish.search.keys import PINNED, Selection, key
from goldenfish.store.erasures import NAMES, Erasures
from goldenfish.store.folder import Folder
from goldenfish.store.places import PERSONAL

LEFT_OUT = "[personal memory]"
# A brief or a hint says this on each line that gives a personal record.
_MARK = f"{from_store(PERSONAL)})"
# Fewer bytes than this could well be said by chance.
_SHORTEST_QUOTE = 16
# Each is sought in every turn. Beyond the pinned ones, only so many of the newest facts are.
_MOST_FACTS = 200


class DialogueRedactor(Redactor):
    """Also takes out erased text, a personal line copied from a brief, and personal facts and pinned records.

    Other fixes and recipes hold errors and commands, which a project's own dialogue rightly has too.
    """

    def __init__(self, patterns: Sequence[str], personal: list[Shard], store: Folder) -> None:
        super().__init__(patterns, for_dialogue=True)
        self._erasures = Erasures(store)
        facts = Selection(having=[[key("kind", "fact")]])
        entries = []
        for shard in personal:
            entries += shard.find(Selection(having=[[PINNED]]))
            entries += shard.ask(lambda reader: reader.by_age(facts, True, 0, _MOST_FACTS))
        texts = [text for entry in entries for part, text in entry.record.parts() if part != "error"]
        lines = {line.strip().rstrip(".。") for text in texts for line in text.splitlines()}
        self._quotes = sorted((line for line in lines if len(line.encode()) >= _SHORTEST_QUOTE), key=len, reverse=True)

    def __call__(self, name: str, text: str) -> str:
        if _MARK in text:
            text = "\n".join(LEFT_OUT if _MARK in line else line for line in text.split("\n"))
        for quote in self._quotes:
            text = text.replace(quote, LEFT_OUT)
        text = super().__call__(name, text)
        return text if name in NAMES else self._erasures.blanked(text)
