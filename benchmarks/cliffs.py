"""Calls that must not cost in proportion to the store. Times are multiples of `python -c pass`, as in `speed`."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.quality import write_jsonl
from benchmarks.sets import Json, jira_comments, jira_issues
from benchmarks.speed import Project

_RECORDS = 100_000
_BACKLOG = _UNMERGED = 10_000
_DECISIONS = 5000
_WORKTREES, _FOLDED = 20, 2000
_FOLD_SIZES = (5000, 20_000)
# For calls that take seconds to set up.
_FEW_ROUNDS = 3

Rows = Iterator[tuple[str, float]]


def measure(data: Path) -> Rows:
    records = (jira_issues(data) + jira_comments(data))[:_RECORDS]
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder, records)
        project.memory.learn.fact("Never restart two brokers at once", pinned=True)
        yield "`list -n 5`", project.units(lambda _: project.fish("list", "-n", "5"))
        yield from _after_checkout(project)
        yield from _large_backlog(project)
        yield from _many_decisions(project)
        yield from _siblings(project, records)
        yield from _cold_start(project)
        yield from _upkeep(project)
    yield from _folding()


def _after_checkout(project: Project) -> Rows:
    """The other commit lacks a line from the middle of the largest file, so every line below it moves."""
    project.commit()
    facts = project.store / "castle/facts.jsonl"
    lines = facts.read_bytes().splitlines(keepends=True)
    project.run("git", "switch", "-qc", "shorter")
    facts.write_bytes(b"".join(lines[: len(lines) // 2] + lines[len(lines) // 2 + 1 :]))
    project.commit()

    def recall_after_checkout(number: int) -> float:
        project.run("git", "switch", "-q", "-")
        return project.recall(number)

    project.recall(0)
    yield "The first `recall` after a checkout that differs by one record", project.units(recall_after_checkout)
    project.run("git", "switch", "-q", "main")


def _large_backlog(project: Project) -> Rows:
    tasks = [
        {"kind": "task", "title": f"Move consumer {n} to the new broker", "priority": 1 + n % 10}
        for n in range(_BACKLOG)
    ]
    project.memory.import_file(write_jsonl(project.source, tasks))
    yield (
        "`task add --backlog`, with 10,000 there",
        project.units(lambda n: project.fish("task", "add", f"Check queue {n}", "--backlog")),
    )
    yield (
        "`task next --take`, with 10,000 there",
        project.units(lambda n: project.fish("task", "next", "--take", "--agent", f"taker-{n}")),
    )


def _many_decisions(project: Project) -> Rows:
    decisions = [
        {
            "kind": "decision",
            "title": f"Give service {n} a queue of its own",
            "context": "One slow consumer held up all the rest. " * 5,
            "decision": "Each service gets a queue and a dead-letter queue. " * 5,
        }
        for n in range(_DECISIONS)
    ]
    project.memory.import_file(write_jsonl(project.source, decisions))
    ids = [record.id for record in project.memory.list(kind="decision").records][::100]
    yield (
        "`learn decision`, with 5,000 decisions",
        project.units(lambda n: project.fish("learn", "decision", f"Retire broker {n}")),
    )
    yield (
        "`edit`, with 5,000 decisions",
        project.units(lambda n: project.fish("edit", ids[n], "--set", "consequences=More queues")),
    )


def _siblings(project: Project, records: list[Json]) -> Rows:
    _fill_journal(project.store, _FOLDED)
    project.commit()
    trees = [project.folder.with_name(f"tree-{n}") for n in range(_WORKTREES)]
    for tree in trees:
        project.run("git", "worktree", "add", "-qb", tree.name, str(tree))
    project.fish("consolidate", "--fold")
    yield "`recall` with 20 worktrees, after folding 2,000 journal files", project.units(project.recall)
    for tree in trees[1:]:
        project.run("git", "worktree", "remove", "--force", str(tree))
    unmerged = [{"kind": "fact", "text": f"Seen again: {record['text']}"} for record in records[-_UNMERGED:]]
    write_jsonl(trees[0] / ".memory/journal/20260102T000000Z-fact-unmerged.jsonl", unmerged)
    yield "`recall` with 10,000 unmerged records in a sibling", project.units(project.recall)
    project.run("git", "worktree", "remove", "--force", str(trees[0]))


def _fill_journal(store: Path, count: int) -> None:
    for number in range(count):
        fact = {"id": f"j{number}", "kind": "fact", "text": f"Flag {number} is set in staging"}
        write_jsonl(store / "journal" / f"20260101T000000Z-fact-j{number}.jsonl", [fact])


def _cold_start(project: Project) -> Rows:
    def start_with_no_index(number: int) -> float:
        shutil.rmtree(project.store / ".cache")
        seconds = project.hook("SessionStart", number, source="startup")
        assert b"## Current task" in project.output and b"Never restart" in project.output, project.output
        time.sleep(1)
        project.recall(number)  # it waits for the index that the hook has left to another process
        return seconds

    yield "Start hook with no index, giving the brief's essentials", project.units(start_with_no_index, _FEW_ROUNDS)


def _upkeep(project: Project) -> Rows:
    yield "Peak memory of `consolidate`, MB", project.peak_megabytes("consolidate")
    doomed = project.memory.list(kind="fact", limit=1).records[0].id
    yield "Peak memory of `erase`, MB", project.peak_megabytes("erase", doomed, "--yes")
    yield "Peak memory of `doctor`, which then builds the index too, MB", project.peak_megabytes("doctor")


def _folding() -> Rows:
    for count in _FOLD_SIZES:
        with tempfile.TemporaryDirectory() as folder:
            project = Project(folder, [{"kind": "fact", "text": "The broker is in Osaka"}])

            def fold(_: int, project: Project = project, count: int = count) -> float:
                (project.store / "castle/facts.jsonl").write_bytes(b"")
                _fill_journal(project.store, count)
                project.recall(0)
                return project.fish("consolidate", "--fold")

            yield f"`consolidate --fold` of {count:,} files, in a store of only those", project.units(fold, _FEW_ROUNDS)
