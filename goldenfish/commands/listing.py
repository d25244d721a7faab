"""Records as `list` and `show` give them."""

from dataclasses import field
from typing import Any

from goldenfish.catalog.entry import Entry
from goldenfish.recall.flags import flags_of
from goldenfish.recall.standing import Reports, reports_on
from goldenfish.records.kinds import Record
from goldenfish.records.revisions import Revision, name_of
from goldenfish.records.values import NOT_IN_JSON, Json, Result, Value
from goldenfish.store.discovery import PROJECT
from goldenfish.tank import Tank


class Shown(Value):
    """A record and where it stands. The record's own fields are attributes of this too."""

    record: Record = field(metadata=NOT_IN_JSON)
    layer: str
    path: str
    line: int | None
    branch: str | None
    worked: int
    failed: int
    flags: list[str]
    # JSON names it only if it is another than this project's.
    store: str = field(default=PROJECT, metadata=NOT_IN_JSON)
    # For a record from the live store, the agent that sent it, as AGENT@BRANCH. JSON has it only then.
    sender: str | None = field(default=None, metadata=NOT_IN_JSON)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "record":
            raise AttributeError(name)
        record = self.record
        return record.extra[name] if name in record.extra else getattr(record, name)

    def as_json(self) -> Json:
        body, place = self.record.as_json(), super().as_json()
        if self.store != PROJECT:
            place["store"] = self.store
        if self.sender:
            place["sender"] = self.sender
        # A snapshot's own `branch` says where it was taken.
        return {**body, **place, "branch": self.branch or body.get("branch")}


class Records(Result):
    records: list[Shown]


def shown(tank: Tank, entries: list[Entry], revisions: dict[str, list[Revision]] | None = None) -> list[Shown]:
    """Each entry's current revision, or those given for it."""
    reports = reports_on(tank.everywhere, (entry.id for entry in entries))
    listed = []
    for entry in entries:
        flags, report = flags_of(tank, entry), reports.get(entry.id) or Reports()
        for revision in (revisions or {}).get(entry.id, [entry.head]):
            listed.append(
                Shown(
                    record=revision.record,
                    layer=entry.layer,
                    path=tank.store.path_from_root(revision.path),
                    line=None if revision.sender else revision.line,
                    sender=name_of(revision.sender) if revision.sender else None,
                    branch=entry.branch,
                    store=entry.origin.store_name,
                    worked=report.worked,
                    failed=report.failed,
                    flags=flags if revision in entry.heads else [],
                )
            )
    return listed
