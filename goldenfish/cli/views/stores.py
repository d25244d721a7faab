"""How the `store` commands answer."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line
from goldenfish.text.printable import one_line

if TYPE_CHECKING:
    from goldenfish.commands.stores import StoreList, StoreState

_VERBS = {"store add": "Linked ", "store remove": "Unlinked ", "store list": ""}


def stores(command: str, result: "StoreList") -> Iterator[Line]:
    for store in result.stores:
        notes = "" if command == "store remove" else ", ".join(_notes_on(store))
        name = [(_VERBS[command], "green"), (store.name, "bold")]
        yield [*name, (f"  {store.path}", "dim"), (f"  [{notes}]" if notes else "", "yellow")]
        if store.problem:
            yield [(f"    left out: {one_line(store.problem)}", "yellow")]


def _notes_on(store: "StoreState") -> Iterator[str]:
    if store.read_only:
        yield "read-only"
    if store.folders:
        yield f"for {' and '.join(store.folders)}"
    if not store.searched and not store.problem:
        yield "not searched here"
