"""The store between git's commits: what it has gained, changed and retired, and how two versions of a file merge."""

import io
from os.path import commonprefix
from typing import Annotated

from goldenfish.commands.base import Commands, command
from goldenfish.core.errors import GoldenfishError, refused
from goldenfish.core.records.kinds import Record, Tombstone
from goldenfish.core.records.revisions import by_id
from goldenfish.core.records.values import Json, Result, to_json
from goldenfish.core.text.fitting import one_line
from goldenfish.protocol.describing import describe
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import sources_of
from goldenfish.search.entry import Entry
from goldenfish.search.keys import ERASED, Selection
from goldenfish.store import formats
from goldenfish.store.folder import is_record_file
from goldenfish.store.worktree import Worktree

# They change with every revision, or only a program reads them.
_NOT_COMPARED = ("rev", "updated_at", "author", "commit", "anchors", "imported", "relearned", "bubble", "recorded")
_LONGEST_LINE = 400
# Of a long value, so much is shown of what comes before its first difference.
_LEAD_IN = 60
_MARKDOWN_ESCAPES = str.maketrans({sign: "\\" + sign for sign in "\\`*[]<@"})
_WHY_PINS_MATTER = "These enter the prompt of every agent in every session, so read them as you would code."


class Changes(Result):
    """Each item has `id`, `kind` and `title`. A changed one also has `fields`, with each one's `old` and `new` value.

    `pinned` repeats those of the added and the changed that are in every brief. `head` is the end of a range.
    """

    base: str
    head: str | None
    markdown: str
    added: list[Json]
    changed: list[Json]
    retired: list[Json]
    pinned: list[Json]


class MergeDriver(Commands):
    @command()
    def merge_driver(
        self,
        base: Annotated[str, "The common ancestor (%O)."],
        ours: Annotated[str, "Our side, which gets the result (%A)."],
        theirs: Annotated[str, "Their side (%B)."],
        path: Annotated[str | None, "The file's real name (%P)."] = None,
    ) -> None:
        """Merge two versions of a memory file, record by record. Git calls this."""
        formats.merge_files(base, ours, theirs, path)


class DiffCommands(Commands):
    @command("fish diff", "fish diff HEAD~1", "fish diff HEAD~1..HEAD")
    def diff(
        self, ref: Annotated[str | None, "A branch or commit, if not the trunk; or a range, A..B."] = None
    ) -> Changes:
        """Show the memory added, changed and retired since a git ref, as Markdown for a pull request.

        A range shows what B has done since it left A, whichever branch is checked out.
        """
        workspace = self._workspace()
        worktree = workspace.store.worktree
        if not worktree:
            hint = "Run `git init` first, or use `fish list --since DATE`."
            raise refused("this store is not in a git repository", hint)
        if complaint := worktree.complaint():
            raise GoldenfishError("io_error", complaint, "Run it again once `git status` works here.")
        start, head = _ends(ref)
        end = _commit_of(worktree, head) if head else None
        base, commit = _base(workspace, worktree, start, end)
        before = _entries_at(workspace, worktree, commit) if commit else {}
        now = _without_erased(workspace, _entries_at(workspace, worktree, end)) if end else _tracked_entries(workspace)
        erased_here = workspace.stored.count(Selection(having=[[ERASED]], without=[]))
        has_erasures = erased_here > 0 or any(entry.is_erased for entry in now.values())
        gone = {id: entry for id, entry in before.items() if id not in now}
        groups = _grouped(before, now | _erased_without_trace(workspace, gone, has_erasures))
        fields = {each.id: _changed_fields(before[each.id], now[each.id], has_erasures) for each in groups["changed"]}
        pinned = [record for record in (*groups["added"], *groups["changed"]) if record.pinned]
        heading = f"Memory changes in {head} since {base}" if head else f"Memory changes since {base}"
        return Changes(
            base=base,
            head=head,
            markdown=_as_markdown(heading, pinned, groups, fields),
            added=_items(groups["added"]),
            changed=[item | {"fields": fields[item["id"]]} for item in _items(groups["changed"])],
            retired=_items(groups["retired"]),
            pinned=_items(pinned),
        )


