"""Outside files and harnesses may put any JSON value in any field. These read one as the type that it should have."""

from typing import Any

Json = dict[str, Any]


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    return str(value) if type(value) in (int, float) else ""


def as_texts(value: Any) -> list[str]:
    members = value if isinstance(value, list) else [value]
    return [text for member in members if (text := as_text(member))]


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: Any) -> list[Json]:
    return [member for member in as_list(value) if isinstance(member, dict)]
