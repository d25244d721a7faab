"""Erasing: a record's text leaves every file of the store, and a tombstone keeps any merge from bringing it back."""

from collections.abc import Sequence

from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import ERASED, REVISED, Selection, key
from goldenfish.catalog.reconciling import sources_of
from goldenfish.records.ids import new_id
from goldenfish.records.kinds import KNOWLEDGE, Page, Tombstone
from goldenfish.records.revisions import Revision, by_id, content_key, salted_hash
from goldenfish.store.contents import AT_THE_END
from goldenfish.store.erasures import note_erasure
from goldenfish.tank import Tank
from goldenfish.upkeep.quotes import Quotes, is_distinctive
from goldenfish.upkeep.scrubbing import scrub_quotes
from goldenfish.upkeep.spreading import spread_erasures
from goldenfish.upkeep.verification import confirm_in_files

_TOMBSTONES = Selection(having=[[ERASED]], without=[])


def erase(tank: Tank, entry: Entry) -> tuple[list[str], str]:
    """Give the ids that were erased, and the path of their tombstones."""
    doomed = _with_copies(tank, entry)
    ids = [each.id for each in doomed]
    _confirm(tank, ids)
    _name_text_left_in_logs(tank, doomed)
    _delete_from_other_histories(tank, doomed)
    salt = next(iter(tank.stored.reconciler.salts), None) or new_id()
    tombstones = [Revision.of(_tombstone(each, salt)) for each in doomed]
    _erase_all(tank, doomed, tombstones)
    return ids, tombstones[0].path


def scrub_erased(tank: Tank) -> None:
    """Erase again whatever a merge has brought back, and the copies that only a tombstone's hash points to."""
    returned = returned_with_tombstones(tank)
    withheld = with_withheld_revisions(tank)
    if not returned and not withheld:
        return
    _confirm(tank, [entry.id for entry in (*returned, *withheld)])
    knowledge = [entry for entry in withheld if entry.withheld[0].record.kind in KNOWLEDGE]
    copies = [entry for entry in knowledge if entry.is_erased]
    earlier = [revision for entry in knowledge if not entry.is_erased for revision in entry.withheld]
    if knowledge:
        tank.warn(f"these repeated an erased text, which is now removed: {' '.join(entry.id for entry in knowledge)}")
    # A new hash of the same text would hide a record that was learned again on purpose, so these have none.
    tombstones = [Revision.of(Tombstone(id=entry.id)) for entry in copies]
    _erase_all(tank, [*returned, *copies], tombstones, earlier)


def scrub_tombstoned(tank: Tank) -> None:
    """Erase again only what has a tombstone of its own. A copy may be there on purpose, so it is just named."""
    returned, withheld = returned_with_tombstones(tank), with_withheld_revisions(tank)
    copies = [entry.id for entry in withheld if entry.withheld[0].record.kind in KNOWLEDGE]
    erased = _tombstoned_ids(tank)
    summaries = [entry for entry in withheld if any(_is_hidden(revision, erased) for revision in entry.withheld)]
    if returned or summaries:
        _confirm(tank, [entry.id for entry in (*returned, *summaries)])
        _erase_all(tank, returned, [])
    if copies:
        tank.warn(f"these repeat an erased text, which is not served; see `fish doctor`: {' '.join(copies)}")


def returned_with_tombstones(tank: Tank) -> list[Entry]:
    """The erased records whose own revisions are back in a file."""
    erased = tank.stored.find(_TOMBSTONES)
    return [entry for entry in erased if not all(isinstance(each.record, Tombstone) for each in entry.revisions)]


def with_withheld_revisions(tank: Tank) -> list[Entry]:
    """The other records that hold erased text: copies of it, present or past, and summaries."""
    # Only a hash of its content tells a copy, so each record has to be read.
    kinds = [*KNOWLEDGE, "summary"] if tank.stored.reconciler.salts else ["summary"]
    entries = tank.stored.stream(Selection(having=[[key("kind", kind) for kind in kinds]], without=[]))
    return [entry for entry in entries if entry.withheld]


def _tombstoned_ids(tank: Tank) -> set[str]:
    return {entry.id for entry in tank.stored.find(_TOMBSTONES)}


def _confirm(tank: Tank, ids: list[str]) -> None:
    confirm_in_files(tank, [entry.as_filed() for entry in tank.stored.get_many(ids).values()])


def _is_hidden(revision: Revision, erased_ids: set[str]) -> bool:
    if isinstance(revision.record, Tombstone):
        return False
    return revision.id in erased_ids or not erased_ids.isdisjoint(sources_of(revision))


