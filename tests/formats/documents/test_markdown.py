import json

import pytest

from goldenfish.core.errors import GoldenfishError
from goldenfish.formats.documents import markups
from goldenfish.formats.walk import read_path

NOTES = """# Rules

Be kind.

## Backend

### Tests

Run make.

```sh
# not a heading
```

## Frontend

### Tests

Run npm.
"""


def test_each_section_is_a_fact_under_its_headings(folder):
    assert [(body["text"], body["ref"]) for body in folder.bodies("CLAUDE.md", NOTES)] == [
        ("Rules\n\nBe kind.", "markdown:CLAUDE.md#"),
        ("Rules > Backend > Tests\n\nRun make.\n\n```sh\n# not a heading\n```", "markdown:CLAUDE.md#backend/tests"),
        ("Rules > Frontend > Tests\n\nRun npm.", "markdown:CLAUDE.md#frontend/tests"),
    ]


def test_inserting_a_section_moves_no_other(folder):
    before = folder.bodies("CLAUDE.md", NOTES)
    after = folder.bodies("CLAUDE.md", NOTES.replace("## Backend", "## Style\n\nTabs.\n\n## Backend"))
    assert [body for body in after if "Tabs" not in body["text"]] == before


def test_sections_with_one_title_get_two_refs(folder):
    assert len({body["ref"] for body in folder.bodies("a.md", "## Note\nOne.\n## Note\nTwo.\n")}) == 2


def test_our_own_block_is_left_out(folder):
    block = "<!-- goldenfish:begin -->\n## Memory\nUse goldenfish.\n<!-- goldenfish:end -->\n"
    assert folder.bodies("CLAUDE.md", f"@AGENTS.md\n\n{NOTES}\n{block}") == folder.bodies("CLAUDE.md", NOTES)


def test_notes_that_mention_decisions_are_still_notes(folder):
    bodies = folder.bodies("CLAUDE.md", "# App\n## Background\nOld.\n## Decisions\nMany.\n## Tests\nFew.\n")
    assert [body["kind"] for body in bodies] == ["fact"] * 3


def test_front_matter_names_a_note_that_has_no_heading(folder):
    [body] = folder.bodies("a.md", "---\nname: Deploys\ntags: ops, ci\n---\nStaging first.\n")
    assert (body["text"], body["tags"]) == ("Deploys\n\nStaging first.", ["ops", "ci"])


def test_a_name_and_a_description_stay_with_every_section(folder):
    front = "---\nname: Tide tables\ndescription: Quirks of\n  the feed\n---\n"
    texts = [body["text"] for body in folder.bodies("a.md", front + "# Tide Tables\nDaily.\n## Limits\nThree.\n")]
    assert texts == [
        "Tide Tables — Quirks of the feed\n\nDaily.",
        "Tide Tables > Limits — Quirks of the feed\n\nThree.",
    ]


def test_a_long_title_does_not_push_the_heading_out_of_the_headline(folder):
    title = "Long " * 19 + "title"
    [body] = folder.bodies("a.md", f"# {title}\n## Limits\nThree.\n")
    assert body["text"] == f"Limits — {title}\n\nThree."


@pytest.mark.parametrize(
    "front",
    [
        "---\ntitle: Tides: daily\ntags:\n  - sea\n  - ops\nglobs: *.py, src/*.{c,h}\n---",
        "---\ntitle: Tides: daily\ntags: [sea, ops]\npaths:\n  - *.py\n  - src/*.{c,h}\n---",
        "---\nname: 'Tides: daily'\ntags: sea, ops\napplyTo: '*.py,src/*.{c,h}'\n---",
        '+++\ntitle = "Tides: daily"\ntags = ["sea", "ops"]\npaths = ["*.py", "src/*.{c,h}"]\n+++',
    ],
)
def test_front_matter_is_read_as_it_was_meant(folder, front):
    [body] = folder.bodies("a.md", f"{front}\n## Limits\nThree.\n")
    assert body["text"] == "Tides: daily > Limits\n\nThree."
    assert (body["tags"], body["files"]) == (["sea", "ops"], ["*.py", "src/*.{c,h}"])


def test_a_field_with_no_space_after_its_colon_is_kept(folder):
    [body] = folder.bodies("adr-1.md", "---\nstatus:rejected\ntitle: Cache\n---\n## Decision\nCache it.\n")
    assert (body["title"], body["status"]) == ("Cache", "rejected")


def refs_of(folder, text):
    return [body["ref"].partition("#")[2] for body in folder.bodies("a.md", f"## First\n\nOne.\n\n{text}\n\nLast.\n")]


@pytest.mark.parametrize(
    ("text", "ref"),
    [
        ("`make` targets\n--------------", "make-targets"),
        ("**Style**\n---", "style"),
        ("Go\n--", "go"),
        ("Two\nlines\n=====", "two-lines"),
        ("```\ncode\n```\nTests\n-----", "tests"),
        ("<rules>\n## Tests", "tests"),
        ("<pre>\n# root\n</pre>\n## Tests", "tests"),
        ("- a list\n  ## Tests", "tests"),
        ("````\n```\n````\n## C# ##", "c#"),
        ("##\u3000規約", "規約"),
        ("- " * 30 + "deep\n\n## Tests", "tests"),
    ],
)
def test_a_heading_is_found_however_it_is_written(folder, text, ref):
    assert refs_of(folder, text) == ["first", ref]


