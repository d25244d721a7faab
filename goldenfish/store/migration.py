"""Moving into the private folder what lies elsewhere. Opening a store does this, for every worktree of the clone.

- Version 0.1.0 kept what hooks gathered under `.memory/`.
- A project's private folder is in the user's state folder until the project has git.
- A private folder that is named by its store's path is left behind when the store is moved.
- A worktree that was removed has left its safety copy.

Each file is merged into its destination and only then removed, and the files that show the need go last. So after a
kill it all runs again, and nothing is lost or doubled.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import short_hash
from goldenfish.core.records.kinds import PAGES, SESSIONS, SHORT_SUMMARIES, Page, Snapshot, Turn
from goldenfish.core.records.revisions import Revision, by_id, heads
from goldenfish.core.records.values import Json, parse_json, to_json, to_plain
from goldenfish.formats import as_object
from goldenfish.store import disk, formats
from goldenfish.store.bubbles import all_bubbles
from goldenfish.store.config import load_config
from goldenfish.store.folder import Folder
from goldenfish.store.formats import Contents
from goldenfish.store.inbox import read_proposals, read_settled
from goldenfish.store.places import MAIN_WORKTREE
from goldenfish.store.safety_copy import SafetyCopy, ignore_local_files
from goldenfish.store.state import BUBBLES, CACHE, DRAFTS, KINDS, PRIVATE, PROPOSALS, ROSTER, SPOOL, Kind
from goldenfish.store.store import RELEASED_NAMES, Sibling, Store

# The roster of the first builds of 0.1.0.
_FIRST_ROSTER = "bubble/hook-sessions"
# The `source` of the turns that 0.1.0 took from transcripts.
_HARNESSES = ("claude-code", "codex", "cursor", "gemini", "opencode")


def migrate(store: Store) -> None:
    """For a store that `has_files_to_move`. They may all have come with the clone, and then no lock is taken."""
    if any(_moves(store)):
        with store.locked():
            for move in _moves(store):
                move()
            store.changes += 1


def _moves(store: Store) -> list[Callable[[], None]]:
    into = _PrivateFolder(store)
    return [
        *(old.move for part in store.parts_as_released() if (old := _Released(into, part)).files),
        *(partial(into.take_folder, folder) for folder in store.earlier_private_folders()),
        *(partial(into.take_removed_worktree, key) for key in store.removed_worktrees()),
    ]


class _PrivateFolder:
    """Merges files into the private folder. `worktree` is the key of the worktree that they are from."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def take_folder(self, folder: str) -> None:
        places = self.store.places
        old = Folder(places.root, self.store.warn, private=folder)
        for kind in KINDS:
            for name in old.files_of(kind.name) if kind.place == "private" and kind.form != "derived" else ():
                self.take(kind, name, old.read(name) or b"", places.worktree_key)
        disk.remove_folder(folder)

    def take_removed_worktree(self, worktree: str) -> None:
        """Its Gravel joins the clone's, and each Bubble with something in it becomes a snapshot."""
        copy = SafetyCopy(self.store, worktree).folder
        for name in copy.record_files():
            self.take_records(formats.parse(name, copy.read(name) or b""), worktree)
        for bubble in (each for each in all_bubbles(copy) if each.records()):
            snapshot = Snapshot(
                id=short_hash([worktree, bubble.agent]),
                title=bubble.tasks[0].title if bubble.tasks else f"Session of {bubble.agent}",
                agent=bubble.agent,
                task_ids=[task.id for task in bubble.tasks],
                bubble=to_plain(bubble),
                worktree=worktree,
                created_at=bubble.active_at,
                updated_at=bubble.active_at,
            )
            self.take_records(Contents(path=snapshot.home(), revisions=[Revision.of(snapshot)]), worktree)
        disk.remove_folder(os.path.dirname(copy.root))

    def take(self, kind: Kind, name: str, data: bytes, worktree: str) -> None:
        """`name` is the file's place in the private folder."""
        path = self.store.path(name)
        if kind.form == "records":
            self.take_records(formats.parse(name.removeprefix(PRIVATE), data), worktree)
        elif kind.form == "log":
            disk.add_missing_lines(path, data)
        elif body := as_object(parse_json(data)):
            if kind.name == ROSTER:
                body = {id: each | {"worktree": worktree} for id, each in body.items() if isinstance(each, dict)}
            elif kind.name in (DRAFTS, SPOOL):
                body["worktree"] = worktree
            disk.replace(path, to_json(_merged(body, as_object(parse_json(disk.read(path))))))
        elif not os.path.exists(path):
            disk.replace(path, data)

    def take_records(self, contents: Contents, worktree: str) -> None:
        """A session that moved between worktrees was stored in each, so a turn that another page has is left out."""
        name = PRIVATE + contents.path
        revisions = [each for each in contents.revisions if not self._is_second_copy(each, name)]
        if len(revisions) < len(contents.revisions) and all(isinstance(each.record, Page) for each in revisions):
            revisions = []
        for group in by_id(revisions).values():
            record = heads(group)[0].record
            if isinstance(record, Snapshot) and record.worktree is None and worktree != MAIN_WORKTREE:
                revisions.append(Revision.of(record.but(worktree=worktree), group))
        lines = [each.raw or each.as_line() for each in revisions] + [each.raw for each in contents.unread]
        disk.add_missing_lines(self.store.path(name), b"\n".join(lines))

    def _is_second_copy(self, revision: Revision, name: str) -> bool:
        is_plain_turn = isinstance(revision.record, Turn) and not revision.record.forgotten_at
        return is_plain_turn and self.pages_by_id.setdefault(revision.id, name) != name

    @cached_property
    def pages_by_id(self) -> dict[str, str]:
        """For each private turn and page, the file that has it."""
        return {
            id.decode(): name
            for name in self.store.files_of(PRIVATE + PAGES)
            for id in re.findall(rb'(?m)^\{"id":"(\w+)"', self.store.read(name) or b"")
        }

    def join_proposals(self) -> None:
        """Two worktrees may each have proposed a lesson, and one of them may have settled it."""
        proposals, unread = read_proposals(self.store)
        settled = read_settled(self.store)
        by_lesson = {proposal.lesson: proposal for proposal in reversed(proposals)}
        for repeat in proposals:
            first = by_lesson[repeat.lesson]
            fresh = first.lacks_of(repeat)
            first.evidence += fresh
            first.expires_at = max(first.expires_at, repeat.expires_at)
            if fresh and first.waits:
                first.waits, first.sure = False, True
        kept = [each for each in proposals if by_lesson[each.lesson] is each and each.lesson not in settled]
        self.store.put_lines(PROPOSALS, [*map(to_json, kept), *unread])


