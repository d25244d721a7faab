"""The three file formats: a JSONL log, the backlog and the decision log. A file's name says which it is."""

import io

import orjson

from goldenfish.records.kinds import FILES, PAGES, SHORT_SUMMARIES
from goldenfish.records.revisions import Revision, by_id, distinct, heads
from goldenfish.store.contents import Contents, Unread
from goldenfish.store.state import PRIVATE
from goldenfish.text.jsonl import CONFLICT, read_lines

# A hand-written line need not repeat what its file's name says.
_KIND_BY_FILE = {path: kind for kind, path in FILES.items() if kind != "tombstone"} | {SHORT_SUMMARIES: "summary"}


def parse(path: str, data: bytes) -> Contents:
    if path.endswith(".md"):
        from goldenfish.store.decision_log import reading

        return reading.parse(path, data)
    contents = Contents(path=path)
    home = path.removeprefix(PRIVATE)
    kind = "turn" if home.startswith(PAGES) else _KIND_BY_FILE.get(home)
    for line in read_lines(io.BytesIO(data)):
        if line.problem:
            raw = b"" if line.problem == CONFLICT else line.raw
            contents.unread.append(Unread(line=line.number, problem=line.problem, raw=raw))
        elif kind == "task" and isinstance(line.value, dict) and list(line.value) == ["tasks"]:
            for task in _as_list(line.value["tasks"]):  # as `fish backlog --json` prints them
                contents.take(task, kind, line.number, orjson.dumps(task))
        else:
            contents.take(line.value, kind, line.number, line.raw)
    return contents


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def render(contents: Contents) -> bytes:
    if contents.path.endswith(".md"):
        from goldenfish.store.decision_log import writing

        return writing.render(contents)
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
