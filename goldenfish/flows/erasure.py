"""Erasing: a record's text leaves every file of the store, and a tombstone keeps any merge from bringing it back."""

from collections.abc import Callable
from functools import partial

import orjson

from goldenfish.bubble import bubble_files, read_bubble
from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import ERASED, Selection, key
from goldenfish.catalog.refresh import discard_cache
from goldenfish.flows.quotes import Quotes, is_distinctive
from goldenfish.records.kinds import KNOWLEDGE, Page, Record, Snapshot, Task, Tombstone
from goldenfish.records.revisions import Revision, content_key
from goldenfish.records.values import Json, to_json
from goldenfish.store import disk
from goldenfish.store.cleaning import change_texts, with_texts_changed
from goldenfish.store.folder import BUBBLES, SET_ASIDE
from goldenfish.tank import Tank


def erase(tank: Tank, entry: Entry) -> tuple[list[str], list[str]]:
    """Gives the ids erased, and the ids of other knowledge that still quotes the text."""
    doomed = _with_copies(tank, entry)
    ids = [each.id for each in doomed]
    quotes = Quotes([revision.record for each in doomed for revision in each.revisions])
    # The tombstone is written last but one, so that a crash before then leaves a record that can be erased again.
    _scrub_bubbles(tank, set(ids), quotes)
    still_quoting = _scrub_records(tank, set(ids), quotes)
    _scrub_loose_files(tank, quotes)
    tank.store.write(Revision.of(Tombstone(id=id)) for id in ids)
    tank.look_again()
    scrub_erased(tank)
    discard_cache(tank.store)
    return ids, still_quoting


def _with_copies(tank: Tank, entry: Entry) -> list[Entry]:
    """The record in every layer, records with the same content, a page's turns, and the feedback on them all."""
    record = entry.record
    doomed = [entry, *tank.stored.get_many([entry.id]).values()]
    if record.kind in KNOWLEDGE:
        doomed += tank.stored.having(*(key("content", content_key(each.record)) for each in entry.revisions))
    elif record.kind in ("turn", "note") and is_distinctive(record.body_text()):
        alike = tank.catalog.having(key("kind", record.kind))
        doomed += [other for other in alike if other.record.body_text() == record.body_text()]
    elif isinstance(record, Page):
        doomed += tank.stored.having(key("page", record.id))
    doomed += tank.stored.having(*(key("target", each.id) for each in doomed))
    merged: dict[str, list[Revision]] = {}
    for each in doomed:
        merged.setdefault(each.id, []).extend(each.revisions)
    return [Entry(revisions) for revisions in merged.values()]


def _scrubbed_bubble(body: Json, ids: set[str], quotes: Quotes) -> Json:
    """A Bubble, live or in a snapshot, without the erased records or their words."""
    kept = {
        name: [
            _without_steps(item, ids) for item in body[name] if not isinstance(item, dict) or item.get("id") not in ids
        ]
        for name in ("tasks", "turns", "notes")
        if isinstance(body.get(name), list)
    }
    kept["digests"] = change_texts("", body.get("digests", []), lambda _, text: quotes.scrub("digest", text))
    current = None if body.get("current") in ids else body.get("current")
    return {**body, **change_texts("", kept, quotes.scrub), "current": current}


def _without_steps(task: Json, ids: set[str]) -> Json:
    has_steps = isinstance(task, dict) and task.get("finished")
    return {**task, "finished": [step for step in task["finished"] if step.get("id") not in ids]} if has_steps else task


def _scrub_bubbles(tank: Tank, ids: set[str], quotes: Quotes) -> None:
    for path in bubble_files(tank.store):
        try:
            body = orjson.loads(to_json(read_bubble(tank.store, path)))
        except ValueError:
            continue
        if (scrubbed := _scrubbed_bubble(body, ids, quotes)) != body:
            disk.replace(tank.store.path(path), to_json(scrubbed) + b"\n")
    tank.look_again("bubble")


