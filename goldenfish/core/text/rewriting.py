"""Rewriting every text in a record: to take secrets out before it is written, or erased words afterwards."""

from collections.abc import Callable
from typing import Any

from goldenfish.core.records.kinds import AnyKind
from goldenfish.core.secrets.judging import field_name

# Takes the key under which a text stands, and the text. Gives the text to keep.
_Change = Callable[[str, str], str]

# Fields that goldenfish fills in, and that never hold a person's words: ids, hashes, times and fixed choices.
_NOT_TEXT = frozenset((
    *("id", "kind", "prev", "sum", "commit", "anchors", "basis", "status", "type", "level", "term", "outcome"),
    *("parent", "after", "page", "target", "supersedes", "superseded_by", "task_ids", "holder_worktree"),
    *("sources", "imported", "links_in_bubble", "relearned", "salt", "hashes"),
    *("created_at", "updated_at", "valid_from", "valid_until", "forgotten_at", "expires_at", "lease_until"),
    *("last_accessed_at", "active_at", "at", "current", "snapshot", "loaded", "first_page", "last_page"),
))  # fmt: skip
# Fields that hold the user's own JSON, in which every key and every value is the user's text.
_FREE_FORM = ("content", "extra")


def with_texts_changed(record: AnyKind, change: _Change) -> AnyKind:
    """The record with `change(key, text)` applied to every text. It is the same object if no text changed."""
    changes = {}
    for name, value in vars(record).items():
        if not value or name in _NOT_TEXT:
            continue
        # A triple's relation says what its object is, as a key does of its value.
        key = str(getattr(record, "relation", name)) if name == "object" else name
        changed = change_texts(key, value, change)
        if changed is not value:
            changes[name] = changed
    return record.but(**changes) if changes else record


def change_texts(key: str, value: Any, change: _Change, is_free_form: bool = False) -> Any:
    """A JSON value with `change` applied to every text in it. It is the same object if no text changed."""
    is_free_form = is_free_form or key in _FREE_FORM
    changed: Any
    if isinstance(value, str):
        changed = change(key, value)
    elif isinstance(value, list):
        changed = [change_texts(key, item, change, is_free_form) for item in value]
    elif isinstance(value, dict) and is_free_form:
        changed = _changed_free_form(value, change)
    elif isinstance(value, dict):
        changed = {
            name: each if name in _NOT_TEXT else change_texts(name, each, change) for name, each in value.items()
        }
    elif is_free_form and type(value) in (int, float) and field_name(key):
        text = change(key, str(value))  # as in `{"password": 123456}`
        changed = value if text == str(value) else text
    else:
        return value
    return value if changed == value else changed


def _changed_free_form(pairs: dict[str, Any], change: _Change) -> dict[str, Any]:
    # In `{"name": "DB_PASSWORD", "value": ...}`, the name says what the value is.
    names = [name for key, name in pairs.items() if key.lower() in ("name", "key") and isinstance(name, str)]
    changed = {}
    for key, value in pairs.items():
        stands_under = next(filter(field_name, names), key) if key.lower() == "value" else key
        changed[change("", key)] = change_texts(stands_under, value, change, is_free_form=True)
    return changed
