"""Commands on records of any kind."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from itertools import islice
from typing import Annotated, Any, Unpack

from goldenfish.castle.anchors import confirmed
from goldenfish.castle.discarded import resolve_even_discarded
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.origin import ON_LINKED_RECORD
from goldenfish.catalog.validity import is_expired_note
from goldenfish.commands.base import Commands, Id, as_list, command, holder_of, require_range, require_text
from goldenfish.commands.filters import Filters, catalog_for, criteria_from
from goldenfish.commands.labels import Labels, labelled
from goldenfish.commands.listing import Records, shown
from goldenfish.errors import GoldenfishError
from goldenfish.flows.recollection import count_access
from goldenfish.gravel.pages import turns_around, turns_of
from goldenfish.records.kinds import Feedback, Outcome, Page, Turn
from goldenfish.records.revisions import Revision, distinct
from goldenfish.records.written import Written, written
from goldenfish.store.discovery import PERSONAL
from goldenfish.tank import Tank
from goldenfish.upkeep import editing


class Erased(Written):
    erased: list[str] = field(default_factory=list)


class RecordCommands(Commands):
    @command
    def list(
        self,
        *,
        limit: Annotated[int | None, "Only the newest so many.", "-n", "--limit"] = None,
        **filters: Unpack[Filters],
    ) -> Records:
        """List records, oldest first."""
        require_range("limit", limit, 1)
        tank = self._tank_to_search(filters.get("store"))
        criteria = criteria_from(tank, filters)
        tank.live.fetch_passing(tank, criteria)
        catalog = catalog_for(tank, criteria)
        if limit:
            entries = list(islice(criteria.stream(catalog, newest_first=True), limit))[::-1]
        else:
            entries = criteria.passing(catalog.find(criteria.selection()))
        return Records(records=shown(tank, sorted(entries, key=lambda entry: entry.order)))

    @command
    def show(
        self,
        *ids: Id,
        history: Annotated[bool, "Every revision, newest first."] = False,
        around: Annotated[int, "With a turn, so many turns before and after it."] = 0,
    ) -> Records:
        """Show records whole. A page comes with its turns, and a conflict with both revisions."""
        require_range("around", around, 0)
        tank = self._tank_for(*ids)
        named = [unexpired(tank, resolve_even_discarded(tank, tank.everywhere, id)) for id in ids]
        count_access(tank, [entry.record for entry in named])
        if any(tank.is_shared(entry.id) for entry in named):
            tank.live.refresh(tank)  # so that the count that is shown includes this read
        entries = {each.id: each for entry in named for each in _with_company(tank, entry, around)}
        revisions = {id: _newest_first(entry) if history else entry.heads for id, entry in entries.items()}
        return Records(records=shown(tank, [*entries.values()], revisions))

    @command
    def edit(
        self,
        id: str,
        set: Mapping[str, Any] | None = None,
        *,
        unset: Sequence[str] = (),
        if_rev: int | None = None,
    ) -> Written:
        """Change a record's fields. Any edit joins rival revisions."""
        tank, id = self._tank_holding(id)
        with tank.writing():
            entry = unexpired(tank, tank.own(id))
            if if_rev is not None and if_rev != entry.record.rev:
                message = f"{entry.id} is at revision {entry.record.rev}, not {if_rev}"
                raise GoldenfishError(
                    "rev_mismatch", message, f"See what changed with `fish show {entry.id}`, then edit again."
                )
            return written(*editing.edit(tank, entry, {**(set or {}), **dict.fromkeys(as_list(unset))})).in_store(
                tank.name
            )

    @command
    def feedback(
        self,
        id: Id,
        outcome: Annotated[Outcome, "Whether the memory helped."],
        *,
        note: Annotated[str | None, "What happened."] = None,
        **labels: Unpack[Labels],
    ) -> Written:
        """Report that a memory worked or failed. `worked` also confirms it, which clears `stale`."""
        require_text(note=note)
        tank = self._tank_for(id)
        holder, id = holder_of(tank, id)
        if holder == PERSONAL:  # feedback on a team's record is this project's news, and stays here
            tank = self._tank_named(PERSONAL)
        with tank.writing():
            entry = tank.everywhere.resolve(id)
            report = tank.new(labelled(tank, Feedback(target=entry.id, outcome=outcome, note=note), labels))
            if entry.is_linked:
                report = report.but(tags=[*report.tags, ON_LINKED_RECORD])
            if entry.origin.is_writable:
                tank.name_hand_written([entry])
                anchors = confirmed(tank.store.project, entry.record) if entry.record.anchors else {}
                if report.outcome == "worked" and entry.record.but(**anchors) != entry.record:
                    tank.update(tank.revise(entry.record, **anchors))
            path = tank.save([report])[0].path
            if entry.origin.type == "inbox":
                from goldenfish.capture.inbox import tidy_inbox

                tidy_inbox(tank)
            return written(report, path, created=True).in_store(tank.name)

    @command
    def erase(self, id: str) -> Erased:
        """Remove a record's text from every file and the index, for good."""
        from goldenfish.upkeep.erasure import erase, scrub_erased
        from goldenfish.upkeep.inbox_erasure import unserved_entry

        tank, id = self._tank_holding(id)
        with tank.writing():
            known = tank.stored.get(id)
            if known and known.is_erased:  # perhaps cut short by a crash, or undone by a merge
                scrub_erased(tank)
                tank.discard_cache()
                return Erased(id=id, kind="tombstone", path=known.head.path, erased=[id])
            entry = unserved_entry(tank, id) or resolve_even_discarded(tank, tank.with_every_bubble(), id)
            ids, path = erase(tank, tank.own(entry.id) if entry.origin.is_followed else entry)
        tank.warn(
            "git history, other branches and other clones keep whatever was committed; change any secret that leaked"
        )
        return Erased(id=entry.id, kind=entry.record.kind, path=path, erased=ids, store=tank.name)


def unexpired(tank: Tank, entry: Entry) -> Entry:
    if is_expired_note(entry.record, tank.now, tank.config):
        raise GoldenfishError("not_found", f"note {entry.id} has expired", "Add it again with `fish note add`.")
    return entry


def _newest_first(entry: Entry) -> list[Revision]:
    earlier = [each for each in distinct([*entry.heads, *entry.revisions]) if each not in entry.heads]
    return [*entry.heads, *sorted(earlier, key=lambda each: -each.record.rev)]


def _with_company(tank: Tank, entry: Entry, around: int) -> list[Entry]:
    catalog, record = tank.everywhere, entry.record
    if isinstance(record, Page):
        return [entry, *turns_of(catalog, record)]
    if isinstance(record, Turn) and around:
        return turns_around(catalog, record, around)
    # Read again, since showing a note counts as a use of it.
    return [catalog.get(entry.id) or entry] if record.kind == "note" else [entry]
