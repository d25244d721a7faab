"""A run of every command, which gives the contract and the store that the tests beside this file hold to.

At a release, `python -m tests.release.scenario` adds the names that the user docs show to contract.json, and saves a
store if its format has none yet.
"""

import dataclasses
import inspect
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import goldenfish
from goldenfish.cli.parsing import parameters
from goldenfish.cli.table import COMMANDS
from goldenfish.core.errors import CODES
from goldenfish.store.config import FORMAT, KEYS
from tests.agents.lessons.sessions import INSTALLING, WRAPPING, Session
from tests.project import ROOT, Project

HERE = Path(__file__).parent
GROUPS = ("learn", "stores", "tasks", "turns", "sessions", "notes", "scopes", "summaries", "entities", "review", "live")
NOT_FOR_USERS = ("architecture.md", "benchmarks.md")
# The docs name these JSON keys, and do not say what is inside them.
UNDESCRIBED = re.compile(r"json (status \.\w+|setup \.changes|entity list \.entities|scope list \.scopes)(\[\])?\.")


def play(project):
    """Fill a store with every kind, through the executable. Gives each command's JSON keys and their types."""
    shapes = set()

    def fish(command, *arguments, status=0):
        answer = project.json(*command.split(), *arguments, status=status)
        shapes.update(_shapes(f"json {command} ", answer))
        return answer.get("id")

    project.git("init", "-qb", "main")
    project.git("config", "user.name", "goldenfish")
    project.git("config", "user.email", "goldenfish@example.invalid")
    project.write("app.py", "port = 8080\n")
    fish("init")
    project.commit()
    fish("scope new", "backend/login", "--type", "task")
    fish("scope switch", "backend/login")
    fish(
        "learn recipe",
        "Cut a release",
        "--step",
        "Test",
        "--step",
        "Tag",
        "--lesson",
        "Slowly",
        "--tag",
        "ship",
        "--pin",
    )
    fix = fish(
        "learn fix",
        "No yaml",
        "--error",
        "No module named 'yaml'",
        "--cause",
        "Its name",
        "--tried",
        "pip install yaml",
        "--solution",
        "pyyaml",
    )
    old = fish(
        "learn decision",
        "Use SQLite",
        "--context",
        "Small\n## data ",
        "--decision",
        "One file",
        "--consequences",
        "Few writers",
    )
    fish("learn decision", "Postgres を使う", "--supersedes", old, "--source", "meeting", "--ref", "adr-2")
    fact = fish("learn fact", "The port is 8080", "--file", "app.py:1-1", "--confidence", 0.9, "--entity", "api")
    fish("learn fact", "--subject", "api", "--relation", "runs_on", "--object", "Fly", "--valid-from", "2026-01-15")
    fish("entity alias", "api", "gateway")
    fish("edit", fact, "--set", "text=The api's port is 8080")
    fish("feedback", fix, "worked", "--note", "First time")
    fish("restore", fish("forget", fish("learn fact", "Back again"), "--reason", "A mistake"))
    fish("unpin", fish("pin", fix))
    fish("erase", fish("learn fact", "Gone for good"), "--yes")
    fish("summary set", "All of it", "--for", "workspace")
    fish("summary set", "The login bug", "--for", "thread")
    goal = fish("task add", "Fix the login", "--priority", 8)
    fish("task start", fish("task add", "Reproduce it", "--parent", goal))
    fish("task fail", "--error", "KeyError: 'user'", "--tried", "A retry")
    fish("task done", "--result", "Set the cookie")
    fish("task drop", fish("task add", "Not needed", "--backlog"))
    fish("task defer", fish("task take", fish("task add", "Later", "--backlog", "--after", goal)))
    fish("turn add", "ログインできない", "--name", "support")
    fish("note promote", fish("note extend", fish("note add", '{"rows": 3}', "--ttl", "1h"), "--ttl", "1h"))
    fish("note drop", fish("note add", "Scratch"))
    fish("session end", "--done", "Reproduced", "--next", "Fix it", "--unsure", "The cookie")
    fish("session resume")
    fish("task start", goal)
    fish("task next")
    fish("turn add", "Still in the Bubble", "--role", "assistant")
    fish("note add", "In hand")
    fish("session save", "--share", "--next", "Review")
    for name in ("spike", "aside"):
        fish("scope new", name)
    fish("scope link", "spike", "aside")
    fish("scope split", "backend", "spike/port", fact)
    fish("scope merge", "spike", "aside")
    fish("scope pause", "aside")
    fish("scope close", "aside")
    project.write("rows.jsonl", [{"kind": "fact", "text": "Imported", "mine": [1]}, {"kind": "fix"}])
    fish("import", "rows.jsonl")
    project.write("docs/guide.md", "# Guide\n\nFollowed.\n")
    project.write("docs/old.md", b"\x82\xa0")
    fish("follow", "docs", "--dry-run")
    fish("unfollow", "--commits", "--dry-run")
    fish("consolidate")
    project.commit()
    project.git("switch", "-qc", "topic")
    fish("learn decision", "Journal on branches")
    fish("pin", fact)
    fish("diff", "HEAD..HEAD")
    fish("task add", "On a branch", "--backlog")
    fish("recall", "login port yaml", "--explain")
    fish("recall", "--error", "No module named 'yaml'")
    fish("show", fix, "--history")
    fish("entity show", "api")
    fish("setup", "cursor", "--dry-run")
    session = Session(project)
    session.transcript = project.path / "transcript.jsonl"
    session.records(*INSTALLING, *WRAPPING)
    fish("review list")
    for answer in ("accept", "reject"):
        fish(f"review {answer}", project.json("review")["proposals"][0]["id"])
    fish("turn add", "Remember this: the port is 8080.")
    fish("reflect")
    with tempfile.TemporaryDirectory() as folder:
        fish("store add", "team", Project(folder).init().path, "--for", ".")
        fish("move", fish("learn fact", "For the team", "--store", "team"), "--store", "project")
        fish("store list")
        fish("store remove", "team")
    for command in (
        "list",
        "status",
        "context",
        "task list",
        "backlog list",
        "session list",
        "scope list",
        "entity list",
        "diff",
        "doctor",
        "live status",
        "live key",
        "live disconnect",
        "export",
    ):
        fish(command)
    fish("show", "nope", status=1)
    return shapes


