"""Reading what is followed: finding the documents, asking git, and making the revisions that an index takes.

A question to git raises `GitFailed` if git cannot answer it, and `busy` if a hook cannot wait for the answer.
"""

import io
import os
import re
import time
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from unicodedata import normalize

from goldenfish.core.caller import Caller
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.git import LOG, GitFailed, parse_log, run_git
from goldenfish.core.records.decode import decode
from goldenfish.core.records.ids import id_for_ref, short_hash
from goldenfish.core.records.kinds import KNOWLEDGE
from goldenfish.core.records.revisions import Revision, content_key
from goldenfish.core.records.time import stamp
from goldenfish.core.secrets.own_patterns import PatternTimeout
from goldenfish.core.secrets.redaction import Redactor
from goldenfish.core.text.rewriting import with_texts_changed
from goldenfish.formats.commits import read_commits
from goldenfish.formats.detect import read_stream
from goldenfish.formats.source import TEXT_SUFFIXES, Item, Skip, Source, relative_to
from goldenfish.formats.walk import LICENCE, PASSED_FOLDERS
from goldenfish.search.following import PASSED_OVER, Listing
from goldenfish.search.following.paths import ROOT, FollowedPaths, above, inside, leads_outside
from goldenfish.search.index.cache import settled, too_slow
from goldenfish.store.folder import Signature, signature_at
from goldenfish.store.formats import Contents, Unread
from goldenfish.store.state import STORE_NAME
from goldenfish.store.store import Store

# What a hook can spare for one question to git, and for the walk. Slower work is left to the builder.
_HOOK_SECONDS, _HOOK_NANOSECONDS = 0.4, 500_000_000
# More paths than this would make a long command line, and git is then asked about the whole repository.
_MOST_PATHS = 100
# Git can stop at a single file's last change. For several files at once, it has to go through the whole history.
_MOST_ASKED_SINGLY = 8
_IGNORED = "!!"
_GIT, _RULES = ".git", ".gitignore"
# A control character, or a byte that is not UTF-8.
_UNSHOWABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
# mulch keeps its lessons as JSON Lines.
_LESSON_FILE = re.compile(r"(?:.*/)?\.mulch/expertise/[^/]+\.jsonl")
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
        date = committed_at.get(file, _time_of(os.lstat(os.path.join(store.project, file)).st_mtime))
    except OSError:
        date = None
    items = read_stream(io.BytesIO(data), source, None)
    return _contents_of(file, items, store, date or None, why_none="it has no text of its own")


def commit_contents(store: Store, hashes: list[str]) -> Contents:
    return _contents_of(".git", read_commits(store.project, hashes, store.caller), store)


