"""`fish doctor`: finding what is wrong with a store, and repairing what is safe to repair."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from goldenfish.agents.hooks.spool import logged_faults
from goldenfish.agents.setup import planned_changes, setup_problems
from goldenfish.commands.base import Commands, command
from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import find_cycles
from goldenfish.core.records.kinds import Feedback, Record, Scope, Task
from goldenfish.core.records.results import Finding
from goldenfish.core.records.time import seconds
from goldenfish.core.records.values import Result
from goldenfish.core.text.jsonl import CONFLICT
from goldenfish.core.text.rewriting import with_texts_changed
from goldenfish.live.doctor import check_live_store
from goldenfish.protocol.brief.rules import RulesInBrief
from goldenfish.protocol.bubble import Plan, describe_cycle
from goldenfish.protocol.castle.anchors import is_stale
from goldenfish.protocol.castle.discarded import unsettled
from goldenfish.protocol.flows.overflow import released
from goldenfish.protocol.upkeep import erasure
from goldenfish.protocol.upkeep.scrubbing import rewrite_history
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import ON_LINKED_RECORD, Entry, is_valid
from goldenfish.search.following import faults_of
from goldenfish.search.following.paths import FollowedPaths
from goldenfish.search.index.cache import MANIFEST, load_manifest
from goldenfish.search.keys import ANCHORED, CONFLICTING, ERASED, GONE, HELD, LINKED, Selection, key
from goldenfish.search.origins import OwnFiles, linked_shards
from goldenfish.store import creation, disk, formats
from goldenfish.store.bubbles import all_bubbles, read_bubble
from goldenfish.store.folder import is_record_file
from goldenfish.store.formats import Contents, merge
from goldenfish.store.state import BUBBLES, CACHE, HOOK_FAULTS, KINDS
from goldenfish.store.store import Store
from goldenfish.store.worktree import Worktree

_FAULTS_SHOWN = 5


class Diagnosis(Result):
    """`problems` are still wrong. `advice` is worth knowing but fails nothing."""

    ok: bool
    problems: list[Finding]
    fixed: list[Finding]
    advice: list[Finding]


class DoctorCommands(Commands):
    @command("fish doctor", "fish doctor --fix")
    def doctor(
        self, *, fix: Annotated[bool, "Repair what is safe, and set aside what cannot be read."] = False
    ) -> Diagnosis:
        """Check the store, and exit with 1 while something is wrong."""
        workspace = self._workspace()
        findings = list(_index_health(workspace))
        repaired = _repair(workspace) if fix else []
        findings += [finding for check in _CHECKS for finding in check(workspace)]
        findings += [_advice("config", warning) for warning in workspace.store.config_warnings]
        workspace.caller.warnings.clear()  # each is a finding now
        remaining = set(map(_said, findings))
        fixed = [each for each in repaired if _said(each) not in remaining]
        for finding in (*findings, *fixed):
            finding.path = finding.path and workspace.store.path_from_root(finding.path)
        for finding in findings:
            finding.fixable = finding.repair is not None
        problems = [each for each in findings if not each.is_advice]
        advice = [each for each in findings if each.is_advice]
        return Diagnosis(ok=not problems, problems=problems, fixed=fixed, advice=advice)


def _repair(workspace: Workspace) -> list[Finding]:
    repaired, store = [], workspace.store
    with workspace.writing():
        for check in _CHECKS:
            repairable = [finding for finding in check(workspace) if finding.repair]
            for repair in dict.fromkeys(finding.repair for finding in repairable if finding.repair):
                repair()
            repaired += repairable
        # Merged files are staged after every other repair, so that no erased text or secret is staged.
        merged = [f"{store.place_in_project}/{each.path}" for each in repaired if each.code == "merge_conflict"]
        if merged and store.worktree:
            store.worktree.run("add", "--", *merged)
    return repaired


def _said(finding: Finding) -> tuple[object, ...]:
    """What tells that a finding is still there after its repair."""
    return finding.message, finding.path, finding.line, finding.id


def _problem(code: str, message: str, hint: str = "", **more: Any) -> Finding:
    return Finding(code=code, message=message, hint=hint, **more)


_advice = partial(_problem, is_advice=True)


def _about(entry: Entry, code: str, message: str, hint: str, **more: Any) -> Finding:
    return _problem(code, message, hint, id=entry.id, path=entry.head.path, line=entry.head.line, **more)


def _index_health(workspace: Workspace) -> Iterator[Finding]:
    """Must run before anything opens the index, which heals it."""
    store, was_broken = workspace.store, False
    with suppress(OSError, GoldenfishError):
        folder = OwnFiles(store).cache_folder(store)
        was_broken = MANIFEST in os.listdir(folder) and not load_manifest(folder)
    if fault := workspace.stored.own.index_fault:
        message = f"no index can be kept, so every search reads all the files: {fault}"
        hint = f"Delete {CACHE}/, or make it writable."
        yield _problem("index", message, hint, is_advice=not os.access(store.root, os.W_OK))
    elif was_broken:
        yield _advice("index", "the index was broken or outdated, and is rebuilt")


def _unfinished_merges(workspace: Workspace) -> Iterator[Finding]:
    """Files that git has left in conflict. With a missing driver they may show no marker and lack one side."""
    store, worktree = workspace.store, workspace.store.worktree
    if not worktree:
        return
    listing = worktree.run("ls-files", "-u", "-z", "--", store.place_in_project)
    stages: dict[str, dict[str, str]] = {}
    for row in filter(None, (listing or b"").decode(errors="replace").split("\0")):
        about, _, name = row.partition("\t")
        if is_record_file(path := name.removeprefix(store.place_in_project + "/")):
            stages.setdefault(path, {})[about.split()[2]] = about.split()[1]
    for path, blobs in stages.items():
        repair = partial(_merge_stages, store, worktree, path, blobs)
        yield _problem("merge_conflict", "git has left this file in conflict", path=path, repair=repair)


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
            store.put(store.aside_name(path), data)
        written_since = Contents(path=path, revisions=kept, unread=working.unread)
        return formats.render(merge(merge(ours, theirs, base), written_since))

    store.change(path, merged)


def _unread_lines(workspace: Workspace) -> Iterator[Finding]:
    for path, problems in sorted(workspace.stored.problems.items()):
        repair = partial(workspace.store.edit, path, partial(_set_aside_unread, workspace.store))
        for line, problem in problems:
            code = "conflict_marker" if problem == CONFLICT else "bad_line"
            yield _problem(code, problem, path=path, line=line, repair=repair)


def _set_aside_unread(store: Store, contents: Contents) -> bool:
    if not contents.unread:
        return False
    pieces = [unread.raw for unread in contents.unread if unread.raw]
    is_preamble_unread = any(not unread.raw and unread.problem != CONFLICT for unread in contents.unread)
    if is_preamble_unread:
        pieces, contents.preamble = [contents.preamble, *pieces], b""
    if pieces:
        store.put_lines(store.aside_name(contents.path), pieces)
    contents.unread = []
    return True


def _damaged_bubbles(workspace: Workspace) -> Iterator[Finding]:
    store, hint = workspace.store, "`fish session resume` restores the last snapshot."
    for path in store.documents_in(BUBBLES):
        try:
            read_bubble(store, path)
        except ValueError as error:
            yield _problem("damaged_bubble", str(error), hint, path=path, repair=partial(store.set_aside, path))


def _erased_text(workspace: Workspace) -> Iterator[Finding]:
    repair = partial(erasure.scrub_erased, workspace)
    for entry in erasure.returned_with_tombstones(workspace):
        yield _problem("erased_text", "a merge brought back the text of an erased record", id=entry.id, repair=repair)
    for entry in erasure.with_withheld_revisions(workspace):
        first, message, hint = entry.withheld[0], "has an erased text in its history", ""
        if first.record.kind == "summary":
            message = "is a summary of an erased text"
        elif entry.is_erased:
            message = "repeats an erased text, and is not served"
            hint = "If it was learned again on purpose, learn it once more."
        yield _problem("erased_text", message, hint, id=entry.id, path=first.path, line=first.line, repair=repair)


def _symbolic_links(workspace: Workspace) -> Iterator[Finding]:
    root = workspace.store.root
    message, hint = "is a symbolic link, which goldenfish never follows", "Replace it with a real file or folder."
    paths = (os.path.join(parent, name) for parent, folders, names in os.walk(root) for name in (*folders, *names))
    for link in sorted(filter(os.path.islink, paths)):
        yield _problem("symlink", message, hint, path=os.path.relpath(link, root))


def _git_setup(workspace: Workspace) -> Iterator[Finding]:
    store, worktree = workspace.store, workspace.store.worktree
    if not worktree:
        return
    repair = partial(creation.add_missing_files, store)
    for name in creation.GIT_FILES:
        if not os.path.lexists(os.path.join(store.root, name)):
            yield _problem("setup", "is missing", path=name, repair=repair)
    if complaint := worktree.complaint():
        hint = "Until `git status` works here, nothing that needs git is checked, counted or followed."
        yield _advice("git", complaint, hint)
        return
    if not store.is_private and not creation.has_driver(worktree):
        message = "this clone has no merge driver, so a conflict will need `fish doctor --fix`"
        yield _advice("setup", message, repair=partial(creation.register_driver, worktree))
    if _carries_trunk_writes(store, worktree):
        hint = 'If they were written on the trunk, `fish init --journal always` (git.journal = "always") prevents this.'
        yield _advice("journal", "named files have uncommitted changes on a branch, where they can conflict", hint)


def _carries_trunk_writes(store: Store, worktree: Worktree) -> bool:
    is_on_a_branch = not store.is_on_trunk and worktree.branch and worktree.commit and not worktree.is_merging
    if not is_on_a_branch or store.config.git_journal != "branches":
        return False
    named = [f"{store.place_in_project}/{path}" for path in store.record_files(("castle", "gravel"))]
    return worktree.ask("diff", "--name-only", "HEAD", "--", *named) is not None


def _harness_setup(workspace: Workspace) -> Iterator[Finding]:
    store, environment = workspace.store, workspace.caller.environment
    project = os.path.dirname(store.root)
    planned = planned_changes(project, environment, prompt_hook=workspace.config.hooks_every_prompt)
    if store.places.hooks_are_off:
        yield _advice("off", "hooks are off in this clone", "Run `fish on`.")
    for path, message in setup_problems(project, environment):
        yield _problem("setup", message, "Repair it, then run `fish setup HARNESS` again.", path=path)
    for name, changes in planned.items():
        if outdated := [each.path for each in changes if each.action != "unchanged"]:
            message = f"`fish setup {name}` would add to or update {', '.join(outdated)}"
            yield _advice("setup", message, "Run it again. `--dry-run` shows the changes first.")
    present = sorted({each.path for changes in planned.values() for each in changes if each.action != "create"})
    for message, cure in (*creation.ignored_store(store), *creation.ignored_files(store, present)):
        yield _advice("ignored", message, cure)  # someone may be keeping their memory to themselves
    repair = partial(store.set_aside, HOOK_FAULTS)
    for fault in logged_faults(store)[-_FAULTS_SHOWN:]:
        yield _problem("hook_fault", f"a hook failed: {fault}", path=HOOK_FAULTS, repair=repair)


def _followed_documents(workspace: Workspace) -> Iterator[Finding]:
    """A fault in one is not the store's, so it is only ever advice."""
    if not workspace.followed_shards:
        return
    faults = faults_of(workspace.followed_shards)
    named = {path for path, _, _ in faults}
    for path in FollowedPaths(workspace.config.follow_paths).named:
        if path not in named and not os.path.lexists(os.path.join(workspace.store.project, path)):
            faults.append((path, None, "it is followed, but is not here"))
    for path, line, cause in faults:
        hint = "Repair it, or leave it out with `fish unfollow`."
        yield _advice("unread_document", cause, hint, path=path, line=line)


