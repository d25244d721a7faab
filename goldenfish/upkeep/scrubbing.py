"""Blanking an erased record's words where Bubbles, other records and unreadable lines have quoted them."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import orjson

from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import Selection
from goldenfish.records.kinds import KNOWLEDGE, Record, Snapshot, Task
from goldenfish.records.revisions import Revision, heads
from goldenfish.records.values import Json, to_json
from goldenfish.session.handoff.drafts import read_drafts, remove_draft, write_draft
from goldenfish.session.handoff.state import Handoff
from goldenfish.store import disk
from goldenfish.store.bubbles import bubble_files, read_bubble
from goldenfish.store.contents import Contents
from goldenfish.store.state import KINDS, OUTBOXES, SET_ASIDE
from goldenfish.tank import Tank
from goldenfish.text.rewriting import change_texts, with_texts_changed
from goldenfish.upkeep.inbox_erasure import scrub_inbox
from goldenfish.upkeep.quotes import Quotes

_NAMES_IN_HANDOFF = ("harness", "session", "agent", "worktree", "outcome", "checks")


def scrub_quotes(tank: Tank, doomed: list[Entry], quotes: Quotes) -> None:
    """Warnings name the records in which the words were blanked, and those that were left as they are."""
    ids = {entry.id for entry in doomed}
    before = _quoting(tank.with_every_bubble().stream(Selection()), quotes) - ids
    _scrub_bubbles(tank, ids, quotes)
    _scrub_records(tank, ids, quotes)
    _scrub_unread_lines(tank, quotes)
    _scrub_loose_files(tank, quotes)
    if tank.store.can_write_private:
        _scrub_drafts(tank, doomed, quotes)
        scrub_inbox(tank, [revision.record for entry in doomed for revision in entry.revisions], quotes)
    left = _quoting(tank.with_every_bubble().get_many(before).values(), quotes)
    if before - left:
        tank.warn(f"the text was also blanked where these quoted it: {' '.join(sorted(before - left))}")
    if left:
        tank.warn(f"other records hold some of the same words and were left as they are: {' '.join(sorted(left))}")


def rewrite_history(tank: Tank, entries: Iterable[Entry], clean: Callable[[Record], Record]) -> None:
    """Delete each revision that `clean` changes. One that is current first gets a clean successor."""
    unclean: set[tuple[str, str]] = set()
    paths: set[str] = set()
    successors = []
    for entry in (each for each in entries if tank.store.can_change(each.head.path)):
        if keys := {each.key for each in entry.revisions if clean(each.record) is not each.record}:
            unclean |= keys
            paths.update(each.path for each in entry.revisions)
            successors += [
                Revision.of(clean(head.record), [head]) for head in heads(entry.revisions) if head.key in keys
            ]
    tank.store.write(successors)
    tank.store.delete_revisions(paths, lambda revision: revision.key in unclean)


def _quoting(entries: Iterable[Entry], quotes: Quotes) -> set[str]:
    return {
        each.id
        for entry in entries
        for each in entry.revisions
        if any(quotes.is_in(text) for _, text in each.record.parts())
    }


def _scrubbed_bubble(body: Json, ids: set[str], quotes: Quotes) -> Json:
    """A Bubble, live or in a snapshot, without the erased records or their words."""
    kept: Json = {name: _without(body[name], ids) for name in ("tasks", "turns", "notes") if name in body}
    if "digests" in body:
        kept["digests"] = change_texts("", body["digests"], lambda _, text: quotes.scrub("digest", text))
    if str(body.get("current")) in ids:
        kept["current"] = None
    return {**body, **change_texts("", kept, quotes.scrub)}


def _without(items: Any, ids: set[str]) -> Any:
    """Records, or a task's finished steps, less those erased. What a clone holds here may be of any shape."""
    if not isinstance(items, list):
        return items
    kept = [item for item in items if not isinstance(item, dict) or str(item.get("id")) not in ids]
    return [
        item | {"finished": _without(item["finished"], ids)} if isinstance(item, dict) and "finished" in item else item
        for item in kept
    ]


