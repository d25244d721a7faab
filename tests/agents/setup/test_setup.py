import json
import os
import shutil
import subprocess
import tomllib
from itertools import product
from pathlib import Path

import pytest

from goldenfish.agents.setup import Setup, setup_problems
from goldenfish.agents.setup.harnesses import HARNESSES
from goldenfish.agents.setup.settings import parse_settings
from goldenfish.cli.table import COMMANDS
from goldenfish.core.errors import GoldenfishError
from goldenfish.formats import BLOCK_BEGIN, BLOCK_END
from goldenfish.formats.harnesses import APPROVED_COMMANDS, APPROVED_TOOLS, NAMES
from tests.project import Project

WITH_HOOKS = [name for name in NAMES if HARNESSES[name].hooks]
RELEASED = json.loads((Path(__file__).parent / "released_setups.json").read_text())
each_harness = pytest.mark.parametrize("harness", NAMES)


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def run(root, harness, *, mcp=True, dry_run=False, remove=False, prompt_hook=False, user=False):
    setup = Setup(
        harness,
        None if user else str(root),
        {"HOME": str(root), "XDG_STATE_HOME": str(root.parent / "state"), "PATH": os.environ["PATH"]},
    )
    if remove:
        setup.remove()
    else:
        setup.install(mcp=mcp, prompt_hook=prompt_hook)
    return setup.finish(dry_run=dry_run)


def hooks_file(harness):
    return HARNESSES[harness].in_project.hooks_file


def guarded_command(harness):
    return HARNESSES[harness].hook_line(f"goldenfish hook {harness}")


