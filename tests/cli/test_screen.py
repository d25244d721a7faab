"""The pager and the line of progress."""

import json
import os
import re

import pytest
from rich.cells import cell_len

from tests.cli.terminals import on_a_terminal

MARKING = "sed 's/^/paged /'"


@pytest.fixture
def long(project, memory):
    """A store whose list is taller than the screen."""
    memory.import_file(project.write("rows.jsonl", [{"kind": "fact", "text": f"セイウチ {n}"} for n in range(30)]))
    return project


def test_long_output_goes_through_the_pager_with_its_colours(long):
    shown = on_a_terminal(long, "list", PAGER=MARKING)
    assert len(re.findall(r"paged \x1b\[.*セイウチ", shown)) == 30
    assert "paged " in on_a_terminal(long, "recall", "--help", PAGER=MARKING)
    exported = on_a_terminal(long, "export", PAGER=MARKING).splitlines()
    assert [line.removeprefix("paged ") for line in exported if "paged " in line] == long.run("export").out.splitlines()


def test_short_output_json_and_a_pipe_are_never_paged(long):
    assert "paged" not in on_a_terminal(long, "list", "-n", 23, PAGER=MARKING)
    assert len(json.loads(on_a_terminal(long, "list", "--json", PAGER=MARKING))["records"]) == 30
    assert "paged" not in long.run("list", env={"PAGER": MARKING}).out


def test_wrapped_lines_count_towards_the_height(project, memory):
    id = memory.learn.fact("walrus " * 400).id
    assert "paged" in on_a_terminal(project, "show", id, PAGER=MARKING)


def test_less_is_the_default_where_someone_is_at_the_keyboard(long):
    less = long.write("bin/less", '#!/bin/sh\ncat >/dev/null; echo "less with $LESS"\n')
    less.chmod(0o755)
    path = f"{less.parent}{os.pathsep}{os.environ['PATH']}"
    assert on_a_terminal(long, "list", keys="", PATH=path) == "less with -R -FX\n"
    assert on_a_terminal(long, "list", keys="", PATH=path, LESS="-i") == "less with -R -i\n"
    for unpaged in ({}, {"keys": "", "TERM": "dumb"}, {"keys": "", "PAGER": ""}):
        assert on_a_terminal(long, "list", PATH=path, **unpaged).count("セイウチ") == 30


@pytest.mark.parametrize("pager", ["no-such-pager", "false"])
def test_a_pager_that_does_not_work_is_named_and_nothing_is_lost(long, pager):
    shown = on_a_terminal(long, "list", PAGER=pager)
    assert (f"the pager ({pager}) failed" in shown, shown.count("セイウチ")) == (True, 30)


def test_leaving_the_pager_early_is_no_error(project, memory):
    id = memory.learn.fact("A line that is long enough to fill a pipe soon.\n" * 3000).id
    assert len(on_a_terminal(project, "show", id, PAGER="head -2").splitlines()) == 2


def test_progress_is_one_line_that_is_gone_before_the_result_and_never_in_a_pipe(project):
    rows = project.write("とても長い名前のファイルから記録を読み込む.jsonl", [{"kind": "fact", "text": "x"}])
    *steps, wiped, result = on_a_terminal(project, "import", rows.name, columns=30, NO_COLOR="1").split("\r")
    drawn = [step for step in [*steps, wiped] if step]
    assert (drawn[0].startswith("Reading"), "\n" in "".join(drawn)) == (True, False)
    assert max(map(cell_len, drawn)) < 30
    assert wiped == " " * cell_len(drawn[-2].rstrip())
    assert result.startswith("Imported: 1 added")
    assert project.run("import", rows.name).err == ""
