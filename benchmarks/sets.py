"""The public sets, read in their published shapes. Labels go in `ref` and `session`, which are never indexed."""

import csv
import gzip
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass
class Case:
    """One store, and the questions asked of it with the labels of their answers."""

    records: list[Json]
    questions: list[tuple[str, set[str]]]


@dataclass
class Benchmark:
    name: str
    cases: Callable[[Path], Iterator[Case]]
    limit: int
    # Which field of a hit is compared with the labels, and what the ranked values are worth.
    label: str
    score: Callable[[list[str], set[str]], float]


def _read(folder: Path) -> Any:
    (path,) = [path for path in folder.iterdir() if ".json" in path.suffixes]
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return json.load(file)


def locomo(data: Path) -> Iterator[Case]:
    for sample in _read(data / "locomo"):
        conversation, records = sample["conversation"], []
        for session in (name for name in conversation if re.fullmatch(r"session_\d+", name)):
            date = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
            for turn in conversation[session]:
                text = f"{turn['text']} {turn.get('blip_caption', '')}".strip()
                place = {"session": session, "created_at": f"{date.isoformat()}Z", "ref": turn["dia_id"]}
                records.append({"kind": "turn", "text": text, "name": turn["speaker"], **place})
        refs = {record["ref"] for record in records}
        asked = [
            (qa["question"], refs.intersection(re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))))
            for qa in sample["qa"]
            if qa["category"] != 5
        ]
        yield Case(records, [(question, evidence) for question, evidence in asked if evidence])


def longmemeval(data: Path) -> Iterator[Case]:
    for sample in _read(data / "longmemeval"):
        records = []
        for session, date, turns in zip(
            sample["haystack_session_ids"], sample["haystack_dates"], sample["haystack_sessions"], strict=True
        ):
            place = {"session": session, "created_at": datetime.strptime(date, "%Y/%m/%d (%a) %H:%M").isoformat() + "Z"}
            records += [
                {"kind": "turn", "text": turn["content"], "role": turn["role"], **place}
                for turn in turns
                if turn["content"].strip()
            ]
        yield Case(records, [(sample["question"], set(sample["answer_session_ids"]))])


def jira_issues(data: Path) -> list[Json]:
    return [
        {"kind": "fix", "title": issue["summary"], "error": issue["description"], "ref": issue["key"]}
        for issue in json_lines(data / "jira" / "issues.jsonl.gz")
    ]


def jira_comments(data: Path) -> list[Json]:
    return [
        {"kind": "fact", "text": comment["body"], "ref": comment["id"]}
        for comment in json_lines(data / "jira" / "comments.jsonl.gz")
    ]


def json_lines(path: Path) -> list[Json]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return [json.loads(line) for line in file]


def jira(data: Path) -> Iterator[Case]:
    issues = {issue["ref"]: issue for issue in jira_issues(data)}
    earlier: dict[str, set[str]] = {}
    with open(data / "jira" / "duplicates.tsv", encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            earlier.setdefault(row["query_key"], set()).add(row["earlier_key"])
    # A duplicate whose originals are all queries themselves has nothing to find.
    answers = {key: keys - earlier.keys() for key, keys in earlier.items()}
    questions = [
        (f"{issues[key]['title']}\n{issues[key]['error'] or ''}", keys) for key, keys in answers.items() if keys
    ]
    yield Case([issue for key, issue in issues.items() if key not in earlier], questions)


def jsquad(data: Path) -> Iterator[Case]:
    paragraphs = [paragraph for article in _read(data / "jsquad")["data"] for paragraph in article["paragraphs"]]
    records = [
        {"kind": "fact", "text": paragraph["context"], "ref": str(number)}
        for number, paragraph in enumerate(paragraphs)
    ]
    yield Case(
        records, [(qa["question"], {str(number)}) for number, each in enumerate(paragraphs) for qa in each["qas"]]
    )


def _share_found(ranked: list[str], wanted: set[str]) -> float:
    return len(wanted.intersection(ranked)) / len(wanted)


def _all_in_first_five(ranked: list[str], wanted: set[str]) -> float:
    return wanted <= set(list(dict.fromkeys(ranked))[:5])


def _any_found(ranked: list[str], wanted: set[str]) -> float:
    return not wanted.isdisjoint(ranked)


BENCHMARKS = {
    "locomo": Benchmark("LoCoMo turn recall@10", locomo, 10, "ref", _share_found),
    "longmemeval": Benchmark("LongMemEval all sessions@5", longmemeval, 100, "session", _all_in_first_five),
    "jira": Benchmark("Jira duplicates hit@10", jira, 10, "ref", _any_found),
    "jsquad": Benchmark("JSQuAD hit@1", jsquad, 1, "ref", _any_found),
}
