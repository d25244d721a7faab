"""Bringing the index up to date with the files. A missing, broken or outdated index has one cure: a rebuild."""

import os
import time
import zlib

import tantivy

from goldenfish.catalog.entry import Entry
from goldenfish.catalog.in_memory import named_first
from goldenfish.catalog.index import Index, document, schema
from goldenfish.catalog.keys import Selection, key
from goldenfish.catalog.manifest import INDEX, Manifest, drop_manifest, load_manifest, settled, unread_part
from goldenfish.records.revisions import Revision, by_id
from goldenfish.store import disk, formats
from goldenfish.store.contents import Contents
from goldenfish.store.folder import CACHE, Folder

_LOCK = f"{CACHE}/lock"
# Longer than a rebuild of a very large store. A caller that gives up reads the files instead.
_PATIENCE = 60.0
# Deleted documents still count in term statistics, so past this share the index is built anew.
_MOST_DELETED = 0.25
_SMALLEST_HEAP, _BULK_HEAP = 15_000_000, 64_000_000


def refreshed(folder: Folder, *, rebuild: bool = False) -> Index:
    os.makedirs(folder.path(CACHE), exist_ok=True)
    with disk.locked(folder.path(_LOCK), patience=_PATIENCE):
        manifest = None if rebuild else load_manifest(folder)
        if manifest is None or manifest.deleted > _MOST_DELETED * manifest.records:
            manifest = _start_again(folder)
        while True:
            try:
                return _update(folder, manifest)
            except _FileMoved:
                continue


class _FileMoved(Exception):
    """A fold or a checkout took a file away between the listing and the reading."""


def discard_cache(folder: Folder) -> None:
    """Remove everything that was derived from the files."""
    if os.path.isdir(cache := folder.path(CACHE)):
        with disk.locked(folder.path(_LOCK), patience=_PATIENCE):
            for name in sorted(os.listdir(cache), key=lambda name: name != "manifest"):
                if name != "lock":
                    _delete(os.path.join(cache, name))


def _delete(path: str) -> None:
    import shutil

    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def _start_again(folder: Folder) -> Manifest:
    drop_manifest(folder)
    _delete(os.path.join(folder.path(CACHE), "index"))
    os.mkdir(folder.path(INDEX))
    tantivy.Index(schema(), folder.path(INDEX))
    return Manifest()


def _update(folder: Folder, old: Manifest) -> Index:
    listed_at = time.time_ns()
    files = folder.record_files()
    new = Manifest(
        signatures={path: settled(file, listed_at) for path, file in files.items()},
        read={path: read for path, read in old.read.items() if path in files},
        problems={path: found for path, found in old.problems.items() if path in files},
        records=old.records,
        terms=old.terms,
        deleted=old.deleted,
    )
    replaced = {path for path in old.read if path not in files}
    arrived: list[Revision] = []
    for path, file in files.items():
        if file != old.signatures.get(path):
            first_line, revisions = _read_changes(folder, path, new)
            arrived += revisions
            replaced |= {path} if first_line == 1 and path in old.read else set()
    index = Index(folder, new)
    if arrived or replaced:
        _apply(folder, index, by_id(arrived), replaced)
        index = Index(folder, new)
    new.save(folder)
    return index


def _read_changes(folder: Folder, path: str, manifest: Manifest) -> tuple[int, list[Revision]]:
    """The line from which the file is new (0 if it is unchanged), and the revisions from there on."""
    try:
        data, first_line, manifest.read[path] = unread_part(folder.path(path), manifest.read.get(path))
    except FileNotFoundError:
        raise _FileMoved from None
    if not first_line:
        return 0, []
    crc, appended = folder.appended.pop(path, (None, []))
    if appended and crc == zlib.crc32(data):
        for line, revision in enumerate(appended, first_line):
            revision.line = line
        contents = Contents(path=path, revisions=appended)
    else:
        contents = formats.parse(path, data, first_line)
    earlier = manifest.problems.pop(path, [])
    found = (earlier if first_line > 1 else []) + [(unread.line, unread.problem) for unread in contents.unread]
    if found:
        manifest.problems[path] = found
    for revision in contents.revisions:
        revision.raw = None
    return first_line, contents.revisions


def _apply(folder: Folder, index: Index, arrived: dict[str, list[Revision]], replaced: set[str]) -> None:
    """Write each record that gained revisions, or had some in a file that was replaced."""
    manifest = index.manifest
    in_replaced = Selection(having=[[key("path", path) for path in replaced]], without=[])
    before = {entry.id: entry for entry in index.find(in_replaced)} if replaced else {}
    if manifest.records:
        before |= {entry.id: entry for entry in index.get_many(id for id in arrived if id not in before)}
    writer = index.tantivy.writer(_BULK_HEAP if len(arrived) > 1000 else _SMALLEST_HEAP, 1)
    for id in list(before | arrived):
        old = before.pop(id, None)
        kept = [revision for revision in old.revisions if revision.path not in replaced] if old else []
        revisions = kept + arrived.pop(id, [])
        revisions = named_first(revisions) if len(revisions) > 1 else revisions
        if old:
            if _places(old.revisions) == _places(revisions):
                continue
            writer.delete_documents_by_term("id", id)
            manifest.deleted += 1
            _count(manifest, old, -1)
        if revisions:
            entry = Entry(revisions)
            if terms := folder.ready_terms(entry.record):
                entry.terms = terms
            writer.add_document(document(entry))
            _count(manifest, entry, +1)
    writer.commit()
    # Without this wait, segments pile up: 143 ms a query against 4.
    writer.wait_merging_threads()


def _places(revisions: list[Revision]) -> list[object]:
    return [(revision.path, revision.line, revision.anonymous, revision.body) for revision in revisions]


def _count(manifest: Manifest, entry: Entry, sign: int) -> None:
    manifest.records += sign
    manifest.terms += sign * entry.length
