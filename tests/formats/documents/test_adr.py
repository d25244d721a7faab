import re

import pytest

from tests.project import DATA, needs_data

SAMPLES = DATA / "adr"
NYGARD = """# 7. Use WAL

Date: 2026-01-05

## Status

Accepted

## Context

Readers block.

```
## Decision
```

## Decision

Turn it on.

## Rollout

Staging first.

## Consequences

Two more files.
"""


def test_an_adr_tools_record_keeps_every_section(folder):
    assert folder.bodies("doc/wal.md", NYGARD) == [
        {
            "kind": "decision",
            "title": "Use WAL",
            "status": "accepted",
            "context": "Readers block.\n\n```\n## Decision\n```",
            "decision": "Turn it on.\n\n### Rollout\n\nStaging first.",
            "consequences": "Two more files.",
            "created_at": "2026-01-05T12:00:00Z",
            "entities": ["ADR-7"],
            "source": "doc/wal.md",
            "ref": "adr:doc/wal.md",
        }
    ]


@pytest.mark.parametrize(
    "opening",
    [
        "---\nstatus: rejected\ndate: 2026-01-05\n---\n# Use WAL\n",
        "---\ntitle: ADR-7: Use WAL\nStatus: rejected\ndate: 5 Jan 2026\n---\n",
        "# Use WAL\n\n* Status: rejected\n* Date: 2026/01/05 (revised later)\n",
        "Use WAL\n=======\n\n| Status | Rejected |\n| Date | 2026-01-05 |\n",
        "# Team notes\n\n# [ADR-7] Use WAL\n\n**状態**：却下\n**日付**：2026年1月5日\n",
    ],
)
def test_status_and_date_are_found_wherever_they_are_written(folder, opening):
    rest = "\n## Context and Problem Statement\nSlow.\n## Decision Outcome\nNo.\n### Consequences\nNone.\n"
    [body] = folder.bodies("a.md", opening + rest)
    assert (body["title"], body["status"], body["created_at"]) == ("Use WAL", "rejected", "2026-01-05T12:00:00Z")
    assert (body["decision"], body["consequences"]) == ("No.", "None.")


@pytest.mark.parametrize(
    ("wording", "status"),
    [
        *[(wording, "accepted") for wording in ("Approved", "決定済み", "Partly superseded", "Accepted; part on hold")],
        *[(wording, "proposed") for wording in ("Pending", "on hold", "未承認", "Mulling it over")],
        ("not_adopted", "rejected"),
        ("Obsolete", "deprecated"),
        ("Accepted\n\nSuperceded by [9. X](0009-x.md)", "superseded"),
        ("Accepted\n\nSupercedes [2. X](0002-x.md)", "accepted"),
    ],
)
def test_a_status_is_mapped_and_its_wording_kept(folder, wording, status):
    [body] = folder.bodies("a.md", NYGARD.replace("Accepted", wording))
    assert (body["status"], body["status_note"]) == (status, wording)


@pytest.mark.parametrize(("date", "cause"), [("01/02/2026", "ambiguous"), ("last spring", "not a date")])
def test_a_doubtful_date_is_named_and_not_guessed(folder, date, cause):
    bodies, [skip] = folder.read(folder.save("a.md", NYGARD.replace("2026-01-05", date)))
    assert bodies == []
    assert cause in skip.reason


@pytest.mark.parametrize("opening", ["# Log\n\n", ""])
def test_a_decision_in_a_log_keeps_its_ref_as_others_are_added(folder, opening):
    old, new = (f"## ADR-{n}: Title {n}\n\n**Context:** Why.\n**Decision:** This.\n\n---\n\n" for n in (1, 2))
    [alone] = folder.bodies("log.md", opening + old)
    assert folder.bodies("log.md", opening + new + old)[1] == alone
    assert (alone["context"], alone["decision"]) == ("Why.", "This.")


def test_templates_and_indexes_are_skipped(folder):
    folder.save("0007-template-engine.md", NYGARD)
    folder.save("template.md", NYGARD)
    folder.save("README.md", "# Decisions\n\n* [7](0007-template-engine.md)\n")
    bodies, skips = folder.read(folder.path)
    assert len(bodies) == 1
    assert [skip.reason for skip in skips] == ["an index, not a decision", "a template, not a decision"]


@needs_data
@pytest.mark.parametrize(("name", "count"), [("nygard", 38), ("madr", 19), ("single-file", 13), ("japanese", 25)])
def test_real_folders_give_every_decision_and_lose_no_prose(folder, name, count):
    bodies, _ = folder.read(SAMPLES / name)
    assert [body["kind"] for body in bodies] == ["decision"] * count
    assert len({body["ref"] for body in bodies}) == count
    for source in {body["source"] for body in bodies}:
        kept = "\n".join(str(value) for body in bodies if body["source"] == source for value in body.values())
        lines = (SAMPLES / name / source).read_text("utf-8").partition("\n## ")[2].split("\n")[1:]
        prose = [line.strip() for line in lines if not re.match(r"#|---|Accepted|Proposed|\W*(Date|Status)", line)]
        assert [line for line in prose if line not in kept] == []
