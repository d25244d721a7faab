"""What `import` costs on real Claude Code transcripts, in CPU time, with its child processes', and in disk."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.agent_runs import runs_by_project

_FISH = str(Path(sys.executable).with_name("goldenfish"))
_ROUNDS = 3
_MEGABYTE = 1_000_000


class _Cost(NamedTuple):
    seconds: float
    size: int


def measure(data: Path, against: str | None = None) -> Iterator[tuple[str, float]]:
    """Import every transcript into a new store. `against` is another version's `goldenfish`, which takes turns."""
    with tempfile.TemporaryDirectory() as folder:
        transcripts = Path(folder, "transcripts")
        megabytes = _write_transcripts(data, transcripts) / _MEGABYTE
        sessions = len(os.listdir(transcripts))
        programs = [_FISH, against] if against else [_FISH]
        rounds = [[_cost(program, transcripts) for program in programs] for _ in range(_ROUNDS)]
    yield "Transcripts imported, MB", megabytes
    yield "Importing them, in seconds of CPU time", median(costs[0].seconds for costs in rounds)
    yield "Disk a session, with its index, KB", rounds[0][0].size / sessions / 1000
    if against:
        yield "CPU time, as a percentage of the other version's", median(100 * a.seconds / b.seconds for a, b in rounds)
        yield "Disk, as a percentage of the other version's", median(100 * a.size / b.size for a, b in rounds)


def _write_transcripts(data: Path, folder: Path) -> int:
    """Write every session as Claude Code would have, and return the number of bytes."""
    folder.mkdir()
    paths = {run.write_transcript(folder) for runs in runs_by_project(data).values() for run in runs}
    return sum(path.stat().st_size for path in paths)


def _cost(program: str, transcripts: Path) -> _Cost:
    with tempfile.TemporaryDirectory() as project:
        subprocess.run(["git", "init", "-qb", "main"], cwd=project, check=True)
        subprocess.run([program, "init"], cwd=project, capture_output=True, check=True)
        empty, before = _size(project), os.times()
        subprocess.run([program, "import", transcripts], cwd=project, capture_output=True, check=True)
        after = os.times()
        subprocess.run([program, "recall", "test"], cwd=project, capture_output=True, check=True)  # for the index
        size = _size(project) - empty
    return _Cost(after.children_user + after.children_system - before.children_user - before.children_system, size)


def _size(folder: str) -> int:
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


if __name__ == "__main__":
    for label, value in measure(Path(sys.argv[1]), *sys.argv[2:3]):
        print(f"{value:6.1f}  {label}")
