"""Questions about real projects, each with its documents, commits and sessions in one memory."""

import os
import re
import subprocess
import sys
import tempfile
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

from benchmarks.agent_runs import Run, runs_by_project
from benchmarks.questions import FTS5, OURS, Outcomes, Search, fts5, plain_output
from benchmarks.sets import Json, json_lines
from goldenfish import Memory
from goldenfish.core.records.kinds import KNOWLEDGE
from goldenfish.core.text.analyzer import analyze_query

# Five passages of this many characters, with their headings, are about as long as what recall prints.
_HITS, _PASSAGE = 5, 500


def projects(data: Path) -> list[Path]:
    return sorted(folder for folder in (data / "lived-in").iterdir() if folder.is_dir())


def measure(project: Path) -> Outcomes:
    runs = next(runs for name, runs in runs_by_project(project.parents[1]).items() if name.endswith(project.name))
    outcomes: Outcomes = defaultdict(list)
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, HOME=home, CLAUDE_CONFIG_DIR=f"{home}/.claude"):
        memory = build(project, runs, Path(home, project.name).resolve())
        baseline = fts5(_passages(memory), _HITS, is_spaced=True)
        for question in json_lines(project / "questions.jsonl"):
            for key, value in _outcomes(question, memory, baseline):
                outcomes[key].append(value)
    return outcomes


def _outcomes(question: Json, memory: Memory, baseline: Search) -> Iterator[tuple[tuple[str, str], float]]:
    def is_right(output: str) -> bool:
        return any("".join(key.lower().split()) in "".join(output.lower().split()) for key in question["keys"])

    asked, others = question["question"], question["rewordings"]
    for name, result in (("", memory.recall(asked)), (", with --also", memory.recall(asked, also=others))):
        screen = plain_output(result)
        if question["keys"]:
            yield (f"On screen{name}", OURS), is_right(screen)
            yield (f"On screen{name}", FTS5), is_right("".join(baseline(_topics(asked, *(others if name else ())))))
            yield (f"Characters on screen{name}", OURS), len(screen)
        if result.sure:
            yield (f"Right when sure{name}", OURS), is_right(screen)
        if is_right(screen):
            yield (f"Sure when right{name}", OURS), result.sure
    if question["keys"]:
        yield ("Right first", OURS), is_right(plain_output(memory.recall(asked, limit=1)))
        yield ("Right first", FTS5), is_right("".join(baseline(_topics(asked))[:1]))


def _topics(*wordings: str) -> str:
    """Leave out the stop words, as recall does."""
    return " ".join(word for word in " ".join(wordings).split() if analyze_query(f"{word} 0") != ["0"])


def _passages(memory: Memory) -> list[str]:
    """Cut the prose for the baseline. Each passage is headed by its request or its title, and repeats are dropped."""
    passages, requests = {}, {}
    for hit in reversed(memory.recall(kind=[*KNOWLEDGE, "turn"], limit=sys.maxsize).hits):
        if hit.role == "user":
            requests[hit.session] = hit.title
        heading = requests.get(hit.session, "") if hit.role else hit.title
        passages |= dict.fromkeys(textwrap.wrap(hit.text, _PASSAGE), heading)
    return [f"{heading}\n{passage}" for passage, heading in passages.items()]


def build(project: Path, runs: list[Run], folder: Path) -> Memory:
    """Replay a project's history into `folder`, put its sessions under HOME, and set up as the README says."""
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    texts = {file["path"]: file["text"] for file in json_lines(project / "files.jsonl.gz")}
    history = _history(json_lines(project / "commits.jsonl.gz"), texts)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=history.encode(), check=True)
    subprocess.run(["git", "reset", "--quiet", "--hard"], cwd=folder, check=True)
    transcripts = Path.home() / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(folder))
    transcripts.mkdir(parents=True)
    for run in runs:
        run.moved_to(folder).write_transcript(transcripts)
    memory = Memory.init(folder)
    memory.follow()
    memory.reflect(history=True)
    return memory


def _history(commits: list[Json], texts: dict[str, str | None]) -> str:
    """Write the commits for `git fast-import`. A file has a stand-in text until its last commit."""
    last_commit = dict.fromkeys(texts, 0) | {path: at for at, each in enumerate(commits) for path in each["paths"]}
    stream = []
    for at, commit in enumerate(commits):
        author, time = commit["author"], datetime.fromisoformat(commit["date"])
        stream.append(
            f"commit refs/heads/main\ncommitter {author} <{author}@example.com> {time.timestamp():.0f} {time:%z}"
        )
        stream.append(_data(commit["message"]))
        for path in {*commit["paths"], *(path for path, last in last_commit.items() if last == at)}:
            is_last = last_commit[path] == at
            if is_last and path not in texts:
                stream.append(f"D {path}")
            else:
                stream += [f"M 644 inline {path}", _data((is_last and texts[path]) or f"{path} {at}\n")]
    return "\n".join(stream) + "\n"


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}"
