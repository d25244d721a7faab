"""What a reader should know of a record before trusting it."""

import os
from collections.abc import Iterable

from goldenfish.catalog.entry import Entry
from goldenfish.catalog.validity import lapse
from goldenfish.tank import Tank


def flags_of(tank: Tank, entry: Entry) -> list[str]:
    """List the reasons for caution: the record has lapsed, its code has changed, it is from elsewhere, or disputed."""
    flags = []
    if lapsed := lapse(entry.record, tank.now):
        flags.append(lapsed)
    if _has_changed_code(tank, entry):
        flags.append("stale")
    if entry.origin.flag:
        flags.append(entry.origin.flag)
    if len(entry.heads) > 1 or any(rivals_of(tank, entry)):
        flags.append("conflict")
    return flags


def _has_changed_code(tank: Tank, entry: Entry) -> bool:
    if not entry.record.anchors or entry.origin.anchor_root is None:
        return False
    from goldenfish.castle.anchors import is_stale

    return is_stale(os.path.normpath(os.path.join(tank.store.project, entry.origin.anchor_root)), entry.record)


def rivals_of(tank: Tank, entry: Entry) -> Iterable[Entry]:
    """Return the facts that contradict this one."""
    if entry.record.kind != "fact":
        return []
    from goldenfish.castle.contradictions import contradicting

    return contradicting(tank, entry)
