"""What the store has gained, changed and retired since a git commit, or between two."""

from dataclasses import field

from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import ERASED, Selection
from goldenfish.catalog.reconciling import sources_of
from goldenfish.errors import GoldenfishError, refused
from goldenfish.records.kinds import Record, Tombstone
from goldenfish.records.revisions import by_id
from goldenfish.records.values import Json, Result
from goldenfish.store import formats
from goldenfish.store.folder import is_record_file
from goldenfish.store.git import Worktree
from goldenfish.store.store import USUAL_TRUNKS
from goldenfish.tank import Tank
from goldenfish.upkeep.diff_markdown import as_markdown

# They change with every revision, or only a program reads them.
_NOT_COMPARED = ("rev", "updated_at", "author", "commit", "anchors", "imported", "relearned", "bubble", "recorded")


class Changes(Result):
    """Each item has `id`, `kind` and `title`. A changed one also has `fields`, with each one's `old` and `new` value.

    `pinned` repeats those of the added and the changed that are in every brief. `head` is the end of a range.
    """

    base: str
    head: str | None = None
    markdown: str = ""
    added: list[Json] = field(default_factory=list)
    changed: list[Json] = field(default_factory=list)
    retired: list[Json] = field(default_factory=list)
    pinned: list[Json] = field(default_factory=list)


def changes_since(tank: Tank, ref: str | None) -> Changes:
    """Compare the working tree, or the end of a range `A..B`, with the commit at which it left the start."""
    worktree = tank.store.worktree
    if not worktree:
        raise refused("this store is not in a git repository", "Run `git init` first, or use `fish list --since DATE`.")
    if complaint := worktree.complaint():
        raise GoldenfishError("io_error", complaint, "Run it again once `git status` works here.")
    start, head = _ends(ref)
    end = _commit_of(worktree, head) if head else None
    base, commit = _base(tank, worktree, start, end)
    before = _entries_at(tank, worktree, commit) if commit else {}
    now = _without_erased(tank, _entries_at(tank, worktree, end)) if end else _tracked_entries(tank)
    groups = _grouped(before, now | _erased_without_trace(tank, before, now))
    fields = _changed_fields(tank, [record.id for record in groups["changed"]], before, now)
    pinned = [record for record in (*groups["added"], *groups["changed"]) if record.pinned]
    return Changes(
        base=base,
        head=head,
        markdown=as_markdown(f"Memory changes {f'in {head} ' if head else ''}since {base}", pinned, groups, fields),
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


def _without_erased(tank: Tank, entries: dict[str, Entry]) -> dict[str, Entry]:
    """Git's history keeps what has since been erased from this store, and a diff must not repeat it."""
    erased = {id for id, entry in tank.stored.get_many(entries).items() if entry.is_erased}
    return {
        entry.id: entry.showing(Tombstone(id=entry.id)) if entry.id in erased else entry
        for entry in tank.stored.reconciler.reconciled(list(entries.values()), tank.stored.own)
    }


def _changed_fields(tank: Tank, ids: list[str], before: dict[str, Entry], now: dict[str, Entry]) -> dict[str, Json]:
    """A revision that has left its record's history may have gone because it quoted an erased text, so is not shown."""
    has_erasures = _has_erasures(tank, now)
    found: dict[str, Json] = {id: {} for id in ids}
    for id in ids:
        if has_erasures and all(revision.key != before[id].head.key for revision in now[id].revisions):
            continue
        old, new = before[id].record.as_json(), now[id].record.as_json()
        names = [name for name in new | old if name not in _NOT_COMPARED and old.get(name) != new.get(name)]
        found[id] = {name: {"old": old.get(name), "new": new.get(name)} for name in names}
    return found


def _has_erasures(tank: Tank, now: dict[str, Entry]) -> bool:
    here = tank.stored.count(Selection(having=[[ERASED]], without=[]))
    return here > 0 or any(entry.is_erased for entry in now.values())


def _tracked_entries(tank: Tank) -> dict[str, Entry]:
    entries = tank.stored.find(Selection(without=[]))
    return {entry.id: entry for entry in entries if any(tank.store.is_tracked(each.path) for each in entry.revisions)}


def _erased_without_trace(tank: Tank, before: dict[str, Entry], now: dict[str, Entry]) -> dict[str, Entry]:
    """Of the records that have gone and left no tombstone, those whose old text must not be shown.

    Erasing deletes generated summaries, and which text one of them repeated can no longer be told.
    """
    gone = {id: entry for id, entry in before.items() if id not in now}
    has_erasures = _has_erasures(tank, now)
    return {
        entry.id: entry.showing(Tombstone(id=entry.id))
        for entry in _without_erased(tank, gone).values()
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


def _base(tank: Tank, worktree: Worktree, ref: str | None, end: str | None) -> tuple[str, str | None]:
    """The name to compare with, and the commit at which `end`, or else HEAD, left it. None before the first commit."""
    name, tip = (ref, None) if ref else _trunk(tank, worktree)
    if not ref and not worktree.commit and not tip:
        return name, None
    commit = tip or _commit_of(worktree, name)
    fork = worktree.ask("merge-base", commit, end or "HEAD")
    if ref and not end and fork == worktree.commit != commit:
        tank.warn(f"{ref} is ahead of this commit; `fish diff ..{ref}` shows what it would bring")
    if not fork and worktree.ask("rev-parse", "--is-shallow-repository") == "true":
        tank.warn(f"this clone is too shallow to tell where {name} was left, so its own later changes show reversed")
    return name, fork or commit


def _trunk(tank: Tank, worktree: Worktree) -> tuple[str, str | None]:
    """Its name and its commit. Given the name alone, git would prefer a tag."""
    trunks = [tank.config.git_trunk] if tank.config.git_trunk else list(USUAL_TRUNKS)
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


def _entries_at(tank: Tank, worktree: Worktree, commit: str) -> dict[str, Entry]:
    prefix = tank.store.place_in_project + "/"
    listing = (worktree.run("ls-tree", "-r", "-z", commit, "--", prefix) or b"").decode(errors="replace")
    rows = [row.partition("\t") for row in listing.split("\0") if row.startswith("100")]
    blobs = {path: about.split()[2] for about, _, name in rows if is_record_file(path := name.removeprefix(prefix))}
    output = worktree.run("cat-file", "--batch", feed="".join(f"{blob}\n" for blob in blobs.values()).encode()) or b""
    revisions, position = [], 0
    for path in blobs:
        start = output.index(b"\n", position) + 1
        end = start + int(output[position:start].split()[-1])
        revisions += formats.parse(path, output[start:end]).revisions
        position = end + 1
    return {id: Entry(group) for id, group in by_id(revisions).items()}
