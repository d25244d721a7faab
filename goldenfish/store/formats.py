"""The three file formats: a JSONL log, the backlog and the decision log. A file's name says which it is.

A file can be cut into blocks: runs of bytes that mean the same when they are parsed alone. A block is usually one line
of a log or the backlog, or one section of the decision log. Blocks let us read, index and rewrite the part of a large
file that matters. A file in any other layout than our own is a single block.
"""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any

import orjson

from goldenfish.core.errors import GoldenfishError
from goldenfish.core.limits import MEGABYTE
from goldenfish.core.records.kinds import FILES, PAGES, SHORT_SUMMARIES, Tombstone
from goldenfish.core.records.revisions import Revision, by_id, distinct, heads
from goldenfish.core.records.values import Value
from goldenfish.core.text.decoding import to_utf8
from goldenfish.core.text.jsonl import CONFLICT, is_appendable, read_lines
from goldenfish.store import disk
from goldenfish.store.state import PRIVATE

# In place of an id: this text follows the last decision, and stays below any that are added.
AT_THE_END = ""
RECORD_LINE = b'{"'
# Enough of a log to tell its layout by.
HEAD_BYTES = 4096
# Our comment ends any code fence that was left open, so a heading just above it is certainly a heading.
_SECTION = rb"\n(?=## [^\n]*\n\r?\n<!-- fish )"
# A hand-written line need not repeat what its file's name says.
_KIND_BY_FILE = {path: kind for kind, path in FILES.items() if kind != "tombstone"} | {SHORT_SUMMARIES: "summary"}
# Each record costs a search of the whole file, so for more than this one parse of it is cheaper.
_MOST_SPLICED = 20


class Unread(Value):
    """A part of a file that is no record. Every rewrite carries it along, but for a conflict marker (no `raw`)."""

    line: int
    problem: str
    raw: bytes = b""


class Contents(Value):
    """What one file holds, whichever format it is in."""

    path: str
    revisions: list[Revision] = []
    unread: list[Unread] = []
    # The decision log's text above its first decision.
    preamble: bytes = b""
    # Its other text that is part of no decision, such as an appendix, each with the id of the decision above it.
    asides: list[tuple[str, bytes]] = []

    def take(self, value: Any, default_kind: str | None, line: int, raw: bytes) -> Revision | None:
        """Add a parsed value as a revision, or as unread with the cause."""
        try:
            revision = Revision.read(value, default_kind, self.path, line)
        except GoldenfishError as error:
            self.unread.append(Unread(line=line, problem=error.message, raw=raw))
            return None
        revision.raw = raw
        self.revisions.append(revision)
        return revision


class Cutter:
    """Finds where blocks end in `data`, which is a whole file, or the rest of a log that `is_plain_log`."""

    def __init__(self, path: str, data: bytes) -> None:
        self._data = data
        self._section = re.compile(_SECTION) if path.endswith(".md") else None
        self.can_cut = _can_cut(path, data)

    def end_of_block(self, position: int) -> int:
        """Where the block that holds the byte at `position` ends."""
        if not self.can_cut:
            return len(self._data)
        if self._section:
            found = self._section.search(self._data, position)
            return found.end() if found else len(self._data)
        return self._data.find(b"\n" + RECORD_LINE, position) + 1 or len(self._data)

    def blocks(self, at_least: int = 1) -> Iterator[bytes]:
        """Each block in turn, or runs of blocks of `at_least` so many bytes."""
        start = 0
        while start < len(self._data):
            end = self.end_of_block(start + at_least - 1)
            yield self._data[start:end]
            start = end


def is_plain_log(path: str, start: bytes) -> bool:
    """Whether a file that starts so is UTF-8 JSON Lines, which can be read from any line and appended to."""
    return path.endswith(".jsonl") and is_appendable(start[:HEAD_BYTES])


def _can_cut(path: str, data: bytes) -> bool:
    if path.endswith(".md"):
        # Git cuts a conflict anywhere, so only the whole file makes sense of one.
        return b"\n<<<<<<<" not in data and not data.startswith(b"<<<<<<<")
    if path.endswith(".json"):
        has_a_task_a_line = data.count(b"\n") == data.count(b'},\n{"') + 3
        return has_a_task_a_line and data.startswith(b'[\n{"') and data.endswith(b"}\n]\n")
    return is_plain_log(path, data)


def parse(path: str, data: bytes) -> Contents:
    if path.endswith(".md"):
        from goldenfish.store import decision_log  # it is long, and a recall seldom needs it

        return decision_log.parse(path, data)
    contents = Contents(path=path)
    home = path.removeprefix(PRIVATE)
    kind = "turn" if home.startswith(PAGES) else _KIND_BY_FILE.get(home)
    for line in read_lines(io.BytesIO(data)):
        if line.problem:
            raw = b"" if line.problem == CONFLICT else line.raw
            contents.unread.append(Unread(line=line.number, problem=line.problem, raw=raw))
        elif kind == "task" and isinstance(line.value, dict) and list(line.value) == ["tasks"]:
            tasks = line.value["tasks"]  # as `fish backlog --json` prints them
            for task in tasks if isinstance(tasks, list) else [tasks]:
                contents.take(task, kind, line.number, orjson.dumps(task))
        else:
            contents.take(line.value, kind, line.number, line.raw)
    return contents


