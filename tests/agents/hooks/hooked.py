"""A stand-in for a harness, which sends the real executable events of the shapes that the real ones send."""

import json
import time

from goldenfish.store import disk

ERROR = """Traceback (most recent call last):
  File "/srv/{}/app.py", line {}, in <module>
    import yaml
ModuleNotFoundError: No module named 'yaml'"""
SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" * 2


def wait_for_spool(project, seconds=60):
    """Wait until any process that a hook left behind has emptied the spool and let go of it."""
    spool, deadline = project.private / "hooks" / "spool", time.monotonic() + seconds
    while list(spool.glob("*.json")):
        assert time.monotonic() < deadline, "the spool was never emptied"
        time.sleep(0.02)
    if spool.exists():
        with disk.locked(str(spool), folder=True, timeout=seconds):
            pass


class Harness:
    def __init__(self, project, name, session="s1"):
        self.project, self.name, self.session = project, name, session
        self.transcript = project.path.parent / f"{session}.jsonl"

    def payload(self, event, **fields):
        if self.name == "cursor":
            event = event[0].lower() + event[1:]
            fields |= {
                "conversation_id": self.session,
                "cursor_version": "2",
                "workspace_roots": [str(self.project.path)],
            }
        else:
            fields |= {"session_id": self.session, "cwd": str(self.project.path)}
        return {"hook_event_name": event, "transcript_path": str(self.transcript), **fields}

    def send(self, event, env=None, flags=(), **fields):
        """The context that the hook gives the model, or None."""
        done = self.project.run("hook", self.name, *flags, feed=json.dumps(self.payload(event, **fields)), env=env)
        assert done.err == ""
        if not done.out:
            return None
        answer = json.loads(done.out)
        if self.name == "cursor":
            return answer["additional_context"]
        assert answer["hookSpecificOutput"]["hookEventName"] == event
        return answer["hookSpecificOutput"]["additionalContext"]

    def use(self, tool, arguments, response=None, **fields):
        """Report a tool call that succeeded, as Claude Code does."""
        return self.send("PostToolUse", tool_name=tool, tool_input=arguments, tool_response=response, **fields)

    def fail(self, output):
        command = {"tool_input": {"command": "python app.py"}}
        if self.name == "claude-code":
            return self.send("PostToolUseFailure", tool_name="Bash", error=f"Exit code 1\n{output}", **command)
        if self.name == "codex":
            return self.send("PostToolUse", tool_name="Bash", tool_response=output, **command)
        if self.name == "gemini":
            return self.send(
                "AfterTool",
                tool_name="run_shell_command",
                tool_response={"llmContent": f"Output: {output}\nExit Code: 1"},
                **command,
            )
        return self.send(
            "PostToolUse", tool_name="Shell", tool_output=json.dumps({"exitCode": 1, "stderr": output}), **command
        )

    def say(self, text):
        uuid = f"u{abs(hash(text))}"
        line = {
            "claude-code": {
                "type": "user",
                "uuid": uuid,
                "sessionId": self.session,
                "message": {"role": "user", "content": text},
            },
            "codex": {
                "type": "response_item",
                "payload": {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]},
            },
            "gemini": {"id": uuid, "type": "user", "content": text},
            "cursor": {"role": "user", "message": {"content": [{"type": "text", "text": text}]}},
        }[self.name]
        with open(self.transcript, "a") as file:
            file.write(json.dumps(line) + "\n")
