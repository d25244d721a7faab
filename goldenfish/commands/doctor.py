"""`fish doctor`: finding what is wrong with a store, and repairing what is safe to repair."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import field
from functools import partial
from typing import Annotated

from goldenfish.agents.hooks.spool import logged_faults
from goldenfish.agents.setup import planned_changes, setup_problems
from goldenfish.agents.setup.draft import Change
from goldenfish.commands.base import Commands, command
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import find_cycles
from goldenfish.core.records.kinds import Feedback, Record, Scope, Task
from goldenfish.core.records.results import Finding
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Result
from goldenfish.core.secrets.redaction import Redactor
from goldenfish.core.text.jsonl import CONFLICT
from goldenfish.core.text.rewriting import with_texts_changed
from goldenfish.live.doctor import check_live_store
from goldenfish.protocol.brief.rules import RulesInBrief
from goldenfish.protocol.bubble import Plan, describe_cycle
from goldenfish.protocol.castle.anchors import is_stale
from goldenfish.protocol.castle.discarded import unsettled
from goldenfish.protocol.flows.overflow import released
from goldenfish.protocol.upkeep.erasure import (
    confirm_in_files,
    returned_with_tombstones,
    scrub_erased,
    with_withheld_revisions,
)
from goldenfish.protocol.upkeep.scrubbing import rewrite_history
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry, is_valid
from goldenfish.search.index.cache import MANIFEST, load_manifest
from goldenfish.search.keys import ANCHORED, CONFLICTING, ERASED, GONE, HELD, LINKED, Selection, key
from goldenfish.search.origin import ON_LINKED_RECORD
from goldenfish.search.origins import OwnFiles, linked_shards
from goldenfish.store import disk, formats
from goldenfish.store.bubbles import all_bubbles, bubble_files, read_bubble
from goldenfish.store.creation import (
    GIT_FILES,
    add_missing_files,
    has_driver,
    ignored_files,
    ignored_store,
    register_driver,
)
from goldenfish.store.folder import is_record_file
from goldenfish.store.formats import Contents, merge
from goldenfish.store.git import Worktree
from goldenfish.store.state import CACHE, HOOK_FAULTS, kind_of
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


class DoctorCommands(Commands):
    @command
    def doctor(
        self, *, fix: Annotated[bool, "Repair what is safe, and set aside what cannot be read."] = False
    ) -> Diagnosis:
        """Check the store, and exit with 1 while something is wrong."""
        return examine(self._workspace(), check_live_store, fix=fix)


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


def examine(workspace: Workspace, *more_checks: Check, fix: bool) -> Diagnosis:
    checks = (*_CHECKS, *more_checks)
    diagnosis = Diagnosis()
    findings = index_health(workspace)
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
        mark_resolved(workspace, repaired)
    return repaired


def index_health(workspace: Workspace) -> list[Finding]:
    """Must run before anything opens the index, which heals it."""
    was_broken = _has_broken_index(workspace.store)
    if fault := workspace.stored.own.index_fault:
        message = f"no index can be kept, so every search reads all the files: {fault}"
        hint = f"Delete {CACHE}/, or make it writable."
        return [
            Finding(code="index", message=message, hint=hint, is_advice=not os.access(workspace.store.root, os.W_OK))
        ]
    if was_broken:
        return [Finding(code="index", message="the index was broken or outdated, and is rebuilt", is_advice=True)]
    return []


def _has_broken_index(store: Store) -> bool:
    try:
        folder = OwnFiles(store).cache_folder(store)
        return MANIFEST in os.listdir(folder) and not load_manifest(folder)
    except (OSError, GoldenfishError):
        return False


def unfinished_merges(workspace: Workspace) -> list[Finding]:
    """Files that git has left in conflict. With a missing driver they may show no marker and lack one side."""
    store, worktree = workspace.store, workspace.store.worktree
    if not worktree:
        return []
    listing = worktree.run("ls-files", "-u", "-z", "--", store.place_in_project)
    stages: dict[str, dict[str, str]] = {}
    for row in filter(None, (listing or b"").decode(errors="replace").split("\0")):
        about, _, name = row.partition("\t")
        if is_record_file(path := name.removeprefix(store.place_in_project + "/")):
            stages.setdefault(path, {})[about.split()[2]] = about.split()[1]
    findings = []
    for path, blobs in stages.items():
        repair = partial(_merge_stages, store, worktree, path, blobs)
        findings.append(
            Finding(code="merge_conflict", message="git has left this file in conflict", path=path, repair=repair)
        )
    return findings


def _merge_stages(store: Store, worktree: Worktree, path: str, blobs: dict[str, str]) -> None:
    texts = [worktree.run("cat-file", "blob", blobs[stage]) if stage in blobs else b"" for stage in "123"]
    base, ours, theirs = (formats.parse(path, text or b"") for text in texts)
    before, left, right = ({revision.key for revision in side.revisions} for side in (base, ours, theirs))
    from_git = before | left | right
    contested = {id for id, _ in left ^ right}

    def merged(data: bytes) -> bytes:
        # Keep what was written since the merge stopped, but no blend of two sections that git's line merge made.
        working = formats.parse(path, data)
        since = [revision for revision in working.revisions if revision.key not in from_git]
        kept = [revision for revision in since if not (revision.by_hand and revision.id in contested)]
        if len(kept) < len(since):
            disk.replace(store.path(store.aside_name(path)), data)
        return formats.render(
            merge(merge(ours, theirs, base), Contents(path=path, revisions=kept, unread=working.unread))
        )

    store.change(path, merged)


def mark_resolved(workspace: Workspace, findings: list[Finding]) -> None:
    """Stage the merged files. It comes after every other repair, so that no erased text or secret is staged."""
    paths = [f"{workspace.store.place_in_project}/{each.path}" for each in findings if each.code == "merge_conflict"]
    if paths and workspace.store.worktree:
        workspace.store.worktree.run("add", "--", *paths)


def unread_lines(workspace: Workspace) -> list[Finding]:
    findings = []
    for path, problems in sorted(workspace.stored.problems.items()):
        repair = partial(workspace.store.edit, path, partial(_set_aside_unread, workspace.store))
        for line, problem in problems:
            code = "conflict_marker" if problem == CONFLICT else "bad_line"
            findings.append(Finding(code=code, message=problem, path=path, line=line, repair=repair))
    return findings


def _set_aside_unread(store: Store, contents: Contents) -> bool:
    if not contents.unread:
        return False
    pieces = [unread.raw for unread in contents.unread if unread.raw]
    is_preamble_unread = any(not unread.raw and unread.problem != CONFLICT for unread in contents.unread)
    if is_preamble_unread:
        pieces, contents.preamble = [contents.preamble, *pieces], b""
    if pieces:
        disk.replace(store.path(store.aside_name(contents.path)), b"\n".join(pieces) + b"\n")
    contents.unread = []
    return True


def damaged_bubbles(workspace: Workspace) -> list[Finding]:
    findings = []
    for path in bubble_files(workspace.store):
        try:
            read_bubble(workspace.store, path)
        except ValueError as error:
            hint = "`fish session resume` restores the last snapshot."
            findings.append(
                Finding(
                    code="damaged_bubble",
                    message=str(error),
                    path=path,
                    hint=hint,
                    repair=partial(workspace.store.set_aside, path),
                )
            )
    return findings


def erased_text(workspace: Workspace) -> list[Finding]:
    repair, message = partial(scrub_erased, workspace), "a merge brought back the text of an erased record"
    findings = [
        Finding(code="erased_text", message=message, id=each.id) for each in returned_with_tombstones(workspace)
    ]
    findings += map(_withheld, with_withheld_revisions(workspace))
    for finding in findings:
        finding.repair = repair
    return findings


def _withheld(entry: Entry) -> Finding:
    first, hint = entry.withheld[0], ""
    if first.record.kind == "summary":
        message = "is a summary of an erased text"
    elif entry.is_erased:
        message = "repeats an erased text, and is not served"
        hint = "If it was learned again on purpose, learn it once more."
    else:
        message = "has an erased text in its history"
    return Finding(code="erased_text", message=message, id=entry.id, path=first.path, line=first.line, hint=hint)


def links(workspace: Workspace) -> list[Finding]:
    found = []
    for parent, folders, names in os.walk(workspace.store.root):
        found += [
            os.path.join(parent, name) for name in (*folders, *names) if os.path.islink(os.path.join(parent, name))
        ]
    message, hint = "is a symbolic link, which goldenfish never follows", "Replace it with a real file or folder."
    return [
        Finding(code="symlink", message=message, path=os.path.relpath(link, workspace.store.root), hint=hint)
        for link in sorted(found)
    ]


def git_setup(workspace: Workspace) -> list[Finding]:
    store, worktree = workspace.store, workspace.store.worktree
    if not worktree:
        return []
    missing = [name for name in GIT_FILES if not os.path.lexists(os.path.join(store.root, name))]
    repair = partial(add_missing_files, store)
    findings = [Finding(code="setup", message="is missing", path=name, repair=repair) for name in missing]
    if complaint := worktree.complaint():
        hint = "Until `git status` works here, nothing that needs git is checked, counted or followed."
        return [*findings, Finding(code="git", message=complaint, hint=hint, is_advice=True)]
    if not store.is_private and not has_driver(worktree):
        message = "this clone has no merge driver, so a conflict will need `fish doctor --fix`"
        findings.append(
            Finding(code="setup", message=message, repair=partial(register_driver, worktree), is_advice=True)
        )
    if _carries_trunk_writes(store, worktree):
        message = "named files have uncommitted changes on a branch, where they can conflict"
        hint = 'If they were written on the trunk, `fish init --journal always` (git.journal = "always") prevents this.'
        findings.append(Finding(code="journal", message=message, hint=hint, is_advice=True))
    return findings


def _carries_trunk_writes(store: Store, worktree: Worktree) -> bool:
    is_on_a_branch = not store.is_on_trunk and worktree.branch and worktree.commit and not worktree.is_merging
    if not is_on_a_branch or store.config.git_journal != "branches":
        return False
    named = [f"{store.place_in_project}/{path}" for path in store.record_files(("castle", "gravel"))]
    return worktree.ask("diff", "--name-only", "HEAD", "--", *named) is not None


def private_files(workspace: Workspace) -> list[Finding]:
    """What should stay on this machine, but is open to other accounts or has reached git."""
    store, findings = workspace.store, []
    folder = store.places.private
    while os.path.basename(folder) != disk.PRIVATE_FOLDER_NAME:
        folder = os.path.dirname(folder)
    if os.name == "posix" and os.path.isdir(folder) and os.stat(folder).st_mode & 0o777 & ~disk.OWNER_ALONE:
        message, repair = (
            "other accounts can read what hooks have gathered",
            partial(os.chmod, folder, disk.OWNER_ALONE),
        )
        findings.append(Finding(code="private", message=message, path=folder, repair=repair))
    listing = store.worktree and store.worktree.run("-C", store.root, "ls-files", "-z")
    names = filter(None, os.fsdecode(listing or b"").split("\0"))
    local = [name for name in names if (kind := kind_of(name)) and kind.place == "local" and not store.is_tracked(name)]
    if local:
        message = f"git tracks {len(local)} of the files that are meant to stay on one machine, such as this"
        hint = "Take them out with `git rm --cached`. Git's history keeps what was committed."
        findings.append(Finding(code="private", message=message, path=local[0], hint=hint, is_advice=True))
    return findings


def leftovers(workspace: Workspace) -> list[Finding]:
    store, message = workspace.store, "was left by an interrupted write"
    paths = store.leftovers()
    return [
        Finding(
            code="leftover", message=message, path=path, repair=partial(disk.remove, store.path(path)), is_advice=True
        )
        for path in paths
    ]


def _valid(workspace: Workspace, having: str) -> Iterator[Entry]:
    entries = workspace.stored.stream(Selection(having=[[having]], without=[ERASED, GONE]))
    return (entry for entry in entries if is_valid(entry.record, workspace.now))


def leaked_secrets(workspace: Workspace) -> list[Finding]:
    redactor = Redactor(workspace.config.redact_patterns)
    leaking: list[Entry] = []

    def redact_all() -> None:
        confirm_in_files(workspace, [entry.as_filed() for entry in leaking])
        rewrite_history(workspace, leaking, lambda record: with_texts_changed(record, redactor))
        workspace.discard_cache()

    findings = []
    for entry in workspace.stored.stream(Selection()):
        redactor.found.clear()
        for revision in entry.revisions:
            with_texts_changed(revision.record, redactor)
        if redactor.found:
            leaking.append(entry)
            message = f"holds a secret ({', '.join(sorted(set(redactor.found)))})"
            findings.append(about(entry, "secret", message, "Change the secret too: git history keeps it."))
            findings[-1].repair = redact_all
    return findings


def conflicts(workspace: Workspace) -> list[Finding]:
    return [
        about(
            entry,
            "rival_revisions",
            "has revisions that are in conflict",
            f"`fish show {entry.id}` gives both; `fish edit {entry.id}` joins them.",
        )
        for entry in workspace.stored.find(Selection(having=[[CONFLICTING]], without=[ERASED, GONE]))
    ]


def dangling_links(workspace: Workspace) -> list[Finding]:
    in_bubbles = {record.id for bubble in all_bubbles(workspace.store) for record in bubble.records()}
    findings = []
    for entry in _valid(workspace, LINKED):
        if isinstance(entry.record, Feedback) and ON_LINKED_RECORD in entry.record.tags:
            continue
        for name, target in _links(entry.record):
            if target not in in_bubbles and not workspace.everywhere.get(target):
                cure = f"fish forget {entry.id}" if name == "target" else f"fish edit {entry.id} --unset {name}"
                message = f"its {name}, {target}, is a dangling link to no record here"
                findings.append(about(entry, "dangling_link", message, f"If it is gone for good, run `{cure}`."))
                # Feedback outlives a followed section whenever someone renames its heading.
                findings[-1].is_advice = name == "target" and bool(workspace.followed_shards)
    return findings


def _links(record: Record) -> list[tuple[str, str]]:
    links = [("supersedes", record.supersedes)]
    if isinstance(record, Task):
        links += [("parent", record.parent), *(("after", id) for id in record.after)]
    elif isinstance(record, Feedback):
        links.append(("target", record.target))
    return [(name, target) for name, target in links if target and target not in getattr(record, "links_in_bubble", ())]


def rules_left_out(workspace: Workspace) -> list[Finding]:
    warning = RulesInBrief(workspace).warning()
    return [Finding(code="rules_left_out", message=warning, is_advice=True)] if warning else []


def stale_anchors(workspace: Workspace) -> list[Finding]:
    return [
        about(
            entry,
            "stale_anchor",
            f"is stale: {', '.join(entry.record.anchors)} has changed or gone",
            f"If it still holds, run `fish feedback {entry.id} worked`; else edit or forget it.",
        )
        for entry in _valid(workspace, ANCHORED)
        if entry.layer == "castle" and is_stale(workspace.store.project, entry.record)
    ]


def expired_leases(workspace: Workspace) -> list[Finding]:
    plan = Plan(workspace)
    held = [entry.id for entry in workspace.stored.having(HELD) if not plan.bubble.task(entry.id)]
    expired = [
        task for task in map(plan.free, held) if task and task.holder and seconds(task.lease_until) <= workspace.now
    ]

    def release() -> None:
        workspace.save(released(workspace, task) for task in expired)

    return [
        Finding(code="expired_lease", message=f"the lease of {task.holder} has expired", id=task.id, repair=release)
        for task in expired
    ]


def revived_tasks(workspace: Workspace) -> list[Finding]:
    """Tasks that ended here before git knew of them, and that a merge has since brought in as open."""
    revived = []
    for entry in workspace.stored.stream(Selection(having=[[GONE], [key("kind", "task")]])):
        tracked = [revision for revision in entry.revisions if workspace.store.is_tracked(revision.path)]
        if tracked and isinstance(entry.record, Task) and not Entry(tracked).record.has_ended():
            revived.append(entry.record.stub())
    repair, message = partial(workspace.save, revived), "ended here, but is open to every other clone"
    return [Finding(code="revived_task", message=message, id=task.id, repair=repair) for task in revived]


def discarded_records(workspace: Workspace) -> list[Finding]:
    findings = []
    for entry in unsettled(workspace):
        message = f"left the files before it was committed: {entry.record.headline()}"
        hint = f"`fish restore {entry.id}` brings it back, and `fish forget {entry.id}` lets it go."
        findings.append(Finding(code="discarded", message=message, id=entry.id, hint=hint, is_advice=True))
    return findings


def waiting_for_each_other(workspace: Workspace) -> list[Finding]:
    """No one write can make a circle of links, but two branches can when they are merged."""
    plan = Plan(workspace)
    linked = workspace.stored.stream(Selection(having=[[key("kind", "task")], [LINKED]], without=[ERASED, GONE]))
    ids = [task.id for task in plan.bubble.tasks]
    for entry in linked:
        ids += [entry.id, *getattr(entry.record, "links", ())]
    findings = []
    for cycle in plan.cycles_among(filter(None, map(plan.get, dict.fromkeys(ids)))):
        hint = "Take one link out, with `fish edit ID --unset after` or `--unset parent`."
        findings.append(Finding(code="cycle", message=describe_cycle(cycle), id=cycle[0], hint=hint))
    return findings


def merged_into_each_other(workspace: Workspace) -> list[Finding]:
    links = {scope.name: [scope.merged_into] for scope in workspace.stored.live(Scope) if scope.merged_into}
    findings = []
    for cycle in find_cycles(links):
        message = f"these scopes were merged into each other in a cycle, so all are closed: {', '.join(cycle)}"
        findings.append(Finding(code="cycle", message=message, hint=f"`fish scope new {cycle[0]}` opens one again."))
    return findings


def about(entry: Entry, code: str, message: str, hint: str) -> Finding:
    return Finding(code=code, message=message, id=entry.id, path=entry.head.path, line=entry.head.line, hint=hint)


# Files come first: a record check can see only what its file lets it read.
_CHECKS = (
    unfinished_merges,
    unread_lines,
    damaged_bubbles,
    erased_text,
    links,
    git_setup,
    harness_setup,
    followed_documents,
    unread_stores,
    private_files,
    leftovers,
    discarded_records,
    leaked_secrets,
    conflicts,
    dangling_links,
    waiting_for_each_other,
    merged_into_each_other,
    rules_left_out,
    stale_anchors,
    expired_leases,
    revived_tasks,
)
