"""A list with a cursor and marks. It draws only the rows that are in view."""

from collections.abc import Callable
from dataclasses import dataclass, field

from rich.console import RenderableType
from rich.text import Text
from textual import events
from textual.message import Message
from textual.widget import Widget

from goldenfish.commands.browsing import Browsed
from goldenfish.commands.learn import Proposed
from goldenfish.core.records.kinds import Record


@dataclass
class Row:
    """One line. `key` stays the same when the list is read again, and a row with no `preview` is only a heading.

    An action works on its `record` or its `proposal`. `sides` is set for a conflict.
    """

    key: str
    label: Text
    preview: Callable[[], RenderableType] | None = None
    record: Record | None = None
    proposal: Proposed | None = None
    sides: list[Browsed] = field(default_factory=list)
    store: str = "project"
    # What to say to a key that needs a record, where there is none.
    refusal: str = "There is no record here to change."


class RowList(Widget, can_focus=True):
    class Moved(Message):
        """The cursor, the marks or the rows have changed."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self.marked: dict[str, Row] = {}
        self.cursor = 0
        self._top = 0
        self._when_empty = Text("Reading…", "dim")

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def chosen(self) -> list[Row]:
        """The rows that a key acts on: the marked ones, or else the one at the cursor."""
        return list(self.marked.values()) or self.rows[self.cursor : self.cursor + 1]

    def show(self, rows: list[Row], when_empty: Text, *, from_top: bool = False) -> None:
        """The cursor stays on its row, so that what an agent adds meanwhile never changes what a key acts on."""
        held = self.current.key if self.current and not from_top else None
        self.rows, self._when_empty = rows, when_empty
        self.marked |= {row.key: row for row in rows if row.key in self.marked}
        self.cursor = next((at for at, row in enumerate(rows) if row.key == held), 0 if from_top else self.cursor)
        self.move(0)

    def move(self, steps: int) -> None:
        """Move the cursor, which passes over headings."""
        places = [at for at, row in enumerate(self.rows) if row.preview] or [0]
        goal = self.cursor + steps
        if steps < 0:
            self.cursor = max((at for at in places if at <= goal), default=places[0])
        else:
            self.cursor = min((at for at in places if at >= goal), default=places[-1])
        self._changed()

    def toggle_mark(self) -> None:
        row = self.current
        if row and not self.marked.pop(row.key, None) and (row.record or row.proposal):
            self.marked[row.key] = row
        self.move(1)

    def mark(self, rows: list[Row]) -> None:
        """Mark these rows and no others. They need not be among those that are listed."""
        self.marked = {row.key: row for row in rows if row.record or row.proposal}
        self._changed()

    def _changed(self) -> None:
        self.refresh()
        self.post_message(self.Moved())

    def render(self) -> Text:
        if not self.rows:
            return self._when_empty
        height = max(1, self.size.height)
        # The row above the cursor stays in view, since it may be its heading.
        highest = max(0, min(self._top, self.cursor - 1, len(self.rows) - height))
        self._top = max(highest, self.cursor - height + 1)
        return Text("\n").join(map(self._drawn, range(self._top, min(self._top + height, len(self.rows)))))

    def _drawn(self, place: int) -> Text:
        row = self.rows[place]
        is_current = place == self.cursor and row.preview is not None
        margin = (">" if is_current else " ") + ("*" if row.key in self.marked else " ")
        drawn = Text.assemble((margin, "bold"), row.label)
        drawn.truncate(self.size.width, overflow="ellipsis", pad=True)
        return Text.assemble((drawn.plain, "reverse")) if is_current else drawn

    def on_click(self, event: events.Click) -> None:
        self.move(self._top + event.y - self.cursor)

    def on_mouse_scroll_down(self) -> None:
        self.move(1)

    def on_mouse_scroll_up(self) -> None:
        self.move(-1)
