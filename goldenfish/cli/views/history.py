"""How `why` and `log` print for a person."""

import posixpath
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from goldenfish.cli.output import Line, advice
from goldenfish.cli.views.records import heading, notes_on
from goldenfish.core.records.time import local_day, local_minute
from goldenfish.core.text.fitting import one_line
from goldenfish.core.text.globs import is_glob

if TYPE_CHECKING:
    from goldenfish.protocol.history.log import Log
    from goldenfish.protocol.history.why import Why
    from goldenfish.protocol.hits import Hit

_STYLES = {"session": "cyan", "commit": "yellow", "record": "magenta"}
_SPEAKERS = {"user": "asked", "assistant": "said", "tool": "ran"}
_MOST_FILES = 3


def why(result: "Why") -> Iterator[Line]:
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
            yield _heading(first, result.lines.get(first.id, []))
            yield from _indented("" if first.passage == first.title else first.passage)
    if not result.hits:
        yield [(f"No commit, session or record tells of {one_line(result.path)}.", "dim")]
    more = f"{result.more} more were left out: raise -n, or see `fish log --file PATH`. " if result.more else ""
    around = "`fish show ID --around 3` reads on." if any(hit.kind == "turn" for hit in result.hits) else ""
    if more or around:
        yield []
        yield advice(f"{more}{around}".strip())


def _heading(hit: "Hit", lines: list[int]) -> Line:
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


def log(result: "Log") -> Iterator[Line]:
    for day, events in groupby(result.events, lambda event: local_day(event.at)):
        yield [(day, "bold")]
        for event in events:
            names = list(dict.fromkeys(each if is_glob(each) else posixpath.basename(each) for each in event.files))
            more = f" +{len(names) - _MOST_FILES}" if names[_MOST_FILES:] else ""
            yield [
                (f"  {local_minute(event.at)[11:]}  {event.commit[:12] if event.commit else event.id}  ", "dim"),
                (f"{event.record.kind if event.type == 'record' else event.type:9}", _STYLES[event.type]),
                (event.title, ""),
                (f"  ({one_line(', '.join(names[:_MOST_FILES]))}{more})" if names else "", "dim"),
            ]
    if result.has_more:
        yield advice("There is more: raise -n, or give --since or --until.")
    elif not result.events:
        yield advice("No session, commit or record is known of that.")