@pytest.mark.parametrize(
    "text",
    [
        "<pre>\n\n# root\n\nTitle\n=====\n</pre>",
        "<details><pre>\n# root\n</pre></details>",
        "<!--\n# draft\n-->",
        "    # indented code",
        "1. Run:\n   ```sh\n   # comment\n   ```",
        "> # quoted",
        "A sentence above a rule.\n---",
        "Two lines\nabove a rule\n---",
        "**Status:** done\n---",
        "- item\n---",
        "```\n<!-- goldenfish:begin -->\n<!-- goldenfish:end -->\n```",
    ],
)
def test_what_only_looks_like_a_heading_stays_in_its_section(folder, text):
    assert refs_of(folder, text) == ["first"]
    assert text in folder.read("a.md")[0][0]["text"]


@pytest.mark.parametrize(("limit", "cause"), [("MOST_LINES", "100 lines"), ("MOST_BLOCKS", "100 Markdown blocks")])
def test_a_document_past_a_limit_is_refused_by_name(folder, monkeypatch, limit, cause):
    monkeypatch.setattr(markups, limit, 100)
    with pytest.raises(GoldenfishError, match=cause) as caught:
        folder.read(folder.save("big.md", "- item\n" * 200))
    assert (caught.value.code, "big.md" in caught.value.message) == ("too_large", True)


@pytest.mark.parametrize("opening", ["---\ndate: 2026-01-05\n---\n# A\n", "# A\n\n*Last updated: 5 January 2026*\n"])
def test_every_section_has_the_documents_own_date(folder, opening):
    assert folder.bodies("a.md", f"{opening}\n## B\nWords.\n")[-1]["created_at"] == "2026-01-05T12:00:00Z"


def test_a_doubtful_date_leaves_notes_undated(folder):
    assert "created_at" not in folder.bodies("a.md", "---\ndate: 01/02/2026\n---\nWords.\n")[0]


def test_claude_codes_memory_folder_gives_a_fact_a_file_and_none_for_its_index(folder):
    metadata = "metadata:\n  type: feedback\n  modified: 2026-01-05T09:00:00Z"
    front = f"---\nname: Tabs\ndescription: How to indent\n{metadata}\n---"
    folder.save("memory/feedback_tabs.md", f"{front}\n\nUse tabs.\n\n**Why:** The linter.\n")
    folder.save("memory/MEMORY.md", "# Memory\n\n- [Tabs](feedback_tabs.md) — how to indent\n")
    [body], [skip] = folder.read("memory")
    assert body["text"] == "Tabs — feedback tabs\n\nHow to indent\n\nUse tabs.\n\n**Why:** The linter."
    assert (body["tags"], body["created_at"], skip.is_fault) == (["feedback"], "2026-01-05T09:00:00Z", False)


@pytest.mark.parametrize(
    ("name", "text", "headline"),
    [
        ("Release checklist.md", "Tag it.", "Release checklist"),
        ("手順.md", "## 準備\n\nTag it.", "手順 > 準備"),
        ("release_checklist.md", "# Steps\n\nTag it.", "Steps — release checklist"),
        ("02-the-releases.md", "# Release\n\nTag it.", "Release"),
        ("specs/gift-cards/plan.md", "# Plan\n\nTag it.", "Plan — gift cards"),
        ("docs/README.md", "Tag it.", "Tag it."),
    ],
)
def test_a_files_name_is_part_of_the_title_if_it_says_more(folder, name, text, headline):
    [body] = folder.bodies(name, text)
    assert (body["text"].partition("\n")[0], "Tag it." in body["text"]) == (headline, True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.mdx", "import Tabs from '@theme/Tabs';\n\n{/* draft */}\n\n# Tides {/* #tides */}\n\nDaily.\n"),
        ("a.md", "(tides)=\n# Tides\n\nDaily.\n\n+++\n"),
        ("a.mdoc", '{% partial file="top.mdoc" /%}\n\n# Tides {% #tides %}\n\nDaily.\n'),
        ("a.qmd", "---\nformat: html\n---\n\n# Tides {#sec-tides .unnumbered}\n\nDaily.\n"),
        ("a.Rmd", "# Tides\n\nDaily.\n"),
    ],
)
def test_a_sites_dialect_gives_what_plain_markdown_gives(folder, name, text):
    assert [body["text"] for body in folder.bodies(name, text)] == ["Tides\n\nDaily."]


def test_a_notebook_gives_its_words_and_code_at_their_cells_lines_and_no_output(folder):
    cells = [
        {"cell_type": "markdown", "source": ["# Tides\n", "\n", "Daily."]},
        {"cell_type": "markdown", "source": "## Fetch"},
        {"cell_type": "code", "outputs": [{"text": ["private"]}], "source": ["# no heading\n", "fetch()"]},
    ]
    text = json.dumps({"cells": cells}, indent=1)
    found = list(read_path(str(folder.save("a.ipynb", text)), None, str(folder.path), folder.caller))
    assert [item.body["text"] for item in found] == [
        "Tides\n\nDaily.",
        "Tides > Fetch\n\n````code\n# no heading\nfetch()\n````",
    ]
    assert "## Fetch" in text.split("\n")[found[1].line - 1]
    with pytest.raises(GoldenfishError, match="not a Jupyter notebook"):
        folder.read(folder.save("b.ipynb", '{"worksheets": []}'))