def put(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def tree(root):
    return {str(path.relative_to(root)): path.is_file() and path.read_bytes() for path in root.rglob("*")}


def hooks(root, harness):
    return json.loads((root / hooks_file(harness)).read_text())["hooks"]


def taught(root):
    return sorted(name for name, data in tree(root).items() if data and b"## Memory" in data)


@each_harness
def test_setup_is_safe_to_repeat_and_leaves_nothing_once_removed(root, harness):
    planned = run(root, harness, dry_run=True)
    assert tree(root) == {}
    assert run(root, harness).changes == planned.changes
    assert {change.action for change in planned.changes} == {"create"}
    assert {change.action for change in run(root, harness).changes} == {"unchanged"}
    assert {change.action for change in run(root, harness, mcp=False, remove=True).changes} == {"remove"}
    assert tree(root) == {}
    assert run(root, harness, remove=True).changes == []


@pytest.mark.parametrize("harness", WITH_HOOKS)
@pytest.mark.parametrize("indent", [None, 2, 4, "\t"])
@pytest.mark.parametrize(("newline", "ending", "encoding"), [("\n", "\n", "utf-8"), ("\r\n", "", "utf-8-sig")])
def test_removal_restores_every_byte(root, harness, indent, newline, ending, encoding):
    theirs = [{"hooks": [{"type": "command", "command": "echo 金魚"}]}]
    settings = {"version": 1, "hooks": {"SessionStart": theirs, "sessionStart": theirs}, "mcpServers": {"a": {}}}
    settings_files = (hooks_file(harness), HARNESSES[harness].mcp_files[0])
    texts = dict.fromkeys(settings_files, json.dumps(settings, indent=indent, ensure_ascii=False))
    texts |= {".codex/config.toml": '# ours\nmodel = "m"  # why', "AGENTS.md": "# Rules\n\nBe kind."}
    put(root, {name: (text + ending).replace("\n", newline).encode(encoding) for name, text in texts.items()})
    before = tree(root)
    run(root, harness, prompt_hook=True)
    written = (root / hooks_file(harness)).read_bytes().decode(encoding)
    assert written == (json.dumps(json.loads(written), indent=indent, ensure_ascii=False) + ending).replace(
        "\n", newline
    )
    assert json.loads(written)["hooks"]["SessionStart"][0] == theirs[0]
    run(root, harness, remove=True)
    assert tree(root) == before


def test_comments_in_gemini_settings_survive(root):
    put(root, {".gemini/settings.json": '{\n  /* a, } */\n  "url": "http://x" // why\n}\n'})
    before = tree(root)
    run(root, "gemini")
    assert '"url": "http://x", // why\n  "hooks"' in (root / ".gemini/settings.json").read_text()
    run(root, "gemini", remove=True)
    assert tree(root) == before


@pytest.mark.parametrize("config", ['mcp_servers = { a = { command = "a" } }\n', '[mcp_servers.a]\ncommand = "a"\n'])
def test_codex_servers_are_kept_however_they_are_written(root, config):
    put(root, {".codex/config.toml": config})
    run(root, "codex")
    assert list(tomllib.loads((root / ".codex/config.toml").read_text())["mcp_servers"]) == ["a", "goldenfish"]
    run(root, "codex", remove=True)
    assert tomllib.loads((root / ".codex/config.toml").read_text()) == tomllib.loads(config)


@pytest.mark.parametrize("encoding", ["cp932", "utf-16"])
def test_instructions_keep_their_encoding(root, encoding):
    put(root, {"CLAUDE.md": "# 規約\n".encode(encoding)})
    before = tree(root)
    run(root, "claude-code")
    assert (root / "CLAUDE.md").read_text(encoding).startswith(f"# 規約\n\n{BLOCK_BEGIN}")
    run(root, "claude-code", remove=True)
    assert tree(root) == before


def test_timeouts_are_in_each_harness_unit(root):
    run(root, "gemini")
    run(root, "codex")
    assert hooks(root, "gemini")["SessionStart"][0]["hooks"][0]["timeout"] == 10_000
    assert hooks(root, "codex")["SessionEnd"][0]["hooks"][0]["timeout"] == 3


def test_the_prompt_hook_is_there_only_while_asked_for(root):
    run(root, "claude-code", prompt_hook=True)
    assert "UserPromptSubmit" in hooks(root, "claude-code")
    run(root, "claude-code")
    assert set(hooks(root, "claude-code")) == {hook.event for hook in HARNESSES["claude-code"].hooks}


def test_removal_spares_the_neighbours_of_our_handler_and_commands_that_people_wrote(root):
    theirs = [{"command": "lint"}, {"command": "lint && goldenfish hook claude-code"}]
    group = {"hooks": [{"command": guarded_command("claude-code")}, *theirs]}
    put(root, {".claude/settings.json": json.dumps({"hooks": {"SessionStart": [group]}})})
    assert "did not write" in run(root, "claude-code", remove=True).notes[0]
    assert hooks(root, "claude-code") == {"SessionStart": [{"hooks": theirs}]}


@pytest.mark.parametrize(
    ("harness", "shell"),
    # Codex runs hooks in the login shell. A bare `fish` here would be ourselves.
    [*product(WITH_HOOKS, ["sh", "bash", "zsh", "pwsh"]), ("codex", "/usr/bin/fish")],
)
@pytest.mark.parametrize("installed", [True, False])
def test_the_hook_gets_its_event_and_is_silent_without_goldenfish(root, harness, shell, installed):
    if not shutil.which(shell) or os.name == "nt":
        pytest.skip(f"needs {shell} on a Unix")
    for program in ("git", "dirname"):  # some launchers of pwsh need the second
        (root / program).symlink_to(shutil.which(program))
    if installed:
        put(root, {"goldenfish": '#!/bin/sh\nread -r event; echo "$* $event"; exit 2\n'})
        (root / "goldenfish").chmod(0o755)
    line, event = guarded_command(harness), "{}\n"
    if harness in ("cursor", "claude-code"):  # Cursor runs the hooks of both
        line, event = f"'{{}}' | & {{ $input | {line} }}" if shell == "pwsh" else f"{line} <<'END'\n{{}}\nEND", ""
    environment = {"PATH": str(root), "HOME": str(root), "POWERSHELL_TELEMETRY_OPTOUT": "1"}
    environment |= {name: value for name, value in os.environ.items() if name.startswith("DOTNET_")}
    done = subprocess.run(
        [shutil.which(shell), "-c", line], input=event, env=environment, cwd=root, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, f"hook {harness} {{}}\n" if installed else "", "")


def test_the_block_is_short_and_never_says_fish(root):
    run(root, "codex")
    block = (root / "AGENTS.md").read_text()
    assert len(block) / 3 < 300
    assert "fish" not in block.replace("goldenfish", "")
    assert "--agent NAME" in block


@pytest.mark.parametrize(
    ("harness", "files", "expected"),
    [
        ("claude-code", {"CLAUDE.md": "a\n", "AGENTS.md": "b\n"}, "CLAUDE.md"),
        ("claude-code", {"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": "b\n"}, "AGENTS.md"),
        ("claude-code", {"CLAUDE.md": "AGENTS.md", "AGENTS.md": "b\n"}, "AGENTS.md"),
        ("claude-code", {".claude/CLAUDE.md": "a\n"}, ".claude/CLAUDE.md"),
        ("codex", {"AGENTS.override.md": "a\n", "AGENTS.md": "b\n"}, "AGENTS.override.md"),
        ("gemini", {"AGENTS.md": "b\n"}, "GEMINI.md"),
        ("gemini", {".gemini/settings.json": '{"context": {"fileName": ["RULES.md"]}}'}, "RULES.md"),
        ("cursor", {"CLAUDE.md": "a\n"}, "AGENTS.md"),
        ("opencode", {"CLAUDE.md": "a\n"}, "CLAUDE.md"),
        (
            "codex",
            {".codex/config.toml": 'project_doc_fallback_filenames = ["TEAM.md"]\n', "TEAM.md": "a\n"},
            "TEAM.md",
        ),
    ],
)
def test_the_block_goes_where_the_harness_reads(root, harness, files, expected):
    put(root, files)
    before = tree(root)
    run(root, harness)
    assert taught(root) == [expected]
    run(root, harness, remove=True)
    assert tree(root) == before


def test_a_new_claude_md_does_not_hide_agents_md(root):
    put(root, {"AGENTS.md": "Be kind.\n"})
    run(root, "claude-code")
    assert "\n@AGENTS.md\n" in (root / "CLAUDE.md").read_text()
    assert taught(root) == ["AGENTS.md"]
    assert {change.action for change in run(root, "claude-code").changes} == {"unchanged"}
    run(root, "claude-code", remove=True)
    assert tree(root) == {"AGENTS.md": b"Be kind.\n"}


@pytest.mark.parametrize(("link", "target"), [("CLAUDE.md", "AGENTS.md"), ("AGENTS.md", "CLAUDE.md")])
def test_a_shared_block_stays_until_its_last_reader_is_removed(root, link, target):
    put(root, {target: "Be kind.\n"})
    (root / link).symlink_to(target)
    before = tree(root)
    for harness in ("claude-code", "codex", "cursor"):
        run(root, harness)
    for harness in ("codex", "cursor", "claude-code"):
        assert (root / target).read_text().count(BLOCK_BEGIN) == 1
        run(root, harness, remove=True)
    assert tree(root) == before
    assert (root / link).is_symlink()


@pytest.mark.parametrize(
    "files",
    [
        {".claude/settings.json": '{"a": 1,}'},
        {".claude/settings.json": '{"hooks": []}'},
        {".claude/settings.json": '{"hooks": {"SessionEnd": {}}}'},
        {".claude/settings.json": '{"permissions": {"allow": "all"}}'},
        {".mcp.json": "[]"},
        {"CLAUDE.md": f"{BLOCK_BEGIN}\nmine\n"},
    ],
)
def test_a_file_that_cannot_be_understood_is_refused_before_any_write(root, files):
    put(root, files)
    before = tree(root)
    with pytest.raises(GoldenfishError, match=next(iter(files))) as caught:
        run(root, "claude-code")
    assert caught.value.code == "bad_config"
    assert tree(root) == before


@pytest.mark.parametrize("link", [".claude", "CLAUDE.md", ".mcp.json"])
def test_nothing_is_written_through_a_link_that_leaves_the_project(root, link):
    (root / link).symlink_to(root.parent / "elsewhere")
    with pytest.raises(GoldenfishError) as caught:
        run(root, "claude-code")
    assert caught.value.code == "unsafe_path"
    assert list(tree(root.parent)) == ["project", f"project/{link}"]


def test_doctor_is_told_of_broken_settings_half_blocks_and_a_missing_program(root, monkeypatch):
    monkeypatch.setenv("PATH", str(root))
    run(root, "codex")
    put(root, {".mcp.json": '{"goldenfish"', ".cursor/mcp.json": "{not ours", "AGENTS.md": f"{BLOCK_END}\n"})
    problems = dict(setup_problems(str(root), os.environ))
    assert problems.keys() == {".mcp.json", "AGENTS.md", ".codex/hooks.json"}
    assert "PATH" in problems[".codex/hooks.json"]


@each_harness
def test_setup_for_the_user_is_safe_to_repeat_and_leaves_nothing_once_removed(root, harness):
    changes = run(root, harness, user=True).changes
    assert {(change.action, change.path.startswith(str(root))) for change in changes} == {("create", True)}
    assert {change.action for change in run(root, harness, user=True).changes} == {"unchanged"}
    assert taught(root) == []
    run(root, harness, user=True, remove=True)
    assert not any(tree(root).values())


def test_setup_for_the_user_needs_no_store_and_goes_where_the_harness_is_told_to_look(tmp_path):
    moved = tmp_path / "codex"
    answer = Project(tmp_path / "empty").json("setup", "codex", "--user", env={"CODEX_HOME": str(moved)})
    assert [change["path"] for change in answer["changes"]] == [
        str(moved / "hooks.json"),
        str(moved / "rules" / "goldenfish.rules"),
    ]


def test_each_approved_command_is_one_command_and_none_destroys_or_reaches_out():
    assert set(APPROVED_COMMANDS) <= set(COMMANDS)
    assert {*APPROVED_COMMANDS, *APPROVED_TOOLS}.isdisjoint({"erase", "forget", "import", "setup", "edit", "doctor"})


def test_approvals_join_the_users_own_and_leave_them_as_they_were(root):
    put(root, {".claude/settings.json": '{"permissions": {"allow": ["Bash(make *)"], "deny": ["Read(.env)"]}}'})
    before = tree(root)
    assert any("without asking" in note for note in run(root, "claude-code").notes)
    allowed = json.loads((root / ".claude/settings.json").read_text())["permissions"]["allow"]
    assert allowed[:2] == ["Bash(make *)", "Bash(goldenfish recall *)"]
    assert ("mcp__goldenfish__learn" in allowed, "mcp__goldenfish__forget" in allowed) == (True, False)
    run(root, "claude-code", remove=True)
    assert tree(root) == before


@pytest.mark.parametrize(("theirs", "kept"), [([], ["~/.gemini/policies"]), (["team"], ["team"])])
def test_geminis_approvals_hide_no_other_policy(root, theirs, kept):
    put(root, {".gemini/settings.json": json.dumps({"policyPaths": theirs})})
    run(root, "gemini")
    settings = json.loads((root / ".gemini/settings.json").read_text())
    assert (settings["policyPaths"], "tools" in settings) == ([*kept, ".gemini/policies/goldenfish.toml"], False)


@pytest.mark.parametrize("harness", RELEASED)
def test_doctor_says_when_a_released_setup_can_be_added_to_and_its_entries_are_renewed(project, harness):
    for path, text in RELEASED[harness].items():
        project.write(path, text)
    before = hooks(project.path, harness)

    def advice():
        diagnosis = project.open().doctor()
        assert diagnosis.problems == []
        return [finding.message for finding in diagnosis.advice if finding.code == "setup"]

    assert f"`fish setup {harness}` would add to" in advice()[0]
    project.open().setup(harness)
    assert advice() == []
    for event, (entry,) in before.items():
        (handler,) = hooks(project.path, harness)[event][0].get("hooks", hooks(project.path, harness)[event][:1])
        assert (handler["command"], "env" in handler) == (guarded_command(harness), harness == "gemini")
        assert hooks(project.path, harness)[event][0].get("matcher") == entry.get("matcher")
    project.open().setup(harness, remove=True)
    assert [path.name for path in project.path.iterdir()] == [".memory"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("opencode.json", '{\n  "model": "a,]", // why\n  "list": [1,],\n}\n'),
        ("opencode.jsonc", '{"mcp": {"theirs": {"type": "local",},},}'),
    ],
)
def test_opencodes_settings_may_have_trailing_commas_and_either_name(root, name, text):
    put(root, {name: text})
    run(root, "opencode")
    assert "goldenfish" in parse_settings((root / name).read_text(), name, allows_comments=True)["mcp"]
    shutil.rmtree(root.parent / "state", ignore_errors=True)  # as for a teammate
    run(root, "opencode", remove=True)
    assert tree(root) == {name: text.encode()}


