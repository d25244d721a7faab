"""How far to trust a record, whatever the query: the flags that it is shown with, and the factors on its score."""

import os
from collections.abc import Iterable
from functools import lru_cache

from goldenfish.core.records.kinds import KNOWLEDGE, OUTDATED, Decision, Feedback, Record, with_parents
from goldenfish.core.records.time import parse_duration, seconds
from goldenfish.core.records.values import Value
from goldenfish.protocol.workspace import Workspace, until_changed
from goldenfish.search.catalog import Catalog
from goldenfish.search.entry import Entry, why_invalid, with_store
from goldenfish.search.keys import key
from goldenfish.store import hint_log
from goldenfish.store.store import Store

# The key in a record's `imported` which says that its file no longer has it.
VANISHED = "vanished"

_NO_LONGER_VALID = 0.5
_NOT_ADOPTED = 0.9
_IN_SCOPE, _IN_PARENT_SCOPE = 1.4, 1.15
# The most that age can take away: enough to order near-equals, too little to bury the right answer.
_MOST_DECAY = 0.15
# The power to which the odds of working are raised, and the least and the most that comes of it. One report moves a
# score by about a third.
_FEEDBACK, _HINTS = (0.4, 1 / 3, 2.0), (0.2, 0.7, 1.4)


class Reports(Value):
    """The feedback on one record, and when it was last said to work."""

    worked: int = 0
    failed: int = 0
    confirmed_at: float = 0.0


def flags_of(workspace: Workspace, entry: Entry) -> list[str]:
    """List the reasons for caution: the record has lapsed, is out of date, is from elsewhere, or is disputed."""
    flags = []
    if lapsed := why_invalid(entry.record, workspace.now):
        flags.append(lapsed)
    if has_vanished(workspace, entry) or _has_changed_code(workspace, entry):
        flags.append("stale")
    if OUTDATED in entry.record.tags:
        flags.append("outdated")
    if entry.source == "commit" and workspace.everywhere.reverted([entry]):
        flags.append("reverted")
    if entry.origin.flag:
        flags.append(entry.origin.flag)
    if len(entry.heads) > 1 or any(conflicts_of(workspace, entry)):
        flags.append("conflict")
    return flags


def has_vanished(workspace: Workspace, entry: Entry) -> bool:
    """Tell whether an import has found a record gone from its file, and nobody has reported since that it worked."""
    if VANISHED not in entry.record.imported:
        return False
    reports = reports_on(workspace.catalog, [entry.id]).get(entry.id, Reports())
    history = [revision.record for revision in entry.revisions]
    last_seen = max((each.rev for each in history if VANISHED not in each.imported), default=0)
    since = min((seconds(each.updated_at) for each in history if each.rev > last_seen), default=0.0)
    return not reports.worked or reports.confirmed_at < since


def _has_changed_code(workspace: Workspace, entry: Entry) -> bool:
    if not entry.record.anchors or entry.origin.anchor_root is None:
        return False
    from goldenfish.protocol.castle.anchors import is_stale  # few records are tied to code

    return is_stale(os.path.normpath(os.path.join(workspace.store.project, entry.origin.anchor_root)), entry.record)


def conflicts_of(workspace: Workspace, entry: Entry) -> Iterable[Entry]:
    """Return the facts that contradict this one."""
    if entry.record.kind != "fact":
        return []
    from goldenfish.protocol.castle.contradictions import contradicting  # a recall of other kinds is spared it

    return contradicting(workspace, entry)


def notes_on(workspace: Workspace, entry: Entry) -> list[str]:
    """Flags for a line that an agent gets unasked. What came with this branch is not yet the project's word."""
    store, notes = workspace.store, with_store(flags_of(workspace, entry), entry.origin.store_name)
    if entry.origin.type == "document":
        is_unmerged = entry.head.path in _added_by_branch(store, "--name-only", "-z").split("\0")
        return [*notes, *["unmerged"] * is_unmerged, f"from {entry.head.path}"]
    is_tracked = entry.origin.type == "store" and store.is_tracked(entry.head.path)
    is_unmerged = is_tracked and entry.id in _added_by_branch(store, "--unified=0", "--", store.root)
    return [*notes, "unmerged"] if is_unmerged else notes


