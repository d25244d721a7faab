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

    def report(self, event: str, **fields: object) -> bool:
        """Call the hook, and print what it gives the model. Gives whether it refused the call."""
        session = {"session_id": self.transcript.stem, "transcript_path": str(self.transcript), "cwd": os.getcwd()}
        payload = json.dumps({"hook_event_name": event, **session, **fields})
        output = subprocess.check_output([FISH, "hook", "claude-code"], input=payload.encode())
        answer = json.loads(output)["hookSpecificOutput"] if output else {}
        if text := answer.get("permissionDecisionReason") or answer.get("additionalContext"):
            print(textwrap.indent(text, "  hook | "))
        return "permissionDecision" in answer

    def write(self, role: str, block: dict) -> None:
        self.lines += 1
        entry = {"type": role, "uuid": str(self.lines), "sessionId": self.transcript.stem}
        with self.transcript.open("a", encoding="utf-8") as file:
            file.write(json.dumps({**entry, "message": {"role": role, "content": [block]}}) + "\n")

    def run(self, command: str) -> None:
        print(f"agent> {command}")
        if self.report("PreToolUse", tool_name="Bash", tool_input={"command": command}):
            return
        done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        print(textwrap.indent(done.stdout, "       "), end="")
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
