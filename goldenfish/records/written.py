"""What a write answers."""

from dataclasses import field

from goldenfish.records.kinds import Record
from goldenfish.records.values import Value


class Written(Value):
    id: str
    kind: str
    path: str
    created: bool = False
    _title: str = ""
    # Records whose validity this write ended.
    _closed: list[str] = field(default_factory=list)


def written(record: Record, path: str, *, created: bool = False) -> Written:
    return Written(id=record.id, kind=record.kind, path=path, created=created, _title=record.headline())
