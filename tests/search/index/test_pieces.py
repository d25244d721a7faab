"""The index follows a file piece by piece, and always agrees with a plain reading of the whole."""

import json
import random

import pytest

from goldenfish.search.index import changes, writing
from goldenfish.store import formats
from tests.project import ids

FACTS, BACKLOG, LOG = "castle/facts.jsonl", "gravel/backlog.json", "castle/architecture_decision_log.md"


def block(path, number, words):
    if path == LOG:
        return f'## {words}\n\n<!-- fish {{"id":"r{number}"}} -->\n\nWhy.\n'
    return json.dumps({"id": f"r{number}", "title" if path == BACKLOG else "text": words}, separators=(",", ":"))


def save(project, path, blocks):
    text = "[\n" + ",\n".join(blocks) + "\n]\n" if path == BACKLOG else "\n".join(blocks) + "\n"
    project.write(f".memory/{path}", text)


def change(rng, path, blocks, numbers):
    at, run = rng.randrange(len(blocks) + 1), rng.randint(1, 7)
    new = [block(path, next(numbers), f"word{rng.randrange(99)}") for _ in range(run)]
    match rng.choice(["append", "insert", "delete", "replace", "move", "repeat", "spoil"]):
        case "append":
            blocks += new
        case "insert":
            blocks[at:at] = new
        case "delete":
            del blocks[at : at + run]
        case "replace":
            blocks[at : at + 1] = new[:1]
        case "move":
            blocks[:] = blocks[at:] + blocks[:at]
        case "repeat" if path != LOG:
            blocks += blocks[at : at + run]
        case "spoil":
            blocks.insert(at, f"## Bad {next(numbers)}\n\n<!-- fish {{oops -->\n" if path == LOG else '{"torn":}')


@pytest.mark.slow
@pytest.mark.parametrize("path", [FACTS, BACKLOG, LOG])
@pytest.mark.parametrize("seed", range(2))
def test_after_any_edits_the_index_has_each_record_once_at_its_true_line(project, memory, monkeypatch, path, seed):
    monkeypatch.setattr(changes, "_BLOCKS_A_PIECE", 3)
    monkeypatch.setattr(writing, "STEP_BLOCKS", 12)
    monkeypatch.setattr(writing, "_BATCH_BLOCKS", 5)
    monkeypatch.setattr(writing, "_MOST_DELETED", 1000)
    rng, numbers = random.Random(seed), iter(range(10_000))
    blocks = [block(path, next(numbers), "first") for _ in range(20)]
    for _ in range(25):
        for _ in range(rng.randint(1, 2)):
            change(rng, path, blocks, numbers)
        save(project, path, blocks)
        whole = formats.parse(path, (project.store / path).read_bytes())
        lines = {each.id: each.line for each in reversed(whole.revisions)}
        assert sorted((record.id, record.line) for record in memory.list().records) == sorted(lines.items())
        unread = [f"{path}:{each.line}:" for each in whole.unread]
        assert [warning.split(" ")[0] for warning in memory.warnings[:5]] == unread[:5]


@pytest.fixture
def parsed(monkeypatch):
    """The size of each run of bytes that is parsed."""
    sizes, real = [], formats.parse
    monkeypatch.setattr(formats, "parse", lambda path, data: sizes.append(len(data)) or real(path, data))
    return sizes


@pytest.mark.parametrize("path", [FACTS, BACKLOG, LOG])
def test_a_change_to_one_record_of_a_large_file_parses_only_what_is_near_it(project, memory, parsed, path):
    blocks = [block(path, number, f"Record {number}") for number in range(3000)]
    save(project, path, blocks)
    memory.list(limit=1)
    parsed.clear()
    save(project, path, blocks[:10] + blocks[11:])
    assert memory.edit("r1500", {"tags": ["changed"]}).path == path
    assert ids(memory.list(tags=["changed"]).records) == ["r1500"]
    assert sum(parsed) < (project.store / path).stat().st_size / 5


def test_the_newest_few_are_the_end_of_the_whole_list(project, memory, clock):
    rows = [{"kind": "fact", "text": f"Fact {n}", "created_at": f"2026-01-{1 + n % 3:02}T00:00Z"} for n in range(60)]
    memory.import_file(project.write("rows.jsonl", rows))
    memory.notes.add("In the Bubble")
    memory.forget(memory.learn.fact("Forgotten").id)
    memory.learn.fact("Expired", valid_until="2026-01-01")
    everything = ids(memory.list().records)
    assert [ids(memory.list(limit=n).records) for n in (1, 5, 45, 100)] == [everything[-n:] for n in (1, 5, 45, 100)]