def _unread_stores(workspace: Workspace) -> list[Finding]:
    """Each warning that opening them gives is advice, since the fault is not this store's."""
    listener = Caller(environment=workspace.caller.environment, progress=workspace.caller.progress)
    store = Store(workspace.store.root, listener)
    listener.warnings.clear()
    linked_shards(store)
    hint = "`fish store list` shows the links, and `fish store remove NAME` takes one out."
    return [_advice("unread_store", warning, hint) for warning in listener.warnings]


def _private_files(workspace: Workspace) -> Iterator[Finding]:
    """What should stay on this machine, but is open to other accounts or has reached git."""
    store, folder = workspace.store, workspace.store.places.private
    while os.path.basename(folder) != disk.PRIVATE_FOLDER_NAME:
        folder = os.path.dirname(folder)
    if os.name == "posix" and os.path.isdir(folder) and os.stat(folder).st_mode & 0o777 & ~disk.OWNER_ALONE:
        repair = partial(os.chmod, folder, disk.OWNER_ALONE)
        yield _problem("private", "other accounts can read what hooks have gathered", path=folder, repair=repair)
    patterns = [f":(glob){kind.name}" for kind in KINDS if kind.place == "local"]
    listing = store.worktree and store.worktree.run("-C", store.root, "ls-files", "-z", "--", *patterns)
    local = [name for name in os.fsdecode(listing or b"").split("\0") if name and not store.is_tracked(name)]
    if local:
        message = f"git tracks {len(local)} of the files that are meant to stay on one machine, such as this"
        hint = "Take them out with `git rm --cached`. Git's history keeps what was committed."
        yield _advice("private", message, hint, path=local[0])


