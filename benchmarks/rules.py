"""Rules: whether triggers meet the commands of real sessions, what a hook costs, and what `reflect` sends.

The judge of a trigger is tree-sitter's grammar of bash, with a short and literal reading of each simple command.
`python -m benchmarks.rules DATA` prints every disagreement.
"""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from unittest.mock import patch

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from benchmarks.agent_runs import runs_by_project
from benchmarks.hooks import Project
from goldenfish import Memory
from goldenfish.core.text.fitting import count_tokens
from goldenfish.formats.harnesses.shell import CommandLine
from goldenfish.formats.harnesses.steps import Command
from goldenfish.formats.harnesses.triggers import program_of, runs

# Each trigger, and the pattern of the simple commands that it means, once their wrappers are off.
_GIT = r"git(?: -[Cc] \S+| --\S+)*"
_TRIGGERS = {
    "git commit": rf"{_GIT} commit( |$)",
    "git push": rf"{_GIT} push( |$)",
    "git add": rf"{_GIT} add( |$)",
    "git checkout": rf"{_GIT} checkout( |$)",
    "go test": r"go test( |$)",
    "gh pr create": r"gh pr create( |$)",
    "bun test": r"bun (run )?test( |$)",
    "mise run lint": r"mise run lint( |$)",
    "tsc": r"tsc( |$)",
    "rm -rf": r"rm(?=.* -[a-z]*r)(?=.* -[a-z]*f)",
}
_WRAPPER = (
    r"(?:timeout \S+|time|sudo|env|xargs(?: -\S+)*|npx|bunx(?: --bun)?|mise (?:exec|x) --|\w+=\S*) "
    r"|bun (?:run |x )?(?=tsc)"
)
_RULES = 200
_SESSIONS_SENT = 20
_PARSER = Parser(Language(tree_sitter_bash.language()))


def _simple_commands(node: Node) -> Iterator[str]:
    if node.type == "command":
        parts = (node.child_by_field_name("name"), *node.children_by_field_name("argument"))
        words = [part.text.decode() for part in parts]
        if words[0] in ("sh", "bash") and "-c" in words[:-1]:
            yield from _simple_commands(_PARSER.parse(words[words.index("-c") + 1][1:-1].encode()).root_node)
        command = " ".join(re.sub(r"\s", "_", word) for word in words)
        while wrapper := re.match(_WRAPPER, command):
            command = command[wrapper.end() :]
        yield re.sub(r"^\S*/", "", command)
    for child in node.children:
        yield from _simple_commands(child)


def verdicts(data: Path) -> Iterator[tuple[str, str, bool, bool]]:
    """Yield a trigger and a line wherever either side says that they meet, with our verdict and the parser's."""
    sessions = (run for project in runs_by_project(data).values() for run in project)
    blocks = (block for run in sessions for message in run.messages for block in message["content"])
    for line in (block["input"].get("command", "") for block in blocks if block.get("name") == "Bash"):
        text, commands = (
            Command("Bash", None, line).text,
            list(_simple_commands(_PARSER.parse(line.encode()).root_node)),
        )
        for trigger, pattern in _TRIGGERS.items():
            ours = program_of(trigger) in text and any(runs(each, trigger) for each in CommandLine(text).programs)
            theirs = any(re.match(pattern, command) for command in commands)
            if ours or theirs:
                yield trigger, line, ours, theirs


def measure(data: Path) -> Iterator[tuple[str, int, float]]:
    """Yield what was measured, on how many, and the figure."""
    found = list(verdicts(data))
    met, wrong = [ours for *_, ours, theirs in found if theirs], [not theirs for *_, ours, theirs in found if ours]
    yield "Share of a trigger's commands that were met", len(met), sum(met) / len(met)
    yield "Share of holds that were wrong", len(wrong), sum(wrong) / len(wrong)
    yield from ((name, _RULES, units) for name, units in _costs())
    yield "Tokens sent to the extractor, a session", *tokens_sent(data)


def _costs() -> Iterator[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        project, sessions = Project(folder), map(str, count())
        triggers = [{"before": [f"deploy{n}"]} if n % 2 else {"files": [f"app{n}/**"]} for n in range(_RULES - 1)]
        rules = [
            {"kind": "fact", "pinned": True, "text": f"Ask team {n} first", **each} for n, each in enumerate(triggers)
        ]
        Path(folder, "rules.jsonl").write_text("".join(json.dumps(rule) + "\n" for rule in rules))
        memory = Memory.open(project.folder)
        memory.import_file(Path(folder, "rules.jsonl"))
        memory.learn.rule("Run make lint first", before="git commit")

        def before(line: str, session: str = "quiet") -> float:
            return project.hook("PreToolUse", session, tool_name="Bash", tool_input={"command": line})

        def after_a_pull(line: str) -> float:
            (project.folder / ".memory/castle/facts.jsonl").touch()
            return before(line, next(sessions))

        calls = {
            "A hook with nothing to say, before a command": lambda: before("git status && pytest -q"),
            "A hook with nothing to say, after it": lambda: project.command_hook("git status && pytest -q"),
            "A hold": lambda: before("deploy7 --now", next(sessions)),
            "A hold of a commit, which also asks git what has changed": lambda: before("git commit", next(sessions)),
            "The first hook after the Castle has changed: nothing to say": lambda: after_a_pull("git status"),
            "The first hook after the Castle has changed: a hold": lambda: after_a_pull("deploy7 --now"),
            "The first hook after the Castle has changed: a hold of a commit": lambda: after_a_pull("git commit"),
        }
        for name, call in calls.items():
            yield f"{name}, in Python start-ups", project.units(call)


def tokens_sent(data: Path) -> tuple[int, float]:
    """Give the number of sessions, which are each project's first, and the mean size of what was sent for one."""
    sessions = [run for project in runs_by_project(data).values() for run in project[:_SESSIONS_SENT]]
    with tempfile.TemporaryDirectory() as folder:
        memory, sent = Memory.init(folder), Path(folder, "sent")
        memory.import_file([run.write_transcript(Path(folder)) for run in sessions])
        with patch.dict(os.environ, GOLDENFISH_EXTRACTOR=f"""cat >> {sent}; echo '{{"proposals": []}}'"""):
            while Memory.open(folder).reflect().sessions:
                pass
        return len(sessions), count_tokens(sent.read_text(encoding="utf-8")) / len(sessions)


if __name__ == "__main__":
    for trigger, line, ours, theirs in verdicts(Path(sys.argv[1])):
        if ours != theirs:
            print(f"--- {trigger}: {'held wrongly' if ours else 'missed'}\n{line}")
