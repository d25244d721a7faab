"""Putting records in every brief, and taking them out. These give the next revisions, for the caller to write."""

from goldenfish.catalog.entry import Entry
from goldenfish.catalog.validity import lapse
from goldenfish.errors import refused
from goldenfish.records.kinds import KNOWLEDGE, Record
from goldenfish.tank import Tank


def pinned(tank: Tank, entries: list[Entry]) -> list[Record]:
    for entry in entries:
        if entry.record.kind not in KNOWLEDGE:
            hint = "Only a fact, a fix, a decision or a recipe can be pinned. Learn it as one of those."
            raise refused(f"{entry.id} is a {entry.record.kind}", hint)
        if lapsed := lapse(entry.record, tank.now):
            tank.warn(f"{entry.id} is {lapsed}, so no brief will have it until `fish restore {entry.id}`")
    return [tank.revise(entry.record, pinned=True) for entry in entries if not entry.record.pinned]


def unpinned(tank: Tank, entries: list[Entry]) -> list[Record]:
    return [tank.revise(entry.record, pinned=False) for entry in entries if entry.record.pinned]
