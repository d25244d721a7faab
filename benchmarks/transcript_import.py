"""What `import` costs on real Claude Code transcripts, in CPU time, with that of the processes that it starts."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.agent_runs import runs_by_project

_FISH = str(Path(sys.executable).with_name("goldenfish"))
_ROUNDS = 3
_MEGABYTE = 1_000_000


def measure(data: Path, against: str | None = None) -> Iterator[tuple[str, float]]:
    """Import every transcript into a new store. `against` is another version's `goldenfish`, which takes turns."""
    with tempfile.TemporaryDirectory() as folder:
        transcripts = Path(folder, "transcripts")
        megabytes = _write_transcripts(data, transcripts) / _MEGABYTE
        programs = [_FISH, against] if against else [_FISH]
        rounds = [[_cpu_seconds(program, transcripts) for program in programs] for _ in range(_ROUNDS)]
    yield "Transcripts imported, MB", megabytes
    yield "Importing them, in seconds of CPU time", median(seconds[0] for seconds in rounds)
    if against:
        yield "The same, as a percentage of the other version's", median(100 * ours / other for ours, other in rounds)


def _write_transcripts(data: Path, folder: Path) -> int:
    """Write every session as Claude Code would have, and return the number of bytes."""
    folder.mkdir()
    paths = {run.write_transcript(folder) for runs in runs_by_project(data).values() for run in runs}
    return sum(path.stat().st_size for path in paths)


def _cpu_seconds(program: str, transcripts: Path) -> float:
    with tempfile.TemporaryDirectory() as project:
        subprocess.run(["git", "init", "-qb", "main"], cwd=project, check=True)
        subprocess.run([program, "init"], cwd=project, capture_output=True, check=True)
        before = os.times()
        subprocess.run([program, "import", transcripts], cwd=project, capture_output=True, check=True)
        after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


if __name__ == "__main__":
    for label, value in measure(Path(sys.argv[1]), *sys.argv[2:3]):
        print(f"{value:6.1f}  {label}")