def _scrubbed(record: Record, ids: set[str], quotes: Quotes) -> Record:
    if isinstance(record, Snapshot) and (bubble := _scrubbed_bubble(record.bubble, ids, quotes)) != record.bubble:
        record = record.but(bubble=bubble)
    if isinstance(record, Task) and any(step.get("id") in ids for step in record.finished):
        record = record.but(finished=[step for step in record.finished if step.get("id") not in ids])
    is_summary = record.kind == "summary"
    return with_texts_changed(record, lambda name, text: quotes.scrub("summary" if is_summary else name, text))


def _scrub_records(tank: Tank, ids: set[str], quotes: Quotes) -> list[str]:
    """Blank the text where Gravel, a summary or a lesson of an erased task quotes it. Other knowledge is only named."""
    sources = {f"task:{id}" for id in ids}
    others = [entry for entry in tank.stored.find(Selection()) if entry.id not in ids]
    independent = {
        entry.id for entry in others if entry.record.kind in KNOWLEDGE and entry.record.source not in sources
    }
    rewrite_history(
        tank, [entry for entry in others if entry.id not in independent], partial(_scrubbed, ids=ids, quotes=quotes)
    )
    return [
        e.id
        for e in others
        if e.id in independent and any(quotes.is_in(text) for r in e.revisions for _, text in r.record.parts())
    ]


def rewrite_history(tank: Tank, entries: list[Entry], clean: Callable[[Record], Record]) -> list[Entry]:
    """Where `clean` changes any revision, put clean heads on top and delete the unclean ones. Gives those entries."""
    unclean = {(r.id, r.sum) for entry in entries for r in entry.revisions if clean(r.record) is not r.record}
    ids = {id for id, _ in unclean}
    affected = [entry for entry in entries if entry.id in ids]
    heads = [head for entry in affected for head in entry.heads if (head.id, head.sum) in unclean]
    tank.store.write([Revision.of(clean(head.record), [head]) for head in heads])
    delete_revisions(tank, {r.path for entry in affected for r in entry.revisions}, lambda r: (r.id, r.sum) in unclean)
    return affected


def scrub_erased(tank: Tank) -> int:
    """Delete every revision that a tombstone hides, as a merge may bring one back. Gives the number of records."""
    hidden = hidden_by_tombstones(tank)
    paths = {
        revision.path for entry in hidden for revision in entry.revisions if not isinstance(revision.record, Tombstone)
    }
    ids = {entry.id for entry in hidden}
    delete_revisions(tank, paths, lambda revision: revision.id in ids and not isinstance(revision.record, Tombstone))
    if hidden:
        discard_cache(tank.store)
    return len(hidden)


def hidden_by_tombstones(tank: Tank) -> list[Entry]:
    erased = tank.stored.find(Selection(having=[[ERASED]], without=[]))
    return [entry for entry in erased if not all(isinstance(each.record, Tombstone) for each in entry.revisions)]


def delete_revisions(tank: Tank, paths: set[str], is_doomed: Callable[[Revision], bool]) -> None:
    for path in sorted(paths):
        contents = tank.store.contents(path)
        contents.revisions = [revision for revision in contents.revisions if not is_doomed(revision)]
        tank.store.rewrite(contents)
    tank.look_again()


def _scrub_loose_files(tank: Tank, quotes: Quotes) -> None:
    """Blank the text in what holds no readable record: bad lines, damaged files, and what a crash left behind."""
    store = tank.store
    for path in list(tank.stored.source.problems):
        contents = store.contents(path)
        if any(quotes.scrub_bytes(unread.raw) != unread.raw for unread in contents.unread):
            for unread in contents.unread:
                unread.raw = quotes.scrub_bytes(unread.raw)
            store.rewrite(contents)
    for path in store.leftovers():
        disk.remove(store.path(path))
    for path in [f"{folder}/{file.name}" for folder in (SET_ASIDE, BUBBLES) for file in store.entries(folder)]:
        data = store.read(path) or b""
        if (path.startswith(SET_ASIDE) or not _is_json(data)) and (scrubbed := quotes.scrub_bytes(data)) != data:
            disk.replace(store.path(path), scrubbed)


def _is_json(data: bytes) -> bool:
    try:
        orjson.loads(data)
    except orjson.JSONDecodeError:
        return False
    return True
