"""`recall --error` on the shell output of real coding sessions, through the public API and one project at a time."""

import gzip
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks.quality import store_of
from benchmarks.sets import Json
from goldenfish import Memory

_OWN_LOG = "A stored log is found, `exact`, by that same log"
_OWN_LINE = "A fix that stores one line of a log is found by the log"
_STRANGER = "A different failure gets `exact`"
_GREEN = "A successful log gets `exact`"

# A shorter headline, such as "FAIL", is not what a person would write down.
_SHORTEST_HEADLINE = 25
_HITS = 20


def measure(data: Path) -> Iterator[tuple[str, int, float]]:
    """Yield what was checked, on how many logs, and the share of which it was true: for all, then for each project."""
    with gzip.open(data / "agent-runs" / "logs.jsonl.gz", "rt", encoding="utf-8") as file:
        logs = [json.loads(line) for line in file]
    outcomes: dict[str, dict[str, list[bool]]] = {
        check: defaultdict(list) for check in (_OWN_LOG, _OWN_LINE, _STRANGER, _GREEN)
    }
    for project in sorted({log["project"] for log in logs}):
        failures = [log for log in logs if log["project"] == project and log["failed"]]
        successes = [log for log in logs if log["project"] == project and not log["failed"]]
        for check, outcome in (*_with_logs_stored(failures, successes), *_with_lines_stored(failures)):
            outcomes[check][project].append(outcome)
    for check, by_project in outcomes.items():
        pooled = [outcome for each in by_project.values() for outcome in each]
        yield check, len(pooled), mean(pooled)
        for project, each in by_project.items():
            yield f"… in {project}", len(each), mean(each)


def _with_logs_stored(failures: list[Json], successes: list[Json]) -> Iterator[tuple[str, bool]]:
    """Store every second failure's log as a fix, and ask with every log."""
    stored, others = failures[::2], failures[1::2]
    known_headlines = {log["headline"] for log in stored}
    with store_of(_fixes([log["log"] for log in stored])) as memory:
        for log in stored:
            yield _OWN_LOG, log["log"] in _exact(memory, log, stored)
        for log in others:
            if log["headline"] not in known_headlines:
                yield _STRANGER, bool(_exact(memory, log, stored))
        for log in successes:
            yield _GREEN, bool(_exact(memory, log, stored))


def _with_lines_stored(failures: list[Json]) -> Iterator[tuple[str, bool]]:
    """Store each failure's headline as a fix, and ask with its log."""
    quoted = [log for log in failures if len(log["headline"]) >= _SHORTEST_HEADLINE and log["headline"] in log["log"]]
    headlines = list(dict.fromkeys(log["headline"] for log in quoted))
    with store_of(_fixes(headlines)) as memory:
        for log in quoted:
            hits = memory.recall(error=log["log"], limit=_HITS).hits
            yield _OWN_LINE, str(headlines.index(log["headline"])) in [hit.ref for hit in hits]


def _fixes(errors: list[str]) -> list[Json]:
    """Each fix has its place in the list as its `ref`, and a title that gives nothing away."""
    return [{"kind": "fix", "title": f"Fix {n}", "error": error, "ref": str(n)} for n, error in enumerate(errors)]


def _exact(memory: Memory, log: Json, stored: list[Json]) -> list[str]:
    """The stored logs that `log` matches exactly."""
    hits = memory.recall(error=log["log"], limit=_HITS).hits
    return [stored[int(hit.ref)]["log"] for hit in hits if hit.match == "exact"]
