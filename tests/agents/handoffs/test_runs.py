"""Which commands a handoff tells of, and when a failure counts as settled."""

import pytest

from goldenfish.agents.handoffs.recording import with_command
from goldenfish.formats.harnesses.steps import Command, Place

RED = "--- FAIL: TestTotal (0.00s)\nFAIL"


def told(*commands):
    """Each command is its line, whether its status was 0, and perhaps its output."""
    runs = []
    for number, (text, passed, *output) in enumerate(commands):
        step = Command("Bash", None, text)
        step.passed, step.result_place = passed, Place("", "", "", "", 0, 0)
        step.output = output[0] if output else ("ok" if passed else f"Error: cause {number} is at fault")
        runs = with_command(runs, step, lambda _, text: text, lambda path: path)
    return [(run.command, run.outcome) for run in runs]


@pytest.mark.parametrize(
    "line", ["pytest -q", "npm run test:unit", "go vet ./...", "make", "./scripts/lint.sh", "uv run mypy", "npx tsc"]
)
def test_a_check_that_passed_is_told(line):
    assert told((f"cd src && {line} 2>&1", True)) == [(line, "passed")]


@pytest.mark.parametrize(
    "line", ['git commit -m "Add a test"', "mkdir tests", "npm install jest", "npm ci", "rm a_test.go", "test -f x"]
)
def test_any_other_command_that_passed_is_not(line):
    assert told((line, True)) == []


@pytest.mark.parametrize(
    ("command", "outcome"),
    [
        (("go test ./... | tail", True, RED), ["failed"]),
        (("go test ./... | tail", True, "ok  shop 0.1s"), ["passed"]),
        (("go test ./... | grep FAIL", False, ""), []),
        (("go test ./...", False, "The user doesn't want to proceed with this tool use."), []),
        (("cat old.log", True, RED), []),
        (("grep walrus zoo.py", False, ""), []),
    ],
)
def test_the_outcome_is_what_the_work_did_and_not_always_the_exit_status(command, outcome):
    assert [each for _, each in told(command)] == outcome


@pytest.mark.parametrize(
    ("failed", "passed", "is_open"),
    [
        ("pytest tests/a.py::test_x", ["pytest tests/a.py"], False),
        ("go test ./shop/... -run Total", ["make test"], False),
        ("go build ./...", ["go test ./..."], False),
        ("pytest", ["pytest tests/a.py"], True),
        ("pytest", ["ruff check"], True),
        ("pytest", ["npm test"], True),
        ("npm run test:e2e", ["npm run test:unit", "npm test"], True),
        ("npm run test:e2e -- -g login", ["npm run test:e2e"], False),
        ("npm --prefix web test", ["npm --prefix api test", "npm test"], True),
        ("make lint && make test", ["make lint"], True),
        ("make lint && make test", ["make lint", "make test"], False),
        ("git push", ["git push -u origin main"], False),
        ("wrap bun run test", ["bun run test"], False),
        ("python app.py", ["pip install pyyaml"], True),
        ("python app.py", ["touch a", "touch b", "touch c"], False),
    ],
)
def test_a_failure_stays_open_until_a_run_that_covers_it(failed, passed, is_open):
    assert ((failed, "failed") in told((failed, False), *((line, True) for line in passed))) == is_open
