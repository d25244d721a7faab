"""Stored text as it is drawn. Each piece becomes a `Text` here, in which nothing is markup, an escape or a link."""

from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

from rich.table import Column, Table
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


def labelled(fields: Iterable[Field]) -> Table:
    """Texts with their labels in the margin. A label that is repeated, as for a recipe's steps, is written once."""
    table = Table.grid(Column(style="cyan", min_width=_LEAST_MARGIN), Column(overflow="fold", ratio=1), expand=True)
    for label, group in groupby(fields, itemgetter(0)):
        table.add_row(Text(f"{label}  "), Text("\n").join(text for _, text in group))
    return table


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
