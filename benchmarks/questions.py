"""Questions about real projects' documents: whether the answer comes first, is on screen, and is known to be there."""

import sqlite3
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.plain import Plain, words
from benchmarks.sets import Json, json_lines
from goldenfish import Memory
from goldenfish.cli.views.recall import hits
from goldenfish.core.records.kinds import KNOWLEDGE
from goldenfish.protocol.hits import Recollection

PLAIN, FTS5, OURS = "Plain BM25", "SQLite FTS5", "goldenfish"
_DEPTHS = (1, 3)
_TRIGRAM = 3

# For each measure and system, one value a question.
Outcomes = dict[tuple[str, str], list[float]]
# From a question to the texts that a system finds for it, best first.
Search = Callable[[str], list[str]]


def projects(data: Path) -> list[Path]:
    return sorted(folder for folder in (data / "questions").iterdir() if folder.is_dir())


@contextmanager
def store_of_documents(project: Path) -> Iterator[Memory]:
    """Write a project's documents into a new git repository, and follow them."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "--quiet", folder], check=True)
        for document in json_lines(project / "documents.jsonl.gz"):
            path = Path(folder, document["path"])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(document["text"].encode())
        memory = Memory.init(folder)
        memory.follow(folder)
        yield memory


def measure(project: Path) -> Outcomes:
    outcomes: Outcomes = defaultdict(list)
    questions = json_lines(project / "questions.jsonl")
    with store_of_documents(project) as memory:
        searches = _searches(memory, is_spaced=all(each["question"].isascii() for each in questions))
        for question in questions:
            if question["answers"]:
                for key, value in _answerable(question, memory, searches):
                    outcomes[key].append(value)
            else:
                is_sure = memory.recall(question["question"]).sure
                outcomes[f"Unsure, unanswerable: {question['unanswerable']}", OURS].append(not is_sure)
    return outcomes


def measure_paraphrases(project: Path) -> Outcomes:
    """Ask in a newcomer's words: alone, and with two more wordings."""
    outcomes: Outcomes = defaultdict(list)
    questions = {each["question"]: each for each in json_lines(project / "questions.jsonl")}
    with store_of_documents(project) as memory:
        for each in json_lines(project / "paraphrases.jsonl"):
            for name, also in (("", []), (", with --also", each["rewordings"])):
                found = memory.recall(each["paraphrase"], also=also).hits
                answering = [holds_answer(f"{hit.title}\n{hit.text}", questions[each["question"]]) for hit in found]
                for depth in _DEPTHS:
                    outcomes[f"hit@{depth}{name}", OURS].append(any(answering[:depth]))
    return outcomes


def _answerable(question: Json, memory: Memory, searches: dict[str, Search]) -> Iterator[tuple[tuple[str, str], float]]:
    asked = question["question"]
    for system, search in searches.items():
        answering = [holds_answer(text, question) for text in search(asked)]
        for depth in _DEPTHS:
            yield (f"hit@{depth}", system), any(answering[:depth])
    result = memory.recall(asked)
    screen = plain_output(result)
    yield ("The answer is on screen", OURS), holds_answer(screen, question)
    yield ("Characters on screen", OURS), len(screen)
    if any(holds_answer(text, question) for text in searches[OURS](asked)):
        yield ("Sure, when answered in the top 3", OURS), result.sure


def holds_answer(text: str, question: Json) -> bool:
    """Tell whether a text holds one of the quotes that answer a question, white space aside."""
    squeezed = "".join(text.split())
    return any("".join(answer["quote"].split()) in squeezed for answer in question["answers"])


def plain_output(result: Recollection) -> str:
    """Give what the command prints into a pipe."""
    return "".join("".join(text for text, _ in line) + "\n" for line in hits(result))


def _searches(memory: Memory, *, is_spaced: bool) -> dict[str, Search]:
    """The baselines are given the same sections as goldenfish, so that only the ranking differs."""
    sections = memory.recall(kind=list(KNOWLEDGE), limit=sys.maxsize).hits
    texts = [f"{hit.title}\n{hit.text}" for hit in sections]
    plain, limit = Plain([{"text": text} for text in texts]), max(_DEPTHS)
    return {
        PLAIN: lambda question: [texts[number] for number in plain.top(question, limit)],
        FTS5: fts5(texts, limit, is_spaced=is_spaced),
        OURS: lambda question: [f"{hit.title}\n{hit.text}" for hit in memory.recall(question).hits[:limit]],
    }


def fts5(texts: list[str], limit: int, *, is_spaced: bool) -> Search:
    """FTS5 at its best for the language: stemmed words where they are spaced, and otherwise trigrams."""
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE VIRTUAL TABLE sections USING fts5(text, tokenize={'porter' if is_spaced else 'trigram'})")
    database.executemany("INSERT INTO sections VALUES (?)", ([text] for text in texts))

    def search(question: str) -> list[str]:
        terms = words(question)
        if not is_spaced:
            terms = [word[at : at + _TRIGRAM] for word in terms for at in range(len(word) - _TRIGRAM + 1)] or terms
        any_term = " OR ".join(f'"{term}"' for term in terms)
        rows = database.execute("SELECT text FROM sections(?) ORDER BY rank LIMIT ?", (any_term, limit))
        return [text for (text,) in rows]

    return search
