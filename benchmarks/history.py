"""What `why` and `log` cost on the largest lived-in project, in starts of Python."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.agent_runs import runs_by_project
from benchmarks.following import FISH, run, units
from benchmarks.lived_in import build
from goldenfish import Memory

_ROUNDS = 10


def measure(data: Path) -> Iterator[tuple[str, float]]:
    name, runs = max(runs_by_project(data).items(), key=lambda pair: len(pair[1]))
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, HOME=home):
        folder = Path(home, "project").resolve()
        build(data / "lived-in" / name.rpartition("/")[2], runs, folder)
        yield from figures(folder)


def figures(folder: Path) -> Iterator[tuple[str, float]]:
    """The files are those that were changed most often, and so have the most to tell."""
    changed = Counter(file for event in Memory.open(folder).log(limit=10_000).events for file in event.files)
    files = [file for file, _ in changed.most_common() if (folder / file).is_file()]
    yield "`why PATH:LINE`", units(folder, lambda at: run(folder, FISH, "why", f"{files[at]}:1"), _ROUNDS)
    yield "`why PATH`", units(folder, lambda at: run(folder, FISH, "why", files[at]), _ROUNDS)
    yield "`log`", units(folder, lambda _: run(folder, FISH, "log"), _ROUNDS)
    yield "`log --file PATH`", units(folder, lambda at: run(folder, FISH, "log", "--file", files[at]), _ROUNDS)
