"""The tutorial is typed into a shell, and each command must print what the page shows."""

import re
import subprocess

import pytest

from tests.project import ROOT

# A command with its continued lines or its here-document, and then the output up to the next command.
STEP = re.compile(r"^\$ (.*<<'END'\n(?s:.*?)\nEND|(?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# What differs from run to run: lines or words that are left out, an id, and a date.
VARYING = re.compile(r"(^\.\.\.\n|\.\.\.|\b[0-9a-f]{12}\b|\d{4}-\d\d-\d\d)", re.MULTILINE)
SHORT_ID = re.compile(r"(?<= )[0-9a-f]{4}$")


def steps():
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    return [step for block in re.findall(r"(?s)```console\n(.*?)```", page) for step in STEP.findall(block)]


def pattern_for(shown, real_ids):
    """An id that the page has shown before must be the same record again. A new one is captured."""
    pattern = ""
    for number, part in enumerate(VARYING.split(shown)):
        if number % 2 == 0:
            pattern += re.escape(part)
        elif part == "...\n":
            pattern += r"(?:.*\n)*"
        elif part == "...":
            pattern += ".*"
        elif "-" in part:
            pattern += r"\d{4}-\d\d-\d\d"
        elif part in real_ids:
            pattern += real_ids[part]
        elif f"<id{part}>" in pattern:
            pattern += f"(?P=id{part})"
        else:
            pattern += f"(?P<id{part}>[0-9a-f]{{12}})"
    return pattern


@pytest.mark.slow
def test_the_tutorial_prints_what_it_shows(tmp_path):
    folder, real_ids = tmp_path, {}
    for command, shown in steps():
        if short := SHORT_ID.search(command):
            (real,) = (real for id, real in real_ids.items() if id.startswith(short[0]))
            command = command[: short.start()] + real
        done = subprocess.run(
            ["sh", "-c", command], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
        )
        match = re.fullmatch(pattern_for(shown, real_ids), done.stdout)
        assert match, f"$ {command}\n{done.stdout}\nbut the page shows\n{shown}"
        assert (done.returncode != 0) == shown.startswith("Traceback"), command
        real_ids |= {name.removeprefix("id"): real for name, real in match.groupdict().items()}
        if entered := re.search(r"&& cd (\S+)$", command):
            folder = folder / entered[1]
    assert (folder / ".memory").is_dir()