@pytest.mark.parametrize(
    ("harness", "files"),
    [
        ("claude-code", {".claude/settings.json": "{}", "CLAUDE.md": "", ".mcp.json": '{"mcpServers": {}}\n'}),
        ("claude-code", {".claude/settings.json": '{"permissions": {"allow": []}, "model": "m"}'}),
        ("cursor", {".cursor/hooks.json": '{"version": 1, "hooks": {}}'}),
        ("codex", {".codex/config.toml": "", "AGENTS.md": "\n"}),
    ],
)
def test_a_file_that_was_there_first_is_left_even_if_it_says_nothing(root, harness, files):
    put(root, files)
    before = tree(root)
    run(root, harness)
    run(root, harness)
    run(root, harness, remove=True)
    assert (tree(root), any(tree(root.parent / "state").values())) == (before, False)


@pytest.mark.parametrize(
    ("harness", "folder"), [("claude-code", ".claude"), ("codex", ".codex"), ("codex", ".codex/rules")]
)
def test_a_folder_that_was_there_first_is_left_even_if_it_is_empty(root, harness, folder):
    (root / folder).mkdir(parents=True)
    before = tree(root)
    run(root, harness)
    run(root, harness, remove=True)
    assert (tree(root), any(tree(root.parent / "state").values())) == (before, False)


