import ast
import shutil
import sys
import threading
from io import StringIO

import pytest
from rich.cells import cell_len
from rich.console import Console

from goldenfish.core.caller import Caller
from goldenfish.store import hint_log
from goldenfish.store.store import Store
from goldenfish.ui.tabs import KINDS, Search, read_search
from goldenfish.ui.widgets import PAGE
from tests.project import ROOT
from tests.ui.person import Person, in_a_loop


@in_a_loop
async def test_typing_searches_and_the_preview_has_the_fields_origin_and_history(memory):
    id = memory.learn.fix("Postgres is down", solution="Wait").id
    memory.edit(id, {"solution": "Run `make db`"})
    memory.learn.decision("Keep the ledger in Postgres")
    memory.learn.fact("Use uv")
    async with Person(memory) as person:
        assert len(person.titles) == 3
        await person.press(*"post")
        assert sorted(person.titles) == ["Keep the ledger in Postgres", "Postgres is down"]
        await person.press("ctrl+k", "ctrl+k")
        assert person.titles == ["Postgres is down"]
        await person.sees("kind: fix", "Run `make db`", "troubleshooting_guide.jsonl:", "solution was “Wait”")


@in_a_loop
async def test_typing_goes_on_while_a_search_is_slow_and_only_the_last_one_counts(memory, monkeypatch):
    memory.learn.fact("Walruses sleep")
    memory.learn.fact("Use uv")
    browse, asked, may_answer = memory.browse, [], threading.Event()

    def slow(query, **options):
        asked.append(query)
        may_answer.wait()
        return browse(query, **options)

    async with Person(memory) as person:
        monkeypatch.setattr(memory, "browse", slow)
        try:
            await person.pilot.press(*"walrus")
            await person.sees("/ walrus")
        finally:
            may_answer.set()
        await person.press()
        assert (person.titles, len(asked), asked[-1]) == (["Walruses sleep"], 2, "walrus")


@in_a_loop
async def test_a_page_is_read_at_first_and_more_as_the_cursor_nears_its_end(project, memory):
    memory.import_file(project.write("rows.jsonl", [{"kind": "recipe", "title": f"Plan {n}"} for n in range(200)]))
    async with Person(memory) as person:
        assert len(person.titles) == PAGE
        await person.press("enter", "G")
        await person.until(lambda: len(person.titles) == 2 * PAGE)


@in_a_loop
async def test_it_follows_what_an_agent_writes_and_keeps_the_cursor_on_its_record(project, monkeypatch):
    monkeypatch.setattr("goldenfish.ui.browser.POLL_SECONDS", 0.05)
    project.open().learn.fact("Use uv")
    async with Person(project.open()) as person:
        project.open(agent="coder").learn.fact("Walruses sleep")
        await person.sees("Walruses sleep")
        assert person.app.main.pane.list.current.record.text == "Use uv"
        await person.press("tab")
        project.open(agent="coder").tasks.add("Feed the walrus")
        await person.sees("Feed the walrus")


@in_a_loop
async def test_the_layers_show_every_agents_tree_the_sessions_the_backlog_and_growth(project, memory, clock):
    memory.learn.fact("Use uv")
    clock.advance(days=9)
    goal = memory.tasks.add("Export invoices").id
    step = memory.tasks.start(memory.tasks.add("Write the exporter", parent=goal).id).id
    memory.tasks.add("Tidy up", backlog=True, priority=2)
    reviewer = project.open(agent="reviewer", clock=clock)
    reviewer.tasks.add("Read the diff")
    reviewer.sessions.save(next="Ask about VAT")
    async with Person(memory) as person:
        await person.press("tab")
        await person.sees("2 agents, 3 open tasks", "reviewer  █", "default  ██", " 2/7 tasks", "1 fact", "▁")
        await person.sees(f"\n  ○ {goal}  Export invoices  p5\n  └─ ▶ {step}  Write the exporter")
        await person.sees("Ask about VAT", "P2 Tidy up")


@in_a_loop
async def test_the_rules_are_shown_with_their_triggers(memory):
    memory.learn.rule("Write British English")
    memory.learn.rule("Lint first", before="git commit")
    async with Person(memory) as person:
        await person.press("shift+tab")
        await person.sees("git commit  Lint first", "always  Write British English")


@in_a_loop
async def test_the_hints_say_what_was_told_why_and_what_came_of_it(project, memory, clock):
    id = memory.learn.fix("No database").id
    for happening in ("told", "passed"):
        hint_log.note(Store(memory.path, Caller()), clock().timestamp(), "s1", happening, id)
    async with Person(memory) as person:
        await person.press("shift+tab", "shift+tab", "shift+tab")
        await person.sees("failure, passed", "No database", "failed with an error that matches")


