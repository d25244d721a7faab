"""The baseline: rank-bm25 over lower-cased `\\w+` words. Run on a JSONL file, it reads, tokenises and indexes it."""

import json
import re
import sys
from collections import Counter
from typing import Any

import numpy as np
from rank_bm25 import BM25Okapi


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def index(records: list[dict[str, Any]]) -> BM25Okapi:
    return BM25Okapi(
        [words(" ".join(record.get(name) or "" for name in ("name", "title", "error", "text"))) for record in records]
    )


class Plain:
    """rank-bm25's scores, added up through an inverted list: its own loop takes hours on long queries."""

    def __init__(self, records: list[dict[str, Any]]) -> None:
        self._bm25 = bm25 = index(records)
        self._damping = bm25.k1 * (1 - bm25.b + bm25.b * np.array(bm25.doc_len) / bm25.avgdl)
        postings: dict[str, list[tuple[int, int]]] = {}
        for number, counts in enumerate(bm25.doc_freqs):
            for word, count in counts.items():
                postings.setdefault(word, []).append((number, count))
        self._postings = {word: np.array(found).T for word, found in postings.items()}

    def top(self, query: str, limit: int) -> list[int]:
        scores = np.zeros(self._bm25.corpus_size)
        for word, repeats in Counter(words(query)).items():
            if word in self._postings:
                numbers, counts = self._postings[word]
                weight = repeats * self._bm25.idf[word] * (self._bm25.k1 + 1)
                scores[numbers] += weight * counts / (counts + self._damping[numbers])
        return np.argsort(-scores, kind="stable")[:limit].tolist()


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as file:
        index([json.loads(line) for line in file])
