"""Erasing: a record's text leaves every file of the store, and a tombstone keeps any merge from bringing it back."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import orjson

from goldenfish.catalog.entry import Entry
from goldenfish.catalog.keys import ERASED, Selection, key
from goldenfish.catalog.refresh import discard_cache
from goldenfish.records.kinds import KNOWLEDGE, Page, Record, Snapshot, Task, Tombstone
from goldenfish.records.revisions import Revision, by_id, content_key
from goldenfish.records.values import Json, to_json
from goldenfish.store import disk
from goldenfish.store.bubbles import bubble_files, read_bubble
from goldenfish.store.folder import BUBBLES, SET_ASIDE
from goldenfish.tank import Tank
from goldenfish.text.rewriting import change_texts, with_texts_changed
from goldenfish.upkeep.quotes import Quotes, is_distinctive


def erase(tank: Tank, entry: Entry) -> list[str]:
    """Gives the ids erased."""
    doomed = _with_copies(tank, entry)
    ids = [each.id for each in doomed]
    # The copies go first, so that a crash before the tombstone leaves a record that can be erased again.
    _scrub_quotes(tank, doomed)
    tank.store.write(Revision.of(Tombstone(id=id)) for id in ids)
    _delete_hidden(tank)
    return ids


def _scrub_quotes(tank: Tank, doomed: list[Entry]) -> None:
    ids, quotes = {entry.id for entry in doomed}, Quotes([each.record for entry in doomed for each in entry.revisions])
    before = _quoting(tank.with_every_bubble().find(Selection()), quotes) - ids
    _scrub_bubbles(tank, ids, quotes)
    _scrub_records(tank, ids, quotes)
    _scrub_loose_files(tank, quotes)
    left = _quoting(tank.with_every_bubble().get_many(before).values(), quotes)
    if before - left:
        tank.warn(f"the text was also blanked where these quoted it: {' '.join(sorted(before - left))}")
    if left:
        tank.warn(f"other records hold some of the same words and were left as they are: {' '.join(sorted(left))}")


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


def _scrubbed(record: Record, ids: set[str], quotes: Quotes) -> Record:
    if isinstance(record, Snapshot) and (bubble := _scrubbed_bubble(record.bubble, ids, quotes)) != record.bubble:
        record = record.but(bubble=bubble)
    if isinstance(record, Task) and (steps := _without(record.finished, ids)) != record.finished:
        record = record.but(finished=steps)
    is_derived = record.kind == "summary" or record.kind in KNOWLEDGE
    derived = record.prose if is_derived else ("title",) if isinstance(record, Snapshot) else ()
    return with_texts_changed(record, lambda name, text: quotes.scrub("summary" if name in derived else name, text))


def _scrub_records(tank: Tank, ids: set[str], quotes: Quotes) -> None:
    """Blank the text where Gravel, a summary or a lesson of an erased task quotes it."""
    sources = {f"task:{id}" for id in ids}
    others = [entry for entry in tank.stored.find(Selection()) if entry.id not in ids]
    dependent = [entry for entry in others if entry.record.kind not in KNOWLEDGE or entry.record.source in sources]
    rewrite_history(tank, dependent, partial(_scrubbed, ids=ids, quotes=quotes))


def _quoting(entries: Iterable[Entry], quotes: Quotes) -> set[str]:
    return {
        each.id
        for entry in entries
        for each in entry.revisions
        if any(quotes.is_in(text) for _, text in each.record.parts())
    }


def rewrite_history(tank: Tank, entries: list[Entry], clean: Callable[[Record], Record]) -> None:
    """Where `clean` changes any revision, put clean heads on top and delete the unclean ones."""
    unclean = {r.key for entry in entries for r in entry.revisions if clean(r.record) is not r.record}
    ids = {id for id, _ in unclean}
    affected = [entry for entry in entries if entry.id in ids]
    heads = [head for entry in affected for head in entry.heads if head.key in unclean]
    tank.store.write([Revision.of(clean(head.record), [head]) for head in heads])
    delete_revisions(tank, {r.path for entry in affected for r in entry.revisions}, lambda r: r.key in unclean)


def scrub_erased(tank: Tank) -> None:
    """Erase again whatever a merge has brought back."""
    if hidden := hidden_by_tombstones(tank):
        _scrub_quotes(tank, [entry for entry in tank.stored.get_many(by_id(hidden)).values() if entry.is_erased])
        _delete_hidden(tank)


def _delete_hidden(tank: Tank) -> None:
    hidden = hidden_by_tombstones(tank)
    doomed = {revision.key for revision in hidden}
    delete_revisions(tank, {revision.path for revision in hidden}, lambda each: each.key in doomed)
    discard_cache(tank.store)


def hidden_by_tombstones(tank: Tank) -> list[Revision]:
    """The revisions of erased records, and of the generated summaries that repeat one."""
    erased = {entry.id: entry for entry in tank.stored.find(Selection(having=[[ERASED]], without=[]))}
    summaries = tank.stored.having(*(key("repeats", id) for id in erased))
    hidden = [each for entry in erased.values() for each in entry.revisions if not isinstance(each.record, Tombstone)]
    return hidden + [
        each for entry in summaries for each in entry.revisions if erased.keys() & getattr(each.record, "sources", ())
    ]


def delete_revisions(tank: Tank, paths: set[str], is_doomed: Callable[[Revision], bool]) -> None:
    for path in sorted(paths):
        contents = tank.store.contents(path)
        contents.revisions = [revision for revision in contents.revisions if not is_doomed(revision)]
        tank.store.rewrite(contents)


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
