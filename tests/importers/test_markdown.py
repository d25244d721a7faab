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
        ("Backend > Tests\n\nRun make.\n\n```sh\n# not a heading\n```", "markdown:CLAUDE.md#backend/tests"),
        ("Frontend > Tests\n\nRun npm.", "markdown:CLAUDE.md#frontend/tests"),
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
