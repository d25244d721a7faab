"""Reading what is followed: asking git about it, and making the revisions that an index takes.

A question raises `GitFailed` if git cannot answer it, and `busy` if a hook cannot wait for the answer.
"""

import io
import os
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from unicodedata import normalize

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.git import MARK_SHALLOW, SHALLOW, GitFailed, run_git
from goldenfish.core.records.decode import decode
from goldenfish.core.records.ids import id_for_ref, short_hash
from goldenfish.core.records.kinds import KNOWLEDGE
from goldenfish.core.records.revisions import Revision, content_key
from goldenfish.core.records.time import stamp
from goldenfish.core.secrets.own_patterns import PatternTimeout
from goldenfish.core.secrets.redaction import Redactor
from goldenfish.core.text.rewriting import with_texts_changed
from goldenfish.formats.detect import read_stream
from goldenfish.formats.source import Item, Skip, Source
from goldenfish.search.following import PASSED_OVER
from goldenfish.search.index.cache import too_slow
from goldenfish.store.formats import Contents, Unread
from goldenfish.store.store import Store

# What a hook can spare for one question. A slower one is left to the builder.
_HOOK_SECONDS = 0.4
# More paths than this would make a long command line, and git is then asked about the whole repository.
_MOST_PATHS = 100
# Git can stop at a single file's last change. For several files at once, it has to go through the whole history.
_MOST_ASKED_SINGLY = 8
_IGNORED = "!!"
_NOT_KNOWLEDGE = {
    "turn": "a saved chat, which `fish import` keeps as dialogue",
    "task": "a task, which `fish import` puts in the backlog",
}


def document_contents(store: Store, file: str, data: bytes, committed_at: dict[str, str]) -> Contents:
    """A clone gives every file a new time, so git's word on when it last changed comes first."""
    # A reader looks beside the file for the records that it links to, wherever the command was run.
    caller = Caller(environment=store.caller.environment, folder=store.project)
    source = Source(path=file, label=file, key=file, caller=caller)
    try:
        date = committed_at.get(file, _time_of(int(os.lstat(os.path.join(store.project, file)).st_mtime)))
    except OSError:
        date = None
    items = read_stream(io.BytesIO(data), source, None)
    return contents_of(file, items, store, date or None, why_none="it has no text of its own")


def contents_of(
    path: str, items: Iterable[Item | Skip], store: Store, date: str | None = None, why_none: str = ""
) -> Contents:
    """Take the knowledge among the items, without its secrets. `date` is for a record that states none.

    A file that gives none, such as a template, has its last reason, or else `why_none`, at the line `PASSED_OVER`.
    """
    contents, redactor = Contents(path=path), Redactor(store.config.redact_patterns)
    try:
        for item in _still_in_force(list(items)):
            if isinstance(item, Item) and item.body.get("kind") in KNOWLEDGE:
                _add(contents, item, redactor, date)
            elif isinstance(item, Item):
                why_none = _NOT_KNOWLEDGE.get(item.body["kind"], "")
            elif item.line and item.is_fault:
                contents.unread.append(Unread(line=item.line, problem=redactor("", item.reason)))
            else:
                why_none = item.reason
    except (PatternTimeout, ImportError):  # neither is the fault of this file
        raise
    except GoldenfishError as error:
        skip = Skip.of_error(path, error)
        contents.unread.append(Unread(line=skip.line or 0, problem=redactor("", skip.reason)))
    except Exception as error:  # a reader that trips over one document must not end every recall
        contents.unread.append(Unread(line=0, problem=f"goldenfish failed to read it ({type(error).__name__})"))
    if why_none and not contents.revisions:
        contents.unread.append(Unread(line=PASSED_OVER, problem=why_none))
    return contents