@lru_cache(maxsize=2)
def _added_by_branch(store: Store, *options: str) -> str:
    """Give git's difference between the trunk and the commit that is checked out."""
    if store.is_on_trunk or not store.worktree:
        return ""
    for ref in (f"refs/{place}/{name}" for place in ("remotes/origin", "heads") for name in store.trunks):
        found = store.worktree.run("diff", "--no-ext-diff", "--no-textconv", f"{ref}...HEAD", *options)
        if found is not None:
            return found.decode(errors="replace")
    return ""


def reports_on(catalog: Catalog, ids: Iterable[str]) -> dict[str, Reports]:
    found: dict[str, Reports] = {}
    keys = [key("target", id) for id in ids]
    for report in catalog.live(Feedback, *keys) if keys else ():
        reports = found.setdefault(report.target, Reports())
        if report.outcome == "worked":
            reports.worked += 1
            reports.confirmed_at = max(reports.confirmed_at, seconds(report.created_at))
        else:
            reports.failed += 1
    return found


def priors(workspace: Workspace, record: Record, reports: Reports | None, at: float) -> dict[str, float]:
    """Return the factors, by name, that make a difference to a record's score at the time `at`."""
    factors = {
        "validity": _validity(record, at),
        # A record with no confidence at all keeps half of its score.
        "confidence": 1 if record.confidence is None else 0.5 + record.confidence / 2,
        "feedback": feedback(reports),
        "hints": _hints(workspace, record),
        "scope": _nearness(record.scope, workspace.scope),
        "decay": _decay(workspace, record, reports),
    }
    return {name: factor for name, factor in factors.items() if factor != 1}


def _validity(record: Record, at: float) -> float:
    is_forgotten_later = record.forgotten_at and at < seconds(record.forgotten_at)
    if why_invalid(record, at) and not is_forgotten_later:
        return _NO_LONGER_VALID
    return _NOT_ADOPTED if isinstance(record, Decision) and record.status in ("rejected", "deprecated") else 1


def feedback(reports: Reports | None) -> float:
    return _by_odds(reports.worked, reports.failed, *_FEEDBACK) if reports else 1


def _hints(workspace: Workspace, record: Record) -> float:
    """Favour a fix whose command passed after a hook had told it. That is weaker evidence than a report."""
    if record.kind != "fix" or not (history := hint_histories(workspace).get(record.id)):
        return 1
    return round(_by_odds(history.count("passed"), history.count("failed"), *_HINTS), 3)


@until_changed
def hint_histories(workspace: Workspace) -> dict[str, hint_log.History]:
    return hint_log.histories(workspace.store)


def _by_odds(passed: int, failed: int, power: float, least: float, most: float) -> float:
    return min(most, max(least, float(((1 + passed) / (1 + failed)) ** power)))


def _nearness(scope: str | None, current: str | None) -> float:
    """Favour a record in the current scope or below it, and less so one in a scope above."""
    if not scope or not current:
        return 1
    if current in with_parents(scope):
        return _IN_SCOPE
    return _IN_PARENT_SCOPE if scope in with_parents(current) else 1


def _decay(workspace: Workspace, record: Record, reports: Reports | None) -> float:
    """Knowledge fades until it is edited or reported to work. Pinned records and accepted decisions never do."""
    is_settled = record.pinned or (isinstance(record, Decision) and record.status == "accepted")
    confirmed = max(seconds(record.updated_at or record.created_at), reports.confirmed_at if reports else 0)
    if is_settled or record.kind not in KNOWLEDGE or not confirmed:
        return 1
    half_life = parse_duration(workspace.config.decay_half_life, "decay.half_life").total_seconds()
    freshness: float = 0.5 ** (max(0.0, workspace.now - confirmed) / half_life)
    return round(1 - _MOST_DECAY * (1 - freshness), 3)
