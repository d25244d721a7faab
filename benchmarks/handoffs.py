"""What the next session is told of real sessions that were cut part-way, through the hooks of the installed program."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks.agent_runs import Run, runs_by_project
from goldenfish import Memory
from goldenfish.store import disk
from goldenfish.store.places import Places
from goldenfish.store.state import SPOOL

_FISH = str(Path(sys.executable).with_name("goldenfish"))
_CUT = 0.6
# A brief holds a request if it has this share of the longer words at the request's start.
_REQUEST_START, _SHARE_OF_WORDS, _LONG_WORD = 120, 0.8, r"\w{4,}"
_ENOUGH_FILES = 10
_QUERY_LENGTH = 300
# A file that more sessions edit than both of these, such as a changelog, ties no two of them together.
_COMMON_SHARE, _COMMON_COUNT = 0.15, 3
_SPOOL_SECONDS = 120


def measure(data: Path, every: int = 1) -> Iterator[tuple[str, int, float]]:
    """Yield what was checked, on how many sessions, and the share. `every` thins out the sessions that are cut."""
    projects = runs_by_project(data)
    cut = [run.first_part(_CUT) for runs in projects.values() for run in runs][::every]
    briefs = [(run, brief_after(run)) for run in cut if run.requests() or run.edited_files()]
    outcomes = {
        "The next brief holds the last request": [
            _holds(brief, run.requests()[-1]) for run, brief in briefs if run.requests()
        ],
        "It names the edited files": [_names(brief, run.edited_files()) for run, brief in briefs if run.edited_files()],
        "Earlier work on the same files is the first hit": [
            outcome for runs in projects.values() for outcome in _earlier_work(runs)
        ],
    }
    for name, each in outcomes.items():
        yield name, len(each), mean(each)


def brief_after(run: Run) -> str:
    """Play a session's start and end in a new project, and give the brief of the session after it."""
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project").resolve()
        project.mkdir()
        Memory.init(project)
        _hook(project, "SessionStart", run.session)
        run.moved_to(project).write_transcript(project.parent)
        _hook(project, "SessionEnd", run.session)
        answer = _hook(project, "SessionStart", "next")
        _wait_for_spool(project)
    return json.loads(answer)["hookSpecificOutput"]["additionalContext"] if answer else ""


def _hook(project: Path, event: str, session: str) -> str:
    place = {"cwd": str(project), "transcript_path": str(project.parent / f"{session}.jsonl")}
    payload = json.dumps({"hook_event_name": event, "session_id": session, **place})
    command = [_FISH, "hook", "claude-code"]
    return subprocess.run(command, cwd=project, input=payload, capture_output=True, encoding="utf-8", check=True).stdout


def _wait_for_spool(project: Path) -> None:
    """A process that a hook left behind empties the spool, and holds its lock until it exits."""
    spool, deadline = Path(Places(str(project / ".memory"), os.environ).path(SPOOL)), time.monotonic() + _SPOOL_SECONDS
    while any(spool.glob("*.json")) and time.monotonic() < deadline:
        time.sleep(0.02)
    with disk.locked(str(spool), folder=True, timeout=_SPOOL_SECONDS):
        pass


def _holds(brief: str, request: str) -> bool:
    words = set(re.findall(_LONG_WORD, request[:_REQUEST_START].lower()))
    return sum(word in brief.lower() for word in words) >= _SHARE_OF_WORDS * len(words)


def _names(brief: str, files: list[str]) -> bool:
    names = {Path(file).name for file in files}
    return sum(name in brief for name in names) >= min(len(names), _ENOUGH_FILES)


def _earlier_work(runs: list[Run]) -> Iterator[bool]:
    """Store a project's first sessions, and ask with each later one that goes on to edit a file of theirs."""
    editors = Counter(file for run in runs for file in run.edited_files())
    most = max(_COMMON_COUNT, _COMMON_SHARE * len(runs))
    files = {run.session: {file for file in run.edited_files() if editors[file] <= most} for run in runs}
    stored, later = runs[: int(len(runs) * _CUT)], runs[int(len(runs) * _CUT) :]
    with tempfile.TemporaryDirectory() as folder:
        memory = Memory.init(folder)
        for run in stored:
            memory.import_file(run.write_transcript(Path(folder)))
        for run in later:
            related = {earlier.session for earlier in stored if files[earlier.session] & files[run.session]}
            if related and run.requests():
                hits = memory.recall(run.requests()[0][:_QUERY_LENGTH]).hits
                sessions = (getattr(hit.record, "session", None) for hit in hits)
                yield next(filter(None, sessions), None) in related


if __name__ == "__main__":
    for label, count, share in measure(Path(sys.argv[1])):
        print(f"{share:6.3f}  of {count:3}  {label}")
