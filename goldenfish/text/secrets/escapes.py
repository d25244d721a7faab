"""Reading text as a terminal would show it, since a colour code can stand before, after or inside a secret."""

from bisect import bisect_right

from goldenfish.text.secrets.spans import Span, compiled

# The escape character, and the ways in which JSON, source code, shells, `cat -v` and XML spell it.
_ESCAPE = r"(?:\x1b|\\{1,4}(?:x1[bB]|u001[bB]|u\{1[bB]\}|0?33|[eE])|\^\[|␛|&?#(?:x1[bB]|27);?|<?ESC>?)"
_KINDS_OF_CODE = "|".join(
    (
        rf"(?:{_ESCAPE}\[|\x9b)(?!REDACTED:)[0-9;:?]{{0,40}}[A-Za-z]",  # a colour, or a move of the cursor
        rf"{_ESCAPE}(?:\(B|\]8;;|\]\d;)",  # a character set, or the start of a link or title
        r"\x1b[\\78=>]",
        r"\[(?:[0-9;]{1,40}m|[mK](?=\[))",  # a colour whose escape character was lost
    )
)
# Looking at one character first is several times quicker than trying every kind at every place.
CODE = rf"(?=[\x1b\x9b\\^␛&#<E\[])(?:{_KINDS_OF_CODE})"


class Stripped:
    """A text without some codes, such as a terminal's or line numbers, and the way back to the original.

    `text` has the codes removed, and `breaks` are the indexes in it at which one stood. `blanked` has spaces in their
    place, so its indexes are those of the original.
    """

    def __init__(self, original: str, codes: str) -> None:
        pieces = []
        blanks = []
        self._starts = [0]  # where each piece between two codes starts in `text`
        self._removed = [0]  # how many characters were removed before that piece
        done = 0
        for code in compiled(codes).finditer(original):
            pieces.append(original[done : code.start()])
            blanks += [pieces[-1], " " * len(code[0])]
            done = code.end()
            self._starts.append(code.start() - self._removed[-1])
            self._removed.append(self._removed[-1] + len(code[0]))
        self.text = "".join(pieces) + original[done:]
        self.breaks = set(self._starts)
        self.blanked = "".join(blanks) + original[done:]

    def in_original(self, span: Span) -> Span:
        """The same secret in the original text. Codes inside it go with it, and those around it stay."""
        start, end, label = span
        return self._original_index(start), self._original_index(end - 1) + 1, label

    def _original_index(self, index: int) -> int:
        return index + self._removed[bisect_right(self._starts, index) - 1]
