"""Commit messages. Following reads them all, and an import keeps those that explain something."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.git import LOG, LOG_FORMAT, Commit, GitFailed, parse_log, run_git
from goldenfish.core.records.kinds import reverts_hash, reverts_subject
from goldenfish.core.records.values import Json
from goldenfish.core.text.decoding import NOT_UTF8
from goldenfish.formats.source import Item, Skip, Source, located, paragraphs, storable

_MOST_FILES = 20
# In UTF-8 bytes, which weighs a short Japanese sentence like a short English one.
_SHORTEST_EXPLANATION = 30

# A line each for the author, the address, the time and the subject, and then the body.
_WITH_MESSAGES = (*LOG, f"{LOG_FORMAT}%n%an%n%ae%n%aI%n%s%n%b", "--no-renames", "--ignore-missing")
# Inside a git hook, these would point git at another repository than the one that was named.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE")
_BOT = re.compile(r"(?i)\[bot\]|\b(?:dependabot|renovate|github-actions|greenkeeper)\b|[-_ ]bot\b")
# Subjects of merges, fix-ups, dependency updates and releases.
_ROUTINE = re.compile(
    r"(?i)(?:merge (?:branch|pull|remote|tag)|(?:fixup|squash)!|\w+\((?:deps|deps-dev|release)\):"
    r"|(?:\w+: )?(?:bump (?:the )?version|bump \S+ (?:from|to) v?\d"
    r"|(?:(?:prepare|release|version|bump|for|to) ){0,3}v?\d+\.\d[\w.-]*$))"
)
_FIXES = re.compile(r"(?i)(?:^|[:\]] )(?:(?:bug|hot)?fix(?:e[sd])?|repair|resolve[sd]?)\b(?!-)|修正|修复")
_BODY_FIXES = re.compile(r"(?im)^(?:this (?:\w+ )?)?fixes\b")
# Lines that end a message and explain nothing: "Signed-off-by: ...", "Closes #12", a tool's signature.
_TRAILER = re.compile(
    r"(?i)(?:\w+(?:-\w+)+|cc|link|bug|refs?|fixes|closes|resolves): "
    r"|(?:fixes|closes|resolves|refs?|see) \S*[#/]\d+\.?$|\(cherry picked from|this reverts commit \w+\.?$"
    r"|\W{0,3}generated with \[|-{3,}$"
)


def read_commits(path: str, hashes: Sequence[str] | None, caller: Caller) -> Iterator[Item | Skip]:
    """Read these commits of the repository at `path`, in this order.

    With None, read those of its whole history that explain something, oldest first.
    """
    source = Source(path=path, label="git", key="git", caller=caller)
    for number, commit in enumerate(parse_log(_log(source, hashes)), 1):
        try:
            record = _record(commit, keep_all=hashes is not None)
        except UnicodeDecodeError:
            yield source.skip(number, f"commit {commit.hash[:12]} is {NOT_UTF8.partition(';')[0]}")
            continue
        if record:
            yield source.item(number, record)


def _record(commit: Commit, *, keep_all: bool) -> Json | None:
    """Make a fix or a fact of a commit. One that is routine or explains nothing is no fix, and may be left out."""
    sha, (author, email, time, subject, body) = commit.hash, commit.text.decode().split("\n", 4)
    explanation = _without_trailers(body)
    is_routine = _BOT.search(f"{author} {email}") or _ROUTINE.match(subject)
    explains = not is_routine and len(explanation.encode()) >= _SHORTEST_EXPLANATION
    if not explains and not (keep_all and subject.strip()):
        return None
    paths = [] if commit.is_shallow else [path for path in commit.paths if not path.startswith(".memory/")]
    files = [storable(path) for path in paths[:_MOST_FILES]]
    envelope = {"commit": sha, "author": author, "created_at": time, "files": files, "ref": f"git:{sha}"}
    if tags := _tags_of_revert(subject, body):
        envelope["tags"] = tags
    if explains and (_FIXES.search(subject) or _BODY_FIXES.search(body)):
        return {"kind": "fix", "title": subject, "solution": explanation, **envelope}
    return {"kind": "fact", "text": paragraphs(subject, explanation), **envelope}


def _without_trailers(body: str) -> str:
    lines = body.replace("\r\n", "\n").split("\n")
    while lines and (not lines[-1].strip() or _TRAILER.match(lines[-1].strip())):
        lines.pop()
    return "\n".join(lines).strip()


def _log(source: Source, hashes: Sequence[str] | None) -> bytes:
    environment = {name: value for name, value in source.caller.environment.items() if name not in _HOOK_VARIABLES}
    path = located(source.path, source.caller)
    folder = path if os.path.isdir(path) else os.path.dirname(path)  # a linked worktree's .git is a file
    revisions = ("--no-merges", "--reverse", "HEAD") if hashes is None else ("--no-walk=unsorted", "--stdin")
    feed = "".join(f"{hash}\n" for hash in hashes or ()).encode()
    # A partial clone may have the messages, but not the trees that say what changed.
    with suppress(GitFailed):
        return run_git(folder, [*_WITH_MESSAGES, "--name-only", *revisions, "--"], environment, feed=feed)
    try:
        return run_git(folder, [*_WITH_MESSAGES, *revisions, "--"], environment, feed=feed)
    except GitFailed as error:
        raise GoldenfishError("bad_file", f"{source.path}: {error.message}", "Give a git repository.") from None


def _tags_of_revert(subject: str, body: str) -> list[str]:
    """Name the commits that a commit reverts: by their hashes, or else by the subject that it quotes."""
    hashes = dict.fromkeys(re.findall(r"(?i)\breverts commit\s+([0-9a-f]{7,})", body))
    quoted = re.findall(r'(?i)^revert:? "(.+)"', subject)
    return list(map(reverts_hash, hashes) if hashes else map(reverts_subject, quoted))
