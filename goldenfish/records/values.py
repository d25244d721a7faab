"""Dataclasses that cost almost nothing to define.

`@dataclass` compiles an `__init__`, `__eq__` and `__repr__` for each class, about a millisecond apiece on every
start. A `Value` is a real keyword-only dataclass that shares one of each instead.
"""

from collections.abc import Callable
from dataclasses import MISSING, Field, dataclass, field
from typing import Any, ClassVar, dataclass_transform

import orjson

Json = dict[str, Any]

# The metadata of a field that a result has in Python and leaves out of its JSON.
NOT_IN_JSON = {"not_in_json": True}


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Value:
    """Building one raises TypeError for a field that it does not have, or for a missing one that has no default."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    field_names: ClassVar[dict[str, None]]
    _factories: ClassVar[list[tuple[str, Callable[[], Any]]]]
    _needed: ClassVar[set[str]]
    _json_names: ClassVar[list[str]]

    def __init_subclass__(cls) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # without one, dataclass() builds a signature to use instead
        dataclass(init=False, repr=False, eq=False, match_args=False, kw_only=True)(cls)
        fields = [spec for spec in cls.__dataclass_fields__.values() if spec.kw_only is True]
        cls.field_names = dict.fromkeys(spec.name for spec in fields)
        cls._factories = [(spec.name, spec.default_factory) for spec in fields if spec.default_factory is not MISSING]
        cls._needed = {spec.name for spec in fields if spec.default is MISSING and spec.default_factory is MISSING}
        cls._json_names = [spec.name for spec in fields if spec.metadata != NOT_IN_JSON]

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

    def as_json(self) -> Json:
        return {name: getattr(self, name) for name in self._json_names}


class Result(Value):
    """What a command answers. Its JSON has `warnings` only where the call gave some."""

    warnings: list[str] = field(default_factory=list, metadata=NOT_IN_JSON)

    def as_json(self) -> Json:
        body = super().as_json()
        return body | {"warnings": self.warnings} if self.warnings else body


def to_json(value: object) -> bytes:
    """Serialise plain data and `Value`s on one line, as unescaped UTF-8."""
    return orjson.dumps(value, default=_as_json, option=orjson.OPT_PASSTHROUGH_DATACLASS)


def _as_json(value: Any) -> Json:
    return value.as_json() if isinstance(value, Value) else vars(value)
