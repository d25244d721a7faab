"""A guard on ranking as a whole: documents, commits, dialogue and facts in one store, and questions about them all.

The floors lie just under what recall scores today. Raise them when it gets better, and lower them only where the
benchmarks show that the change is a gain.
"""

import tomllib
from pathlib import Path
from statistics import mean

import pytest

PROJECT = tomllib.loads(Path(__file__).with_name("bike_hire.toml").read_text(encoding="utf-8"))
FLOORS = {"english": 0.92, "japanese": 0.92}


@pytest.fixture
def memory(repo, clock, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2026-09-01T12:00:00Z")
    for path, text in PROJECT["documents"].items():
        repo.write(path, text)
    for number, message in enumerate(PROJECT["commits"]):
        repo.write("app.py", f"version = {number}\n")
        repo.commit(message)
    memory = repo.open(clock=clock)
    memory.follow()
    for fact in PROJECT["facts"]:
        memory.learn.fact(fact)
    turns = [
        {"kind": "turn", "session": session, "role": ("user", "assistant")[place % 2], "text": text}
        for session, texts in PROJECT["sessions"].items()
        for place, text in enumerate(texts)
    ]
    memory.import_file(repo.write("../turns.jsonl", turns))
    return memory


def rank_of(answer, hits):
    return next((rank for rank, hit in enumerate(hits, 1) if answer in hit.text), None)


@pytest.mark.parametrize("language", FLOORS)
def test_the_answers_come_as_early_as_they_did(memory, language):
    questions = PROJECT["questions"][language]
    ranks = {question: rank_of(answer, memory.recall(question, limit=5).hits) for question, answer in questions.items()}
    mean_reciprocal_rank = mean(1 / rank if rank else 0 for rank in ranks.values())
    not_first = {question: rank for question, rank in ranks.items() if rank != 1}
    assert mean_reciprocal_rank >= FLOORS[language], f"{mean_reciprocal_rank:.3f}, with {not_first}"