def _erase_all(tank: Tank, doomed: list[Entry], tombstones: list[Revision], earlier: Sequence[Revision] = ()) -> None:
    """`earlier` has revisions to delete from records that otherwise stay."""
    # Older tombstones count too, since a merge may have brought back what they hide.
    ids = {entry.id for entry in doomed} | _tombstoned_ids(tank)
    earlier_keys, edited_ids = {each.key for each in earlier}, {each.id for each in earlier}
    # The quotes go first, so that a crash before the tombstone leaves a record that can be erased again.
    entries = [*doomed, *map(Entry, by_id(earlier).values())]
    quotes = Quotes([revision.record for entry in entries for revision in entry.revisions])
    scrub_quotes(tank, entries, quotes)
    note_erasure(tank.store, tombstones, quotes.lasting)
    tank.store.write(tombstones)
    tank.share(tombstones)
    tank.live.scrub_outbox(entry.record for entry in tank.stored.find(_TOMBSTONES))
    if earlier:
        # Their summaries go before they do, because nothing else tells which summaries those are.
        tank.store.delete_revisions(
            tank.store.every_record_file(), lambda each: not edited_ids.isdisjoint(sources_of(each))
        )
    # Every file is searched, whatever the index says of where the text is.
    tank.store.delete_revisions(
        tank.store.every_record_file(), lambda revision: _is_hidden(revision, ids) or revision.key in earlier_keys
    )
    if tank.store.can_write_private:
        spread_erasures(tank)
    else:
        tank.discard_cache()
        tank.warn("what hooks gathered cannot be changed from this sandbox, so the next hook erases the text there")


def _tombstone(entry: Entry, salt: str) -> Tombstone:
    return Tombstone(id=entry.id, salt=salt, hashes=sorted(salted_hash(salt, each) for each in _contents([entry])))


def _contents(entries: list[Entry]) -> set[str]:
    return {content_key(each.record) for entry in entries for each in entry.revisions if each.record.kind in KNOWLEDGE}


def _delete_from_other_histories(tank: Tank, doomed: list[Entry]) -> None:
    """A record that once said the same, and has been edited since, loses those revisions."""
    contents, ids = _contents(doomed), {entry.id for entry in doomed}
    kinds = [key("kind", entry.record.kind) for entry in doomed if entry.record.kind in KNOWLEDGE]
    if not kinds:
        return
    others = (entry for entry in tank.stored.stream(Selection(having=[kinds, [REVISED]])) if entry.id not in ids)
    earlier = [each for entry in others for each in entry.revisions if content_key(each.record) in contents]
    if keys := {revision.key for revision in earlier}:
        tank.store.delete_revisions({revision.path for revision in earlier}, lambda revision: revision.key in keys)
        tank.warn(f"the text was also removed from the history of: {' '.join(by_id(earlier))}")


def _name_text_left_in_logs(tank: Tank, doomed: list[Entry]) -> None:
    """Text under a top heading belongs to no decision and is kept, but a person may have meant it as part of one."""
    ids = {entry.id for entry in doomed}
    for path in sorted({each.path for entry in doomed for each in entry.revisions if each.path.endswith(".md")}):
        contents = tank.store.contents(path)
        for above, text in contents.asides:
            if above in ids or (above == AT_THE_END and contents.revisions and contents.revisions[-1].id in ids):
                heading = text.partition(b"\n")[0].decode()
                tank.warn(f"{path}: the text under {heading!r} stood below the decision, and was left as it is")


def _with_copies(tank: Tank, entry: Entry) -> list[Entry]:
    """The record in every layer, records with the same content, a page's turns, and the feedback on them all."""
    record = entry.record
    doomed = [entry, *tank.stored.get_many([entry.id]).values()]
    if record.kind in KNOWLEDGE:
        doomed += tank.stored.having(*(key("content", content_key(each.record)) for each in entry.revisions))
    elif record.kind in ("turn", "note") and is_distinctive(text := record.body_text()):
        alike = tank.catalog.stream(Selection(having=[[key("kind", record.kind)]]))
        doomed += [other for other in alike if other.record.body_text() == text]
    elif isinstance(record, Page):
        doomed += tank.stored.having(key("page", record.id))
    doomed += tank.stored.having(*(key("target", each.id) for each in doomed))
    return [Entry(revisions) for revisions in by_id(each for found in doomed for each in found.revisions).values()]
