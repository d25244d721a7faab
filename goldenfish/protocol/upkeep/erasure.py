"""Erasing: a record's text leaves every file of the store, and a tombstone keeps any merge from bringing it back.

`scrubbing` first blanks its words wherever they are quoted. The last step walks the registry, over the private folder
and the other worktrees' local files. It needs only the hashes that `store/erasures.py` keeps, so where a sandbox kept
the command from doing it, the next hook can.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.records.ids import new_id
from goldenfish.core.records.kinds import KNOWLEDGE, Page, Tombstone
from goldenfish.core.records.revisions import Revision, by_id, content_key, salted_hash
from goldenfish.core.records.values import parse_json, to_json
from goldenfish.core.text.rewriting import change_texts
from goldenfish.protocol.castle.inbox import changing_inbox
from goldenfish.protocol.upkeep.scrubbing import Scrubber, is_distinctive
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import sources_of
from goldenfish.search.entry import Entry
from goldenfish.search.keys import ERASED, REVISED, Selection, key
from goldenfish.store import disk
from goldenfish.store.erasures import NAMES, UNFINISHED, Erasures, note_erasure
from goldenfish.store.folder import Folder
from goldenfish.store.formats import AT_THE_END, revisions_in
from goldenfish.store.state import ERASURES, KINDS, OUTBOXES, PRIVATE, PRIVATE_TOMBSTONES, WAITING, Kind

_TOMBSTONES = Selection(having=[[ERASED]], without=[])


def erase(workspace: Workspace, entry: Entry) -> tuple[list[str], str]:
    """Give the ids that were erased, and the path of their tombstones."""
    doomed = _with_copies(workspace, entry)
    _confirm(workspace, doomed)
    _name_text_left_in_logs(workspace, doomed)
    _delete_from_other_histories(workspace, doomed)
    salt = next(iter(workspace.stored.reconciler.salts), None) or new_id()
    tombstones = [Revision.of(_tombstone(each, salt)) for each in doomed]
    _erase_all(workspace, doomed, tombstones)
    return [each.id for each in doomed], tombstones[0].path


def scrub_erased(workspace: Workspace) -> None:
    """Erase again whatever a merge has brought back, and the copies that only a tombstone's hash points to."""
    returned = returned_with_tombstones(workspace)
    withheld = with_withheld_revisions(workspace)
    if not returned and not withheld:
        return
    _confirm(workspace, returned + withheld)
    knowledge = [entry for entry in withheld if entry.withheld[0].record.kind in KNOWLEDGE]
    copies = [entry for entry in knowledge if entry.is_erased]
    earlier = [revision for entry in knowledge if not entry.is_erased for revision in entry.withheld]
    if knowledge:
        ids = " ".join(entry.id for entry in knowledge)
        workspace.warn(f"these repeated an erased text, which is now removed: {ids}")
    # A new hash of the same text would hide a record that was learned again on purpose, so these have none.
    tombstones = [Revision.of(Tombstone(id=entry.id)) for entry in copies]
    _erase_all(workspace, [*returned, *copies], tombstones, earlier)


def scrub_tombstoned(workspace: Workspace) -> None:
    """Erase again only what has a tombstone of its own. A copy may be there on purpose, so it is just named."""
    returned, withheld = returned_with_tombstones(workspace), with_withheld_revisions(workspace)
    copies = [entry.id for entry in withheld if entry.withheld[0].record.kind in KNOWLEDGE]
    erased = _tombstoned_ids(workspace)
    summaries = [entry for entry in withheld if any(_is_hidden(revision, erased) for revision in entry.withheld)]
    if returned or summaries:
        _confirm(workspace, returned + summaries)
        _erase_all(workspace, returned, [])
    if copies:
        workspace.warn(f"these repeat an erased text, which is not served; see `fish doctor`: {' '.join(copies)}")


def returned_with_tombstones(workspace: Workspace) -> list[Entry]:
    """The erased records whose own revisions are back in a file."""
    erased = workspace.stored.find(_TOMBSTONES)
    return [entry for entry in erased if not all(isinstance(each.record, Tombstone) for each in entry.revisions)]


def with_withheld_revisions(workspace: Workspace) -> list[Entry]:
    """The other records that hold erased text: copies of it, present or past, and summaries."""
    # Only a hash of its content tells a copy, so each record has to be read.
    kinds = [*KNOWLEDGE, "summary"] if workspace.stored.reconciler.salts else ["summary"]
    entries = workspace.stored.stream(Selection(having=[[key("kind", kind) for kind in kinds]], without=[]))
    return [entry for entry in entries if entry.withheld]


