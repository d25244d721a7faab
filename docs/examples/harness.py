"""A home-made harness. It runs a command with the project's memory at hand, through `goldenfish ... --json` alone.

python docs/examples/harness.py "Make the tests pass" pytest -q
"""

import json
import subprocess
import sys
import time

BUSY = 75


def fish(*arguments: str, feed: str = "") -> dict:
    """Long or untrusted text goes through standard input as `-`, so that no shell or option parser reads it."""
    for _ in range(3):
        done = subprocess.run(["goldenfish", *arguments, "--json"], input=feed.encode(), capture_output=True)
        if done.returncode != BUSY:
            break
        time.sleep(1)
    answer = json.loads(done.stdout)
    if "error" in answer:
        sys.exit(f"{answer['error']['message']}\n{answer['error']['hint']}")
    return answer


def main(goal: str, command: list[str]) -> int:
    tasks = fish("task", "list")["tasks"]
    task = next((each for each in tasks if each["title"] == goal), None) or fish("task", "add", "-", feed=goal)
    fish("task", "start", task["id"])
    # A real harness puts the brief in its model's prompt, and lets the model choose the command.
    print(fish("context", "--budget", "1000")["text"])

    run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    if run.returncode == 0:
        learned = fish("task", "done", "--result", f"`{' '.join(command)}` passed")["learned"]
        print(f"Done. Learned: {learned}")
        return 0
    output = run.stdout[-4000:].strip() or f"exit status {run.returncode}"
    fish("task", "fail", "--error", "-", "--tried", " ".join(command), feed=output)
    for hit in fish("recall", "--error", "-", feed=output)["hits"]:
        print(f"Known fix ({hit['match']}): {hit['title']}\n{hit['text']}")
    return run.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]) if len(sys.argv) > 2 else __doc__)
