"""The keys: how they are bound, and how the bar at the bottom and the help screen show them."""

from rich.table import Table
from rich.text import Text
from textual.binding import Binding, BindingType

WHILE_TYPING = (
    {"↑↓": "choose", "enter": "go to the list", "ctrl+k": "kind", "ctrl+s": "store", "tab": "next tab"},
    {"filters": "source:NAME tag:NAME since:2d flag:stale is:pinned is:all why:PATH"},
)
_EVERYWHERE = {"space": "mark", "A": "all", "u": "undo", "/": "search", "tab": "next tab", "?": "help", "q": "quit"}
_ON_A_RECORD = {"p": "pin", "e": "edit", "f": "forget", "r": "restore", "m": "move"}
ON_A_RECORD = (_ON_A_RECORD | {"s": "keep", "y": "why", "o": "source", "X": "erase"}, _EVERYWHERE)
ON_A_PROPOSAL = ({"a": "accept", "e": "edit and accept", "x": "reject", "c": "copy"}, _EVERYWHERE)
ON_A_CONFLICT = ({"[": "keep the left", "]": "keep the right", "e": "edit the left", "c": "copy"}, _EVERYWHERE)
ON_A_DOUBT = ({"w": "it still works", "e": "edit", "f": "forget", "c": "copy", "X": "erase"}, _EVERYWHERE)

_HELP = {
    "tab, 1 to 7": "The next tab, or one by its number",
    "/, enter": "To the search line, and back to the list",
    "ctrl+k, ctrl+s": "The next kind, and the next store",
    "↑↓, j k, g G": "Move; to the top and the bottom. Page keys work too",
    "J K, z": "Scroll the preview; give it the whole screen",
    "space, A, esc": "Mark one, mark all that match, drop the marks",
    "o, y": "All from this record's source; why its file is as it is",
    "s": "Keep a turn, a section or a commit in the Castle",
    "p": "Pin or unpin. A pinned record is in every agent's brief",
    "e": "Edit. Of several records, the tags and the scope",
    "f, r": "Forget, and restore",
    "m": "Move to another store",
    "c": "Copy the text to the clipboard",
    "a, x": "Accept a proposal, and reject it",
    "[, ]": "Keep the left or the right side of a conflict",
    "w": "Report that it still works, which clears `stale`",
    "u": "Undo, as often as you like",
    "X": "Erase for good. Only this asks first",
    "q, ctrl+c": "Quit",
}


def in_order(actions: dict[str, str]) -> list[BindingType]:
    """Bind keys so that each acts before the next is looked at, even if many arrive at once.

    Otherwise the letters after a `/` could still reach the list, as commands. A field in focus keeps its letters.
    """
    return [Binding(key, action, priority=True) for key, action in actions.items()]


def key_bar(*lines: dict[str, str]) -> Text:
    drawn = ([Text.assemble((key, "bold cyan"), f" {does}") for key, does in keys.items()] for keys in lines)
    return Text("\n").join(Text.assemble(" ", Text("  ").join(each)) for each in drawn)


def help_table() -> Table:
    table = Table.grid(padding=(0, 2))
    table.title, table.title_justify = (
        Text("A key acts on the marked rows, or else on the one at the cursor.\n"),
        "left",
    )
    for keys, does in _HELP.items():
        table.add_row(Text(keys, "bold cyan"), Text(does))
    return table
