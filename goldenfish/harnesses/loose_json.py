"""A harness may put any JSON value in any field. These functions read a value as the type that it should have."""

import json
from typing import Any

Json = dict[str, Any]


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    return str(value) if type(value) in (int, float) else ""


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: Any) -> list[Json]:
    return [member for member in as_list(value) if isinstance(member, dict)]


def unpacked(value: Any) -> Any:
    """Parse a string that holds JSON, as the arguments and results of tools often do. Anything else stays as it is."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value


def on_one_line(value: Any) -> str:
    """Write a value as compact JSON. One that is nested too deeply to be of any use gives nothing."""
    import orjson

    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        return ""
