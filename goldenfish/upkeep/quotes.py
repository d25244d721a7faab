"""Finding an erased record's words where other text has copied them."""

import re

import orjson

from goldenfish.gravel.summarizer import SEPARATOR
from goldenfish.records.kinds import Record
from goldenfish.store.erasures import ERASED_MARK, NAMES
from goldenfish.text.prose import plain, sentences
from goldenfish.text.rewriting import change_texts

# Shorter texts are too likely to stand elsewhere by chance. The count is of bytes, so Japanese needs fewer characters.
_SHORTEST_QUOTE = 8
# A lesser field, such as the solution "npm install", may well be other people's words too.
_SHORTEST_DETAIL = 24
# A clipped sentence may start with a speaker or a date, so it is known by so many of its last characters.
_TAIL_COMPARED = 40


def is_distinctive(text: str) -> bool:
    return len(text.encode()) >= _SHORTEST_QUOTE


class Quotes:
    """The erased texts, and the pieces into which a summary cuts them."""

    def __init__(self, records: list[Record]) -> None:
        texts = [text for record in records for text in _texts(record)]
        lines = [line for text in texts for line in text.split("\n")]
        self._whole = _longest_first([*texts, *(" ".join(text.split()) for text in texts)])
        statements = {" ".join(text.split()) for record in records for _, text in record.parts()[:1]}
        self._telling = [
            quote
            for quote in self._whole
            if " ".join(quote.split()) in statements or len(quote.encode()) >= _SHORTEST_DETAIL
        ]
        titles = (getattr(record, "title", "") for record in records)
        self._short_titles = [title for title in titles if len(title.encode()) < _SHORTEST_DETAIL]
        pieces = [" ".join(piece.split()) for line in lines for piece in re.split(r"(?<=[.!?]) |(?<=[。！？])", line)]
        # Summaries and handoffs quote without the Markdown.
        self._plain = _longest_first([plain(text) for text in texts])
        self._pieces = _longest_first([*pieces, *self._plain, *(each for text in texts for each in sentences(text))])

    @property
    def lasting(self) -> list[str]:
        """Those that are taken out of any text, wherever and whenever they turn up. None is a mere common phrase."""
        pieces = [piece for piece in self._pieces if len(piece.encode()) >= _SHORTEST_DETAIL]
        whole = [quote for quote in self._telling if quote not in self._short_titles]
        return _longest_first([*whole, *pieces, *(quote.rstrip(".。") for quote in (*whole, *pieces))])

    def is_in(self, text: str) -> bool:
        return any(quote in text for quote in self._whole)

    def scrub(self, name: str, text: str) -> str:
        """The text of the field `name`, with the quotes taken out. A name, such as a tag, is never a quote."""
        if name in ("summary", "digest"):
            return self._scrub_summary(text)
        if name in NAMES:
            return text
        for quote in self._telling:
            # "Update the docs" is no copy in "Update the docs for billing".
            if name != "title" or len(quote.encode()) >= _SHORTEST_DETAIL:
                text = text.replace(quote, ERASED_MARK)
        return text

    def _scrub_summary(self, text: str) -> str:
        """A summary also loses single sentences of the erased text, whole or clipped."""
        for quote in self._whole:
            text = text.replace(quote, ERASED_MARK)
        text = SEPARATOR.join(ERASED_MARK if self._is_excerpt(each) else each for each in text.split(SEPARATOR))
        for piece in self._pieces:
            text = text.replace(piece, ERASED_MARK)
        return text

    def _is_excerpt(self, sentence: str) -> bool:
        tail = sentence.rstrip("…")[-_TAIL_COMPARED:]
        quotes = (*self._whole, *self._plain)
        if sentence.endswith("…"):
            return is_distinctive(tail) and any(tail in quote for quote in quotes)
        return len(sentence.encode()) >= _SHORTEST_DETAIL and any(sentence in quote for quote in quotes)

    def scrub_bytes(self, data: bytes) -> bytes:
        for quote in (*self._whole, *self._pieces):
            data = data.replace(quote.encode(), ERASED_MARK.encode()).replace(
                orjson.dumps(quote)[1:-1], ERASED_MARK.encode()
            )
        return data


def _longest_first(texts: list[str]) -> list[str]:
    return sorted({text for text in map(str.strip, texts) if is_distinctive(text)}, key=len, reverse=True)


def _texts(record: Record) -> list[str]:
    """What a record says, field by field and as it is shown."""
    found = [text for name, text in record.parts() if name in ("triple", "content")]

    def collect(name: str, text: str) -> str:
        if name not in ("", "relation", "subject"):
            found.append(text)
        return text

    change_texts("", {name: getattr(record, name) for name in record.prose}, collect)
    return found
