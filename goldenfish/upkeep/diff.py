"""What the store has gained, changed and retired since a git commit."""

from dataclasses import field

from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import Selection
from goldenfish.catalog.reconciling import sources_of
from goldenfish.errors import GoldenfishError, refused
from goldenfish.records.kinds import Record, Tombstone
from goldenfish.records.revisions import by_id
from goldenfish.records.values import Json, Result
from goldenfish.session.layout import describe
from goldenfish.store import formats
from goldenfish.store.folder import is_record_file
from goldenfish.store.git import Worktree
from goldenfish.store.store import USUAL_TRUNKS
from goldenfish.tank import Tank
from goldenfish.text.printable import one_line

_LONGEST_LINE = 400
_MARKDOWN_ESCAPES = str.maketrans({sign: "\\" + sign for sign in "\\`*[]<@"})


class Changes(Result):
    """Each item has `id`, `kind` and `title`."""

    base: str
    markdown: str = ""
    added: list[Json] = field(default_factory=list)
    changed: list[Json] = field(default_factory=list)
    retired: list[Json] = field(default_factory=list)


def changes_since(tank: Tank, ref: str | None) -> Changes:
    worktree = tank.store.worktree
    if not worktree:
        raise refused("this store is not in a git repository", "Run `git init` first, or use `fish list --since DATE`.")
    base, commit = _base(tank, worktree, ref)
    before = _entries_at(tank, worktree, commit) if commit else {}
    result = Changes(base=base)
    sections = []
    now = _tracked_entries(tank)
    for name, records in _grouped(before, now | _erased_without_trace(tank, before, now)).items():
        records.sort(key=lambda record: (record.kind, record.created_at or "", record.id))
        setattr(result, name, [{"id": each.id, "kind": each.kind, "title": each.headline()} for each in records])
        if records:
            sections.append(f"### {name.capitalize()} ({len(records)})\n\n" + "\n".join(map(_line, records)))
    result.markdown = "\n\n".join([f"## Memory changes since {_escaped(base)}", *(sections or ["None."])])
    return result


def _tracked_entries(tank: Tank) -> dict[str, Entry]:
    entries = tank.stored.find(Selection(without=[]))
    return {entry.id: entry for entry in entries if any(tank.store.is_tracked(each.path) for each in entry.revisions)}


def _erased_without_trace(tank: Tank, before: dict[str, Entry], now: dict[str, Entry]) -> dict[str, Entry]:
    """Of the records that have gone and left no tombstone, those whose old text must not be shown.

    Erasing deletes generated summaries, and which text one of them repeated can no longer be told.
    """
    gone = [entry for id, entry in before.items() if id not in now]
    has_erasures = any(entry.is_erased for entry in now.values())
    return {
        entry.id: entry.showing(Tombstone(id=entry.id))
        for entry in tank.stored.reconciler.reconciled(gone, tank.stored.own)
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
    return groups


def _is_live(entry: Entry) -> bool:
    return not entry.is_erased and not entry.record.has_ended()


def _base(tank: Tank, worktree: Worktree, ref: str | None) -> tuple[str, str | None]:
    """The name to compare with, and the commit at which this branch left it. None before the first commit."""
    trunks = [tank.config.git_trunk] if tank.config.git_trunk else list(USUAL_TRUNKS)
    names = [ref] if ref else [*trunks, *(f"origin/{trunk}" for trunk in trunks)]
    for name in names:
        if commit := worktree.ask("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}"):
            return name, worktree.ask("merge-base", commit, "HEAD") or commit
    if not ref and not worktree.commit:
        return names[0], None
    raise GoldenfishError("not_found", f"git knows no commit or branch {names[0]!r}", "Name one: `fish diff REF`.")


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


def _line(record: Record) -> str:
    if record.kind == "tombstone":
        return f"- `{record.id}` was erased"
    text = one_line(describe(record))
    text = text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "…"
    why = f" (superseded by `{_escaped(record.superseded_by)}`)" if record.superseded_by else ""
    why += f" (forgotten: {_escaped(record.forgotten_reason)})" if record.forgotten_reason else ""
    return f"- **{record.kind}** `{record.id}` {_escaped(text)}{why}"


def _escaped(text: str) -> str:
    return one_line(text).translate(_MARKDOWN_ESCAPES)
