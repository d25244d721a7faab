"""The second process of a large import saves time, and changes nothing else."""

import sys

import pytest

from goldenfish.core.records.kinds import Fact, Fix
from goldenfish.core.text.analyzer import analyze
from goldenfish.search.index.lookahead import Lookahead
from tests.project import found, one

MANY = [{"kind": "fact", "text": f"readBlock 請求書 shard{number}"} for number in range(2500)]


def test_the_worker_gives_each_record_its_own_terms_in_any_order():
    fixes = [Fix(title=f"Flaky test {number}", error=f"line\nbreaks 請求書 {number}") for number in range(2500)]
    with Lookahead() as lookahead:
        for fix in fixes:
            lookahead.add(fix)
        for fix in reversed(fixes[2000:]):
            assert lookahead.terms(fix) == (analyze(fix.title), analyze(fix.error))
        assert lookahead.terms(Fact(text="never added")) is None


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are shell scripts")
@pytest.mark.parametrize("script", [None, "exit 1", "head -n 3", "cat >/dev/null; exit 9"])
def test_an_import_is_whole_when_the_worker_fails(project, memory, monkeypatch, script):
    if script:
        project.write("python", f"#!/bin/sh\n{script}\n").chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(project.path / "python"))
    assert memory.import_file(project.write("many.jsonl", MANY)).added == len(MANY)
    assert one(memory, found(memory, "shard2499")[0]).text.endswith("shard2499")
    assert found(memory, "block 2001", limit=1) == found(memory, "block 2001", limit=1, no_index=True)


def test_the_worker_imports_nothing_from_the_project(project, memory):
    project.write("orjson.py", "open('ran', 'w')")
    assert project.json("import", project.write("many.jsonl", MANY))["added"] == len(MANY)
    assert not (project.path / "ran").exists()
    assert found(memory, "block 2400", limit=1) == found(memory, "block 2400", limit=1, no_index=True) != []
