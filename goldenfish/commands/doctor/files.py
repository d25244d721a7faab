"""Checks on files: merges, lines that cannot be read, links, the index and git's setup."""

import os
from functools import partial

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.text.jsonl import CONFLICT
from goldenfish.protocol.upkeep.erasure import returned_with_tombstones, scrub_erased, with_withheld_revisions
from goldenfish.protocol.upkeep.findings import Finding
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.search.index.cache import MANIFEST, cache_folder, load_manifest
from goldenfish.search.origins import OwnFiles
from goldenfish.store import disk, formats
from goldenfish.store.bubbles import bubble_files, read_bubble
from goldenfish.store.creation import GIT_FILES, add_missing_files, has_driver, register_driver
from goldenfish.store.folder import is_record_file
from goldenfish.store.formats import Contents, merge
from goldenfish.store.git import Worktree
from goldenfish.store.state import CACHE, kind_of
from goldenfish.store.store import Store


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
        folder = cache_folder(store, OwnFiles(store))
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
