"""Sessions for the tests of capture: as bare steps, and as Claude Code would report them to the hooks."""

import json
from itertools import count

from goldenfish.formats.harnesses.steps import Command, Edit
from goldenfish.store.state import PROPOSALS
from tests.agents.hooks.hooked import Harness, wait_for_spool

MISSING = "Error: Cannot find module 'left-pad'\n    at require (node:internal/modules/helpers:179:18)"
REFUSED = "psycopg.OperationalError: connection to server at localhost, port 5432 failed: Connection refused"
RED = "FAILED tests/test_sum.py::test_total - AssertionError: assert 3 == 4\n1 failed in 0.02s"


def ran(text, output="ok", passed=True):
    step = Command("Bash", None, text)
    step.output, step.passed = output, passed
    return step


def failed(text, output=MISSING):
    return ran(text, f"Exit code 1\n{output}", passed=False)


def edited(path="src/app.py"):
    return Edit("Edit", None, [path])


INSTALLING = [failed("npm test"), ran("npm install"), ran("npm test")]
WRONG_FLAG = [failed("gh pr diff 8 --stat", "unknown flag: --stat"), ran("gh pr diff 8")]
WRAPPING = [failed("pytest -q", "bash: pytest: command not found"), ran("uv run pytest -q")]


def put_proposal(project, id):
    record = {"id": id, "kind": "fix", "title": "No database"}
    proposal = {"record": record, "lesson": "db", "evidence": [], "expires_at": "2999-01-01T00:00:00Z"}
    project.write(project.state(PROPOSALS), [proposal])


class Session(Harness):
    """Each call is written to the transcript and reported to the hook. It gives what the hook says."""

    def __init__(self, project, session="s1"):
        super().__init__(project, "claude-code", session)
        self._numbers = count(1)

    def write(self, role, block):
        uuid = f"{self.session}-{next(self._numbers)}"
        line = {"type": role, "uuid": uuid, "sessionId": self.session, "message": {"role": role, "content": [block]}}
        with open(self.transcript, "a") as file:
            file.write(json.dumps(line) + "\n")

    def call(self, tool, arguments, output, passed):
        id = f"call-{next(self._numbers)}"
        self.write("assistant", {"type": "tool_use", "id": id, "name": tool, "input": arguments})
        self.write("user", {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": not passed})

    def about_to_run(self, command):
        return self.send("PreToolUse", tool_name="Bash", tool_input={"command": command})

    def passes(self, command, output="ok", **options):
        self.call("Bash", {"command": command}, output, True)
        return self.use("Bash", {"command": command}, {"stdout": output}, **options)

    def fails(self, command, output=MISSING, **options):
        error = f"Exit code 1\n{output}"
        self.call("Bash", {"command": command}, error, False)
        return self.send(
            "PostToolUseFailure", tool_name="Bash", tool_input={"command": command}, error=error, **options
        )

    def edits(self, name):
        arguments = {"file_path": str(self.project.write(name, f"edit {next(self._numbers)}\n"))}
        self.call("Edit", arguments, "Done", True)
        return self.use("Edit", arguments)

    def records(self, *steps):
        """Write commands to the transcript alone, and end the session."""
        for step in steps:
            self.call("Bash", {"command": step.text}, step.output, step.passed)
        self.ends()

    def ends(self):
        self.send("SessionEnd")
        wait_for_spool(self.project)
