"""What a write answers."""

from dataclasses import field

from goldenfish.records.kinds import Record
from goldenfish.records.values import NOT_IN_JSON, Result


class Written(Result):
    id: str
    kind: str
    path: str
    created: bool = False
    title: str = field(default="", metadata=NOT_IN_JSON)
    # Records whose validity this write ended.
    superseded: list[str] = field(default_factory=list, metadata=NOT_IN_JSON)


def written(record: Record, path: str, *, created: bool = False) -> Written:
    return Written(id=record.id, kind=record.kind, path=path, created=created, title=record.headline())
