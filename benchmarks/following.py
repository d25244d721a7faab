"""What following a large project adds to each call, as multiples of `python -c pass` measured between the same calls.

Two clones of one generated repository have the same store. One follows its documents and commits, and the other does
not. The times are the processor's, the process's children included.
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from statistics import median

from goldenfish import Memory

FISH = str(Path(sys.executable).with_name("goldenfish"))
_ROUNDS, _SLOW_ROUNDS = 41, 7
_DOCUMENTS, _DOCUMENTS_A_FOLDER, _SECTIONS = 2000, 20, 6
_COMMITS = 20_000
_FACTS = 1000
_VOCABULARY = 20_000
_FIRST_COMMIT_TIME = 1_600_000_000
_AUTHOR = ("-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0")


class Words:
    """Made-up words, which are as unevenly common as real ones."""

    def __init__(self) -> None:
        self._random = random.Random(1)
        self._words = ["".join(self._random.choices("abdeghiklmnoprtu", k=7)) for _ in range(_VOCABULARY)]
        self._weights = list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))

    def __call__(self, count: int) -> str:
        return " ".join(self._random.choices(self._words, cum_weights=self._weights, k=count))


def _history(words: Words) -> Iterator[str]:
    """Write the input of `git fast-import`. Every commit explains itself, and so becomes a record."""
    for number in range(_COMMITS):
        if number < _DOCUMENTS:
            path = f"docs/part{number // _DOCUMENTS_A_FOLDER}/page{number}.md"
            text = f"# {words(3)}\n\n" + "".join(f"## {words(3)}\n\n{words(80)}\n\n" for _ in range(_SECTIONS))
        else:
            path, text = f"src/module{number % 50}.py", f"# {number}\n"
        message = f"{words(6)}\n\n{words(30)}\n"
        time = _FIRST_COMMIT_TIME + number * 600
        yield f"commit refs/heads/main\ncommitter bench <bench@example.invalid> {time} +0000\n"
        yield f"data {len(message)}\n{message}M 644 inline {path}\ndata {len(text)}\n{text}\n"


def run(folder: Path, *command: str, feed: str = "") -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, input=feed.encode(), capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _clones(folder: Path, words: Words) -> tuple[Path, Path]:
    run(folder, "git", "init", "-q", "--bare", "-b", "main", "origin")
    run(folder / "origin", "git", "fast-import", "--quiet", feed="".join(_history(words)))
    facts = folder / "facts.jsonl"
    facts.write_text("".join(json.dumps({"kind": "fact", "text": words(30)}) + "\n" for _ in range(_FACTS)))
    for name in ("following", "plain"):
        run(folder, "git", "clone", "-q", "origin", name)
        run(folder / name, "git", "pack-refs", "--all")  # HEAD is then hardest to find without git
        Memory.init(folder / name).import_file(facts)
    return folder / "following", folder / "plain"


def units(folder: Path, call: Callable[[int], float], rounds: int) -> float:
    call(rounds)
    pairs = [(call(number), run(folder, sys.executable, "-c", "pass")) for number in range(rounds)]
    return median(ours for ours, _ in pairs) / median(unit for _, unit in pairs)


def measure() -> Iterator[tuple[str, float]]:
    words = Words()
    with tempfile.TemporaryDirectory() as name:
        yield from _figures(*_clones(Path(name), words), words)


def _figures(following: Path, plain: Path, words: Words) -> Iterator[tuple[str, float]]:
    queries = [words(5) for _ in range(_ROUNDS + 1)]

    def added_to_recall(number: int) -> float:
        return run(following, FISH, "recall", queries[number]) - run(plain, FISH, "recall", queries[number])

    def after_an_edit(number: int) -> float:
        with (following / f"docs/part0/page{number}.md").open("a") as file:
            file.write(f"{words(10)}\n")
        return added_to_recall(number)

    def after_a_commit(number: int) -> float:
        run(following, "git", *_AUTHOR, "commit", "-q", "--allow-empty", "-m", words(6), "-m", words(30))
        return added_to_recall(number)

    def quiet_hook(_number: int) -> float:
        read = {"tool_name": "Read", "tool_input": {"file_path": os.path.join(following, "src", "module1.py")}}
        payload = {"hook_event_name": "PostToolUse", "session_id": "quiet", "cwd": str(following), **read}
        return run(following, FISH, "hook", "claude-code", feed=json.dumps(payload))

    first = run(following, FISH, "follow", "docs")
    yield f"Follow {_DOCUMENTS:,} documents and {_COMMITS:,} commits", units(following, lambda _: first, _SLOW_ROUNDS)
    yield "What they add to a warm recall", units(following, added_to_recall, _ROUNDS)
    yield "Quiet hook after reading a file, while following", units(following, quiet_hook, _ROUNDS)
    yield "What they add to the first recall after an edit", units(following, after_an_edit, _SLOW_ROUNDS)
    yield "What they add to the first recall after a commit", units(following, after_a_commit, _SLOW_ROUNDS)


if __name__ == "__main__":
    for label, value in measure():
        print(f"{value:6.1f}  {label}")
