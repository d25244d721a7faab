"""Finding the documents that some paths cover, and those that projects usually keep.

The paths may have come with a clone, so none is ever opened by its name. The walk starts at the repository's root,
and takes only regular files and real folders that git does not ignore.
"""

import os
import posixpath
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from unicodedata import normalize

from goldenfish.core.git import GitFailed
from goldenfish.formats.detect import LICENCE, PASSED_FOLDERS
from goldenfish.formats.source import TEXT_SUFFIXES, relative_to
from goldenfish.search.following.listing import ROOT, FollowedPaths, Listing, above, inside, leads_outside
from goldenfish.search.following.reading import ignored
from goldenfish.search.index.cache import settled, too_slow
from goldenfish.store.folder import Signature, signature_at
from goldenfish.store.state import STORE_NAME
from goldenfish.store.store import Store

# What a hook can spare for the walk. A longer one is left to the builder.
_HOOK_NANOSECONDS = 500_000_000
_GIT, _RULES = ".git", ".gitignore"
# A control character, or a byte that is not UTF-8.
_UNSHOWABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")

# Where projects keep what a newcomer, or an agent, has to know. These are at the top of the project or in `.github/`,
# and go by the start of the name, so that `README.ja.md` counts too.
_GUIDE = re.compile(
    r"(?i)(?:\.github/)?(?:readme|contributing|architecture|design|develop(?:ment|ing|ers?)?|hacking|testing|building"
    r"|install(?:ation)?|setup|releas(?:e|ing)|deploy(?:ment|ing)?|conventions|style(?:[-_]?guide)?|faq|runbook"
    r"|copilot-instructions|spec|context|memory|notes)(?:[._-][^/]*)?\.\w+"
)
# By the whole name, in any folder.
_ANYWHERE = re.compile(
    r"(?:AGENTS?|CLAUDE|GEMINI|MEMORY|SKILL)\.md|\.(?:cursor|windsurf|cline)rules"
    r"|(?i:troubleshoot(?:ing)?|known[-_]issues|decisions|decision[-_]?log|constitution|gotchas|pitfalls"
    r"|(?:\w+[-_])?(?:lessons(?:[-_]learn(?:ed|t))?|learnings)|トラブルシューティング)(?:\.[\w-]+)+"
)
# Folders at any depth, and then those whose names mean something else among source code.
_FOLDER = re.compile(
    r"(?i)(?:.*/)?\.?(?:docs?|documentation|adrs?|decisions|decision[-_]records|architecture[-_]decisions?"
    r"|troubleshooting|runbooks?|memory[-_]bank|agent[-_]memory|learnings|openspec|clinerules)"
    r"|(?:\.github/|\.)?(?:skills|specs?|rfcs|plans|memory|memories|lessons|knowledge|instructions)"
)
# Each tool keeps its rules, skills, specs and memory in a hidden folder, so a tool that is unknown here is found too.
_OF_A_TOOL = re.compile(r"(?:.*?/)??\.(?!git|changeset/|specstory/|devcontainer/)[^/]+/[^/]+")
# What a tool has besides: prompts to run, logs of what ran, and what is one person's.
_NO_KNOWLEDGE = re.compile(r"(?i).*(?:cache|[-.]local)\b.*|.*/(?:agents|commands|prompts|hooks|logs|history|sessions)")
# What lies in these is someone else's, or is only there to be tested with.
_NOT_OURS = re.compile(
    r"(?i)(?:^|/)(?:vendor(?:ed)?|third[-_]?party|external|tests?|__tests__|testdata|fixtures|examples?|templates?)/"
)
# mulch keeps its lessons as JSON Lines.
_LESSON_FILE = re.compile(r"(?:.*/)?\.mulch/expertise/[^/]+\.jsonl")


class Walk:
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
            self._ignored = ignored(self._store, self._named)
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


def usual_paths(store: Store) -> list[str]:
    """Find the project's usual documents. A folder of them is given whole, so that a new one is followed too."""
    top = posixpath.dirname(store.place_in_project) or "."  # in a monorepo, the store may be one package's
    documents = Walk(store, FollowedPaths([top])).listing().documents
    found = {_usual_path(document.removeprefix(f"{top}/")) for document in documents}
    outermost = (inside(top, path) for path in found if path and found.isdisjoint(above(path)))
    return sorted(outermost, key=lambda path: (path.count("/"), path))


def _usual_path(document: str) -> str | None:
    """Give the path by which a document is followed, if it is one of the usual."""
    folder, name = posixpath.split(document)
    path = next((each for each in reversed(above(document)) if _FOLDER.fullmatch(each)), None)
    if not path and (of_a_tool := _OF_A_TOOL.match(document)) and not _NO_KNOWLEDGE.fullmatch(of_a_tool[0]):
        path = of_a_tool[0]
    if not path and (_GUIDE.fullmatch(document) or _ANYWHERE.fullmatch(name)):
        path = folder if name == "SKILL.md" and folder else document
    return None if not path or _NOT_OURS.search(f"{path}/") else path