@in_a_loop
async def test_stored_text_is_never_markup_an_escape_or_a_link(project, memory):
    text = "[b]x[/] [@click=app.quit]y[/] \x1b]0;z\x07 \u202e <!-- c --> [l](http://a.invalid)"
    memory.learn.fix(text, solution=text, tags=["[/red]"])
    project.open(agent="[/b]").tasks.add(text)
    async with Person(memory, "[/i]") as person:
        for keys in (["ctrl+u", "enter", "p"], ["e"], ["escape", "X"], ["n", "2"]):
            await person.press(*keys)
            await person.sees("[b]x[/] [@click=app.quit]y[/] \\x1b]0;z\\x07 \\u202e")
            segments = [segment for strip in person.app.screen._compositor.render_strips() for segment in strip]
            assert all(each.text.isprintable() for each in segments)
            assert not any(each.style.link or "@click" in each.style.meta for each in segments if each.style)


@in_a_loop
async def test_japanese_fits_80_columns_and_without_colour_the_cursor_and_marks_show(memory, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    for day in ("金曜日", "月曜日"):
        memory.learn.fact(f"{day}の午後は本番環境にデプロイしない。" * 4)
    memory.learn.fact("Use uv")
    async with Person(memory) as person:
        await person.press(*"本番", "enter", "space")
        await person.sees("1 marked", "q quit", "X erase")
        assert [line[:2] for line in person.lines[2:5]] == [" *", "> ", ""]
        assert (len(person.lines), max(map(cell_len, person.lines))) == (24, 80)
        styles = [each.style for strip in person.app.screen._compositor.render_strips() for each in strip if each.style]
        assert all(colour.is_default for style in styles for colour in (style.color, style.bgcolor) if colour)
        await person.press("?")
        await person.sees("Only this asks first", "Quit")


@pytest.mark.slow
@in_a_loop
async def test_every_kind_of_record_and_odd_values_can_be_previewed_on_a_wide_or_a_tiny_screen(project):
    shutil.copytree(ROOT / "tests/release/format-1/store", project.store, dirs_exist_ok=True)
    odd = [
        {"kind": "snapshot", "recorded": {"request": 5, "runs": "x", "plan": [1]}},
        {"kind": "note", "content": {"a": [None]}, "priority": 10, "created_at": "0002-01-01T00:00:00Z"},
        {"kind": "task", "title": "Late", "attempts": [{"error": 1}], "created_at": "9998-12-31T00:00:00Z"},
    ]
    memory = project.open()
    assert memory.import_file(project.write("odd.jsonl", odd)).added == 3
    async with Person(memory, "is:all", size=(140, 60)) as person:
        seen = set()
        for key in (*["ctrl+k"] * len(KINDS), "tab"):
            await person.press(key)
            for row in person.app.main.pane.list.rows:
                Console(file=StringIO()).print(row.preview() if row.preview else "")
                seen.add(row.record and row.record.kind)
        assert seen >= set(KINDS[1:])
        await person.pilot.resize_terminal(20, 6)
        await person.sees("2 Layers")


def test_a_filter_counts_once_it_is_ended_and_other_colons_are_words():
    assert read_search("source:no") == Search()
    assert read_search('db source:"my notes.md" is:pinned ') == Search(
        "db ", {"source": ["my notes.md"], "pinned": True}
    )
    assert read_search("KeyError: http://x a:b") == Search("KeyError: http://x a:b")


@in_a_loop
async def test_a_bad_filter_is_explained_in_place_of_the_list(memory):
    async with Person(memory, "since:blue") as person:
        await person.sees("since:", "'blue'")


def test_the_ui_uses_no_private_member_of_anything_but_itself():
    nodes = [node for path in (ROOT / "goldenfish/ui").glob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    private = [node for node in nodes if isinstance(node, ast.Attribute) and node.attr.startswith("_")]
    assert {ast.unparse(node.value) for node in private} == {"self", "super()"}


def test_no_other_command_loads_the_ui(project):
    code = """import sys
from goldenfish import Memory
from goldenfish.cli import app, parsing, table
Memory.open().status(), [parsing.parameters(name) for name in table.COMMANDS], app.parse("fish", ["--help"])
sys.exit(any(name.startswith(("textual", "goldenfish.ui.app")) for name in sys.modules))"""
    project.run("-c", code, program=sys.executable)
