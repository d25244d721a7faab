"""Dataclasses that cost almost nothing to define.

`@dataclass` compiles an `__init__`, `__eq__` and `__repr__` for each class, about a millisecond apiece on every
start. A `Value` is a real keyword-only dataclass that shares one of each instead.
"""

from collections.abc import Callable
from dataclasses import MISSING, Field, dataclass, field
from typing import Any, ClassVar, dataclass_transform

import orjson

Json = dict[str, Any]


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Value:
    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    field_names: ClassVar[dict[str, None]]
    _factories: ClassVar[list[tuple[str, Callable[[], Any]]]]

    def __init_subclass__(cls) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # without one, dataclass() builds a signature to use instead
        dataclass(init=False, repr=False, eq=False, match_args=False, kw_only=True)(cls)
        fields = [spec for spec in cls.__dataclass_fields__.values() if spec.kw_only is True]
        cls.field_names = dict.fromkeys(spec.name for spec in fields)
        cls._factories = [(spec.name, spec.default_factory) for spec in fields if spec.default_factory is not MISSING]

    def __init__(self, **values: Any) -> None:
        if not values.keys() <= self.field_names.keys():
            raise TypeError(f"{type(self).__name__} has no field {sorted(values.keys() - self.field_names.keys())}")
        for name, factory in self._factories:
            if name not in values:
                values[name] = factory()
        self.__dict__ = values

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(getattr(self, n) == getattr(other, n) for n in self.field_names)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    def as_json(self) -> Json:
        """Every field but those named with an underscore, which only help to print a result."""
        return {name: getattr(self, name) for name in self.field_names if name[0] != "_"}


def to_json(value: object) -> bytes:
    """Serialise plain data and `Value`s on one line, as unescaped UTF-8."""
    return orjson.dumps(value, default=_as_json, option=orjson.OPT_PASSTHROUGH_DATACLASS)


def _as_json(value: Any) -> Json:
    return value.as_json() if isinstance(value, Value) else vars(value)
