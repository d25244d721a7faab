"""Checks on files: merges, lines that cannot be read, links, the index and git's setup."""

import os
from functools import partial

from goldenfish.catalog.manifest import load_manifest
from goldenfish.errors import GoldenfishError
from goldenfish.records.revisions import by_id
from goldenfish.store import disk, formats
from goldenfish.store.bubbles import bubble_files, read_bubble
from goldenfish.store.contents import Contents
from goldenfish.store.creation import GIT_FILES, add_missing_files, has_driver, register_driver
from goldenfish.store.folder import CACHE, JOURNAL, is_record_file
from goldenfish.store.git import Worktree
from goldenfish.store.merge import merge
from goldenfish.store.store import Store
from goldenfish.tank import Tank
from goldenfish.text.jsonl import CONFLICT
from goldenfish.upkeep.doctor.findings import Finding
from goldenfish.upkeep.erasure import hidden_by_tombstones, scrub_erased


def index_health(tank: Tank) -> list[Finding]:
    """Must run before anything opens the index, which heals it."""
    try:
        was_broken = os.path.isdir(tank.store.path(f"{CACHE}/index")) and not load_manifest(tank.store)
    except GoldenfishError:
        was_broken = False
    if fault := tank.stored.source.index_fault:
        message = f"no index can be kept, so every search reads all the files: {fault}"
        hint = f"Delete {CACHE}/, or make it writable."
        return [Finding(code="index", message=message, hint=hint, is_advice=not os.access(tank.store.root, os.W_OK))]
    return [
        Finding(code="index", message="the index was broken or outdated, and is rebuilt", is_advice=True)
    ] * was_broken


def unfinished_merges(tank: Tank) -> list[Finding]:
    """Files that git has left in conflict. With a missing driver they may show no marker and lack one side."""
    store, worktree = tank.store, tank.store.worktree
    listing = worktree and worktree.run("ls-files", "-u", "-z", "--", store.place_in_project)
    stages: dict[str, dict[str, str]] = {}
    for row in filter(None, (listing or b"").decode(errors="replace").split("\0")):
        about, _, name = row.partition("\t")
        if is_record_file(path := name.removeprefix(store.place_in_project + "/")):
            stages.setdefault(path, {})[about.split()[2]] = about.split()[1]
    message = "git has left this file in conflict"
    return [
        Finding(
            code="merge_conflict",
            message=message,
            path=path,
            mend=partial(_merge_stages, store, worktree, path, blobs),
        )
        for path, blobs in stages.items()
        if worktree
    ]


def _merge_stages(store: Store, worktree: Worktree, path: str, blobs: dict[str, str]) -> None:
    texts = [worktree.run("cat-file", "blob", blobs[stage]) if stage in blobs else b"" for stage in "123"]
    base, ours, theirs = (formats.parse(path, text or b"") for text in texts)
    working = store.contents(path)
    before, left, right = ({revision.key for revision in side.revisions} for side in (base, ours, theirs))
    from_git = before | left | right
    # Keep what was written since the merge stopped, but no blend of two sections that git's line merge made.
    contested = {id for id, _ in left ^ right}
    since = [revision for revision in working.revisions if revision.key not in from_git]
    kept = [revision for revision in since if not (revision.by_hand and revision.id in contested)]
    if len(kept) < len(since):
        disk.replace(store.path(store.aside_name(path)), store.read(path) or b"")
    merged = merge(merge(ours, theirs, base), Contents(path=path, revisions=kept, unread=working.unread))
    disk.replace(store.path(path), formats.render(merged))


def mark_resolved(tank: Tank, findings: list[Finding]) -> None:
    """Stage the merged files. It comes after every other mend, so that no erased text or secret is staged."""
    paths = [f"{tank.store.place_in_project}/{each.path}" for each in findings if each.code == "merge_conflict"]
    if paths and tank.store.worktree:
        tank.store.worktree.run("add", "--", *paths)


def unread_lines(tank: Tank) -> list[Finding]:
    findings = []
    for path, problems in tank.stored.source.problems.items():
        mend = partial(_set_aside_unread, tank.store, path)
        for line, problem in problems:
            code = "conflict_marker" if problem == CONFLICT else "bad_line"
            findings.append(Finding(code=code, message=problem, path=path, line=line, mend=mend))
    return findings


def _set_aside_unread(store: Store, path: str) -> None:
    contents = store.contents(path)
    pieces = [unread.raw for unread in contents.unread if unread.raw]
    if any(not unread.raw and unread.problem != CONFLICT for unread in contents.unread):
        pieces, contents.preamble = [contents.preamble, *pieces], b""
    if pieces:
        disk.replace(store.path(store.aside_name(path)), b"\n".join(pieces) + b"\n")
    contents.unread = []
    store.rewrite(contents)


def damaged_bubbles(tank: Tank) -> list[Finding]:
    findings = []
    for path in bubble_files(tank.store):
        try:
            read_bubble(tank.store, path)
        except ValueError as error:
            hint = "`fish session resume` restores the last snapshot."
            findings.append(
                Finding(
                    code="damaged_bubble",
                    message=str(error),
                    path=path,
                    hint=hint,
                    mend=partial(tank.store.set_aside, path),
                )
            )
    return findings


def erased_text(tank: Tank) -> list[Finding]:
    mend, message = partial(scrub_erased, tank), "a merge brought back the text of an erased record"
    return [Finding(code="erased_text", message=message, id=id, mend=mend) for id in by_id(hidden_by_tombstones(tank))]


def links(tank: Tank) -> list[Finding]:
    found = []
    for parent, folders, names in os.walk(tank.store.root):
        found += [
            os.path.join(parent, name) for name in (*folders, *names) if os.path.islink(os.path.join(parent, name))
        ]
    message, hint = "is a symbolic link, which goldenfish never follows", "Replace it with a real file or folder."
    return [
        Finding(code="symlink", message=message, path=os.path.relpath(link, tank.store.root), hint=hint)
        for link in found
    ]


def git_setup(tank: Tank) -> list[Finding]:
    store, worktree = tank.store, tank.store.worktree
    if not worktree:
        return []
    missing = [name for name in GIT_FILES if not os.path.lexists(os.path.join(store.root, name))]
    mend = partial(add_missing_files, store)
    findings = [Finding(code="setup", message="is missing", path=name, mend=mend) for name in missing]
    if not has_driver(worktree):
        message = "this clone has no merge driver, so a conflict will need `fish doctor --fix`"
        findings.append(Finding(code="setup", message=message, mend=partial(register_driver, worktree), is_advice=True))
    named = [
        f"{store.place_in_project}/{path}"
        for path in store.record_files()
        if not path.startswith(JOURNAL) and path.count("/") == 1
    ]
    is_carried = (
        not store.is_on_trunk and store.config.git_journal == "branches" and worktree.branch and worktree.commit
    )
    if is_carried and not worktree.is_merging and worktree.ask("diff", "--name-only", "HEAD", "--", *named):
        message = "named files have uncommitted changes on a branch, where they can conflict"
        hint = 'If they were written on the trunk, `fish init --journal always` (git.journal = "always") prevents this.'
        findings.append(Finding(code="journal", message=message, hint=hint, is_advice=True))
    return findings


def leftovers(tank: Tank) -> list[Finding]:
    store, message = tank.store, "was left by an interrupted write"
    paths = store.leftovers()
    return [
        Finding(
            code="leftover", message=message, path=path, mend=partial(disk.remove, store.path(path)), is_advice=True
        )
        for path in paths
    ]
