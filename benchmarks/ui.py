"""How long `fish ui` takes on a large store, from a key to the rows on the screen, in milliseconds.

Run alone as `python -m benchmarks.ui DATA [SIZE]`.
"""

import asyncio
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from textual import events

from benchmarks.quality import write_jsonl
from benchmarks.sets import jira_comments, jira_issues
from goldenfish import Memory
from goldenfish.ui import tabs
from goldenfish.ui.app import MemoryApp
from goldenfish.ui.tabs import Search
from goldenfish.ui.widgets import PAGE

_QUERIES = (
    "namenode fails to start",
    "queue messages lost after broker restart",
    "how to configure failover transport",
)
_TABS = ("Layers", "Inbox", "Attention", "Hints")
_GLANCE_SECONDS = 0.002

Clock = Callable[[], float]


def measure(data: Path, size: int, clock: Clock = time.perf_counter) -> Iterator[tuple[str, float]]:
    """On a machine that is busy with other work, pass `time.process_time` as the clock."""
    with tempfile.TemporaryDirectory() as folder:
        memory = Memory.init(folder)
        records = (jira_issues(data) + jira_comments(data))[:size]
        memory.import_file(write_jsonl(Path(folder, "records.jsonl"), records))
        del records
        memory.tasks.add("Find why the broker loses queue messages")
        yield from measure_store(memory, clock)


def measure_store(memory: Memory, clock: Clock) -> list[tuple[str, float]]:
    memory.change_token()  # this brings the index up to date
    figures = [*asyncio.run(_session(memory, clock)), *_searches_alone(memory, clock)]
    return [(f"{name}, ms", seconds * 1000) for name, seconds in figures]


def _searches_alone(memory: Memory, clock: Clock) -> list[tuple[str, float]]:
    times = []
    for typed in (query[:end] for query in _QUERIES for end in range(1, len(query) + 1)):
        started = clock()
        tabs.search(memory, PAGE, Search(typed))
        times.append(clock() - started)
    return [("`ui`: the search alone, median", median(times)), ("`ui`: the search alone, slowest", max(times))]


async def _session(memory: Memory, clock: Clock) -> list[tuple[str, float]]:
    app, started = MemoryApp(memory), clock()
    async with app.run_test(size=(80, 24)):
        await _until_drawn(app)
        figures = [("`ui`: the first screen, once Python has loaded it", clock() - started)]
        keystrokes = []
        for query in _QUERIES:
            keystrokes += [await _timed_key(app, letter, clock) for letter in query]
            await _timed_key(app, "ctrl+u", clock)
        keystrokes.sort()
        figures += [
            ("`ui`: from a key to its rows drawn, median", median(keystrokes)),
            ("`ui`: from a key to its rows drawn, 95th percentile", keystrokes[len(keystrokes) * 95 // 100]),
            ("`ui`: from a key to its rows drawn, slowest", keystrokes[-1]),
        ]
        figures += [(f"`ui`: opening the {tab} tab", await _timed_key(app, "tab", clock)) for tab in _TABS]
        started = clock()
        memory.change_token()
        return [*figures, ("`ui`: each second's look for changes", clock() - started)]


async def _timed_key(app: MemoryApp, key: str, clock: Clock) -> float:
    """The pilot's own `press` sleeps between keys, so the key is posted as the terminal's driver would post it."""
    before, started = (app.main.line.value, app.main.pane), clock()
    app.post_message(events.Key("space" if key == " " else key, key if len(key) == 1 else None))
    while (app.main.line.value, app.main.pane) == before or app.main.wanted.words != app.main.line.value:
        await asyncio.sleep(_GLANCE_SECONDS)
    await _until_drawn(app)
    return clock() - started


async def _until_drawn(app: MemoryApp) -> None:
    while app.main.pane.is_behind:
        await asyncio.sleep(_GLANCE_SECONDS)
    drawn = asyncio.Event()
    app.main.pane.call_after_refresh(drawn.set)
    await drawn.wait()


if __name__ == "__main__":
    for name, figure in measure(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 100_000):
        print(f"{name}: {figure:.0f}")
