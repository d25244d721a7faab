"""The real coding sessions of `agent-runs/`, and writing one out as the transcript that Claude Code would keep."""

import gzip
import json
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, Self

from benchmarks.sets import Json

_COMPACTION_LEAD = "This session is being continued"
_PLAN_LEAD = "Implement the following plan:"
_SHORTEST_REQUEST = 30


class Run(NamedTuple):
    """One session. Its `messages` hold Anthropic's blocks, with `ts`, and `meta` on what the harness injected."""

    project: str
    session: str
    cwd: str
    messages: list[Json]

    def first_part(self, share: float) -> Self:
        """Give the session as it stood after this share of its messages."""
        return self._replace(messages=self.messages[: int(len(self.messages) * share)])

    def moved_to(self, folder: Path) -> Self:
        """Give the session as if it had run in another folder, so that its absolute paths lead there."""
        if not self.cwd:
            return self._replace(cwd=str(folder))
        old, new = (json.dumps(path)[1:-1] for path in (self.cwd, str(folder)))
        return self._replace(cwd=str(folder), messages=json.loads(json.dumps(self.messages).replace(old, new)))

    def requests(self) -> list[str]:
        """List what the user asked for, leaving out short answers and whatever the harness wrote."""
        said = (message for message in self.messages if message["role"] == "user" and not message.get("meta"))
        texts = (block["text"].strip() for message in said for block in message["content"] if block["type"] == "text")
        return [
            text.removeprefix(_PLAN_LEAD).strip()
            for text in texts
            if len(text) >= _SHORTEST_REQUEST and not text.startswith(("<", "[Request"))
        ]

    def edited_files(self) -> list[str]:
        """List each file that was given to Edit or Write, once, by its path from the session's folder."""
        blocks = (block for message in self.messages for block in message["content"])
        paths = (block["input"].get("file_path") for block in blocks if block.get("name") in ("Edit", "Write"))
        return list(dict.fromkeys(path.removeprefix(f"{self.cwd}/") for path in paths if path))

    def transcript_lines(self) -> list[str]:
        """Give a line of the transcript for each message, with its line break."""
        return [json.dumps(self._entry(*numbered)) + "\n" for numbered in enumerate(self.messages)]

    def write_transcript(self, folder: Path) -> Path:
        """Write the transcript into a folder, under the name that Claude Code gives it, and give its path."""
        path = folder / f"{self.session}.jsonl"
        path.write_text("".join(self.transcript_lines()), encoding="utf-8")
        return path

    def _entry(self, number: int, message: Json) -> Json:
        entry = {
            "type": message["role"],
            "uuid": f"{self.session}-{number}",
            "sessionId": self.session,
            "cwd": self.cwd,
            "timestamp": message["ts"],
            "message": {"role": message["role"], "content": message["content"]},
        }
        if message.get("meta"):
            is_compaction = message["content"][0].get("text", "").startswith(_COMPACTION_LEAD)
            entry["isCompactSummary" if is_compaction else "isMeta"] = True
        return entry


def runs_by_project(data: Path) -> dict[str, list[Run]]:
    """Read every session from the folder of data sets. Those of each project are in time order."""
    projects: dict[str, list[Run]] = defaultdict(list)
    with gzip.open(data / "agent-runs" / "transcripts.jsonl.gz", "rt", encoding="utf-8") as file:
        for body in map(json.loads, file):
            projects[body["project"]].append(Run(body["project"], body["session"], body["cwd"], body["messages"]))
    return dict(projects)
