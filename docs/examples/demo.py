"""`make demo`: real commands in a temporary folder. A rule is kept, memory fills itself, and the five flows play."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FISH = str(Path(sys.executable).with_name("goldenfish"))
EXAMPLES = Path(__file__).resolve().parent
MAKEFILE = """test:
\t@test -f schema.js || { echo "Error: Cannot find module './schema.js'"; exit 1; }
\t@echo "12 passed"
lint:
\t@echo "All clean"
generate:
\t@touch schema.js
"""
README = """# Shop

## Releases

We release on Tuesdays, from main, once the invoice tests pass.
"""
FAILURE = """tests/test_export.py:9: in <module>
    import yaml
E   ModuleNotFoundError: No module named 'yaml'"""


def heading(text: str) -> None:
    print(f"\n\x1b[1;36m# {text}\x1b[0m" if sys.stdout.isatty() else f"\n# {text}", flush=True)


def show(*arguments: str, feed: str = "") -> None:
    print(f"$ {'pytest 2>&1 | ' if feed else ''}fish {shlex.join(arguments)}", flush=True)
    subprocess.run([FISH, *arguments], input=feed.encode(), check=True)


def quietly(*arguments: str) -> dict:
    return json.loads(subprocess.check_output([FISH, *arguments, "--json"]))


def last_task() -> str:
    return quietly("task", "list")["tasks"][-1]["id"]


def git(*arguments: str) -> None:
    subprocess.run(["git", *arguments], check=True, capture_output=True)


def session(transcript: Path, request: str, *commands: str) -> None:
    subprocess.run([sys.executable, EXAMPLES / "scripted_agent.py", transcript, request, *commands], check=True)


def start() -> None:
    git("init", "-b", "main", "shop")
    os.chdir("shop")
    for name, text in (("Makefile", MAKEFILE), ("README.md", README), (".gitignore", "schema.js\n")):
        Path(name).write_text(text)
    heading("Start with what the project already says")
    quietly("init")
    show("follow")
    show("recall", "when do we release")
    show("recall", "how do we use Storybook")
    quietly("setup", "claude-code")
    git("add", "-A")
    git("commit", "-m", "Add memory")
    git("clone", ".", "../teammate")


def say_a_rule_once(folder: Path) -> None:
    heading("Say a rule once. After a commit and a pull, a teammate's agent reads it just before it acts")
    show("learn", "rule", "Run make lint first: CI rejects unformatted code", "--before", "git commit")
    git("commit", "-am", "Keep the rule")
    os.chdir("../teammate")
    git("pull")
    Path("README.md").write_text(f"{README}\nTotals are now called sums.\n")
    commit = "git commit -am 'Rename the totals'"
    session(folder / "sunday.jsonl", "Commit the new wording", commit, "make lint", commit)
    os.chdir("../shop")


def fill_itself(folder: Path) -> None:
    heading("An agent that never calls goldenfish fails, recovers, and is killed")
    session(
        folder / "monday.jsonl", "Add a VAT column to the invoice export", "make test", "make generate", "make test"
    )
    os.remove("schema.js")
    heading("The next session is told where things stood, and the cure at the same failure")
    session(folder / "tuesday.jsonl", "Carry on with the VAT column", "make test")

    heading("Accept the lesson and commit it. After a pull, a teammate's agent is told it too")
    show("review", "list")
    show("review", "accept", quietly("review", "list")["proposals"][0]["id"])
    git("add", "-A")
    git("commit", "-m", "Keep the lesson")
    os.chdir("../teammate")
    git("pull", "--rebase")
    session(folder / "theirs.jsonl", "Rename the invoice totals", "make test")


def five_flows(sample: Path) -> None:
    quietly("init", "--dir", ".memory")
    Path(".memory/config.toml").write_text("format = 1\n[bubble]\ncapacity = 3\ndialogue_tokens = 80\n")
    heading("A small store, and recall across it")
    show("import", sample.name)
    show("recall", "why did we pick postgres", "-n", "1")
    show("recall", "金曜日にデプロイしていい？", "-n", "1")
    show("recall", "webhok retries", "-n", "1")

    heading("1. Input: an instruction becomes tasks in the Bubble")
    show("task", "add", "Export invoices as YAML", "--priority", "8")
    goal = last_task()
    show("task", "add", "Write the exporter", "--parent", goal)
    show("task", "add", "Document it", "--parent", goal, "--after", last_task())

    heading("2. Overflow: past its capacity, the least important task moves to the backlog")
    show("task", "add", "Tidy the changelog", "--priority", "2")
    show("task", "next", "--take")

    heading("3. Forgetting: old dialogue moves to a page, with a summary")
    show("turn", "add", "Finance wants one file a month. We decided to keep amounts as strings.")
    show("turn", "add", "Then the writer belongs in billing/export.py, beside the CSV one.", "--role", "assistant")
    show(
        "turn", "add", "Good. The first run is due before the March close, so keep the change small and easy to review."
    )
    show("turn", "add", "Understood. I will start with the tests.", "--role", "assistant")
    show("task", "fail", "--error", "ModuleNotFoundError: No module named 'yaml'", "--tried", "pip install yaml")

    heading("The session ends. A new one, with no context, carries on")
    show("session", "end", "--done", "Tests are written", "--next", "Find the package that provides yaml")
    show("session", "resume")
    show("context", "--budget", "400")

    heading("4. Recollection: one search covers all three layers")
    show("recall", "amounts as strings", "-n", "2", "--load")

    heading("5. Learning: a failure turned into success becomes a fix, and a finished plan a recipe")
    show("task", "done", "--result", "Add pyyaml to the dependencies")
    quietly("task", "next", "--take")
    show("task", "done", "--result", "docs/export.md")
    show("task", "done", goal, "--lesson", "Ask finance for a sample file first")
    show("recall", "--error", "-", feed=FAILURE)
    show("status")


if __name__ == "__main__":
    # Never the reader's own store or repository, and no word from the `make` that runs this.
    for name in [name for name in os.environ if name.startswith(("GOLDENFISH_", "GIT_", "CLAUDE_", "MAKE", "MFLAGS"))]:
        del os.environ[name]
    os.environ["PAGER"] = "cat"  # the demo plays through without stopping
    with tempfile.TemporaryDirectory(prefix="fish-demo-") as folder:
        os.environ.update(XDG_CONFIG_HOME=folder, XDG_DATA_HOME=folder)  # nor their personal, linked or live store
        Path(folder, "gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.invalid\n")
        os.environ.update(GIT_CONFIG_GLOBAL=f"{folder}/gitconfig", XDG_STATE_HOME=folder)
        os.chdir(folder)
        start()
        say_a_rule_once(Path(folder).resolve())
        fill_itself(Path(folder).resolve())
        os.chdir(folder)
        five_flows(Path(shutil.copy(EXAMPLES / "sample.jsonl", ".")))
        os.chdir(EXAMPLES)
