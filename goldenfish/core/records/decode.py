"""From JSON to a record: types and bounds are checked, harmless spellings accepted, unknown fields kept."""

from collections.abc import Callable
from dataclasses import Field
from functools import cache, lru_cache, partial
from math import isfinite
from typing import Any, Literal, get_args, get_origin

from goldenfish.core import limits
from goldenfish.core.errors import GoldenfishError, invalid
from goldenfish.core.records.ids import is_safe_id
from goldenfish.core.records.kinds import KINDS, Fact, KindName, Record, Task
from goldenfish.core.records.time import parse_when, seconds, stamp
from goldenfish.core.records.values import Json

_Check = Callable[[str, Any], Any]
_JSON_TYPES = (str, int, float, dict, list, type(None))
_LONGEST_SHOWN = 60
_BOOKKEEPING = ("kind", "prev", "sum", "by_hand")


def decode(body: Json) -> Record:
    kind = KINDS[kind_of(body)]
    checks = _checks(kind.kind)
    values: Json = {}
    extra: Json = {}
    for key, value in body.items():
        if key in _BOOKKEEPING:
            continue
        name = key if key in checks else _respelled(key, body, checks)
        if name in checks:
            if value is not None and value != "":
                check = checks[name]
                values[name] = value if check is _text and type(value) is str else check(name, value)
        elif name not in _BOOKKEEPING:
            extra[key] = _any(key, value)
    record = kind(**values, extra=extra)
    _check_whole(record)
    return record


def checked(record: Record) -> Record:
    """A record built in code, held to the same rules as one read from a file."""
    own = {name: value for name, value in vars(record).items() if name != "extra"}
    return decode({**record.extra, **own, "kind": record.kind})


def kind_of(body: Json, default: str | None = None) -> str:
    kind = body.get("kind") or next((value for key, value in body.items() if key.strip().lower() == "kind"), default)
    if isinstance(kind, str) and kind.strip().lower() in KINDS:
        return kind.strip().lower()
    cause = "missing" if kind is None else f"{_shown(kind)} is unknown"
    raise invalid(f"kind: {cause}; it is one of {', '.join(get_args(KindName))}")


def _respelled(key: str, body: Json, checks: dict[str, _Check]) -> str:
    """The field that `Title`, `created-at` or `createdAt` means, unless the body has that field too."""
    bare = "".join(filter(str.isalnum, key.lower()))
    meant = next((name for name in (*checks, "kind") if name.replace("_", "") == bare), key)
    return meant if meant == "kind" or meant not in body else key


def _check_whole(record: Record) -> None:
    for name in record.required:
        _require(record, name)
    if isinstance(record, Task) and record.is_open:
        _require(record, "title")
    elif isinstance(record, Fact):
        is_triple = record.subject or record.relation or record.object
        needed = ("subject", "relation", "object") if is_triple else ("text",)
        for name in needed:
            _require(record, name, "Give a fact its text, or all of subject, relation and object.")
    if record.valid_from and record.valid_until and seconds(record.valid_until) < seconds(record.valid_from):
        message = f"valid_until: {record.valid_until} is before valid_from, {record.valid_from}"
        raise invalid(message, "Swap the two dates.")


def _require(record: Record, name: str, hint: str = "Give it some text; `-` reads it from standard input.") -> None:
    value = getattr(record, name)
    if value is None or (isinstance(value, str) and (not value or value.isspace())):
        raise invalid(f"{name}: is empty, and a {record.kind} needs it", hint)


@cache
def _checks(kind_name: str) -> dict[str, _Check]:
    return {name: _check_for(spec) for name, spec in KINDS[kind_name].field_specs.items() if name != "extra"}


def _check_for(spec: Field[Any]) -> _Check:
    if "time" in spec.metadata:
        return _time
    if "id" in spec.metadata:
        return _id
    if "ge" in spec.metadata:
        return partial(_number, spec.type == float | None, spec.metadata["ge"], spec.metadata["le"])
    if get_origin(spec.type) is Literal:
        return partial(choice, get_args(spec.type))
    by_type: dict[object, _Check] = {list[str]: _texts, list[Json]: _objects, Json: _object, bool: _flag, Any: _any}
    return by_type.get(spec.type, _text)


def _wrong(name: str, value: Any, expected: str) -> GoldenfishError:
    return invalid(f"{name}: must be {expected}, not {_shown(value)}")


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "an object"
    return "a list" if isinstance(value, list) else repr(value)[:_LONGEST_SHOWN]


def _text(name: str, value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise _wrong(name, value, "text")
    return str(value)


def _texts(name: str, value: Any) -> list[str]:
    items = value if isinstance(value, list | tuple) else [value]
    return [text for item in items if item is not None and (text := _text(name, item)).strip()]


def _id(name: str, value: Any) -> str:
    if not is_safe_id(text := _text(name, value)):
        raise _wrong(name, value, "up to 80 letters, digits, dots, dashes and underscores (put your own key in `ref`)")
    return text


def _time(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise _wrong(name, value, "a date such as 2026-03-01")
    return _stored_time(name, value)


@lru_cache(maxsize=256)  # the records of one import share their times
def _stored_time(name: str, text: str) -> str:
    return stamp(parse_when(text, name))


def _number(fractional: bool, lowest: int, highest: int, name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = float("nan")
    if isinstance(value, bool) or not lowest <= number <= highest or not (fractional or number.is_integer()):
        raise _wrong(name, value, f"a {'' if fractional else 'whole '}number from {lowest} to {highest}")
    return number if fractional else int(number)


def choice(choices: tuple[str, ...], name: str, value: Any) -> str:
    if not isinstance(value, str) or value.strip().lower() not in choices:
        raise _wrong(name, value, f"one of {', '.join(choices)}")
    return value.strip().lower()


def _flag(name: str, value: Any) -> bool:
    word = str(value).strip().lower() if isinstance(value, str | int) else ""
    if word not in ("true", "yes", "1", "false", "no", "0"):
        raise _wrong(name, value, "true or false")
    return word in ("true", "yes", "1")


def _object(name: str, value: Any) -> Any:
    if not isinstance(value, dict):
        raise _wrong(name, value, "an object")
    return _any(name, value)


def _objects(name: str, value: Any) -> list[Json]:
    if not isinstance(value, list):
        raise _wrong(name, value, "a list of objects")
    return [_object(name, item) for item in value]


def _any(name: str, value: Any) -> Any:
    """Any JSON value, walked a level at a time so that deep nesting cannot overflow the stack."""
    level = [value]
    for _ in range(limits.JSON_DEPTH + 1):
        for item in level:
            if not isinstance(item, _JSON_TYPES) or (isinstance(item, float) and not isfinite(item)):
                raise _wrong(name, item, "JSON")
        nested = [item for item in level if isinstance(item, dict | list)]
        if not nested:
            return value
        level = [child for item in nested for child in (item.values() if isinstance(item, dict) else item)]
    raise limits.too_large(f"{name}: the nesting", f"{limits.JSON_DEPTH} levels")
