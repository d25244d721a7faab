"""What hooks cost in a long session, as multiples of `python -c pass` measured between the same calls."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from goldenfish import Memory
from goldenfish.store.places import Places
from goldenfish.store.state import SPOOL

_FISH = str(Path(sys.executable).with_name("goldenfish"))
_ROUNDS = 21
_SESSIONS = 7
_CALLS, _CALLS_A_TURN = 1000, 50
_FIXES, _ANCHORS = 500, 200
_OUTPUT = "".join(f"tests/test_part{number}.py::test_case_{number} PASSED\n" for number in range(40))


class Project:
    """A repository whose store has fixes, anchored facts and a rule with a glob, so that a hook has to decide."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder, "project")
        (self.folder / "src").mkdir(parents=True)
        (self.folder / "src" / "plain.py").write_text("pass\n")
        subprocess.run(["git", "init", "-qb", "main"], cwd=self.folder, check=True)
        fixes = [
            {"kind": "fix", "title": f"Fix {n}", "error": f"KeyError: 'part{n}'", "solution": "Add it"}
            for n in range(_FIXES)
        ]
        facts = [{"kind": "fact", "text": f"Part {n} is old", "files": [f"src/part{n}.py"]} for n in range(_ANCHORS)]
        rule = {"kind": "fact", "text": "Queries name their columns", "files": ["db/**/*.sql"]}
        records = Path(folder, "records.jsonl")
        records.write_text("".join(json.dumps(record) + "\n" for record in (*fixes, *facts, rule)))
        Memory.init(self.folder).import_file(records)

    def run(self, *command: str, feed: str = "") -> float:
        started = time.perf_counter()
        subprocess.run(command, cwd=self.folder, input=feed.encode(), capture_output=True, check=True)
        return time.perf_counter() - started

    def unit(self) -> float:
        return self.run(sys.executable, "-c", "pass")

    def units(self, call: Callable[[], float]) -> float:
        call()
        pairs = [(call(), self.unit()) for _ in range(_ROUNDS)]
        return median(ours for ours, _ in pairs) / median(unit for _, unit in pairs)

    def transcript(self, session: str) -> Path:
        return self.folder.parent / f"{session}.jsonl"

    def hook(self, event: str, session: str = "quiet", **fields: object) -> float:
        place = {"cwd": str(self.folder), "transcript_path": str(self.transcript(session))}
        payload = {"hook_event_name": event, "session_id": session, **place, **fields}
        return self.run(_FISH, "hook", "claude-code", feed=json.dumps(payload))

    def command_hook(self, line: str) -> float:
        return self.hook(
            "PostToolUse", tool_name="Bash", tool_input={"command": line}, tool_response={"stdout": _OUTPUT}
        )

    def make_calls(self, session: str, numbers: range) -> None:
        with self.transcript(session).open("a") as file:
            for number in numbers:
                call = {"type": "tool_use", "id": number, "name": "Bash", "input": {"command": f"pytest -k {number}"}}
                result = {"type": "tool_result", "tool_use_id": number, "content": _OUTPUT}
                for role, block in (("assistant", call), ("user", result)):
                    entry = {"type": role, "uuid": f"{role}{number}", "sessionId": session}
                    file.write(json.dumps({**entry, "message": {"role": role, "content": [block]}}) + "\n")

    def wait_for_spool(self) -> None:
        spool = Path(Places(str(self.folder / ".memory"), os.environ).path(SPOOL))
        while any(spool.glob("*.json")):
            time.sleep(0.05)
        time.sleep(0.1)  # for the process that emptied it to exit


def measure() -> Iterator[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder)
        read = {"file_path": str(project.folder / "src" / "plain.py")}
        listing = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
        calls: dict[str, Callable[[], float]] = {
            "Quiet hook after a command": lambda: project.command_hook("pytest -q"),
            "Quiet hook after a piped command": lambda: project.command_hook("pytest -q 2>&1 | tail -40"),
            "Quiet hook after reading a file": lambda: project.hook("PostToolUse", tool_name="Read", tool_input=read),
            "MCP server, from its start to its list of tools": lambda: project.run(_FISH, "mcp", feed=listing),
        }
        for name, call in calls.items():
            yield name, project.units(call)
        yield from _long_sessions(project)


def _long_sessions(project: Project) -> Iterator[tuple[str, float]]:
    turn_ends, ends, lone_ends = [], [], []
    for number in range(_SESSIONS):
        session, unpaged = f"paged{number}", f"unpaged{number}"
        for start in range(0, _CALLS, _CALLS_A_TURN):
            project.make_calls(session, range(start, start + _CALLS_A_TURN))
            turn_ends.append(project.hook("Stop", session) / project.unit())
        ends.append(project.hook("SessionEnd", session) / project.unit())
        project.make_calls(unpaged, range(_CALLS))
        unit = project.unit()  # before the hook, whose own process then goes on working
        lone_ends.append(project.hook("SessionEnd", unpaged) / unit)
        project.wait_for_spool()
    yield f"Hook at the end of a turn of {_CALLS_A_TURN} calls", median(turn_ends)
    yield f"End hook after {_CALLS:,} calls", median(ends)
    yield "The same, with dialogue left for another process to store", median(lone_ends)


if __name__ == "__main__":
    for label, value in measure():
        print(f"{value:6.1f}  {label}")