def render(contents: Contents) -> bytes:
    if contents.path.endswith(".md"):
        from goldenfish.store import decision_log  # it is long, and a recall seldom needs it

        return decision_log.render(contents)
    is_backlog = contents.path.endswith(".json")
    revisions = _current_tasks(contents.revisions) if is_backlog else distinct(contents.revisions)
    lines = [revision.raw or revision.as_line() for revision in revisions]
    for unread in contents.unread:
        if unread.raw:
            lines.insert(max(0, unread.line - 1 - is_backlog), unread.raw)
    if not is_backlog:
        return b"".join(line + b"\n" for line in lines)
    return b"[\n" + b",\n".join(line.removesuffix(b",") for line in lines) + (b"\n]\n" if lines else b"]\n")


def _current_tasks(revisions: list[Revision]) -> list[Revision]:
    """The backlog keeps no history: a head's `prev` is all that a merge needs."""
    return [head for group in by_id(revisions).values() for head in heads(group)]


# Changing a file while parsing as little of it, at one time, as will do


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
    contents = parse(path, data)
    contents.revisions += revisions
    return render(contents)


def _places_of(id: str, path: str, blocks: list[bytes]) -> list[int]:
    needle = id.encode()
    mentions = [place for place, block in enumerate(blocks) if needle in block]
    return [place for place in mentions if any(each.id == id for each in parse(path, blocks[place]).revisions)]


def with_edited(path: str, data: bytes, edit: Callable[[Contents], bool]) -> bytes:
    """The file after `edit`, which changes contents in place and says whether it did. It gets a log in parts."""
    parts = []
    for part in _parts(path, data):
        contents = parse(path, part)
        parts.append(render(contents) if edit(contents) else part)
    return b"".join(parts)


def revisions_in(path: str, data: bytes) -> Iterator[Revision]:
    for part in _parts(path, data):
        yield from parse(path, part).revisions


def _parts(path: str, data: bytes) -> Iterator[bytes]:
    return Cutter(path, data).blocks(at_least=MEGABYTE) if path.endswith(".jsonl") else iter([data])


# The one merge, which serves the merge driver, folding and `doctor --fix`


def merge(ours: Contents, theirs: Contents, base: Contents | None = None) -> Contents:
    """Every revision of both sides, less those in `base` that one side has deleted, by hand or by a revert."""
    base = base or Contents(path=ours.path)
    known = {unread.raw for unread in (*ours.unread, *base.unread)}
    return Contents(
        path=ours.path,
        revisions=_without_erased(_merged_revisions(ours, theirs, base)),
        unread=[*ours.unread, *(unread for unread in theirs.unread if unread.raw not in known)],
        preamble=_merged_preamble(ours.preamble, theirs.preamble, base.preamble),
        asides=_merged_asides(ours, theirs, base),
    )


def _merged_revisions(ours: Contents, theirs: Contents, base: Contents) -> list[Revision]:
    before, left, right = ({each.key for each in side.revisions} for side in (base, ours, theirs))
    deleted = before - (left & right)
    revisions = distinct([*ours.revisions, *theirs.revisions])
    # What a surviving revision was built on stays, as its history.
    deleted -= {(each.id, sum) for each in revisions if each.key not in deleted for sum in each.prev}
    return [each for each in revisions if each.key not in deleted]


def _without_erased(revisions: list[Revision]) -> list[Revision]:
    erased = {revision.id for revision in revisions if isinstance(revision.record, Tombstone)}
    return [each for each in revisions if each.id not in erased or isinstance(each.record, Tombstone)]


def _merged_preamble(ours: bytes, theirs: bytes, base: bytes) -> bytes:
    if ours == base:
        return theirs or ours
    known = {*ours.split(b"\n"), *base.split(b"\n")}
    return b"\n".join([ours, *(line for line in theirs.split(b"\n") if line not in known)])


def _merged_asides(ours: Contents, theirs: Contents, base: Contents) -> list[tuple[str, bytes]]:
    before, left, right = ({text for _, text in side.asides} for side in (base, ours, theirs))
    kept = [(id, text) for id, text in ours.asides if text in right or text not in before]
    return kept + [(id, text) for id, text in theirs.asides if text not in left and text not in before]


def merge_files(base: str, ours: str, theirs: str, name: str | None) -> None:
    """Git's merge driver: the result replaces `ours`. Git's temporary files have no extension to go by."""
    sides = [disk.read(path) for path in (ours, theirs, base)]
    if sides[0] is None or sides[1] is None:
        raise GoldenfishError("not_found", f"cannot read {theirs if sides[0] else ours}", "Git passes %O %A %B %P.")
    start = (to_utf8(sides[0]).lstrip() or to_utf8(sides[1]).lstrip())[:1]
    guess = {b"[": FILES["task"], b"{": FILES["fact"]}.get(start, FILES["decision"])
    path = next((known for known in FILES.values() if name and name.endswith(known)), guess)
    disk.replace(ours, render(merge(*(parse(path, side or b"") for side in sides))))