class _Released:
    """One worktree's store, as version 0.1.0 left it."""

    def __init__(self, into: _PrivateFolder, part: Store | Sibling) -> None:
        self._into = into
        self._part = part
        self._worktree = part.worktree_key

    @cached_property
    def _tracked(self) -> set[str]:
        worktree = self._part.worktree
        listing = worktree and worktree.run("-C", self._part.root, "ls-files", "-z", "--", BUBBLES, "gravel", CACHE)
        return set(os.fsdecode(listing or b"").split("\0"))

    @cached_property
    def files(self) -> dict[str, tuple[Kind, str]]:
        """The files to move, each with its kind and its new name. What came with a clone is a stranger's, and stays."""
        found = {}
        for kind in KINDS:
            if kind.was:
                for name in self._part.files_of(kind.was):
                    found[name] = kind, kind.name + name.removeprefix(kind.was)
            if kind.name == ROSTER and self._part.files_of(_FIRST_ROSTER):
                found[_FIRST_ROSTER] = kind, ROSTER
        return {name: move for name, move in found.items() if name not in self._tracked}

    def move(self) -> None:
        part, into = self._part, self._into
        try:
            commit_sessions = load_config(part)[0].git_commit_sessions
        except GoldenfishError:
            commit_sessions = into.store.config.git_commit_sessions
        if part.worktree:
            ignore_local_files(part, commit_sessions=commit_sessions)
        if not commit_sessions:
            self._move_records()
        self._drop_cache()
        for name, (kind, new_name) in self.files.items():
            data = part.read(name) or b""
            if kind.name != SPOOL or _names_only_whole_paths(as_object(parse_json(data))):
                into.take(kind, new_name, data, self._worktree)
        into.join_proposals()
        part.delete(*self.files)
        for sign in RELEASED_NAMES:
            if os.path.isdir(folder := part.path(f"{BUBBLES}/{sign}")) and not part.files_of(f"{BUBBLES}/{sign}"):
                disk.remove_folder(folder)

    def _move_records(self) -> None:
        """Move the pages and snapshots that hooks wrote, and the summaries that were made of those pages."""
        part, into = self._part, self._into
        moved = []
        for name in (each for each in part.record_files((PAGES, SESSIONS)) if each not in self._tracked):
            contents = formats.parse(name, part.read(name) or b"")
            if any(map(self._was_gathered, contents.revisions)):
                into.take_records(contents, self._worktree)
                pages = [each.id for each in contents.revisions if each.record.kind == "page"]
                into.pages_by_id |= dict.fromkeys(pages, PRIVATE + name)
                moved.append(name)
        self._drop_digests()
        self._move_summaries()
        part.delete(*moved)

    def _was_gathered(self, revision: Revision) -> bool:
        record = revision.record
        if isinstance(record, Snapshot):
            digests = record.bubble.get("digests")
            return record.is_automatic or (isinstance(digests, list) and any(map(self._sums_up_private, digests)))
        return isinstance(record, Turn) and record.source in _HARNESSES

    def _sums_up_private(self, digest: object) -> bool:
        ends = (digest.get("first_page"), digest.get("last_page")) if isinstance(digest, dict) else ()
        return any(str(page) in self._into.pages_by_id for page in ends)

    def _drop_digests(self) -> None:
        """A Bubble's digests only repeat the summaries that the pages themselves have."""
        for name in self._part.documents_in(BUBBLES):
            bubble = as_object(parse_json(self._part.read(name)))
            if name not in self._tracked and isinstance(digests := bubble.get("digests"), list):
                kept = [digest for digest in digests if not self._sums_up_private(digest)]
                if kept != digests:
                    self._part.put_lines(name, [to_json(bubble | {"digests": kept})])

    def _move_summaries(self) -> None:
        contents = formats.parse(SHORT_SUMMARIES, self._part.read(SHORT_SUMMARIES) or b"")
        private = self._into.pages_by_id.keys()
        ids = {each.id for each in contents.revisions if not private.isdisjoint(getattr(each.record, "sources", ()))}
        if ids and SHORT_SUMMARIES not in self._tracked:
            moving = [each for each in contents.revisions if each.id in ids]
            self._into.take_records(Contents(path=SHORT_SUMMARIES, revisions=moving), self._worktree)
            contents.revisions = [each for each in contents.revisions if each.id not in ids]
            self._part.put(SHORT_SUMMARIES, formats.render(contents))

    def _drop_cache(self) -> None:
        """The indexes hold the dialogue too. The live store's folders are no index, and may be the only copy."""
        for name in disk.names_in(self._part.path(CACHE)):
            path = os.path.join(self._part.path(CACHE), name)
            if os.path.isdir(path) and not os.path.islink(path) and not name.startswith("live-"):
                disk.remove_folder(path)
        self._part.delete(f"{CACHE}/hook-cues", f"{CACHE}/manifest")


def _names_only_whole_paths(job: Json) -> bool:
    """A hook of ours always did. Any other job came with an archive, and must not make us read outside the project."""
    with suppress(TypeError):
        paths = filter(None, [job.get("transcript"), *job.get("subagent_transcripts", ())])
        return all(path == os.path.abspath(path) for path in paths)
    return False


def _merged(arriving: Json, present: Json) -> Json:
    """Tables are joined at every level. Where both have a value, the one that is there already stays."""
    both = {name for name in arriving if isinstance(arriving[name], dict) and isinstance(present.get(name), dict)}
    return arriving | present | {name: _merged(arriving[name], present[name]) for name in both}
