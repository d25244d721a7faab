import json
import re
import runpy
import sys

import jsonschema
import pytest

from goldenfish.store.config import KEYS
from tests.project import ROOT, Project

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


def test_the_command_reference_is_up_to_date():
    written = runpy.run_path(DOCS / "generate.py")["PAGES"]["commands.md"]()
    assert (DOCS / "commands.md").read_text(encoding="utf-8") == written, "run: make docs"


def test_the_schema_has_every_field_and_accepts_a_released_store():
    schema = json.loads((DOCS / "record.schema.json").read_text())
    fresh = json.loads(runpy.run_path(DOCS / "generate.py")["PAGES"]["record.schema.json"]())
    fields = [[list(part["properties"]) for part in (each, *each["oneOf"])] for each in (schema, fresh)]
    assert fields[0] == fields[1], "run: make docs"
    validator = jsonschema.validators.validator_for(schema)
    validator.check_schema(schema)
    for line in (ROOT / "tests/release/format-1/records.jsonl").read_text(encoding="utf-8").splitlines():
        validator(schema).validate(json.loads(line))


def test_every_setting_is_documented():
    assert re.findall(r"(?m)^\| `([a-z_.]+)` \| ", (DOCS / "settings.md").read_text(encoding="utf-8")) == list(KEYS)


def test_the_paths_that_the_contributors_pages_name_exist():
    pages = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "CONTRIBUTING.md", DOCS / "architecture.md"))
    paths = re.findall(r"`(\w[\w.]*/[\w./]*)`", pages)
    assert paths
    assert [path for path in paths if not any((top / path).exists() for top in (ROOT, ROOT / "goldenfish"))] == []


def anchor_of(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8")) if anchor else []
        assert not anchor or anchor in map(anchor_of, headings), anchor


@pytest.mark.slow
def test_the_demo_plays_the_five_flows_and_a_resumed_session(tmp_path):
    output = Project(tmp_path).run(DOCS / "examples/demo.py", program=sys.executable).out
    for shown in (
        "goldenfish held this call once",
        "1 file changed",
        "本番環境",
        "moved to the backlog",
        "paged older turns",
        "Resumed",
        "## Handoff",
        "[exact match]",
        "recipe",
    ):
        assert shown in output
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_example_harness_learns_a_fix_and_meets_it_again(project):
    def attempt(goal, code, status):
        return project.run(
            DOCS / "examples/harness.py", goal, sys.executable, "-c", code, program=sys.executable, status=status
        ).out

    assert "Known fix" not in attempt("Import it", "import walrus_tusk", 1)
    assert "Failed attempts" in attempt("Import it", "pass", 0)
    assert "Known fix (exact): Import it" in attempt("Again", "import walrus_tusk", 1)


def test_the_python_example_runs(tmp_path):
    (code,) = re.findall(r"(?s)```python\n(.*?)```", (DOCS / "api.md").read_text(encoding="utf-8"))
    assert Project(tmp_path).run("-c", code, program=sys.executable).out.startswith("No yaml")


def test_the_plugin_has_the_hooks_and_instructions_that_setup_writes():
    for path, text in runpy.run_path(DOCS / "generate_plugin.py")["files"]().items():
        assert (ROOT / path).read_text(encoding="utf-8") == text, "run: make docs"
