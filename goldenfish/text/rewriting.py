"""Rewriting every text in a record: to take secrets out before it is written, or erased words afterwards."""

from collections.abc import Callable
from typing import Any, TypeVar

from goldenfish.records.kinds import Record

_Kind = TypeVar("_Kind", bound=Record)
_Change = Callable[[str, str], str]

# Ours, never a person's words: ids, hashes, times and fixed choices.
_NOT_TEXT = frozenset((
    *("id", "kind", "prev", "sum", "commit", "anchors", "basis", "status", "type", "level", "term", "outcome"),
    *("parent", "after", "page", "target", "supersedes", "superseded_by", "task_ids", "holder_worktree"),
    *("sources", "imported", "links_in_bubble"),
    *("created_at", "updated_at", "valid_from", "valid_until", "forgotten_at", "expires_at", "lease_until"),
    *("last_accessed_at", "active_at", "at", "current", "snapshot", "loaded", "first_page", "last_page"),
))  # fmt: skip
# Free-form JSON, in which a key says nothing about whose its value is.
_FREE_FORM = ("content", "extra")


def with_texts_changed(record: _Kind, change: _Change) -> _Kind:
    """The record with `change(key, text)` applied to every text; the same object if none changed."""
    changes = {
        name: changed
        for name, value in vars(record).items()
        if value
        and name not in _NOT_TEXT
        and (changed := change_texts(_label(record, name), value, change)) is not value
    }
    return record.but(**changes) if changes else record


def _label(record: Record, name: str) -> str:
    """A triple's relation says what its object is, as a key does of its value."""
    return str(getattr(record, "relation", name)) if name == "object" else name


def change_texts(name: str, value: Any, change: _Change, free: bool = False) -> Any:
    free = free or name in _FREE_FORM
    if isinstance(value, str):
        changed: Any = change(name, value)
    elif isinstance(value, list):
        changed = [change_texts(name, item, change, free) for item in value]
    elif isinstance(value, dict):
        changed = {
            change("", key) if free else key: change_texts(key, item, change, free)
            if free or key not in _NOT_TEXT
            else item
            for key, item in value.items()
        }
    else:
        return value
    return value if changed == value else changed