def _contents_of(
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


class Walk:
    """Finds the documents that some paths cover.

    The paths may have come with a clone, so none is ever opened by its name. The walk starts at the repository's root,
    and takes only regular files and real folders that git does not ignore.
    """

    def __init__(self, store: Store, paths: FollowedPaths) -> None:
        self._store = store
        self._paths = paths
        self._started = time.time_ns()
        self._named = [path for path in paths.named if not leads_outside(path) and not _UNSHOWABLE.search(path)]
        # The named paths, and the folders that lead to them.
        self._on_the_way = {each for path in self._named for each in (path, *above(path))}
        self._ignored: set[str] = set()
        self._found = Listing()

    def listing(self) -> Listing:
        """Raises `busy` for a hook that cannot wait for it."""
        strays = (path for path in self._paths.named if path not in self._named)
        self._found.refused = dict.fromkeys(strays, ("unsafe_path", "is no path inside the repository"))
        try:
            self._ask_git()
        except GitFailed as error:
            self._refuse(ROOT, (error.code, f"may be ignored by git: {error.message}"))
            return self._found
        waiting = [ROOT]
        while waiting:
            if self._store.caller.has_deadline and time.time_ns() - self._started > _HOOK_NANOSECONDS:
                raise too_slow()
            waiting += self._read_folder(waiting.pop())
        self._found.documents.sort()
        return self._found

    def has_same_names(self, known: Listing, folder: str) -> bool:
        """Tell whether a folder has changed only in ways that do not matter, and note its new signature."""
        known.folders[folder] = self._signature_of(folder)
        try:
            return _checksum(self._entries(folder)) == known.checksums.get(folder)
        except OSError:
            return False

    def _signature_of(self, folder: str) -> Signature:
        return settled(signature_at(os.path.join(self._store.project, folder)), self._started)

    def _ask_git(self) -> None:
        """Find what git ignores, and watch its rules outside the working tree, whether or not those files exist."""
        worktree, environment = self._store.worktree, self._store.caller.environment
        if worktree and self._named:
            status = _status(self._store, self._named, "--ignored=matching")
            self._ignored = {normalize("NFC", path.rstrip("/")) for path, state in status.items() if state == _IGNORED}
            settings = environment.get("XDG_CONFIG_HOME") or os.path.join(environment.get("HOME", ""), ".config")
            users = worktree.ask("config", "--path", "core.excludesFile") or os.path.join(settings, "git", "ignore")
            self._watch_rules(os.path.join(worktree.common_dir, "info", "exclude"))
            self._watch_rules(os.path.join(worktree.top, users))

    def _watch_rules(self, path: str) -> None:
        self._found.rule_files[path] = settled(signature_at(path, follow_links=True), self._started)

    def _read_folder(self, folder: str) -> list[str]:
        """Take a folder's documents, and give the folders in it that are to be read too."""
        found = self._found
        found.folders[folder] = self._signature_of(folder)
        try:
            entries = self._entries(folder)
        except OSError as error:
            found.unread[folder] = error.strerror or str(error)
            return []
        if found.folders[folder]:  # else it may hold a file that git had not seen yet
            found.checksums[folder] = _checksum(entries)
        if _GIT in entries and folder != ROOT and self._store.worktree:
            self._refuse(folder, ("refused", "belongs to another repository"))
            return []
        if _RULES in entries:
            self._watch_rules(entries[_RULES].path)
        return [inside(folder, name) for name, entry in entries.items() if self._take(inside(folder, name), entry)]

    def _entries(self, folder: str) -> dict[str, os.DirEntry[str]]:
        with os.scandir(os.path.join(self._store.project, folder)) as entries:
            return {entry.name: entry for entry in entries if self._matters(inside(folder, entry.name), entry)}

    def _matters(self, path: str, entry: os.DirEntry[str]) -> bool:
        if path in self._on_the_way or entry.name in (_GIT, _RULES):
            return True
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
            return entry.name not in PASSED_FOLDERS and self._paths.covers(path)
        return _is_document(path) and not LICENCE.fullmatch(entry.name) and self._paths.covers(path)

    def _take(self, path: str, entry: os.DirEntry[str]) -> bool:
        """Note what a folder's entry is, and tell whether it is a folder to read."""
        if entry.name in (_GIT, STORE_NAME) or path == self._store.place_in_project:
            self._refuse(path, ("refused", "holds git's or goldenfish's own files"))
        elif normalize("NFC", path) in self._ignored:
            self._refuse(path, ("refused", "is ignored by git"))
        elif _UNSHOWABLE.search(path):
            self._found.unread[ascii(path)] = "its name is not plain UTF-8; rename it"
        elif entry.is_symlink():
            self._pass_link(path, entry)
        elif entry.is_dir():
            return True
        elif entry.is_file() and _is_document(path):
            if self._paths.covers(path):
                self._found.documents.append(path)
        else:
            self._refuse(path, ("unknown_format", f"is not a document ({' '.join(TEXT_SUFFIXES)})"))
        return False

    def _pass_link(self, path: str, entry: os.DirEntry[str]) -> None:
        """A link to something that is followed anyway, such as CLAUDE.md to AGENTS.md, needs no word."""
        self._refuse(path, ("unsafe_path", "is or lies behind a symbolic link, which goldenfish never follows"))
        target = relative_to(os.path.realpath(entry.path), self._store.project)
        if path not in self._on_the_way and entry.name != _RULES and not (target and self._paths.covers(target)):
            self._found.unread[path] = "a symbolic link, which goldenfish never follows"

    def _refuse(self, place: str, refusal: tuple[str, str]) -> None:
        """Refuse the named paths at or below a place."""
        if place in self._on_the_way:
            self._found.refused |= {path: refusal for path in self._named if place in (path, *above(path))}


def _is_document(path: str) -> bool:
    return path.lower().endswith(TEXT_SUFFIXES) or bool(_LESSON_FILE.fullmatch(path))


def _checksum(entries: dict[str, os.DirEntry[str]]) -> int:
    kinds = [(name, entry.is_symlink(), entry.is_file(follow_symlinks=False)) for name, entry in entries.items()]
    return zlib.crc32(ascii(sorted(kinds)).encode())


def other_files(store: Store, paths: FollowedPaths, listing: Listing) -> Iterator[tuple[str, str]]:
    """Name all else that lies in the followed folders, and say why it is not read."""
    known = {*listing.documents, *listing.folders, *listing.unread, *listing.refused, store.place_in_project}
    for folder in listing.folders.keys() - listing.unread.keys():
        with suppress(OSError), os.scandir(os.path.join(store.project, folder)) as entries:
            for entry in entries:
                path = inside(folder, entry.name)
                shown = ascii(path) if _UNSHOWABLE.search(path) else path
                if paths.covers(path) and shown not in known and entry.name not in (_GIT, _RULES):
                    yield shown, _why_unread(path, entry)


def _why_unread(path: str, entry: os.DirEntry[str]) -> str:
    if entry.is_symlink():
        return "a symbolic link"
    if entry.name in PASSED_FOLDERS or LICENCE.fullmatch(entry.name):
        return "not the project's own writing"
    if entry.is_dir() or (entry.is_file() and _is_document(path)):
        return "ignored by git, or in another repository"
    return "not a kind of document that goldenfish reads"


def last_changes(store: Store, files: Collection[str]) -> dict[str, str]:
    """Find when each file was last committed, if git can say. One that has changed since then is left out.

    The time is empty if it lies in history that a shallow or partial clone lacks.
    """
    try:
        committed = set(files) - _status(store, files).keys() if store.worktree else set()
    except GitFailed:
        return {}
    if len(committed) > _MOST_ASKED_SINGLY:
        changes = _changes(store, committed)
    else:
        changes = {name: date for file in committed for name, date in _changes(store, [file], "-1").items()}
    return {file: changes.get(file, "") for file in committed}


def newest_commits(store: Store, most: int) -> list[str]:
    """List those that lead to HEAD, without merges, oldest first."""
    options = ("--no-merges", "--reverse", f"--max-count={most}", "--ignore-missing")
    return _git(store, "rev-list", *options, "HEAD").decode().split()


def _status(store: Store, paths: Collection[str], *options: str) -> dict[str, str]:
    plain = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
    output = os.fsdecode(_git(store, "status", *plain, *options, paths=paths))
    return {item[3:]: item[:2] for item in output.split("\0") if item}


def _changes(store: Store, files: Collection[str], *options: str) -> dict[str, str]:
    """Give the time of each file's newest commit. With -c, a merge lists those that differ from all its parents."""
    naming_files = ("-c", "--name-only", "--no-renames", "--ignore-missing")
    try:
        output = _git(store, *LOG, *naming_files, *options, "HEAD", paths=files)
    except GitFailed as error:  # a partial clone's trees have run out
        output = error.output
    newest = {path: commit for commit in reversed(parse_log(output)) for path in commit.paths}
    return {path: "" if commit.is_shallow else _time_of(commit.authored) for path, commit in newest.items()}


def _git(store: Store, *arguments: str, paths: Collection[str] = ()) -> bytes:
    command = ["--literal-pathspecs", *arguments, "--", *(paths if len(paths) <= _MOST_PATHS else ())]
    timeout = _HOOK_SECONDS if store.caller.has_deadline else None
    try:
        return run_git(store.project, command, store.caller.environment, timeout)
    except TimeoutError:
        raise too_slow() from None


def _time_of(seconds: float) -> str:
    """Write a Unix time as it is stored. One that is missing, or that no calendar has, gives an empty text."""
    try:
        return stamp(datetime.fromtimestamp(int(seconds), UTC)) if seconds else ""
    except (ValueError, OverflowError, OSError):
        return ""
