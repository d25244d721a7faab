"""Quality, through the public `import_file` and `recall`, with default settings."""

import json
import os
import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from benchmarks.plain import Plain
from benchmarks.sets import Benchmark, Json, jira_issues
from benchmarks.traces import holds_trace, java_traces, vary
from goldenfish import Memory


def write_jsonl(path: Path, records: list[Json]) -> Path:
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
    return path


@contextmanager
def store_of(records: list[Json]) -> Iterator[Memory]:
    with tempfile.TemporaryDirectory() as folder:
        memory = Memory.init(folder)
        memory.import_file(write_jsonl(Path(folder, "records.jsonl"), records))
        yield memory


def measure(benchmark: Benchmark, data: Path, model: str = "") -> tuple[int, float, float]:
    """The number of questions, and the mean score of plain BM25 and of goldenfish."""
    theirs, ours = [], []
    for case in benchmark.cases(data):
        plain = Plain(case.records)
        with store_of(case.records) as memory, patch.dict(os.environ, GOLDENFISH_EMBEDDINGS=model):
            for question, wanted in case.questions:
                ranked = [case.records[number][benchmark.label] for number in plain.top(question, benchmark.limit)]
                theirs.append(benchmark.score(ranked, wanted))
                result = memory.recall(question, limit=benchmark.limit)
                if model and any("lexical" in warning for warning in result.warnings):
                    raise SystemExit(result.warnings[-1])
                ours.append(benchmark.score([getattr(hit, benchmark.label) for hit in result.hits], wanted))
    return len(ours), mean(theirs), mean(ours)


def measure_errors(data: Path) -> Iterator[tuple[str, int, float]]:
    """For `--error`: what was checked, on how many traces, and the share that passed."""
    issues, rng = jira_issues(data), random.Random(0)
    traces = {issue["ref"]: found[0] for issue in issues if (found := java_traces(issue["error"] or ""))}
    errors = {issue["ref"]: issue["error"] or "" for issue in issues}
    with store_of(issues) as memory:
        first = {ref: memory.recall(error=vary(trace, rng), limit=1).hits for ref, trace in traces.items()}
    passed = [
        bool(hits) and (hits[0].ref == ref or holds_trace(errors[hits[0].ref], traces[ref]))
        for ref, hits in first.items()
    ]
    yield "A stored trace, recurring, comes first", len(passed), mean(passed)
    silent: list[bool] = []
    for project in sorted({ref.partition("-")[0] for ref in traces}):
        with store_of([issue for issue in issues if not issue["ref"].startswith(f"{project}-")]) as memory:
            unanswered = [
                not memory.recall(error=trace).hits for ref, trace in traces.items() if ref.startswith(f"{project}-")
            ]
        yield f"No hit with {project} left out of the store", len(unanswered), mean(unanswered)
        silent += unanswered
    yield "No hit, over all the projects", len(silent), mean(silent)
