"""What can be wrong with, or missing from, the files that `setup` wrote in a project."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from goldenfish.errors import GoldenfishError
from goldenfish.harnesses import NAMES, every_harness, harness_named
from goldenfish.harnesses.harness import HOOK_COMMAND, Harness
from goldenfish.harnesses.setup import Setup, is_on_path
from goldenfish.harnesses.setup.draft import Change, Draft
from goldenfish.harnesses.setup.hook_settings import is_connected
from goldenfish.harnesses.setup.instructions import find_blocks
from goldenfish.harnesses.setup.settings_files import parse_settings


def setup_problems(project: str, environment: Mapping[str, str]) -> list[tuple[str, str]]:
    """List the path and a message for each fault. A file that does not mention goldenfish is none of our business."""
    draft = Draft(project)
    problems = [problem for harness in every_harness() for problem in _problems(draft, harness, environment)]
    return list(dict.fromkeys(problems))


def _problems(draft: Draft, harness: Harness, environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    hooks_file = harness.in_project(mcp=False).hooks_file
    for path in (hooks_file, harness.mcp_file, *harness.instruction_files):
        text = _text_if_ours(draft, path)
        try:
            if path in harness.instruction_files:
                find_blocks(text, path)
            elif path.endswith((".json", ".toml")):
                parse_settings(text, path, allows_comments=harness.allows_comments)
        except GoldenfishError as error:
            yield path, error.message.removeprefix(f"{path} ")
    if HOOK_COMMAND in _text_if_ours(draft, hooks_file) and not is_on_path(environment):
        yield hooks_file, "has hooks that do nothing here, because `goldenfish` is not on PATH"


def _text_if_ours(draft: Draft, path: str) -> str:
    try:
        text = draft.read(path)
    except (OSError, GoldenfishError):
        return ""
    return text if "goldenfish" in text else ""


def planned_changes(project: str, environment: Mapping[str, str], *, prompt_hook: bool) -> dict[str, list[Change]]:
    """For each connected harness, say what running `setup` again would do to each of its files."""
    planned: dict[str, list[Change]] = {}
    for name in NAMES:
        with suppress(OSError, GoldenfishError):  # a file that `setup` would refuse is among the problems
            if is_connected(Draft(project), harness_named(name)):
                setup = Setup(name, project, environment)
                setup.install(prompt_hook=prompt_hook)
                planned[name] = setup.finish(dry_run=True).changes
    return planned
