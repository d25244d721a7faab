"""A project with a past: commits and sessions at chosen times."""

import json
from datetime import UTC, datetime, timedelta

NOW = datetime(2026, 10, 1, 12, tzinfo=UTC)  # a Thursday


def ago(days):
    return NOW - timedelta(days=days)


def commit(project, days, message, **files):
    for name, text in files.items():
        project.write(name.replace("_", "."), text)
    project.git("add", "-A")
    when = ago(days).isoformat()
    project.run("commit", "-qm", message, program="git", env={"GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when})
    return project.git("rev-parse", "HEAD")


def session(project, name, days, *steps):
    """Import a transcript. A step is (role, text), or (tool, arguments) with the output of a failure after them."""
    messages = []
    for at, (who, what, *failure) in enumerate(steps):
        if who in ("user", "assistant"):
            messages.append((who, {"type": "text", "text": what}))
        else:
            result = {"type": "tool_result", "tool_use_id": f"t{at}", "content": "".join(failure) or "ok"}
            messages.append(("assistant", {"type": "tool_use", "id": f"t{at}", "name": who, "input": what}))
            messages.append(("user", result | {"is_error": bool(failure)}))
    lines = [
        {
            "type": role,
            "uuid": f"{name}-{at}",
            "sessionId": name,
            "timestamp": (ago(days) + timedelta(seconds=at)).isoformat(),
            "message": {"role": role, "content": [block]},
        }
        for at, (role, block) in enumerate(messages)
    ]
    path = project.path.parent / f"{name}.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    project.open().import_file(path)


def edit(path):
    return "Edit", {"file_path": str(path), "old_string": "a", "new_string": "b"}