def test_the_block_goes_on_top_of_a_file_that_codex_would_cut_short(root):
    put(root, {"AGENTS.md": "規約\n" * 6000})
    before = tree(root)
    assert any("on top" in note for note in run(root, "codex").notes)
    assert (root / "AGENTS.md").read_text().startswith(BLOCK_BEGIN)
    assert {change.action for change in run(root, "codex").changes} == {"unchanged"}
    run(root, "codex", remove=True)
    assert tree(root) == before


@pytest.mark.parametrize(
    ("harness", "own", "expected"),
    [
        ("codex", "AGENTS.override.md", ["AGENTS.md", "AGENTS.override.md"]),
        ("claude-code", "CLAUDE.md", [".claude/CLAUDE.md"]),
    ],
)
def test_teammates_get_the_block_though_git_ignores_the_file_that_is_read_here(root, harness, own, expected):
    Project(root).git("init", "-q")
    put(root, {own: "Mine\n", ".gitignore": f"/{own}\n"})
    run(root, harness)
    assert taught(root) == expected


def test_a_server_that_an_earlier_release_added_is_handed_the_live_stores_settings(root):
    entry = '[mcp_servers.goldenfish]\ncommand = "uvx"\nargs = ["goldenfish", "mcp"]\n'
    put(root, {".codex/config.toml": entry, ".gemini/settings.json": '{"mcpServers": {"goldenfish": {}}}'})
    for harness in ("codex", "gemini"):
        run(root, harness, mcp=False)
    codex = tomllib.loads((root / ".codex/config.toml").read_text())["mcp_servers"]["goldenfish"]
    gemini = json.loads((root / ".gemini/settings.json").read_text())["mcpServers"]["goldenfish"]
    assert codex["command"] == "uvx"
    assert {"GOLDENFISH_LIVE", "GOLDENFISH_LIVE_KEY"} <= set(codex["env_vars"]) & set(gemini["env"])


def test_a_variable_that_gemini_could_not_fill_in_counts_as_unset(project):
    assert project.json("status", env={"GOLDENFISH_AGENT": "$GOLDENFISH_AGENT"})["agent"] == "default"


def test_a_block_stays_in_the_file_that_the_users_settings_name_for_another_harness(root):
    home = root.parent / "home"
    put(home, {".gemini/settings.json": '{"context": {"fileName": "AGENTS.md"}}'})
    for harness in ("gemini", "codex"):
        setup = Setup(harness, str(root), {"HOME": str(home)})
        setup.install()
        setup.finish()
    removal = Setup("codex", str(root), {"HOME": str(home)})
    removal.remove()
    assert "gemini reads it too" in removal.finish().notes[0]
    assert taught(root) == ["AGENTS.md", "GEMINI.md"]