def _scrub_bubbles(tank: Tank, ids: set[str], quotes: Quotes) -> None:
    for path in bubble_files(tank.store):
        try:
            body = orjson.loads(to_json(read_bubble(tank.store, path)))
        except ValueError:
            continue
        if (scrubbed := _scrubbed_bubble(body, ids, quotes)) != body:
            disk.replace(tank.store.path(path), to_json(scrubbed) + b"\n")
    tank.reread_bubble()


def _scrub_drafts(tank: Tank, doomed: list[Entry], quotes: Quotes) -> None:
    """Blank the text in the handoffs of running sessions. One that carries on an erased snapshot's goes whole."""
    records = (each.record for entry in doomed for each in entry.revisions)
    sessions = [record.recorded.get("session") for record in records if isinstance(record, Snapshot)]
    for draft in read_drafts(tank.store):
        if draft.session in sessions:
            remove_draft(tank.store, draft.session)
        else:
            write_draft(tank.store, Handoff.from_json(_scrubbed_handoff(orjson.loads(to_json(draft)), quotes)))


def _scrubbed_handoff(body: Json, quotes: Quotes) -> Json:
    """A recorded handoff quotes in part and cuts short, as a summary does."""

    def scrub(name: str, text: str) -> str:
        return text if name in _NAMES_IN_HANDOFF else quotes.scrub("summary", text)

    scrubbed: Json = change_texts("", body, scrub)
    return scrubbed


def _scrub_records(tank: Tank, ids: set[str], quotes: Quotes) -> None:
    """Blank the text where Gravel, a summary or a lesson of an erased task quotes it."""
    sources = {f"task:{id}" for id in ids}
    others = (entry for entry in tank.stored.stream(Selection()) if entry.id not in ids)
    dependent = (entry for entry in others if entry.record.kind not in KNOWLEDGE or entry.record.source in sources)
    rewrite_history(tank, dependent, partial(_scrubbed, ids=ids, quotes=quotes))


def _scrubbed(record: Record, ids: set[str], quotes: Quotes) -> Record:
    if isinstance(record, Snapshot) and (bubble := _scrubbed_bubble(record.bubble, ids, quotes)) != record.bubble:
        record = record.but(bubble=bubble)
    if isinstance(record, Snapshot) and (recorded := _scrubbed_handoff(record.recorded, quotes)) != record.recorded:
        record = record.but(recorded=recorded)
    if isinstance(record, Task) and (steps := _without(record.finished, ids)) != record.finished:
        record = record.but(finished=steps)
    derived = _derived_fields(record)
    return with_texts_changed(record, lambda name, text: quotes.scrub("summary" if name in derived else name, text))


def _derived_fields(record: Record) -> tuple[str, ...]:
    """The fields that we made out of other records' words, and that are therefore scrubbed as a summary is."""
    if record.kind == "summary" or record.kind in KNOWLEDGE:
        return record.prose
    return ("title",) if isinstance(record, Snapshot) else ()


def _scrub_unread_lines(tank: Tank, quotes: Quotes) -> None:
    def scrub(contents: Contents) -> bool:
        before = [unread.raw for unread in contents.unread]
        for unread in contents.unread:
            unread.raw = quotes.scrub_bytes(unread.raw)
        return before != [unread.raw for unread in contents.unread]

    for path in filter(tank.store.can_change, tank.stored.problems):
        tank.store.edit(path, scrub)


def _scrub_loose_files(tank: Tank, quotes: Quotes) -> None:
    """Blank the text in what holds no readable record: damaged files, and what a crash left."""
    store = tank.store
    store.remove(filter(store.can_change, store.leftovers()))
    kinds = [kind for kind in KINDS if kind.has_text and kind.form not in ("records", "derived")]
    for path in (path for kind in kinds for path in store.files_of(kind.name) if store.can_change(path)):
        data = store.read(path) or b""
        is_loose = SET_ASIDE in path or not all(map(_is_json, filter(None, data.splitlines())))
        if is_loose and not path.startswith(OUTBOXES) and (scrubbed := quotes.scrub_bytes(data)) != data:
            disk.replace(store.path(path), scrubbed)


def _is_json(data: bytes) -> bool:
    try:
        orjson.loads(data)
    except orjson.JSONDecodeError:
        return False
    return True