def _still_in_force(items: list[Item | Skip]) -> list[Item | Skip]:
    """Leave out the mulch records that later ones replace. Unlike a decision, such a record does not say so itself."""
    links = (ref for item in items if isinstance(item, Item) for ref in item.forerunners)
    replaced = tuple(f":{ref.rpartition(':')[2]}" for ref in links if ref.startswith("mulch:"))
    return [item for item in items if isinstance(item, Skip) or not item.body.get("ref", "").endswith(replaced)]


def _add(contents: Contents, item: Item, redactor: Redactor, date: str | None) -> None:
    try:
        record = decode(item.body)
    except GoldenfishError as error:
        contents.unread.append(Unread(line=item.line, problem=redactor("", error.message)))
        return
    record = with_texts_changed(record, redactor)
    # An import would give it the same id, which is how the two are known for one record.
    record.id = record.id or (id_for_ref(record.kind, record.ref) if record.ref else short_hash(content_key(record)))
    record.created_at = record.created_at or date
    record.updated_at = record.updated_at or record.created_at
    revision = Revision.of(record)
    revision.path, revision.line = contents.path, item.line
    contents.revisions.append(revision)


def ignored(store: Store, paths: Collection[str]) -> set[str]:
    """Find the files and folders, in or above `paths`, that a rule ignores. The names are in the form NFC."""
    status = _status(store, paths, "--ignored=matching")
    return {normalize("NFC", path.rstrip("/")) for path, state in status.items() if state == _IGNORED}


def last_changes(store: Store, files: Collection[str]) -> dict[str, str]:
    """Find when each file was last committed, if git can say. One that has changed since then is left out.

    The time is empty if it lies in history that a shallow or partial clone lacks.
    """
    try:
        committed = set(files) - _status(store, files).keys()
    except GitFailed:
        return {}
    if len(committed) > _MOST_ASKED_SINGLY:
        changes = _changes(store, committed)
    else:
        changes = {name: time for file in committed for name, time in _changes(store, [file], "-1").items()}
    return {file: changes.get(file, "") for file in committed}


def newest_commits(store: Store, most: int) -> list[str]:
    """List those that lead to HEAD, without merges, oldest first."""
    options = ("--no-merges", "--reverse", f"--max-count={most}", "--ignore-missing")
    return _git(store, "rev-list", *options, "HEAD").split()


def _status(store: Store, paths: Collection[str], *options: str) -> dict[str, str]:
    plain = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
    output = _git(store, "status", *plain, *options, paths=paths)
    return {item[3:]: item[:2] for item in output.split("\0") if item}


def _changes(store: Store, files: Collection[str], *options: str) -> dict[str, str]:
    """Give the time of the newest commit to each file. No path starts with the slash that opens a commit."""
    # With -c, a merge lists the files that differ from all of its parents.
    plain = ("-z", "-c", "--name-only", "--no-renames", "--root", "--no-show-signature", "--ignore-missing")
    try:
        output = _git(store, "log", *plain, *MARK_SHALLOW, "--format=/%at %D", *options, "HEAD", paths=files)
    except GitFailed as error:  # a partial clone's trees have run out
        output = os.fsdecode(error.output)
    found: dict[str, str] = {}
    time = ""
    for token in output.split("\0"):
        if token.startswith("/"):
            time = "" if SHALLOW in token else _time_of(token[1:].partition(" ")[0])
        else:
            found.setdefault(token.lstrip("\n"), time)
    return found


def _git(store: Store, *arguments: str, paths: Collection[str] = ()) -> str:
    assert store.worktree
    command = ["--literal-pathspecs", *arguments, "--", *(paths if len(paths) <= _MOST_PATHS else ())]
    timeout = _HOOK_SECONDS if store.caller.has_deadline else None
    try:
        return os.fsdecode(run_git(store.worktree.top, command, store.caller.environment, timeout))
    except TimeoutError:
        raise too_slow() from None


def _time_of(seconds: str | int) -> str:
    """Write a Unix time as it is stored. One that no calendar has gives an empty text."""
    try:
        return stamp(datetime.fromtimestamp(int(seconds), UTC))
    except (ValueError, OverflowError, OSError):
        return ""
