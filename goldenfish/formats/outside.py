"""Checking another tool's JSON against a model of it, so that nothing in it is dropped in silence."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from goldenfish.core.records.values import Json
from goldenfish.core.text.fitting import first_of
from goldenfish.core.text.jsonl import Line
from goldenfish.formats import as_object, as_text
from goldenfish.formats.source import Item, Skip, Source

# A warning stays a line or two long, whatever the file holds.
_MOST_NAMES = 12
_LONGEST_NAME = 40
# What tools put beside their list of objects: paging, and whose export it is.
_BESIDE_WRAPPERS = "count next previous total limit offset has_more success command account user version exported_at"
_EXPECTED = {
    **dict.fromkeys(("dict_type", "model_type"), "an object"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "true or false"),
    "string_type": "text",
    "list_type": "a list",
}


def _as_text(value: Any) -> Any:
    """Take null as empty and a number as its digits. Any other type is left for pydantic to refuse."""
    return as_text(value) if value is None or type(value) in (str, int, float) else value


def _as_list(value: Any) -> list[Any]:
    """Take a lone value as a list of one, and leave out null and blank members."""
    members = value if isinstance(value, list) else [value]
    return [member for member in members if _as_text(member) != ""]


_Member = TypeVar("_Member")
Text = Annotated[str, BeforeValidator(_as_text)]
Several = Annotated[list[_Member], BeforeValidator(_as_list)]
# An inner object, for which null stands for an empty one.
Inner = Annotated[_Member, BeforeValidator(lambda value: {} if value is None else value)]
# An inner object, for which a bare string stands for one with that `text`.
OrText = Annotated[_Member, BeforeValidator(lambda value: {"text": value} if isinstance(value, str) else value)]


def spelled(*names: str) -> Any:
    """Declare a field that may be absent, and goes by these names."""
    return Field(None, validation_alias=AliasChoices(*names), validate_default=True)


def one_of(meanings: Mapping[str, str], expected: str) -> AfterValidator:
    """Turn a word into what it means. `expected` completes "must be", for any other word."""

    def meaning(word: str) -> str:
        if word.lower() not in meanings:
            raise ValueError(expected)
        return meanings[word.lower()]

    return AfterValidator(meaning)


class Outside(BaseModel):
    """One object in another tool's file. Its fields are the ones that are imported.

    `bookkeeping` names, between spaces, the fields that the tool is known to write and that are left out on purpose.
    """

    model_config = ConfigDict(extra="allow", defer_build=True)
    bookkeeping: ClassVar[str] = ""

    def unknown_fields(self) -> Iterator[str]:
        """Name each field, here or in an inner object, that holds something and is not understood."""
        yield from _filled_fields(self.model_extra or {}, self.bookkeeping.split())
        for name, value in vars(self).items():
            for member in value if isinstance(value, list) else [value]:
                if isinstance(member, Outside):
                    yield from (f"{name}.{inner}" for inner in member.unknown_fields())

    def items(self, line: int, source: Source) -> Iterator[Item | Skip]:
        """Yield the records that this object becomes, or why it is left out."""
        raise NotImplementedError


_Model = TypeVar("_Model", bound=Outside)


def read_objects(
    lines: Iterable[Line], source: Source, model_for: Callable[[Json], type[Outside]], *wrappers: str
) -> Iterator[Item | Skip]:
    """Import each object through its model. The arguments are those of `checked_objects`."""
    for line, entry in checked_objects(lines, source, model_for, *wrappers):
        yield from [entry] if isinstance(entry, Skip) else entry.items(line, source)


def checked_objects(
    lines: Iterable[Line], source: Source, model_for: Callable[[Json], type[_Model]], *wrappers: str
) -> Iterator[tuple[int, _Model | Skip]]:
    """Yield each object's line, and its model or a skip. Then warn once of all the fields that were not understood.

    `wrappers` are the keys under which a list of objects may lie.
    """
    unknown: set[str] = set()
    for line in lines:
        if lists := [key for key in wrappers if isinstance(as_object(line.value).get(key), list)]:
            unknown.update(_filled_fields(line.value, [*_BESIDE_WRAPPERS.split(), *lists]))
            line = line._replace(value=[member for key in lists for member in line.value[key]])
        for number, fields in source.objects([line]):
            try:
                entry = fields if isinstance(fields, Skip) else model_for(fields).model_validate(fields)
            except ValidationError as error:
                entry = source.skip(number, _first_fault(error))
            unknown.update(() if isinstance(entry, Skip) else entry.unknown_fields())
            yield number, entry
    warn_of_unknown(source, unknown)


def _filled_fields(fields: Json, known: Collection[str]) -> Iterator[str]:
    return (name for name, value in fields.items() if name not in known and value not in (None, "", [], {}))


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    field = ".".join(part for part in fault["loc"] if isinstance(part, str))
    expected = _EXPECTED.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
    return f"{field}: must be {expected}, not {repr(fault['input'])[:_LONGEST_NAME]}"


def warn_of_unknown(source: Source, names: set[str]) -> None:
    if shown := first_of([repr(name[:_LONGEST_NAME]) for name in sorted(names)], _MOST_NAMES, ", "):
        source.caller.warn(f"{source.path}: fields that goldenfish does not know were left out: {shown}")
