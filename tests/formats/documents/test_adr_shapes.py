"""Which files are decisions, which are templates, and where each decision of a log starts."""

import pytest

QUESTIONS = "## What\n\nUse a solver.\n\n## Why\n\nIt takes a day.\n\n## How\n\nRun it nightly.\n"
ALTERNATIVE = "\n## Alternatives\n\n### Our own solver\n\n**Trade-offs**: a year\n**Rationale**: control\n"


@pytest.mark.parametrize("format", [None, "adr"])
@pytest.mark.parametrize(("name", "opening"), [("ACME-ADR-0004-x.md", ""), ("x.md", "|||\n|-|-|\n|Status|Approved|\n")])
def test_what_why_and_how_are_one_decision_and_an_alternative_is_none(folder, name, opening, format):
    [body] = folder.bodies(name, f"# Berths\n\n{opening}\n{QUESTIONS}{ALTERNATIVE}", format)
    assert (body["title"], body["decision"]) == ("Berths", "Use a solver.\n\n### How\n\nRun it nightly.")
    assert body["context"].startswith("It takes a day.")


@pytest.mark.parametrize("name", ["README.md", "001-introduction.md"])
def test_a_guide_with_what_why_and_how_stays_notes(folder, name):
    assert [body["kind"] for body in folder.bodies(name, f"# Solver\n\n{QUESTIONS}")] == ["fact"] * 3


@pytest.mark.parametrize("opening", ["", "## Decision\n\n", "## Y-statement\n\n"])
def test_a_y_statement_fills_the_three_fields(folder, opening):
    statement = (
        "In the context of tills, facing outages,\n**we decided for** files, to achieve safety,\naccepting wear."
    )
    [body] = folder.bodies("0003-files.md", f"# Files\n\n{opening}{statement}\n")
    assert body["context"].endswith("In the context of tills, facing outages,")
    assert (body["decision"], body["consequences"]) == (
        "**we decided for** files, to achieve safety,",
        "accepting wear.",
    )


def test_a_numbered_record_in_an_unknown_language_is_still_one_decision(folder):
    [body] = folder.bodies("adr-3.md", "# Jono\n\nStatus: hylätty\n\n## Tausta\n\nHidas.\n\n## Päätös\n\nJono.\n")
    assert (body["kind"], body["status"]) == ("decision", "proposed")


# Each log holds the same two decisions, and `{}` is where an entry's parts go.
LOGS = [
    "## [2026-01-05] - {0}\n**Decision:** {0}.\n**Rationale:** {1}\n\n",
    "### 2026-01-05: {0}\n\n{0}. {1}\n\n",
    "## {0} (2026-01-05)\n\n### Decision\n\n{0}.\n\n### Rationale\n\n{1}\n\n",
    "## 2026-01-05\n\n### {0}\n\n- **Decision**: {0}.\n- **Why**: {1}\n\n",
    "## 2026-01-05\n\n- {0}. {1}\n\n",
    "## Decision\n\n* 2026-01-05 09:00:00 - {0}\n\n## Rationale\n\n* {1}\n\n## Implementation Details\n\n*\n\n",
    "---\n### Decision (Code)\n[2026-01-05 09:00:00] - {0}\n\n**Rationale:**\n{1}\n\n",
    "## Decision: {0}\n\nDate: 2026-01-05\n\n## Rationale\n\n{1}\n\n",
    "## Context\n\n{1}\n\n## Decision\n\n[2026-01-05] {0}.\n\n",
    "[2026-01-05 09:00:00] - Decision: {0}\n[2026-01-05 09:00:00] - Rationale: {1}\n",
    "[2026-01-05] - Decision: {0}. Rationale: {1}\n",
    "* **[2026-01-05 09:00:00] - Decision:** {0}\n    * **Rationale:** {1}\n",
    "| Date | Decision | Rationale |\n|--|--|--|\n| 2026-01-05 | {0} | {1} |\n\n",
]
ENTRIES = [("Use files", "Power fails."), ("Print on request", "Paper is dear.")]
INTRODUCTION = "# Decision Log\n\nWhat we chose.\n2026-01-01 08:00:00 - Log of updates made.\n\n"


@pytest.mark.parametrize("shape", LOGS)
def test_each_entry_of_a_log_is_a_decision(folder, shape):
    text = INTRODUCTION + "".join(shape.format(*entry) for entry in ENTRIES)
    bodies = folder.bodies("memory-bank/decisionLog.md", text)
    assert [(body["kind"], body.get("title")) for body in bodies] == [("decision", title) for title, _ in ENTRIES]
    assert [body["created_at"][:10] for body in bodies] == ["2026-01-05"] * 2
    assert [[reason in str(body) for _, reason in ENTRIES] for body in bodies] == [[True, False], [False, True]]


@pytest.mark.parametrize("shape", [shape for shape in LOGS if not shape.startswith("## Context")])
def test_an_entry_keeps_its_ref_when_another_is_put_above_it(folder, shape):
    old, new = (shape.format(*entry) for entry in ENTRIES)
    [alone] = folder.bodies("decisionLog.md", INTRODUCTION + old)
    assert folder.bodies("decisionLog.md", INTRODUCTION + new + old)[1]["ref"] == alone["ref"]


def test_a_section_that_is_no_decision_stays_as_a_fact(folder):
    text = "# Design\n\nA till.\n\n## Storage\n\nStatus: accepted\nDecision: Files.\n\n## Tests\n\nRun make.\n"
    decision, *facts = folder.bodies("design.md", text)
    assert decision["title"] == "Storage"
    assert [fact["text"] for fact in facts] == ["Design\n\nA till.", "Design > Tests\n\nRun make."]


BODY = "\n## Context\n\nWhy?\n\n## Decision\n\nWhat?\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", f"# ADR 001 - {{제목}}\n{BODY}"),
        ("a.md", f"# ADR-XXXX: Kurzer Titel\n{BODY}"),
        ("a.md", f"# 1. <决策标题>\n{BODY}"),
        ("a.md", f"# [short name of the problem]\n{BODY}"),
        ("0000-blank.md", f"# Titre\n\nDate: YYYY-MM-DD\n{BODY}"),
        ("0000-blank.md", f"| Status | Date |\n|-|-|\n| Proposed, Accepted, Rejected | |\n{BODY}"),
        ("ACME-ADR-0000-template.md", f"# Acme\n{BODY}"),
        ("vorlage.md", f"# Entscheidung treffen\n{BODY}"),
        ("000-malli.md", "# ADR-000: {otsikko}\n\n## Tausta\n\nKerro.\n"),
        ("テンプレート.md", "# 件名\n\n## なぜ\n\n書く。\n"),
    ],
)
def test_a_template_is_passed_over_in_any_language(folder, name, text):
    folder.save("0002-real.md", f"# Real\n{BODY}")
    bodies, [skip] = folder.read(folder.save(name, text))
    assert (bodies, skip.reason, skip.is_fault) == ([], "a template, not a decision", False)


@pytest.mark.parametrize(
    ("name", "title"),
    [("0000-use-adrs.md", "Use ADRs"), ("0007-template.md", "Use a template"), ("0003-a.md", "Write {x} in routes")],
)
def test_a_record_that_only_resembles_a_template_is_read(folder, name, title):
    assert folder.bodies(name, f"# {title}\n{BODY}")[0]["title"] == title