def _tombstoned_ids(workspace: Workspace) -> set[str]:
    return {entry.id for entry in workspace.stored.find(_TOMBSTONES)}


def _confirm(workspace: Workspace, entries: list[Entry]) -> None:
    confirm_in_files(workspace, workspace.stored.get_many(entry.id for entry in entries).values())


def _is_hidden(revision: Revision, erased_ids: set[str]) -> bool:
    if isinstance(revision.record, Tombstone):
        return False
    return not erased_ids.isdisjoint((*revision.key, *sources_of(revision)))


def _erase_all(
    workspace: Workspace, doomed: list[Entry], tombstones: list[Revision], earlier: Sequence[Revision] = ()
) -> None:
    """`earlier` has revisions to delete from records that otherwise stay."""
    store = workspace.store
    # Older tombstones count too, since a merge may have brought back what they hide.
    ids = {entry.id for entry in doomed} | _tombstoned_ids(workspace)
    earlier_keys, edited_ids = {each.key for each in earlier}, {each.id for each in earlier}
    # The quotes go first, so that a crash before the tombstone leaves a record that can be erased again.
    erased = [revision.record for entry in doomed for revision in entry.revisions] + [each.record for each in earlier]
    scrubber = Scrubber(workspace, erased)
    scrubber.scrub()
    note_erasure(store, tombstones, scrubber.quotes.lasting)
    store.write(tombstones)
    workspace.share(tombstones)
    workspace.live.scrub_outbox(entry.record for entry in workspace.stored.find(_TOMBSTONES))
    if earlier:
        # Their summaries go before they do, because nothing else tells which summaries those are.
        store.delete_revisions(store.every_record_file(), lambda each: not edited_ids.isdisjoint(sources_of(each)))
    # Every file is searched, whatever the index says of where the text is.
    store.delete_revisions(
        store.every_record_file(), lambda revision: _is_hidden(revision, ids) or revision.key in earlier_keys
    )
    if store.can_write_private:
        _spread_erasures(workspace)
    else:
        workspace.discard_cache()
        store.warn("what hooks gathered cannot be changed from this sandbox, so the next hook erases the text there")


def _tombstone(entry: Entry, salt: str) -> Tombstone:
    return Tombstone(id=entry.id, salt=salt, hashes=sorted(salted_hash(salt, each) for each in _contents([entry])))


def _contents(entries: list[Entry]) -> set[str]:
    return {content_key(each.record) for entry in entries for each in entry.revisions if each.record.kind in KNOWLEDGE}


def _delete_from_other_histories(workspace: Workspace, doomed: list[Entry]) -> None:
    """A record that once said the same, and has been edited since, loses those revisions."""
    contents, ids = _contents(doomed), {entry.id for entry in doomed}
    kinds = [key("kind", entry.record.kind) for entry in doomed if entry.record.kind in KNOWLEDGE]
    if not kinds:
        return
    others = (entry for entry in workspace.stored.stream(Selection(having=[kinds, [REVISED]])) if entry.id not in ids)
    earlier = [each for entry in others for each in entry.revisions if content_key(each.record) in contents]
    if keys := {revision.key for revision in earlier}:
        workspace.store.delete_revisions({revision.path for revision in earlier}, lambda revision: revision.key in keys)
        workspace.warn(f"the text was also removed from the history of: {' '.join(by_id(earlier))}")


def _name_text_left_in_logs(workspace: Workspace, doomed: list[Entry]) -> None:
    """Text under a top heading belongs to no decision and is kept, but a person may have meant it as part of one."""
    ids = {entry.id for entry in doomed}
    for path in sorted({each.path for entry in doomed for each in entry.revisions if each.path.endswith(".md")}):
        contents = workspace.store.contents(path)
        for above, text in contents.asides:
            if above in ids or (above == AT_THE_END and contents.revisions and contents.revisions[-1].id in ids):
                heading = text.partition(b"\n")[0].decode()
                workspace.warn(f"{path}: the text under {heading!r} stood below the decision, and was left as it is")


