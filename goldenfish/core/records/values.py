"""Dataclasses that cost almost nothing to define.

`@dataclass` compiles an `__init__`, `__eq__` and `__repr__` for each class, about a millisecond apiece on every
start, and needs `inspect`. A `Value` is a keyword-only dataclass that shares one of each method instead.
As in pydantic, each instance gets its own copy of a default that is a list or a dict.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import MISSING, Field, field, make_dataclass
from types import UnionType
from typing import Annotated, Any, ClassVar, Self, TypeVar, dataclass_transform, get_args, get_origin

import orjson

Json = dict[str, Any]

_Type = TypeVar("_Type")
# The type of a field that a result has in Python and leaves out of its JSON.
PythonOnly = Annotated[_Type, "not in JSON"]


class _FromDataclass:
    """One of the attributes by which `dataclasses` and pydantic know a dataclass. It is made when they first ask."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, _instance: object, owner: type["Value"]) -> Any:
        fields = [(name, spec.type, copy(spec)) for name, spec in owner.field_specs.items()]
        value = getattr(make_dataclass(owner.__name__, fields, init=False, kw_only=True), self._name)
        setattr(owner, self._name, value)
        return value


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Value:
    """Building one raises TypeError for a field that it does not have, or for a missing one that has no default."""

    # Each field's type, default and metadata, by its name, in the order of declaration.
    field_specs: ClassVar[dict[str, Field[Any]]] = {}
    field_names: ClassVar[dict[str, None]]
    _factories: ClassVar[list[tuple[str, Callable[[], Any]]]]
    _needed: ClassVar[set[str]]
    _json_names: ClassVar[list[str]]

    def __init_subclass__(cls) -> None:
        cls.field_specs = cls.field_specs | _own_fields(cls)
        fields = cls.field_specs.values()
        cls.field_names = dict.fromkeys(cls.field_specs)
        cls._factories = [(spec.name, spec.default_factory) for spec in fields if spec.default_factory is not MISSING]
        cls._needed = {spec.name for spec in fields if spec.default is MISSING and spec.default_factory is MISSING}
        cls._json_names = [spec.name for spec in fields if get_origin(spec.type) is not Annotated]
        for name in ("__dataclass_fields__", "__dataclass_params__"):
            setattr(cls, name, _FromDataclass(name))

    def __init__(self, **values: Any) -> None:
        if not values.keys() <= self.field_names.keys():
            raise TypeError(f"{type(self).__name__} has no field {sorted(values.keys() - self.field_names.keys())}")
        if self._needed and not self._needed <= values.keys():
            raise TypeError(f"{type(self).__name__} needs the field {sorted(self._needed - values.keys())}")
        for name, factory in self._factories:
            if name not in values:
                values[name] = factory()
        self.__dict__ = values

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(getattr(self, n) == getattr(other, n) for n in self.field_names)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return type(self)(**{**vars(self), **changes})

    def as_json(self) -> Json:
        return {name: getattr(self, name) for name in self._json_names}


def _own_fields(cls: type[Value]) -> dict[str, Field[Any]]:
    """Read the fields that a class declares, and leave each one's plain default as its class attribute."""
    fields = {}
    for name, declared in cls.__annotations__.items():
        origin: object = get_origin(declared)
        if origin is ClassVar:
            continue
        given = vars(cls).get(name, MISSING)
        if isinstance(given, list | dict):
            given = field(default_factory=given.copy)
        spec: Field[Any] = given if isinstance(given, Field) else field(default=given)
        spec.name, spec.type = name, declared
        if spec.default is not MISSING:
            setattr(cls, name, spec.default)
        elif given is spec:
            delattr(cls, name)
        fields[name] = spec
    return fields


class Result(Value):
    """What a command answers. Its JSON has `warnings` only where the call gave some."""

    warnings: PythonOnly[list[str]] = []

    def as_json(self) -> Json:
        body = super().as_json()
        return body | {"warnings": self.warnings} if self.warnings else body


def to_json(value: object) -> bytes:
    """Serialise plain data and `Value`s on one line, as unescaped UTF-8."""
    return orjson.dumps(value, default=_as_json, option=orjson.OPT_PASSTHROUGH_DATACLASS)


def _as_json(value: Any) -> Json:
    return value.as_json() if isinstance(value, Value) else vars(value)


def to_plain(value: object) -> Any:
    """A copy that is made of dicts and lists alone."""
    return orjson.loads(to_json(value))


def parse_json(data: bytes | None) -> Any:
    """None for whatever is not JSON."""
    try:
        return orjson.loads(data or b"")
    except orjson.JSONDecodeError:
        return None


def fitted(kind: Any, value: Any) -> Any:
    """Read JSON as a type, leaving out each field and item that has another. None if it cannot be one at all."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return fitted(parts[0], value)
    if origin is list and isinstance(value, list):
        return [item for each in value if (item := fitted(parts[0], each)) is not None]
    if origin is dict and isinstance(value, dict):
        return {name: item for name, each in value.items() if (item := fitted(parts[1], each)) is not None}
    if not origin and issubclass(kind, Value) and isinstance(value, dict):
        found = {name: fitted(spec.type, value[name]) for name, spec in kind.field_specs.items() if name in value}
        fields = {name: each for name, each in found.items() if each is not None}
        return kind(**fields) if kind._needed <= fields.keys() else None
    return value if kind in (Any, type(value)) else None
