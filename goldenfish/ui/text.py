"""Stored text as it is drawn. Each piece becomes a `Text` here, in which nothing is markup, an escape or a link."""

from collections.abc import Iterable, Iterator

from rich.console import Console, ConsoleOptions
from rich.segment import Segment
from rich.text import Text

from goldenfish.core.text.analyzer import spans
from goldenfish.core.text.fitting import one_line, printable

Field = tuple[str, Text]

# More than this of one field would make moving the cursor slow.
_MOST_CHARACTERS = 4000
_LONGEST_LINE = 300
# Markdown is styled and never taken out, since an agent reads every character, a comment or a link's target too.
_MARKDOWN = (
    (r"(?m)^#{1,6} .*$", "bold"),
    (r"\*\*[^*\n]+\*\*", "bold"),
    (r"(?ms)^```.*?^```|`[^`\n]+`", "green"),
)
_BARS = "▁▂▃▄▅▆▇█"
_GAUGE_WIDTH = 10
_LEAST_MARGIN = 10


class Labelled:
    """Texts with their labels in the margin. A label that is repeated, as for a recipe's steps, is written once.

    Rich's table would do, but Textual draws a preview twice, and a table took a quarter of its time for a key.
    """

    def __init__(self, fields: Iterable[Field]) -> None:
        self._fields = list(fields)
        self._margin = max([_LEAST_MARGIN, *(len(label) + 2 for label, _ in self._fields)])
        self._by_width: dict[int, list[Segment]] = {}

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> list[Segment]:
        if options.max_width not in self._by_width:
            self._by_width[options.max_width] = list(self._segments(console, options.max_width))
        return self._by_width[options.max_width]

    def _segments(self, console: Console, width: int) -> Iterator[Segment]:
        previous = None
        for label, text in self._fields:
            for wrapped in text.wrap(console, max(2, width - self._margin), overflow="fold"):
                margin = Text(("" if label == previous else label).ljust(self._margin), "cyan")
                yield from Text.assemble(margin, wrapped).render(console, end="\n")
                previous = label


def line(text: str, style: str = "") -> Text:
    return Text(one_line(text[:_LONGEST_LINE]), style)


def message(text: str, style: str = "") -> Text:
    return Text(one_line(text), style)


def prose(text: str, terms: set[str] | None = None) -> Text:
    """Style a field's Markdown, and the words in it that were searched for."""
    drawn = Text(printable(text[:_MOST_CHARACTERS]).expandtabs(4))
    for pattern, style in _MARKDOWN:
        drawn.highlight_regex(pattern, style)
    for start, end in spans(drawn.plain, terms) if terms else ():
        drawn.stylize("bold underline", start, end)
    if len(text) > _MOST_CHARACTERS:
        drawn.append(f"\n… and {len(text) - _MOST_CHARACTERS:,} more characters, which `fish show` prints", "dim")
    return drawn


def gauge(used: int, capacity: int) -> str:
    filled = min(_GAUGE_WIDTH, -(-used * _GAUGE_WIDTH // max(1, capacity)))
    return f"{'█' * filled}{'░' * (_GAUGE_WIDTH - filled)} {used:,}/{capacity:,}"


def chart(values: list[int]) -> str:
    highest = max([1, *values])
    return "".join(_BARS[value * (len(_BARS) - 1) // highest] for value in values)
