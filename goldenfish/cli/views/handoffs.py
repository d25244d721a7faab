"""How the commands that show a snapshot print its recorded handoff."""

from collections.abc import Iterator

from goldenfish.cli.output import Line
from goldenfish.records.values import Json
from goldenfish.session.handoff.state import Handoff
from goldenfish.session.handoff.wording import lines_of
from goldenfish.text.printable import one_line
from goldenfish.text.tokens import clip

_GIST_TOKENS = 20


def recorded_lines(recorded: Json, margin: str) -> Iterator[Line]:
    for label, text in lines_of(Handoff.from_json(recorded)):
        yield [(f"{margin}{label.lower()}: ", "cyan"), (one_line(text), "")]


def gist(recorded: Json) -> str:
    """Give the start of the last request, to tell one session from another in a list."""
    handoff = Handoff.from_json(recorded)
    return clip(one_line(handoff.request or " / ".join(handoff.remarks)), _GIST_TOKENS)
