"""Questions about real projects, each with its documents, commits and sessions in one memory."""

import re
import subprocess
from datetime import datetime
from pathlib import Path

from benchmarks.agent_runs import Run
from benchmarks.sets import Json, json_lines
from goldenfish import Memory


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
