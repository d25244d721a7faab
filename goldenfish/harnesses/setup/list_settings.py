"""Our items in the lists of a harness's settings, such as the commands that need no approval."""

from typing import Any

from goldenfish.harnesses.harness import Harness, ListItems
from goldenfish.harnesses.setup import json_edits
from goldenfish.harnesses.setup.draft import Draft
from goldenfish.harnesses.setup.settings_files import bad_settings, parse_settings


def add_items(draft: Draft, harness: Harness, wanted: ListItems) -> None:
    if not wanted.items:
        return
    text, present = draft.read(wanted.path), _present(draft, harness, wanted)
    items = wanted.items if present else [*wanted.defaults, *wanted.items]
    for item in items:
        if item not in present:
            text = json_edits.add(text, (*wanted.place, 0), item)
    draft.write(wanted.path, text)


def remove_items(draft: Draft, harness: Harness, unwanted: ListItems) -> None:
    text, present = draft.read(unwanted.path), _present(draft, harness, unwanted)
    others = [item for item in present if item not in unwanted.items]
    if others == present:
        return
    # Where only the defaults would be left, the list says nothing.
    doomed = present if others == list(unwanted.defaults) else unwanted.items
    for index, item in reversed(list(enumerate(present))):
        if item in doomed:
            text = json_edits.delete(text, (*unwanted.place, index))
    draft.write_settings(unwanted.path, text)


def _present(draft: Draft, harness: Harness, items: ListItems) -> list[Any]:
    settings = parse_settings(draft.read(items.path), items.path, allows_comments=harness.allows_comments)
    for name in items.place[:-1]:
        settings = settings.get(name, {})
        if not isinstance(settings, dict):
            raise bad_settings(items.path, f"has a `{name}` that is not an object")
    found = settings.get(items.place[-1], [])
    if not isinstance(found, list):
        raise bad_settings(items.path, f"has a `{'.'.join(items.place)}` that is not a list")
    return found
