"""`fish doctor`: finding what is wrong with a store, and repairing what is safe to repair."""

import os
from collections.abc import Callable, Iterable
from dataclasses import field
from functools import partial

from goldenfish.agents.hooks.spool import logged_faults
from goldenfish.agents.setup import Change, planned_changes, setup_problems
from goldenfish.commands.doctor import files, records
from goldenfish.core.caller import Caller
from goldenfish.core.records.values import Result
from goldenfish.protocol.upkeep.findings import Finding
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.origins import linked_shards
from goldenfish.store.creation import ignored_files, ignored_store
from goldenfish.store.state import HOOK_FAULTS
from goldenfish.store.store import Store

Check = Callable[[Workspace], Iterable[Finding]]

_FAULTS_SHOWN = 5
_HOOKS_ARE_OFF = Finding(code="off", message="hooks are off in this clone", hint="Run `fish on`.", is_advice=True)


class Diagnosis(Result):
    """`problems` are still wrong. `advice` is worth knowing but fails nothing."""

    ok: bool = True
    problems: list[Finding] = field(default_factory=list)
    fixed: list[Finding] = field(default_factory=list)
    advice: list[Finding] = field(default_factory=list)


def followed_documents(workspace: Workspace) -> list[Finding]:
    """A fault in one is not the store's, so it is only ever advice."""
    if not workspace.followed_shards:
        return []
    from goldenfish.search.following import faults_of
    from goldenfish.search.following.listing import FollowedPaths

    faults = faults_of(workspace.followed_shards)
    named = {path for path, _, _ in faults}
    for path in FollowedPaths(workspace.config.follow_paths).named:
        if path not in named and not os.path.lexists(os.path.join(workspace.store.project, path)):
            faults.append((path, None, "it is followed, but is not here"))
    hint = "Repair it, or leave it out with `fish unfollow`."
    return [
        Finding(code="unread_document", path=path, line=line, message=cause, hint=hint, is_advice=True)
        for path, line, cause in faults
    ]


def harness_setup(workspace: Workspace) -> list[Finding]:
    project = os.path.dirname(workspace.store.root)
    planned = planned_changes(project, workspace.caller.environment, prompt_hook=workspace.config.hooks_every_prompt)
    return [
        *([_HOOKS_ARE_OFF] if workspace.store.places.hooks_are_off else []),
        *_broken_files(workspace),
        *_outdated_files(planned),
        *_ignored_files(workspace, planned),
        *_hook_faults(workspace),
    ]


def _broken_files(workspace: Workspace) -> list[Finding]:
    problems = setup_problems(os.path.dirname(workspace.store.root), workspace.caller.environment)
    hint = "Repair it, then run `fish setup HARNESS` again."
    return [Finding(code="setup", message=message, path=path, hint=hint) for path, message in problems]


def _outdated_files(planned: dict[str, list[Change]]) -> list[Finding]:
    outdated = {
        name: [each.path for each in changes if each.action != "unchanged"] for name, changes in planned.items()
    }
    return [
        Finding(
            code="setup",
            message=f"`fish setup {name}` would add to or update {', '.join(paths)}",
            hint="Run it again. `--dry-run` shows the changes first.",
            is_advice=True,
        )
        for name, paths in outdated.items()
        if paths
    ]


def _ignored_files(workspace: Workspace, planned: dict[str, list[Change]]) -> list[Finding]:
    """It is advice, since someone may be keeping their memory to themselves."""
    paths = sorted({each.path for changes in planned.values() for each in changes if each.action != "create"})
    ignored = [*ignored_store(workspace.store), *ignored_files(workspace.store, paths)]
    return [Finding(code="ignored", message=message, hint=cure, is_advice=True) for message, cure in ignored]


def _hook_faults(workspace: Workspace) -> list[Finding]:
    repair = partial(workspace.store.set_aside, HOOK_FAULTS)
    return [
        Finding(code="hook_fault", message=f"a hook failed: {fault}", path=HOOK_FAULTS, repair=repair)
        for fault in logged_faults(workspace.store)[-_FAULTS_SHOWN:]
    ]


def unread_stores(workspace: Workspace) -> list[Finding]:
    """Each warning that opening them gives is advice, since the fault is not this store's."""
    listener = Caller(environment=workspace.caller.environment, progress=workspace.caller.progress)
    store = Store(workspace.store.root, listener)
    listener.warnings.clear()
    linked_shards(store)
    hint = "`fish store list` shows the links, and `fish store remove NAME` takes one out."
    return [Finding(code="unread_store", message=each, hint=hint, is_advice=True) for each in listener.warnings]


# Files come first: a record check can see only what its file lets it read.
_CHECKS = (
    files.unfinished_merges,
    files.unread_lines,
    files.damaged_bubbles,
    files.erased_text,
    files.links,
    files.git_setup,
    harness_setup,
    followed_documents,
    unread_stores,
    files.private_files,
    files.leftovers,
    records.discarded_records,
    records.leaked_secrets,
    records.conflicts,
    records.dangling_links,
    records.waiting_for_each_other,
    records.merged_into_each_other,
    records.rules_left_out,
    records.stale_anchors,
    records.expired_leases,
    records.revived_tasks,
)


def examine(workspace: Workspace, *more_checks: Check, fix: bool) -> Diagnosis:
    checks = (*_CHECKS, *more_checks)
    diagnosis = Diagnosis()
    findings = files.index_health(workspace)
    if fix:
        diagnosis.fixed = _repair(workspace, checks)
    findings += [finding for check in checks for finding in check(workspace)]
    findings += [Finding(code="config", message=warning, is_advice=True) for warning in workspace.store.config_warnings]
    remaining = set(map(_said, findings))
    diagnosis.fixed = [each for each in diagnosis.fixed if _said(each) not in remaining]
    for finding in (*findings, *diagnosis.fixed):
        finding.path = finding.path and workspace.store.path_from_root(finding.path)
    for finding in findings:
        finding.fixable = finding.repair is not None
        (diagnosis.advice if finding.is_advice else diagnosis.problems).append(finding)
    diagnosis.ok = not diagnosis.problems
    workspace.caller.warnings.clear()  # each is a finding now
    return diagnosis


def _said(finding: Finding) -> tuple[object, ...]:
    """What tells that a finding is still there after its repair."""
    return finding.message, finding.path, finding.line, finding.id


def _repair(workspace: Workspace, checks: Iterable[Check]) -> list[Finding]:
    repaired = []
    with workspace.writing():
        for check in checks:
            repairable = [finding for finding in check(workspace) if finding.repair]
            for repair in dict.fromkeys(finding.repair for finding in repairable if finding.repair):
                repair()
            repaired += repairable
        files.mark_resolved(workspace, repaired)
    return repaired
