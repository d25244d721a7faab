"""What the store has gained, changed and retired since a git commit."""

from dataclasses import field

from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import Selection
from goldenfish.errors import GoldenfishError, refused
from goldenfish.records.kinds import Record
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
    entries = tank.stored.find(Selection(without=[]))
    now = {e.id: e for e in entries if any(tank.store.is_tracked(revision.path) for revision in e.revisions)}
    groups: dict[str, list[Record]] = {"added": [], "changed": [], "retired": []}
    for id in dict.fromkeys([*now, *before]):
        old, new = before.get(id), now.get(id)
        was_live, is_live = (bool(each and not each.is_erased and not each.record.has_ended()) for each in (old, new))
        if new and is_live and (not old or old.head.sum != new.head.sum):
            groups["changed" if old else "added"].append(new.record)
        elif old and was_live and not is_live:
            groups["retired"].append(new.record if new and (new.is_erased or new.record.parts()) else old.record)
    result = Changes(base=base)
    sections = [f"## Memory changes since {_escaped(base)}"]
    for name, records in groups.items():
        records.sort(key=lambda record: (record.kind, record.created_at or "", record.id))
        setattr(result, name, [{"id": each.id, "kind": each.kind, "title": each.headline()} for each in records])
        sections += (
            [f"### {name.capitalize()} ({len(records)})\n\n" + "\n".join(map(_line, records))] if records else []
        )
    result.markdown = "\n\n".join(sections if len(sections) > 1 else [*sections, "None."])
    return result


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
