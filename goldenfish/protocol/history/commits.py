"""What git knows of a file's past. A partial clone answers from what it has, and fetches nothing."""

import os
import re
from typing import NamedTuple

import orjson

from goldenfish.core.records.revisions import Revision
from goldenfish.protocol.castle.anchors import Span
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.entry import Entry
from goldenfish.search.following import Commits
from goldenfish.search.keys import key
from goldenfish.store import disk

_LOG = ("--literal-pathspecs", "log", "-z", "--no-merges", "--no-show-signature", "--format=/%H %at %ct")
# The usual name of the list of commits that only reformatted.
_IGNORED_BY_BLAME = ".git-blame-ignore-revs"
_HASHES_A_COMMAND = 500
_SHORT_HASH = 12


class Change(NamedTuple):
    """A commit, or with no `hash` what is not committed yet. The times are in seconds."""

    hash: str
    authored: float
    committed: float
    # What the file in question was called then, and the lines of today's file that this made.
    paths: list[str]
    lines: list[int]


def changes(workspace: Workspace, *options: str, paths: list[str]) -> list[Change]:
    """Ask `git log`, which gives the newest first."""
    worktree = workspace.store.worktree
    output = worktree.run(*_LOG, *options, "--", *paths) if worktree else None
    found: list[Change] = []
    for token in os.fsdecode(output or b"").split("\0"):
        if token.startswith("/"):  # as no path does
            hash, authored, committed = token[1:].split(" ")
            found.append(Change(hash, int(authored or 0), int(committed or 0), [], []))
        elif found and token.strip("\n"):
            found[-1].paths.append(token.lstrip("\n"))
    return found


def changes_to(workspace: Workspace, path: str) -> list[Change]:
    """A file is followed through its renames, unless the clone lacks the old texts by which git knows them."""
    is_folder = os.path.isdir(os.path.join(workspace.store.project, path))
    followed = [] if is_folder else changes(workspace, "--follow", "--name-only", paths=[path])
    found, worktree = followed or changes(workspace, "--no-renames", paths=[path]), workspace.store.worktree
    if not found and worktree and worktree.commit and worktree.run(*_LOG, "--", path) is None:
        workspace.warn("git cannot tell which commits changed this, as in a clone that lacks its old trees")
    return _without_shallow(workspace, found)


def blame(workspace: Workspace, path: str, span: Span) -> list[Change] | None:
    """Find what made some lines, looking past white space and moved code. None if git cannot tell."""
    worktree = workspace.store.worktree
    options = ["--line-porcelain", "-w", "-M", "-C", f"-L{span[0]},{span[1]}"]
    if os.path.isfile(os.path.join(workspace.store.project, _IGNORED_BY_BLAME)):
        options.append(f"--ignore-revs-file={_IGNORED_BY_BLAME}")
    output = worktree.run("blame", *options, "--", path) if worktree else None
    if not output:
        return None
    found: dict[str, Change] = {}
    for block in re.split(r"(?m)^\t.*\n", os.fsdecode(output))[:-1]:  # a header, and then a tab and the line
        first, *rest = block.split("\n")
        hash, _, number, *_ = first.split()
        fields = dict(line.partition(" ")[::2] for line in rest)
        paths = [fields["filename"], fields.get("previous", "").partition(" ")[2] or fields["filename"]]
        times = int(fields["author-time"]), int(fields["committer-time"])
        found.setdefault(hash, Change(hash if hash.strip("0") else "", *times, paths, [])).lines.append(int(number))
    return _without_shallow(workspace, list(found.values()))


def _without_shallow(workspace: Workspace, history: list[Change]) -> list[Change]:
    """Git puts all that is older down to a shallow clone's oldest commit, which may have made none of it."""
    worktree = workspace.store.worktree
    oldest = (disk.read(f"{worktree.common_dir}/shallow") or b"").decode().split() if worktree else []
    kept = [change for change in history if change.hash not in oldest]
    if len(kept) < len(history):
        workspace.warn("some of this is older than this shallow clone; `git fetch --unshallow` brings the rest")
    return kept


def commit_entries(workspace: Workspace, hashes: list[str]) -> dict[str, Entry]:
    """Give commits as records, by their hashes. One that is not followed has the start of its hash for an id."""
    known = workspace.with_followed.having(*(key("ref", f"git:{hash}") for hash in hashes))
    found = {entry.record.commit or "": entry for entry in known}
    missing = [hash for hash in hashes if hash not in found]
    for start in range(0, len(missing), _HASHES_A_COMMAND):
        found |= {entry.record.commit or "": entry for entry in _read(workspace, missing[start:][:_HASHES_A_COMMAND])}
    return found


def _read(workspace: Workspace, hashes: list[str]) -> list[Entry]:
    assert workspace.store.worktree
    origin, entries = Commits(workspace.store, workspace.store.worktree), []
    for read in origin.parse("", b"\n".join(orjson.dumps({"commit": hash}) for hash in hashes)).revisions:
        revision = Revision.of(read.record.but(id=read.body["commit"][:_SHORT_HASH]))
        origin.finish(revision)
        entries.append(Entry([revision], origin))
    return entries
