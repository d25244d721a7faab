"""A stand-in for Claude Code, for the demo. It runs real commands, and reports them to the hooks as the real one does.

python scripted_agent.py TRANSCRIPT REQUEST COMMAND...

It never calls goldenfish itself, and it stops with no word to any hook, as a session that is killed does.
"""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

FISH = str(Path(sys.executable).with_name("goldenfish"))


class Agent:
    def __init__(self, transcript: Path) -> None:
        self.transcript = transcript
        self.lines = 0

    def report(self, event: str, **fields: object) -> None:
        """Call the hook, and print what it gives the model."""
        session = {"session_id": self.transcript.stem, "transcript_path": str(self.transcript), "cwd": os.getcwd()}
        payload = json.dumps({"hook_event_name": event, **session, **fields})
        if answer := subprocess.check_output([FISH, "hook", "claude-code"], input=payload.encode()):
            print(textwrap.indent(json.loads(answer)["hookSpecificOutput"]["additionalContext"], "  hook | "))

    def write(self, role: str, block: dict) -> None:
        self.lines += 1
        entry = {"type": role, "uuid": str(self.lines), "sessionId": self.transcript.stem}
        with self.transcript.open("a", encoding="utf-8") as file:
            file.write(json.dumps({**entry, "message": {"role": role, "content": [block]}}) + "\n")

    def run(self, command: str) -> None:
        done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        print(f"agent> {command}\n{textwrap.indent(done.stdout, '       ')}", end="")
        id, arguments, has_failed = f"call{self.lines}", {"command": command}, done.returncode != 0
        self.write("assistant", {"type": "tool_use", "id": id, "name": "Bash", "input": arguments})
        self.write("user", {"type": "tool_result", "tool_use_id": id, "content": done.stdout, "is_error": has_failed})
        if has_failed:
            self.report("PostToolUseFailure", tool_name="Bash", tool_input=arguments, error=done.stdout)
        else:
            self.report("PostToolUse", tool_name="Bash", tool_input=arguments, tool_response={"stdout": done.stdout})


if __name__ == "__main__":
    transcript, request, *commands = sys.argv[1:]
    agent = Agent(Path(transcript))
    agent.report("SessionStart")
    print(f"user>  {request}")
    agent.write("user", {"type": "text", "text": request})
    for command in commands:
        agent.run(command)
