"""What a reader should know of a record before trusting it."""

import os
from collections.abc import Iterable

from goldenfish.catalog.entry import Entry
from goldenfish.catalog.validity import lapse
from goldenfish.tank import Tank


def flags_of(tank: Tank, entry: Entry) -> list[str]:
    record = entry.record
    flags = [flag] if (flag := lapse(record, tank.now)) else []
    if record.anchors and entry.origin.anchor_root is not None:
        from goldenfish.castle.anchors import is_stale

        flags += (
            ["stale"]
            if is_stale(os.path.normpath(os.path.join(tank.store.project, entry.origin.anchor_root)), record)
            else []
        )
    if entry.origin.flag:
        flags.append(entry.origin.flag)
    if len(entry.heads) > 1 or any(rivals_of(tank, entry)):
        flags.append("conflict")
    return flags


def rivals_of(tank: Tank, entry: Entry) -> Iterable[Entry]:
    """The facts that contradict this one."""
    if entry.record.kind != "fact":
        return []
    from goldenfish.castle.contradictions import contradicting

    return contradicting(tank, entry)
