"""Whole-process times with piped output, as multiples of `python -c pass` measured between the same calls."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from benchmarks.quality import write_jsonl
from benchmarks.sets import Json, jira_comments, jira_issues
from benchmarks.traces import java_traces
from goldenfish import Memory

_ROUNDS = 21
_USAGE_ERROR = 2
_COMPARED_ROUNDS = 61
_IMPORT_ROUNDS = 5
_FISH = str(Path(sys.executable).with_name("goldenfish"))
_QUERIES = (
    "namenode fails to start",
    "queue messages lost after broker restart",
    "how to configure failover transport",
)
_ALSO = ("--also", "server crashes on startup", "--also", "connection timeout configuration")
_MANY_FILES = 2000
# A child's peak memory starts at its parent's, so a small process stands between.
_PEAK = """import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
sys.exit(status) if status else print(usage.ru_maxrss)"""

Call = Callable[[int], float]


class Project:
    """A git repository with a store, in which an agent has a task, some dialogue and a handoff."""

    def __init__(self, folder: str, records: list[Json], program: str = _FISH) -> None:
        self.program = program
        self.folder = Path(folder, "project")
        self.folder.mkdir()
        self.source = write_jsonl(Path(folder, "records.jsonl"), records)
        self.run("git", "init", "-qb", "main")
        self.commit()
        self.fish("init")
        self.memory = Memory.open(self.folder)
        self.store = Path(self.memory.path)
        self.import_megabytes = self.peak_megabytes("import", str(self.source))
        self.fish("task", "add", "Find why the broker loses queue messages", "--priority", "9")
        self.fish("task", "next", "--take")
        self.fish("turn", "add", "The consumer stops receiving after a failover.")
        self.fish("session", "save", "--done", "Reproduced it", "--next", "Read the failover transport")

    def run(self, *command: str, feed: str = "") -> float:
        started = time.perf_counter()
        self.output = subprocess.run(
            command, cwd=self.folder, input=feed.encode(), capture_output=True, check=True
        ).stdout
        return time.perf_counter() - started

    def commit(self) -> None:
        self.run("git", "add", "-A")
        author = ("-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0")
        self.run("git", *author, "commit", "-qm", "Work", "--allow-empty")

    def fish(self, *arguments: str, feed: str = "") -> float:
        return self.run(self.program, *arguments, feed=feed)

    def hook(self, event: str, number: int, **fields: str) -> float:
        payload = {"hook_event_name": event, "session_id": f"s{number}", "cwd": str(self.folder), **fields}
        return self.fish("hook", "claude-code", "--agent", "default", feed=json.dumps(payload))

    def peak_megabytes(self, *arguments: str) -> float:
        peak = subprocess.check_output([sys.executable, "-c", _PEAK, self.program, *arguments], cwd=self.folder)
        return int(peak) / (2**20 if sys.platform == "darwin" else 2**10)

    def units(self, call: Call, rounds: int = _ROUNDS) -> float:
        call(rounds)
        pairs = [(call(number), self.run(sys.executable, "-c", "pass")) for number in range(rounds)]
        return median(ours for ours, _ in pairs) / median(unit for _, unit in pairs)

    def import_anew(self) -> float:
        with tempfile.TemporaryDirectory() as folder:
            return self.fish("import", str(self.source), "--dir", str(Memory.init(folder).path))

    def import_ratio(self) -> float:
        plain = (sys.executable, str(Path(__file__).with_name("plain.py")), str(self.source))
        return median(self.import_anew() / self.run(*plain) for _ in range(_IMPORT_ROUNDS))

    def recall(self, number: int) -> float:
        return self.fish("recall", _QUERIES[number % len(_QUERIES)])


def measure(data: Path, size: int) -> Iterator[tuple[str, float]]:
    records, traces = _records_and_traces(data, size)
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder, records)
        for name, call in _everyday_calls(project, traces).items():
            yield name, project.units(call)
        yield "Peak memory of `recall`, MB", project.peak_megabytes("recall", traces[0])
        yield "Import and index, as a multiple of rank-bm25's time", project.import_ratio()
        yield "Peak memory of that import, MB", project.import_megabytes
        yield from _many_files(project)


def compare(data: Path, size: int, other_program: str) -> Iterator[tuple[str, float]]:
    """Each everyday call's time as a multiple of another version's. The two take turns, each on a store of its own."""
    records, traces = _records_and_traces(data, size)
    with tempfile.TemporaryDirectory() as here, tempfile.TemporaryDirectory() as there:
        ours, theirs = Project(here, records), Project(there, records, other_program)
        their_calls = _everyday_calls(theirs, traces)
        for name, call in _everyday_calls(ours, traces).items():
            try:
                their_calls[name](0)
            except subprocess.CalledProcessError as error:
                if error.returncode == _USAGE_ERROR:  # the other version does not have this call
                    continue
                raise
            call(0)
            yield name, median(call(number) / their_calls[name](number) for number in range(1, _COMPARED_ROUNDS + 1))


def _records_and_traces(data: Path, size: int) -> tuple[list[Json], list[str]]:
    records = (jira_issues(data) + jira_comments(data))[:size]
    found = (trace for record in records[:10_000] for trace in java_traces(record.get("error") or ""))
    return records, [trace[:4096] for trace in found if len(trace) >= 4096]


def _everyday_calls(project: Project, traces: list[str]) -> dict[str, Call]:
    def trace(number: int) -> str:
        return traces[number % len(traces)]

    def recall_after_learn(number: int) -> float:
        project.fish("learn", "fact", f"Shard {number} is rebalanced at night")
        return project.recall(number)

    return {
        "`recall`, short query": project.recall,
        "`context`": lambda _: project.fish("context"),
        "`recall` with two `--also`": lambda n: project.fish("recall", _QUERIES[n % len(_QUERIES)], *_ALSO),
        "`recall` with a 4 KB stack trace": lambda n: project.fish("recall", "-", feed=trace(n)),
        "`recall --error` with it": lambda n: project.fish("recall", "--error", "-", feed=trace(n)),
        "Start hook": lambda n: project.hook("SessionStart", n, source="startup"),
        "Failure hook": lambda n: project.hook("PostToolUseFailure", n, tool_name="Bash", error=trace(n)),
        "`learn`": lambda n: project.fish("learn", "fact", f"Broker {n} listens on port {61600 + n}"),
        "The first `recall` after a `learn`": recall_after_learn,
        "`task add`": lambda n: project.fish("task", "add", f"Check broker {n}"),
        "`turn add`": lambda n: project.fish("turn", "add", f"Broker {n} looks healthy, so the fault is elsewhere."),
    }


def _many_files(project: Project) -> Iterator[tuple[str, float]]:
    store, before = Path(project.memory.path), project.units(project.recall)
    for number in range(_MANY_FILES):
        fact = {"id": f"j{number}", "kind": "fact", "text": f"Flag {number} is set in staging"}
        write_jsonl(store / "journal" / f"20260101T000000Z-fact-j{number}.jsonl", [fact])
    yield "2,000 journal files add to `recall`", project.units(project.recall) - before
    for path in (store / "journal").glob("*.jsonl"):
        os.unlink(path)
    turns = [
        {"kind": "turn", "text": f"Step {number} of the rollout went well", "session": f"s{number}"}
        for number in range(_MANY_FILES)
    ]
    project.memory.import_file(write_jsonl(project.source, turns))
    yield "2,000 context pages add to `recall`", project.units(project.recall) - before