def _with_copies(workspace: Workspace, entry: Entry) -> list[Entry]:
    """The record in every layer, records with the same content, a page's turns, and the feedback on them all."""
    record = entry.record
    doomed = [entry, *workspace.stored.get_many([entry.id]).values()]
    if record.kind in KNOWLEDGE:
        doomed += workspace.stored.having(*(key("content", content_key(each.record)) for each in entry.revisions))
    elif record.kind in ("turn", "note") and is_distinctive(text := record.body_text()):
        alike = workspace.catalog.stream(Selection(having=[[key("kind", record.kind)]]))
        doomed += [other for other in alike if other.record.body_text() == text]
    elif isinstance(record, Page):
        doomed += workspace.stored.having(key("page", record.id))
    doomed += workspace.stored.having(*(key("target", each.id) for each in doomed))
    return [Entry(revisions) for revisions in by_id(each for found in doomed for each in found.revisions).values()]


def catch_up(workspace: Workspace) -> None:
    """Do what a command had to leave because it could not write the private folder. The lock keeps the safety copy."""
    if workspace.store.can_write_private:
        with workspace.writing():
            _spread_erasures(workspace)


def _spread_erasures(workspace: Workspace) -> None:
    """Needs the lock, which keeps the other worktrees' writers out too. Doing it twice changes nothing."""
    store = workspace.store
    if not (lines := store.read(UNFINISHED)):
        return
    if store.worktree and lines == store.worktree.run("-C", store.root, "show", f":./{UNFINISHED}"):
        return  # it came with a checkout, and a stranger erases nothing of ours
    erasures = Erasures(store, [UNFINISHED])
    ids = {each.id for each in erasures.tombstones}
    disk.add_missing_lines(store.path(ERASURES), lines)
    with changing_inbox(workspace) as inbox:
        inbox.settle_where(lambda proposal: proposal.id in ids or inbox.repeats_erased(proposal))
    siblings = store.siblings()
    for sibling in siblings:
        sibling.delete(*sibling.leftovers())
    folders: dict[str, Sequence[Folder]] = {"private": [store], "local": siblings}
    for kind in (each for each in KINDS if each.has_text and each.form != "derived"):
        for folder in folders.get(kind.place, []):
            _scrub_files(folder, kind, erasures, ids)
    disk.add_missing_lines(store.path(PRIVATE_TOMBSTONES), b"\n".join(each.as_line() for each in erasures.tombstones))
    workspace.discard_cache()
    store.delete(UNFINISHED)
    with suppress(OSError):
        os.rmdir(store.path(WAITING))


def _scrub_files(folder: Folder, kind: Kind, erasures: Erasures, ids: set[str]) -> None:
    """A record's line that is changed here reads as a hand edit, so its history holds together."""
    for name in folder.files_of(kind.name):
        before = (folder.read(name) or b"").splitlines()
        after = [line for line in (_scrubbed_line(line, erasures, ids) for line in before) if line is not None]
        if after != before:  # what is left out of an outbox travels by git
            folder.put_lines(name, [] if kind.name == OUTBOXES else after)


def _scrubbed_line(line: bytes, erasures: Erasures, ids: set[str]) -> bytes | None:
    if (body := parse_json(line)) is None:
        return erasures.blanked(line.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    if isinstance(body, dict) and str(body.get("id")) in ids and body.get("kind") != "tombstone":
        return None
    scrubbed = change_texts("", body, lambda name, text: text if name in NAMES else erasures.blanked(text))
    return line if scrubbed is body else to_json(scrubbed)


def confirm_in_files(workspace: Workspace, entries: Iterable[Entry]) -> None:
    """Raise `busy` unless the files hold exactly these stored records' revisions, as after a pull they may not."""
    filed = (revision for entry in entries for revision in entry.as_filed().revisions)
    expected = {(each.path.startswith(PRIVATE), *each.key) for each in filed}
    if not expected:
        return
    # A record may be both in this worktree and in the private folder, and an entry is from only one of them.
    ids = {(is_private, id) for is_private, id, _ in expected}
    found = set()
    for path in workspace.store.every_record_file():
        is_private, revisions = path.startswith(PRIVATE), revisions_in(path, workspace.store.read(path) or b"")
        found |= {(is_private, *each.key) for each in revisions if (is_private, each.id) in ids}
    if found != expected:
        workspace.discard_cache()
        message = "the files no longer agree with the index, which will be rebuilt"
        raise GoldenfishError("busy", message, "Nothing was changed. Run the command again.")
