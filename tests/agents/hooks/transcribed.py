"""A stand-in for Claude Code that also writes the model's words and its tool calls into the transcript."""

import json
from itertools import count

from goldenfish.agents.hooks.roster import changing_roster
from goldenfish.core.caller import Caller
from goldenfish.protocol.workspace import Workspace
from tests.agents.hooks.hooked import Harness


class Agent(Harness):
    def __init__(self, project, session="s1"):
        super().__init__(project, "claude-code", session)
        self._numbers = count()

    def write(self, role, content):
        message = {"role": role, "content": content}
        entry = {"type": role, "uuid": f"m{next(self._numbers)}", "sessionId": self.session, "message": message}
        with open(self.transcript, "a") as file:
            file.write(json.dumps(entry) + "\n")

    def say(self, text):
        self.write("user", text)

    def reply(self, text):
        self.write("assistant", [{"type": "text", "text": text}])

    def call(self, tool, arguments, output="", failed=False):
        """With no `output`, not even an empty one, the call is still running."""
        id = f"call{next(self._numbers)}"
        self.write("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": arguments}])
        if output is not None:
            self.write("user", [{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}])

    def edit(self, path, failed=False):
        self.call("Edit", {"file_path": str(self.project.path / path)}, "Done", failed)

    def shell(self, command, output="", failed=False):
        self.call("Bash", {"command": command}, f"Exit code 1\n{output}" if failed else output, failed)

    def start(self, source="startup"):
        return self.send("SessionStart", source=source) or ""

    def end(self):
        self.send("SessionEnd")

    def kill(self):
        """Leave the roster as it is once the harness's process has gone."""
        with changing_roster(Workspace(Caller(str(self.project.store)))) as roster:
            roster.sessions[self.session].process.started = "long ago"


def section(brief, name):
    """The lines of one section of a brief, without their dashes."""
    lines = brief.partition(f"## {name}\n")[2].partition("\n## ")[0].split("\n")
    return [line.removeprefix("- ") for line in lines if line.startswith("- ")]
