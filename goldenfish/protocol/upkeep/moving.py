"""Carrying records out with their history: to another store, which is written first, or as an export."""

from collections.abc import Iterator

from goldenfish.core.errors import refused
from goldenfish.core.records.kinds import KNOWLEDGE, Tombstone
from goldenfish.core.records.revisions import Revision, distinct
from goldenfish.core.records.time import seconds
from goldenfish.core.secrets.redaction import Redactor
from goldenfish.core.text.rewriting import with_texts_changed
from goldenfish.protocol.upkeep.erasure import confirm_in_files
from goldenfish.protocol.workspace import Workspace
from goldenfish.search.catalog import sources_of
from goldenfish.search.criteria import Criteria
from goldenfish.search.entry import Entry
from goldenfish.search.keys import SUPERSEDED, Selection, key
from goldenfish.store.bubbles import all_bubbles
from goldenfish.store.places import PERSONAL, PROJECT


def load_for(source: Workspace, destination: Workspace, ids: list[str]) -> list[Entry]:
    """List what goes with these records: those that they superseded, and the feedback on them all.

    Raises `refused` if any of it cannot go. Nothing is written.
    """
    records = _with_forerunners(source, [source.stored.resolve(id) for id in ids])
    for entry in records.values():
        if entry.record.kind not in KNOWLEDGE:
            raise refused(f"{entry.id} is a {entry.record.kind}", "Only a fact, fix, decision or recipe can be moved.")
    successors = {entry.record.superseded_by: entry.id for entry in records.values() if entry.record.superseded_by}
    for left in source.stored.get_many(successors.keys() - records.keys()).values():
        if not left.is_erased:
            raise refused(f"{successors[left.id]} is part of the history of {left.id}", "Move that, and it goes along.")
    load = [*records.values(), *source.stored.having(*(key("target", id) for id in records))]
    _check_welcome(destination, load)
    confirm_in_files(source, [entry.as_filed() for entry in load])
    return load


def _with_forerunners(source: Workspace, entries: list[Entry]) -> dict[str, Entry]:
    superseded_by: dict[str | None, list[Entry]] = {}
    for old in source.stored.having(SUPERSEDED):
        superseded_by.setdefault(old.record.superseded_by, []).append(old)
    found, waiting = {}, list(entries)
    for entry in waiting:
        if entry.id not in found:
            found[entry.id] = entry
            waiting += superseded_by.get(entry.id, [])
    return found


def _check_welcome(destination: Workspace, load: list[Entry]) -> None:
    """A history is carried as it is, so one that the destination would hide or redact cannot go."""
    records = [revision.record for entry in load for revision in entry.revisions]
    erased = [id for id, entry in destination.stored.get_many(entry.id for entry in load).items() if entry.is_erased]
    hint = f"Learn it anew with `--store {destination.name}`, and forget it here."
    for id in (*erased, *destination.stored.reconciler.erasures_of(records)):
        raise refused(f"the text of {id} was erased from the store {destination.name}", hint)
    redactor = Redactor(destination.config.redact_patterns)
    for record in records:
        if with_texts_changed(record, redactor) is not record:
            raise refused(f"{record.id} holds what looks like a secret, or once did", hint)


def move(source: Workspace, destination: Workspace, load: list[Entry]) -> None:
    """Both stores must be locked. Doing it again after a crash finishes it."""
    _deliver(destination, load)
    _take_out(source, load, is_private=destination.name == PERSONAL)
    is_in_every_brief = destination.name in (PROJECT, PERSONAL)
    if not is_in_every_brief and any(entry.record.pinned for entry in load):
        source.warn(f"a pin in the store {destination.name} counts only in that store's own project")
    if destination.name == PERSONAL and source.store.worktree:
        source.warn("git history, other branches and other clones keep whatever was committed")


def _deliver(destination: Workspace, load: list[Entry]) -> None:
    ids = [entry.id for entry in load]
    present = {each.key for entry in destination.stored.get_many(ids).values() for each in entry.revisions}
    history = [each for entry in load for each in sorted(distinct(entry.revisions), key=lambda each: each.record.rev)]
    arriving = [revision.fresh() for revision in history if revision.key not in present]
    destination.store.write(arriving)
    destination.share(arriving)
    if destination.live.has_erased(ids):
        destination.warn("what was once withdrawn from the live store reaches others only through git")
    # An anchor is the fingerprint of a file in the project that the record has left.
    anchored = [entry.record for entry in destination.stored.get_many(ids).values() if entry.record.anchors]
    if anchored:
        destination.save([destination.revise(record, anchors={}) for record in anchored])


def _take_out(source: Workspace, load: list[Entry], *, is_private: bool) -> None:
    """What has become private also leaves the index and the live store, with the summaries that repeat it."""
    ids = {entry.id for entry in load}
    summaries = source.stored.having(*(key("repeats", id) for id in ids)) if is_private else []
    paths = {revision.path for entry in (*load, *summaries) for revision in entry.as_filed().revisions}
    carried = {revision.key for entry in load for revision in entry.as_filed().revisions}

    def is_doomed(revision: Revision) -> bool:
        return revision.key in carried or (is_private and not ids.isdisjoint(sources_of(revision)))

    source.store.delete_revisions(paths, is_doomed)
    if is_private:
        source.share(Revision.of(Tombstone(id=id)) for id in ids)
        source.discard_cache()


# Exporting, in the form that `import` restores


def revisions_passing(workspace: Workspace, criteria: Criteria) -> Iterator[Revision]:
    """The whole history of each record that passes, oldest record first."""
    for entry in criteria.stream(workspace.catalog.beside(workspace.linked_shards if criteria.store else [])):
        if entry.in_bubble:
            yield Revision.of(entry.record)
        else:
            yield from sorted(distinct(entry.revisions), key=lambda each: each.record.rev)


def every_revision(workspace: Workspace) -> Iterator[Revision]:
    """All of Gravel and the Castle, oldest first, and then what the Bubbles hold."""
    entries = sorted(
        workspace.stored.find(Selection(without=[])),
        key=lambda entry: (seconds(entry.record.created_at), entry.head.path, entry.head.line or 0),
    )
    for entry in entries:
        if entry.is_erased:  # its text may be back in a file, and must not leave the store
            yield from distinct(each for each in entry.revisions if isinstance(each.record, Tombstone))
        else:
            yield from sorted(distinct(entry.revisions), key=lambda each: each.record.rev)
    stored = {entry.id: entry for entry in entries}
    for record in (record for bubble in all_bubbles(workspace.store) for record in bubble.records()):
        if record.id not in stored:
            yield Revision.of(record)
        elif not stored[record.id].is_erased and stored[record.id].record != record:
            yield Revision.of(record, stored[record.id].revisions)
