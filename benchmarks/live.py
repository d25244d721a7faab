"""What the live store costs a command, and how much 50 agents get through. It needs redis-server or valkey-server.

Times are multiples of `python -c pass` measured between the same calls. The server is on loopback, writes every change
to disk, and holds encrypted values.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks.following import Words
from goldenfish import Memory
from tests.live.servers import DURABLE, Server, Servers

_FISH = str(Path(sys.executable).with_name("goldenfish"))
# A difference between two times needs more rounds than a time does.
_ROUNDS, _MANY_ROUNDS = 41, 161
_OWN_RECORDS, _LESSONS, _NOTES, _TASKS = 10_000, 1000, 50, 200
_AGENTS, _CALLS_AN_AGENT = 50, 7


def measure() -> Iterator[tuple[str, float]]:
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as name, Servers(Path(name, "servers")) as servers:
        try:
            os.environ["GOLDENFISH_LIVE_KEY"] = os.urandom(32).hex()
            yield from _commands(Path(name, "commands"), servers.start(*DURABLE))
            yield from _crowd(Path(name, "crowd"), servers.start(*DURABLE))
        finally:
            os.environ.clear()
            os.environ.update(before)


def _project(folder: Path, records: list[dict[str, str]], agent: str) -> Memory:
    """A store with these records, which the live store has not been told of."""
    url = os.environ.pop("GOLDENFISH_LIVE", "")
    folder.mkdir(parents=True)
    # One live project serves one repository, so each store is in a clone of the same one.
    for command in (["init", "-q"], ["remote", "add", "origin", "https://example.com/shop.git"]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    memory = Memory.init(folder, agent=agent)
    (folder / ".memory/config.toml").write_text('format = 1\n[live]\nmax_age = "1h"\n')
    memory.import_file(_written(folder, records))
    os.environ["GOLDENFISH_LIVE"] = url
    return memory


def _written(folder: Path, records: list[dict[str, str]]) -> Path:
    (path := folder / "records.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def _tasks(count: int) -> list[dict[str, str]]:
    return [{"kind": "task", "id": f"task{number}", "title": f"Task {number}"} for number in range(count)]


def _commands(folder: Path, server: Server) -> Iterator[tuple[str, float]]:
    words, ours = Words(), folder / "ours"
    os.environ["GOLDENFISH_LIVE"] = server.url()
    facts = [{"kind": "fact", "text": words(30)} for _ in range(_OWN_RECORDS + _LESSONS)]
    memory, other = (
        _project(ours, facts[_LESSONS:] + _tasks(_TASKS), "default"),
        _project(folder / "theirs", _tasks(1), "other"),
    )
    other.import_file(_written(folder, facts[:_LESSONS]))
    for _ in range(_NOTES):
        other.notes.add(words(15), shared=True)
    memory.live.sync()

    def run(*command: str, **environment: str) -> float:
        started = time.perf_counter()
        subprocess.run(command, cwd=ours, env=os.environ | environment, capture_output=True, check=True)
        return time.perf_counter() - started

    def units(call: Callable[[int], float], rounds: int = _ROUNDS) -> float:
        call(rounds)
        pairs = [(call(number), run(sys.executable, "-c", "pass")) for number in range(rounds)]
        return median(taken for taken, _ in pairs) / median(unit for _, unit in pairs)

    def recall(number: int) -> float:
        """The two take turns to go first."""
        query, urls = words(5), [server.url(), ""][:: 1 if number % 2 else -1]
        taken = {url: run(_FISH, "recall", query, GOLDENFISH_LIVE=url) for url in urls}
        return taken[server.url()] - taken[""]

    def take(_: int, **environment: str) -> float:
        taken = run(_FISH, "task", "next", "--take", **environment)
        run(_FISH, "task", "done", **environment)
        return taken

    yield (
        f"What a fresh cache of {_LESSONS:,} lessons and {_NOTES} notes adds to `recall`",
        units(recall, _MANY_ROUNDS),
    )
    yield "`task next --take`", units(take)
    yield "The same with no live store", units(lambda number: take(number, GOLDENFISH_LIVE=""))


def _crowd(folder: Path, server: Server) -> Iterator[tuple[str, float]]:
    """Each agent has a store of its own. They call in turn, through as many processes as there are cores."""
    os.environ["GOLDENFISH_LIVE"] = server.url()
    names = [f"agent{number}" for number in range(_AGENTS)]
    for name in names:
        _project(folder / name, _tasks(_AGENTS * _CALLS_AN_AGENT), name)
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for label, work in (("Takes", _take), ("Shared notes", _add_note)):
            calls = range(_AGENTS * _CALLS_AN_AGENT)
            started = time.perf_counter()
            list(pool.map(work, [folder / names[number % _AGENTS] for number in calls], calls))
            yield f"{label} a second, from {_AGENTS} agents", len(calls) / (time.perf_counter() - started)
    used = sum(server.client.memory_usage(key, samples=0) or 0 for key in server.names())
    yield f"The server's memory an agent, each with {_CALLS_AN_AGENT} tasks and a note, KB", used / _AGENTS / 1024


def _take(project: Path, number: int) -> None:
    Memory.open(project, agent=project.name).tasks.take(f"task{number}")


def _add_note(project: Path, number: int) -> None:
    text = f"Staging database {number} is being restored until noon"
    Memory.open(project, agent=project.name).notes.add(text, shared=True, tags=["ops"])
