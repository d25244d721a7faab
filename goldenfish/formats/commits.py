"""Commit messages. Following reads them all, and an import keeps those that explain something."""

import os
import re
from collections.abc import Iterator, Sequence

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.git import MARK_SHALLOW, SHALLOW, GitFailed, run_git
from goldenfish.core.records.kinds import reverts_hash, reverts_subject
from goldenfish.core.records.values import Json
from goldenfish.core.text.decoding import NOT_UTF8
from goldenfish.formats.source import Item, Skip, Source, located, paragraphs

_MOST_FILES = 20
# In UTF-8 bytes, which weighs a short Japanese sentence like a short English one.
_SHORTEST_EXPLANATION = 30

# Every field ends in NUL, which git allows in none of them. A path never starts with the slash that opens a commit.
_FIELDS = ("%H", "%an", "%ae", "%aI", "%s", "%b", "%D")
_LOG = (
    *("log", "--root", "--no-renames", "--no-relative", "-z", *MARK_SHALLOW),
    *("--no-show-signature", "--encoding=UTF-8", "--ignore-missing", f"--format=/{'%x00'.join(_FIELDS)}"),
)
_WHOLE_HISTORY = ("--no-merges", "--reverse", "HEAD")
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
    """Read these commits of the repository at `path`, in this order. They must be few enough for one command line.

    With None, read those of its whole history that explain something, oldest first.
    """
    source = Source(path=path, label="git", key="git", caller=caller)
    revisions = _WHOLE_HISTORY if hashes is None else ("--no-walk=unsorted", *hashes)
    for number, (fields, files) in enumerate(_commits(source, revisions), 1):
        try:
            record = _record([field.decode() for field in fields], files, keep_all=hashes is not None)
        except UnicodeDecodeError:
            yield source.skip(number, f"commit {fields[0][:12].decode()} is {NOT_UTF8.partition(';')[0]}")
            continue
        if record:
            yield source.item(number, record)


def _record(fields: list[str], files: list[str], *, keep_all: bool) -> Json | None:
    """Make a fix or a fact of a commit. One that is routine or explains nothing is no fix, and may be left out."""
    sha, author, email, time, subject, body, mark = fields
    files = [] if SHALLOW in mark else files
    explanation = _without_trailers(body)
    is_routine = _BOT.search(f"{author} {email}") or _ROUTINE.match(subject)
    explains = not is_routine and len(explanation.encode()) >= _SHORTEST_EXPLANATION
    if not explains and not (keep_all and subject.strip()):
        return None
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


def _commits(source: Source, revisions: Sequence[str]) -> Iterator[tuple[list[bytes], list[str]]]:
    """Yield each commit's `_FIELDS`, with the first paths that it changed outside the store."""
    fields: list[bytes] = []
    files: list[str] = []
    for token in _log(source, revisions):
        if 0 < len(fields) < len(_FIELDS):
            fields.append(token)
        elif token.startswith(b"/"):
            if fields:
                yield fields, files
            fields, files = [token[1:]], []
        elif (name := token.lstrip(b"\n")) and not name.startswith(b".memory/") and len(files) < _MOST_FILES:
            files.append(name.decode(errors="backslashreplace"))
    if len(fields) == len(_FIELDS):
        yield fields, files


def _log(source: Source, revisions: Sequence[str]) -> list[bytes]:
    environment = {name: value for name, value in source.caller.environment.items() if name not in _HOOK_VARIABLES}
    path = located(source.path, source.caller)
    folder = path if os.path.isdir(path) else os.path.dirname(path)  # a linked worktree's .git is a file
    try:
        return run_git(folder, [*_LOG, "--name-only", *revisions, "--"], environment).split(b"\0")
    except GitFailed:  # a partial clone may have the messages, but not the trees that say what changed
        try:
            return run_git(folder, [*_LOG, *revisions, "--"], environment).split(b"\0")
        except GitFailed as error:
            raise GoldenfishError("bad_file", f"{source.path}: {error.message}", "Give a git repository.") from None


def _tags_of_revert(subject: str, body: str) -> list[str]:
    """Name the commits that a commit reverts: by their hashes, or else by the subject that it quotes."""
    hashes = dict.fromkeys(re.findall(r"(?i)\breverts commit\s+([0-9a-f]{7,})", body))
    quoted = re.findall(r'(?i)^revert:? "(.+)"', subject)
    return list(map(reverts_hash, hashes) if hashes else map(reverts_subject, quoted))
