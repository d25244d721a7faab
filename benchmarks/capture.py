"""What the hooks learn, ask and say when real sessions are replayed through them in order, a project at a time.

There are tens of thousands of events, so the hook's own `main` is called in this process.
"""

import io
import json
import os
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

from benchmarks.agent_runs import Run, runs_by_project
from benchmarks.sets import Json
from goldenfish import Memory
from goldenfish.agents.hooks import entry
from goldenfish.commands.review import Proposed
from goldenfish.core.text.fitting import count_tokens
from goldenfish.formats.harnesses.outcomes import Run as Outcome
from goldenfish.formats.harnesses.steps import Command
from goldenfish.store import disk
from goldenfish.store.places import Places
from goldenfish.store.state import SPOOL

# Whether each sure proposal would help a later session, by its `ref`. These are model-labelled.
_LABELS = Path(__file__).with_name("capture_labels.json")
_CALLS_TO_FOLLOW_A_HINT = 8
_SPOOL_SECONDS = 120


class _Replay:
    def __init__(self, folder: Path) -> None:
        self.project = folder / "project"
        self.project.mkdir()
        self.memory = Memory.init(self.project)
        self.counts: Counter[str] = Counter()
        self._failures_met: set[str] = set()

    def play(self, run: Run) -> None:
        run = run.moved_to(self.project)
        self._session, self._transcript = run.session, self.project.parent / f"{run.session}.jsonl"
        self._met_now: set[str] = set()
        self._hints: list[tuple[int, str]] = []
        self._commands: list[str] = []
        self._send("SessionStart")
        calls: dict[str, Json] = {}
        with self._transcript.open("w", encoding="utf-8", buffering=1) as transcript:
            for message, line in zip(run.messages, run.transcript_lines(), strict=True):
                is_request = message["role"] == "user" and any(each["type"] == "text" for each in message["content"])
                if is_request and calls:
                    self._send("Stop")
                    calls.clear()
                transcript.write(line)
                for block in message["content"]:
                    if block["type"] == "tool_use":
                        calls[block["id"]] = block
                    elif block["type"] == "tool_result" and block["tool_use_id"] in calls:
                        self._call(calls[block["tool_use_id"]], block)
        self._send("SessionEnd")
        self._wait_for_spool()
        self._failures_met |= self._met_now
        self.counts["hints"] += len(self._hints)
        self.counts["followed"] += sum(self._was_followed(*hint) for hint in self._hints)

    def _wait_for_spool(self) -> None:
        """A process that a hook left behind empties the spool, and holds its lock until it exits."""
        spool = Path(Places(self.memory.path, os.environ).path(SPOOL))
        while any(spool.glob("*.json")):
            time.sleep(0.05)
        with disk.locked(str(spool), folder=True, timeout=_SPOOL_SECONDS):
            pass

    def _call(self, call: Json, result: Json) -> None:
        tool, output = {"tool_name": call["name"], "tool_input": call["input"]}, result["content"]
        said = self._send("PreToolUse", **tool) if call["name"] == "Bash" else ""
        if result.get("is_error"):
            after = self._send("PostToolUseFailure", **tool, error=output) if call["name"] == "Bash" else ""
        else:
            after = self._send("PostToolUse", **tool, tool_response={"stdout": output})
        self.counts["tokens"] += count_tokens(said) + count_tokens(after)
        self.counts["requests"] += "learn fix" in after and "--from" in after
        if call["name"] == "Bash":
            step = Command("Bash", None, call["input"].get("command", ""))
            step.output, step.passed = output, not result.get("is_error")
            self._note_command(Outcome(step), after)

    def _note_command(self, outcome: Outcome, said: str) -> None:
        self._commands.append(outcome.step.text)
        if solution := re.search(r"Solution: (.*)", said):
            self._hints.append((len(self._commands), solution[1]))
        if outcome.error and outcome.failure_key not in self._met_now:
            self._met_now.add(outcome.failure_key)
            if outcome.failure_key in self._failures_met:
                for name in ("recurring",) if outcome.is_red_green else ("recurring", "recurring, not red-green"):
                    self.counts[name] += 1
                    self.counts[f"{name}, hinted"] += bool(solution)

    def _was_followed(self, place: int, solution: str) -> bool:
        """The agent never saw the hint, so this says whether it found the same cure by itself."""
        first, second = [*re.findall(r"`([^`]*)`", solution), "", ""][:2]
        later = self._commands[place : place + _CALLS_TO_FOLLOW_A_HINT]
        if solution.startswith("Leave out"):
            return any(second in command and first not in command for command in later)
        wrong = second if solution.startswith(f"Run `{first}`, not") and first in second else None
        return any(first in command and not (wrong and wrong in command) for command in later)

    def _send(self, event: str, **fields: object) -> str:
        place = {"cwd": str(self.project), "transcript_path": str(self._transcript)}
        payload = json.dumps({"hook_event_name": event, "session_id": self._session, **place, **fields})
        answer = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
        with patch("sys.stdin", io.TextIOWrapper(io.BytesIO(payload.encode()))), redirect_stdout(answer):
            entry.main(["claude-code"])
        answer.seek(0)
        text = answer.read()
        return json.loads(text)["hookSpecificOutput"]["additionalContext"] if text else ""


def replay(data: Path) -> tuple[Counter[str], list[Proposed]]:
    counts: Counter[str] = Counter()
    proposals = []
    for runs in runs_by_project(data).values():
        with tempfile.TemporaryDirectory() as folder:
            project = _Replay(Path(folder).resolve())
            for run in runs:
                project.play(run)
            if faults := [problem.message for problem in project.memory.doctor().problems]:
                raise RuntimeError(f"the replay left faults: {faults}")
            counts += project.counts + Counter(sessions=len(runs))
            proposals += project.memory.review.list().proposals
    return counts, proposals


def measure(data: Path) -> Iterator[tuple[str, int, float]]:
    """Yield what was measured, on how many, and the figure."""
    yield from _figures(*replay(data))


def _figures(counts: Counter[str], proposals: list[Proposed]) -> Iterator[tuple[str, int, float]]:
    sessions, labels = counts["sessions"], json.loads(_LABELS.read_text(encoding="utf-8"))
    # A proposal that has no label yet counts against us.
    sure = [labels.get(proposal.ref, {}).get("reusable", False) for proposal in proposals if proposal.sure]
    yield "Proposals shown for review, per 100 sessions", sessions, 100 * len(proposals) / sessions
    yield "Share of the sure ones that are reusable (model-labelled)", len(sure), sum(sure) / max(1, len(sure))
    yield "Requests to write a fix, a session", sessions, counts["requests"] / sessions
    yield "Tokens injected after the brief, a session", sessions, counts["tokens"] / sessions
    for name, among in (("recurring", ""), ("recurring, not red-green", ", leaving out red-green work")):
        share = counts[f"{name}, hinted"] / max(1, counts[name])
        yield f"Share of recurring failures that got a hint{among}", counts[name], share
    followed = counts["followed"] / max(1, counts["hints"])
    yield "Share of hints whose cure the agent went on to run", counts["hints"], followed


if __name__ == "__main__":
    tally, proposed = replay(Path(sys.argv[1]))
    for each in proposed:
        print(each.ref, f"({len(each.evidence)})", each.record.headline(), getattr(each.record, "solution", ""))
    for label, count, figure in _figures(tally, proposed):
        print(f"{figure:8.3f}  of {count:3}  {label}")
