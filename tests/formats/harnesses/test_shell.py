import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldenfish.formats.harnesses.shell import CommandLine


@pytest.mark.parametrize(
    ("line", "output", "may_hide"),
    [
        ("make 2>&1 | tail -20", "", True),
        ("cd app && uv run pytest |& grep -v ok", "", True),
        ("make; echo $?", "oops\n2", True),
        ("make; echo $?", "error is a word\n0", False),
        ('make; echo "exit: $?"', "exit: 0", False),
        ('make; echo "exit: $?"', "exit: 10", True),
        ("make | tail; echo $?", "0", True),
        ("make || true", "", True),
        ("make > log 2>&1\ntail log", "", True),
        ("make && echo done || echo failed", "", True),
        ("bash -lc 'make | tail'", "", True),
        ("goldenfish task next --take; make | tail", "", True),
        ('out="$(sh build.sh 2>&1)"; echo "$out"', "", True),
        ('echo "$(sh build.sh 2>&1)"', "", True),
        ("sudo timeout 5s make | tail", "", True),
        ("git -C sub push | tail", "", True),
        ("make", "", False),
        ("git -C sub -c core.pager=cat log | head", "", False),
        ("[ -f log ] && cat log || true", "", False),
        ("while read line; do echo $line; done < log", "", False),
        ("find . -name '*.log' | xargs cat | head", "", False),
        ("sudo timeout 5s zcat log.gz | tail", "", False),
        ("echo '$(make)'; cat log", "", False),
        ("make;\n", "", False),
        ("make && cat errors.md", "", False),
        ("cat log | make", "", False),
        ("sed -n '1,80p' errors.md | head", "", False),
        ("cd docs; git --no-pager log -3 | cat", "", False),
        ("grep 'a|b; make' log", "", False),
        ("cat > run.sh <<'END'\nmake | tail\nEND\ncat run.sh", "", False),
        ("make 2>&1 | fish recall --error -", "", False),
    ],
)
def test_a_failure_can_hide_only_behind_work_whose_status_is_lost(line, output, may_hide):
    assert CommandLine(line).may_hide_failure(output) == may_hide


@pytest.mark.parametrize(
    ("line", "is_ours"),
    [
        ("cd app && uv run goldenfish recall 'a; make' | head", True),
        ('fish learn fix T --error "$(cat log)"', True),
        ("goldenfish task done && make", False),
        ('git commit -m "goldenfish recall"', False),
        ("fish -c ls", False),
    ],
)
def test_a_line_is_ours_only_if_nothing_else_does_work(line, is_ours):
    assert CommandLine(line).is_ours == is_ours


def test_a_program_is_known_without_its_redirections():
    (program,) = CommandLine("CI=1 uv run pytest -k 'a > b' < in > /dev/null 2>&1").programs
    assert program.words == ["CI=1", "uv", "run", "pytest", "-k", "'a > b'"]
    assert (program.prefix, program.name, program.writes_a_file) == (["CI=1", "uv", "run"], "pytest", False)
    assert CommandLine("echo x >>notes.txt").programs[0].writes_a_file


def test_printed_files_follow_cd():
    line = CommandLine("cd src && cat -n 'a b.py' /etc/x | grep y; make z")
    assert line.printed_files() == ["src/a b.py", "/etc/x"]


@given(st.lists(st.sampled_from([*"'\"\\|&;()`#\n <=", "<<E", "E", "sh -c ", "fish ", "cat ", "a"])).map("".join))
def test_any_text_can_be_read_as_a_line(text):
    line = CommandLine(text)
    assert line.does_work or not line.may_hide_failure("")
    assert not (line.is_ours and line.does_work)