def _shapes(prefix, value):
    if isinstance(value, list):
        return {shape for item in value for shape in _shapes(f"{prefix}[]", item)} | {f"{prefix}: list"}
    if (
        isinstance(value, dict)
        and not prefix.endswith((".bubble", ".anchors", ".signals", ".factors", ".content", ".fields"))
    ) or prefix == "json status .bubble":
        return {shape for key, item in value.items() for shape in _shapes(f"{prefix}.{key}", item)}
    return {f"{prefix}: {'number' if type(value) in (int, float) else type(value).__name__}"}


def names(memory):
    """The flags, settings, error codes and Python names. A positional parameter also goes by its place."""
    found = {f"code {code}" for code in CODES} | {f"setting {key}" for key in KEYS}
    found |= {f"flag {name} {flag}" for name in COMMANDS for each in parameters(name) for flag in each.flags}
    found |= {f"python {name}" for name in goldenfish.__all__}
    for kind in (goldenfish.Context, goldenfish.Message):
        found |= {f"python {kind.__name__}.{each.name}" for each in dataclasses.fields(kind)}
    for prefix, owner in {"Memory": memory, **{f"Memory.{name}": getattr(memory, name) for name in GROUPS}}.items():
        for name, member in inspect.getmembers(owner):
            found |= {f"python {prefix}.{name}"} if name[0] != "_" else set()
            signature = inspect.signature(member).parameters.values() if name[0] != "_" and callable(member) else ()
            for place, each in enumerate(signature):
                keys = each.annotation.__args__[0].__annotations__ if each.kind is each.VAR_KEYWORD else [each.name]
                found |= {f"python {prefix}.{name}({key})" for key in keys}
                if each.kind not in (each.KEYWORD_ONLY, each.VAR_KEYWORD):
                    found.add(f"python {prefix}.{name}({place})")
    return found


def documented(items):
    """Those that the user docs show: each word of the name stands in their code, or in the table of record fields."""
    pages = [ROOT / "README.md", *(page for page in (ROOT / "docs").glob("*.md") if page.name not in NOT_FOR_USERS)]
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    code = " ".join(re.findall(r"(?s)```.*?```|`[^`\n]+`[^\n`]*\|\n|`[^`\n]+`", text))
    options_as_keywords = code.replace("--", " ").replace("-", "_")
    shown = set(re.findall(r"\w+", f"{code} {options_as_keywords}"))

    def is_shown(item):
        name = item.partition(" ")[2].partition(":")[0]
        return shown.issuperset(re.findall(r"[A-Za-z]\w*", name)) and not UNDESCRIBED.match(item)

    return set(filter(is_shown, items))


def grouped(items):
    """As the contract file has them: under their first words, to keep it short."""
    groups = {}
    for item in sorted(items):
        mark = next(mark for mark in (" .", " -", "(", " ") if mark in item)
        head, _, rest = item.partition(mark)
        groups.setdefault(head, []).append(mark + rest)
    return groups


def pinned():
    return {head + rest for head, rests in json.loads((HERE / "contract.json").read_text()).items() for rest in rests}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TZ"] = "UTC"
        project = Project(folder)
        groups = grouped(documented(play(project) | names(project.open())) | pinned())
        (HERE / "contract.json").write_text(
            "{\n" + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in groups.items()) + "\n}\n"
        )
        if not (kept := HERE / f"format-{FORMAT}").exists():
            # Without its own .gitignore, so that this repository tracks all of it.
            shutil.copytree(project.store, kept / "store", ignore=shutil.ignore_patterns(".cache", ".lock", ".git*"))
            (kept / "records.jsonl").write_text(project.run("export").out, encoding="utf-8")
