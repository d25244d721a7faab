"""Records as `list` and `show` give them."""

from typing import Any

from goldenfish.catalog.entry import Entry
from goldenfish.flows.flags import flags_of
from goldenfish.recall.standing import Reports, reports_on
from goldenfish.records.kinds import Record
from goldenfish.records.revisions import Revision
from goldenfish.records.values import Json, Value
from goldenfish.tank import Tank


class Shown(Value):
    """A record and where it stands. The record's own fields are attributes of this too."""

    _record: Record
    layer: str
    path: str
    line: int | None
    branch: str | None
    worked: int
    failed: int
    flags: list[str]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        record = self._record
        return record.extra[name] if name in record.extra else getattr(record, name)

    def as_json(self) -> Json:
        body, place = self._record.as_json(), super().as_json()
        # A snapshot's own `branch` says where it was taken.
        return {**body, **place, "branch": self.branch or body.get("branch")}


class Records(Value):
    records: list[Shown]


def shown(tank: Tank, entries: list[Entry], revisions: dict[str, list[Revision]] | None = None) -> list[Shown]:
    """Each entry's current revision, or those given for it."""
    reports = reports_on(tank.with_siblings, (entry.id for entry in entries))
    listed = []
    for entry in entries:
        flags, report = flags_of(tank, entry), reports.get(entry.id) or Reports()
        for revision in (revisions or {}).get(entry.id, [entry.head]):
            listed.append(
                Shown(
                    _record=revision.record,
                    layer=entry.layer,
                    path=revision.path,
                    line=revision.line,
                    branch=entry.branch,
                    worked=report.worked,
                    failed=report.failed,
                    flags=flags if revision in entry.heads else [],
                )
            )
    return listed
