"""A hit's passage and origin, and how plain output prints them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldenfish.core.text.fitting import count_tokens
from goldenfish.search.ranking.passages import Source, blocks_of, fill_page
from tests.cli.terminals import on_a_terminal

FILLER = "\n\n".join(f"Paragraph {n} is about something else altogether, at some length." for n in range(80))
PROCEDURE = "```sh\nrm -rf data\nif true; then\n  make seed\nfi\n\nmake start\n```"
PIECES = ["walrus ", "word ", ". ", "。", "あ" * 90, "\n", "\n\n", "```\n", "- ", "| a |\n", "|---|\n", "# ", "İ", "  "]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=80).map("".join)


def body_of(output):
    """The lines of one printed hit, between its heading and its place, without their indent."""
    return "\n".join(line.removeprefix("    ") for line in output.splitlines()[1:-1])


def test_a_procedure_deep_in_a_long_text_is_printed_line_for_line(project, memory):
    memory.learn.fact(f"{FILLER}\n\nTo reset the database:\n\n{PROCEDURE}\n\n{FILLER}")
    assert PROCEDURE in memory.recall("reset the database").hits[0].passage
    output = project.run("recall", "reset the database").out
    assert (PROCEDURE in body_of(output), len(output) < 3000) == (True, True)


@pytest.mark.parametrize(
    "text",
    [
        "walrus facts",
        "walrus:\nrm -rf data\nmake seed",
        "On the walrus\n\nIt has tusks.",
        "walrus " + "tusk " * 40 + "end",
    ],
)
def test_nothing_is_printed_twice_or_lost(project, memory, text):
    memory.learn.fact(text)
    output = project.run("recall", "walrus").out
    assert output.count("walrus") == 1
    assert all(line in output for line in text.splitlines())


def test_a_short_record_of_many_lines_is_printed_whole(project, memory):
    items = [f"- {number}" for number in range(20)]
    memory.learn.fix("walrus", cause="Age", solution="\n".join(items))
    assert body_of(project.run("recall", "walrus").out).split("\n  ") == ["cause: Age\nsolution:", *items]


def test_a_row_of_a_long_table_comes_with_its_header(project, memory):
    rows = [f"| option{n} | does thing number {n} |" for n in range(300)]
    memory.learn.fact("\n".join(["| Name | Meaning |", "|---|---|", *rows, "| walrus | has tusks |", *rows]))
    body = body_of(project.run("recall", "walrus").out)
    assert body.startswith("| Name | Meaning |\n|---|---|\n")
    assert "\n| walrus | has tusks |\n" in body


def test_a_fix_a_recipe_and_a_decision_give_what_a_reader_came_for(memory):
    memory.learn.fix("walrus", error="walrus broke", cause="The walrus is old", solution="make clean\nmake")
    memory.learn.recipe("badger", steps=["dig", "sleep"], lesson="A badger is slow")
    memory.learn.decision("otter", context=f"{FILLER}\n\nAn otter swims.", decision="We keep one.")
    passages = [memory.recall(query).hits[0].passage for query in ("walrus", "badger", "otter")]
    assert passages[:2] == ["make clean\nmake", "dig\nsleep"]
    assert "We keep one." in [each.text for each in memory.recall("otter").hits[0].excerpts]


def test_a_stored_traceback_shows_the_line_with_the_error(project, memory):
    frames = "".join(f'  File "/app/step{n}.py", line {n}, in load{n}\n    load{n + 1}(config)\n' for n in range(40))
    log = f"Traceback (most recent call last):\n{frames}KeyError: 'walrus_home'\n"
    memory.learn.fix("Setting is missing", error=log, solution="Export it")
    for arguments in (["--error", log.replace("/app/", "/srv/")], ["--error", log], ["setting is missing"]):
        output = project.run("recall", *arguments).out
        assert "KeyError: 'walrus_home'" in output
        assert ("solution: Export it" in output, len(output) < 700) == (True, True)


def test_a_budget_bounds_the_passage_too(memory):
    memory.learn.fix("walrus", solution="tusk " * 500)
    assert 0 < count_tokens(memory.recall("walrus", budget=30).hits[0].passage) <= 30


def test_a_document_is_cited_by_file_and_line_and_its_heading_is_not_repeated(repo):
    repo.write("docs/guide.md", f"# Guide\n\nHello.\n\n## Reset\n\n{PROCEDURE}\n")
    repo.run("follow", "docs")
    (hit,) = repo.json("recall", "reset")["hits"]
    assert hit["origin"] == {"type": "document", "name": "docs/guide.md", "path": "docs/guide.md", "line": 5}
    output = repo.run("recall", "reset").out
    assert (hit["passage"], body_of(output), output.splitlines()[-1]) == (PROCEDURE, PROCEDURE, "    docs/guide.md:5")


def test_a_stored_record_has_its_path_from_the_root_of_the_repository(project, memory):
    memory.learn.fact("walrus")
    (hit,) = project.json("recall", "walrus")["hits"]
    assert hit["origin"] == {"type": "store", "name": None, "path": f".memory/{hit['path']}", "line": hit["line"]}


def test_wrapped_rows_are_indented_on_a_terminal(project, memory):
    memory.learn.decision("walrus " * 9, decision="- " + "tusk " * 20 + "\n- end")
    rows = on_a_terminal(project, "recall", "walrus", columns=50, NO_COLOR="1").splitlines()
    assert all(row.startswith("    ") and len(row) <= 50 for row in rows[1:])
    assert [row[:12] for row in rows if "tusk" in row][:2] == ["      - tusk", "        tusk"]


@settings(max_examples=150, derandomize=True)
@given(text=TEXTS, room=st.integers(0, 600))
def test_blocks_lose_nothing_and_excerpts_are_verbatim(text, room):
    assert "".join("".join(text[block.start : block.end].split()) for block in blocks_of(text)) == "".join(text.split())
    source = Source([("text", text)], 1, room, [])
    fill_page([source], room, {}, "")
    assert all(each.text in text for each in source.excerpts())


def test_prose_is_shown_before_a_diagram_of_the_same_words(project, memory):
    diagram = "```mermaid\n" + "till --> ledger\n" * 25 + "```\n\n"
    answer = "Each till writes to the ledger at night."
    memory.learn.fact("Sales\n\n" + diagram * 8 + answer)
    assert answer in project.run("recall", "till ledger").out


def test_long_titles_leave_less_room_so_that_an_answer_stays_a_page(project, memory):
    for number in range(5):
        text = "\n\n".join(f"The ledger has rule {number}.{rule}, which is\nwrapped over lines." for rule in range(90))
        memory.learn.decision(f"Ledger {number} {'and so on ' * 8}", decision=text)
    assert 2000 < len(project.run("recall", "ledger").out) < 3300
