"""`fish follow` and `unfollow`: changing what a store follows, and saying what that comes to."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

from goldenfish.commands.base import Commands, as_list, command, require_text
from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.values import PythonOnly, Result, Value
from goldenfish.formats.source import Skip
from goldenfish.search import following
from goldenfish.search.following import PASSED_OVER, Commits, Documents
from goldenfish.search.following.paths import FollowedPaths, above, inside, leads_outside
from goldenfish.search.following.reading import Walk, other_files
from goldenfish.search.index.shard import Shard
from goldenfish.store.config import load_config
from goldenfish.store.creation import configure
from goldenfish.store.store import Store

_HINTS = {
    "unknown_format": "`fish import` reads records, transcripts and other tools' files.",
    "io_error": "Check that `git status` works in this repository.",
}
_USUAL_HINT = "Only the repository's own files are followed. `fish import` makes a copy of any other."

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

_Path = str | os.PathLike[str]


class Following(Result):
    """All that is followed now. Of the `records`, `commits` are commit messages and the rest are from `documents`.

    `skipped` names each file of a followed folder that is not searched, or not all of it. The faults come first.
    """

    paths: list[str]
    documents: int
    records: int
    commits: int
    skipped: list[Skip]
    dry_run: bool
    follows_commits: PythonOnly[bool]
    # How many documents lie at or below each path that is followed.
    counts: PythonOnly[dict[str, int]]


class _Settings(Value):
    paths: FollowedPaths
    commits: bool


class FollowCommands(Commands):
    @command("fish follow", "fish follow docs CLAUDE.md --no-commits")
    def follow(
        self,
        *paths: Annotated[_Path, "A file or folder. With none, the project's usual documents.", "[PATH]"],
        no_commits: Annotated[bool, "Leave out the commit messages."] = False,
        dry_run: Annotated[bool, "Show what would be followed, and change nothing."] = False,
    ) -> Following:
        """Search the project's documents and commits where they are.

        Nothing is copied, so an edit, a rename or a checkout shows in the next command.
        """
        store = self._workspace().store
        named = _from_root(store, paths)
        _check_followable(store, named)
        usual = [] if named else _usual_paths(store)
        with _changing(store, dry_run=dry_run) as settings:
            # Adding a path does not bring back the commits, once they have been left out.
            stays_off = bool(named and settings.paths.named) and not settings.commits
            settings.commits = bool(store.worktree) and not no_commits and not stays_off
            for path in named or [each for each in usual if not settings.paths.decides(each)]:
                settings.paths.add(path)
        return _read(store, settings, dry_run=dry_run)

    @command("fish unfollow --commits")
    def unfollow(
        self,
        *paths: Annotated[_Path, "A followed file or folder, or one inside it.", "[PATH]"],
        commits: Annotated[bool, "Stop following the commit messages."] = False,
        dry_run: Annotated[bool, "Show what would still be followed, and change nothing."] = False,
    ) -> Following:
        """Stop following some documents, or the commits."""
        store = self._workspace().store
        if not (named := _from_root(store, paths)) and not commits:
            raise GoldenfishError("usage", "nothing was named to unfollow", "Give a PATH, or --commits.")
        with _changing(store, dry_run=dry_run) as settings:
            for path in named:
                _check_followed(store, settings.paths, path)
            for path in named:
                settings.paths.remove(path)
            settings.commits &= not commits
        return _read(store, settings, dry_run=dry_run)


def _usual_paths(store: Store) -> list[str]:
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


def _read(store: Store, settings: _Settings, *, dry_run: bool) -> Following:
    """Build the indexes, so that the first recall is instant. A dry run only counts."""
    followed, commits = settings.paths, settings.commits
    store.caller.progress("Reading the documents")
    origin = Documents(store, Walk(store, followed).listing() if dry_run else None)
    shards = [Shard(store, origin, use_index=not dry_run)]
    if commits and store.worktree:
        store.caller.progress("Reading the commits")
        shards.append(Shard(store, Commits(store, store.worktree), use_index=not dry_run))
    faults, documents = following.faults_of(shards), following.searched_documents(shards[0])
    first_problems = {path: problems[0] for path, problems in shards[0].manifest.problems.items()}
    others = [(path, why) for path, (line, why) in first_problems.items() if line == PASSED_OVER]
    others += other_files(store, followed, origin.listing)
    under = Counter(path for document in documents for path in (document, *above(document)))
    if not dry_run:
        following.note_as_told(store, faults)
    return Following(
        paths=followed.as_setting(),
        documents=len(documents),
        records=sum(shard.manifest.records for shard in shards),
        commits=sum(shard.manifest.records for shard in shards[1:]),
        skipped=[Skip(path=path, line=line, reason=cause) for path, line, cause in faults]
        + [Skip(path=path, line=None, reason=why, is_fault=False) for path, why in sorted(others)],
        dry_run=dry_run,
        follows_commits=commits,
        counts={path: under[path] for path in followed.named},
    )


@contextmanager
def _changing(store: Store, *, dry_run: bool) -> Iterator[_Settings]:
    """Give the settings as they are under the lock, and then save what has been made of them."""
    with nullcontext() if dry_run else store.locked():
        store.config = config = load_config(store)[0]
        settings = _Settings(paths=FollowedPaths(config.follow_paths), commits=config.follow_commits)
        yield settings
        if not dry_run:
            configure(store, "follow", {"paths": settings.paths.as_setting(), "commits": settings.commits})
            store.config = load_config(store)[0]


def _from_root(store: Store, given: Sequence[_Path]) -> list[str]:
    """Spell paths from the repository's root. They start at the caller's folder, if that is in the repository."""
    # A program may also pass its paths as one list, as it does to `import_file`.
    paths = [path for each in given for path in as_list(each)]
    require_text(path=paths)
    root, here = os.path.join(store.project, ""), os.path.join(os.path.realpath(store.caller.folder), "")
    start = here if here.startswith(root) else root
    return [_below(root, os.path.normpath(os.path.join(start, path))) or path for path in paths]


def _below(root: str, path: str) -> str | None:
    """The root may itself be reached through a link, as /tmp is on macOS. No link below it is resolved."""
    for folder in reversed([Path(path), *Path(path).parents]):
        if os.path.join(os.path.realpath(folder), "") == root:
            return Path(path).relative_to(folder).as_posix()
    return None


def _check_followable(store: Store, paths: list[str]) -> None:
    asked = FollowedPaths([])
    for path in paths:
        asked.add(path)
    if refused := Walk(store, asked).listing().refused:
        path, (code, cause) = min(refused.items())
        raise GoldenfishError(code, f"{path} {cause}", _HINTS.get(code, _USUAL_HINT))
    for path in paths:
        if not os.path.lexists(os.path.join(store.project, path)):
            hint = "Check the path, then follow it again."
            raise GoldenfishError("not_found", f"{path}: no such file or folder", hint)


def _check_followed(store: Store, followed: FollowedPaths, path: str) -> None:
    is_named = any(path in (each, *above(each)) for each in followed.named)
    is_inside = not leads_outside(path) and followed.covers(path) and os.path.lexists(os.path.join(store.project, path))
    if not is_named and not is_inside:
        raise GoldenfishError("not_found", f"{path} is not followed", "`follow.paths` in config.toml lists what is.")
