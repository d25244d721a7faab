"""How `list`, `show`, `why` and `log` print."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from goldenfish.cli.output import Line, is_terminal
from goldenfish.cli.views import advice, heading, notes_on, place
from goldenfish.commands.records import Records
from goldenfish.core.records.kinds import Record, Snapshot
from goldenfish.core.records.time import local_day, local_minute
from goldenfish.core.records.values import to_json
from goldenfish.core.text.fitting import one_line
from goldenfish.core.text.globs import is_glob
from goldenfish.protocol.gravel.handoff import Handoff, lines_of
from goldenfish.protocol.history.log import Log
from goldenfish.protocol.history.why import Why
from goldenfish.protocol.hits import Hit

# Fields that `show` leaves out, because the heading has them or only the program reads them.
_NOT_SHOWN = ("id", "kind", "title", "anchors", "bubble", "imported")
# More rows than this do not fit on a screen.
_LONG_LIST = 50
_EVENT_STYLES = {"session": "cyan", "commit": "yellow", "record": "magenta"}
_SPEAKERS = {"user": "asked", "assistant": "said", "tool": "ran"}
_MOST_FILES = 3


def listing(result: Records) -> Iterator[Line]:
    """The answer of `list`: one line for each record."""
    # A pager shows the start of a long list, and a terminal without one the end.
    narrowing = [_how_to_narrow(result)] if len(result.records) > _LONG_LIST and is_terminal() else []
    yield from narrowing
    for each in result.records:
        yield heading(each.record, notes_on(each), [(each.record.headline(), "")])
    yield from narrowing
    if not result.records:
        yield [("No records.", "dim")]


def _how_to_narrow(result: Records) -> Line:
    counts = Counter(each.kind for each in result.records).most_common()
    kinds = ", ".join(f"{kind} {count:,}" for kind, count in counts)
    ways = "Narrow it with -n 20, --kind, --since 7d, --source, --pinned or --flag, or search with `fish recall`."
    return advice(f"{len(result.records):,} records ({kinds}). {ways}", "yellow")


def whole(result: Records) -> Iterator[Line]:
    """The answer of `show`: every field of each record."""
    for number, each in enumerate(result.records):
        if number:
            yield []
        title = each.record.headline() if hasattr(each.record, "title") else ""
        yield heading(each.record, notes_on(each), [(title, "bold")])
        prose, others = fields_of(each.record)
        for name, text in prose:
            yield from _prose(name, text)
        yield from ([(f"    {one_line(name)}: {one_line(text)}", "dim")] for name, text in others)
        yield [(f"    {place(each.path, each.line, each.store)}", "dim")]


def fields_of(record: Record) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """The record's prose, and its other fields, each as its name and its text."""
    fields = {name: value for name, value in record.as_json().items() if name not in _NOT_SHOWN}
    prose = [(name, _as_prose(name, fields.pop(name))) for name in record.prose if name in fields]
    if isinstance(record, Snapshot) and fields.pop("recorded", None):
        prose += [(label.lower(), one_line(text)) for label, text in lines_of(Handoff.from_json(record.recorded))]
    return prose, [(name, as_words(value)) for name, value in fields.items()]


def _as_prose(name: str, value: object) -> str:
    # A turn's `content` may be a list of blocks, which is shown as the JSON that it is.
    if isinstance(value, list) and name != "content":
        return "\n".join(f"- {_text(item)}" for item in value)
    return _text(value)


def as_words(value: object) -> str:
    return ", ".join(map(_text, value)) if isinstance(value, list) else _text(value)


def _prose(name: str, text: str) -> Iterator[Line]:
    if "\n" not in text:
        yield [(f"    {name}: ", "cyan"), (text, "")]
        return
    yield [(f"    {name}:", "cyan")]
    for line in text.split("\n"):
        yield [(f"      {line}", "")]


def _text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value).decode()


def why(result: Why) -> Iterator[Line]:
    for number, (session, hits) in enumerate(groupby(result.hits, lambda hit: hit.session or hit.id)):
        first, *others = hits
        if number:
            yield []
        if first.kind == "turn":
            yield [("session ", "cyan"), (f"{one_line(session)[:8]}  {local_minute(first.created_at)}", "dim")]
            for hit in (first, *others):
                yield [(f"  {hit.id}  ", "dim"), (f"{_SPEAKERS.get(hit.role or '', 'said')}:", "bold")]
                yield from _indented(hit.passage)
        else:
            yield _why_heading(first, result.lines.get(first.id, []))
            yield from _indented("" if first.passage == first.title else first.passage)
    if not result.hits:
        yield [(f"No commit, session or record tells of {one_line(result.path)}.", "dim")]
    more = f"{result.more} more were left out: raise -n, or see `fish log --file PATH`. " if result.more else ""
    around = "`fish show ID --around 3` reads on." if any(hit.kind == "turn" for hit in result.hits) else ""
    if more or around:
        yield []
        yield advice(f"{more}{around}".strip())


def _why_heading(hit: Hit, lines: list[int]) -> Line:
    """The heading of a record, or of a commit with the lines that it made."""
    record = hit.record
    if not (record.ref or "").startswith("git:"):
        return heading(record, notes_on(hit), [(hit.title, "bold")])
    runs = [[line for _, line in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0])]
    made = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    notes = [*([f"{'lines' if lines[1:] else 'line'} {made}"] if lines else []), *hit.flags]
    return [
        (f"commit {(record.commit or '')[:12]}", "yellow"),
        (f"  {local_day(hit.created_at)}  {one_line(record.author or '')}  ", "dim"),
        (hit.title, "bold"),
        (f"  [{'; '.join(notes)}]" if notes else "", "yellow"),
    ]


def _indented(text: str) -> Iterator[Line]:
    return ([(f"    {line}", "")] for line in text.split("\n") if line.strip())


def log(result: Log) -> Iterator[Line]:
    for day, events in groupby(result.events, lambda event: local_day(event.at)):
        yield [(day, "bold")]
        for event in events:
            names = list(dict.fromkeys(each if is_glob(each) else posixpath.basename(each) for each in event.files))
            more = f" +{len(names) - _MOST_FILES}" if names[_MOST_FILES:] else ""
            yield [
                (f"  {local_minute(event.at)[11:]}  {event.commit[:12] if event.commit else event.id}  ", "dim"),
                (f"{event.record.kind if event.type == 'record' else event.type:9}", _EVENT_STYLES[event.type]),
                (event.title, ""),
                (f"  ({one_line(', '.join(names[:_MOST_FILES]))}{more})" if names else "", "dim"),
            ]
    if result.has_more:
        yield advice("There is more: raise -n, or give --since or --until.")
    elif not result.events:
        yield advice("No session, commit or record is known of that.")
