"""Finding the documents that some paths cover.

The paths may have come with a clone, so none is ever opened by its name. The walk starts at the repository's root,
and takes only regular files and real folders that git does not ignore.
"""

import os
import posixpath
import re
import time
import zlib
from unicodedata import normalize

from goldenfish.core.errors import GoldenfishError
from goldenfish.formats.detect import LICENCE, PASSED_FOLDERS
from goldenfish.formats.source import TEXT_SUFFIXES, relative_to
from goldenfish.search.following.listing import ROOT, FollowedPaths, Listing, above, inside, leads_outside, signature_at
from goldenfish.search.following.reading import Git
from goldenfish.search.index.cache import too_slow
from goldenfish.search.index.manifest import settled
from goldenfish.store.discovery import STORE_NAME
from goldenfish.store.store import Store

# What a hook can spare for the walk. A longer one is left to the builder.
_HURRIED_NS = 500_000_000
_GIT, _RULES = ".git", ".gitignore"
# A control character, or a byte that is not UTF-8.
_UNSHOWABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")

_LINK = ("unsafe_path", "is or lies behind a symbolic link, which goldenfish never follows")
_IGNORED = ("refused", "is ignored by git")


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
        for path in self._paths.named:
            if path not in self._named:
                self._found.refused[path] = ("unsafe_path", "is no path inside the repository")
        try:
            self._ask_git()
        except GoldenfishError as error:
            if error.code == "busy":
                raise
            self._refuse(ROOT, (error.code, f"may be ignored by git: {error.message}"))
            return self._found
        waiting = [ROOT]
        while waiting:
            if self._store.caller.is_hurried and time.time_ns() - self._started > _HURRIED_NS:
                raise too_slow()
            waiting += self._read_folder(waiting.pop())
        self._found.documents.sort()
        return self._found

    def checksum(self, folder: str) -> int | None:
        """Sum up the names that matter in a folder. It is None for one that cannot be read."""
        try:
            return _checksum(self._entries(folder))
        except OSError:
            return None

    def _ask_git(self) -> None:
        if self._store.worktree and self._named:
            git = Git(self._store.worktree, self._store.caller)
            self._ignored = git.ignored(self._named)
            for path in git.outer_rule_files():
                self._watch_rules(path)

    def _watch_rules(self, path: str) -> None:
        self._found.rule_files[path] = settled(signature_at(path, follow_links=True), self._started)

    def _read_folder(self, folder: str) -> list[str]:
        """Take a folder's documents, and give the folders in it that are to be read too."""
        found = self._found
        found.folders[folder] = settled(signature_at(os.path.join(self._store.project, folder)), self._started)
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
        return is_document(entry.name) and not LICENCE.fullmatch(entry.name) and self._paths.covers(path)

    def _take(self, path: str, entry: os.DirEntry[str]) -> bool:
        """Note what a folder's entry is, and tell whether it is a folder to read."""
        if entry.name in (_GIT, STORE_NAME) or path == self._store.place_in_project:
            self._refuse(path, ("refused", "holds git's or goldenfish's own files"))
        elif normalize("NFC", path) in self._ignored:
            self._refuse(path, _IGNORED)
        elif _UNSHOWABLE.search(path):
            self._found.unread[ascii(path)] = "its name is not plain UTF-8; rename it"
        elif entry.is_symlink():
            self._pass_link(path, entry)
        elif entry.is_dir():
            return True
        elif entry.is_file() and is_document(entry.name):
            if self._paths.covers(path):
                self._found.documents.append(path)
        else:
            self._refuse(path, ("unknown_format", f"is not a document ({' '.join(TEXT_SUFFIXES)})"))
        return False

    def _pass_link(self, path: str, entry: os.DirEntry[str]) -> None:
        """A link to something that is followed anyway, such as CLAUDE.md to AGENTS.md, needs no word."""
        self._refuse(path, _LINK)
        target = relative_to(os.path.realpath(entry.path), self._store.project)
        if path not in self._on_the_way and entry.name != _RULES and not (target and self._paths.covers(target)):
            self._found.unread[path] = "a symbolic link, which goldenfish never follows"

    def _refuse(self, place: str, refusal: tuple[str, str]) -> None:
        """Refuse the named paths at or below a place."""
        if place in self._on_the_way:
            self._found.refused |= {path: refusal for path in self._named if place in (path, *above(path))}


def is_document(name: str) -> bool:
    return name.lower().endswith(TEXT_SUFFIXES)


def _checksum(entries: dict[str, os.DirEntry[str]]) -> int:
    kinds = [(name, entry.is_symlink(), entry.is_file(follow_symlinks=False)) for name, entry in entries.items()]
    return zlib.crc32(ascii(sorted(kinds)).encode())


# Where projects usually keep what a newcomer, or an agent, has to know.


# By the start of the name, at the top of the project or in `.github/`. So `README.ja.md` counts too.
_GUIDE = re.compile(
    r"(?i)(?:\.github/)?(?:readme|contributing|architecture|design|develop(?:ment|ing|ers?)?|hacking|testing|building"
    r"|install(?:ation)?|setup|releas(?:e|ing)|deploy(?:ment|ing)?|conventions|style(?:[-_]?guide)?|faq|runbook"
    r"|copilot-instructions)(?:[._-][^/]*)?\.\w+"
)
# By the whole name, in any folder.
_ANYWHERE = re.compile(
    r"(?:AGENTS?|CLAUDE|GEMINI)\.md|\.(?:cursor|windsurf|cline)rules"
    r"|(?i:troubleshoot(?:ing)?|known[-_]issues|decisions|decision[-_]?log|トラブルシューティング)(?:\.[\w-]+)+"
)
_FOLDER = re.compile(
    r"(?i)(?:.*/)?(?:docs?|documentation|adrs?|decisions|decision[-_]records|architecture[-_]decisions?|troubleshooting"
    r"|runbooks?|memory-bank|\.(?:claude|cursor|windsurf|roo|agents?)/rules|\.clinerules|\.github/instructions"
    r"|\.kiro/steering)"
)
# What lies in these is someone else's, or is only there to be tested with.
_NOT_OURS = re.compile(
    r"(?i)(?:^|/)(?:vendor(?:ed)?|third[-_]?party|external|tests?|__tests__|testdata|fixtures|examples?|templates?)/"
)


def usual_paths(store: Store) -> list[str]:
    """Find the project's usual documents. A folder of them is given whole, so that a new one is followed too."""
    top = posixpath.dirname(store.place_in_project) or "."  # in a monorepo, the store may be one package's
    documents = Walk(store, FollowedPaths([top])).listing().documents
    found = {_usual_path(document.removeprefix(f"{top}/")) for document in documents}
    return sorted((inside(top, path) for path in found if path), key=lambda path: (path.count("/"), path))


def _usual_path(document: str) -> str | None:
    """Give the path by which a document is followed, if it is one of the usual."""
    path = next((folder for folder in reversed(above(document)) if _FOLDER.fullmatch(folder)), None)
    if not path and (_GUIDE.fullmatch(document) or _ANYWHERE.fullmatch(posixpath.basename(document))):
        path = document
    return None if not path or _NOT_OURS.search(path) else path
