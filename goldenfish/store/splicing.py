"""Changing a file's bytes while parsing as little of it, at one time, as will do."""

from collections.abc import Callable, Iterator

from goldenfish.limits import MEGABYTE
from goldenfish.records.revisions import Revision, by_id
from goldenfish.store import formats
from goldenfish.store.blocks import Cutter
from goldenfish.store.contents import Contents

# Each record costs a search of the whole file, so for more than this one parse of it is cheaper.
_MOST_SPLICED = 20


def with_added(path: str, data: bytes, revisions: list[Revision]) -> bytes:
    """The file with more revisions. Only the blocks that hold the same records are parsed and written anew."""
    if data.count(b"\r\n") == data.count(b"\n") > 0 and path.endswith(".md"):
        # As git checks it out on Windows. With its line ends kept, the index finds the rest of the file unchanged.
        return with_added(path, data.replace(b"\r\n", b"\n"), revisions).replace(b"\n", b"\r\n")
    cutter = Cutter(path, data)
    if not data or not cutter.can_cut or b"\r" in data or path.endswith(".jsonl") or len(revisions) > _MOST_SPLICED:
        return with_added_to_whole(path, data, revisions)
    if path.endswith(".md"):
        opening, between, closing = b"", b"\n\n", b"\n"
        blocks = [block.rstrip(b"\n") for block in cutter.blocks()]
    else:
        opening, between, closing = b"[\n", b",\n", b"\n]\n"
        blocks = data.removeprefix(opening).removesuffix(closing).split(between)
    for id, added in by_id(revisions).items():
        # A new record goes after those of the last block.
        places = _places_of(id, path, blocks) or [len(blocks) - 1]
        rewritten = with_added_to_whole(path, between.join(blocks[place] for place in places), added)
        for place in reversed(places):
            del blocks[place]
        blocks.insert(places[0], rewritten.removeprefix(opening).removesuffix(closing))
    return opening + between.join(blocks) + closing


def with_added_to_whole(path: str, data: bytes, revisions: list[Revision]) -> bytes:
    contents = formats.parse(path, data)
    contents.revisions += revisions
    return formats.render(contents)


def _places_of(id: str, path: str, blocks: list[bytes]) -> list[int]:
    needle = id.encode()
    mentions = [place for place, block in enumerate(blocks) if needle in block]
    return [place for place in mentions if any(each.id == id for each in formats.parse(path, blocks[place]).revisions)]


def with_edited(path: str, data: bytes, edit: Callable[[Contents], bool]) -> bytes:
    """The file after `edit`, which changes contents in place and says whether it did. It gets a log in parts."""
    parts = []
    for part in _parts(path, data):
        contents = formats.parse(path, part)
        parts.append(formats.render(contents) if edit(contents) else part)
    return b"".join(parts)


def revisions_in(path: str, data: bytes) -> Iterator[Revision]:
    for part in _parts(path, data):
        yield from formats.parse(path, part).revisions


def _parts(path: str, data: bytes) -> Iterator[bytes]:
    return Cutter(path, data).blocks(at_least=MEGABYTE) if path.endswith(".jsonl") else iter([data])