def _items(records: list[Record]) -> list[Json]:
    return [{"id": record.id, "kind": record.kind, "title": record.headline()} for record in records]


def _ends(ref: str | None) -> tuple[str | None, str | None]:
    """As in git, a side of a range that is left out is HEAD. No name of a branch has two dots in a row."""
    if not ref or ".." not in ref:
        return ref, None
    start, _, head = ref.partition("..." if "..." in ref else "..")
    return start or "HEAD", head or "HEAD"


def _without_erased(workspace: Workspace, entries: dict[str, Entry]) -> dict[str, Entry]:
    """Git's history keeps what has since been erased from this store, and a diff must not repeat it."""
    erased = {id for id, entry in workspace.stored.get_many(entries).items() if entry.is_erased}
    return {
        entry.id: entry.showing(Tombstone(id=entry.id)) if entry.id in erased else entry
        for entry in workspace.stored.reconciler.reconciled(list(entries.values()), workspace.stored.own)
    }


def _changed_fields(before: Entry, now: Entry, has_erasures: bool) -> Json:
    """A revision that has left its record's history may have gone because it quoted an erased text, so is not shown."""
    if has_erasures and all(revision.key != before.head.key for revision in now.revisions):
        return {}
    old, new = before.record.as_json(), now.record.as_json()
    names = [name for name in new | old if name not in _NOT_COMPARED and old.get(name) != new.get(name)]
    return {name: {"old": old.get(name), "new": new.get(name)} for name in names}


def _tracked_entries(workspace: Workspace) -> dict[str, Entry]:
    entries, is_tracked = workspace.stored.find(Selection(without=[])), workspace.store.is_tracked
    return {entry.id: entry for entry in entries if any(is_tracked(each.path) for each in entry.revisions)}


def _erased_without_trace(workspace: Workspace, gone: dict[str, Entry], has_erasures: bool) -> dict[str, Entry]:
    """Of the records that have gone and left no tombstone, those whose old text must not be shown.

    Erasing deletes generated summaries, and which text one of them repeated can no longer be told.
    """
    return {
        entry.id: entry.showing(Tombstone(id=entry.id))
        for entry in _without_erased(workspace, gone).values()
        if entry.is_erased or (has_erasures and sources_of(entry.head))
    }


def _grouped(before: dict[str, Entry], now: dict[str, Entry]) -> dict[str, list[Record]]:
    groups: dict[str, list[Record]] = {"added": [], "changed": [], "retired": []}
    for id in now | before:
        old, new = before.get(id), now.get(id)
        if new and _is_live(new):
            if not old:
                groups["added"].append(new.record)
            elif old.head.sum != new.head.sum:
                groups["changed"].append(new.record)
        elif old and _is_live(old):
            # An ended task's stub has no words to show, and a deleted record has nothing at all.
            groups["retired"].append(new.record if new and (new.is_erased or new.record.parts()) else old.record)
    for records in groups.values():
        records.sort(key=lambda record: (record.kind, record.created_at or "", record.id))
    return groups


def _is_live(entry: Entry) -> bool:
    return not entry.is_erased and not entry.record.has_ended()


def _base(workspace: Workspace, worktree: Worktree, ref: str | None, end: str | None) -> tuple[str, str | None]:
    """The name to compare with, and the commit at which `end`, or else HEAD, left it. None before the first commit."""
    name, tip = (ref, None) if ref else _trunk(workspace, worktree)
    if not ref and not worktree.commit and not tip:
        return name, None
    commit = tip or _commit_of(worktree, name)
    fork = worktree.ask("merge-base", commit, end or "HEAD")
    if ref and not end and fork == worktree.commit != commit:
        workspace.warn(f"{ref} is ahead of this commit; `fish diff ..{ref}` shows what it would bring")
    if not fork and worktree.ask("rev-parse", "--is-shallow-repository") == "true":
        workspace.warn(
            f"this clone is too shallow to tell where {name} was left, so its own later changes show reversed"
        )
    return name, fork or commit


def _trunk(workspace: Workspace, worktree: Worktree) -> tuple[str, str | None]:
    """Its name and its commit. Given the name alone, git would prefer a tag."""
    trunks = workspace.store.trunks
    for place, remote in (("heads", ""), ("remotes", "origin/")):
        for trunk in trunks:
            if commit := _commit_if_any(worktree, f"refs/{place}/{remote}{trunk}"):
                return remote + trunk, commit
    return trunks[0], None