def _leftovers(workspace: Workspace) -> Iterator[Finding]:
    for path in workspace.store.leftovers():
        repair = partial(workspace.store.delete, path)
        yield _advice("leftover", "was left by an interrupted write", path=path, repair=repair)


def _discarded_records(workspace: Workspace) -> Iterator[Finding]:
    for entry in unsettled(workspace):
        message = f"left the files before it was committed: {entry.record.headline()}"
        hint = f"`fish restore {entry.id}` brings it back, and `fish forget {entry.id}` lets it go."
        yield _advice("discarded", message, hint, id=entry.id)


def _leaked_secrets(workspace: Workspace) -> Iterator[Finding]:
    redactor = workspace.redactor()
    leaking: list[Entry] = []

    def redact_all() -> None:
        erasure.confirm_in_files(workspace, leaking)
        rewrite_history(workspace, leaking, lambda record: with_texts_changed(record, redactor))
        workspace.discard_cache()

    for entry in workspace.stored.stream(Selection()):
        redactor.found.clear()
        for revision in entry.revisions:
            with_texts_changed(revision.record, redactor)
        if redactor.found:
            leaking.append(entry)
            message = f"holds a secret ({', '.join(sorted(set(redactor.found)))})"
            yield _about(entry, "secret", message, "Change the secret too: git history keeps it.", repair=redact_all)


