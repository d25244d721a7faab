import pytest

PAGE = """# Troubleshooting

Look for your message.

## Contents

- [Start-up](#start-up)

## Start-up

### 1. `till: command not found`

Add it to PATH.

### The printer stays silent

**Symptom:**
```console
$ till print
fatal: no device at /dev/lp0
```

**Cause:** The cable is loose.

**Solution:**
1. Push it in.
2. Run `till print`.

### Slow start

#### Symptoms

It takes a minute.

#### Fix

Empty the spool.

## Getting help

Open an issue.
"""


def fixes(bodies):
    return [(body["error"], body.get("cause"), body.get("solution")) for body in bodies if body["kind"] == "fix"]


def test_each_problem_of_a_page_is_a_fix_and_the_rest_stays_facts(folder):
    bodies = folder.bodies("help.md", PAGE)
    assert [body["kind"] for body in bodies] == ["fact", "fact", "fix", "fix", "fix", "fact"]
    missing, silent, slow = fixes(bodies)
    assert missing == ("till: command not found", None, "Add it to PATH.")
    assert silent[:2] == ("fatal: no device at /dev/lp0", "The cable is loose.")
    assert silent[2].startswith("1. Push it in.\n2. Run `till print`.\n\n**Symptom:**\n```console\n$ till print")
    assert slow == ("Slow start\n\nIt takes a minute.", None, "Empty the spool.")
    assert bodies[3]["title"] == "The printer stays silent — Troubleshooting > Start-up — help"


def test_a_fix_has_the_ref_that_its_section_has_as_a_fact(folder):
    as_facts = folder.bodies("help.md", PAGE, "markdown")
    assert {body["kind"] for body in as_facts} == {"fact"}
    assert folder.bodies("help.md", PAGE)[2]["ref"] == as_facts[2]["ref"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "## Common errors\n\n| Error | Fix |\n|--|--|\n| `ledger is locked` | Stop it. |\n| Dim | Wipe. |"),
        ("a.md", "## Troubleshooting\n\n- **`ledger is locked`**: Stop it.\n- **Dim**: Wipe."),
        ("a.md", '## Troubleshooting\n\n**"ledger is locked"**\n\nStop it.\n\n**Dim**\nWipe.'),
        ("a.md", "## Known issues\n\n**Error:** `ledger is locked`\n**Fix:** Stop it.\n\nProblem: Dim\nFix: Wipe."),
        (
            "a.md",
            "## トラブルシューティング\n### 停止\n```\nledger is locked\n```\n**対処法**: Stop it.\n### Dim\nWipe.",
        ),
        ("troubleshooting.rst", "``ledger is locked``\n====================\n\nStop it.\n\n2. Dim\n======\n\nWipe."),
        (
            "a.adoc",
            "== Troubleshooting\n\n=== Stuck\n\n----\nledger is locked\n----\n\nFix:: Stop it.\n\n=== Dim\n\nWipe.",
        ),
    ],
)
def test_problems_are_found_in_tables_lists_and_other_markups(folder, name, text):
    bodies = folder.bodies(name, f"{text}\n")
    assert (fixes(bodies), len(bodies)) == ([("ledger is locked", None, "Stop it."), ("Dim", None, "Wipe.")], 2)


def test_a_page_about_one_problem_is_one_fix(folder):
    text = "# Stuck\n\n## Symptom\n\n`ledger is locked`\n\n## Root cause\n\nTwo tills.\n\n## Solution\n\nStop it.\n"
    assert fixes(folder.bodies("troubleshooting/stuck.md", text)) == [("ledger is locked", "Two tills.", "Stop it.")]


def test_a_message_in_a_sentence_is_found_and_a_command_is_not_taken_for_one(folder):
    words = "`Error: port 80 is taken` means:\n\n```sh\ntill --port 81 2> error.log\n```"
    assert fixes(folder.bodies("troubleshooting.md", f"## Ports\n\n{words}\n")) == [
        ("Error: port 80 is taken", None, words)
    ]


def test_a_message_outside_troubleshooting_makes_no_fix(folder):
    assert fixes(folder.bodies("api.md", "# API\n\n## `not found`\n\nWe return 404.\n")) == []


@pytest.mark.parametrize(
    ("log", "cure"),
    [("bash: till: command not found", "Add it to PATH."), ("fatal: no device at /dev/lp0", "Push it in.")],
)
def test_a_log_finds_the_problem_that_quotes_it(project, log, cure):
    project.json("import", project.write("help.md", PAGE))
    [hit] = project.json("recall", "--error", log)["hits"]
    assert cure in hit["text"]


def test_a_page_is_known_by_its_name_and_a_message_may_be_indented(folder):
    text = "# Help\n\n## The build dies\n\nYou see:\n\n    error: no such target\n\nAdd it.\n"
    assert fixes(folder.bodies("TROUBLESHOOTING.md", text))[0][0] == "error: no such target"


def test_the_sections_under_a_message_belong_to_its_fix(folder):
    text = "## Build errors\n\n### KeyError: 'till'\n\n#### On Linux\n\nSet it.\n\n#### On macOS\n\nExport it.\n"
    [fix] = fixes(folder.bodies("troubleshooting.md", text))
    assert fix == ("KeyError: 'till'", None, "On Linux:\nSet it.\n\nOn macOS:\nExport it.")


ERROR = "```\nerror: ledger is locked\n```"


@pytest.mark.parametrize(
    "text",
    [
        f"Start two tills:\n\n```sh\ntill & till\n```\n\nThe second prints:\n\n{ERROR}\n\nNote its prefix.",
        f"{ERROR}\n\nTo reproduce it, run:\n\n```sh\ntill & till\n```",
        f"{ERROR}\n\nThis happens on Mondays. We are looking into it, and there is no known workaround.",
        f"{ERROR}\n\n**Cause:** Two tills.\n\n**Workaround:** None yet.",
        f"{ERROR}\n\n### Steps to reproduce\n\n1. Run two tills.",
        f"次のように表示されます。\n\n{ERROR}\n\n原因は調査中です。",
        ERROR,
    ],
)
def test_a_problem_with_no_cure_stays_a_fact(folder, text):
    bodies = folder.bodies("troubleshooting.md", f"## Error: a locked ledger\n\n{text}\n")
    assert (fixes(bodies), "ledger is locked" in bodies[0]["text"]) == ([], True)


@pytest.mark.parametrize(
    "text",
    [
        f"Stop the other till if you see:\n\n{ERROR}",
        f"{ERROR}\n\nIt looks like a crash. To fix it, stop the other till.",
        f"{ERROR}\n\n```sh\ntill unlock\n```",
        f"{ERROR}\n\nもう一方のレジを止めてください。",
    ],
)
def test_advice_or_a_command_is_a_cure(folder, text):
    [(error, _, _)] = fixes(folder.bodies("troubleshooting.md", f"## Locked\n\n{text}\n"))
    assert error == "error: ledger is locked"


def test_a_row_with_no_cure_stays_in_its_table(folder):
    text = "## Known issues\n\n| Error | Fix |\n|-|-|\n| Dim | Wipe. |\n| Hum | None |\n"
    fix, fact = folder.bodies("a.md", text)
    assert (fix["error"], "| Hum | None |" in fact["text"]) == ("Dim", True)


def test_an_imported_fix_ends_when_its_cure_is_gone(project):
    for cure in ("Stop it.", "Nobody knows why."):
        project.json("import", project.write("troubleshooting.md", f"## Locked\n\n{ERROR}\n\n{cure}\n"))
    assert [record["kind"] for record in project.json("list")["records"]] == ["fact"]
