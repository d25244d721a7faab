"""What linked stores add to each call, as multiples of `python -c pass` measured between the same calls.

One project is used by two users. The first has linked three large stores, one of them read-only, and the second none.
The times are the processor's, the process's children included.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from benchmarks.following import Words
from goldenfish import Memory

_FISH = str(Path(sys.executable).with_name("goldenfish"))
_ROUNDS = 41
_STORES, _RECORDS_A_STORE, _OWN_RECORDS = 3, 10_000, 1000
_FEW, _MANY = 1000, 10_000


class _User:
    """Someone with a home of their own, and a copy of the project."""

    def __init__(self, folder: Path, facts: Path) -> None:
        self.project = folder / "project"
        self.project.mkdir(parents=True)
        Memory.init(self.project).import_file(facts)
        kept = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        self._environment = kept | {"HOME": str(folder)}

    def run(self, *command: str, feed: str = "") -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            command, cwd=self.project, env=self._environment, input=feed.encode(), capture_output=True, check=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def quiet_hook(self) -> float:
        read = {"tool_name": "Read", "tool_input": {"file_path": str(self.project / "app.py")}}
        payload = {"hook_event_name": "PostToolUse", "session_id": "quiet", "cwd": str(self.project), **read}
        return self.run(_FISH, "hook", "claude-code", feed=json.dumps(payload))


def _facts(path: Path, words: Words, count: int) -> Path:
    path.write_text(
        "".join(json.dumps({"kind": "fact", "text": words(30), "tags": [path.stem]}) + "\n" for _ in range(count))
    )
    return path


def measure() -> Iterator[tuple[str, float]]:
    words = Words()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        own = _facts(folder / "own.jsonl", words, _OWN_RECORDS)
        linking, plain = _User(folder / "linking", own), _User(folder / "plain", own)
        for number in range(_STORES):
            store = folder / f"store{number}"
            Memory.init(store).import_file(_facts(folder / "theirs.jsonl", words, _RECORDS_A_STORE))
            linking.run(_FISH, "store", "add", store.name, str(store), *([] if number else ["--read-only"]))
        yield from _added(linking, plain, words)
        yield _bulk_growth(plain, folder, words)


def _added(linking: _User, plain: _User, words: Words) -> Iterator[tuple[str, float]]:
    queries = [words(5) for _ in range(_ROUNDS + 1)]

    def units(call: Callable[[_User, int], float]) -> float:
        for user in (linking, plain, linking):
            call(user, _ROUNDS)
        pairs = [(call(linking, n) - call(plain, n), plain.run(sys.executable, "-c", "pass")) for n in range(_ROUNDS)]
        return median(added for added, _ in pairs) / median(unit for _, unit in pairs)

    recall = units(lambda user, number: user.run(_FISH, "recall", queries[number]))
    yield f"What {_STORES} linked stores of {_RECORDS_A_STORE:,} records add to a warm recall", recall
    yield "What they add to a quiet hook", units(lambda user, _: user.quiet_hook())


def _bulk_growth(user: _User, folder: Path, words: Words) -> tuple[str, float]:
    seconds = []
    for count in (_FEW, _MANY):
        user.run(_FISH, "import", str(_facts(folder / f"bad{count}.jsonl", words, count)))
        seconds.append(user.run(_FISH, "forget", "--tag", f"bad{count}", "--yes"))
    return f"Forgetting {_MANY:,} records, as a multiple of forgetting {_FEW:,}", seconds[1] / seconds[0]


if __name__ == "__main__":
    for label, value in measure():
        print(f"{value:6.2f}  {label}")
