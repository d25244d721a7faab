"""`fish doctor`: finding what is wrong with a store, and mending what is safe to mend."""

from collections.abc import Callable, Iterable
from dataclasses import field

from goldenfish.records.values import Result
from goldenfish.tank import Tank
from goldenfish.upkeep.doctor import cycles, files, following, harnesses, records, stores
from goldenfish.upkeep.doctor.findings import Finding

Check = Callable[[Tank], Iterable[Finding]]

# Files come first: a record check can see only what its file lets it read.
_CHECKS = (
    files.unfinished_merges,
    files.unread_lines,
    files.damaged_bubbles,
    files.erased_text,
    files.links,
    files.git_setup,
    harnesses.harness_setup,
    following.followed_documents,
    stores.unread_stores,
    files.private_files,
    files.leftovers,
    records.discarded_records,
    records.leaked_secrets,
    records.rival_revisions,
    records.dangling_links,
    cycles.waiting_for_each_other,
    cycles.merged_into_each_other,
    records.stale_anchors,
    records.expired_leases,
    records.revived_tasks,
)


class Diagnosis(Result):
    """`problems` are still wrong. `advice` is worth knowing but fails nothing."""

    ok: bool = True
    problems: list[Finding] = field(default_factory=list)
    fixed: list[Finding] = field(default_factory=list)
    advice: list[Finding] = field(default_factory=list)


def examine(tank: Tank, *more_checks: Check, fix: bool) -> Diagnosis:
    checks = (*_CHECKS, *more_checks)
    diagnosis = Diagnosis()
    findings = files.index_health(tank)
    if fix:
        diagnosis.fixed = _mend(tank, checks)
    findings += [finding for check in checks for finding in check(tank)]
    findings += [Finding(code="config", message=warning, is_advice=True) for warning in tank.store.config_warnings]
    remaining = set(map(_said, findings))
    diagnosis.fixed = [each for each in diagnosis.fixed if _said(each) not in remaining]
    for finding in (*findings, *diagnosis.fixed):
        finding.path = finding.path and tank.store.path_from_root(finding.path)
    for finding in findings:
        finding.fixable = finding.mend is not None
        (diagnosis.advice if finding.is_advice else diagnosis.problems).append(finding)
    diagnosis.ok = not diagnosis.problems
    tank.caller.warnings.clear()  # each is a finding now
    return diagnosis


def _said(finding: Finding) -> tuple[object, ...]:
    """What tells that a finding is still there after its mend."""
    return finding.message, finding.path, finding.line, finding.id


def _mend(tank: Tank, checks: Iterable[Check]) -> list[Finding]:
    mended = []
    with tank.writing():
        for check in checks:
            mendable = [finding for finding in check(tank) if finding.mend]
            for mend in dict.fromkeys(finding.mend for finding in mendable if finding.mend):
                mend()
            mended += mendable
        files.mark_resolved(tank, mended)
    return mended