def _commit_if_any(worktree: Worktree, name: str) -> str | None:
    return worktree.ask("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")


def _commit_of(worktree: Worktree, name: str) -> str:
    if commit := _commit_if_any(worktree, name):
        return commit
    hint = "Name one, as in `fish diff REF` or `fish diff A..B`."
    raise GoldenfishError("not_found", f"git knows no commit or branch {name!r}", hint)


def _entries_at(workspace: Workspace, worktree: Worktree, commit: str) -> dict[str, Entry]:
    place = workspace.store.place_in_project
    hint = f"In a partial clone, `git diff --stat {commit[:12]} -- {place}` fetches them."
    lacking = GoldenfishError("io_error", f"git cannot give the store's files as of {commit[:12]}", hint)
    if (listing := worktree.run("ls-tree", "-r", "-z", commit, "--", f"{place}/")) is None:
        raise lacking
    rows = [row.partition("\t") for row in listing.decode(errors="replace").split("\0") if row.startswith("100")]
    blobs = {
        path: about.split()[2] for about, _, name in rows if is_record_file(path := name.removeprefix(f"{place}/"))
    }
    feed = "\n".join(blobs.values()).encode()
    output = io.BytesIO(worktree.run("cat-file", "--batch=%(objectsize)", feed=feed) or b"")
    revisions = []
    for path in blobs:
        if not (size := output.readline().strip()).isdigit():
            raise lacking
        revisions += formats.parse(path, output.read(int(size) + 1)[:-1]).revisions
    return {id: Entry(group) for id, group in by_id(revisions).items()}


def _as_markdown(heading: str, pinned: list[Record], groups: dict[str, list[Record]], fields: dict[str, Json]) -> str:
    """Stored text is escaped, so that it stays text. `fields` has each changed record's old and new values, by id."""
    sections = []
    if pinned:  # they are shown whole, since what is cut off would be obeyed all the same
        lines = "\n".join(_line(record, longest=None) for record in pinned)
        sections.append(f"### Pinned ({len(pinned)})\n\n{_WHY_PINS_MATTER}\n\n{lines}")
    for name, records in groups.items():
        if records:
            lines = "\n".join(_line(record) + _old_and_new(fields.get(record.id, {})) for record in records)
            sections.append(f"### {name.capitalize()} ({len(records)})\n\n{lines}")
    return "\n\n".join([f"## {_escaped(heading)}", *(sections or ["None."])])


def _line(record: Record, longest: int | None = _LONGEST_LINE) -> str:
    id = _as_code(record.id)
    if record.kind == "tombstone":
        return f"- {id} was erased"
    text = one_line(describe(record))
    why = f" (superseded by {_as_code(record.superseded_by)})" if record.superseded_by else ""
    why += f" (forgotten: {_escaped(record.forgotten_reason)})" if record.forgotten_reason else ""
    return f"- **{record.kind}** {id} {_escaped(_clipped(text, longest) if longest else text)}{why}"


def _old_and_new(fields: Json) -> str:
    lines = []
    for name, values in fields.items():
        old, new = _as_text(values["old"]), _as_text(values["new"])
        is_long = max(len(old), len(new)) > _LONGEST_LINE
        start = max(0, len(commonprefix([old, new])) - _LEAD_IN) if is_long else 0  # noqa: RUF071
        lines.append(f"\n  - {_escaped(name)}: {_value(old, start)} → {_value(new, start)}")
    return "".join(lines)


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return one_line(value if isinstance(value, str) else to_json(value).decode())


def _value(text: str, start: int) -> str:
    if not text:
        return "*none*"
    return ("…" if start else "") + _escaped(_clipped(text[start:], _LONGEST_LINE))


def _clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest] + "…"


def _as_code(id: str) -> str:
    """A backtick cannot be escaped in a code span, and would end it."""
    return f"`{one_line(id).replace('`', '')}`"


def _escaped(text: str) -> str:
    return one_line(text).translate(_MARKDOWN_ESCAPES)