def _conflicts(workspace: Workspace) -> Iterator[Finding]:
    for entry in workspace.stored.find(Selection(having=[[CONFLICTING]], without=[ERASED, GONE])):
        hint = f"`fish show {entry.id}` gives both; `fish edit {entry.id}` joins them."
        yield _about(entry, "rival_revisions", "has revisions that are in conflict", hint)


def _dangling_links(workspace: Workspace) -> Iterator[Finding]:
    in_bubbles = {record.id for bubble in all_bubbles(workspace.store) for record in bubble.records()}
    for entry in _valid(workspace, LINKED):
        for name, target in _links(entry.record):
            if target not in in_bubbles and not workspace.everywhere.get(target):
                message = f"its {name}, {target}, is a dangling link to no record here"
                cure = f"fish forget {entry.id}" if name == "target" else f"fish edit {entry.id} --unset {name}"
                # Feedback outlives a followed section whenever someone renames its heading.
                is_advice = name == "target" and bool(workspace.followed_shards)
                hint = f"If it is gone for good, run `{cure}`."
                yield _about(entry, "dangling_link", message, hint, is_advice=is_advice)


def _links(record: Record) -> list[tuple[str, str]]:
    """The fields that name another record of this store, each with that record's id."""
    links = [("supersedes", record.supersedes)]
    if isinstance(record, Task):
        links += [("parent", record.parent), *(("after", id) for id in record.after)]
    elif isinstance(record, Feedback):
        links = [] if ON_LINKED_RECORD in record.tags else [*links, ("target", record.target)]
    return [(name, target) for name, target in links if target and target not in getattr(record, "links_in_bubble", ())]


def _valid(workspace: Workspace, having: str) -> Iterator[Entry]:
    entries = workspace.stored.stream(Selection(having=[[having]], without=[ERASED, GONE]))
    return (entry for entry in entries if is_valid(entry.record, workspace.now))


def _cycles(workspace: Workspace) -> Iterator[Finding]:
    """No one write can make a circle of tasks or of scopes, but two branches can when they are merged."""
    plan = Plan(workspace)
    ids = [task.id for task in plan.bubble.tasks]
    for entry in workspace.stored.stream(Selection(having=[[key("kind", "task")], [LINKED]], without=[ERASED, GONE])):
        ids += [entry.id, *getattr(entry.record, "links", ())]
    for cycle in plan.cycles_among(filter(None, map(plan.get, dict.fromkeys(ids)))):
        hint = "Take one link out, with `fish edit ID --unset after` or `--unset parent`."
        yield _problem("cycle", describe_cycle(cycle), hint, id=cycle[0])
    merges = {scope.name: [scope.merged_into] for scope in workspace.stored.live(Scope) if scope.merged_into}
    for cycle in find_cycles(merges):
        message = f"these scopes were merged into each other in a cycle, so all are closed: {', '.join(cycle)}"
        yield _problem("cycle", message, f"`fish scope new {cycle[0]}` opens one again.")


def _rules_left_out(workspace: Workspace) -> Iterator[Finding]:
    if warning := RulesInBrief(workspace).warning():
        yield _advice("rules_left_out", warning)


def _stale_anchors(workspace: Workspace) -> Iterator[Finding]:
    for entry in _valid(workspace, ANCHORED):
        if entry.layer == "castle" and is_stale(workspace.store.project, entry.record):
            hint = f"If it still holds, run `fish feedback {entry.id} worked`; else edit or forget it."
            message = f"is stale: {', '.join(entry.record.anchors)} has changed or gone"
            yield _about(entry, "stale_anchor", message, hint)


def _expired_leases(workspace: Workspace) -> Iterator[Finding]:
    plan = Plan(workspace)
    held = [plan.free(entry.id) for entry in workspace.stored.having(HELD) if not plan.bubble.task(entry.id)]
    expired = [task for task in held if task and task.holder and seconds(task.lease_until) <= workspace.now]

    def release() -> None:
        workspace.save(released(workspace, task) for task in expired)

    for task in expired:
        yield _problem("expired_lease", f"the lease of {task.holder} has expired", id=task.id, repair=release)


def _revived_tasks(workspace: Workspace) -> list[Finding]:
    """Tasks that ended here before git knew of them, and that a merge has since brought in as open."""
    revived = []
    for entry in workspace.stored.stream(Selection(having=[[GONE], [key("kind", "task")]])):
        tracked = [revision for revision in entry.revisions if workspace.store.is_tracked(revision.path)]
        if tracked and isinstance(entry.record, Task) and not Entry(tracked).record.has_ended():
            revived.append(entry.record.stub())
    repair, message = partial(workspace.save, revived), "ended here, but is open to every other clone"
    return [_problem("revived_task", message, id=task.id, repair=repair) for task in revived]


# Files come first: a check of records can see only what their file lets it read.
_CHECKS: list[Callable[[Workspace], Iterable[Finding]]] = [
    _unfinished_merges,
    _unread_lines,
    _damaged_bubbles,
    _erased_text,
    _symbolic_links,
    _git_setup,
    _harness_setup,
    _followed_documents,
    _unread_stores,
    _private_files,
    _leftovers,
    _discarded_records,
    _leaked_secrets,
    _conflicts,
    _dangling_links,
    _cycles,
    _rules_left_out,
    _stale_anchors,
    _expired_leases,
    _revived_tasks,
    check_live_store,
]
